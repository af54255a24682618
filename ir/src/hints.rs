//! What the author of a loop has asked of the optimiser.

use crate::Origin;

/// What the author of a loop has asked of the optimiser, as with `#pragma clang loop`.
///
/// Hints belong to the loop's header. They follow it when the loop is rotated or copied. Some let a
/// later pass change what the body computes, as by reassociating floats, so they must never come to
/// cover another body: loops are fused only if they [agree](Self::agree_with).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopHints {
    /// Invariant code is to stay in the loop.
    pub keep_invariants: bool,
    /// The loop is to be neither fused nor versioned.
    pub keep_shape: bool,
    /// Tells the requests that only the host knows apart: equal ones have one class, and none has 0.
    pub class: u64,
    /// The host's id for all of the hints.
    pub origin: Option<Origin>,
}

impl LoopHints {
    /// Whether both ask for the same.
    pub fn agree_with(self, other: Self) -> bool {
        Self { origin: other.origin, ..self } == other
    }
}
