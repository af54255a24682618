//! Loops: their guards, entries, tests, latches and exits.

use chrec_ir::{BinaryOp, Block, BlockFlags, CastOp, Flags, Opcode, Predicate, Type, Value};

use super::control::Join;
use super::counters::{Counting, Step};
use super::{Lowering, Role};
use crate::dice::Dice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Test {
    Top,
    /// After the step, on the counter's new value.
    Bottom,
    /// After the step, on the counter's old value.
    BottomOnOldValue,
    /// Between the body and the step.
    Middle,
}

/// A variable that is stepped together with the counter.
#[derive(Clone, Debug)]
enum Companion<'p> {
    Like(Step),
    Recurrence(Dice<'p>),
}

#[derive(Debug)]
pub(super) struct OpenLoop<'p> {
    /// The position of the counter among the variables. Its companions follow it.
    pub(super) counter: usize,
    companions: Vec<Companion<'p>>,
    counting: Counting,
    header: Join,
    exit: Join,
    /// Where the step starts, if anything but the end of the body leads there.
    latch: Option<Join>,
}

impl<'p> Lowering<'p> {
    /// One loop, and those after it that count alike.
    pub(super) fn loop_chain(&mut self, mut dice: Dice<'p>) {
        let form = dice.split(20);
        let counting = self.counting(&mut dice.split(36));
        while let Some(next) = self.one_loop(counting, form.clone(), dice, Self::body) {
            dice = next;
        }
    }

    /// Gives what `body` does: the dice of a loop that is to follow.
    pub(super) fn one_loop(
        &mut self,
        counting: Counting,
        mut form: Dice<'p>,
        mut own: Dice<'p>,
        body: impl FnOnce(&mut Self) -> Option<Dice<'p>>,
    ) -> Option<Dice<'p>> {
        use Test::*;
        let test = form.weighted(&[(7, Top), (9, Bottom), (2, BottomOnOldValue), (2, Middle)]);
        let must_progress = form.percent(25) && self.shape.promises;
        let mut lp = OpenLoop {
            counter: self.declare(counting.start, Role::Counter),
            companions: (0..own.below(3))
                .map(|_| self.companion(counting, own.split(19)))
                .collect(),
            counting,
            header: self.new_join("loop"),
            exit: self.new_join("exit"),
            latch: None,
        };
        self.func.set_block_flags(lp.header.block, BlockFlags::MUST_PROGRESS.when(must_progress));
        self.approach(&mut lp, test, &mut form.split(6));
        let phis = self.open_header(lp.header.block);
        self.loops.push(lp);
        if test == Top {
            self.test(None, None, &mut form);
        }
        let next = body(self);
        if test == Middle {
            self.test(None, None, &mut form);
        }
        self.close(test, &mut form);
        let lp = self.loops.pop().expect("the loop is open");
        for (from, variables) in lp.header.arrivals() {
            for &(position, phi) in &phis {
                self.func.set_incoming_from(phi, *from, variables[position].value);
            }
        }
        self.enter(lp.exit);
        self.retire_counter(lp.counter, counting);
        next
    }

    /// Declares a congruent twin of the counter, a pointer, or any recurrence.
    fn companion(&mut self, counting: Counting, mut dice: Dice<'p>) -> Companion<'p> {
        let ty = self.some_type(&mut dice);
        let (start, step) = match (dice.below(8), counting.step) {
            (5 | 6, Step::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), _, stride)) => {
                let start = self.convert(counting.start, ty, &mut dice.clone());
                let stride = match self.func.as_const(stride).and_then(|int| int.to_i128()) {
                    Some(constant) => self.func.int(ty, constant),
                    None => self.convert(stride, ty, &mut dice),
                };
                (start, Step::Binary(op, self.flags(Opcode::Binary(op), 40, &mut dice), stride))
            }
            (5 | 6, step) => (counting.start, step),
            (7, _) if self.shape.memory => {
                let flags = self.pointer_flags(&mut dice);
                (self.array(&mut dice), Step::Pointer(flags, dice.pick(&[1, 2, 4])))
            }
            _ => {
                let start = self.start_value(ty, &mut dice.split(5));
                self.declare(start, Role::Mutable);
                return Companion::Recurrence(dice);
            }
        };
        self.declare(start, Role::Counter);
        Companion::Like(step)
    }

    /// Makes the edges into the loop, and any guard or assumption before them.
    fn approach(&mut self, lp: &mut OpenLoop<'p>, test: Test, dice: &mut Dice<'_>) {
        let guarded = dice.percent(if test == Test::Top { 15 } else { 70 });
        let way = dice.below(32);
        if guarded {
            let (x, bound) = self.test_operands(lp.counting, lp.counting.start);
            let runs = self.build().compare(lp.counting.predicate, x, bound);
            if way == 29 && self.shape.promises {
                self.build().assume(runs);
            } else {
                let exit = lp.exit.arrive(self.block, &self.variables);
                if (16..28).contains(&way) {
                    let header = lp.header.arrive(self.block, &self.variables);
                    return self.branch_if(runs, true, header, exit);
                }
                self.leave_if(runs, false, exit);
            }
        }
        if way == 30 || (way == 31 && self.shape.irreducible) {
            let holds = self.comparison(false, dice);
            let side = match way {
                30 => &mut lp.header,
                _ => lp.latch.insert(self.new_join("latch")),
            };
            let side = side.arrive(self.block, &self.variables);
            self.leave_if(holds, true, side);
            self.assign(dice);
        }
        self.jump_to(&mut lp.header);
    }

    /// Goes on in the header, with a phi for each variable that may change.
    fn open_header(&mut self, header: Block) -> Vec<(usize, Value)> {
        self.switch_to(header);
        let mut phis = Vec::new();
        for (position, variable) in self.variables.iter_mut().enumerate() {
            if variable.role != Role::Constant {
                variable.value = self.func.add_phi(header, self.func.ty(variable.value));
                phis.push((position, variable.value));
            }
        }
        phis
    }

    /// Steps the loop's variables, and takes the back edge.
    fn close(&mut self, test: Test, dice: &mut Dice<'_>) {
        if let Some(mut latch) = self.innermost().latch.take() {
            self.jump_to(&mut latch);
            self.enter(latch);
        }
        let counter = self.innermost().counter;
        let old = self.variables[counter].value;
        self.step_all();
        let header = self.back_edge();
        match test {
            Test::Top | Test::Middle => drop(self.build().jump(header)),
            Test::Bottom => self.test(None, Some(header), dice),
            Test::BottomOnOldValue => self.test(Some(old), Some(header), dice),
        }
    }

    fn step_all(&mut self) {
        let lp = self.innermost();
        let (counter, step, companions) = (lp.counter, lp.counting.step, lp.companions.clone());
        let all = (counter + 1..).zip(companions).chain([(counter, Companion::Like(step))]);
        for (position, companion) in all {
            match companion {
                Companion::Recurrence(mut dice) => self.advance(position, &mut dice),
                Companion::Like(step) => {
                    let (next, overflowed) = self.take_step(step, self.variables[position].value);
                    if let Some(overflowed) = overflowed {
                        let exit = self.exit_edge(0);
                        self.leave_if(overflowed, true, exit);
                    }
                    self.variables[position].value = next;
                }
            }
        }
    }

    /// Leaves the loop unless its test holds of `x`, or of the counter. Otherwise goes to `stay`,
    /// or on in a new block.
    fn test(&mut self, x: Option<Value>, stay: Option<Block>, dice: &mut Dice<'_>) {
        let &mut OpenLoop { counter, counting, .. } = self.innermost();
        let (x, bound) = self.test_operands(counting, x.unwrap_or(self.variables[counter].value));
        let (exit, next) = (self.exit_edge(0), stay.unwrap_or_else(|| self.new_block("body")));
        let (when, swapped, style) = (!dice.percent(30), dice.percent(20), dice.below(20));
        let is_case = self.func.as_const(bound).is_some() && counting.predicate == Predicate::Ne;
        if is_case && swapped {
            self.build().switch(x, next, &[(bound, exit)]);
        } else {
            let predicate = if when { counting.predicate } else { counting.predicate.negated() };
            let flags = Flags::SAME_SIGN.when(style == 16 && self.shape.promises);
            let mut holds = match swapped {
                true => self.build().flags(flags).compare(predicate.swapped(), bound, x),
                false => self.build().flags(flags).compare(predicate, x, bound),
            };
            if style > 16 {
                // Most second conditions are another reason to leave, not to stay.
                let second = self.comparison(false, &mut dice.clone());
                holds = self.combine(when != dice.percent(15), holds, second, dice);
            }
            self.branch_if(holds, when, next, exit);
        }
        if stay.is_none() {
            self.switch_to(next);
        }
    }

    /// After its loop, a counter is a constant; a pointer also yields how far it went.
    fn retire_counter(&mut self, counter: usize, counting: Counting) {
        for variable in self.variables[counter..].iter_mut().filter(|v| v.role == Role::Counter) {
            variable.role = Role::Constant;
        }
        if let (Step::Pointer(..), Some(last)) = (counting.step, self.variables.get(counter)) {
            let [end, start] = [last.value, counting.start]
                .map(|pointer| self.build().cast(CastOp::PtrToInt, pointer, Type::I64));
            let distance = self.build().sub(end, start);
            self.declare(distance, Role::Constant);
        }
    }

    /// Another exit, from this loop or one around it.
    pub(super) fn break_out(&mut self, dice: &mut Dice<'_>) {
        let levels = if dice.percent(20) { dice.below(self.loops.len()) } else { 0 };
        match dice.below(8) {
            0..5 => {
                let holds = self.condition(false, dice);
                let exit = self.exit_edge(levels);
                self.leave_if(holds, !dice.percent(50), exit);
            }
            5 | 6 => {
                let holds = self.condition(false, &mut dice.split(32));
                let (leave, stay) = (self.new_block("break"), self.new_block("next"));
                let inside = self.variables.clone();
                self.build().branch(holds, leave, stay);
                self.switch_to(leave);
                self.assign(dice);
                let exit = self.exit_edge(levels);
                self.build().jump(exit);
                self.variables = inside;
                self.switch_to(stay);
            }
            _ => {
                let key = self.operand(self.main_type(), dice);
                let (exit, stay) = (self.exit_edge(levels), self.new_block("next"));
                let (default, other) = if dice.percent(20) { (exit, stay) } else { (stay, exit) };
                let cases = self.cases(key, &[other, other, default], dice);
                self.build().switch(key, default, &cases);
                self.switch_to(stay);
            }
        }
    }

    /// Skips the rest of the body: to the shared step, or by a latch of its own.
    pub(super) fn continue_early(&mut self, dice: &mut Dice<'_>) {
        let own_latch = dice.percent(60);
        let holds = self.condition(false, &mut dice.split(32));
        if !own_latch {
            let latch = self.innermost().latch.take();
            let mut latch = latch.unwrap_or_else(|| self.new_join("latch"));
            let target = latch.arrive(self.block, &self.variables);
            self.innermost().latch = Some(latch);
            return self.leave_if(holds, true, target);
        }
        let (latch, stay) = (self.new_block("latch"), self.new_block("next"));
        let inside = self.variables.clone();
        self.build().branch(holds, latch, stay);
        self.switch_to(latch);
        self.step_all();
        let header = self.back_edge();
        match dice.percent(50) {
            true => self.test(None, Some(header), dice),
            false => drop(self.build().jump(header)),
        }
        self.variables = inside;
        self.switch_to(stay);
    }

    fn innermost(&mut self) -> &mut OpenLoop<'p> {
        self.loops.last_mut().expect("a loop is open")
    }

    /// Notes that the current block will branch to the innermost header, and gives that.
    fn back_edge(&mut self) -> Block {
        let lp = self.loops.last_mut().expect("a loop is open");
        lp.header.arrive(self.block, &self.variables)
    }

    /// Likewise for the exit of the loop that is `levels` further out.
    pub(super) fn exit_edge(&mut self, levels: usize) -> Block {
        let position = self.loops.len() - 1 - levels;
        self.loops[position].exit.arrive(self.block, &self.variables)
    }
}
