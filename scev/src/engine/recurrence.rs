//! Puts the phis of one loop in terms of its iteration number.
//!
//! A phi's *step* is the local term that it takes along the back edges. The phis that the steps
//! mention form a graph; a phi is solved together with its strongly connected component, after those
//! that it depends on. Each [`Family`] solves one kind of step.

mod clamped;
mod events;
mod extensions;
mod geometric;
mod periodic;
mod steps;
mod sums;

use std::cell::RefCell;

use chrec_ir::Value;
use chrec_loops::Loop;
use rustc_hash::FxHashMap;

use crate::algebra::{Affine, COUNTER_BITS, Op, Term, Terms};
use crate::engine::Engine;
use crate::engine::facts::Scope;

/// Gives the value of a phi in iteration `k`, if its step is of the family's kind.
type Family = for<'a> fn(&Recurrence<'a, '_>) -> Option<Term<'a>>;

/// Tried in order, on a phi that depends on itself and on no other phi that depends on it.
const FAMILIES: &[Family] = &[
    sums::running_sum,
    geometric::linear,
    geometric::shrinking,
    clamped::clamped,
    periodic::modular,
    events::reset,
    events::accumulated_bits,
    periodic::settling,
    periodic::periodic,
];

#[derive(Default)]
pub(crate) struct Recurrences<'a> {
    steps: RefCell<FxHashMap<Value, Option<Term<'a>>>>,
    /// For a phi, or for the lift of a term that varies with a loop's phis.
    solutions: RefCell<FxHashMap<(Term<'a>, Loop), Option<Term<'a>>>>,
}

/// Which solutions may take the place of phis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Forms {
    Polynomial,
    Any,
}

/// One phi, ready to be solved.
struct Recurrence<'a, 'e> {
    engine: Engine<'a, 'e>,
    lp: Loop,
    phi: Term<'a>,
    start: Term<'a>,
    /// What the phi becomes.
    next: Term<'a>,
}

impl<'a> Recurrence<'a, '_> {
    /// The iteration number, for closed forms that are no polynomials.
    fn counter(&self) -> Term<'a> {
        self.engine.iteration(self.lp, COUNTER_BITS)
    }

    /// The iteration number modulo the phi's width.
    fn k(&self) -> Term<'a> {
        self.engine.iteration(self.lp, self.phi.bits)
    }

    fn is_invariant(&self, term: Term<'a>) -> bool {
        self.engine.is_invariant(term, self.lp)
    }

    /// The closed form of a term that does not depend on the phi.
    fn closed(&self, term: Term<'a>) -> Option<Term<'a>> {
        let evolved = (!term.mentions(self.phi)).then(|| self.engine.evolve(term, self.lp))?;
        self.engine.is_closed(evolved, self.lp).then_some(evolved)
    }

    /// What is known throughout the loop.
    fn scope(&self) -> Scope<'a> {
        self.engine.at_start(self.engine.loops.header(self.lp))
    }

    /// `start` in the first iteration, and in each later one `previous` as of the one before.
    fn after_first(&self, previous: Term<'a>) -> Option<Term<'a>> {
        let (engine, later) = (self.engine, previous.shifted(self.lp, false));
        let fits = later.at_iteration(self.lp, self.counter().like(0)) == Some(self.start);
        // Stepping back brings steps into the start, and the phi needs them only later.
        let later = engine.freeze_beyond(later, &[previous], self.lp).ok()?;
        match fits {
            true => engine.freeze_beyond(later, &[self.start], self.lp).ok(),
            false => Some(self.counter().is_zero().select(self.start, later)),
        }
    }
}

impl<'a> Engine<'a, '_> {
    /// The term with the loop's phis solved, as far as they can be.
    pub(crate) fn evolve(&self, term: Term<'a>, lp: Loop) -> Term<'a> {
        self.evolve_to(term, lp, Forms::Any)
    }

    pub(crate) fn evolve_to(&self, term: Term<'a>, lp: Loop, forms: Forms) -> Term<'a> {
        let may_touch = self.may_touch(lp);
        let wanted = |solution: &Term<'a>| {
            forms == Forms::Any || self.as_polynomial(*solution, lp).is_some()
        };
        term.rewrite(&mut |term| match (term.op, term.operands) {
            _ if !term.summary.has_header_phi || !may_touch(term) => Some(term),
            (Op::Value(_), _) => Some(self.solution(term, lp).filter(wanted).unwrap_or(term)),
            (Op::Extend(sign), &[narrow]) => {
                self.evolve_lift(narrow, sign, lp).map(|exact| exact.trunc(term.bits))
            }
            _ => None,
        })
    }

    /// The operands of the term as a chain of recurrences of the loop, if all are invariant.
    pub(crate) fn as_polynomial(&self, term: Term<'a>, lp: Loop) -> Option<Terms<'a>> {
        let coefficients = term.coefficients(lp);
        coefficients
            .iter()
            .all(|&coefficient| self.is_invariant(coefficient, lp))
            .then_some(coefficients)
    }

    /// The start and step of an evolved term. An invariant one has step zero.
    pub(crate) fn as_affine(&self, term: Term<'a>, lp: Loop) -> Option<Affine<'a>> {
        match self.as_polynomial(term, lp)?[..] {
            [start] => Some(Affine { start, step: start.like(0) }),
            [start, step] => Some(Affine { start, step }),
            _ => None,
        }
    }

    /// The loop of the latest header phi in the term, among the loops that `accept` takes.
    pub(crate) fn latest_loop(
        &self,
        term: Term<'a>,
        accept: impl Fn(Loop) -> bool,
    ) -> Option<Loop> {
        let mut latest = None;
        term.for_each_leaf(
            |term| term.summary.has_header_phi,
            |leaf| {
                let lp = self.as_header_phi(leaf).map(|(_, lp)| lp).filter(|&lp| accept(lp));
                latest = latest.max(lp.map(|lp| (self.rank_of(lp), lp)));
            },
        );
        latest.map(|(_, lp)| lp)
    }

    /// Orders loops so that a phi starts from, and steps by, what only earlier loops define.
    pub(crate) fn rank_of(&self, lp: Loop) -> u32 {
        self.loops.dominators().rank(self.loops.header(lp))
    }

    fn remembered(
        &self,
        key: Term<'a>,
        lp: Loop,
        solve: impl FnOnce() -> Option<Term<'a>>,
    ) -> Option<Term<'a>> {
        if let Some(&known) = self.recurrences.solutions.borrow().get(&(key, lp)) {
            return known;
        }
        let solution = solve().filter(|solution| solution.is_modest());
        self.recurrences.solutions.borrow_mut().insert((key, lp), solution);
        solution
    }

    /// The closed form of a leaf that is a phi of the loop.
    fn solution(&self, leaf: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let phi = self.own_phi(leaf, lp)?;
        self.remembered(leaf, lp, || {
            let (start, next) = (self.term(self.start_value(phi)?), self.step(phi, lp)?);
            let recurrence = Recurrence { engine: *self, lp, phi: leaf, start, next };
            let gain = next - leaf;
            if self.is_invariant(gain, lp) {
                return Some(start + gain * recurrence.k());
            }
            if next.substitute(leaf, start) == start {
                return Some(start);
            }
            // A closed form may be poison only where the phi is. In the first iteration a phi needs
            // nothing but its start, and one of several may not need that in the second.
            Some(match self.dependencies(phi, lp)?.cycle.len() {
                0 => recurrence.after_first(recurrence.closed(next)?)?,
                1 => match FAMILIES.iter().find_map(|family| family(&recurrence))? {
                    polynomial if self.as_polynomial(polynomial, lp).is_some() => polynomial,
                    other if self.was_never_poison(phi, lp) => {
                        self.freeze_beyond(other, &[start], lp).ok()?
                    }
                    // A phi that is overwritten recovers from a start that is poison.
                    other => self.freeze_beyond(other, &[], lp).ok()?,
                },
                _ => self.freeze_beyond(periodic::periodic(&recurrence)?, &[], lp).ok()?,
            })
        })
    }
}
