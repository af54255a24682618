//! Every limit on the work of the expander.

// Placing and reusing code

/// Out of how many loops an instruction is hoisted, so that a deep nest takes linear time.
pub(crate) const LEVELS: usize = 64;
/// How far back a plan looks for a step that it has made already.
pub(crate) const REMEMBERED_STEPS: usize = 256;
/// How many values are looked at in the search for an equal one.
pub(crate) const EQUAL_VALUES: usize = 24;
/// How long a chain of invariant instructions may be copied out of a loop.
pub(crate) const COPIES: u32 = 6;
/// How many equal instructions are tried for one that dominates a point.
pub(crate) const EQUAL_INSTS: usize = 24;
/// How many phis with the same recurrence are tried.
pub(crate) const TWINS: usize = 4;
/// How many instructions are looked at on the way from an increment to its phi.
pub(crate) const INCREMENT_CHAIN: u32 = 64;

// Factoring

/// Sums with more addends than this are emitted as they are.
pub(crate) const FACTORED_ADDENDS: usize = 32;
/// A formula with at least this many multiplications is worth a search.
#[cfg(feature = "egg")]
pub(crate) const WORTH_SEARCHING: usize = 3;
/// How large the e-graph of one search may grow.
#[cfg(feature = "egg")]
pub(crate) const EGRAPH_NODES: usize = 400;
/// How often its rules are applied.
#[cfg(feature = "egg")]
pub(crate) const EGRAPH_ROUNDS: usize = 3;
