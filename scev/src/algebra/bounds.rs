//! The range and the known low zeros of a node, from those of its operands.
//!
//! If `%x` is an `i8`, then `zext(x) /u 4` lies in `0..=63`, whatever `%x` is. Each operation here is
//! monotone in each operand, or is bounded by one that is, so the ends of the operands' ranges give
//! the ends of its own.

use super::{Op, Term};
use crate::interval::Interval;
use crate::number::{Signed, Unsigned, Z, pow2};

impl Term<'_> {
    /// The range of a term that is no leaf, where its operands have these.
    pub(crate) fn range_given(self, ranges: &[Interval]) -> Interval {
        let add = |sum, (&(_, scale), range): (_, &Interval)| sum + range.scaled(scale);
        let range = match self.op {
            Op::Sum => self.addends.iter().zip(ranges).fold(Interval::point(self.constant), add),
            op => range(op, self.bits, self.operands, |position| ranges[position]),
        };
        range.wrapped(self.bits)
    }
}

/// The range of any operation but a sum, where `of` gives those of the operands.
pub(super) fn range(
    op: Op,
    bits: u32,
    operands: &[Term<'_>],
    of: impl Fn(usize) -> Interval,
) -> Interval {
    let read = |position: usize, sign| of(position).read(sign, operands[position].bits);
    let unsigned = |position| read(position, Unsigned);
    let extremum = |sign, pick: fn(Z, Z) -> Z| {
        let ranges = (0..operands.len()).map(|position| read(position, sign));
        ranges
            .reduce(|a, b| Interval::new(pick(a.lo, b.lo), pick(a.hi, b.hi)))
            .unwrap_or(Interval::ANY)
    };
    let amount = |position| {
        let clamp = |amount: Z| amount.min(bits.into()).as_u32();
        (clamp(unsigned(position).lo), clamp(unsigned(position).hi))
    };
    match op {
        // Both factors must be the same representatives of their residues, for the sign to be known.
        Op::Product if matches!(*operands, [a, b] if a == b) => {
            let square = of(0) * of(0);
            Interval { lo: square.lo.max(Z::ZERO), ..square }
        }
        Op::Product => (1..operands.len()).fold(of(0), |product, position| product * of(position)),
        Op::Trunc => of(0),
        Op::Extend(sign) => aligned(read(0, sign), operands[0].zeros),
        Op::Div(sign) => quotient(read(0, sign), read(1, sign)),
        Op::Rem(sign) => remainder(read(0, sign), read(1, sign)),
        Op::Extremum(kind) => extremum(kind.sign, if kind.is_max { Z::max } else { Z::min }),
        Op::SequentialMin => extremum(Unsigned, Z::min),
        Op::And => Interval::new(0, unsigned(0).hi.min(unsigned(1).hi)),
        Op::Or | Op::Xor => {
            let lo = if op == Op::Or { unsigned(0).lo.max(unsigned(1).lo) } else { Z::ZERO };
            Interval::new(lo, pow2((unsigned(0).hi | unsigned(1).hi).magnitude()) - 1)
        }
        Op::Pow2 => match amount(0) {
            (least, most) if most < bits => Interval::new(pow2(least), pow2(most)),
            _ => Interval::new(0, pow2(bits - 1)),
        },
        Op::ShiftRight(sign) => {
            let (Interval { lo, hi }, (least, most)) = (read(0, sign), amount(1));
            Interval::new((lo >> least).min(lo >> most), (hi >> least).max(hi >> most))
        }
        Op::LeadingZeros => {
            Interval::new(bits - unsigned(0).hi.magnitude(), bits - unsigned(0).lo.magnitude())
        }
        Op::TrailingZeros if unsigned(0).lo > 0 => Interval::new(0, unsigned(0).hi.magnitude() - 1),
        Op::TrailingZeros => Interval::new(operands[0].zeros, bits),
        Op::PopCount => Interval::new(unsigned(0).lo > 0, unsigned(0).hi.magnitude()),
        Op::SquareRoot => {
            Interval::new(unsigned(0).lo.as_u128().isqrt(), unsigned(0).hi.as_u128().isqrt())
        }
        Op::Select => {
            let hull = |sign| read(1, sign).hull(read(2, sign));
            std::cmp::min_by_key(hull(Signed), hull(Unsigned), |hull| hull.hi - hull.lo)
        }
        _ => Interval::ANY,
    }
}

pub(super) fn zeros(op: Op, operands: &[Term<'_>]) -> u32 {
    let of_operands = operands.iter().map(|operand| operand.zeros);
    match op {
        Op::Product => of_operands.sum(),
        Op::And => of_operands.max().unwrap_or(0),
        Op::Select => of_operands.skip(1).min().unwrap_or(0),
        Op::Trunc
        | Op::Extend(_)
        | Op::Extremum(_)
        | Op::SequentialMin
        | Op::Or
        | Op::Xor
        | Op::Rem(_) => of_operands.min().unwrap_or(0),
        _ => 0,
    }
}

/// Drops the ends that lack the known low zeros.
fn aligned(range: Interval, zeros: u32) -> Interval {
    if zeros == 0 {
        range
    } else {
        range.meet(Interval::new(-(-range.lo >> zeros << zeros), range.hi >> zeros << zeros))
    }
}

fn quotient(dividend: Interval, divisor: Interval) -> Interval {
    if divisor.lo < 0 {
        let largest = dividend.lo.abs().max(dividend.hi.abs());
        return Interval::new(-largest, largest);
    }
    let toward_zero = |a: Z, b: Z| a.abs().floor_div(b.max(Z::ONE)) * a.signum();
    let by = |b| Interval::new(toward_zero(dividend.lo, b), toward_zero(dividend.hi, b));
    by(divisor.lo).hull(by(divisor.hi))
}

fn remainder(dividend: Interval, divisor: Interval) -> Interval {
    let largest = divisor.lo.abs().max(divisor.hi.abs()).max(Z::ONE) - 1;
    Interval::new(dividend.lo.clamp(-largest, Z::ZERO), dividend.hi.clamp(Z::ZERO, largest))
}
