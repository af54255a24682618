//! Finds a lower bound of a sum, by Fourier–Motzkin elimination on that one inequality.
//!
//! ```text
//! goal:    len - i
//! fact:    n - i - 1 >= 0       subtract it:   len - n + 1
//! fact:    len - n >= 0         subtract it:   1
//! ```
//!
//! To subtract what is not negative can only lower a sum, so the goal is at least 1. Each step takes
//! the goal's latest atom, and removes it with a fact, with what the atom's definition says, or with
//! its range. A value is defined from earlier ones, so that order leads somewhere.

use smallvec::SmallVec;

use super::Prover;
use crate::algebra::{Linear, Term};
use crate::guards::{Fact, FactKind, Scope};
use crate::interval::Interval;
use crate::limits::{GOAL_MAGNITUDE, PROOF_DEPTH};
use crate::number::{Unsigned, Z, gcd};

pub(super) fn negated(exact: Term<'_>) -> Linear<'_> {
    let mut goal = Linear::new(Z::ZERO, exact.bits);
    goal.add(exact, Z::MINUS_ONE);
    goal
}

/// A fact, with its term in the form that the search uses.
pub(super) type Usable<'a> = (FactKind, Term<'a>, &'a Fact<'a>);

/// When a search may stop.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    /// A lower bound that need not be improved on.
    pub(super) enough: Z,
    /// Anything less is of no use.
    pub(super) or_nothing: bool,
    pub(super) depth: u32,
}

impl Aim {
    pub(super) const BEST: Self =
        Self { enough: Z::INFINITY, or_nothing: false, depth: PROOF_DEPTH };

    pub(super) fn at_least(limit: Z) -> Self {
        Self { enough: limit, or_nothing: true, depth: PROOF_DEPTH }
    }

    fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }
}

/// One question to the prover.
pub(super) struct Search<'a, 'e> {
    pub(super) prover: &'e Prover<'a, 'e>,
    fuel: u32,
    /// The facts used on the way to the current goal, and the atoms unfolded, to avoid circles.
    used_facts: SmallVec<[&'a Fact<'a>; PROOF_DEPTH as usize]>,
    pub(super) unfolded: SmallVec<[Term<'a>; PROOF_DEPTH as usize]>,
    ranges: SmallVec<[(Term<'a>, Scope<'a>, Interval); 8]>,
}

/// A goal, the atom to remove from it, and the best lower bound so far.
pub(super) struct Step<'g, 'a> {
    pub(super) goal: &'g Linear<'a>,
    pub(super) atom: Term<'a>,
    pub(super) scale: Z,
    /// The aim for what is left once the atom is removed.
    pub(super) aim: Aim,
    pub(super) scope: Scope<'a>,
    pub(super) best: Z,
}

impl<'a> Step<'_, 'a> {
    pub(super) fn is_done(&self) -> bool {
        self.best >= self.aim.enough
    }

    /// Whether the goal is helped by a lower bound on the atom, rather than an upper one.
    pub(super) fn wants_lower(&self) -> bool {
        self.scale > 0
    }

    /// Whether a bound is worth the proof of its side conditions.
    pub(super) fn gains_from(&self, bound: Z) -> bool {
        bound > self.best && (bound >= self.aim.enough || !self.aim.or_nothing)
    }

    /// The goal with an exact term in the atom's place.
    pub(super) fn replaced(&self, with: Term<'a>) -> Linear<'a> {
        let mut goal = self.without_atom();
        goal.add_product(with, self.scale);
        goal
    }

    #[inline]
    fn without_atom(&self) -> Linear<'a> {
        let mut rest = Linear::new(self.goal.constant, self.goal.bits);
        for &addend in self.goal.addends.iter().filter(|&&(atom, _)| atom != self.atom) {
            rest.addends.push(addend);
        }
        rest
    }
}

impl<'a, 'e> Search<'a, 'e> {
    #[inline]
    pub(super) fn new(prover: &'e Prover<'a, 'e>, fuel: u32) -> Self {
        let (used_facts, unfolded, ranges) = Default::default();
        Self { prover, fuel, used_facts, unfolded, ranges }
    }

    /// A lower bound of the goal.
    pub(super) fn least(&mut self, goal: &Linear<'a>, aim: Aim, scope: Scope<'a>) -> Z {
        let range = goal.range();
        let is_hopeless = aim.or_nothing && range.hi < aim.enough;
        let aim = Aim { enough: aim.enough.min(range.hi), ..aim };
        if range.lo >= aim.enough || is_hopeless || aim.depth == 0 || self.fuel == 0 {
            return range.lo;
        }
        if !self.prover.needs_search(goal.addends.iter().copied()) {
            return self.range_of(goal, scope).lo;
        }
        match goal.addends.iter().max_by_key(|(atom, _)| atom.order()) {
            Some(&(atom, scale)) if goal.magnitude() <= GOAL_MAGNITUDE => {
                self.fuel -= 1;
                let mut step = Step { goal, atom, scale, aim: aim.deeper(), scope, best: range.lo };
                self.remove_atom(&mut step, aim);
                step.best
            }
            _ => range.lo,
        }
    }

    /// Tries each way to remove the step's atom, the cheapest first.
    fn remove_atom(&mut self, step: &mut Step<'_, 'a>, aim: Aim) {
        let Step { goal, atom, scale, scope, .. } = *step;
        let facts = self.usable_facts(step);
        if step.is_done() {
            return;
        }
        // Relations are many, and one that leads astray would use up the fuel. So all get a short turn.
        if self.prover.is_relating && aim.depth == PROOF_DEPTH {
            self.use_facts(step, facts.iter(), Aim { depth: 1, ..aim });
            if step.is_done() {
                return;
            }
        }
        let range = self.range_of(goal, scope);
        step.best = step.best.max(range.lo);
        if step.best >= range.hi || (aim.or_nothing && range.hi < aim.enough) {
            return;
        }
        // A fact that brings in a later atom undoes the progress so far, so it gets a short turn, last.
        let leads_back = |&&(_, term, _): &&Usable<'a>| term.summary.age > atom.summary.age;
        self.use_facts(step, facts.iter().filter(|fact| !leads_back(fact)), aim.deeper());
        if !step.is_done() && !self.unfolded.contains(&atom) {
            self.unfolded.push(atom);
            self.use_definition(step);
            self.unfolded.pop();
        }
        let own = self.range_of_atom(atom, scope).scaled(scale).lo;
        if !step.is_done() && goal.addends.len() > 1 && own > Z::NEG_INFINITY {
            let mut rest = step.without_atom();
            rest.constant += own;
            step.best = step.best.max(self.least(&rest, aim, scope));
        }
        let short = Aim { depth: step.aim.depth.min(if aim.or_nothing { 2 } else { 1 }), ..aim };
        self.use_facts(step, facts.iter().filter(leads_back), short);
    }

    fn range_of(&mut self, goal: &Linear<'a>, scope: Scope<'a>) -> Interval {
        let add = |sum, &(atom, scale): &(Term<'a>, Z)| {
            sum + self.range_of_atom(atom, scope).scaled(scale)
        };
        goal.addends.iter().fold(Interval::point(goal.constant), add)
    }

    fn range_of_atom(&mut self, atom: Term<'a>, scope: Scope<'a>) -> Interval {
        let known = self.ranges.iter().find(|known| known.0 == atom && known.1.is_same_as(scope));
        known.map(|known| known.2).unwrap_or_else(|| {
            let (range, cost) = self.prover.ranges.with_cost(atom, Unsigned, scope);
            self.fuel = self.fuel.saturating_sub(cost / 3);
            self.ranges.push((atom, scope, range));
            range
        })
    }

    /// A side condition: whether `goal >= limit`.
    pub(super) fn shows(
        &mut self,
        goal: &Linear<'a>,
        limit: Z,
        step: &Step<'_, 'a>,
        scope: Scope<'a>,
    ) -> bool {
        self.least(goal, Aim { enough: limit, or_nothing: true, ..step.aim }, scope) >= limit
    }

    pub(super) fn shows_at_least(
        &mut self,
        exact: Term<'a>,
        limit: Z,
        step: &Step<'_, 'a>,
    ) -> bool {
        self.shows(&Linear::from(exact), limit, step, step.scope)
    }

    pub(super) fn shows_at_most(&mut self, exact: Term<'a>, limit: Z, step: &Step<'_, 'a>) -> bool {
        self.shows(&negated(exact), -limit, step, step.scope)
    }

    /// The facts that bound the atom on the side that the goal needs.
    fn usable_facts(&mut self, step: &mut Step<'_, 'a>) -> SmallVec<[Usable<'a>; 4]> {
        let mut usable = SmallVec::new();
        self.prover.any_fact(step.atom, step.scope, |(kind, term, fact)| {
            let scale = term.scale_of(step.atom);
            if scale == 0 || self.used_facts.iter().any(|used| std::ptr::eq(*used, fact)) {
                return false;
            }
            let helps = (scale > 0) == step.wants_lower();
            match kind {
                FactKind::NonNegative if helps => {
                    // A fact that settles the goal at once should not wait behind deep searches.
                    let at_once = self.eliminate(step, term, Aim { depth: 0, ..step.aim });
                    step.best = step.best.max(at_once);
                    if step.goal.addends.len() > 1 || term.addends().len() > 1 {
                        usable.push((kind, term, fact));
                    }
                }
                FactKind::NonZero => usable.push((kind, if helps { term } else { -term }, fact)),
                _ => {}
            }
            step.is_done()
        });
        usable
    }

    fn use_facts<'u>(
        &mut self,
        step: &mut Step<'_, 'a>,
        facts: impl Iterator<Item = &'u Usable<'a>>,
        aim: Aim,
    ) where
        'a: 'u,
    {
        for &(kind, term, fact) in facts {
            if step.is_done() {
                return;
            }
            self.used_facts.push(fact);
            // What is not zero and not negative is at least one.
            let is_non_zero = kind == FactKind::NonZero;
            let bound = self.eliminate(step, if is_non_zero { term.plus(-1) } else { term }, aim);
            if step.gains_from(bound) && (!is_non_zero || self.shows_at_least(term, Z::ZERO, step))
            {
                step.best = bound;
            }
            self.used_facts.pop();
        }
    }

    /// Bounds the goal with `fact >= 0`, in which the atom has a coefficient of the same sign:
    /// `a·goal = b·fact + rest >= rest`.
    pub(super) fn eliminate(&mut self, step: &Step<'_, 'a>, fact: Term<'a>, aim: Aim) -> Z {
        let (a, b) = (fact.scale_of(step.atom).abs(), step.scale.abs());
        let common = if a == 1 { a } else { gcd(a, b) };
        let (a, b) = (a.floor_div(common), b.floor_div(common));
        if a == 0 || a.max(b).magnitude() > 64 || u32::from(fact.summary.magnitude) > GOAL_MAGNITUDE
        {
            return Z::NEG_INFINITY;
        }
        let mut rest = step.goal.clone();
        rest.multiply(a);
        rest.add(fact, -b);
        let is_scaled =
            a != 1 && aim.enough != Z::INFINITY && aim.enough.magnitude() <= GOAL_MAGNITUDE;
        let enough = if is_scaled { (aim.enough - 1) * a + 1 } else { aim.enough };
        match self.least(&rest, Aim { enough, ..aim }, step.scope) {
            Z::NEG_INFINITY => Z::NEG_INFINITY,
            bound => bound.ceil_div(a),
        }
    }
}
