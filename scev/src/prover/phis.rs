//! Proofs that follow control flow: case by case over a merge, and by induction over a loop.
//!
//! ```text
//! for (i = lo; i < hi; i += 1 + skip[i])
//! ```
//!
//! `i >= lo` holds on entry. Each back edge adds what is not negative, without wrapping, so if it
//! holds in one iteration it holds in the next.

use chrec_ir::{Block, Value};
use chrec_loops::Loop;

use super::Prover;
use super::search::{Aim, Search, Step};
use crate::algebra::{Linear, Term};
use crate::guards::Scope;
use crate::limits;
use crate::number::{EXACT, Signedness, Z};
use crate::translation::Translator;

impl<'a> Search<'a, '_> {
    /// The atom is the latest of the goal, so the others are fixed by the time that control enters
    /// its block, and the goal means the same on each edge into that.
    pub(super) fn use_phi(&mut self, step: &mut Step<'_, 'a>, value: Value, sign: Signedness) {
        let (prover, Translator { func, loops, .. }) = (self.prover, **self.prover);
        let is_usable = |&block: &Block| {
            func.preds(block).len() <= limits::EDGES_OF_PHI
                && loops.dominators().dominates(block, step.scope.block)
        };
        let Some(block) = prover.phi_block(value).filter(is_usable) else { return };
        if let Some(lp) = loops.headed_by(block) {
            self.use_monotony(step, value, lp, sign);
            self.use_induction(step, value, lp, sign);
        } else if prover.is_forward_merge(block) {
            self.try_cases(step, prover.guards().arrivals(value, func.preds(block), sign));
        }
    }

    /// A phi that never falls is at least its start, and one that never rises at most.
    fn use_monotony(&mut self, step: &mut Step<'_, 'a>, phi: Value, lp: Loop, sign: Signedness) {
        let prover = self.prover;
        let Some(start) = prover.start_value(phi) else { return };
        let direction = step.scale.signum();
        self.try_replacing_if(step, prover.lifted(start, sign), |search, step| {
            prover.guards().arrivals(phi, prover.loops.back_edges(lp), sign).all(|(next, scope)| {
                let mut progress = Linear::new(Z::ZERO, EXACT);
                progress.add(next, direction);
                progress.add_atom(step.atom, -direction);
                search.shows(&progress, Z::ZERO, step, scope)
            }) && prover.was_never_poison(phi, lp)
        });
    }

    fn use_induction(&mut self, step: &mut Step<'_, 'a>, phi: Value, lp: Loop, sign: Signedness) {
        let prover = self.prover;
        let is_fixed =
            |&(atom, _): &(Term<'a>, Z)| atom == step.atom || prover.is_invariant(atom, lp);
        if step.is_done() || !step.goal.addends.iter().all(is_fixed) {
            return;
        }
        let first = self.least_of_cases(
            step,
            step.aim,
            prover.guards().arrivals(phi, prover.loops.entry_edges(lp), sign),
        );
        if !step.gains_from(first) {
            return;
        }
        let aim = Aim { enough: first, ..step.aim };
        let later = || prover.guards().arrivals(phi, prover.loops.back_edges(lp), sign);
        if !aim.or_nothing {
            // With no bound to suppose, only the test that leads back can give one.
            step.best = step.best.max(self.least_of_cases(step, aim, later()));
        } else {
            let hypothesis = step.goal.clone().finish(prover.algebra).plus(-first);
            let cases = later().map(|(next, scope)| {
                (next, prover.guards().supposing_non_negative(scope, hypothesis))
            });
            if self.least_of_cases(&Step { aim, ..*step }, aim, cases) >= first
                && prover.was_never_poison(phi, lp)
            {
                step.best = first;
            }
        }
    }
}

impl<'a> Prover<'a, '_> {
    /// Whether the goal follows on every path into a merge just above the scope, from a guard that
    /// the path has to itself.
    pub(super) fn proves_on_each_path(
        &self,
        goal: &Linear<'a>,
        aim: Aim,
        scope: Scope<'a>,
    ) -> bool {
        let dominators = self.loops.dominators();
        let (leaves, age) = goal.addends.iter().fold((0, 0), |(leaves, age), (atom, _)| {
            (leaves | atom.summary.leaves, atom.summary.age.max(age))
        });
        let is_merge = |&block: &Block| {
            (2..=limits::PATHS_OF_MERGE).contains(&self.func.preds(block).len())
                && self.is_forward_merge(block)
        };
        let Some(merge) =
            dominators.ancestors(scope.block).take(limits::MERGE_DISTANCE).find(is_merge)
        else {
            return false;
        };
        let Some(fork) = dominators
            .idom(merge)
            .filter(|&fork| age >> 32 <= u64::from(dominators.rank(fork)) + 1)
        else {
            return false;
        };
        let paths = || self.func.preds(merge).iter().map(|&edge| self.guards().along(edge));
        let has_own_guard = |path: Scope<'a>| {
            self.guards()
                .guards_below(path, fork)
                .any(|guard| self.guards().leaves_of(guard) & leaves != 0)
        };
        paths().all(has_own_guard)
            && paths().all(|path| {
                Search::new(self, self.budget().proof_fuel / 2).least(goal, aim, path) >= aim.enough
            })
    }
}
