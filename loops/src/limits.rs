//! The limits on the work of this crate. Beyond one, a question gets its safe answer, or a loop is
//! left as it is. None depends on a clock or on what was asked before.

// Guesses of the cost model

/// The trips that a loop is taken to make if it runs to a count, and if it searches.
pub(crate) const COUNTED_TRIPS: u64 = 12;
pub(crate) const SEARCHING_TRIPS: u64 = 4;
/// Those of a hot loop, and the most that are planned for.
pub(crate) const HOT_TRIPS: u64 = 64;
/// How many levels of inner loops are looked at to count the registers of a nest.
pub(crate) const MEASURED_LEVELS: u32 = 2;
/// A larger loop is not measured for each loop in it, but is taken to have no register to spare.
pub(crate) const MEASURED_BLOCKS: usize = 100;
/// The registers that a loop which was not looked at is taken to need.
pub(crate) const USUAL_REGISTERS: i64 = 5;

// Copying

/// The instructions, besides phis, that rotation may copy into a guard.
pub(crate) const ROTATED_INSTS: usize = 40;
/// How many blocks are followed to tell a trap from an ordinary exit.
pub(crate) const TRAP_DISTANCE: usize = 3;
/// The instructions that peeling or unrolling may add. More is a slip of the caller's.
pub(crate) const COPIED_INSTS: usize = 1_000_000;

// Invariance

/// How far operands are followed in the hope of a header phi, before a search with a table starts.
pub(crate) const STEPS_TO_PHI: usize = 6;
/// The blocks between a phi that merges and its immediate dominator.
pub(crate) const MERGE_BLOCKS: usize = 64;
/// How many writes of one resource are told apart, other than in the reader's own block.
pub(crate) const RESOURCE_WRITES: usize = 16;
/// How far one instruction is sought after another, before the function's post-dominators are built.
pub(crate) const NEARBY_INSTS: usize = 64;
/// How many dominators are searched for a test of a divisor.
pub(crate) const DIVISOR_GUARDS: usize = 16;

// Aliases

/// How many additions are looked through to find the base of an address.
pub(crate) const ADDRESS_STEPS: usize = 8;
/// How many values a search through phis and selects of pointers may visit.
pub(crate) const MERGED_POINTERS: usize = 48;
/// How many uses are followed from one object once it has met a merge, which others may share.
pub(crate) const ESCAPE_USES: usize = 2048;
/// How many classes and accesses one query may look at in vain.
pub(crate) const ALIAS_WORK: usize = 512;
/// How many of a loop's accesses are tried one by one. Most queries end there, and need no sorting.
pub(crate) const UNSORTED_ACCESSES: usize = 24;
/// Down to this depth, a loop has a table of accesses of its own.
pub(crate) const OWN_TABLE_DEPTH: u32 = 8;

// Poison

/// How many values one question may look at, in each direction.
pub(crate) const POISON_VALUES: usize = 48;
/// How many instructions poison is followed through on its way to undefined behaviour.
pub(crate) const POISON_DISTANCE: u32 = 3;
/// How many values a question about `undef` may look at.
pub(crate) const UNDEF_VALUES: usize = 32;
/// How many instructions of a first iteration are searched for a use that rules poison out.
pub(crate) const FIRST_INSTRUCTIONS: usize = 128;
