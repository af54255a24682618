//! Moves invariant instructions into preheaders, as far out as is legal.
//!
//! ```text
//! for (...) { a[i] = *p; if (c) b[i] = x * y; }       t = *p; u = x * y; for (...) { ... }
//! ```
//!
//! An instruction may leave a loop if its operands have, and if nothing there changes what it reads. It
//! must also be safe before the loop: `*p` is since the first iteration runs it anyway, and `x * y`
//! since it can be speculated. What is neither is left for `guards.rs`.

use std::cell::OnceCell;

use chrec_ir::{Access, Behavior, Block, Effects, Function, Inst, Opcode, Target, Value};
use chrec_loops::{Invariance, InvarianceCache, Loop, LoopForest, MergeRegion, Obstacle, Query};
use chrec_loops::{LoopCost, is_worth_work, only_operand, show_inst, split_offset};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::cells::is_plain;
use crate::limits::{LARGE_LOOP, QUIET_PREFIX, SPARE_REGISTERS};
use crate::merge::Merger;
use crate::report::{Action, Report};
use crate::{open_loops, selects, worthy_loops};

/// Where an instruction goes.
#[derive(Clone, Copy)]
struct Move {
    preheader: Block,
    /// It may run where it did not.
    speculated: bool,
    /// It, or something that it is computed from, loses promises by being speculated.
    weakened: bool,
}

/// Plans all moves in reverse postorder, so that operands are settled first, and then makes them in
/// that order. Everything goes to the end of a preheader, which dominates all its old uses.
pub(crate) fn run(
    func: &mut Function,
    forest: &LoopForest,
    target: &Target,
    known: InvarianceCache,
    report: &mut Report,
) -> Left {
    let invariance = Invariance::with_loops(func, forest).with_cache(known);
    let moves = vec![None; func.inst_capacity()];
    let mut planner = Planner {
        func,
        forest,
        invariance,
        moves,
        writes: Vec::new(),
        loaded: FxHashMap::default(),
        target,
        crowded: vec![OnceCell::new(); forest.len()],
        is_sandboxed: OnceCell::new(),
    };
    let (mut order, mut left) = (Vec::new(), Vec::new());
    for &block in forest.dominators().reverse_postorder() {
        let Some(lp) = forest.loop_of(block).filter(|&lp| is_worth_work(func, forest, lp)) else {
            continue;
        };
        for inst in func.insts(block) {
            if func.opcode(inst).is_terminator()
                || !planner.are_outside(func.operands(inst), inst, lp)
            {
                continue;
            }
            match planner.plan(inst, lp) {
                Ok(planned) => {
                    planner.moves[inst.index()] = Some(planned);
                    if !func.effects(inst).writes_resources.is_empty() {
                        planner.writes.push(inst);
                    }
                    let bytes =
                        planner.bytes(inst, planned.preheader).filter(|_| !planned.speculated);
                    planner.loaded.extend(bytes.map(|bytes| (bytes, func.access(inst))));
                    order.push((inst, planned));
                    report.count(lp, Action::Hoisted);
                    let is_constant =
                        func.access(inst).immutable && func.effects(inst).behavior.is_empty();
                    report.moved_effect |= func.effects(inst) != Effects::PURE && !is_constant;
                }
                Err(Some(refusal)) if func.results(inst).len() > 0 => {
                    left.push((lp, inst, refusal))
                }
                Err(_) => {}
            }
        }
    }
    let mut merger = Merger::default();
    for (inst, Move { preheader, speculated, .. }) in order {
        if func.is_phi(inst) {
            selects::replace_phi(func, forest, inst, preheader);
            continue;
        }
        if speculated {
            func.mark_speculated(inst);
        }
        func.move_before(inst, func.terminator(preheader));
        merger.offer(func, inst);
    }
    Left(left)
}

/// The instructions that stay in their loop although their operands do not, and why.
pub(crate) struct Left(Vec<(Loop, Inst, Refusal)>);

impl Left {
    /// The loops, outer ones first, that hold one which is invariant but not safe before them.
    pub(crate) fn unsafe_in(&self) -> Vec<Loop> {
        let found = self.0.iter().filter(|(_, _, why)| matches!(why, Refusal::Unsafe(_)));
        let mut loops: Vec<Loop> = found.map(|&(lp, ..)| lp).collect();
        loops.sort_unstable();
        loops.dedup();
        loops
    }

    pub(crate) fn explain(self, func: &Function, report: &mut Report) {
        for (lp, inst, refusal) in self.0 {
            report.note(func, lp, || refusal.explain(func, inst));
        }
    }
}

#[derive(Clone, Copy)]
enum Refusal {
    Varies(Obstacle),
    Unsafe(Obstacle),
    Cold,
    Crowded,
}

impl Refusal {
    fn explain(self, func: &Function, inst: Inst) -> String {
        let subject = show_inst(func, inst);
        match self {
            Self::Varies(own) | Self::Unsafe(own) if own == Obstacle::Effect(inst) => {
                format!("left {}", own.show(func))
            }
            Self::Varies(obstacle) | Self::Unsafe(obstacle) => {
                format!("left {subject} because of {}", obstacle.show(func))
            }
            Self::Crowded => format!("left {subject}, for which the loop has no register"),
            Self::Cold => format!("left {subject}, which seldom runs and would take up a register"),
        }
    }
}

/// A preheader, and the base and the offset of a load in it.
type Bytes = (Block, Value, i64);

struct Planner<'a> {
    func: &'a Function,
    forest: &'a LoopForest,
    invariance: Invariance<'a>,
    moves: Vec<Option<Move>>,
    /// The writes of resources among those.
    writes: Vec<Inst>,
    /// What the loads among those read.
    loaded: FxHashMap<Bytes, Access>,
    target: &'a Target,
    crowded: Vec<OnceCell<bool>>,
    is_sandboxed: OnceCell<bool>,
}

impl Planner<'_> {
    /// The outermost move for an instruction whose operands will be outside its innermost loop.
    fn plan(&mut self, inst: Inst, innermost: Loop) -> Result<Move, Option<Refusal>> {
        let (func, forest) = (self.func, self.forest);
        if self.is_better_left(inst, innermost) {
            return Err(Some(Refusal::Cold));
        }
        if func.is_phi(inst) {
            return self.plan_phi(inst, innermost).ok_or(None);
        }
        let mut best = Err(None);

        for lp in worthy_loops(func, forest, innermost) {
            if self.would_spill(inst, lp) {
                return best.map_err(|inner| inner.or(Some(Refusal::Crowded)));
            }
            if let Err(obstacle) = self.invariance.movable_with(inst, lp, &self.given(inst, lp)) {
                return best.map_err(|inner| inner.or(Some(Refusal::Varies(obstacle))));
            }
            if let Some(preheader) = forest.preheader(lp) {
                best = self
                    .safe_move(inst, lp, preheader)
                    .or_else(|obstacle| best.or(Err(Some(Refusal::Unsafe(obstacle)))));
            }
        }
        best
    }

    /// Asks about the instruction alone, as if what is planned to leave the loop had left.
    fn given(&self, inst: Inst, lp: Loop) -> Query {
        let (func, forest) = (self.func, self.forest);
        let leaves = |source: Inst| {
            forest.contains(lp, func.block_of(source)) && !forest.contains(lp, self.place(source))
        };
        let operands = func.operands(inst).iter().copied();
        let query = Query::default().depth(1);
        let query = query.excluding(operands.filter(|&it| func.def_inst(it).is_some_and(leaves)));
        // A write that leaves was the loop's only one of its resource.
        let reads = !func.effects(inst).reads_resources.is_empty();
        let writes = self.writes.iter().take_while(|_| reads).filter(|&&write| leaves(write));
        writes
            .fold(query, |query, &it| query.excluding_resources(func.effects(it).writes_resources))
    }

    /// In a large loop with calls, such as an interpreter's, a conditional block seldom runs, and a
    /// value kept for it would only be spilled. A constant offset is free: back ends fold it again.
    fn is_better_left(&mut self, inst: Inst, lp: Loop) -> bool {
        let (func, forest) = (self.func, self.forest);
        forest.blocks(lp).len() > LARGE_LOOP
            && !forest.dominates_latches(lp, func.block_of(inst))
            && !(func.opcode(inst) == Opcode::PtrAdd && func.operands(inst).len() == 1)
            && self.invariance.effects(lp).is_ok_and(|effects| effects.progress.is_some())
    }

    /// A load in an outer loop is cheap. A back end that places arithmetic itself cannot make it again when
    /// it runs out of registers, and would spill the value, or one that an inner loop needs.
    fn would_spill(&self, inst: Inst, lp: Loop) -> bool {
        let (func, forest) = (self.func, self.forest);
        let is_crowded =
            || LoopCost::new(func, forest, lp).free_registers(self.target) < SPARE_REGISTERS;
        self.target.rematerializes
            && func.opcode(inst) == Opcode::Load
            && !func.access(inst).immutable
            && !forest.is_innermost(lp)
            && *self.crowded[lp.index()].get_or_init(is_crowded)
    }

    fn safe_move(&mut self, inst: Inst, lp: Loop, preheader: Block) -> Result<Move, Obstacle> {
        let (func, effects) = (self.func, self.func.effects(inst));
        let weakened = self.any_weakened(func.operands(inst));
        let has_promises = func.results(inst).any(|value| func.promises(value).is_some());
        let is_partial =
            effects.behavior.intersects(Behavior::MAY_BE_UNDEFINED | Behavior::MAY_TRAP);
        let has_stake = is_partial || has_promises || effects.is_observable();
        if has_stake && self.runs_anyway(inst, lp) {
            return Ok(Move { preheader, speculated: false, weakened });
        }
        if is_partial && weakened {
            return Err(Obstacle::Effect(inst));
        }
        // Just after an equal load, a load neither faults nor promises anything new.
        let equal = self.bytes(inst, preheader).and_then(|bytes| self.loaded.get(&bytes));
        if equal.is_some_and(|&access| access == func.access(inst)) {
            return Ok(Move { preheader, speculated: false, weakened });
        }
        self.invariance.speculatable(inst, func.terminator(preheader))?;
        Ok(Move { preheader, speculated: true, weakened: weakened || has_promises })
    }

    /// What a plain load would read in a preheader, if its address is computed without promises.
    fn bytes(&self, load: Inst, preheader: Block) -> Option<Bytes> {
        let func = self.func;
        let address = func.operands(load).first().filter(|_| func.opcode(load) == Opcode::Load)?;
        let (base, offset) = split_offset(func, *address);
        (is_plain(func, load) && !func.dialect().has_poison && !func.dialect().sanitized)
            .then_some((preheader, base, offset))
    }

    /// Whether the instruction runs whenever the loop is entered, and nothing would notice if it ran
    /// before the loop.
    fn runs_anyway(&mut self, inst: Inst, lp: Loop) -> bool {
        let may_overtake = self.func.effects(inst).always_continues();
        (may_overtake && self.invariance.sure_to_execute(inst, lp).is_ok())
            || self.is_first_effect(inst, lp)
    }

    /// Whether control runs straight from the header to the instruction, past no effect that stays.
    fn is_first_effect(&self, inst: Inst, lp: Loop) -> bool {
        let (func, mut at) = (self.func, inst);
        for _ in 0..QUIET_PREFIX {
            let block = func.block_of(at);
            at = match (func.prev_inst(at).filter(|&prev| !func.is_phi(prev)), func.preds(block)) {
                (Some(prev), _) => prev,
                _ if block == self.forest.header(lp) => return true,
                (_, [edge]) if func.succs(edge.from).len() == 1 => func.terminator(edge.from),
                _ => return false,
            };
            if func.effects(at).is_observable() && self.forest.contains(lp, self.place(at)) {
                return false;
            }
        }
        false
    }

    fn plan_phi(&self, phi: Inst, innermost: Loop) -> Option<Move> {
        let func = self.func;
        let mut inputs = func.operands(phi).to_vec();
        if only_operand(func, phi).is_none() {
            let region = MergeRegion::new(func, self.forest, phi).ok()?;
            if !selects::can_replace(func, phi, &region)
                || *self.is_sandboxed.get_or_init(|| chrec_loops::is_sandboxed(func))
            {
                return None;
            }
            inputs.extend(region.conditions(func));
        }
        let loops = open_loops(func, self.forest, innermost)
            .take_while(|&lp| self.are_outside(&inputs, phi, lp));
        let preheader = loops.filter_map(|lp| self.forest.preheader(lp)).last()?;
        Some(Move { preheader, speculated: true, weakened: true })
    }

    /// Whether all the values, but for those of `user` itself, will be defined outside the loop.
    #[inline]
    fn are_outside(&self, values: &[Value], user: Inst, lp: Loop) -> bool {
        let mut sources = values.iter().filter_map(|&value| self.func.def_inst(value));
        sources.all(|source| source == user || !self.forest.contains(lp, self.place(source)))
    }

    fn any_weakened(&self, values: &[Value]) -> bool {
        let sources = values.iter().filter_map(|&value| self.func.def_inst(value));
        sources.filter_map(|source| self.moves[source.index()]).any(|planned| planned.weakened)
    }

    #[inline]
    fn place(&self, inst: Inst) -> Block {
        self.moves[inst.index()]
            .map_or_else(|| self.func.block_of(inst), |planned| planned.preheader)
    }
}
