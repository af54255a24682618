//! The formulas that give a use from a candidate.
//!
//! ```text
//! use {a + 8,+,4}        candidate {n,+,1}        4·candidate + (a - 4·n) + 8
//! ```
//!
//! If the use's step is `scale` times the candidate's, the two differ by an invariant in every
//! iteration, modulo 2^n: what they differ by in the first. After the candidate's increment the same
//! holds with a start that is one step on. A test for equality moves that invariant to the other side;
//! a counted exit compares any counter with its final value.

use smallvec::SmallVec;

use super::{Formula, Pricer, UNIT};
use crate::body::{Body, ONCE, has_address};
use crate::candidates::Candidate;
use crate::limits;
use crate::machine::{address_cost, affine_cost, equality_cost, folds_increment};
use crate::recurrence::{Invariant, Recurrence, wrap};
use crate::search::{Choice, ItemId, Items};
use crate::uses::{Assumption, Demand, IvUse, Kind, Test};

impl Pricer<'_> {
    pub(super) fn add_formula(&mut self, iv_use: &IvUse, variable: usize) -> Option<()> {
        let mut items = Items::from_buf_and_len([variable as ItemId; 4], 1);
        let (cost, formula) = match &iv_use.kind {
            Kind::Test(test) => self.comparison(iv_use, test, variable, &mut items)?,
            _ => self.linear(iv_use, variable, &mut items)?,
        };
        let mut variables = Items::from_buf_and_len([variable as ItemId; 4], 1);
        if let Some(step) = self.candidates[variable].step_from {
            variables.push(step as ItemId);
        }
        self.add_choice(Choice { cost, items, variables }, formula);
        Some(())
    }

    /// A value that is invariant after all, or that leaves by a counted exit, needs no variable.
    pub(super) fn add_invariant_choice(&mut self, iv_use: &IvUse, uses: &[IvUse]) -> Option<()> {
        let (body, own) = (self.body, &iv_use.recurrence);
        let mut items = Items::new();
        let (value, assumes) = match iv_use.kind {
            Kind::Value(_) if own.is_invariant() => {
                self.add_addend(&own.start, &mut items)?;
                (own.start, None)
            }
            Kind::Exit(edge) if own.is_affine() && body.runs_always(iv_use.sites[0].place) => {
                let is_exit = |it: &&IvUse| it.count().is_some_and(|count| count.exit == edge);
                let test = uses.iter().take(limits::USES_TO_TEST).find(is_exit)?;
                let (value, assumes) = exit_value(body, own, test)?;
                if value.as_constant().is_none() {
                    self.add_register(&value, &mut items)?;
                }
                (value, assumes)
            }
            _ => return None,
        };
        let choice = Choice { cost: 0, items, variables: Items::new() };
        self.add_choice(choice, Formula::Invariant { value, assumes });
        Some(())
    }

    fn linear(
        &mut self,
        iv_use: &IvUse,
        variable: usize,
        items: &mut Items,
    ) -> Option<(i64, Formula)> {
        let (body, candidate, own) = (self.body, &self.candidates[variable], &iv_use.recurrence);
        let scale = own.ratio(body.scev, &candidate.recurrence).filter(|&scale| scale != 0)?;
        // A pointer comes from an integer or from a pointer into its own object, never from another.
        let may_derive = match candidate.object {
            None => true,
            Some(object) if !own.start.ty().is_ptr() => has_address(object.ty()),
            Some(object) => scale == 1 && own.start.object(body.scev) == Some(object),
        };
        if !may_derive {
            return None;
        }
        let mut stage = candidate.stage(body, &iv_use.sites[0]);
        let mut rest = candidate.rest(body.scev, own, scale, stage)?;
        let mut offsets = SmallVec::<[i64; 8]>::new();
        for site in &iv_use.sites {
            let now = candidate.stage(body, site);
            if now != std::mem::replace(&mut stage, now) {
                let later = candidate.rest(body.scev, own, scale, stage)?;
                rest = Some(later).filter(|later| later.base == rest.base)?;
            }
            offsets.push(wrap(rest.offset.wrapping_add(site.offset), rest.bits));
        }
        rest.offset = 0;
        let cost = match iv_use.kind {
            Kind::Address => self.address_cost(iv_use, candidate, scale, &mut rest, &offsets),
            Kind::Offset => self.offset_cost(iv_use, scale, !rest.is_zero(), offsets[0]),
            _ => self.value_cost(iv_use, (scale, stage), &mut rest, offsets[0]),
        };
        // A sum after the increment would be folded into one of the old value. One that equals the
        // increment would take its place, before other uses. After an exit, the increment is made anew.
        let is_plain = |offset| rest.is_zero() && Some(offsets[0]) == offset;
        let overlaps = match stage {
            0 => is_plain(candidate.recurrence.constant_step()),
            _ => !is_plain(Some(0)),
        };
        let keeps_old_value = self.target.rematerializes
            && match iv_use.kind {
                Kind::Value(_) => scale == 1 && overlaps,
                Kind::Exit(_) => stage > 0,
                _ => false,
            };
        let cost = if keeps_old_value { cost + self.overlap_cost() } else { cost };
        let cost = match iv_use.kind {
            _ if rest.is_zero() => cost,
            Kind::Address | Kind::Offset | Kind::Value(_) => {
                self.add_register(&rest, items).map(|()| cost)?
            }
            _ => cost + self.outside * self.setup(&rest)? + self.register(),
        };
        Some((cost, Formula::Linear { variable, scale, rest }))
    }

    /// Moves the first site's offset into `rest` if that is cheaper.
    fn address_cost(
        &self,
        iv_use: &IvUse,
        candidate: &Candidate,
        scale: i64,
        rest: &mut Invariant,
        offsets: &[i64],
    ) -> i64 {
        let cost_from = |anchor: i64| {
            let adds = rest.base.is_some() || anchor != 0;
            let (mut shared, mut own, mut weight) = (0, 0, 0);
            for (site, &offset) in iv_use.sites.iter().zip(offsets) {
                let costs =
                    address_cost(self.target, site.size, scale, adds, offset.wrapping_sub(anchor));
                if costs != (0, 0) {
                    (shared, own) = (shared.max(costs.0), own + costs.1 * site.weight);
                    weight += site.weight;
                }
            }
            shared * weight.min(ONCE) + own
        };
        let mut cost = cost_from(0);
        if cost > 0 && offsets[0] != 0 && cost_from(offsets[0]) < cost {
            cost = cost_from(offsets[0]);
            rest.offset = offsets[0];
        }
        let last = &iv_use.sites[iv_use.sites.len() - 1];
        let is_base = scale == 1 && rest.is_zero() && offsets.last() == Some(&0);
        let is_next_to = |point| {
            self.body.func.block_of(point) == self.body.func.block_of(last.place)
                && !self.body.is_past(point, last.place)
        };
        let folds = is_base
            && folds_increment(self.target, candidate.recurrence.constant_step())
            && is_next_to(candidate.increments[0].0);
        cost - if folds { ONCE * i64::from(self.target.costs.add) } else { 0 }
    }

    /// The cost of `base + scale · x + offset` as an address, plus another register if `adds`.
    pub(super) fn offset_cost(&self, iv_use: &IvUse, scale: i64, adds: bool, offset: i64) -> i64 {
        let site = &iv_use.sites[0];
        let (shared, own) = address_cost(self.target, site.size, scale, true, offset);
        site.weight * (shared + own + affine_cost(self.target, 1, adds, 0))
    }

    /// Moves the offset into `rest`, unless an addition can take it as it is and saves a register.
    fn value_cost(
        &self,
        iv_use: &IvUse,
        (scale, stage): (i64, usize),
        rest: &mut Invariant,
        mut offset: i64,
    ) -> i64 {
        let takes_both = rest.is_zero() || self.target.three_part_add;
        if !takes_both || !self.target.add_immediates.contains(&offset) {
            rest.offset = std::mem::take(&mut offset);
        }
        let cost = |constant| affine_cost(self.target, scale, !rest.is_zero(), constant);
        let weight = iv_use.sites[0].weight;
        match iv_use.kind {
            Kind::Value(Demand::Register) => weight * cost(offset),
            Kind::Value(Demand::Copy) => weight * cost(offset).max(self.target.costs.copy.into()),
            Kind::Value(Demand::Extension) if stage > 0 => weight * cost(offset),
            Kind::Value(Demand::Extension) => {
                weight * cost(offset).max(self.target.costs.extend.into())
            }
            Kind::Value(Demand::Index) => {
                weight * cost(if self.target.addresses.index_with_offset { 0 } else { offset })
            }
            _ => self.outside * cost(offset),
        }
    }

    fn comparison(
        &mut self,
        iv_use: &IvUse,
        test: &Test,
        variable: usize,
        items: &mut Items,
    ) -> Option<(i64, Formula)> {
        let (body, scev, candidate) = (self.body, self.body.scev, &self.candidates[variable]);
        let (site, difference) = (&iv_use.sites[0], &iv_use.recurrence);
        let (stage, bits) = (candidate.stage(body, site), candidate.recurrence.bits());
        let ratio = || difference.ratio(scev, &candidate.recurrence);
        let (predicate, limit, assumes) = match test.predicate.is_equality().then(ratio).flatten() {
            // `±variable + rest` is zero just when the variable is `∓rest`.
            Some(scale @ (1 | -1)) => {
                let start = match difference.bits() {
                    narrow if narrow == bits => *candidate.start(stage),
                    _ if candidate.object.is_some() => return None,
                    narrow => candidate.start(stage).truncated(scev, narrow),
                };
                (test.predicate, start.plus(scev, -scale, &difference.start), None)
            }
            _ => {
                let step = candidate.recurrence.constant_step()?;
                let count = test.count.as_ref()?;
                let is_told = count.told_by(step, bits)?;
                let (last, is_last) = count.iteration(body, bits)?;
                let limit = candidate.start(stage).plus(scev, step, &last);
                (count.predicate(), limit, Some(is_told.and(is_last)))
            }
        };
        let limit = self.rebased(limit).unwrap_or(limit);
        self.add_limit(&limit, items)?;
        let is_fresh = stage > 0
            && body.func.block_of(candidate.increments[stage - 1].0)
                == body.func.block_of(site.place)
            && limit.bits == bits;
        let cost = site.weight * equality_cost(self.target, limit.is_zero(), is_fresh);
        // Likewise the truncation of a sum becomes a sum of truncations.
        let is_narrowed = self.target.rematerializes && stage > 0 && limit.bits != bits;
        let cost = cost + if is_narrowed { UNIT + self.overlap_cost() } else { 0 };
        Some((cost, Formula::Compare { variable, predicate, limit, assumes }))
    }

    /// Bases the limit of a pointer on a pointer that is in it: `p + (end - p)` becomes `end`. Only
    /// its address counts, so any provenance will do.
    fn rebased(&self, limit: Invariant) -> Option<Invariant> {
        let (func, scev) = (self.body.func, self.body.scev);
        let base = limit.base.filter(|&base| base.ty().is_ptr() && scev.as_leaf(base).is_none())?;
        let pointer = scev.addends(base).ok()?.find_map(|(coefficient, addend)| {
            scev.as_leaf(addend).filter(|&leaf| coefficient == 1 && func.ty(leaf) == base.ty())
        })?;
        let pointer = scev.leaf(pointer).ok().filter(|&it| Some(it) != scev.pointer_base(base))?;
        let base = scev.add(pointer, scev.sub(base, pointer).ok()?).ok()?;
        Some(Invariant { base: Some(base), ..limit })
    }
}

/// What an affine recurrence is when a counted test leaves the loop, and what that takes.
fn exit_value(
    body: &Body<'_>,
    own: &Recurrence,
    test: &IvUse,
) -> Option<(Invariant, Option<Assumption>)> {
    let (scev, count, difference) = (body.scev, test.count()?, &test.recurrence);
    // The difference of an equality's operands is zero then, so no count is needed.
    if test.test()?.predicate == count.predicate()
        && own.bits() == difference.bits()
        && let Some(ratio) = own.ratio(scev, difference)
    {
        return Some((own.start.plus(scev, ratio.wrapping_neg(), &difference.start), None));
    }
    let (last, assumes) = count.iteration(body, own.bits())?;
    let gained = scev.mul(own.step.expr(scev), last.expr(scev)).ok()?;
    Some((own.start.plus(scev, 1, &Invariant::of(scev, gained)), Some(assumes)))
}
