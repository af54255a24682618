//! The ways in which a run ends without returning.

use std::fmt;

use crate::{Function, Inst};

/// Where and why a run ended without returning.
#[derive(Clone)]
#[non_exhaustive]
pub struct Stop<'f> {
    /// The function that was running.
    pub func: &'f Function,
    /// The instruction that was running; `None` if the run did not get to start.
    pub inst: Option<Inst>,
    /// What happened.
    pub cause: Cause,
}

impl<'f> Stop<'f> {
    pub(super) fn new(func: &'f Function, inst: Option<Inst>, cause: Cause) -> Self {
        Self { func, inst, cause }
    }
}

impl fmt::Display for Stop<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { func, inst, cause } = self;
        match *inst {
            Some(inst) => write!(f, "{cause}, at `{}` in ", func.show_inst(inst))?,
            None => write!(f, "{cause}, on entry to ")?,
        }
        write!(f, "@{}", func.name().escape_debug())
    }
}

impl fmt::Debug for Stop<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Stop<'_> {}

/// Why a run ended without returning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The program trapped, which is defined behaviour.
    #[error("trap: {0}")]
    Trap(Fault),
    /// The behaviour is undefined.
    #[error("undefined behaviour: {0}")]
    Undefined(Fault),
    /// The program ended itself with this status.
    #[error("exit with status {0}")]
    Exit(i32),
    /// The run used up its steps.
    #[error("the step limit was reached")]
    StepLimit,
    /// The run needs more than 64 MiB of memory, more than its pointers can address, or too deep a
    /// stack of calls.
    #[error("out of memory")]
    OutOfMemory,
    /// Neither the interpreter nor its environment knows the meaning of what is named here.
    #[error("cannot interpret {0}")]
    Unsupported(String),
}

impl Cause {
    /// This cause at an instruction that traps where it would otherwise be undefined.
    pub(super) fn or_trap(self, may_trap: bool) -> Self {
        match self {
            Self::Undefined(Fault::Poison | Fault::Undef | Fault::WrongType) => self,
            Self::Undefined(fault) if may_trap => Self::Trap(fault),
            _ => self,
        }
    }
}

/// What an instruction could not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The instruction exists to trap.
    #[error("the program asks for it")]
    Explicit,
    /// A divisor is zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The least integer is divided by -1.
    #[error("division of the least integer by -1")]
    DivisionOverflow,
    /// A condition, an address, a divisor or a value promised to be well defined is poison.
    #[error("a value that must be well defined is poison")]
    Poison,
    /// Such a value depends on undef.
    #[error("a value that must be well defined depends on undef")]
    Undef,
    /// An access does not lie within the object that its pointer came from.
    #[error("access outside the bounds of an object")]
    OutOfBounds,
    /// The object was freed, or its function has returned.
    #[error("access to an object whose life has ended")]
    DeadObject,
    /// An address is less aligned than its access promises.
    #[error("misaligned access")]
    Misaligned,
    /// A load reads what a store has written at a type that it never reads.
    #[error("read of memory that has another type")]
    WrongType,
    /// A constant object is written.
    #[error("write to a constant")]
    ReadOnly,
    /// The ranges of a `memcpy` overlap in part.
    #[error("copy between overlapping ranges")]
    Overlap,
    /// What is freed is not the start of a live allocation.
    #[error("free of what was not allocated")]
    InvalidFree,
    /// What is called is no function, or the arguments or results do not fit it.
    #[error("a call that does not fit its callee")]
    InvalidCall,
    /// An assumption is false.
    #[error("an assumption is false")]
    FalseAssumption,
    /// An `unreachable` is reached.
    #[error("unreachable code is reached")]
    Unreachable,
    /// A check that the pass `check-counts` has added fails.
    #[error("a loop took {taken} back edges, against a claim of {claimed}")]
    FalseCount {
        /// How many back edges were taken.
        taken: u64,
        /// The count or bound that was claimed.
        claimed: u64,
    },
}

impl From<Fault> for Cause {
    fn from(fault: Fault) -> Self {
        Self::Undefined(fault)
    }
}
