//! The floating-point instructions that the engine is told of.

use chrec_ir::{FloatOp, Predicate};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstructionData, Opcode};

pub(super) fn operation(inst: InstructionData) -> Option<FloatOp> {
    use FloatCC::*;
    Some(match (inst.opcode(), inst) {
        (_, InstructionData::UnaryIeee32 { imm, .. }) => {
            FloatOp::Constant(f32::from_bits(imm.bits()).into())
        }
        (_, InstructionData::UnaryIeee64 { imm, .. }) => {
            FloatOp::Constant(f64::from_bits(imm.bits()))
        }
        (_, InstructionData::FloatCompare { cond, .. }) => FloatOp::Compare(match cond {
            Equal | UnorderedOrEqual => Predicate::Eq,
            NotEqual | OrderedNotEqual => Predicate::Ne,
            LessThan | UnorderedOrLessThan => Predicate::Slt,
            LessThanOrEqual | UnorderedOrLessThanOrEqual => Predicate::Sle,
            GreaterThan | UnorderedOrGreaterThan => Predicate::Sgt,
            GreaterThanOrEqual | UnorderedOrGreaterThanOrEqual => Predicate::Sge,
            Ordered | Unordered => return None,
        }),
        (Opcode::Fadd, _) => FloatOp::Add,
        (Opcode::Fsub, _) => FloatOp::Sub,
        (Opcode::Fmul, _) => FloatOp::Mul,
        (Opcode::Fma, _) => FloatOp::MulAdd,
        (Opcode::Fmin, _) => FloatOp::Min,
        (Opcode::Fmax, _) => FloatOp::Max,
        (Opcode::FcvtFromSint, _) => FloatOp::FromInt { is_signed: true },
        (Opcode::FcvtFromUint, _) => FloatOp::FromInt { is_signed: false },
        _ => return None,
    })
}
