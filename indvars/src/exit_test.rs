//! Frees a counter that only the exit test uses, by comparing another one with its final value.
//!
//! ```text
//! for (i = 0; i < n; i++) *p++ = 0;        for (end = p + n; p != end; ) *p++ = 0;
//! ```
//!
//! This is *linear function test replacement*. The new test fails in the same iteration if `p` does not
//! come to `end` before: the count must be less than the number of steps in which `p` wraps around.

use chrec_expander::Request;
use chrec_ir::{Edge, Flags, Function, Inst, Opcode, Predicate, Use, Value};
use chrec_loops::{Loop, LoopCost, LoopForest, PoisonCheck, Trips, is_never_undef};
use chrec_scev::{Count, Expr, ScalarEvolution};

use crate::batch::{Batch, Edit};
use crate::deletion::most_trips;
use crate::limits;
use crate::report::Action;
use crate::variables::Counter;

/// A counter that can take over the test.
struct Heir {
    counter: Counter,
    /// Its phi or its next value, whichever is the latest at the test.
    tested: Value,
    limit: Expr,
    /// The flags of its increment could make the test poison.
    must_drop_flags: bool,
}

pub(crate) fn plan(batch: &mut Batch, lp: Loop) {
    if replace_test(batch, lp).is_some() {
        batch.count(lp, Action::ExitTest);
    }
}

fn replace_test(batch: &mut Batch, lp: Loop) -> Option<()> {
    let (scev, func, forest) = (batch.scev(), batch.func(), batch.loops());
    let exit = decisive_exit(func, forest, lp)?;
    let (branch, entry) = (func.terminator(exit.from), func.terminator(forest.preheader(lp)?));
    let idle = idle_counter(func, forest, lp, branch)?;
    // The count says when the loop has ended, which is here unless a call may end it further down.
    if forest.latch(lp) != Some(exit.from) && !scev.runs_through(lp) {
        return None;
    }
    let count = scev.exit_count(lp, exit.from)?;
    let heir = (func.phis(forest.header(lp)).take(limits::HEIRS).filter(|&phi| phi != idle.phi))
        .filter_map(|phi| Counter::of(func, forest, phi))
        .find_map(|counter| Heir::new(scev, lp, counter, &count, branch, entry))?;

    // One addition goes from each trip.
    let trips = Trips::Counted(most_trips(&count));
    let trips = LoopCost::new(func, forest, lp).expected_trips(trips) as u32;
    let limit = batch.expand_within(limits::SET_UP.min(trips), &Request::new(heir.limit, entry))?;
    let predicate = if exit.index == 0 { Predicate::Eq } else { Predicate::Ne };
    let condition = batch.expander.compare(predicate, [heir.tested, limit], branch).ok()?;
    batch.set_operand(Use { inst: branch, index: 0 }, condition);
    if heir.must_drop_flags {
        batch.edit(Edit::SetFlags(heir.counter.increment, Flags::NONE));
    }
    Some(())
}

/// The exit at the latch, or the only one of an innermost loop.
fn decisive_exit(func: &Function, forest: &LoopForest, lp: Loop) -> Option<Edge> {
    let exit = match *forest.exit_edges(lp) {
        [only] if forest.is_innermost(lp) && !forest.has_irreducible_cycle(lp) => only,
        ref all => *all.iter().rfind(|exit| forest.latch(lp) == Some(exit.from))?,
    };
    let is_plain = func.opcode(func.terminator(exit.from)) == Opcode::Branch;
    (is_plain && forest.loop_of(exit.from) == Some(lp)).then_some(exit)
}

/// The counter that the branch tests, if nothing else uses it.
fn idle_counter(func: &Function, forest: &LoopForest, lp: Loop, branch: Inst) -> Option<Counter> {
    let condition = func.operands(branch)[0];
    let (Opcode::Compare(predicate), &[a, b]) = func.operation(condition)? else { return None };
    let (variable, limit) = if forest.defines(func, lp, a) { (a, b) } else { (b, a) };
    // Counting to zero needs no comparison on most machines, so there is nothing to gain.
    let counts_to_zero =
        predicate.is_equality() && func.as_const(limit).is_some_and(|c| c.is_zero());
    let counter = Counter::around(func, forest, variable).filter(|_| !counts_to_zero)?;
    let own = [Some(counter.increment), func.def_inst(counter.phi), func.def_inst(condition)];
    let mut users = func.users(counter.phi).chain(func.users(counter.next));
    (users.all(|user| own.contains(&Some(user))) && func.users(condition).nth(1).is_none())
        .then_some(counter)
}

impl Heir {
    fn new(
        scev: &ScalarEvolution,
        lp: Loop,
        counter: Counter,
        count: &Count,
        branch: Inst,
        entry: Inst,
    ) -> Option<Self> {
        let (func, forest) = (scev.func(), scev.loops());
        let (ty, taken) = (func.ty(counter.phi), count.exact.ok()?);
        // The start goes into both sides of the test.
        if !is_never_undef(func, counter.start)
            || (ty.is_ptr() && !func.dialect().pointer_arithmetic)
        {
            return None;
        }
        let is_clean = |value, point| PoisonCheck::default().allows(func, forest, value, point);

        // The counter must not come to its final value early. One that would be poison had it
        // wrapped, and is not, has been nowhere twice; but only a run to the end shows that.
        let period = ty.bits()?.checked_sub(counter.step.trailing_zeros())?;
        let is_short =
            |most: Option<u128>| most.is_some_and(|most| most.unbounded_shr(period) == 0);
        let runs_to_end = forest.exit_edges(lp).len() == 1 && scev.runs_through(lp);
        let is_flagged = func.flags(counter.increment).intersects(Flags::NUW | Flags::NSW);
        let is_phi_clean = is_clean(counter.phi, branch);
        let is_told_by_run = is_short(count.constant_max) || (is_flagged && is_phi_clean);
        if !(runs_to_end && is_told_by_run || is_short(scev.largest_count(count, entry))) {
            return None;
        }

        let is_advanced = forest.dominators().is_available(func, counter.next, branch);
        let tested = if is_advanced { counter.next } else { counter.phi };
        let must_drop_flags = !is_clean(tested, branch);
        if must_drop_flags && !is_phi_clean && !is_clean(counter.start, entry) {
            return None;
        }

        let taken =
            scev.simplify_at(scev.zext_or_trunc(taken, ty.offset_type()).ok()?, entry).ok()?;
        let distance =
            scev.scale(scev.add_constant(taken, is_advanced.into()).ok()?, counter.step).ok()?;
        let limit = scev.add(scev.leaf(counter.start).ok()?, distance).ok()?;
        Some(Self { counter, tested, limit, must_drop_flags })
    }
}
