//! Arithmetic on integer and Boolean scalars.
//!
//! Where SPIR-V leaves a result undefined, one is chosen, and is then written back as chosen: an
//! analysis must not rely on a value that the driver is free to compute otherwise.

use chrec_ir::{BinaryOp, Builder, CastOp, Flags, Inst, Predicate, Type, UnaryOp, Value};
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op};

use super::Idiom;
use super::operands::FIRST_EXTENDED_OPERAND;
use super::reader::{Positions, Reader};
use crate::Error;
use crate::annotations::Fate;
use crate::binary::Instruction;
use crate::module::InstructionSet;
use crate::operations::{binary_op, predicate};

/// What an instruction means when its operands and its result are integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Meaning {
    Binary(BinaryOp),
    Compare(Predicate),
    Select,
    Copy,
    Convert { signed: bool },
    Negate,
    Not,
    Modulo,
    Abs,
    BitCount,
    Clamp { max: BinaryOp, min: BinaryOp },
    FindLsb,
    FindMsb { signed: bool },
}

fn core_meaning(op: Op) -> Option<Meaning> {
    Some(match op {
        Op::Select => Meaning::Select,
        Op::Bitcast | Op::CopyObject => Meaning::Copy,
        Op::UConvert | Op::SConvert => Meaning::Convert { signed: op == Op::SConvert },
        Op::SNegate => Meaning::Negate,
        Op::Not | Op::LogicalNot => Meaning::Not,
        Op::SMod => Meaning::Modulo,
        Op::BitCount => Meaning::BitCount,
        _ => return binary_op(op).map(Meaning::Binary).or(predicate(op).map(Meaning::Compare)),
    })
}

fn glsl_meaning(op: Glsl) -> Option<Meaning> {
    Some(match op {
        Glsl::UMin => Meaning::Binary(BinaryOp::UMin),
        Glsl::UMax => Meaning::Binary(BinaryOp::UMax),
        Glsl::SMin => Meaning::Binary(BinaryOp::SMin),
        Glsl::SMax => Meaning::Binary(BinaryOp::SMax),
        Glsl::UClamp => Meaning::Clamp { max: BinaryOp::UMax, min: BinaryOp::UMin },
        Glsl::SClamp => Meaning::Clamp { max: BinaryOp::SMax, min: BinaryOp::SMin },
        Glsl::SAbs => Meaning::Abs,
        Glsl::FindILsb => Meaning::FindLsb,
        Glsl::FindUMsb | Glsl::FindSMsb => Meaning::FindMsb { signed: op == Glsl::FindSMsb },
        _ => return None,
    })
}

impl Reader<'_> {
    /// Reads the instruction if it is arithmetic that the engine models.
    pub(super) fn read_integer(&mut self, inst: Instruction) -> Result<bool, Error> {
        let (meaning, first) = match self.module.set_of(inst) {
            None => (inst.op().and_then(core_meaning), 3),
            Some(InstructionSet::Glsl) => {
                (Glsl::from_u32(inst.word(4)).and_then(glsl_meaning), FIRST_EXTENDED_OPERAND)
            }
            Some(_) => return Ok(false),
        };
        let (Some(meaning), ty @ Type::Int(_)) = (meaning, self.module.ir_type(inst.word(1)))
        else {
            return Ok(false);
        };
        let positions: Positions = (first as u16..inst.words.len() as u16).collect();
        let operands = self.operands(inst, &positions)?;
        if !operands.iter().all(|&operand| self.func.ty(operand).is_int())
            || self.module.is_decorated(inst.word(2), Decoration::SaturatedConversion)
            || self.module.has_fate(inst.word(2), Fate::Unknown)
        {
            return Ok(false);
        }
        let first_part = self.func.inst_capacity();
        let value = translate(&mut self.build(), meaning, &operands, ty);
        let Some(value) = value.filter(|&value| self.func.ty(value) == ty) else {
            return Err(inst.error("has operands that do not fit it"));
        };
        let func = &self.func;
        if func.inst_capacity() == first_part {
            self.alias(inst.word(2), value);
            return Ok(true);
        }
        if matches!(meaning, Meaning::Modulo | Meaning::FindLsb | Meaning::FindMsb { .. }) {
            let parts = (first_part as u32..func.inst_capacity() as u32)
                .map(|number| func.id::<Inst>(number));
            let parts = parts.map(|part| (part, func.operands(part).into())).collect();
            self.source.idioms.push(Idiom { inputs: operands[..].into(), parts });
        }
        let made = self.record_value(inst, value, &positions);
        self.read_wrap_decorations(inst, made);
        Ok(true)
    }

    /// Wrapping in spite of these is undefined behaviour, of which poison is one outcome.
    fn read_wrap_decorations(&mut self, inst: Instruction, made: Inst) {
        let has = |decoration| self.module.is_decorated(inst.word(2), decoration);
        let flags = Flags::NSW.when(has(Decoration::NoSignedWrap))
            | Flags::NUW.when(has(Decoration::NoUnsignedWrap));
        self.func.set_flags(made, flags & self.func.opcode(made).allowed_flags());
    }
}

/// Builds the meaning, for a result of type `ty`. `None` if the number of operands is wrong.
fn translate(at: &mut Builder, meaning: Meaning, operands: &[Value], ty: Type) -> Option<Value> {
    let bits = i128::from(ty.bits()?);
    let [zero, ones, top] = [0, -1, bits - 1].map(|int| at.func().int(ty, int));
    Some(match (meaning, operands) {
        (Meaning::Binary(op), &[a, count]) if op.shifts() => {
            let count = resize(at, count, ty, false);
            let count = match at.func().as_const(count).and_then(|count| count.to_u128()) {
                Some(known) => at.func().int(ty, known as i128 % bits),
                None => at.binary(BinaryOp::And, count, top),
            };
            at.binary(op, a, count)
        }
        (Meaning::Binary(op), &[a, b]) => at.binary(op, a, b),
        (Meaning::Compare(predicate), &[a, b]) => at.compare(predicate, a, b),
        (Meaning::Select, &[condition, a, b]) => at.select(condition, a, b),
        (Meaning::Copy, &[a]) => a,
        (Meaning::Convert { signed }, &[a]) => resize(at, a, ty, signed),
        (Meaning::Negate, &[a]) => at.sub(zero, a),
        (Meaning::Not, &[a]) => at.binary(BinaryOp::Xor, a, ones),
        (Meaning::Modulo, &[a, b]) => modulo(at, a, b, ty),
        (Meaning::Abs, &[a]) => at.unary(UnaryOp::Abs, a),
        (Meaning::BitCount, &[a]) => {
            let count = at.unary(UnaryOp::PopCount, a);
            resize(at, count, ty, false)
        }
        (Meaning::Clamp { max, min }, &[a, low, high]) => {
            let raised = at.binary(max, a, low);
            at.binary(min, raised, high)
        }
        (Meaning::FindLsb, &[a]) => {
            let (position, is_zero) =
                (at.unary(UnaryOp::TrailingZeros, a), at.compare(Predicate::Eq, a, zero));
            at.select(is_zero, ones, position)
        }
        (Meaning::FindMsb { signed }, &[mut a]) => {
            if signed {
                let sign = at.binary(BinaryOp::AShr, a, top);
                a = at.binary(BinaryOp::Xor, a, sign);
            }
            let zeros = at.unary(UnaryOp::LeadingZeros, a);
            at.sub(top, zeros)
        }
        _ => return None,
    })
}

fn resize(at: &mut Builder, value: Value, ty: Type, signed: bool) -> Value {
    let from = at.func().ty(value);
    let known = at
        .func()
        .as_const(value)
        .and_then(|int| if signed { int.to_i128() } else { int.to_u128().map(|int| int as i128) });
    match (known, from.cmp(&ty)) {
        (Some(int), _) => at.func().int(ty, int),
        (None, std::cmp::Ordering::Equal) => value,
        (None, std::cmp::Ordering::Greater) => at.cast(CastOp::Trunc, value, ty),
        (None, _) => at.cast(if signed { CastOp::SExt } else { CastOp::ZExt }, value, ty),
    }
}

/// The remainder with the sign of the divisor.
fn modulo(at: &mut Builder, a: Value, b: Value, ty: Type) -> Value {
    let zero = at.func().int(ty, 0);
    let positive = at.func().as_const(b).and_then(|b| b.to_i128()).filter(|&b| b > 0);
    if let Some(power) = positive.filter(|b| b.count_ones() == 1) {
        let mask = at.func().int(ty, power - 1);
        return at.binary(BinaryOp::And, a, mask);
    }
    let remainder = at.binary(BinaryOp::SRem, a, b);
    let has_wrong_sign = if positive.is_some() {
        at.compare(Predicate::Slt, remainder, zero)
    } else {
        let signs = at.binary(BinaryOp::Xor, remainder, b);
        let differ = at.compare(Predicate::Slt, signs, zero);
        let is_not_zero = at.compare(Predicate::Ne, remainder, zero);
        at.binary(BinaryOp::And, differ, is_not_zero)
    };
    let moved = at.add(remainder, b);
    at.select(has_wrong_sign, moved, remainder)
}
