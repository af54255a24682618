//! The eighth layer: what a term is when its loop has been left.
//!
//! ```text
//! for (i = 0, s = 0; i < n; i++) s += i;
//! return s;
//! ```
//!
//! `s` is `C(k,2)` in iteration `k`, and the loop is left in the iteration whose number is its count. So
//! put the count in the place of `k`: the result is `C(max(n, 0), 2)`, with no loop in it.

use chrec_ir::{Block, Edge};
use chrec_loops::Loop;

use crate::algebra::{COUNTER_BITS, Op, Term};
use crate::closed_forms::ClosedForms;
use crate::counts::{Counts, Simulation};
use crate::limits;
use crate::number::{Unsigned, Z};
use crate::translation::above_translator;

/// Takes terms out of loops.
#[derive(Clone, Copy)]
pub(crate) struct ExitValues<'a, 'e> {
    pub(crate) forms: ClosedForms<'a, 'e>,
}
above_translator!(ExitValues, forms);

impl<'a, 'e> ExitValues<'a, 'e> {
    #[inline]
    pub(crate) fn counts(&self) -> &Counts<'a, 'e> {
        &self.forms.counts
    }

    /// The value that a term has in `block`, which control reaches by leaving the loop. Leaves that
    /// vary and cannot be solved stay, and mean their last values.
    pub(crate) fn value_after(&self, term: Term<'a>, lp: Loop, block: Block) -> Option<Term<'a>> {
        let leads_here =
            |edge: &&Edge| self.loops.dominators().edge_dominates(self.func, **edge, block);
        let exit = self.loops.exit_edges(lp).iter().take(limits::EXITS_TO_BLOCK).find(leads_here);
        self.value_on_leaving(term, lp, exit.map(|edge| edge.from))
    }

    /// The same, when the loop is left from a given block, or from any.
    pub(crate) fn value_on_leaving(
        &self,
        term: Term<'a>,
        lp: Loop,
        exiting: Option<Block>,
    ) -> Option<Term<'a>> {
        let last = self.last_iteration(lp, exiting)?;
        let value = self.value_at(self.forms.evolve(term, lp), lp, last)?;
        match self.own_phis(value, lp).is_empty() {
            true => Some(value),
            false => Some(self.by_simulation(term, lp, last).unwrap_or(value)),
        }
    }

    /// Whether a count would give the term an exit value. This is cheaper to learn than the count.
    pub(crate) fn may_have_value(&self, term: Term<'a>, lp: Loop) -> bool {
        (self.foreign_leaf(term, lp).is_none() && self.is_closed(self.forms.evolve(term, lp), lp))
            || Simulation::new(self.forms.recurrences(), lp, &[term]).is_some()
    }

    /// An exit that is taken was taken when its own test first allowed, whatever the others do.
    fn last_iteration(&self, lp: Loop, exiting: Option<Block>) -> Option<Term<'a>> {
        match exiting.and_then(|block| self.counts().own_solution(lp, block)).map(|own| &own.exit) {
            Some(Ok(exit)) if exit.assuming.is(1) && !exit.is_never() => Some(exit.count),
            _ => self.forms.exact_count(lp).ok(),
        }
    }

    /// An evolved term in iteration `n`.
    pub(crate) fn value_at(&self, evolved: Term<'a>, lp: Loop, n: Term<'a>) -> Option<Term<'a>> {
        let counted = n.interval(Unsigned);
        let is_under_operator =
            &mut |term: Term<'a>| !matches!(term.op, Op::Sum | Op::Product | Op::Iteration(..));
        if counted.hi > Unsigned.max(COUNTER_BITS)
            && evolved.find(&|term| term.summary.has_iteration, is_under_operator).is_some()
        {
            return None;
        }
        // A step that has not been taken yet may be poison, but a product with zero would be too.
        let guarded = evolved.rewrite(&mut |term| match term.iteration_factor(lp) {
            _ if !term.summary.has_iteration => Some(term),
            Some((_, order)) if term.op == Op::Product && counted.lo < Z::from(order) => {
                Some(self.freeze_leaves(term, &[evolved, n], lp).0)
            }
            _ => None,
        });
        let is_small =
            |value: &Term<'a>| value.is_manageable() || value.summary.size <= 2 * n.summary.size;
        guarded.at_iteration(lp, n).filter(is_small)
    }

    fn by_simulation(&self, term: Term<'a>, lp: Loop, last: Term<'a>) -> Option<Term<'a>> {
        let last =
            last.as_unsigned().filter(|&last| last < Z::from(limits::SIMULATED_ITERATIONS))?;
        let mut simulation = Simulation::new(self.forms.recurrences(), lp, &[term])?;
        (0..last.as_u32()).try_for_each(|_| simulation.advance())?;
        simulation.value(term)
    }
}
