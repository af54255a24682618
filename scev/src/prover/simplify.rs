//! Simplifies terms with what is known in a scope. The result is equal in that scope only.
//!
//! The count of `for (i = 0; i < n; i++)` is `smax(n, 0)`. Behind `if (n > 0)` that is `n`, as the
//! other operand cannot win there.

use super::Prover;
use crate::algebra::{Extremum, Op, Term, Terms};
use crate::guards::Scope;
use crate::interval::Interval;
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned};
use crate::translation::{Condition, Test};

impl<'a> Prover<'a, '_> {
    pub(crate) fn simplify(&self, term: Term<'a>, scope: Scope<'a>) -> Term<'a> {
        term.rewrite_with(&mut |term| (!term.summary.has_operator).then_some(term), &mut |term| {
            self.simplify_node(term, scope)
        })
    }

    /// The lift of a term, with its arithmetic done exactly if that cannot wrap in the scope.
    pub(crate) fn unwrapped(&self, term: Term<'a>, sign: Signedness, scope: Scope<'a>) -> Term<'a> {
        let lifted = term.lift(sign);
        match lifted.as_extension() {
            Some((narrow, sign))
                if matches!(
                    narrow.op,
                    Op::Sum | Op::Product | Op::Trunc | Op::Iteration(..) | Op::Extend(_)
                ) =>
            {
                let limits = Interval::of_type(sign, narrow.bits);
                let mut opened = lifted.congruent_readings().iter().copied().filter(|&reading| {
                    reading != narrow.lift(sign.other()) || reading.op == Op::Sum
                });
                opened.find(|&reading| self.is_within(reading, limits, scope)).unwrap_or(lifted)
            }
            _ => lifted,
        }
    }

    fn simplify_node(&self, term: Term<'a>, scope: Scope<'a>) -> Term<'a> {
        let is_non_negative = |term: Term<'a>| self.is_at_least(term.lift(Signed), 0, scope);
        match (term.op, term.operands) {
            (Op::Extend(sign), &[narrow]) => self.unwrapped(narrow, sign, scope).trunc(term.bits),
            // The two extensions of a number that is not negative are one, and may cancel.
            (Op::Sum, _) => {
                term.addends().fold(term, |sum, (atom, scale)| match atom.as_extension() {
                    Some((narrow, Signed))
                        if term.scale_of(narrow.zext(term.bits)) != 0
                            && is_non_negative(narrow) =>
                    {
                        sum + (narrow.zext(term.bits) - atom).times(scale)
                    }
                    _ => sum,
                })
            }
            (Op::Compare(_), _) => self
                .decide(Condition::Term(term), scope)
                .map_or(term, |truth| self.algebra.truth(truth)),
            (Op::Select, &[condition, ..]) if !matches!(condition.op, Op::Compare(_)) => self
                .decide(Condition::Term(condition), scope)
                .map_or(term, |truth| term.operands[if truth { 1 } else { 2 }]),
            (Op::Extremum(kind), _) => self.without_losers(term, kind, scope),
            (Op::SequentialMin, _) => self.without_losers(term, Extremum::UMIN, scope),
            (Op::Div(Signed), &[a, b]) if is_non_negative(b) && is_non_negative(a) => a.udiv(b),
            (Op::Rem(Signed), &[a, b]) if is_non_negative(b) && is_non_negative(a) => a.urem(b),
            (Op::Rem(Unsigned), &[a, b])
                if self.passes(Test::new(Unsigned.less(), a, b), scope) =>
            {
                a
            }
            (Op::Div(Unsigned), _) if let Some((dividend, divisor)) = term.as_quotient() => {
                let is_candidate = dividend.op == Op::Sum
                    && dividend.addends().all(|(_, scale)| scale % divisor == 0);
                let quotient = is_candidate
                    .then(|| self.unwrapped(dividend, Unsigned, scope).floor_quotient(divisor));
                quotient.flatten().map_or(term, |quotient| quotient.trunc(term.bits))
            }
            _ => term,
        }
    }

    fn without_losers(&self, term: Term<'a>, kind: Extremum, scope: Scope<'a>) -> Term<'a> {
        if term.operands.len() > limits::EXTREMUM_PAIRS {
            return term;
        }
        let beats = |a: Term<'a>, b: Term<'a>| {
            let (low, high) = if kind.is_max { (b, a) } else { (a, b) };
            self.passes(Test::new(kind.sign.at_most(), low, high), scope)
        };
        let mut operands = Terms::from_slice(term.operands);
        for position in (0..operands.len()).rev() {
            // An operand that may stop a sequence at zero hides the poison of those after it.
            let stops = term.op == Op::SequentialMin && !operands[position].is_const();
            let rivals = if stops { position } else { operands.len() };
            if (0..rivals)
                .any(|rival| rival != position && beats(operands[rival], operands[position]))
            {
                operands.remove(position);
            }
        }
        term.with_operands(&operands)
    }
}
