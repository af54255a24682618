//! The ranges that guards put on the terms in their tests.

use chrec_ir::Predicate;
use smallvec::SmallVec;

use super::{Tier, Walk};
use crate::algebra::{Op, Term};
use crate::engine::Engine;
use crate::engine::condition::Test;
use crate::engine::facts::{Guard, Limit, Reach, Scope, allowed_values};
use crate::interval::{INFINITY, Interval};
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z};

/// How far below a tested term its range is passed on.
const DEPTH: u32 = 4;
/// How many guards on one term are used.
const MAX_GUARDS: usize = 10;

type Found<'a> = SmallVec<[Limit<'a>; 4]>;

impl<'a> Walk<'a, '_> {
    /// Narrows the range of a term by the guards of the scope.
    pub(super) fn by_guards(
        &self,
        term: Term<'a>,
        mut range: Interval,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Interval {
        let (engine, leaves) = (self.engine, term.summary.leaves);
        let mut gaps = SmallVec::<[Interval; 2]>::new();
        let guards =
            scope.guards_since(term).filter(|guard| engine.leaves_of(guard) & leaves == leaves);
        for guard in guards.take(MAX_GUARDS) {
            for limit in
                [0, 1].into_iter().flat_map(|side| engine.limits_on(guard, side, leaves, self.tier))
            {
                let values = match limit.term == term {
                    true => limit.values,
                    false
                        if term.op == Op::Sum
                            && limit.term.bits == term.bits
                            && let Some(offset) = term.constant_distance(limit.term) =>
                    {
                        limit.values.shifted(offset)
                    }
                    false => continue,
                };
                // A gap narrows a range only from its ends, so those come last.
                if limit.is_gap {
                    gaps.push(values);
                } else if !range.within(values) {
                    range = range.meet_wrapped(values, sign, term.bits);
                }
            }
        }
        gaps.iter().rev().fold(range, |range, &values| range.meet_wrapped(values, sign, term.bits))
    }
}

impl<'a> Engine<'a, '_> {
    /// The limits on one side of the guard's tests, if that may have these leaves.
    #[inline]
    fn limits_on(
        &self,
        guard: &Guard<'a>,
        side: usize,
        leaves: u64,
        tier: Tier,
    ) -> &'a [Limit<'a>] {
        let has_leaves =
            |test: &Test<'a>| [test.lhs, test.rhs][side].term.summary.leaves & leaves == leaves;
        if !self.tests_of(guard).iter().any(has_leaves) {
            return &[];
        }
        let known = &guard.limits[tier as usize][side];
        known.get().unwrap_or_else(|| {
            let limits = self.find_limits(guard, side, tier);
            known.set(Some(limits));
            limits
        })
    }

    fn find_limits(&self, guard: &Guard<'a>, side: usize, tier: Tier) -> &'a [Limit<'a>] {
        let tests =
            self.tests_of(guard).iter().map(|&test| if side == 0 { test } else { test.swapped() });
        let tests = tests.filter(|test| !test.lhs.term.is_const());
        let is_constant = tests.clone().all(|test| test.rhs.term.is_const());
        if tier == Tier::Guarded && is_constant {
            return self.limits_on(guard, side, 0, Tier::Plain);
        }
        let (mut found, scope) = (Found::new(), guard.outer.with_reach(Reach::Local).thoroughly());
        for test in tests.filter(|test| test.predicate != Predicate::Ne || test.rhs.term.is_const())
        {
            let is_equality = test.predicate.is_equality();
            for sign in test.readings().take(if is_equality { 1 } else { 2 }) {
                let other = match tier {
                    Tier::Plain => test.rhs.term.range,
                    Tier::Guarded => {
                        Walk::new(*self, Tier::Plain).of_operand(test.rhs, sign, scope)
                    }
                };
                let predicate = test.predicate.with_signedness(sign == Signed);
                let values = allowed_values(predicate, other, test.lhs.term.bits);
                // Flags rule out the values from which the operand would have wrapped.
                if !is_equality && let Some(exact) = self.lift_by_flags(test.lhs, sign) {
                    pass_down(exact, values, DEPTH, &mut found);
                }
                pass_down(test.lhs.term, values, DEPTH, &mut found);
                // `p < p + n` is about `n` alone.
                if !is_equality && test.lhs.term.summary.leaves & test.rhs.term.summary.leaves != 0
                {
                    pass_down(
                        self.slack(test, sign),
                        Interval::new(0, INFINITY),
                        DEPTH,
                        &mut found,
                    );
                }
            }
        }
        self.algebra.arena.alloc_slice_copy(&found)
    }
}

fn pass_down<'a>(term: Term<'a>, values: Interval, depth: u32, found: &mut Found<'a>) {
    if values.is_empty() || term.is_const() {
        return;
    }
    if term.bits == EXACT {
        found.extend((term.op == Op::Product).then_some(Limit { term, values, is_gap: false }));
    } else {
        let excluded = Unsigned.max(term.bits) - values.span();
        if excluded <= 0 {
            return;
        }
        let passes_all = matches!(term.op, Op::Extend(_))
            || (term.op == Op::Sum && matches!(term.sole_addend(), Some((_, Z::ONE))));
        if !passes_all {
            found.push(Limit { term, values, is_gap: excluded == 1 });
        }
    }
    if depth > 0 && !term.is_leaf() {
        term.implications(values, |operand, values| pass_down(operand, values, depth - 1, found));
    }
}
