//! Phis that move towards a limit and stop there.

use super::Recurrence;
use crate::algebra::{COUNTER_BITS, Extremum, Op, Term};
use crate::engine::condition::Test;
use crate::interval::Interval;
use crate::number::{Signedness, Unsigned, Z};

/// A phi that moves by `stride` until it has gone `distance`.
struct Clamp<'a> {
    /// 1 or -1.
    direction: Z,
    distance: Term<'a>,
    stride: Term<'a>,
}

pub(super) fn clamped<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let clamp = by_remainder(r).or_else(|| by_comparison(r)).or_else(|| by_limit(r));
    let Clamp { direction, distance, stride } = clamp.filter(|_| r.phi.bits <= COUNTER_BITS)?;
    let (k, full_strides) = (r.counter(), distance.udiv(stride).zext(COUNTER_BITS));
    let travelled = if stride.is(1) {
        k.umin(full_strides).trunc(r.phi.bits)
    } else {
        let has_arrived = (!stride.is_zero()).and_then(full_strides.compare(Unsigned.less(), k));
        has_arrived.select(distance, stride * r.k())
    };
    Some(r.start.plus_multiple(travelled, direction))
}

/// `x ± min(what remains, stride)`, which includes saturating arithmetic.
fn by_remainder<'a>(r: &Recurrence<'a, '_>) -> Option<Clamp<'a>> {
    let gain = r.next - r.phi;
    let (least, direction) =
        gain.sole_addend().filter(|(_, scale)| scale.abs() == 1 && gain.constant == 0)?;
    let (Op::Extremum(kind @ Extremum { is_max: false, .. }), &[a, b]) = (least.op, least.operands)
    else {
        return None;
    };
    let (remaining, stride) = if r.is_invariant(a) { (b, a) } else { (a, b) };
    let distance = remaining.substitute(r.phi, r.start);
    let is_unsigned = |term: Term<'a>| {
        kind.sign == Unsigned || r.engine.is_at_least(term.lift(kind.sign), 0, r.scope())
    };
    let shrinks_by_gain =
        r.is_invariant(stride) && r.is_invariant(remaining.plus_multiple(r.phi, direction));
    (shrinks_by_gain && is_unsigned(distance) && is_unsigned(stride)).then_some(Clamp {
        direction,
        distance,
        stride,
    })
}

/// `x += x < limit`, and `x -= x > limit`.
fn by_comparison<'a>(r: &Recurrence<'a, '_>) -> Option<Clamp<'a>> {
    let gain = r.next - r.phi;
    let (flag, scale) = gain.sole_addend()?;
    let (mut condition, _) = flag.as_extension().filter(|&(_, sign)| sign == Unsigned)?;
    let direction = match gain.constant {
        Z::ZERO => scale,
        constant if constant == -scale => {
            condition = !condition;
            constant
        }
        _ => return None,
    };
    let (Op::Compare(predicate), &[low, high]) = (condition.op, condition.operands) else {
        return None;
    };
    let (mover, limit) = if direction > 0 { (low, high) } else { (high, low) };
    let sign = Signedness::of(predicate);
    if direction.abs() != 1 || predicate != sign.less() || mover != r.phi || !r.is_invariant(limit)
    {
        return None;
    }
    let end = Extremum { sign, is_max: direction > 0 }.of(&[r.start, limit]);
    Some(Clamp { direction, distance: (end - r.start).times(direction), stride: r.phi.like(1) })
}

/// `min(x + stride, limit)` and `max(x - stride, limit)`, if `x` starts on the near side of the
/// limit and one stride beyond that does not wrap.
fn by_limit<'a>(r: &Recurrence<'a, '_>) -> Option<Clamp<'a>> {
    let (Op::Extremum(Extremum { sign, is_max }), &[a, b]) = (r.next.op, r.next.operands) else {
        return None;
    };
    let (moved, limit) = if r.is_invariant(a) { (b, a) } else { (a, b) };
    let direction = if is_max { Z::MINUS_ONE } else { Z::ONE };
    let stride = (moved - r.phi).times(direction);
    if !r.is_invariant(limit) || !r.is_invariant(stride) {
        return None;
    }
    let (low, high) = if is_max { (limit, r.start) } else { (r.start, limit) };
    let beyond = limit.lift(sign).plus_multiple(stride.lift(Unsigned), direction);
    let is_safe = r.engine.passes(Test::new(sign.at_most(), low, high), r.scope())
        && r.engine.is_within(beyond, Interval::of_type(sign, limit.bits), r.scope());
    is_safe.then(|| Clamp { direction, distance: high - low, stride })
}
