//! Proofs that follow control flow: case by case over a merge, and by induction over a loop.

use chrec_ir::{Block, Edge, Flags, Opcode, Value};
use chrec_loops::{Loop, stays_poison};

use super::{Aim, PROOF_FUEL, Prover, Step};
use crate::algebra::{Linear, Op, Term};
use crate::engine::Engine;
use crate::engine::facts::Scope;
use crate::number::{EXACT, Signedness, Z};

/// The most edges into a block that are gone through one by one.
const MAX_EDGES: usize = 12;
/// How far up the dominator tree to look for a merge whose paths each have a guard of their own.
const MERGE_DISTANCE: usize = 4;

impl<'a> Prover<'a, '_> {
    /// The atom is the latest of the goal, so the others are fixed by the time that control enters
    /// its block, and the goal means the same on each edge into that.
    pub(super) fn use_phi(&mut self, step: &mut Step<'_, 'a>, value: Value, sign: Signedness) {
        let engine @ Engine { func, loops, .. } = self.engine;
        let is_usable = |&block: &Block| {
            func.preds(block).len() <= MAX_EDGES
                && loops.dominators().dominates(block, step.scope.block)
        };
        let Some(block) = engine.phi_block(value).filter(is_usable) else { return };
        if let Some(lp) = loops.headed_by(block) {
            self.use_monotony(step, value, lp, sign);
            self.use_induction(step, value, lp, sign);
        } else if engine.is_forward_merge(block) {
            self.try_cases(step, engine.arrivals(value, func.preds(block), sign, step.scope));
        }
    }

    /// A phi that never falls is at least its start, and one that never rises at most.
    fn use_monotony(&mut self, step: &mut Step<'_, 'a>, phi: Value, lp: Loop, sign: Signedness) {
        let engine = self.engine;
        let Some(start) = engine.start_value(phi) else { return };
        let direction = step.scale.signum();
        self.try_replacing_if(step, engine.lifted(start, sign), |prover, step| {
            engine.arrivals(phi, engine.loops.back_edges(lp), sign, step.scope).all(
                |(next, scope)| {
                    let mut progress = Linear::new(Z::ZERO, EXACT);
                    progress.add(next, direction);
                    progress.add_atom(step.atom, -direction);
                    prover.shows(&progress, Z::ZERO, step, scope)
                },
            ) && engine.was_never_poison(phi, lp)
        });
    }

    fn use_induction(&mut self, step: &mut Step<'_, 'a>, phi: Value, lp: Loop, sign: Signedness) {
        let engine = self.engine;
        let is_fixed =
            |&(atom, _): &(Term<'a>, Z)| atom == step.atom || engine.is_invariant(atom, lp);
        if step.is_done() || !step.goal.addends.iter().all(is_fixed) {
            return;
        }
        let first = self.least_of_cases(
            step,
            step.aim,
            engine.arrivals(phi, engine.loops.entry_edges(lp), sign, step.scope),
        );
        if !step.gains_from(first) {
            return;
        }
        let (aim, scope) = (Aim { enough: first, ..step.aim }, step.scope);
        let later = || engine.arrivals(phi, engine.loops.back_edges(lp), sign, scope);
        if !aim.or_nothing {
            // With no bound to suppose, only the test that leads back can give one.
            step.best = step.best.max(self.least_of_cases(step, aim, later()));
        } else {
            let hypothesis = step.goal.clone().finish(engine.algebra).plus(-first);
            let cases = later()
                .map(|(next, scope)| (next, engine.supposing_non_negative(scope, hypothesis)));
            if self.least_of_cases(&Step { aim, ..*step }, aim, cases) >= first
                && engine.was_never_poison(phi, lp)
            {
                step.best = first;
            }
        }
    }
}

impl<'a, 'e> Engine<'a, 'e> {
    /// Whether a proof could go wrong if the term were poison. The rules for phis trust the flags of
    /// what arrives, and so learn of other values: a phi that takes `n -nuw 1` shows that `n > 0`.
    pub(super) fn may_trust_poison(&self, term: Term<'a>) -> bool {
        let is_phi = &mut |leaf: Term<'a>| matches!(leaf.op, Op::Value(value) if self.phi_block(value).is_some());
        term.find(&|term| term.summary.leaves != 0, is_phi).is_some()
    }

    /// Whether a header phi that is not poison never was, so that an induction may start from any
    /// of its earlier values.
    pub(crate) fn was_never_poison(&self, phi: Value, lp: Loop) -> bool {
        let mut edges = self.loops.back_edges(lp).iter();
        edges.all(|&edge| stays_poison(self.func, self.loops, phi, edge))
    }

    /// The lift of what a phi takes along each reachable edge, and what is known there.
    pub(crate) fn arrivals(
        self,
        phi: Value,
        edges: &'e [Edge],
        sign: Signedness,
        like: Scope<'a>,
    ) -> impl Iterator<Item = (Term<'a>, Scope<'a>)> + use<'a, 'e> {
        let reachable =
            edges.iter().filter(move |edge| self.loops.dominators().is_reachable(edge.from));
        reachable.map(move |&edge| {
            (
                self.lifted(self.func.incoming(phi, edge), sign),
                self.along(edge).with_reach(like.reach),
            )
        })
    }

    /// Whether a value is a phi whose operands are computed, or tested, under this reading. Source
    /// languages do most of their counting in one signedness, and flags show which.
    pub(crate) fn prefers_reading(&self, value: Value, sign: Signedness) -> bool {
        let func = self.func;
        let Some((Opcode::Phi, operands)) = func.operation(value) else { return false };
        let has = |flag| {
            operands.iter().take(MAX_EDGES).any(|&operand| {
                func.def_inst(operand).is_some_and(|inst| func.flags(inst).contains(flag))
            })
        };
        match sign {
            Signedness::Signed => func.ty(value).is_int() && (has(Flags::NSW) || !has(Flags::NUW)),
            Signedness::Unsigned => has(Flags::NUW) && !has(Flags::NSW),
        }
    }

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
            (2..=4).contains(&self.func.preds(block).len()) && self.is_forward_merge(block)
        };
        let Some(merge) = dominators.ancestors(scope.block).take(MERGE_DISTANCE).find(is_merge)
        else {
            return false;
        };
        let Some(fork) = dominators
            .idom(merge)
            .filter(|&fork| age >> 32 <= u64::from(dominators.rank(fork)) + 1)
        else {
            return false;
        };
        let paths =
            || self.func.preds(merge).iter().map(|&edge| self.along(edge).with_reach(scope.reach));
        let has_own_guard = |path: Scope<'a>| {
            let mut own =
                path.guards().take_while(|guard| dominators.dominates(fork, guard.outer.block));
            own.any(|guard| self.leaves_of(guard) & leaves != 0)
        };
        paths().all(has_own_guard)
            && paths()
                .all(|path| Prover::new(*self, PROOF_FUEL / 2).least(goal, aim, path) >= aim.enough)
    }
}
