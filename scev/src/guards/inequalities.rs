//! A guard's tests as statements about exact terms, which the prover can combine.
//!
//! `icmp slt %i, %n` says `sext(n) - sext(i) - 1 >= 0`. In that form direction, strictness and
//! signedness are gone, and two facts can be added.

use std::cell::Cell;

use chrec_ir::Predicate;
use smallvec::SmallVec;

use super::{Guard, Guards, Source};
use crate::algebra::{Op, Term, allowed_values};
use crate::interval::Interval;
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned, Z};
use crate::translation::Test;

/// Something true about a term.
pub(crate) struct Fact<'a> {
    pub(crate) kind: FactKind,
    pub(crate) term: Term<'a>,
    /// The same term with those of its extensions opened that ranges show not to wrap.
    pub(crate) opened: Cell<Option<Term<'a>>>,
    /// The same term with its loops' phis evolved.
    pub(crate) resolved: Cell<Option<Term<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FactKind {
    /// The exact term is at least zero.
    NonNegative,
    /// The exact term is not zero.
    NonZero,
    /// The exact term is a multiple of this.
    MultipleOf(Z),
}

impl<'a> Guards<'a, '_> {
    /// Whether the guard says more than the ranges of single leaves can hold.
    pub(crate) fn relates(&self, guard: &Guard<'a>) -> bool {
        matches!(guard.source, Source::NonNegative(_))
            || self.content(guard).tests.iter().any(|test| test.relates())
    }

    #[inline]
    pub(crate) fn facts_of(&self, guard: &Guard<'a>) -> &'a [Fact<'a>] {
        self.content(guard).facts.get().unwrap_or_else(|| self.find_facts(guard))
    }

    fn find_facts(&self, guard: &Guard<'a>) -> &'a [Fact<'a>] {
        let mut facts = Facts(SmallVec::new());
        if let Source::NonNegative(exact) = guard.source {
            facts.push(FactKind::NonNegative, exact);
        }
        self.content(guard).tests.iter().for_each(|&test| self.learn(test, &mut facts));
        let fact = |&(kind, term): &(FactKind, Term<'a>)| Fact {
            kind,
            term,
            opened: Cell::new(None),
            resolved: Cell::new(None),
        };
        let facts = &*self.algebra.arena.alloc_slice_fill_iter(facts.0.iter().map(fact));
        self.content(guard).facts.set(Some(facts));
        facts
    }

    fn learn(&self, test: Test<'a>, facts: &mut Facts<'a>) {
        let test = test.ascending();
        for sign in test.readings() {
            let slack = self.slack(test, sign);
            match test.predicate {
                Predicate::Ne => facts.push(FactKind::NonZero, slack.plus(1)),
                Predicate::Eq => [slack, -slack]
                    .into_iter()
                    .for_each(|side| facts.push(FactKind::NonNegative, side)),
                _ => {
                    facts.push(FactKind::NonNegative, slack);
                    facts.push_through_extrema(test, sign);
                }
            }
        }
        if let Some(Test { predicate, lhs, rhs, .. }) = test.against_constant() {
            facts.push_below(
                lhs.term,
                allowed_values(predicate, rhs.term.range, rhs.term.bits),
                limits::IMPLIED_FACTS,
            );
        }
    }
}

struct Facts<'a>(SmallVec<[(FactKind, Term<'a>); 4]>);

impl<'a> Facts<'a> {
    fn push(&mut self, kind: FactKind, term: Term<'a>) {
        let (kind, term) = match kind {
            FactKind::NonZero if term.range.lo == 0 => (FactKind::NonNegative, term.plus(-1)),
            FactKind::NonZero if term.range.hi == 0 => (FactKind::NonNegative, !term),
            _ => (kind, term),
        };
        let is_plain_to_see =
            term.is_const() || (kind == FactKind::NonNegative && term.range.lo >= 0);
        if !is_plain_to_see && !self.0.contains(&(kind, term)) {
            self.0.push((kind, term));
        }
    }

    /// What is below a minimum is below each of its operands, and likewise above a maximum.
    fn push_through_extrema(&mut self, test: Test<'a>, sign: Signedness) {
        let spread = |term: Term<'a>, is_max| match term.op {
            Op::Extremum(kind)
                if kind.is_max == is_max
                    && (kind.sign == sign || term.operands.iter().all(|t| t.is_non_negative())) =>
            {
                Some(term.operands)
            }
            _ => None,
        };
        let (lhs, rhs) = (test.lhs.term, test.rhs.term);
        let pairs = spread(lhs, true).into_iter().flatten().map(|&low| (low, rhs));
        for (low, high) in
            pairs.chain(spread(rhs, false).into_iter().flatten().map(|&high| (lhs, high)))
        {
            self.push(
                FactKind::NonNegative,
                (high.lift(sign) - low.lift(sign)).plus(-i32::from(test.is_strict())),
            );
        }
    }

    /// Passes the knowledge that a term lies in `values`, modulo its width, on to its operands.
    fn push_below(&mut self, term: Term<'a>, values: Interval, depth: u32) {
        if depth == 0 || values.is_empty() {
            return;
        }
        match (term.op, term.operands) {
            (Op::Sum, &[a, b])
                if values.read(Unsigned, term.bits).lo > 0 && (term == a - b || term == b - a) =>
            {
                for sign in [Unsigned, Signed] {
                    self.push(FactKind::NonZero, a.lift(sign) - b.lift(sign));
                }
            }
            (Op::Rem(sign), &[dividend, divisor])
                if let Some(rest) = values.as_point()
                    && let Some(divisor) = divisor.as_signed().filter(|&divisor| divisor > 0) =>
            {
                let multiple = dividend.lift(sign).plus(-sign.read(rest, term.bits));
                self.push(FactKind::MultipleOf(divisor), multiple);
            }
            _ => {}
        }
        term.implications(values, |operand, values| {
            if !values.is_empty() && values.span() < Unsigned.max(operand.bits) {
                // The range of an operand that relates nothing is found without facts.
                if operand.summary.relates {
                    self.push_range(operand, values);
                }
                self.push_below(operand, values, depth - 1);
            }
        });
    }

    fn push_range(&mut self, term: Term<'a>, values: Interval) {
        for sign in [Unsigned, Signed] {
            let (Interval { lo, hi }, exact) = (values.read(sign, term.bits), term.lift(sign));
            if lo > exact.range.lo {
                self.push(FactKind::NonNegative, exact.plus(-lo));
            }
            if hi < exact.range.hi {
                self.push(FactKind::NonNegative, (-exact).plus(hi));
            }
        }
    }
}
