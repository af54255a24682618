//! Decides how one loop should be rewritten, and whether that pays.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = 0;        // {0,+,1} at cost 2.2, or {-n,+,1} at cost 1.4
//! ```
//!
//! The search starts from the loop as it is, so its result is never dearer. But both costs are
//! estimates. The loop is left alone unless the gain is clear, and more so for each variable it adds.

#[cfg(test)]
mod brute_force;

use chrec_ir::{Inst, Opcode, Target};
use chrec_loops::Registers;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::body::Body;
use crate::candidates::{self, Candidate};
use crate::derived::Derived;
use crate::limits;
use crate::price::{Formula, UNIT, price};
use crate::recurrence::Invariant;
use crate::search::{Problem, Solution};
use crate::uses::{self, Assumption, IvUse};

pub(crate) struct Plan {
    pub(crate) derived: Derived,
    pub(crate) uses: Vec<IvUse>,
    pub(crate) candidates: Vec<Candidate>,
    formulas: Vec<Formula>,
    before: Solution,
    pub(crate) after: Solution,
    others: Registers,
}

impl Plan {
    /// `None` if the loop has no induction variable. `inner` is what the loops in it take.
    pub(crate) fn new(body: &Body<'_>, inner: Registers, target: &Target) -> Option<Self> {
        Self::with_solver(body, inner, target, Problem::solve)
    }

    pub(crate) fn with_solver(
        body: &Body<'_>,
        inner: Registers,
        target: &Target,
        mut solve: impl FnMut(&Problem) -> (Solution, Solution),
    ) -> Option<Self> {
        let mut derived =
            Some(Derived::find(body)).filter(|derived| !derived.variables.is_empty())?;
        let mut uses = uses::collect(body, &mut derived, target);
        let tests: FxHashSet<Inst> =
            uses.iter().filter_map(|iv_use| Some(iv_use.test()?.compare)).collect();
        let pressure = body.cost.pressure(target, inner, |inst| match body.func.opcode(inst) {
            Opcode::Compare(_) => tests.contains(&inst),
            _ => derived.includes(body, inst),
        });
        loop {
            let candidates = candidates::propose(body, &derived, &uses, target);
            let (problem, formulas) =
                price(body, &mut derived, &uses, &candidates, &pressure, target);
            let (before, mut after) = solve(&problem);
            // Around a call, Cranelift spills in ways that no estimate follows, unless it has less to keep.
            if target.rematerializes && pressure.taken.calls && after.registers >= before.registers
            {
                after = before.clone();
            }
            let chosen = after.choices.iter().filter(|_| pays(&before, &after));
            let assumptions: SmallVec<[Assumption; 2]> =
                chosen.filter_map(|&choice| formulas[choice].assumption()).collect();
            if uses::prove(body, &mut uses, &assumptions) {
                let others = pressure.taken;
                return Some(Self { derived, uses, candidates, formulas, before, after, others });
            }
        }
    }

    pub(crate) fn gains(&self) -> bool {
        pays(&self.before, &self.after)
    }

    pub(crate) fn has_chain(&self) -> bool {
        self.after.variables.iter().any(|&id| self.candidates[id].is_chain())
    }

    /// Each use with its chosen formula.
    pub(crate) fn choices(&self) -> impl Iterator<Item = (&IvUse, &Formula)> {
        self.uses.iter().zip(self.after.choices.iter().map(|&choice| &self.formulas[choice]))
    }

    /// The variables that new code is computed from, and those that hold their steps.
    pub(crate) fn rebuilt_variables(&self) -> Vec<usize> {
        let used = self.choices().filter_map(|(_, formula)| formula.variable());
        let mut variables: Vec<usize> =
            used.flat_map(|id| [id].into_iter().chain(self.candidates[id].step_from)).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Where to look for derived values and variables that nothing needed even before.
    pub(crate) fn dead_code(&self, body: &Body<'_>) -> impl Iterator<Item = Inst> {
        let has_dead_variable = self.has_dead_variable();
        let nodes = self.derived.nodes.iter();
        nodes
            .filter(move |node| has_dead_variable || body.func.uses(node.value).next().is_none())
            .map(|node| node.inst)
    }

    /// Whether the loop has a variable that nothing needs.
    pub(crate) fn has_dead_variable(&self) -> bool {
        self.before.variables.len() < self.derived.variables.len()
    }

    pub(crate) fn registers(&self) -> Registers {
        let own = if self.gains() { &self.after } else { &self.before };
        Registers { count: self.others.count + own.registers, ..self.others }
    }

    /// The remark: the variables and the cost, in instructions for each iteration.
    pub(crate) fn describe(&self, body: &Body<'_>) -> String {
        let summary = |solution: &Solution| {
            let mut shown: Vec<String> = solution
                .variables
                .iter()
                .take(limits::SHOWN)
                .map(|&id| self.show(body, id))
                .collect();
            shown.extend(
                solution
                    .variables
                    .len()
                    .checked_sub(limits::SHOWN + 1)
                    .map(|more| format!("{} more", more + 1)),
            );
            let list = if shown.is_empty() { "no variable".into() } else { shown.join(", ") };
            format!("{list} (cost {:.2})", solution.cost as f64 / UNIT as f64)
        };
        match self.gains() {
            true => format!("rewrote {} as {}", summary(&self.before), summary(&self.after)),
            false if self.after.cost < self.before.cost => {
                format!(
                    "kept {}: too little to gain from {}",
                    summary(&self.before),
                    summary(&self.after)
                )
            }
            false => format!("kept {}: found nothing cheaper", summary(&self.before)),
        }
    }

    fn show(&self, body: &Body<'_>, id: usize) -> String {
        let candidate = &self.candidates[id];
        let show = |operand: &Invariant| body.scev.show(operand.expr(body.scev)).to_string();
        let operands: Vec<String> = candidate.recurrence.operands().map(show).collect();
        let recurrence = format!("{{{}}}", operands.join(",+,"));
        match (self.derived.variables.get(id), candidate.increments.len()) {
            (Some(variable), _) => format!("{} = {recurrence}", body.func.show(variable.phi)),
            (None, 1) => recurrence,
            (None, links) => format!("{recurrence} in a chain of {links}"),
        }
    }
}

fn pays(before: &Solution, after: &Solution) -> bool {
    let added = after.variables.len().saturating_sub(before.variables.len()) as i64;
    let doubt = added * before.cost / limits::GAIN_PER_VARIABLE;
    after.cost + doubt.max(UNIT / limits::LEAST_GAIN) <= before.cost
}
