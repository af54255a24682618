//! Division, remainder and right shifts. A divisor of zero counts as one, so every term has a value.
//!
//! `for (p = a; p != a + 4·n; p += 4)` runs `4·n / 4` times. That is `n` only if `4·n` has not
//! wrapped, so a divisor moves into a sum only by way of the sum's lift.

use super::{Linear, Op, Term};
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z, pow2};

impl<'a> Term<'a> {
    pub(crate) fn udiv(self, divisor: Self) -> Self {
        match divisor.as_unsigned() {
            Some(divisor) => self.udiv_by(divisor),
            None => self.algebra.node(Op::Div(Unsigned), self.bits, &[self, divisor]),
        }
    }

    /// Divides by a constant, which may exceed the type.
    pub(crate) fn udiv_by(self, divisor: impl Into<Z>) -> Self {
        let divisor = divisor.into();
        if divisor <= 1 {
            return self;
        }
        if divisor > self.interval(Unsigned).hi {
            return self.like(0);
        }
        // The quotient is at least `divisor`, so the product of the two divisors fits the type.
        if let Some((dividend, first)) = self.as_quotient() {
            return dividend.udiv_by(first * divisor);
        }
        if let Some((narrow, Unsigned)) = self.as_extension() {
            return narrow.udiv_by(divisor).zext(self.bits);
        }
        let divisible =
            self.op == Op::Sum && self.addends().all(|(_, scale)| scale.modulo(divisor) == 0);
        match divisible.then(|| self.lift(Unsigned).floor_quotient(divisor)).flatten() {
            Some(quotient) => quotient.trunc(self.bits),
            None => self.algebra.node(Op::Div(Unsigned), self.bits, &[self, self.like(divisor)]),
        }
    }

    /// `self / divisor` rounded up. It cannot overflow.
    pub(crate) fn udiv_up(self, divisor: Self) -> Self {
        if let Some(divisor) = divisor.as_unsigned().filter(|&divisor| divisor > 0)
            && self.interval(Unsigned).hi + divisor - 1 <= Unsigned.max(self.bits)
        {
            return self.plus(divisor - 1).udiv_by(divisor);
        }
        let any = self.umin(self.like(1));
        (self - any).udiv(divisor) + any
    }

    /// An exact term divided by a constant and rounded down, if that divides every coefficient.
    pub(crate) fn floor_quotient(self, divisor: Z) -> Option<Self> {
        if divisor == 1 {
            return Some(self);
        }
        let mut quotient = Linear::new(self.constant.floor_div(divisor), EXACT);
        for (atom, scale) in self.addends() {
            if scale.modulo(divisor) != 0 {
                return None;
            }
            quotient.add_atom(atom, scale.floor_div(divisor));
        }
        Some(quotient.finish(self.algebra))
    }

    /// The dividend and divisor of an unsigned division by a constant.
    pub(crate) fn as_quotient(self) -> Option<(Self, Z)> {
        let [dividend, divisor] = self.operands_of(Op::Div(Unsigned))?;
        Some((dividend, divisor.as_unsigned()?))
    }

    /// The dividend and divisor of an unsigned remainder by a constant.
    pub(crate) fn as_remainder(self) -> Option<(Self, Z)> {
        let [dividend, divisor] = self.operands_of(Op::Rem(Unsigned))?;
        Some((dividend, divisor.as_unsigned()?))
    }

    pub(crate) fn urem(self, divisor: Self) -> Self {
        match divisor.as_unsigned() {
            Some(divisor) => self.urem_by(divisor),
            None => self.algebra.node(Op::Rem(Unsigned), self.bits, &[self, divisor]),
        }
    }

    /// The remainder by a constant, which may exceed the type.
    pub(crate) fn urem_by(self, divisor: impl Into<Z>) -> Self {
        let divisor = divisor.into();
        if divisor <= 1 {
            return self.like(0);
        }
        if divisor > self.interval(Unsigned).hi {
            return self;
        }
        let dividend = divisor.log2().map_or(self, |low_bits| self.without_high_bits(low_bits));
        if divisor > dividend.interval(Unsigned).hi {
            return dividend;
        }
        if let Some((narrow, Unsigned)) = dividend.as_extension() {
            return narrow.urem_by(divisor).zext(self.bits);
        }
        self.algebra.node(Op::Rem(Unsigned), self.bits, &[dividend, self.like(divisor)])
    }

    /// A simpler term with the same low bits.
    fn without_high_bits(self, low_bits: u32) -> Self {
        let modulus = pow2(low_bits);
        let mut sum = Linear::new(self.constant, self.bits);
        for (atom, scale) in self.addends() {
            let mask = atom.operands.first().and_then(|first| first.as_signed());
            match atom.as_remainder() {
                Some((inner, divisor)) if divisor.modulo(modulus) == 0 => sum.add(inner, scale),
                _ if atom.op == Op::Or && mask.is_some_and(|mask| (!mask).modulo(modulus) == 0) => {
                    sum.constant -= scale;
                }
                _ => sum.add_atom(atom, scale % modulus),
            }
        }
        sum.constant = sum.constant.modulo(modulus);
        sum.addends.retain(|(atom, scale)| atom.zeros + scale.trailing_zeros() < low_bits);
        sum.finish(self.algebra)
    }

    pub(crate) fn div(self, sign: Signedness, divisor: Self) -> Self {
        match divisor.as_signed() {
            _ if self.divides_as_unsigned(sign, divisor) => self.udiv(divisor),
            Some(Z::ZERO | Z::ONE) => self,
            Some(Z::MINUS_ONE) => -self,
            _ => self.algebra.node(Op::Div(Signed), self.bits, &[self, divisor]),
        }
    }

    pub(crate) fn rem(self, sign: Signedness, divisor: Self) -> Self {
        if self.divides_as_unsigned(sign, divisor) {
            return self.urem(divisor);
        }
        self.algebra.node(Op::Rem(Signed), self.bits, &[self, divisor])
    }

    fn divides_as_unsigned(self, sign: Signedness, divisor: Self) -> bool {
        sign == Unsigned || (self.is_non_negative() && divisor.is_non_negative())
    }

    /// A right shift. An amount of the width or more leaves only the fill.
    pub(crate) fn shift_right(self, sign: Signedness, amount: Self) -> Self {
        let sign = if self.is_non_negative() { Unsigned } else { sign };
        let Some(amount) = amount.as_unsigned() else {
            return self.algebra.node(Op::ShiftRight(sign), self.bits, &[self, amount]);
        };
        let amount = amount.min(self.bits.into()).as_u32();
        match (sign, self.as_signed_shift(), self.as_extension()) {
            _ if amount == 0 => self,
            (Unsigned, ..) => self.udiv_by(pow2(amount)),
            (Signed, Some((inner, first)), _) => inner.signed_shift_by(first + amount),
            (Signed, _, Some((narrow, Signed))) => {
                narrow.signed_shift_by(amount).resize(Signed, self.bits)
            }
            (Signed, ..) => self.signed_shift_by(amount),
        }
    }

    fn signed_shift_by(self, amount: u32) -> Self {
        let amount = amount.min(self.bits - 1);
        if amount == 0 {
            return self;
        }
        // Shifting up and down again is how compilers write an extension in place.
        if self.op == Op::Sum
            && self.zeros >= amount
            && let Some(quotient) = self.unwrapped(Signed).floor_quotient(pow2(amount))
        {
            return quotient.trunc(self.bits - amount).resize(Signed, self.bits);
        }
        self.algebra.node(Op::ShiftRight(Signed), self.bits, &[self, self.like(amount)])
    }

    /// The operand and amount of an arithmetic shift by a constant.
    pub(crate) fn as_signed_shift(self) -> Option<(Self, u32)> {
        let [value, amount] = self.operands_of(Op::ShiftRight(Signed))?;
        Some((value, amount.as_unsigned()?.as_u32()))
    }
}
