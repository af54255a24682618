//! The little that the engine knows of floating-point arithmetic: enough to see that it is exact, or that
//! a loop reduces with it.

use crate::Predicate;

/// What an opaque instruction or a call does with floats; see [`Function::float_op`](crate::Function::float_op).
///
/// A call has its callee before the operands that are named here.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum FloatOp {
    /// No operand: this number.
    Constant(f64),
    /// `a, b`: the sum.
    Add,
    /// `a, b`: the difference.
    Sub,
    /// `a, b`: the product.
    Mul,
    /// `a, b, c`: `a · b + c`, rounded once or twice.
    MulAdd,
    /// `a, b`: the lesser. What becomes of NaNs and of the signs of zeros is the host's affair.
    Min,
    /// `a, b`: the greater, likewise.
    Max,
    /// `a, b`: whether the signed predicate holds of the two numbers, if neither is a NaN.
    Compare(Predicate),
    /// `int`: the nearest float to an integer.
    FromInt {
        /// How the integer is read.
        is_signed: bool,
    },
}
