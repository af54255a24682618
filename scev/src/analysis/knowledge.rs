//! Ranges, known predicates, and where expressions are valid.
//!
//! In the body of `if (n < 100) for (i = 0; i < n; i++)`, with unsigned numbers, `i` lies in `0..=98`
//! and is known to be below `n`. Neither is true of `{0,+,1}` as such, so these questions take a place.

use std::ops::RangeInclusive;

use chrec_ir::{BinaryOp, Block, Inst, OverflowOp, Predicate, Type, Value};
use chrec_loops::Loop;

use super::expr::Session;
use super::{Effort, Error, Expr, Point, ScalarEvolution};
use crate::algebra::{Op, Term};
use crate::guards::Scope;
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned};
use crate::prover::Prover;
use crate::translation::{Condition, Test};

/// The values that an integer or an address can have, unless it is poison.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Range {
    /// When read as unsigned.
    #[doc(alias = "getUnsignedRange")]
    pub unsigned: RangeInclusive<u128>,
    /// When read as signed.
    #[doc(alias = "getSignedRange")]
    pub signed: RangeInclusive<i128>,
}

impl Range {
    /// The range of a term, of which each reading is known to lie within `bounds`.
    fn of(term: Term<'_>, bounds: impl Fn(Signedness) -> Interval) -> Self {
        let [unsigned, signed] =
            [Unsigned, Signed].map(|sign| bounds(sign).clamped(term.interval(sign)));
        let bits = term.bits;
        let (unsigned, signed) =
            (unsigned.meet(signed.read(Unsigned, bits)), signed.meet(unsigned.read(Signed, bits)));
        Self {
            unsigned: unsigned.lo.as_u128()..=unsigned.hi.as_u128(),
            signed: signed.lo.as_i128()..=signed.hi.as_i128(),
        }
    }
}

/// How an expression behaves while a loop runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "getLoopDisposition")]
pub enum LoopDisposition {
    /// It does not change.
    Invariant,
    /// It changes with nothing but the loop's iteration number.
    Computable,
    /// It changes with something else.
    Variant,
}

/// Where the leaves of an expression stand, as seen from a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(alias = "getBlockDisposition")]
pub enum BlockDisposition {
    /// Some leaf does not dominate the block.
    DoesNotDominate,
    /// All dominate it, and some are in it.
    Dominates,
    /// All are defined before the block starts. A recurrence is, from the start of its header.
    ProperlyDominates,
}

impl ScalarEvolution<'_> {
    /// The range that an expression's structure gives it, at no cost. It knows no guard or count.
    pub fn range(&self, expr: Expr) -> Result<Range, Error> {
        self.with(|session| Ok(Range::of(session.read(expr)?.term, |_| Interval::ANY)))
    }

    /// The range of an expression just before `point`, under the guards and assumes that dominate
    /// it and the counts of the loops.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// // for (i = 0; i != 2 * n; i += 2), entered if 0 < n < 100
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let i = func.value_named("i").unwrap();
    /// let in_loop = func.terminator(func.def_block(i).unwrap());
    /// assert_eq!(scev.range_at(scev.value(i)?, in_loop)?.unsigned, 0..=196);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn range_at(&self, expr: Expr, point: impl Into<Point>) -> Result<Range, Error> {
        self.with(|session| {
            let term = session.read(expr)?.term;
            session.range(term, point.into(), |sign| term.lift(sign))
        })
    }

    /// The upper end of an integer's unsigned [`range_at`](Self::range_at), for a part of the work.
    pub fn unsigned_max(&self, expr: Expr, point: impl Into<Point>) -> Result<u128, Error> {
        self.with(|session| {
            let (term, (prover, scope)) = (session.read_int(expr)?, session.at(point)?);
            let found = prover.about(&[term]).upper_bound(term.lift(Unsigned), scope);
            Ok(Interval::point(found).clamped(term.interval(Unsigned)).hi.as_u128())
        })
    }

    /// What interval arithmetic alone gives of [`range_at`](Self::range_at), at a small cost.
    pub fn interval_at(&self, expr: Expr, point: Inst) -> Result<Range, Error> {
        self.with(|session| {
            let (term, (prover, scope)) = (session.read(expr)?.term, session.at(point)?);
            let range = prover.ranges.of(term, Signed, scope);
            Ok(Range::of(term, |sign| range.read(sign, term.bits)))
        })
    }

    /// Like [`range_at`](Self::range_at), for a value, whose no-wrap flags may narrow it further.
    pub fn value_range(&self, value: Value, point: impl Into<Point>) -> Result<Range, Error> {
        self.check_value(value)?;
        self.with(|session| {
            session.range(session.term(value), point.into(), |sign| session.lifted(value, sign))
        })
    }

    /// Whether `a predicate b` is sure to hold just before `point`, unless a leaf of either is poison. "No"
    /// may mean "unknown".
    #[doc(
        alias = "isKnownPredicate",
        alias = "isKnownPredicateAt",
        alias = "isLoopEntryGuardedByCond"
    )]
    pub fn is_known(
        &self,
        predicate: Predicate,
        a: Expr,
        b: Expr,
        point: impl Into<Point>,
    ) -> Result<bool, Error> {
        self.with(|session| {
            let (a, b) = (session.read(a)?.term, session.read(b)?.term);
            if a.bits != b.bits {
                return Err(Error::Mismatch);
            }
            session.proves(&[a, b], point.into(), |prover, scope| {
                prover.passes(Test::new(predicate, a, b), scope)
            })
        })
    }

    /// Like [`is_known`](Self::is_known), for two values, unless one of them is poison.
    pub fn is_known_of_values(
        &self,
        predicate: Predicate,
        a: Value,
        b: Value,
        point: impl Into<Point>,
    ) -> Result<bool, Error> {
        self.check_alike(a, b)?;
        self.with(|session| {
            let test = Test::new(predicate, session.operand(a), session.operand(b));
            session.proves(&[test.lhs.term, test.rhs.term], point.into(), |prover, scope| {
                prover.passes(test, scope)
            })
        })
    }

    /// What an `i1` value is sure to be just before `point`, unless it is poison.
    #[doc(alias = "evaluatePredicateAt")]
    pub fn decide(&self, condition: Value, point: impl Into<Point>) -> Result<Option<bool>, Error> {
        self.check_value(condition)?;
        if self.func().ty(condition) != Type::BOOL {
            return Err(Error::Mismatch);
        }
        self.with(|session| {
            let terms = || [session.term(condition)];
            session.ask(&[], terms, point.into(), |prover, scope| {
                prover.decide(Condition::Value(condition, true), scope)
            })
        })
    }

    /// Whether a value, read in the given way, is sure to lie within `limits` just before `point`,
    /// unless it is poison. That is cheaper to learn than its [range](Self::value_range).
    pub fn is_between(
        &self,
        value: Value,
        sign: Signedness,
        limits: RangeInclusive<i128>,
        point: impl Into<Point>,
    ) -> Result<bool, Error> {
        self.check_value(value)?;
        self.with(|session| {
            let (exact, limits) =
                (session.lifted(value, sign), Interval::new(*limits.start(), *limits.end()));
            session.proves(&[exact], point.into(), |prover, scope| {
                prover.is_within(exact, limits, scope)
            })
        })
    }

    /// Whether an add, sub or mul of two values, just before `point`, is sure not to wrap unless an
    /// operand is poison.
    #[doc(alias = "willNotOverflow")]
    pub fn never_wraps(
        &self,
        op: OverflowOp,
        a: Value,
        b: Value,
        point: impl Into<Point>,
    ) -> Result<bool, Error> {
        self.check_alike(a, b)?;
        self.with(|session| {
            let (sign, bits) =
                (if op.is_signed() { Signed } else { Unsigned }, session.term(a).bits);
            let (a, b) = (session.lifted(a, sign), session.lifted(b, sign));
            let exact = match op.wrapping() {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                _ => a * b,
            };
            let limits = Interval::of_type(sign, bits);
            session.proves(&[exact], point.into(), |prover, scope| {
                prover.is_within(exact, limits, scope)
            })
        })
    }

    /// Whether the expression, read as unsigned, is sure to be a multiple of `divisor` at `point`.
    pub fn is_multiple_of(
        &self,
        expr: Expr,
        divisor: u128,
        point: impl Into<Point>,
    ) -> Result<bool, Error> {
        self.with(|session| {
            let (term, (prover, scope)) = (session.read(expr)?.term, session.at(point)?);
            Ok(divisor > 0 && prover.is_multiple(term, divisor.into(), scope))
        })
    }

    /// An expression that equals this one at `point` and wherever that dominates, with the choices
    /// made and the extensions opened that the guards there allow.
    #[doc(alias = "applyLoopGuards")]
    pub fn simplify_at(&self, expr: Expr, point: impl Into<Point>) -> Result<Expr, Error> {
        self.with(|session| {
            let (typed, (prover, scope)) = (session.read(expr)?, session.at(point)?);
            let term = prover.about(&[typed.term]).simplify(typed.term, scope);
            Ok(session.publish(typed.with(term)))
        })
    }

    /// How the expression behaves while the loop runs. Invariant does not mean available before the
    /// loop: a leaf may be a load in it.
    pub fn loop_disposition(&self, expr: Expr, lp: Loop) -> Result<LoopDisposition, Error> {
        self.check_loop(lp)?;
        self.with(|session| {
            Ok(match session.read(expr)?.term {
                term if session.is_invariant(term, lp) => LoopDisposition::Invariant,
                term if session.is_closed(term, lp) => LoopDisposition::Computable,
                _ => LoopDisposition::Variant,
            })
        })
    }

    /// Whether the expression does not change while the loop runs.
    #[doc(alias = "isLoopInvariant")]
    pub fn is_invariant(&self, expr: Expr, lp: Loop) -> Result<bool, Error> {
        self.check_loop(lp)?;
        self.with(|session| Ok(session.is_invariant(session.read(expr)?.term, lp)))
    }

    /// Where the expression's leaves stand, as seen from the block.
    pub fn block_disposition(&self, expr: Expr, block: Block) -> Result<BlockDisposition, Error> {
        self.check(expr).and(self.check_block(block))?;
        let dominators = self.loops().dominators();
        let of_leaf = |leaf: Term<'_>| match leaf.op {
            Op::Iteration(lp, _) if !dominators.dominates(self.loops().header(lp), block) => {
                BlockDisposition::DoesNotDominate
            }
            Op::Value(value) | Op::Frozen(value) => match self.func().def_block(value) {
                Some(def) if def == block => BlockDisposition::Dominates,
                _ if dominators.is_available(self.func(), value, self.func().terminator(block)) => {
                    BlockDisposition::ProperlyDominates
                }
                _ => BlockDisposition::DoesNotDominate,
            },
            _ => BlockDisposition::ProperlyDominates,
        };
        let mut least = BlockDisposition::ProperlyDominates;
        self.with(|session| {
            session.own(expr).term.for_each_leaf(|_| true, |leaf| least = least.min(of_leaf(leaf)))
        });
        Ok(least)
    }
}

impl<'a> Session<'a, '_> {
    /// A prover with the point's effort, and what is known there.
    pub(super) fn at(&self, point: impl Into<Point>) -> Result<(Prover<'a, '_>, Scope<'a>), Error> {
        let Point { inst, effort } = point.into();
        if !self.func.has_inst(inst) {
            return Err(Error::Foreign);
        }
        Ok((self.prover(effort.budget()), self.guards().before(inst)))
    }

    /// Asks a question about some terms. If that fails and the effort allows, asks again with the
    /// relations of the loops that `related` have phis of.
    fn ask<T, R: AsRef<[Term<'a>]>>(
        &self,
        terms: &[Term<'a>],
        related: impl FnOnce() -> R,
        point: Point,
        question: impl Fn(&Prover<'a, '_>, Scope<'a>) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let (prover, scope) = self.at(point)?;
        let prover = prover.about(terms);
        Ok(question(&prover, scope)
            .or_else(|| question(&prover.relating(), self.with_relations(scope, related, point)?)))
    }

    fn with_relations<R: AsRef<[Term<'a>]>>(
        &self,
        scope: Scope<'a>,
        terms: impl FnOnce() -> R,
        point: Point,
    ) -> Option<Scope<'a>> {
        (point.effort == Effort::Thorough)
            .then(|| self.relations().added_to(scope, terms().as_ref(), point.inst))?
    }

    fn proves(
        &self,
        terms: &[Term<'a>],
        point: Point,
        holds: impl Fn(&Prover<'a, '_>, Scope<'a>) -> bool,
    ) -> Result<bool, Error> {
        Ok(self
            .ask(terms, || terms, point, |prover, scope| holds(prover, scope).then_some(()))?
            .is_some())
    }

    fn range(
        &self,
        term: Term<'a>,
        point: Point,
        lift: impl Fn(Signedness) -> Term<'a>,
    ) -> Result<Range, Error> {
        let (prover, scope) = self.at(point)?;
        let (prover, related) =
            (prover.about(&[term]), self.with_relations(scope, || [term], point));
        Ok(Range::of(term, |sign| {
            let alone = prover.bounds(lift(sign), scope);
            related.map_or(alone, |scope| alone.meet(prover.relating().bounds(lift(sign), scope)))
        }))
    }
}
