//! Bounds exact terms, and decides tests, under the facts of a scope.
//!
//! The search is Fourier–Motzkin elimination on one inequality: it takes the goal's latest atom,
//! and removes it with a fact, with what the atom's definition says, or with its range. It is sound
//! wherever the leaves involved are not poison. Each question gets the same fuel, and nothing that
//! depends on fuel is remembered.

mod definitions;
mod multiples;
mod phis;
mod simplify;

use chrec_ir::Predicate;
use smallvec::SmallVec;

use crate::algebra::{Linear, Term};
use crate::engine::Engine;
use crate::engine::condition::{Condition, MAX_NESTING, Operand, Shape, Test};
use crate::engine::facts::{Effort, Fact, FactKind, Guard, Reach, Scope, allowed_values};
use crate::interval::{INFINITY, Interval, NEG_INFINITY};
use crate::number::{
    Signed, Signedness, Unsigned, Z, ceil_div, floor_div, gcd, magnitude, product,
};

/// How many goals may be expanded for a proof, for a best bound, and at a glance.
const PROOF_FUEL: u32 = 20;
const BOUND_FUEL: u32 = 16;
const GLANCE_FUEL: u32 = 3;
/// How many eliminations may follow one another.
const DEPTH: u32 = 6;
/// Goals and facts with larger coefficients are not combined, so that none can wrap.
const MAX_MAGNITUDE: u32 = 170;

impl<'a> Engine<'a, '_> {
    /// Whether an exact term is at least `limit`.
    pub(crate) fn is_at_least(
        &self,
        exact: Term<'a>,
        limit: impl Into<Z>,
        scope: Scope<'a>,
    ) -> bool {
        let limit = limit.into();
        exact.range.lo >= limit
            || (exact.range.hi >= limit && self.proves(Linear::from(exact), limit, scope))
    }

    /// Whether an exact term is at most `limit`.
    pub(crate) fn is_at_most(
        &self,
        exact: Term<'a>,
        limit: impl Into<Z>,
        scope: Scope<'a>,
    ) -> bool {
        let limit = limit.into();
        exact.range.hi <= limit
            || (exact.range.lo <= limit && self.proves(negated(exact), -limit, scope))
    }

    /// Whether an exact term lies in the interval.
    pub(crate) fn is_within(&self, exact: Term<'a>, interval: Interval, scope: Scope<'a>) -> bool {
        exact.range.within(interval)
            || match needs_search(&Linear::from(exact)) {
                true => {
                    self.is_at_least(exact, interval.lo, scope)
                        && self.is_at_most(exact, interval.hi, scope)
                }
                false => self.range_in(exact, Unsigned, scope).within(interval),
            }
    }

    pub(crate) fn lower_bound(&self, exact: Term<'a>, scope: Scope<'a>) -> Z {
        Prover::new(*self, BOUND_FUEL).least(&Linear::from(exact), Aim::best(), scope)
    }

    pub(crate) fn upper_bound(&self, exact: Term<'a>, scope: Scope<'a>) -> Z {
        -Prover::new(*self, BOUND_FUEL).least(&negated(exact), Aim::best(), scope)
    }

    /// The values that an exact term can have in the scope.
    pub(crate) fn bounds(&self, exact: Term<'a>, scope: Scope<'a>) -> Interval {
        match needs_search(&Linear::from(exact)) {
            true => Interval::new(self.lower_bound(exact, scope), self.upper_bound(exact, scope)),
            false => self.range_in(exact, Unsigned, scope),
        }
    }

    /// The values that a term can have in the scope, when read in the given way.
    pub(crate) fn interval_in(
        &self,
        term: Term<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Interval {
        self.bounds(term.lift(sign), scope).clamped(term.interval(sign))
    }

    fn proves(&self, goal: Linear<'a>, limit: Z, scope: Scope<'a>) -> bool {
        let aim = Aim { enough: limit, or_nothing: true, depth: DEPTH };
        match scope.effort {
            Effort::Glance => Prover::new(*self, GLANCE_FUEL).least(&goal, aim, scope) >= limit,
            Effort::Thorough => {
                Prover::new(*self, PROOF_FUEL).least(&goal, aim, scope) >= limit
                    || self.proves_on_each_path(&goal, aim, scope)
            }
        }
    }

    pub(crate) fn passes(&self, test: Test<'a>, scope: Scope<'a>) -> bool {
        let (lhs, rhs) = (test.lhs.term, test.rhs.term);
        if lhs == rhs {
            return !test.is_strict();
        }
        if let Some(truth) = self.decide_by_ranges(test, scope) {
            return truth == Some(true);
        }
        if scope.effort == Effort::Glance && !self.is_mentioned(test, scope) {
            return test.to_term().is(1);
        }
        let slack = |sign| self.slack(test, sign);
        match test.predicate {
            // Guards that make two terms equal are close by, or there are none.
            Predicate::Eq => test.readings().any(|sign| {
                self.is_within(slack(sign), Interval::point(Z::ZERO), scope.at_a_glance())
            }),
            Predicate::Ne => self.differ(test, scope),
            _ => test.readings().any(|sign| self.is_at_least(slack(sign), 0, scope)),
        }
    }

    /// Only the reading that the operands' flags favour gets a thorough search, since that can
    /// turn to the other.
    fn differ(&self, test: Test<'a>, scope: Scope<'a>) -> bool {
        let (lhs, rhs) = (test.lhs.term, test.rhs.term);
        let is_signed = |side: Operand<'a>| {
            side.value.is_some_and(|value| self.prefers_reading(value, Signed))
                || self.lift_by_flags(side, Signed).is_some()
        };
        let sign = if is_signed(test.lhs) || is_signed(test.rhs) { Signed } else { Unsigned };
        let distance = |sign| self.slack(test, sign).plus(1);
        self.is_non_zero(distance(sign), scope)
            || (distance(sign.other()) != distance(sign)
                && self.is_non_zero(distance(sign.other()), scope.at_a_glance()))
            || (!lhs.is_const()
                && !rhs.is_const()
                && !self
                    .range_in(lhs - rhs, Unsigned, scope)
                    .overlaps_wrapped(Interval::point(Z::ZERO), lhs.bits))
    }

    /// For a test of which ranges tell all that can be known, its outcome if they decide it.
    fn decide_by_ranges(&self, test: Test<'a>, scope: Scope<'a>) -> Option<Option<bool>> {
        let Test { predicate, lhs, rhs, .. } = test
            .against_constant()
            .filter(|test| !test.relates() && !test.lhs.term.summary.has_iteration)?;
        let (bits, sign) = (lhs.term.bits, Signedness::of(predicate));
        let range = self.operand_range(lhs, sign, scope);
        let excludes = |predicate| {
            !range.overlaps_wrapped(allowed_values(predicate, rhs.term.range, bits), bits)
        };
        Some(if excludes(predicate.negated()) {
            Some(true)
        } else {
            excludes(predicate).then_some(false)
        })
    }

    /// Whether close guards speak of every leaf that is on one side of the test only.
    fn is_mentioned(&self, test: Test<'a>, scope: Scope<'a>) -> bool {
        let leaves = test.lhs.term.summary.leaves ^ test.rhs.term.summary.leaves;
        scope.guards().fold(leaves, |left, guard| left & !self.leaves_of(guard)) == 0
    }

    fn is_non_zero(&self, exact: Term<'a>, scope: Scope<'a>) -> bool {
        let stated = |(kind, term, _): (FactKind, Term<'a>, _)| {
            kind == FactKind::NonZero && (term == exact || term == -exact)
        };
        self.any_fact(exact, scope, stated)
            || self.is_at_least(exact, 1, scope)
            || self.is_at_most(exact, -1, scope)
    }

    pub(crate) fn holds(&self, condition: Condition<'a>, scope: Scope<'a>) -> bool {
        self.holds_within(condition, scope, MAX_NESTING / 2)
    }

    fn holds_within(&self, condition: Condition<'a>, scope: Scope<'a>, nesting: u32) -> bool {
        match self.shape(condition) {
            Shape::Constant(truth) => truth,
            Shape::Test(test) => self.passes(test, scope),
            Shape::Junction(_) if nesting == 0 => false,
            Shape::Junction(junction) => {
                // Each part matters only if those before it have not decided.
                let mut scope = scope;
                for part in junction.parts {
                    if self.holds_within(part, scope, nesting - 1) != junction.needs_all {
                        return !junction.needs_all;
                    }
                    scope = self
                        .supposing(scope, if junction.needs_all { part } else { part.negated() });
                }
                junction.needs_all
            }
        }
    }

    pub(crate) fn decide(&self, condition: Condition<'a>, scope: Scope<'a>) -> Option<bool> {
        if let Shape::Test(test) = self.shape(condition)
            && let Some(truth) = self.decide_by_ranges(test, scope)
        {
            return truth;
        }
        [true, false]
            .into_iter()
            .find(|&truth| self.holds(if truth { condition } else { condition.negated() }, scope))
    }

    /// Calls `visit`, until it returns true, on the facts of a scope that may relate the term to
    /// others, closest first.
    #[inline]
    fn any_fact(
        &self,
        term: Term<'a>,
        scope: Scope<'a>,
        mut visit: impl FnMut(Usable<'a>) -> bool,
    ) -> bool {
        // Resolving a fact changes its leaves.
        let (resolves, leaves) = (scope.reach == Reach::Resolved, term.summary.leaves);
        for guard in scope.guards_since(term) {
            if !resolves && (self.leaves_of(guard) & leaves != leaves || !self.relates(guard)) {
                continue;
            }
            for fact in self.facts_of(guard) {
                if visit((fact.kind, fact.term, fact))
                    || (resolves
                        && fact.term.summary.has_header_phi
                        && visit((fact.kind, self.resolved_fact(fact, guard), fact)))
                {
                    return true;
                }
            }
        }
        false
    }

    fn resolved_fact(&self, fact: &Fact<'a>, guard: &Guard<'a>) -> Term<'a> {
        let resolved = fact.resolved.get().unwrap_or_else(|| self.resolve(fact.term, guard.outer));
        fact.resolved.set(Some(resolved));
        resolved
    }
}

/// Whether more can be known of a sum than the ranges of its atoms tell.
#[inline]
fn needs_search(goal: &Linear<'_>) -> bool {
    match goal.addends[..] {
        [] => false,
        [(atom, _)] => atom.summary.relates || atom.summary.has_iteration,
        _ => true,
    }
}

fn negated(exact: Term<'_>) -> Linear<'_> {
    let mut goal = Linear::new(Z::ZERO, exact.bits);
    goal.add(exact, Z::MINUS_ONE);
    goal
}

/// A fact, with its term in the form that the search uses.
type Usable<'a> = (FactKind, Term<'a>, &'a Fact<'a>);

/// When a search may stop.
#[derive(Clone, Copy)]
struct Aim {
    /// A lower bound that need not be improved on.
    enough: Z,
    /// Anything less is of no use.
    or_nothing: bool,
    depth: u32,
}

impl Aim {
    fn best() -> Self {
        Self { enough: INFINITY, or_nothing: false, depth: DEPTH }
    }

    fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }
}

struct Prover<'a, 'e> {
    engine: Engine<'a, 'e>,
    fuel: u32,
    /// The facts used on the way to the current goal, and the atoms unfolded, to avoid circles.
    used_facts: SmallVec<[&'a Fact<'a>; DEPTH as usize]>,
    unfolded: SmallVec<[Term<'a>; DEPTH as usize]>,
    ranges: SmallVec<[(Term<'a>, Scope<'a>, Interval); 4]>,
}

/// A goal, the atom to remove from it, and the best lower bound so far.
struct Step<'g, 'a> {
    goal: &'g Linear<'a>,
    atom: Term<'a>,
    scale: Z,
    /// The aim for what is left once the atom is removed.
    aim: Aim,
    scope: Scope<'a>,
    best: Z,
}

impl<'a> Step<'_, 'a> {
    fn is_done(&self) -> bool {
        self.best >= self.aim.enough
    }

    /// Whether the goal is helped by a lower bound on the atom, rather than an upper one.
    fn wants_lower(&self) -> bool {
        self.scale > 0
    }

    /// Whether a bound is worth the proof of its side conditions.
    fn gains_from(&self, bound: Z) -> bool {
        bound > self.best && (bound >= self.aim.enough || !self.aim.or_nothing)
    }

    /// The goal with an exact term in the atom's place.
    fn replaced(&self, with: Term<'a>) -> Linear<'a> {
        let mut goal = self.goal.clone();
        goal.add_atom(self.atom, -self.scale);
        goal.add_product(with, self.scale);
        goal
    }
}

impl<'a, 'e> Prover<'a, 'e> {
    fn new(engine: Engine<'a, 'e>, fuel: u32) -> Self {
        Self {
            engine,
            fuel,
            used_facts: SmallVec::new(),
            unfolded: SmallVec::new(),
            ranges: SmallVec::new(),
        }
    }

    /// A lower bound of the goal.
    fn least(&mut self, goal: &Linear<'a>, aim: Aim, scope: Scope<'a>) -> Z {
        let range = goal.range();
        let is_hopeless = aim.or_nothing && range.hi < aim.enough;
        let aim = Aim { enough: aim.enough.min(range.hi), ..aim };
        let latest = goal.addends.iter().max_by_key(|(atom, _)| atom.order());
        let Some(&(atom, scale)) = latest.filter(|_| range.lo < aim.enough && !is_hopeless) else {
            return range.lo;
        };
        if aim.depth == 0 || self.fuel == 0 || goal.magnitude() > MAX_MAGNITUDE {
            return range.lo;
        }
        if !needs_search(goal) {
            return self.range_of(goal, scope).lo;
        }
        self.fuel -= 1;
        let mut step = Step { goal, atom, scale, aim: aim.deeper(), scope, best: range.lo };
        let facts = self.usable_facts(&mut step);
        if step.is_done() {
            return step.best;
        }
        let range = self.range_of(goal, scope);
        step.best = step.best.max(range.lo);
        if step.best >= range.hi || (aim.or_nothing && range.hi < aim.enough) {
            return step.best;
        }
        // A fact that brings in a later atom undoes the progress so far, so it gets a short turn, last.
        let leads_back = |&&(_, term, _): &&Usable<'a>| term.summary.age > atom.summary.age;
        self.use_facts(&mut step, facts.iter().filter(|fact| !leads_back(fact)), aim.deeper());
        if !step.is_done() && !self.unfolded.contains(&atom) {
            self.unfolded.push(atom);
            self.use_definition(&mut step);
            self.unfolded.pop();
        }
        let own = self.range_of_atom(atom, scope).scaled(scale).lo;
        if !step.is_done() && goal.addends.len() > 1 && own > NEG_INFINITY {
            let mut rest = goal.clone();
            rest.add_atom(atom, -scale);
            rest.constant += own;
            step.best = step.best.max(self.least(&rest, aim, scope));
        }
        let short = Aim { depth: step.aim.depth.min(if aim.or_nothing { 2 } else { 1 }), ..aim };
        self.use_facts(&mut step, facts.iter().filter(leads_back), short);
        step.best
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
            let (range, cost) = self.engine.range_and_cost(atom, Unsigned, scope);
            self.fuel = self.fuel.saturating_sub(cost / 3);
            self.ranges.push((atom, scope, range));
            range
        })
    }

    /// A side condition: whether `goal >= limit`.
    fn shows(
        &mut self,
        goal: &Linear<'a>,
        limit: Z,
        step: &Step<'_, 'a>,
        scope: Scope<'a>,
    ) -> bool {
        self.least(goal, Aim { enough: limit, or_nothing: true, ..step.aim }, scope) >= limit
    }

    fn shows_at_least(&mut self, exact: Term<'a>, limit: Z, step: &Step<'_, 'a>) -> bool {
        self.shows(&Linear::from(exact), limit, step, step.scope)
    }

    fn shows_at_most(&mut self, exact: Term<'a>, limit: Z, step: &Step<'_, 'a>) -> bool {
        self.shows(&negated(exact), -limit, step, step.scope)
    }

    /// The facts that bound the atom on the side that the goal needs.
    fn usable_facts(&mut self, step: &mut Step<'_, 'a>) -> SmallVec<[Usable<'a>; 4]> {
        let mut usable = SmallVec::new();
        let engine = self.engine;
        engine.any_fact(step.atom, step.scope, |(kind, term, fact)| {
            let scale = term.scale_of(step.atom);
            let helps = (scale > 0) == step.wants_lower();
            match kind {
                _ if scale == 0 || self.used_facts.iter().any(|used| std::ptr::eq(*used, fact)) => {
                }
                FactKind::NonNegative if helps => {
                    // A fact that settles the goal at once should not wait behind deep searches.
                    step.best =
                        step.best.max(self.eliminate(step, term, Aim { depth: 0, ..step.aim }));
                    let leaves_more = step.goal.addends.len() > 1 || term.addends().len() > 1;
                    usable.extend(leaves_more.then_some((kind, term, fact)));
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
            let bound = self.eliminate(
                step,
                if kind == FactKind::NonZero { term.plus(-1) } else { term },
                aim,
            );
            if step.gains_from(bound)
                && (kind != FactKind::NonZero || self.shows_at_least(term, Z::ZERO, step))
            {
                step.best = bound;
            }
            self.used_facts.pop();
        }
    }

    /// Bounds the goal with `fact >= 0`, in which the atom has a coefficient of the same sign:
    /// `a·goal = b·fact + rest >= rest`.
    fn eliminate(&mut self, step: &Step<'_, 'a>, fact: Term<'a>, aim: Aim) -> Z {
        let (a, b) = (fact.scale_of(step.atom).abs(), step.scale.abs());
        let common = if a == 1 { a } else { gcd(a, b) };
        let (a, b) =
            if common == 1 { (a, b) } else { (floor_div(a, common), floor_div(b, common)) };
        if a == 0 || magnitude(a.max(b)) > 64 || u32::from(fact.summary.magnitude) > MAX_MAGNITUDE {
            return NEG_INFINITY;
        }
        let mut rest = step.goal.clone();
        rest.multiply(a);
        rest.add(fact, -b);
        let enough = if magnitude(aim.enough) > MAX_MAGNITUDE {
            aim.enough
        } else {
            product(aim.enough - 1, a) + 1
        };
        match self.least(&rest, Aim { enough, ..aim }, step.scope) {
            bound if bound <= NEG_INFINITY => NEG_INFINITY,
            bound => ceil_div(bound, a),
        }
    }
}
