//! Integer constants of any width.

use std::fmt;

use num_bigint::{BigInt, BigUint, Sign};

/// A bit pattern of a given width. It has no sign of its own, and prints as signed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int {
    bits: u32,
    magnitude: Magnitude,
}

/// Always the smallest variant that holds the value, so that derived equality is right.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Magnitude {
    Inline(u128),
    Large(Box<BigUint>),
}

impl Int {
    /// The low `bits` bits of `value`.
    #[inline]
    pub fn new(bits: u32, value: u128) -> Self {
        let mask = u128::MAX.unbounded_shr(128u32.saturating_sub(bits));
        Self { bits, magnitude: Magnitude::Inline(value & mask) }
    }

    /// `value` in two's complement, truncated or sign-extended to `bits` bits.
    #[inline]
    pub fn signed(bits: u32, value: i128) -> Self {
        if bits <= 128 { Self::new(bits, value as u128) } else { Self::wrap(bits, &value.into()) }
    }

    /// Reads an optionally signed number in the given radix, modulo 2^`bits`.
    pub fn parse(bits: u32, text: &str, radix: u32) -> Option<Self> {
        match i128::from_str_radix(text, radix) {
            Ok(value) => Some(Self::signed(bits, value)),
            Err(_) if text.contains('_') => None,
            Err(_) => Some(Self::wrap(bits, &BigInt::parse_bytes(text.as_bytes(), radix)?)),
        }
    }

    /// The width.
    #[inline]
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// The value read as unsigned, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match self.magnitude {
            Magnitude::Inline(value) => Some(value),
            Magnitude::Large(_) => None,
        }
    }

    /// The value read as signed, if it fits.
    #[inline]
    pub fn to_i128(&self) -> Option<i128> {
        match (&self.magnitude, 128u32.checked_sub(self.bits)) {
            (&Magnitude::Inline(value), Some(spare)) => {
                Some((value.unbounded_shl(spare) as i128).unbounded_shr(spare))
            }
            _ => self.to_signed().try_into().ok(),
        }
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.magnitude == Magnitude::Inline(0)
    }

    /// `value` modulo 2^`bits`.
    pub(crate) fn wrap(bits: u32, value: &BigInt) -> Self {
        let (_, low) = (value & ((BigInt::from(1) << bits) - 1u8)).into_parts();
        let magnitude = match u128::try_from(&low) {
            Ok(small) => Magnitude::Inline(small),
            Err(_) => Magnitude::Large(Box::new(low)),
        };
        Self { bits, magnitude }
    }

    pub(crate) fn to_unsigned(&self) -> BigInt {
        match &self.magnitude {
            Magnitude::Inline(value) => (*value).into(),
            Magnitude::Large(value) => BigInt::from_biguint(Sign::Plus, (**value).clone()),
        }
    }

    pub(crate) fn to_signed(&self) -> BigInt {
        let value = self.to_unsigned();
        let negative = self.bits > 0 && value.bit(u64::from(self.bits - 1));
        if negative { value - (BigInt::from(1) << self.bits) } else { value }
    }
}

impl From<bool> for Int {
    fn from(truth: bool) -> Self {
        Self::new(1, truth.into())
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_i128() {
            _ if self.bits == 1 => (!self.is_zero()).fmt(f),
            Some(value) => value.fmt(f),
            None => self.to_signed().fmt(f),
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.bits)
    }
}
