//! Why a count is unknown.
//!
//! `for (i = 0; i <= n; i++)` never ends if `i` wraps and `n` is the largest number. Its reason holds
//! the counter and the limit, and is shown as "%i may wrap: nothing bounds %n".

use std::fmt;

use chrec_ir::{Block, Function, Inst, Names, Opcode, Value};
use chrec_loops::{Obstacle, show_inst_with};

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
        self.show_with(func)
    }

    /// The same in other names.
    pub fn show_with(self, names: &dyn Names) -> impl fmt::Display + '_ {
        let func = names.func();
        fmt::from_fn(move |f| match self {
            Self::Bypassed(block) => {
                let place = match func.last_inst(block).and_then(|it| Some((it, names.place(it)?)))
                {
                    Some((call, _)) if func.callee(call).is_some() => {
                        format!("by {}", show_inst_with(names, call))
                    }
                    Some((_, place)) => place,
                    None => format!("in {}", func.show_block(block)),
                };
                write!(f, "the exit {place} is not tested on every iteration")
            }
            Self::NotABranch(inst) => {
                write!(f, "{} may leave the loop without a test", show_inst_with(names, inst))
            }
            Self::Varies(obstacle @ Obstacle::Clobbered { reader, .. })
                if func.opcode(reader) == Opcode::Load =>
            {
                write!(f, "the exit test reads {}", obstacle.show_with(names))
            }
            Self::Varies(obstacle) => {
                write!(f, "the exit test depends on {}", obstacle.show_with(names))
            }
            Self::ReadsMoving { read, phi } => {
                let load = func.def_inst(read).filter(|&it| func.opcode(it) == Opcode::Load);
                write!(
                    f,
                    "the exit test reads {} from an address that changes with {}",
                    load.and_then(|load| names.cell(load)).unwrap_or_else(|| names.value(read)),
                    names.value(phi)
                )
            }
            Self::UnknownRecurrence(phi) => write!(
                f,
                "the exit test depends on {}, whose steps follow no known pattern",
                names.value(phi)
            ),
            Self::MayWrap { counter, limit: Some(limit) } if func.as_const(limit).is_none() => {
                write!(
                    f,
                    "{} may wrap: nothing bounds {}",
                    names.value(counter),
                    names.value(limit)
                )
            }
            Self::MayWrap { counter, .. } => {
                write!(f, "{} may wrap before the exit test fails", names.value(counter))
            }
            Self::MayMiss(counter) => {
                write!(f, "{} may never reach the value that ends the loop", names.value(counter))
            }
            Self::MayNotAdvance(counter) => write!(
                f,
                "{} may not move towards its limit: nothing gives its step a sign",
                names.value(counter)
            ),
            Self::UnsolvedTest(phi) => {
                write!(
                    f,
                    "the exit test is a function of {} that cannot be solved",
                    names.value(phi)
                )
            }
            Self::MayBePoison(step) => {
                write!(f, "the count depends on {}, which may be poison", names.value(step))
            }
            Self::TooWide(test) => {
                write!(
                    f,
                    "{} compares integers past the limit of {MAX_BITS} bits",
                    names.value(test)
                )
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
            Self::Varies(Obstacle::Clobbered { .. }) => {
                "the exit test reads memory that the loop may change"
            }
            Self::Varies(Obstacle::Effect(_)) => {
                "the exit test depends on a call or an access that has an effect"
            }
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
