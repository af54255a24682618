//! Every limit on the work of the analysis.
//!
//! Each applies afresh to each question, so no answer depends on a clock or on what was asked before.

use std::fmt;

// Loops

/// The loops of a nest that stand one in another. An access is looked at for each loop around it.
pub(crate) const NEST_HEIGHT: u32 = 12;
/// The pairs of accesses of one loop that are looked at, and the proofs that are tried about them.
pub(crate) const PAIRS: u32 = 20_000;
pub(crate) const PROOFS: u32 = 512;
/// The greatest distance that is told from longer ones.
pub(crate) const DISTANCE: i128 = 1 << 62;
/// How far above the bound that elimination gives the least distance is sought.
pub(crate) const SEARCHED_DISTANCES: i128 = 16;
/// The lifetime markers of one stack slot that are looked at.
pub(crate) const MARKERS: usize = 8;
/// The pairs that one run-time test may be about.
pub(crate) const TESTS: usize = 32;
/// The values that one reduction may pass through.
pub(crate) const REDUCTION_VALUES: usize = 64;

// Callees

/// How many calls deep effects are followed, and the instructions of a callee that is looked into.
pub(crate) const CALL_DEPTH: u32 = 3;
pub(crate) const CALLEE_INSTS: usize = 2000;

// The model of an access

/// The pointer additions that are followed back from an address.
pub(crate) const ADDITIONS: usize = 12;
/// The values that an address is computed from, whose flags are read.
pub(crate) const ADDRESS_VALUES: usize = 16;
/// The closest guards that are read, and how many of their facts are used.
pub(crate) const GUARDS: usize = 24;
pub(crate) const FACTS: usize = 12;
/// How deep the definitions of unknowns nest, and how many one access may bring in.
pub(crate) const DEFINITION_DEPTH: u32 = 16;
pub(crate) const UNKNOWNS: usize = 40;
/// The loops around an access whose travel is bounded by its object, and the blocks on the way.
pub(crate) const WALKED_LOOPS: usize = 6;
pub(crate) const WALKED_BLOCKS: usize = 16;

// The solver

/// The factors of a product.
pub(crate) const DEGREE: usize = 4;
/// The rows at which an elimination gives up.
pub(crate) const ROWS: usize = 40;
/// The rows of a system that is still worth splitting by a constant pitch.
pub(crate) const ROWS_FOR_CONSTANT_PITCH: usize = 20;
/// The passes in which intervals narrow each other.
pub(crate) const NARROWINGS: usize = 2;
/// How often wraps and choices are gone through, to see which are decided.
pub(crate) const SETTLING_ROUNDS: usize = 4;
/// The cases of one proof.
pub(crate) const CASES: u32 = 48;
/// The pitches that are tried in one case, and how many rows apart two addresses may seem to be.
pub(crate) const PITCHES: usize = 3;
pub(crate) const QUOTIENT: i128 = 4;
/// A wrap that may make more laps is taken to bound nothing.
pub(crate) const LAPS: i128 = 4;
/// A row that allows more values is no equation worth splitting.
pub(crate) const WIDEST_EQUATION: i128 = 1 << 20;

// The search for an example

/// The greatest size of a value.
pub(crate) const EXAMPLE_VALUES: i64 = 1 << 33;
/// How often it starts, and the passes over the rows after one decision.
pub(crate) const STARTS: u32 = 6;
pub(crate) const PROPAGATIONS: usize = 12;
/// How far from its first value the others lie that are tried for one unknown.
pub(crate) const LABELS: [i64; 4] = [0, 1, 2, 8];

/// The values that are searched for an integer of which a pointer is made.
pub(crate) const POINTER_SOURCES: usize = 32;

/// A limit on work that kept a loop from its verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The loop holds too deep a nest.
    Height,
    /// Too many of its accesses may be to the same object.
    Pairs,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Height => write!(f, "its nest is more than {NEST_HEIGHT} loops deep"),
            Self::Pairs => write!(
                f,
                "its accesses need more than {PAIRS} comparisons or {PROOFS} proofs, which is the limit"
            ),
        }
    }
}
