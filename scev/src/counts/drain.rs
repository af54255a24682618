//! Loops that take a chunk at a time, until nothing is left.
//!
//! ```text
//! for (done = 0; done < n; done += min(n - done, 64))
//! ```
//!
//! The gap `n - done` loses the lesser of itself and the chunk in each iteration. So it loses whole
//! chunks until the last takes the rest, and is never passed: `⌈n / 64⌉` iterations, with no wrapping.

use chrec_ir::Predicate;

use super::solver::Solver;
use super::{ExitCount, Solution};
use crate::algebra::{Extremum, Op, Term};
use crate::number::Unsigned;
use crate::reason::Reason;
use crate::translation::Test;

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_drain(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let stay = Some(leave.negated().ascending()).filter(|stay| stay.is_strict())?;
        let (low, high) = (stay.lhs.term, stay.rhs.term);
        // Sides that start in order stay so, if one of them stands still.
        let is_ordered = stay.predicate != Predicate::Ne;
        let (first, chunk) = match is_ordered {
            true => self.oriented(stay).and_then(|_| self.drained(high - low, stay))?,
            false => self.drained(high - low, stay).or_else(|| self.drained(low - high, stay))?,
        };
        let at_once = self.simplified(self.recurrences.at_first(leave.to_term(), self.lp)?);
        let steps = first.udiv_up(chunk);
        let exit =
            ExitCount::new(if is_ordered { at_once.select(steps.like(0), steps) } else { steps });
        let leaves = self.simplified(at_once.or_else(!chunk.is_zero()));
        Some(exit.only_if(leaves, self.blame(leave, Reason::MayNotAdvance)).into())
    }

    /// The first value of a gap that is drained, and the chunk.
    fn drained(self, gap: Term<'a>, stay: Test<'a>) -> Option<(Term<'a>, Term<'a>)> {
        let taken = gap - self.recurrences.at_next(gap, self.lp)?;
        let (Op::Extremum(Extremum { sign, is_max: false }), &[a, b]) = (taken.op, taken.operands)
        else {
            return None;
        };
        let (rest, chunk) = if a == gap { (a, b) } else { (b, a) };
        if rest != gap || !self.is_invariant(chunk) {
            return None;
        }
        let first = self.recurrences.at_first(gap, self.lp)?;
        let is_unsigned = |term: Term<'a>| {
            sign == Unsigned || self.prover().is_at_least(term.lift(sign), 0, self.scope)
        };
        let is_positive = stay.predicate == Predicate::Slt && stay.lhs.term.is(0);
        (is_unsigned(chunk) && (is_positive || is_unsigned(first))).then_some((first, chunk))
    }
}
