//! Every limit on the work of the pass, and on what it adds.

// What is copied

/// The levels of loops that one test may cover.
pub(crate) const HEIGHT: u32 = 4;
/// The instructions of a nest, in all and for each check or extension that goes.
pub(crate) const SIZE: usize = 1000;
pub(crate) const SIZE_PER_GAIN: usize = 80;
/// The empty blocks that may stand between a test and the loops that it selects from.
pub(crate) const JUMPS: usize = 4;

/// The accesses of a loop that are sorted into families.
pub(crate) const MEMBERS: usize = 64;

// What it saves

/// The instructions that a check and an extension are taken to cost. Both also stand in the way of
/// later passes.
pub(crate) const CHECK: i64 = 3;
pub(crate) const EXTENSION: i64 = 2;
/// A test that pays in so few trips is made in any case, and before a search only such a one.
pub(crate) const FEW_TRIPS: u64 = 3;
/// The instructions of a test that is worth a gate, and those that a gate may always have.
pub(crate) const GATED_TEST: i64 = 16;
pub(crate) const GATE: i64 = 4;

// The test

/// Its comparisons.
pub(crate) const CONDITIONS: usize = 64;
/// The exits of a loop that are asked to limit it.
pub(crate) const EXITS: usize = 4;
/// The nodes of expressions that may be looked at for one site.
pub(crate) const FUEL: u32 = 100;
/// The values that are tried as the bound of an index.
pub(crate) const GUESSED_BOUNDS: usize = 3;
/// The longest table that is taken to have an entry for each value of its index.
pub(crate) const TABLE_LENGTH: u128 = 1 << 16;
