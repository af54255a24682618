//! What the author of a loop has asked of the optimiser.

use crate::Origin;

/// What the author of a loop has asked of the optimiser, as with `#pragma clang loop`.
///
/// Hints belong to the loop's header. They follow it when the loop is rotated or copied. Some let a
/// later pass change what the body computes, as by reassociating floats, so they must never come to
/// cover another body: loops are fused only if they [agree](Self::agree_with).
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// # let mut func = chrec::ir::Function::new("f");
/// # let header = func.add_block();
/// let mut hints = func.loop_hints(header);
/// hints.unroll = chrec::ir::Hint::By(4);
/// func.set_loop_hints(header, hints);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopHints {
    /// Invariant code is to stay in the loop.
    pub keep_invariants: bool,
    /// The loop is to be neither fused nor versioned.
    pub keep_shape: bool,
    /// In one run of the loop, no two iterations touch the same byte with one of them writing.
    ///
    /// Unlike the other hints this is a promise, and a false one is undefined behaviour. Rotation and
    /// fusion take it back. A host extends it to no access that a pass has made or speculated.
    #[doc(alias = "parallel_accesses")]
    pub parallel: bool,
    /// Whether a later optimiser is to unroll the loop.
    pub unroll: Hint,
    /// Whether it is to vectorise the loop. Asking for that lets LLVM reassociate floats.
    pub vectorize: Hint,
    /// How much of the running time the loop takes.
    pub heat: Heat,
    /// The host's vectoriser has made the loop: it is a vector body, or the remainder of one. To set
    /// this asks for nothing.
    pub is_vectorized: bool,
    /// Tells the requests that only the host knows apart: equal ones have one class, and none has 0.
    pub class: u64,
    /// The host's id for all of the hints.
    pub origin: Option<Origin>,
}

/// How much work a loop deserves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heat {
    /// Nothing is known.
    #[default]
    Unknown,
    /// It makes many trips. No budget keeps passes from it.
    Hot,
    /// None: passes skip it, as they do a loop in cold blocks, but the host lays it out as before.
    LeftAlone,
}

impl LoopHints {
    /// Whether both ask for the same.
    pub fn agree_with(self, other: Self) -> bool {
        Self { origin: other.origin, parallel: other.parallel, heat: other.heat, ..self } == other
    }
}

/// What is asked about unrolling or vectorising a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Hint {
    /// Nothing.
    #[default]
    Unset,
    /// It is not to be done.
    Never,
    /// It is to be done, by a factor of the optimiser's choice.
    Always,
    /// It is to be done by this factor. One below 2 means [`Never`](Self::Never).
    By(u32),
}
