//! Estimates how many registers a loop leaves for its induction variables.
//!
//! ```text
//! for (i = 0; i < n; i++) sum += f(a[i]) * k;
//! ```
//!
//! `sum` and `k` are live across the call whatever becomes of `i`, `n` and `a`, so of the registers
//! that calls preserve, all but two are free. Each further one costs a spill.

use chrec_ir::{Behavior, Inst, Opcode, Target, Value, ValueDef};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::body::{Body, ONCE};
use crate::derived::Derived;
use crate::limits;

/// The registers that a loop takes, as the loop around it sees them.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    pub(crate) registers: i64,
    pub(crate) calls: bool,
}

impl Registers {
    pub(crate) fn widest(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self { registers: 0, calls: false }, |a, b| Self {
            registers: a.registers.max(b.registers),
            calls: a.calls || b.calls,
        })
    }
}

impl Default for Registers {
    /// A guess, for a loop that was not looked at.
    fn default() -> Self {
        Self { registers: limits::USUAL_REGISTERS, calls: false }
    }
}

pub(crate) struct Pressure {
    /// The invariants that the loop keeps in registers whatever becomes of its variables.
    pub(crate) held: FxHashSet<Value>,
    /// The registers that all else takes.
    pub(crate) others: Registers,
    pub(crate) free: i64,
}

impl Pressure {
    /// Scans the loop's own blocks backwards as if they were one. `tests` belong to the variables.
    pub(crate) fn measure(
        body: &Body<'_>,
        derived: &Derived,
        tests: &FxHashSet<Inst>,
        inner: Registers,
        target: &Target,
    ) -> Self {
        let func = body.func;
        let roomy = || FxHashSet::with_capacity_and_hasher(14, FxBuildHasher);
        let (mut held, mut live) = (roomy(), roomy());
        let mut read = |live: &mut FxHashSet<Value>, value: Value| {
            if !takes_register(body, value) {
            } else if !body.defines(value) {
                held.insert(value);
            } else if func.def_block(value).is_some_and(|block| body.owns(block))
                && derived.position(value).is_none()
            {
                live.insert(value);
            }
        };
        for phi in func.phis(body.header) {
            read(&mut live, func.incoming(phi, body.forest.back_edges(body.lp)[0]));
        }
        let is_test =
            |inst| matches!(func.opcode(inst), Opcode::Compare(_)) && tests.contains(&inst);
        let carried = live.len();
        let (mut most, mut across_calls) =
            (carried + inner.registers as usize, inner.calls.then_some(carried));
        for &block in body.forest.own_blocks(body.lp).iter().rev() {
            for inst in func
                .insts_rev(block)
                .filter(|&inst| !derived.includes(body, inst) && !is_test(inst))
            {
                for result in func.results(inst) {
                    live.remove(&result);
                }
                if calls(body, inst) && body.weight(block) > ONCE / 4 {
                    across_calls = across_calls.max(Some(live.len()));
                }
                if !(func.is_phi(inst) && block == body.header) {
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
        let others =
            Registers { registers: (most + held.len()) as i64, calls: across_calls.is_some() };
        Self { held, others, free: free.max(0) }
    }
}

/// Whether the instruction is a call, and not likely to become a few instructions.
fn calls(body: &Body<'_>, inst: Inst) -> bool {
    let effects = body.func.effects(inst);
    body.func.opcode(inst) == Opcode::Call
        && (effects.is_observable()
            || !effects.reads.is_empty()
            || effects.behavior.contains(Behavior::MAY_BE_UNDEFINED))
}

fn takes_register(body: &Body<'_>, value: Value) -> bool {
    body.func.ty(value).bits() > Some(1)
        && matches!(body.func.def(value), ValueDef::Param(_) | ValueDef::Result(..))
        && !is_in_frame(body, value)
}

/// Whether the value is at a constant distance from the stack pointer.
pub(crate) fn is_in_frame(body: &Body<'_>, value: Value) -> bool {
    matches!(body.func.operation(value), Some((Opcode::StackSlot, _)))
}
