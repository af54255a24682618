//! What is asked of the expander, and what it may answer besides a value.

use std::fmt;

use chrec_ir::{Block, Function, Inst, Type, Value};
use chrec_loops::Loop;
use chrec_scev::{Error, Expr};
use smallvec::SmallVec;

/// An expression, the point before which its value is wanted, and how it will be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub(crate) expr: Expr,
    pub(crate) point: Inst,
    pub(crate) replaced: SmallVec<[Value; 2]>,
    pub(crate) post_increment: SmallVec<[Loop; 2]>,
    pub(crate) is_afresh: bool,
}

impl Request {
    /// Asks for a value that is available just before `point`.
    pub fn new(expr: Expr, point: Inst) -> Self {
        let (replaced, post_increment) = (SmallVec::new(), SmallVec::new());
        Self { expr, point, replaced, post_increment, is_afresh: false }
    }

    /// Takes nothing from the function's own code but the leaves. A recurrence gets a new phi, with
    /// its increment at the [increment point](crate::Expander::set_increment_point), and shares it
    /// with other such requests. This is for a pass that means the old variables to die.
    #[must_use]
    pub fn afresh(mut self) -> Self {
        self.is_afresh = true;
        self
    }

    /// Says that the result will take the place of `value`, so it may be poison wherever that is.
    /// More of the existing code can then be reused.
    #[must_use]
    pub fn replacing(mut self, value: Value) -> Self {
        self.replaced.push(value);
        self
    }

    /// Prefers to take the loop's recurrences from the increments of phis, and not from the phis.
    /// The value is the same: `{1,+,1}` then comes from a phi that starts at 0.
    #[must_use]
    #[doc(alias = "setPostInc")]
    pub fn post_increment(mut self, lp: Loop) -> Self {
        self.post_increment.push(lp);
        self
    }
}

/// The code that an expansion would add. What it reuses is free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "isHighCostExpansion")]
pub struct Cost {
    /// All new instructions but phis and freezes, which need no machine code.
    pub instructions: u32,
    /// Those of them that stay in the innermost loop around the point.
    pub in_loop: u32,
    /// Those of them that multiply.
    pub multiplications: u32,
    /// Those of them that divide, other than by shifting.
    pub divisions: u32,
    /// New phis.
    pub phis: u32,
}

impl Cost {
    /// A rough time for one run of the code, where an addition takes 1.
    pub fn weight(self) -> u32 {
        self.instructions + 2 * self.multiplications + 12 * self.divisions + self.phis
    }
}

/// Why the expander refused. It has then changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExpandError {
    /// The point is a phi or an exception pad, or is unreachable.
    #[error("no code can be inserted before the point")]
    BadPoint,
    /// The value is needed where it is not defined, and cannot be computed anew there.
    #[error("{0} does not dominate the place where it is needed")]
    NotAvailable(Value),
    /// The loop with this header does not dominate the point, or has no room for a new phi.
    #[error("a recurrence of the loop at {0} cannot be had at the point")]
    NoRecurrence(Block),
    /// The type asked for is not the expression's, nor the integer type of its address.
    #[error("an expression of type {have} cannot be expanded as {want}")]
    WrongType {
        /// The expression's type.
        have: Type,
        /// The type asked for.
        want: Type,
    },
    /// The host has no arithmetic of this type.
    #[error("the host cannot compute with {0}")]
    Unsupported(Type),
    /// The value is not a chain of increments that leads back to a loop's phi.
    #[error("the value is no increment of an induction variable")]
    NotAnIncrement,
    /// The point does not dominate the increment, or the phi does not dominate the point.
    #[error("the point does not lie between the phi and its increment")]
    OutOfOrder,
    /// The analysis refused; for an id of another function, with [`Foreign`](Error::Foreign).
    #[error(transparent)]
    Analysis(#[from] Error),
}

impl ExpandError {
    /// The message, in the names of the function.
    pub fn show(self, func: &Function) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match self {
            Self::NotAvailable(value) => {
                write!(f, "{} does not dominate the place where it is needed", func.show(value))
            }
            Self::NoRecurrence(header) => {
                let header = func.show_block(header);
                write!(f, "a recurrence of the loop at {header} cannot be had at the point")
            }
            _ => fmt::Display::fmt(&self, f),
        })
    }
}
