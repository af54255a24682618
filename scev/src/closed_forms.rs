//! The seventh layer: closed forms for the phis that are no polynomials.
//!
//! ```text
//! for (i = 0, x = 1, hits = 0; ; i++) { x *= 3; hits += i >= m; }
//! ```
//!
//! `x` is `3ᵏ`, which its family can say by itself. `hits` is `max(k - m, 0)`, which takes the iteration
//! in which a condition first holds: so this layer stands above the counts. No count needs these
//! forms, and they are worked out only for a caller that wants a value.

mod events;
mod sums;

use chrec_loops::Loop;

use crate::algebra::Term;
use crate::counts::Counts;
use crate::recurrences::{Phi, Recurrence, Recurrences};
use crate::remembered::Remembered;
use crate::translation::above_translator;

/// Puts any phi that it can in terms of its loop's iteration number.
#[derive(Clone, Copy)]
pub(crate) struct ClosedForms<'a, 'e> {
    pub(crate) counts: Counts<'a, 'e>,
    pub(crate) memo: &'e Memo<'a>,
}
above_translator!(ClosedForms, counts);

#[derive(Default)]
pub(crate) struct Memo<'a>(Remembered<Term<'a>, Option<Term<'a>>>);

impl<'a, 'e> ClosedForms<'a, 'e> {
    #[inline]
    pub(crate) fn recurrences(&self) -> &Recurrences<'a, 'e> {
        &self.counts.recurrences
    }

    /// The term with the loop's phis solved, as far as they can be.
    pub(crate) fn evolve(&self, term: Term<'a>, lp: Loop) -> Term<'a> {
        self.recurrences().evolve_with(term, lp, &|leaf| {
            let value = self.own_phi(leaf, lp)?;
            let solve = || self.closed_form(&self.recurrences().phi(value, lp)?);
            self.memo.0.get_or(leaf, || solve().filter(|form| form.is_modest()))
        })
    }

    /// The closed form of a term that does not depend on the phi.
    fn closed(&self, phi: &Phi<'a, '_>, term: Term<'a>) -> Option<Term<'a>> {
        if term.mentions(phi.leaf) {
            return None;
        }
        Some(self.evolve(term, phi.lp)).filter(|&evolved| self.is_closed(evolved, phi.lp))
    }

    fn closed_form(&self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let form = match *self.recurrences().classify(phi.value, phi.lp) {
            Recurrence::Geometric(geometric) => geometric.closed_form(phi),
            Recurrence::Shrinking(shrinking) => shrinking.closed_form(phi)?,
            Recurrence::Clamped(clamped) => clamped.closed_form(phi),
            Recurrence::Modular(modular) => modular.closed_form(phi)?,
            Recurrence::Periodic(periodic) => periodic.closed_form(phi)?,
            Recurrence::WrapAround { previous } => {
                let form = phi.after_first(self.closed(phi, previous)?)?;
                if !phi.next.mentions(phi.leaf) {
                    return Some(form);
                }
                form
            }
            Recurrence::Sum { gain } => self.running_sum(phi, gain)?,
            Recurrence::Irregular { is_alone: true } => {
                self.reset(phi).or_else(|| self.accumulated_bits(phi))?
            }
            _ => return None,
        };
        // A closed form may be poison only where the phi is. In the first iteration that needs
        // nothing but its start, and one that is overwritten may not even need that later.
        let needs_start = self.was_never_poison(phi.value, phi.lp);
        self.freeze_beyond(form, &[phi.start][..usize::from(needs_start)], phi.lp).ok()
    }
}
