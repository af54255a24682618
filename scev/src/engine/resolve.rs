//! Takes terms out of loops, and through all the loops around them.

use chrec_ir::{Block, Edge, Value};
use chrec_loops::{Loop, PoisonCheck};
use smallvec::SmallVec;

use crate::algebra::{COUNTER_BITS, Leaf, Op, Term};
use crate::engine::Engine;
use crate::engine::count::{MAX_ITERATIONS, Simulation};
use crate::engine::facts::{Reach, Scope};
use crate::engine::recurrence::Forms;
use crate::number::{Unsigned, Z};

/// The most loops through which one term is evolved.
const MAX_LOOPS: usize = 12;
/// The most loops, of those that have been left, whose exit values go into one term.
const MAX_LEFT_LOOPS: usize = 3;
/// The most exits among which the one that leads to a block is sought.
const MAX_EXITS: usize = 16;

impl<'a> Engine<'a, '_> {
    /// A local term as of a scope: the phis of the loops around it become polynomial recurrences,
    /// and those of loops that have been left become their exit values.
    pub(crate) fn resolve(&self, term: Term<'a>, scope: Scope<'a>) -> Term<'a> {
        self.resolve_to(term, scope, Forms::Polynomial)
    }

    pub(crate) fn resolve_to(&self, term: Term<'a>, scope: Scope<'a>, forms: Forms) -> Term<'a> {
        let scope = scope.with_reach(Reach::Counted);
        let (mut term, mut below, mut left) = (term, u32::MAX, 0);
        for _ in 0..MAX_LOOPS {
            let Some(lp) = self.latest_loop(term, |lp| self.rank_of(lp) < below) else { break };
            below = self.rank_of(lp);
            let next = if self.loops.contains(lp, scope.block) {
                Some(self.evolve_in(term, lp, scope, forms))
            } else {
                left += 1;
                (left <= MAX_LEFT_LOOPS).then(|| self.value_after(term, lp, scope.block)).flatten()
            };
            term = next
                .filter(|next| next.is_modest() || next.summary.size <= term.summary.size)
                .unwrap_or(term);
        }
        term
    }

    /// Evolves a term, and opens those of its extensions that cannot wrap in the scope.
    pub(crate) fn evolve_in(
        &self,
        term: Term<'a>,
        lp: Loop,
        scope: Scope<'a>,
        forms: Forms,
    ) -> Term<'a> {
        let evolved = self.evolve_to(term, lp, forms);
        let is_stuck = |term: Term<'a>| {
            term.as_extension().is_some_and(|(narrow, _)| {
                narrow.summary.has_iteration
                    && matches!(narrow.op, Op::Sum | Op::Iteration(..) | Op::Product)
            })
        };
        if evolved
            .find(&|term| term.summary.has_operator && term.summary.has_iteration, &mut |term| {
                is_stuck(term)
            })
            .is_none()
        {
            return evolved;
        }
        // Guards speak of phis, and counts of iteration numbers, so both forms get their turn.
        let opened = self.evolve_to(self.open_extensions(term, lp, scope), lp, forms);
        self.open_extensions(opened, lp, scope)
    }

    fn open_extensions(&self, term: Term<'a>, lp: Loop, scope: Scope<'a>) -> Term<'a> {
        let may_touch = self.may_touch(lp);
        let skip =
            &mut |term: Term<'a>| (!term.summary.has_operator || !may_touch(term)).then_some(term);
        term.rewrite_with(skip, &mut |term| match term.as_extension() {
            Some((narrow, sign)) => self.unwrapped(narrow, sign, scope).trunc(term.bits),
            None => term,
        })
    }

    /// The value that a term has in `block`, which control reaches by leaving the loop. Leaves that
    /// vary and cannot be solved stay, and mean their last values.
    pub(crate) fn value_after(&self, term: Term<'a>, lp: Loop, block: Block) -> Option<Term<'a>> {
        let leads_here =
            |edge: &&Edge| self.loops.dominators().edge_dominates(self.func, **edge, block);
        let exit = self.loops.exit_edges(lp).iter().take(MAX_EXITS).find(leads_here);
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
        let value = self.value_at(self.evolve(term, lp), lp, last)?;
        Some(if self.own_phis(value, lp).is_empty() {
            value
        } else {
            self.by_simulation(term, lp, last).unwrap_or(value)
        })
    }

    /// Whether a count would give the term an exit value. This is cheaper to learn than the count.
    pub(crate) fn may_have_exit_value(&self, term: Term<'a>, lp: Loop) -> bool {
        (self.foreign_leaf(term, lp).is_none() && self.is_closed(self.evolve(term, lp), lp))
            || Simulation::new(*self, lp, &[term]).is_some()
    }

    /// An exit that is taken was taken when its own test first allowed, whatever the others do.
    pub(crate) fn last_iteration(&self, lp: Loop, exiting: Option<Block>) -> Option<Term<'a>> {
        match exiting
            .filter(|&block| self.has_exit(lp, block))
            .map(|block| self.solve_exit(lp, block).hit)
        {
            Some(Ok(hit)) if hit.assuming.is(1) && !hit.is_never() => Some(hit.count),
            Some(Err(_)) => None,
            _ => self.loop_count(lp).exact.ok(),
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
        guarded
            .at_iteration(lp, n)
            .filter(|value| value.is_manageable() || value.summary.size <= 2 * n.summary.size)
    }

    fn by_simulation(&self, term: Term<'a>, lp: Loop, last: Term<'a>) -> Option<Term<'a>> {
        let last = last.as_unsigned().filter(|&last| last < Z::from(MAX_ITERATIONS))?;
        let mut simulation = Simulation::new(*self, lp, &[term])?;
        (0..last.as_u32()).try_for_each(|_| simulation.advance())?;
        simulation.value(term)
    }

    /// Freezes the leaves of a term that may be poison in the loop's first iteration though none of
    /// `basis` is. A term is right for any value of such a leaf, but code for it would not be.
    ///
    /// The error is such a leaf that is promised a range, or is a phi. The term may rest on what is
    /// known of it, and that is not true of its frozen value.
    pub(crate) fn freeze_beyond(
        &self,
        term: Term<'a>,
        basis: &[Term<'a>],
        lp: Loop,
    ) -> Result<Term<'a>, Value> {
        let (frozen, narrowed) = self.freeze_leaves(term, basis, lp);
        narrowed.map_or(Ok(frozen), Err)
    }

    /// The same, for a term that may be anything in a run where such a leaf is poison.
    pub(crate) fn freeze_leaves(
        &self,
        term: Term<'a>,
        basis: &[Term<'a>],
        lp: Loop,
    ) -> (Term<'a>, Option<Value>) {
        if term.summary.leaves == 0 {
            return (term, None);
        }
        let mut needed = SmallVec::<[Term<'a>; 8]>::new();
        for term in basis {
            term.for_each_needed(&mut |leaf| match self
                .own_phi(leaf, lp)
                .and_then(|phi| self.start_value(phi))
            {
                Some(start) => self.term(start).for_each_needed(&mut |leaf| needed.push(leaf)),
                None => needed.push(leaf),
            });
        }
        let entry =
            self.func.first_non_phi(self.loops.header(lp)).expect("the header has a terminator");
        let mut narrowed = None;
        let frozen = term.rewrite(&mut |leaf| {
            let Op::Value(value) = leaf.op else { return needed.contains(&leaf).then_some(leaf) };
            let is_safe = needed.contains(&leaf)
                || PoisonCheck::default().allows(self.func, self.loops, value, entry);
            (!is_safe).then(|| {
                let is_any = leaf.zeros == 0 && leaf.range.span() == Unsigned.max(leaf.bits);
                if !is_any || self.phi_block(value).is_some() {
                    narrowed = Some(value);
                }
                self.algebra.leaf(Op::Frozen(value), leaf.bits, || Leaf {
                    is_header_phi: false,
                    ..self.place_of(value)
                })
            })
        });
        (frozen, narrowed)
    }
}
