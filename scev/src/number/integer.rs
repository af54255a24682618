//! An integer of 256 bits that costs little more than one of 128.
//!
//! Nearly every number in a program fits 65 bits, but the exact sum or product of two `i128` values
//! does not fit an `i128`. So a [`Z`] is an `i128` while it is below 2^125 in size, where no sum can
//! overflow, and otherwise names an entry of [`wide`]. Every operation tries the first form, and
//! falls back on `I256`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr};
use std::ops::{Sub, SubAssign};

use ethnum::I256;

use super::wide;

/// An integer modulo 2^256. Its users keep it far from that limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Z {
    /// The upper word of a small number; else a tag, which has the number's sign.
    high: i64,
    /// The lower word of a small number; else its position in the table.
    low: u64,
}

const WIDE: i64 = 1 << 62;
/// Intervals are often unbounded, so the number that stands for infinity has a tag of its own.
const INFINITE: i64 = WIDE + 1;
const BEYOND_INFINITE: i64 = WIDE + 2;
const INFINITE_VALUE: I256 = I256::from_words(1 << 122, 0);

impl Z {
    pub(crate) const ZERO: Self = Self::small(0);
    pub(crate) const ONE: Self = Self::small(1);
    pub(crate) const MINUS_ONE: Self = Self::small(-1);
    /// 2^250, which is more than any bound that says something.
    pub(crate) const INFINITY: Self = Self { high: INFINITE, low: 0 };
    pub(crate) const NEG_INFINITY: Self = Self { high: -INFINITE, low: 0 };

    /// A number that is below 2^125 in size.
    #[inline(always)]
    pub(crate) const fn small(bits: i128) -> Self {
        Self { high: (bits >> 64) as i64, low: bits as u64 }
    }

    #[inline(always)]
    const fn bits(self) -> i128 {
        (self.high as i128) << 64 | self.low as i128
    }

    /// Zero for a small number.
    #[inline(always)]
    fn excess(self) -> u64 {
        self.high.wrapping_add(1 << 61).cast_unsigned() >> 62
    }

    #[inline(always)]
    pub(crate) fn is_small(self) -> bool {
        self.excess() == 0
    }

    #[inline(always)]
    pub(crate) fn small_pair(a: Self, b: Self) -> Option<(i128, i128)> {
        (a.excess() | b.excess() == 0).then(|| (a.bits(), b.bits()))
    }

    #[inline(always)]
    pub(crate) fn to_i64(self) -> Option<i64> {
        let low = self.low.cast_signed();
        (low >> 63 == self.high).then_some(low)
    }

    /// The low 128 bits.
    #[inline(always)]
    pub(crate) fn as_i128(self) -> i128 {
        if self.is_small() { self.bits() } else { self.low_bits_of_wide() }
    }

    #[inline(always)]
    pub(crate) fn as_u128(self) -> u128 {
        self.as_i128().cast_unsigned()
    }

    #[inline]
    pub(crate) fn as_u32(self) -> u32 {
        self.as_i128() as u32
    }

    pub(crate) fn to_u128(self) -> Option<u128> {
        (self >= 0 && self.magnitude() <= 128).then(|| self.as_u128())
    }

    #[cold]
    fn low_bits_of_wide(self) -> i128 {
        self.widened().as_i128()
    }

    fn widened(self) -> I256 {
        match self {
            _ if self.is_small() => I256::new(self.bits()),
            Self::INFINITY => INFINITE_VALUE,
            Self::NEG_INFINITY => -INFINITE_VALUE,
            _ => wide::load(self.low),
        }
    }

    #[cold]
    fn narrowed(value: I256) -> Self {
        let small = Self::small(value.as_i128());
        match value {
            _ if small.is_small() && value == small.bits() => small,
            INFINITE_VALUE => Self::INFINITY,
            _ if value == -INFINITE_VALUE => Self::NEG_INFINITY,
            _ => {
                let is_finite = -INFINITE_VALUE < value && value < INFINITE_VALUE;
                let tag = if is_finite { WIDE } else { BEYOND_INFINITE };
                Self { high: if value < 0 { -tag } else { tag }, low: wide::store(value) }
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn widely(self, other: Self, operation: fn(I256, I256) -> I256) -> Self {
        Self::narrowed(operation(self.widened(), other.widened()))
    }

    /// An operation that cannot overflow an `i128` if both operands are small.
    #[inline(always)]
    fn combined(
        self,
        other: Self,
        small: impl FnOnce(i128, i128) -> i128,
        wide: fn(I256, I256) -> I256,
    ) -> Self {
        let result = Self::small(small(self.bits(), other.bits()));
        match self.excess() | other.excess() | result.excess() {
            0 => result,
            _ => self.widely(other, wide),
        }
    }

    #[inline]
    pub(crate) fn abs(self) -> Self {
        if self < 0 { -self } else { self }
    }

    #[inline]
    pub(crate) fn signum(self) -> Self {
        Self::small(i128::from(self > 0) - i128::from(self < 0))
    }

    /// 256, for zero.
    #[inline]
    pub(crate) fn trailing_zeros(self) -> u32 {
        match self.is_small() && self.low != 0 {
            true => self.low.trailing_zeros(),
            false if self == 0 => 256,
            false => self.long_trailing_zeros(),
        }
    }

    #[cold]
    fn long_trailing_zeros(self) -> u32 {
        self.widened().trailing_zeros()
    }

    /// How many bits the absolute value needs.
    #[inline]
    pub(crate) fn magnitude(self) -> u32 {
        match self.to_i64() {
            Some(small) => 64 - small.unsigned_abs().leading_zeros(),
            None => self.large_magnitude(),
        }
    }

    fn large_magnitude(self) -> u32 {
        match self.is_small() {
            true => 128 - self.bits().unsigned_abs().leading_zeros(),
            false => 256 - self.widened().unsigned_abs().leading_zeros(),
        }
    }

    #[inline(never)]
    fn large_product(self, other: Self) -> Self {
        match self.bits().checked_mul(other.bits()) {
            Some(product) if self.is_small() && other.is_small() => product.into(),
            _ => self.widely(other, I256::wrapping_mul),
        }
    }

    /// Rounds down. The divisor is positive.
    #[inline]
    pub(crate) fn floor_div(self, divisor: Self) -> Self {
        if divisor == 1 { self } else { self.long_floor_div(divisor) }
    }

    fn long_floor_div(self, divisor: Self) -> Self {
        match (self.to_i64(), divisor.to_i64()) {
            (Some(a), Some(b)) => a.div_euclid(b).into(),
            _ if let Some(shift) = divisor.log2() => self >> shift,
            _ if self.is_small() && divisor.is_small() => {
                self.bits().div_euclid(divisor.bits()).into()
            }
            _ => self.widely(divisor, I256::div_euclid),
        }
    }

    /// Rounds up. The divisor is positive.
    #[inline]
    pub(crate) fn ceil_div(self, divisor: Self) -> Self {
        if divisor == 1 { self } else { -(-self).long_floor_div(divisor) }
    }

    /// The remainder in `0..divisor`.
    pub(crate) fn modulo(self, divisor: Self) -> Self {
        self - self.floor_div(divisor) * divisor
    }

    /// The exponent of a power of two.
    #[inline]
    pub(crate) fn log2(self) -> Option<u32> {
        let zeros = self.trailing_zeros();
        (self > 0 && self.magnitude() == zeros + 1).then_some(zeros)
    }

    #[inline(always)]
    pub(crate) fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }

    #[cold]
    fn compare_wide(self, other: Self) -> Ordering {
        self.widened().cmp(&other.widened())
    }

    /// Tags are ordered like their numbers, so only a position in the table can mislead.
    #[inline(always)]
    fn is_in_table(self) -> bool {
        !self.is_small() && self.high & 1 == 0
    }
}

impl Ord for Z {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        if other.is_in_table() { self.compare_wide(*other) } else { self.bits().cmp(&other.bits()) }
    }
}

/// The operators are spelt out because each then compiles to a subtraction and one branch.
impl PartialOrd for Z {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        if other.is_in_table() {
            self.compare_wide(*other).is_lt()
        } else {
            self.bits() < other.bits()
        }
    }

    #[inline(always)]
    fn gt(&self, other: &Self) -> bool {
        other.lt(self)
    }

    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        !other.lt(self)
    }

    #[inline(always)]
    fn ge(&self, other: &Self) -> bool {
        !self.lt(other)
    }
}

impl PartialEq<i32> for Z {
    #[inline(always)]
    fn eq(&self, other: &i32) -> bool {
        *self == Self::from(*other)
    }
}

impl PartialOrd<i32> for Z {
    #[inline(always)]
    fn partial_cmp(&self, other: &i32) -> Option<Ordering> {
        Some(self.bits().cmp(&i128::from(*other)))
    }
}

macro_rules! from_small {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Z {
            #[inline(always)]
            fn from(value: $ty) -> Self {
                Self::small(value.into())
            }
        }
    )*};
}
from_small!(bool, i32, u32, i64, u64);

impl From<i128> for Z {
    #[inline(always)]
    fn from(value: i128) -> Self {
        let small = Self::small(value);
        if small.is_small() { small } else { Self::narrowed(value.into()) }
    }
}

impl From<u128> for Z {
    #[inline(always)]
    fn from(value: u128) -> Self {
        if value >> 125 == 0 {
            Self::small(value.cast_signed())
        } else {
            Self::narrowed(value.into())
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $body:expr;)*) => {$(
        impl $trait for Z {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let body: fn(Self, Self) -> Self = $body;
                body(self, other)
            }
        }

        impl $trait<i32> for Z {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: i32) -> Self {
                self.$method(Self::from(other))
            }
        }
    )*};
}
operators! {
    Add add |a, b| a.combined(b, i128::wrapping_add, I256::wrapping_add);
    Sub sub |a, b| a.combined(b, i128::wrapping_sub, I256::wrapping_sub);
    BitAnd bitand |a, b| a.combined(b, i128::bitand, I256::bitand);
    BitOr bitor |a, b| a.combined(b, i128::bitor, I256::bitor);
    BitXor bitxor |a, b| a.combined(b, i128::bitxor, I256::bitxor);
    Mul mul |a, b| match (a.to_i64(), b.to_i64()) {
        (Some(a), Some(b)) => (i128::from(a) * i128::from(b)).into(),
        _ => a.large_product(b),
    };
    Div div |a, b| a.abs().floor_div(b.abs()) * a.signum() * b.signum();
    Rem rem |a, b| a.abs().modulo(b.abs()) * a.signum();
}

impl AddAssign for Z {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Z {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Neg for Z {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        match self.high.unsigned_abs() == INFINITE.cast_unsigned() {
            true => Self { high: -self.high, low: 0 },
            false => Self::ZERO - self,
        }
    }
}

impl Not for Z {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self::MINUS_ONE - self
    }
}

impl Shl<u32> for Z {
    type Output = Self;

    #[inline]
    fn shl(self, amount: u32) -> Self {
        match self.magnitude() + amount < 125 {
            true => Self::small(self.bits() << amount),
            false => self.widely(amount.into(), |value, amount| value << amount.as_u32()),
        }
    }
}

impl Shr<u32> for Z {
    type Output = Self;

    #[inline]
    fn shr(self, amount: u32) -> Self {
        match self.is_small() {
            true => Self::small(self.bits() >> amount.min(127)),
            false => self.widely(amount.into(), |value, amount| value >> amount.as_u32()),
        }
    }
}

impl fmt::Debug for Z {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.widened().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers on both sides of each size at which an operation changes its method.
    fn samples() -> Vec<I256> {
        let powers = [0, 1, 31, 62, 63, 64, 65, 123, 124, 125, 126, 127, 128, 129, 200, 250];
        let around = |power: u32| (-2..=2).map(move |offset| (I256::ONE << power) + offset);
        powers.into_iter().flat_map(around).flat_map(|value| [value, -value]).collect()
    }

    #[test]
    fn arithmetic_agrees_with_256_bits() {
        let _lease = wide::Lease::new();
        for a in samples() {
            let x = Z::narrowed(a);
            let is = |found: Z, wanted: I256| assert_eq!(found, Z::narrowed(wanted), "of {a}");
            is(-x, -a);
            is(!x, !a);
            is(x.abs(), a.abs());
            assert_eq!(x.as_i128(), a.as_i128());
            assert_eq!(x.to_u128(), a.try_into().ok());
            assert_eq!(x.trailing_zeros(), a.trailing_zeros());
            assert_eq!(x.magnitude(), 256 - a.abs().leading_zeros());
            assert_eq!(x.log2().is_some(), a > 0 && a.count_ones() == 1);
            for amount in [0, 1, 63, 64, 124, 128] {
                is(x << amount, a << amount);
                is(x >> amount, a >> amount);
            }
            for b in samples() {
                let y = Z::narrowed(b);
                assert_eq!((x.cmp(&y), x < y, x <= y, x == y), (a.cmp(&b), a < b, a <= b, a == b));
                is(x + y, a + b);
                is(x - y, a - b);
                is(x * y, a.wrapping_mul(b));
                is(x & y, a & b);
                is(x | y, a | b);
                is(x ^ y, a ^ b);
                if b > 0 {
                    is(x.floor_div(y), a.div_euclid(b));
                    is(x.ceil_div(y), -(-a).div_euclid(b));
                    is(x.modulo(y), a.rem_euclid(b));
                }
                if b != 0 {
                    is(x / y, a / b);
                    is(x % y, a % b);
                }
            }
        }
    }
}
