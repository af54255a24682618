//! The ranges that guards put on the terms in their tests.
//!
//! Behind `if (x + 1 < n)`, the term `x + 1` is below the greatest value of `n`. That is passed on
//! down to `x`, once, and kept with the guard. A walk then needs only to look its term up.

use chrec_ir::Predicate;
use smallvec::SmallVec;

use super::Walk;
use crate::algebra::{Op, Term, allowed_values};
use crate::guards::{Allowed, Content, Scope};
use crate::interval::Interval;
use crate::limits;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z};
use crate::translation::Test;

type Found<'a> = SmallVec<[Allowed<'a>; 4]>;

impl<'a> Walk<'a, '_> {
    /// Narrows the range of a term by the guards of the scope.
    pub(super) fn by_guards(
        &self,
        term: Term<'a>,
        mut range: Interval,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Interval {
        let (guards, leaves) = (&self.ranges.guards, term.summary.leaves);
        let (mut gaps, mut used) = (SmallVec::<[Interval; 2]>::new(), 0);
        for guard in scope.guards_since(term).take(self.budget.guards) {
            if guards.leaves_of(guard) & leaves != leaves {
                continue;
            }
            let content = guards.content(guard);
            for side in 0..2 {
                for allowed in self.allowed_on(content, guard.outer, side, leaves) {
                    let Some(values) = allowed.values_of(term) else { continue };
                    // A gap narrows a range only from its ends, so those come last.
                    if allowed.is_gap {
                        gaps.push(values);
                    } else if !range.within(values) {
                        range = range.meet_wrapped(values, sign, term.bits);
                    }
                }
            }
            used += 1;
            if used == limits::GUARDS_OF_TERM {
                break;
            }
        }
        gaps.iter().rev().fold(range, |range, &values| range.meet_wrapped(values, sign, term.bits))
    }

    /// What the guard allows on one side of its tests, if that may have these leaves.
    #[inline]
    fn allowed_on(
        &self,
        content: &Content<'a>,
        outer: Scope<'a>,
        side: usize,
        leaves: u64,
    ) -> &'a [Allowed<'a>] {
        let operand = |test: &Test<'a>| if side == 0 { test.lhs.term } else { test.rhs.term };
        if !content.tests.iter().any(|test| operand(test).summary.leaves & leaves == leaves) {
            return &[];
        }
        let known = &content.allowed[self.chain - 1][side];
        known.get().unwrap_or_else(|| self.find_allowed(content, outer, side))
    }

    fn find_allowed(
        &self,
        content: &Content<'a>,
        outer: Scope<'a>,
        side: usize,
    ) -> &'a [Allowed<'a>] {
        let (mut found, mut is_constant) = (Found::new(), true);
        for &test in content.tests {
            let test = if side == 0 { test } else { test.swapped() };
            // What differs from a variable can still be anything.
            let tells = test.predicate != Predicate::Ne || test.rhs.term.is_const();
            if tells && !test.lhs.term.is_const() {
                is_constant &= test.rhs.term.is_const();
                self.add_allowed(test, outer, &mut found);
            }
        }
        let found = &*self.ranges.algebra.arena.alloc_slice_copy(&found);
        for (chain, known) in (1..).zip(&content.allowed) {
            if is_constant || chain == self.chain {
                known[side].set(Some(found));
            }
        }
        found
    }

    /// Adds what a test allows of its left operand.
    fn add_allowed(&self, test: Test<'a>, outer: Scope<'a>, found: &mut Found<'a>) {
        let (ranges, is_equality) = (self.ranges, test.predicate.is_equality());
        for sign in test.readings().take(if is_equality { 1 } else { 2 }) {
            let other = match self.chain - 1 {
                chain if chain == 0 || test.rhs.term.is_const() => test.rhs.term.range,
                chain => Walk { chain, loop_bounds: None, ..Walk::new(ranges, limits::THOROUGH) }
                    .of_operand(test.rhs, sign, outer),
            };
            let predicate = test.predicate.with_signedness(sign == Signed);
            let values = allowed_values(predicate, other, test.lhs.term.bits);
            // Flags rule out the values from which the operand would have wrapped.
            if !is_equality && let Some(exact) = ranges.lift_by_flags(test.lhs, sign) {
                pass_down(exact, values, limits::IMPLIED_RANGES, found);
            }
            pass_down(test.lhs.term, values, limits::IMPLIED_RANGES, found);
            // `p < p + n` is about `n` alone.
            if !is_equality && test.lhs.term.summary.leaves & test.rhs.term.summary.leaves != 0 {
                let non_negative = Interval::new(0, Z::INFINITY);
                pass_down(ranges.slack(test, sign), non_negative, limits::IMPLIED_RANGES, found);
            }
        }
    }
}

impl<'a> Allowed<'a> {
    /// The values of a term that is this one, or a constant away from it.
    #[inline]
    fn values_of(&self, term: Term<'a>) -> Option<Interval> {
        match term.op {
            _ if self.term == term => Some(self.values),
            Op::Sum if self.term.bits == term.bits => {
                Some(self.values.shifted(term.constant_distance(self.term)?))
            }
            _ => None,
        }
    }
}

fn pass_down<'a>(term: Term<'a>, values: Interval, depth: u32, found: &mut Found<'a>) {
    if values.is_empty() || term.is_const() {
        return;
    }
    if term.bits != EXACT {
        let (span, largest) = (values.span(), Unsigned.max(term.bits));
        if span >= largest {
            return;
        }
        let passes_all = matches!(term.op, Op::Extend(_))
            || (matches!(term.op, Op::Sum) && matches!(term.sole_addend(), Some((_, Z::ONE))));
        if !passes_all {
            found.push(Allowed { term, values, is_gap: span + 1 == largest });
        }
    } else if matches!(term.op, Op::Product) {
        found.push(Allowed { term, values, is_gap: false });
    }
    if depth > 0 && !term.is_leaf() {
        term.implications(values, |operand, values| pass_down(operand, values, depth - 1, found));
    }
}
