//! The fifth layer: what kind of variable each header phi is.
//!
//! ```text
//! %i = phi i32 [ 0, %entry ], [ %next, %loop ]        start 0
//! %next = add i32 %i, 1                               next  i + 1
//! ```
//!
//! A phi is known by its *start*, and by the local term that it takes along the back edges. Here it
//! gains `(i + 1) - i = 1`, which is invariant. By induction it is `0 + 1·k` after `k` back edges: the
//! [`Affine`] recurrence `{0,+,1}`. Most loops need no more than that.
//!
//! Any other phi goes to the [`families`]. They match the algebra of the step, and only `settling`
//! also reads instructions. Each phi is classified once, and all that follows matches on the
//! [`Recurrence`].
//!
//! The *step* of a phi is its whole next value, `i + 1`. That of an `Affine` is only the gain, 1.

mod clamped;
mod extensions;
mod families;
mod geometric;
mod modular;
mod monotone;
mod periodic;
mod phase;
mod polynomial;
mod settling;
mod steps;

use chrec_ir::{Block, Value};
use chrec_loops::Loop;

pub(crate) use clamped::Clamped;
pub(crate) use families::Phi;
pub(crate) use geometric::{Geometric, Shrinking};
pub(crate) use modular::{Cycle, Modular};
pub(crate) use monotone::Monotone;
pub(crate) use periodic::Periodic;
pub(crate) use phase::Phase;

use crate::algebra::{Affine, Term};
use crate::guards::Guards;
use crate::limits::Limit;
use crate::prover::Prover;
use crate::remembered::Remembered;
use crate::translation::above_translator;

/// How a header phi changes from one iteration to the next.
#[derive(Clone, Copy)]
pub(crate) enum Recurrence<'a> {
    /// `x += step`. The step is zero if the phi never changes.
    Affine(Affine<'a>),
    /// `x += y`, where `y` is affine or polynomial: the three or more operands of its chain.
    Polynomial(&'a [Term<'a>]),
    Geometric(Geometric<'a>),
    Shrinking(Shrinking<'a>),
    Clamped(Clamped<'a>),
    Modular(Modular<'a>),
    Periodic(Periodic<'a>),
    /// Its start at first, and then what `previous` was in the iteration before.
    WrapAround {
        previous: Term<'a>,
    },
    /// `x += gain`, where that is a function of other phis, but no polynomial.
    Sum {
        gain: Term<'a>,
    },
    /// Any other function of the loop's phis.
    Irregular {
        /// None of the others depends on it in turn.
        is_alone: bool,
    },
    Monotone(Monotone),
    /// It depends on what no recurrence describes, such as memory; or a limit was reached.
    Unknown(Option<Limit>),
}

/// What inner loops leave behind. An outer phi may be advanced by an inner loop, so its step needs
/// that loop's count. This leads only inwards, so no answer depends on one that is under way.
pub(crate) trait InnerLoops<'a> {
    /// The value that a term has in `block`, which control reaches by leaving the loop.
    fn value_after(&self, term: Term<'a>, lp: Loop, block: Block) -> Option<Term<'a>>;
}

/// Classifies phis, and puts terms in terms of a loop's iteration number.
#[derive(Clone, Copy)]
pub(crate) struct Recurrences<'a, 'e> {
    pub(crate) prover: Prover<'a, 'e>,
    pub(crate) inner_loops: &'e dyn InnerLoops<'a>,
    /// If only some iterations of one loop are meant. Each phase has a memo of its own.
    pub(crate) phase: Option<&'e Phase<'a>>,
    pub(crate) memo: &'e Memo<'a>,
}
above_translator!(Recurrences, prover);

#[derive(Default)]
pub(crate) struct Memo<'a> {
    classes: Remembered<Value, &'a Recurrence<'a>>,
    steps: Remembered<Value, Option<Term<'a>>>,
    /// The operands of the exact chain for the lift of a term.
    lifts: Remembered<(Term<'a>, Loop), Option<&'a [Term<'a>]>>,
    /// The polynomial for a phi, or for such a lift.
    polynomials: Remembered<(Term<'a>, Loop), Option<Term<'a>>>,
}

impl<'a, 'e> Recurrences<'a, 'e> {
    #[inline]
    pub(crate) fn guards(&self) -> &Guards<'a, 'e> {
        self.prover.guards()
    }

    /// The kind of a tracked phi of the loop's header.
    pub(crate) fn classify(&self, phi: Value, lp: Loop) -> &'a Recurrence<'a> {
        self.memo.classes.get_or(phi, || self.algebra.arena.alloc(self.find_class(phi, lp)))
    }

    fn find_class(&self, value: Value, lp: Loop) -> Recurrence<'a> {
        let Some(phi) = self.phi(value, lp) else { return self.without_step(value, lp) };
        let gain = phi.next - phi.leaf;
        if self.is_invariant(gain, lp) {
            return Recurrence::Affine(Affine { start: phi.start, step: gain });
        }
        phi.family()
    }

    /// `None` if the phi has several starts, or differs between the back edges.
    pub(crate) fn phi(&self, value: Value, lp: Loop) -> Option<Phi<'a, '_>> {
        let (start, next) = (self.start(value, None)?, self.step(value, lp)?);
        Some(Phi { recurrences: self, value, lp, leaf: self.term(value), start, next })
    }
}
