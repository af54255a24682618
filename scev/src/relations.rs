//! Relations between a loop's phis and its invariants, that hold in every iteration.
//!
//! ```text
//! for (r = 0, w = 0; r < n; r++) if (keep(a[r])) a[w++] = a[r];
//! ```
//!
//! `w` has no recurrence, and no guard speaks of it. But `w <= r` holds on entry, and each path keeps it.
//! So `a[w]` is in bounds wherever `a[r]` is. Such relations are guessed from the tests at hand. All
//! guesses are supposed together, and those that some path does not keep are dropped, until none is:
//! what is left is inductive. This is Flanagan and Leino's Houdini.

mod guesses;

use chrec_ir::{Inst, Value};
use chrec_loops::{Loop, PoisonCheck};
use smallvec::SmallVec;

use crate::algebra::{Op, Term, Terms};
use crate::guards::Scope;
use crate::limits;
use crate::prover::Prover;
use crate::remembered::Remembered;
use crate::translation::above_translator;

/// Finds relations.
#[derive(Clone, Copy)]
pub(crate) struct Relations<'a, 'e> {
    pub(crate) prover: Prover<'a, 'e>,
    pub(crate) memo: &'e Memo<'a>,
}
above_translator!(Relations, prover);

#[derive(Default)]
pub(crate) struct Memo<'a>(Remembered<Loop, &'a [Relation<'a>]>);

/// An exact term that is not negative, unless one of its leaves is poison.
#[derive(Clone, Copy)]
struct Relation<'a> {
    term: Term<'a>,
    /// Those of its leaves that may be poison when a back edge is taken. Each of them then stays so.
    fragile: &'a [Value],
}

impl<'a> Relations<'a, '_> {
    /// The scope at `point`, with the relations of the loops whose phis are in the terms. `None` if
    /// there are none. They hold after a loop too, of the last values of its phis.
    pub(crate) fn added_to(
        &self,
        scope: Scope<'a>,
        terms: &[Term<'a>],
        point: Inst,
    ) -> Option<Scope<'a>> {
        let (mut needed, mut loops) =
            (SmallVec::<[Term<'a>; 8]>::new(), SmallVec::<[Loop; 2]>::new());
        for term in terms {
            term.for_each_needed(&mut |leaf| needed.push(leaf));
            term.for_each_leaf(
                |term| term.rank() > 0,
                |leaf| match leaf.op {
                    Op::Value(value) if let Some(block) = self.phi_block(value) => {
                        loops.extend(self.loops.loop_of(block))
                    }
                    Op::Iteration(lp, _) => loops.push(lp),
                    _ => {}
                },
            );
        }
        loops.sort_unstable();
        loops.dedup();
        loops.retain(|lp| self.loops.dominators().dominates(self.loops.header(*lp), scope.block));
        // A relation must not bring in a leaf that may be poison where the question's are not.
        let is_usable = |relation: &&Relation<'a>| {
            let is_doubtful = &mut |leaf: Term<'a>| match leaf.op {
                Op::Value(value) if !needed.contains(&leaf) => {
                    !PoisonCheck::default().allows(self.func, self.loops, value, point)
                        && !self.prover.guards().is_tested_in(value, scope)
                }
                _ => false,
            };
            relation.term.find(&|_| true, is_doubtful).is_none()
        };
        let relations =
            loops.iter().rev().take(2).flat_map(|&lp| self.of_loop(lp)).filter(is_usable);
        let related = relations.fold(scope, |scope, relation| {
            self.prover.guards().supposing_non_negative(scope, relation.term)
        });
        (!related.is_same_as(scope)).then_some(related)
    }

    fn of_loop(&self, lp: Loop) -> &'a [Relation<'a>] {
        self.memo.0.get_or(lp, || {
            let guesses =
                self.guesses(lp).into_iter().filter(|&guess| self.holds_on_entry(guess, lp));
            let mut kept: Vec<_> = guesses
                .filter_map(|guess| self.with_poison(guess, lp))
                .take(limits::RELATIONS)
                .collect();
            self.keep_inductive(&mut kept, lp);
            self.algebra.arena.alloc_slice_copy(&kept)
        })
    }

    fn holds_on_entry(&self, guess: Term<'a>, lp: Loop) -> bool {
        let (guards, prover) = (self.prover.guards(), self.prover.with_budget(limits::QUICK));
        let holds = |&edge| {
            prover.is_at_least(
                guards.entering_by(guess, self.loops.header(lp), edge),
                0,
                guards.along(edge),
            )
        };
        self.loops.entry_edges(lp).iter().all(holds)
    }

    /// `None` if a phi of the guess may be poison and recover, so that no induction can start from it.
    fn with_poison(&self, term: Term<'a>, lp: Loop) -> Option<Relation<'a>> {
        let (mut fragile, mut recovers) = (SmallVec::<[Value; 2]>::new(), false);
        term.for_each_leaf(
            |_| true,
            |leaf| {
                if let Op::Value(value) = leaf.op
                    && !self.prover.guards().is_sound_at_back_edges(leaf, lp)
                {
                    recovers |=
                        self.own_phi(leaf, lp).is_some() && !self.was_never_poison(value, lp);
                    fragile.push(value);
                }
            },
        );
        (!recovers)
            .then(|| Relation { term, fragile: self.algebra.arena.alloc_slice_copy(&fragile) })
    }

    fn keep_inductive(&self, kept: &mut Vec<Relation<'a>>, lp: Loop) {
        let (guards, prover) = (self.prover.guards(), self.prover.relating());
        let terms: Terms<'a> = kept.iter().map(|relation| relation.term).collect();
        let paths = guards.paths(lp, &terms);
        let mut is_kept = vec![true; kept.len()];
        for _ in 0..limits::RELATION_ROUNDS {
            let mut is_stable = true;
            for (position, relation) in kept.iter().enumerate() {
                // What is supposed must be sound wherever the relation itself is.
                let is_supposed = |&(other, &is_kept): &(&Relation<'a>, &bool)| {
                    is_kept && other.fragile.iter().all(|value| relation.fragile.contains(value))
                };
                let is_inductive = || {
                    paths.iter().all(|path| {
                        let next = path.terms[position];
                        if next.constant_distance(relation.term).is_some_and(|gain| gain >= 0) {
                            return true;
                        }
                        let supposed = kept.iter().zip(&is_kept).filter(is_supposed);
                        let scope = supposed.fold(path.scope, |scope, (other, _)| {
                            guards.supposing_non_negative(scope, other.term)
                        });
                        let next = prover.with_budget(limits::COUNTS).simplify(next, scope);
                        prover.is_at_least(next, 0, scope)
                    })
                };
                if is_kept[position] && !is_inductive() {
                    (is_kept[position], is_stable) = (false, false);
                }
            }
            if is_stable {
                let mut verdicts = is_kept.into_iter();
                return kept.retain(|_| verdicts.next() == Some(true));
            }
        }
        kept.clear();
    }
}
