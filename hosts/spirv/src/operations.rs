//! The operations that SPIR-V and the engine both have, for reading and for writing.

use chrec_ir::{BinaryOp, Predicate};
use rspirv::spirv::Op;

/// Operations on integers.
pub(crate) const ARITHMETIC: &[(Op, BinaryOp)] = &[
    (Op::IAdd, BinaryOp::Add),
    (Op::ISub, BinaryOp::Sub),
    (Op::IMul, BinaryOp::Mul),
    (Op::UDiv, BinaryOp::UDiv),
    (Op::SDiv, BinaryOp::SDiv),
    (Op::UMod, BinaryOp::URem),
    (Op::SRem, BinaryOp::SRem),
    (Op::BitwiseAnd, BinaryOp::And),
    (Op::BitwiseOr, BinaryOp::Or),
    (Op::BitwiseXor, BinaryOp::Xor),
    (Op::ShiftLeftLogical, BinaryOp::Shl),
    (Op::ShiftRightLogical, BinaryOp::LShr),
    (Op::ShiftRightArithmetic, BinaryOp::AShr),
];

/// Operations on Booleans.
pub(crate) const LOGIC: &[(Op, BinaryOp)] = &[
    (Op::LogicalAnd, BinaryOp::And),
    (Op::LogicalOr, BinaryOp::Or),
    (Op::LogicalNotEqual, BinaryOp::Xor),
];

/// Comparisons of integers.
pub(crate) const COMPARISONS: &[(Op, Predicate)] = &[
    (Op::IEqual, Predicate::Eq),
    (Op::INotEqual, Predicate::Ne),
    (Op::ULessThan, Predicate::Ult),
    (Op::ULessThanEqual, Predicate::Ule),
    (Op::UGreaterThan, Predicate::Ugt),
    (Op::UGreaterThanEqual, Predicate::Uge),
    (Op::SLessThan, Predicate::Slt),
    (Op::SLessThanEqual, Predicate::Sle),
    (Op::SGreaterThan, Predicate::Sgt),
    (Op::SGreaterThanEqual, Predicate::Sge),
];

/// Comparisons of Booleans.
pub(crate) const LOGICAL_COMPARISONS: &[(Op, Predicate)] =
    &[(Op::LogicalEqual, Predicate::Eq), (Op::LogicalNotEqual, Predicate::Ne)];

pub(crate) fn binary_op(op: Op) -> Option<BinaryOp> {
    ARITHMETIC.iter().chain(LOGIC).find(|row| row.0 == op).map(|row| row.1)
}

pub(crate) fn predicate(op: Op) -> Option<Predicate> {
    COMPARISONS.iter().chain(LOGICAL_COMPARISONS).find(|row| row.0 == op).map(|row| row.1)
}

/// The opcode that a table gives for one of our operations.
pub(crate) fn opcode<T: PartialEq>(table: &[(Op, T)], operation: T) -> Option<Op> {
    table.iter().find(|row| row.1 == operation).map(|row| row.0)
}
