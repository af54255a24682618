//! Loops that test a value which is shifted, multiplied or divided, or loses its lowest bit.
//!
//! ```text
//! for (; x != 0; x >>= 1)
//! ```
//!
//! Each step drops one bit, so the count is the position of the highest: `bits - ctlz(x)`. A limit
//! other than zero is met when the highest bits line up, or one step later. A ratio that is no power
//! of two has few enough powers within the type that the count can be a sum of comparisons.

use chrec_ir::Predicate;

use super::solver::{Solver, is_upward};
use super::{Bound, ExitCount, Solution};
use crate::algebra::{Affine, Extremum, Op, Term};
use crate::number::{Signed, Signedness, Unsigned, Z, checked_product, pow2};
use crate::reason::Reason;
use crate::recurrences::{Geometric, Recurrence, Shrinking};
use crate::translation::{Condition, Shape, Test};

/// How the tested value changes from one iteration to the next.
#[derive(Clone, Copy)]
enum Scaling {
    /// Divided by a constant, rounding towards zero.
    Divided(Signedness, Z),
    /// Shifted right by a constant, copying the sign.
    ShiftedSigned(u32),
    Multiplied(Z),
    LosesLowestBit,
}

#[derive(Clone, Copy)]
struct Scaled<'a> {
    start: Term<'a>,
    scaling: Scaling,
    /// If it is shifted by a growing amount: the iteration by which that is out of range.
    ends_by: Option<Z>,
}

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_geometric(self, original: Test<'a>) -> Option<Solution<'a>> {
        // As a term, the test has lost any extensions that both sides share.
        let Shape::Test(leave) = self.shape(Condition::Term(original.to_term())) else {
            return None;
        };
        let leave = self.oriented(leave)?;
        let doubt = self.blame(leave, Reason::MayMiss);
        let tested = leave.lhs.term;
        let (exit, ends_by) = match self.scaled(tested) {
            Some(Scaled { start, scaling, ends_by }) => {
                let exit = match scaling {
                    Scaling::Multiplied(ratio) => {
                        self.growing(leave, start, ratio, self.cannot_overflow(original), doubt)?
                    }
                    Scaling::LosesLowestBit => {
                        is_zero_test(leave).then(|| ExitCount::new(start.unary(Op::PopCount)))?
                    }
                    _ => self.shrinking(leave, start, scaling, doubt)?,
                };
                (exit, ends_by)
            }
            None => self.scanning(leave, doubt)?,
        };
        let exit = ExitCount {
            taken_if: self.simplified(exit.taken_if),
            assuming: self.simplified(exit.assuming),
            ..exit
        };
        Some(
            Solution::from(exit)
                .or_bounded_by(ends_by.and_then(|last| Bound::constant(last, tested))),
        )
    }

    fn scaled(self, value: Term<'a>) -> Option<Scaled<'a>> {
        let Self { recurrences, lp, .. } = self;
        if let Some((scaling, step)) = self.by_growing_amount(value) {
            let ends_by = Some(value.bits.div_ceil(step).into());
            return Some(Scaled { start: recurrences.at_first(value, lp)?, scaling, ends_by });
        }
        // The phi in the value suggests the scaling, and the value's own next value confirms it.
        let &[phi] = &self.own_phis(value, lp)[..] else { return None };
        let (scaling, expected) = match *recurrences.classify(phi, lp) {
            Recurrence::Geometric(Geometric { ratio, .. }) => {
                let ratio = Some(Unsigned.read(ratio.as_signed()?, value.bits))
                    .filter(|&ratio| ratio > 1)?;
                (Scaling::Multiplied(ratio), value.times(ratio))
            }
            Recurrence::Shrinking(Shrinking::Divided(sign, divisor))
                if divisor <= sign.max(value.bits) =>
            {
                (Scaling::Divided(sign, divisor), value.div(sign, value.like(divisor)))
            }
            Recurrence::Shrinking(Shrinking::Shifted(Signed, by)) => {
                let amount = by.as_unsigned().filter(|&amount| amount < Z::from(value.bits))?;
                (
                    Scaling::ShiftedSigned(amount.as_u32()),
                    value.shift_right(Signed, value.like(amount)),
                )
            }
            Recurrence::Shrinking(Shrinking::LosesLowestBit) => {
                (Scaling::LosesLowestBit, value.and(value.plus(-1)))
            }
            _ => return None,
        };
        if recurrences.at_next(value, lp)? != expected {
            return None;
        }
        Some(Scaled { start: recurrences.at_first(value, lp)?, scaling, ends_by: None })
    }

    /// `x >> i` or `x << i`, for an invariant `x` and a rising `i`. The shift is poison once `i`
    /// reaches the width, so in a test that is branched on it never comes round again.
    fn by_growing_amount(self, value: Term<'a>) -> Option<(Scaling, u32)> {
        let (amount, scaling): (_, &dyn Fn(u32) -> Scaling) = match (value.op, value.operands) {
            (Op::ShiftRight(Unsigned), &[word, amount]) if self.is_invariant(word) => {
                (amount, &|step| Scaling::Divided(Unsigned, pow2(step)))
            }
            (Op::ShiftRight(Signed), &[word, amount]) if self.is_invariant(word) => {
                (amount, &Scaling::ShiftedSigned)
            }
            _ => {
                let power = value
                    .find(&|_| true, &mut |term| term.op == Op::Pow2 && !self.is_invariant(term))?;
                let (word, rest) = Some(power)
                    .filter(|power| power.bits == value.bits)
                    .map(|power| value.split_by(power))?;
                if !self.is_invariant(word) || !rest.is(0) {
                    return None;
                }
                (power.operands[0], &|step| Scaling::Multiplied(pow2(step)))
            }
        };
        let step = self.amount_step(amount).filter(|&step| step > 0)?.as_u32();
        Some((scaling(step), step))
    }

    /// The step of a shift amount, if it cannot jump over the amounts that are poison.
    fn amount_step(self, amount: Term<'a>) -> Option<Z> {
        let Affine { step, .. } = self
            .affine(amount)
            .filter(|_| self.is_branched_on && self.is_verbatim && amount.bits >= 4)?;
        step.as_signed().filter(|step| step.abs() < Z::from(amount.bits))
    }

    /// Whether flags make the tested value poison once a multiplication has wrapped.
    fn cannot_overflow(self, leave: Test<'a>) -> bool {
        let (lp, sign) = (self.lp, Signedness::of(leave.predicate));
        let Some(tested) = self
            .oriented(leave)
            .filter(|_| self.is_branched_on)
            .map(|leave| self.exact(leave.lhs, sign))
        else {
            return false;
        };
        let Some((atom, _)) = tested.sole_addend().filter(|_| tested.constant == 0) else {
            return false;
        };
        let is_multiple = |(next, _): (Term<'a>, _)| {
            next.constant == 0
                && next.sole_addend().is_some_and(|(of, ratio)| of == atom && ratio > 1)
        };
        let phi = atom.as_extension().and_then(|(narrow, _)| self.own_phi(narrow, lp));
        phi.is_some_and(|phi| {
            self.recurrences
                .guards()
                .arrivals(phi, self.loops.back_edges(lp), sign)
                .all(is_multiple)
        })
    }

    /// A value that shrinks until it is at most some limit.
    fn shrinking(
        self,
        leave: Test<'a>,
        start: Term<'a>,
        scaling: Scaling,
        doubt: Reason,
    ) -> Option<ExitCount<'a>> {
        let (limit, sign, zero) = (leave.rhs.term, Signedness::of(leave.predicate), start.like(0));
        let is_unsigned = matches!(scaling, Scaling::Divided(Unsigned, _));
        let is_non_negative = |term: Term<'a>| zero.compare(Signed.at_most(), term);
        let at_once = start.compare(leave.predicate, limit);
        let divisor = match scaling {
            Scaling::Divided(_, divisor) => divisor,
            Scaling::ShiftedSigned(amount) => pow2(amount),
            _ => return None,
        };
        if is_zero_test(leave) {
            return match scaling {
                Scaling::Divided(Signed, _) => steps_down(start.umin(-start), zero, divisor),
                _ => Some(steps_down(start, zero, divisor)?.only_if(
                    if is_unsigned { at_once.like(1) } else { is_non_negative(start) },
                    doubt,
                )),
            };
        }
        if leave.predicate == Predicate::Eq {
            // A value that is halved passes through 1, unless it starts below that.
            let is_halved_to_one = limit.is(1) && divisor == 2 && is_unsigned;
            return is_halved_to_one.then(|| {
                Some(steps_down(start, limit, divisor)?.only_if(!start.is_zero(), doubt))
            })?;
        }
        if is_upward(leave.predicate) {
            return None;
        }
        let last = limit.plus(-i32::from(leave.is_strict()));
        let is_reachable = zero.compare(leave.predicate, limit);
        let exit = match (sign, is_unsigned) {
            (Unsigned, true) => {
                return Some(steps_down(start, last, divisor)?.only_if(is_reachable, doubt));
            }
            (Unsigned, false) => {
                steps_down(start, last, divisor)?.provided(is_non_negative(start), doubt)
            }
            // A negative start is below a limit that is not negative.
            (Signed, _) => steps_down(Extremum::SMAX.of(&[start, zero]), last, divisor)?,
        };
        Some(exit.provided(is_reachable, doubt))
    }

    /// A value that grows until it passes a limit, or loses all its bits.
    fn growing(
        self,
        leave: Test<'a>,
        start: Term<'a>,
        ratio: Z,
        cannot_overflow: bool,
        doubt: Reason,
    ) -> Option<ExitCount<'a>> {
        let (limit, sign, bits) = (leave.rhs.term, Signedness::of(leave.predicate), start.bits);
        let per_step = |shifts: Term<'a>| shifts.udiv_up(shifts.like(ratio.trailing_zeros()));
        if is_zero_test(leave) {
            return (ratio.trailing_zeros() > 0).then(|| {
                ExitCount::new(per_step(start.like(bits) - start.unary(Op::TrailingZeros)))
            });
        }
        if ratio == 2
            && ((leave.predicate == Predicate::Slt && limit.is(0))
                || (leave.predicate == Predicate::Sle && limit.is(-1)))
        {
            return Some(
                ExitCount::new(start.unary(Op::LeadingZeros)).only_if(!start.is_zero(), doubt),
            );
        }
        if !is_upward(leave.predicate) || leave.predicate.is_equality() {
            return None;
        }
        let stays = |value: Term<'a>| !value.compare(leave.predicate, limit);
        let is_positive = start.like(0).compare(sign.less(), start);
        let Some(shift) = ratio.log2() else {
            let first =
                start.as_signed().map(|first| sign.read(first, bits)).filter(|&first| first > 0)?;
            let values = std::iter::successors(Some(first), |&value| checked_product(value, ratio));
            let values: Vec<_> = values
                .take_while(|&value| value <= sign.max(bits))
                .map(|value| start.like(value))
                .collect();
            let exit = ExitCount::new(
                values.iter().fold(start.like(0), |count, &value| count + stays(value).zext(bits)),
            );
            return Some(if cannot_overflow {
                exit
            } else {
                exit.provided(!stays(*values.last()?), doubt)
            });
        };
        // Line the highest bits up; one more shift is needed if that is not enough.
        let reach = if sign == Signed { Extremum::SMAX.of(&[limit, start.like(0)]) } else { limit };
        let aligned = reach.bit_length().saturating_sub(start.bit_length());
        let steps = per_step(aligned + stays(start.shift_left(aligned)).zext(bits));
        let exit = ExitCount::new(steps).at_most(bits.div_ceil(shift).into());
        let room = start.unary(Op::LeadingZeros).plus(-i32::from(sign == Signed));
        let fits = steps.compare(Unsigned.at_most(), room.udiv_by(shift));
        Some(match start.as_signed().map(|first| sign.read(first, bits)) {
            _ if cannot_overflow => exit.provided(is_positive, doubt),
            // A single bit that is shifted out leaves values that pass the test for ever.
            Some(first) if first.log2().is_some() => exit.only_if(fits, doubt),
            _ => exit.provided(is_positive.and_then(fits), doubt),
        })
    }

    /// A test of the low bits of a word that moves past them.
    fn scanning(self, leave: Test<'a>, doubt: Reason) -> Option<(ExitCount<'a>, Option<Z>)> {
        let (word, width) =
            self.low_bits(leave.lhs.term).filter(|_| leave.predicate.is_equality())?;
        let wants_set = match leave.rhs.term.as_unsigned()? {
            Z::ZERO => leave.predicate == Predicate::Ne,
            Z::ONE if width == 1 && leave.lhs.term.op != Op::And => {
                leave.predicate == Predicate::Eq
            }
            _ => return None,
        };
        if let (Op::ShiftRight(_), &[whole, position]) = (word.op, word.operands)
            && self.is_invariant(whole)
            && width == 1
            && self.amount_step(position) == Some(Z::MINUS_ONE)
        {
            let unseen =
                whole.like(whole.bits - 1) - self.recurrences.at_first(position, self.lp)?;
            let rest = if wants_set { whole } else { !whole }.shift_left(unseen);
            return Some((
                ExitCount::new(rest.unary(Op::LeadingZeros)).only_if(!rest.is_zero(), doubt),
                Some(whole.bits.into()),
            ));
        }
        let Scaled { start, scaling, ends_by } = self.scaled(word)?;
        let (step, fills_with_zero) = match scaling {
            Scaling::Divided(Unsigned, divisor) => (divisor.log2()?, true),
            Scaling::ShiftedSigned(step) => (step, false),
            _ => return None,
        };
        if step > width || (!wants_set && width > 1) {
            return None;
        }
        let sought = if wants_set { start } else { !start };
        let shifts = sought.unary(Op::TrailingZeros).saturating_sub(start.like(width - 1));
        let exit = ExitCount::new(shifts.udiv_up(start.like(step)));
        Some((
            if wants_set || !fills_with_zero {
                exit.only_if(!sought.is_zero(), doubt)
            } else {
                exit
            },
            ends_by,
        ))
    }

    /// A word and a number of its low bits that are zero just when the term is.
    fn low_bits(self, term: Term<'a>) -> Option<(Term<'a>, u32)> {
        match (term.op, term.operands) {
            (Op::Trunc, &[word]) => Some((word, term.bits)),
            (Op::And, &[a, b]) => {
                let (word, [position]) = b
                    .operands_of(Op::Pow2)
                    .map(|position| (a, position))
                    .or(a.operands_of(Op::Pow2).map(|position| (b, position)))?;
                Some((word.shift_right(Unsigned, position), 1))
            }
            _ => term.as_remainder().and_then(|(word, modulus)| Some((word, modulus.log2()?))),
        }
    }
}

fn is_zero_test(leave: Test<'_>) -> bool {
    leave.predicate == Predicate::Eq && leave.rhs.term.is(0)
}

/// How many divisions bring an unsigned value down to `last` or below.
fn steps_down<'a>(start: Term<'a>, last: Term<'a>, divisor: Z) -> Option<ExitCount<'a>> {
    let bits = start.bits;
    let Some(shift) = divisor.log2() else {
        // It takes more than j divisions just if the start is at least (last + 1)·divisor^j.
        let thresholds = std::iter::successors(Some(last.as_unsigned()? + 1), |&threshold| {
            checked_product(threshold, divisor)
        });
        let passed = thresholds
            .take_while(|&threshold| threshold <= Unsigned.max(bits))
            .map(|threshold| start.like(threshold).compare(Unsigned.at_most(), start));
        return Some(ExitCount::new(
            passed.fold(start.like(0), |count, passed| count + passed.zext(bits)),
        ));
    };
    // Line the highest bits up; one more shift is needed if that is not enough.
    let aligned = match last.as_unsigned() {
        Some(last) if let Some(kept) = (last + 1).log2() => {
            return Some(shifts_of(start.udiv_by(pow2(kept)).bit_length(), shift));
        }
        _ => start.bit_length().saturating_sub(last.bit_length()),
    };
    let is_short = last.compare(Unsigned.less(), start.shift_right(Unsigned, aligned));
    Some(shifts_of(aligned + is_short.zext(bits), shift).at_most(bits.div_ceil(shift).into()))
}

fn shifts_of(bits: Term<'_>, per_step: u32) -> ExitCount<'_> {
    ExitCount::new(bits.udiv_up(bits.like(per_step)))
}
