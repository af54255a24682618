//! The walk over all that a value depends on.
//!
//! ```c
//! for (i = 0; i < n; i++) { t = c ? *p : 1; a[i] = t * 2; }
//! ```
//!
//! `t * 2` is invariant if `t` is; the phi `t` if its operands and `c` are; and `*p` if `p` is, and no
//! store of the loop may write it. Each of these repeats its result when it repeats its inputs, so by
//! induction all do. Only a header phi carries anything from one iteration to the next.

use chrec_ir::{Function, Inst, Opcode, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cache::{InvarianceCache, is_repeatable};
use super::{MergeRegion, Query};
use crate::cleanup::only_operand;
use crate::limits::STEPS_TO_PHI;
use crate::{Loop, LoopForest, Obstacle, is_well_defined};

/// For an invariant instruction, the length of its longest chain of dependences in the loop.
type Verdict = Result<u32, Obstacle>;

pub(super) type Memo = FxHashMap<(Loop, Inst), Verdict>;

type Dependences = SmallVec<[Inst; 4]>;

pub(super) struct Search<'a> {
    pub(super) func: &'a Function,
    pub(super) forest: &'a LoopForest,
    pub(super) lp: Loop,
    pub(super) query: &'a Query,
    pub(super) cache: &'a mut InvarianceCache,
    pub(super) memo: &'a mut Memo,
}

/// An instruction that waits for the verdicts on its dependences.
struct Frame {
    inst: Inst,
    /// Last first.
    rest: Dependences,
    height: u32,
}

/// The header phi that a search would come to first, if that is only a few steps down. Most values
/// that vary do so with such a phi, and this needs no table to see it.
pub(super) fn leading_phi(
    func: &Function,
    forest: &LoopForest,
    mut inst: Inst,
    lp: Loop,
) -> Option<Value> {
    for _ in 0..STEPS_TO_PHI {
        if func.is_phi(inst) {
            let varies = forest.headed_by(func.block_of(inst)).is_some()
                && only_operand(func, inst).is_none();
            return varies.then(|| func.result(inst));
        }
        if !is_repeatable(func, inst) || !func.effects(inst).reads_resources.is_empty() {
            return None;
        }
        let mut sources = func.operands(inst).iter().filter_map(|&operand| func.def_inst(operand));
        inst = sources.find(|&source| forest.contains(lp, func.block_of(source)))?;
    }
    None
}

impl Search<'_> {
    /// Each dependence comes earlier in reverse postorder, so the walk meets no cycle.
    pub(super) fn height(&mut self, value: Value) -> Verdict {
        let Some(root) = self.source(value) else { return Ok(0) };
        let mut stack: SmallVec<[Frame; 8]> = SmallVec::new();
        let mut settled = self.enter(root, &mut stack);
        while let Some(frame) = stack.last_mut() {
            let verdict = match settled.take() {
                Some(Err(obstacle)) => Err(obstacle),
                below => {
                    frame.height = frame.height.max(below.and_then(Result::ok).unwrap_or(0) + 1);
                    if let Some(next) = frame.rest.pop() {
                        settled = self.enter(next, &mut stack);
                        continue;
                    }
                    self.check_memory(frame.inst).map(|()| frame.height)
                }
            };
            self.memo.insert((self.lp, frame.inst), verdict);
            settled = Some(verdict);
            stack.pop();
        }
        settled.unwrap_or(Ok(0))
    }

    /// The verdict if it is known at once; else the instruction gets a frame.
    fn enter(&mut self, inst: Inst, stack: &mut SmallVec<[Frame; 8]>) -> Option<Verdict> {
        if let Some(&verdict) = self.memo.get(&(self.lp, inst)) {
            return Some(verdict);
        }
        match self.dependences(inst) {
            Ok(mut rest) => {
                rest.reverse();
                stack.push(Frame { inst, rest, height: 0 });
                None
            }
            Err(obstacle) => Some(*self.memo.entry((self.lp, inst)).or_insert(Err(obstacle))),
        }
    }

    /// The instruction of the loop that makes the value, unless the caller excludes it.
    fn source(&self, value: Value) -> Option<Inst> {
        let inst = self.func.def_inst(value)?;
        let is_inside = self.forest.contains(self.lp, self.func.block_of(inst));
        (is_inside && !self.query.values.contains(&value)).then_some(inst)
    }

    fn dependences(&mut self, inst: Inst) -> Result<Dependences, Obstacle> {
        let (func, forest) = (self.func, self.forest);
        if func.is_phi(inst) {
            return self.dependences_of_phi(inst);
        }
        let is_idle_freeze =
            func.opcode(inst) == Opcode::Freeze && is_well_defined(func, func.operands(inst)[0]);
        if !is_idle_freeze && !is_repeatable(func, inst) {
            return Err(Obstacle::Effect(inst));
        }
        let mut found: Dependences =
            func.operands(inst).iter().filter_map(|&v| self.source(v)).collect();
        let read = func.effects(inst).reads_resources - self.query.resources;
        if !read.is_empty() {
            let written = self.cache.summaries.of(func, forest, self.lp).writes_resources;
            for resource in (read & written).iter() {
                found.push(
                    self.cache.resources.reaching_write(func, forest, inst, resource, self.lp)?,
                );
            }
        }
        Ok(found)
    }

    fn check_memory(&mut self, inst: Inst) -> Result<(), Obstacle> {
        match self.func.effects(inst).reads.is_empty() {
            true => Ok(()),
            false => self.cache.aliases.reads_unchanged(self.func, self.forest, inst, self.lp),
        }
    }

    fn dependences_of_phi(&self, phi: Inst) -> Result<Dependences, Obstacle> {
        let (func, dominators) = (self.func, self.forest.dominators());

        if let Some(value) = only_operand(func, phi) {
            return Ok(self.source(value).into_iter().collect());
        }
        if self.forest.headed_by(func.block_of(phi)).is_some() {
            return Err(Obstacle::Recurrence(func.result(phi)));
        }
        let region = MergeRegion::new(func, self.forest, phi)?;
        let live =
            func.incomings(func.result(phi)).filter(|(edge, _)| dominators.is_reachable(edge.from));
        let mut found: Dependences = live.filter_map(|(_, value)| self.source(value)).collect();
        found.extend(region.conditions(func).filter_map(|condition| self.source(condition)));
        Ok(found)
    }
}
