//! What a loop's phis become, and what a term is in another iteration.
//!
//! ```text
//! for (p = a; ; ) for (j = 0; j < 4; j++) p++;
//! ```
//!
//! The *step* of a phi is the local term that it takes along the back edges. For the outer `p` that
//! is the inner `p`, a leaf which says nothing. Its exit value puts it in terms of the outer loop:
//! the step is `p + 4`.

use chrec_ir::{Block, Value};
use chrec_loops::Loop;

use super::Recurrences;
use crate::algebra::{Op, Term};
use crate::guards::Scope;
use crate::limits::{self, Limit};
use crate::translation::View;

impl<'a> Recurrences<'a, '_> {
    /// The term that a header phi takes along every back edge.
    pub(crate) fn step(&self, phi: Value, lp: Loop) -> Option<Term<'a>> {
        // Most steps add a constant, which is quicker to see than to look up.
        if let &[edge] = self.loops.back_edges(lp)
            && let next = self.term(self.func.incoming(phi, edge))
            && next.constant_distance(self.term(phi)).is_some()
        {
            return Some(next);
        }
        self.memo.steps.get_or(phi, || self.view_step(phi, lp, None))
    }

    pub(crate) fn view_step(&self, phi: Value, lp: Loop, view: View) -> Option<Term<'a>> {
        let own = self.view(phi, view);
        let mut steps = self.loops.back_edges(lp).iter().map(|&edge| {
            let next = self.view(self.func.incoming(phi, edge), view);
            if next.constant_distance(own).is_some() {
                return next;
            }
            // The test that leads back may decide a choice in the step.
            let next = self.in_phase(next);
            self.choose(self.past_inner_loops(next, lp, edge.from), lp, || {
                self.guards().along(edge)
            })
        });
        steps.next().filter(|&first| steps.all(|step| step == first))
    }

    /// The term, without the choices on the loop's values that a glance at the scope decides.
    pub(crate) fn choose(
        &self,
        term: Term<'a>,
        lp: Loop,
        scope: impl FnOnce() -> Scope<'a>,
    ) -> Term<'a> {
        if !term.summary.has_operator {
            return term;
        }
        let may_touch = self.may_touch(lp);
        let is_choice =
            &mut |term: Term<'a>| matches!(term.op, Op::Select | Op::Compare(_) | Op::Extremum(_));
        match term.find(&|term| term.summary.has_operator && may_touch(term), is_choice) {
            Some(_) => self.prover.with_budget(limits::GLANCE).simplify(term, scope()),
            None => term,
        }
    }

    /// The term, as of the end of `block`, with what inner loops have left put in terms of the loop.
    pub(crate) fn past_inner_loops(&self, term: Term<'a>, lp: Loop, block: Block) -> Term<'a> {
        let may_touch = self.may_touch(lp);
        if self.loops.is_innermost(lp) || !may_touch(term) {
            return term;
        }
        let term = self.past_unguarded_loops(term, lp, block).rewrite(&mut |term| match term.op {
            _ if !may_touch(term) => Some(term),
            Op::Value(phi) => self.past_guarded_loop(phi, lp),
            _ => None,
        });
        self.past_unguarded_loops(term, lp, block)
    }

    /// An inner loop that may be skipped leaves its values in a merge.
    fn past_guarded_loop(&self, phi: Value, lp: Loop) -> Option<Term<'a>> {
        let merge = self.phi_block(phi)?;
        if self.loops.loop_of(merge) != Some(lp) || !self.is_forward_merge(merge) {
            return None;
        }
        let (condition, edges) = self.as_diamond(merge)?;
        let arm = |edge| {
            let arm =
                self.past_unguarded_loops(self.term(self.func.incoming(phi, edge)), lp, edge.from);
            self.foreign_leaf(arm, lp).is_none().then_some(arm)
        };
        let (yes, no) = (arm(edges[0])?, arm(edges[1])?);
        Some(self.term(condition).select(yes, no)).filter(|merged| merged.is_modest())
    }

    fn past_unguarded_loops(&self, mut term: Term<'a>, lp: Loop, block: Block) -> Term<'a> {
        let is_left = |inner| {
            inner != lp
                && self.loops.encloses(lp, inner)
                && self.loops.nest(inner).len() <= limits::INNER_NEST
                && !self.loops.contains(inner, block)
        };
        for _ in 0..limits::INNER_LOOPS {
            let inner = self.latest_loop(term, is_left);
            match inner.and_then(|inner| self.inner_loops.value_after(term, inner, block)) {
                Some(left) if left != term && left.is_modest() => term = left,
                _ => break,
            }
        }
        term
    }

    /// The limit that has left a foreign leaf in a term of the loop, if one has.
    pub(crate) fn limit_behind(&self, leaf: Term<'a>, lp: Loop) -> Option<Limit> {
        let (_, inner) = self.as_header_phi(leaf)?;
        (inner != lp && self.loops.nest(inner).len() > limits::INNER_NEST)
            .then_some(Limit::InnerNest)
    }

    /// A local term in the loop's first iteration.
    pub(crate) fn at_first(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        self.replace_phis(term, lp, |phi, view| {
            match view {
                // The flags of a start say nothing to a phi that can recover from poison.
                Some(sign) if !self.was_never_poison(phi, lp) => {
                    Some(self.start(phi, None)?.lift(sign))
                }
                _ => self.start(phi, view),
            }
        })
    }

    /// A local term in the next iteration, in terms of this one.
    pub(crate) fn at_next(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let next = |phi, view: View| {
            let step = self.step(phi, lp)?;
            Some(view.map_or(step, |sign| step.lift(sign)))
        };
        self.replace_phis(term, lp, next).filter(|next| next.is_modest())
    }

    /// Fails if anything else in the term varies.
    pub(crate) fn replace_phis(
        &self,
        term: Term<'a>,
        lp: Loop,
        replacement: impl Fn(Value, View) -> Option<Term<'a>>,
    ) -> Option<Term<'a>> {
        let mut failed = self.foreign_leaf(term, lp).is_some();
        let replaced = term.rewrite(&mut |term| {
            if failed || !term.summary.has_header_phi {
                return Some(term);
            }
            let (leaf, view) =
                term.as_extension().map_or((term, None), |(narrow, sign)| (narrow, Some(sign)));
            let new = replacement(self.own_phi(leaf, lp)?, view);
            failed |= new.is_none();
            Some(new.map_or(term, |new| new.trunc(term.bits)))
        });
        (!failed).then_some(replaced)
    }
}
