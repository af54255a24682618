//! The ways in which a variable changes from one iteration to the next.

use chrec_ir::{BinaryOp, Predicate, Value};

use super::{Lowering, Role};
use crate::dice::Dice;

#[derive(Clone, Copy, Debug)]
enum Recurrence {
    Affine,
    /// Adds another variable: polynomial or coupled.
    Sum,
    Geometric,
    Shift,
    ClearLowestBit,
    Clamped,
    Modular,
    Resetting,
    Flipping,
    /// Takes another variable's value, one iteration late.
    WrapAround,
    /// Exchanges values with another variable.
    Periodic,
    Conditional,
    /// Steps in another width.
    ThroughCast,
    Arbitrary,
}

impl Lowering<'_> {
    /// The position of an integer variable that may be assigned, most often a recent one.
    fn assignable(&self, dice: &mut Dice<'_>) -> usize {
        let counters_too = dice.percent(3);
        let positions = (0..self.variables.len()).rev().filter(|&position| {
            let variable = self.variables[position];
            self.func.ty(variable.value).is_int()
                && (variable.role == Role::Mutable
                    || variable.role == Role::Counter && counters_too)
        });
        dice.pick(&positions.collect::<Vec<_>>())
    }

    pub(super) fn assign(&mut self, dice: &mut Dice<'_>) {
        let position = self.assignable(dice);
        self.advance(position, dice);
    }

    /// Folds a value into a variable, so that it has a use.
    pub(super) fn accumulate(&mut self, value: Value, dice: &mut Dice<'_>) {
        let position = self.assignable(dice);
        let old = self.variables[position].value;
        let value = self.convert(value, self.func.ty(old), dice);
        self.variables[position].value = match dice.below(6) {
            0..4 => self.binary(BinaryOp::Add, old, value, dice),
            4 => self.build().binary(BinaryOp::Xor, old, value),
            _ => value,
        };
    }

    /// Takes one step of some recurrence.
    pub(super) fn advance(&mut self, position: usize, dice: &mut Dice<'_>) {
        use Recurrence::*;
        let recurrence = dice.weighted(&[
            (10, Affine),
            (8, Sum),
            (2, Geometric),
            (2, Shift),
            (1, ClearLowestBit),
            (2, Clamped),
            (2, Modular),
            (1, Resetting),
            (1, Flipping),
            (2, WrapAround),
            (2, Periodic),
            (2, Conditional),
            (1, ThroughCast),
            (2, Arbitrary),
        ]);
        self.variables[position].value = self.next_value(recurrence, position, dice);
    }

    fn next_value(
        &mut self,
        recurrence: Recurrence,
        position: usize,
        dice: &mut Dice<'_>,
    ) -> Value {
        use BinaryOp::*;
        let x = self.variables[position].value;
        let ty = self.func.ty(x);
        let one = self.func.int(ty, 1);
        let step = match (recurrence, dice.below(5)) {
            (Recurrence::Sum | Recurrence::WrapAround, 0..3) => {
                let counter = self.counter(dice);
                self.convert(counter, ty, dice)
            }
            (Recurrence::Sum | Recurrence::WrapAround, _) => self.operand(ty, dice),
            (_, 0 | 1) => one,
            (_, 2) => self.literal(ty, dice),
            _ => self.invariant(ty, dice),
        };
        match recurrence {
            Recurrence::Affine | Recurrence::Sum => {
                self.binary(dice.pick(&[Add, Add, Sub]), x, step, dice)
            }
            Recurrence::Geometric => {
                let ratio = self.func.int(ty, dice.pick(&[2, 3, -1, 5]));
                let product = self.binary(Mul, x, ratio, dice);
                if dice.percent(40) { self.binary(Add, product, step, dice) } else { product }
            }
            Recurrence::Shift => self.binary(dice.pick(&[LShr, Shl, AShr]), x, one, dice),
            Recurrence::ClearLowestBit => self.clear_lowest_bit(x),
            Recurrence::Clamped if dice.percent(40) => {
                self.build().binary(dice.pick(&[UAddSat, USubSat, SAddSat, SSubSat]), x, step)
            }
            Recurrence::Clamped => {
                let (moved, limit) = (self.binary(Add, x, step, dice), self.invariant(ty, dice));
                self.build().binary(dice.pick(&[UMin, SMin, UMax, SMax]), moved, limit)
            }
            Recurrence::Modular => {
                let moved = self.binary(Add, x, step, dice);
                let modulus = self.func.int(ty, dice.pick(&[3, 7, 5]));
                self.build().binary(dice.pick(&[URem, And]), moved, modulus)
            }
            Recurrence::Resetting => {
                let (moved, limit) = (self.binary(Add, x, one, dice), self.invariant(ty, dice));
                let predicate = dice.pick(&[Predicate::Eq, Predicate::Uge]);
                let (is_over, zero) =
                    (self.build().compare(predicate, moved, limit), self.func.int(ty, 0));
                self.build().select(is_over, zero, moved)
            }
            Recurrence::Flipping => self.build().binary(dice.pick(&[Xor, Sub]), step, x),
            Recurrence::WrapAround => step,
            Recurrence::Periodic => {
                let partner = self.assignable(dice);
                let other = self.variables[partner].value;
                self.variables[partner].value = self.convert(x, self.func.ty(other), dice);
                self.convert(other, ty, dice)
            }
            Recurrence::Conditional => {
                let moved = self.binary(Add, x, step, dice);
                let holds = self.comparison(dice.percent(30), dice);
                self.build().select(holds, moved, x)
            }
            Recurrence::ThroughCast => {
                let other = chrec_ir::Type::Int(dice.pick(&self.shape.widths));
                let (x, step) = (self.convert(x, other, dice), self.convert(step, other, dice));
                let moved = self.binary(Add, x, step, dice);
                self.convert(moved, ty, dice)
            }
            Recurrence::Arbitrary => self.expression(ty, false, dice),
        }
    }

    pub(super) fn clear_lowest_bit(&mut self, x: Value) -> Value {
        let minus_one = self.func.int(self.func.ty(x), -1);
        let less = self.build().add(x, minus_one);
        self.build().binary(BinaryOp::And, x, less)
    }
}
