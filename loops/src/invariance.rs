//! The one place that decides what does not change in a loop.

mod cache;
mod merge;
mod resources;
mod search;

use chrec_ir::{Function, Inst, Resources, Value};
use rustc_hash::FxHashSet;

pub use self::cache::InvarianceCache;
pub use self::merge::MergeRegion;
use crate::{Loop, LoopEffects, LoopForest, Obstacle};

/// Limits and exclusions for [`Invariance::invariant_with`]. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Query {
    depth: Option<u32>,
    values: FxHashSet<Value>,
    resources: Resources,
}

impl Query {
    /// Limits how far operands are followed. With 0 nothing is invariant; with 1, only an
    /// instruction whose own operands are defined outside the loop.
    pub fn depth(self, depth: u32) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Takes these values as invariant, as they would be once hoisted.
    pub fn excluding(mut self, values: impl IntoIterator<Item = Value>) -> Self {
        self.values.extend(values);
        self
    }

    /// Ignores the loop's writes to these resources.
    pub fn excluding_resources(self, resources: Resources) -> Self {
        Self { resources: self.resources | resources, ..self }
    }
}

/// Tells what is invariant in a loop, what is safe to speculate, what is sure to execute, and what
/// may alias. These are separate questions, and each "no" names its [`Obstacle`].
///
/// Answers are computed on demand and remembered, without recursion, and do not depend on the order
/// of the questions. One alias question looks at no more than 512 accesses in vain.
///
/// ```
/// # use chrec_ir::{Access, Function, Type};
/// # use chrec_loops::{Invariance, LoopForest, Obstacle};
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
/// let forest = LoopForest::new(&func);
/// let lp = forest.headed_by(body).unwrap();
/// let mut invariance = Invariance::new(&func, &forest);
/// assert!(invariance.is_invariant(first, lp));
/// let obstacle = invariance.invariant(sum, lp).unwrap_err();
/// assert!(matches!(obstacle, Obstacle::Clobbered { writer, .. } if writer == store));
/// ```
#[derive(Clone, Debug)]
pub struct Invariance<'f> {
    func: &'f Function,
    forest: &'f LoopForest,
    cache: InvarianceCache,
}

impl<'f> Invariance<'f> {
    /// Computes nothing yet.
    pub fn new(func: &'f Function, forest: &'f LoopForest) -> Self {
        assert!(forest.is_current(func), "the forest is stale");
        Self { func, forest, cache: InvarianceCache::default() }
    }

    /// Whether the value is the same whenever it is computed during one run of the loop. That does
    /// not make it available, or safe to compute, before the loop.
    ///
    /// An instruction's operands must be invariant, and the memory that it reads unchanged. A
    /// resource that it reads must be unchanged, or always come from one invariant write. A phi
    /// that merges needs invariant branches too.
    pub fn invariant(&mut self, value: Value, lp: Loop) -> Result<(), Obstacle> {
        self.cache.invariant(self.func, self.forest, value, lp)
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
        self.cache.invariant_with(self.func, self.forest, value, lp, query)
    }

    /// Whether the instruction would compute the same before the loop, given its operands there,
    /// and would disturb nothing in the loop: it must write no resource that the loop uses. To run
    /// there it must also be [`speculatable`](Self::speculatable) or
    /// [`sure_to_execute`](Self::sure_to_execute).
    pub fn movable(&mut self, inst: Inst, lp: Loop) -> Result<(), Obstacle> {
        self.cache.movable(self.func, self.forest, inst, lp)
    }

    /// Whether the instruction could run just before `point`, given its operands there, with no
    /// effect, no trap and no undefined behaviour. Its result may be poison.
    #[doc(alias = "isSafeToSpeculativelyExecute")]
    pub fn speculatable(&mut self, inst: Inst, point: Inst) -> Result<(), Obstacle> {
        self.cache.speculatable(self.func, self.forest, inst, point)
    }

    /// Whether every iteration that starts, the first included, comes to the instruction. For those
    /// that take a back edge, [`LoopForest::dominates_latches`] is enough.
    #[doc(alias = "isGuaranteedToExecute")]
    pub fn sure_to_execute(&mut self, inst: Inst, lp: Loop) -> Result<(), Obstacle> {
        self.cache.sure_to_execute(self.func, self.forest, inst, lp)
    }

    /// Whether control that is about to run `from` is sure to come to `to`, in the same iteration of
    /// each loop around both.
    #[doc(alias = "isGuaranteedToTransferExecutionTo")]
    pub fn passes(&mut self, from: Inst, to: Inst) -> Result<(), Obstacle> {
        self.cache.passes(self.func, self.forest, from, to)
    }

    /// What the loop does besides computing values.
    pub fn effects(&mut self, lp: Loop) -> LoopEffects {
        self.cache.effects(self.func, self.forest, lp)
    }

    /// Whether some execution of `a` and some execution of `b` may touch the same byte, in a stretch
    /// of time in which only the loops `over`, and those in them, take back edges.
    ///
    /// Name the loop around both to ask across its iterations, or two adjacent loops to ask between
    /// them. With no loop, it asks about one pass through the code.
    pub fn may_alias(&mut self, a: Inst, b: Inst, over: &[Loop]) -> bool {
        self.cache.aliases.may_alias(self.func, self.forest, a, b, over)
    }

    /// Like [`may_alias`](Self::may_alias), where one of the two must write the byte.
    pub fn may_conflict(&mut self, a: Inst, b: Inst, over: &[Loop]) -> bool {
        self.cache.aliases.may_conflict(self.func, self.forest, a, b, over)
    }
}
