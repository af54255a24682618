//! The loop at hand, and its landmarks.

use chrec_expander::Expander;
use chrec_ir::{Block, Function, Inst, Opcode, Type, Value};
use chrec_loops::{Loop, LoopCost, LoopForest};
use chrec_scev::{Expr, ScalarEvolution};

pub(crate) const ONCE: i64 = LoopCost::ONCE;

pub(crate) struct Body<'a> {
    pub(crate) expander: &'a Expander<'a>,
    pub(crate) scev: &'a ScalarEvolution<'a>,
    pub(crate) func: &'a Function,
    pub(crate) forest: &'a LoopForest,
    pub(crate) lp: Loop,
    pub(crate) header: Block,
    pub(crate) latch: Block,
    /// The end of the preheader.
    pub(crate) entry: Inst,
    /// Where increments go unless they have a reason to stand elsewhere: before the latch's test.
    pub(crate) end: Inst,
    pub(crate) cost: LoopCost<'a>,
}

impl<'a> Body<'a> {
    /// `None` if the loop lacks a preheader or a single latch.
    pub(crate) fn new(expander: &'a Expander<'a>, lp: Loop) -> Option<Self> {
        let (func, forest) = (expander.func(), expander.loops());
        let (preheader, latch) = (forest.preheader(lp)?, forest.latch(lp)?);
        let (entry, branch) = (func.terminator(preheader), func.terminator(latch));
        let is_test = |&inst: &Inst| {
            matches!(func.opcode(inst), Opcode::Compare(_))
                && func.operands(branch) == [func.result(inst)]
        };
        let end = func.prev_inst(branch).filter(is_test).unwrap_or(branch);
        let body = Self {
            expander,
            scev: expander.scev(),
            func,
            forest,
            lp,
            header: forest.header(lp),
            latch,
            entry,
            end,
            cost: LoopCost::new(func, forest, lp),
        };
        (body.owns(latch) && func.can_insert_before(entry) && func.can_insert_before(end))
            .then_some(body)
    }

    /// How often an instruction runs in an iteration.
    pub(crate) fn weight_at(&self, place: Inst) -> i64 {
        self.cost.weight(self.func.block_of(place))
    }

    /// Whether the block is in the loop, and in no inner one.
    pub(crate) fn owns(&self, block: Block) -> bool {
        self.forest.loop_of(block) == Some(self.lp)
    }

    pub(crate) fn defines(&self, value: Value) -> bool {
        self.forest.defines(self.func, self.lp, value)
    }

    /// Whether the preheader can use the value without prolonging its life in another loop.
    pub(crate) fn is_at_hand(&self, value: Value) -> bool {
        let home = self.func.def_block(value).and_then(|block| self.forest.loop_of(block));
        home.is_none_or(|home| self.forest.encloses(home, self.lp))
            && self.forest.dominators().is_available(self.func, value, self.entry)
    }

    pub(crate) fn has_leaves_at_hand(&self, expr: Expr) -> bool {
        self.scev.leaves(expr).is_ok_and(|leaves| leaves.into_iter().all(|it| self.is_at_hand(it)))
    }

    /// Whether code before `point` has run, in this iteration, when code before `place` does.
    pub(crate) fn is_past(&self, point: Inst, place: Inst) -> bool {
        point == place || self.forest.dominators().inst_strictly_dominates(self.func, point, place)
    }

    pub(crate) fn runs_always(&self, inst: Inst) -> bool {
        self.forest.dominates_latches(self.lp, self.func.block_of(inst))
    }

    /// The width of a value that the pass may compute in another way.
    pub(crate) fn bits(&self, value: Value) -> Option<u32> {
        let ty = self.func.ty(value);
        ty.bits().filter(|bits| {
            (2..=64).contains(bits) && (ty.is_int() || self.func.dialect().pointer_arithmetic)
        })
    }

    pub(crate) fn constant(&self, value: Value) -> Option<i64> {
        self.func.as_const(value)?.to_i128()?.try_into().ok()
    }
}

/// Whether values of the type may be read as integers. Pointers of other address spaces may be moved
/// by a garbage collector, or be more than an address.
pub(crate) fn has_address(ty: Type) -> bool {
    !matches!(ty, Type::Ptr { space: 1.., .. })
}
