//! The little that the engine knows of floating-point arithmetic: enough to see that it is exact.

use crate::Predicate;

/// What an opaque instruction does with scalar floats; see [`Function::float_op`](crate::Function::float_op).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum FloatOp {
    /// No operand: this number.
    Constant(f64),
    /// `a, b`: the sum.
    Add,
    /// `a, b`: the difference.
    Sub,
    /// `a, b`: whether the signed predicate holds of the two numbers, if neither is a NaN.
    Compare(Predicate),
    /// `int`: the nearest float to an integer.
    FromInt {
        /// How the integer is read.
        is_signed: bool,
    },
}
