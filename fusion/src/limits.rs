//! The limits on the work of the pass, and on the code that it adds. Beyond one, loops stay apart.

/// Each round fuses whole chains, which may make their inner loops adjacent for the next.
pub(crate) const ROUNDS: usize = 8;
/// The different accesses in one piece of code. Each new one is tested against them all.
pub(crate) const ACCESSES: usize = 128;
/// The loops in a nest that is fused.
pub(crate) const NESTED_LOOPS: usize = 32;

// Peeling

/// By how much two counts may differ. That covers the borders of most stencils.
pub(crate) const PEELED_ITERATIONS: u32 = 4;
/// The instructions that peeling may add for one pair.
pub(crate) const PEELED_INSTS: usize = 200;
/// How many pairs of one function are tried. Each try copies the function.
pub(crate) const PEELING_TRIALS: usize = 8;
