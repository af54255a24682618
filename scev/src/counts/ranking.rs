//! Bounds for loops whose exits have no solution, from a quantity that shrinks in every iteration.

use chrec_ir::{Edge, Opcode, Value};
use chrec_loops::{Loop, PoisonCheck};
use smallvec::SmallVec;

use super::{Bound, Counts};
use crate::algebra::{Op, Term};
use crate::interval::Interval;
use crate::limits::{self, RANKING_CANDIDATES};
use crate::number::{Signedness, Z};
use crate::translation::{Condition, Test};

impl<'a> Counts<'a, '_> {
    /// Tries the tests under which the loop goes on, and the phis that they speak of.
    pub(super) fn bound_by_ranking(&self, lp: Loop) -> Option<Bound<'a>> {
        if self.loops.back_edges(lp).len() > RANKING_CANDIDATES {
            return None;
        }
        let mut tests = SmallVec::new();
        for &exit in self.loops.exit_edges(lp).iter().take(2 * RANKING_CANDIDATES) {
            if let Some(leaves) =
                self.edge_condition(exit).filter(|&leaves| !self.is_equality(leaves))
            {
                self.guards().conjuncts(leaves.negated(), limits::NESTING, &mut tests);
            }
        }
        let inequalities =
            tests.iter().filter(|test| !test.predicate.is_equality()).take(RANKING_CANDIDATES);
        inequalities
            .filter_map(|test| self.bound_by_test(test.ascending(), lp))
            .min_by_key(|bound| bound.most.value(self.prover()))
    }

    /// Spares the translation of the many tests that can rank nothing.
    fn is_equality(&self, condition: Condition<'a>) -> bool {
        let Condition::Value(value, _) = condition else { return true };
        matches!(self.func.operation(value), Some((Opcode::Compare(predicate), _)) if predicate.is_equality())
    }

    fn bound_by_test(&self, stay: Test<'a>, lp: Loop) -> Option<Bound<'a>> {
        let sign = Signedness::of(stay.predicate);
        let (low, high) =
            (self.ranked_side(stay.lhs.term, lp), self.ranked_side(stay.rhs.term, lp));
        let limit = |term: Term<'a>, phi: Option<Value>, is_top| match phi {
            Some(phi) => self.lifted(phi, sign),
            None if self.is_invariant(term, lp) => term.lift(sign),
            None => {
                let Interval { lo, hi } = term.interval(sign);
                term.lift(sign).like(if is_top { hi } else { lo })
            }
        };
        low.or(high)?;
        let both = limit(stay.rhs.term, high, true) - limit(stay.lhs.term, low, false);
        self.bound_by_measure(both, lp, stay.lhs.term).or_else(|| {
            // Where both sides vary, one of them may be monotone though their gap is not.
            low.and(high)?;
            let Interval { lo, hi } = Interval::of_type(sign, stay.lhs.term.bits);
            let alone = [
                (-limit(stay.lhs.term, low, false)).plus(hi),
                limit(stay.rhs.term, high, true).plus(-lo),
            ];
            alone.into_iter().find_map(|measure| self.bound_by_measure(measure, lp, stay.lhs.term))
        })
    }

    /// The header phi that a side of a test follows: one that it mentions, or whose next value it is.
    fn ranked_side(&self, side: Term<'a>, lp: Loop) -> Option<Value> {
        if self.is_invariant(side, lp) {
            return None;
        }
        let follows = |phi: &Value| {
            let is_next = |&edge: &Edge| {
                self.term(self.func.incoming(*phi, edge)).constant_distance(side).is_some()
            };
            self.width(*phi) == Some(side.bits) && self.loops.back_edges(lp).iter().any(is_next)
        };
        let is_merged = || {
            side.addends().len() == 1 && side.find(&|_| true, &mut |leaf| matches!(leaf.op, Op::Value(value) if self.phi_block(value).is_some())).is_some()
        };
        let mentioned = self.own_phis(side, lp).last().copied();
        mentioned.or_else(|| {
            is_merged().then(|| {
                self.func.phis(self.loops.header(lp)).take(2 * RANKING_CANDIDATES).find(follows)
            })?
        })
    }

    /// Whether some path gives the phi what it has just read, or if it `is_alone`, leaves it as it is.
    /// Most measures fail so, which is far cheaper to see than a proof is to try.
    fn may_stall(&self, next: Value, phi: Value, is_alone: bool, fuel: &mut u32) -> bool {
        let sources = match self.func.operation(next) {
            _ if next == phi => return is_alone,
            Some((Opcode::Call | Opcode::Opaque, _)) => return true,
            Some((Opcode::Phi, sources) | (Opcode::Select, [_, sources @ ..])) => sources,
            _ => return false,
        };
        sources.iter().any(|&source| {
            *fuel = fuel.saturating_sub(1);
            *fuel > 0 && self.may_stall(source, phi, is_alone, fuel)
        })
    }

    /// A measure that falls by at least `pace` with each back edge, and is at least `floor`
    /// whenever one is taken, allows `(first - floor) / pace + 1` of them.
    fn bound_by_measure(&self, measure: Term<'a>, lp: Loop, like: Term<'a>) -> Option<Bound<'a>> {
        let phis = self.own_phis(measure, lp);
        let may_advance = |&phi: &Value| {
            let mut nexts =
                self.loops.back_edges(lp).iter().map(|&edge| self.func.incoming(phi, edge));
            nexts.all(|next| {
                !self.may_stall(next, phi, phis.len() == 1, &mut { limits::MONOTONE_STEPS })
            })
        };
        if !phis.iter().all(may_advance) {
            return None;
        }
        let (mut pace, mut floor) = (Z::INFINITY, Z::INFINITY);
        for &edge in self.loops.back_edges(lp) {
            let next = self.recurrences.replace_phis(measure, lp, |phi, view| {
                Some(self.view(self.func.incoming(phi, edge), view))
            })?;
            let scope = self.guards().along(edge);
            let progress = measure - next;
            if !self.prover().with_budget(limits::THOROUGH).is_at_least(progress, 1, scope) {
                return None;
            }
            pace = pace.min(
                self.prover()
                    .with_budget(limits::THOROUGH)
                    .lower_bound(progress, scope)
                    .max(Z::ONE),
            );
            // Flags and facts say nothing of poison, so the phis, now or next, must not be that.
            let is_checked = |value| {
                PoisonCheck::default().allows_after(self.func, self.loops, value, edge.from)
            };
            let is_next_checked = phis.iter().all(|&phi| is_checked(self.func.incoming(phi, edge)));
            if !is_next_checked && !phis.iter().all(|&phi| is_checked(phi)) {
                return None;
            }
            // Nor must a phi that gives the limit.
            let is_doubtful = &mut |leaf: Term<'a>| {
                matches!(leaf.op, Op::Value(value)
                    if self.phi_block(value).is_some() && !phis.contains(&value) && !is_checked(value))
            };
            if measure.find(&|_| true, is_doubtful).is_some() {
                return None;
            }
            let by_next = is_next_checked.then(|| {
                self.prover().with_budget(limits::THOROUGH).lower_bound(next, scope) + pace
            });
            floor = floor.min(by_next.into_iter().fold(
                self.prover().with_budget(limits::THOROUGH).lower_bound(measure, scope),
                Z::max,
            ));
        }
        // A phi whose start is unknown is still within its type.
        let header = self.guards().at_start(self.loops.header(lp));
        let first = self.recurrences.at_first(measure, lp).map_or(measure.range.hi, |first| {
            self.prover()
                .with_budget(limits::THOROUGH)
                .upper_bound(first, header)
                .min(measure.range.hi)
        });
        Bound::constant((first - floor).floor_div(pace) + 1, like)
    }
}
