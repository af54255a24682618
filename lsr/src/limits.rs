//! Every limit on the work of the pass, and every guess in its estimates.
//!
//! Each applies to the size of a loop or of an expression, or is fuel that a loop gets afresh. None
//! depends on a clock. Reaching one leaves a value or a loop as it is, which is always correct.

// Nests

/// How many levels of a nest are reduced, from the inside and from the outside.
pub(crate) const LEVELS: u32 = 16;

// Induction variables

/// The additions between a phi and its next value.
pub(crate) const INCREMENTS: usize = 32;
/// How deep an invariant is looked for in the loop's instructions.
pub(crate) const INVARIANT_DEPTH: u32 = 5;
/// Through how many constant offsets and factors a value from before the loop is seen.
pub(crate) const CONSTANT_DEPTH: u32 = 2;
/// The basic variables that one value is computed from.
pub(crate) const ROOTS: usize = 4;
/// The addends of a value's expression, those of its steps included.
pub(crate) const ADDENDS: usize = 12;

// Uses

/// The exits among which the one that leads to a use is sought.
pub(crate) const EXITS_TO_USE: usize = 32;
/// The exits of a loop whose counts are asked for.
pub(crate) const COUNTED_EXITS: usize = 16;
/// A count is likely to be below this, and so such a bound is worth assuming until it is needed.
pub(crate) const LIKELY_BOUND: u64 = 1 << 30;
/// The uses that are searched for the test of an exit.
pub(crate) const USES_TO_TEST: usize = 64;

// Candidates

/// The new variables that are proposed for addresses and values, and as many again for tests.
pub(crate) const NEW_CANDIDATES: usize = 96;
/// The loop's own variables that each use is priced against.
pub(crate) const OWN_CANDIDATES: usize = 16;
/// The tests, and the steps for each, that get a counter which ends at zero.
pub(crate) const COUNTDOWNS: usize = 4;
/// The addresses in a chain.
pub(crate) const CHAIN_LINKS: usize = 32;

// Prices

/// The instructions that a back end is taken to fold into one address.
pub(crate) const FOLDED: usize = 6;
/// The users of an increment that are searched for one that holds it in place.
pub(crate) const USERS_OF_INCREMENT: usize = 16;

// Search

/// The work that a search may do in any case, and for each choice and item.
pub(crate) const FUEL: usize = 20_000;
pub(crate) const FUEL_PER_CHOICE: usize = 64;

// Profit

/// A gain below this part of an instruction is within the error of the estimates.
pub(crate) const LEAST_GAIN: i64 = 8;
/// Each variable that a rewrite adds must save this part of the loop's cost. A variable is live
/// throughout, and registers are what the estimates know least about.
pub(crate) const GAIN_PER_VARIABLE: i64 = 16;

/// The variables that a remark lists.
pub(crate) const SHOWN: usize = 8;
