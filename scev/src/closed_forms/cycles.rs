//! Sums of what repeats itself.
//!
//! ```text
//! for (i = 0; ; i++) s += i % d;
//! ```
//!
//! Let `G(t)` be the sum over the first `t` positions of one round: here `C(t,2)`. Then `k` iterations add
//! `k / d` full rounds of `G(d)` each, and `G(k % d)` for the rest. That works for a length that is known
//! only at run time. Where the period is a small constant, each residue can be summed by itself instead,
//! which allows any stride, and a gain that grows from round to round.

use chrec_ir::Predicate;
use chrec_loops::Loop;

use super::ClosedForms;
use crate::algebra::{Affine, COUNTER_BITS, Op, Term};
use crate::limits;
use crate::number::{Signedness, Unsigned, Z, gcd, pow2};
use crate::recurrences::{Cycle, Modular, Recurrence};

impl<'a> ClosedForms<'a, '_> {
    /// The sum of a term that varies only with a modular counter, or with the remainder of a counter.
    pub(super) fn sum_over_cycle(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let mut found = None;
        let moving = term.find(&self.may_touch(lp), &mut |part| {
            found = self.as_cycle(part, lp);
            found.is_some()
        })?;
        let (cycle, start, carry) = found?;
        // The test that resets a counter holds at its last value alone.
        let at_last = |carry: Term<'a>| {
            moving.equals(cycle.last).select(term.given(carry, true), term.given(carry, false))
        };
        let term = carry
            .filter(|&carry| term.mentions(carry) || term.mentions(!carry))
            .map_or(term, at_last);
        let in_round = term.rewrite(&mut |part| {
            let sign = match part.as_extension() {
                _ if part == moving => cycle.sign,
                Some((narrow, sign))
                    if narrow == moving
                        && (sign == cycle.sign || self.never_negative(cycle, lp)) =>
                {
                    sign
                }
                _ => return None,
            };
            Some(
                cycle
                    .first
                    .resize(sign, part.bits)
                    .plus_multiple(self.iteration(lp, part.bits), cycle.direction),
            )
        });
        let partial = self.sum_in_round(in_round, moving.bits, lp, limits::PHASES)?;
        let (offset, length, k) = (cycle.position(start), cycle.length(), self.counter(lp));
        let up_to = |position| partial.at_iteration(lp, position);
        let below = |n: Term<'a>| {
            Some(n.udiv(length).zext(term.bits) * up_to(length)? + up_to(n.urem(length))?)
        };
        if offset.is(0) {
            return below(k);
        }
        // `offset + k` could wrap, so the full rounds are taken out first.
        Some(
            k.udiv(length).zext(term.bits) * up_to(length)? + below(offset + k.urem(length))?
                - up_to(offset)?,
        )
    }

    /// The cycle of a term, its first value, and the condition that resets it.
    fn as_cycle(
        &self,
        term: Term<'a>,
        lp: Loop,
    ) -> Option<(Cycle<'a>, Term<'a>, Option<Term<'a>>)> {
        if let Some(phi) = self.own_phi(term, lp) {
            let &Recurrence::Modular(Modular::Reset { cycle, carry }) =
                self.recurrences().classify(phi, lp)
            else {
                return None;
            };
            return Some((cycle, self.recurrences().start(phi, None)?, carry));
        }
        let (Op::Rem(sign), &[i, by]) = (term.op, term.operands) else { return None };
        if !self.is_invariant(by, lp) || !self.is_at_most_in(by, limits::LONGEST_CYCLE.into(), lp) {
            return None;
        }
        let Affine { start, step } = self.dividend(sign, i, by, lp)?;
        let direction = step.as_signed().filter(|step| step.abs() == 1)?;
        let (zero, top) = (by.like(0), by.umax(by.like(1)).plus(-1));
        let (first, last) = if direction > 0 { (zero, top) } else { (top, zero) };
        Some((Cycle { first, last, direction, sign: Unsigned }, start.urem(by), None))
    }

    fn never_negative(&self, cycle: Cycle<'a>, lp: Loop) -> bool {
        let is_shared =
            |end: &Term<'a>| self.is_at_most_in(*end, Signedness::Signed.max(end.bits), lp);
        cycle.ends().iter().all(is_shared)
    }

    /// A counter whose remainder repeats itself: it does not wrap, or that makes no difference.
    fn dividend(
        &self,
        sign: Signedness,
        i: Term<'a>,
        by: Term<'a>,
        lp: Loop,
    ) -> Option<Affine<'a>> {
        if !self.divides_as_unsigned(sign, i, by, lp) {
            return None;
        }
        if by.as_unsigned().and_then(Z::log2).is_some() {
            return self.recurrences().affine(i, lp);
        }
        self.short_counter(i, lp)
    }

    /// An unsigned counter that does not wrap, and whose step is what its bits say when read as signed.
    fn short_counter(&self, i: Term<'a>, lp: Loop) -> Option<Affine<'a>> {
        let Affine { start, step } = self.counter_of(i, Unsigned, lp)?;
        let is_small = step.as_signed().is_some_and(|step| step.magnitude() < i.bits);
        is_small.then(|| Affine { start: start.trunc(i.bits), step: step.trunc(i.bits) })
    }

    /// The sum of a term in the position within a round, which has fewer than 2^`bits` of them.
    fn sum_in_round(&self, term: Term<'a>, bits: u32, lp: Loop, depth: u32) -> Option<Term<'a>> {
        if let Some(sum) = self.sum_of_polynomial(without_fixed_selects(term), lp) {
            return Some(sum);
        }
        let is_equality =
            &mut |part: Term<'a>| matches!(part.op, Op::Compare(Predicate::Eq | Predicate::Ne));
        let &[a, b] = term.find(&|part| part.summary.has_iteration, is_equality)?.operands else {
            return None;
        };
        let Affine { start, step } = self.recurrences().as_affine(a - b, lp)?;
        if depth == 0 || a.bits != bits || bits > COUNTER_BITS || step.as_signed()?.abs() != 1 {
            return None;
        }
        // The sides are equal at one position at most.
        let (when, [there, elsewhere]) =
            (-start * step, [true, false].map(|truth| term.given(a.equals(b), truth)));
        let extra = Some((there - elsewhere).at_iteration(lp, when)?)
            .filter(|&extra| self.is_invariant(extra, lp))?;
        let has_passed = when.zext(COUNTER_BITS).compare(Unsigned.less(), self.counter(lp));
        Some(
            self.sum_in_round(elsewhere, bits, lp, depth - 1)? + has_passed.zext(term.bits) * extra,
        )
    }

    /// The sum of a term that is a polynomial in `q` for each `r`, where `k = period·q + r`.
    pub(super) fn sum_by_residues(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let (period, k) = (self.period(term, lp)?, self.counter(lp));
        (0..period).try_fold(term.like(0), |sum, residue| {
            let own = self.sum_of_polynomial(
                without_fixed_selects(self.at_residue(term, period, residue, lp)?),
                lp,
            )?;
            let in_last_round = k.like(residue).compare(Unsigned.less(), k.urem_by(period));
            Some(sum + own.at_iteration(lp, k.udiv_by(period) + in_last_round.zext(COUNTER_BITS))?)
        })
    }

    /// A common multiple of the constants that varying parts are divided by, or wrap at.
    fn period(&self, term: Term<'a>, lp: Loop) -> Option<u32> {
        let (evolved, mut period) = (self.evolve(term, lp), Z::ONE);
        evolved.find(&|part| part.summary.has_iteration, &mut |part| {
            let own = match (part.op, part.operands) {
                (Op::Div(_) | Op::Rem(_), &[_, by]) => by.as_unsigned().filter(|&by| by > 0),
                (Op::Iteration(..), _) if part.bits <= limits::RESIDUES.ilog2() => {
                    Some(pow2(part.bits))
                }
                _ => None,
            };
            period = own.map_or(period, |own| period / gcd(period, own) * own);
            period > Z::from(limits::RESIDUES)
        });
        (period > 1 && period <= Z::from(limits::RESIDUES) && self.is_closed(evolved, lp))
            .then(|| period.as_u32())
    }

    /// A local term in iteration `period·q + residue`, with the iteration number standing for `q`.
    fn at_residue(&self, term: Term<'a>, period: u32, residue: u32, lp: Loop) -> Option<Term<'a>> {
        let q = |bits| self.iteration(lp, bits);
        let (may_touch, k) = (self.may_touch(lp), |bits| q(bits).times(period).plus(residue));
        let divided = |part: Term<'a>| {
            let (Op::Div(sign) | Op::Rem(sign), &[i, by]) = (part.op, part.operands) else {
                return None;
            };
            let divisor = by
                .as_unsigned()
                .filter(|&divisor| divisor > 0 && Z::from(period) % divisor == 0)?;
            let Affine { start, step } = match part.op {
                _ if i == self.counter(lp) => Affine { start: i.like(0), step: i.like(1) },
                _ if i.summary.has_iteration => return None,
                Op::Rem(_) => self.dividend(sign, i, by, lp)?,
                _ => self
                    .dividend(sign, i, by, lp)
                    .filter(|_| self.short_counter(i, lp).is_some())?,
            };
            let first = start.plus_multiple(step, residue.into());
            let per_round = step.times(Z::from(period) / divisor);
            Some(if part.op == Op::Rem(sign) {
                first.urem(by)
            } else {
                first.udiv(by) + per_round * q(i.bits)
            })
        };
        // An extension is taken whole only if it is a polynomial.
        let solved = |part: Term<'a>| {
            let evolved = Some(self.evolve(part, lp))
                .filter(|&evolved| evolved != part && part.summary.has_header_phi)?;
            (part.is_leaf() || self.recurrences().as_polynomial(evolved, lp).is_some())
                .then_some(evolved)
        };
        let mut is_linear = true;
        let value = term.rewrite(&mut |part| match part.op {
            _ if !may_touch(part) => Some(part),
            Op::Iteration(of, 1) if of == lp => Some(k(part.bits)),
            Op::Iteration(of, _) if of == lp => {
                is_linear = false;
                Some(part)
            }
            Op::Value(_) | Op::Extend(_) if let Some(evolved) = solved(part) => {
                let value = self.at_residue(evolved, period, residue, lp);
                is_linear &= value.is_some();
                value.or(Some(part))
            }
            _ => divided(part),
        });
        is_linear.then_some(value)
    }
}

/// The term with each select on a fixed condition as a product, so that it can be a polynomial.
fn without_fixed_selects(term: Term<'_>) -> Term<'_> {
    term.rewrite_with(&mut |part| (!part.summary.has_iteration).then_some(part), &mut |part| {
        match part.operands_of(Op::Select) {
            Some([condition, yes, no]) if !condition.summary.has_iteration => {
                no + condition.zext(part.bits) * (yes - no)
            }
            _ => part,
        }
    })
}
