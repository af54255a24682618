//! The limits on the work of keeping debug records true. Beyond one, a variable's value is unknown.
//!
//! The interpreter has limits of its own, beside the code that they bound.

/// The most nodes in the operand of a record.
pub(crate) const DEBUG_OPERAND_NODES: usize = 48;
/// How many additions the step of a removed counter may take.
pub(crate) const STEP_ADDITIONS: usize = 8;
/// How many phis of a block are tried as the counter that remains.
pub(crate) const COUNTER_CANDIDATES: usize = 32;
/// No loop is taken to run 2 to this power times.
pub(crate) const ENDLESS_BITS: u32 = 48;
