//! Whether two accesses that fusion would reorder may touch the same byte.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i] = 0;
//! for (j = 0; j < n; j++) b[j] = a[j + 1];
//! ```
//!
//! In a fused loop, iteration `j` of the load runs before iteration `i` of the store if `i > j`. It reads
//! what the store writes at `i = j + 1`, so these two stay apart. `chrec-dependence` has the test.

use chrec_dependence::Dependences;
use chrec_ir::{Inst, Opcode, Regions};
use chrec_loops::Loop;
use chrec_scev::{Expr, ScalarEvolution};

use crate::shape::Member;

/// An instruction that reads or writes memory.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) inst: Inst,
    /// The loop to be fused that holds it, if any.
    lp: Option<Loop>,
    writes: bool,
    /// It comes after the exit test.
    in_tail: bool,
    /// It runs in every iteration.
    is_sure: bool,
    /// The first address and the step of a plain load or store.
    walk: Option<(Expr, Option<Expr>)>,
}

impl Access {
    pub(crate) fn new(scev: &ScalarEvolution<'_>, inst: Inst, member: Option<&Member>) -> Self {
        let (func, forest) = (scev.func(), scev.loops());
        let (block, lp) = (func.block_of(inst), member.map(|member| member.lp));
        let effects = func.effects(inst);
        let is_past = |it: &Member| forest.dominators().strictly_dominates(it.exit.from, block);
        let is_plain = matches!(func.opcode(inst), Opcode::Load | Opcode::Store)
            && effects.reads | effects.writes == Regions::OPERANDS
            && !effects.synchronizes();
        let walk = |lp| match scev.as_recurrence(scev.value(func.operands(inst)[0]).ok()?, lp)?[..]
        {
            [start] => Some((start, None)),
            [start, step] => Some((start, Some(step))),
            _ => None,
        };
        Self {
            inst,
            lp,
            writes: !effects.writes.is_empty() || effects.synchronizes(),
            in_tail: member.is_some_and(is_past),
            is_sure: lp.is_some_and(|lp| {
                forest.loop_of(block) == Some(lp) && forest.dominates_latches(lp, block)
            }),
            walk: lp.filter(|_| is_plain).and_then(walk),
        }
    }

    /// Whether all that may depend on `other`, an access of a loop with the same count, depends on
    /// this one too.
    pub(crate) fn stands_for(&self, scev: &ScalarEvolution<'_>, other: &Self) -> bool {
        let bytes = |it: &Self| {
            let access = scev.func().access(it.inst);
            (it.walk, it.in_tail, access.size, access.tag)
        };
        self.is_sure
            && self.walk.is_some()
            && bytes(self) == bytes(other)
            && (self.writes || !other.writes)
    }

    /// Whether `later` may touch bytes of this access in a run of it that it would overtake, and one
    /// of the two writes.
    ///
    /// In a fused loop, iteration `j` of `later` overtakes iteration `i` of this access if `i > j`;
    /// and if `i = j` too, when it is in a head and this one in a tail. An access outside the loops
    /// overtakes, or is overtaken by, all iterations.
    pub(crate) fn blocks(&self, scev: &ScalarEvolution<'_>, later: &Self) -> bool {
        let lead = u64::from(later.in_tail || !self.in_tail);
        (self.writes || later.writes)
            && Dependences::new(scev).across((self.inst, self.lp), (later.inst, later.lp), lead)
                != Ok(false)
    }
}
