//! The one place that decides what does not change in a loop.

mod cache;
mod merge;
mod resources;
mod search;

use std::ops::Deref;

use chrec_ir::{Function, Inst, Resources, Value};
use rustc_hash::FxHashSet;

pub use self::cache::InvarianceCache;
pub use self::merge::MergeRegion;
use crate::{ForeignLoop, Loop, LoopEffects, LoopForest, Obstacle};

/// Limits and exclusions for [`Invariance::invariant_with`] and [`Invariance::movable_with`]. The
/// default has none.
#[derive(Clone, Debug, Default)]
pub struct Query {
    depth: Option<u32>,
    values: FxHashSet<Value>,
    resources: Resources,
}

impl Query {
    /// Limits how far operands are followed. With 0 nothing is invariant; with 1, only an
    /// instruction whose own operands are defined outside the loop.
    #[must_use]
    pub fn depth(self, depth: u32) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Takes these values as invariant, as they would be once hoisted.
    #[must_use]
    pub fn excluding(mut self, values: impl IntoIterator<Item = Value>) -> Self {
        self.values.extend(values);
        self
    }

    /// Ignores the loop's writes to these resources.
    #[must_use]
    pub fn excluding_resources(self, resources: Resources) -> Self {
        Self { resources: self.resources | resources, ..self }
    }
}

/// Tells what is invariant in a loop, what is safe to speculate, what is sure to execute, and what
/// may alias. These are separate questions, and each "no" names its [`Obstacle`].
///
/// Answers are computed on demand and remembered, without recursion, and do not depend on the order
/// of the questions. One alias question looks at no more than 512 accesses in vain. An id of another
/// function gives [`Obstacle::Foreign`], and may alias anything.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_ir as ir; }
/// use chrec::ir::{Access, Function, Type};
/// use chrec::loops::{Invariance, Obstacle};
///
/// # let mut func = Function::new("bump");
/// # let (p, go) = (func.add_param(Type::PTR), func.add_param(Type::BOOL));
/// # let (entry, body, exit) = (func.entry(), func.add_block(), func.add_block());
/// # func.at_end(entry).jump(body);
/// # func.at_end(exit).ret(&[]);
/// let mut code = func.at_end(body);
/// let first = code.load(Type::I32, p, Access::of_size(4));
/// let next = code.ptr_add(p, 4, &[]);
/// let second = code.load(Type::I32, next, Access::of_size(4));
/// let sum = code.add(first, second);
/// let store = code.store(next, sum, Access::of_size(4));
/// code.branch(go, body, exit);
///
/// let mut invariance = Invariance::new(&func);
/// let lp = invariance.loops().headed_by(body).unwrap();
/// assert!(invariance.is_invariant(first, lp));
/// let obstacle = invariance.invariant(sum, lp).unwrap_err();
/// assert!(matches!(obstacle, Obstacle::Clobbered { writer, .. } if writer == store));
/// ```
#[derive(Debug)]
pub struct Invariance<'f> {
    func: &'f Function,
    forest: Forest<'f>,
    cache: InvarianceCache,
}

#[derive(Debug)]
enum Forest<'f> {
    Own(Box<LoopForest>),
    Lent(&'f LoopForest),
}

impl Deref for Forest<'_> {
    type Target = LoopForest;

    #[inline]
    fn deref(&self) -> &LoopForest {
        match self {
            Self::Own(forest) => forest,
            Self::Lent(forest) => forest,
        }
    }
}

impl<'f> Invariance<'f> {
    /// Finds the function's loops, and computes nothing else yet.
    pub fn new(func: &'f Function) -> Self {
        let forest = Forest::Own(Box::new(LoopForest::new(func)));
        Self { func, forest, cache: InvarianceCache::default() }
    }

    /// Like [`new`](Self::new), for a caller that has the loops. A stale forest is computed anew.
    pub fn with_loops(func: &'f Function, loops: &'f LoopForest) -> Self {
        match loops.is_current(func) {
            true => Self { func, forest: Forest::Lent(loops), cache: InvarianceCache::default() },
            false => Self::new(func),
        }
    }

    /// Starts from the answers in a cache, which must still be right for this function.
    #[must_use]
    pub fn with_cache(self, cache: InvarianceCache) -> Self {
        Self { cache, ..self }
    }

    /// The function's loops and dominators.
    pub fn loops(&self) -> &LoopForest {
        &self.forest
    }

    /// Whether the value is the same whenever it is computed during one run of the loop. That does
    /// not make it available, or safe to compute, before the loop.
    ///
    /// An instruction's operands must be invariant, and the memory that it reads unchanged. A
    /// resource that it reads must be unchanged, or always come from one invariant write. A phi
    /// that merges needs invariant branches too.
    pub fn invariant(&mut self, value: Value, lp: Loop) -> Result<(), Obstacle> {
        self.check(&[value], &[], &[lp])?;
        self.cache.invariant(self.func, &self.forest, value, lp)
    }

    /// [`invariant`](Self::invariant), without the reason.
    #[doc(alias = "isLoopInvariant")]
    pub fn is_invariant(&mut self, value: Value, lp: Loop) -> bool {
        self.invariant(value, lp).is_ok()
    }

    /// [`invariant`](Self::invariant), with a depth limit or exclusions.
    pub fn invariant_with(
        &mut self,
        value: Value,
        lp: Loop,
        query: &Query,
    ) -> Result<(), Obstacle> {
        self.check(&[value], &[], &[lp])?;
        self.cache.invariant_with(self.func, &self.forest, value, lp, query)
    }

    /// Whether the instruction would compute the same before the loop, given its operands there,
    /// and would disturb nothing in the loop: it must write no resource that the loop uses. To run
    /// there it must also be [`speculatable`](Self::speculatable) or
    /// [`sure_to_execute`](Self::sure_to_execute). Nothing moves out of a loop whose
    /// [hints](chrec_ir::LoopHints) forbid it.
    pub fn movable(&mut self, inst: Inst, lp: Loop) -> Result<(), Obstacle> {
        self.check(&[], &[inst], &[lp])?;
        self.cache.movable(self.func, &self.forest, inst, lp)
    }

    /// Like [`movable`](Self::movable), for a caller that hoists in several steps. The operands must
    /// be invariant too, within the query's depth and with its exclusions.
    ///
    /// The loop's only write of a resource may go although it has readers, if it dominates them all.
    /// They may follow it, with that resource [excluded](Query::excluding_resources).
    pub fn movable_with(&mut self, inst: Inst, lp: Loop, query: &Query) -> Result<(), Obstacle> {
        self.check(&[], &[inst], &[lp])?;
        self.cache.movable_with(self.func, &self.forest, inst, lp, query)
    }

    /// Whether the instruction could run just before `point`, given its operands there, with no
    /// effect, no trap, no undefined behaviour and no report from a sanitizer. Its result may be
    /// poison.
    #[doc(alias = "isSafeToSpeculativelyExecute")]
    pub fn speculatable(&mut self, inst: Inst, point: Inst) -> Result<(), Obstacle> {
        self.check(&[], &[inst, point], &[])?;
        self.cache.speculatable(self.func, &self.forest, inst, point)
    }

    /// Whether every iteration that starts, the first included, comes to the instruction. For those
    /// that take a back edge, [`LoopForest::dominates_latches`] is enough.
    #[doc(alias = "isGuaranteedToExecute")]
    pub fn sure_to_execute(&mut self, inst: Inst, lp: Loop) -> Result<(), Obstacle> {
        self.check(&[], &[inst], &[lp])?;
        self.cache.sure_to_execute(self.func, &self.forest, inst, lp)
    }

    /// Whether control that is about to run `from` is sure to come to `to`, in the same iteration of
    /// each loop around both.
    #[doc(alias = "isGuaranteedToTransferExecutionTo")]
    pub fn passes(&mut self, from: Inst, to: Inst) -> Result<(), Obstacle> {
        self.check(&[], &[from, to], &[])?;
        self.cache.passes(self.func, &self.forest, from, to)
    }

    /// What the loop does besides computing values.
    pub fn effects(&mut self, lp: Loop) -> Result<LoopEffects, ForeignLoop> {
        self.check(&[], &[], &[lp]).or(Err(ForeignLoop))?;
        Ok(self.cache.effects(self.func, &self.forest, lp))
    }

    /// Whether some execution of `a` and some execution of `b` may touch the same byte, in a stretch
    /// of time in which only the loops `over`, and those in them, take back edges.
    ///
    /// Name the loop around both to ask across its iterations, or two adjacent loops to ask between
    /// them. With no loop, it asks about one pass through the code. An instruction that
    /// [synchronises](chrec_ir::Behavior::SYNCHRONIZES) touches all that another thread can ever reach.
    pub fn may_alias(&mut self, a: Inst, b: Inst, over: &[Loop]) -> bool {
        self.check(&[], &[a, b], over).is_err()
            || self.cache.aliases.may_alias(self.func, &self.forest, a, b, over)
    }

    /// Like [`may_alias`](Self::may_alias), where one of the two must write the byte.
    pub fn may_conflict(&mut self, a: Inst, b: Inst, over: &[Loop]) -> bool {
        self.check(&[], &[a, b], over).is_err()
            || self.cache.aliases.may_conflict(self.func, &self.forest, a, b, over)
    }

    /// Like [`may_conflict`](Self::may_conflict), for runs of `later` that follow those of `earlier`:
    /// whether it would matter if they changed places. Only this question can draw on the types of
    /// C, which show that a load does not read an earlier store.
    pub fn may_depend(&mut self, earlier: Inst, later: Inst, over: &[Loop]) -> bool {
        self.check(&[], &[earlier, later], over).is_err()
            || self.cache.aliases.may_depend(self.func, &self.forest, earlier, later, over)
    }

    fn check(&self, values: &[Value], insts: &[Inst], loops: &[Loop]) -> Result<(), Obstacle> {
        let are_own = values.iter().all(|&value| self.func.has_value(value))
            && insts.iter().all(|&inst| self.func.has_inst(inst))
            && loops.iter().all(|&lp| self.forest.has_loop(lp));
        if are_own { Ok(()) } else { Err(Obstacle::Foreign) }
    }
}
