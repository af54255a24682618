//! Turns a loop into a [`Problem`]: every choice for each use, and what it costs.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i] = 0;        // on a machine without indexed addresses
//! ```
//!
//! The store may stay as it is, for a shift and an addition that rest on the *items* `i` and `a`; or
//! come from the candidate `{a,+,4}`, for nothing but that item. An item is a variable, an invariant in
//! a register or an existing instruction, and is paid for once, however many choices rest on it.
//!
//! A cost is that of the target times a weight, which is [`ONCE`] for each iteration.

mod existing;
mod formulas;
mod invariants;

use chrec_ir::{Costs, Predicate, Target};
use chrec_loops::{Pressure, Trips};
use chrec_scev::Expr;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::body::{Body, ONCE};
use crate::candidates::Candidate;
use crate::derived::Derived;
use crate::limits;
use crate::recurrence::Invariant;
use crate::search::{Choice, Item, ItemId, Items, Problem};
use crate::uses::{Assumption, IvUse};

/// The cost of one plain instruction in each iteration.
pub(crate) const UNIT: i64 = ONCE * Costs::INSTRUCTION as i64;
/// What a register costs even if it seems free, since that is an estimate.
const REGISTER: i64 = UNIT / 16;
/// How a choice computes its use.
#[derive(Clone, Copy)]
pub(crate) enum Formula {
    Existing,
    /// `scale · variable + rest`, plus a constant for each site.
    Linear {
        variable: usize,
        scale: i64,
        rest: Invariant,
    },
    /// `variable predicate limit`, at the width of the limit.
    Compare {
        variable: usize,
        predicate: Predicate,
        limit: Invariant,
        assumes: Option<Assumption>,
    },
    Invariant {
        value: Invariant,
        assumes: Option<Assumption>,
    },
}

impl Formula {
    pub(crate) fn variable(&self) -> Option<usize> {
        match *self {
            Self::Linear { variable, .. } | Self::Compare { variable, .. } => Some(variable),
            Self::Existing | Self::Invariant { .. } => None,
        }
    }

    pub(crate) fn assumption(&self) -> Option<Assumption> {
        match *self {
            Self::Compare { assumes, .. } | Self::Invariant { assumes, .. } => assumes,
            Self::Existing | Self::Linear { .. } => None,
        }
    }
}

pub(crate) struct Pricer<'a> {
    body: &'a Body<'a>,
    derived: &'a mut Derived,
    candidates: &'a [Candidate],
    pressure: &'a Pressure,
    target: &'a Target,
    /// The weight of what runs once before or after the loop.
    outside: i64,
    problem: Problem,
    formulas: Vec<Formula>,
    /// The item of each invariant, and the costs of its parts; `None` if it cannot be computed.
    registers: FxHashMap<Invariant, Option<ItemId>>,
    bases: FxHashMap<Expr, Option<i64>>,
    addends: FxHashMap<Expr, Option<i64>>,
    /// The item of each node.
    nodes: Vec<ItemId>,
    /// For each of the loop's variables, the copy that it needs if its phi outlives its increment.
    copies: Vec<ItemId>,
}

/// The problem, and the formula of each of its choices.
pub(crate) fn price(
    body: &Body<'_>,
    derived: &mut Derived,
    uses: &[IvUse],
    candidates: &[Candidate],
    pressure: &Pressure,
    target: &Target,
) -> (Problem, Vec<Formula>) {
    let mut items = Vec::with_capacity(3 * candidates.len() + derived.nodes.len() + 2 * uses.len());
    items.resize_with(candidates.len(), Item::default);
    let problem = Problem {
        items,
        variables: candidates.len(),
        free_registers: pressure.free.max(0),
        spill: ONCE * i64::from(target.costs.spill),
        ..Problem::default()
    };
    let nodes = derived.nodes.len();
    let outside = ONCE / body.cost.expected_trips(trips(body, uses)) as i64;
    let mut pricer = Pricer {
        body,
        derived,
        candidates,
        pressure,
        target,
        outside,
        problem,
        formulas: Vec::new(),
        registers: FxHashMap::with_capacity_and_hasher(2 * candidates.len(), FxBuildHasher),
        bases: FxHashMap::default(),
        addends: FxHashMap::default(),
        nodes: Vec::with_capacity(nodes),
        copies: Vec::new(),
    };
    let usable: Vec<usize> =
        (0..candidates.len()).filter(|&variable| pricer.add_variable(variable).is_some()).collect();
    pricer.add_nodes();
    pricer.add_uses(uses, &usable);
    (pricer.problem, pricer.formulas)
}

fn trips(body: &Body<'_>, uses: &[IvUse]) -> Trips {
    let counts = || uses.iter().filter_map(IvUse::count);
    let most = counts().map(|count| count.most.saturating_add(1)).min().unwrap_or(u64::MAX);
    match counts().next().filter(|_| body.forest.exit_edges(body.lp).len() == 1) {
        Some(count) if count.as_constant().is_some() => Trips::Exactly(most),
        Some(_) => Trips::Counted(most),
        None => Trips::AtMost(most),
    }
}

impl<'a> Pricer<'a> {
    fn add_uses(&mut self, uses: &[IvUse], usable: &[usize]) {
        let own = self.derived.variables.len();
        let is_shared = |variable: &usize| !(limits::OWN_CANDIDATES..own).contains(variable);
        let shared: Vec<usize> = usable.iter().copied().filter(is_shared).collect();
        let choices = uses.len() * (shared.len().min(limits::OWN_CANDIDATES) + 1);
        self.problem.choices.reserve(choices);
        self.formulas.reserve(choices);
        self.problem.uses.reserve(uses.len());
        for iv_use in uses {
            let first = self.problem.choices.len();
            self.add_existing(iv_use);
            if self.body.func.can_insert_before(iv_use.sites[0].place) {
                self.add_invariant_choice(iv_use, uses);
                for &variable in &shared {
                    self.add_formula(iv_use, variable);
                }
            }
            self.problem.uses.push(first..self.problem.choices.len());
        }
    }

    /// `None` if the variable cannot be made.
    fn add_variable(&mut self, variable: usize) -> Option<()> {
        let (candidate, costs) = (&self.candidates[variable], &self.target.costs);
        let start = &candidate.recurrence.start;
        let copy = i64::from(costs.copy);
        let setup = match variable < self.derived.variables.len() {
            true => {
                if start.as_constant().is_some() {
                    copy
                } else {
                    0
                }
            }
            false => self.setup(start)?.max(copy),
        };
        let mut item = Item {
            cost: setup * self.outside + self.register(),
            registers: 1,
            items: Items::new(),
        };
        for stage in 0..candidate.increments.len() {
            item.cost += ONCE * i64::from(costs.add);
            match candidate.step_from {
                Some(step) => item
                    .items
                    .push(Some(step as ItemId).filter(|_| self.problem.items[step].registers > 0)?),
                None => self.add_addend(&candidate.gain(self.body.scev, stage), &mut item.items)?,
            }
        }
        self.problem.items[variable] = item;
        Some(())
    }

    fn add_item(&mut self, item: Item) -> ItemId {
        self.problem.items.push(item);
        self.problem.items.len() as ItemId - 1
    }

    fn add_choice(&mut self, choice: Choice, formula: Formula) {
        self.problem.choices.push(choice);
        self.formulas.push(formula);
    }
}
