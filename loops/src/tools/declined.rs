//! Why a tool left a loop alone.

use std::fmt;

use chrec_ir::{Block, Function, Inst, Value};

use crate::show_inst;

/// Why a loop was not copied, peeled, unrolled or deleted. The function is then unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Declined {
    /// An id is of another function, or from before a change of the control flow.
    #[error("an id belongs to another function, or the control flow has changed since")]
    Foreign,
    /// The host's control flow is [structured](chrec_ir::Dialect::structured).
    #[error("the control flow must keep its structure")]
    Structured,
    /// The block is an exception pad, or its address is taken.
    #[error("a block is an exception pad, or its address is taken")]
    FixedEntry(Block),
    /// The instruction is convergent or pinned.
    #[error("an instruction depends on other threads, or is tied to its block")]
    Unique(Inst),
    /// The instruction declares an alias scope, which two iterations would come to share.
    #[error("the loop declares an alias scope for each iteration")]
    Scope(Inst),
    /// The value is used after the loop, and the host has no phi of its type.
    #[error("a value that leaves the loop cannot pass through a phi")]
    Unmergeable(Value),
    /// The condition or count is not defined before the loop.
    #[error("the condition or count is not available before the loop")]
    Unavailable(Value),
    /// The condition is no `i1`, or the count no integer.
    #[error("the condition is no i1, or the count no integer")]
    WrongType(Value),
    /// Of two loops that were to be copied together, one holds the other or is the other.
    #[error("one of the loops holds another")]
    Nested,
    /// The factor or the number of iterations is 0.
    #[error("the factor or the number of iterations is 0")]
    Zero,
    /// The copies would have more than a million instructions.
    #[error("the copies would be too large")]
    TooLarge,
    /// The instruction would go with the loop, and must run.
    #[error("an instruction of the loop has an effect")]
    Effect(Inst),
    /// The value would go with the loop, and is used after it.
    #[error("a value of the loop is used after it")]
    UsedAfter(Value),
    /// The loop has no exit, or several that differ in their target or in the values they carry.
    #[error("the loop has no exit, or exits that differ")]
    Exits,
}

impl Declined {
    /// The reason as a clause that names the culprit: "the store on line 41 has an effect".
    pub fn show(self, func: &Function) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match self {
            Self::FixedEntry(block) => {
                write!(f, "{} is an exception pad, or its address is taken", func.show_block(block))
            }
            Self::Unique(inst) => write!(
                f,
                "{} depends on other threads, or is tied to its block",
                show_inst(func, inst)
            ),
            Self::Scope(inst) => write!(f, "{} declares an alias scope", show_inst(func, inst)),
            Self::Effect(inst) => write!(f, "{} has an effect", show_inst(func, inst)),
            Self::Unmergeable(value) => {
                write!(f, "{} leaves the loop, and cannot pass through a phi", func.show(value))
            }
            Self::Unavailable(value) => {
                write!(f, "{} is not available before the loop", func.show(value))
            }
            Self::WrongType(value) => {
                write!(f, "{} cannot be of type {}", func.show(value), func.ty(value))
            }
            Self::UsedAfter(value) => write!(f, "{} is used after the loop", func.show(value)),
            _ => write!(f, "{self}"),
        })
    }
}
