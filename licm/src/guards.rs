//! Hoists invariant branches, together with what they guard and the phis that they decide.
//!
//! ```text
//! for (i = 0; i < n; i++)                  g = gain ? *gain : 1;
//!     out[i] = i * (gain ? *gain : 1);     for (i = 0; i < n; i++) out[i] = i * g;
//! ```
//!
//! The load cannot be speculated. But whether it runs depends on invariant branches alone, so those are
//! rebuilt before the loop, as far as the first iteration is sure to follow them. The *mirror* of a
//! block then runs just if the first iteration would run that block, and so it may do the block's
//! invariant work. An edge that leads anywhere else goes on to the loop.
//!
//! A value from a mirror may still be used in the loop, which that mirror does not dominate. It is
//! hoisted again, into a phi where the mirrors meet, and is poison there if its mirror did not run. No
//! use sees that: each iteration takes the same invariant branches, so none comes to its block then.
//! All this goes in the order of the blocks and their instructions, never in that of a use list.

use chrec_ir::{Block, DebugExpr, Dominators, Edge, Function, Inst, Opcode, Use, Value};
use chrec_loops::{Invariance, Loop, LoopForest, Query, SsaUpdater, can_merge, derived_name};
use chrec_loops::{is_sandboxed, remove_dead, remove_unreachable_blocks};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::limits::GUARD_BLOCKS;
use crate::report::{Action, Report};

/// Tries these loops, outer ones first. Returns whether it changed the control flow.
pub(crate) fn run(
    func: &mut Function,
    forest: &LoopForest,
    loops: &[Loop],
    report: &mut Report,
) -> bool {
    let mut invariance = Invariance::with_loops(func, forest);
    let plans: Vec<Plan> = loops.iter().filter_map(|&lp| plan(func, &mut invariance, lp)).collect();
    if plans.is_empty() || is_sandboxed(func) {
        return false;
    }
    for plan in &plans {
        let hoisted = plan.steps.iter().flat_map(|step| &step.hoisted);
        hoisted.for_each(|_| report.count(plan.lp, Action::Guarded));
    }

    let mirrors: Vec<Mirror> = plans.iter().map(|plan| Mirror::build(func, plan)).collect();
    let dominators = Dominators::new(func);
    let mut updater = SsaUpdater::new(func, &dominators);
    mirrors.iter().for_each(|mirror| mirror.hoist_again(func, &dominators, &mut updater));

    let conditions: Vec<Inst> = plans.iter().flat_map(|it| it.remove_idle_branches(func)).collect();
    remove_unreachable_blocks(func);
    remove_dead(func, conditions);
    true
}

struct Plan {
    lp: Loop,
    preheader: Block,
    /// In reverse postorder, the header first.
    steps: Vec<Step>,
    /// The blocks that could have had a mirror, needed or not, in that order too.
    decided: Vec<Block>,
}

/// A block of the loop that gets a mirror.
struct Step {
    block: Block,
    hoisted: Vec<Inst>,
    onward: Onward,
    /// Nothing that could be observed has run by its end, so a trap may still overtake.
    is_quiet: bool,
}

/// How a mirror ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Onward {
    /// As its block does, with a jump or an invariant branch.
    Alike,
    /// The branch varies, and is sure to come to this block if there is one.
    Past(Option<Block>),
    /// Control may stop in the block.
    Nowhere,
}

fn plan(func: &Function, invariance: &mut Invariance<'_>, lp: Loop) -> Option<Plan> {
    let forest = invariance.loops();
    let preheader = forest.preheader(lp)?;
    if !func.is_open(preheader) || !func.is_open(forest.header(lp)) || func.dialect().structured {
        return None;
    }
    let blocks = forest.own_blocks(lp).to_vec();
    let is_invariant_fork = |&block: &Block| {
        func.succs(block).len() > 1
            && matches!(func.opcode(func.terminator(block)), Opcode::Branch | Opcode::Switch)
            && !forest.defines(func, lp, func.operands(func.terminator(block))[0])
    };
    if !blocks.iter().any(is_invariant_fork) {
        return None;
    }

    let (steps, hoisted, query) = (Vec::new(), FxHashSet::default(), Query::default().depth(1));
    let mut planner = Planner { func, invariance, lp, steps, hoisted, query };
    for block in blocks {
        if planner.steps.len() < GUARD_BLOCKS {
            planner.visit(block);
        }
    }
    let decided = planner.steps.iter().map(|step| step.block).collect();
    let steps = useful(func, planner.steps);
    (!steps.is_empty()).then_some(Plan { lp, preheader, steps, decided })
}

/// The steps that hoist something, or lead to one that does.
fn useful(func: &Function, steps: Vec<Step>) -> Vec<Step> {
    let mut kept: Vec<Step> = Vec::new();
    for step in steps.into_iter().rev() {
        let leads_to = |later: &Step| match step.onward {
            Onward::Alike => func.succs(step.block).contains(&later.block),
            onward => onward == Onward::Past(Some(later.block)),
        };
        if !step.hoisted.is_empty() || kept.iter().any(leads_to) {
            kept.push(step);
        }
    }
    kept.reverse();
    kept
}

struct Planner<'a, 'f> {
    func: &'a Function,
    invariance: &'a mut Invariance<'f>,
    lp: Loop,
    steps: Vec<Step>,
    hoisted: FxHashSet<Value>,
    /// Excludes what is `hoisted`.
    query: Query,
}

impl Planner<'_, '_> {
    fn visit(&mut self, block: Block) {
        let func = self.func;
        let source = |edge: &Edge| self.steps.iter().find(|step| step.block == edge.from);
        let sources = || func.preds(block).iter().map(source);
        if self.steps.is_empty() {
            self.add_step(block, false, true);
        } else if sources().all(|step| step.is_some_and(|step| step.onward == Onward::Alike)) {
            let is_quiet = sources().flatten().all(|step| step.is_quiet);
            self.add_step(block, true, is_quiet);
        } else if self.link_past_branch(block) {
            self.add_step(block, false, false);
        }
    }

    /// Whether the block is the first that a varying branch is sure to come to.
    fn link_past_branch(&mut self, block: Block) -> bool {
        let (func, above) = (self.func, self.invariance.loops().dominators().idom(block));
        let is_open = |it: &&mut Step| Some(it.block) == above && it.onward == Onward::Past(None);
        let Some(step) = self.steps.iter_mut().find(is_open) else { return false };
        let first = func.first_inst(block).unwrap_or(func.terminator(block));
        if self.invariance.passes(func.terminator(step.block), first).is_err() {
            return false;
        }
        step.onward = Onward::Past(Some(block));
        true
    }

    /// `has_edges` says that the mirror has all the edges into the block, and so can have its phis.
    fn add_step(&mut self, block: Block, has_edges: bool, is_quiet: bool) {
        let func = self.func;
        let mut step = Step { block, hoisted: Vec::new(), onward: Onward::Nowhere, is_quiet };
        for inst in func.insts(block) {
            let effects = func.effects(inst);
            let may_go = match func.opcode(inst) {
                Opcode::Jump | Opcode::Branch | Opcode::Switch => {
                    let is_invariant = self.are_outside(func.operands(inst));
                    step.onward = if is_invariant { Onward::Alike } else { Onward::Past(None) };
                    break;
                }
                Opcode::Phi => has_edges && self.are_outside(func.operands(inst)),
                _ => {
                    (effects.always_continues() || step.is_quiet)
                        && effects.writes_resources.is_empty()
                        && func.results(inst).len() > 0
                        && self.invariance.movable_with(inst, self.lp, &self.query).is_ok()
                }
            };
            if may_go && func.results(inst).all(|value| can_merge(func, value)) {
                step.hoisted.push(inst);
                self.hoisted.extend(func.results(inst));
                self.query = std::mem::take(&mut self.query).excluding(func.results(inst));
            } else if !effects.always_continues() {
                break;
            } else {
                step.is_quiet &= !effects.is_observable();
            }
        }
        self.steps.push(step);
    }

    fn are_outside(&self, values: &[Value]) -> bool {
        let is_inside = |&value: &Value| self.invariance.loops().defines(self.func, self.lp, value);
        values.iter().all(|value| !is_inside(value) || self.hoisted.contains(value))
    }
}

struct Mirror {
    /// The old preheader, which mirrors the header, and the new one.
    start: Block,
    end: Block,
    /// The mirror of each block that has one.
    blocks: FxHashMap<Block, Block>,
    values: Vec<Value>,
}

impl Mirror {
    fn build(func: &mut Function, plan: &Plan) -> Self {
        let (start, header) = (plan.preheader, plan.steps[0].block);
        let end = func.split_edge(Edge::new(start, 0));
        func.remove_inst(func.terminator(start));
        let mut mirror = Self { start, end, blocks: FxHashMap::default(), values: Vec::new() };
        mirror.blocks.insert(header, start);
        for step in &plan.steps[1..] {
            let block = func.add_block_before(end);
            if let Some(name) = derived_name(func.block_name(step.block), "licm") {
                func.set_block_name(block, &name);
            }
            mirror.blocks.insert(step.block, block);
        }
        plan.steps.iter().for_each(|step| mirror.terminate(func, step));
        for step in &plan.steps {
            step.hoisted.iter().for_each(|&inst| mirror.hoist(func, inst));
        }
        mirror
    }

    fn terminate(&self, func: &mut Function, step: &Step) {
        // A back edge starts another iteration, which is the loop's business.
        let target =
            |to: &Block| *self.blocks.get(to).filter(|&&it| it != self.start).unwrap_or(&self.end);
        let targets: Vec<Block> = match step.onward {
            Onward::Alike => func.succs(step.block).iter().map(target).collect(),
            Onward::Past(Some(next)) => vec![target(&next)],
            Onward::Past(None) | Onward::Nowhere => vec![self.end],
        };
        let (block, original) = (self.blocks[&step.block], func.terminator(step.block));
        if step.onward != Onward::Alike || targets.iter().all(|&to| to == self.end) {
            func.at_end(block).jump(targets[0]);
        } else {
            let operands = func.operands(original).to_vec();
            func.at_end(block).copy_terminator(original, &operands, &targets);
        }
    }

    fn hoist(&mut self, func: &mut Function, inst: Inst) {
        let block = self.blocks[&func.block_of(inst)];
        if !func.is_phi(inst) {
            func.move_before(inst, func.terminator(block));
            return self.values.extend(func.results(inst));
        }
        let old = func.result(inst);
        let new = func.add_phi(block, func.ty(old));
        if let Some(name) = func.value_name(old).map(str::to_owned) {
            func.set_value_name(new, &name);
        }
        for (edge, value) in func.incomings(old).collect::<Vec<_>>() {
            func.set_incoming(new, Edge { from: self.blocks[&edge.from], ..edge }, value);
        }
        func.replace_all_uses(old, new);
        func.remove_inst(inst);
        self.values.push(new);
    }

    /// Brings the values that are used beyond the mirrors to where they dominate those uses.
    fn hoist_again(&self, func: &mut Function, dominators: &Dominators, updater: &mut SsaUpdater) {
        let is_beyond =
            |block| dominators.dominates(self.end, block) || !dominators.is_reachable(block);
        for &value in &self.values {
            let Some(home) = func.def_block(value) else { continue };
            let uses: Vec<Use> =
                func.uses(value).filter(|&it| is_beyond(func.use_block(it))).collect();
            if uses.is_empty() || dominators.dominates(home, self.end) {
                continue;
            }
            let (ty, name) = (func.ty(value), derived_name(func.value_name(value), "licm"));
            let definitions = [(self.start, func.poison(ty)), (home, value)];
            updater.start_below(self.start, ty, name.as_deref(), &definitions);
            let merged = updater.value_at_entry(func, self.end);
            uses.into_iter().for_each(|it| func.set_operand(it.inst, it.index, merged));
            func.replace_debug_uses(value, &DebugExpr::Value(merged));
        }
    }
}

impl Plan {
    /// Removes from the loop the branches that have nothing left to decide. Returns their conditions.
    fn remove_idle_branches(&self, func: &mut Function) -> Vec<Inst> {
        let mut conditions = Vec::new();
        for step in self.steps.iter().rev().filter(|step| step.onward == Onward::Alike) {
            let outcome = |edge| {
                let last = self.past_empty_blocks(func, edge);
                let target = func.target(last);
                (target, func.phis(target).map(|phi| func.incoming(phi, last)).collect::<Vec<_>>())
            };
            let (first, mut others) =
                (Edge::new(step.block, 0), func.out_edges(step.block).skip(1));
            let agreed = outcome(first);
            if func.succs(step.block).len() == 1 || !others.all(|edge| outcome(edge) == agreed) {
                continue;
            }
            conditions.extend(func.def_inst(func.operands(func.terminator(step.block))[0]));
            // Every arm goes, since what one of them tells a debugger is not true of the others.
            func.remove_inst(func.terminator(step.block));
            func.at_end(step.block).jump(agreed.0);
            for (phi, value) in func.phis(agreed.0).zip(agreed.1).collect::<Vec<_>>() {
                func.set_incoming(phi, first, value);
            }
        }
        conditions
    }

    /// The last edge of the way that starts with this one, and goes down through blocks that only jump.
    fn past_empty_blocks(&self, func: &Function, mut edge: Edge) -> Edge {
        let later = |from: Block| self.decided.iter().skip_while(move |&&it| it != from).skip(1);
        loop {
            let block = func.target(edge);
            let is_empty = func.first_inst(block).is_some_and(|it| func.opcode(it) == Opcode::Jump);
            if !is_empty || !later(edge.from).any(|&it| it == block) {
                return edge;
            }
            edge = Edge::new(block, 0);
        }
    }
}
