//! What the analysis says of a loop, and of two accesses.

use std::fmt;

use chrec_ir::{Function, Inst, Value};
use chrec_loops::Loop;

use crate::Limit;

/// Whether the iterations of a loop conflict in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// In any one run of the loop, no two iterations touch the same byte with one of them writing.
    /// Calls count. Phis do not, nor do [private slots](crate::Dependences::private_slots).
    Independent,
    /// Two iterations may conflict. This is the pair of accesses that may do so soonest.
    Conflict(Conflict),
    /// The analysis gave up.
    Unknown(Limit),
}

impl Verdict {
    /// Whether it is [`Independent`](Self::Independent).
    pub fn is_independent(self) -> bool {
        self == Self::Independent
    }
}

/// Two accesses that were not shown to keep apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Conflict {
    /// The access in the earlier iteration.
    pub source: Inst,
    /// The access in the later one. It may be the same instruction.
    pub sink: Inst,
    /// Which of them writes.
    pub kind: Kind,
    /// No two iterations of the loop that conflict, by any accesses, are closer. So this many in a row
    /// can run side by side.
    #[doc(alias = "getMaxSafeDepDistBytes")]
    pub min_distance: u64,
    /// What is in the way of a proof.
    pub cause: Cause,
}

/// Which of two accesses writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// The earlier writes, and the later reads.
    Flow,
    /// The earlier reads, and the later writes.
    Anti,
    /// Both write.
    Output,
}

impl Kind {
    pub(crate) fn of(source_writes: bool, sink_writes: bool) -> Option<Self> {
        match (source_writes, sink_writes) {
            (true, false) => Some(Self::Flow),
            (false, true) => Some(Self::Anti),
            (true, true) => Some(Self::Output),
            (false, false) => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Flow => "flow",
            Self::Anti => "anti",
            Self::Output => "output",
        })
    }
}

/// Why two accesses may conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Their addresses are understood, and may be equal.
    Overlap,
    /// They go through different pointers, which may point into one object.
    MayAlias,
    /// They meet only if an address goes round the address space, which nothing rules out.
    MayWrap,
    /// An address depends on this value, which changes in a way that no recurrence describes.
    Irregular(Value),
    /// It is not known which bytes one of them touches, as with most calls.
    UnknownExtent,
    /// It is volatile or atomic, or may synchronise with other threads, so its runs keep their order.
    Ordered,
    /// It writes a register or another [resource](chrec_ir::Resource).
    Resource,
}

impl Cause {
    /// The cause in words.
    pub fn show(self, func: &Function) -> impl fmt::Display {
        self.show_with(func)
    }

    /// The same in other names.
    pub fn show_with(self, names: &dyn chrec_ir::Names) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            f.write_str(match self {
                Self::Overlap => "the addresses may be equal",
                Self::MayAlias => "the pointers may alias",
                Self::MayWrap => "an address may wrap",
                Self::Irregular(value) => {
                    let value = names.value(value);
                    return write!(
                        f,
                        "an address depends on {value}, which is no affine recurrence"
                    );
                }
                Self::UnknownExtent => "it is not known which bytes are touched",
                Self::Ordered => "it is volatile or atomic, or may synchronise",
                Self::Resource => "it writes a register",
            })
        })
    }
}

/// One way in which a later run of an access may touch what an earlier run of another has touched.
///
/// It prints as its kind and its vector: `flow (0, 1, *)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dependence {
    /// Which of them writes.
    pub kind: Kind,
    /// The outermost loop in which the two runs have different iterations. `None` if they have the same
    /// in all, so that the dependence is loop-independent; or if the function has an irreducible cycle,
    /// where nothing is known of any level.
    pub carrier: Option<Loop>,
    /// One for each loop around both, from the outermost in.
    pub levels: Vec<Level>,
}

/// How the iteration of the sink relates to that of the source, in one loop.
///
/// Iterations are numbered from 0 on each entry, whatever the loop's counter starts from or steps by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "direction", alias = "DVEntry")]
pub struct Level {
    /// The loop.
    pub lp: Loop,
    /// The source may be in an earlier iteration than the sink: `<`.
    pub less: bool,
    /// They may be in the same: `=`.
    pub equal: bool,
    /// The source may be in a later one: `>`.
    pub greater: bool,
    /// The sink's iteration less the source's, if that is a constant.
    pub distance: Option<i64>,
}

impl Level {
    /// The directions as a sign: `<`, `<=`, `=`, `>=`, `>`, `<>` or `*`.
    pub fn direction(self) -> &'static str {
        match (self.less, self.equal, self.greater) {
            (true, false, false) => "<",
            (true, true, false) => "<=",
            (false, true, false) => "=",
            (false, true, true) => ">=",
            (false, false, true) => ">",
            (true, false, true) => "<>",
            _ => "*",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.distance {
            Some(distance) => write!(f, "{distance}"),
            None => f.write_str(self.direction()),
        }
    }
}

impl fmt::Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let levels: Vec<String> = self.levels.iter().map(Level::to_string).collect();
        write!(f, "{} ({})", self.kind, levels.join(", "))
    }
}
