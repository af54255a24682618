//! Comparisons that another counter could make, and when it may.
//!
//! ```text
//! for (i = 0, p = a; i != n; i++, p += 4) ...        // may test p != a + 4·n
//! ```
//!
//! The test leaves in one iteration, its *count*, and in none before. Any counter can tell that
//! iteration by its final value, unless it has had that value earlier. `p` repeats after 2^62
//! iterations, so it takes a bound on the count. Most are plain from its type, or from the memory that
//! the loop walks through; a proof is sought only once a counter needs more.

use std::cell::Cell;

use chrec_ir::{Edge, Inst, Opcode, Predicate};
use chrec_scev::{Effort, Expr, Signedness};
use smallvec::{SmallVec, smallvec};

use super::{IvUse, Kind, Site};
use crate::body::Body;
use crate::derived::Derived;
use crate::limits;
use crate::recurrence::{Invariant, Recurrence, resized};

/// An equality of recurrences and invariants, or any comparison of them that is a counted exit.
pub(crate) struct Test {
    pub(crate) compare: Inst,
    pub(crate) predicate: Predicate,
    pub(crate) count: Option<Count>,
}

/// The test leaves the loop in one iteration, and in none before it.
pub(crate) struct Count {
    pub(crate) exit: Edge,
    /// That iteration's number, which is unsigned.
    iteration: Invariant,
    /// A bound on that number, which holds even if another exit is taken first.
    most: Cell<u64>,
    /// The number as the analysis sees it, until a better bound has been sought.
    unproved: Cell<Option<Expr>>,
    /// The number at 64 bits, which most candidates ask for.
    widened: Cell<Option<Invariant>>,
}

impl Test {
    pub(crate) fn as_use(body: &Body<'_>, derived: &mut Derived, compare: Inst) -> Option<IvUse> {
        let func = body.func;
        let (Opcode::Compare(predicate), &[a, b]) = (func.opcode(compare), func.operands(compare))
        else {
            return None;
        };
        if !body.owns(func.block_of(compare)) {
            return None;
        }
        let value = func.result(compare);
        let mut users = func.users(value);
        let branch = users.next().filter(|&user| {
            users.next().is_none()
                && func.opcode(user) == Opcode::Branch
                && body.owns(func.block_of(user))
        });
        let exit = branch.and_then(|branch| countable_exit(body, branch));
        if exit.is_none() && !predicate.is_equality() {
            return None;
        }
        let difference = body.scev.sub(derived.expr(body, a)?, derived.expr(body, b)?).ok()?;
        let recurrence = Recurrence::of(body, difference)?;
        if !recurrence.is_affine() || recurrence.is_invariant() {
            return None;
        }
        let count = exit.and_then(|exit| Count::of(body, compare, exit, &recurrence));
        (predicate.is_equality() || count.is_some()).then(|| IvUse {
            kind: Kind::Test(Self { compare, predicate, count }),
            recurrence,
            sites: smallvec![Site::new(body, value, branch.unwrap_or(compare), SmallVec::new())],
        })
    }
}

/// The edge by which a branch that runs in every iteration leaves the loop.
fn countable_exit(body: &Body<'_>, branch: Inst) -> Option<Edge> {
    let Body { func, forest, lp, .. } = *body;
    if !body.runs_always(branch) || forest.exit_edges(lp).len() > limits::COUNTED_EXITS {
        return None;
    }
    func.out_edges(func.block_of(branch)).find(|&edge| !forest.contains(lp, func.target(edge)))
}

impl Count {
    fn of(body: &Body<'_>, compare: Inst, exit: Edge, difference: &Recurrence) -> Option<Self> {
        let Body { forest, scev, lp, .. } = *body;
        // The count of a loop's only exit may be that of a run which ends in mid-iteration.
        let is_only_exit = forest.exiting_blocks(lp).nth(1).is_none();
        if exit.from != body.latch && is_only_exit && !scev.runs_through(lp) {
            return None;
        }
        let exact = scev.exact_exit_count(lp, exit.from)?.ok()?;
        let as_analysed = || {
            let is_usable = exact.ty().bits() <= Some(64) && body.has_leaves_at_hand(exact);
            is_usable.then(|| Invariant::of(scev, exact))
        };
        let iteration = from_operands(body, compare, difference, exact).or_else(as_analysed)?;
        let most = match iteration.as_constant() {
            Some(constant) => constant as u64 & (u64::MAX >> (64 - iteration.bits)),
            None => *scev.range(exact).ok()?.unsigned.end() as u64,
        };
        let unproved = iteration.base.map(|_| exact);
        let (most, unproved, widened) = (most.into(), unproved.into(), None.into());
        Some(Self { exit, iteration, most, unproved, widened })
    }

    /// The relation of a counter to its final value that the branch must be given.
    pub(crate) fn predicate(&self) -> Predicate {
        if self.exit.index == 0 { Predicate::Eq } else { Predicate::Ne }
    }

    pub(crate) fn as_constant(&self) -> Option<u64> {
        self.iteration.as_constant().map(|_| self.most.get())
    }

    /// The bound that is known without a proof.
    pub(crate) fn most(&self) -> u64 {
        self.most.get()
    }

    fn is_at_most(&self, body: &Body<'_>, limit: u64) -> bool {
        if self.most.get() > limit
            && let Some(exact) = self.unproved.take()
            && let Ok(proved) = body.scev.unsigned_max(exact, Effort::Quick.at(body.entry))
        {
            self.most.set(self.most.get().min(proved as u64));
        }
        self.most.get() <= limit
    }

    /// Whether a counter has its final value in no earlier iteration. Its values repeat after
    /// 2^bits iterations, divided by the largest power of two in the step.
    pub(crate) fn is_told_by(&self, body: &Body<'_>, step: i64, bits: u32) -> bool {
        self.is_at_most(body, u64::MAX.unbounded_shr(64 - bits + step.trailing_zeros()))
    }

    /// The number of the last iteration, modulo 2^`bits`.
    pub(crate) fn iteration(&self, body: &Body<'_>, bits: u32) -> Option<Invariant> {
        let (scev, own) = (body.scev, self.iteration);
        if bits <= own.bits {
            return Some(own.truncated(scev, bits));
        }
        if self.widened.get().is_none() {
            // The number of trips is usually the simpler of the two, if it cannot wrap.
            let by_trips = own.offset == -1 && self.is_at_most(body, (1 << own.bits) - 2);
            let narrow = own.shifted(by_trips.into()).expr(scev);
            let wide = Invariant::of(scev, resized(scev, narrow, Signedness::Unsigned, 64)?);
            self.widened.set(Some(wide.shifted(-i64::from(by_trips))));
        }
        Some(self.widened.get()?.truncated(scev, bits))
    }
}

/// The count in terms of the comparison's own operands, if it is their distance plus a constant.
fn from_operands(
    body: &Body<'_>,
    compare: Inst,
    difference: &Recurrence,
    count: Expr,
) -> Option<Invariant> {
    let (scev, &[a, b]) = (body.scev, body.func.operands(compare)) else { return None };
    let step = difference.constant_step().filter(|step| step.unsigned_abs() == 1)?;
    if count.ty() != difference.start.ty() || scev.as_constant(count).is_some() {
        return None;
    }
    let analysed =
        scev.sub(scev.value_in(a, body.lp).ok()?, scev.value_in(b, body.lp).ok()?).ok()?;
    let (start, _) = scev.as_affine(analysed, body.lp)?;
    let excess = Invariant::of(scev, scev.add_multiple(count, step, start).ok()?).as_constant()?;
    Some(difference.start.times(scev, -step).shifted(excess))
}

/// Tightens the bound of a loop that is sure to run to its count, by the memory that it walks
/// through: a pointer stays in one object, and no object fills more than half the address space.
pub(crate) fn bound_by_accesses(body: &Body<'_>, uses: &[IvUse]) {
    if body.forest.exit_edges(body.lp).len() != 1 {
        return;
    }
    let steps_through = |iv_use: &IvUse| {
        let is_sure = |site: &Site| {
            site.size > 0
                && body.runs_always(site.place)
                && body.func.effects(site.place).always_continues()
                && !body.func.effects(site.place).is_ordered()
        };
        let walks = matches!(iv_use.kind, Kind::Address)
            && iv_use.recurrence.start.ty().is_ptr()
            && iv_use.sites.iter().any(is_sure);
        let stride = iv_use.recurrence.constant_step().filter(|_| walks)?.unsigned_abs();
        Some((1u64 << (iv_use.recurrence.bits() - 1)).checked_div(stride)? + 1)
    };
    let Some(most) = uses.iter().filter_map(steps_through).min() else { return };
    for count in uses.iter().filter_map(IvUse::count) {
        if count.most() > most && count.as_constant().is_none() && body.scev.runs_through(body.lp) {
            count.most.set(most);
        }
    }
}
