//! Decides how one loop should be rewritten.

#[cfg(test)]
mod brute_force;

use chrec_ir::Target;

use crate::body::Body;
use crate::candidates::{self, Candidate};
use crate::derived::Derived;
use crate::pressure::{Footprint, Pressure};
use crate::price::{Formula, UNIT, price};
use crate::search::{Problem, Solution};
use crate::uses::{self, Kind, Need, bound_by_accesses};

/// A smaller gain is within the error of the estimates.
const LEAST_GAIN: i64 = UNIT / 8;
/// How many variables a remark lists.
const MAX_SHOWN: usize = 8;

pub(crate) struct Plan {
    pub(crate) derived: Derived,
    pub(crate) needs: Vec<Need>,
    pub(crate) candidates: Vec<Candidate>,
    formulas: Vec<Formula>,
    before: Solution,
    pub(crate) after: Solution,
    others: Footprint,
}

impl Plan {
    /// `None` if the loop has no induction variable. `inner` is the footprint of the loops in it.
    pub(crate) fn new(body: &Body<'_>, inner: Footprint, target: &Target) -> Option<Self> {
        Self::with_solver(body, inner, target, Problem::solve)
    }

    pub(crate) fn with_solver(
        body: &Body<'_>,
        inner: Footprint,
        target: &Target,
        solve: impl FnOnce(&Problem) -> (Solution, Solution),
    ) -> Option<Self> {
        let mut derived =
            Some(Derived::find(body)).filter(|derived| !derived.variables.is_empty())?;
        let mut needs = uses::collect(body, &mut derived, target);
        bound_by_accesses(body, &mut needs);
        let candidates = candidates::propose(body, &mut derived, &needs, target);
        let tests = needs.iter().filter_map(|need| {
            if let Kind::Test(test) = &need.kind { Some(test.compare) } else { None }
        });
        let pressure = Pressure::measure(body, &derived, &tests.collect(), inner, target);
        let (problem, formulas) = price(body, &mut derived, &needs, &candidates, &pressure, target);
        let (before, after) = solve(&problem);
        Some(Self { derived, needs, candidates, formulas, before, after, others: pressure.others })
    }

    pub(crate) fn gains(&self) -> bool {
        self.after.cost + LEAST_GAIN <= self.before.cost
    }

    /// Each need with its chosen formula.
    pub(crate) fn choices(&self) -> impl Iterator<Item = (&Need, &Formula)> {
        self.needs.iter().zip(self.after.ways.iter().map(|&way| &self.formulas[way]))
    }

    /// The variables that new code is computed from, and those that hold their steps.
    pub(crate) fn rebuilt_variables(&self) -> Vec<usize> {
        let used = self.choices().filter_map(|(_, formula)| match *formula {
            Formula::Linear { variable, .. } | Formula::Compare { variable, .. } => Some(variable),
            Formula::Existing | Formula::Invariant(_) => None,
        });
        let mut variables: Vec<usize> =
            used.flat_map(|id| [id].into_iter().chain(self.candidates[id].step_from)).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Whether the loop has a variable that nothing needs.
    pub(crate) fn has_dead_variable(&self) -> bool {
        self.before.variables.len() < self.derived.variables.len()
    }

    pub(crate) fn footprint(&self) -> Footprint {
        let own = if self.gains() { &self.after } else { &self.before };
        Footprint { registers: self.others.registers + own.registers, ..self.others }
    }

    /// The remark: the variables and the cost, in instructions for each iteration.
    pub(crate) fn describe(&self, body: &Body<'_>) -> String {
        let summary = |solution: &Solution| {
            let mut shown: Vec<String> =
                solution.variables.iter().take(MAX_SHOWN).map(|&id| self.show(body, id)).collect();
            shown.extend(
                solution
                    .variables
                    .len()
                    .checked_sub(MAX_SHOWN + 1)
                    .map(|more| format!("{} more", more + 1)),
            );
            let list = if shown.is_empty() { "no variable".into() } else { shown.join(", ") };
            format!("{list} (cost {:.2})", solution.cost as f64 / UNIT as f64)
        };
        match self.gains() {
            true => format!("rewrote {} as {}", summary(&self.before), summary(&self.after)),
            false => format!("kept {}: found nothing cheaper", summary(&self.before)),
        }
    }

    fn show(&self, body: &Body<'_>, id: usize) -> String {
        let candidate = &self.candidates[id];
        let sums =
            candidate.form.sums().into_iter().take(if candidate.form.is_affine() { 2 } else { 3 });
        let operands: Vec<String> = sums
            .filter_map(|sum| {
                Some(body.scev.show(self.derived.atoms.expr(body.scev, sum)?).to_string())
            })
            .collect();
        let recurrence = format!("{{{}}}", operands.join(",+,"));
        match (self.derived.variables.get(id), candidate.increments.len()) {
            (Some(variable), _) => format!("{} = {recurrence}", body.func.show(variable.phi)),
            (None, 1) => recurrence,
            (None, links) => format!("{recurrence} in a chain of {links}"),
        }
    }
}
