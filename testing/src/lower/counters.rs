//! How a loop counts: where its counter starts, how it steps, and what it is tested against.

use chrec_ir::{BinaryOp, CastOp, Flags, Opcode, OverflowOp, Predicate, Type, Value};

use super::Lowering;
use crate::dice::Dice;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Binary(BinaryOp, Flags, Value),
    /// The first result of arithmetic that reports overflow.
    Checked(OverflowOp, Value),
    Pointer(Flags, i64),
    ClearLowestBit,
}

/// A loop goes on while `counter predicate bound`. All values here are made before the loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counting {
    pub(super) start: Value,
    pub(super) step: Step,
    pub(super) predicate: Predicate,
    /// Its type may differ from the counter's, which is then cast.
    pub(super) bound: Value,
    /// The address from which each test loads the bound anew.
    pub(super) bound_cell: Option<Value>,
}

impl Lowering<'_> {
    pub(super) fn counting(&mut self, dice: &mut Dice<'_>) -> Counting {
        match dice.below(20) {
            15..17 if self.shape.memory => self.pointer_counting(dice),
            17.. => self.nonlinear_counting(dice),
            _ => self.affine_counting(dice),
        }
    }

    fn affine_counting(&mut self, dice: &mut Dice<'_>) -> Counting {
        use Predicate::*;
        let (ty, down) = (self.some_type(dice), dice.percent(30));
        let upward = dice.weighted(&[(8, Ult), (8, Slt), (5, Ne), (2, Ule), (2, Sle)]);
        let predicate = match dice.percent(6) {
            true => dice.pick(Predicate::ALL),
            false if down => upward.swapped(),
            false => upward,
        };
        let step = self.affine_step(ty, down, predicate, &mut dice.split(7));
        let low = self.start_value(ty, &mut dice.split(5));
        let high = self.limit(ty, &mut dice.split(12));
        let (start, mut bound) = if down { (high, low) } else { (low, high) };
        if dice.percent(10) {
            bound = self.convert(bound, Type::Int(dice.pick(&self.shape.widths)), dice);
        }
        let bound_cell = (dice.percent(8) && self.shape.memory).then(|| self.fixed_cell(dice));
        Counting { start, step, predicate, bound, bound_cell }
    }

    fn affine_step(&mut self, ty: Type, down: bool, test: Predicate, dice: &mut Dice<'_>) -> Step {
        use BinaryOp::*;
        let size = dice.weighted(&[(14, 1), (3, 2), (2, 3), (1, 4), (3, 0)]);
        let form = dice.below(16);
        let subtracts = down && (size == 0 || form % 2 == 1);
        let stride = match size {
            0 => self.parameter(ty, &mut dice.split(3)),
            _ => self.func.int(ty, if down && !subtracts { -size } else { size }),
        };
        let op = if subtracts { Sub } else { Add };
        // The flag that a front end would set for such a test holds on most runs.
        let likely = if test.is_signed() { Flags::NSW } else { Flags::NUW.when(subtracts == down) };
        let flags = match dice.below(10) {
            0..4 => Flags::NONE,
            4..9 => likely.when(self.shape.promises),
            _ => self.flags(Opcode::Binary(op), 100, dice),
        };
        let pick = usize::from(subtracts) * 2 + usize::from(test.is_signed());
        match form {
            14 => Step::Checked(OverflowOp::ALL[pick], stride),
            15 if subtracts == down => {
                Step::Binary([UAddSat, SAddSat, USubSat, SSubSat][pick], Flags::NONE, stride)
            }
            _ => Step::Binary(op, flags, stride),
        }
    }

    /// The far end of a counter's range.
    fn limit(&mut self, ty: Type, dice: &mut Dice<'_>) -> Value {
        match dice.below(10) {
            0..5 => self.parameter(ty, dice),
            5 | 6 => self.func.int(ty, dice.pick(&[3, 4, 5, 6, 7, 2, 1, 12])),
            7 => {
                let outer = self.counter(dice);
                self.convert(outer, ty, dice)
            }
            8 => self.operand(ty, dice),
            _ => self.expression(ty, true, dice),
        }
    }

    fn nonlinear_counting(&mut self, dice: &mut Dice<'_>) -> Counting {
        use {BinaryOp::*, Predicate::*};
        let ty = self.some_type(dice);
        let [zero, one, two, three] = [0, 1, 2, 3].map(|value| self.func.int(ty, value));
        let n = self.limit(ty, &mut dice.split(12));
        let by = |op, operand| Some((op, operand));
        let (start, operation, predicate, bound) = dice.pick(&[
            (n, by(LShr, one), Ne, zero),
            (n, by(LShr, one), Ugt, one),
            (n, by(AShr, one), Sgt, zero),
            (n, by(UDiv, three), Ne, zero),
            (n, by(Shl, one), Ne, zero),
            (n, None, Ne, zero),
            (one, by(Shl, one), Ult, n),
            (one, by(Mul, two), Slt, n),
            (one, by(Mul, three), Ult, n),
        ]);
        let step = operation.map_or(Step::ClearLowestBit, |(op, operand)| {
            Step::Binary(op, self.flags(Opcode::Binary(op), 15, dice), operand)
        });
        Counting { start, step, predicate, bound, bound_cell: None }
    }

    fn pointer_counting(&mut self, dice: &mut Dice<'_>) -> Counting {
        let (base, size) = (self.array(dice), dice.pick(&[1, 2, 4]));
        let length = self.limit(self.main_type(), &mut dice.split(12));
        let length = self.index(length, CastOp::ZExt);
        let flags = self.pointer_flags(dice);
        let end = self.build().flags(flags).ptr_add(base, 0, &[(length, size)]);
        let predicate = dice.pick(&[Predicate::Ult, Predicate::Ne, Predicate::Ult, Predicate::Ule]);
        let (start, size, predicate, bound) = match dice.percent(25) {
            true => (end, -size, predicate.swapped(), base),
            false => (base, size, predicate, end),
        };
        let step = Step::Pointer(flags - Flags::NUW.when(size < 0), size);
        Counting { start, step, predicate, bound, bound_cell: None }
    }

    /// The next value of a counter, and whether computing it overflowed, if that is checked.
    pub(super) fn take_step(&mut self, step: Step, x: Value) -> (Value, Option<Value>) {
        match step {
            Step::Binary(op, flags, by) => (self.build().flags(flags).binary(op, x, by), None),
            Step::Checked(op, by) => {
                let (next, overflowed) = self.build().overflow(op, x, by);
                (next, Some(overflowed))
            }
            Step::Pointer(flags, bytes) => (self.build().flags(flags).ptr_add(x, bytes, &[]), None),
            Step::ClearLowestBit => (self.clear_lowest_bit(x), None),
        }
    }

    /// The operands of the loop's test, for a value of its counter.
    pub(super) fn test_operands(&mut self, counting: Counting, x: Value) -> (Value, Value) {
        let ty = self.func.ty(counting.bound);
        // These dice make extensions follow the signedness of the test, without flags.
        let extension = [if counting.predicate.is_signed() { u8::MAX } else { 0 }];
        let narrows = self.func.ty(x).bits() > ty.bits();
        let x = self.convert(x, ty, &mut Dice::new(if narrows { &[] } else { &extension }));
        (x, counting.bound_cell.map_or(counting.bound, |cell| self.load_bound(cell, ty)))
    }
}
