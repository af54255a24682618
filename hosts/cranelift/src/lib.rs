//! Reads [Cranelift](cranelift_codegen) functions into chrec's IR, and writes them back in place.
//!
//! ```
//! use chrec_cranelift::{export, import};
//! use chrec_ir::{BinaryOp, Type};
//! use cranelift_codegen::ir::Value;
//!
//! let text = "function %twice(i32) -> i32 {
//!     block0(v0: i32):
//!         v1 = iadd v0, v0
//!         return v1
//! }";
//! let mut clif = cranelift_reader::parse_functions(text)?.remove(0);
//! let (mut func, ids) = import(&clif)?;
//!
//! let sum = ids.value(Value::from_u32(1)).unwrap();
//! let (x, one, add) = (func.params()[0], func.int(Type::I32, 1), func.def_inst(sum).unwrap());
//! let shifted = func.before(add).binary(BinaryOp::Shl, x, one);
//! func.replace_all_uses(sum, shifted);
//! func.remove_inst(add);
//!
//! export(&func, &ids, &mut clif)?;
//! assert!(clif.to_string().contains("v3 = ishl v0, v2"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod export;
mod file;
mod ids;
mod import;
mod table;

pub use error::{Error, ReadError};
pub use export::{Exported, FALSE_COUNT, UNREACHABLE, export, rewrite};
pub use file::File;
pub use ids::Ids;
pub use import::{import, import_for};
