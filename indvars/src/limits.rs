//! Every limit on the work of the pass, and on what it adds.

/// How often the function is analysed anew because a loop has gone, which may free the next.
pub(crate) const ROUNDS: usize = 4;
/// The instructions that may lie between a phi and its next value.
pub(crate) const STEP_CHAIN: usize = 8;

/// The binary digits after the point in the start and the step of a float counter.
pub(crate) const FRACTION_BITS: i32 = 16;

// What a rewrite may cost

/// The instructions that are added before a loop that stays, for the sake of one value.
pub(crate) const SET_UP: u32 = 4;
/// A closed form of so few instructions always pays: it has no branch, and later passes fold it.
pub(crate) const SMALL_FORM: u128 = 48;

// Folding

/// The instructions of one loop that are looked at.
pub(crate) const FOLDED_INSTS: usize = 1024;
/// The comparisons of one range check, and the values through which one is followed to a loop.
pub(crate) const CHECK_PARTS: usize = 4;
pub(crate) const CHECK_SOURCES: usize = 12;

// Exits

/// The exits of one loop that are looked at, and with how many others each is compared.
pub(crate) const EXITS: usize = 256;
pub(crate) const RIVAL_EXITS: usize = 4;
/// The exit tests that are evaluated for the first iteration.
pub(crate) const FIRST_TESTS: usize = 4;
/// How far above a back edge that is never taken the branch to it is sought.
pub(crate) const BLOCKS_TO_BACK_EDGE: usize = 8;
/// The phis that are considered for taking over an exit test.
pub(crate) const HEIRS: usize = 8;

// Exit values

/// The exits among which the one that leads to a use is sought.
pub(crate) const EXITS_TO_USE: usize = 16;
/// The uses that are followed in search of one that the loop cannot do without.
pub(crate) const USES_OF_VALUE: usize = 32;
/// The loops that an exit may leave at once. Each value is followed out through all of them.
pub(crate) const LEFT_LOOPS: usize = 16;
