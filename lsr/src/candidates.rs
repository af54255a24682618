//! Proposes induction variables that the uses could be computed from.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = b[i];
//! ```
//!
//! gets `i` itself; the addresses `{a,+,4}` and `{b,+,4}`; the indices `{0,+,4}` and `{0,+,1}`, which
//! an address mode could add to `a` and `b`; and counters that end at zero, `{n,+,-1}` and `{-n,+,1}`.
//!
//! Addresses that are equal distances apart, such as `p[0]`, `p[s]` and `p[2 * s]`, also get an *IV
//! chain*: one pointer that visits them in turn, and so has an increment before each.
//!
//! Any recurrence is a sound proposal. The prices say which uses it can serve.

use std::hash::BuildHasher;

use chrec_ir::{Inst, Target};
use chrec_scev::{Expr, ScalarEvolution};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::body::Body;
use crate::derived::Derived;
use crate::limits;
use crate::recurrence::{Invariant, Recurrence};
use crate::uses::{Count, Demand, IvUse, Kind, Site, Test};

/// Room for the candidates of most loops.
const USUAL: usize = 12;

#[derive(PartialEq, Eq)]
pub(crate) struct Candidate {
    pub(crate) recurrence: Recurrence,
    /// For a pointer, the leaf whose provenance it has.
    pub(crate) object: Option<Expr>,
    /// The increments, in order: where each stands, and the start of the recurrence that it yields.
    /// Only a chain has several.
    pub(crate) increments: SmallVec<[(Inst, Invariant); 1]>,
    /// For a quadratic recurrence, the candidate that holds its step.
    pub(crate) step_from: Option<usize>,
}

impl Candidate {
    fn new(scev: &ScalarEvolution<'_>, recurrence: Recurrence, point: Inst) -> Self {
        let Recurrence { start, step, .. } = recurrence;
        let increments = smallvec![(point, start.plus(scev, 1, &step))];
        Self { recurrence, object: start.object(scev), increments, step_from: None }
    }

    pub(crate) fn is_chain(&self) -> bool {
        self.increments.len() > 1
    }

    /// How many increments have run at a site. Only the latest value is ever used, so that all can
    /// share a register.
    #[inline]
    pub(crate) fn stage(&self, body: &Body<'_>, site: &Site) -> usize {
        let has_run = |&&(point, _): &&(Inst, Invariant)| match point == body.end {
            true => site.is_past_end,
            false => body.is_past(point, site.place),
        };
        self.increments.iter().take_while(has_run).count()
    }

    /// What the variable holds at a stage of the first iteration.
    pub(crate) fn start(&self, stage: usize) -> &Invariant {
        stage.checked_sub(1).map_or(&self.recurrence.start, |last| &self.increments[last].1)
    }

    /// What a use has more than `scale` times the variable at a stage: an integer if both are pointers.
    #[inline]
    pub(crate) fn rest(
        &self,
        scev: &ScalarEvolution<'_>,
        of_use: &Recurrence,
        scale: i64,
        stage: usize,
    ) -> Option<Invariant> {
        // After its increment, a quadratic recurrence has another step.
        if stage > 0 && !self.recurrence.is_affine() {
            return None;
        }
        let (start, own) = (self.start(stage), of_use.start);
        Some(match start.bits == own.bits {
            true if scale == 1 && start.ty() == own.ty() => own.distance(scev, start),
            true => own.plus(scev, scale.wrapping_neg(), start),
            false => own.plus(scev, scale.wrapping_neg(), &start.truncated(scev, own.bits)),
        })
    }

    /// What the increment after a stage adds.
    pub(crate) fn gain(&self, scev: &ScalarEvolution<'_>, stage: usize) -> Invariant {
        match self.is_chain() {
            true => self.start(stage + 1).distance(scev, self.start(stage)),
            false => self.recurrence.step,
        }
    }
}

/// The loop's own variables come first, in their order.
pub(crate) fn propose(
    body: &Body<'_>,
    derived: &Derived,
    uses: &[IvUse],
    target: &Target,
) -> Vec<Candidate> {
    let mut list = List {
        body,
        candidates: Vec::with_capacity(USUAL),
        known: HashTable::with_capacity(USUAL),
        limit: derived.variables.len() + limits::NEW_CANDIDATES,
    };
    for variable in &derived.variables {
        let after = body.func.def_inst(variable.next).and_then(|inst| body.func.next_inst(inst));
        let point = after.expect("an increment is no terminator");
        list.push(Candidate::new(body.scev, variable.recurrence, point));
    }
    for iv_use in uses {
        match iv_use.kind {
            Kind::Address | Kind::Offset => list.add_for_address(iv_use, target),
            Kind::Value(_) => _ = list.add(&iv_use.recurrence, body.end),
            Kind::Exit(_) | Kind::Test(_) => {}
        }
    }
    list.add_for_indices(uses);
    for variable in &derived.variables {
        list.add(&variable.recurrence, body.end);
    }
    list.limit += limits::NEW_CANDIDATES;
    let tests = uses.iter().filter_map(|iv_use| Some((iv_use, iv_use.test()?)));
    for (iv_use, test) in tests.take(limits::COUNTDOWNS) {
        list.add_countdowns(iv_use, test);
    }
    list.add_chains(uses);
    list.candidates
}

struct List<'a> {
    body: &'a Body<'a>,
    candidates: Vec<Candidate>,
    /// The hash and the position of each candidate.
    known: HashTable<(u64, usize)>,
    limit: usize,
}

fn digest(recurrence: &Recurrence) -> u64 {
    let Recurrence { start, step, .. } = recurrence;
    FxBuildHasher.hash_one((start.base, start.offset, step.base, step.offset))
}

impl List<'_> {
    fn add(&mut self, recurrence: &Recurrence, point: Inst) -> Option<usize> {
        if recurrence.is_invariant() || self.candidates.len() >= self.limit {
            return None;
        }
        let is_same = |&(_, position): &(u64, usize)| {
            let other = &self.candidates[position];
            other.recurrence == *recurrence && other.increments[0].0 == point && !other.is_chain()
        };
        if let Some(&(_, position)) = self.known.find(digest(recurrence), is_same) {
            return Some(position);
        }
        let step_from = match recurrence.growth {
            Some(growth) => Some(self.add(&Recurrence::affine(recurrence.step, growth), point)?),
            None => None,
        };
        Some(
            self.push(Candidate {
                step_from,
                ..Candidate::new(self.body.scev, *recurrence, point)
            }),
        )
    }

    fn push(&mut self, candidate: Candidate) -> usize {
        let (digest, position) = (digest(&candidate.recurrence), self.candidates.len());
        self.known.insert_unique(digest, (digest, position), |&(digest, _)| digest);
        self.candidates.push(candidate);
        position
    }

    /// The address itself, and the indices that would lead to it from an invariant.
    fn add_for_address(&mut self, iv_use: &IvUse, target: &Target) {
        let (scev, end, own) = (self.body.scev, self.body.end, &iv_use.recurrence);
        let last = &iv_use.sites[iv_use.sites.len() - 1];
        let shifted = |offset| own.with_start(own.start.with_offset(offset));
        let last_offset = own.start.offset.wrapping_add(last.offset);
        let is_near = target.addresses.allows(last.size, 0, last_offset);
        self.add(&shifted(if is_near { 0 } else { own.start.offset }), end);
        if target.addresses.post_increments.is_some() {
            self.add(&shifted(last_offset), end);
        }
        let from_object = own.start.object(scev).and_then(|object| {
            let rest = own.start.distance(scev, &Invariant::of(scev, object)).with_offset(0);
            (!rest.is_zero()).then_some(rest)
        });
        let scales = [1, last.size as i64];
        for &scale in &scales[..if last.size > 1 { 2 } else { 1 }] {
            if scale <= 0 || !target.addresses.allows(last.size, scale, 0) {
                continue;
            }
            for start in from_object.into_iter().chain([Invariant::constant(own.bits(), 0)]) {
                if let Some(index) = own.with_start(start).try_map(|it| it.divided(scev, scale)) {
                    self.add(&index, end);
                }
            }
        }
    }

    /// Each narrow index takes an addition, so the last of a family may as well be the increment.
    fn add_for_indices(&mut self, uses: &[IvUse]) {
        let body = self.body;
        let is_index = |it: &&IvUse| {
            matches!(it.kind, Kind::Value(Demand::Extension)) && body.runs_always(it.sites[0].place)
        };
        let mut lasts = SmallVec::<[&IvUse; 8]>::new();
        for iv_use in uses.iter().filter(is_index).take(limits::NEW_CANDIDATES) {
            let family = |it: &IvUse| (it.recurrence.start.base, it.recurrence.step);
            match lasts.iter_mut().find(|last| family(last) == family(iv_use)) {
                Some(last) if body.is_past(last.sites[0].place, iv_use.sites[0].place) => {
                    *last = iv_use
                }
                Some(_) => {}
                None => lasts.push(iv_use),
            }
        }
        for IvUse { recurrence: own, sites, .. } in lasts {
            if own.is_affine() {
                self.add(&own.with_start(own.start.plus(body.scev, -1, &own.step)), sites[0].place);
            }
        }
    }

    /// Counters that are zero just when the test says so.
    fn add_countdowns(&mut self, iv_use: &IvUse, test: &Test) {
        let (body, site, own) = (self.body, &iv_use.sites[0], &iv_use.recurrence);
        if !body.runs_always(site.place) {
            return;
        }
        let point = if site.is_past_end { body.end } else { site.place };
        let Some(count) = &test.count else {
            self.add(&own.with_start(own.start.plus(body.scev, -1, &own.step)), point);
            return;
        };
        for (bits, step) in self.steps(count, own.bits()) {
            if let Some((last, _)) = count.iteration(body, bits) {
                let start = last.shifted(1).times(body.scev, step.wrapping_neg());
                self.add(&Recurrence::affine(start, Invariant::constant(bits, step)), point);
            }
        }
    }

    /// The widths and steps of the integer candidates, and those of a plain countdown.
    fn steps(&self, count: &Count, bits: u32) -> SmallVec<[(u32, i64); limits::COUNTDOWNS]> {
        let integers = self.candidates.iter().filter(|candidate| candidate.object.is_none());
        let known =
            integers.filter_map(|it| Some((it.recurrence.bits(), it.recurrence.constant_step()?)));
        let plain = self.body.func.dialect().has_width(bits).then_some((bits, -1));
        let mut steps = SmallVec::new();
        for (bits, step) in plain.into_iter().chain(known) {
            if steps.len() < limits::COUNTDOWNS
                && !steps.contains(&(bits, step))
                && count.told_by(step, bits).is_some()
            {
                steps.push((bits, step));
            }
        }
        steps
    }

    /// A pointer that visits a run of addresses in turn needs one register for their distance,
    /// where each would otherwise need its own.
    fn add_chains(&mut self, uses: &[IvUse]) {
        let (body, scev) = (self.body, self.body.scev);
        let is_link = |iv_use: &&IvUse| {
            matches!(iv_use.kind, Kind::Address)
                && iv_use.recurrence.is_affine()
                && !iv_use.recurrence.is_invariant()
                && body.runs_always(iv_use.sites[0].place)
        };
        let mut links: SmallVec<[&IvUse; 8]> =
            uses.iter().filter(is_link).take(limits::NEW_CANDIDATES).collect();
        links.sort_by(|a, b| {
            let is_past = |a: &IvUse, b: &IvUse| body.is_past(a.sites[0].place, b.sites[0].place);
            is_past(b, a).cmp(&is_past(a, b))
        });
        while let [first, _, _, ..] = links[..] {
            let mut chain = Candidate::new(scev, first.recurrence, body.end);
            links.remove(0);
            links.retain(|&mut IvUse { recurrence, sites, .. }| {
                let is_alike = recurrence.step == first.recurrence.step
                    && recurrence.start.object(scev) == chain.object;
                let last = chain.increments.len() - 1;
                if is_alike && last + 1 < limits::CHAIN_LINKS {
                    chain.increments.insert(last, (sites[0].place, recurrence.start));
                }
                !is_alike
            });
            let repeats = |stage| chain.gain(scev, stage) == chain.gain(scev, stage - 1);
            if (2..chain.increments.len()).any(repeats) {
                self.push(chain);
            }
        }
    }
}
