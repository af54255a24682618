//! The integers that the analysis computes with, and the two ways to read bits as one.
//!
//! The 8 bits `0xff` stand for 255 if they are read as unsigned, and for -1 if as signed. Either
//! integer wraps back to the same bits.

mod integer;
mod wide;

use chrec_ir::{Int, Predicate};

pub(crate) use integer::Z;
pub(crate) use wide::Lease;

/// The widest integer type that the analysis tracks.
pub const MAX_BITS: u32 = 128;

/// The "width" of terms that are read over the integers and never wrap.
pub(crate) const EXACT: u32 = 256;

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

    /// The least integer of the width.
    #[inline]
    pub(crate) fn min(self, bits: u32) -> Z {
        match self {
            Unsigned => Z::ZERO,
            Signed if bits <= 64 => (i64::MIN >> (64 - bits)).into(),
            Signed => -pow2(bits - 1),
        }
    }

    /// The greatest integer of the width.
    #[inline]
    pub(crate) fn max(self, bits: u32) -> Z {
        if bits <= 64 { self.short_max(bits).into() } else { self.long_max(bits) }
    }

    /// The same, for at most 64 bits.
    #[inline(always)]
    pub(crate) fn short_max(self, bits: u32) -> u64 {
        u64::MAX >> (64 - bits) >> u32::from(self == Signed)
    }

    #[cold]
    fn long_max(self, bits: u32) -> Z {
        (ones(bits) >> u32::from(self == Signed)).into()
    }

    /// The integer that the low `bits` bits of `value` stand for.
    #[inline]
    pub(crate) fn read(self, value: Z, bits: u32) -> Z {
        if bits == EXACT { value } else { self.read_word(value.as_u128(), bits) }
    }

    #[inline]
    pub(crate) fn read_word(self, word: u128, bits: u32) -> Z {
        match bits {
            ..=64 => Z::small(self.read_short(word as u64, bits)),
            _ => self.read_long_word(word, bits),
        }
    }

    /// The same, for at most 64 bits.
    #[inline(always)]
    pub(crate) fn read_short(self, word: u64, bits: u32) -> i128 {
        let top = word << (64 - bits);
        match self {
            Signed => (top.cast_signed() >> (64 - bits)).into(),
            Unsigned => (top >> (64 - bits)).into(),
        }
    }

    #[cold]
    fn read_long_word(self, word: u128, bits: u32) -> Z {
        let top = word << (128 - bits);
        match self {
            Signed => (top.cast_signed() >> (128 - bits)).into(),
            Unsigned => (top >> (128 - bits)).into(),
        }
    }

    pub(crate) fn less(self) -> Predicate {
        Predicate::Ult.with_signedness(self == Signed)
    }

    pub(crate) fn at_most(self) -> Predicate {
        Predicate::Ule.with_signedness(self == Signed)
    }
}

/// 2^`count` − 1, for a count from 1 to 128.
#[inline(always)]
pub(crate) fn ones(count: u32) -> u128 {
    if count <= 64 { (u64::MAX >> (64 - count)).into() } else { u128::MAX >> (128 - count) }
}

#[inline]
pub(crate) fn pow2(exponent: u32) -> Z {
    if exponent < 64 { (1u64 << exponent).into() } else { Z::ONE << exponent }
}

/// The product, unless it is so large that no type could hold it, with room to spare.
#[inline]
pub(crate) fn checked_product(a: Z, b: Z) -> Option<Z> {
    (a.magnitude() + b.magnitude() <= MAX_BITS + 8).then(|| a * b)
}

pub(crate) fn gcd(a: Z, b: Z) -> Z {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b != 0 {
        (a, b) = (b, a.modulo(b));
    }
    a
}

/// The inverse of an odd number modulo 2^`bits`. Newton's step doubles the number of right bits,
/// and an odd number is its own inverse modulo 8.
pub(crate) fn odd_inverse(odd: Z, bits: u32) -> Z {
    let odd = odd.as_u128();
    let improve = |x: u128, _| x.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(x)));
    Signed.read_word((0..6).fold(odd, improve), bits)
}

/// `n` choose `k`, for small arguments.
pub(crate) fn binomial(n: impl Into<Z>, k: u32) -> Z {
    let n = n.into();
    (0..k).fold(Z::ONE, |so_far, i| so_far * (n - Z::from(i)) / Z::from(i + 1))
}

/// The signed value of a constant that is not too wide.
#[inline]
pub(crate) fn from_int(int: &Int) -> Option<Z> {
    int.to_i128().filter(|_| int.bits() <= MAX_BITS).map(Z::from)
}

pub(crate) fn to_int(value: Z, bits: u32) -> Int {
    Int::new(bits, value.as_u128())
}
