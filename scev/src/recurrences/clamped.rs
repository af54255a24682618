//! Phis that move towards a limit and stop there.
//!
//! ```text
//! for (left = n; ; left -= min(left, 64))        n, n - 64, …, n % 64, 0, 0, …
//! ```
//!
//! Such a phi has a fixed distance to go, and goes one stride of it in each iteration. After `k` of
//! them it has gone the lesser of `k·stride` and the distance. The product may wrap, so the closed
//! form compares `k` with the number of full strides instead.

use super::{Phi, Recurrence};
use crate::algebra::{COUNTER_BITS, Extremum, Op, Term};
use crate::interval::Interval;
use crate::number::{Signedness, Unsigned, Z};
use crate::translation::Test;

/// A phi that moves by `stride` until it has gone `distance`. Both are unsigned.
#[derive(Clone, Copy)]
pub(crate) struct Clamped<'a> {
    /// 1 or -1.
    pub(crate) direction: Z,
    pub(crate) distance: Term<'a>,
    pub(crate) stride: Term<'a>,
}

pub(super) fn clamped<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    if phi.leaf.bits > COUNTER_BITS || !phi.next.summary.has_operator {
        return None;
    }
    by_remainder(phi)
        .or_else(|| by_comparison(phi))
        .or_else(|| by_limit(phi))
        .map(Recurrence::Clamped)
}

impl<'a> Clamped<'a> {
    pub(crate) fn closed_form(self, phi: &Phi<'a, '_>) -> Term<'a> {
        let Self { direction, distance, stride } = self;
        let (k, full_strides) = (phi.counter(), distance.udiv(stride).zext(COUNTER_BITS));
        let travelled = if stride.is(1) {
            k.umin(full_strides).trunc(phi.leaf.bits)
        } else {
            let has_arrived =
                (!stride.is_zero()).and_then(full_strides.compare(Unsigned.less(), k));
            has_arrived.select(distance, stride * phi.k())
        };
        phi.start.plus_multiple(travelled, direction)
    }
}

/// `x ± min(what remains, stride)`, which includes saturating arithmetic.
fn by_remainder<'a>(phi: &Phi<'a, '_>) -> Option<Clamped<'a>> {
    let gain = phi.next - phi.leaf;
    let (least, direction) = gain.sole_addend()?;
    let (Op::Extremum(Extremum { sign, is_max: false }), &[a, b]) = (least.op, least.operands)
    else {
        return None;
    };
    let (remaining, stride) = if phi.is_invariant(a) { (b, a) } else { (a, b) };
    let shrinks_by_gain = phi.is_invariant(remaining.plus_multiple(phi.leaf, direction));
    if direction.abs() != 1 || gain.constant != 0 || !phi.is_invariant(stride) || !shrinks_by_gain {
        return None;
    }
    let distance = remaining.substitute(phi.leaf, phi.start);
    let is_unsigned = |term: Term<'a>| {
        sign == Unsigned || phi.recurrences.prover.is_at_least(term.lift(sign), 0, phi.scope())
    };
    (is_unsigned(distance) && is_unsigned(stride)).then_some(Clamped {
        direction,
        distance,
        stride,
    })
}

/// `x += x < limit`, and `x -= x > limit`.
fn by_comparison<'a>(phi: &Phi<'a, '_>) -> Option<Clamped<'a>> {
    let gain = phi.next - phi.leaf;
    let (flag, scale) = gain.sole_addend()?;
    let (condition, Unsigned) = flag.as_extension()? else { return None };
    let (condition, direction) = match gain.constant {
        Z::ZERO => (condition, scale),
        constant if constant == -scale => (!condition, constant),
        _ => return None,
    };
    let (Op::Compare(predicate), &[low, high]) = (condition.op, condition.operands) else {
        return None;
    };
    let (mover, limit) = if direction > 0 { (low, high) } else { (high, low) };
    let sign = Signedness::of(predicate);
    if direction.abs() != 1
        || predicate != sign.less()
        || mover != phi.leaf
        || !phi.is_invariant(limit)
    {
        return None;
    }
    let end = Extremum { sign, is_max: direction > 0 }.of(&[phi.start, limit]);
    Some(Clamped { direction, distance: (end - phi.start).times(direction), stride: end.like(1) })
}

/// `min(x + stride, limit)` and `max(x - stride, limit)`, if `x` starts on the near side of the
/// limit and one stride beyond that does not wrap.
fn by_limit<'a>(phi: &Phi<'a, '_>) -> Option<Clamped<'a>> {
    let (Op::Extremum(Extremum { sign, is_max }), &[a, b]) = (phi.next.op, phi.next.operands)
    else {
        return None;
    };
    let (moved, limit) = if phi.is_invariant(a) { (b, a) } else { (a, b) };
    let direction = if is_max { Z::MINUS_ONE } else { Z::ONE };
    let stride = (moved - phi.leaf).times(direction);
    if !phi.is_invariant(limit) || !phi.is_invariant(stride) {
        return None;
    }
    let (low, high) = if is_max { (limit, phi.start) } else { (phi.start, limit) };
    let beyond = limit.lift(sign).plus_multiple(stride.lift(Unsigned), direction);
    let is_safe = phi.passes(Test::new(sign.at_most(), low, high))
        && phi.recurrences.prover.is_within(
            beyond,
            Interval::of_type(sign, limit.bits),
            phi.scope(),
        );
    is_safe.then(|| Clamped { direction, distance: high - low, stride })
}
