//! Bounds for loops whose gap shrinks, or whose counter grows, by a ratio.
//!
//! ```text
//! while (lo < hi) { mid = lo + (hi - lo) / 2; if (…) lo = mid + 1; else hi = mid; }
//! ```
//!
//! Along each path `2·gap' <= gap`. So from the greatest first gap, halve until the floor is passed:
//! for 32 bits that takes 32 steps, where the gap alone would allow 2^32. A counter that doubles is
//! the same with a negative gap. Euclid's remainders halve only in every second iteration.

use chrec_loops::Loop;
use smallvec::SmallVec;

use super::ranking::Descent;
use super::{Bound, Cap, Counts};
use crate::algebra::{Op, Term};
use crate::limits;
use crate::number::{Unsigned, Z};
use crate::paths::Path;
use crate::translation::Condition;

/// Over so many iterations, `denominator · gap' <= numerator · gap + excess`.
#[derive(Clone, Copy)]
struct Contraction {
    numerator: Z,
    denominator: Z,
    excess: Z,
    iterations: u32,
}

impl<'a> Counts<'a, '_> {
    pub(super) fn logarithmic_bound(
        &self,
        descent: Descent<'a>,
        paths: &[Path<'a>],
        lp: Loop,
        bits: u32,
    ) -> Option<Bound<'a>> {
        let like = self.algebra.constant(0, bits);
        let shrinking = self.contraction(descent.gap, paths, lp).and_then(|contraction| {
            let (first, greatest) = self.first_gap(descent.gap, lp);
            let constant = Bound::constant(contraction.steps(descent, greatest)?, like)?;
            let symbolic = first.and_then(|first| contraction.symbolic(descent, first, bits));
            let count = symbolic.filter(|&count| self.guards().is_sound_at_back_edges(count, lp));
            Some(Bound {
                count: count.unwrap_or(constant.count),
                most: Cap::constant(constant.most.value(self.prover())),
            })
        });
        shrinking.or_else(|| Bound::constant(self.doublings(descent, paths, lp)?, like))
    }

    /// The ratios that the divisors in the next gaps suggest, tried in turn.
    fn contraction(&self, gap: Term<'a>, paths: &[Path<'a>], lp: Loop) -> Option<Contraction> {
        let (mut divisors, mut has_remainder) = (SmallVec::<[Z; 2]>::new(), false);
        for path in paths {
            path.terms[0].find(&|term| term.summary.has_operator, &mut |term| {
                let divisor = match (term.op, term.operands) {
                    (Op::Div(_), &[_, by]) => by.as_signed(),
                    _ => term.as_signed_shift().map(|(_, amount)| Z::ONE << amount),
                };
                divisors.extend(divisor.filter(|divisor| {
                    *divisor > 1 && divisor.magnitude() <= 16 && !divisors.contains(divisor)
                }));
                has_remainder |= matches!(term.op, Op::Rem(_));
                false
            });
        }
        let ratios = divisors
            .iter()
            .take(2)
            .flat_map(|&divisor| [(Z::ONE, divisor), (divisor - 1, divisor)]);
        let mut ratios: SmallVec<[_; 4]> = ratios.collect();
        ratios.dedup();
        let by_ratio = |(numerator, denominator): (Z, Z)| {
            let excess = |path: &Path<'a>| {
                self.excess(
                    path.terms[0].times(denominator) - gap.times(numerator),
                    denominator,
                    path,
                )
            };
            let excess = paths
                .iter()
                .map(excess)
                .try_fold(Z::NEG_INFINITY, |most, excess| Some(most.max(excess?)))?;
            Some(Contraction { numerator, denominator, excess, iterations: 1 })
        };
        ratios
            .into_iter()
            .find_map(by_ratio)
            .or_else(|| has_remainder.then(|| self.halving_in_two(gap, paths, lp))?)
    }

    /// The least of a few small numbers that the term is shown not to exceed along the path. Rounding
    /// accounts for less than the divisor, and a step beside it for a little more.
    fn excess(&self, term: Term<'a>, divisor: Z, path: &Path<'a>) -> Option<Z> {
        let prover = self.prover().with_budget(limits::THOROUGH);
        let term = prover.simplify(term, path.scope);
        [Z::ZERO, divisor - 1, divisor * 4]
            .into_iter()
            .find(|&limit| prover.is_at_most(term, limit, path.scope))
    }

    /// Whether two iterations in a row, which both go on, halve the gap.
    fn halving_in_two(&self, gap: Term<'a>, paths: &[Path<'a>], lp: Loop) -> Option<Contraction> {
        let ([path], &[back]) = (paths, self.loops.back_edges(lp)) else { return None };
        let (guards, header) = (self.guards(), self.loops.header(lp));
        let later = |term| {
            Some(guards.entering_by(term, header, back))
                .filter(|_| self.foreign_leaf(term, lp).is_none())
        };
        let conditions =
            guards.guards_below(path.scope, header).filter_map(|guard| guards.condition_of(guard));
        let again = conditions.filter_map(|condition| later(self.condition_term(condition)));
        let scope = again.fold(path.scope, |scope, condition| {
            guards.supposing(scope, Condition::Term(condition))
        });
        let twice = later(path.terms[0])?;
        let halves =
            self.prover().with_budget(limits::THOROUGH).is_at_most(twice.times(2) - gap, 0, scope);
        halves.then_some(Contraction {
            numerator: Z::ONE,
            denominator: Z::from(2),
            excess: Z::ZERO,
            iterations: 2,
        })
    }

    /// The back edges of a loop whose only phi in the gap is multiplied along every path.
    fn doublings(&self, descent: Descent<'a>, paths: &[Path<'a>], lp: Loop) -> Option<Z> {
        let falling = descent.gap.filter_addends(|atom, _| !self.is_invariant(atom, lp));
        let (counter, Z::MINUS_ONE) = falling.sole_addend()? else { return None };
        let (leaf, _) = counter.as_extension()?;
        let (prover, limit) = (self.prover().with_budget(limits::THOROUGH), descent.gap - falling);
        let (mut ratio, mut excess, mut floor) = (Z::INFINITY, Z::NEG_INFINITY, Z::INFINITY);
        for path in paths {
            let next = limit - path.terms[0];
            let factor = |term: Term<'a>| term.scale_of(leaf).max(term.scale_of(counter));
            ratio = ratio
                .min(factor(next.find(&|_| true, &mut |term| factor(term) > 1)?))
                .min(Z::from(1 << 16));
        }
        for path in paths {
            let next = prover.simplify(limit - path.terms[0], path.scope);
            let shortfall = counter.times(ratio) - next;
            excess = excess.max(
                [Z::MINUS_ONE, Z::ZERO]
                    .into_iter()
                    .find(|&most| prover.is_at_most(shortfall, most, path.scope))?,
            );
            floor = floor.min(-prover.upper_bound(counter, path.common));
        }
        let contraction =
            Contraction { numerator: ratio, denominator: Z::ONE, excess, iterations: 1 };
        let (_, greatest) = self.first_gap(falling, lp);
        contraction.steps(Descent { floor, ..descent }, greatest)
    }
}

impl Contraction {
    /// The most back edges from a first gap of `most`: follows the greatest that each next can be.
    fn steps(self, Descent { pace, floor, .. }: Descent<'_>, mut most: Z) -> Option<Z> {
        for round in 0..limits::CONTRACTIONS {
            if most < floor {
                return Some((round * self.iterations).into());
            }
            let contracted = (most * self.numerator + self.excess).floor_div(self.denominator);
            most = contracted.min(most - pace * Z::from(self.iterations));
        }
        None
    }

    /// A gap that halves takes one step for each of its bits. Above its excess it does halve, and
    /// below that it falls by its pace.
    fn symbolic<'a>(self, descent: Descent<'a>, first: Term<'a>, bits: u32) -> Option<Term<'a>> {
        let halves = self.numerator * 2 <= self.denominator && self.excess < self.denominator;
        if !halves || descent.floor < 0 || first.range.hi > Unsigned.max(bits) || bits < 8 {
            return None;
        }
        // A first gap below zero allows no back edge, so any bound will do for it.
        let spare = Z::from(self.excess > 0) + Z::from(descent.floor == 0);
        Some(first.trunc(bits).bit_length().plus(spare).times(self.iterations))
    }
}
