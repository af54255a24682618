//! Combines the solutions of several conditions.

use super::{Bound, Hit, Reason, Solution};
use crate::algebra::{Extremum, Op, Term, Terms};
use crate::number::Z;

/// Past this many uncertain conditions, their combination is too large to be of use.
const MAX_UNCERTAIN: usize = 8;

/// The first iteration in which any of one or more conditions holds. If `in_sequence`, a later
/// solution may be poison when an earlier one is zero.
pub(super) fn first_of<'a>(solutions: &[Solution<'a>], in_sequence: bool) -> Solution<'a> {
    if let [only] = solutions {
        return *only;
    }
    let bounds = || solutions.iter().filter_map(|solution| solution.bound);
    let bound = bounds()
        .map(|bound| bound.most)
        .min()
        .map(|most| Bound { count: least(bounds().map(|bound| bound.count), in_sequence), most });
    let hits: Result<Vec<_>, _> = solutions.iter().map(|solution| solution.hit).collect();
    Solution { hit: hits.and_then(|hits| first_hit(&hits, in_sequence)), bound }
}

fn first_hit<'a>(all: &[Hit<'a>], in_sequence: bool) -> Result<Hit<'a>, Reason> {
    let hits = || all.iter().filter(|hit| !hit.is_never());
    let Some(&first) = hits().next() else { return Ok(all[0]) };
    let doubtful = || hits().filter(|hit| !hit.is_certain());
    if doubtful().count() > MAX_UNCERTAIN {
        return Err(Reason::WorkLimit);
    }
    let is_sure = hits().any(|hit| hit.taken_if.is(1));
    let bits = hits().map(|hit| hit.count.bits).fold(1, u32::max);
    // A condition that never holds counts as the largest number, which loses to any that does.
    let padded = |hit: &Hit<'a>| {
        hit.taken_if.select(hit.count.zext(bits), hit.count.algebra.constant(-1, bits))
    };
    let mosts = hits().filter(|hit| !is_sure || hit.taken_if.is(1)).map(|hit| hit.most);
    let (yes, no) = (first.taken_if.like(1), first.taken_if.like(0));
    let doubt =
        doubtful().max_by_key(|hit| !hit.assuming.is(1)).map_or(first.doubt, |hit| hit.doubt);
    Ok(Hit {
        count: if hits().count() == 1 {
            first.count
        } else {
            least(hits().map(padded), in_sequence)
        },
        most: mosts.reduce(if is_sure { Z::min } else { Z::max }).unwrap_or(first.most),
        taken_if: if is_sure {
            yes
        } else {
            hits().fold(no, |so_far, hit| so_far.or_else(hit.taken_if))
        },
        assuming: doubtful().fold(yes, |so_far, hit| so_far.and_then(hit.assuming)),
        doubt,
        persists: all.iter().all(|hit| hit.persists),
    })
}

fn least<'a>(counts: impl Iterator<Item = Term<'a>>, in_sequence: bool) -> Term<'a> {
    let counts = widened(counts);
    Term::apply(
        if in_sequence { Op::SequentialMin } else { Op::Extremum(Extremum::UMIN) },
        counts[0].bits,
        &counts,
    )
}

fn widened<'a>(counts: impl Iterator<Item = Term<'a>>) -> Terms<'a> {
    let counts: Terms<'a> = counts.collect();
    let bits = counts.iter().map(|count| count.bits).fold(1, u32::max);
    counts.iter().map(|count| count.zext(bits)).collect()
}

/// The first iteration in which two conditions hold together.
pub(super) fn both<'a>(a: Solution<'a>, b: Solution<'a>) -> Solution<'a> {
    let (a, b) = match (a.hit, b.hit) {
        (Ok(never), _) | (_, Ok(never)) if never.is_never() => return never.into(),
        (Ok(a), Ok(b)) => (a, b),
        (Err(reason), _) | (_, Err(reason)) => return reason.into(),
    };
    let counts = widened([a.count, b.count].into_iter());
    // The later of the two is the answer if the other condition is sure to hold then too.
    let still_holds = |hit: Hit<'a>, own: Term<'a>, other: Term<'a>| {
        if hit.persists {
            hit.taken_if.like(1)
        } else {
            other.compare(chrec_ir::Predicate::Ule, own)
        }
    };
    let coincide =
        still_holds(a, counts[0], counts[1]).and_then(still_holds(b, counts[1], counts[0]));
    let taken_if = a.taken_if.and_then(b.taken_if);
    let hit = Hit {
        count: Extremum::UMAX.of(&counts),
        most: a.most.max(b.most),
        persists: a.persists && b.persists,
        ..a
    };
    let hit = hit.only_if(b.taken_if, b.doubt).provided(b.assuming, b.doubt);
    hit.provided(taken_if.select(coincide, coincide.like(1)), Reason::Coincidence).into()
}
