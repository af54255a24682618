//! The SSA form that chrec analyses and rewrites.
//!
//! A [`Function`] models integers, pointers, memory accesses and control flow. Whatever else a
//! host has is an [`Opcode::Opaque`] instruction with operands, [`Effects`] and an [`Origin`] that
//! names the host's original.
//!
//! ```
//! # mod chrec { pub use chrec_ir as ir; }
//! use chrec::ir::{Function, Predicate, Type};
//!
//! let mut func = Function::new("count_up");
//! let n = func.add_param(Type::I32);
//! let (entry, body, exit) = (func.entry(), func.add_block(), func.add_block());
//! let (zero, one) = (func.int(Type::I32, 0), func.int(Type::I32, 1));
//!
//! let i = func.add_phi(body, Type::I32);
//! func.at_end(entry).jump(body);
//! let next = func.at_end(body).add(i, one);
//! let more = func.at_end(body).compare(Predicate::Ult, next, n);
//! func.at_end(body).branch(more, body, exit);
//! func.at_end(exit).ret(&[next]);
//! func.set_incoming_from(i, entry, zero);
//! func.set_incoming_from(i, body, next);
//!
//! assert_eq!(func.preds(body).len(), 2);
//! ```

mod builder;
mod calls;
mod debug;
mod dialect;
mod display;
mod dominators;
mod effects;
mod entities;
mod evaluate;
mod flags;
mod floats;
mod function;
mod hints;
mod ids;
mod int;
pub mod interpreter;
mod limits;
mod location;
mod memory;
mod names;
mod opcode;
mod target;
mod text;
mod types;
mod value;
mod variables;
mod verify;

pub use builder::Builder;
pub use calls::{Call, CallError, Calls, Routine};
pub use debug::{DebugExpr, DebugKind, DebugPoints, DebugRecord};
pub use dialect::Dialect;
pub use dominators::Dominators;
pub use effects::{Behavior, Effects, Regions, Resource, Resources};
pub use entities::{Block, Edge, Inst, Origin, Symbol, Use, Value};
pub use evaluate::NoValue;
pub use flags::{BlockFlags, Flags};
pub use floats::FloatOp;
pub use function::{Function, Name, NewInst};
pub use hints::{Heat, Hint, LoopHints};
pub use ids::{Id, Owner, Table};
pub use int::Int;
pub use location::Location;
pub use memory::{Access, Addressing, AliasRules, AliasScope, AliasTag, Object, SymbolData};
pub use names::{Captions, Names};
pub use opcode::{BinaryOp, CastOp, Opcode, OverflowOp, Predicate, UnaryOp};
pub use target::{AddressModes, Costs, Indexing, Target};
pub use text::{is_unprintable, printable};
pub use types::{FloatType, Type};
pub use value::{Promises, ValueDef};
pub use variables::{Holding, Indirection, Member, SourceType, SourceVariable};
pub use variables::{TypeId, TypeShape, Variables};
pub use verify::{VerifyError, verify, verify_imported};
