//! Estimates how many registers a loop leaves free.
//!
//! ```text
//! for (i = 0; i < n; i++) sum += f(a[i]) * k;
//! ```
//!
//! `sum` and `k` are live across the call whatever becomes of `i`, `n` and `a`, so of the registers
//! that calls preserve, all but two are free for those. Each further one costs a spill.

use chrec_ir::{Behavior, Block, Effects, Function, Inst, Opcode, Target, Value, ValueDef};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::LoopCost;
use crate::limits::{MEASURED_BLOCKS, MEASURED_LEVELS, USUAL_REGISTERS};

/// The registers that a loop takes, as the loop around it sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// How many values are live at once.
    pub count: i64,
    /// Whether it makes calls.
    pub calls: bool,
}

impl Registers {
    /// A guess, for a loop that was not looked at.
    pub const USUAL: Self = Self { count: USUAL_REGISTERS, calls: false };

    /// What it takes to run these loops, one after another.
    pub fn widest(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self { count: 0, calls: false }, |a, b| Self {
            count: a.count.max(b.count),
            calls: a.calls || b.calls,
        })
    }
}

/// What a loop keeps in integer registers. [`LoopCost::pressure`] measures it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pressure {
    /// The invariants among that.
    pub held: FxHashSet<Value>,
    /// All of it.
    pub taken: Registers,
    /// How many more values could be live throughout. It is negative if some are spilled already.
    pub free: i64,
}

impl LoopCost<'_> {
    /// How many more values the loop as it stands could keep in registers.
    ///
    /// What the loop around it keeps can be spilled while a long loop runs. For one that
    /// [searches](Self::searches), that would cost more than it could save.
    pub fn free_registers(&self, target: &Target) -> i64 {
        let Self { func, forest, lp, .. } = *self;
        let free = |cost: &Self| cost.nest_pressure(target, MEASURED_LEVELS).free;
        let around = match forest.parent(lp).filter(|_| self.searches()) {
            Some(parent) if forest.blocks(parent).len() > MEASURED_BLOCKS => -1,
            Some(parent) => free(&Self::new(func, forest, parent)),
            None => i64::MAX,
        };
        around.min(free(self))
    }

    /// An invariant of the whole nest takes one register, however many of its loops use it.
    fn nest_pressure(&self, target: &Target, levels: u32) -> Pressure {
        let Self { func, forest, lp, .. } = *self;
        let mut held = FxHashSet::default();
        let inner = Registers::widest(forest.children(Some(lp)).map(|child| {
            let Some(levels) = levels.checked_sub(1) else { return Registers::USUAL };
            let mut inner = Self::new(func, forest, child).nest_pressure(target, levels);
            for value in inner.held.into_iter().filter(|&it| !forest.defines(func, lp, it)) {
                held.insert(value);
                inner.taken.count -= 1;
            }
            inner.taken
        }));
        self.scan(target, inner, held, |_| false)
    }

    /// The registers of the loop, without the instructions that the caller `replans`, and given what
    /// its inner loops take. It scans the loop's own blocks backwards as if they were one.
    pub fn pressure(
        &self,
        target: &Target,
        inner: Registers,
        replans: impl Fn(Inst) -> bool,
    ) -> Pressure {
        self.scan(target, inner, FxHashSet::with_capacity_and_hasher(14, FxBuildHasher), replans)
    }

    fn scan(
        &self,
        target: &Target,
        inner: Registers,
        mut held: FxHashSet<Value>,
        replans: impl Fn(Inst) -> bool,
    ) -> Pressure {
        let Self { func, forest, lp, .. } = *self;
        let (mut live, header) =
            (FxHashSet::with_capacity_and_hasher(14, FxBuildHasher), forest.header(lp));
        let mut read = |live: &mut FxHashSet<Value>, value: Value| {
            let Some(value) = register_of(func, value) else { return };
            match func.def_inst(value).filter(|&inst| forest.contains(lp, func.block_of(inst))) {
                None => _ = held.insert(value),
                Some(inst) if forest.loop_of(func.block_of(inst)) == Some(lp) && !replans(inst) => {
                    live.insert(value);
                }
                Some(_) => {}
            }
        };
        for phi in func.phis(header) {
            read(&mut live, func.incoming(phi, forest.back_edges(lp)[0]));
        }
        let carried = live.len();
        let (mut most, mut across_calls) =
            (carried + inner.count as usize, inner.calls.then_some(carried));
        let is_real = |&inst: &Inst| !replans(inst) && func.opcode(inst) != Opcode::BlackBox;
        for &block in forest.own_blocks(lp).iter().rev() {
            for inst in schedule(func, block, target).into_iter().rev().filter(is_real) {
                for result in func.results(inst) {
                    live.remove(&result);
                }
                // Cranelift does not keep its spills to the paths that call.
                if is_call(func, inst)
                    && (target.rematerializes || self.weight(block) > Self::ONCE / 4)
                {
                    across_calls = across_calls.max(Some(live.len()));
                }
                if !(func.is_phi(inst) && block == header) {
                    func.operands(inst).iter().for_each(|&operand| read(&mut live, operand));
                }
                most = most.max(live.len());
            }
        }
        let left =
            |registers: u32, taken: usize| i64::from(registers) - (taken + held.len()) as i64;
        let free = across_calls
            .map_or(i64::MAX, |live| left(target.preserved_registers, live))
            .min(left(target.registers, most));
        let taken = Registers { count: (most + held.len()) as i64, calls: across_calls.is_some() };
        Pressure { held, taken, free }
    }
}

/// The order in which the back end will run a block. One that places arithmetic itself puts it off until
/// an effect or the branch needs it, so the loads that it reads stay live.
fn schedule(func: &Function, block: Block, target: &Target) -> SmallVec<[Inst; 32]> {
    if !target.rematerializes {
        return func.insts(block).collect();
    }
    // Each instruction waits for the position of the first effect that needs it.
    let (mut needed, mut order) =
        (FxHashMap::<Value, usize>::default(), SmallVec::<[_; 32]>::new());
    for (from_end, inst) in func.insts_rev(block).enumerate() {
        let waits = func.effects(inst) == Effects::PURE && !func.is_phi(inst);
        let until = func.results(inst).filter_map(|value| needed.get(&value).copied()).max();
        let position = if waits { until.unwrap_or(0) } else { from_end };
        for &operand in func.operands(inst).iter().filter(|_| !func.is_phi(inst)) {
            needed.entry(operand).and_modify(|it| *it = position.max(*it)).or_insert(position);
        }
        order.push((position, inst));
    }
    order.sort_by_key(|&(position, _)| position);
    order.into_iter().rev().map(|(_, inst)| inst).collect()
}

/// Whether the instruction is a call, and not likely to become a few instructions.
pub fn is_call(func: &Function, inst: Inst) -> bool {
    let effects = func.effects(inst);
    match func.opcode(inst) {
        Opcode::Call => {
            effects.is_observable()
                || !effects.reads.is_empty()
                || effects.behavior.contains(Behavior::MAY_BE_UNDEFINED)
        }
        Opcode::Opaque | Opcode::OpaqueTerminator => effects.behavior.contains(Behavior::MAY_FREE),
        _ => false,
    }
}

/// The value whose register holds this one, unless it is a constant, a flag, or in the frame.
fn register_of(func: &Function, value: Value) -> Option<Value> {
    let value = super::unboxed(func, value);
    match func.def(value) {
        _ if func.ty(value).bits() <= Some(1) => None,
        ValueDef::Result(inst, _) => (func.opcode(inst) != Opcode::StackSlot).then_some(value),
        ValueDef::Param(_) => Some(value),
        _ => None,
    }
}
