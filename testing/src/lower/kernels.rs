//! Short loops over one buffer, which a pass would gladly rewrite if memory order let it.
//!
//! ```c
//! for (i = 0; i < 3; i++) { table[0] += i; release(); }     // the store must not sink
//! mailbox = table;
//!
//! for (i = 0; i < n; i++) sum += ((int *)p)[i];             // these must not be fused
//! for (i = 0; i < n; i++) ((float *)p)[i + 1] = 1;
//! ```
//!
//! Independent statements seldom make these: several must meet in one object, with nothing else in
//! the way.

use chrec_ir::{Access, BinaryOp, CastOp, Flags, Predicate, Type, Value};

use super::addressing::type_tag;
use super::counters::{Counting, Step};
use super::{Lowering, Role};
use crate::dice::Dice;

/// What stands between a kernel and its rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hazard {
    /// The buffer is written at two types.
    Reuse,
    Synchronization,
}

/// Where a buffer becomes known to other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Publication {
    Never,
    After,
    Before,
    Inside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    /// Adds up what it loads.
    Sum,
    /// Keeps only the last of what it loads, for after the loop.
    Keep,
    Store,
    Increment,
    Hazard,
    Break,
}

#[derive(Clone, Copy, Debug)]
struct Kernel {
    hazard: Hazard,
    buffer: Value,
    /// The index of the element that is accessed in every iteration.
    cell: i64,
    publication: Publication,
}

impl<'p> Lowering<'p> {
    /// Most kernels wait until the end, where each run comes to them once, and no loop around them
    /// has published their buffer an iteration earlier.
    pub(super) fn kernel_statement(&mut self, mut dice: Dice<'p>) {
        if dice.percent(20) && self.loops.len() < self.shape.depth {
            self.kernel(dice);
        } else {
            self.kernels.push(dice);
        }
    }

    /// One loop with the hazard among its actions, or two that count alike and of which one has it.
    pub(super) fn kernel(&mut self, mut dice: Dice<'p>) {
        use Publication::*;
        let (form, mut choices) = (dice.split(10), dice.split(14));
        let synchronizes = !choices.percent(50) && self.shape.threads;
        let hazard = if synchronizes { Hazard::Synchronization } else { Hazard::Reuse };
        let is_own = choices.percent(70) && synchronizes;
        let buffer =
            if is_own { self.private_array(&mut choices) } else { self.array(&mut choices) };
        // To read what an earlier kernel has retyped would be undefined, so most take another part.
        let buffer = match choices.below(5) as i64 {
            0 => buffer,
            part => self.build().ptr_add(buffer, 32 * part, &[]),
        };
        let publication = choices.weighted(&[(3, Never), (4, After), (2, Before), (1, Inside)]);
        let publication = if is_own { publication } else { Never };
        let kernel = Kernel { hazard, buffer, cell: choices.pick(&[2, 2, 2, 1]), publication };
        let counting = self.plain_counting(kernel, &mut choices);
        let hazards: &[bool] = choices.weighted(&[
            (4, &[true][..]),
            (2, &[false, true]),
            (usize::from(synchronizes), &[true, false]),
        ]);

        if publication == Before {
            self.publish(buffer, &mut choices);
        }
        // The loop with the hazard keeps its dice when the other is shrunk away.
        let parts = [dice.split(35), dice];
        for &has_hazard in hazards {
            let body =
                actions(has_hazard, hazards.len() == 1, parts[usize::from(!has_hazard)].clone());
            let zero = self.func.int(Type::I8, 0);
            let sum = self.declare(zero, Role::Mutable);
            // A constant has no phi in the header, which would count as a use in the loop.
            let last = self.declare(zero, Role::Constant);
            self.one_loop(counting, form.clone(), Dice::new(&[]), |this| {
                for (action, mut dice) in body {
                    this.perhaps(&mut dice, |this, dice| {
                        this.act(action, kernel, [sum, last], dice)
                    });
                }
                None
            });
            // The next loop then has no phi for it, and so does not depend on this one.
            self.variables[sum].role = Role::Constant;
        }
        if publication == After {
            self.publish(buffer, &mut choices);
        }
    }

    /// An array that no other thread knows of at first. A parameter's is one if it is `no_alias`.
    fn private_array(&mut self, dice: &mut Dice<'_>) -> Value {
        let is_own = |&param: &Value| self.func.promises(param).is_some_and(|it| it.no_alias);
        let lent = self.func.params().iter().copied().find(is_own).filter(|_| dice.percent(40));
        lent.unwrap_or_else(|| self.own_array(dice))
    }

    /// From zero up by one: to a constant, to a parameter, or to what the buffer's cell holds.
    fn plain_counting(&mut self, kernel: Kernel, dice: &mut Dice<'_>) -> Counting {
        let ty = self.main_type();
        let [start, one, three] = [0, 1, 3].map(|value| self.func.int(ty, value));
        // With a count of three, the cell is most often retyped only after its last load.
        let varies = usize::from(kernel.hazard == Hazard::Synchronization);
        let bound = if dice.percent(10 + 20 * varies) { self.inputs[0] } else { three };
        let bound_cell =
            dice.percent(25 * varies).then(|| self.build().ptr_add(kernel.buffer, -1, &[]));
        let step = Step::Binary(BinaryOp::Add, Flags::NONE, one);
        Counting { start, step, predicate: Predicate::Ult, bound, bound_cell }
    }

    /// Does the work in every iteration, or now and then in all but one.
    fn perhaps(&mut self, dice: &mut Dice<'_>, work: impl FnOnce(&mut Self, &mut Dice<'_>)) {
        if !dice.percent(15) {
            return work(self, dice);
        }
        let counter = self.counter(&mut Dice::new(&[]));
        let skipped = self.func.int(self.main_type(), dice.pick(&[0, 0, 1, 2]));
        let skips = self.build().compare(Predicate::Eq, counter, skipped);
        let mut join = self.new_join("join");
        let around = join.arrive(self.block, &self.variables);
        self.leave_if(skips, true, around);
        work(self, dice);
        self.jump_to(&mut join);
        self.enter(join);
    }

    fn act(
        &mut self,
        action: Action,
        kernel: Kernel,
        [sum, last]: [usize; 2],
        dice: &mut Dice<'_>,
    ) {
        let mut access = Access::of_size(1);
        access.tag = (kernel.hazard == Hazard::Reuse).then(|| type_tag(action == Action::Hazard));
        match action {
            Action::Break => self.break_out(dice),
            Action::Hazard if kernel.hazard == Hazard::Synchronization => {
                self.synchronize(dice);
                if kernel.publication == Publication::Inside {
                    self.publish(kernel.buffer, dice);
                }
            }
            Action::Hazard => {
                let (address, mark) = (self.element(kernel, 0, dice), self.func.int(Type::I8, 77));
                self.build().store(address, mark, access);
            }
            Action::Store => {
                let address = self.element(kernel, 70, dice);
                let byte = self.counter_byte();
                self.build().store(address, byte, access);
            }
            Action::Increment => {
                let address = self.element(kernel, 70, dice);
                let old = self.build().load(Type::I8, address, access);
                let byte = self.counter_byte();
                let new = self.build().add(old, byte);
                self.build().store(address, new, access);
            }
            Action::Sum => {
                let address = self.element(kernel, 60, dice);
                let (old, loaded) =
                    (self.variables[sum].value, self.build().load(Type::I8, address, access));
                self.variables[sum].value = self.build().add(old, loaded);
            }
            Action::Keep => {
                let address = self.element(kernel, 20, dice);
                self.variables[last].value = self.build().load(Type::I8, address, access);
            }
        }
    }

    fn counter_byte(&mut self) -> Value {
        let counter = self.counter(&mut Dice::new(&[]));
        self.convert(counter, Type::I8, &mut Dice::new(&[]))
    }

    /// With the given chance in percent the cell, and otherwise an element at or near the counter.
    fn element(&mut self, kernel: Kernel, chance: usize, dice: &mut Dice<'_>) -> Value {
        if dice.percent(chance) {
            return self.build().ptr_add(kernel.buffer, kernel.cell, &[]);
        }
        let counter = self.counter(&mut Dice::new(&[]));
        let index = self.index(counter, CastOp::ZExt);
        self.build().ptr_add(kernel.buffer, dice.pick(&[0, 0, 0, 0, 1]), &[(index, 1)])
    }
}

/// A loop's body. Each action has dice of its own, so that shrinking can remove any one alone.
fn actions<'p>(has_hazard: bool, is_alone: bool, mut dice: Dice<'p>) -> Vec<(Action, Dice<'p>)> {
    use Action::*;
    let mut body = Vec::from_iter(has_hazard.then_some((Hazard, dice.split(9))));
    // In a pair, the hazard most often has its loop to itself.
    for chance in [if has_hazard && !is_alone { 10 } else { 95 }, 25] {
        let mut dice = dice.split(13);
        let action = dice.weighted(&[(4, Sum), (6, Keep), (4, Store), (3, Increment), (1, Break)]);
        let position = if dice.percent(25) { body.len() } else { 0 };
        if dice.percent(chance) {
            body.insert(position, (action, dice));
        }
    }
    body
}
