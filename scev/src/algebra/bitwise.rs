//! Operations on bits. Those that are arithmetic in disguise become arithmetic.
//!
//! Compilers write `2·i + 1` as `(i << 1) | 1`, and `n - n % 4` as `n & -4`. Left so, a counter
//! would vanish behind an operator that no solver understands. An "or" of terms that share no bit has
//! no carry, and so is their sum; a mask of adjacent bits is a quotient, a remainder and a multiple.

use super::{Op, Term};
use crate::number::{Signed, Unsigned, Z, odd_inverse, pow2};

impl<'a> Term<'a> {
    pub(crate) fn and(self, other: Self) -> Self {
        let (first, second) = self.in_order(other);
        let Some(mask) = first.as_unsigned() else { return self.idempotent(Op::And, other) };
        // Bits that cannot be set in the operand may be taken into the mask or left out.
        let reach = pow2(second.interval(Unsigned).hi.magnitude());
        let mask = mask & (reach - 1) & -pow2(second.zeros);
        if mask == 0 {
            return self.like(0);
        }
        let lowest = if mask.trailing_zeros() == second.zeros {
            Z::ONE
        } else {
            pow2(mask.trailing_zeros())
        };
        let end = mask + pow2(mask.trailing_zeros());
        match end.log2() {
            Some(_) => second.udiv_by(lowest).urem_by(end / lowest).times(lowest),
            None => self.like(mask).idempotent(Op::And, second),
        }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        let (first, second) = self.in_order(other);
        match first.is(-1) {
            true => first,
            false if self.shares_no_bit(other) => self + other,
            false => first.idempotent(Op::Or, second),
        }
    }

    pub(crate) fn xor(self, other: Self) -> Self {
        let (first, second) = self.in_order(other);
        let covers = |mask: Z| (mask + 1).log2().is_some() && second.interval(Unsigned).hi <= mask;
        let cancelled = |a: Self, b: Self| match a.operands_of(Op::Xor)? {
            [x, y] | [y, x] if x == b => Some(y),
            _ => None,
        };
        if self == other {
            self.like(0)
        } else if self.bits == 1
            || self.shares_no_bit(other)
            || first.as_signed() == Some(Signed.min(self.bits))
        {
            self + other
        } else if first.as_unsigned().is_some_and(covers) {
            first - second
        } else {
            let xor = || self.algebra.node(Op::Xor, self.bits, &[first, second]);
            cancelled(self, other).or_else(|| cancelled(other, self)).unwrap_or_else(xor)
        }
    }

    /// An operation on this term alone.
    pub(crate) fn unary(self, op: Op) -> Self {
        self.algebra.node(op, self.bits, &[self])
    }

    /// `self << amount`; zero if the amount is the width or more.
    pub(crate) fn shift_left(self, amount: Self) -> Self {
        self * amount.unary(Op::Pow2)
    }

    /// The position of the highest set bit, counted from 1; 0 for zero.
    pub(crate) fn bit_length(self) -> Self {
        self.like(self.bits) - self.unary(Op::LeadingZeros)
    }

    /// `step · n` as a shift amount for terms like this one, stopping at the width.
    pub(crate) fn shift_amount(self, step: u32, n: Self) -> Self {
        let wide = n.bits.max(8);
        let steps = n.zext(wide).umin(self.algebra.constant(self.bits.div_ceil(step), wide));
        let amount = steps.times(step);
        let fits = amount.interval(Unsigned).hi <= Unsigned.max(self.bits);
        if fits { amount } else { amount.umin(amount.like(self.bits)) }.zext(self.bits)
    }

    /// `1 + self + self² + …`, `n` addends in all.
    pub(crate) fn geometric_sum(self, n: Self) -> Self {
        let general = || self.algebra.node(Op::GeometricSum, self.bits, &[self, n]);
        let Some(ratio) = self.as_unsigned() else { return general() };
        match ratio.log2() {
            Some(0) => n.zext(self.bits),
            _ if self.is(-1) => n.zext(n.bits.max(2)).urem_by(2).zext(self.bits),
            // (rⁿ − 1) / (r − 1), and the divisor is odd.
            Some(shift) => self
                .shift_amount(shift, n)
                .unary(Op::Pow2)
                .plus(-1)
                .times(odd_inverse(ratio - 1, self.bits)),
            None => general(),
        }
    }

    fn shares_no_bit(self, other: Self) -> bool {
        let below = |low: Self, high: Self| low.interval(Unsigned).hi < pow2(high.zeros);
        below(self, other) || below(other, self)
    }

    fn idempotent(self, op: Op, other: Self) -> Self {
        let (first, second) = self.in_order(other);
        let absorbs = |outer: Self, inner: Self| {
            outer == inner || (outer.op == op && outer.operands.contains(&inner))
        };
        match (absorbs(first, second), absorbs(second, first)) {
            (true, _) => first,
            (_, true) => second,
            _ => self.algebra.node(op, self.bits, &[first, second]),
        }
    }

    /// The two in canonical order, which puts a constant first.
    pub(super) fn in_order(self, other: Self) -> (Self, Self) {
        let key = |term: Self| (!term.is_const(), term.order());
        if key(self) <= key(other) { (self, other) } else { (other, self) }
    }
}
