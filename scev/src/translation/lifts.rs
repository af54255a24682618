//! The integers that instructions stand for, by their no-wrap flags.
//!
//! ```text
//! %a = add nsw i32 %x, 1        1 + sext(x)
//! %b = add i32 %x, 1            sext(1 + x)
//! ```
//!
//! `%a` and `%b` have one term, but not one lift. If the sum wraps then `%a` is poison, and nothing
//! is claimed of poison, so its extension moves down to the operands. The flag stays with the value
//! that has it, and cannot spread to its twin.

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Opcode, Value};

use super::Descent;
use crate::algebra::{Linear, Op, Term};
use crate::interval::Interval;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z};

impl<'a> Descent<'a, '_> {
    /// The lift of an instruction whose term is `plain`.
    pub(super) fn lift(
        &mut self,
        inst: Inst,
        plain: Term<'a>,
        sign: Signedness,
    ) -> Option<Term<'a>> {
        use BinaryOp::{Add, Mul, Or, Shl, Sub, Xor};
        let (terms, func) = (self.terms, self.terms.func);
        let (flags, view) = (func.flags(inst), Some(sign));
        let no_wrap = flags
            .intersects(Flags::DISJOINT | if sign == Signed { Flags::NSW } else { Flags::NUW });
        Some(match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(op @ (Add | Or | Sub | Mul)), &[a, b]) if no_wrap => {
                let (a, b) = self.need_both(a, b, view)?;
                match op {
                    Sub => a - b,
                    Mul => a * b,
                    _ => a + b,
                }
            }
            (Opcode::Binary(Shl), &[a, amount]) if no_wrap => {
                self.need(a, view)? * self.need(amount, None)?.unary(Op::Pow2).lift(Unsigned)
            }
            (Opcode::Binary(Xor), &[a, ones]) if self.need(ones, None)?.is(-1) => {
                (-self.need(a, view)?).plus(sign.read(Z::MINUS_ONE, plain.bits))
            }
            (Opcode::Cast(CastOp::ZExt), &[a]) => self.zero_extended(a, flags)?,
            (Opcode::Cast(CastOp::SExt), &[a]) if sign == Signed => self.need(a, view)?,
            (Opcode::Cast(CastOp::Trunc), &[a]) if no_wrap => self.need(a, view)?,
            (Opcode::Cast(CastOp::PtrToInt) | Opcode::Freeze, &[a])
                if terms.width(a) == Some(plain.bits) =>
            {
                self.need(a, view)?
            }
            (Opcode::PtrAdd, _) if sign == Unsigned && !flags.is_empty() => {
                self.lift_address(inst, plain)?
            }
            (Opcode::Select, &[condition, yes, no]) => {
                self.lift_choice(condition, yes, no, plain, sign)?
            }
            (Opcode::Phi, _) => self.lift_merge(inst, plain, sign)?,
            _ => plain.lift(sign),
        })
    }

    fn lift_address(&mut self, inst: Inst, plain: Term<'a>) -> Option<Term<'a>> {
        let func = self.terms.func;
        let (addressing, operands) = (func.addressing(inst), func.operands(inst));
        let sign = if func.flags(inst).contains(Flags::NSW) { Signed } else { Unsigned };
        let mut address = Linear::from(self.need(operands[0], Some(Unsigned))?);
        address.constant += sign.read(addressing.offset().into(), plain.bits);
        for (&index, &scale) in operands[1..].iter().zip(addressing.scales()) {
            let bits = self.terms.width(index).expect("the index is tracked");
            if bits > plain.bits || (bits < plain.bits && sign == Unsigned) {
                return Some(plain.lift(Unsigned));
            }
            address.add_product(self.need(index, Some(sign))?, sign.read(scale.into(), plain.bits));
        }
        Some(address.finish(self.terms.algebra))
    }

    /// What both arms add keeps its lift; the rest becomes a select again, if it fits the type.
    pub(super) fn lift_choice(
        &mut self,
        condition: Value,
        yes: Value,
        no: Value,
        plain: Term<'a>,
        sign: Signedness,
    ) -> Option<Term<'a>> {
        let (yes, no) = self.need_both(yes, no, Some(sign))?;
        let common = yes.filter_addends(|atom, scale| no.scale_of(atom) == scale);
        let (yes, no) = (yes - common, no - common);
        let fits = |sign| yes.range.hull(no.range).within(Interval::of_type(sign, plain.bits));
        let Some(rest_sign) =
            [Signed, Unsigned].into_iter().find(|&sign| !common.is_const() && fits(sign))
        else {
            return Some(plain.lift(sign));
        };
        let rest = self.need(condition, None)?.select(yes.trunc(plain.bits), no.trunc(plain.bits));
        Some(common + rest.resize(rest_sign, EXACT))
    }
}
