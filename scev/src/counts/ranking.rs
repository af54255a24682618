//! Bounds for loops whose exits have no solution, from gaps that shrink in every iteration.
//!
//! ```text
//! while (i < n && j < m) if (a[i] < b[j]) i++; else j++;
//! ```
//!
//! Each test has a gap, `n - i` or `m - j`. No path lets one grow, and each path lowers one that is
//! still positive. That can happen only `n + m` times, so their sum is a *ranking function*. Where
//! a single gap shrinks by a ratio, [`logarithmic`](super::logarithmic) finds a far better bound.

use chrec_ir::{Edge, Opcode, Predicate, Value};
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::{Bound, Cap, Counts};
use crate::algebra::{Extremum, Term, Terms};
use crate::guards::Tests;
use crate::interval::Interval;
use crate::limits;
use crate::number::{MAX_BITS, Signed, Signedness, Unsigned, Z};
use crate::paths::Path;
use crate::recurrences::{Monotone, Recurrence};
use crate::translation::{Condition, Shape, Test};

/// A gap, and how it shrinks along those paths that lower it.
#[derive(Clone, Copy)]
pub(super) struct Descent<'a> {
    /// An exact term in the loop's phis and invariants.
    pub(super) gap: Term<'a>,
    /// It falls by at least this, from at least the floor.
    pub(super) pace: Z,
    pub(super) floor: Z,
    pub(super) sound: Sound,
}

impl<'a> Counts<'a, '_> {
    pub(super) fn bound_by_ranking(&self, lp: Loop) -> Option<Bound<'a>> {
        if self.loops.back_edges(lp).len() > limits::RANKING_CANDIDATES {
            return None;
        }
        let gaps = self.gaps(lp);
        let alone = gaps.iter().filter_map(|&gap| self.bound_by_gaps(&[gap], lp));
        let best = alone.min_by_key(|bound| bound.most.value(self.prover()));
        best.or_else(|| (gaps.len() > 1).then(|| self.bound_by_gaps(&gaps, lp))?)
    }

    /// The gaps of the tests under which the loop goes on, in terms of its phis.
    fn gaps(&self, lp: Loop) -> Terms<'a> {
        let mut tests = Tests::new();
        for &exit in self.loops.exit_edges(lp).iter().take(2 * limits::RANKING_CANDIDATES) {
            if let Some(leaves) =
                self.edge_condition(exit).filter(|&leaves| self.may_rank(leaves, lp))
            {
                self.add_tests(leaves.negated(), limits::NESTING, &mut tests);
            }
        }
        let mut gaps = Terms::new();
        for gap in tests.into_iter().filter_map(|test| self.gap_of(test, lp)) {
            if !gaps.contains(&gap) && gaps.len() < limits::RANKING_CANDIDATES {
                gaps.push(gap);
            }
        }
        gaps
    }

    /// Spares the translation of the many tests that can rank nothing.
    fn may_rank(&self, condition: Condition<'a>, lp: Loop) -> bool {
        let Condition::Value(value, truth) = condition else { return false };
        let is_fixed =
            |side| !self.loops.defines(self.func, lp, side) || self.as_read(side, lp).is_some();
        match self.func.operation(value) {
            Some((Opcode::Compare(predicate), &[a, b])) if predicate.is_equality() => {
                let stays_unequal = truth == (predicate == Predicate::Eq);
                stays_unequal
                    && self.func.ty(a).is_int()
                    && self.as_read(a, lp).or(self.as_read(b, lp)).is_none()
            }
            Some((Opcode::Compare(_), &[a, b])) => !(is_fixed(a) && is_fixed(b)),
            _ => !is_fixed(value),
        }
    }

    fn add_tests(&self, condition: Condition<'a>, nesting: u32, tests: &mut Tests<'a>) {
        match self.shape(condition) {
            Shape::Test(test) if tests.len() < limits::TESTS_OF_GUARD => tests.push(test),
            Shape::Junction(junction) if nesting > 0 => {
                junction.parts.iter().for_each(|&part| self.add_tests(part, nesting - 1, tests));
            }
            _ => {}
        }
    }

    /// A side that is neither invariant nor a phi's counts as its extreme.
    fn gap_of(&self, stay: Test<'a>, lp: Loop) -> Option<Term<'a>> {
        let stay = stay.ascending();
        let sides = [stay.lhs.term, stay.rhs.term];
        let phis = sides.map(|side| self.followed_phi(side, lp));
        let some_phi = phis[0].or(phis[1])?;
        let sign = match stay.predicate {
            Predicate::Eq => return None,
            Predicate::Ne if sides[1].is(0) || !self.prefers_reading(some_phi, Signed) => Unsigned,
            Predicate::Ne => Signed,
            predicate => Signedness::of(predicate),
        };
        let [low, high] = [0, 1].map(|side| match phis[side] {
            Some(phi) => self.lifted(phi, sign),
            None if self.is_invariant(sides[side], lp) => sides[side].lift(sign),
            None => {
                let Interval { lo, hi } = sides[side].interval(sign);
                sides[side].lift(sign).like(if side == 0 { lo } else { hi })
            }
        });
        // Unequal sides have no order. Two phis may both fall, as in Euclid's subtractions.
        Some(match (stay.predicate, phis) {
            (Predicate::Ne, [Some(_), Some(_)]) => low + high,
            (Predicate::Ne, _) if sides[1].is(0) => low,
            (Predicate::Ne, [None, _]) => low - high,
            _ => high - low,
        })
    }

    /// The header phi that a side of a test follows: one that it mentions, or whose next value it is.
    fn followed_phi(&self, side: Term<'a>, lp: Loop) -> Option<Value> {
        if self.is_invariant(side, lp) {
            return None;
        }
        let mentioned = self.own_phis(side, lp);
        if let [only] = mentioned[..]
            && side.sole_addend().is_some_and(|(atom, _)| atom.is_leaf())
        {
            return Some(only);
        }
        let follows = |phi: &Value| {
            let is_next = |&edge: &Edge| {
                self.term(self.func.incoming(*phi, edge)).constant_distance(side).is_some()
            };
            self.width(*phi) == Some(side.bits) && self.loops.back_edges(lp).iter().any(is_next)
        };
        let mut phis = self.func.phis(self.loops.header(lp)).take(2 * limits::RANKING_CANDIDATES);
        self.has_phi(side).then(|| phis.find(follows))?.or(mentioned.last().copied())
    }

    fn bound_by_gaps(&self, gaps: &[Term<'a>], lp: Loop) -> Option<Bound<'a>> {
        if let &[gap] = gaps
            && self.may_stall(gap, lp)
        {
            return None;
        }
        let paths = self.guards().paths(lp, gaps);
        // A path that plainly lowers no gap is far cheaper to find than a proof is to fail.
        let may_lower = |(&gap, &next): (&Term<'a>, &Term<'a>)| (gap - next).range.hi > 0;
        if !paths.iter().all(|path| gaps.iter().zip(&path.terms).any(may_lower)) {
            return None;
        }
        let unused = |&gap| {
            Some(Descent {
                gap,
                pace: Z::INFINITY,
                floor: Z::INFINITY,
                sound: self.soundness(gap, lp)?,
            })
        };
        let mut descents: SmallVec<[_; 2]> = gaps.iter().map(unused).collect::<Option<_>>()?;
        for path in &paths {
            self.follow(path, &mut descents, lp)?;
        }
        descents.retain(|descent| descent.pace != Z::INFINITY);
        let bits = self.own_phis(gaps[0], lp).iter().filter_map(|&phi| self.width(phi)).max()?;
        let linear = self.linear_bound(&descents, lp, bits);
        let logarithmic = if let [only] = descents[..]
            && gaps.len() == 1
        {
            self.logarithmic_bound(only, &paths, lp, bits)
        } else {
            None
        };
        [linear, logarithmic]
            .into_iter()
            .flatten()
            .min_by_key(|bound| bound.most.value(self.prover()))
    }

    /// Notes which gap the path lowers. Fails if there is none, or if another may grow.
    fn follow(&self, path: &Path<'a>, descents: &mut [Descent<'a>], lp: Loop) -> Option<()> {
        let (prover, is_alone) = (self.prover().with_budget(limits::THOROUGH), descents.len() == 1);
        let mut is_lowered = false;
        for (descent, &next) in descents.iter_mut().zip(&path.terms) {
            let progress = descent.gap - next;
            if !is_lowered
                && let Some(pace) = self.steady_pace(descent.gap, lp).or_else(|| {
                    let lowers = prover.is_at_least(progress, 1, path.scope);
                    lowers.then(|| self.prover().lower_bound(progress, path.scope).max(Z::ONE))
                })
                && let Some(floor) = self.floor(descent, path, next.plus(pace), lp)
            {
                (descent.pace, descent.floor) = (descent.pace.min(pace), descent.floor.min(floor));
                is_lowered = true;
            } else if is_alone || !prover.is_at_least(progress, 0, path.scope) {
                return None;
            }
        }
        is_lowered.then_some(())
    }

    /// By how much a gap falls on every path, if its phis are monotone. That sees through inner loops.
    fn steady_pace(&self, gap: Term<'a>, lp: Loop) -> Option<Z> {
        let mut pace = Z::ZERO;
        for (atom, scale) in gap.addends().filter(|&(atom, _)| !self.is_invariant(atom, lp)) {
            let phi = self.own_phi(atom.as_extension()?.0, lp)?;
            match *self.recurrences.classify(phi, lp) {
                Recurrence::Monotone(Monotone { sign, gain }) if atom == self.lifted(phi, sign) => {
                    pace += gain.scaled(-scale).lo;
                }
                _ => return None,
            }
        }
        (pace >= 1).then_some(pace)
    }

    /// The least that a gap is when a path lowers it. It is at least `by_next`, in which a loop that
    /// tests at its bottom says more.
    fn floor(
        &self,
        descent: &Descent<'a>,
        path: &Path<'a>,
        by_next: Term<'a>,
        lp: Loop,
    ) -> Option<Z> {
        let (guards, least) = (self.guards(), |term, scope| self.prover().lower_bound(term, scope));
        if descent.sound == Sound::Next {
            return Some(least(descent.gap, path.scope).max(least(by_next, path.scope)));
        }
        // The last iteration needs no next values, so its selects may be poison.
        let is_sound = |&selection: &Term<'a>| guards.is_sound_at_back_edges(selection, lp);
        let scope = if path.selections.iter().all(is_sound) { path.scope } else { path.common };
        let is_tested = |&phi: &Value| guards.is_tested_in(phi, scope);
        (descent.sound == Sound::Now || self.own_phis(descent.gap, lp).iter().all(is_tested))
            .then(|| least(descent.gap, scope))
    }

    /// Each gap allows `(first - floor) / pace + 1` descents.
    fn linear_bound(&self, descents: &[Descent<'a>], lp: Loop, bits: u32) -> Option<Bound<'a>> {
        let (mut most, mut rooms) = (Z::ZERO, SmallVec::<[_; 2]>::new());
        for &Descent { gap, pace, floor, .. } in descents {
            let (first, greatest) = self.first_gap(gap, lp);
            most += ((greatest - floor).floor_div(pace) + 1).max(Z::ZERO);
            rooms.push(first.map(|first| (first.plus(pace - floor), pace)));
        }
        let constant = Bound::constant(most, self.algebra.constant(0, bits))?;
        let symbolic = || {
            let rooms: SmallVec<[_; 2]> = rooms.into_iter().collect::<Option<_>>()?;
            let spare = rooms.len() as u32;
            let needed = rooms
                .iter()
                .map(|(room, _)| room.range.lo.magnitude().max(room.range.hi.magnitude()) + spare);
            let bits = needed.fold(constant.count.bits, u32::max).next_power_of_two();
            let steps = |&(room, pace): &(Term<'a>, Z)| {
                Extremum::SMAX.of(&[room.trunc(bits), room.like(0).trunc(bits)]).udiv_by(pace)
            };
            let sum =
                (bits <= MAX_BITS).then(|| rooms.iter().map(steps).reduce(|a, b| a + b))??;
            let sum = self
                .prover()
                .with_budget(limits::GLANCE)
                .simplify(sum, self.guards().at_start(self.loops.header(lp)));
            self.guards().is_sound_at_back_edges(sum, lp).then_some(sum)
        };
        Some(Bound {
            count: symbolic().filter(|sum| sum.is_modest()).unwrap_or(constant.count),
            most: Cap::constant(most),
        })
    }

    /// A gap in the first iteration, and the most that it is. A phi whose start is unknown is still
    /// within its type.
    pub(super) fn first_gap(&self, gap: Term<'a>, lp: Loop) -> (Option<Term<'a>>, Z) {
        let (first, scope) =
            (self.recurrences.at_first(gap, lp), self.guards().at_start(self.loops.header(lp)));
        let prover = self.prover().with_budget(limits::QUICK);
        (
            first,
            first.map_or(gap.range.hi, |first| prover.upper_bound(first, scope).min(gap.range.hi)),
        )
    }

    /// Flags and facts say nothing of poison. So a gap must be sound whenever it is lowered, and in
    /// between: its phis are that in each iteration, now or next, or cannot recover from poison.
    fn soundness(&self, gap: Term<'a>, lp: Loop) -> Option<Sound> {
        let (guards, edges, phis) =
            (self.guards(), self.loops.back_edges(lp), self.own_phis(gap, lp));
        // The rules for a phi that gives the limit would trust its flags.
        let is_doubtful = &mut |leaf: Term<'a>| {
            leaf.is_leaf()
                && self.has_phi(leaf)
                && self.own_phi(leaf, lp).is_none()
                && !guards.is_sound_at_back_edges(leaf, lp)
        };
        let all = |value: &dyn Fn(Value, Edge) -> Value| {
            edges
                .iter()
                .all(|&edge| phis.iter().all(|&phi| guards.is_sound_along(value(phi, edge), edge)))
        };
        if gap.find(&|_| true, is_doubtful).is_some() {
            None
        } else if all(&|phi, edge| self.func.incoming(phi, edge)) {
            Some(Sound::Next)
        } else if all(&|phi, _| phi) {
            Some(Sound::Now)
        } else {
            phis.iter().all(|&phi| self.was_never_poison(phi, lp)).then_some(Sound::WhereTested)
        }
    }

    /// Whether some path gives a phi of the gap what a call returns, or leaves its only phi as it is.
    fn may_stall(&self, gap: Term<'a>, lp: Loop) -> bool {
        let phis = self.own_phis(gap, lp);
        phis.iter().any(|&phi| {
            let mut pending: SmallVec<[Value; 8]> = self
                .loops
                .back_edges(lp)
                .iter()
                .map(|&edge| self.func.incoming(phi, edge))
                .collect();
            for _ in 0..limits::MONOTONE_STEPS {
                let Some(next) = pending.pop() else { break };
                match self.func.operation(next) {
                    _ if next == phi && phis.len() == 1 => return true,
                    Some((Opcode::Call | Opcode::Opaque, _)) => return true,
                    Some((Opcode::Phi, _)) if self.loops.loop_of_phi(self.func, next).is_some() => {
                    }
                    Some((Opcode::Phi, sources) | (Opcode::Select, [_, sources @ ..])) => {
                        pending.extend(sources.iter().copied().take(limits::EDGES_OF_PHI));
                    }
                    _ => {}
                }
            }
            false
        })
    }
}

/// When the phis of a gap are known not to be poison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sound {
    /// Whenever a back edge is taken.
    Now,
    /// In every iteration but perhaps the first.
    Next,
    /// Up to each iteration that tests them.
    WhereTested,
}
