//! Loops that run while one affine term is below another.
//!
//! Both sides are lifted to the integers, where direction and signedness no longer matter: a gap
//! closes at some rate. What remains is to show that a side which could wrap does not do so first.

use chrec_ir::Value;

use super::solver::Solver;
use super::{Bound, Hit, Reason, Solution};
use crate::algebra::{Affine, COUNTER_BITS, Extremum, Op, Term};
use crate::engine::condition::{Operand, Test};
use crate::interval::Interval;
use crate::number::{MAX_BITS, Signed, Signedness, Unsigned, Z, ceil_div, log2};

/// One side of the test, over the integers, for as long as it does not wrap.
#[derive(Clone, Copy)]
struct Side<'a> {
    start: Term<'a>,
    step: Term<'a>,
    /// The narrow recurrence that it extends, unless that is known not to wrap.
    wrapping: Option<(Affine<'a>, Signedness)>,
}

/// The loop goes on while `low < high`, or `low <= high`.
#[derive(Clone, Copy)]
struct Race<'a> {
    stay: Test<'a>,
    sign: Signedness,
    low: Side<'a>,
    high: Side<'a>,
}

impl<'a> Race<'a> {
    fn bits(self) -> u32 {
        self.stay.lhs.term.bits
    }

    fn starts(self) -> (Term<'a>, Term<'a>) {
        (self.low.start.trunc(self.bits()), self.high.start.trunc(self.bits()))
    }

    fn stays_at(self, low: Term<'a>, high: Term<'a>) -> Term<'a> {
        low.compare(self.stay.predicate.with_signedness(self.sign == Signed), high)
    }

    fn leaves_at_once(self) -> Term<'a> {
        let (low, high) = self.starts();
        !self.stays_at(low, high)
    }

    /// Whether the loop leaves when the given side has this value and the other its start.
    fn leaves_with(self, is_low: bool, value: Term<'a>) -> Term<'a> {
        let (low, high) = self.starts();
        !if is_low { self.stays_at(value, high) } else { self.stays_at(low, value) }
    }

    /// How far the sides must close for the test to fail.
    fn gap(self) -> Term<'a> {
        (self.high.start - self.low.start).plus(i32::from(!self.stay.is_strict()))
    }
}

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_inequality(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let stay =
            Some(leave.negated().ascending()).filter(|stay| !stay.predicate.is_equality())?;
        let mut best = None::<Hit<'a>>;
        // Opening extensions takes proofs, so it is kept for tests that are in doubt without.
        for opens in [false, true] {
            for sign in stay.readings() {
                let side = |operand, is_low| {
                    self.opened_side(operand, sign, opens)
                        .or_else(|| self.side(operand, sign, is_low))
                };
                let sides = side(stay.lhs, true).zip(side(stay.rhs, false));
                let Some(hit) =
                    sides.and_then(|(low, high)| self.solve_race(Race { stay, sign, low, high }))
                else {
                    continue;
                };
                if hit.is_certain() {
                    return Some(hit.into());
                }
                best = best.filter(|best| best.assuming.is(1)).or(Some(hit));
            }
            best?;
        }
        best.map(Solution::from)
    }

    /// A side that may wrap in the last iteration, but not in one that comes to the test.
    fn opened_side(
        self,
        operand: Operand<'a>,
        sign: Signedness,
        is_wanted: bool,
    ) -> Option<Side<'a>> {
        let (engine, lifted) =
            (self.engine, (is_wanted && self.is_trusted).then(|| self.lifted(operand, sign))?);
        let (narrow, sign) = lifted.as_extension().filter(|(narrow, _)| narrow.op == Op::Sum)?;
        let opened = self.simplified(narrow.unwrapped(sign));
        let Affine { start, step } = engine.as_affine(engine.evolve(opened, self.lp), self.lp)?;
        engine.is_within(opened, Interval::of_type(sign, narrow.bits), self.scope).then_some(Side {
            start,
            step,
            wrapping: None,
        })
    }

    /// A bound for a test of which only one side is understood: the other is taken at its extreme.
    pub(super) fn bound_inequality(self, leave: Test<'a>) -> Option<Bound<'a>> {
        let stay =
            Some(leave.negated().ascending()).filter(|stay| !stay.predicate.is_equality())?;
        let bound = |(sign, is_low): (Signedness, bool)| {
            let (moving, other) = if is_low { (stay.lhs, stay.rhs) } else { (stay.rhs, stay.lhs) };
            let is_of_use = !self.is_invariant(moving.term)
                && self.engine.foreign_leaf(moving.term, self.lp).is_none();
            let moving = is_of_use.then(|| self.side(moving, sign, is_low))??;
            let (other, limits) = (self.lifted(other, sign), other.term.interval(sign));
            let extreme = match is_low {
                true => self.engine.upper_bound(other, self.scope).clamp(limits.lo, limits.hi),
                false => self.engine.lower_bound(other, self.scope).clamp(limits.lo, limits.hi),
            };
            let fixed = Side { start: other.like(extreme), step: other.like(0), wrapping: None };
            let (low, high) = if is_low { (moving, fixed) } else { (fixed, moving) };
            Solution::from(self.solve_race(Race { stay, sign, low, high })?).bound
        };
        stay.readings()
            .flat_map(|sign| [(sign, true), (sign, false)])
            .filter_map(bound)
            .min_by_key(|bound| bound.most)
    }

    fn side(self, operand: Operand<'a>, sign: Signedness, is_low: bool) -> Option<Side<'a>> {
        let lifted = self.lifted(operand, sign);
        if let Some(Affine { start, step }) =
            self.engine.as_affine(self.engine.evolve(lifted, self.lp), self.lp)
        {
            // Flags that fail from the start say nothing, and the loop is then solved without them.
            let limits = Interval::of_type(sign, operand.term.bits);
            let is_possible = start.as_signed().is_none_or(|start| limits.contains(start));
            return is_possible.then_some(Side { start, step, wrapping: None });
        }
        // Flags may give an extension that keeps the test's order only while they hold. It would
        // wrap in the wrong place.
        let keeps_order = |&(narrow, how): &(Term<'a>, Signedness)| {
            narrow.bits < operand.term.bits && (how == Unsigned || sign == Signed)
        };
        let (narrow, sign) = lifted
            .as_extension()
            .filter(|(narrow, _)| narrow.bits <= operand.term.bits)
            .map(|extension| if keeps_order(&extension) { extension } else { (extension.0, sign) })
            .unwrap_or((operand.term, sign));
        if let Some(side) = self.side_by_other_reading(operand, sign) {
            return Some(side);
        }
        let affine = self.affine(narrow)?;
        // Any step that is not a constant can be read as one towards the other side.
        let step = match affine.step.is_const() {
            true => affine.step.lift(Signed),
            false if is_low => affine.step.lift(Unsigned),
            false => -(-affine.step).lift(Unsigned),
        };
        let start = self.engine.unwrapped(affine.start, sign, self.scope);
        Some(Side { start, step, wrapping: Some((affine, sign)) })
    }

    /// Flags that hold for one reading serve the other too, on a side that stays where both agree.
    fn side_by_other_reading(self, operand: Operand<'a>, sign: Signedness) -> Option<Side<'a>> {
        let engine = self.engine;
        let Affine { start, step } = engine
            .as_affine(engine.evolve(self.lifted(operand, sign.other()), self.lp), self.lp)?;
        let agrees = match sign {
            Unsigned => {
                engine.is_at_least(step, 0, self.scope) && engine.is_at_least(start, 0, self.scope)
            }
            Signed => {
                engine.is_at_most(step, 0, self.scope)
                    && engine.is_at_most(start, Signed.max(operand.term.bits), self.scope)
            }
        };
        agrees.then_some(Side { start, step, wrapping: None })
    }

    fn solve_race(self, race: Race<'a>) -> Option<Hit<'a>> {
        let Race { low, high, .. } = race;
        let rate = low.step - high.step;
        let wrapping = match (low.wrapping, high.wrapping) {
            (None, None) => None,
            (Some(_), None) if high.step.is(0) => Some(true),
            (None, Some(_)) if low.step.is(0) => Some(false),
            _ => return self.both_moving(race, rate),
        };
        if rate.range.hi <= 0 {
            return match wrapping {
                Some(is_low) if !rate.is(0) => self.until_wrap(race, is_low),
                _ => {
                    let hit = self.invariant(race.leaves_at_once()).persisting(rate.is(0));
                    Some(if hit.taken_if.is_const() {
                        hit
                    } else {
                        Hit { doubt: self.blame(race.stay, Reason::MayNotAdvance), ..hit }
                    })
                }
            };
        }
        let hit = self.closing(race, rate)?;
        Some(wrapping.map_or(hit, |is_low| self.unless_wrapping_first(race, hit, is_low)))
    }

    /// When the gap is closed, if no side wraps.
    fn closing(self, race: Race<'a>, rate: Term<'a>) -> Option<Hit<'a>> {
        let (engine, scope, bits) = (self.engine, self.scope, race.bits());
        // One side that does not wrap cannot step further than its type is wide, but two can.
        if rate.range.hi > Unsigned.max(bits)
            && (rate.is_const() || !(race.low.step.is(0) || race.high.step.is(0)))
        {
            return None;
        }
        let least_rate =
            if rate.is_const() { rate.constant } else { engine.lower_bound(rate, scope) };
        let limits = Interval::of_type(race.sign, bits);
        let widest = (race.high.start.range.meet(limits).hi - race.low.start.range.meet(limits).lo)
            + Z::from(!race.stay.is_strict());
        let widest = widest.min(engine.upper_bound(race.gap(), scope));
        let hit = Hit::new(self.steps_to_close(race, rate, widest))
            .at_most(ceil_div(widest, least_rate.max(Z::ONE)));
        if least_rate > 0 {
            return Some(hit.persisting(true));
        }
        let stride = rate.trunc(bits);
        let advances = match rate.range {
            range if range.lo >= 0 || least_rate == 0 => !stride.is_zero(),
            range if range.within(Interval::of_type(Signed, bits)) => {
                stride.like(0).compare(Signed.less(), stride)
            }
            _ => {
                let wide = Some(2 * bits).filter(|&wide| {
                    wide <= MAX_BITS && rate.range.within(Interval::of_type(Signed, wide))
                })?;
                rate.like(0).trunc(wide).compare(Signed.less(), rate.trunc(wide))
            }
        };
        let leaves = self.simplified(race.leaves_at_once().or_else(advances));
        Some(
            hit.only_if(leaves, self.blame(race.stay, Reason::MayNotAdvance))
                .persisting(least_rate == 0),
        )
    }

    /// `max(gap, 0) / rate`, rounded up, in the test's own width if it fits. The gap is at most `widest`.
    fn steps_to_close(self, race: Race<'a>, rate: Term<'a>, widest: Z) -> Term<'a> {
        let (engine, scope, bits) = (self.engine, self.scope, race.bits());
        let (gap, stride, (low, high)) = (race.gap(), rate.trunc(bits), race.starts());
        // A guard before a bottom-tested loop usually shows that the gap is above minus one stride.
        if let Some(rate) = rate.as_signed()
            && widest + rate - 1 <= Unsigned.max(bits)
            && engine.is_at_least(gap, 1 - rate, scope)
        {
            let padded = gap.plus(rate - 1);
            return padded
                .floor_quotient(rate)
                .map_or_else(|| padded.trunc(bits).udiv_by(rate), |quotient| quotient.trunc(bits));
        }
        let distance = |high: Term<'a>| match engine.is_at_least(
            gap,
            i32::from(!race.stay.is_strict()),
            scope,
        ) {
            true => high - low,
            false => Extremum::max(race.sign).of(&[low, high]) - low,
        };
        if race.stay.is_strict() {
            return distance(high).udiv_up(stride);
        }
        if engine.is_at_most(race.high.start, race.sign.max(bits) - 1, scope) {
            return distance(high.plus(1)).udiv_up(stride);
        }
        let strides = (high - low).udiv(stride);
        let strides = if widest <= Unsigned.max(bits) {
            strides
        } else if rate.range.contains(Z::ONE) && self.may_outlast_type(race) {
            strides.zext((bits + 1).next_power_of_two().max(8))
        } else {
            // No run takes 2^n back edges, so the count may stop one short of that.
            strides.umin(strides.like(-2))
        };
        self.simplified(race.leaves_at_once()).select(strides.like(0), strides.plus(1))
    }

    /// Whether a run may pass the test 2^n times. The side that moves is poison after that, which
    /// does no harm if the loop ends in some other way before it comes to the test again.
    fn may_outlast_type(self, race: Race<'a>) -> bool {
        race.bits() < COUNTER_BITS
            && race.low.wrapping.or(race.high.wrapping).is_none()
            && !self.decides_alone()
    }

    /// A side that moves towards a fixed one wraps first unless its last value before that fails
    /// the test.
    fn unless_wrapping_first(self, race: Race<'a>, hit: Hit<'a>, is_low: bool) -> Hit<'a> {
        let side = if is_low { race.low } else { race.high };
        let (Affine { start, step }, sign) = side.wrapping.expect("the side wraps");
        let stride = if is_low { step } else { -step };
        let slack = room(start, sign, is_low).urem(stride);
        let last = if is_low {
            start.like(sign.max(start.bits)) - slack
        } else {
            start.like(sign.min(start.bits)) + slack
        };
        let meets_limit = || {
            let divides = |stride| self.engine.is_multiple(race.gap(), stride, self.scope);
            start.bits == race.bits()
                && race.stay.is_strict()
                && stride.as_unsigned().is_some_and(divides)
        };
        let fits = self.simplified(race.leaves_with(is_low, last.resize(sign, race.bits())));
        let hit = hit.persisting(false);
        if fits.is(1) || meets_limit() {
            return hit;
        }
        let limit = if is_low { race.stay.rhs } else { race.stay.lhs }.value;
        let doubt = self.blame(race.stay, |counter| Reason::MayWrap { counter, limit });
        // A stride that divides 2^n comes back to the same values, which have all passed the test.
        match stride.as_unsigned().and_then(log2) {
            Some(_) => hit.only_if(fits, doubt),
            None => hit.provided(fits, doubt),
        }
    }

    /// A side that moves away from a fixed one can fail the test only by wrapping.
    fn until_wrap(self, race: Race<'a>, is_low: bool) -> Option<Hit<'a>> {
        let (Affine { start, step }, sign) = if is_low { race.low } else { race.high }.wrapping?;
        let stride = if is_low { -step } else { step };
        let steps = room(start, sign, !is_low).udiv(stride).plus(1);
        let at_once = self.simplified(race.leaves_at_once());
        // The first value after wrapping is the nearest to the far limit, within one stride.
        let overshoot = stride.plus(-1) - room(start, sign, !is_low).urem(stride);
        let landing = if is_low {
            start.like(sign.max(start.bits)) - overshoot
        } else {
            start.like(sign.min(start.bits)) + overshoot
        };
        let leaves = self.simplified(
            at_once.or_else(race.leaves_with(is_low, landing.resize(sign, race.bits()))),
        );
        let hit = Hit::new(at_once.select(steps.like(0), steps));
        let hit =
            hit.at_most(self.engine.upper_bound(steps.plus(-1).lift(Unsigned), self.scope) + 1);
        let doubt = self.blame(race.stay, |counter| Reason::MayWrap { counter, limit: None });
        Some(if stride.as_unsigned().and_then(log2).is_some() {
            hit.only_if(leaves, doubt)
        } else {
            hit.provided(leaves, doubt)
        })
    }

    /// Both sides move, and one could wrap: each must have room for as many steps as the count.
    fn both_moving(self, race: Race<'a>, rate: Term<'a>) -> Option<Hit<'a>> {
        let hit = rate
            .as_signed()
            .filter(|&rate| rate > 1 || (rate == 1 && race.stay.is_strict()))
            .and_then(|_| self.closing(race, rate))?;
        let doubt = |counter: Value| Reason::MayWrap { counter, limit: None };
        [race.low, race.high].iter().filter_map(|side| side.wrapping).try_fold(
            hit.persisting(false),
            |hit, (Affine { start, step }, sign)| {
                let rises = step.as_signed()? > 0;
                let steps = room(start, sign, rises).udiv(if rises { step } else { -step });
                let fits = hit.count.compare(Unsigned.at_most(), steps.zext(race.bits()));
                Some(hit.provided(self.simplified(fits), self.blame(race.stay, doubt)))
            },
        )
    }
}

/// How far a value is from the top, or the bottom, of its type.
fn room(value: Term<'_>, sign: Signedness, upwards: bool) -> Term<'_> {
    if upwards {
        value.like(sign.max(value.bits)) - value
    } else {
        value.plus(-sign.min(value.bits))
    }
}
