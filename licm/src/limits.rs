//! The limits on the work of the pass, and on the code that it adds. Beyond one, code stays in its loop.

/// Out of how many loops one instruction or cell is taken. Each is a question of its own, so without
/// a limit a deep nest would take quadratic time, to save work that hardly ever runs.
pub(crate) const LEVELS: usize = 16;

// Hoisting

/// How many instructions before a trap are searched for an effect that must come first.
pub(crate) const QUIET_PREFIX: usize = 128;
/// With more blocks than this, a loop is taken to have no register to spare.
pub(crate) const LARGE_LOOP: usize = 100;
/// The registers that an outer loop must have free for a load to leave it, where that is weighed.
pub(crate) const SPARE_REGISTERS: i64 = 2;
/// How many selects one phi may become.
pub(crate) const SELECTS: u32 = 8;
/// How many blocks of one loop are rebuilt before it, for what their branches guard.
pub(crate) const GUARD_BLOCKS: usize = 32;
/// Out of how many loops a branch is taken. Each takes a round over the whole function.
pub(crate) const GUARD_ROUNDS: usize = 3;
/// How many pointer adds and index sums one address is taken apart into.
pub(crate) const ADDRESS_PARTS: usize = 8;

// Sinking

/// How many exits may each get a copy of one instruction.
pub(crate) const SUNK_COPIES: usize = 8;
/// How many dominators of a use are searched for an exit block.
pub(crate) const EXIT_DISTANCE: usize = 32;

// Memory cells

/// How many stores of a cell are tried as the one that precedes an exit.
pub(crate) const CELL_STORES: usize = 16;
/// How many ways out a loop may have, if each is to get a store for each cell.
pub(crate) const CELL_EXITS: usize = 32;
/// The exits of a loop whose tests are searched for loads of a counter, and the values of each.
pub(crate) const COUNTER_EXITS: usize = 4;
pub(crate) const COUNTER_SOURCES: usize = 8;
/// The instructions of a loop that are searched for a store to a counter.
pub(crate) const COUNTER_INSTS: usize = 512;
