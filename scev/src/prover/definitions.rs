//! What an atom's own definition says about its bounds.
//!
//! To show `n / 2 <= n`, no guard is needed: a quotient `q = n / 2` has `n - 1 <= 2·q <= n`, which
//! are facts like any others. A minimum is below each operand, and is one of them. A select is one of
//! its arms, under its condition. Each rule here turns one kind of atom into such facts or cases.

use chrec_loops::Loop;

use super::Prover;
use super::search::{Aim, Search, Step, negated};
use crate::algebra::{Extremum, Linear, Op, Term};
use crate::guards::Scope;
use crate::interval::Interval;
use crate::limits;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z, pow2};
use crate::translation::{Condition, Test};

impl<'a> Search<'a, '_> {
    pub(super) fn use_definition(&mut self, step: &mut Step<'_, 'a>) {
        match (step.atom.op, step.atom.operands) {
            (Op::Extend(sign), &[narrow]) => {
                // Guards on the other reading are the cheaper to try, and the likelier to help.
                self.use_other_readings(step, narrow, sign);
                if !step.is_done() {
                    self.use_operation(step, narrow, sign);
                    self.use_evolution(step);
                }
            }
            (Op::Iteration(lp, 1), _) if !step.wants_lower() => {
                for limit in self.iteration_limits(lp) {
                    // The limit may be poison in a run that stays in iteration 0. That matters if it has a
                    // phi, whose rules trust the flags of what arrives and so learn of other values.
                    match self.prover.has_phi(limit) {
                        true => {
                            self.try_cases(step, [(limit, step.scope), (limit.like(0), step.scope)])
                        }
                        false => self.try_replacing(step, limit),
                    }
                }
            }
            (Op::Product, _) => self.use_factors(step),
            _ => {}
        }
    }

    /// Puts in the atom's place a term that is known to bound it on the side that the goal needs.
    pub(super) fn try_replacing(&mut self, step: &mut Step<'_, 'a>, bound: Term<'a>) {
        self.try_replacing_if(step, bound, |_, _| true);
    }

    /// The same, for a term that bounds the atom if `condition` can be shown.
    pub(super) fn try_replacing_if(
        &mut self,
        step: &mut Step<'_, 'a>,
        bound: Term<'a>,
        condition: impl FnOnce(&mut Self, &Step<'_, 'a>) -> bool,
    ) {
        if !step.is_done() {
            let bound = self.least(&step.replaced(bound), step.aim, step.scope);
            if step.gains_from(bound) && condition(self, step) {
                step.best = bound;
            }
        }
    }

    /// The least bound over cases that between them cover all that the atom can be.
    pub(super) fn least_of_cases(
        &mut self,
        step: &Step<'_, 'a>,
        mut aim: Aim,
        cases: impl IntoIterator<Item = (Term<'a>, Scope<'a>)>,
    ) -> Z {
        for (value, scope) in cases {
            aim.enough = aim.enough.min(self.least(&step.replaced(value), aim, scope));
            if !step.gains_from(aim.enough) {
                break;
            }
        }
        aim.enough
    }

    pub(super) fn try_cases(
        &mut self,
        step: &mut Step<'_, 'a>,
        cases: impl IntoIterator<Item = (Term<'a>, Scope<'a>)>,
    ) {
        if !step.is_done() {
            let bound = self.least_of_cases(step, step.aim, cases);
            if step.gains_from(bound) {
                step.best = bound;
            }
        }
    }

    /// Uses `lower <= divisor · atom <= upper`.
    fn try_scaled(
        &mut self,
        step: &mut Step<'_, 'a>,
        divisor: Z,
        lower: Term<'a>,
        upper: Term<'a>,
    ) {
        let scaled = step.atom.times(divisor);
        let fact = if step.wants_lower() { scaled - lower } else { upper - scaled };
        step.best = step.best.max(self.eliminate(step, fact, step.aim));
    }

    fn use_operation(&mut self, step: &mut Step<'_, 'a>, narrow: Term<'a>, sign: Signedness) {
        let prover = self.prover;
        // An operation that is read as it computes, or whose result reads the same either way.
        let reads_as = |wanted| sign == wanted || narrow.is_non_negative();
        match (narrow.op, narrow.operands) {
            (Op::Value(value), _) if prover.budget().follows_paths => {
                self.use_phi(step, value, sign)
            }
            (Op::Select, &[condition, yes, no]) => {
                let scope = step.scope;
                let case = |(arm, holds): (Term<'a>, Condition<'a>)| {
                    (arm.lift(sign), prover.guards().supposing(scope, holds))
                };
                self.try_cases(
                    step,
                    [(yes, Condition::Term(condition)), (no, Condition::Term(!condition))]
                        .into_iter()
                        .map(case),
                );
            }
            (Op::Extremum(kind), operands) => {
                self.use_extremum(step, kind, operands, sign, reads_as(kind.sign))
            }
            (Op::SequentialMin, operands) if sign == Unsigned && !step.wants_lower() => {
                // Later operands may be poison.
                for (position, operand) in operands.iter().enumerate().take(limits::EXTREMUM_CASES)
                {
                    if position == 0 || !prover.has_phi(*operand) {
                        self.try_replacing(step, operand.lift(Unsigned));
                    }
                }
            }
            _ if let Some((dividend, divisor)) = narrow.as_quotient() => {
                let dividend = dividend.lift(Unsigned);
                self.try_scaled(step, divisor, dividend.plus(Z::ONE - divisor), dividend);
            }
            _ if let Some((value, amount)) =
                narrow.as_signed_shift().filter(|_| reads_as(Signed)) =>
            {
                let value = value.lift(Signed);
                self.try_scaled(step, pow2(amount), value.plus(Z::ONE - pow2(amount)), value);
            }
            (Op::Div(Signed), &[dividend, divisor])
                if reads_as(Signed) && divisor.is_const() && divisor.constant > 0 =>
            {
                let (dividend, slop) = (dividend.lift(Signed), divisor.constant - 1);
                let rounds_down =
                    !step.wants_lower() && self.shows_at_least(dividend, Z::ZERO, step);
                self.try_scaled(
                    step,
                    divisor.constant,
                    dividend.plus(-slop),
                    dividend.plus(if rounds_down { Z::ZERO } else { slop }),
                );
            }
            (Op::Rem(how), &[dividend, divisor]) if reads_as(how) => {
                self.use_remainder(step, dividend.lift(how), divisor.lift(how))
            }
            _ if !reads_as(Unsigned) => {}
            (Op::Div(Unsigned) | Op::ShiftRight(Unsigned), &[whole, _]) if !step.wants_lower() => {
                self.try_replacing(step, whole.lift(Unsigned));
            }
            (Op::And | Op::Or, operands) if step.wants_lower() == (narrow.op == Op::Or) => {
                operands
                    .iter()
                    .for_each(|operand| self.try_replacing(step, operand.lift(Unsigned)));
            }
            _ => {}
        }
    }

    fn use_extremum(
        &mut self,
        step: &mut Step<'_, 'a>,
        kind: Extremum,
        operands: &[Term<'a>],
        sign: Signedness,
        is_in_order: bool,
    ) {
        let (prover, scope) = (self.prover, step.scope);
        if is_in_order && kind.is_max == step.wants_lower() {
            operands
                .iter()
                .take(limits::EXTREMUM_CASES)
                .for_each(|operand| self.try_replacing(step, operand.lift(kind.sign)));
        } else if let &[a, b] = operands {
            let wins =
                if kind.is_max { kind.sign.at_most().swapped() } else { kind.sign.at_most() };
            let case = |(a, b): (Term<'a>, Term<'a>)| {
                (
                    a.lift(sign),
                    prover.guards().supposing(scope, Condition::Test(Test::new(wins, a, b))),
                )
            };
            self.try_cases(step, [(a, b), (b, a)].into_iter().map(case));
        } else if operands.len() <= limits::EXTREMUM_CASES {
            self.try_cases(step, operands.iter().map(|operand| (operand.lift(sign), scope)));
        }
    }

    /// A remainder has the dividend's sign, is no larger, and is smaller than the divisor.
    fn use_remainder(&mut self, step: &mut Step<'_, 'a>, dividend: Term<'a>, divisor: Term<'a>) {
        let is_non_negative =
            |search: &mut Self, step: &Step<'_, 'a>| search.shows_at_least(dividend, Z::ZERO, step);
        if step.wants_lower() {
            if step.atom.range.lo < 0 {
                self.try_replacing_if(step, dividend.like(0), is_non_negative);
            }
        } else {
            self.try_replacing_if(step, dividend, is_non_negative);
            if !divisor.is_const() {
                self.use_halving(step, dividend, divisor);
                self.try_replacing_if(step, divisor.plus(-1), |search, step| {
                    search.shows_at_least(divisor, Z::ONE, step)
                });
            }
        }
    }

    /// A remainder is below its divisor, and at least one divisor below its dividend if that is
    /// no smaller. So it is then below half of the dividend.
    fn use_halving(&mut self, step: &mut Step<'_, 'a>, dividend: Term<'a>, divisor: Term<'a>) {
        if step.scale < -1 && !step.is_done() {
            let bound = self.eliminate(step, dividend.plus(-1) - step.atom.times(2), step.aim);
            if step.gains_from(bound)
                && self.shows_at_least(divisor, Z::ONE, step)
                && self.shows_at_least(dividend - divisor, Z::ZERO, step)
            {
                step.best = bound;
            }
        }
    }

    /// The atom is the one number in its type that is congruent to a candidate. So a candidate that
    /// is not above the type is not above the atom, and likewise below.
    fn use_other_readings(&mut self, step: &mut Step<'_, 'a>, narrow: Term<'a>, sign: Signedness) {
        let limits = Interval::of_type(sign, narrow.bits);
        for &candidate in step.atom.congruent_readings() {
            // The same bits under another name are of use only if something speaks of them so.
            let is_renaming = candidate.operands_of(Op::Extend(sign.other())) == Some([narrow]);
            if step.is_done() || (is_renaming && !self.is_spoken_of(candidate, step.scope)) {
                continue;
            }
            let fits = |search: &mut Self, step: &Step<'_, 'a>| match step.wants_lower() {
                true => search.shows_at_most(candidate, limits.hi, step),
                false => search.shows_at_least(candidate, limits.lo, step),
            };
            if step.aim.or_nothing {
                self.try_replacing_if(step, candidate, fits);
            } else if fits(self, step) {
                // The search for a best bound takes all the fuel that it is given, so it comes last.
                return self.try_replacing(step, candidate);
            }
        }
    }

    fn is_spoken_of(&self, atom: Term<'a>, scope: Scope<'a>) -> bool {
        let Some((narrow, sign)) = atom.as_extension().filter(|_| !self.unfolded.contains(&atom))
        else {
            return false;
        };
        let prover = self.prover;
        let has_own_rule = match narrow.op {
            Op::Value(value) => {
                prover.budget().follows_paths && prover.prefers_reading(value, sign)
            }
            Op::Extremum(kind) => kind.sign == sign,
            Op::Div(how) | Op::Rem(how) | Op::ShiftRight(how) => how == sign,
            _ => false,
        };
        has_own_rule || prover.any_fact(atom, scope, |(_, term, _)| term.scale_of(atom) != 0)
    }

    /// Puts the phis of the atom's latest loop in terms of its iteration number.
    fn use_evolution(&mut self, step: &mut Step<'_, 'a>) {
        if let Some(lemmas) = self.prover.lemmas
            && !step.is_done()
            && let Some(lp) = self.prover.latest_loop(step.atom, |_| true)
        {
            let evolved = lemmas.evolved(step.atom, lp);
            if evolved != step.atom {
                self.try_replacing(step, evolved);
            }
        }
    }

    /// Exact terms that the loop's iteration number never exceeds.
    fn iteration_limits(&self, lp: Loop) -> impl Iterator<Item = Term<'a>> + use<'a> {
        let Prover { lemmas, ranges, .. } = self.prover;
        let symbolic = lemmas.and_then(|lemmas| lemmas.symbolic_last_iteration(lp));
        let symbolic = symbolic.filter(|max| !max.is_const());
        let constant = lemmas.and_then(|lemmas| lemmas.last_iteration(lp));
        constant
            .map(|max| ranges.algebra.constant(max, EXACT))
            .into_iter()
            .chain(symbolic.map(|max| max.lift(Unsigned)))
    }

    fn use_factors(&mut self, step: &mut Step<'_, 'a>) {
        let atom = step.atom;
        // A multiple of an iteration number is extreme in the first iteration or the last.
        if let Some(position) =
            atom.operands.iter().rposition(|factor| matches!(factor.op, Op::Iteration(_, 1)))
            && let Op::Iteration(lp, _) = atom.operands[position].op
        {
            let (stride, scope) = (atom.cofactor(position), step.scope);
            let pull = if step.wants_lower() { Linear::from(stride) } else { negated(stride) };
            self.try_replacing_if(step, atom.like(0), |search, step| {
                search.shows(&pull, Z::ZERO, step, scope)
            });
            for last in self.iteration_limits(lp) {
                self.try_cases(step, [(atom.like(0), scope), (stride * last, scope)]);
            }
        }
    }
}
