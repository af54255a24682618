//! Loops that run until two terms are equal, or while they are.
//!
//! ```text
//! for (uint8_t i = 1; i != 0; i += 3)
//! ```
//!
//! Equality knows no order, so wrapping does no harm: the count is the least solution of the linear
//! congruence `1 + 3·k ≡ 0` modulo 256. An odd stride has an inverse, so there is one: `k = 85`. A
//! stride of `2^t` times an odd number has one just if `2^t` divides the distance.

use chrec_ir::Predicate;

use super::solver::Solver;
use super::{Bound, ExitCount, Solution};
use crate::algebra::{Affine, Op, Term};
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, Z, odd_inverse, pow2};
use crate::reason::Reason;
use crate::translation::Test;

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_equality(self, leave: Test<'a>) -> Option<Solution<'a>> {
        if !leave.predicate.is_equality() {
            return None;
        }
        let Some(difference @ Affine { start, step }) =
            self.affine(leave.lhs.term - leave.rhs.term)
        else {
            return self.solve_low_bits(leave);
        };
        Some(match leave.predicate {
            _ if step.is(0) => self.at_once_or_never(start.compare(leave.predicate, step)).into(),
            Predicate::Eq => self.reaches_zero(leave, difference, start.bits),
            _ => self.departs_from_zero(leave, start, step).into(),
        })
    }

    fn departs_from_zero(self, leave: Test<'a>, start: Term<'a>, step: Term<'a>) -> ExitCount<'a> {
        let is_equal = self.simplified(start.is_zero());
        let leaves = self.simplified((!is_equal).or_else(!step.is_zero()));
        ExitCount::new(is_equal.zext(start.bits))
            .only_if(leaves, self.blame(leave, Reason::MayNotAdvance))
    }

    /// A test through an extension or a mask, which sees only the low bits of a counter.
    fn solve_low_bits(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let leave = self.oriented(leave)?;
        let (tested, target) = (leave.lhs.term, leave.rhs.term);
        if leave.predicate == Predicate::Ne && !target.is_const() {
            return None;
        }
        let (atom, Z::ONE) = tested.sole_addend()? else { return None };
        let target = target.plus(-tested.constant);
        let (counter, bits, seen) = match (atom.as_extension(), atom.as_remainder()) {
            (Some((narrow, sign)), _) => {
                (narrow, narrow.bits, target.trunc(narrow.bits).resize(sign, target.bits))
            }
            (_, Some((wide, modulus))) => (wide, modulus.log2()?, target.urem_by(modulus)),
            _ => return None,
        };
        let difference = self.affine(counter - target.trunc(counter.bits))?;
        let is_possible = self.simplified(seen.equals(target));
        if leave.predicate == Predicate::Ne {
            let [start, step] =
                [difference.start, difference.step].map(|term| term.urem_by(pow2(bits)));
            return is_possible.is(1).then(|| self.departs_from_zero(leave, start, step).into());
        }
        // The sides' own flags speak of their full width, so they are left behind.
        let bare = Test::new(Predicate::Eq, counter, counter.like(0));
        let exit = self.speculative().reaches_zero(bare, difference, bits).exit.ok()?;
        Some(exit.only_if(is_possible, self.blame(leave, Reason::MayMiss)).into())
    }

    /// Solves `start + step·k ≡ 0` modulo 2^`bits`.
    fn reaches_zero(
        self,
        leave: Test<'a>,
        Affine { start, step }: Affine<'a>,
        bits: u32,
    ) -> Solution<'a> {
        let low = |term: Term<'a>| term.urem_by(pow2(bits));
        let Some(signed_step) = step.as_signed().map(|step| Signed.read(step, bits)) else {
            return self.reaches_zero_by_variable(leave, start, step, bits);
        };
        let (distance, stride) =
            (low(if signed_step > 0 { -start } else { start }), signed_step.abs());
        if stride == 0 {
            return self.at_once_or_never(distance.is_zero()).into();
        }
        // Where the stride divides the distance, the difference comes to zero before it can wrap.
        if self.prover().is_multiple(distance, stride, self.scope) {
            return self.steps_to_cover(distance, stride).into();
        }
        // A constant is solved outright, with no need of flags.
        let steps_to_wrap =
            self.steps_to_wrap(leave).filter(|_| !distance.is_const() || stride & 1 == 0);
        let (twos, doubt) = (pow2(stride.trailing_zeros()), self.blame(leave, Reason::MayMiss));
        if stride == twos || steps_to_wrap.is_some() {
            let exit = self
                .steps_to_cover(distance, stride)
                .only_if(distance.urem_by(stride).is_zero(), doubt);
            return Solution::from(exit).or_bounded_by(steps_to_wrap);
        }
        let inverse = odd_inverse(stride / twos, distance.bits);
        let exit = ExitCount::new(low(distance.times(inverse)).udiv_by(twos));
        match self.prover().is_multiple(distance, twos, self.scope) {
            true => exit.into(),
            false => exit.only_if(distance.urem_by(twos).is_zero(), doubt).into(),
        }
    }

    fn reaches_zero_by_variable(
        self,
        leave: Test<'a>,
        start: Term<'a>,
        step: Term<'a>,
        bits: u32,
    ) -> Solution<'a> {
        let (prover, doubt) = (self.prover(), self.blame(leave, Reason::MayMiss));
        if is_odd(step) || prover.is_multiple(step.plus(1), Z::from(2), self.scope) {
            return ExitCount::new((-start * step.unary(Op::OddInverse)).urem_by(pow2(bits)))
                .into();
        }
        if bits < start.bits {
            return doubt.into();
        }
        let rate = self.exact_difference(leave).map(|difference| difference.step);
        let falls = prover.is_at_most(rate.unwrap_or_else(|| step.lift(Signed)), 0, self.scope);
        let (distance, stride) = if falls { (start, -step) } else { (-start, step) };
        let divides = (!stride.is_zero()).and_then(distance.urem(stride).is_zero());
        let lands = self.simplified(distance.is_zero().or_else(divides));
        // A difference that cannot wrap, and moves the way that was supposed, has no second chance.
        let is_one_way = rate.is_some_and(|rate| {
            rate.range.within(Interval::new(-Unsigned.max(bits), Unsigned.max(bits)))
                && (falls || prover.is_at_least(rate, 0, self.scope))
        });
        let exit = ExitCount::new(distance.udiv(stride));
        let exit =
            if is_one_way { exit.only_if(lands, doubt) } else { exit.provided(lands, doubt) };
        Solution::from(exit).or_bounded_by(self.steps_to_wrap(leave))
    }

    /// `lhs - rhs` over the integers, if neither side wraps.
    fn exact_difference(self, test: Test<'a>) -> Option<Affine<'a>> {
        if !self.is_branched_on {
            return None;
        }
        let read = |sign| {
            self.recurrences
                .affine(self.exact(test.lhs, sign) - self.exact(test.rhs, sign), self.lp)
        };
        read(Unsigned).or_else(|| read(Signed))
    }

    /// If neither side wraps, how long the one that moves can go on within its type.
    fn steps_to_wrap(self, test: Test<'a>) -> Option<Bound<'a>> {
        let moving = self.oriented(test).filter(|_| self.is_branched_on)?.lhs;
        let read = |sign: Signedness| {
            let steps = self.prover().bounds(self.exact_affine(moving, sign)?.step, self.scope);
            let stride = Some(steps.lo.max(-steps.hi)).filter(|&stride| stride > 0)?;
            Bound::constant(Unsigned.max(moving.term.bits) / stride + 1, moving.term)
        };
        read(Unsigned).or_else(|| read(Signed))
    }
}

fn is_odd(term: Term<'_>) -> bool {
    term.trunc(1).is(1)
        || term.urem_by(2).is(1)
        || (term.op == Op::Trunc && is_odd(term.operands[0]))
}
