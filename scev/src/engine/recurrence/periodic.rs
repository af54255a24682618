//! Phis that repeat themselves, at once or after a first pass.

use chrec_ir::Predicate;

use super::Recurrence;
use crate::algebra::{COUNTER_BITS, Op, Term, Terms};
use crate::engine::condition::Test;
use crate::number::{Signedness, Unsigned, log2};

/// The longest period that is looked for.
const MAX_PERIOD: u32 = 4;

/// A phi that gains an invariant amount every `p` iterations: one that alternates, or several that
/// hand their values round.
pub(super) fn periodic<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let (mut firsts, mut later) = (Terms::from_slice(&[r.start]), r.next);
    for period in 2..=MAX_PERIOD {
        firsts.push(r.engine.at_first(later, r.lp)?);
        later = r.engine.at_next(later, r.lp)?;
        let gain = later - r.phi;
        if !r.is_invariant(gain) {
            continue;
        }
        let stride = firsts[1] - firsts[0];
        if gain == stride.times(period) && firsts.windows(2).all(|pair| pair[1] - pair[0] == stride)
        {
            return Some(r.start + stride * r.k());
        }
        let (phase, rounds) = (r.counter().urem_by(period), r.counter().udiv_by(period));
        let choose = |rest, (index, &first): (usize, &Term<'a>)| {
            phase.equals(phase.like(index as u32)).select(first, rest)
        };
        let last = firsts.pop()?;
        return Some(
            firsts.iter().enumerate().rev().fold(last, choose) + gain * rounds.zext(r.phi.bits),
        );
    }
    None
}

/// A phi that is affine, or constant, from its second value on.
pub(super) fn settling<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let gain = r.engine.at_next(r.next, r.lp)? - r.next;
    r.is_invariant(gain).then_some(())?;
    r.after_first(r.engine.at_first(r.next, r.lp)? + gain * r.k())
}

/// A counter that wraps before its type does.
pub(super) fn modular<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    // Where only low bits are kept, it makes no difference when the others are dropped.
    let kept = match (r.next.as_remainder(), r.next.as_extension()) {
        (Some((sum, modulus)), _) if log2(modulus).is_some() => Some(sum),
        (_, Some((narrow, _))) => Some(narrow),
        _ => None,
    };
    match kept.map(|kept| kept - r.phi.trunc(kept.bits)).filter(|&stride| r.is_invariant(stride)) {
        Some(stride) => {
            r.after_first(r.next.substitute(r.phi, r.start + stride.zext(r.phi.bits) * r.k()))
        }
        None => Wheel::of(r).map(|wheel| wheel.position(r.counter()).trunc(r.phi.bits)),
    }
}

/// A counter that rises by one from `start` and returns to zero in place of `modulus`.
pub(super) struct Wheel<'a> {
    start: Term<'a>,
    modulus: Term<'a>,
    /// The condition under which it returns to zero, if the step has one.
    pub(super) carry: Option<Term<'a>>,
}

impl<'a> Wheel<'a> {
    pub(super) fn of(r: &Recurrence<'a, '_>) -> Option<Self> {
        let raised = r.phi.plus(1);
        let (last, sign, carry) = match (r.next.op, r.next.operands) {
            (Op::Rem(sign), &[dividend, modulus]) if dividend == raised => {
                (modulus.plus(-1), sign, None)
            }
            (Op::Select, &[choice, yes, no]) => {
                let carry = if (yes, no) == (raised.like(0), raised) {
                    choice
                } else {
                    ((no, yes) == (raised.like(0), raised)).then(|| !choice)?
                };
                let (last, sign) = last_position(r, carry)?;
                (last, sign, Some(carry))
            }
            _ => return None,
        };
        let passes = |low: Term<'a>, predicate, high: Term<'a>| {
            r.engine.passes(Test::new(predicate, low, high), r.scope())
        };
        let has_room = || {
            carry.is_some_and(|carry| carry.op == Op::Compare(Predicate::Eq))
                || passes(last, sign.less(), last.like(sign.max(last.bits)))
        };
        let is_wheel = r.phi.bits < COUNTER_BITS
            && r.is_invariant(last)
            && passes(r.start.like(0), sign.at_most(), r.start)
            && passes(r.start, sign.at_most(), last)
            && has_room();
        is_wheel.then(|| Self {
            start: r.start.zext(COUNTER_BITS),
            modulus: last.zext(COUNTER_BITS).plus(1),
            carry,
        })
    }

    fn position(&self, k: Term<'a>) -> Term<'a> {
        let within_turn = k.urem(self.modulus);
        if self.start.is(0) { within_turn } else { (self.start + within_turn).urem(self.modulus) }
    }

    /// How often it has returned to zero in `k` steps.
    pub(super) fn turns(&self, k: Term<'a>) -> Term<'a> {
        let extra = if self.start.is(0) {
            self.start
        } else {
            (self.start + k.urem(self.modulus)).udiv(self.modulus)
        };
        k.udiv(self.modulus) + extra
    }
}

/// The least value of the phi for which a test of it, or of its successor, is true.
fn last_position<'a>(r: &Recurrence<'a, '_>, carry: Term<'a>) -> Option<(Term<'a>, Signedness)> {
    let (Op::Compare(predicate), &[a, b]) = (carry.op, carry.operands) else { return None };
    let sign = if predicate == Predicate::Eq { Unsigned } else { Signedness::of(predicate) };
    let (limit, tested) =
        if predicate == Predicate::Eq && r.is_invariant(b) { (b, a) } else { (a, b) };
    let lead = tested.constant_distance(r.phi).filter(|&lead| lead == 0 || lead == 1)?;
    let offset = i128::from(predicate == sign.less()) - lead;
    // Nothing is above the largest value, though its successor is the least.
    let is_reachable = offset <= 0
        || r.engine
            .passes(Test::new(predicate, limit, limit.like(sign.max(limit.bits))), r.scope());
    (predicate != Predicate::Ne && is_reachable).then(|| (limit.plus(offset), sign))
}
