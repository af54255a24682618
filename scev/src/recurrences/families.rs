//! Sorts a phi that is not affine into its family.
//!
//! ```text
//! for (...) { s += i; t = a; a = b; b = t; i++; }
//! ```
//!
//! The phis that each step mentions form a graph, as in Gerlek, Stoltz and Wolfe's "Beyond induction
//! variables". `s` depends on itself and on `i`, which does not depend on it in turn: so `i` is solved
//! first, and `s` is alone in its cycle. `a` and `b` share a cycle, and can only be solved together.

use chrec_ir::Value;
use chrec_loops::Loop;

use super::{Recurrence, Recurrences, clamped, geometric, modular, periodic, polynomial, settling};
use crate::algebra::{Affine, COUNTER_BITS, Term};
use crate::guards::Scope;
use crate::limits::{self, Limit};
use crate::translation::{Phis, Test};

/// Recognises one kind of step.
type Family = for<'a> fn(&Phi<'a, '_>) -> Option<Recurrence<'a>>;

/// Tried in order, on a phi that is alone in its cycle.
const FAMILIES: &[Family] = &[
    polynomial::polynomial,
    geometric::geometric,
    geometric::shrinking,
    clamped::clamped,
    modular::masked,
    modular::modular,
    periodic::periodic,
    settling::settling,
    polynomial::sum,
];

/// A header phi with one start and one step.
#[derive(Clone, Copy)]
pub(crate) struct Phi<'a, 'e> {
    pub(crate) recurrences: &'e Recurrences<'a, 'e>,
    pub(crate) value: Value,
    pub(crate) lp: Loop,
    /// The phi as a term.
    pub(crate) leaf: Term<'a>,
    pub(crate) start: Term<'a>,
    /// What it becomes, as a local term.
    pub(crate) next: Term<'a>,
}

impl<'a> Phi<'a, '_> {
    pub(super) fn family(&self) -> Recurrence<'a> {
        // A fixed point of the step.
        if self.next.substitute(self.leaf, self.start) == self.start {
            return Recurrence::Affine(Affine { start: self.start, step: self.leaf.like(0) });
        }
        let cycle = match self.recurrences.dependencies(self.value, self.lp) {
            Ok(dependencies) => dependencies.cycle.len(),
            Err(None) => return self.recurrences.without_step(self.value, self.lp),
            Err(limit) => return Recurrence::Unknown(limit),
        };
        // How many phis are in its cycle: none if its step does not lead back to it.
        let found = match cycle {
            0 => Some(self.wrap_around(self.next)),
            1 => FAMILIES.iter().find_map(|family| family(self)),
            _ => periodic::rotating(self),
        };
        found.unwrap_or(Recurrence::Irregular { is_alone: cycle == 1 })
    }

    /// The iteration number, for closed forms that are no polynomials.
    pub(crate) fn counter(&self) -> Term<'a> {
        self.recurrences.iteration(self.lp, COUNTER_BITS)
    }

    /// The iteration number modulo the phi's width.
    pub(crate) fn k(&self) -> Term<'a> {
        self.recurrences.iteration(self.lp, self.leaf.bits)
    }

    pub(crate) fn is_invariant(&self, term: Term<'a>) -> bool {
        self.recurrences.is_invariant(term, self.lp)
    }

    /// What is known throughout the loop.
    pub(crate) fn scope(&self) -> Scope<'a> {
        self.recurrences.throughout(self.lp)
    }

    /// Whether a test is sure to be true throughout the loop.
    pub(crate) fn passes(&self, test: Test<'a>) -> bool {
        self.recurrences.prover.passes(test, self.scope())
    }
}

pub(super) struct Dependencies {
    /// The phis that the step depends on, directly or not.
    pub(super) all: Phis,
    /// Those of them that depend on the phi in turn.
    pub(super) cycle: Phis,
}

impl Recurrences<'_, '_> {
    /// Fails if the phi depends on too many others, or on what varies and is no phi.
    pub(super) fn dependencies(&self, phi: Value, lp: Loop) -> Result<Dependencies, Option<Limit>> {
        let direct = |phi| {
            let step = self.step(phi, lp).ok_or(None)?;
            match self.foreign_leaf(step, lp) {
                Some(leaf) => Err(self.limit_behind(leaf, lp)),
                None => Ok(self.own_phis(step, lp)),
            }
        };
        let (mut all, mut uses) = (direct(phi)?, Vec::new());
        if all[..] == [phi] {
            return Ok(Dependencies { cycle: all.clone(), all });
        }
        while let Some(&next) = all.get(uses.len()) {
            if all.len() > limits::DEPENDENCIES {
                return Err(Some(Limit::Dependencies));
            }
            let used = direct(next)?;
            all.extend(used.iter().copied().filter(|phi| !all.contains(phi)).collect::<Phis>());
            uses.push(used);
        }
        let mut cycle: Phis = all.iter().copied().filter(|&other| other == phi).collect();
        while let Some((&joining, _)) = all.iter().zip(&uses).find(|(other, used)| {
            !cycle.contains(other) && used.iter().any(|phi| cycle.contains(phi))
        }) {
            cycle.push(joining);
        }
        Ok(Dependencies { all, cycle })
    }

    /// A phi whose step cannot be followed may still move one way only.
    pub(super) fn without_step<'a>(&self, phi: Value, lp: Loop) -> Recurrence<'a> {
        self.monotone(phi, lp).map_or(Recurrence::Unknown(None), Recurrence::Monotone)
    }
}
