//! Reads a binary SPIR-V module, gives its functions in chrec's IR, and writes back those that were
//! rewritten. Use it as `chrec::spirv`.

mod annotations;
mod binary;
mod debug;
mod edits;
mod error;
mod export;
mod import;
mod loops;
mod module;
mod operations;
mod variables;

pub use binary::Id;
pub use error::{Error, ErrorKind};
pub use export::Writer;
pub use import::Source;
pub use loops::StructuredLoop;
pub use module::{Definition, Module};

use error::WriteError;
