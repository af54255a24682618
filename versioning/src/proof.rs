//! Builds the run-time test of one nest: the conditions under which its sites are needless.
//!
//! An affine function takes its extremes in first and last iterations. The test computes those in the
//! function's own type, one loop at a time, and asks after each step that it has not wrapped.

mod affine;
mod greatest;

use chrec_expander::Expander;
use chrec_ir::{Block, Function, Inst, Predicate, Value};
use chrec_loops::{Loop, is_well_defined, passing_edge};
use chrec_scev::{Error, Expr, Kind, Operator, Predicated, ScalarEvolution, Signedness, Strided};
use smallvec::SmallVec;

use crate::limits;

/// Why a site stays.
#[derive(Clone, Copy)]
pub(crate) enum Gap {
    NotAffine,
    /// This value is defined in the nest, and is no counter.
    Varies(Value),
    /// No bound on this loop's iterations can be computed before the nest.
    Uncounted(Loop),
    /// The test would fail always, or most of the time.
    Fails,
    TooLarge,
}

impl From<Error> for Gap {
    fn from(error: Error) -> Self {
        if error == Error::TooLarge { Self::TooLarge } else { Self::NotAffine }
    }
}

/// The exits that limit a loop.
type Limits = SmallVec<[(Block, Predicated); 2]>;

/// The test for the nest of `root`, as it grows.
pub(crate) struct Proof<'p, 'f> {
    expander: &'p mut Expander<'f>,
    root: Loop,
    /// The end of the root's preheader.
    point: Inst,
    limits: Vec<(Loop, Limits)>,
    fuel: u32,
    /// Values that may be poison or undef, and what stands for them in the test.
    pub(crate) frozen: Vec<(Value, Value)>,
    pub(crate) conditions: Vec<Expr>,
    /// The last site is tested by a sum of extremes that need not come together.
    pub(crate) is_loose: bool,
}

impl<'p, 'f> Proof<'p, 'f> {
    pub(crate) fn new(expander: &'p mut Expander<'f>, root: Loop, point: Inst) -> Self {
        let (limits, frozen, conditions) = Default::default();
        Self { expander, root, point, limits, fuel: 0, frozen, conditions, is_loose: false }
    }

    pub(crate) fn scev(&self) -> &ScalarEvolution<'f> {
        self.expander.scev()
    }

    pub(crate) fn expander(&self) -> &Expander<'f> {
        self.expander
    }

    pub(crate) fn point(&self) -> Inst {
        self.point
    }

    pub(crate) fn root(&self) -> Loop {
        self.root
    }

    /// Works on one site. If that fails, the test stays as it was.
    pub(crate) fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Gap>,
    ) -> Result<T, Gap> {
        (self.fuel, self.is_loose) = (limits::FUEL, false);
        self.tentatively(work)
    }

    fn tentatively<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Gap>) -> Result<T, Gap> {
        let length = self.conditions.len();
        work(self).inspect_err(|_| self.conditions.truncate(length))
    }

    pub(crate) fn spend(&mut self) -> Result<(), Gap> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Gap::TooLarge)?;
        Ok(())
    }

    /// Whether the expression can be computed before the nest.
    pub(crate) fn is_available(&self, expr: Expr) -> bool {
        let scev = self.scev();
        let is_ready = |leaf| scev.loops().dominators().is_available(scev.func(), leaf, self.point);
        !scev.has_recurrence(expr)
            && scev.leaves(expr).is_ok_and(|all| all.into_iter().all(is_ready))
    }

    /// An available expression, in terms of values that are neither poison nor undef.
    ///
    /// To freeze the outcome of the test would not do. One poison length, of a check that never
    /// runs, would then vouch for all other checks.
    pub(crate) fn fixed(&mut self, expr: Expr) -> Result<Expr, Gap> {
        let mut leaves = self.scev().leaves(expr)?;
        leaves.retain(|&leaf| !is_well_defined(self.expander.func(), leaf));
        if leaves.is_empty() {
            return Ok(expr);
        }
        let mut replacements = Vec::with_capacity(leaves.len());
        for leaf in leaves {
            let frozen = self.freeze(leaf).ok_or(Gap::Varies(leaf))?;
            replacements.push((leaf, self.scev().leaf(frozen)?));
        }
        Ok(self.scev().substitute(expr, &replacements)?)
    }

    fn freeze(&mut self, value: Value) -> Option<Value> {
        if let Some(&(_, frozen)) = self.frozen.iter().find(|&&(old, _)| old == value) {
            return Some(frozen);
        }
        let frozen = self.expander.freeze(value, self.point).ok()?;
        self.frozen.push((value, frozen));
        Some(frozen)
    }

    /// Adds conditions under which an `i1` has this truth whenever `block` runs.
    pub(crate) fn always(&mut self, expr: Expr, truth: bool, block: Block) -> Result<(), Gap> {
        use Operator::{And, Compare, Max, Min, Or, Select, ShortCircuitMin};
        self.spend()?;
        if self.is_available(expr) {
            let fixed = self.fixed(expr)?;
            return self.require(self.scev().add_constant(fixed, (!truth).into())?);
        }
        let needs_all = |operator| match operator {
            And | Min(Signedness::Unsigned) | ShortCircuitMin => truth,
            Or | Max(Signedness::Unsigned) => !truth,
            _ => false,
        };
        match self.scev().kind(expr)? {
            Kind::Apply(Compare(predicate), sides) => {
                let predicate = if truth { predicate } else { predicate.negated() };
                let (a, b) = (sides[0], sides[1]);
                self.tentatively(|it| it.always_compares(predicate, a, b, block)).or_else(|gap| {
                    let (predicate, sides) = match predicate {
                        Predicate::Ult | Predicate::Ule if self.is_available(b) => {
                            (predicate, [a, b])
                        }
                        Predicate::Ugt | Predicate::Uge if self.is_available(a) => {
                            (predicate.swapped(), [b, a])
                        }
                        _ => return Err(gap),
                    };
                    self.stays_below(predicate, sides, block).or(Err(gap))
                })
            }
            Kind::Sum { constant, addends } if addends.len() == 1 => {
                self.always(addends[0].1, truth == constant.is_zero(), block)
            }
            Kind::Apply(operator, parts) if needs_all(operator) => {
                parts.into_iter().try_for_each(|part| self.always(part, truth, block))
            }
            Kind::Apply(Select, parts) => {
                let is_wrong =
                    |arm| self.scev().as_constant(arm).is_some_and(|c| c.is_zero() == truth);
                let needed = match (is_wrong(parts[1]), is_wrong(parts[2])) {
                    (true, _) => [(parts[0], false), (parts[2], truth)],
                    (_, true) => [(parts[0], true), (parts[1], truth)],
                    _ => [(parts[1], truth), (parts[2], truth)],
                };
                needed.into_iter().try_for_each(|(part, truth)| self.always(part, truth, block))
            }
            _ => Err(Gap::NotAffine),
        }
    }

    fn always_compares(
        &mut self,
        predicate: Predicate,
        a: Expr,
        b: Expr,
        block: Block,
    ) -> Result<(), Gap> {
        use Predicate::*;
        let (a, b) = (self.affine(a, block)?, self.affine(b, block)?);
        let (predicate, index, limit) = match (a.strides().is_empty(), b.strides().is_empty()) {
            (_, true) => (predicate, a, b.start()),
            (true, _) => (predicate.swapped(), b, a.start()),
            _ => return Err(Gap::NotAffine),
        };
        if predicate == Eq || self.is_known(predicate.negated(), index.start(), limit) {
            return Err(Gap::Fails);
        }
        let [least, most] = self.bounds(&index, Signedness::of(predicate), block)?;
        match predicate {
            Ult | Ule | Slt | Sle => self.require_that(predicate, most, limit),
            Ugt | Uge | Sgt | Sge => self.require_that(predicate, least, limit),
            Eq | Ne => {
                let scev = self.scev();
                self.require_that(Ugt, scev.sub(limit, least)?, scev.sub(most, least)?)
            }
        }
    }

    /// The least and the greatest value, under conditions that rule out wrapping on the way.
    pub(crate) fn bounds(
        &mut self,
        form: &Strided,
        sign: Signedness,
        block: Block,
    ) -> Result<[Expr; 2], Gap> {
        let at_most = Predicate::Ule.with_signedness(sign == Signedness::Signed);
        let [mut least, mut most] = [form.start(); 2];
        for &(lp, step) in form.strides() {
            let last = self.last_iteration(lp, block)?;
            let [fall, rise] = self.travel(step, last)?;
            // A distance below 2^n has wrapped exactly if it ends on the wrong side of its start.
            let (lower, higher) = (self.scev().sub(least, fall)?, self.scev().add(most, rise)?);
            self.require_that(at_most, lower, least)?;
            self.require_that(at_most, most, higher)?;
            (least, most) = (lower, higher);
        }
        Ok([least, most])
    }

    /// How far down and up `times` signed steps lead, under the condition that this is below 2^n.
    fn travel(&mut self, step: Expr, times: Expr) -> Result<[Expr; 2], Gap> {
        let (scev, ty) = (self.scev(), step.ty());
        if ty.bits().is_none_or(|bits| bits > widest_register(scev.func())) {
            return Err(Gap::TooLarge);
        }
        let travel = scev.travel(step, times, scev.int(ty, -1)?, self.point)?;
        self.require(scev.add_constant(travel.exceeds, 1)?)?;
        Ok([travel.fall, travel.rise])
    }

    /// An unsigned bound on the number of the iteration of `lp` in which `block` runs.
    pub(crate) fn last_iteration(&mut self, lp: Loop, block: Block) -> Result<Expr, Gap> {
        let mut lasts = SmallVec::<[Expr; 2]>::new();
        for (exiting, limit) in self.limits_of(lp) {
            let (count, assumption) = (self.fixed(limit.count)?, self.fixed(limit.assumption)?);
            self.require(assumption)?;
            // If the count is 0, the block never runs, and any bound is right.
            let is_past = self.scev().loops().dominators().strictly_dominates(exiting, block);
            lasts.push(self.scev().add_constant(count, -i128::from(is_past))?);
        }
        let (scev, ty) = (self.scev(), lasts.iter().map(|last| last.ty()).max());
        for last in &mut lasts {
            *last = scev.zext_or_trunc(*last, ty.unwrap_or(last.ty()))?;
        }
        scev.apply(Operator::Min(Signedness::Unsigned), &lasts).map_err(|_| Gap::Uncounted(lp))
    }

    /// The ordinary exits whose limits need no assumption, or else the first that needs one.
    fn limits_of(&mut self, lp: Loop) -> Limits {
        if let Some((_, limits)) = self.limits.iter().find(|&&(known, _)| known == lp) {
            return limits.clone();
        }
        let (scev, func, loops) = (self.scev(), self.scev().func(), self.scev().loops());
        let is_ordinary = |&block: &Block| {
            loops.loop_of(block) == Some(lp)
                && loops.dominates_latches(lp, block)
                && passing_edge(func, block).is_none()
        };
        let mut limits: Limits = (loops.exiting_blocks(lp).filter(is_ordinary).take(limits::EXITS))
            .filter_map(|block| Some((block, scev.exit_limit(lp, block)?)))
            .filter(|(_, it)| self.is_available(it.count) && self.is_available(it.assumption))
            .collect();
        let is_sure = |limit: &Predicated| self.truth(limit.assumption) == Some(true);
        if limits.iter().any(|(_, limit)| is_sure(limit)) {
            limits.retain(|(_, limit)| is_sure(limit));
        } else {
            limits.truncate(1);
        }
        self.limits.push((lp, limits.clone()));
        limits
    }

    pub(crate) fn require_that(
        &mut self,
        predicate: Predicate,
        a: Expr,
        b: Expr,
    ) -> Result<(), Gap> {
        self.require(self.scev().compare(predicate, a, b)?)
    }

    /// Adds a condition to the test, unless it is known to hold.
    fn require(&mut self, condition: Expr) -> Result<(), Gap> {
        if self.conditions.contains(&condition) {
            return Ok(());
        }
        match self.truth(condition).or_else(|| self.decide(condition)) {
            Some(true) => {}
            Some(false) => return Err(Gap::Fails),
            None if self.conditions.len() == limits::CONDITIONS => return Err(Gap::TooLarge),
            None => self.conditions.push(condition),
        }
        Ok(())
    }

    fn truth(&self, condition: Expr) -> Option<bool> {
        self.scev().as_constant(condition).map(|constant| !constant.is_zero())
    }

    fn decide(&self, condition: Expr) -> Option<bool> {
        let Kind::Apply(Operator::Compare(predicate), sides) = self.scev().kind(condition).ok()?
        else {
            return None;
        };
        self.is_known(predicate, sides[0], sides[1]).then_some(true)
    }

    fn is_known(&self, predicate: Predicate, a: Expr, b: Expr) -> bool {
        self.scev().is_known(predicate, a, b, self.point) == Ok(true)
    }
}

fn widest_register(func: &Function) -> u32 {
    func.dialect().native_widths.iter().copied().max().unwrap_or(64)
}
