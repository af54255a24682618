//! The seventh layer: closed forms for the phis that are no polynomials.
//!
//! ```text
//! for (i = 0, x = 1, hits = 0; ; i++) { x *= 3; hits += i >= m; }
//! ```
//!
//! `x` is `3ᵏ`, which its family can say by itself. `hits` is `max(k - m, 0)`, which takes the iteration
//! in which a condition first holds: so this layer stands above the counts. No count needs these
//! forms, and they are worked out only for a caller that wants a value.

mod cycles;
mod exits;
mod phases;
mod reductions;
mod sums;

use chrec_loops::Loop;

use crate::algebra::{Affine, COUNTER_BITS, Term};
use crate::counts::{self, Counts};
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, Z};
use crate::recurrences::{self, Phi, Recurrence, Recurrences};
use crate::remembered::Remembered;
use crate::translation::above_translator;

/// Puts any phi that it can in terms of its loop's iteration number.
#[derive(Clone, Copy)]
pub(crate) struct ClosedForms<'a, 'e> {
    pub(crate) counts: Counts<'a, 'e>,
    pub(crate) memo: &'e Memo<'a>,
    /// What is remembered of the loops as wholes, where the above are of a phase.
    pub(crate) whole: (&'e recurrences::Memo<'a>, &'e counts::Memo<'a>),
}
above_translator!(ClosedForms, counts);

#[derive(Default)]
pub(crate) struct Memo<'a> {
    forms: Remembered<Term<'a>, Option<Term<'a>>>,
    counts: Remembered<Loop, Option<Term<'a>>>,
}

impl<'a, 'e> ClosedForms<'a, 'e> {
    #[inline]
    pub(crate) fn recurrences(&self) -> &Recurrences<'a, 'e> {
        &self.counts.recurrences
    }

    /// The term with the loop's phis solved, as far as they can be.
    pub(crate) fn evolve(&self, term: Term<'a>, lp: Loop) -> Term<'a> {
        self.recurrences().evolve_with(term, lp, &|atom| {
            if let Some((narrow, sign)) = atom.as_extension() {
                let Affine { start, step } = self.counter_of(narrow, sign, lp)?;
                return Some(
                    start.trunc(atom.bits) + step.trunc(atom.bits) * self.iteration(lp, atom.bits),
                );
            }
            let value = self.own_phi(atom, lp)?;
            let solve = || self.closed_form(&self.recurrences().phi(value, lp)?);
            self.memo.forms.get_or(atom, || solve().filter(|form| form.is_manageable()))
        })
    }

    /// The iteration number, for closed forms that are no polynomials.
    fn counter(&self, lp: Loop) -> Term<'a> {
        self.iteration(lp, COUNTER_BITS)
    }

    /// The integer that a local term stands for, if that is affine. Beside flags and tests, a bound
    /// on the count may show that it does not wrap.
    fn counter_of(&self, term: Term<'a>, sign: Signedness, lp: Loop) -> Option<Affine<'a>> {
        let recurrences = self.recurrences();
        recurrences.affine(term.lift(sign), lp).or_else(|| {
            let Affine { start, step } = recurrences.affine(term, lp)?;
            let (prover, scope) = (self.counts.prover(), recurrences.throughout(lp));
            let whole = Counts {
                recurrences: Recurrences { phase: None, memo: self.whole.0, ..*recurrences },
                memo: self.whole.1,
            };
            let travel = step.interval(Signed) * Interval::new(0, whole.constant_bound(lp)?);
            let values = prover.ranges.of(start, sign, scope).read(sign, term.bits) + travel;
            let is_sound =
                || self.own_phis(term, lp).iter().all(|&phi| self.was_never_poison(phi, lp));
            (values.within(Interval::of_type(sign, term.bits)) && is_sound())
                .then(|| Affine { start: start.lift(sign), step: step.lift(Signed) })
        })
    }

    /// Whether a term, read as unsigned, is at most `limit` in each iteration that goes on.
    fn is_at_most_in(&self, term: Term<'a>, limit: Z, lp: Loop) -> bool {
        let (prover, guards) = (self.counts.prover(), self.counts.guards());
        self.loops
            .back_edges(lp)
            .iter()
            .all(|&edge| prover.is_at_most(term.lift(Unsigned), limit, guards.along(edge)))
    }

    fn divides_as_unsigned(
        &self,
        sign: Signedness,
        dividend: Term<'a>,
        divisor: Term<'a>,
        lp: Loop,
    ) -> bool {
        sign == Unsigned
            || [dividend, divisor]
                .iter()
                .all(|&term| self.is_at_most_in(term, Signed.max(term.bits), lp))
    }

    fn closed_form(&self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let lp = phi.lp;
        let closed = |forms: &ClosedForms<'a, '_>, term| {
            Some(forms.evolve(term, lp)).filter(|&form| self.is_closed(form, lp))
        };
        let by_phases = || self.by_phases(&[phi.leaf], lp, &|phase| closed(phase, phi.leaf));
        let form = match *self.recurrences().classify(phi.value, lp) {
            Recurrence::Geometric(geometric) => geometric.closed_form(phi),
            Recurrence::Shrinking(shrinking) => shrinking.closed_form(phi)?,
            Recurrence::Clamped(clamped) => clamped.closed_form(phi),
            Recurrence::Modular(modular) => modular.closed_form(phi)?,
            Recurrence::Periodic(periodic) => periodic.closed_form(phi)?,
            Recurrence::WrapAround { previous } => {
                let form = phi.after_first(closed(self, previous)?)?;
                if !phi.next.mentions(phi.leaf) {
                    return Some(form);
                }
                form
            }
            Recurrence::Sum { gain } => self.running_sum(phi, gain).or_else(by_phases)?,
            Recurrence::Irregular { is_alone } => {
                is_alone.then(|| self.reduction(phi)).flatten().or_else(by_phases)?
            }
            // Polynomials are evolved before a closed form is asked for.
            Recurrence::Affine(_) | Recurrence::Polynomial(_) => return None,
            Recurrence::Monotone(_) | Recurrence::Unknown(_) => return None,
        };
        // A closed form may be poison only where the phi is. In the first iteration that needs
        // nothing but its start, and one that is overwritten may not even need that later.
        let needs_start = self.was_never_poison(phi.value, phi.lp);
        self.freeze_beyond(form, &[phi.start][..usize::from(needs_start)], phi.lp).ok()
    }
}
