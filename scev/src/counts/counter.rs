//! The count of a plain counter: a constant step, tested against an invariant.
//!
//! ```text
//! for (i = 0; i < n; i++)
//! ```
//!
//! `i` is `{0,+,1}`, so in iteration `k` the test is `k < n`. Over the integers there is a *gap* of `n - 0`
//! between its sides, which closes at a *rate* of 1, and the test first fails when the gap is used up:
//! after `max(gap, 0) / rate` steps, rounded up. Here that is `smax(n, 0)`.
//!
//! This is right if the counter does not wrap on the way. A step of 1 towards a strict limit cannot,
//! since it meets the limit before it passes the end of its type. For other steps, flags must say so.

use chrec_ir::Predicate;

use super::ExitCount;
use super::solver::Solver;
use crate::algebra::{Affine, Extremum, Term};
use crate::limits;
use crate::number::{Signedness, Unsigned, Z};
use crate::recurrences::Recurrence;
use crate::translation::{Operand, Test};

/// The loop goes on while `low < high`, or `low <= high`. These are the integers that the sides
/// stand for in the first iteration.
#[derive(Clone, Copy)]
pub(super) struct Gap<'a> {
    pub(super) low: Term<'a>,
    pub(super) high: Term<'a>,
    pub(super) is_strict: bool,
    /// How the test reads its sides, and how wide they are.
    pub(super) sign: Signedness,
    pub(super) bits: u32,
}

impl<'a> Gap<'a> {
    /// How far the sides must close for the test to fail.
    pub(super) fn width(self) -> Term<'a> {
        (self.high - self.low).plus(!self.is_strict)
    }

    /// The most that the width can be, given that both sides are values of their type.
    pub(super) fn widest(self) -> Z {
        let high = self.high.range.hi.min(self.sign.max(self.bits));
        high - self.low.range.lo.max(self.sign.min(self.bits)) + i32::from(!self.is_strict)
    }
}

impl<'a> Solver<'a, '_> {
    /// The first iteration in which `stay` is false, if it tests a plain counter.
    pub(super) fn count_plain_counter(self, stay: Test<'a>) -> Option<ExitCount<'a>> {
        // Put the invariant on the right: `n > i` becomes `i < n`.
        let stay = self.oriented(stay)?;
        let (first, step) = self.as_counter(stay.lhs.term)?;
        let (tested, limit) = (stay.lhs.term, stay.rhs.term);
        let exit = match stay.predicate {
            Predicate::Eq => return None,
            Predicate::Ne => {
                let distance = if step > 0 { limit - first } else { first - limit };
                // The counter steps over its limit unless the stride divides the distance.
                let divides = step.abs().log2().is_some_and(|twos| twos <= distance.zeros);
                divides.then(|| self.steps_to_cover(distance, step.abs()))?
            }
            // A test of order, such as `i < n`.
            _ => {
                let limit = self.lift_operand(stay.rhs, Signedness::of(stay.predicate));
                self.count_towards_limit(stay, first, step, limit)?
            }
        };
        // The count may be poison only where the test is.
        self.needing_only(exit, &[tested, limit])
    }

    /// The first value and the step of a term that is a phi with a constant step, or is a constant
    /// away from one, as its next value is.
    pub(super) fn as_counter(self, term: Term<'a>) -> Option<(Term<'a>, Z)> {
        let (leaf, Z::ONE) = term.sole_addend()? else { return None };
        match *self.recurrences.classify(self.own_phi(leaf, self.lp)?, self.lp) {
            Recurrence::Affine(Affine { start, step }) if step.is_const() && !step.is(0) => {
                Some((start.plus(term.constant), step.constant))
            }
            _ => None,
        }
    }

    /// For a test of order, with the counter on its left and the integer `limit` on its right.
    pub(super) fn count_towards_limit(
        self,
        stay: Test<'a>,
        first: Term<'a>,
        step: Z,
        limit: Term<'a>,
    ) -> Option<ExitCount<'a>> {
        let (sign, rate) = (Signedness::of(stay.predicate), step.abs());
        let stays_below = stay.predicate.holds_for(std::cmp::Ordering::Less);
        if stays_below != (step > 0) {
            return None;
        }
        // The counter must not wrap: its flags say so, or it steps by 1 towards a strict limit.
        let by_flags = self.first_by_flags(stay.lhs, sign, step);
        let first = match by_flags {
            Some(first) => first,
            None if rate == 1 && stay.is_strict() => {
                self.prover().unwrapped(first, sign, self.scope)
            }
            None => return None,
        };
        let (low, high) = if stays_below { (first, limit) } else { (limit, first) };
        let gap = Gap { low, high, is_strict: stay.is_strict(), sign, bits: stay.lhs.term.bits };
        let width = gap.width();
        let exit = ExitCount::new(self.steps_to_close(gap, width, width.like(rate))?);
        // That is the count. The rest adds its constant bound, and whether the test stays false.
        let exit = exit.at_most(gap.widest().ceil_div(rate));
        Some(
            exit.at_most_quotient(width, rate - 1, rate, self.scope).persisting(by_flags.is_some()),
        )
    }

    /// The integer that a counter starts as, if flags say that it gains its step without wrapping.
    /// A branch on poison is undefined, so in each iteration that comes here they have held.
    fn first_by_flags(self, counter: Operand<'a>, sign: Signedness, step: Z) -> Option<Term<'a>> {
        let phi = self.own_phi(counter.term.sole_addend()?.0, self.lp)?;
        let own = self.lifted(phi, sign);
        let lead = self.lift_operand(counter, sign).constant_distance(own)?;
        let next = self.recurrences.view_step(phi, self.lp, Some(sign))?;
        let first = self.recurrences.start(phi, Some(sign))?.plus(lead);
        // Flags that fail from the start say nothing.
        let is_possible =
            !first.is_const() || sign.read(first.constant, counter.term.bits) == first.constant;
        (next.constant_distance(own) == Some(step) && is_possible).then_some(first)
    }

    /// `max(width, 0) / rate`, rounded up, in the width of the test. The rate is positive. `None` if
    /// the limit is inclusive and may be the last value of its type.
    pub(super) fn steps_to_close(
        self,
        gap: Gap<'a>,
        width: Term<'a>,
        rate: Term<'a>,
    ) -> Option<Term<'a>> {
        // These proofs only make the count shorter, so they are not worth a search.
        let (prover, scope, bits) =
            (self.prover().with_budget(limits::QUICK), self.scope, gap.bits);
        // A loop that tests at its bottom usually has a guard, which spares the maximum.
        if let Some(rate) = rate.as_signed()
            && self.is_no_wider(gap, width, Unsigned.max(bits) - rate + 1)
            && prover.is_at_least(width, Z::ONE - rate, scope)
        {
            let padded = width.plus(rate - 1);
            let quotient = padded.floor_quotient(rate).map(|quotient| quotient.trunc(bits));
            return Some(quotient.unwrap_or_else(|| padded.trunc(bits).udiv_by(rate)));
        }
        if !gap.is_strict && !prover.is_at_most(gap.high, gap.sign.max(bits) - 1, scope) {
            return None;
        }
        // The general form, `(max(low, end) - low) / rate`. For `i < n` from 0 it is `smax(n, 0)`.
        let (low, end) = (gap.low.trunc(bits), gap.high.trunc(bits).plus(!gap.is_strict));
        let is_ordered = !rate.is(1) && prover.is_at_least(width, !gap.is_strict, scope);
        let end = if is_ordered { end } else { Extremum::max(gap.sign).of(&[low, end]) };
        Some((end - low).udiv_up(rate.trunc(bits)))
    }

    pub(super) fn is_no_wider(self, gap: Gap<'a>, width: Term<'a>, most: Z) -> bool {
        gap.widest() <= most
            || self.prover().with_budget(limits::QUICK).is_at_most(width, most, self.scope)
    }

    /// How many strides cover a distance that is a multiple of them.
    pub(super) fn steps_to_cover(self, distance: Term<'a>, stride: Z) -> ExitCount<'a> {
        let count = if stride == 1 {
            distance
        } else {
            self.prover().with_budget(limits::QUICK).simplify(distance.udiv_by(stride), self.scope)
        };
        ExitCount::new(count).at_most_quotient(distance.lift(Unsigned), Z::ZERO, stride, self.scope)
    }
}
