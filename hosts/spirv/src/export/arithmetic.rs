//! Writes the operations that the engine models, once they are legal.

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Int, Opcode, Predicate, Type, UnaryOp, Value};
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

use super::body::Emitter;
use super::operands::{Typed, is_unsigned_only};
use crate::module::Shape;
use crate::operations::{ARITHMETIC, COMPARISONS, LOGIC, LOGICAL_COMPARISONS, opcode};
use crate::{Id, WriteError};

/// An opcode and its operands, if there is one.
type Spelling = Option<(Op, Vec<u32>)>;

impl Emitter<'_> {
    pub(super) fn write_arithmetic(&mut self, inst: Inst) -> Result<(), WriteError> {
        let func = self.func;
        let Some(value) = func.results(inst).next() else { return Err(self.inexpressible(inst)) };
        let result = self.values[value];
        let ty = match func.ty(value) {
            Type::Int(bits) if is_unsigned_only(func.opcode(inst)) => self.unsigned_type(bits),
            _ => result.ty,
        };
        let spelling = match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(op), &[a, b]) => self.binary(op, func.flags(inst), a, b, ty)?,
            (Opcode::Unary(op), &[a]) => self.unary(op, a, ty)?,
            (Opcode::Compare(predicate), &[a, b]) => self.compare(predicate, a, b)?,
            (Opcode::Select, &[condition, a, b]) => self.select(condition, a, b, ty)?,
            (Opcode::Cast(CastOp::ZExt), &[a]) => Some((Op::UConvert, vec![self.typed(a, 0)?.id])),
            (Opcode::Cast(CastOp::SExt | CastOp::Trunc), &[a]) => {
                Some((Op::SConvert, vec![self.typed(a, 0)?.id]))
            }
            _ => None,
        };
        let (op, operands) = spelling.ok_or_else(|| self.inexpressible(inst))?;
        if ty == result.ty {
            self.define(op, result, &operands);
        } else {
            let unsigned = self.compute(op, ty, &operands);
            self.define(Op::Bitcast, result, &[unsigned]);
        }
        Ok(())
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        a: Value,
        b: Value,
        ty: Id,
    ) -> Result<Spelling, WriteError> {
        let is = |value, int| self.func.as_const(value).and_then(Int::to_i128) == Some(int);
        let is_bool = self.func.ty(a) == Type::BOOL;
        if op == BinaryOp::Xor && is(b, -1) {
            let not = if is_bool { Op::LogicalNot } else { Op::Not };
            return Ok(Some((not, vec![self.typed(a, ty)?.id])));
        }
        if op == BinaryOp::Sub && is(a, 0) && !flags.contains(Flags::NUW) {
            return Ok(Some((Op::SNegate, vec![self.typed(b, ty)?.id])));
        }
        let extended = match op {
            BinaryOp::UMin => Some(Glsl::UMin),
            BinaryOp::UMax => Some(Glsl::UMax),
            BinaryOp::SMin => Some(Glsl::SMin),
            BinaryOp::SMax => Some(Glsl::SMax),
            _ => None,
        };
        let operands = if is_unsigned_only(Opcode::Binary(op)) {
            [self.id_as(a, ty)?, self.id_as(b, ty)?]
        } else {
            [self.typed(a, ty)?.id, self.typed(b, ty)?.id]
        };
        Ok(match extended {
            Some(extended) => Some(self.extended(extended, &operands)),
            None => {
                opcode(if is_bool { LOGIC } else { ARITHMETIC }, op).map(|op| (op, operands.into()))
            }
        })
    }

    fn extended(&mut self, op: Glsl, operands: &[Id]) -> (Op, Vec<u32>) {
        (Op::ExtInst, [&[self.declarations.glsl(), op as u32], operands].concat())
    }

    /// The searches for a bit give -1 if there is none.
    fn unary(&mut self, op: UnaryOp, a: Value, ty: Id) -> Result<Spelling, WriteError> {
        let a = self.typed(a, ty)?.id;
        let mut find = |search, int| {
            let (op, operands) = self.extended(search, &[a]);
            (self.compute(op, ty, &operands), self.constant(&Int::new(32, int), ty))
        };
        Ok(Some(match op {
            UnaryOp::LeadingZeros => {
                let (highest, top) = find(Glsl::FindUMsb, 31);
                (Op::ISub, vec![top, highest])
            }
            UnaryOp::TrailingZeros => {
                let (lowest, width) = find(Glsl::FindILsb, 32);
                self.extended(Glsl::UMin, &[lowest, width])
            }
            UnaryOp::Abs => self.extended(Glsl::SAbs, &[a]),
            UnaryOp::PopCount => (Op::BitCount, vec![a]),
            _ => return Ok(None),
        }))
    }

    fn compare(
        &mut self,
        predicate: Predicate,
        a: Value,
        b: Value,
    ) -> Result<Spelling, WriteError> {
        let table = match self.func.ty(a) {
            Type::BOOL => LOGICAL_COMPARISONS,
            Type::Int(_) => COMPARISONS,
            _ => return Ok(None),
        };
        let first = self.typed(a, self.values[b].ty)?;
        let second = self.typed(b, first.ty)?;
        Ok(opcode(table, predicate).map(|op| (op, vec![first.id, second.id])))
    }

    /// Before version 1.4, a vector needs a vector of conditions, and an aggregate cannot be chosen.
    fn select(
        &mut self,
        condition: Value,
        a: Value,
        b: Value,
        ty: Id,
    ) -> Result<Spelling, WriteError> {
        let Typed { id: mut condition, ty: boolean } = self.typed(condition, 0)?;
        let is_composite =
            matches!(self.module.types.shape(ty), Shape::Sequence { .. } | Shape::Struct(_));
        if is_composite && !self.module.is_at_least(1, 4) {
            let Some(vector) = self.module.def(ty).filter(|def| def.is(Op::TypeVector)) else {
                return Ok(None);
            };
            let conditions = self.declarations.declare(Op::TypeVector, &[boolean, vector.word(3)]);
            let lanes = vec![condition; vector.word(3) as usize];
            condition = self.compute(Op::CompositeConstruct, conditions, &lanes);
        }
        Ok(Some((Op::Select, vec![condition, self.id_as(a, ty)?, self.id_as(b, ty)?])))
    }
}
