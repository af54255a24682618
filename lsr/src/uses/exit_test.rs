//! Comparisons that another counter could make, and when it may.
//!
//! ```text
//! for (i = 0, p = a; i != n; i++, p += 4) ...        // may test p != a + 4·n
//! ```
//!
//! The test leaves in one iteration, its *count*, and in none before. Any counter can tell that
//! iteration by its final value, unless it has had that value earlier. `p` repeats after 2^62
//! iterations, so it takes a bound on the count. Proofs are dear, and most counters are not chosen. So
//! a likely bound is assumed while the loop is planned, and is proved only if the plan rests on it.

use std::cell::OnceCell;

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
    pub(crate) most: u64,
    /// Where a better bound could be sought, unless that has been done.
    unproved: Option<Source>,
    /// The number at 64 bits, which most candidates ask for.
    widened: OnceCell<Option<Invariant>>,
}

#[derive(Clone, Copy)]
enum Source {
    Analysis(Expr),
    /// The distance of a comparison's operands, whose difference has this step.
    Distance(Inst, i64),
}

/// That the count of an exit is at most `most`.
#[derive(Clone, Copy)]
pub(crate) struct Assumption {
    exit: Edge,
    most: u64,
}

impl Assumption {
    /// Both this and another about the same exit.
    pub(crate) fn and(self, other: Self) -> Self {
        Self { most: self.most.min(other.most), ..self }
    }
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
        let mut test = Self { compare, predicate, count: None };
        test.count = exit.and_then(|exit| Count::of(body, &test, exit, &recurrence));
        (predicate.is_equality() || test.count.is_some()).then(|| IvUse {
            kind: Kind::Test(Box::new(test)),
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
    fn of(body: &Body<'_>, test: &Test, exit: Edge, difference: &Recurrence) -> Option<Self> {
        let Body { forest, scev, lp, .. } = *body;
        let new = |iteration: Invariant, most: u64, source| {
            let all = u64::MAX >> (64 - iteration.bits);
            let (most, unproved) = match iteration.as_constant() {
                Some(constant) => (constant as u64 & all, None),
                None => (most.min(all), Some(source)),
            };
            Self { exit, iteration, most, unproved, widened: OnceCell::new() }
        };
        let unit_step = difference.constant_step().filter(|step| step.unsigned_abs() == 1);
        // A difference that moves by one takes every value in turn, and so is zero just once.
        if let Some(step) = unit_step.filter(|_| test.predicate == leaving_at_equality(exit)) {
            let source = Source::Distance(test.compare, step);
            return Some(new(difference.start.times(scev, -step), u64::MAX, source));
        }
        // The count of a loop's only exit may be that of a run which ends in mid-iteration.
        let is_only_exit = forest.exiting_blocks(lp).nth(1).is_none();
        if exit.from != body.latch && is_only_exit && !scev.runs_through(lp) {
            return None;
        }
        let exact = scev.exact_exit_count(lp, exit.from)?.ok()?;
        let most = u64::try_from(*scev.range(exact).ok()?.unsigned.end()).ok()?;
        let analysed = (exact.ty().bits() <= Some(64)).then(|| Invariant::of(scev, exact))?;
        // The comparison's own operands are at hand, where the analysis may have looked into them.
        if let Some(step) = unit_step
            && analysed.base.is_some()
            && analysed.bits == difference.bits()
            && let Some(distance) = analysed_distance(body, test.compare, step)
            && let Some(excess) =
                analysed.distance(scev, &Invariant::of(scev, distance)).as_constant()
        {
            let iteration = difference.start.times(scev, -step).shifted(excess);
            return Some(new(iteration, most, Source::Analysis(exact)));
        }
        body.has_leaves_at_hand(exact).then(|| new(analysed, most, Source::Analysis(exact)))
    }

    /// The relation of a counter to its final value that the branch must be given.
    pub(crate) fn predicate(&self) -> Predicate {
        leaving_at_equality(self.exit)
    }

    pub(crate) fn as_constant(&self) -> Option<u64> {
        self.iteration.as_constant().map(|_| self.most)
    }

    /// The count is at most `most`, if that is known or is worth assuming until a plan rests on it.
    fn assuming(&self, most: u64) -> Option<Assumption> {
        let is_likely = self.unproved.is_some() && most >= limits::LIKELY_BOUND;
        (self.most <= most || is_likely).then_some(Assumption { exit: self.exit, most })
    }

    /// What it takes for a counter to have its final value in no earlier iteration. Its values repeat
    /// after 2^bits iterations, divided by the largest power of two in the step.
    pub(crate) fn told_by(&self, step: i64, bits: u32) -> Option<Assumption> {
        self.assuming(u64::MAX.unbounded_shr(64 - bits + step.trailing_zeros()))
    }

    /// The number of the last iteration, modulo 2^`bits`, and what it takes to be so.
    pub(crate) fn iteration(&self, body: &Body<'_>, bits: u32) -> Option<(Invariant, Assumption)> {
        let (scev, own, nothing) = (body.scev, self.iteration, self.assuming(u64::MAX)?);
        if bits <= own.bits {
            return Some((own.truncated(scev, bits), nothing));
        }
        // The number of trips is usually the simpler of the two, if it cannot wrap.
        let by_trips = self.assuming((1 << own.bits) - 2).filter(|_| own.offset == -1);
        let widen = || {
            let extra = i64::from(by_trips.is_some());
            let wide = resized(scev, own.shifted(extra).expr(scev), Signedness::Unsigned, 64)?;
            Some(Invariant::of(scev, wide).shifted(-extra))
        };
        let wide = (*self.widened.get_or_init(widen))?;
        Some((wide.truncated(scev, bits), by_trips.unwrap_or(nothing)))
    }

    /// Seeks a bound of at most `wanted`, from the least effort up. Nothing is assumed afterwards.
    fn prove(&mut self, body: &Body<'_>, wanted: u64, by_accesses: Option<u64>) {
        self.widened.take();
        let Some(source) = self.unproved.take() else { return };
        if let Some(most) = by_accesses.filter(|_| body.scev.runs_through(body.lp)) {
            self.most = self.most.min(most);
        }
        let count = match source {
            _ if self.most <= wanted => None,
            Source::Analysis(count) => Some(count),
            Source::Distance(compare, step) => analysed_distance(body, compare, step),
        };
        let point = Effort::Quick.at(body.entry);
        if let Some(most) = count.and_then(|count| body.scev.unsigned_max(count, point).ok()) {
            self.most = self.most.min(most as u64);
        }
    }
}

/// The predicate with which a branch takes this edge when the operands are equal.
fn leaving_at_equality(exit: Edge) -> Predicate {
    if exit.index == 0 { Predicate::Eq } else { Predicate::Ne }
}

/// In which iteration the operands of a comparison meet, as the analysis sees them, if their
/// difference moves by `step`, which is 1 or -1.
fn analysed_distance(body: &Body<'_>, compare: Inst, step: i64) -> Option<Expr> {
    let (scev, &[a, b]) = (body.scev, body.func.operands(compare)) else { return None };
    let difference =
        scev.sub(scev.value_in(a, body.lp).ok()?, scev.value_in(b, body.lp).ok()?).ok()?;
    let (start, own_step) = scev.as_affine(difference, body.lp)?;
    let is_alike = Invariant::of(scev, own_step).as_constant() == Some(step);
    scev.scale(start, (-step).into()).ok().filter(|_| is_alike)
}

/// Tries to prove what a plan has assumed, and returns whether all of it holds. If not, nothing is
/// assumed any longer, so that the next plan is the last.
pub(crate) fn prove(body: &Body<'_>, uses: &mut [IvUse], assumptions: &[Assumption]) -> bool {
    let wanted = |count: &Count| {
        assumptions.iter().filter(|it| it.exit == count.exit).map(|it| it.most).min()
    };
    let is_open = |count: &Count| wanted(count).is_some_and(|wanted| count.most > wanted);
    if !uses.iter().filter_map(IvUse::count).any(is_open) {
        return true;
    }
    let by_accesses = bound_by_accesses(body, uses);
    for count in uses.iter_mut().filter_map(IvUse::count_mut) {
        count.prove(body, wanted(count).unwrap_or(u64::MAX), by_accesses);
    }
    !uses.iter().filter_map(IvUse::count).any(is_open)
}

/// A bound on the count of a loop that runs through, by the memory that it walks through: a pointer
/// stays in one object, and no object fills more than half the address space.
fn bound_by_accesses(body: &Body<'_>, uses: &[IvUse]) -> Option<u64> {
    if body.forest.exit_edges(body.lp).len() != 1 {
        return None;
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
    uses.iter().filter_map(steps_through).min()
}
