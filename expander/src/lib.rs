//! Turns expressions back into code.
//!
//! ```
//! # mod chrec { pub extern crate chrec_expander as expander; pub use chrec_llvm as llvm; }
//! use chrec::expander::Expander;
//!
//! let mut func = chrec::llvm::parse_function(
//!     "define void @f(i32 noundef %n) {
//!      entry:
//!        br label %loop
//!      loop:
//!        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//!        %next = add i32 %i, 1
//!        %more = icmp ne i32 %next, %n
//!        br i1 %more, label %loop, label %exit
//!      exit:
//!        ret void
//!      }",
//! )?;
//! let point = func.terminator(func.entry());
//! let mut expander = Expander::new(&mut func);
//! let lp = expander.loops().loops().next().unwrap();
//! let count = expander.scev().count(lp).exact.unwrap();
//! let value = expander.expand_code_for(count, count.ty(), point)?;
//! expander.finish();
//! assert!(func.show_inst(func.def_inst(value).unwrap()).to_string().contains("%n, -1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod commit;
mod congruence;
mod debug;
mod edits;
mod expander;
mod expansion;
mod formula;
mod freezing;
mod increments;
mod indexed;
mod instructions;
mod limits;
mod operation;
mod phi_index;
mod plan;
mod request;

pub use expander::{Checkpoint, Expander};
pub use indexed::Indexed;
pub use request::{Cost, ExpandError, Request};
