//! Phis that add up a term which does not depend on them.

use super::Recurrence;
use super::periodic::Wheel;
use crate::algebra::{Affine, COUNTER_BITS, Op, Term};
use crate::number::{Unsigned, Z};

/// `x += f(k)`. Polynomials gain an order; other addends need a rule each.
pub(super) fn running_sum<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let gain = Some(r.next - r.phi).filter(|gain| !gain.mentions(r.phi))?;
    let polynomial = |term| r.engine.as_polynomial(r.closed(term)?, r.lp);
    let smooth = if polynomial(gain).is_some() {
        gain
    } else {
        gain.filter_addends(|atom, _| polynomial(atom).is_some()).plus(gain.constant)
    };
    let mut coefficients = polynomial(smooth)?;
    coefficients.insert(0, r.start);
    (gain - smooth).addends().try_fold(r.k().polynomial(&coefficients)?, |sum, (atom, scale)| {
        Some(sum.plus_multiple(sum_of_atom(r, atom, atom.bits)?, scale))
    })
}

/// The sum of an unsigned atom over the iterations before the current one, modulo 2^`bits`.
fn sum_of_atom<'a>(r: &Recurrence<'a, '_>, atom: Term<'a>, bits: u32) -> Option<Term<'a>> {
    match (atom.op, atom.operands) {
        (Op::Extend(Unsigned), &[narrow]) => sum_of_atom(r, narrow, bits),
        (Op::Trunc, &[wide])
            if atom.bits == bits || wide.interval(Unsigned).hi <= Unsigned.max(atom.bits) =>
        {
            sum_of_atom(r, wide, bits)
        }
        (Op::Trunc, &[wide]) if atom.bits == 1 => sum_of_low_bits(r, wide, bits),
        (Op::Compare(_), _) => sum_of_carries(r, atom)
            .or_else(|| super::events::occurrences(r, atom))
            .map(|sum| sum.zext(bits)),
        (Op::Pow2, &[exponent]) if atom.bits == bits => sum_of_powers(r, exponent),
        _ if let Some((dividend, divisor)) = atom.as_quotient() => {
            sum_over_counter(r, dividend, |n| quotients_below(n, divisor, bits))
        }
        _ if let Some((dividend, divisor)) = atom.as_remainder() => {
            let remainders = |n: Term<'a>| {
                Some(n.choose(2, bits)?.plus_multiple(quotients_below(n, divisor, bits)?, -divisor))
            };
            let low_bits = || (divisor == 2).then(|| sum_of_low_bits(r, dividend, bits)).flatten();
            sum_over_counter(r, dividend, remainders).or_else(low_bits)
        }
        _ => None,
    }
}

/// The sum of `f(i)` for an `i` that rises by one and does not wrap, given the sum of `f` below `n`.
fn sum_over_counter<'a>(
    r: &Recurrence<'a, '_>,
    i: Term<'a>,
    below: impl Fn(Term<'a>) -> Option<Term<'a>>,
) -> Option<Term<'a>> {
    let Affine { start, step } = r.engine.as_affine(r.closed(i.lift(Unsigned))?, r.lp)?;
    // The sum needs `i` in the iterations before this one only, so `start + k` may pass its type.
    if !step.is(1) || (i.bits >= COUNTER_BITS && !start.is(0)) {
        return None;
    }
    let first = start.trunc(COUNTER_BITS);
    Some(below(first + r.counter())? - below(first)?)
}

/// The sum of `i / divisor` over `i < n`: full runs of equal quotients, and a last partial one.
fn quotients_below(n: Term<'_>, divisor: Z, bits: u32) -> Option<Term<'_>> {
    let (runs, rest) = (n.udiv_by(divisor), n.urem_by(divisor));
    Some(runs.choose(2, bits)?.times(divisor) + runs.zext(bits) * rest.zext(bits))
}

/// The bits that were shifted out of a word are those that it no longer has.
fn sum_of_low_bits<'a>(r: &Recurrence<'a, '_>, word: Term<'a>, bits: u32) -> Option<Term<'a>> {
    (r.engine.at_next(word, r.lp)? == word.udiv_by(2)).then_some(())?;
    let ones = |word: Term<'a>| word.unary(Op::PopCount).zext(bits);
    Some(ones(r.engine.at_first(word, r.lp)?) - ones(r.closed(word)?))
}

/// The sum of `2^(a + s·j)`, for an exponent that does not wrap.
pub(super) fn sum_of_powers<'a>(r: &Recurrence<'a, '_>, exponent: Term<'a>) -> Option<Term<'a>> {
    let Affine { start, step } = r.engine.as_affine(r.closed(exponent.lift(Unsigned))?, r.lp)?;
    let ratio = exponent
        .like(step.as_signed().filter(|&step| step > 0 && step < Z::from(exponent.bits))?)
        .unary(Op::Pow2);
    Some(start.trunc(exponent.bits).unary(Op::Pow2) * ratio.geometric_sum(r.counter()))
}

/// How often a modular counter has gone round, if the condition is the one that resets it.
fn sum_of_carries<'a>(r: &Recurrence<'a, '_>, condition: Term<'a>) -> Option<Term<'a>> {
    let (engine, lp) = (r.engine, r.lp);
    let &[phi] = &engine.own_phis(condition, lp)[..] else { return None };
    let wheel = Wheel::of(&Recurrence {
        phi: engine.term(phi),
        start: engine.term(engine.start_value(phi)?),
        next: engine.step(phi, lp)?,
        ..*r
    })?;
    (wheel.carry == Some(condition)).then(|| wheel.turns(r.counter()))
}
