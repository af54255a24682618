//! The meaning of each operation, on constants. The other folds of the algebra must agree with it.
//!
//! At 8 bits, `200 /u 3` is 66, and `200 /s 3` is -18, since the same bits then stand for -56. Each
//! operand is read as an integer, the operation is done exactly, and the result is wrapped.

use std::num::Wrapping;

use super::{Op, Term};
use crate::number::{Signed, Signedness, Unsigned, Z, odd_inverse, pow2};

/// The value of `op` on operands that are all constant, modulo 2^`bits`.
pub(super) fn constants(op: Op, bits: u32, operands: &[Term<'_>]) -> Option<Z> {
    let read = |position: usize, sign: Signedness| {
        sign.read(operands[position].constant, operands[position].bits)
    };
    let all = |sign| (0..operands.len()).map(move |position| read(position, sign));
    let divisor = |sign| Some(read(1, sign)).filter(|&divisor| divisor != 0).unwrap_or(Z::ONE);
    let amount = |position| read(position, Unsigned).min(bits.into()).as_u32();
    Some(match op {
        Op::Trunc => read(0, Signed),
        Op::Extend(sign) => read(0, sign),
        Op::Div(sign) => read(0, sign) / divisor(sign),
        Op::Rem(sign) => read(0, sign) % divisor(sign),
        Op::Extremum(kind) if kind.is_max => all(kind.sign).max()?,
        Op::Extremum(kind) => all(kind.sign).min()?,
        Op::SequentialMin => all(Unsigned).min()?,
        Op::And => read(0, Signed) & read(1, Signed),
        Op::Or => read(0, Signed) | read(1, Signed),
        Op::Xor => read(0, Signed) ^ read(1, Signed),
        Op::Pow2 => pow2(amount(0)),
        Op::ShiftRight(sign) => read(0, sign) >> amount(1),
        Op::LeadingZeros => (bits - read(0, Unsigned).magnitude()).into(),
        Op::TrailingZeros => read(0, Unsigned).trailing_zeros().min(bits).into(),
        Op::PopCount => read(0, Unsigned).as_u128().count_ones().into(),
        Op::GeometricSum => Signed
            .read_word(geometric_sum(read(0, Signed).as_u128(), read(1, Unsigned).as_u128()), bits),
        Op::OddInverse => odd_inverse(read(0, Unsigned) | 1, bits),
        Op::SquareRoot => read(0, Unsigned).as_u128().isqrt().into(),
        Op::Compare(predicate) => {
            let sign = Signedness::of(predicate);
            predicate.holds_for(read(0, sign).cmp(&read(1, sign))).into()
        }
        // Their builders fold these; an exact product that is left is too large to fold.
        Op::Const | Op::Sum | Op::Product | Op::Select => return None,
        Op::Value(_) | Op::Frozen(_) | Op::Symbol(..) | Op::Iteration(..) => return None,
    })
}

/// With G(n) the sum of n powers of r: G(2n) = G(n)·(rⁿ + 1), and G(n + 1) = r·G(n) + 1.
fn geometric_sum(ratio: u128, n: u128) -> u128 {
    let (ratio, one) = (Wrapping(ratio), Wrapping(1));
    let (mut sum, mut power) = (Wrapping(0), one);
    for bit in (0..128 - n.leading_zeros()).rev() {
        (sum, power) = (sum * (power + one), power * power);
        if (n >> bit) & 1 == 1 {
            (sum, power) = (sum * ratio + one, power * ratio);
        }
    }
    sum.0
}
