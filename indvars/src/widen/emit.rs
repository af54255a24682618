//! Makes the wide twins of a web, and moves its uses to them.

use chrec_ir::{BinaryOp, Block, CastOp, DebugExpr, Flags, Function, Inst, Opcode, Use, Value};
use chrec_loops::{LoopForest, derived_name, program_order, remove_dead};
use chrec_scev::Signedness;
use rustc_hash::FxHashMap;

use super::Goal;
use super::proofs::Consumer;
use super::web::{Recipe, Web};
use crate::report::{Action, Report};
use crate::variables::Counter;

pub(super) fn apply(
    func: &mut Function,
    forest: &LoopForest,
    web: &Web,
    consumers: &[(Value, Use, Consumer)],
    report: &mut Report,
) {
    let mut members: Vec<_> = web.members().collect();
    members.sort_unstable_by(|a, b| program_order(func, forest.dominators(), a.1, b.1));
    let (twins, hoisted, suspects) = Default::default();
    let mut emitter = Emitter { func, forest, goal: web.goal, twins, hoisted, suspects };
    for &(value, inst, recipe) in &members {
        emitter.add_twin(value, inst, recipe);
    }
    let mut count = |func: &Function, inst, action| {
        if let Some(lp) = forest.loop_of(func.block_of(inst)) {
            report.count(forest.header(lp), action);
        }
    };
    for &(value, inst, recipe) in
        members.iter().filter(|(.., recipe)| matches!(recipe, Recipe::Phi | Recipe::Counter(_)))
    {
        emitter.complete_phi(value, inst, recipe);
        if forest.headed_by(emitter.func.block_of(inst)).is_some() {
            count(emitter.func, inst, Action::Widened);
        }
    }
    for uses in consumers.chunk_by(|a, b| a.0 == b.0) {
        let (twin, mut narrow) = (emitter.twins[&uses[0].0], Vec::new());
        for &(_, operand, consumer) in uses {
            match consumer {
                Consumer::Extension => emitter.replace_extension(operand.inst, twin),
                Consumer::Index => emitter.func.set_operand(operand.inst, operand.index, twin),
                Consumer::Comparison(sign) => emitter.widen_comparison(operand, twin, sign),
                Consumer::Narrow => narrow.push(operand),
            }
            if matches!(consumer, Consumer::Extension | Consumer::Index) {
                count(emitter.func, operand.inst, Action::Extension);
            }
        }
        emitter.truncate_for(&mut narrow, twin, web.goal.flag());
    }
    for &(value, _, recipe) in &members {
        if let Recipe::Counter(counter) = recipe {
            emitter.replace_increment(counter, emitter.twins[&value]);
        }
    }
    let Emitter { suspects, twins, .. } = emitter;
    for &(value, ..) in &members {
        if let Some((wide, narrow)) = web.goal.ty.bits().zip(func.ty(value).bits()) {
            let low_part = DebugExpr::Value(twins[&value]).resized(CastOp::ZExt, wide, narrow);
            func.replace_debug_uses(value, &low_part);
        }
    }
    remove_dead(func, members.iter().map(|&(_, inst, _)| inst).chain(suspects));
}

struct Emitter<'a> {
    func: &'a mut Function,
    forest: &'a LoopForest,
    goal: Goal,
    /// A twin is the extension of its member, unless that is poison.
    twins: FxHashMap<Value, Value>,
    /// The extensions of invariants, by preheader.
    hoisted: FxHashMap<(Value, CastOp, Block), Value>,
    suspects: Vec<Inst>,
}

impl Emitter<'_> {
    fn add_twin(&mut self, value: Value, inst: Inst, recipe: Recipe) {
        let twin = match recipe {
            Recipe::Source => {
                self.twins.insert(value, self.func.operands(inst)[0]);
                return;
            }
            Recipe::Phi | Recipe::Counter(_) => {
                self.func.add_phi(self.func.block_of(inst), self.goal.ty)
            }
            Recipe::Select => {
                let (condition, yes, no) =
                    (self.func.operands(inst)[0], self.input(inst, 1), self.input(inst, 2));
                self.func.before(inst).select(condition, yes, no)
            }
            Recipe::Decrement(step) => {
                let a = self.input(inst, 0);
                self.advance(a, step, Flags::NSW, inst)
            }
            Recipe::Binary(op) => {
                let (a, b, flags) =
                    (self.input(inst, 0), self.input(inst, 1), self.wide_flags(inst, op));
                self.func.before(inst).flags(flags).binary(op, a, b)
            }
        };
        self.name(twin, value, "wide");
        self.twins.insert(value, twin);
    }

    /// The result is a narrow number, so it is far from the wide type's signed limits.
    fn wide_flags(&self, inst: Inst, op: BinaryOp) -> Flags {
        let narrow = self.func.flags(inst);
        let is_unsigned = !self.goal.is_signed() || narrow.intersects(Flags::NUW | Flags::DISJOINT);
        match op {
            BinaryOp::AShr | BinaryOp::LShr => narrow,
            _ => Flags::NSW | Flags::NUW.when(is_unsigned),
        }
    }

    fn advance(&mut self, wide: Value, step: i128, flags: Flags, point: Inst) -> Value {
        let step = self.func.int(self.goal.ty, step);
        self.func.before(point).flags(flags).add(wide, step)
    }

    fn complete_phi(&mut self, phi: Value, inst: Inst, recipe: Recipe) {
        let twin = self.twins[&phi];
        for index in 0..self.func.operands(inst).len() {
            let incoming = match recipe {
                Recipe::Counter(counter) if self.func.operands(inst)[index] == counter.next => {
                    // The last step may leave the narrow range, and so fill the one spare bit.
                    let narrow = self.func.ty(phi).bits();
                    let has_room =
                        self.goal.is_signed() || narrow.map(|bits| bits + 1) < self.goal.ty.bits();
                    let flags = Flags::NSW.when(has_room);
                    let next = self.advance(twin, counter.step, flags, counter.increment);
                    self.name(next, counter.next, "wide");
                    next
                }
                _ => self.input(inst, index),
            };
            self.func.set_incoming(
                twin,
                self.func.preds(self.func.block_of(inst))[index],
                incoming,
            );
        }
    }

    /// The wide increment is no twin, but its low bits are right.
    fn replace_increment(&mut self, counter: Counter, twin: Value) {
        let Some(back) = self.func.incomings(counter.phi).find(|&(_, v)| v == counter.next) else {
            return;
        };
        let phi = self.func.def_inst(counter.phi);
        let mut uses: Vec<Use> =
            self.func.uses(counter.next).filter(|u| Some(u.inst) != phi).collect();
        uses.sort_unstable();
        self.truncate_for(&mut uses, self.func.incoming(twin, back.0), Flags::NONE);
    }

    /// The extension of an operand: its twin, or one that is made before the loop.
    fn input(&mut self, user: Inst, index: usize) -> Value {
        self.extended(self.func.operands(user)[index], self.goal.sign, user)
    }

    fn extended(&mut self, value: Value, sign: Signedness, user: Inst) -> Value {
        if let Some(&twin) = self.twins.get(&value) {
            return twin;
        }
        let (func, forest, ty) = (&mut *self.func, self.forest, self.goal.ty);
        let op = if sign == Signedness::Signed { CastOp::SExt } else { CastOp::ZExt };
        let fold = |int| op.evaluate(Flags::NONE, int, ty.bits()?).ok();
        if let Some(wide) = func.as_const(value).and_then(fold) {
            return func.constant(wide);
        }
        let (op, source) = match func.operation(value) {
            Some((Opcode::Cast(inner), &[source])) if inner == op || inner == CastOp::ZExt => {
                (inner, source)
            }
            _ => (op, value),
        };
        let around =
            forest.loop_of(func.block_of(user)).into_iter().flat_map(|lp| forest.ancestors(lp));
        let preheader = (around.take_while(|&lp| !forest.defines(func, lp, value)))
            .filter_map(|lp| forest.preheader(lp))
            .last()
            .expect("the web takes only invariants of loops that have a preheader");
        if let Some(&known) = self.hoisted.get(&(source, op, preheader)) {
            return known;
        }
        let wide = func.at_end(preheader).cast(op, source, ty);
        self.name(wide, value, "wide");
        self.hoisted.insert((source, op, preheader), wide);
        wide
    }

    fn replace_extension(&mut self, extension: Inst, twin: Value) {
        let old = self.func.result(extension);
        let new = match self.func.ty(old) {
            ty if ty == self.goal.ty => twin,
            ty => self.func.before(extension).flags(self.goal.flag()).cast(CastOp::Trunc, twin, ty),
        };
        self.replace(old, new);
    }

    fn widen_comparison(&mut self, Use { inst, index }: Use, twin: Value, sign: Signedness) {
        let old = self.func.result(inst);
        // A comparison of two members comes here twice.
        let (Opcode::Compare(predicate), true) = (self.func.opcode(inst), self.func.is_used(old))
        else {
            self.suspects.push(inst);
            return;
        };
        let mut operands = [twin; 2];
        operands[1 - index] = self.extended(self.func.operands(inst)[1 - index], sign, inst);
        let flags = self.func.flags(inst);
        let new = self.func.before(inst).flags(flags).compare(predicate, operands[0], operands[1]);
        self.name(new, old, "wide");
        self.replace(old, new);
    }

    /// Serves narrow uses with one truncation in each block, so that none lives long beside the twin.
    fn truncate_for(&mut self, uses: &mut [Use], wide: Value, flags: Flags) {
        let point = |func: &Function, operand: Use| {
            func.use_edge(operand).map_or(operand.inst, |edge| func.terminator(edge.from))
        };
        uses.sort_by(|&a, &b| {
            program_order(
                self.func,
                self.forest.dominators(),
                point(self.func, a),
                point(self.func, b),
            )
        });
        let mut latest: Option<(Block, Value)> = None;
        for &mut operand in uses {
            let (at, ty) = (
                point(self.func, operand),
                self.func.ty(self.func.operands(operand.inst)[operand.index]),
            );
            if self.widen_exit_phi(operand.inst, wide, flags) || !self.func.can_insert_before(at) {
                continue;
            }
            let block = self.func.block_of(at);
            let narrow = match latest {
                Some((same, narrow)) if same == block => narrow,
                _ => self.func.before(at).flags(flags).cast(CastOp::Trunc, wide, ty),
            };
            latest = Some((block, narrow));
            self.func.set_operand(operand.inst, operand.index, narrow);
        }
    }

    /// Truncates after a phi that only carries the value out of its loop.
    fn widen_exit_phi(&mut self, user: Inst, wide: Value, flags: Flags) -> bool {
        let block = self.func.block_of(user);
        let (true, &[edge]) = (self.func.is_phi(user), self.func.preds(block)) else {
            return false;
        };
        let Some(point) = self.func.first_insertion_point(block) else { return false };
        let old = self.func.result(user);
        // An exception pad comes before the truncation, so it must not use it.
        if self.func.first_non_phi(block) != Some(point) || self.twins.contains_key(&old) {
            return false;
        }
        let (phi, ty) = (self.func.add_phi(block, self.goal.ty), self.func.ty(old));
        self.func.set_incoming(phi, edge, wide);
        self.name(phi, old, "wide");
        let narrow = self.func.before(point).flags(flags).cast(CastOp::Trunc, phi, ty);
        self.replace(old, narrow);
        true
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.func.replace_all_uses(old, new);
        self.suspects.extend(self.func.def_inst(old));
    }

    fn name(&mut self, new: Value, model: Value, suffix: &str) {
        if let Some(name) = derived_name(self.func.value_name(model), suffix) {
            self.func.set_value_name(new, &name);
        }
    }
}
