//! The run-time test under which a loop is independent.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i * s] = b[i];
//! ```
//!
//! Two pairs are in doubt. The store and the load keep apart if their footprints over the whole loop do.
//! The store keeps clear of itself if its step is longer than its size, and its travel does not wrap. The
//! test is all of those together. Each leaf is frozen: where one is poison, the access that needs it never
//! runs, and any outcome is right for its pairs.

use chrec_ir::{Block, Int, Predicate, Type};
use chrec_loops::Loop;
use chrec_scev::{
    BlockDisposition, Effort, Error, Expr, Kind, Operator, ScalarEvolution, Signedness,
};

use rustc_hash::FxHashSet;

use crate::accesses::{Length, Reach};
use crate::answers::{Cause, Verdict};
use crate::families::Family;
use crate::model::Model;
use crate::{Dependences, limits};

/// The bytes of a family in one run of its block: the first, and one less than their number.
#[derive(Clone, Copy)]
struct Stretch {
    start: Expr,
    span: Expr,
    block: Block,
}

impl Dependences<'_, '_> {
    pub(crate) fn test(&self, lp: Loop) -> Option<Expr> {
        let (scev, mut tests) = (self.scev, Vec::new());
        let (mut search, groups) = match self.search(lp, false) {
            Ok(found) => found,
            Err(Verdict::Independent) => return scev.int(Type::BOOL, 1).ok(),
            Err(_) => return None,
        };
        let header = scev.loops().header(lp);
        for groups @ [a, b] in groups.pairs() {
            match a.obstacle(b) {
                Some(_) if search.any_conflict(groups).ok()?.is_none() => continue,
                Some(Cause::UnknownExtent) => return None,
                _ => {}
            }
            for pair in search.family_pairs(groups).ok()? {
                if search.closest(pair, None).ok()?.is_none() {
                    continue;
                }
                if follows(&mut search.model, pair, lp) {
                    return None;
                }
                let [first, second] = pair.map(|family| Stretch::of(scev, family));
                let test = keep_apart(scev, first?, second?, lp).ok()?;
                if tests.contains(&test) {
                    continue;
                }
                // A test that always fails is of no use. Guards hardly decide one of two pointers.
                let simple =
                    if a.obstacle(b).is_some() { test } else { simplified(scev, test, header) };
                if scev.as_constant(simple).is_some_and(|truth| truth.is_zero())
                    || !is_available(scev, test, header)
                    || tests.len() == limits::TESTS
                {
                    return None;
                }
                tests.push(test);
            }
        }
        scev.frozen(all(scev, tests.into_iter().map(Ok)).ok()?, lp).ok()
    }
}

/// Whether the host can compute the test before the loop.
fn is_available(scev: &ScalarEvolution<'_>, test: Expr, header: Block) -> bool {
    scev.block_disposition(test, header) == Ok(BlockDisposition::ProperlyDominates)
        && !reads_hidden_address(scev, test)
}

/// Any pointer within a test is there for its address, which some do not have: a collector may move
/// their objects.
fn reads_hidden_address(scev: &ScalarEvolution<'_>, test: Expr) -> bool {
    let dialect = scev.func().dialect();
    if dialect.pointer_arithmetic && dialect.non_integral_spaces.is_empty() {
        return false;
    }
    let (mut pending, mut seen) = (vec![test], FxHashSet::default());
    while let Some(expr) = pending.pop() {
        if dialect.hides_address(expr.ty()) {
            return true;
        }
        let operands = scev.kind(expr).map(|kind| kind.operands()).unwrap_or_default();
        pending.extend(operands.into_iter().filter(|&operand| seen.insert(operand)));
    }
    false
}

/// Whether one family comes to the very place of the other, a fixed number of iterations later.
fn follows(model: &mut Model<'_, '_>, [a, b]: [&Family; 2], lp: Loop) -> bool {
    let (Some(a), Some(b), Some(iteration)) = (&a.place, &b.place, model.iteration(lp)) else {
        return false;
    };
    let (gap, step) = (&a.plain - &b.plain, a.plain.cofactor(iteration));
    gap.quotient(&step).as_constant().is_some_and(|steps| steps != 0 && gap == step.scaled(steps))
}

/// The opposite of an `i1`, with the negation moved down to its comparisons.
fn not(scev: &ScalarEvolution<'_>, truth: Expr) -> Result<Expr, Error> {
    match scev.kind(truth)? {
        Kind::Apply(Operator::Or, parts) => {
            all(scev, parts.into_iter().map(|part| not(scev, part)))
        }
        _ => scev.add_constant(truth, 1),
    }
}

fn all(
    scev: &ScalarEvolution<'_>,
    parts: impl IntoIterator<Item = Result<Expr, Error>>,
) -> Result<Expr, Error> {
    let both = |all, part: Result<_, _>| scev.apply(Operator::And, &[all, part?]);
    parts.into_iter().try_fold(scev.int(Type::BOOL, 1)?, both)
}

fn simplified(scev: &ScalarEvolution<'_>, test: Expr, header: Block) -> Expr {
    let point = scev.func().first_non_phi(header).expect("a block has a terminator");
    scev.simplify_at(test, Effort::Quick.at(point)).unwrap_or(test)
}

impl Stretch {
    fn of(scev: &ScalarEvolution<'_>, family: &Family) -> Option<Self> {
        let (place, (access, own)) = (family.place.as_ref()?, family.members[0]);
        let Reach::Bytes(bytes) = access.reach else { return None };
        let address = scev.local_value(bytes.address).ok()?;
        let start =
            scev.add_constant(address, i128::from(bytes.offset) + family.hull.lo - own.lo).ok()?;
        let span = match bytes.length {
            Length::Constant(_) => {
                let span = (family.hull.hi - family.hull.lo).unsigned_abs();
                scev.constant(&Int::new(place.bits, span.min((1 << place.bits) - 1)))
            }
            // Its family has no other member. No bytes at all count as all of them.
            Length::Value(length) => scev
                .local_value(length)
                .and_then(|length| scev.zext_or_trunc(length, address.ty().offset_type()))
                .and_then(|length| scev.add_constant(length, -1)),
        };
        Some(Self { start, span: span.ok()?, block: place.block })
    }

    /// The bytes of one iteration of the loop, with its start as a recurrence of that.
    fn of_iteration(mut self, scev: &ScalarEvolution<'_>, lp: Loop) -> Result<Self, Error> {
        let forest = scev.loops();
        let around = forest.loop_of(self.block).into_iter().flat_map(|it| forest.ancestors(it));
        if let Some(inner) = around.take_while(|&inner| inner != lp).last() {
            let footprint = scev.footprint_of(self.start, self.span, self.block, inner)?;
            (self.start, self.span) = (footprint.start, footprint.span);
        }
        let block = forest.header(lp);
        Ok(Self { start: scev.at_scope(self.start, block)?, span: self.span, block })
    }
}

/// An `i1` under which no iteration of one stretch meets another iteration of the other.
fn keep_apart(scev: &ScalarEvolution<'_>, a: Stretch, b: Stretch, lp: Loop) -> Result<Expr, Error> {
    if let [Ok(a), Ok(b)] = [a, b].map(|it| it.of_iteration(scev, lp))
        && let Some(gap) = scev.as_constant(scev.sub(b.start, a.start)?).and_then(|it| it.to_i128())
    {
        return if gap < 0 {
            step_clear(scev, b, a, -gap, lp)
        } else {
            step_clear(scev, a, b, gap, lp)
        };
    }
    let [a, b] = [a, b].map(|it| scev.footprint_of(it.start, it.span, it.block, lp));
    not(scev, scev.overlap(a?, b?)?)
}

/// The same for two that move together, the second `gap` bytes above the first: each step clears both.
fn step_clear(
    scev: &ScalarEvolution<'_>,
    low: Stretch,
    high: Stretch,
    gap: i128,
    lp: Loop,
) -> Result<Expr, Error> {
    let (_, step) = scev.as_affine(low.start, lp).ok_or(Error::NoClosedForm)?;
    let end = scev.add_constant(high.span, gap)?;
    let span = scev.apply(Operator::Max(Signedness::Unsigned), &[low.span, end])?;
    let wraps = scev.footprint_of(low.start, span, low.block, lp)?.wraps;
    // Of a number and its negation, the one without the sign bit is the less.
    let stride = scev.apply(Operator::Min(Signedness::Unsigned), &[step, scev.scale(step, -1)?])?;
    let (is_long, fits) =
        (scev.compare(Predicate::Ugt, stride, span), scev.compare(Predicate::Uge, end, high.span));
    all(scev, [is_long, fits, not(scev, wraps)])
}
