//! Loops that run until two terms are equal, or while they are.

use chrec_ir::Predicate;

use super::solver::Solver;
use super::{Bound, Hit, Reason, Solution};
use crate::algebra::{Affine, Extremum, Op, Term};
use crate::engine::condition::Test;
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, Z, floor_div, log2, odd_inverse, pow2};

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_equality(self, leave: Test<'a>) -> Option<Solution<'a>> {
        if !leave.predicate.is_equality() {
            return None;
        }
        let Some(difference) = self.affine(leave.lhs.term - leave.rhs.term) else {
            return self.solve_low_bits(leave);
        };
        let Affine { start, step } = difference;
        Some(match leave.predicate {
            _ if step.is(0) => self.invariant(start.compare(leave.predicate, step)).into(),
            Predicate::Eq => self.reaches_zero(leave, difference, start.bits),
            _ => self.departs_from_zero(leave, start, step).into(),
        })
    }

    fn departs_from_zero(self, leave: Test<'a>, start: Term<'a>, step: Term<'a>) -> Hit<'a> {
        let is_equal = self.simplified(start.is_zero());
        let leaves = self.simplified((!is_equal).or_else(!step.is_zero()));
        Hit::new(is_equal.zext(start.bits))
            .only_if(leaves, self.blame(leave, Reason::MayNotAdvance))
    }

    /// A test through an extension or a mask, which sees only the low bits of a counter.
    fn solve_low_bits(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let leave = self
            .oriented(leave)
            .filter(|leave| leave.predicate == Predicate::Eq || leave.rhs.term.is_const())?;
        let (tested, target) = (leave.lhs.term, leave.rhs.term);
        let (target, tested) = (target.plus(-tested.constant), tested.plus(-tested.constant));
        let (counter, bits, seen) = match (tested.as_extension(), tested.as_remainder()) {
            (Some((narrow, sign)), _) => {
                (narrow, narrow.bits, target.trunc(narrow.bits).resize(sign, target.bits))
            }
            (_, Some((wide, modulus))) => (wide, log2(modulus)?, target.urem_by(modulus)),
            _ => return None,
        };
        let difference = self.affine(counter - target.trunc(counter.bits))?;
        let is_possible = self.simplified(seen.equals(target));
        if leave.predicate == Predicate::Ne {
            let low = |term: Term<'a>| term.urem_by(pow2(bits));
            return is_possible.is(1).then(|| {
                self.departs_from_zero(leave, low(difference.start), low(difference.step)).into()
            });
        }
        // The sides' own flags speak of their full width, so they are left behind.
        let bare = Test::new(Predicate::Eq, counter, counter.like(0));
        let hit = self.wary().reaches_zero(bare, difference, bits).hit.ok()?;
        Some(hit.only_if(is_possible, self.blame(leave, Reason::MayMiss)).into())
    }

    /// Solves `start + step·k ≡ 0` modulo 2^`bits`.
    fn reaches_zero(
        self,
        leave: Test<'a>,
        Affine { start, step }: Affine<'a>,
        bits: u32,
    ) -> Solution<'a> {
        let (engine, doubt) = (self.engine, self.blame(leave, Reason::MayMiss));
        let low = |term: Term<'a>| term.urem_by(pow2(bits));
        let Some(signed_step) = step.as_signed().map(|step| Signed.read(step, bits)) else {
            return self.reaches_zero_by_variable(leave, start, step, bits);
        };
        let (distance, stride) =
            (low(if signed_step > 0 { -start } else { start }), signed_step.abs());
        if stride == 0 {
            return self.invariant(distance.is_zero()).into();
        }
        // Where the stride divides the distance, the difference comes to zero before it can wrap.
        let quotient = || {
            let farthest = engine.upper_bound(distance.lift(Unsigned), self.scope);
            let count = distance.udiv_by(stride);
            Hit::new(if stride == 1 { count } else { self.simplified(count) })
                .at_most(floor_div(farthest, stride))
        };
        if engine.is_multiple(distance, stride, self.scope) {
            return quotient().into();
        }
        // A constant is solved outright, with no need of flags.
        let steps_to_wrap =
            self.steps_to_wrap(leave).filter(|_| !distance.is_const() || stride & 1 == 0);
        let twos = pow2(stride.trailing_zeros());
        if stride == twos || steps_to_wrap.is_some() {
            return Solution::from(quotient().only_if(distance.urem_by(stride).is_zero(), doubt))
                .or_bounded_by(steps_to_wrap);
        }
        // The odd part of the stride has an inverse. The rest must divide the distance.
        let hit = Hit::new(low(distance.times(odd_inverse(stride / twos))).udiv_by(twos));
        if engine.is_multiple(distance, twos, self.scope) {
            hit
        } else {
            hit.only_if(distance.urem_by(twos).is_zero(), doubt)
        }
        .into()
    }

    fn reaches_zero_by_variable(
        self,
        leave: Test<'a>,
        start: Term<'a>,
        step: Term<'a>,
        bits: u32,
    ) -> Solution<'a> {
        let (engine, doubt) = (self.engine, self.blame(leave, Reason::MayMiss));
        if is_odd(step) || engine.is_multiple(step.plus(1), Z::new(2), self.scope) {
            return Hit::new((-start * step.unary(Op::OddInverse)).urem_by(pow2(bits))).into();
        }
        if bits < start.bits {
            return doubt.into();
        }
        let rate = self.exact_difference(leave).map(|difference| difference.step);
        let falls = engine.is_at_most(rate.unwrap_or_else(|| step.lift(Signed)), 0, self.scope);
        let (distance, stride) = if falls { (start, -step) } else { (-start, step) };
        let lands = self.simplified(
            distance
                .is_zero()
                .or_else((!stride.is_zero()).and_then(distance.urem(stride).is_zero())),
        );
        let hit = Hit::new(distance.udiv(stride));
        // A difference that cannot wrap, and moves the way that was supposed, has no second chance.
        let is_one_way = rate.is_some_and(|rate| {
            rate.range.within(Interval::new(-Unsigned.max(bits), Unsigned.max(bits)))
                && (falls || engine.is_at_least(rate, 0, self.scope))
        });
        Solution::from(if is_one_way {
            hit.only_if(lands, doubt)
        } else {
            hit.provided(lands, doubt)
        })
        .or_bounded_by(self.steps_to_wrap(leave))
    }

    /// `lhs - rhs` over the integers, if neither side wraps.
    fn exact_difference(self, test: Test<'a>) -> Option<Affine<'a>> {
        let (engine, lp) = (self.engine, self.lp);
        let read = |sign| {
            engine.as_affine(
                engine.evolve(self.lifted(test.lhs, sign) - self.lifted(test.rhs, sign), lp),
                lp,
            )
        };
        self.is_trusted.then(|| read(Unsigned).or_else(|| read(Signed)))?
    }

    /// If neither side wraps, how long the one that moves can go on within its type.
    fn steps_to_wrap(self, test: Test<'a>) -> Option<Bound<'a>> {
        let (engine, lp, like) = (self.engine, self.lp, test.lhs.term);
        let moving = self.oriented(test).filter(|_| self.is_trusted)?.lhs;
        let read = |sign: Signedness| {
            let Affine { step, .. } =
                engine.as_affine(engine.evolve(self.lifted(moving, sign), lp), lp)?;
            let stride =
                engine.lower_bound(step, self.scope).max(-engine.upper_bound(step, self.scope));
            (stride > 0).then(|| Bound::constant(Unsigned.max(like.bits) / stride + 1, like))?
        };
        read(Unsigned).or_else(|| read(Signed))
    }

    /// Loops that run until a gap is used up, taking `min(gap, chunk)` of it in each iteration.
    pub(super) fn solve_drain(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let (engine, lp) = (self.engine, self.lp);
        let stay = Some(leave.negated().ascending()).filter(|stay| stay.is_strict())?;
        let (low, high) = (stay.lhs.term, stay.rhs.term);
        let drains = |gap: Term<'a>| {
            let taken = gap - engine.at_next(gap, lp)?;
            let (Op::Extremum(Extremum { sign, is_max: false }), &[a, b]) =
                (taken.op, taken.operands)
            else {
                return None;
            };
            let chunk = Some(if a == gap { b } else { (b == gap).then_some(a)? })
                .filter(|&chunk| self.is_invariant(chunk))?;
            let first = engine.at_first(gap, lp)?;
            let is_unsigned = |term: Term<'a>| {
                sign == Unsigned || engine.is_at_least(term.lift(sign), 0, self.scope)
            };
            let is_positive = stay.predicate == Predicate::Slt && low.is(0);
            (is_unsigned(chunk) && (is_positive || is_unsigned(first))).then_some((first, chunk))
        };
        // Sides that start in order stay so, if one of them stands still.
        let is_ordered = stay.predicate != Predicate::Ne;
        let (first, chunk) = match is_ordered {
            true => self.oriented(stay).and_then(|_| drains(high - low))?,
            false => drains(high - low).or_else(|| drains(low - high))?,
        };
        let at_once = self.simplified(engine.at_first(leave.to_term(), lp)?);
        let steps = first.udiv_up(chunk);
        let hit = Hit::new(if is_ordered { at_once.select(steps.like(0), steps) } else { steps });
        Some(
            hit.only_if(
                self.simplified(at_once.or_else(!chunk.is_zero())),
                self.blame(leave, Reason::MayNotAdvance),
            )
            .into(),
        )
    }
}

fn is_odd(term: Term<'_>) -> bool {
    term.trunc(1).is(1)
        || term.urem_by(2).is(1)
        || (term.op == Op::Trunc && is_odd(term.operands[0]))
}
