//! The expander's state, and the way back to an earlier one.

use std::cell::RefCell;

use chrec_ir::{Function, Inst, Owner, Value};
use chrec_loops::{Loop, LoopForest, Watermark};
use chrec_scev::{Error, ScalarEvolution};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ExpandError;
use crate::debug::Records;
use crate::edits::Edit;
use crate::operation::Operation;
use crate::phi_index::PhiIndex;

/// Emits code for expressions, while keeping the analysis that they come from valid.
///
/// A pass goes through four steps with it, as often as it likes:
///
/// 1. *Analyse*, with [`scev`](Self::scev).
/// 2. *Plan*: expand what it needs, which adds only pure instructions and phis, and queue the edits
///    that the analysis must not see, such as [`replace_later`](Self::replace_later).
/// 3. [*Apply*](Self::apply) them, or [`edit`](Self::edit) the function freely. The analysis then
///    starts afresh, and refuses the expressions from before, so it is never stale.
/// 4. *Clean up* what was added in vain, with [`tidy`](Self::tidy).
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
    pub(crate) records: Records,
    /// How far the function had grown when it was last tidied.
    pub(crate) watermark: Watermark,
    /// Tells the checkpoints of this analysis from those of others.
    owner: Owner,
}

/// An operation and its operands.
pub(crate) type Computation = (Operation, SmallVec<[Value; 3]>);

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
        Self::from_parts(func, None)
    }

    /// Like [`new`](Self::new), for a caller that has the loops. A stale forest is computed anew.
    pub fn with_loops(func: &'f mut Function, loops: LoopForest) -> Self {
        Self::from_parts(func, Some(loops))
    }

    fn from_parts(func: &'f mut Function, loops: Option<LoopForest>) -> Self {
        Self {
            watermark: Watermark::new(func),
            scev: ScalarEvolution::for_editing(func, loops),
            emitted: FxHashMap::default(),
            phis: RefCell::default(),
            increment_points: FxHashMap::default(),
            chains: FxHashSet::default(),
            edits: Vec::new(),
            records: Records::default(),
            owner: Owner::fresh(),
        }
    }

    /// Forgets all that rests on the analysis, and lets `edit` change the function.
    pub(crate) fn restart<R>(
        &mut self,
        edit: impl FnOnce(&mut Function, &mut Option<LoopForest>) -> R,
    ) -> R {
        self.emitted.clear();
        self.increment_points.clear();
        (self.phis, self.records, self.owner) =
            (RefCell::default(), Records::default(), Owner::fresh());
        self.scev.restart(edit)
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
        self.check_loop(lp)?;
        self.entry_point(lp).ok_or(ExpandError::BadPoint)
    }

    /// Says before which instruction the increments of the loop's new phis go. It must lie in the
    /// loop and dominate its back edges. By default they go at the end of the latch.
    #[doc(alias = "setIVIncInsertPos")]
    pub fn set_increment_point(&mut self, lp: Loop, point: Inst) -> Result<(), ExpandError> {
        self.check_point(point)?;
        let (loops, block) = (self.loops(), self.func().block_of(point));
        self.check_loop(lp)?;
        if !loops.contains(lp, block) || !loops.dominates_latches(lp, block) {
            return Err(ExpandError::OutOfOrder);
        }
        self.increment_points.insert(lp, point);
        Ok(())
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
    /// If the checkpoint is another expander's, or from before edits were [applied](Self::apply).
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
        if checkpoint.owner != self.owner {
            return Err(Error::Foreign.into());
        }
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

    pub(crate) fn check_loop(&self, lp: Loop) -> Result<(), Error> {
        if self.loops().has_loop(lp) { Ok(()) } else { Err(Error::Foreign) }
    }

    pub(crate) fn check_value(&self, value: Value) -> Result<(), Error> {
        if self.func().has_value(value) { Ok(()) } else { Err(Error::Foreign) }
    }

    pub(crate) fn check_point(&self, point: Inst) -> Result<(), ExpandError> {
        let func = self.func();
        if !func.has_inst(point) {
            return Err(Error::Foreign.into());
        }
        let is_good = func.can_insert_before(point)
            && self.loops().dominators().is_reachable(func.block_of(point));
        if is_good { Ok(()) } else { Err(ExpandError::BadPoint) }
    }

    pub(crate) fn entry_point(&self, lp: Loop) -> Option<Inst> {
        let above = self.loops().dominators().idom(self.loops().header(lp))?;
        Some(self.func().terminator(above)).filter(|&point| self.func().can_insert_before(point))
    }
}
