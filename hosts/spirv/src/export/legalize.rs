//! Rewrites the operations that SPIR-V lacks in terms of those that it has.

use chrec_ir::{BinaryOp, Builder, CastOp, Function, Inst, Opcode, OverflowOp, Predicate};
use chrec_ir::{Type, UnaryOp, Value, ValueDef};
use smallvec::{SmallVec, smallvec};

use super::tidy::all_insts;
use crate::WriteError;

/// `has_glsl` says whether the module may import `GLSL.std.450`, which kernels may not.
pub(super) fn legalize(func: &mut Function, has_glsl: bool) -> Result<(), WriteError> {
    let mut pending = all_insts(func);
    pending.reverse();
    while let Some(inst) = pending.pop() {
        check_widths(func, inst)?;
        let first_new = func.inst_capacity();
        if let Some(values) = expand(func, inst, has_glsl) {
            func.results(inst).zip(values).for_each(|(old, new)| func.replace_all_uses(old, new));
            func.remove_inst(inst);
            pending.extend(
                (first_new as u32..func.inst_capacity() as u32)
                    .map(|number| func.id::<Inst>(number)),
            );
        }
    }
    Ok(())
}

fn check_widths(func: &Function, inst: Inst) -> Result<(), WriteError> {
    let mut types =
        func.results(inst).chain(func.operands(inst).iter().copied()).map(|v| func.ty(v));
    match types.find(|&ty| matches!(ty, Type::Int(bits) if !func.dialect().has_width(bits))) {
        Some(ty) => Err(WriteError::inexpressible(format!("a value of type {ty}"))),
        None => Ok(()),
    }
}

/// Builds what stands for the results of an instruction that must go.
fn expand(func: &mut Function, inst: Inst, has_glsl: bool) -> Option<SmallVec<[Value; 2]>> {
    use BinaryOp::*;
    let opcode = func.opcode(inst);
    if matches!(opcode, Opcode::Assume | Opcode::Lifetime | Opcode::DeclareScope(_)) {
        return Some(SmallVec::new());
    }
    let (&a, b) = (func.operands(inst).first()?, *func.operands(inst).last()?);
    let (ty, result) = (func.ty(a), func.ty(func.results(inst).next()?));
    let is_undefined = matches!(func.def(a), ValueDef::Undef | ValueDef::Poison);
    if opcode == Opcode::Freeze {
        // No other integer is written as undefined, so every use of one sees the same value.
        return Some(smallvec![if is_undefined && ty.is_int() { func.int(ty, 0) } else { a }]);
    }
    let Type::Int(bits) = ty else { return None };
    let mut code = Code { at: func.before(inst), ty, bits };
    Some(smallvec![match opcode {
        Opcode::Overflow(op) => return Some(code.overflow(op, a, b)),
        Opcode::Binary(op @ (UAddSat | USubSat | SAddSat | SSubSat)) => code.saturate(op, a, b),
        Opcode::Binary(And | Or | Xor) => return None,
        Opcode::Binary(op) if bits == 1 => code.binary_on_bools(op, a, b),
        Opcode::Binary(op @ (UMin | UMax | SMin | SMax)) if !has_glsl => code.extremum(op, a, b),
        Opcode::Compare(predicate) if bits == 1 && !predicate.is_equality() => {
            let [a, b] = [a, b].map(|value| code.widen(value, predicate.is_signed()));
            code.at.compare(predicate, a, b)
        }
        Opcode::Cast(op @ (CastOp::ZExt | CastOp::SExt)) if bits == 1 => {
            let one = if op == CastOp::SExt { -1 } else { 1 };
            let [one, zero] = [one, 0].map(|int| code.at.func().int(result, int));
            code.at.select(a, one, zero)
        }
        Opcode::Cast(CastOp::Trunc) if result == Type::BOOL => {
            let low = code.with(And, a, 1);
            code.test(Predicate::Ne, low, 0)
        }
        Opcode::Unary(op) => code.unary(op, a, has_glsl)?,
        _ => return None,
    }])
}

/// Builds arithmetic on one type.
struct Code<'f> {
    at: Builder<'f>,
    ty: Type,
    bits: u32,
}

impl Code<'_> {
    fn int(&mut self, int: i128) -> Value {
        self.at.func().int(self.ty, int)
    }

    fn with(&mut self, op: BinaryOp, a: Value, int: i128) -> Value {
        let b = self.int(int);
        self.at.binary(op, a, b)
    }

    fn test(&mut self, predicate: Predicate, a: Value, int: i128) -> Value {
        let b = self.int(int);
        self.at.compare(predicate, a, b)
    }

    fn widen(&mut self, a: Value, signed: bool) -> Value {
        self.at.cast(if signed { CastOp::SExt } else { CastOp::ZExt }, a, Type::I32)
    }

    fn binary_on_bools(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        match op {
            Add | Sub => self.at.binary(Xor, a, b),
            Mul | UMin | SMax => self.at.binary(And, a, b),
            UMax | SMin => self.at.binary(Or, a, b),
            // The only defined divisor is true, and the only defined shift is by nothing.
            URem | SRem => self.int(0),
            _ => a,
        }
    }

    fn extremum(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let is_signed = matches!(op, BinaryOp::SMin | BinaryOp::SMax);
        let is_less = self.at.compare(Predicate::Ult.with_signedness(is_signed), a, b);
        let (if_less, otherwise) =
            if matches!(op, BinaryOp::UMin | BinaryOp::SMin) { (a, b) } else { (b, a) };
        self.at.select(is_less, if_less, otherwise)
    }

    /// The greatest signed integer, or the least if `sign` is negative.
    fn signed_limit(&mut self, sign: Value) -> Value {
        let top = self.bits - 1;
        let mask = self.with(BinaryOp::AShr, sign, top.into());
        self.with(BinaryOp::Xor, mask, (1 << top) - 1)
    }

    fn overflow(&mut self, op: OverflowOp, a: Value, b: Value) -> SmallVec<[Value; 2]> {
        let result = self.at.binary(op.wrapping(), a, b);
        let wrapped = match op {
            OverflowOp::UAdd => self.at.compare(Predicate::Ult, result, a),
            OverflowOp::USub => self.at.compare(Predicate::Ult, a, b),
            // The result lies on the wrong side of `a`.
            OverflowOp::SAdd | OverflowOp::SSub => {
                let falls = if op == OverflowOp::SAdd { Predicate::Slt } else { Predicate::Sgt };
                let should_fall = self.test(falls, b, 0);
                let fell = self.at.compare(Predicate::Slt, result, a);
                self.at.binary(BinaryOp::Xor, should_fall, fell)
            }
            OverflowOp::SMul => {
                let sign = self.at.binary(BinaryOp::Xor, a, b);
                let limit = self.signed_limit(sign);
                let [a, b] = [a, b].map(|value| self.at.unary(UnaryOp::Abs, value));
                self.product_exceeds(a, b, limit)
            }
            _ => {
                let limit = self.int(-1);
                self.product_exceeds(a, b, limit)
            }
        };
        smallvec![result, wrapped]
    }

    /// `a·b > limit` exactly when `b > limit / a`. No `b` exceeds the limit when `a` is 0.
    fn product_exceeds(&mut self, a: Value, b: Value, limit: Value) -> Value {
        let divisor = self.with(BinaryOp::UMax, a, 1);
        let most = self.at.binary(BinaryOp::UDiv, limit, divisor);
        self.at.compare(Predicate::Ugt, b, most)
    }

    fn saturate(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (checked, limit) = match op {
            BinaryOp::UAddSat => (OverflowOp::UAdd, self.int(-1)),
            BinaryOp::USubSat => (OverflowOp::USub, self.int(0)),
            BinaryOp::SAddSat => (OverflowOp::SAdd, self.signed_limit(a)),
            _ => (OverflowOp::SSub, self.signed_limit(a)),
        };
        let (result, wrapped) = self.at.overflow(checked, a, b);
        self.at.select(wrapped, limit, result)
    }

    /// Vulkan counts and finds bits in 32-bit integers only.
    fn unary(&mut self, op: UnaryOp, a: Value, has_glsl: bool) -> Option<Value> {
        Some(match (op, self.bits) {
            (UnaryOp::Abs | UnaryOp::PopCount, 1) => a,
            (UnaryOp::PopCount, 32) => return None,
            (UnaryOp::Abs, _) | (_, 32) if has_glsl => return None,
            (UnaryOp::Abs, _) => {
                let zero = self.int(0);
                let negated = self.at.sub(zero, a);
                self.at.binary(BinaryOp::SMax, a, negated)
            }
            (UnaryOp::PopCount, ..32) => {
                let wide = self.widen(a, false);
                let count = self.at.unary(op, wide);
                self.at.cast(CastOp::Trunc, count, self.ty)
            }
            (UnaryOp::PopCount, _) => {
                let [low, high] = [a, self.with(BinaryOp::LShr, a, 32)].map(|half| {
                    let half = self.at.cast(CastOp::Trunc, half, Type::I32);
                    self.at.unary(op, half)
                });
                let count = self.at.add(low, high);
                self.at.cast(CastOp::ZExt, count, self.ty)
            }
            (UnaryOp::TrailingZeros, _) => {
                let (below, clear) =
                    (self.with(BinaryOp::Sub, a, 1), self.with(BinaryOp::Xor, a, -1));
                let trailing = self.at.binary(BinaryOp::And, below, clear);
                self.at.unary(UnaryOp::PopCount, trailing)
            }
            (UnaryOp::LeadingZeros, _) => {
                let smeared = (0..self.bits.ilog2()).fold(a, |value, step| {
                    let shifted = self.with(BinaryOp::LShr, value, 1 << step);
                    self.at.binary(BinaryOp::Or, value, shifted)
                });
                let leading = self.with(BinaryOp::Xor, smeared, -1);
                self.at.unary(UnaryOp::PopCount, leading)
            }
            _ => return None,
        })
    }
}
