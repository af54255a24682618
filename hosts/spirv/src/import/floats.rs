//! The floating-point constants and instructions that the engine is told of.

use chrec_ir::{FloatOp, FloatType, Predicate};
use rspirv::spirv::Op;

use crate::binary::Instruction;

/// The value of an `OpConstant`. A specialisation constant has none yet.
pub(super) fn constant(def: Instruction, format: FloatType) -> Option<f64> {
    match (def.op()?, format) {
        (Op::Constant, FloatType::Single) => Some(f32::from_bits(def.word(3)).into()),
        (Op::Constant, FloatType::Double) => Some(f64::from_bits(def.literal(3, 64))),
        _ => None,
    }
}

pub(super) fn operation(op: Op) -> Option<FloatOp> {
    Some(match op {
        Op::FAdd => FloatOp::Add,
        Op::FSub => FloatOp::Sub,
        Op::FMul => FloatOp::Mul,
        Op::ConvertSToF => FloatOp::FromInt { is_signed: true },
        Op::ConvertUToF => FloatOp::FromInt { is_signed: false },
        Op::FOrdEqual | Op::FUnordEqual => FloatOp::Compare(Predicate::Eq),
        Op::FOrdNotEqual | Op::FUnordNotEqual => FloatOp::Compare(Predicate::Ne),
        Op::FOrdLessThan | Op::FUnordLessThan => FloatOp::Compare(Predicate::Slt),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => FloatOp::Compare(Predicate::Sle),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => FloatOp::Compare(Predicate::Sgt),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => FloatOp::Compare(Predicate::Sge),
        _ => return None,
    })
}
