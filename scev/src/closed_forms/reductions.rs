//! Phis that combine themselves with a term which does not depend on them.
//!
//! ```text
//! for (i = n; ; i--) x ^= i;
//! ```
//!
//! The operation is commutative and associative, so the order of the iterations does not matter. A
//! counter that falls from `n` for `k` iterations visits the same values as one that rises from
//! `n - k + 1`. So each rule here, and each of the sums, is written for a rising *run* of values.

use chrec_loops::Loop;

use super::ClosedForms;
use crate::algebra::{Affine, Op, Term};
use crate::number::{Unsigned, Z};
use crate::recurrences::Phi;

/// The least of the values that a counter has had in the first `k` iterations, and its stride.
pub(super) fn run<'a>(counter: Affine<'a>, k: Term<'a>) -> Option<(Term<'a>, Z)> {
    let (start, step) =
        (counter.start.trunc(k.bits), counter.step.as_signed().filter(|&step| step != 0)?);
    Some((if step > 0 { start } else { start.plus_multiple(k.plus(-1), step) }, step.abs()))
}

impl<'a> ClosedForms<'a, '_> {
    pub(super) fn reduction(&self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let (Phi { lp, start, next, .. }, &[a, b]) = (*phi, phi.next.operands) else { return None };
        let (x, other) = if a == phi.leaf { (a, b) } else { (b, a) };
        if x != phi.leaf || other.mentions(x) {
            return None;
        }
        match next.op {
            // Distinct powers of two share no bit, so their union is their sum.
            Op::Or => Some(start.or(self.sum_of_powers(other, lp)?)),
            Op::And => Some(start.and(!self.sum_of_powers(!other, lp)?)),
            Op::Xor if other.op == Op::Pow2 => Some(start.xor(self.sum_of_powers(other, lp)?)),
            Op::Xor if x.bits >= 2 => {
                let (least, Z::ONE) = run(self.recurrences().affine(other, lp)?, phi.k())? else {
                    return None;
                };
                Some(start.xor(xor_below(least + phi.k()).xor(xor_below(least))))
            }
            // What moves one way is extreme at one of its ends.
            Op::Extremum(kind) => {
                let Affine { start: first, step } = self.counter_of(other, kind.sign, lp)?;
                let (first, step) = (first.trunc(x.bits), step.trunc(x.bits));
                let extreme = kind.of(&[start, first, first + step * phi.k().plus(-1)]);
                Some(phi.counter().is_zero().select(start, extreme))
            }
            _ => None,
        }
    }

    /// The sum of `2^e`, for an exponent that moves by a constant and does not wrap.
    pub(super) fn sum_of_powers(&self, power: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let [exponent] = power.operands_of(Op::Pow2)?;
        let counter = self.counter_of(exponent, Unsigned, lp)?;
        let (least, stride) = run(counter, self.iteration(lp, exponent.bits))?;
        let ratio =
            (stride < Z::from(exponent.bits)).then(|| exponent.like(stride).unary(Op::Pow2))?;
        Some(least.unary(Op::Pow2) * ratio.geometric_sum(self.counter(lp)))
    }
}

/// The "exclusive or" of all numbers below `n`. An even number and its successor give 1, and two such
/// pairs cancel. So it is bit 1 of `n`, with `n - 1` if that is left over.
fn xor_below(n: Term<'_>) -> Term<'_> {
    (n.urem_by(2) * n.plus(-1)).xor(n.udiv_by(2).urem_by(2))
}
