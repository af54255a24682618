//! Phis that add up a term which is no polynomial.
//!
//! ```text
//! for (i = 0; ; i++) s += i / d;
//! ```
//!
//! A sum is linear, so each addend of the gain is summed by itself. The quotients come in runs of `d`
//! equal ones, and so the full runs add up to a polynomial in `k / d`. What repeats itself is summed
//! in [`cycles`](super::cycles).

use chrec_loops::Loop;

use super::ClosedForms;
use super::reductions::run;
use crate::algebra::{COUNTER_BITS, Op, Term};
use crate::number::{Unsigned, Z};
use crate::recurrences::Phi;

impl<'a> ClosedForms<'a, '_> {
    pub(super) fn running_sum(&self, phi: &Phi<'a, '_>, gain: Term<'a>) -> Option<Term<'a>> {
        let lp = phi.lp;
        let addend = |term| self.sum_of_polynomial(self.evolve(term, lp), lp);
        let rough = gain.filter_addends(|atom, _| addend(atom).is_none());
        let by_atoms = || {
            rough.addends().try_fold(gain.like(0), |sum, (atom, scale)| {
                let own = self
                    .sum_of_atom(atom, atom.bits, lp)
                    .or_else(|| self.sum_over_cycle(atom, lp))?;
                Some(sum.plus_multiple(own, scale))
            })
        };
        let of_rough = by_atoms()
            .or_else(|| self.sum_by_residues(rough, lp))
            .or_else(|| self.sum_of_even_steps(phi, rough))?;
        Some(phi.start + addend(gain - rough)? + of_rough)
    }

    /// The sum of phis that step evenly together, though none does alone. Rust's `step_by` has such a
    /// pair: a position, and a skip that is 0 only at first.
    ///
    /// A sum that is not poison has had sound addends in every iteration, so their flags have held.
    fn sum_of_even_steps(&self, phi: &Phi<'a, '_>, gain: Term<'a>) -> Option<Term<'a>> {
        let (recurrences, lp) = (self.recurrences(), phi.lp);
        let is_phi = |(atom, _): (Term<'a>, Z)| {
            self.own_phi(atom.as_extension().map_or(atom, |(narrow, _)| narrow), lp).is_some()
        };
        if !gain.addends().all(is_phi) || !self.was_never_poison(phi.value, lp) {
            return None;
        }
        let next =
            recurrences.replace_phis(gain, lp, |it, view| recurrences.view_step(it, lp, view))?;
        let step = Some(next - gain).filter(|&step| self.is_invariant(step, lp))?;
        self.iteration(lp, gain.bits).polynomial(&[
            gain.like(0),
            recurrences.at_first(gain, lp)?,
            step,
        ])
    }

    /// The sum of an evolved term over the iterations before the current one. A chain with a zero in
    /// front gains that chain.
    pub(super) fn sum_of_polynomial(&self, evolved: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let mut operands = self.recurrences().as_polynomial(evolved, lp)?;
        operands.insert(0, evolved.like(0));
        self.iteration(lp, evolved.bits).polynomial(&operands)
    }

    /// The sum of an unsigned atom, modulo 2^`bits`.
    fn sum_of_atom(&self, atom: Term<'a>, bits: u32, lp: Loop) -> Option<Term<'a>> {
        match (atom.op, atom.operands) {
            (Op::Extend(Unsigned), &[narrow]) => self.sum_of_atom(narrow, bits, lp),
            (Op::Trunc, &[wide])
                if atom.bits == bits || wide.interval(Unsigned).hi <= Unsigned.max(atom.bits) =>
            {
                self.sum_of_atom(wide, bits, lp)
            }
            (Op::Trunc, &[word]) if atom.bits == 1 => self.sum_of_low_bits(word, bits, lp),
            (Op::Rem(Unsigned), &[word, by]) if by.is(2) => self.sum_of_low_bits(word, bits, lp),
            (Op::Pow2, _) if atom.bits >= bits => Some(self.sum_of_powers(atom, lp)?.trunc(bits)),
            (Op::Div(sign), &[i, by])
                if self.is_invariant(by, lp) && self.divides_as_unsigned(sign, i, by, lp) =>
            {
                self.sum_of_quotients(i, by, bits, lp)
            }
            _ => None,
        }
    }

    fn sum_of_quotients(
        &self,
        i: Term<'a>,
        divisor: Term<'a>,
        bits: u32,
        lp: Loop,
    ) -> Option<Term<'a>> {
        let (counter, k) = (self.counter_of(i, Unsigned, lp)?, self.counter(lp));
        let (least, Z::ONE) = run(counter, k)? else { return None };
        // The end of the run is one past a value of `i`, and so may not fit its type.
        let fits = i.bits < COUNTER_BITS
            || counter.start.is(0)
            || self.is_at_most_in(i, Unsigned.max(COUNTER_BITS) - 1, lp);
        if i.bits > COUNTER_BITS || !fits {
            return None;
        }
        let divisor = divisor.umax(divisor.like(1)).zext(COUNTER_BITS);
        // Full runs of equal quotients, and a last partial one.
        let below = |n: Term<'a>| {
            let (runs, rest) = (n.udiv(divisor), n.urem(divisor));
            Some(runs.choose(2, bits)? * divisor.zext(bits) + runs.zext(bits) * rest.zext(bits))
        };
        Some(below(least + k)? - below(least)?)
    }

    /// The bits that were shifted out of a word are those that it no longer has.
    fn sum_of_low_bits(&self, word: Term<'a>, bits: u32, lp: Loop) -> Option<Term<'a>> {
        if self.recurrences().at_next(word, lp)? != word.udiv_by(2) {
            return None;
        }
        let ones = |word: Term<'a>| word.unary(Op::PopCount).zext(bits);
        let rest = Some(self.evolve(word, lp)).filter(|&rest| self.is_closed(rest, lp))?;
        Some(ones(self.recurrences().at_first(word, lp)?) - ones(rest))
    }
}
