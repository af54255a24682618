//! Phis that repeat themselves.
//!
//! ```text
//! for (x = 1; ; x = 3 - x)        1, 2, 1, 2, …
//! ```
//!
//! Apply the step to itself: `3 - (3 - x)` is `x` again. A phi that gains an invariant in every `p`
//! iterations is one of its first `p` values, chosen by `k mod p`, plus `k / p` times that gain.

use super::{Phi, Recurrence};
use crate::algebra::{Affine, Term, Terms};
use crate::limits;

#[derive(Clone, Copy)]
pub(crate) struct Periodic<'a> {
    /// Its values in the first period.
    pub(crate) firsts: &'a [Term<'a>],
    /// What it gains in each period.
    pub(crate) gain: Term<'a>,
}

pub(super) fn periodic<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let Phi { recurrences, lp, .. } = *phi;
    let (mut steps, mut later) = (Terms::new(), phi.next);
    let gain = loop {
        steps.push(later);
        if steps.len() == limits::PERIOD as usize {
            return None;
        }
        later = recurrences.at_next(later, lp)?;
        if phi.is_invariant(later - phi.leaf) {
            break later - phi.leaf;
        }
    };
    let later = steps.iter().map(|&step| recurrences.at_first(step, lp));
    let firsts: Terms<'a> = std::iter::once(Some(phi.start)).chain(later).collect::<Option<_>>()?;
    let stride = firsts[1] - firsts[0];
    if gain == stride.times(firsts.len() as u32)
        && firsts.windows(2).all(|two| two[1] - two[0] == stride)
    {
        return Some(Recurrence::Affine(Affine { start: phi.start, step: stride }));
    }
    let firsts = recurrences.algebra.arena.alloc_slice_copy(&firsts);
    Some(Recurrence::Periodic(Periodic { firsts, gain }))
}

/// One of several phis that hand their values round. It needs its start in the first iteration
/// only, so an affine form must be frozen.
pub(super) fn rotating<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let frozen = |term| phi.recurrences.freeze_beyond(term, &[], phi.lp).ok();
    Some(match periodic(phi)? {
        Recurrence::Affine(Affine { start, step }) => {
            Recurrence::Affine(Affine { start: frozen(start)?, step: frozen(step)? })
        }
        periodic => periodic,
    })
}

impl<'a> Periodic<'a> {
    pub(crate) fn closed_form(self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let (period, (&last, earlier)) = (self.firsts.len() as u32, self.firsts.split_last()?);
        let (phase, rounds) = (phi.counter().urem_by(period), phi.counter().udiv_by(period));
        let choose = |rest, (index, &first): (usize, &Term<'a>)| {
            phase.equals(phase.like(index as u32)).select(first, rest)
        };
        Some(
            earlier.iter().enumerate().rev().fold(last, choose)
                + self.gain * rounds.zext(last.bits),
        )
    }
}
