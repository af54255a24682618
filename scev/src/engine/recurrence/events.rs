//! Phis that react to a condition, whose first occurrence the count solvers can find.

use chrec_ir::Predicate;

use super::Recurrence;
use super::sums::sum_of_powers;
use crate::algebra::{COUNTER_BITS, Op, Term};
use crate::engine::count::Hit;
use crate::number::Unsigned;

/// When a condition that does not depend on the phi first holds.
struct Event<'a> {
    hit: Hit<'a>,
    /// The iteration, as wide as the counter.
    when: Term<'a>,
    /// Whether that was before the current iteration.
    has_passed: Term<'a>,
}

impl<'a> Event<'a> {
    fn of(r: &Recurrence<'a, '_>, condition: Term<'a>) -> Option<Self> {
        let hit =
            (!condition.mentions(r.phi)).then(|| r.engine.first_occurrence(condition, r.lp))??;
        let when = (hit.count.bits <= COUNTER_BITS).then(|| hit.count.zext(COUNTER_BITS))?;
        Some(Self {
            hit,
            when,
            has_passed: hit.taken_if.and_then(when.compare(Unsigned.less(), r.counter())),
        })
    }

    /// The same, for an equality that holds at most once because its sides draw apart for good.
    fn unique(r: &Recurrence<'a, '_>, condition: Term<'a>) -> Option<Self> {
        let [a, b] = condition.operands_of(Op::Compare(Predicate::Eq))?;
        let draws_apart = |sign| {
            let gap =
                r.closed(a.lift(sign) - b.lift(sign)).and_then(|gap| r.engine.as_affine(gap, r.lp));
            gap.is_some_and(|gap| !gap.step.range.contains(0.into()))
        };
        (draws_apart(Unsigned) || draws_apart(Unsigned.other())).then(|| Self::of(r, condition))?
    }
}

/// In how many of the iterations before the current one the condition held.
pub(super) fn occurrences<'a>(r: &Recurrence<'a, '_>, condition: Term<'a>) -> Option<Term<'a>> {
    let direct = |condition| match Event::unique(r, condition) {
        Some(event) => Some(event.has_passed.zext(COUNTER_BITS)),
        None => {
            let event = Event::of(r, condition).filter(|event| event.hit.persists)?;
            Some(event.has_passed.select(r.counter() - event.when, r.counter().like(0)))
        }
    };
    let from_start = |event: Event<'a>| event.hit.taken_if.is(1) || event.when.is(0);
    // A condition that holds at first and then never again is the negation of one that persists.
    let inverse =
        || Event::of(r, !condition).is_some_and(from_start).then(|| direct(!condition)).flatten();
    inverse().map(|misses| r.counter() - misses).or_else(|| direct(condition))
}

/// `x = (k == h ? value : x) + stride`.
pub(super) fn reset<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let (choice, _) = r
        .next
        .addends()
        .find(|&(atom, scale)| atom.op == Op::Select && scale == 1 && atom.mentions(r.phi))?;
    let [condition, yes, no] = choice.operands_of(Op::Select)?;
    let (condition, fresh, kept) =
        if no.mentions(r.phi) { (condition, yes, no) } else { (!condition, no, yes) };
    let (fresh, stride) = (r.closed(r.next - choice + fresh)?, r.next - choice + kept - r.phi);
    let event = r.is_invariant(stride).then(|| Event::unique(r, condition))??;
    let since = r.k() - event.when.zext(r.phi.bits).plus(1);
    Some(
        event.has_passed.select(
            fresh.at_iteration(r.lp, event.when)? + stride * since,
            r.start + stride * r.k(),
        ),
    )
}

/// `flag |= condition`, `flag &= condition` and `mask |= 1 << i`.
pub(super) fn accumulated_bits<'a>(r: &Recurrence<'a, '_>) -> Option<Term<'a>> {
    let other =
        |[a, b]: [Term<'a>; 2]| if a == r.phi { Some(b) } else { (b == r.phi).then_some(a) };
    let has_held = |condition| Some(Event::of(r, condition)?.has_passed);
    if let Some(bits) = r.next.operands_of(Op::Or).and_then(other) {
        let added = match (bits.operands_of(Op::Pow2), bits.as_extension()) {
            // Distinct powers of two share no bit, so their sum is their union.
            (Some([exponent]), _) => sum_of_powers(r, exponent)?,
            (_, Some((flag, sign))) if flag.bits == 1 => has_held(flag)?.resize(sign, bits.bits),
            _ => has_held(Some(bits).filter(|bits| bits.bits == 1)?)?,
        };
        return Some(r.start.or(added));
    }
    if let Some(flag) = r.next.operands_of(Op::And).and_then(other).filter(|flag| flag.bits == 1) {
        return Some(r.start.and(!has_held(!flag)?));
    }
    // `x = condition ? value : x`
    let [condition, yes, no] = r.next.operands_of(Op::Select)?;
    let (condition, value) =
        if no == r.phi { (condition, yes) } else { (yes == r.phi).then(|| (!condition, no))? };
    Some(r.is_invariant(value).then(|| has_held(condition))??.select(value, r.start))
}
