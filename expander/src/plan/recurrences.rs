//! Recurrences: a phi that is there, or a new one.

use chrec_ir::{BinaryOp, BlockFlags, CastOp, Inst, Value};
use chrec_loops::Loop;
use chrec_scev::Expr;

use super::{Id, Planned, Planner, Source};
use crate::ExpandError;
use crate::phi_index::Twins;

impl Planner<'_, '_> {
    pub(super) fn recurrence(
        &mut self,
        expr: Expr,
        lp: Loop,
        operands: &[Expr],
        at: Inst,
    ) -> Planned {
        let loops = self.expander.loops();
        if !loops.dominators().dominates(loops.header(lp), self.func.block_of(at)) {
            return Err(ExpandError::NoRecurrence(loops.header(lp)));
        }
        let is_post_increment = self.request.post_increment.contains(&lp);
        if self.request.is_afresh && !is_post_increment {
            return self.phi(expr, lp, operands, at);
        }
        let earlier = self.scev.pre_increment(expr, lp)?;
        if is_post_increment && self.needs_no_more_than(earlier, expr) {
            if let Some(id) = self.existing_increment(earlier, expr, lp, at)? {
                return Ok(id);
            }
            let operands = self
                .scev
                .as_recurrence(earlier, lp)
                .ok_or(ExpandError::NoRecurrence(loops.header(lp)))?;
            let phi = self.phi(earlier, lp, &operands, at)?;
            return match self.steps[phi].source {
                Source::Phi { next, .. } if self.is_available(next, at) => Ok(next),
                _ => self.increment(phi, lp, &operands, at),
            };
        }
        match self.existing_phi(expr, lp, at)? {
            Some(id) => Ok(id),
            None if !self.wants_phi
                && let Some(id) = self.existing_increment(earlier, expr, lp, at)? =>
            {
                Ok(id)
            }
            None => self.new_phi(expr, lp, operands),
        }
    }

    /// Going back one step brings the step into the start, where it must not be poison.
    fn needs_no_more_than(&mut self, earlier: Expr, expr: Expr) -> bool {
        let granted = self.scev.needed_leaves(expr);
        self.scev.needed_leaves(earlier).into_iter().all(|leaf| {
            granted.contains(&leaf)
                || (self.func.has_value(leaf) && self.is_clean(leaf, granted.clone()))
        })
    }

    /// The phi that an earlier request has made afresh for the recurrence.
    fn fresh_phi(&self, recurrence: Expr) -> Option<Value> {
        let phi = self.expander.phis.borrow().fresh.get(&recurrence).copied();
        phi.filter(|&phi| self.func.has_value(phi))
    }

    /// Such a phi or its increment. It has no flags, and uses each leaf as a new one would.
    fn reused_fresh(&mut self, value: Value, expr: Expr) -> Option<Id> {
        let mut undef_leaves = 0;
        if !self.may_be_undef.is_empty() {
            let leaves = self.scev.leaves(expr).ok()?;
            undef_leaves = leaves.iter().fold(0, |bits, &leaf| bits | self.undef_bit(leaf));
        }
        let is_fit = undef_leaves & self.frozen == 0;
        is_fit.then(|| self.push(Source::Existing(value), expr.ty(), undef_leaves))
    }

    fn phi(&mut self, expr: Expr, lp: Loop, operands: &[Expr], at: Inst) -> Planned {
        self.existing_phi(expr, lp, at)?.map_or_else(|| self.new_phi(expr, lp, operands), Ok)
    }

    fn twins(&self, expr: Expr, lp: Loop) -> Twins {
        let mut twins = self.expander.phis.borrow_mut().find(self.scev, lp, expr);
        twins.retain(|&mut phi| !self.wants_phi || self.func.ty(phi) == expr.ty());
        twins
    }

    fn existing_phi(&mut self, expr: Expr, lp: Loop, at: Inst) -> Result<Option<Id>, ExpandError> {
        if self.request.is_afresh {
            return Ok(self.fresh_phi(expr).and_then(|phi| self.reused_fresh(phi, expr)));
        }
        let found =
            self.twins(expr, lp).into_iter().find_map(|phi| self.reused_cycle(phi, phi, expr, lp));
        found.map(|id| self.converted(CastOp::Trunc, id, expr.ty(), at)).transpose()
    }

    /// The value that a phi for `earlier` takes along its back edges.
    fn existing_increment(
        &mut self,
        earlier: Expr,
        expr: Expr,
        lp: Loop,
        at: Inst,
    ) -> Result<Option<Id>, ExpandError> {
        let (func, loops) = (self.func, self.expander.loops());
        if self.request.is_afresh {
            let next = self.fresh_phi(earlier).and_then(|phi| loops.next_value(func, phi));
            let next = next.filter(|&next| {
                loops.dominators().is_available(func, next, at)
                    && self.needs_no_more_than(earlier, expr)
            });
            return Ok(next.and_then(|next| self.reused_fresh(next, expr)));
        }
        let found = self.twins(earlier, lp).into_iter().find_map(|phi| {
            let next = func.incoming(phi, loops.back_edges(lp)[0]);
            // What a back edge carries may be the next value on that edge only.
            let own = self.scev.value_in(phi, lp).and_then(|own| self.scev.post_increment(own, lp));
            let is_usable = loops.dominators().is_available(func, next, at)
                && own.is_ok()
                && self.scev.value_in(next, lp) == own;
            (is_usable && self.needs_no_more_than(earlier, expr))
                .then(|| self.reused_cycle(phi, next, expr, lp))?
        });
        found.map(|id| self.converted(CastOp::Trunc, id, expr.ty(), at)).transpose()
    }

    /// A phi or its increment. The steps may make it poison, but only from the second iteration on.
    fn reused_cycle(&mut self, phi: Value, value: Value, expr: Expr, lp: Loop) -> Option<Id> {
        let (func, needed) = (self.func, self.scev.needed_leaves(expr));
        let starts = || {
            self.expander.loops().entry_edges(lp).iter().map(move |&edge| func.incoming(phi, edge))
        };
        let is_affine = self.scev.as_affine(expr, lp).is_some();
        let starts: Vec<Value> = starts().collect();
        let is_lazy = value == phi
            && is_affine
            && starts.iter().all(|&start| self.is_clean(start, needed.clone()));
        let granted = if is_lazy {
            self.scev.leaves(expr).ok()?.into_iter().chain(starts).collect()
        } else {
            needed
        };
        self.reused_granting(value, expr, granted)
    }

    fn new_phi(&mut self, recurrence: Expr, lp: Loop, operands: &[Expr]) -> Planned {
        let (func, loops) = (self.func, self.expander.loops());
        let refusal = ExpandError::NoRecurrence(loops.header(lp));
        let by_default = || func.terminator(loops.common_latch_dominator(lp));
        let increment_point =
            self.expander.increment_points.get(&lp).copied().unwrap_or_else(by_default);
        if !func.can_insert_before(increment_point)
            || func.block_flags(loops.header(lp)).contains(BlockFlags::SEALED)
        {
            return Err(refusal);
        }
        let start = self.expr(operands[0], self.expander.entry_point(lp).ok_or(refusal)?)?;
        let phi = self.push(
            Source::Phi { recurrence, lp, start, next: start },
            recurrence.ty(),
            self.steps[start].undef_leaves,
        );
        let next = self.increment(phi, lp, operands, increment_point)?;
        self.steps[phi].source = Source::Phi { recurrence, lp, start, next };
        Ok(phi)
    }

    /// Adds the step of the recurrence with these operands to its phi.
    fn increment(&mut self, phi: Id, lp: Loop, operands: &[Expr], at: Inst) -> Planned {
        let entry = self
            .expander
            .entry_point(lp)
            .ok_or(ExpandError::NoRecurrence(self.expander.loops().header(lp)))?;
        let step = match operands[1..] {
            [step] if self.ty(phi).is_ptr() && self.scev.as_constant(step).is_some() => {
                return self.offset_pointer(phi, step, at);
            }
            [step] => self.expr(step, entry)?,
            ref steps => {
                let recurrence = self.scev.recurrence(lp, steps)?;
                // A truncation of a reused phi goes to the top, which is above any point.
                let top = self.func.first_insertion_point(self.expander.loops().header(lp));
                self.phi(recurrence, lp, steps, top.unwrap_or(at))?
            }
        };
        // Every iteration uses the step anew.
        self.shared |= self.steps[step].undef_leaves;
        if self.ty(phi).is_ptr() {
            self.indexed(phi, Some((step, 1)), 0, at)
        } else {
            self.binary(BinaryOp::Add, phi, step, at)
        }
    }
}
