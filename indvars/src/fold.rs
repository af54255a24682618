//! Simplifies the instructions that the range of an induction variable decides.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i % n] = min(i, n) / 2;        a[i] = (unsigned)i / 2;
//! ```
//!
//! The guard gives `0 <= i < n`, so the remainder and the minimum are `i`, and the division needs no
//! sign. What is proved holds unless an operand is poison, and then the old result was poison too.

use chrec_ir::{BinaryOp, Edge, Flags, Inst, Int, Opcode, OverflowOp, Predicate, UnaryOp, Value};
use chrec_loops::{Loop, is_worth_work, uses_undef_once};
use chrec_scev::{Effort, Point, Signedness};
use smallvec::SmallVec;

use crate::batch::{Batch, Edit};
use crate::report::Action;
use crate::variables::{Counter, Moving};
use crate::{checks, limits};

pub(crate) fn plan(batch: &mut Batch, moving: &Moving, lp: Loop) {
    let (func, forest) = (batch.func(), batch.loops());
    // A proof that the last exit is never taken, or always, is left to the counts.
    let last_exit =
        forest.exit_edges(lp).last().filter(|exit| forest.dominates_latches(lp, exit.from));
    let last_test =
        last_exit.and_then(|exit| func.operands(func.terminator(exit.from)).first().copied());
    let blocks = forest.own_blocks(lp).iter().copied();
    let is_own = |&inst: &Inst| forest.loop_of(func.block_of(inst)) == Some(lp);
    let mut checks: SmallVec<[Inst; 8]> =
        blocks.clone().flat_map(|block| checks::of_block(func, block)).filter(is_own).collect();
    checks.sort_unstable();
    let is_check = |inst| checks.binary_search(&inst).is_ok();
    let is_candidate = |&inst: &Inst| {
        use Opcode::{Binary, Compare, Overflow, Unary};
        matches!(func.opcode(inst), Binary(_) | Compare(_) | Overflow(_) | Unary(_))
            && (is_check(inst)
                || (func.operands(inst).iter().any(|&value| moving.contains(value))
                    && Some(func.result(inst)) != last_test))
    };
    let insts = blocks.flat_map(|block| func.insts(block)).filter(is_candidate);
    for inst in insts.take(limits::FOLDED_INSTS).collect::<SmallVec<[Inst; 32]>>() {
        simplify(batch, moving, lp, inst, is_check(inst));
    }
}

/// Decides the checks of what loops have computed.
pub(crate) fn plan_behind_loops(batch: &mut Batch, moving: &Moving) {
    let mut checks = checks::behind_loops(batch.func(), batch.loops());
    checks.retain(|&(lp, _)| is_worth_work(batch.func(), batch.loops(), lp));
    checks.sort_unstable();
    checks.dedup();
    for (lp, inst) in checks.into_iter().take(limits::FOLDED_INSTS) {
        simplify(batch, moving, lp, inst, true);
    }
}

fn simplify(batch: &mut Batch, moving: &Moving, lp: Loop, inst: Inst, is_check: bool) {
    let (operands, value) = (batch.func().operands(inst), batch.func().result(inst));
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    if let Some(action) = (Site { batch, inst, is_check, value, a, b }).simplify(moving) {
        batch.count(lp, action);
    }
}

/// An instruction with its first result and its operands. A unary one has `a == b`.
struct Site<'s, 'f, 'b, 'r> {
    batch: &'s mut Batch<'f, 'b, 'r>,
    inst: Inst,
    is_check: bool,
    value: Value,
    a: Value,
    b: Value,
}

impl Site<'_, '_, '_, '_> {
    fn simplify(&mut self, moving: &Moving) -> Option<Action> {
        use BinaryOp::*;
        match self.batch.func().opcode(self.inst) {
            Opcode::Compare(predicate) if self.is_check || self.may_be_bounded(moving) => {
                self.comparison(predicate)
            }
            Opcode::Overflow(op) => self.unchecked(op),
            Opcode::Binary(UAddSat) => self.unchecked(OverflowOp::UAdd),
            Opcode::Binary(SAddSat) => self.unchecked(OverflowOp::SAdd),
            Opcode::Binary(USubSat) => self.unchecked(OverflowOp::USub),
            Opcode::Binary(SSubSat) => self.unchecked(OverflowOp::SSub),
            Opcode::Binary(UMin) => self.extremum(Predicate::Ule),
            Opcode::Binary(UMax) => self.extremum(Predicate::Uge),
            Opcode::Binary(SMin) => self.extremum(Predicate::Sle),
            Opcode::Binary(SMax) => self.extremum(Predicate::Sge),
            Opcode::Binary(op @ (UDiv | URem | SDiv | SRem)) if moving.contains(self.a) => {
                self.division(op)
            }
            Opcode::Binary(op @ (Add | Sub | Mul)) if moving.contains(self.value) => {
                self.constant_difference(op, moving).or_else(|| self.add_flags(op))
            }
            Opcode::Unary(UnaryOp::Abs) if self.is_at_least(self.a, 0) => self.replace(self.a),
            _ => None,
        }
    }

    fn point(&self) -> Point {
        if self.is_check { Effort::Thorough } else { Effort::Quick }.at(self.inst)
    }

    /// Nothing is known of a value that the loop has just loaded or computed for this test alone.
    fn may_be_bounded(&self, moving: &Moving) -> bool {
        let (func, forest) = (self.batch.func(), self.batch.loops());
        [self.a, self.b].into_iter().all(|value| {
            let is_fresh = func.def_block(value).is_some_and(|block| {
                forest.loop_of(block) == forest.loop_of(func.block_of(self.inst))
            });
            moving.contains(value) || !is_fresh || func.users(value).nth(1).is_some()
        })
    }

    fn comparison(&mut self, predicate: Predicate) -> Option<Action> {
        let scev = self.batch.scev();
        // That a check always fails is too rare to be worth a search.
        let truth = match checks::passing(scev.func(), self.value).filter(|_| self.is_check) {
            Some(truth) => {
                let passes = if truth { predicate } else { predicate.negated() };
                scev.is_known_of_values(passes, self.a, self.b, self.point())
                    .ok()?
                    .then_some(truth)?
            }
            None => scev.decide(self.value, self.point()).ok()??,
        };
        self.batch.settle(self.value, truth);
        Some(Action::Folded)
    }

    /// Arithmetic that reports overflow, or saturates, and never has to.
    fn unchecked(&mut self, op: OverflowOp) -> Option<Action> {
        if self.batch.scev().never_wraps(op, self.a, self.b, self.point()) != Ok(true) {
            return None;
        }
        // An operation that reports overflow wraps anyway, so only its flag rests on the proof.
        let (is_robust, wrapped) = (self.is_robust(), self.batch.func().results(self.inst).nth(1));
        if !is_robust && wrapped.is_none() {
            return None;
        }
        let flag = if op.is_signed() { Flags::NSW } else { Flags::NUW };
        let plain = self.rebuilt(op.wrapping(), flag.when(is_robust))?;
        if let Some(wrapped) = wrapped {
            self.batch.settle(wrapped, false);
        }
        self.replace(plain)
    }

    /// `first_wins` is the relation under which the result is `a`.
    fn extremum(&mut self, first_wins: Predicate) -> Option<Action> {
        let (a, b) = (self.a, self.b);
        let winner = [(a, b), (b, a)].into_iter().find(|&(x, y)| self.is_known(first_wins, x, y));
        self.replace(winner?.0)
    }

    fn division(&mut self, op: BinaryOp) -> Option<Action> {
        let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        // A division that traps on zero must stay, unless there is no zero.
        let may_trap = !self.batch.func().effects(self.inst).always_continues();
        if is_signed && !(self.is_at_least(self.a, 0) && self.is_at_least(self.b, may_trap.into()))
        {
            return None;
        }
        let is_remainder = matches!(op, BinaryOp::URem | BinaryOp::SRem);
        let less = Predicate::Ult.with_signedness(is_signed);
        let (new, action) = match (self.is_known(less, self.a, self.b), is_remainder) {
            (true, true) => (self.a, Action::Folded),
            (true, false) => {
                let zero = Int::new(self.batch.func().ty(self.value).bits()?, 0);
                (self.batch.expander.constant(zero), Action::Folded)
            }
            _ if !is_signed => return None,
            (false, true) => (self.rebuilt(BinaryOp::URem, Flags::NONE)?, Action::Unsigned),
            (false, false) => {
                let exact = self.batch.func().flags(self.inst);
                (self.rebuilt(BinaryOp::UDiv, exact)?, Action::Unsigned)
            }
        };
        if may_trap {
            self.batch.edit(Edit::Remove(self.inst));
        }
        self.replace(new).and(Some(action))
    }

    /// Two variables that move in step.
    fn constant_difference(&mut self, op: BinaryOp, moving: &Moving) -> Option<Action> {
        if op == BinaryOp::Mul || !moving.contains(self.a) || !moving.contains(self.b) {
            return None;
        }
        let (scev, func) = (self.batch.scev(), self.batch.func());
        let lp = scev.loops().loop_of(func.block_of(self.inst))?;
        let difference = scev.as_constant(scev.value_in(self.value, lp).ok()?)?;
        let constant = self.batch.expander.constant(difference);
        self.replace(constant)
    }

    fn add_flags(&mut self, op: BinaryOp) -> Option<Action> {
        let func = self.batch.func();
        let step = func.as_const(self.b)?.to_i128().filter(|_| func.dialect().has_poison)?;
        // Flags pay on a counter and on what is one step from it.
        Counter::around(func, self.batch.loops(), self.a)?;
        let had = func.flags(self.inst);
        let checks = OverflowOp::ALL.iter().filter(|check| check.wrapping() == op);
        let flags = checks.fold(had, |flags, &check| {
            let flag = if check.is_signed() { Flags::NSW } else { Flags::NUW };
            let is_possible = !had.contains(flag) && (check.is_signed() || step > 0);
            flags | flag.when(is_possible && self.never_wraps(check))
        });
        (flags != had).then(|| self.batch.edit(Edit::SetFlags(self.inst, flags)))?;
        Some(Action::Flagged)
    }

    fn never_wraps(&self, op: OverflowOp) -> bool {
        self.batch.scev().never_wraps(op, self.a, self.b, self.point()) == Ok(true)
            && self.is_robust()
    }

    fn is_known(&self, predicate: Predicate, x: Value, y: Value) -> bool {
        self.batch.scev().is_known_of_values(predicate, x, y, self.point()) == Ok(true)
            && self.is_robust()
    }

    fn is_at_least(&self, value: Value, least: i128) -> bool {
        self.batch.scev().is_between(value, Signedness::Signed, least..=i128::MAX, self.point())
            == Ok(true)
            && self.is_robust()
    }

    fn is_robust(&self) -> bool {
        let func = self.batch.func();
        uses_undef_once(func, self.batch.loops(), func.operands(self.inst))
    }

    fn rebuilt(&mut self, op: BinaryOp, flags: Flags) -> Option<Value> {
        let new = self.batch.expander.binary(op, [self.a, self.b], self.inst).ok()?;
        self.batch.edit(Edit::SetFlags(self.batch.func().def_inst(new)?, flags));
        if let Some(name) = self.batch.func().value_name(self.value) {
            self.batch.edit(Edit::SetName(new, name.into()));
        }
        Some(new)
    }

    fn replace(&mut self, new: Value) -> Option<Action> {
        self.batch.replace(self.value, new);
        Some(Action::Folded)
    }
}

impl Batch<'_, '_, '_> {
    /// Replaces a condition by its value, and folds the instructions that choose by it.
    fn settle(&mut self, condition: Value, truth: bool) {
        let mut users: SmallVec<[Inst; 4]> = self.func().users(condition).collect();
        users.sort_unstable();
        users.dedup();
        for user in users {
            let func = self.func();
            match (func.opcode(user), func.operands(user)) {
                (Opcode::Branch, _) => {
                    self.edit(Edit::Keep(Edge::new(func.block_of(user), (!truth).into())))
                }
                (Opcode::Select, &[choice, yes, no]) if choice == condition => {
                    self.replace(func.result(user), if truth { yes } else { no });
                }
                _ => {}
            }
        }
        let constant = self.expander.constant(truth);
        self.replace(condition, constant);
    }
}
