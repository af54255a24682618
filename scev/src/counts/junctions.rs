//! Combines the solutions of several conditions.
//!
//! `while (i < n && j < m)` leaves when either test fails, so at the least of their counts.
//! `while (i < n || j < m)` leaves when both fail in one iteration. That is the greater count, if the
//! test that failed first has gone on failing.

use chrec_ir::Predicate;
use smallvec::SmallVec;

use super::{Bound, Cap, ExitCount, Solution};
use crate::algebra::{Extremum, Op, Term, Terms};
use crate::limits::{self, Limit};
use crate::reason::Reason;

/// The first iteration in which any of one or more conditions holds. If `in_sequence`, a later
/// solution may be poison when an earlier one is zero.
pub(super) fn first_of<'a>(solutions: &[Solution<'a>], in_sequence: bool) -> Solution<'a> {
    let exits: Result<SmallVec<[_; 2]>, _> =
        solutions.iter().map(|solution| solution.exit).collect();
    Solution {
        exit: exits.and_then(|exits| first_count(&exits, in_sequence)),
        bound: least_bound(solutions.iter().filter_map(|solution| solution.bound), in_sequence),
    }
}

pub(super) fn least_bound<'a>(
    mut bounds: impl Iterator<Item = Bound<'a>>,
    in_sequence: bool,
) -> Option<Bound<'a>> {
    let first = bounds.next()?;
    let Some(second) = bounds.next() else { return Some(first) };
    let (counts, caps): (Terms<'a>, SmallVec<[_; 4]>) =
        [first, second].into_iter().chain(bounds).map(|bound| (bound.count, bound.most)).unzip();
    Some(Bound { count: least(counts, in_sequence), most: Cap::least(&caps, first.count) })
}

pub(super) fn first_count<'a>(
    all: &[ExitCount<'a>],
    in_sequence: bool,
) -> Result<ExitCount<'a>, Reason> {
    let exits = || all.iter().filter(|exit| !exit.is_never());
    let persists = all.iter().all(|exit| exit.persists);
    let first = match (exits().next(), exits().nth(1)) {
        (Some(&first), Some(_)) => first,
        (only, _) => return Ok(only.unwrap_or(&all[0]).persisting(persists)),
    };
    let doubtful = || exits().filter(|exit| !exit.is_certain());
    if doubtful().count() > limits::UNCERTAIN_EXITS {
        return Err(Reason::Limit(Limit::UncertainExits));
    }
    let is_sure = exits().any(|exit| exit.taken_if.is(1));
    let bits = exits().map(|exit| exit.count.bits).fold(1, u32::max);
    // A condition that never holds counts as the largest number, which loses to any that does.
    let padded = |exit: &ExitCount<'a>| {
        exit.taken_if.select(exit.count.zext(bits), exit.count.algebra.constant(-1, bits))
    };
    let caps: SmallVec<[_; 4]> =
        exits().filter(|exit| !is_sure || exit.taken_if.is(1)).map(|exit| exit.most).collect();
    let (yes, no) = (first.taken_if.like(1), first.taken_if.like(0));
    Ok(ExitCount {
        count: least(exits().map(padded).collect(), in_sequence),
        most: if is_sure { Cap::least(&caps, yes) } else { Cap::greatest(&caps, yes) },
        taken_if: if is_sure {
            yes
        } else {
            exits().fold(no, |so_far, exit| so_far.or_else(exit.taken_if))
        },
        assuming: doubtful().fold(yes, |so_far, exit| so_far.and_then(exit.assuming)),
        doubt: doubtful()
            .max_by_key(|exit| !exit.assuming.is(1))
            .map_or(first.doubt, |exit| exit.doubt),
        persists,
    })
}

fn least(counts: Terms<'_>, in_sequence: bool) -> Term<'_> {
    let counts = widened(&counts);
    let op = if in_sequence { Op::SequentialMin } else { Op::Extremum(Extremum::UMIN) };
    Term::apply(op, counts[0].bits, &counts)
}

fn widened<'a>(counts: &[Term<'a>]) -> Terms<'a> {
    let bits = counts.iter().map(|count| count.bits).fold(1, u32::max);
    counts.iter().map(|count| count.zext(bits)).collect()
}

/// The first iteration in which two conditions hold together.
pub(super) fn both<'a>(a: Solution<'a>, b: Solution<'a>) -> Solution<'a> {
    let (a, b) = match (a.exit, b.exit) {
        (Ok(never), _) | (_, Ok(never)) if never.is_never() => return never.into(),
        (Ok(a), Ok(b)) => (a, b),
        (Err(reason), _) | (_, Err(reason)) => return reason.into(),
    };
    let (counts, yes) = (widened(&[a.count, b.count]), a.taken_if.like(1));
    let still_holds = |exit: ExitCount<'a>, own: Term<'a>, other: Term<'a>| {
        if exit.persists { yes } else { other.compare(Predicate::Ule, own) }
    };
    let coincide =
        still_holds(a, counts[0], counts[1]).and_then(still_holds(b, counts[1], counts[0]));
    let later = ExitCount {
        count: Extremum::UMAX.of(&counts),
        most: Cap::greatest(&[a.most, b.most], yes),
        persists: a.persists && b.persists,
        ..a
    };
    let later = later.only_if(b.taken_if, b.doubt).provided(b.assuming, b.doubt);
    later
        .provided(a.taken_if.and_then(b.taken_if).select(coincide, yes), Reason::Coincidence)
        .into()
}
