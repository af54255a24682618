//! Operands, arithmetic and conditions.

use chrec_ir::{Behavior, BinaryOp, CastOp, Effects, Flags, Int, Opcode, OverflowOp, Predicate};
use chrec_ir::{Type, UnaryOp, Value};

use super::{Lowering, Role};
use crate::dice::Dice;

pub(super) fn width(ty: Type) -> u32 {
    ty.bits().expect("only integers and pointers are generated")
}

impl Lowering<'_> {
    /// A small constant, or one at a boundary.
    pub(super) fn literal(&mut self, ty: Type, dice: &mut Dice<'_>) -> Value {
        let least = 1i128 << (width(ty) - 1).min(126);
        let literals = [0, 1, 2, 3, 4, 5, 7, -1, -2, 6, 10, least - 1, least, least - 2, -3, 1];
        self.func.int(ty, dice.pick(&literals))
    }

    pub(super) fn parameter(&mut self, ty: Type, dice: &mut Dice<'_>) -> Value {
        let input = dice.pick(&self.inputs);
        self.convert(input, ty, dice)
    }

    /// What a variable starts from.
    pub(super) fn start_value(&mut self, ty: Type, dice: &mut Dice<'_>) -> Value {
        match dice.below(32) {
            0..10 => self.func.int(ty, 0),
            10..18 => self.literal(ty, dice),
            30 if self.shape.undef => {
                let any = if dice.percent(25) { self.func.poison(ty) } else { self.func.undef(ty) };
                if dice.percent(40) { self.build().freeze(any) } else { any }
            }
            _ => self.operand(ty, dice),
        }
    }

    /// Any variable, most often a recent one, or a literal.
    pub(super) fn operand(&mut self, ty: Type, dice: &mut Dice<'_>) -> Value {
        self.source(ty, false, dice)
    }

    /// A value that does not change in the innermost loop.
    pub(super) fn invariant(&mut self, ty: Type, dice: &mut Dice<'_>) -> Value {
        self.source(ty, true, dice)
    }

    pub(super) fn source(&mut self, ty: Type, invariant: bool, dice: &mut Dice<'_>) -> Value {
        let innermost = self.loops.last().filter(|_| invariant);
        let outer = &self.variables[..innermost.map_or(self.variables.len(), |lp| lp.counter)];
        let candidates: Vec<_> = (outer.iter().rev())
            .filter(|v| innermost.is_none() || v.role != Role::Mutable)
            .map(|variable| variable.value)
            .filter(|&value| self.func.ty(value).is_int())
            .collect();
        let value = match dice.below(10) {
            0..3 => dice.pick(&candidates[..candidates.len().min(2)]),
            3..5 if !invariant => self.counter(dice),
            3..8 => dice.pick(&candidates),
            _ => return self.literal(ty, dice),
        };
        self.convert(value, ty, dice)
    }

    /// The counter of a loop around this place, or else a parameter.
    pub(super) fn counter(&mut self, dice: &mut Dice<'_>) -> Value {
        let counters = self.loops.iter().rev().map(|lp| self.variables[lp.counter].value);
        let counters: Vec<_> = counters.filter(|&value| self.func.ty(value).is_int()).collect();
        let position = dice.below(2 * counters.len()).saturating_sub(counters.len());
        counters.get(position).copied().unwrap_or(self.func.params()[0])
    }

    pub(super) fn convert(&mut self, value: Value, ty: Type, dice: &mut Dice<'_>) -> Value {
        let op = match width(self.func.ty(value)).cmp(&width(ty)) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => CastOp::Trunc,
            std::cmp::Ordering::Less => dice.pick(&[CastOp::ZExt, CastOp::ZExt, CastOp::SExt]),
        };
        let flags = self.flags(Opcode::Cast(op), 8, dice);
        self.build().flags(flags).cast(op, value, ty)
    }

    /// With the given chance in percent, some of the flags that the opcode allows.
    pub(super) fn flags(&self, opcode: Opcode, chance: usize, dice: &mut Dice<'_>) -> Flags {
        let Some(roll) = dice.below(100).checked_sub(100 - chance) else { return Flags::NONE };
        let left_out = [Flags::NUW, Flags::NSW, Flags::NUW, Flags::NONE][roll % 4];
        (opcode.allowed_flags() - left_out).when(self.shape.promises)
    }

    /// `a op b`, now and then with flags, for an operation that needs no care.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        dice: &mut Dice<'_>,
    ) -> Value {
        let flags = self.flags(Opcode::Binary(op), 15, dice);
        self.build().flags(flags).binary(op, a, b)
    }

    /// `a op b` for any operation. Most divisors and shift counts are first made safe.
    fn careful_binary(&mut self, op: BinaryOp, a: Value, b: Value, dice: &mut Dice<'_>) -> Value {
        let ty = self.func.ty(a);
        let (risky, constant) = (dice.percent(15), !dice.percent(35));
        if op.divides() && risky && self.shape.traps && !dice.percent(30) {
            let quotient = self.build().binary(op, a, b);
            let inst = self.func.def_inst(quotient).expect("it was just built");
            self.func.set_effects(inst, Effects::PURE.with(Behavior::MAY_TRAP));
            return quotient;
        }
        let b = if (risky && self.shape.promises) || !(op.divides() || op.shifts()) {
            b
        } else if op.shifts() {
            let most = width(ty) as usize - 1;
            let count = self.func.int(ty, 1 + dice.below(most.min(3)) as i128);
            if constant { count } else { self.build().binary(BinaryOp::UMin, b, count) }
        } else if constant && width(ty) > 3 {
            self.func.int(ty, dice.pick(&[2, 3, 4, 5]))
        } else {
            let one = self.func.int(ty, 1);
            self.build().binary(BinaryOp::SMax, b, one)
        };
        self.binary(op, a, b, dice)
    }

    pub(super) fn expression(&mut self, ty: Type, invariant: bool, dice: &mut Dice<'_>) -> Value {
        use BinaryOp::*;
        let form = dice.below(20);
        let a = self.source(ty, invariant, dice);
        if form == 19 {
            return if self.shape.undef { self.build().freeze(a) } else { a };
        }
        if form == 18 {
            let op = dice.pick(UnaryOp::ALL);
            let flags = self.flags(Opcode::Unary(op), 30, dice);
            return self.build().flags(flags).unary(op, a);
        }
        let b = self.source(ty, invariant, dice);
        match form {
            0..9 => self.binary(dice.pick(&[Add, Add, Sub, Mul]), a, b, dice),
            9..15 => self.careful_binary(dice.pick(BinaryOp::ALL), a, b, dice),
            15 => {
                let (result, wrapped) = self.build().overflow(dice.pick(OverflowOp::ALL), a, b);
                if dice.percent(50) { self.build().select(wrapped, a, result) } else { result }
            }
            16 => {
                let holds = self.build().compare(dice.pick(Predicate::ALL), a, b);
                self.build().select(holds, a, b)
            }
            _ => {
                let holds = self.comparison(invariant, dice);
                self.build().select(holds, a, b)
            }
        }
    }

    pub(super) fn comparison(&mut self, invariant: bool, dice: &mut Dice<'_>) -> Value {
        let ty = self.some_type(dice);
        let predicate = dice.pick(Predicate::ALL);
        let a = match dice.percent(40) || invariant {
            true => self.source(ty, invariant, dice),
            false => {
                let counter = self.counter(dice);
                self.convert(counter, ty, dice)
            }
        };
        let b = self.source(ty, !dice.percent(20) || invariant, dice);
        let b = if a == b { self.literal(ty, dice) } else { b };
        let flags = self.flags(Opcode::Compare(predicate), 4, dice);
        self.build().flags(flags).compare(predicate, a, b)
    }

    pub(super) fn condition(&mut self, invariant: bool, dice: &mut Dice<'_>) -> Value {
        let first = self.comparison(invariant, dice);
        match dice.below(16) {
            0..12 => first,
            12 if self.shape.undef => self.build().freeze(first),
            form => {
                let second = self.comparison(invariant, dice);
                self.combine(form % 2 == 0, first, second, dice)
            }
        }
    }

    /// `a && b` or `a || b`, by bits or by a select that shields it from `b`'s poison.
    pub(super) fn combine(&mut self, and: bool, a: Value, b: Value, dice: &mut Dice<'_>) -> Value {
        let (a, b) = if dice.percent(50) { (b, a) } else { (a, b) };
        if !dice.percent(50) {
            return self.build().binary(if and { BinaryOp::And } else { BinaryOp::Or }, a, b);
        }
        let decided = self.func.constant(Int::from(!and));
        if and { self.build().select(a, b, decided) } else { self.build().select(a, decided, b) }
    }

    pub(super) fn compute(&mut self, dice: &mut Dice<'_>) {
        let (ty, invariant, used) = (self.some_type(dice), dice.percent(35), dice.percent(50));
        let value = self.expression(ty, invariant, dice);
        self.declare(value, Role::Constant);
        if used {
            self.accumulate(value, dice);
        }
    }

    /// An unused copy of some arithmetic, with flags that need not hold. It must promise nothing
    /// about the original.
    pub(super) fn twin(&mut self, dice: &mut Dice<'_>) {
        let func = &self.func;
        let originals: Vec<_> = (func.insts_rev(self.block))
            .filter(|&inst| matches!(func.opcode(inst), Opcode::Binary(op) if !op.divides()))
            .collect();
        let flags = dice.pick(&[Flags::NSW, Flags::NUW, Flags::NSW | Flags::NUW]);
        let Some(&original) = originals.get(dice.below(originals.len() + 1)) else {
            let counter = self.counter(dice);
            let one = self.func.int(self.func.ty(counter), 1);
            self.build().flags(flags).add(counter, one);
            return;
        };
        let operands = self.func.operands(original).to_vec();
        let twin = self.func.before(original).copy(original, &operands);
        let allowed = self.func.opcode(twin).allowed_flags();
        self.func.set_flags(twin, if allowed.contains(flags) { flags } else { allowed });
    }
}
