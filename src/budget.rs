//! Chooses the loops that a pipeline can afford to work on.

use std::cmp::Reverse;

use chrec_ir::{Function, Heat, Inst};
use chrec_loops::{Loop, LoopCost, LoopForest, Remarks, is_call};

/// How many instructions of a function take as long to read and write as one of a loop takes in the passes.
const WORK_IN_LOOP: usize = 4;
/// Loops with less than this part of a function's instructions do not repay the reading of the rest.
const LEAST_SHARE: usize = 12;
/// A loop with no more trips, such as what is left of an unrolled one, does not repay a look.
const FEW_TRIPS: u64 = 7;

/// What a [`Pipeline`](crate::Pipeline) may spend on one function. It is counted in instructions, so the
/// result never depends on a clock.
///
/// Under a limited budget, passes work on the deepest loops first, and not at all on those that make
/// calls or are what is left of an unrolled one. [Hot](crate::ir::Heat::Hot) loops are exempt from all that.
///
/// ```
/// use chrec::{Budget, Pipeline};
///
/// let mut budget = Budget::JIT;
/// budget.growth = 0;
/// let pipeline = Pipeline::for_cranelift().with_budget(budget);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// Each instruction of the function counts once, and each of a loop that is worked on four times more.
    pub work: usize,
    /// The instructions that copies of loops may add.
    pub growth: usize,
}

/// The instructions of a function, those of them in loops, and those in loops that passes may work on.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub(crate) function: usize,
    pub(crate) loops: usize,
    pub(crate) open: usize,
}

pub(crate) const NOT_WORTH_IT: &str = "left the function alone: too little of it can gain";

impl Budget {
    /// Every loop gets all the work that the passes' own limits allow.
    pub const UNLIMITED: Self = Self { work: usize::MAX, growth: usize::MAX };

    /// What a JIT can afford for every function.
    pub const JIT: Self = Self { work: 4000, growth: 400 };

    pub(crate) fn is_limited(self) -> bool {
        self.work != usize::MAX
    }

    /// Whether to work on a function at all.
    ///
    /// Any change moves the spills of the whole function. That is worth the risk only if most of the code
    /// in loops can gain.
    pub(crate) fn admits(self, sizes: Sizes) -> bool {
        let Sizes { function, loops, open } = sizes;
        !self.is_limited()
            || (function < self.work && open * LEAST_SHARE >= function && 2 * open >= loops)
    }

    /// The loops that are to be left alone. The others include all loops in them.
    pub(crate) fn refuse(
        self,
        func: &Function,
        forest: &LoopForest,
        remarks: &mut Remarks,
    ) -> Vec<Loop> {
        if !self.is_limited() {
            return Vec::new();
        }
        let size: usize = func.blocks().map(|block| func.insts(block).count()).sum();
        let mut left = self.work.saturating_sub(size);
        let mut sizes = Sizes { function: size, loops: 0, open: 0 };
        let mut loops: Vec<Loop> = forest.loops().collect();
        loops.sort_by_key(|&lp| Reverse(forest.depth(lp)));
        // Why each loop that holds a refused one is refused too.
        let mut inherited = vec![None; forest.len()];
        loops.retain(|&lp| {
            let insts = || forest.own_blocks(lp).iter().flat_map(|&block| func.insts(block));
            let size = insts().count();
            let work = WORK_IN_LOOP * size;
            (sizes.loops, sizes.open) = (sizes.loops + size, sizes.open + size);
            let (reason, spreads) = match inherited[lp.as_u32() as usize] {
                _ if func.loop_hints(forest.header(lp)).heat != Heat::Unknown => return false,
                Some(reason) => (reason, true),
                None if insts()
                    .any(|inst| is_call(func, inst) && !is_poll(func, forest, lp, inst)) =>
                {
                    ("it makes a call", true)
                }
                None if forest.is_innermost(lp) && is_short(func, forest, lp) => {
                    ("it is short", false)
                }
                None if work > left => ("the budget is spent", true),
                None => {
                    left -= work;
                    return false;
                }
            };
            sizes.open -= if spreads { size } else { 0 };
            if let Some(parent) = forest.parent(lp).filter(|_| spreads) {
                inherited[parent.as_u32() as usize] = Some(reason);
            }
            remarks.note("budget", func, forest.header(lp), || format!("left alone: {reason}"));
            true
        });
        let is_open = |&lp: &Loop| func.loop_hints(forest.header(lp)).heat == Heat::Unknown;
        let all: Vec<Loop> = forest.loops().filter(is_open).collect();
        if self.admits(sizes) || all.len() == loops.len() {
            return loops;
        }
        remarks.note("budget", func, func.entry(), || NOT_WORTH_IT.into());
        all
    }
}

/// A call that some iterations make, and that passes a runtime no more than its context, as when fuel runs
/// out. It leaves registers for one loop, but not for a nest.
fn is_poll(func: &Function, forest: &LoopForest, lp: Loop, call: Inst) -> bool {
    let is_alone = forest.depth(lp) == 1 && forest.is_innermost(lp);
    is_alone && func.operands(call).len() <= 1 && !forest.dominates_latches(lp, func.block_of(call))
}

fn is_short(func: &Function, forest: &LoopForest, lp: Loop) -> bool {
    LoopCost::new(func, forest, lp).apparent_trips().is_some_and(|trips| trips <= FEW_TRIPS)
}
