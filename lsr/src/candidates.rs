//! Proposes induction variables that the needs could be computed from.

use std::hash::BuildHasher;

use chrec_ir::{Inst, Target};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::body::Body;
use crate::derived::Derived;
use crate::sum::{Form, Sum};
use crate::uses::{Count, Kind, Need, Test};

/// The most new variables that are weighed in one loop.
const MAX_NEW: usize = 96;
/// Room for the candidates of most loops.
const USUAL: usize = 12;
/// The most steps, and the most exits, for which a counter that ends at zero is proposed.
const MAX_COUNTDOWNS: usize = 4;
/// The most addresses in a chain.
const MAX_LINKS: usize = 32;

#[derive(PartialEq, Eq)]
pub(crate) struct Candidate {
    pub(crate) form: Form,
    /// The increments, in order: where each stands, and the start of the recurrence that it yields.
    /// Only a chain has several.
    pub(crate) increments: SmallVec<[(Inst, Sum); 1]>,
    /// For a quadratic recurrence, the candidate that holds its step.
    pub(crate) step_from: Option<usize>,
}

impl Candidate {
    fn new(form: Form, point: Inst) -> Self {
        Self {
            increments: smallvec![(point, form.start.plus(1, &form.step))],
            form,
            step_from: None,
        }
    }

    fn digest(&self) -> u64 {
        let Form { start, step, .. } = &self.form;
        FxBuildHasher.hash_one((
            start.constant,
            start.terms.last(),
            step.constant,
            step.terms.last(),
        ))
    }

    /// How many increments have run at a place. Only the latest value is ever used, so that all can
    /// share a register.
    pub(crate) fn stage(&self, body: &Body<'_>, place: Inst) -> usize {
        self.increments.iter().take_while(|(point, _)| body.is_past(*point, place)).count()
    }

    /// What the variable holds at a stage of the first iteration.
    pub(crate) fn start(&self, stage: usize) -> &Sum {
        stage.checked_sub(1).map_or(&self.form.start, |last| &self.increments[last].1)
    }

    /// What the increment after a stage adds.
    pub(crate) fn gain(&self, stage: usize) -> Sum {
        self.start(stage + 1).plus(-1, self.start(stage)).with_base(None)
    }
}

/// The loop's own variables come first, in their order.
pub(crate) fn propose(
    body: &Body<'_>,
    derived: &mut Derived,
    needs: &[Need],
    target: &Target,
) -> Vec<Candidate> {
    let mut list = List {
        body,
        candidates: Vec::with_capacity(USUAL),
        known: HashTable::with_capacity(USUAL),
        limit: derived.variables.len() + MAX_NEW,
    };
    for (variable, node) in derived.variables.iter().zip(&derived.nodes) {
        let after =
            body.func.def_inst(variable.next).and_then(|increment| body.func.next_inst(increment));
        let candidate =
            Candidate::new(node.form.clone(), after.expect("an increment is no terminator"));
        list.push(candidate);
    }
    for need in needs {
        match need.kind {
            Kind::Address | Kind::Offset => list.add_for_address(need, target),
            Kind::Value(_) => _ = list.add(need.form.clone(), body.end),
            Kind::Exit(_) | Kind::Test(_) => {}
        }
    }
    for position in 0..derived.variables.len() {
        list.add(derived.nodes[position].form.clone(), body.end);
    }
    list.limit += MAX_NEW;
    let tests = needs.iter().filter_map(|need| {
        if let Kind::Test(test) = &need.kind { Some((need, test)) } else { None }
    });
    for (need, test) in tests.take(MAX_COUNTDOWNS) {
        list.add_countdowns(derived, need, test);
    }
    list.add_chains(needs);
    list.candidates
}

struct List<'a> {
    body: &'a Body<'a>,
    candidates: Vec<Candidate>,
    /// The hash and the position of each candidate.
    known: HashTable<(u64, usize)>,
    limit: usize,
}

impl List<'_> {
    fn add(&mut self, form: Form, point: Inst) -> Option<usize> {
        (!form.is_invariant() && self.candidates.len() < self.limit).then_some(())?;
        let step_from = match form.is_affine() {
            true => None,
            false => Some(self.add(Form::affine(form.step.clone(), form.growth.clone()), point)?),
        };
        Some(self.insert(Candidate { step_from, ..Candidate::new(form, point) }))
    }

    fn insert(&mut self, candidate: Candidate) -> usize {
        let is_same = |&(_, position): &(u64, usize)| self.candidates[position] == candidate;
        let known = self.known.find(candidate.digest(), is_same).map(|&(_, position)| position);
        known.unwrap_or_else(|| self.push(candidate))
    }

    fn push(&mut self, candidate: Candidate) -> usize {
        let (digest, position) = (candidate.digest(), self.candidates.len());
        self.known.insert_unique(digest, (digest, position), |&(digest, _)| digest);
        self.candidates.push(candidate);
        position
    }

    /// The address itself, and the indices that would lead to it from an invariant.
    fn add_for_address(&mut self, need: &Need, target: &Target) {
        let (form, end, last) = (&need.form, self.body.end, &need.sites[need.sites.len() - 1]);
        let shifted = |constant| form.with_start(form.start.clone().with_constant(constant));
        let is_near =
            target.addresses.allows(last.size, 0, form.start.constant.wrapping_add(last.offset));
        self.add(if is_near { shifted(0) } else { form.clone() }, end);
        if target.addresses.post_increments.is_some() {
            self.add(shifted(form.start.constant.wrapping_add(last.offset)), end);
        }
        let from_zero = form.with_start(Sum::constant(form.bits(), 0));
        let from_base = form.start.base.map(|base| {
            form.with_start(form.start.plus(-1, &Sum::atom(form.bits(), base)).with_constant(0))
                .address()
        });
        let scales = [1, last.size as i64]
            .into_iter()
            .filter(|&scale| scale > 0 && target.addresses.allows(last.size, scale, 0));
        for scale in scales {
            for index in from_base
                .iter()
                .chain([&from_zero])
                .filter_map(|index| index.try_map(|sum| sum.divided(scale)))
            {
                self.add(index, end);
            }
        }
    }

    /// Counters that are zero just when the test says so.
    fn add_countdowns(&mut self, derived: &mut Derived, need: &Need, test: &Test) {
        let (body, place) = (self.body, need.sites[0].place);
        if !body.runs_always(place) {
            return;
        }
        let point = if body.is_past(body.end, place) { body.end } else { place };
        let Some(count) = &test.count else {
            let start = need.form.start.plus(-1, &need.form.step);
            self.add(need.form.with_start(start), point);
            return;
        };
        for (bits, step) in self.steps(count, need.form.bits()) {
            if let Some(last) = count.iteration(body, &mut derived.atoms, bits) {
                self.add(
                    Form::affine(
                        last.offset(1).times(step.wrapping_neg()),
                        Sum::constant(bits, step),
                    ),
                    point,
                );
            }
        }
    }

    /// The widths and steps of the integer candidates, and those of a plain countdown.
    fn steps(&self, count: &Count, bits: u32) -> SmallVec<[(u32, i64); MAX_COUNTDOWNS]> {
        let forms = self
            .candidates
            .iter()
            .map(|candidate| &candidate.form)
            .filter(|form| form.start.base.is_none());
        let (mut steps, plain) =
            (SmallVec::new(), self.body.func.dialect().has_width(bits).then_some((bits, -1)));
        for (bits, step) in plain
            .into_iter()
            .chain(forms.filter_map(|form| Some((form.bits(), form.constant_step()?))))
        {
            if steps.len() < MAX_COUNTDOWNS
                && count.is_told_by(step, bits)
                && !steps.contains(&(bits, step))
            {
                steps.push((bits, step));
            }
        }
        steps
    }

    /// A pointer that visits a run of addresses in turn needs one register for their distance,
    /// where each would otherwise need its own.
    fn add_chains(&mut self, needs: &[Need]) {
        let body = self.body;
        let is_link = |need: &&Need| {
            matches!(need.kind, Kind::Address)
                && need.form.is_affine()
                && !need.form.is_invariant()
                && body.runs_always(need.sites[0].place)
        };
        let mut links: Vec<&Need> = needs.iter().filter(is_link).take(MAX_NEW).collect();
        links.sort_by(|a, b| {
            let is_past = |a: &Need, b: &Need| body.is_past(a.sites[0].place, b.sites[0].place);
            is_past(b, a).cmp(&is_past(a, b))
        });
        while let [first, _, _, ..] = links[..] {
            let is_alike = |need: &&Need| {
                need.form.step == first.form.step && need.form.start.base == first.form.start.base
            };
            let run: Vec<&Need> = links.extract_if(.., |need| is_alike(need)).collect();
            let visits = run
                .iter()
                .take(MAX_LINKS)
                .skip(1)
                .map(|need| (need.sites[0].place, need.form.start.clone()));
            let mut chain = Candidate::new(first.form.clone(), body.end);
            chain.increments.insert_many(0, visits);
            if (2..chain.increments.len()).any(|stage| chain.gain(stage) == chain.gain(stage - 1)) {
                self.insert(chain);
            }
        }
    }
}
