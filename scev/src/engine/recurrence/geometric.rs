//! Phis that are multiplied, divided or shifted.

use super::Recurrence;
use crate::algebra::{Op, Term};
use crate::number::{Signed, Signedness, Unsigned, Z, checked_product, log2};

/// `x = a·x + b`. Each step is `a` times the one before, so `x = x₀ + (x₁ − x₀)·(1 + a + a² + …)`.
pub(super) fn linear<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let (ratio, offset) = r.next.split_by(r.phi);
    let first_step = || ratio * r.start + offset - r.start;
    (r.is_invariant(ratio) && r.is_invariant(offset))
        .then(|| r.start + first_step() * ratio.geometric_sum(r.counter()))
}

/// `x /= c` and `x >>= s`.
pub(super) fn shrinking<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let shifted = |sign, step| r.start.shift_right(sign, r.start.shift_amount(step, r.counter()));
    let &[operand, by] = r.next.operands else { return None };
    match (r.next.op, by.as_unsigned()) {
        _ if operand != r.phi => None,
        (Op::Div(Unsigned), Some(divisor)) if let Some(step) = log2(divisor) => {
            Some(shifted(Unsigned, step))
        }
        (Op::Div(sign), Some(_)) => divided(r, sign, sign.read(by.constant, by.bits)),
        (Op::ShiftRight(Signed), Some(step)) => Some(shifted(Signed, step.as_u32())),
        (Op::ShiftRight(sign), None) if r.is_invariant(by) && by.bits >= 16 => {
            // Neither factor matters beyond the width, and the width's square fits the type.
            let amount = r.start.shift_amount(1, r.counter()) * by.umin(by.like(by.bits));
            Some(r.start.shift_right(sign, amount))
        }
        _ => None,
    }
}

/// `x₀ / cᵏ` while that power fits the type, and zero from then on.
fn divided<'a>(r: &Recurrence<'a, '_>, sign: Signedness, divisor: Z) -> Option<Term<'a>> {
    let bits = r.phi.bits;
    // The least integer divided by a power that just fails to fit is not zero.
    if divisor < 2 || (sign == Signed && log2(divisor).is_some()) {
        return None;
    }
    let powers = std::iter::successors(Some(divisor), |&power| checked_product(power, divisor));
    let last = r.counter().like(powers.take_while(|&power| power <= sign.max(bits)).count() as u32);
    let power =
        r.phi.like(divisor).geometric_sum(r.counter().umin(last)).times(divisor - 1).plus(1);
    Some(
        r.counter()
            .compare(Unsigned.at_most(), last)
            .select(r.start.div(sign, power), r.phi.like(0)),
    )
}
