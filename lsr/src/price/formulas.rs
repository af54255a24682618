//! The ways to meet a need from a candidate.

use smallvec::SmallVec;

use super::{Formula, Pricer};
use crate::body::ONCE;
use crate::machine::{address_cost, affine_cost, equality_cost, folds_increment};
use crate::search::{ItemId, Items, Way};
use crate::sum::{Sum, wrap};
use crate::uses::{Demand, Kind, Need, Test};

/// How many needs are searched for the test of an exit.
const COUNTS_SOUGHT: usize = 64;

impl Pricer<'_> {
    pub(super) fn add_formula(&mut self, need: &Need, variable: usize) -> Option<()> {
        let mut items = Items::from_slice(&[variable as ItemId]);
        let (cost, formula) = match &need.kind {
            Kind::Test(test) => self.comparison(need, test, variable, &mut items)?,
            _ => self.linear(need, variable, &mut items)?,
        };
        let mut variables = Items::from_slice(&[variable as ItemId]);
        if let Some(step) = self.candidates[variable].step_from {
            variables.push(step as ItemId);
        }
        self.add_way(Way { cost, items, variables }, formula);
        Some(())
    }

    /// A value that is invariant after all, or that leaves by a counted exit, needs no variable.
    pub(super) fn add_invariant_way(&mut self, need: &Need, needs: &[Need]) -> Option<()> {
        let (form, mut items) = (&need.form, Items::new());
        let (cost, sum) = match need.kind {
            Kind::Value(_) if form.is_invariant() => {
                self.add_addend(&form.start, &mut items)?;
                (0, form.start.clone())
            }
            Kind::Exit(edge) if form.is_affine() && self.body.runs_always(need.sites[0].place) => {
                let count = needs.iter().take(COUNTS_SOUGHT).find_map(|need| match &need.kind {
                    Kind::Test(test) => test.count.as_ref().filter(|count| count.exit == edge),
                    _ => None,
                })?;
                let last = count.iteration(self.body, &mut self.derived.atoms, form.bits())?;
                let sum =
                    form.start.plus(1, &self.derived.atoms.product(self.body, &form.step, &last)?);
                if sum.as_constant().is_none() {
                    self.add_register(&sum, &mut items)?;
                }
                (0, sum)
            }
            _ => return None,
        };
        self.add_way(Way { cost, items, variables: Items::new() }, Formula::Invariant(sum));
        Some(())
    }

    /// The factor by which a need changes faster than a variable, at the need's width.
    fn scale(&mut self, need: &Need, variable: usize) -> Option<i64> {
        let (unit, bits) = (&self.candidates[variable].form, need.form.bits());
        let scale = match (unit.bits().checked_sub(bits)?, unit.constant_step()) {
            (0, _) => need.form.ratio(unit),
            (_, Some(step)) => {
                need.form.step.ratio(&Sum::constant(bits, step)).filter(|_| need.form.is_affine())
            }
            _ => need.form.ratio(&self.derived.atoms.truncated_form(self.body, unit, bits)?),
        };
        scale.filter(|&scale| scale != 0)
    }

    /// What the need has more than `scale` times the variable at a stage.
    fn rest(&mut self, need: &Need, variable: usize, scale: i64, stage: usize) -> Option<Sum> {
        let candidate = &self.candidates[variable];
        // After its increment, a quadratic recurrence has another step.
        (stage == 0 || candidate.form.is_affine()).then_some(())?;
        let (start, own) = (candidate.start(stage), &need.form.start);
        if start.bits == own.bits {
            return Some(own.plus(scale.wrapping_neg(), start));
        }
        Some(
            own.plus(
                scale.wrapping_neg(),
                &self.derived.atoms.truncated(self.body, start, own.bits)?,
            ),
        )
    }

    fn linear(
        &mut self,
        need: &Need,
        variable: usize,
        items: &mut Items,
    ) -> Option<(i64, Formula)> {
        let candidate = &self.candidates[variable];
        // A pointer comes from an integer or from a pointer into its own object, never from another.
        let is_relative = match (need.form.start.base, candidate.form.start.base) {
            (_, None) => false,
            (None, Some(base)) => self.derived.atoms.has_address(base).then_some(false)?,
            (Some(own), Some(base)) => (own == base).then_some(true)?,
        };
        let scale = self.scale(need, variable).filter(|&scale| !is_relative || scale == 1)?;
        let mut stage = candidate.stage(self.body, need.sites[0].place);
        let mut rest = self.rest(need, variable, scale, stage)?;
        let mut offsets = SmallVec::with_capacity(need.sites.len());
        for site in &need.sites {
            let now = candidate.stage(self.body, site.place);
            if now != std::mem::replace(&mut stage, now) {
                rest = self
                    .rest(need, variable, scale, stage)
                    .filter(|later| later.terms == rest.terms)?;
            }
            offsets.push(wrap(rest.constant.wrapping_add(site.offset), rest.bits));
        }
        rest.constant = 0;
        rest.base = rest.base.filter(|_| !is_relative);
        let cost = match need.kind {
            Kind::Address => self.address_cost(need, variable, scale, &mut rest, &mut offsets),
            Kind::Offset => self.offset_cost(need, scale, !rest.is_zero(), offsets[0]),
            _ => self.value_cost(need, scale, &mut rest, &mut offsets),
        };
        let cost = match need.kind {
            _ if rest.is_zero() => cost,
            Kind::Address | Kind::Offset | Kind::Value(_) => {
                self.add_register(&rest, items).map(|()| cost)?
            }
            _ => cost + self.outside * self.setup(&rest)? + self.register(),
        };
        Some((cost, Formula::Linear { variable, scale, rest, offsets }))
    }

    fn address_cost(
        &self,
        need: &Need,
        variable: usize,
        scale: i64,
        rest: &mut Sum,
        offsets: &mut [i64],
    ) -> i64 {
        let cost_from = |anchor: i64| {
            let adds = !rest.is_zero() || anchor != 0;
            let (mut shared, mut own, mut weight) = (0, 0, 0);
            for (site, &offset) in need.sites.iter().zip(&*offsets) {
                let costs =
                    address_cost(self.target, site.size, scale, adds, offset.wrapping_sub(anchor));
                if costs != (0, 0) {
                    let runs = self.body.weight_at(site.place);
                    (shared, own, weight) =
                        (shared.max(costs.0), own + costs.1 * runs, weight + runs);
                }
            }
            shared * weight.min(ONCE) + own
        };
        let mut cost = cost_from(0);
        if cost > 0 && offsets[0] != 0 && cost_from(offsets[0]) < cost {
            cost = cost_from(offsets[0]);
            anchor(rest, offsets);
        }
        let (candidate, last) = (&self.candidates[variable], &need.sites[need.sites.len() - 1]);
        let is_base = scale == 1 && rest.is_zero() && offsets.last() == Some(&0);
        let is_next_to = |point| {
            self.body.func.block_of(point) == self.body.func.block_of(last.place)
                && !self.body.is_past(point, last.place)
        };
        let folds = is_base
            && folds_increment(self.target, candidate.form.constant_step())
            && is_next_to(candidate.increments[0].0);
        cost - if folds { ONCE * i64::from(self.target.costs.add) } else { 0 }
    }

    /// The cost of `base + scale · x + offset` as an address, plus another register if `adds`.
    pub(super) fn offset_cost(&self, need: &Need, scale: i64, adds: bool, offset: i64) -> i64 {
        let site = &need.sites[0];
        let (shared, own) = address_cost(self.target, site.size, scale, true, offset);
        self.body.weight_at(site.place) * (shared + own + affine_cost(self.target, 1, adds, 0))
    }

    fn value_cost(&self, need: &Need, scale: i64, rest: &mut Sum, offsets: &mut [i64]) -> i64 {
        if !rest.is_zero() || !self.target.add_immediates.contains(&offsets[0]) {
            anchor(rest, offsets);
        }
        let cost = |constant| affine_cost(self.target, scale, !rest.is_zero(), constant);
        let weight = self.body.weight_at(need.sites[0].place);
        match need.kind {
            Kind::Value(Demand::Register) => weight * cost(offsets[0]),
            Kind::Value(Demand::Copy) => {
                weight * cost(offsets[0]).max(self.target.costs.copy.into())
            }
            Kind::Value(Demand::Index) => {
                weight * cost(if self.target.addresses.index_with_offset { 0 } else { offsets[0] })
            }
            _ => self.outside * cost(offsets[0]),
        }
    }

    fn comparison(
        &mut self,
        need: &Need,
        test: &Test,
        variable: usize,
        items: &mut Items,
    ) -> Option<(i64, Formula)> {
        let (body, candidate, place) = (self.body, &self.candidates[variable], need.sites[0].place);
        let stage = candidate.stage(body, place);
        let exact = test.predicate.is_equality().then(|| self.scale(need, variable)).flatten();
        let (predicate, limit) = match exact {
            // `±variable + rest` is zero just when the variable is `∓rest`.
            Some(scale @ (1 | -1)) => {
                (test.predicate, self.rest(need, variable, scale, stage)?.times(-scale))
            }
            _ => {
                let (step, bits) = (candidate.form.constant_step()?, candidate.form.bits());
                let count = test.count.as_ref().filter(|count| count.is_told_by(step, bits))?;
                let last = count.iteration(body, &mut self.derived.atoms, bits)?;
                (count.predicate(), candidate.start(stage).plus(step, &last))
            }
        };
        let limit = self.typed_like(limit, &candidate.form.start)?;
        self.add_limit(&limit, items)?;
        let is_fresh = stage > 0
            && body.func.block_of(candidate.increments[stage - 1].0) == body.func.block_of(place)
            && limit.bits == candidate.form.bits();
        let cost = body.weight_at(place) * equality_cost(self.target, limit.is_zero(), is_fresh);
        Some((cost, Formula::Compare { variable, predicate, limit }))
    }

    /// Makes the limit of a pointer a pointer. Only its address counts, so any base will do.
    fn typed_like(&self, limit: Sum, start: &Sum) -> Option<Sum> {
        let Some(own) = start.base else { return Some(limit) };
        let atoms = &self.derived.atoms;
        let fits = |&&(atom, coefficient): &&(_, i64)| {
            coefficient == 1 && atoms[atom].expr.ty() == atoms[own].expr.ty()
        };
        let base = limit.terms.iter().find(fits).map_or(own, |term| term.0);
        (limit.bits == start.bits).then(|| limit.with_base(Some(base)))
    }
}

/// Moves the first site's constant into the invariant.
fn anchor(rest: &mut Sum, offsets: &mut [i64]) {
    rest.constant = offsets[0];
    offsets
        .iter_mut()
        .for_each(|offset| *offset = wrap(offset.wrapping_sub(rest.constant), rest.bits));
}
