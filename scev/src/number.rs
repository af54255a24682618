//! The integers that the analysis computes with.

use chrec_ir::{Int, Predicate};

/// Wide enough for the exact sum or product of any two values that we track.
pub(crate) type Z = ethnum::I256;

/// The widest integer type that the analysis tracks.
pub const MAX_BITS: u32 = 128;

/// The "width" of terms that are read over the integers and never wrap.
pub(crate) const EXACT: u32 = 256;

/// 2^n − 1 for each width. Wide shifts are slow.
static ONES: [u128; MAX_BITS as usize + 1] = {
    let (mut ones, mut bits) = ([0; _], 1);
    while bits < ones.len() {
        ones[bits] = ones[bits - 1] << 1 | 1;
        bits += 1;
    }
    ones
};

/// How a bit pattern is read as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// From 0 to 2^n − 1.
    Unsigned,
    /// In two's complement.
    Signed,
}
pub(crate) use Signedness::{Signed, Unsigned};

impl Signedness {
    /// How a predicate reads its operands; an equality counts as unsigned.
    pub fn of(predicate: Predicate) -> Self {
        if predicate.is_signed() { Signed } else { Unsigned }
    }

    pub(crate) fn other(self) -> Self {
        if self == Signed { Unsigned } else { Signed }
    }

    #[inline]
    pub(crate) fn min(self, bits: u32) -> Z {
        if self == Signed { !self.max(bits) } else { Z::ZERO }
    }

    #[inline]
    pub(crate) fn max(self, bits: u32) -> Z {
        ONES[bits as usize - usize::from(self == Signed)].into()
    }

    /// The integer that the low `bits` bits of `value` stand for.
    #[inline]
    pub(crate) fn read(self, value: Z, bits: u32) -> Z {
        let Some(&ones) = ONES.get(bits as usize) else { return value };
        let low = value.as_u128() & ones;
        match self {
            Signed => Z::new(if low > ones >> 1 { low | !ones } else { low }.cast_signed()),
            Unsigned => low.into(),
        }
    }

    pub(crate) fn less(self) -> Predicate {
        Predicate::Ult.with_signedness(self == Signed)
    }

    pub(crate) fn at_most(self) -> Predicate {
        Predicate::Ule.with_signedness(self == Signed)
    }
}

#[inline]
pub(crate) fn pow2(exponent: u32) -> Z {
    ONES.get(exponent as usize).map_or_else(|| Z::ONE << exponent, |&ones| Z::from(ones) + 1)
}

/// The exponent of a power of two.
#[inline]
pub(crate) fn log2(value: Z) -> Option<u32> {
    (value > 0 && value & (value - 1) == 0).then(|| value.trailing_zeros())
}

/// How many bits the absolute value needs.
#[inline]
pub(crate) fn magnitude(value: Z) -> u32 {
    match small(value) {
        Some(value) => 64 - value.unsigned_abs().leading_zeros(),
        None => 256 - value.unsigned_abs().leading_zeros(),
    }
}

#[inline]
fn small(value: Z) -> Option<i64> {
    let low = value.as_i64();
    (Z::from(low) == value).then_some(low)
}

/// The product, unless it would come near the limits of [`Z`].
#[inline(always)]
pub(crate) fn checked_product(a: Z, b: Z) -> Option<Z> {
    match (small(a), small(b)) {
        (Some(a), Some(b)) => Some(Z::new(i128::from(a) * i128::from(b))),
        _ => large_product(a, b),
    }
}

#[inline(never)]
fn large_product(a: Z, b: Z) -> Option<Z> {
    match (small(a), small(b)) {
        (Some(1), _) => Some(b),
        (_, Some(1)) => Some(a),
        (_, Some(-1)) => Some(a.wrapping_neg()),
        _ => (magnitude(a) + magnitude(b) <= 248).then(|| a.wrapping_mul(b)),
    }
}

/// The product modulo 2^256.
#[inline]
pub(crate) fn product(a: Z, b: Z) -> Z {
    checked_product(a, b).unwrap_or_else(|| a.wrapping_mul(b))
}

/// Rounds down. The divisor is positive.
#[inline]
pub(crate) fn floor_div(a: Z, b: Z) -> Z {
    match (small(a), small(b)) {
        (_, Some(1)) => a,
        (Some(a), Some(b)) => a.div_euclid(b).into(),
        _ => log2(b).map_or_else(|| a.div_euclid(b), |shift| a >> shift),
    }
}

/// Rounds up. The divisor is positive.
#[inline]
pub(crate) fn ceil_div(a: Z, b: Z) -> Z {
    -floor_div(-a, b)
}

/// The remainder in `0..b`.
#[inline]
pub(crate) fn modulo(a: Z, b: Z) -> Z {
    a - product(floor_div(a, b), b)
}

pub(crate) fn gcd(a: Z, b: Z) -> Z {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b != 0 {
        (a, b) = (b, modulo(a, b));
    }
    a
}

/// The inverse of an odd number modulo 2^128. Newton's step doubles the number of right bits, and
/// an odd number is its own inverse modulo 8.
pub(crate) fn odd_inverse(odd: Z) -> Z {
    let odd = odd.as_u128();
    let improve = |x: u128, _| x.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(x)));
    (0..6).fold(odd, improve).into()
}

/// `n` choose `k`, for small arguments.
pub(crate) fn binomial(n: impl Into<Z>, k: u32) -> Z {
    let n = n.into();
    (0..k).fold(Z::ONE, |so_far, i| so_far * (n - Z::from(i)) / Z::from(i + 1))
}

pub(crate) fn from_int(int: &Int) -> Option<Z> {
    int.to_i128().filter(|_| int.bits() <= MAX_BITS).map(Z::new)
}

pub(crate) fn to_int(value: Z, bits: u32) -> Int {
    Int::new(bits, value.as_u128())
}
