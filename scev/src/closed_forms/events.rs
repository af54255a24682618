//! Phis that react to a condition, whose first occurrence the count solvers can find.
//!
//! ```text
//! for (i = 0; ; i++) found |= i == m;
//! ```
//!
//! The condition first holds in iteration `m`, just as an exit on it would. So `found` is `m < k`.

use chrec_ir::Predicate;

use super::ClosedForms;
use crate::algebra::{COUNTER_BITS, Op, Term};
use crate::counts::ExitCount;
use crate::number::{Signed, Unsigned, Z};
use crate::recurrences::Phi;

/// When a condition that does not depend on the phi first holds.
struct Event<'a> {
    first: ExitCount<'a>,
    /// The iteration, as wide as the counter.
    when: Term<'a>,
    /// Whether that was before the current iteration.
    has_passed: Term<'a>,
}

impl<'a> ClosedForms<'a, '_> {
    fn event(&self, phi: &Phi<'a, '_>, condition: Term<'a>) -> Option<Event<'a>> {
        if condition.mentions(phi.leaf) {
            return None;
        }
        let first = self.counts.first_occurrence(condition, phi.lp)?;
        let when = (first.count.bits <= COUNTER_BITS).then(|| first.count.zext(COUNTER_BITS))?;
        Some(Event {
            first,
            when,
            has_passed: first.taken_if.and_then(when.compare(Unsigned.less(), phi.counter())),
        })
    }

    /// The same, for an equality that holds at most once because its sides draw apart for good.
    fn unique_event(&self, phi: &Phi<'a, '_>, condition: Term<'a>) -> Option<Event<'a>> {
        let [a, b] = condition.operands_of(Op::Compare(Predicate::Eq))?;
        let draws_apart = |sign| {
            let gap = self.recurrences().affine(a.lift(sign) - b.lift(sign), phi.lp);
            gap.is_some_and(|gap| !gap.step.range.contains(Z::ZERO))
        };
        if draws_apart(Unsigned) || draws_apart(Signed) { self.event(phi, condition) } else { None }
    }

    /// In how many of the iterations before the current one the condition held.
    pub(super) fn occurrences(&self, phi: &Phi<'a, '_>, condition: Term<'a>) -> Option<Term<'a>> {
        let k = phi.counter();
        let direct = |condition| match self.unique_event(phi, condition) {
            Some(event) => Some(event.has_passed.zext(COUNTER_BITS)),
            None => {
                let event = self.event(phi, condition).filter(|event| event.first.persists)?;
                Some(event.has_passed.select(k - event.when, k.like(0)))
            }
        };
        // A condition that holds at first and then never again is the negation of one that persists.
        let from_start = |event: Event<'a>| event.first.taken_if.is(1) || event.when.is(0);
        let inverse =
            || self.event(phi, !condition).is_some_and(from_start).then(|| direct(!condition))?;
        inverse().map(|misses| k - misses).or_else(|| direct(condition))
    }

    /// `x = (k == h ? value : x) + stride`.
    pub(super) fn reset(&self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let is_choice = |&(atom, scale): &(Term<'a>, Z)| {
            atom.op == Op::Select && scale == 1 && atom.mentions(phi.leaf)
        };
        let (choice, _) = phi.next.addends().find(is_choice)?;
        let [condition, yes, no] = choice.operands_of(Op::Select)?;
        let (condition, fresh, kept) =
            if no.mentions(phi.leaf) { (condition, yes, no) } else { (!condition, no, yes) };
        let (fresh, stride) =
            (self.closed(phi, phi.next - choice + fresh)?, phi.next - choice + kept - phi.leaf);
        if !phi.is_invariant(stride) {
            return None;
        }
        let event = self.unique_event(phi, condition)?;
        let since = phi.k() - event.when.zext(phi.leaf.bits).plus(1);
        let after = fresh.at_iteration(phi.lp, event.when)? + stride * since;
        Some(event.has_passed.select(after, phi.start + stride * phi.k()))
    }

    /// `flag |= condition`, `flag &= condition` and `mask |= 1 << i`.
    pub(super) fn accumulated_bits(&self, phi: &Phi<'a, '_>) -> Option<Term<'a>> {
        let x = phi.leaf;
        let other = |[a, b]: [Term<'a>; 2]| if a == x { Some(b) } else { (b == x).then_some(a) };
        let has_held = |condition| Some(self.event(phi, condition)?.has_passed);
        if let Some(bits) = phi.next.operands_of(Op::Or).and_then(other) {
            let added = match (bits.operands_of(Op::Pow2), bits.as_extension()) {
                // Distinct powers of two share no bit, so their sum is their union.
                (Some([exponent]), _) => self.sum_of_powers(phi, exponent)?,
                (_, Some((flag, sign))) if flag.bits == 1 => {
                    has_held(flag)?.resize(sign, bits.bits)
                }
                _ => has_held(Some(bits).filter(|bits| bits.bits == 1)?)?,
            };
            return Some(phi.start.or(added));
        }
        if let Some(flag) =
            phi.next.operands_of(Op::And).and_then(other).filter(|flag| flag.bits == 1)
        {
            return Some(phi.start.and(!has_held(!flag)?));
        }
        // `x = condition ? value : x`
        let [condition, yes, no] = phi.next.operands_of(Op::Select)?;
        let (condition, value, kept) =
            if no == x { (condition, yes, no) } else { (!condition, no, yes) };
        if kept != x || !phi.is_invariant(value) {
            return None;
        }
        Some(has_held(condition)?.select(value, phi.start))
    }
}
