//! Moves invariant instructions into preheaders, as far out as is legal.

use chrec_ir::{Behavior, Block, Function, Inst, Opcode, Value};
use chrec_loops::{
    InvarianceCache, Loop, LoopForest, MergeRegion, Obstacle, only_operand, show_inst,
};
use cranelift_entity::EntityRef;

use crate::merge::Merger;
use crate::report::{Action, Report};
use crate::{LEVEL_LIMIT, open_loops, selects};

/// How many instructions before a trap are searched for an effect that must come first.
const PREFIX_LIMIT: usize = 128;
/// With more blocks than this, a loop is taken to have no register to spare.
const LARGE_LOOP: usize = 100;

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
    invariance: &mut InvarianceCache,
    report: &mut Report,
) {
    let mut planner = Planner { func, forest, invariance, moves: vec![None; func.inst_capacity()] };
    let mut order = Vec::new();
    for &block in forest.dominators().reverse_postorder() {
        let Some(lp) = forest.loop_of(block) else { continue };
        for inst in func.insts(block) {
            if func.opcode(inst).is_terminator()
                || !planner.are_outside(func.operands(inst), inst, lp)
            {
                continue;
            }
            match planner.plan(inst, lp) {
                Ok(planned) => {
                    planner.moves[inst.index()] = Some(planned);
                    order.push((inst, planned));
                    report.count(lp, Action::Hoisted);
                }
                Err(Some(refusal)) if func.results(inst).len() > 0 => {
                    report.note(func, lp, || refusal.explain(func, inst))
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
}

#[derive(Clone, Copy)]
enum Refusal {
    Obstacle(Obstacle),
    Cold,
}

impl Refusal {
    fn explain(self, func: &Function, inst: Inst) -> String {
        let subject = show_inst(func, inst);
        match self {
            Self::Obstacle(own) if own == Obstacle::Effect(inst) => {
                format!("left {}", own.show(func))
            }
            Self::Obstacle(obstacle) => {
                format!("left {subject} because of {}", obstacle.show(func))
            }
            Self::Cold => format!("left {subject}, which seldom runs and would take up a register"),
        }
    }
}

struct Planner<'a> {
    func: &'a Function,
    forest: &'a LoopForest,
    invariance: &'a mut InvarianceCache,
    moves: Vec<Option<Move>>,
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

        for lp in forest.ancestors(innermost).take(LEVEL_LIMIT) {
            if !self.are_outside(func.operands(inst), inst, lp) {
                break;
            }
            if let Err(obstacle) = self.invariance.movable(func, forest, inst, lp) {
                return best.or(Err(Some(Refusal::Obstacle(obstacle))));
            }
            if let Some(preheader) = forest.preheader(lp) {
                best = self
                    .safe_move(inst, lp, preheader)
                    .or_else(|obstacle| best.or(Err(Some(Refusal::Obstacle(obstacle)))));
            }
        }
        best
    }

    /// In a large loop with calls, such as an interpreter's, a conditional block seldom runs, and a
    /// value kept for it would only be spilled. A constant offset is free: back ends fold it again.
    fn is_better_left(&mut self, inst: Inst, lp: Loop) -> bool {
        let (func, forest) = (self.func, self.forest);
        forest.blocks(lp).len() > LARGE_LOOP
            && !forest.dominates_latches(lp, func.block_of(inst))
            && !(func.opcode(inst) == Opcode::PtrAdd && func.operands(inst).len() == 1)
            && self.invariance.effects(func, forest, lp).progress.is_some()
    }

    fn safe_move(&mut self, inst: Inst, lp: Loop, preheader: Block) -> Result<Move, Obstacle> {
        let (func, forest, effects) = (self.func, self.forest, self.func.effects(inst));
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
        self.invariance.speculatable(func, forest, inst, func.terminator(preheader))?;
        Ok(Move { preheader, speculated: true, weakened: weakened || has_promises })
    }

    /// Whether the instruction runs whenever the loop is entered, and nothing would notice if it ran
    /// before the loop.
    fn runs_anyway(&mut self, inst: Inst, lp: Loop) -> bool {
        let may_overtake = self.func.effects(inst).always_continues();
        (may_overtake && self.invariance.sure_to_execute(self.func, self.forest, inst, lp).is_ok())
            || self.is_first_effect(inst, lp)
    }

    /// Whether control runs straight from the header to the instruction, past no effect that stays.
    fn is_first_effect(&self, inst: Inst, lp: Loop) -> bool {
        let (func, mut at) = (self.func, inst);
        for _ in 0..PREFIX_LIMIT {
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
            selects::can_replace(func, phi, &region).then_some(())?;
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
