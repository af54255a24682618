//! Reads and writes LLVM's textual IR, versions 14 to 22, without LLVM.
//!
//! [`Module::parse`] indexes a module, and [`Module::import`] turns one of its definitions into a
//! [`Function`]. Once passes have changed that, [`Source::rewrite`] gives its new text, and
//! [`Module::write`] puts it in the place of the old. A [`Program`] lets the interpreter run it.
//!
//! ```
//! # mod chrec { pub use {chrec_ir as ir, chrec_llvm as llvm}; }
//! use chrec::ir::Flags;
//! use chrec::llvm::Module;
//!
//! let text = "
//! define void @wait(i32 %n) {
//! entry:
//!   br label %loop
//!
//! loop:
//!   %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//!   %next = add nsw i32 %i, 1
//!   %more = icmp slt i32 %next, %n
//!   br i1 %more, label %loop, label %exit
//!
//! exit:
//!   ret void
//! }";
//! let module = Module::parse(text.as_bytes())?;
//! let mut rewrites = Vec::new();
//! for definition in module.definitions().iter().filter(|known| known.may_have_cycle()) {
//!     let (mut func, source) = module.import(definition)?;
//!     let insts: Vec<_> = func.blocks().flat_map(|block| func.insts(block)).collect();
//!     insts.into_iter().for_each(|inst| func.set_flags(inst, Flags::NONE));
//!     rewrites.push(source.rewrite(&func)?);
//! }
//! let mut output = Vec::new();
//! module.write(&rewrites, &mut output)?;
//! assert_eq!(String::from_utf8(output)?, text.replace(" nsw", ""));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotations;
mod attributes;
mod error;
mod expression;
mod intrinsics;
mod layout;
mod lexer;
mod limits;
mod literals;
mod mnemonic;
mod module;
mod names;
mod program;
mod read;
mod source;
mod span;
mod text;
mod types;
mod variables;
mod write;

use chrec_ir::Function;

pub use error::{Error, ErrorKind};
pub use module::{Definition, Module};
pub use program::Program;
pub use source::Source;
pub use write::Rewrite;

/// Imports the first function that a module defines, for analysis. To write a function back, use
/// [`Module::import`].
///
/// # Errors
///
/// If the text is malformed, or defines no function.
///
/// ```
/// # mod chrec { pub use chrec_llvm as llvm; }
/// let func = chrec::llvm::parse_function("define i8 @id(i8 %x) { ret i8 %x }")?;
/// assert_eq!((func.name(), func.params().len()), ("id", 1));
/// # Ok::<(), chrec::llvm::Error>(())
/// ```
pub fn parse_function(text: &str) -> Result<Function, Error> {
    let module = Module::parse(text.as_bytes())?;
    let first = module.definitions().first().ok_or_else(|| {
        Error::new(0..0, "no function is defined", "add a `define`").locate(text.as_bytes())
    })?;
    Ok(module.import(first)?.0)
}
