//! Weighs a test against what its fast copy saves.
//!
//! ```text
//! if (n >= 8 && test) fast copy   else the original
//! ```
//!
//! A test that the loop's longest likely run would not repay is refused. If only a short run would not,
//! the count is compared first, so that such a run pays for little more than that *gate*.

use chrec_expander::{Expander, Request};
use chrec_ir::{Block, Inst, Opcode, Predicate};
use chrec_loops::{Loop, LoopCost, Trips};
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
    let (root, set_up) = (proof.root(), set_up(proof.expander(), &proof.conditions, proof.point()));
    let (scev, func, forest) = (proof.scev(), proof.scev().func(), proof.scev().loops());
    let cost = |lp| LoopCost::new(func, forest, lp);
    let of_trip = |&(lp, saving): &Saving| {
        let inner = forest.ancestors(lp).take_while(|&inner| inner != root);
        let trips = inner.map(|lp| cost(lp).expected_trips(Trips::Counted(most_trips(scev, lp))));
        trips.fold(saving, |saving, trips| saving * trips as i64)
    };
    let (saving, cost) = (savings.iter().map(of_trip).sum::<i64>(), cost(root));
    let trips = most_trips(scev, root);
    if set_up > 0 && !cost.pays(set_up, saving, Trips::Exactly(trips)) {
        return Verdict::TooDear { set_up, trips: cost.expected_trips(Trips::Exactly(trips)) };
    }
    let break_even = set_up * LoopCost::ONCE / saving.max(1);
    if set_up < limits::GATED_TEST || break_even < limits::GATED_TRIPS {
        return Verdict::Pays;
    }
    gate(proof, forest.header(root), break_even).map_or(Verdict::Pays, Verdict::PaysIf)
}

/// That the loop takes so many back edges, unless that is sure.
fn gate(proof: &mut Proof<'_, '_>, header: Block, least: i64) -> Option<Expr> {
    let last = proof.attempt(|it| it.last_iteration(it.root(), header)).ok()?;
    let scev = proof.scev();
    let gate = scev.compare(Predicate::Uge, last, scev.int(last.ty(), least.into()).ok()?).ok()?;
    scev.as_constant(gate).is_none().then_some(gate)
}

/// The instructions of a test. Its conditions share about half of theirs, and each takes one to join.
fn set_up(expander: &Expander<'_>, conditions: &[Expr], point: Inst) -> i64 {
    let alone = |&condition: &Expr| {
        expander.cost(&Request::new(condition, point)).map_or(0, |cost| i64::from(cost.weight()))
    };
    let (all, dearest) =
        conditions.iter().map(alone).fold((0, 0), |(all, most), it| (all + it, it.max(most)));
    (all + dearest) / 2 + conditions.len() as i64
}

/// The most trips that the test in a loop's latch allows, if nothing wraps.
fn most_trips(scev: &ScalarEvolution<'_>, lp: Loop) -> u64 {
    let func = scev.func();
    let by_distance = || {
        let condition = *func.operands(func.terminator(scev.loops().latch(lp)?)).first()?;
        let (Opcode::Compare(_), &[a, b]) = func.operation(condition)? else { return None };
        let difference = scev.sub(scev.value_in(a, lp).ok()?, scev.value_in(b, lp).ok()?).ok()?;
        let (start, step) = scev.as_affine(difference, lp)?;
        let (start, step) = (scev.range(start).ok()?.signed, scev.as_constant(step)?.to_i128()?);
        let distance = start.start().unsigned_abs().max(start.end().unsigned_abs());
        u64::try_from(distance.div_ceil(step.unsigned_abs().max(1)) + 1).ok()
    };
    by_distance().unwrap_or(u64::MAX)
}
