//! Merges induction variables that have the same recurrence.
//!
//! ```text
//! for (long i = 0, int j = 0; ; i++, j++)        for (long i = 0; ; i++) j = (int)i;
//! ```
//!
//! Two phis that start and step alike are equal in every iteration, in the bits that both have. The
//! widest stays, if it is poison only where the others are.

use std::cmp::Reverse;

use chrec_ir::{CastOp, Flags, Inst, Opcode, Type, Value};
use chrec_loops::{Loop, PoisonCheck, is_as_definite, is_never_undef, is_well_defined};
use chrec_scev::Expr;
use rustc_hash::FxHashMap;

use crate::edits::Edit;
use crate::increments::{Chain, Link};
use crate::{ExpandError, Expander};

impl Expander<'_> {
    /// Marks a phi as the head of an IV chain, which [congruence](Self::replace_congruent_ivs) then
    /// prefers to its twins.
    #[doc(alias = "setChainedPhi")]
    pub fn mark_chain(&mut self, phi: Value) -> Result<(), ExpandError> {
        self.check_value(phi)?;
        self.chains.insert(phi);
        Ok(())
    }

    /// Merges the loop's phis that have the same recurrence, and returns how many go when the
    /// expander [finishes](Self::finish).
    ///
    /// The widest survives; among equals, one [marked](Self::mark_chain) as a chain, then one in
    /// [expanded form](Self::is_expanded_form). Narrower twins become truncations. A twin's
    /// increment goes too, if the survivor's can be [hoisted](Self::hoist_iv_increment) above it.
    #[doc(alias = "replaceCongruentIVs")]
    pub fn replace_congruent_ivs(&mut self, lp: Loop) -> Result<usize, ExpandError> {
        self.check_loop(lp)?;
        let recurrence = |phi| Some((phi, self.scev.value_in(phi, lp).ok()?));
        let mut phis: Vec<(Value, Expr)> =
            self.func().phis(self.loops().header(lp)).filter_map(recurrence).collect();
        let before = phis.len();
        phis.retain(|&(phi, expr)| {
            self.scev.has_recurrence(expr) || !self.replace_if_constant(phi, expr)
        });
        let constant = before - phis.len();
        phis.retain(|&(_, expr)| self.scev.has_recurrence(expr));
        Ok(constant + if phis.len() > 1 { self.merge_twins(phis, lp) } else { 0 })
    }

    fn merge_twins(&mut self, mut phis: Vec<(Value, Expr)>, lp: Loop) -> usize {
        phis.sort_by_cached_key(|&(phi, expr)| {
            (Reverse(expr.ty().bits()), !self.chains.contains(&phi), !self.is_expanded_form(phi))
        });
        let mut int_types: Vec<Type> =
            phis.iter().map(|(_, expr)| expr.ty()).filter(|ty| ty.is_int()).collect();
        int_types.dedup();
        let (mut survivors, mut merged) = (FxHashMap::<Expr, Value>::default(), 0);
        for (phi, expr) in phis {
            if survivors.get(&expr).is_some_and(|&survivor| self.merge(survivor, phi, lp)) {
                merged += 1;
                continue;
            }
            survivors.entry(expr).or_insert(phi);
            // A truncation is free only if the wide value fits a register.
            let is_native = expr.ty().is_int()
                && expr
                    .ty()
                    .bits()
                    .is_some_and(|bits| self.func().dialect().native_widths.contains(&bits));
            for &narrower in int_types.iter().filter(|ty| is_native && ty.bits() < expr.ty().bits())
            {
                if let Ok(truncated) = self.scev.zext_or_trunc(expr, narrower) {
                    survivors.entry(truncated).or_insert(phi);
                }
            }
        }
        merged
    }

    /// Replaces a phi that never changes by its start.
    fn replace_if_constant(&mut self, phi: Value, expr: Expr) -> bool {
        let is_kept = |start| {
            self.increment_of(phi).is_some_and(|next| next == phi || next == start)
                || is_well_defined(self.func(), start)
        };
        let start = self
            .start_of(phi)
            .filter(|&start| self.scev.local_value(start) == Ok(expr) && is_kept(start));
        start.inspect(|&start| self.queue_replacement(phi, start)).is_some()
    }

    fn start_of(&self, phi: Value) -> Option<Value> {
        self.loops().start_value(self.func(), phi)
    }

    fn merge(&mut self, survivor: Value, twin: Value, lp: Loop) -> bool {
        let Some(point) = self.func().first_insertion_point(self.loops().header(lp)) else {
            return false;
        };
        let Some(chain) =
            self.chain_into(survivor).filter(|chain| self.has_safe_inputs(chain, twin, lp))
        else {
            return false;
        };
        // With safe inputs, only the chain's own flags can make the survivor poison.
        let mut needs_flags_checked = !self.is_clean(survivor, point, &chain);
        let stand_in = self.truncated(survivor, twin, point);
        self.queue_replacement(twin, stand_in);
        if let Some((increment, twin_increment)) = self.twin_increments(survivor, twin, lp)
            && let Some(place) = self.func().def_inst(twin_increment)
            && self.hoist_iv_increment(increment, place).is_ok()
        {
            let other_users = || {
                self.func()
                    .users(twin_increment)
                    .filter(|&user| Some(user) != self.func().def_inst(twin))
            };
            needs_flags_checked |= !other_users()
                .all(|user| !self.func().is_phi(user) && self.is_clean(increment, user, &chain));
            let stand_in = self.truncated(increment, twin_increment, place);
            self.queue_replacement(twin_increment, stand_in);
        }
        if needs_flags_checked {
            let shared = self.shared_flags(&chain, twin);
            // Flags proved for one link rest on those of the phi's earlier steps, so all or none stay.
            let keeps = |inst: Inst| shared | self.proved_flags(inst);
            let all_stay = chain
                .links
                .iter()
                .all(|link| keeps(link.inst).contains(self.func().flags(link.inst)));
            let edits = chain
                .links
                .iter()
                .filter(|_| !all_stay)
                .map(|link| Edit::KeepFlags(link.inst, shared));
            self.edits.extend(edits);
        }
        true
    }

    /// The increments of both, if the twin's is what the survivor's is once truncated.
    fn twin_increments(&self, survivor: Value, twin: Value, lp: Loop) -> Option<(Value, Value)> {
        let next = |phi| {
            let increment = self.increment_of(phi)?;
            let expected = self.scev.post_increment(self.scev.value_in(phi, lp).ok()?, lp).ok()?;
            let is_own =
                self.func().def_inst(increment).is_some_and(|inst| !self.func().is_phi(inst))
                    && self.loops().defines(self.func(), lp, increment);
            (is_own && self.scev.value_in(increment, lp) == Ok(expected)).then_some(increment)
        };
        // The twin's increment must be poison when the twin is, as the survivor's will be.
        next(survivor).zip(next(twin)).filter(|(a, b)| a != b && self.chain_into(twin).is_some())
    }

    /// Whether the survivor's start and steps are poison or undef only where the twin's are, and its
    /// chain computes the same without its flags.
    fn has_safe_inputs(&self, chain: &Chain, twin: Value, lp: Loop) -> bool {
        let (func, loops) = (self.func(), self.loops());
        let (Some(start), Some(twin_start), Some(entry)) =
            (self.start_of(chain.phi), self.start_of(twin), self.entry_point(lp))
        else {
            return false;
        };
        let twin_chain = self.chain_into(twin);
        let twin_steps = || {
            twin_chain.iter().flat_map(|chain| &chain.links).flat_map(|&link| self.steps_of(link))
        };
        // A twin that is no chain may recover from a start that is poison.
        let at_start = PoisonCheck::granting(func, twin_chain.as_ref().map(|_| twin_start));
        let later =
            PoisonCheck::granting(func, twin_chain.iter().map(|_| twin_start).chain(twin_steps()));
        let start_is_safe = at_start.allows(func, loops, start, entry)
            && (is_never_undef(func, start)
                || (twin_chain.is_some() && is_as_definite(func, loops, start, &[twin_start])));
        // Each use of an undef step may differ, so the twin must use it in the same way.
        let steps_alike = twin_chain.as_ref().is_some_and(|other| {
            matches!((&chain.links[..], &other.links[..]), (&[ours], &[theirs])
                if self.are_alike(ours, theirs) && self.steps_of(ours).eq(self.steps_of(theirs)))
        });
        let is_safe_step = |step| {
            later.allows(func, loops, step, entry) && (steps_alike || is_never_undef(func, step))
        };
        let is_plain =
            |inst| !matches!(func.opcode(inst), Opcode::Cast(CastOp::ZExt | CastOp::SExt));
        start_is_safe
            && chain
                .links
                .iter()
                .all(|&link| is_plain(link.inst) && self.steps_of(link).all(is_safe_step))
    }

    /// Whether the value is not poison before `point`, given that the chain's inputs are not.
    fn is_clean(&self, value: Value, point: Inst, chain: &Chain) -> bool {
        let mut check = PoisonCheck::default();
        check.grant(
            chain
                .links
                .iter()
                .flat_map(|&link| self.steps_of(link))
                .chain(self.start_of(chain.phi)),
        );
        check.allows(self.func(), self.loops(), value, point)
    }

    /// The flags of the twin's increment, if that is the same operation on equal operands.
    fn shared_flags(&self, chain: &Chain, twin: Value) -> Flags {
        let func = self.func();
        let Some(other) = self.chain_into(twin).filter(|_| func.ty(twin) == func.ty(chain.phi))
        else {
            return Flags::NONE;
        };
        let (&[ours], &[theirs]) = (&chain.links[..], &other.links[..]) else { return Flags::NONE };
        func.flags(theirs.inst).when(self.are_alike(ours, theirs))
    }

    fn are_alike(&self, ours: Link, theirs: Link) -> bool {
        let func = self.func();
        func.opcode(ours.inst) == func.opcode(theirs.inst)
            && (func.opcode(ours.inst) != Opcode::PtrAdd
                || (func.addressing(ours.inst) == func.addressing(theirs.inst)
                    && self.steps_of(ours).eq(self.steps_of(theirs))))
    }

    fn truncated(&mut self, wide: Value, like: Value, point: Inst) -> Value {
        let ty = self.func().ty(like);
        if self.func().ty(wide) == ty {
            wide
        } else {
            self.scev.func_mut().before(point).cast(CastOp::Trunc, wide, ty)
        }
    }
}
