//! The state of the invariance service, apart from any borrow.

use chrec_ir::{Behavior, Function, Inst, Opcode, Resources, Value};

use super::search::{Memo, Search, leading_phi};
use super::{Query, resources};
use crate::execution::{Passage, passes_nearby};
use crate::speculation::Speculation;
use crate::summary::Summaries;
use crate::{AliasCache, Loop, LoopEffects, LoopForest, Obstacle};

/// The answers of [`Invariance`](crate::Invariance), whose docs apply, for a caller that edits the
/// function between questions.
///
/// It costs nothing until it is asked. It stays right while the control flow stays the same,
/// operands change only to equal values, and only instructions that have no effect and read no
/// memory are added, moved or removed.
#[derive(Clone, Debug, Default)]
pub struct InvarianceCache {
    /// The alias queries.
    pub aliases: AliasCache,
    pub(super) summaries: Summaries,
    pub(super) resources: resources::Users,
    memo: Memo,
    passage: Option<Passage>,
    speculation: Speculation,
}

impl InvarianceCache {
    /// Whether the value is the same throughout each run of the loop.
    #[inline]
    pub fn invariant(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        value: Value,
        lp: Loop,
    ) -> Result<(), Obstacle> {
        let Some(inst) =
            func.def_inst(value).filter(|&inst| forest.contains(lp, func.block_of(inst)))
        else {
            return Ok(());
        };
        if let Some(phi) = leading_phi(func, forest, inst, lp) {
            return Err(Obstacle::Recurrence(phi));
        }
        match self.memo.get(&(lp, inst)) {
            Some(verdict) => verdict.map(drop),
            None => self.invariant_with(func, forest, value, lp, &Query::default()),
        }
    }

    /// Like `invariant`, with a depth limit or exclusions.
    pub fn invariant_with(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        value: Value,
        lp: Loop,
        query: &Query,
    ) -> Result<(), Obstacle> {
        query.admits(self.height(func, forest, value, lp, query)?.max(1))
    }

    /// The longest chain of instructions in the loop that an invariant value is computed by.
    fn height(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        value: Value,
        lp: Loop,
        query: &Query,
    ) -> Result<u32, Obstacle> {
        // Verdicts that rest on exclusions are of no use to other questions.
        let is_plain = query.values.is_empty() && query.resources.is_empty();
        let mut memo = if is_plain { std::mem::take(&mut self.memo) } else { Memo::default() };
        // Growing from nothing would take several steps in most functions.
        memo.reserve(if memo.is_empty() { 28 } else { 0 });
        let verdict =
            Search { func, forest, lp, query, cache: self, memo: &mut memo }.height(value);
        if is_plain {
            self.memo = memo;
        }
        verdict
    }

    /// Whether the instruction would compute the same before the loop, given its operands there,
    /// and would disturb nothing in the loop. Whether it may run there is another question.
    pub fn movable(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        inst: Inst,
        lp: Loop,
    ) -> Result<(), Obstacle> {
        self.can_leave(func, forest, inst, lp, None)
    }

    /// Like `movable`, if the operands are invariant under the query too.
    pub fn movable_with(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        inst: Inst,
        lp: Loop,
        query: &Query,
    ) -> Result<(), Obstacle> {
        query.admits(1)?;
        for &operand in func.operands(inst) {
            if forest.defines(func, lp, operand) && !query.values.contains(&operand) {
                // This spares the search where the answer could only be too deep.
                query.admits(2)?;
                query.admits(self.height(func, forest, operand, lp, query)? + 1)?;
            }
        }
        self.can_leave(func, forest, inst, lp, Some(query.resources))
    }

    /// `gone` has the resources whose writes have left, if the caller hoists in several steps.
    fn can_leave(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        inst: Inst,
        lp: Loop,
        gone: Option<Resources>,
    ) -> Result<(), Obstacle> {
        let effects = func.effects(inst);
        if func.loop_hints(forest.header(lp)).keep_invariants {
            return Err(Obstacle::Hint);
        }
        if func.is_phi(inst) || (func.opcode(inst) != Opcode::Freeze && !is_repeatable(func, inst))
        {
            return Err(Obstacle::Effect(inst));
        }
        if effects.reads_resources | effects.writes_resources != Resources::NONE {
            let written = self.summaries.of(func, forest, lp).writes_resources;
            let written = written - gone.unwrap_or_default();
            self.resources.unshared(func, forest, written, inst, lp, gone.is_some())?;
        }
        match effects.reads.is_empty() {
            true => Ok(()),
            false => self.aliases.reads_unchanged(func, forest, inst, lp),
        }
    }

    /// Whether the instruction could run just before `point` too, given its operands there.
    pub fn speculatable(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        inst: Inst,
        point: Inst,
    ) -> Result<(), Obstacle> {
        self.speculation.check(func, forest, inst, point)
    }

    /// Whether the bytes of a load or store could be read just before `point`.
    pub fn is_accessible(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        access: Inst,
        point: Inst,
    ) -> bool {
        self.speculation.is_accessible(func, forest, access, point)
    }

    /// Whether every iteration that starts comes to the instruction.
    pub fn sure_to_execute(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        inst: Inst,
        lp: Loop,
    ) -> Result<(), Obstacle> {
        let header = forest.header(lp);
        self.passes(func, forest, func.first_inst(header).unwrap_or(func.terminator(header)), inst)
    }

    /// Whether control that is about to run `from` is sure to come to `to`, in the same iteration of
    /// each loop around both.
    pub fn passes(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        from: Inst,
        to: Inst,
    ) -> Result<(), Obstacle> {
        if let Some(verdict) = passes_nearby(func, from, to) {
            return verdict;
        }
        let passage =
            self.passage.get_or_insert_with(|| Passage::new(func, forest, &mut self.summaries));
        passage.passes(func, forest, from, to)
    }

    /// What the loop does besides computing values.
    pub fn effects(&mut self, func: &Function, forest: &LoopForest, lp: Loop) -> LoopEffects {
        self.summaries.of(func, forest, lp)
    }
}

impl Query {
    fn admits(&self, height: u32) -> Result<(), Obstacle> {
        if self.depth.is_some_and(|depth| depth < height) {
            Err(Obstacle::DepthLimit)
        } else {
            Ok(())
        }
    }
}

/// Whether running the instruction again, on the same inputs, gives the same and adds nothing.
#[inline]
pub(super) fn is_repeatable(func: &Function, inst: Inst) -> bool {
    let (opcode, effects) = (func.opcode(inst), func.effects(inst));
    let unique = Behavior::PINNED
        | Behavior::LEADS_BLOCK
        | Behavior::CONVERGENT
        | Behavior::NONDETERMINISTIC;
    effects.writes.is_empty()
        && !effects.is_ordered()
        && !effects.behavior.intersects(unique)
        && !opcode.is_terminator()
        && !matches!(opcode, Opcode::DeclareScope(_))
}
