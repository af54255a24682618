//! Counts loops that no solver can, one phase at a time.
//!
//! ```text
//! for x in (0..a).chain(b..c)      // leaves when the first range is spent, and then the second
//! ```
//!
//! The exit is not tested in every iteration, and its counter stands still at first. But the way to it
//! is a condition like any other. In the first phase that is false, and in the second it is a plain
//! test. The count is the length of the first phase, plus the count of the second.

use chrec_ir::Edge;
use chrec_loops::Loop;

use super::ClosedForms;
use super::phases::{Occurrence, Piecewise};
use crate::algebra::{COUNTER_BITS, Term};
use crate::limits;
use crate::number::Unsigned;
use crate::reason::Reason;
use crate::translation::Condition;

impl<'a> Piecewise<'a> for Occurrence<'a> {
    fn either(condition: Term<'a>, yes: Self, no: Self) -> Self {
        let bits = yes.when.bits.max(no.when.bits);
        let when = condition.select(yes.when.zext(bits), no.when.zext(bits));
        Self { when, happens: condition.select(yes.happens, no.happens) }
    }

    fn then(self, end: Occurrence<'a>, later: Self, _: Term<'a>) -> Option<Self> {
        let most = end.when.interval(Unsigned).hi + later.when.interval(Unsigned).hi;
        let bits = most.magnitude().next_power_of_two().max(self.when.bits).max(end.when.bits);
        let [early, length, rest] = [self.when, end.when, later.when].map(|when| when.zext(bits));
        let is_early =
            self.happens.and_then((!end.happens).or_else(early.compare(Unsigned.less(), length)));
        let late = Self { when: length + rest, happens: end.happens.and_then(later.happens) };
        let whole = Self::either(is_early, Self { when: early, happens: is_early.like(1) }, late);
        (bits <= COUNTER_BITS && whole.when.is_manageable()).then_some(whole)
    }

    fn size(self) -> u32 {
        self.when.summary.size + 4 * self.happens.summary.size
    }
}

impl<'a> ClosedForms<'a, '_> {
    /// The back edges that a run has taken when it leaves.
    pub(crate) fn exact_count(&self, lp: Loop) -> Result<Term<'a>, Reason> {
        self.counts.exact(lp).or_else(|reason| match reason {
            Reason::Bypassed(_)
            | Reason::UnknownRecurrence(_)
            | Reason::UnsolvedTest(_)
            | Reason::Coincidence => {
                self.memo.counts.get_or(lp, || self.count_by_phases(lp)).ok_or(reason)
            }
            _ => Err(reason),
        })
    }

    fn count_by_phases(&self, lp: Loop) -> Option<Term<'a>> {
        let exits = self.loops.exit_edges(lp);
        let is_flat = self.loops.is_innermost(lp) && !self.loops.has_irreducible_cycle(lp);
        if !is_flat
            || exits.len() > limits::SPLIT_EXITS
            || exits.iter().any(|exit| self.counts.tested_read(lp, exit.from).is_some())
        {
            return None;
        }
        let mut leaves = self.algebra.truth(false);
        for &exit in exits.iter().filter(|&&exit| !self.func.is_dead_end(self.func.target(exit))) {
            leaves = leaves.or_else(self.taken_when(exit, lp)?);
        }
        if !self.is_foreseeable(leaves, lp) {
            return None;
        }
        let Occurrence { when, happens } = self.first_leaving(leaves, lp)?;
        let (prover, scope) =
            (self.counts.prover().with_budget(limits::QUICK), self.recurrences().throughout(lp));
        let count = prover.simplify(happens, scope).is(1).then(|| prover.simplify(when, scope))?;
        self.freeze_beyond(count, &[], lp).ok()
    }

    /// The condition under which an iteration that takes no earlier exit takes this one. It is
    /// known if only branches lead there from a block that all iterations pass.
    fn taken_when(&self, mut edge: Edge, lp: Loop) -> Option<Term<'a>> {
        let mut taken = self.algebra.truth(true);
        for _ in 0..limits::NESTING {
            if self.func.succs(edge.from).len() > 1 {
                let condition = self.condition_term(self.edge_condition(edge)?);
                taken = self
                    .foreign_leaf(condition, lp)
                    .is_none()
                    .then(|| condition.and_then(taken))?;
            }
            if self.loops.dominates_latches(lp, edge.from) {
                return Some(taken);
            }
            let &[above] = self.func.preds(edge.from) else { return None };
            edge = above;
        }
        None
    }

    fn first_leaving(&self, leaves: Term<'a>, lp: Loop) -> Option<Occurrence<'a>> {
        let mut leaves = self.recurrences().in_phase(leaves);
        // Where `i < n` is known, `i > n` needs no solving.
        if let Some(phase) = self.recurrences().phase {
            let suppose =
                |scope, &known| self.counts.guards().supposing(scope, Condition::Term(known));
            let scope = phase.known.iter().fold(phase.scope, suppose);
            leaves = self.counts.prover().with_budget(limits::GLANCE).simplify(leaves, scope);
        }
        match self.counts.first_occurrence(leaves, lp) {
            Some(exit) => Some(Occurrence { when: exit.count, happens: exit.taken_if }),
            None => self.by_phases(&[leaves], lp, &|phase| phase.first_leaving(leaves, lp)),
        }
    }
}
