//! The cost model that all passes share: how often code runs, and what registers are left for it.
//!
//! ```text
//! for (i = 0; i < n; i++) { if (a[i]) b[i] = 0; }
//! ```
//!
//! The loop runs to a count, so it is taken to make a dozen trips. The load runs in each, and the store
//! in every second one. A rewrite *pays* if what it saves in those trips is more than what it adds before
//! them. Such guesses decide only what is cheapest; no rewrite rests on them.

mod pressure;

use std::cell::OnceCell;

use chrec_ir::{BinaryOp, Block, Function, Heat, Opcode, Value};
use rustc_hash::FxHashMap;

pub use self::pressure::{Pressure, Registers, is_call};
use crate::limits::{COUNTED_TRIPS, HOT_TRIPS, SEARCHING_TRIPS};
use crate::{Loop, LoopForest, is_trap};

/// What a pass knows of how often a loop's header runs, each time that the loop is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// Just so often.
    Exactly(u64),
    /// The loop runs to a count, which is at most this.
    Counted(u64),
    /// It may leave in any iteration, and does after so many.
    AtMost(u64),
}

/// Estimates for one loop.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use {chrec_ir as ir, chrec_llvm as llvm}; }
/// use chrec::ir::Target;
/// use chrec::loops::{LoopCost, LoopForest, Trips};
///
/// # let func = chrec::llvm::parse_function(include_str!("../tests/nest.ll"))?;
/// let forest = LoopForest::new(&func);
/// let cost = LoopCost::new(&func, &forest, forest.loops().last().unwrap());
/// // To save one instruction in each trip is worth five before a long loop, but not before a short one.
/// assert!(cost.pays(5, LoopCost::ONCE, Trips::Counted(u64::MAX)));
/// assert!(!cost.pays(5, LoopCost::ONCE, Trips::Counted(3)));
/// assert!(cost.free_registers(&Target::x86_64()) > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct LoopCost<'a> {
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
    /// For the blocks that some iterations pass by.
    weights: OnceCell<FxHashMap<Block, i64>>,
}

impl<'a> LoopCost<'a> {
    /// The weight of what runs in every iteration.
    pub const ONCE: i64 = 256;
    /// The least weight that a block is given, unless it is cold.
    const RARELY: i64 = Self::ONCE / 16;

    /// Computes nothing until it is asked.
    pub fn new(func: &'a Function, forest: &'a LoopForest, lp: Loop) -> Self {
        Self { func, forest, lp, weights: OnceCell::new() }
    }

    /// How often an iteration runs a block of the loop, or enters the inner loop that holds it. Each way
    /// on from a branch is taken to be as likely as the others, but for those to cold blocks.
    pub fn weight(&self, block: Block) -> i64 {
        self.weight_among(self.weights.get_or_init(|| self.weigh_blocks()), block)
    }

    fn weight_among(&self, weights: &FxHashMap<Block, i64>, block: Block) -> i64 {
        if weights.is_empty() {
            return Self::ONCE;
        }
        weights.get(&self.own_block(block)).copied().unwrap_or(Self::ONCE)
    }

    fn weigh_blocks(&self) -> FxHashMap<Block, i64> {
        let Self { func, forest, lp, .. } = *self;
        let is_warm = |block| !func.is_cold(block) || func.is_cold(forest.header(lp));
        let (mut weights, mut inflow) = (FxHashMap::default(), FxHashMap::<Block, i64>::default());
        for &block in forest.own_blocks(lp) {
            if !forest.dominates_latches(lp, block) {
                let above = || forest.dominators().idom(block).unwrap_or(forest.header(lp));
                let inherited = || self.weight_among(&weights, above());
                let weight = inflow.get(&block).copied().unwrap_or_else(inherited);
                let weight = weight.clamp(Self::RARELY, Self::ONCE);
                weights.insert(block, if is_warm(block) { weight } else { 0 });
            }
            let onward =
                || func.succs(block).iter().filter(|&&to| forest.contains(lp, to) && is_warm(to));
            let share = self.weight_among(&weights, block) / onward().count().max(1) as i64;
            for &to in onward().filter(|&&to| !forest.dominates_latches(lp, to)) {
                *inflow.entry(to).or_default() += share;
            }
        }
        weights
    }

    /// The closest block that dominates a block of the loop, and is in no inner one.
    pub fn own_block(&self, mut block: Block) -> Block {
        let forest = self.forest;
        while let Some(inner) = forest.loop_of(block).filter(|&inner| inner != self.lp) {
            block =
                forest.dominators().idom(forest.header(inner)).unwrap_or(forest.header(self.lp));
        }
        block
    }

    /// Whether the loop has several ways out, besides traps, and so is likely to leave early.
    pub fn searches(&self) -> bool {
        let exits = self.forest.exit_edges(self.lp).iter();
        exits.filter(|&&edge| !is_trap(self.func, self.func.target(edge))).nth(1).is_some()
    }

    /// The trips to plan for. There is at least one.
    pub fn expected_trips(&self, trips: Trips) -> u64 {
        let is_hot = self.func.loop_hints(self.forest.header(self.lp)).heat == Heat::Hot;
        let (usual, most) = match trips {
            Trips::Exactly(most) => (HOT_TRIPS, most),
            Trips::Counted(most) | Trips::AtMost(most) if is_hot => (HOT_TRIPS, most),
            Trips::Counted(most) => (COUNTED_TRIPS, most),
            Trips::AtMost(most) => (SEARCHING_TRIPS, most),
        };
        usual.min(most).min(self.apparent_trips().unwrap_or(most)).max(1)
    }

    /// The most trips that a look at the latch's test suggests. It may be wrong if a counter wraps.
    ///
    /// What is left of an unrolled loop counts from 0 to `n & 3` or back, and so makes three.
    pub fn apparent_trips(&self) -> Option<u64> {
        let Self { func, forest, lp, .. } = *self;
        let condition = *func.operands(func.terminator(forest.latch(lp)?)).first()?;
        let (Opcode::Compare(_), &[next, limit]) = func.operation(condition)? else { return None };
        let (Opcode::Binary(BinaryOp::Add), &[phi, _]) = func.operation(next)? else { return None };
        let start =
            forest.start_value(func, phi).filter(|_| forest.loop_of_phi(func, phi) == Some(lp))?;
        let is_zero = |value| func.as_const(value).is_some_and(|int| int.is_zero());
        let mask = |value| match func.operation(value)? {
            (Opcode::Binary(BinaryOp::And), &[_, mask]) => {
                func.as_const(mask)?.to_u128()?.try_into().ok()
            }
            _ => None,
        };
        [(start, limit), (limit, start)]
            .into_iter()
            .find_map(|(a, b)| mask(b).filter(|_| is_zero(a)))
    }

    /// Whether to add `set_up` before the loop is worth a saving in each trip. The saving is in the same
    /// unit, times the [weight](Self::weight) of where it is made.
    pub fn pays(&self, set_up: i64, saving: i64, trips: Trips) -> bool {
        saving.saturating_mul(self.expected_trips(trips) as i64) > set_up.saturating_mul(Self::ONCE)
    }
}

/// Whether passes are to spend work on a loop: its header is not cold, nor is it
/// [left alone](Heat::LeftAlone).
pub fn is_worth_work(func: &Function, forest: &LoopForest, lp: Loop) -> bool {
    let header = forest.header(lp);
    !func.is_cold(header) && func.loop_hints(header).heat != Heat::LeftAlone
}

/// The loops that are [worth work](is_worth_work), outer ones first.
pub fn loops_worth_work(func: &Function, forest: &LoopForest) -> Vec<Loop> {
    forest.loops().filter(|&lp| is_worth_work(func, forest, lp)).collect()
}

/// The value as a back end will see it, to which black boxes and freezes are no instructions. What is
/// known of the result must not be taken for a fact about the value.
pub fn unboxed(func: &Function, mut value: Value) -> Value {
    while let Some((Opcode::BlackBox | Opcode::Freeze, &[inner])) = func.operation(value) {
        value = inner;
    }
    value
}
