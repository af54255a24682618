//! Why a count is unknown.
//!
//! `for (i = 0; i <= n; i++)` never ends if `i` wraps and `n` is the largest number. Its reason holds
//! the counter and the limit, and is shown as "%i may wrap: nothing bounds %n".

use std::fmt;

use chrec_ir::{Block, Function, Inst, Value};
use chrec_loops::{Obstacle, show_inst};

use crate::limits::Limit;
use crate::number::MAX_BITS;

/// Why a loop, or one of its exits, has no exact count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// No edge leaves the loop.
    NoExit,
    /// No exit test can come true.
    NeverExits,
    /// Some iterations skip the exit test at the end of this block.
    Bypassed(Block),
    /// This terminator leaves the loop by something other than a test, such as an exception.
    NotABranch(Inst),
    /// The exit test depends on something that changes in ways the analysis cannot follow.
    Varies(Obstacle),
    /// The exit test depends on memory at an address that changes.
    ReadsMoving {
        /// The result of the load or call.
        read: Value,
        /// A phi that the address depends on.
        phi: Value,
    },
    /// The exit test depends on this phi, whose steps fit no known recurrence.
    UnknownRecurrence(Value),
    /// This phi may wrap around before the test fails.
    MayWrap {
        /// The phi.
        counter: Value,
        /// What it is compared with, if that is one value.
        limit: Option<Value>,
    },
    /// This phi may never equal the value that would end the loop.
    MayMiss(Value),
    /// This phi may stand still, or move away from its limit.
    MayNotAdvance(Value),
    /// The exit test gives the same answer in every iteration.
    InvariantTest,
    /// The exit needs several conditions at once, which may never coincide.
    Coincidence,
    /// The exit test is a function of this phi that no solver can invert.
    UnsolvedTest(Value),
    /// This step may be poison in a run that does not need it, and the count would rest on its range.
    MayBePoison(Value),
    /// This comparison is of integers wider than [`MAX_BITS`].
    TooWide(Value),
    /// An expression grew past the limits on size.
    WorkLimit,
    /// Another limit on work was reached.
    Limit(Limit),
    /// The loop or block that was asked about belongs to another analysis or function.
    Foreign,
}

impl Reason {
    /// The reason as a sentence in lower case, in the names of the function.
    pub fn show(self, func: &Function) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match self {
            Self::Bypassed(block) => {
                write!(f, "the exit in {} is not tested on every iteration", func.show_block(block))
            }
            Self::NotABranch(inst) => {
                write!(f, "{} may leave the loop without a test", show_inst(func, inst))
            }
            Self::Varies(obstacle @ Obstacle::Clobbered { .. }) => {
                write!(f, "the exit test reads {}", obstacle.show(func))
            }
            Self::Varies(obstacle) => write!(f, "the exit test depends on {}", obstacle.show(func)),
            Self::ReadsMoving { read, phi } => {
                write!(
                    f,
                    "the exit test reads {} from an address that changes with {}",
                    func.show(read),
                    func.show(phi)
                )
            }
            Self::UnknownRecurrence(phi) => write!(
                f,
                "the exit test depends on {}, whose steps follow no known pattern",
                func.show(phi)
            ),
            Self::MayWrap { counter, limit: Some(limit) } if func.as_const(limit).is_none() => {
                write!(f, "{} may wrap: nothing bounds {}", func.show(counter), func.show(limit))
            }
            Self::MayWrap { counter, .. } => {
                write!(f, "{} may wrap before the exit test fails", func.show(counter))
            }
            Self::MayMiss(counter) => {
                write!(f, "{} may never reach the value that ends the loop", func.show(counter))
            }
            Self::MayNotAdvance(counter) => write!(
                f,
                "{} may not move towards its limit: nothing gives its step a sign",
                func.show(counter)
            ),
            Self::UnsolvedTest(phi) => {
                write!(f, "the exit test is a function of {} that cannot be solved", func.show(phi))
            }
            Self::MayBePoison(step) => {
                write!(f, "the count depends on {}, which may be poison", func.show(step))
            }
            Self::TooWide(test) => {
                write!(f, "{} compares integers past the limit of {MAX_BITS} bits", func.show(test))
            }
            _ => fmt::Display::fmt(&self, f),
        })
    }
}

/// The reason without names; [`show`](Self::show) has them.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Limit(limit) => return write!(f, "the analysis gave up at its limit of {limit}"),
            Self::NoExit => "the loop has no exit",
            Self::NeverExits => "no exit can be taken",
            Self::Bypassed(_) => "an exit is not tested on every iteration",
            Self::NotABranch(_) => "the loop may be left without a test",
            Self::Varies(_) => "the exit test depends on something that may change",
            Self::ReadsMoving { .. } => "the exit test reads from an address that changes",
            Self::UnknownRecurrence(_) => {
                "the exit test depends on a variable that follows no known pattern"
            }
            Self::MayWrap { .. } => "the counter may wrap before the exit test fails",
            Self::MayMiss(_) => "the counter may never reach the value that ends the loop",
            Self::MayNotAdvance(_) => "the counter may not move towards its limit",
            Self::InvariantTest => {
                "the exit test does not change in the loop, so it ends at once or never"
            }
            Self::Coincidence => {
                "the exit needs several conditions at once, which may never coincide"
            }
            Self::UnsolvedTest(_) => "the exit test cannot be solved",
            Self::MayBePoison(_) => "the count depends on a value that may be poison",
            Self::TooWide(_) => "the exit test compares integers that are too wide",
            Self::WorkLimit => "an expression reached the work limit",
            Self::Foreign => "the loop belongs to another analysis or function",
        })
    }
}

impl std::error::Error for Reason {}
