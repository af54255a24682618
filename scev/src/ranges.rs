//! The third layer: the range of a term in a scope, by interval arithmetic.
//!
//! ```text
//! if (n < 100)
//!     for (i = 0; i < n; i++)
//!         a[2 * i] = 0;
//! ```
//!
//! The first guard puts `n` below 100, the second puts `i` below that, and an induction shows that
//! `i` never falls below 0. So `2·i` lies in `0..=196`. One walk down the term gives both bounds under
//! both readings, and that settles all that can be asked of a single leaf. The prover is left with
//! how leaves relate. Like it, this is sound wherever the leaves involved are not poison.

mod guarded;
mod phis;

use chrec_ir::{BinaryOp, Opcode, Value};
use chrec_loops::Loop;
use smallvec::SmallVec;

pub(crate) use phis::Memo;

use crate::algebra::{Op, Term};
use crate::guards::{Guards, Scope};
use crate::interval::Interval;
use crate::limits::{self, Budget};
use crate::number::{EXACT, Signedness, Z, binomial, pow2};
use crate::translation::{Condition, Operand, above_translator};

/// What the counts of loops add to ranges. Counts are themselves found with ranges that lack it,
/// so no answer depends on one that is under way.
pub(crate) trait LoopBounds {
    /// A constant that the loop's iteration number never exceeds.
    fn last_iteration(&self, lp: Loop) -> Option<Z>;

    /// The values of a header phi that starts in `first`. It may take a proof only if `may_prove`.
    fn range_of_variable(
        &self,
        phi: Value,
        first: Interval,
        sign: Signedness,
        may_prove: bool,
    ) -> Option<Interval>;
}

/// Finds ranges.
#[derive(Clone, Copy)]
pub(crate) struct Ranges<'a, 'e> {
    pub(crate) guards: Guards<'a, 'e>,
    pub(crate) memo: &'e Memo,
    pub(crate) budget: &'static Budget,
    pub(crate) loop_bounds: Option<&'e dyn LoopBounds>,
}
above_translator!(Ranges, guards);

impl<'a> Ranges<'a, '_> {
    /// The values of a term in the scope, modulo its width. Where one interval cannot hold all that
    /// is known, what matters to the reading `sign` is kept.
    pub(crate) fn of(&self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        self.with_cost(term, sign, scope).0
    }

    /// The same, and how many terms that took.
    pub(crate) fn with_cost(
        &self,
        term: Term<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> (Interval, u32) {
        let mut walk = Walk::new(self, self.budget);
        (walk.range(term, sign, scope), limits::RANGE_TERMS - walk.fuel)
    }

    /// The range of an operand, which its flags may narrow further.
    pub(crate) fn of_operand(
        &self,
        operand: Operand<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Interval {
        Walk::new(self, self.budget).of_operand(operand, sign, scope)
    }
}

/// One question about a range.
struct Walk<'a, 'e> {
    ranges: &'e Ranges<'a, 'e>,
    budget: &'static Budget,
    /// Through how many more guards in a row a range may pass. What is remembered for one length
    /// rests only on shorter ones, and so never on itself.
    chain: usize,
    loop_bounds: Option<&'e dyn LoopBounds>,
    fuel: u32,
    depth: u32,
    /// The phis whose ranges are being found, and where each is supposed to lie.
    supposed: SmallVec<[(Value, Interval); 2]>,
}

impl<'a, 'e> Walk<'a, 'e> {
    #[inline]
    fn new(ranges: &'e Ranges<'a, 'e>, budget: &'static Budget) -> Self {
        Self {
            ranges,
            budget,
            chain: budget.guard_chain,
            loop_bounds: ranges.loop_bounds,
            fuel: limits::RANGE_TERMS,
            depth: limits::RANGE_DEPTH,
            supposed: SmallVec::new(),
        }
    }

    #[inline]
    fn range(&mut self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        if term.is_const() || self.fuel == 0 || self.depth == 0 {
            return term.range;
        }
        self.visit(term, sign, scope)
    }

    fn visit(&mut self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        // Guards pass on all that they know of these two to the operand.
        let passing = match (term.op, term.operands) {
            (Op::Extend(sign), &[narrow]) => Some((narrow, sign)),
            (Op::Sum, &[atom]) if term.scale_of(atom) == 1 => Some((atom, sign)),
            _ => None,
        };
        if let Some((operand, sign)) = passing {
            let range = self.range(operand, sign, scope);
            return if range == operand.range { term.range } else { term.range_given(&[range]) };
        }
        self.fuel -= 1;
        self.depth -= 1;
        let range = match self.by_definition(term, sign, scope) {
            Some(found) if found != term.range => term.range.meet_wrapped(found, sign, term.bits),
            _ => term.range,
        };
        self.depth += 1;
        match term.bits == EXACT && !matches!(term.op, Op::Product) {
            true => range,
            false => self.by_guards(term, range, sign, scope),
        }
    }

    fn of_operand(&mut self, operand: Operand<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        let term = operand.term;
        let Some(exact) = self.ranges.lift_by_flags(operand, sign) else {
            let range = self.range(term, sign, scope);
            return self
                .by_summands(operand, sign, scope)
                .map_or(range, |sum| range.meet_wrapped(sum, sign, term.bits));
        };
        let range = self.range(exact, sign, scope).clamped(Interval::of_type(sign, term.bits));
        match term.sole_addend() {
            Some((_, Z::ONE)) => range,
            _ => self.by_guards(term, range, sign, scope),
        }
    }

    /// A sum forgets how it was grouped, but a guard may be on a group, as on `x + 1` in `(x + 1) + y`.
    fn by_summands(
        &mut self,
        operand: Operand<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Option<Interval> {
        let terms = self.ranges;
        let value =
            operand.value.filter(|_| operand.term.op == Op::Sum && operand.term.summary.relates)?;
        let (Opcode::Binary(BinaryOp::Add), &[a, b]) = terms.func.operation(value)? else {
            return None;
        };
        let [a, b] = [a, b].map(|summand| terms.term(summand));
        (a.op == Op::Sum || b.op == Op::Sum)
            .then(|| self.range(a, sign, scope) + self.range(b, sign, scope))
    }

    /// What the ranges of its operands make of the term.
    fn by_definition(
        &mut self,
        term: Term<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Option<Interval> {
        match (term.op, term.operands) {
            (Op::Value(value), _) if self.budget.follows_phis => self.of_phi(value, sign, scope),
            (Op::Iteration(lp, order), _) => {
                binomials(self.loop_bounds?.last_iteration(lp)?, order)
            }
            (_, []) | (Op::Compare(_), _) => None,
            (Op::Select, &[condition, yes, no]) => {
                let guards = &self.ranges.guards;
                let mut arm = |arm: Term<'a>, is_yes| {
                    let is_about = arm.summary.leaves & condition.summary.leaves != 0;
                    let holds = || Condition::Term(if is_yes { condition } else { !condition });
                    let scope = if is_about { guards.supposing(scope, holds()) } else { scope };
                    self.range(arm, sign, scope)
                };
                Some(term.range_given(&[condition.range, arm(yes, true), arm(no, false)]))
            }
            (op, operands) => {
                let reading = op.reading().unwrap_or(sign);
                let (mut ranges, mut is_narrower) = (SmallVec::<[Interval; 3]>::new(), false);
                for &operand in operands {
                    let range = self.range(operand, reading, scope);
                    is_narrower |= range != operand.range;
                    ranges.push(range);
                }
                is_narrower.then(|| term.range_given(&ranges))
            }
        }
    }
}

/// The values of C(k,order) for `k` up to `last`. It grows with k.
fn binomials(last: Z, order: u32) -> Option<Interval> {
    match order {
        1 => Some(Interval::new(0, last)),
        // Any larger one could come near 2^256.
        _ if last < pow2(40) => Some(Interval::new(0, binomial(last, order))),
        _ => None,
    }
}
