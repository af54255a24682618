//! SPIR-V as a host of chrec: reads a binary module, gives its functions as [`chrec_ir`]
//! functions, and writes back those that were rewritten.
//!
//! ```
//! use chrec_loops::{LoopForest, promote_slots};
//! use chrec_spirv::Module;
//!
//! # let bytes = include_bytes!("../tests/it/sum.spv");
//! let module = Module::parse(bytes)?;
//! let (mut func, source) = module.import(&module.definitions()[0])?;
//! promote_slots(&mut func);
//!
//! let forest = LoopForest::new(&func);
//! let header = forest.header(forest.loops().next().unwrap());
//! assert_eq!(source.loop_location(&func, header).unwrap().to_string(), "sum.comp:9");
//!
//! let mut writer = module.writer();
//! if let Err(reason) = writer.replace(&func, &source) {
//!     eprintln!("main is left as it was: {reason}");
//! }
//! let rewritten: Vec<u8> = writer.finish();
//! # Ok::<(), chrec_spirv::Error>(())
//! ```

mod binary;
mod debug;
mod edits;
mod error;
mod export;
mod import;
mod loops;
mod module;
mod operations;

pub use binary::{Id, is_spirv};
pub use error::{Error, ErrorKind, WriteError};
pub use export::Writer;
pub use import::Source;
pub use loops::{PreheaderError, StructuredLoop};
pub use module::{Definition, Module};
