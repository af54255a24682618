//! The meaning of each operation on integers.
//!
//! Operands of one operation must have one width. Up to 128 bits, nothing here allocates.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::{BinaryOp, CastOp, Flags, Int, OverflowOp, Predicate, UnaryOp};

/// Why an operation on integers has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[doc(hidden)]
pub enum NoValue {
    /// A flag's promise fails, or a shift is by the width or more.
    #[error("poison")]
    Poison,
    /// The divisor is zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The least integer is divided by -1.
    #[error("division of the least integer by -1")]
    DivisionOverflow,
}

/// A result modulo 2^n, and the flags whose promises it breaks.
type Wrapped = (Int, Flags);

#[inline]
fn unless_promised((value, broken): Wrapped, flags: Flags) -> Result<Int, NoValue> {
    if flags.intersects(broken) { Err(NoValue::Poison) } else { Ok(value) }
}

impl BinaryOp {
    /// `a op b`, under the promises of `flags`.
    ///
    /// # Errors
    ///
    /// If the result is poison, or the division is impossible.
    ///
    /// ```
    /// # mod chrec { pub use chrec_ir as ir; }
    /// use chrec::ir::{BinaryOp, Flags, Int, NoValue};
    ///
    /// let x = Int::new(8, 100);
    /// assert_eq!(BinaryOp::Add.evaluate(Flags::NUW, &x, &x), Ok(Int::new(8, 200)));
    /// assert_eq!(BinaryOp::Add.evaluate(Flags::NSW, &x, &x), Err(NoValue::Poison));
    /// ```
    #[inline]
    #[doc(hidden)]
    pub fn evaluate(self, flags: Flags, a: &Int, b: &Int) -> Result<Int, NoValue> {
        unless_promised(self.wrapped(a, b)?, flags)
    }

    #[inline]
    fn wrapped(self, a: &Int, b: &Int) -> Result<Wrapped, NoValue> {
        debug_assert_eq!(a.bits(), b.bits(), "the operands of {self} differ in width");
        if self.divides() && b.is_zero() {
            return Err(NoValue::DivisionByZero);
        }
        if matches!(self, Self::SDiv | Self::SRem) && b.to_i128() == Some(-1) && is_least(a) {
            return Err(NoValue::DivisionOverflow);
        }
        if self.shifts() && b.to_u128().is_none_or(|count| count >= a.bits().into()) {
            return Err(NoValue::Poison);
        }
        Ok(match (a.to_u128(), b.to_u128()) {
            (Some(x), Some(y)) if a.bits() <= 128 => in_machine_words(self, a.bits(), x, y),
            _ => in_big_integers(self, a, b),
        })
    }
}

#[inline]
fn in_machine_words(op: BinaryOp, bits: u32, a: u128, b: u128) -> Wrapped {
    use BinaryOp::*;
    let spare = 128 - bits;
    let (max, signed_max) = (u128::MAX >> spare, i128::MAX >> spare);
    let signed = |x: u128| ((x << spare) as i128) >> spare;
    let (sa, sb) = (signed(a), signed(b));
    let wraps = |(value, carry): (u128, bool), exact: Option<i128>| {
        let unsigned = Flags::NUW.when(carry || value > max);
        (value, unsigned | Flags::NSW.when(exact != Some(signed(value))))
    };
    let total = |value: u128| (value, Flags::NONE);
    let clamp = |value: i128| total(value.clamp(!signed_max, signed_max) as u128);
    let (value, broken) = match op {
        Add => wraps(a.overflowing_add(b), sa.checked_add(sb)),
        Sub => wraps(a.overflowing_sub(b), sa.checked_sub(sb)),
        Mul => wraps(a.overflowing_mul(b), sa.checked_mul(sb)),
        Shl => wraps((a << b, a << b >> b != a), Some(sa << b).filter(|x| x >> b == sa)),
        UDiv => (a / b, Flags::EXACT.when(!a.is_multiple_of(b))),
        SDiv => ((sa / sb) as u128, Flags::EXACT.when(sa % sb != 0)),
        URem => total(a % b),
        SRem => total((sa % sb) as u128),
        And => total(a & b),
        Or => (a | b, Flags::DISJOINT.when(a & b != 0)),
        Xor => total(a ^ b),
        LShr => (a >> b, Flags::EXACT.when(a >> b << b != a)),
        AShr => ((sa >> b) as u128, Flags::EXACT.when(a >> b << b != a)),
        UMin => total(a.min(b)),
        UMax => total(a.max(b)),
        SMin => total(sa.min(sb) as u128),
        SMax => total(sa.max(sb) as u128),
        UAddSat => total(a.saturating_add(b).min(max)),
        USubSat => total(a.saturating_sub(b)),
        SAddSat => clamp(sa.saturating_add(sb)),
        SSubSat => clamp(sa.saturating_sub(sb)),
    };
    (Int::new(bits, value), broken)
}

fn in_big_integers(op: BinaryOp, x: &Int, y: &Int) -> Wrapped {
    use BinaryOp::*;
    let bits = x.bits();
    let (a, b, sa, sb) = (&x.to_unsigned(), &y.to_unsigned(), &x.to_signed(), &y.to_signed());
    let count = y.to_u128().unwrap_or(0);
    let half = BigInt::from(1) << (bits - 1);
    let wraps = |unsigned: BigInt, signed: BigInt| {
        let value = Int::wrap(bits, &unsigned);
        let broken = Flags::NUW.when(value.to_unsigned() != unsigned)
            | Flags::NSW.when(value.to_signed() != signed);
        (value, broken)
    };
    let total = |value: &BigInt| (Int::wrap(bits, value), Flags::NONE);
    let unless_zero = |value: BigInt, rest: BigInt, flag: Flags| {
        (Int::wrap(bits, &value), flag.when(rest != BigInt::ZERO))
    };
    let clamp = |value: BigInt| total(&value.clamp(-&half, &half - 1));
    match op {
        Add => wraps(a + b, sa + sb),
        Sub => wraps(a - b, sa - sb),
        Mul => wraps(a * b, sa * sb),
        Shl => wraps(a << count, sa << count),
        UDiv => unless_zero(a / b, a % b, Flags::EXACT),
        SDiv => unless_zero(sa / sb, sa % sb, Flags::EXACT),
        URem => total(&(a % b)),
        SRem => total(&(sa % sb)),
        And => total(&(a & b)),
        Or => unless_zero(a | b, a & b, Flags::DISJOINT),
        Xor => total(&(a ^ b)),
        LShr => unless_zero(a >> count, a - (a >> count << count), Flags::EXACT),
        AShr => unless_zero(sa >> count, a - (a >> count << count), Flags::EXACT),
        UMin => total(a.min(b)),
        UMax => total(a.max(b)),
        SMin => total(sa.min(sb)),
        SMax => total(sa.max(sb)),
        UAddSat => total(&(a + b).min(&half * 2 - 1)),
        USubSat => total(&(a - b).max(BigInt::ZERO)),
        SAddSat => clamp(sa + sb),
        SSubSat => clamp(sa - sb),
    }
}

impl UnaryOp {
    /// `op a`, under the promises of `flags`.
    ///
    /// # Errors
    ///
    /// If the result is poison.
    #[doc(hidden)]
    pub fn evaluate(self, flags: Flags, a: &Int) -> Result<Int, NoValue> {
        let bits = a.bits();
        let count = |count: u32| Int::new(bits, count.into());
        let (value, irregular) = match self {
            Self::Abs if is_negative(a) => {
                (BinaryOp::Sub.wrapped(&Int::new(bits, 0), a)?.0, is_least(a))
            }
            Self::Abs => (a.clone(), false),
            Self::LeadingZeros => (count(bits - significant_bits(a)), a.is_zero()),
            Self::TrailingZeros => (count(trailing_zeros(a)), a.is_zero()),
            Self::PopCount => (count(ones(a)), false),
        };
        unless_promised((value, Flags::REGULAR.when(irregular)), flags)
    }
}

impl CastOp {
    /// `a`, an integer or an address, converted to `bits` bits under the promises of `flags`.
    ///
    /// # Errors
    ///
    /// If the result is poison.
    #[inline]
    #[doc(hidden)]
    pub fn evaluate(self, flags: Flags, a: &Int, bits: u32) -> Result<Int, NoValue> {
        let value = resize(a, bits, self == Self::SExt);
        let loses = |flag, signed| flags.contains(flag) && resize(&value, a.bits(), signed) != *a;
        let poison = match self {
            Self::Trunc => loses(Flags::NUW, false) || loses(Flags::NSW, true),
            Self::ZExt => flags.contains(Flags::NON_NEGATIVE) && is_negative(a),
            Self::SExt | Self::PtrToInt => false,
        };
        if poison { Err(NoValue::Poison) } else { Ok(value) }
    }
}

impl OverflowOp {
    /// The wrapped result of `a op b`, and whether it wrapped.
    #[doc(hidden)]
    pub fn evaluate(self, a: &Int, b: &Int) -> (Int, bool) {
        let (value, broken) = self.wrapping().wrapped(a, b).expect("the operation is total");
        (value, broken.contains(if self.is_signed() { Flags::NSW } else { Flags::NUW }))
    }
}

impl Predicate {
    /// Whether `a` and `b` stand in the relation, under the promises of `flags`.
    ///
    /// # Errors
    ///
    /// If the result is poison.
    #[inline]
    #[doc(hidden)]
    pub fn evaluate(self, flags: Flags, a: &Int, b: &Int) -> Result<bool, NoValue> {
        let signs = is_negative(b).cmp(&is_negative(a));
        if signs.is_ne() && flags.contains(Flags::SAME_SIGN) {
            return Err(NoValue::Poison);
        }
        let order = match (a.to_u128(), b.to_u128()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => a.to_unsigned().cmp(&b.to_unsigned()),
        };
        // Numbers of one sign stand in the same order, read either way.
        Ok(self.holds_for(if self.is_signed() { signs } else { Ordering::Equal }.then(order)))
    }
}

#[inline]
fn resize(a: &Int, bits: u32, signed: bool) -> Int {
    if signed {
        a.to_i128().map_or_else(|| Int::wrap(bits, &a.to_signed()), |a| Int::signed(bits, a))
    } else {
        a.to_u128().map_or_else(|| Int::wrap(bits, &a.to_unsigned()), |a| Int::new(bits, a))
    }
}

#[inline]
fn significant_bits(a: &Int) -> u32 {
    a.to_u128().map_or_else(|| a.to_unsigned().bits() as u32, |a| 128 - a.leading_zeros())
}

fn trailing_zeros(a: &Int) -> u32 {
    match a.to_u128() {
        Some(0) => a.bits(),
        Some(a) => a.trailing_zeros(),
        None => a.to_unsigned().trailing_zeros().map_or(a.bits(), |count| count as u32),
    }
}

fn ones(a: &Int) -> u32 {
    a.to_u128().map_or_else(|| a.to_unsigned().magnitude().count_ones() as u32, u128::count_ones)
}

#[inline]
fn is_negative(a: &Int) -> bool {
    significant_bits(a) == a.bits()
}

fn is_least(a: &Int) -> bool {
    trailing_zeros(a) + 1 == a.bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every value of a small width, and the corners of a large one.
    fn samples(bits: u32) -> Vec<Int> {
        let corners = [0, 1 << (bits / 2), 1 << (bits - 1), u128::from(bits)];
        let near = |corner: u128| (0..8).map(move |d| corner.wrapping_add(d).wrapping_sub(4));
        corners.into_iter().flat_map(near).map(|value| Int::new(bits, value)).collect()
    }

    #[test]
    fn machine_words_agree_with_big_integers() {
        for bits in [1, 2, 3, 4, 8, 63, 64, 65, 127, 128] {
            let values = samples(bits);
            for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
                for &op in BinaryOp::ALL {
                    if let Ok(fast) = op.wrapped(a, b) {
                        assert_eq!(fast, in_big_integers(op, a, b), "{op} {a:?}, {b:?}");
                    }
                }
            }
        }
    }
}
