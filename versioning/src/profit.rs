//! Weighs a test against what its fast copy saves.
//!
//! ```text
//! if (n >= 8 && test) fast copy   else the original
//! ```
//!
//! A dear test stands behind a *gate*, which compares the count, so that a short run pays for little
//! more than that. Where no cheap gate is to be had, the test must pay in the trips that are expected.

use chrec_expander::Request;
use chrec_ir::{Block, Heat, Opcode, Predicate};
use chrec_loops::{Loop, LoopCost, Trips, passing_edge};
use chrec_scev::{Expr, ScalarEvolution};

use crate::limits;
use crate::proof::Proof;

/// The instructions that a fast copy saves in one loop's iteration, times their weights.
pub(crate) type Saving = (Loop, i64);

pub(crate) enum Verdict {
    Pays,
    /// It pays if this holds.
    PaysIf(Expr),
    /// The test has so many instructions, and the loop at most so many trips.
    TooDear {
        set_up: i64,
        trips: u64,
    },
}

pub(crate) fn weigh(proof: &mut Proof<'_, '_>, savings: &[Saving]) -> Verdict {
    let (root, set_up) = (proof.root(), set_up_of(proof, &proof.conditions));
    let (scev, func, forest) = (proof.scev(), proof.scev().func(), proof.scev().loops());
    let cost = |lp| LoopCost::new(func, forest, lp);
    let of_trip = |&(lp, saving): &Saving| {
        let inner = forest.ancestors(lp).take_while(|&inner| inner != root);
        let trips = inner.map(|lp| cost(lp).expected_trips(Trips::Counted(most_trips(scev, lp))));
        trips.fold(saving, |saving, trips| saving * trips as i64)
    };
    let (saving, cost) = (savings.iter().map(of_trip).sum::<i64>(), cost(root));
    let most = most_trips(scev, root);
    let pays_in =
        |trips: u64| set_up == 0 || cost.pays(set_up, saving, Trips::Exactly(trips.min(most)));
    // The count of a search says little about its trips.
    let usual =
        if cost.searches() { limits::FEW_TRIPS } else { cost.expected_trips(Trips::Counted(most)) };
    let (is_usual, is_long) = (pays_in(usual), pays_in(most) && !cost.searches());
    let fallback = match is_usual {
        true => Verdict::Pays,
        false => Verdict::TooDear { set_up, trips: usual.min(most) },
    };
    let is_hot = func.loop_hints(forest.header(root)).heat == Heat::Hot;
    let needs_no_gate = is_usual && (set_up < limits::GATED_TEST || is_hot);
    if pays_in(limits::FEW_TRIPS) || needs_no_gate || !is_long {
        return fallback;
    }
    let is_cheap = |proof: &Proof<'_, '_>, gate| {
        let price = set_up_of(proof, &[gate]);
        price <= limits::GATE || price * LoopCost::ONCE <= saving
    };
    let gate = gate(proof, forest.header(root), set_up * LoopCost::ONCE / saving);
    gate.filter(|&gate| is_cheap(proof, gate)).map_or(fallback, Verdict::PaysIf)
}

/// That the loop takes so many back edges, unless that is sure.
fn gate(proof: &mut Proof<'_, '_>, header: Block, least: i64) -> Option<Expr> {
    let last = proof.attempt(|it| it.last_iteration(it.root(), header)).ok()?;
    let scev = proof.scev();
    let gate = scev.compare(Predicate::Uge, last, scev.int(last.ty(), least.into()).ok()?).ok()?;
    scev.as_constant(gate).is_none().then_some(gate)
}

/// The instructions of a test. Its conditions share about half of theirs, and each takes one to join.
fn set_up_of(proof: &Proof<'_, '_>, conditions: &[Expr]) -> i64 {
    let (expander, point) = (proof.expander(), proof.point());
    let alone = |&condition: &Expr| {
        expander.cost(&Request::new(condition, point)).map_or(0, |cost| i64::from(cost.weight()))
    };
    let (all, dearest) =
        conditions.iter().map(alone).fold((0, 0), |(all, most), it| (all + it, it.max(most)));
    (all + dearest) / 2 + conditions.len() as i64
}

/// The most trips that a loop's exit tests allow, if nothing wraps: how far their operands are apart at
/// first, over how fast they close in.
fn most_trips(scev: &ScalarEvolution<'_>, lp: Loop) -> u64 {
    let (func, forest) = (scev.func(), scev.loops());
    let by_distance = |exiting: Block| {
        let condition = *func.operands(func.terminator(exiting)).first()?;
        let (Opcode::Compare(_), &[a, b]) = func.operation(condition)? else { return None };
        let difference = scev.sub(scev.value_in(a, lp).ok()?, scev.value_in(b, lp).ok()?).ok()?;
        let (start, step) = scev.as_affine(difference, lp)?;
        let (start, step) = (scev.range(start).ok()?.signed, scev.as_constant(step)?.to_i128()?);
        let distance = if step > 0 { start.start().checked_neg()? } else { *start.end() };
        let steps = u128::try_from(distance).ok()?.div_ceil(step.unsigned_abs().max(1));
        u64::try_from(steps + 1).ok().filter(|_| distance > 0)
    };
    let is_ordinary =
        |&block: &Block| forest.dominates_latches(lp, block) && passing_edge(func, block).is_none();
    let exits = forest.exiting_blocks(lp).filter(is_ordinary).take(limits::EXITS);
    exits.filter_map(by_distance).min().unwrap_or(u64::MAX)
}
