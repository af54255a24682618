//! Arithmetic. An `i1` is an `i8` that is 0 or 1.

use chrec_ir::{BinaryOp, CastOp, Inst, OverflowOp, Predicate, Type, UnaryOp, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstructionData as Data, Opcode as Op, types};

use super::{Exporter, memory};
use crate::table::{export_binary, export_overflow, export_predicate, export_unary};

type Pair = [clif::Value; 2];

/// The test behind a minimum or a maximum, which not every back end has at 128 bits.
fn picks_first_if(op: BinaryOp) -> Option<IntCC> {
    match op {
        BinaryOp::UMin => Some(IntCC::UnsignedLessThan),
        BinaryOp::UMax => Some(IntCC::UnsignedGreaterThan),
        BinaryOp::SMin => Some(IntCC::SignedLessThan),
        BinaryOp::SMax => Some(IntCC::SignedGreaterThan),
        _ => None,
    }
}

impl Exporter<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, inst: Inst) -> clif::Value {
        let (a, b) = (self.func.operands(inst)[0], self.func.operands(inst)[1]);
        let (ty, constants) = (self.type_of(a), [a, b].map(|value| self.plan.constant(value)));
        if self.func.ty(a) == Type::BOOL {
            let args = [a, b].map(|value| self.value(value));
            return self.boolean_binary(op, args);
        }
        let data = match (op, constants) {
            (BinaryOp::Sub, [Some(0), _]) => Data::Unary { opcode: Op::Ineg, arg: self.value(b) },
            (BinaryOp::Xor, [_, Some(-1)]) => Data::Unary { opcode: Op::Bnot, arg: self.value(a) },
            (BinaryOp::Add, [_, Some(offset)]) if self.is_inside_slot(a, offset) => {
                memory::slot_address(self.source.slots[&a], offset as i32)
            }
            (_, [_, Some(count)]) if op.shifts() && ty == types::I128 => {
                let args = [self.value(a), self.integer(types::I64, count as u128)];
                Data::Binary { opcode: export_binary(op).expect("shifts correspond"), args }
            }
            _ => {
                let b = if op.shifts() { self.plan.shift_count(b) } else { b };
                let args = [a, b].map(|value| self.value(value));
                match (export_binary(op), self.plan.log2_divisor(inst)) {
                    (None, _) => return self.saturate(op, args),
                    _ if ty == types::I128
                        && let Some(cond) = picks_first_if(op) =>
                    {
                        let condition = self.test(cond, args);
                        return self.select_halves(condition, args);
                    }
                    (_, Some(log2)) if ty == types::I128 => self.divide_by_shift(op, args[0], log2),
                    (Some(opcode), _) => Data::Binary { opcode, args },
                }
            }
        };
        self.put_value(data, ty)
    }

    fn is_inside_slot(&self, address: Value, offset: i128) -> bool {
        self.source.slots.get(&address).is_some_and(|&slot| {
            let size = self.target.sized_stack_slots[slot].size.min(i32::MAX as u32);
            (0..size.into()).contains(&offset)
        })
    }

    fn divide_by_shift(&mut self, op: BinaryOp, x: clif::Value, log2: u32) -> Data {
        let (opcode, operand) = match op {
            BinaryOp::UDiv => (Op::Ushr, self.integer(types::I64, log2.into())),
            _ => (Op::Band, self.integer(types::I128, (1 << log2) - 1)),
        };
        Data::Binary { opcode, args: [x, operand] }
    }

    /// Read as signed, true is -1. The only divisor is true, and the only shift count is 0.
    fn boolean_binary(&mut self, op: BinaryOp, args @ [a, _]: Pair) -> clif::Value {
        use BinaryOp::*;
        let opcode = match op {
            Add | Sub | Xor => Op::Bxor,
            Mul | And | UMin | SMax => Op::Band,
            Or | UMax | SMin | UAddSat | SAddSat => Op::Bor,
            USubSat | SSubSat => return self.test(IntCC::UnsignedGreaterThan, args),
            URem | SRem => return self.integer(types::I8, 0),
            _ => return a,
        };
        self.put_value(Data::Binary { opcode, args }, types::I8)
    }

    /// Cranelift saturates only vectors.
    fn saturate(&mut self, op: BinaryOp, args @ [a, _]: Pair) -> clif::Value {
        let ty = self.target.dfg.value_type(a);
        let checked = match op {
            BinaryOp::UAddSat => OverflowOp::UAdd,
            BinaryOp::USubSat => OverflowOp::USub,
            BinaryOp::SAddSat => OverflowOp::SAdd,
            _ => OverflowOp::SSub,
        };
        let [result, wrapped] = self.checked(checked, args);
        let limit = match checked {
            OverflowOp::UAdd => self.integer(ty, u128::MAX),
            OverflowOp::USub => self.integer(ty, 0),
            // A signed result overflows on the side on which the first operand lies.
            _ => {
                let (sign, greatest) =
                    (self.sign_mask(a), self.integer(ty, u128::MAX >> (129 - ty.bits())));
                self.op(Op::Bxor, [sign, greatest])
            }
        };
        self.put_value(Data::Ternary { opcode: Op::Select, args: [wrapped, limit, result] }, ty)
    }

    pub(super) fn overflow(&mut self, op: OverflowOp, inst: Inst) {
        let (a, b) = (self.func.operands(inst)[0], self.func.operands(inst)[1]);
        let (ty, args) = (self.type_of(a), [a, b].map(|value| self.value(value)));
        let opcode = export_overflow(op).expect("all correspond");
        let code = self.plan.trapping_add(inst).and_then(|trap| self.originals[trap].trap_code());
        let had_it = self.origin.is_some_and(|origin| self.originals[origin].opcode() == opcode);
        let whole = match code {
            Some(code) => Some(Data::IntAddTrap { opcode: Op::UaddOverflowTrap, args, code }),
            None => had_it.then_some(Data::Binary { opcode, args }),
        };
        if let Some(data) = whole {
            let written = self.put(data, ty);
            return self.define_results(inst, written);
        }
        let results = match self.func.ty(a) {
            Type::BOOL => self.boolean_checked(op, args),
            _ => self.checked(op, args),
        };
        self.func.results(inst).zip(results).for_each(|(value, result)| self.define(value, result));
    }

    /// The wrapped result and whether it wrapped, by instructions that every back end has.
    fn checked(&mut self, op: OverflowOp, args @ [a, b]: Pair) -> Pair {
        let result = self.op(export_binary(op.wrapping()).expect("all correspond"), args);
        let zero = |this: &mut Self| this.integer(this.target.dfg.value_type(a), 0);
        let wrapped = match op {
            OverflowOp::UAdd => self.test(IntCC::UnsignedLessThan, [result, a]),
            OverflowOp::USub => self.test(IntCC::UnsignedLessThan, args),
            OverflowOp::UMul => {
                let halves = [self.op(Op::Umulhi, args), zero(self)];
                self.test(IntCC::NotEqual, halves)
            }
            OverflowOp::SMul => {
                let halves = [self.op(Op::Smulhi, args), self.sign_mask(result)];
                self.test(IntCC::NotEqual, halves)
            }
            // Without overflow, the result lies on the side of `a` that the sign of `b` says.
            _ => {
                let down = if op == OverflowOp::SAdd { [result, a] } else { [a, result] };
                let sign = [b, zero(self)];
                let sides = [down, sign].map(|pair| self.test(IntCC::SignedLessThan, pair));
                self.op(Op::Bxor, sides)
            }
        };
        [result, wrapped]
    }

    fn boolean_checked(&mut self, op: OverflowOp, args: Pair) -> Pair {
        let wrapped = match op {
            OverflowOp::USub | OverflowOp::SSub => self.test(IntCC::UnsignedLessThan, args),
            OverflowOp::UMul => self.integer(types::I8, 0),
            _ => self.op(Op::Band, args),
        };
        [self.boolean_binary(op.wrapping(), args), wrapped]
    }

    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> clif::Value {
        let arg = self.value(x);
        match (self.func.ty(x), op) {
            (Type::BOOL, UnaryOp::Abs | UnaryOp::PopCount) => arg,
            (Type::BOOL, _) => {
                let one = self.integer(types::I8, 1);
                self.op(Op::Bxor, [arg, one])
            }
            _ => {
                let opcode = export_unary(op).expect("all correspond");
                self.put_value(Data::Unary { opcode, arg }, self.type_of(x))
            }
        }
    }

    pub(super) fn cast(&mut self, op: CastOp, inst: Inst) -> clif::Value {
        let (x, result) = (self.func.operands(inst)[0], self.func.result(inst));
        let (mut value, ty) = (self.value(x), self.type_of(result));
        if op == CastOp::SExt && self.func.ty(x) == Type::BOOL {
            value = self.put_value(Data::Unary { opcode: Op::Ineg, arg: value }, types::I8);
        }
        if ty != self.target.dfg.value_type(value) {
            let opcode = match op {
                CastOp::ZExt => Op::Uextend,
                CastOp::SExt => Op::Sextend,
                _ => Op::Ireduce,
            };
            value = self.put_value(Data::Unary { opcode, arg: value }, ty);
        }
        if self.func.ty(result) == Type::BOOL { self.low_bit(value) } else { value }
    }

    pub(super) fn low_bit(&mut self, byte: clif::Value) -> clif::Value {
        let one = self.integer(types::I8, 1);
        self.op(Op::Band, [byte, one])
    }

    pub(super) fn compare(&mut self, mut predicate: Predicate, a: Value, b: Value) -> clif::Value {
        if self.func.ty(a) == Type::BOOL && predicate.is_signed() {
            predicate = predicate.with_signedness(false).swapped();
        }
        let cond = export_predicate(predicate).expect("all correspond");
        let args = [a, b].map(|value| self.value(value));
        self.put_value(Data::IntCompare { opcode: Op::Icmp, args, cond }, self.type_of(a))
    }

    pub(super) fn select(&mut self, operands: &[Value]) -> clif::Value {
        let (tested, if_nonzero) = self.plan.condition(operands[0]);
        let (a, b) =
            if if_nonzero { (operands[1], operands[2]) } else { (operands[2], operands[1]) };
        let args = [tested, a, b].map(|value| self.value(value));
        if self.func.ty(a) == Type::I128 && self.origin.is_none() {
            return self.select_halves(args[0], [args[1], args[2]]);
        }
        self.put_value(Data::Ternary { opcode: Op::Select, args }, self.type_of(a))
    }

    /// Cranelift would make a minimum or a maximum of a 128-bit select, and then fail to compile that.
    fn select_halves(&mut self, condition: clif::Value, arms: Pair) -> clif::Value {
        let [a, b] = arms.map(|arg| self.add(Data::Unary { opcode: Op::Isplit, arg }, types::I128));
        let args = [0, 1].map(|half| {
            let [a, b] = [a, b].map(|split| self.target.dfg.inst_results(split)[half]);
            let chosen =
                self.add(Data::Ternary { opcode: Op::Select, args: [condition, a, b] }, types::I64);
            self.result(chosen)
        });
        self.op(Op::Iconcat, args)
    }

    /// All ones if `x` is negative, and otherwise zero.
    fn sign_mask(&mut self, x: clif::Value) -> clif::Value {
        let count = self.integer(types::I32, (self.target.dfg.value_type(x).bits() - 1).into());
        self.op(Op::Sshr, [x, count])
    }

    fn op(&mut self, opcode: Op, args: Pair) -> clif::Value {
        let inst = self.add(Data::Binary { opcode, args }, self.target.dfg.value_type(args[0]));
        self.result(inst)
    }

    pub(super) fn test(&mut self, cond: IntCC, args: Pair) -> clif::Value {
        let ty = self.target.dfg.value_type(args[0]);
        let inst = self.add(Data::IntCompare { opcode: Op::Icmp, args, cond }, ty);
        self.result(inst)
    }

    pub(super) fn put_value(&mut self, data: Data, control: clif::Type) -> clif::Value {
        let inst = self.put(data, control);
        self.result(inst)
    }
}
