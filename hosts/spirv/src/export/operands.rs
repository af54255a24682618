//! Gives values their ids and types. Our integers have no sign and SPIR-V's have, so each result
//! is given one, and is bitcast wherever an instruction insists on the other.

use chrec_ir::{BinaryOp, Block, CastOp, Inst, Int, Opcode, Type, Value, ValueDef};
use rspirv::spirv::Op;
use smallvec::{SmallVec, smallvec};

use super::body::Emitter;
use crate::binary::Instruction;
use crate::module::Shape;
use crate::{Id, WriteError};

/// An id and its type; both are 0 until they are assigned.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Typed {
    pub(super) id: Id,
    pub(super) ty: Id,
}

/// Whether the instruction's result must be of an unsigned type.
pub(super) fn is_unsigned_only(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Binary(BinaryOp::UDiv | BinaryOp::URem) | Opcode::Cast(CastOp::ZExt))
}

impl Emitter<'_> {
    /// Old values keep their types, and new ones take those of their operands, so few need a cast.
    pub(super) fn assign_values(&mut self, order: &[Block]) -> Result<(), WriteError> {
        let (func, source) = (self.func, self.source);
        for &param in func.params() {
            let id = source.value_id(param).ok_or(WriteError::inexpressible("a new parameter"))?;
            self.values[param] = Typed { id, ty: self.module.type_of(id) };
        }
        let insts = order.iter().flat_map(|&block| func.insts(block));
        let results = insts.filter_map(|inst| Some((inst, func.results(inst).next()?)));
        let results: Vec<(Inst, Value)> = results.collect();
        for &(inst, result) in &results {
            let original = source.record(func, inst).map(|record| source.original(record));
            let id = self.claim_id(original.and_then(Instruction::result));
            self.values[result] =
                Typed { id, ty: original.and_then(Instruction::result_type).unwrap_or(0) };
        }
        for (inst, result) in results {
            if self.values[result].ty == 0 {
                self.values[result].ty = self.choose_type(inst)?;
            }
        }
        Ok(())
    }

    fn choose_type(&mut self, inst: Inst) -> Result<Id, WriteError> {
        let (func, opcode) = (self.func, self.func.opcode(inst));
        let ty = func.ty(func.result(inst));
        let mut alike = func.operands(inst).iter().filter(|&&operand| func.ty(operand) == ty);
        let chosen = match ty {
            _ if opcode == Opcode::Load => self.pointee(func.operands(inst)[0]),
            Type::Int(bits) if is_unsigned_only(opcode) => Some(self.unsigned_type(bits)),
            _ => {
                alike.find_map(|&operand| self.own_type(operand)).or_else(|| self.default_type(ty))
            }
        };
        // Logical pointers and handles may not be chosen at run time.
        let may_be_chosen = |id| ty.is_int() || self.module.types.get(id).is_plain;
        chosen
            .filter(|&id| opcode == Opcode::Load || may_be_chosen(id))
            .ok_or_else(|| self.inexpressible(inst))
    }

    /// The type that a value has, if it is no constant and has one yet.
    fn own_type(&self, value: Value) -> Option<Id> {
        let ty = match self.func.def(value) {
            ValueDef::Symbol(symbol, _) => {
                self.module.type_of(self.func.symbol(symbol).origin?.as_u32())
            }
            _ => self.values[value].ty,
        };
        (ty != 0).then_some(ty)
    }

    pub(super) fn pointee(&self, pointer: Value) -> Option<Id> {
        self.module.types.pointer(self.own_type(pointer)?).map(|(_, pointee)| pointee)
    }

    pub(super) fn unsigned_type(&mut self, bits: u32) -> Id {
        self.declarations.declare(Op::TypeInt, &[bits, 0])
    }

    fn default_type(&mut self, ty: Type) -> Option<Id> {
        match ty {
            Type::BOOL => Some(self.declarations.declare(Op::TypeBool, &[])),
            Type::Int(bits) => {
                let signed = self.declarations.find(Op::TypeInt, &[bits, 1]);
                Some(signed.unwrap_or_else(|| self.unsigned_type(bits)))
            }
            Type::Opaque(id) => Some(id),
            _ => None,
        }
    }

    /// Whether a value of our type can have the SPIR-V type, which may have just been declared.
    fn fits(&self, ty: Type, id: Id) -> bool {
        match ty {
            Type::BOOL => self.declarations.find(Op::TypeBool, &[]) == Some(id),
            Type::Int(bits) => [0, 1]
                .iter()
                .any(|&sign| self.declarations.find(Op::TypeInt, &[bits, sign]) == Some(id)),
            _ => self.module.ir_type(id) == ty,
        }
    }

    /// The value as it is. A constant takes the `preferred` type if it can.
    pub(super) fn typed(&mut self, value: Value, preferred: Id) -> Result<Typed, WriteError> {
        let func = self.func;
        let fail = || {
            WriteError::inexpressible(format!("{} of type {}", func.show(value), func.ty(value)))
        };
        let int = match (func.def(value), func.ty(value)) {
            (ValueDef::Param(_) | ValueDef::Result(..), _) => return Ok(self.values[value]),
            (ValueDef::Symbol(symbol, 0), _) => {
                let id = func.symbol(symbol).origin.ok_or_else(fail)?.as_u32();
                return Ok(Typed { id, ty: self.module.type_of(id) });
            }
            (ValueDef::Const(int), Type::Int(_)) => Some(int.clone()),
            // An `OpUndef` may differ at each use, even after what a pass took for a freeze.
            (ValueDef::Undef | ValueDef::Poison, Type::Int(bits)) => Some(Int::new(bits, 0)),
            (ValueDef::Undef | ValueDef::Poison, _) => None,
            _ => return Err(fail()),
        };
        let ty = func.ty(value);
        let ty = if self.fits(ty, preferred) {
            preferred
        } else {
            self.default_type(ty).ok_or_else(fail)?
        };
        let id = match int {
            Some(int) => self.constant(&int, ty),
            None if self.module.types.get(ty).is_plain => {
                self.declarations.declare(Op::Undef, &[ty])
            }
            None => return Err(fail()),
        };
        Ok(Typed { id, ty })
    }

    /// The value with exactly this type.
    pub(super) fn id_as(&mut self, value: Value, ty: Id) -> Result<Id, WriteError> {
        let (own, ir_type) = (self.typed(value, ty)?, self.func.ty(value));
        if own.ty == ty {
            return Ok(own.id);
        }
        if !self.fits(ir_type, ty) || !(ir_type.is_int() || self.module.types.get(ty).is_plain) {
            return Err(WriteError::inexpressible(format!(
                "{} as type %{ty}",
                self.func.show(value)
            )));
        }
        if let Some(&cast) = self.bitcasts.get(&(own.id, ty)) {
            return Ok(cast);
        }
        let cast = self.compute(Op::Bitcast, ty, &[own.id]);
        self.bitcasts.insert((own.id, ty), cast);
        Ok(cast)
    }

    /// Appends an instruction with a new result id.
    pub(super) fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.declarations.fresh_id();
        self.define(op, Typed { id, ty }, operands);
        id
    }

    pub(super) fn define(&mut self, op: Op, Typed { id, ty }: Typed, operands: &[u32]) {
        let mut words: SmallVec<[u32; 8]> = smallvec![ty, id];
        words.extend_from_slice(operands);
        self.emit(op, &words);
    }

    pub(super) fn constant(&mut self, int: &Int, ty: Id) -> Id {
        if int.bits() == 1 {
            let op = if int.is_zero() { Op::ConstantFalse } else { Op::ConstantTrue };
            return self.declarations.declare(op, &[ty]);
        }
        let mut operands = self.literal(int, ty);
        operands.insert(0, ty);
        self.declarations.declare(Op::Constant, &operands)
    }

    /// The words of a number. A narrow one of a signed type is sign-extended to fill its word.
    pub(super) fn literal(&self, int: &Int, ty: Id) -> SmallVec<[u32; 3]> {
        let is_signed = matches!(self.module.types.shape(ty), Shape::Int { signed: true, .. });
        let bits = if is_signed { int.to_i128().map(i128::cast_unsigned) } else { int.to_u128() };
        let bits = bits.expect("no integer is wider than 64 bits");
        (0..int.bits().div_ceil(32)).map(|word| (bits >> (32 * word)) as u32).collect()
    }
}
