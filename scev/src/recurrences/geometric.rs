//! Phis that are multiplied, divided or shifted, or that lose their lowest bit.
//!
//! ```text
//! for (x = 1; ; x = 2 * x + 1)        1, 3, 7, 15, …
//! ```
//!
//! With `x' = a·x + b`, each gain is `a` times the one before, so `x = x₀ + (x₁ − x₀)·(1 + a + a² + …)`.
//! That needs no division by `a − 1`, and so holds modulo 2^n. Quotients compose likewise: to divide
//! `k` times by `c` is to divide once by `cᵏ`.

use super::{Phi, Recurrence};
use crate::algebra::{Op, Term};
use crate::number::{Signed, Signedness, Unsigned, Z, checked_product};

/// `x = ratio·x + offset`.
#[derive(Clone, Copy)]
pub(crate) struct Geometric<'a> {
    pub(crate) ratio: Term<'a>,
    pub(crate) offset: Term<'a>,
}

/// A phi that comes to rest at 0, or at -1, within as many steps as it has bits.
#[derive(Clone, Copy)]
pub(crate) enum Shrinking<'a> {
    /// Divided by a constant above 1, rounding towards zero.
    Divided(Signedness, Z),
    /// Shifted right by an invariant amount. An unsigned shift by a constant is a division.
    Shifted(Signedness, Term<'a>),
    /// `x &= x - 1`.
    LosesLowestBit,
}

pub(super) fn geometric<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let (ratio, offset) = phi.next.split_by(phi.leaf);
    (phi.is_invariant(ratio) && phi.is_invariant(offset))
        .then_some(Recurrence::Geometric(Geometric { ratio, offset }))
}

pub(super) fn shrinking<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let (x, &[operand, by]) = (phi.leaf, phi.next.operands) else { return None };
    let shrinking = match phi.next.op {
        Op::And if phi.next == x.and(x.plus(-1)) => Shrinking::LosesLowestBit,
        _ if operand != x => return None,
        Op::Div(sign) if by.is_const() && sign.read(by.constant, by.bits) > 1 => {
            Shrinking::Divided(sign, sign.read(by.constant, by.bits))
        }
        Op::ShiftRight(sign) if phi.is_invariant(by) => Shrinking::Shifted(sign, by),
        _ => return None,
    };
    Some(Recurrence::Shrinking(shrinking))
}

impl<'a> Geometric<'a> {
    pub(crate) fn closed_form(self, phi: &Phi<'a, '_>) -> Term<'a> {
        let first_gain = self.ratio * phi.start + self.offset - phi.start;
        phi.start + first_gain * self.ratio.geometric_sum(phi.counter())
    }
}

impl<'a> Shrinking<'a> {
    pub(crate) fn closed_form(self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let (start, k) = (phi.start, phi.counter());
        let shifted = |sign, step| start.shift_right(sign, start.shift_amount(step, k));
        match self {
            Self::Divided(Unsigned, divisor) if let Some(step) = divisor.log2() => {
                Some(shifted(Unsigned, step))
            }
            // The least integer divided by a power that just fails to fit is not zero.
            Self::Divided(Signed, divisor) if divisor.log2().is_some() => None,
            Self::Divided(sign, divisor) => Some(divided(start, sign, divisor, k)),
            Self::Shifted(sign, by) if let Some(step) = by.as_unsigned() => {
                Some(shifted(sign, step.as_u32()))
            }
            // Neither factor matters beyond the width, and the width's square fits the type.
            Self::Shifted(sign, by) if by.bits >= 16 => {
                Some(start.shift_right(sign, start.shift_amount(1, k) * by.umin(by.like(by.bits))))
            }
            Self::Shifted(..) | Self::LosesLowestBit => None,
        }
    }
}

/// `start / divisorᵏ` while that power fits the type, and zero from then on.
fn divided<'a>(start: Term<'a>, sign: Signedness, divisor: Z, k: Term<'a>) -> Term<'a> {
    let powers = std::iter::successors(Some(divisor), |&power| checked_product(power, divisor));
    let last = k.like(powers.take_while(|&power| power <= sign.max(start.bits)).count() as u32);
    let power = start.like(divisor).geometric_sum(k.umin(last)).times(divisor - 1).plus(1);
    k.compare(Unsigned.at_most(), last).select(start.div(sign, power), start.like(0))
}
