//! Counters that wrap before their type does.
//!
//! ```text
//! for (i = 0; ; i = i + 1 == n ? 0 : i + 1)        0, 1, …, n - 1, 0, 1, …
//! ```
//!
//! If the counter starts below `n` it stays there, and each step adds 1 modulo `n`. So it is
//! `(start + k) mod n`. One that starts above would never be reset, so the start needs a proof.

use chrec_ir::Predicate;

use super::{Phi, Recurrence};
use crate::algebra::{COUNTER_BITS, Op, Term};
use crate::number::Signedness;
use crate::translation::Test;

#[derive(Clone, Copy)]
pub(crate) enum Modular<'a> {
    /// `x = (x + stride) & mask`, or the same through a narrower type.
    Masked { stride: Term<'a> },
    /// It rises by one, and returns to zero in place of passing `last`.
    Reset {
        last: Term<'a>,
        /// The condition under which it returns to zero, if the step has one.
        carry: Option<Term<'a>>,
    },
}

pub(super) fn masked<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let kept = match (phi.next.as_remainder(), phi.next.as_extension()) {
        (Some((sum, modulus)), _) if modulus.log2().is_some() => sum,
        (_, Some((narrow, _))) => narrow,
        _ => return None,
    };
    let stride = kept - phi.leaf.trunc(kept.bits);
    phi.is_invariant(stride).then_some(Recurrence::Modular(Modular::Masked { stride }))
}

pub(super) fn modular<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let is_raised = |term: Term<'a>| term == phi.leaf.plus(1);
    let (last, sign, carry) = match (phi.next.op, phi.next.operands) {
        (Op::Rem(sign), &[dividend, modulus]) if is_raised(dividend) => {
            (modulus.plus(-1), sign, None)
        }
        (Op::Select, &[choice, yes, no]) => {
            let (carry, reset, raised) =
                if yes.is(0) { (choice, yes, no) } else { (!choice, no, yes) };
            if !reset.is(0) || !is_raised(raised) {
                return None;
            }
            let (last, sign) = last_position(phi, carry)?;
            (last, sign, Some(carry))
        }
        _ => return None,
    };
    let passes =
        |low: Term<'a>, predicate, high: Term<'a>| phi.passes(Test::new(predicate, low, high));
    // A test of order would miss the reset if the raised counter wrapped.
    let has_room = || {
        carry.is_some_and(|carry| carry.op == Op::Compare(Predicate::Eq))
            || passes(last, sign.less(), last.like(sign.max(last.bits)))
    };
    let is_modular = phi.leaf.bits < COUNTER_BITS
        && phi.is_invariant(last)
        && passes(phi.start.like(0), sign.at_most(), phi.start)
        && passes(phi.start, sign.at_most(), last)
        && has_room();
    is_modular.then_some(Recurrence::Modular(Modular::Reset { last, carry }))
}

/// The least value of the phi for which a test of it, or of its successor, is true.
fn last_position<'a>(phi: &Phi<'a, '_>, carry: Term<'a>) -> Option<(Term<'a>, Signedness)> {
    let (Op::Compare(predicate), &[a, b]) = (carry.op, carry.operands) else { return None };
    if predicate == Predicate::Ne {
        return None;
    }
    let sign = Signedness::of(predicate);
    let (limit, tested) =
        if predicate == Predicate::Eq && phi.is_invariant(b) { (b, a) } else { (a, b) };
    let lead = tested.constant_distance(phi.leaf).filter(|&lead| lead == 0 || lead == 1)?;
    let offset = -lead + i32::from(predicate == sign.less());
    // Nothing is above the largest value, though its successor is the least.
    let is_reachable =
        offset <= 0 || phi.passes(Test::new(predicate, limit, limit.like(sign.max(limit.bits))));
    is_reachable.then(|| (limit.plus(offset), sign))
}

impl<'a> Modular<'a> {
    pub(crate) fn closed_form(self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let bits = phi.leaf.bits;
        match self {
            // Where only low bits are kept, it makes no difference when the others are dropped.
            Self::Masked { stride } => {
                let unmasked = phi.start + stride.zext(bits) * phi.k();
                phi.after_first(phi.next.substitute(phi.leaf, unmasked))
            }
            Self::Reset { last, .. } => {
                let (start, modulus) =
                    (phi.start.zext(COUNTER_BITS), last.zext(COUNTER_BITS).plus(1));
                let within_turn = phi.counter().urem(modulus);
                let position =
                    if start.is(0) { within_turn } else { (start + within_turn).urem(modulus) };
                Some(position.trunc(bits))
            }
        }
    }
}
