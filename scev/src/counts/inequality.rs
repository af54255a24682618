//! Loops that run while one affine term is below another, where that is no plain counter.
//!
//! ```text
//! for (i = 0, j = n; i < j; i += s, j--)
//! ```
//!
//! Both sides are lifted to the integers, where direction and signedness no longer matter: a gap of
//! `n` closes at a rate of `s + 1`. The rate may be a variable, whose sign then becomes a condition.
//! If a side could wrap, [`wrapping`](super::wrapping) finds when it does not do so first.

use super::counter::Gap;
use super::solver::Solver;
use super::{Bound, ExitCount, Solution};
use crate::algebra::{Affine, COUNTER_BITS, Op, Term};
use crate::interval::Interval;
use crate::limits;
use crate::number::{MAX_BITS, Signed, Signedness, Unsigned, Z};
use crate::reason::Reason;
use crate::translation::{Operand, Test};

/// One side of the test, over the integers, for as long as it does not wrap.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) start: Term<'a>,
    pub(super) step: Term<'a>,
    /// The narrow recurrence that it extends, unless that is known not to wrap.
    pub(super) wrapping: Option<(Affine<'a>, Signedness)>,
}

/// The loop goes on while `low < high`, or `low <= high`.
#[derive(Clone, Copy)]
pub(super) struct Inequality<'a> {
    pub(super) stay: Test<'a>,
    pub(super) sign: Signedness,
    pub(super) low: Side<'a>,
    pub(super) high: Side<'a>,
}

impl<'a> From<Affine<'a>> for Side<'a> {
    fn from(Affine { start, step }: Affine<'a>) -> Self {
        Self { start, step, wrapping: None }
    }
}

impl<'a> Inequality<'a> {
    pub(super) fn bits(&self) -> u32 {
        self.stay.lhs.term.bits
    }

    pub(super) fn gap(&self) -> Gap<'a> {
        let Self { stay, sign, low, high } = *self;
        Gap {
            low: low.start,
            high: high.start,
            is_strict: stay.is_strict(),
            sign,
            bits: self.bits(),
        }
    }

    pub(super) fn starts(&self) -> (Term<'a>, Term<'a>) {
        (self.low.start.trunc(self.bits()), self.high.start.trunc(self.bits()))
    }

    pub(super) fn leaves_at(&self, low: Term<'a>, high: Term<'a>) -> Term<'a> {
        !low.compare(self.stay.read_as(self.sign).predicate, high)
    }

    pub(super) fn leaves_at_once(&self) -> Term<'a> {
        let (low, high) = self.starts();
        self.leaves_at(low, high)
    }
}

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_inequality(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let stay = leave.negated().as_ascending()?;
        let mut best = None::<ExitCount<'a>>;
        // Opening extensions takes proofs, so it is kept for tests that are in doubt without.
        for opens in [false, true] {
            for sign in stay.readings() {
                let Some(exit) = self.solve_as(stay, sign, opens) else { continue };
                if exit.is_certain() {
                    return Some(exit.into());
                }
                best = best.filter(|best| best.assuming.is(1)).or(Some(exit));
            }
            best?;
        }
        best.map(Solution::from)
    }

    fn solve_as(self, stay: Test<'a>, sign: Signedness, opens: bool) -> Option<ExitCount<'a>> {
        let opened =
            [stay.lhs, stay.rhs].map(|side| opens.then(|| self.opened_side(side, sign))?);
        if opens && opened.iter().all(Option::is_none) {
            return None;
        }
        let low = opened[0].or_else(|| self.side(stay.lhs, sign, true))?;
        let high = opened[1].or_else(|| self.side(stay.rhs, sign, false))?;
        self.solve_sides(&Inequality { stay, sign, low, high })
    }

    /// A side that may wrap in the last iteration, but not in one that comes to the test.
    fn opened_side(self, operand: Operand<'a>, sign: Signedness) -> Option<Side<'a>> {
        let (narrow, sign) = self.exact(operand, sign).as_extension()?;
        if !self.is_branched_on || !matches!(narrow.op, Op::Sum) {
            return None;
        }
        let opened = self.simplified(narrow.unwrapped(sign));
        let affine = self.recurrences.affine(opened, self.lp)?;
        let fits =
            self.prover().is_within(opened, Interval::of_type(sign, narrow.bits), self.scope);
        fits.then_some(affine.into())
    }

    /// A bound for a test of which only one side is understood: the other is taken at its extreme.
    pub(super) fn bound_inequality(self, leave: Test<'a>) -> Option<Bound<'a>> {
        let stay = leave.negated().as_ascending()?;
        let bound = |(sign, is_low): (Signedness, bool)| {
            let (moving, other) = if is_low { (stay.lhs, stay.rhs) } else { (stay.rhs, stay.lhs) };
            if self.is_invariant(moving.term) || self.foreign_leaf(moving.term, self.lp).is_some() {
                return None;
            }
            let extreme = || {
                let (exact, limits) = (self.exact(other, sign), other.term.interval(sign));
                let prover = self.prover().with_budget(limits::QUICK);
                let extreme = match is_low {
                    true => prover.upper_bound(exact, self.scope),
                    false => prover.lower_bound(exact, self.scope),
                };
                exact.like(extreme.clamp(limits.lo, limits.hi))
            };
            if let Some((first, step)) = self.as_counter(moving.term).filter(|_| self.is_verbatim)
                && let stay = if is_low { stay.read_as(sign) } else { stay.read_as(sign).swapped() }
                && let Some(exit) = self.count_towards_limit(stay, first, step, extreme())
            {
                return Some(Bound { count: exit.count, most: exit.most });
            }
            let moving = self.side(moving, sign, is_low)?;
            let fixed = Affine { start: extreme(), step: moving.step.like(0) };
            let (low, high) = if is_low { (moving, fixed.into()) } else { (fixed.into(), moving) };
            Solution::from(self.solve_sides(&Inequality { stay, sign, low, high })?).bound
        };
        let bounds =
            stay.readings().flat_map(|sign| [(sign, true), (sign, false)]).filter_map(bound);
        let value = |bound: Bound<'a>| bound.most.value(self.prover());
        bounds.reduce(|best, bound| if value(bound) < value(best) { bound } else { best })
    }

    fn side(self, operand: Operand<'a>, sign: Signedness, is_low: bool) -> Option<Side<'a>> {
        let exact = self.exact(operand, sign);
        if let Some(affine) = self.recurrences.affine(exact, self.lp) {
            // Flags that fail from the start say nothing, and the loop is then solved without them.
            let limits = Interval::of_type(sign, operand.term.bits);
            let is_possible = affine.start.as_signed().is_none_or(|start| limits.contains(start));
            return is_possible.then_some(affine.into());
        }
        // Flags may give an extension that keeps the test's order only while they hold. It would
        // wrap in the wrong place.
        let (narrow, sign) = match exact.as_extension() {
            Some((narrow, how))
                if narrow.bits < operand.term.bits && (how == Unsigned || sign == Signed) =>
            {
                (narrow, how)
            }
            Some((narrow, _)) if narrow.bits <= operand.term.bits => (narrow, sign),
            _ => (operand.term, sign),
        };
        let affine = self.affine(narrow);
        if affine.is_none() && narrow == operand.term {
            return None;
        }
        if let Some(side) = self.side_by_other_reading(operand, sign) {
            return Some(side);
        }
        let affine = affine?;
        // Any step that is not a constant can be read as one towards the other side.
        let step = match affine.step.is_const() {
            true => affine.step.lift(Signed),
            false if is_low => affine.step.lift(Unsigned),
            false => -(-affine.step).lift(Unsigned),
        };
        let start = self.prover().unwrapped(affine.start, sign, self.scope);
        Some(Side { start, step, wrapping: Some((affine, sign)) })
    }

    /// Flags that hold for one reading serve the other too, on a side that stays where both agree.
    fn side_by_other_reading(self, operand: Operand<'a>, sign: Signedness) -> Option<Side<'a>> {
        let (prover, scope) = (self.prover(), self.scope);
        let affine @ Affine { start, step } = self.exact_affine(operand, sign.other())?;
        let agrees = match sign {
            Unsigned => prover.is_at_least(step, 0, scope) && prover.is_at_least(start, 0, scope),
            Signed => {
                prover.is_at_most(step, 0, scope)
                    && prover.is_at_most(start, Signed.max(operand.term.bits), scope)
            }
        };
        agrees.then_some(affine.into())
    }

    fn solve_sides(self, test: &Inequality<'a>) -> Option<ExitCount<'a>> {
        let Inequality { low, high, .. } = test;
        let rate = low.step - high.step;
        let wraps_low = match (low.wrapping, high.wrapping) {
            (None, None) => None,
            (Some(_), None) if high.step.is(0) => Some(true),
            (None, Some(_)) if low.step.is(0) => Some(false),
            _ => return self.both_moving(test, rate),
        };
        if rate.range.hi > 0 {
            let exit = self.closing(test, rate)?;
            return Some(
                wraps_low.map_or(exit, |is_low| self.unless_wrapping_first(test, exit, is_low)),
            );
        }
        if let Some(is_low) = wraps_low.filter(|_| !rate.is(0)) {
            return self.until_wrap(test, is_low);
        }
        // The gap never closes.
        let mut exit = self.at_once_or_never(test.leaves_at_once()).persisting(rate.is(0));
        if !exit.taken_if.is_const() {
            exit.doubt = self.blame(test.stay, Reason::MayNotAdvance);
        }
        Some(exit)
    }

    /// When the gap is closed, if no side wraps.
    pub(super) fn closing(self, test: &Inequality<'a>, rate: Term<'a>) -> Option<ExitCount<'a>> {
        let (gap, bits) = (test.gap(), test.bits());
        // One side that does not wrap cannot step further than its type is wide, but two can.
        let is_one_sided = test.low.step.is(0) || test.high.step.is(0);
        if rate.range.hi > Unsigned.max(bits) && (rate.is_const() || !is_one_sided) {
            return None;
        }
        let (width, least_rate) = (gap.width(), self.prover().lower_bound(rate, self.scope));
        let steps = self.steps_to_close(gap, width, rate);
        let steps = steps.unwrap_or_else(|| self.steps_past_inclusive_limit(test, width, rate));
        let pace = least_rate.max(Z::ONE);
        let exit = ExitCount::new(steps).at_most(gap.widest().ceil_div(pace));
        let exit =
            exit.at_most_quotient(width, pace - 1, pace, self.scope).persisting(least_rate >= 0);
        if least_rate > 0 {
            return Some(exit);
        }
        let stride = rate.trunc(bits);
        let advances = if rate.range.lo >= 0 || least_rate == 0 {
            !stride.is_zero()
        } else {
            let fits = |&bits: &u32| {
                bits <= MAX_BITS && rate.range.within(Interval::of_type(Signed, bits))
            };
            let signed = rate.trunc([bits, 2 * bits].into_iter().find(fits)?);
            signed.like(0).compare(Signed.less(), signed)
        };
        // The search for the least rate has failed already.
        let prover = self.prover().with_budget(limits::GLANCE);
        let leaves = prover.simplify(test.leaves_at_once().or_else(advances), self.scope);
        Some(exit.only_if(leaves, self.blame(test.stay, Reason::MayNotAdvance)))
    }

    /// For `i <= n`, where `n + 1` may not fit the type.
    fn steps_past_inclusive_limit(
        self,
        test: &Inequality<'a>,
        width: Term<'a>,
        rate: Term<'a>,
    ) -> Term<'a> {
        let (bits, (low, high)) = (test.bits(), test.starts());
        let strides = (high - low).udiv(rate.trunc(bits));
        let strides = if self.is_no_wider(test.gap(), width, Unsigned.max(bits)) {
            strides
        } else if rate.range.contains(Z::ONE) && self.may_outlast_type(test) {
            strides.zext((bits + 1).next_power_of_two().max(8))
        } else {
            // No run takes 2^n back edges, so the count may stop one short of that.
            strides.umin(strides.like(-2))
        };
        self.simplified(test.leaves_at_once()).select(strides.like(0), strides.plus(1))
    }

    /// Whether a run may pass the test 2^n times. The side that moves is poison after that, which
    /// does no harm if the loop ends in some other way before it comes to the test again.
    fn may_outlast_type(self, test: &Inequality<'a>) -> bool {
        test.bits() < COUNTER_BITS
            && test.low.wrapping.or(test.high.wrapping).is_none()
            && !self.decides_alone()
    }
}
