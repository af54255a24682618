//! The range of a term in a scope, by interval arithmetic.
//!
//! One walk gives both bounds under both readings, and that settles all that can be asked of a
//! single leaf. The prover is left with how leaves relate. Like it, this is sound wherever the
//! leaves involved are not poison.

mod limits;
mod phis;

use chrec_ir::Value;
use smallvec::SmallVec;

pub(crate) use phis::PhiRanges;

use crate::algebra::{Op, Term};
use crate::engine::Engine;
use crate::engine::condition::{Condition, Operand};
use crate::engine::facts::{Effort, Reach, Scope};
use crate::interval::Interval;
use crate::number::{EXACT, Signedness, Z, binomial, pow2};

/// How many terms one walk may visit, and how deep it may go.
const FUEL: u32 = 24;
const DEPTH: u32 = 10;

/// What a walk takes the other operand of a guard's test to be. The second tier rests on walks of
/// the first, and so no range that is remembered depends on itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tier {
    /// Anything that its structure allows.
    Plain,
    /// What earlier guards allow.
    Guarded,
}

impl<'a> Engine<'a, '_> {
    /// The values of a term in the scope, modulo its width. Where one interval cannot hold all that
    /// is known, what matters to the reading `sign` is kept.
    #[inline]
    pub(crate) fn range_in(&self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        self.range_and_cost(term, sign, scope).0
    }

    /// The same, and how many terms that took.
    pub(crate) fn range_and_cost(
        &self,
        term: Term<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> (Interval, u32) {
        let mut walk = Walk::within(*self, scope);
        (walk.range(term, sign, scope), FUEL - walk.fuel)
    }

    /// The range of an operand, which its flags may narrow further.
    pub(crate) fn operand_range(
        &self,
        operand: Operand<'a>,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Interval {
        Walk::within(*self, scope).of_operand(operand, sign, scope)
    }
}

struct Walk<'a, 'e> {
    engine: Engine<'a, 'e>,
    tier: Tier,
    fuel: u32,
    depth: u32,
    /// The phis whose ranges are being found, and where each is supposed to lie.
    supposed: SmallVec<[(Value, Interval); 2]>,
}

impl<'a, 'e> Walk<'a, 'e> {
    #[inline]
    fn new(engine: Engine<'a, 'e>, tier: Tier) -> Self {
        Self { engine, tier, fuel: FUEL, depth: DEPTH, supposed: SmallVec::new() }
    }

    #[inline]
    fn within(engine: Engine<'a, 'e>, scope: Scope<'a>) -> Self {
        Self::new(engine, if scope.effort == Effort::Glance { Tier::Plain } else { Tier::Guarded })
    }

    #[inline]
    fn range(&mut self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        if term.is_const() || self.fuel == 0 || self.depth == 0 {
            return term.range;
        }
        self.visit(term, sign, scope)
    }

    fn visit(&mut self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        // Guards pass on all that they know of these to the operand.
        if let Some((narrow, sign)) = term.as_extension() {
            let range = self.range(narrow, sign, scope);
            return if range == narrow.range { term.range } else { term.range_given(&[range]) };
        }
        if let Some((atom, Z::ONE)) = term.sole_addend().filter(|_| term.op == Op::Sum) {
            return self.range(atom, sign, scope).shifted(term.constant).wrapped(term.bits);
        }
        self.fuel -= 1;
        self.depth -= 1;
        let range = self.by_definition(term, sign, scope);
        self.depth += 1;
        if term.bits == EXACT && term.op != Op::Product {
            range
        } else {
            self.by_guards(term, range, sign, scope)
        }
    }

    fn of_operand(&mut self, operand: Operand<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        let (term, limits) = (operand.term, Interval::of_type(sign, operand.term.bits));
        match self.engine.lift_by_flags(operand, sign) {
            Some(exact) if term.sole_addend().is_some_and(|(_, scale)| scale == 1) => {
                self.range(exact, sign, scope).clamped(limits)
            }
            Some(exact) => {
                let range = self.range(exact, sign, scope).clamped(limits);
                self.by_guards(term, range, sign, scope)
            }
            None => self.range(term, sign, scope),
        }
    }

    /// The integer that an operand stands for.
    fn lifted(&mut self, operand: Operand<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        self.of_operand(operand, sign, scope).read(sign, operand.term.bits)
    }

    fn by_definition(&mut self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Interval {
        let engine = self.engine;
        let found = match (term.op, term.operands) {
            (Op::Value(value), _) if scope.effort == Effort::Thorough => {
                self.of_phi(value, sign, scope)
            }
            (Op::Iteration(lp, order), _) if scope.reach > Reach::Local => {
                engine.loop_count(lp).constant_max.and_then(|last| binomials(last, order))
            }
            (_, []) | (Op::Compare(_), _) => None,
            (Op::Select, &[condition, yes, no]) => {
                let mut arm = |arm: Term<'a>, is_yes| {
                    let is_about = arm.summary.leaves & condition.summary.leaves != 0;
                    let holds = || Condition::Term(if is_yes { condition } else { !condition });
                    let scope = if is_about { engine.supposing(scope, holds()) } else { scope };
                    self.range(arm, sign, scope)
                };
                Some(term.range_given(&[condition.range, arm(yes, true), arm(no, false)]))
            }
            (op, operands) => {
                let reading = op.reading().unwrap_or(sign);
                let mut ranges = SmallVec::<[Interval; 3]>::new();
                let mut is_narrower = false;
                for &operand in operands {
                    let range = self.range(operand, reading, scope);
                    is_narrower |= range != operand.range;
                    ranges.push(range);
                }
                is_narrower.then(|| term.range_given(&ranges))
            }
        };
        found
            .filter(|&found| found != term.range)
            .map_or(term.range, |found| term.range.meet_wrapped(found, sign, term.bits))
    }
}

/// The values of C(k,order) for `k` up to `last`. It grows with k.
fn binomials(last: Z, order: u32) -> Option<Interval> {
    (order == 1 || last < pow2(40))
        .then(|| Interval::new(0, if order == 1 { last } else { binomial(last, order) }))
}
