//! The fourth layer: decides tests, and bounds exact terms, under the guards of a scope.
//!
//! ```text
//! if (i < n && n <= len)
//!     assert(i < len);
//! ```
//!
//! No range shows the assertion, since each of the three can be almost anything. But the guards say
//! `n - i - 1 >= 0` and `len - n >= 0`, and their sum is `len - i - 1 >= 0`. The search for such a
//! sum is in [`search`]. Ranges are tried first, since they settle most of what can be settled.
//!
//! "No" always means "not shown". A proof is sound wherever the leaves involved are not poison. Each
//! question gets the fuel of its [`Budget`] afresh, and nothing that depends on fuel is remembered.

mod definitions;
mod multiples;
mod phis;
mod search;
mod simplify;

use chrec_ir::Predicate;
use chrec_loops::Loop;

use self::search::{Aim, Search, Usable, negated};
use crate::algebra::{Linear, Op, Term, Terms, allowed_values};
use crate::guards::{Fact, FactKind, Guard, Guards, Scope};
use crate::interval::Interval;
use crate::limits::{self, Budget};
use crate::number::{Signed, Signedness, Unsigned, Z};
use crate::ranges::{LoopBounds, Ranges};
use crate::remembered::once;
use crate::translation::{Condition, Operand, Shape, Test, above_translator};

/// What the solutions of loops add to proofs. Those are themselves found by a prover that lacks it.
pub(crate) trait LoopLemmas<'a>: LoopBounds {
    /// A term that the loop's iteration number never exceeds.
    fn symbolic_last_iteration(&self, lp: Loop) -> Option<Term<'a>>;

    /// The term with the loop's phis in terms of its iteration number, as far as they can be.
    fn evolved(&self, term: Term<'a>, lp: Loop) -> Term<'a>;

    /// The term with the phis of all loops so, as they are in the scope.
    fn resolved(&self, term: Term<'a>, scope: Scope<'a>) -> Term<'a>;
}

/// Proves things.
#[derive(Clone, Copy)]
pub(crate) struct Prover<'a, 'e> {
    pub(crate) ranges: Ranges<'a, 'e>,
    lemmas: Option<&'e dyn LoopLemmas<'a>>,
    /// Guards speak of phis. For questions about iteration numbers, this restates them.
    restater: Option<&'e dyn LoopLemmas<'a>>,
    /// The scope may hold relations, which say more of a single leaf than its range does.
    is_relating: bool,
}
above_translator!(Prover, ranges);

impl<'a, 'e> Prover<'a, 'e> {
    #[inline]
    pub(crate) fn new(ranges: Ranges<'a, 'e>) -> Self {
        Self { ranges, lemmas: None, restater: None, is_relating: false }
    }

    #[inline]
    pub(crate) fn with_budget(&self, budget: &'static Budget) -> Self {
        Self { ranges: Ranges { budget, ..self.ranges }, ..*self }
    }

    #[inline]
    pub(crate) fn with_lemmas(&self, lemmas: &'e dyn LoopLemmas<'a>) -> Self {
        let ranges = Ranges { loop_bounds: Some(lemmas), ..self.ranges };
        Self { ranges, lemmas: Some(lemmas), ..*self }
    }

    /// The prover for a scope to which relations have been added.
    pub(crate) fn relating(&self) -> Self {
        Self { is_relating: true, ..self.with_budget(limits::RELATING) }
    }

    /// Whether more can be known of a sum than the ranges of its atoms tell.
    #[inline]
    fn needs_search(&self, mut addends: impl Iterator<Item = (Term<'a>, Z)>) -> bool {
        let Some((atom, _)) = addends.next() else { return false };
        atom.summary.relates
            || atom.summary.has_iteration
            || self.is_relating
            || addends.next().is_some()
    }

    /// The prover for a question about these terms, which may have iteration numbers in them.
    pub(crate) fn about(&self, terms: &[Term<'a>]) -> Self {
        let is_evolved = terms.iter().any(|term| term.summary.has_iteration);
        Self { restater: self.lemmas.filter(|_| is_evolved), ..*self }
    }

    #[inline]
    pub(crate) fn guards(&self) -> &Guards<'a, 'e> {
        &self.ranges.guards
    }

    #[inline]
    fn budget(&self) -> &'static Budget {
        self.ranges.budget
    }

    /// Whether an exact term is at least `limit`.
    #[inline]
    pub(crate) fn is_at_least(
        &self,
        exact: Term<'a>,
        limit: impl Into<Z>,
        scope: Scope<'a>,
    ) -> bool {
        let limit = limit.into();
        exact.range.lo >= limit
            || (exact.range.hi >= limit && self.proves(&Linear::from(exact), limit, scope))
    }

    /// Whether an exact term is at most `limit`.
    #[inline]
    pub(crate) fn is_at_most(
        &self,
        exact: Term<'a>,
        limit: impl Into<Z>,
        scope: Scope<'a>,
    ) -> bool {
        let limit = limit.into();
        exact.range.hi <= limit
            || (exact.range.lo <= limit && self.proves(&negated(exact), -limit, scope))
    }

    /// Whether an exact term lies in the interval.
    pub(crate) fn is_within(&self, exact: Term<'a>, interval: Interval, scope: Scope<'a>) -> bool {
        if exact.range.within(interval) {
            return true;
        }
        if !self.needs_search(exact.addends()) {
            return self.ranges.of(exact, Unsigned, scope).within(interval);
        }
        self.is_at_least(exact, interval.lo, scope) && self.is_at_most(exact, interval.hi, scope)
    }

    pub(crate) fn lower_bound(&self, exact: Term<'a>, scope: Scope<'a>) -> Z {
        if !self.needs_search(exact.addends()) {
            return self.ranges.of(exact, Unsigned, scope).lo;
        }
        Search::new(self, self.budget().bound_fuel).least(&Linear::from(exact), Aim::BEST, scope)
    }

    pub(crate) fn upper_bound(&self, exact: Term<'a>, scope: Scope<'a>) -> Z {
        if !self.needs_search(exact.addends()) {
            return self.ranges.of(exact, Unsigned, scope).hi;
        }
        -Search::new(self, self.budget().bound_fuel).least(&negated(exact), Aim::BEST, scope)
    }

    /// The values that an exact term can have in the scope.
    pub(crate) fn bounds(&self, exact: Term<'a>, scope: Scope<'a>) -> Interval {
        if !self.needs_search(exact.addends()) {
            return self.ranges.of(exact, Unsigned, scope);
        }
        Interval::new(self.lower_bound(exact, scope), self.upper_bound(exact, scope))
    }

    /// Whether `goal >= limit`.
    fn proves(&self, goal: &Linear<'a>, limit: Z, scope: Scope<'a>) -> bool {
        let aim = Aim::at_least(limit);
        Search::new(self, self.budget().proof_fuel).least(goal, aim, scope) >= limit
            || (self.budget().follows_phis && self.proves_on_each_path(goal, aim, scope))
    }

    /// Whether the test is sure to be true.
    pub(crate) fn passes(&self, test: Test<'a>, scope: Scope<'a>) -> bool {
        if test.lhs.term == test.rhs.term {
            return !test.is_strict();
        }
        if let Some(truth) = self.decide_by_ranges(test, scope) {
            return truth == Some(true);
        }
        if !self.budget().follows_phis && !self.is_mentioned(test, scope) {
            return test.to_term().is(1);
        }
        let slack = |sign| self.slack(test, sign);
        let source = |side: Operand<'a>| side.term.as_extension().map(|(narrow, _)| narrow);
        match test.predicate {
            // Two different extensions of one number.
            Predicate::Eq
                if let Some(narrow) = source(test.lhs)
                    && source(test.rhs) == Some(narrow) =>
            {
                self.is_at_least(narrow.lift(Signed), 0, scope)
            }
            // Guards that make two terms equal are close by, or there are none.
            Predicate::Eq => test.readings().any(|sign| {
                let zero = Interval::point(Z::ZERO);
                self.with_budget(limits::GLANCE).is_within(slack(sign), zero, scope)
            }),
            Predicate::Ne => self.differ(test, scope),
            _ => test.readings().any(|sign| self.is_at_least(slack(sign), 0, scope)),
        }
    }

    /// Only the reading that the operands' flags favour gets the whole budget, since a search can
    /// turn to the other.
    fn differ(&self, test: Test<'a>, scope: Scope<'a>) -> bool {
        let (lhs, rhs) = (test.lhs.term, test.rhs.term);
        let is_signed = |side: Operand<'a>| {
            side.value.is_some_and(|value| self.prefers_reading(value, Signed))
                || self.lift_by_flags(side, Signed).is_some()
        };
        let sign = if is_signed(test.lhs) || is_signed(test.rhs) { Signed } else { Unsigned };
        let distance = |sign| self.slack(test, sign).plus(1);
        if self.is_non_zero(distance(sign), scope) {
            return true;
        }
        let other = distance(sign.other());
        if other != distance(sign) && self.with_budget(limits::GLANCE).is_non_zero(other, scope) {
            return true;
        }
        let may_be_zero =
            |range: Interval| range.overlaps_wrapped(Interval::point(Z::ZERO), lhs.bits);
        !lhs.is_const()
            && !rhs.is_const()
            && !may_be_zero(self.ranges.of(lhs - rhs, Unsigned, scope))
    }

    /// For a test of which ranges tell all that can be known, its outcome if they decide it.
    fn decide_by_ranges(&self, test: Test<'a>, scope: Scope<'a>) -> Option<Option<bool>> {
        let test @ Test { predicate, lhs, rhs, .. } = test.against_constant()?;
        if test.relates() || lhs.term.summary.has_iteration || self.is_relating {
            return None;
        }
        let bits = lhs.term.bits;
        let range = self.ranges.of_operand(lhs, Signedness::of(predicate), scope);
        let excludes = |predicate| {
            !range.overlaps_wrapped(allowed_values(predicate, rhs.term.range, bits), bits)
        };
        Some(if excludes(predicate.negated()) {
            Some(true)
        } else {
            excludes(predicate).then_some(false)
        })
    }

    /// Whether guards speak of every leaf that is on one side of the test only.
    fn is_mentioned(&self, test: Test<'a>, scope: Scope<'a>) -> bool {
        let leaves = test.lhs.term.summary.leaves ^ test.rhs.term.summary.leaves;
        let guards = scope.guards().take(self.budget().guards);
        guards.fold(leaves, |left, guard| left & !self.guards().leaves_of(guard)) == 0
    }

    fn is_non_zero(&self, exact: Term<'a>, scope: Scope<'a>) -> bool {
        let stated = |(kind, term, _): Usable<'a>| {
            kind == FactKind::NonZero && (term == exact || term == -exact)
        };
        self.any_fact(exact, scope, stated)
            || self.is_at_least(exact, 1, scope)
            || self.is_at_most(exact, -1, scope)
    }

    /// Whether the condition is sure to be true.
    pub(crate) fn holds(&self, condition: Condition<'a>, scope: Scope<'a>) -> bool {
        self.holds_within(condition, scope, limits::NESTING / 2)
    }

    fn holds_within(&self, condition: Condition<'a>, mut scope: Scope<'a>, nesting: u32) -> bool {
        let junction = match self.shape(condition) {
            Shape::Constant(truth) => return truth,
            Shape::Test(test) => return self.passes(test, scope),
            Shape::Junction(_) if nesting == 0 => return false,
            Shape::Junction(junction) => junction,
        };
        // Each part matters only if those before it have not decided.
        for part in junction.parts {
            if self.holds_within(part, scope, nesting - 1) != junction.needs_all {
                return !junction.needs_all;
            }
            let undecided = if junction.needs_all { part } else { part.negated() };
            scope = self.guards().supposing(scope, undecided);
        }
        junction.needs_all
    }

    /// What the condition is sure to be.
    pub(crate) fn decide(&self, condition: Condition<'a>, scope: Scope<'a>) -> Option<bool> {
        if let Shape::Test(test) = self.shape(condition)
            && let Some(truth) = self.decide_by_ranges(test, scope)
        {
            return truth;
        }
        if self.holds(condition, scope) {
            return Some(true);
        }
        self.holds(condition.negated(), scope).then_some(false)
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
        let (guards, leaves) = (self.guards(), term.summary.leaves);
        for guard in scope.guards_since(term).take(self.budget().guards) {
            // To restate a fact changes its leaves.
            if self.restater.is_none()
                && (guards.leaves_of(guard) & leaves != leaves || !guards.relates(guard))
            {
                continue;
            }
            for fact in guards.facts_of(guard) {
                let forms = [Some(fact.term), self.opened(fact, guard), self.restated(fact, guard)];
                if forms.into_iter().flatten().any(|term| visit((fact.kind, term, fact))) {
                    return true;
                }
            }
        }
        false
    }

    /// `2·i + 1 < n` says nothing of `i` until the sum is known not to wrap.
    #[inline]
    fn opened(&self, fact: &Fact<'a>, guard: &Guard<'a>) -> Option<Term<'a>> {
        let is_stuck =
            |atom: &Term<'a>| atom.as_extension().is_some_and(|(narrow, _)| narrow.op == Op::Sum);
        if !self.budget().follows_paths || !fact.term.operands.iter().any(is_stuck) {
            return None;
        }
        let ranges = Ranges { budget: limits::THOROUGH, loop_bounds: None, ..self.ranges };
        let open = |atom: Term<'a>| match atom.as_extension() {
            Some((narrow, sign)) if is_stuck(&atom) => {
                let (exact, limits) =
                    (narrow.unwrapped(sign), Interval::of_type(sign, narrow.bits));
                if ranges.of(exact, sign, guard.outer).within(limits) { exact } else { atom }
            }
            _ => atom,
        };
        let opened = || {
            fact.term
                .with_operands(&fact.term.operands.iter().copied().map(open).collect::<Terms<'a>>())
        };
        Some(once(&fact.opened, opened)).filter(|&opened| opened != fact.term)
    }

    #[inline]
    fn restated(&self, fact: &Fact<'a>, guard: &Guard<'a>) -> Option<Term<'a>> {
        let restater = self.restater.filter(|_| fact.term.summary.has_header_phi)?;
        Some(once(&fact.resolved, || restater.resolved(fact.term, guard.outer)))
    }
}
