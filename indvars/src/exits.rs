//! Removes the exits that are never taken, and tests once those that can be taken only at first.
//!
//! ```text
//! for (i = 0; i < 10; i++) { if (i == 20) break; if (i < low) break; ... }
//! ```
//!
//! Each exit has a count of its own, and a run takes the least. 10 comes before 20, so the first `break`
//! goes. The second tests a variable that moves away from its limit: it may as well test `0 < low`.

use chrec_expander::Request;
use chrec_ir::{Edge, Inst, Opcode, Predicate, Use};
use chrec_loops::Loop;
use chrec_scev::{Effort, Expr, Reason, ScalarEvolution};
use smallvec::SmallVec;

use crate::batch::{Batch, Edit};
use crate::limits;
use crate::report::Action;
use crate::variables::Moving;

pub(crate) fn plan(batch: &mut Batch, moving: &Moving, lp: Loop, entry: Inst) {
    let (scev, func, forest) = (batch.scev(), batch.func(), batch.loops());
    if forest.exit_edges(lp).len() < 2 {
        return;
    }
    // These dominate one another, in this order.
    let is_always_tested = |exit: &Edge| {
        func.opcode(func.terminator(exit.from)) == Opcode::Branch
            && forest.loop_of(exit.from) == Some(lp)
            && forest.dominates_latches(lp, exit.from)
            && !func.is_dead_end(func.target(*exit))
            && (func.operation(func.operands(func.terminator(exit.from))[0]))
                .is_some_and(|(_, operands)| operands.iter().any(|&value| moving.contains(value)))
    };
    let exits: SmallVec<[Edge; 4]> = forest
        .exit_edges(lp)
        .iter()
        .copied()
        .filter(is_always_tested)
        .take(limits::EXITS)
        .collect();
    // An exit has no rival in itself, so a single one needs no count.
    let count = |scev: &ScalarEvolution, exit: Edge| {
        (exits.len() > 1).then(|| scev.exit_count(lp, exit.from))?
    };
    let bound =
        |(position, exit): (usize, &Edge)| Some((position, count(scev, *exit)?.symbolic_max?));
    // The last exit is most often the one that counts.
    let rivals: SmallVec<[(usize, Expr); limits::RIVAL_EXITS]> =
        exits.iter().enumerate().rev().filter_map(bound).take(limits::RIVAL_EXITS).collect();
    for (position, &exit) in exits.iter().enumerate() {
        let comes_first = |count: Expr, &(other, bound): &(usize, Expr)| {
            // In the same iteration the earlier exit wins, so no two exits can remove each other.
            let order = if other < position { Predicate::Ule } else { Predicate::Ult };
            let scev = batch.scev();
            // A later exit's bound may be poison if this one is taken at once.
            let is_reached = || {
                let zero = scev.int(count.ty(), 0);
                zero.is_ok_and(|zero| is_known(scev, Predicate::Ult, zero, count, entry))
            };
            other != position
                && is_known(scev, order, bound, count, entry)
                && (other < position || is_reached())
        };
        let is_never_taken = match count(batch.scev(), exit).map(|count| count.exact) {
            Some(Ok(count)) => rivals.iter().any(|rival| comes_first(count, rival)),
            count => count == Some(Err(Reason::NeverExits)),
        };
        if is_never_taken {
            batch.edit(Edit::Keep(Edge { index: 1 - exit.index, ..exit }));
            batch.count(lp, Action::DeadExit);
        } else if test_once(batch, moving, lp, exit, entry).is_some() {
            batch.count(lp, Action::InvariantTest);
        }
    }
}

/// Compares two counts of any widths.
fn is_known(scev: &ScalarEvolution, order: Predicate, a: Expr, b: Expr, point: Inst) -> bool {
    let ty = a.ty().max(b.ty());
    let (Ok(a), Ok(b)) = (scev.zext_or_trunc(a, ty), scev.zext_or_trunc(b, ty)) else {
        return false;
    };
    scev.is_known(order, a, b, Effort::Quick.at(point)) == Ok(true)
}

/// A variable that moves away from its limit passes the test always if it passes at first, and no
/// later iteration runs if it does not. So the test may look at its start instead.
fn test_once(batch: &mut Batch, moving: &Moving, lp: Loop, exit: Edge, entry: Inst) -> Option<()> {
    let (scev, func, forest) = (batch.scev(), batch.func(), batch.loops());
    let branch = func.terminator(exit.from);
    let (Opcode::Compare(written), &[a, b]) = func.operation(func.operands(branch)[0])? else {
        return None;
    };
    let (test, variable, limit) = match (forest.defines(func, lp, a), forest.defines(func, lp, b)) {
        (true, false) => (written, a, b),
        (false, true) => (written.swapped(), b, a),
        _ => return None,
    };
    if !moving.contains(variable) || test.is_equality() {
        return None;
    }
    let stays = if exit.index == 0 { test.negated() } else { test };
    let must_rise = stays.holds_for(std::cmp::Ordering::Greater);
    let (start, step) = scev.as_affine(scev.value_in(variable, lp).ok()?, lp)?;
    let steps = scev.range(step).ok()?.signed;
    let may_move_away = if must_rise { *steps.end() > 0 } else { *steps.start() < 0 };
    if !may_move_away {
        return None;
    }

    let away = if must_rise { Predicate::Uge } else { Predicate::Ule };
    let away = away.with_signedness(test.is_signed());
    let checkpoint = batch.expander.checkpoint();
    let first = batch.expand_within(2, &Request::new(start, entry).replacing(variable))?;
    if batch.scev().is_known_of_values(away, variable, first, Effort::Quick.at(branch)) != Ok(true)
    {
        batch.rollback(checkpoint);
        return None;
    }
    let condition = batch.expander.compare(test, [first, limit], entry).ok()?;
    batch.set_operand(Use { inst: branch, index: 0 }, condition);
    Some(())
}
