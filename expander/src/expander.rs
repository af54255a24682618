//! The expander's state, and the edits that wait for its end.

use std::cell::RefCell;

use chrec_ir::{Builder, Flags, Function, Inst, Owner, Use, Value};
use chrec_loops::{Loop, LoopForest, remove_dead};
use chrec_scev::{Error, ScalarEvolution};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ExpandError;
use crate::operation::Operation;
use crate::phi_index::PhiIndex;

/// Emits code for expressions, while keeping the analysis that they come from valid.
///
/// It adds pure instructions and phis, and never changes the control flow. Edits that would
/// invalidate the analysis are queued, and applied by [`finish`](Self::finish).
///
/// A call succeeds or changes nothing. The code is total: it never traps, has no flags, and is
/// poison only where a leaf that the expression needs is.
#[derive(Debug)]
#[doc(alias = "SCEVExpander")]
pub struct Expander<'f> {
    pub(crate) scev: ScalarEvolution<'f>,
    /// What has been emitted, so that related expansions share it.
    pub(crate) emitted: FxHashMap<Computation, SmallVec<[Value; 1]>>,
    pub(crate) phis: RefCell<PhiIndex>,
    pub(crate) increment_points: FxHashMap<Loop, Inst>,
    pub(crate) chains: FxHashSet<Value>,
    pub(crate) edits: Vec<Edit>,
    /// Tells this expander's checkpoints from those of others.
    owner: Owner,
}

/// An operation and its operands.
type Computation = (Operation, SmallVec<[Value; 3]>);

/// A change since the expander was made: one to undo on a rollback, or one to make at the end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Edit {
    Moved { inst: Inst, was_before: Inst },
    Replace { old: Value, new: Value },
    SetOperand(Use, Value),
    KeepFlags(Inst, Flags),
}

/// A moment to which an [`Expander`] can [roll back](Expander::rollback).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    owner: Owner,
    insts: usize,
    edits: usize,
}

impl<'f> Expander<'f> {
    /// Analyses the function. Code is hoisted best if its loops have preheaders.
    pub fn new(func: &'f mut Function) -> Self {
        let loops = LoopForest::new(func);
        Self::with_loops(func, loops)
    }

    /// Like [`new`](Self::new), for a caller that has the loops. A stale forest is computed anew.
    #[doc(hidden)]
    pub fn with_loops(func: &'f mut Function, loops: LoopForest) -> Self {
        Self {
            scev: ScalarEvolution::for_editing(func, loops),
            emitted: FxHashMap::default(),
            phis: RefCell::default(),
            increment_points: FxHashMap::default(),
            chains: FxHashSet::default(),
            edits: Vec::new(),
            owner: Owner::fresh(),
        }
    }

    /// The analysis, whose expressions this expander takes.
    #[inline]
    pub fn scev(&self) -> &ScalarEvolution<'f> {
        &self.scev
    }

    /// The function, with what has been emitted so far.
    #[inline]
    pub fn func(&self) -> &Function {
        self.scev.func()
    }

    /// The function's loops and dominators.
    #[inline]
    pub fn loops(&self) -> &LoopForest {
        self.scev.loops()
    }

    /// The last point that runs before the loop, whichever way it is entered: the end of its
    /// preheader, if it has one.
    ///
    /// # Errors
    ///
    /// If the host allows no code there.
    pub fn before_loop(&self, lp: Loop) -> Result<Inst, ExpandError> {
        self.loops().has_loop(lp).then_some(()).ok_or(Error::Foreign)?;
        self.entry_point(lp).ok_or(ExpandError::BadPoint)
    }

    /// Says before which instruction the increments of the loop's new phis go. It must lie in the
    /// loop and dominate its back edges. By default they go at the end of the latch.
    #[doc(alias = "setIVIncInsertPos")]
    pub fn set_increment_point(&mut self, lp: Loop, point: Inst) -> Result<(), ExpandError> {
        self.check_point(point)?;
        let (loops, block) = (self.loops(), self.func().block_of(point));
        loops.has_loop(lp).then_some(()).ok_or(Error::Foreign)?;
        if !loops.contains(lp, block) || !loops.dominates_latches(lp, block) {
            return Err(ExpandError::OutOfOrder);
        }
        self.increment_points.insert(lp, point);
        Ok(())
    }

    /// Inserts instructions of the caller's own before `point`. They must be pure, or the analysis
    /// goes wrong.
    #[doc(hidden)]
    pub fn builder(&mut self, point: Inst) -> Builder<'_> {
        self.scev.func_mut().before(point)
    }

    /// Makes every use of `old` a use of `new` when the expander [finishes](Self::finish).
    ///
    /// # Errors
    ///
    /// If the types differ, or `new` does not dominate each of those uses.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_expander::Expander, chrec_llvm as llvm}; }
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// // for (i = 0; i != n; i++) sum += 3; return sum;
    /// let (sum, result) = (func.value_named("sum").unwrap(), func.value_named("result").unwrap());
    /// let mut expander = chrec::Expander::new(&mut func);
    /// let lp = expander.loops().loops().next().unwrap();
    /// let last = expander.scev().last_value(sum, lp)?;
    /// let product = expander.expand_code_for(last, last.ty(), expander.before_loop(lp)?)?;
    /// expander.replace_later(result, product)?;
    /// expander.finish();
    /// assert!(!func.has_value(sum));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "replaceAllUsesWith")]
    pub fn replace_later(&mut self, old: Value, new: Value) -> Result<(), ExpandError> {
        self.func().has_value(old).then_some(()).ok_or(Error::Foreign)?;
        self.check_stand_in(old, new)?;
        self.func().uses(old).try_for_each(|operand| self.check_reaches(new, operand))?;
        self.queue_replacement(old, new);
        Ok(())
    }

    /// Sets one operand when the expander [finishes](Self::finish).
    ///
    /// # Errors
    ///
    /// If the types differ, or `new` does not dominate the operand.
    pub fn set_operand_later(&mut self, operand: Use, new: Value) -> Result<(), ExpandError> {
        let func = self.func();
        let old =
            func.has_inst(operand.inst).then(|| func.operands(operand.inst).get(operand.index));
        self.check_stand_in(*old.flatten().ok_or(Error::Foreign)?, new)?;
        self.check_reaches(new, operand)?;
        self.queue_operand(operand, new);
        Ok(())
    }

    /// [`replace_later`](Self::replace_later), for a pass that knows it to be valid.
    #[doc(hidden)]
    pub fn queue_replacement(&mut self, old: Value, new: Value) {
        self.edits.push(Edit::Replace { old, new });
    }

    /// [`set_operand_later`](Self::set_operand_later), for a pass that knows it to be valid.
    #[doc(hidden)]
    pub fn queue_operand(&mut self, operand: Use, new: Value) {
        self.edits.push(Edit::SetOperand(operand, new));
    }

    fn check_stand_in(&self, old: Value, new: Value) -> Result<(), ExpandError> {
        self.func().has_value(new).then_some(()).ok_or(Error::Foreign)?;
        let (have, want) = (self.func().ty(new), self.func().ty(old));
        if have == want { Ok(()) } else { Err(ExpandError::WrongType { have, want }) }
    }

    fn check_reaches(&self, value: Value, operand: Use) -> Result<(), ExpandError> {
        let (func, dominators) = (self.func(), self.loops().dominators());
        let reaches = dominators.dominates_use(func, value, operand)
            || !dominators.is_reachable(func.use_block(operand));
        if reaches { Ok(()) } else { Err(ExpandError::NotAvailable(value)) }
    }

    /// The present moment.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            owner: self.owner,
            insts: self.func().inst_capacity(),
            edits: self.edits.len(),
        }
    }

    /// Removes what has been emitted since the checkpoint, puts back what has been hoisted, and
    /// forgets the edits queued since.
    ///
    /// # Errors
    ///
    /// If the checkpoint is another expander's.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_expander::Expander, chrec_ir as ir, chrec_llvm as llvm}; }
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// let mut expander = chrec::Expander::new(&mut func);
    /// let (lp, start) = (expander.loops().loops().next().unwrap(), expander.checkpoint());
    /// let wide = expander.canonical_iv(lp, chrec::ir::Type::I64)?;
    /// expander.rollback(start)?;
    /// assert!(!expander.func().has_value(wide));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "SCEVExpanderCleaner")]
    pub fn rollback(&mut self, checkpoint: Checkpoint) -> Result<(), ExpandError> {
        (checkpoint.owner == self.owner).then_some(()).ok_or(Error::Foreign)?;
        let func = self.scev.func_mut();
        for edit in self.edits.drain(checkpoint.edits.min(self.edits.len())..).rev() {
            if let Edit::Moved { inst, was_before } = edit {
                func.move_before(inst, was_before);
            }
        }
        for number in (checkpoint.insts..func.inst_capacity()).rev() {
            let inst = func.id(number as u32);
            if func.has_inst(inst) {
                func.remove_inst(inst);
            }
        }
        self.increment_points.retain(|_, point| func.has_inst(*point));
        Ok(())
    }

    /// Ends the analysis, applies the queued edits, and removes the code that they leave dead.
    /// Dropping the expander applies no edit.
    pub fn finish(self) {
        self.finish_with_loops();
    }

    /// Like [`finish`](Self::finish). Returns the loops, which are still right.
    #[doc(hidden)]
    pub fn finish_with_loops(self) -> LoopForest {
        let (func, loops) = self.scev.into_parts();
        let mut replaced = FxHashMap::default();
        let mut suspects = Vec::new();
        // A value that an earlier edit has replaced must not come back through a later one.
        let current = |replaced: &FxHashMap<Value, Value>, value| {
            std::iter::successors(Some(value), |value| replaced.get(value).copied())
                .last()
                .unwrap_or(value)
        };
        for edit in self.edits {
            match edit {
                Edit::Moved { .. } => {}
                Edit::KeepFlags(inst, flags) => func.set_flags(inst, func.flags(inst) & flags),
                Edit::SetOperand(Use { inst, index }, new) => {
                    suspects.extend(func.def_inst(func.operands(inst)[index]));
                    func.set_operand(inst, index, current(&replaced, new));
                }
                Edit::Replace { old, new } => {
                    let new = current(&replaced, new);
                    suspects.extend(func.def_inst(old).into_iter().chain(func.def_inst(new)));
                    if new != old && !replaced.contains_key(&old) {
                        func.replace_all_uses(old, new);
                        replaced.insert(old, new);
                    }
                }
            }
        }
        remove_dead(func, suspects);
        loops
    }

    pub(crate) fn check_point(&self, point: Inst) -> Result<(), ExpandError> {
        let func = self.func();
        func.has_inst(point).then_some(()).ok_or(Error::Foreign)?;
        let is_good = func.can_insert_before(point)
            && self.loops().dominators().is_reachable(func.block_of(point));
        if is_good { Ok(()) } else { Err(ExpandError::BadPoint) }
    }

    pub(crate) fn entry_point(&self, lp: Loop) -> Option<Inst> {
        let above = self.loops().dominators().idom(self.loops().header(lp))?;
        Some(self.func().terminator(above)).filter(|&point| self.func().can_insert_before(point))
    }
}
