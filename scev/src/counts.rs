//! The sixth layer: how many back edges a loop takes.
//!
//! ```text
//! for (i = 0; i < n; i++) if (i == m) break;
//! ```
//!
//! Each exit is solved by itself, for the first iteration in which it would be taken if no other
//! were taken before: here `n` and `m`. The loop takes the first of them, so its count is their
//! minimum. A solution need be right only for iterations that really come to the exit: if none does,
//! an earlier exit gives zero, and the minimum ignores the rest.
//!
//! To follow one loop through, read [`exits`] and then [`counter`]. The other files solve what is
//! no plain counter. Each part of an answer is worked out when it is first asked for.

mod blame;
mod counter;
mod drain;
mod equality;
mod exits;
mod geometric;
mod inequality;
mod junctions;
mod logarithmic;
mod objects;
mod quadratic;
mod ranking;
mod simulation;
mod solution;
mod solver;
mod wrapping;

use std::cell::{Cell, RefCell};

use chrec_ir::{Block, BlockFlags};
use chrec_loops::Loop;
use smallvec::SmallVec;

pub(crate) use simulation::Simulation;
pub(crate) use solution::{Bound, Cap, ExitCount, Solution};

use self::solver::Solver;
use crate::algebra::Term;
use crate::guards::Guards;
use crate::limits;
use crate::number::Z;
use crate::prover::Prover;
use crate::reason::Reason;
use crate::recurrences::Recurrences;
use crate::remembered::once;
use crate::translation::{Condition, above_translator};

/// Counts loops.
#[derive(Clone, Copy)]
pub(crate) struct Counts<'a, 'e> {
    pub(crate) recurrences: Recurrences<'a, 'e>,
    pub(crate) memo: &'e Memo<'a>,
}
above_translator!(Counts, recurrences);

#[derive(Default)]
pub(crate) struct Memo<'a>(RefCell<Vec<Option<&'a Known<'a>>>>);

/// What has been worked out of one loop.
struct Known<'a> {
    lp: Loop,
    /// In the order of the loop's exiting blocks.
    exits: &'a [(Block, Cell<Option<&'a Solution<'a>>>)],
    first_exit: Cell<Option<&'a FirstExit<'a>>>,
    bound: Cell<Option<Option<Bound<'a>>>>,
}

/// The exits taken together.
struct FirstExit<'a> {
    count: Result<ExitCount<'a>, Reason>,
    /// Those of the first so many exits that have no solution are never taken.
    settled: usize,
}

impl<'a, 'e> Counts<'a, 'e> {
    #[inline]
    pub(crate) fn prover(&self) -> &Prover<'a, 'e> {
        &self.recurrences.prover
    }

    #[inline]
    pub(crate) fn guards(&self) -> &Guards<'a, 'e> {
        self.recurrences.guards()
    }

    /// The back edges that a run has taken when it leaves.
    pub(crate) fn exact(&self, lp: Loop) -> Result<Term<'a>, Reason> {
        let exit = self.first_exit(self.known(lp)).count.as_ref().map_err(|&reason| reason)?;
        if exit.is_certain() {
            return Ok(exit.count);
        }
        // A run that never takes the exit ends, if at all, within the bound.
        match exit.is_conditional().then(|| self.bound(lp)) {
            Some(Some(bound)) => {
                let bits = exit.count.bits.max(bound.count.bits);
                Ok(exit.taken_if.select(exit.count.zext(bits), bound.count.zext(bits)))
            }
            _ => Err(exit.reason()),
        }
    }

    /// A count, and the condition under which it is exact.
    pub(crate) fn predicated(&self, lp: Loop) -> Option<(Term<'a>, Term<'a>)> {
        self.first_exit(self.known(lp)).count.as_ref().ok()?.predicated()
    }

    /// The back edges that no run exceeds.
    pub(crate) fn bound(&self, lp: Loop) -> Option<Bound<'a>> {
        let known = self.known(lp);
        once(&known.bound, || match (&self.first_exit(known).count, self.bound_of_exits(known)) {
            (Ok(exit), other) if exit.is_certain() => {
                let least = |other: Bound<'a>| Cap::least(&[exit.most, other.most], exit.count);
                Some(Bound { count: exit.count, most: other.map_or(exit.most, least) })
            }
            (_, of_exits) => {
                of_exits.or_else(|| self.bound_by_ranking(lp)).or_else(|| self.bound_by_objects(lp))
            }
        })
    }

    pub(crate) fn constant_bound(&self, lp: Loop) -> Option<Z> {
        Some(self.bound(lp)?.most.value(self.prover()))
    }

    /// What the test of a block says by itself; `None` if the block has no exit.
    pub(crate) fn own_solution(&self, lp: Loop, exiting: Block) -> Option<&'a Solution<'a>> {
        let known = self.known(lp);
        Some(self.solution_at(known, self.position(known, exiting)?))
    }

    /// The same, or that the exit is never taken if only the loop as a whole has shown that.
    pub(crate) fn solution(&self, lp: Loop, exiting: Block) -> Option<&'a Solution<'a>> {
        let known = self.known(lp);
        let position = self.position(known, exiting)?;
        let own = self.solution_at(known, position);
        match own.exit.is_err() && position < self.first_exit(known).settled {
            true => Some(self.algebra.arena.alloc(ExitCount::never(self).into())),
            false => Some(own),
        }
    }

    /// The first iteration in which a condition holds, though nothing need branch on it.
    pub(crate) fn first_occurrence(&self, condition: Term<'a>, lp: Loop) -> Option<ExitCount<'a>> {
        let scope = self.recurrences.throughout(lp);
        let solver = Solver::new(&self.recurrences, lp, scope).speculative();
        solver.solve(Condition::Term(condition)).exit.ok().filter(|exit| exit.assuming.is(1))
    }

    #[inline]
    fn first_exit(&self, known: &Known<'a>) -> &'a FirstExit<'a> {
        once(&known.first_exit, || self.find_first_exit(known))
    }

    fn find_first_exit(&self, known: &Known<'a>) -> &'a FirstExit<'a> {
        let first = self.algebra.arena.alloc_with(|| self.combine_exits(known));
        if let Ok(exit) = &mut first.count
            && exit.is_conditional()
            && self.must_leave(known)
        {
            exit.taken_if = self.algebra.truth(true);
        }
        first
    }

    /// Stops at the first exit that has no solution and may be taken.
    fn combine_exits(&self, known: &Known<'a>) -> FirstExit<'a> {
        let (mut counts, mut unsolved) = (SmallVec::<[ExitCount<'a>; 2]>::new(), 0);
        for (position, &(block, _)) in known.exits.iter().enumerate() {
            match self.solution_at(known, position).exit {
                Ok(exit) if known.exits.len() == 1 => {
                    return FirstExit { count: Ok(exit), settled: 1 };
                }
                Ok(exit) => counts.push(exit),
                Err(_)
                    if unsolved < limits::UNSOLVED_EXITS
                        && self.is_never_taken(known.lp, block) =>
                {
                    unsolved += 1;
                    counts.push(ExitCount::never(self));
                }
                Err(reason) => return FirstExit { count: Err(reason), settled: position },
            }
        }
        let count = if counts.is_empty() {
            Err(Reason::NoExit)
        } else {
            junctions::first_count(&counts, true)
        };
        FirstExit { count, settled: counts.len() }
    }

    fn bound_of_exits(&self, known: &Known<'a>) -> Option<Bound<'a>> {
        let bound = |position| self.solution_at(known, position).bound;
        junctions::least_bound((0..known.exits.len()).filter_map(bound), true)
    }

    /// Whether every run of the loop that is free of undefined behaviour leaves by an exit edge.
    fn must_leave(&self, known: &Known<'a>) -> bool {
        let (lp, effects) = (known.lp, self.effects(known.lp));
        let must_progress = self.func.dialect().must_progress
            || self.func.block_flags(self.loops.header(lp)).contains(BlockFlags::MUST_PROGRESS);
        let has_no_progress = must_progress && effects.progress.is_none();
        (effects.stops.is_none() && (effects.promised_to_end || has_no_progress))
            || (self.runs_through(lp) && self.bound_of_exits(known).is_some())
    }

    #[inline]
    fn solution_at(&self, known: &Known<'a>, position: usize) -> &'a Solution<'a> {
        let (block, solution) = &known.exits[position];
        once(solution, || self.algebra.arena.alloc_with(|| self.solve_exit(known.lp, *block)))
    }

    fn position(&self, known: &Known<'a>, exiting: Block) -> Option<usize> {
        let rank = |block| self.loops.dominators().rank(block);
        known.exits.binary_search_by_key(&rank(exiting), |&(block, _)| rank(block)).ok()
    }

    #[inline]
    fn known(&self, lp: Loop) -> &'a Known<'a> {
        let known = self.memo.0.borrow().get(lp.as_u32() as usize).copied().flatten();
        known.unwrap_or_else(|| self.begin(lp))
    }

    #[inline(never)]
    fn begin(&self, lp: Loop) -> &'a Known<'a> {
        let arena = self.algebra.arena;
        let blocks: SmallVec<[Block; 8]> = self.loops.exiting_blocks(lp).collect();
        let exits = arena.alloc_slice_fill_with(blocks.len(), |i| (blocks[i], Cell::new(None)));
        let known =
            arena.alloc(Known { lp, exits, first_exit: Cell::new(None), bound: Cell::new(None) });
        let mut all = self.memo.0.borrow_mut();
        all.resize(self.loops.len(), None);
        all[lp.as_u32() as usize] = Some(known);
        known
    }
}
