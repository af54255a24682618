//! Reads [Cranelift](cranelift_codegen) functions into chrec's IR, and writes them back in place.
//! Use it as `chrec::cranelift`.

mod error;
mod export;
#[cfg(feature = "clif")]
mod file;
mod fit;
mod import;
mod labels;
mod source;
mod table;

pub use error::{Error, ErrorKind};
pub use export::{Exported, FALSE_COUNT, TRAP, UNREACHABLE, export, export_trusted};
#[cfg(feature = "clif")]
pub use file::File;
pub use fit::fit;
pub use import::{import, import_for_analysis};
pub use source::Source;
