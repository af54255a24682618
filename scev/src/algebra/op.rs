//! The kinds of terms.
//!
//! The address of `a[i / 2]`, with `i` counting from 0 in 64 bits, is a `Sum` of the `Value` `a` and a
//! multiple of a `Div`, whose operands are an `Iteration` and a `Const`.

use chrec_ir::{Predicate, Symbol, Type, Value};
use chrec_loops::Loop;

use crate::number::{Signed, Signedness, Unsigned};

/// What a term computes. Every operation is total; the public `Operator` documents the edge cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Const,
    /// The latest value of an integer, or the address of a pointer.
    Value(Value),
    /// The same, but any fixed value where that is poison.
    Frozen(Value),
    /// The address of a symbol.
    Symbol(Symbol, Type),
    /// `k` choose `order`, where `k` counts the back edges taken since the loop was last entered.
    /// `{a,+,b,+,c}` is the sum `a + b·C(k,1) + c·C(k,2)`.
    Iteration(Loop, u32),
    /// A constant plus multiples of atoms, which are neither constants nor sums.
    Sum,
    Product,
    Trunc,
    Extend(Signedness),
    Div(Signedness),
    Rem(Signedness),
    Extremum(Extremum),
    /// An unsigned minimum that looks at no operand after a zero.
    SequentialMin,
    And,
    Or,
    Xor,
    /// 2 to the power of the operand.
    Pow2,
    ShiftRight(Signedness),
    LeadingZeros,
    TrailingZeros,
    PopCount,
    /// `ratio, n`: the sum of the first `n` powers of the ratio. `n` has a width of its own.
    GeometricSum,
    /// The multiplicative inverse of the operand with its lowest bit set.
    OddInverse,
    SquareRoot,
    /// Never greater-than: the operands are exchanged instead.
    Compare(Predicate),
    Select,
}

impl Op {
    /// How the operation reads its operands, if that matters.
    #[inline]
    pub(crate) fn reading(self) -> Option<Signedness> {
        match self {
            Self::Extend(sign) | Self::Div(sign) | Self::Rem(sign) | Self::ShiftRight(sign) => {
                Some(sign)
            }
            Self::Extremum(kind) => Some(kind.sign),
            Self::Sum | Self::Product | Self::Trunc | Self::Select => None,
            _ => Some(Unsigned),
        }
    }
}

/// A minimum or a maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Extremum {
    pub(crate) sign: Signedness,
    pub(crate) is_max: bool,
}

impl Extremum {
    pub(crate) const UMIN: Self = Self::min(Unsigned);
    pub(crate) const UMAX: Self = Self::max(Unsigned);
    pub(crate) const SMIN: Self = Self::min(Signed);
    pub(crate) const SMAX: Self = Self::max(Signed);

    pub(crate) const fn min(sign: Signedness) -> Self {
        Self { sign, is_max: false }
    }

    pub(crate) const fn max(sign: Signedness) -> Self {
        Self { sign, is_max: true }
    }
}
