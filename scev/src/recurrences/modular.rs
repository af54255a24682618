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
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned, Z};
use crate::translation::Test;

#[derive(Clone, Copy)]
pub(crate) enum Modular<'a> {
    /// `x = (x + stride) & mask`, or the same through a narrower type.
    Masked { stride: Term<'a> },
    Reset {
        cycle: Cycle<'a>,
        /// The condition under which it is reset, if the step has one.
        carry: Option<Term<'a>>,
    },
}

/// The values from `first` to `last`, by steps of 1 or -1, again and again. There are at most 2^63.
#[derive(Clone, Copy)]
pub(crate) struct Cycle<'a> {
    pub(crate) first: Term<'a>,
    pub(crate) last: Term<'a>,
    pub(crate) direction: Z,
    /// The reading under which they do not wrap.
    pub(crate) sign: Signedness,
}

impl<'a> Cycle<'a> {
    /// How far along the cycle one of its values is, as wide as the iteration number.
    pub(crate) fn position(self, value: Term<'a>) -> Term<'a> {
        (value - self.first).times(self.direction).zext(COUNTER_BITS)
    }

    pub(crate) fn length(self) -> Term<'a> {
        self.position(self.last).plus(1)
    }

    /// The least and the greatest of its values.
    pub(crate) fn ends(self) -> [Term<'a>; 2] {
        if self.direction > 0 { [self.first, self.last] } else { [self.last, self.first] }
    }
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
    if let (Op::Rem(sign), &[dividend, modulus]) = (phi.next.op, phi.next.operands) {
        let cycle =
            Cycle { first: modulus.like(0), last: modulus.plus(-1), direction: Z::ONE, sign };
        // A modulus of zero would leave the counter at zero.
        let is_modular = dividend == phi.leaf.plus(1)
            && starts_in(phi, cycle)
            && is_short_of_end(phi, cycle.last, cycle);
        return is_modular.then_some(Recurrence::Modular(Modular::Reset { cycle, carry: None }));
    }
    let choice = phi
        .next
        .find(&|term| term.summary.has_operator, &mut |term| term.op == Op::Select)?
        .operands[0];
    let carry = if phi.is_invariant(phi.next.given(choice, true)) { choice } else { !choice };
    let (first, direction) =
        (phi.next.given(carry, true), phi.next.given(carry, false).constant_distance(phi.leaf)?);
    if direction.abs() != 1 || !phi.is_invariant(first) {
        return None;
    }
    let cycle = [Unsigned, Signed]
        .into_iter()
        .find_map(|sign| reset_by(phi, carry, Cycle { first, last: first, direction, sign }))?;
    Some(Recurrence::Modular(Modular::Reset { cycle, carry: Some(carry) }))
}

/// The cycle that ends with the first value for which a test of the phi, or of its successor, is true.
fn reset_by<'a>(phi: &Phi<'a, '_>, carry: Term<'a>, cycle: Cycle<'a>) -> Option<Cycle<'a>> {
    let (Op::Compare(predicate), &[a, b]) = (carry.op, carry.operands) else { return None };
    let Cycle { direction, sign, .. } = cycle;
    let (tested, limit) = match predicate {
        Predicate::Eq if phi.is_invariant(b) => (a, b),
        Predicate::Eq => (b, a),
        _ if predicate != sign.less() && predicate != sign.at_most() => return None,
        _ if direction > 0 => (b, a),
        _ => (a, b),
    };
    let lead = (tested.bits == phi.leaf.bits).then(|| tested.constant_distance(phi.leaf))??;
    let is_strict = predicate == sign.less();
    let cycle = Cycle { last: limit.plus(direction * i32::from(is_strict) - lead), ..cycle };
    // A test of order misses the reset if nothing lies past its limit, or if the successor wraps.
    let is_met = || {
        predicate == Predicate::Eq
            || ((!is_strict || is_short_of_end(phi, limit, cycle))
                && (lead == 0 || is_short_of_end(phi, cycle.last, cycle)))
    };
    ((lead == 0 || lead == direction) && starts_in(phi, cycle) && is_met()).then_some(cycle)
}

fn starts_in<'a>(phi: &Phi<'a, '_>, cycle: Cycle<'a>) -> bool {
    let ([low, high], at_most) = (cycle.ends(), cycle.sign.at_most());
    let is_short = || {
        let span = high.lift(cycle.sign) - low.lift(cycle.sign);
        phi.recurrences.prover.is_at_most(span, limits::LONGEST_CYCLE - 1, phi.scope())
    };
    phi.is_invariant(cycle.last)
        && phi.passes(Test::new(at_most, low, phi.start))
        && phi.passes(Test::new(at_most, phi.start, high))
        && is_short()
}

/// Whether a value is not the last of its type, in the cycle's direction.
fn is_short_of_end<'a>(phi: &Phi<'a, '_>, value: Term<'a>, cycle: Cycle<'a>) -> bool {
    let (less, bits) = (cycle.sign.less(), value.bits);
    phi.passes(match cycle.direction > 0 {
        true => Test::new(less, value, value.like(cycle.sign.max(bits))),
        false => Test::new(less, value.like(cycle.sign.min(bits)), value),
    })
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
            Self::Reset { cycle, .. } => {
                let (offset, length) = (cycle.position(phi.start), cycle.length());
                let in_round = phi.counter().urem(length);
                let position =
                    if offset.is(0) { in_round } else { (offset + in_round).urem(length) };
                Some(cycle.first.plus_multiple(position.zext(bits), cycle.direction))
            }
        }
    }
}
