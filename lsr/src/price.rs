//! Turns a loop into a [`Problem`]: every way to meet each need, and what it costs.
//!
//! A cost is that of the target times a weight, which is [`ONCE`] for each iteration.

mod existing;
mod formulas;

use chrec_ir::{Costs, Predicate, Target};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::body::{Body, ONCE};
use crate::candidates::Candidate;
use crate::derived::Derived;
use crate::machine::affine_cost;
use crate::pressure::{Pressure, is_in_frame};
use crate::search::{Item, ItemId, Items, Problem, Way};
use crate::sum::Sum;
use crate::uses::{Kind, Need, Test};

/// The cost of one plain instruction in each iteration.
pub(crate) const UNIT: i64 = ONCE * Costs::INSTRUCTION as i64;
/// The trips that a loop is taken to make if it runs to a count, and if it searches.
const COUNTED_TRIPS: u64 = 12;
const SEARCHING_TRIPS: u64 = 4;
/// What a register costs even if it seems free, since that is an estimate.
const REGISTER: i64 = UNIT / 16;
/// How many of the loop's own variables each need is priced against.
const MAX_SHARED: usize = 16;

/// How a way computes its need.
pub(crate) enum Formula {
    Existing,
    /// `scale · variable + rest`, plus a constant for each site.
    Linear {
        variable: usize,
        scale: i64,
        rest: Sum,
        offsets: SmallVec<[i64; 2]>,
    },
    /// `variable predicate limit`, at the width of the limit.
    Compare {
        variable: usize,
        predicate: Predicate,
        limit: Sum,
    },
    Invariant(Sum),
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
    invariants: FxHashMap<Sum, Option<ItemId>>,
    /// The item of each node.
    nodes: Vec<ItemId>,
    /// For each of the loop's variables, the copy that it needs if its phi outlives its increment.
    copies: Vec<ItemId>,
}

/// The problem, and the formula of each of its ways.
pub(crate) fn price(
    body: &Body<'_>,
    derived: &mut Derived,
    needs: &[Need],
    candidates: &[Candidate],
    pressure: &Pressure,
    target: &Target,
) -> (Problem, Vec<Formula>) {
    let mut items = Vec::with_capacity(2 * candidates.len() + derived.nodes.len() + needs.len());
    items.resize_with(candidates.len(), Item::default);
    let problem = Problem {
        items,
        variables: candidates.len(),
        free_registers: pressure.free,
        spill: ONCE * i64::from(target.costs.spill),
        ..Problem::default()
    };
    let outside = ONCE / expected_trips(body, needs) as i64;
    let mut pricer = Pricer {
        body,
        derived,
        candidates,
        pressure,
        target,
        outside,
        problem,
        formulas: Vec::new(),
        invariants: FxHashMap::with_capacity_and_hasher(candidates.len(), FxBuildHasher),
        nodes: Vec::new(),
        copies: Vec::new(),
    };
    let usable: Vec<usize> =
        (0..candidates.len()).filter(|&variable| pricer.add_variable(variable).is_some()).collect();
    pricer.add_nodes();
    pricer.add_needs(needs, &usable);
    (pricer.problem, pricer.formulas)
}

fn expected_trips(body: &Body<'_>, needs: &[Need]) -> u64 {
    let counts = || {
        needs.iter().filter_map(|need| match &need.kind {
            Kind::Test(Test { count, .. }) => count.as_ref(),
            _ => None,
        })
    };
    let usual = match counts().next() {
        Some(count) if body.forest.exit_edges(body.lp).len() == 1 => {
            count.as_constant().map_or(COUNTED_TRIPS, |last| last.min(63) + 1)
        }
        _ => SEARCHING_TRIPS,
    };
    counts().map(|count| count.most.saturating_add(1)).fold(usual, u64::min)
}

impl<'a> Pricer<'a> {
    fn add_needs(&mut self, needs: &[Need], usable: &[usize]) {
        let own = self.derived.variables.len();
        let is_shared = |variable: &usize| !(MAX_SHARED..own).contains(variable);
        let shared: Vec<usize> = usable.iter().copied().filter(is_shared).collect();
        let ways = needs.len() * (shared.len().min(MAX_SHARED) + 1);
        self.problem.ways.reserve(ways);
        self.formulas.reserve(ways);
        for need in needs {
            let first = self.problem.ways.len();
            self.add_existing(need);
            if self.body.func.can_insert_before(need.sites[0].place) {
                self.add_invariant_way(need, needs);
                for &variable in &shared {
                    self.add_formula(need, variable);
                }
            }
            self.problem.needs.push(first..self.problem.ways.len());
        }
    }

    /// `None` if the variable cannot be made.
    fn add_variable(&mut self, variable: usize) -> Option<()> {
        let (candidate, costs) = (&self.candidates[variable], &self.target.costs);
        let start = &candidate.form.start;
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
                None => self.add_addend(&candidate.gain(stage), &mut item.items)?,
            }
        }
        self.problem.items[variable] = item;
        Some(())
    }

    /// What any register costs: it may have to be saved around the loop.
    fn register(&self) -> i64 {
        REGISTER + self.outside * i64::from(self.target.costs.copy) / 2
    }

    /// The cost of computing an invariant; `None` if it would read a pointer that has no address.
    fn setup(&self, sum: &Sum) -> Option<i64> {
        let (atoms, target) = (&self.derived.atoms, self.target);
        let offset = sum.base.map(|base| sum.plus(-1, &Sum::atom(sum.bits, base)));
        offset
            .as_ref()
            .unwrap_or(sum)
            .terms
            .iter()
            .all(|&(atom, _)| atoms.has_address(atom))
            .then_some(())?;
        if self.derived.existing.contains(sum) {
            return Some(0);
        }
        // The sum is built up from a term that needs no scaling, if there is one.
        let first = sum.terms.iter().position(|&(_, coefficient)| coefficient == 1).unwrap_or(0);
        let terms = sum.terms.iter().enumerate().map(|(position, &(atom, coefficient))| {
            i64::from(atoms[atom].work * Costs::INSTRUCTION)
                + affine_cost(target, coefficient, position != first, 0)
        });
        Some(terms.sum::<i64>() + if sum.constant == 0 { 0 } else { target.costs.add.into() })
    }

    /// Adds the item for an invariant in a register.
    fn add_register(&mut self, sum: &Sum, items: &mut Items) -> Option<()> {
        let item = match self.invariants.get(sum) {
            Some(&known) => known,
            None => {
                let item = self.invariant_item(sum).map(|item| self.add_item(item));
                self.invariants.insert(sum.clone(), item);
                item
            }
        }?;
        if !items.contains(&item) {
            items.push(item);
        }
        Some(())
    }

    fn invariant_item(&self, sum: &Sum) -> Option<Item> {
        let atom =
            sum.lone_atom().map(|atom| self.derived.atoms[atom]).filter(|atom| atom.work == 0);
        let is_free = |value| {
            is_in_frame(self.body, value)
                || (sum.constant == 0 && self.pressure.held.contains(&value))
        };
        Some(match atom.and_then(|atom| atom.leaf).is_some_and(is_free) {
            true => Item::default(),
            false => Item {
                cost: self.setup(sum)? * self.outside + self.register(),
                registers: 1,
                items: Items::new(),
            },
        })
    }

    /// The same, unless an addition can take the invariant as it is.
    fn add_addend(&mut self, sum: &Sum, items: &mut Items) -> Option<()> {
        let is_immediate = sum
            .as_constant()
            .is_some_and(|constant| self.target.add_immediates.contains(&constant));
        if is_immediate { Some(()) } else { self.add_register(sum, items) }
    }

    /// The same for a comparison.
    fn add_limit(&mut self, sum: &Sum, items: &mut Items) -> Option<()> {
        let is_immediate = sum
            .as_constant()
            .is_some_and(|constant| self.target.compare_immediates.contains(&constant));
        if is_immediate { Some(()) } else { self.add_register(sum, items) }
    }

    fn add_item(&mut self, item: Item) -> ItemId {
        self.problem.items.push(item);
        self.problem.items.len() as ItemId - 1
    }

    fn add_way(&mut self, way: Way, formula: Formula) {
        self.problem.ways.push(way);
        self.formulas.push(formula);
    }
}
