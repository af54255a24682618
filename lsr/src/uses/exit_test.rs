//! Comparisons that another counter could make, and when it may.

use chrec_ir::{Edge, Inst, Opcode, Predicate};
use chrec_scev::{Expr, Signedness};
use smallvec::{SmallVec, smallvec};

use super::{Kind, Need, Site};
use crate::atoms::Atoms;
use crate::body::Body;
use crate::derived::Derived;
use crate::sum::{Form, Sum};

/// The most exits of a loop whose counts are asked for.
const MAX_EXITS: usize = 16;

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
    iteration: Sum,
    /// A bound on that number, which holds even if another exit is taken first.
    pub(crate) most: u64,
}

impl Test {
    pub(crate) fn need(body: &Body<'_>, derived: &mut Derived, compare: Inst) -> Option<Need> {
        let func = body.func;
        let (Opcode::Compare(predicate), &[a, b]) = (func.opcode(compare), func.operands(compare))
        else {
            return None;
        };
        body.owns(func.block_of(compare)).then_some(())?;
        let form = derived.form(body, a)?.plus(-1, &derived.form(body, b)?).address();
        (form.is_affine() && !form.is_invariant()).then_some(())?;
        let value = func.result(compare);
        let mut users = func.users(value);
        let branch = users.next().filter(|&user| {
            users.next().is_none()
                && func.opcode(user) == Opcode::Branch
                && body.owns(func.block_of(user))
        });
        let count =
            branch.and_then(|branch| Count::of(body, &mut derived.atoms, compare, branch, &form));
        (predicate.is_equality() || count.is_some()).then(|| Need {
            kind: Kind::Test(Self { compare, predicate, count }),
            form,
            sites: smallvec![Site::new(value, branch.unwrap_or(compare), SmallVec::new())],
        })
    }
}

impl Count {
    fn of(
        body: &Body<'_>,
        atoms: &mut Atoms,
        compare: Inst,
        branch: Inst,
        difference: &Form,
    ) -> Option<Self> {
        let Body { func, forest, scev, lp, .. } = *body;
        let block = func.block_of(branch);
        let exit = func.out_edges(block).find(|&edge| !forest.contains(lp, func.target(edge)))?;
        (body.runs_always(branch) && forest.exit_edges(lp).len() <= MAX_EXITS).then_some(())?;
        // The count of a loop's only exit may be that of a run which ends in mid-iteration.
        (block == body.latch
            || forest.exiting_blocks(lp).nth(1).is_some()
            || scev.runs_through(lp))
        .then_some(())?;
        let count = scev.exit_count(lp, block)?;
        let exact = count.exact.ok()?;
        let iteration = from_operands(body, compare, difference, exact)
            .or_else(|| atoms.of_expr(body, exact))?;
        let most = scev.largest_count(&count, body.entry)?;
        Some(Self { exit, iteration, most: most.try_into().ok()? })
    }

    /// The relation of a counter to its final value that the branch must be given.
    pub(crate) fn predicate(&self) -> Predicate {
        if self.exit.index == 0 { Predicate::Eq } else { Predicate::Ne }
    }

    pub(crate) fn as_constant(&self) -> Option<u64> {
        self.iteration.as_constant().map(|_| self.most)
    }

    /// Whether a counter has its final value in no earlier iteration. Its values repeat after
    /// 2^bits iterations, divided by the largest power of two in the step.
    pub(crate) fn is_told_by(&self, step: i64, bits: u32) -> bool {
        self.most.unbounded_shr(bits - step.trailing_zeros()) == 0
    }

    /// The number of the last iteration, modulo 2^`bits`.
    pub(crate) fn iteration(&self, body: &Body<'_>, atoms: &mut Atoms, bits: u32) -> Option<Sum> {
        if bits <= self.iteration.bits {
            return atoms.truncated(body, &self.iteration, bits);
        }
        // The number of trips is usually the simpler of the two, if it cannot wrap.
        let by_trips = self.iteration.constant == -1 && self.most + 1 < 1 << self.iteration.bits;
        let narrow = self.iteration.clone().offset(by_trips.into());
        Some(
            atoms.extended(body, &narrow, Signedness::Unsigned, bits)?.offset(-i64::from(by_trips)),
        )
    }
}

/// The count in terms of the comparison's own operands, if it is their distance plus a constant.
fn from_operands(body: &Body<'_>, compare: Inst, difference: &Form, count: Expr) -> Option<Sum> {
    let (scev, &[a, b]) = (body.scev, body.func.operands(compare)) else { return None };
    let step = difference.constant_step().filter(|step| step.unsigned_abs() == 1)?;
    let analysed =
        scev.sub(scev.value_in(a, body.lp).ok()?, scev.value_in(b, body.lp).ok()?).ok()?;
    let (start, _) = scev.as_affine(analysed, body.lp)?;
    let excess = scev.as_constant(scev.add(count, scev.scale(start, step.into()).ok()?).ok()?)?;
    Some(difference.start.times(-step).offset(excess.to_i128()? as i64))
}

/// Tightens the bound of a loop that is sure to run to its count, by the memory that it walks
/// through: a pointer stays in one object, and no object fills more than half the address space.
pub(crate) fn bound_by_accesses(body: &Body<'_>, needs: &mut [Need]) {
    let steps_through = |need: &Need| {
        let is_sure = |site: &Site| {
            site.size > 0
                && body.runs_always(site.place)
                && body.func.effects(site.place).always_continues()
                && !body.func.effects(site.place).is_ordered()
        };
        let walks = matches!(need.kind, Kind::Address)
            && need.form.start.base.is_some()
            && need.sites.iter().any(is_sure);
        let stride = need.form.constant_step().filter(|_| walks)?.unsigned_abs();
        Some((1u64 << (need.form.bits() - 1)).checked_div(stride)? + 1)
    };
    let Some(most) = needs.iter().filter_map(steps_through).min() else { return };
    for need in needs.iter_mut().filter(|_| body.forest.exit_edges(body.lp).len() == 1) {
        if let Kind::Test(Test { count: Some(count), .. }) = &mut need.kind
            && count.most > most
            && count.iteration.as_constant().is_none()
            && body.scev.runs_through(body.lp)
        {
            count.most = most;
        }
    }
}
