//! Branches, and the joins at which variables merge.

use chrec_ir::{BinaryOp, Block, Predicate, Value};

use super::{Lowering, Role, Variable};
use crate::dice::Dice;

/// A block that is not entered yet, and the variables on each way to it.
#[derive(Debug)]
pub(super) struct Join {
    pub(super) block: Block,
    arrivals: Vec<(Block, Vec<Variable>)>,
}

impl Join {
    /// Notes that `from` will branch here, and gives the block to branch to.
    pub(super) fn arrive(&mut self, from: Block, variables: &[Variable]) -> Block {
        self.arrivals.push((from, variables.to_vec()));
        self.block
    }

    pub(super) fn arrivals(&self) -> &[(Block, Vec<Variable>)] {
        &self.arrivals
    }
}

impl Lowering<'_> {
    pub(super) fn new_join(&mut self, stem: &str) -> Join {
        Join { block: self.new_block(stem), arrivals: Vec::new() }
    }

    pub(super) fn jump_to(&mut self, join: &mut Join) {
        let target = join.arrive(self.block, &self.variables);
        self.build().jump(target);
    }

    /// Goes on at the join. A variable stays in scope if every way has one of its type there.
    pub(super) fn enter(&mut self, Join { block, arrivals }: Join) {
        self.switch_to(block);
        self.variables.clear();
        for (position, first) in arrivals[0].1.iter().enumerate() {
            let ty = self.func.ty(first.value);
            let input = |(from, variables): &(Block, Vec<Variable>)| {
                Some((
                    *from,
                    variables.get(position).filter(|v| self.func.ty(v.value) == ty)?.value,
                ))
            };
            let Some(inputs) = arrivals.iter().map(input).collect::<Option<Vec<_>>>() else {
                break;
            };
            let mut value = first.value;
            if inputs.iter().any(|&(_, input)| input != value) {
                // Pointers of different objects would make addresses matter.
                if ty.is_ptr() && first.role == Role::Constant {
                    break;
                }
                value = self.func.add_phi(block, ty);
                for (from, input) in inputs {
                    self.func.set_incoming_from(value, from, input);
                }
            }
            self.declare(value, first.role);
        }
    }

    /// Branches to `elsewhere` if the condition is `when`, and otherwise goes on in a new block.
    pub(super) fn leave_if(&mut self, condition: Value, when: bool, elsewhere: Block) {
        let next = self.new_block("next");
        self.branch_if(condition, when, elsewhere, next);
        self.switch_to(next);
    }

    pub(super) fn branch_if(&mut self, condition: Value, when: bool, then: Block, or: Block) {
        let (if_true, if_false) = if when { (then, or) } else { (or, then) };
        self.build().branch(condition, if_true, if_false);
    }

    /// An `if`, with or without an `else`, or a switch.
    pub(super) fn conditional(&mut self, dice: &mut Dice<'_>) {
        let (then, mut join) = (self.new_block("then"), self.new_join("join"));
        let (head, outside) = (self.block, self.variables.clone());
        let (as_switch, invariant) = (dice.percent(15), dice.percent(40));
        let key = match as_switch {
            true => self.operand(self.main_type(), dice),
            false => self.condition(invariant, dice),
        };
        self.conditionals += 1;
        self.switch_to(then);
        let has_else = self.arm(&mut join, invariant, dice).is_some() || dice.percent(20);
        self.variables = outside;
        let otherwise = if has_else {
            let otherwise = self.new_block("else");
            self.switch_to(otherwise);
            self.arm(&mut join, invariant, dice);
            otherwise
        } else {
            join.arrive(head, &self.variables)
        };
        self.conditionals -= 1;
        if as_switch {
            let cases = self.cases(key, &[then, then, otherwise], dice);
            self.func.at_end(head).switch(key, otherwise, &cases);
        } else {
            self.func.at_end(head).branch(key, then, otherwise);
        }
        self.enter(join);
    }

    /// One side of a conditional: a single assignment, or the statements that follow.
    fn arm(&mut self, join: &mut Join, invariant: bool, dice: &mut Dice<'_>) -> Option<()> {
        let mut dice = dice.split(24);
        let goes_on = match dice.below(4) {
            0 | 1 => self.body().is_some(),
            2 if invariant => {
                let value = self.expression(self.main_type(), true, &mut dice);
                self.declare(value, Role::Constant);
                true
            }
            _ => {
                self.assign(&mut dice);
                false
            }
        };
        self.jump_to(join);
        goes_on.then_some(())
    }

    /// Distinct cases for some of the targets.
    pub(super) fn cases(
        &mut self,
        key: Value,
        targets: &[Block],
        dice: &mut Dice<'_>,
    ) -> Vec<(Value, Block)> {
        let (ty, first, count) = (self.func.ty(key), dice.below(12), 1 + dice.below(targets.len()));
        let values = [0, 1, 3].map(|step| self.func.int(ty, (first + step) as i128));
        values.into_iter().zip(targets.iter().copied()).take(count).collect()
    }

    /// A division that is safe only where it stands.
    pub(super) fn guarded_division(&mut self, dice: &mut Dice<'_>) {
        let ty = self.main_type();
        let (divisor, zero) = (self.invariant(ty, dice), self.func.int(ty, 0));
        let is_zero = self.build().compare(Predicate::Eq, divisor, zero);
        let mut join = self.new_join("join");
        let skip = join.arrive(self.block, &self.variables);
        self.leave_if(is_zero, true, skip);
        let dividend = self.source(ty, !dice.percent(40), dice);
        let op = dice.pick(&[BinaryOp::UDiv, BinaryOp::URem]);
        let quotient = self.build().binary(op, dividend, divisor);
        self.accumulate(quotient, dice);
        self.jump_to(&mut join);
        self.enter(join);
    }

    /// Assumes what is true of most values.
    pub(super) fn assume(&mut self, dice: &mut Dice<'_>) {
        use Predicate::*;
        let ty = self.main_type();
        let value = self.operand(ty, dice);
        let (predicate, limit) = dice.pick(&[(Ne, 0), (Ult, -2), (Ugt, 1), (Ne, -1), (Sgt, -6)]);
        let limit = self.func.int(ty, limit);
        let holds = self.build().compare(predicate, value, limit);
        self.build().assume(holds);
    }
}
