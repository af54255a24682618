//! How the values of a loop evolve, and how often it runs.
//!
//! ```
//! # mod chrec { pub extern crate chrec_scev as scev; pub use chrec_llvm as llvm; }
//! use chrec::scev::ScalarEvolution;
//!
//! let func = chrec::llvm::parse_function(
//!     "define void @f(i32 %n) {
//!      entry:
//!        br label %loop
//!      loop:
//!        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//!        %next = add nsw i32 %i, 1
//!        %more = icmp slt i32 %i, %n
//!        br i1 %more, label %loop, label %exit
//!      exit:
//!        ret void
//!      }",
//! )?;
//! let scev = ScalarEvolution::new(&func);
//! let lp = scev.loops().loops().next().unwrap();
//! let count = scev.count(lp).exact.unwrap();
//! assert_eq!(scev.show(count).to_string(), "(0 smax %n)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each module uses only those that are listed before it.
mod limits;

mod number;

mod reason;

mod remembered;

mod interval;

mod algebra;

mod translation;

mod guards;

mod ranges;

mod prover;

mod paths;

mod relations;

mod recurrences;

mod counts;

mod closed_forms;

mod exit_values;

mod evolution;

mod layers;

mod analysis;

#[cfg(test)]
mod shortcuts;

pub use analysis::{BlockDisposition, Count, Effort, Error, Expr, Kind, LoopDisposition, Operator};
pub use analysis::{Fact, Factor, Formula, Polynomial, Travel};
pub use analysis::{Footprint, Point, Predicated, Range, ScalarEvolution, Strided, Variable};
pub use limits::Limit;
pub use number::{MAX_BITS, Signedness};
pub use reason::Reason;
