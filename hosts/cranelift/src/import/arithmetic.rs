//! Arithmetic on scalar integers.

use chrec_ir::{Behavior, BinaryOp, CastOp, Effects, Opcode, Predicate, Type, Value};
use cranelift_codegen::ir::{self as clif, InstructionData as Data, Opcode as Op};

use super::Importer;
use crate::table::{import_binary, import_overflow, import_predicate, import_unary};

impl Importer<'_> {
    /// Translates the instruction if it is arithmetic that we model.
    pub(super) fn arithmetic(&mut self) -> Option<()> {
        let dfg = &self.original.dfg;
        let ty = self.type_of(*dfg.inst_results(self.inst).first()?);
        let value = match dfg.insts[self.inst] {
            Data::Ternary { opcode: Op::Select, args: [condition, a, b] } => {
                let (condition, a, b) = (self.truth(condition), self.operand(a), self.operand(b));
                self.build().select(condition, a, b)
            }
            _ if !ty.is_int() => return None,
            Data::UnaryImm { opcode: Op::Iconst, imm } => {
                let constant = self.func.int(ty, imm.bits().into());
                self.define_result(constant);
                return Some(());
            }
            Data::Unary { opcode, arg } => self.unary(opcode, arg, ty)?,
            Data::IntCompare { args, cond, .. } => self.compare(import_predicate(cond)?, args),
            Data::Binary { opcode, args } => match import_overflow(opcode) {
                Some(op) => {
                    let [a, b] = args.map(|arg| self.operand(arg));
                    let (result, wrapped) = self.build().overflow(op, a, b);
                    self.define(dfg.inst_results(self.inst)[1], wrapped);
                    result
                }
                None => self.binary(import_binary(opcode)?, args, ty)?,
            },
            _ => return None,
        };
        self.claim(self.latest());
        self.define_result(value);
        Some(())
    }

    fn unary(&mut self, opcode: Op, arg: clif::Value, ty: Type) -> Option<Value> {
        let (op, x) = match opcode {
            Op::Ireduce => (Opcode::Cast(CastOp::Trunc), self.operand(arg)),
            Op::Sextend if self.func.ty(self.lookup(arg)) != Type::BOOL => {
                (Opcode::Cast(CastOp::SExt), self.lookup(arg))
            }
            Op::Uextend | Op::Sextend => (Opcode::Cast(CastOp::ZExt), self.lookup(arg)),
            Op::Ineg => {
                let (zero, x) = (self.func.int(ty, 0), self.operand(arg));
                return Some(self.build().sub(zero, x));
            }
            Op::Bnot => {
                let (x, ones) = (self.operand(arg), self.func.int(ty, -1));
                return Some(self.build().binary(BinaryOp::Xor, x, ones));
            }
            _ => (Opcode::Unary(import_unary(opcode)?), self.operand(arg)),
        };
        let inst = self.build().inst(op, &[x], &[ty]);
        Some(self.func.result(inst))
    }

    fn binary(&mut self, op: BinaryOp, [a, b]: [clif::Value; 2], ty: Type) -> Option<Value> {
        if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
            && ty == Type::I8
            && let (Some(a), Some(b)) = (self.boolean(a), self.boolean(b))
        {
            return Some(self.build().binary(op, a, b));
        }
        let constant = self.func.as_const(self.lookup(b)).and_then(|int| int.to_i128());
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let may_trap = op.divides() && constant.is_none_or(|c| c == 0 || (signed && c == -1));
        // Cranelift's remainder of the least integer by -1 is 0, and ours would trap.
        if may_trap && op == BinaryOp::SRem {
            return None;
        }
        let a = self.operand(a);
        let b = if op.shifts() { self.shift_count(b, constant, ty) } else { self.operand(b) };
        let result = self.build().binary(op, a, b);
        if may_trap {
            self.func.set_effects(self.latest(), Effects::PURE.with(Behavior::MAY_TRAP));
        }
        Some(result)
    }

    /// Cranelift takes a count of any type, modulo the width.
    fn shift_count(&mut self, count: clif::Value, constant: Option<i128>, ty: Type) -> Value {
        let mask = i128::from(ty.bits().unwrap_or(0)) - 1;
        if let Some(count) = constant {
            return self.func.int(ty, count & mask);
        }
        let (count, mask) = (self.resize(self.lookup(count), ty), self.func.int(ty, mask));
        self.build().binary(BinaryOp::And, count, mask)
    }

    fn compare(&mut self, predicate: Predicate, [a, b]: [clif::Value; 2]) -> Value {
        // A test of a comparison against zero is that comparison, or its opposite.
        if predicate.is_equality()
            && self.func.as_const(self.lookup(b)).is_some_and(|int| int.is_zero())
            && let Some(tested) = self.boolean(a)
            && let Some((Opcode::Compare(inner), &[x, y])) = self.func.operation(tested)
        {
            let predicate = if predicate == Predicate::Ne { inner } else { inner.negated() };
            return self.build().compare(predicate, x, y);
        }
        let (a, b) = (self.operand(a), self.operand(b));
        self.build().compare(predicate, a, b)
    }

    /// The `i1` that the value equals, if it is plain that there is one.
    fn boolean(&mut self, original: clif::Value) -> Option<Value> {
        let value = match self.func.operation(self.lookup(original)) {
            Some((Opcode::Cast(CastOp::ZExt), &[narrow])) => narrow,
            _ => self.lookup(original),
        };
        match self.func.as_const(value).and_then(|int| int.to_u128()) {
            Some(bit @ (0 | 1)) => Some(self.func.int(Type::BOOL, bit as i128)),
            _ => (self.func.ty(value) == Type::BOOL).then_some(value),
        }
    }

    /// Whether the value is not zero.
    pub(super) fn truth(&mut self, original: clif::Value) -> Value {
        self.boolean(original).unwrap_or_else(|| {
            let value = self.lookup(original);
            let zero = self.func.int(self.func.ty(value), 0);
            self.build().compare(Predicate::Ne, value, zero)
        })
    }
}
