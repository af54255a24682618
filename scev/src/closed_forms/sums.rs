//! Phis that add up a term which is no polynomial.
//!
//! ```text
//! for (i = 0; ; i++) s += i / 4;
//! ```
//!
//! A sum is linear, so each addend of the gain is summed by itself. The quotients come in runs of
//! four equal ones, and so the full runs add up to a polynomial in `k / 4`.

use super::ClosedForms;
use crate::algebra::{Affine, COUNTER_BITS, Op, Term};
use crate::number::{Unsigned, Z};
use crate::recurrences::{Modular, Phi, Recurrence};

impl<'a> ClosedForms<'a, '_> {
    pub(super) fn running_sum(&self, phi: &Phi<'a, '_>, gain: Term<'a>) -> Option<Term<'a>> {
        let chain = |term| self.recurrences().chain(term, phi.lp);
        let smooth = gain.filter_addends(|atom, _| chain(atom).is_some()).plus(gain.constant);
        let mut operands = chain(smooth)?;
        operands.insert(0, phi.start);
        (gain - smooth).addends().try_fold(phi.k().polynomial(&operands)?, |sum, (atom, scale)| {
            Some(sum.plus_multiple(self.sum_of_atom(phi, atom, atom.bits)?, scale))
        })
    }

    /// The sum of an unsigned atom over the iterations before the current one, modulo 2^`bits`.
    fn sum_of_atom(&self, phi: &Phi<'a, '_>, atom: Term<'a>, bits: u32) -> Option<Term<'a>> {
        match (atom.op, atom.operands) {
            (Op::Extend(Unsigned), &[narrow]) => self.sum_of_atom(phi, narrow, bits),
            (Op::Trunc, &[wide])
                if atom.bits == bits || wide.interval(Unsigned).hi <= Unsigned.max(atom.bits) =>
            {
                self.sum_of_atom(phi, wide, bits)
            }
            (Op::Trunc, &[wide]) if atom.bits == 1 => self.sum_of_low_bits(phi, wide, bits),
            (Op::Compare(_), _) => {
                let sum = self.sum_of_carries(phi, atom).or_else(|| self.occurrences(phi, atom))?;
                Some(sum.zext(bits))
            }
            (Op::Pow2, &[exponent]) if atom.bits == bits => self.sum_of_powers(phi, exponent),
            _ if let Some((dividend, divisor)) = atom.as_quotient() => {
                self.sum_over_counter(phi, dividend, |n| quotients_below(n, divisor, bits))
            }
            _ if let Some((dividend, divisor)) = atom.as_remainder() => {
                let remainders = |n: Term<'a>| {
                    Some(
                        n.choose(2, bits)?
                            .plus_multiple(quotients_below(n, divisor, bits)?, -divisor),
                    )
                };
                let low_bits =
                    || (divisor == 2).then(|| self.sum_of_low_bits(phi, dividend, bits))?;
                self.sum_over_counter(phi, dividend, remainders).or_else(low_bits)
            }
            _ => None,
        }
    }

    /// The sum of `f(i)` for an `i` that rises by one and does not wrap, given the sum of `f` below `n`.
    fn sum_over_counter(
        &self,
        phi: &Phi<'a, '_>,
        i: Term<'a>,
        below: impl Fn(Term<'a>) -> Option<Term<'a>>,
    ) -> Option<Term<'a>> {
        let Affine { start, step } = self.recurrences().affine(i.lift(Unsigned), phi.lp)?;
        // The sum needs `i` in the iterations before this one only, so `start + k` may pass its type.
        if !step.is(1) || (i.bits >= COUNTER_BITS && !start.is(0)) {
            return None;
        }
        let first = start.trunc(COUNTER_BITS);
        Some(below(first + phi.counter())? - below(first)?)
    }

    /// The bits that were shifted out of a word are those that it no longer has.
    fn sum_of_low_bits(&self, phi: &Phi<'a, '_>, word: Term<'a>, bits: u32) -> Option<Term<'a>> {
        if self.recurrences().at_next(word, phi.lp)? != word.udiv_by(2) {
            return None;
        }
        let ones = |word: Term<'a>| word.unary(Op::PopCount).zext(bits);
        Some(ones(self.recurrences().at_first(word, phi.lp)?) - ones(self.closed(phi, word)?))
    }

    /// The sum of `2^(a + s·j)`, for an exponent that does not wrap.
    pub(super) fn sum_of_powers(&self, phi: &Phi<'a, '_>, exponent: Term<'a>) -> Option<Term<'a>> {
        if exponent.mentions(phi.leaf) {
            return None;
        }
        let Affine { start, step } = self.recurrences().affine(exponent.lift(Unsigned), phi.lp)?;
        let step = step.as_signed().filter(|&step| step > 0 && step < Z::from(exponent.bits))?;
        let ratio = exponent.like(step).unary(Op::Pow2);
        Some(start.trunc(exponent.bits).unary(Op::Pow2) * ratio.geometric_sum(phi.counter()))
    }

    /// How often a modular counter has gone round, if the condition is the one that resets it.
    fn sum_of_carries(&self, phi: &Phi<'a, '_>, condition: Term<'a>) -> Option<Term<'a>> {
        let &[counter] = &self.own_phis(condition, phi.lp)[..] else { return None };
        let &Recurrence::Modular(Modular::Reset { last, carry }) =
            self.recurrences().classify(counter, phi.lp)
        else {
            return None;
        };
        let start = self.term(self.start_value(counter)?).zext(COUNTER_BITS);
        let (k, modulus) = (phi.counter(), last.zext(COUNTER_BITS).plus(1));
        let extra = if start.is(0) { start } else { (start + k.urem(modulus)).udiv(modulus) };
        (carry == Some(condition)).then(|| k.udiv(modulus) + extra)
    }
}

/// The sum of `i / divisor` over `i < n`: full runs of equal quotients, and a last partial one.
fn quotients_below(n: Term<'_>, divisor: Z, bits: u32) -> Option<Term<'_>> {
    let (runs, rest) = (n.udiv_by(divisor), n.urem_by(divisor));
    Some(runs.choose(2, bits)?.times(divisor) + runs.zext(bits) * rest.zext(bits))
}
