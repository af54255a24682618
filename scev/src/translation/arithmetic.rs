//! The terms of instructions other than phis.
//!
//! ```text
//! %a = getelementptr i32, ptr %p, i32 %i        p + 4·sext(i)
//! %b = call i8 @llvm.usub.sat(i8 %x, i8 1)      x - umin(x, 1)
//! ```
//!
//! Most instructions are an operation of the algebra. The others are written with those, so that no
//! later layer needs a rule for them.

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Opcode, OverflowOp, Predicate, UnaryOp, Value};
use chrec_loops::is_well_defined;

use super::Descent;
use crate::algebra::{Extremum, Linear, Op, Term};
use crate::number::{Signed, Signedness, Unsigned, Z, pow2};

impl<'a> Descent<'a, '_> {
    pub(super) fn result(
        &mut self,
        value: Value,
        inst: Inst,
        position: usize,
        bits: u32,
    ) -> Option<Term<'a>> {
        let (terms, func) = (self.terms, self.terms.func);
        let opcode = func.opcode(inst);
        let tracked = || func.operands(inst).iter().all(|&operand| terms.width(operand).is_some());
        Some(match (opcode, func.operands(inst)) {
            (Opcode::Phi, _) => self.merge(value, func.block_of(inst))?,
            (Opcode::Load | Opcode::Call | Opcode::Opaque, _) => terms.opaque(value),
            _ if !tracked() => terms.opaque(value),
            (Opcode::Binary(op), &[a, b]) => self.binary(op, func.flags(inst), a, b)?,
            (Opcode::Overflow(op), &[a, b]) if position == 0 => {
                self.binary(op.wrapping(), Flags::NONE, a, b)?
            }
            (Opcode::Overflow(op), &[a, b]) => {
                let (a, b) = self.need_both(a, b, None)?;
                overflows(op, a, b).unwrap_or_else(|| terms.opaque(value))
            }
            (Opcode::Unary(op), &[a]) => {
                unary(op, self.need(a, None)?).unwrap_or_else(|| terms.opaque(value))
            }
            (Opcode::Cast(CastOp::ZExt), &[a]) => {
                self.zero_extended(a, func.flags(inst))?.trunc(bits)
            }
            (Opcode::Cast(CastOp::SExt), &[a]) => self.need(a, Some(Signed))?.trunc(bits),
            (Opcode::Cast(CastOp::Trunc | CastOp::PtrToInt), &[a]) => {
                self.need(a, None)?.zext(bits)
            }
            (Opcode::Compare(predicate), &[a, b]) => {
                let (a, b) = self.need_both(a, b, None)?;
                a.compare(predicate, b)
            }
            (Opcode::Select, &[condition, yes, no]) => {
                let (yes, no) = self.need_both(yes, no, None)?;
                self.need(condition, None)?.select(yes, no)
            }
            (Opcode::Freeze, &[a]) if is_well_defined(func, a) => self.need(a, None)?,
            (Opcode::PtrAdd, &[base, ref indices @ ..]) => {
                let addressing = func.addressing(inst);
                let mut address = Linear::from(self.need(base, None)?);
                address.constant += Z::from(addressing.offset());
                for (&index, &scale) in indices.iter().zip(addressing.scales()) {
                    let view = (terms.width(index) < Some(bits)).then_some(Signed);
                    address.add(self.need(index, view)?.trunc(bits), scale.into());
                }
                address.finish(terms.algebra)
            }
            _ => terms.opaque(value),
        })
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        left: Value,
        right: Value,
    ) -> Option<Term<'a>> {
        use BinaryOp::*;
        let (a, b) = self.need_both(left, right, None)?;
        // Flags may show that a dividend is an exact multiple where its term alone does not.
        let divisor = match (op, b.as_unsigned()) {
            (UDiv, Some(divisor)) if divisor > 0 => Some((Unsigned, divisor)),
            (SDiv, Some(divisor)) if b.constant > 0 && flags.contains(Flags::EXACT) => {
                Some((Signed, divisor))
            }
            (LShr, Some(amount)) if amount < Z::from(a.bits) => {
                Some((Unsigned, pow2(amount.as_u32())))
            }
            (AShr, Some(amount)) if amount < Z::from(a.bits) => {
                Some((Signed, pow2(amount.as_u32())))
            }
            _ => None,
        };
        if let Some((sign, divisor)) = divisor.filter(|_| a.op == Op::Sum)
            && let Some(quotient) = self.need(left, Some(sign))?.floor_quotient(divisor)
        {
            return Some(quotient.trunc(a.bits));
        }
        let limit = |sign: Signedness, upper| {
            a.like(if upper { sign.max(a.bits) } else { sign.min(a.bits) })
        };
        Some(match op {
            Add => a + b,
            Or if flags.contains(Flags::DISJOINT) => a + b,
            Sub => a - b,
            Mul => a * b,
            UDiv => a.udiv(b),
            SDiv => a.div(Signed, b),
            URem => a.urem(b),
            SRem => a.rem(Signed, b),
            And => a.and(b),
            Or => a.or(b),
            Xor => a.xor(b),
            Shl => a.shift_left(b),
            LShr => a.shift_right(Unsigned, b),
            AShr => a.shift_right(Signed, b),
            UMin => a.umin(b),
            UMax => a.umax(b),
            SMin => Extremum::SMIN.of(&[a, b]),
            SMax => Extremum::SMAX.of(&[a, b]),
            UAddSat => a + (!a).umin(b),
            USubSat => a.saturating_sub(b),
            SAddSat | SSubSat => {
                let (wraps, result) = if op == SAddSat {
                    (OverflowOp::SAdd, a + b)
                } else {
                    (OverflowOp::SSub, a - b)
                };
                let clamped = is_negative(a).select(limit(Signed, false), limit(Signed, true));
                overflows(wraps, a, b).expect("sums are handled").select(clamped, result)
            }
            _ => unreachable!("{op} has no translation"),
        })
    }

    /// The integer that a zero extension stands for.
    pub(super) fn zero_extended(&mut self, operand: Value, flags: Flags) -> Option<Term<'a>> {
        let unsigned = self.need(operand, Some(Unsigned))?;
        // With `nneg` both readings are right. The unsigned one has the better range, but the
        // signed one may see through `nsw` arithmetic and counters.
        let is_stuck = unsigned.as_extension().is_some_and(|(narrow, _)| {
            matches!(narrow.op, Op::Sum | Op::Product) || narrow.summary.has_header_phi
        });
        if flags.contains(Flags::NON_NEGATIVE) && is_stuck {
            let signed = self.need(operand, Some(Signed))?;
            if signed.as_extension().is_none_or(|(narrow, _)| narrow.is_leaf()) {
                return Some(signed);
            }
        }
        Some(unsigned)
    }
}

fn is_negative(term: Term<'_>) -> Term<'_> {
    term.compare(Predicate::Slt, term.like(0))
}

fn unary(op: UnaryOp, a: Term<'_>) -> Option<Term<'_>> {
    Some(match op {
        // Of a number and its negation, the one without the sign bit is the less.
        UnaryOp::Abs => a.umin(-a),
        UnaryOp::LeadingZeros => a.unary(Op::LeadingZeros),
        UnaryOp::TrailingZeros => a.unary(Op::TrailingZeros),
        UnaryOp::PopCount => a.unary(Op::PopCount),
        _ => return None,
    })
}

/// Whether `a op b` wraps, as a test of one operand against a limit made from the other.
fn overflows<'a>(op: OverflowOp, a: Term<'a>, b: Term<'a>) -> Option<Term<'a>> {
    use Predicate::{Sgt, Slt, Ugt, Ult};
    let swap = op.wrapping().commutes() && a.order() < b.order();
    let (a, b) = if swap { (b, a) } else { (a, b) };
    let (min, max) = (a.like(Signed.min(a.bits)), a.like(Signed.max(a.bits)));
    Some(match op {
        OverflowOp::UAdd => a.compare(Ugt, !b),
        OverflowOp::USub => a.compare(Ult, b),
        // A zero divisor counts as one, and nothing exceeds the largest value.
        OverflowOp::UMul => a.compare(Ugt, a.like(-1).udiv(b)),
        OverflowOp::SAdd => is_negative(b).select(a.compare(Slt, min - b), a.compare(Sgt, max - b)),
        OverflowOp::SSub => is_negative(b).select(a.compare(Sgt, max + b), a.compare(Slt, min + b)),
        OverflowOp::SMul => {
            let factor = b.as_signed().filter(|&factor| factor > 0)?;
            let above = a.compare(Sgt, a.like(max.constant.floor_div(factor)));
            above.or(a.compare(Slt, a.like(min.constant.ceil_div(factor))))
        }
        _ => return None,
    })
}
