//! Splits a loop's iterations where a condition changes, and solves each stretch by itself.
//!
//! ```text
//! for (i = 0, j = 0; ; ) if (i < m) i++; else j += 2;
//! ```
//!
//! Suppose that the condition holds. Then `i` is `k`, and the count solvers find the first iteration in
//! which it does not: `m`. So the supposition is right before that, and gives the values at `m`, from
//! which the next [`Phase`] starts. A phase may be empty, so a wrong guess costs only a longer result.
//! A condition that never changes splits the loop into two cases instead.

use chrec_ir::{Predicate, Value};
use chrec_loops::Loop;

use super::ClosedForms;
use crate::algebra::{COUNTER_BITS, Op, Term, Terms};
use crate::counts::Counts;
use crate::limits;
use crate::number::{Signed, Unsigned, Z};
use crate::recurrences::{Phase, Recurrences};
use crate::translation::{Condition, Phis};

/// The first iteration in which something happens, if it ever does.
#[derive(Clone, Copy)]
pub(super) struct Occurrence<'a> {
    pub(super) when: Term<'a>,
    pub(super) happens: Term<'a>,
}

/// What can be put together from the answers for phases.
pub(super) trait Piecewise<'a>: Copy {
    fn either(condition: Term<'a>, yes: Self, no: Self) -> Self;

    /// `later` counts iterations from the end of the first phase.
    fn then(self, end: Occurrence<'a>, later: Self, k: Term<'a>) -> Option<Self>;

    fn size(self) -> u32;
}

impl<'a> Piecewise<'a> for Term<'a> {
    fn either(condition: Term<'a>, yes: Self, no: Self) -> Self {
        condition.select(yes, no)
    }

    fn then(self, end: Occurrence<'a>, later: Self, k: Term<'a>) -> Option<Self> {
        let (Op::Iteration(lp, _), when) = (k.op, end.when.zext(COUNTER_BITS)) else { return None };
        let has_ended = end.happens.and_then(when.compare(Unsigned.at_most(), k));
        Some(has_ended.select(later.at_iteration(lp, k - when)?, self))
            .filter(|value| value.is_manageable())
    }

    fn size(self) -> u32 {
        self.summary.size
    }
}

type Solve<'s, 'a, T> = &'s dyn Fn(&ClosedForms<'a, '_>) -> Option<T>;

impl<'a> ClosedForms<'a, '_> {
    /// Splits on a condition in these terms, or in the steps of their phis. `solve` gives the answer
    /// for one phase, and may split it in turn.
    pub(super) fn by_phases<T: Piecewise<'a>>(
        &self,
        terms: &[Term<'a>],
        lp: Loop,
        solve: Solve<'_, 'a, T>,
    ) -> Option<T> {
        let phase = self.recurrences().phase.cloned().unwrap_or_else(|| Phase {
            starts: None,
            known: Terms::new(),
            scope: self.recurrences().throughout(lp),
            depth: 0,
            fuel: self.algebra.arena.alloc(limits::PHASE_FUEL.into()),
        });
        if phase.depth >= limits::PHASES {
            return None;
        }
        let (phis, steps) = self.state(terms, lp)?;
        let phase = Phase { depth: phase.depth + 1, ..phase };
        let conditions = self.conditions(steps.iter().chain(terms));
        if let Some(&fixed) = conditions.iter().find(|&&condition| self.is_invariant(condition, lp))
        {
            let case = |holds: Term<'a>| {
                let scope = self.counts.guards().supposing(phase.scope, Condition::Term(holds));
                self.within(&Phase { scope, ..knowing(&phase, holds) }, solve)
            };
            return Some(T::either(fixed, case(fixed)?, case(!fixed)?));
        }
        let foreseeable =
            conditions.iter().filter(|&&condition| self.is_foreseeable(condition, lp));
        foreseeable.take(limits::SPLIT_CONDITIONS).find_map(|&condition| {
            let at_first = self.recurrences().at_first(condition, lp)?;
            let truth = self
                .counts
                .prover()
                .with_budget(limits::QUICK)
                .decide(Condition::Term(at_first), phase.scope);
            let guesses =
                [true, false].into_iter().filter(|&guess| truth.is_none_or(|truth| truth == guess));
            let split = |guess| {
                let holds = if guess { condition } else { !condition };
                self.until_it_fails(holds, truth.is_some(), &phase, (&phis, lp), solve)
            };
            guesses.filter_map(split).min_by_key(|answer| answer.size())
        })
    }

    /// Whether a term, and the steps of its phis, only add and choose. No phase is found for others.
    pub(super) fn is_foreseeable(&self, term: Term<'a>, lp: Loop) -> bool {
        let is_other = &mut |term: Term<'a>| match term.op {
            Op::Sum | Op::Extend(_) | Op::Trunc | Op::Extremum(_) | Op::Compare(_) | Op::Select => {
                false
            }
            _ => !term.is_leaf() && term.bits > 1 && !self.is_invariant(term, lp),
        };
        let mut is_plain =
            |term: Term<'a>| term.find(&|term| term.summary.has_operator, is_other).is_none();
        is_plain(term)
            && self.state(&[term], lp).is_some_and(|(_, steps)| steps.into_iter().all(is_plain))
    }

    /// A phase in which the condition holds, and one for all that comes after.
    fn until_it_fails<T: Piecewise<'a>>(
        &self,
        holds: Term<'a>,
        holds_at_first: bool,
        whole: &Phase<'a>,
        (phis, lp): (&[Value], Loop),
        solve: Solve<'_, 'a, T>,
    ) -> Option<T> {
        let k = self.iteration(lp, COUNTER_BITS);
        // If the condition moves the same way whatever is chosen, its future is known here.
        let foreseen = self.counts.first_occurrence(!holds, lp);
        let fails_for_good = foreseen.is_some_and(|end| end.persists)
            || (holds_at_first && self.holds_once(holds, lp));
        let (early, end, starts) = self.within(&knowing(whole, holds), &|first| {
            let end = foreseen.or_else(|| first.counts.first_occurrence(!holds, lp))?;
            let end = (end.count.bits <= COUNTER_BITS)
                .then_some(Occurrence { when: end.count, happens: end.taken_if })?;
            let at_end = |&phi: &Value| {
                let value = Some(first.evolve(self.term(phi), lp))
                    .filter(|&value| self.is_closed(value, lp));
                Some((phi, value?.at_iteration(lp, end.when)?))
            };
            let starts = if end.happens.is(0) {
                Some(Default::default())
            } else {
                phis.iter().map(at_end).collect()
            };
            Some((solve(first)?, end, starts?))
        })?;
        if end.happens.is(0) {
            return Some(early);
        }
        let mut rest = Phase { starts: Some(starts), ..whole.clone() };
        let has_failed = self.within(&rest, &|rest| rest.recurrences().at_first(!holds, lp))?;
        rest.scope = self.counts.guards().supposing(rest.scope, Condition::Term(has_failed));
        if fails_for_good {
            rest.known.push(!holds);
        }
        early.then(end, self.within(&rest, solve)?, k)
    }

    /// Whether the condition is an equality whose sides draw apart for good.
    fn holds_once(&self, condition: Term<'a>, lp: Loop) -> bool {
        let Some([a, b]) = condition.operands_of(Op::Compare(Predicate::Eq)) else { return false };
        let draws_apart = |sign| {
            let gap = self.counter_of(a, sign, lp).zip(self.counter_of(b, sign, lp));
            gap.is_some_and(|(a, b)| !(a.step - b.step).range.contains(Z::ZERO))
        };
        draws_apart(Unsigned) || draws_apart(Signed)
    }

    fn within<T>(&self, phase: &Phase<'a>, work: Solve<'_, 'a, T>) -> Option<T> {
        phase.fuel.set(phase.fuel.get().checked_sub(1)?);
        let (recurrences, counts, forms) = Default::default();
        let recurrences =
            Recurrences { phase: Some(phase), memo: &recurrences, ..*self.recurrences() };
        work(&ClosedForms { counts: Counts { recurrences, memo: &counts }, memo: &forms, ..*self })
    }

    /// The phis that the terms depend on, and their steps. `None` if anything else varies.
    fn state(&self, terms: &[Term<'a>], lp: Loop) -> Option<(Phis, Terms<'a>)> {
        let (mut phis, mut steps, mut pending) =
            (Phis::new(), Terms::new(), Terms::from_slice(terms));
        while let Some(term) = pending.pop() {
            if self.foreign_leaf(term, lp).is_some() || phis.len() > limits::DEPENDENCIES {
                return None;
            }
            for phi in self.own_phis(term, lp) {
                if !phis.contains(&phi) {
                    let step = self.recurrences().step(phi, lp)?;
                    phis.push(phi);
                    steps.push(step);
                    pending.push(step);
                }
            }
        }
        Some((phis, steps))
    }

    /// The conditions that the terms choose by, with "and" and "or" taken apart.
    fn conditions<'t>(&self, terms: impl Iterator<Item = &'t Term<'a>>) -> Terms<'a>
    where
        'a: 't,
    {
        let mut found = Terms::new();
        for term in terms {
            term.find(&|term| term.summary.has_operator, &mut |term| {
                let is_whole = |choice: &Term<'a>| {
                    !matches!(choice.op, Op::Select | Op::And | Op::Or | Op::Sum)
                };
                let condition = if matches!(term.op, Op::Compare(_)) {
                    Some(term)
                } else {
                    term.as_choice().filter(is_whole)
                };
                found.extend(condition.filter(|&new| {
                    !new.is_const() && !found.contains(&new) && !found.contains(&!new)
                }));
                false
            });
        }
        found
    }
}

fn knowing<'a>(phase: &Phase<'a>, condition: Term<'a>) -> Phase<'a> {
    let mut phase = phase.clone();
    phase.known.push(condition);
    phase
}
