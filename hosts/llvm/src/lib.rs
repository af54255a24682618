//! Reads and writes LLVM's textual IR, versions 14 to 22, without LLVM.
//!
//! [`Module::parse`] indexes a module, and [`Module::import`] turns one of its definitions into a
//! [`Function`].

mod alias;
mod attributes;
mod constants;
mod error;
mod globals;
mod initializer;
mod intrinsics;
mod layout;
mod lexer;
mod limits;
mod metadata;
mod module;
mod names;
mod parser;
mod read;
mod source;
mod text;
mod types;
mod write;

use chrec_ir::Function;

pub use error::Error;
pub use metadata::Location;
pub use module::{Definition, Module};
pub use source::Source;
pub use write::Rewrite;

/// Imports the first function that a module defines.
///
/// # Errors
///
/// If the text is malformed, or defines no function.
///
/// ```
/// let func = chrec_llvm::parse_function("define i8 @id(i8 %x) { ret i8 %x }")?;
/// assert_eq!((func.name(), func.params().len()), ("id", 1));
/// # Ok::<(), chrec_llvm::Error>(())
/// ```
pub fn parse_function(text: &str) -> Result<Function, Error> {
    let module = Module::parse(text.as_bytes())?;
    let first = module.definitions().first().ok_or_else(|| {
        Error::new(0..0, "no function is defined", "add a `define`").locate(text.as_bytes())
    })?;
    Ok(module.import(first)?.0)
}
