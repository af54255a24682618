//! How many back edges a loop takes.
//!
//! Each exit that every iteration passes is solved for the first iteration in which it would be
//! taken, supposing that no other is taken before. A solution need be right only for iterations that
//! really come to the exit: if none does, an earlier exit gives zero, and the minimum ignores the rest.

mod equality;
mod evaluation;
mod inequality;
mod junctions;
mod quadratic;
mod ranking;
mod reason;
mod shifts;
mod solver;

use std::cell::RefCell;

use chrec_ir::{Block, BlockFlags, Edge, Opcode};
use chrec_loops::Loop;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use evaluation::{MAX_ITERATIONS, Simulation};
pub use reason::Reason;

use crate::algebra::Term;
use crate::engine::Engine;
use crate::engine::condition::{Condition, Junction, Shape};
use crate::number::{MAX_BITS, Unsigned, Z, magnitude};
use solver::Solver;

/// How many exits without a solution are examined for whether they can be taken at all.
const MAX_UNSOLVED_EXITS: usize = 4;

/// The first iteration in which a condition holds.
#[derive(Clone, Copy)]
pub(crate) struct Hit<'a> {
    pub(crate) count: Term<'a>,
    /// A constant that the count does not exceed, if it is hit at all.
    pub(crate) most: Z,
    /// If this is false, the condition never holds.
    pub(crate) taken_if: Term<'a>,
    /// If this is false, nothing is known.
    pub(crate) assuming: Term<'a>,
    /// Why the last two are not simply true.
    doubt: Reason,
    /// The condition goes on holding in all later iterations.
    pub(crate) persists: bool,
}

/// An iteration by which a condition has held, or the behaviour has become undefined.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub(crate) count: Term<'a>,
    pub(crate) most: Z,
}

/// All that is known about a condition.
#[derive(Clone, Copy)]
pub(crate) struct Solution<'a> {
    pub(crate) hit: Result<Hit<'a>, Reason>,
    pub(crate) bound: Option<Bound<'a>>,
}

pub(crate) struct LoopCount<'a> {
    /// In the order of the loop's exiting blocks.
    pub(crate) exits: &'a [(Block, Solution<'a>)],
    pub(crate) exact: Result<Term<'a>, Reason>,
    pub(crate) max: Option<Term<'a>>,
    pub(crate) constant_max: Option<Z>,
    /// A count, and the condition under which it is exact.
    pub(crate) predicated: Option<(Term<'a>, Term<'a>)>,
}

#[derive(Default)]
pub(crate) struct Counts<'a> {
    loops: RefCell<Vec<Option<&'a LoopCount<'a>>>>,
    /// Each exit on its own, since many questions need no other.
    exits: RefCell<FxHashMap<(Loop, Block), &'a Solution<'a>>>,
}

impl<'a> Hit<'a> {
    fn new(count: Term<'a>) -> Self {
        let sure = count.algebra.truth(true);
        Self {
            count,
            most: count.interval(Unsigned).hi,
            taken_if: sure,
            assuming: sure,
            doubt: Reason::InvariantTest,
            persists: false,
        }
    }

    fn at_most(self, most: Z) -> Self {
        Self { most: self.most.min(most.max(Z::ZERO)), ..self }
    }

    fn only_if(self, condition: Term<'a>, doubt: Reason) -> Self {
        if condition.is(1) {
            self
        } else {
            Self { taken_if: self.taken_if.and_then(condition), doubt, ..self }
        }
    }

    fn provided(self, condition: Term<'a>, doubt: Reason) -> Self {
        if condition.is(1) {
            self
        } else {
            Self { assuming: self.assuming.and_then(condition), doubt, ..self }
        }
    }

    fn persisting(self, persists: bool) -> Self {
        Self { persists, ..self }
    }

    pub(crate) fn is_certain(self) -> bool {
        self.taken_if.is(1) && self.assuming.is(1)
    }

    pub(crate) fn is_never(self) -> bool {
        self.taken_if.is(0) && self.assuming.is(1)
    }

    /// Why there is no exact count. Passes act on `NeverExits`, so nothing else says it.
    pub(crate) fn reason(self) -> Reason {
        if self.is_never() { Reason::NeverExits } else { self.doubt }
    }

    fn try_map(
        self,
        change: impl Fn(Term<'a>) -> Result<Term<'a>, Reason>,
    ) -> Result<Self, Reason> {
        Ok(Self {
            count: change(self.count)?,
            taken_if: change(self.taken_if)?,
            assuming: change(self.assuming)?,
            ..self
        })
    }
}

impl<'a> Bound<'a> {
    /// A constant bound, at least as wide as `like`.
    fn constant(most: Z, like: Term<'a>) -> Option<Self> {
        let bits = Some(magnitude(most))
            .filter(|&needed| needed > like.bits)
            .map_or(like.bits, u32::next_power_of_two);
        (bits <= MAX_BITS).then(|| Self {
            count: like.algebra.constant(most.max(Z::ZERO), bits),
            most: most.max(Z::ZERO),
        })
    }
}

impl<'a> From<Hit<'a>> for Solution<'a> {
    fn from(hit: Hit<'a>) -> Self {
        let bound = hit.is_certain().then_some(Bound { count: hit.count, most: hit.most });
        Self { hit: if hit.assuming.is(0) { Err(hit.doubt) } else { Ok(hit) }, bound }
    }
}

impl From<Reason> for Solution<'_> {
    fn from(reason: Reason) -> Self {
        Self { hit: Err(reason), bound: None }
    }
}

impl<'a> Solution<'a> {
    fn or_bounded_by(self, bound: Option<Bound<'a>>) -> Self {
        Self { bound: self.bound.or(bound), ..self }
    }
}

impl<'a> Engine<'a, '_> {
    pub(crate) fn loop_count(&self, lp: Loop) -> &'a LoopCount<'a> {
        let slot = lp.as_u32() as usize;
        if let Some(&Some(known)) = self.counts.loops.borrow().get(slot) {
            return known;
        }
        let count = &*self.algebra.arena.alloc(self.count_loop(lp));
        let mut known = self.counts.loops.borrow_mut();
        known.resize(self.loops.len(), None);
        known[slot] = Some(count);
        count
    }

    /// `None` if the block has no exit.
    pub(crate) fn exit_solution(&self, lp: Loop, exiting: Block) -> Option<Solution<'a>> {
        self.has_exit(lp, exiting).then_some(())?;
        Some(self.solve_exit(lp, exiting)).filter(|own| own.hit.is_ok()).or_else(|| {
            let (exits, rank) =
                (self.loop_count(lp).exits, |block| self.loops.dominators().rank(block));
            let position = exits.binary_search_by_key(&rank(exiting), |&(block, _)| rank(block));
            Some(exits[position.ok()?].1)
        })
    }

    pub(crate) fn has_exit(&self, lp: Loop, block: Block) -> bool {
        self.loops.contains(lp, block)
            && self.func.succs(block).iter().any(|&to| !self.loops.contains(lp, to))
    }

    /// The first iteration in which a condition holds, though nothing need branch on it.
    pub(crate) fn first_occurrence(&self, condition: Term<'a>, lp: Loop) -> Option<Hit<'a>> {
        let solver = Solver::new(*self, lp, self.at_start(self.loops.header(lp))).wary();
        solver.solve(Condition::Term(condition)).hit.ok().filter(|hit| hit.assuming.is(1))
    }

    fn count_loop(&self, lp: Loop) -> LoopCount<'a> {
        let exits = self.solve_exits(lp);
        let solutions: SmallVec<[_; 2]> = exits.iter().map(|&(_, solution)| solution).collect();
        let Solution { hit, bound } = if exits.is_empty() {
            Reason::NoExit.into()
        } else {
            junctions::first_of(&solutions, true)
        };
        let is_unsure = |hit: &Hit<'a>| hit.assuming.is(1) && !hit.taken_if.is_const();
        let hit = match hit {
            Ok(hit) if is_unsure(&hit) && self.must_leave(lp, bound.is_some()) => {
                Ok(Hit { taken_if: hit.assuming, ..hit })
            }
            _ => hit,
        };
        let bound = hit
            .ok()
            .and_then(|hit| Solution::from(hit).bound)
            .map(|own| Bound {
                most: bound.map_or(own.most, |other| own.most.min(other.most)),
                ..own
            })
            .or(bound)
            .or_else(|| self.bound_by_ranking(lp));
        // A run that never takes the exit ends, if at all, within the bound.
        let exact = hit.and_then(|hit| match bound {
            _ if hit.is_certain() => Ok(hit.count),
            Some(bound) if is_unsure(&hit) => {
                let bits = hit.count.bits.max(bound.count.bits);
                Ok(hit.taken_if.select(hit.count.zext(bits), bound.count.zext(bits)))
            }
            _ => Err(hit.reason()),
        });
        let predicated = hit
            .ok()
            .filter(|_| exact.is_err())
            .map(|hit| (hit.count, hit.assuming.and_then(hit.taken_if)));
        LoopCount {
            exits,
            exact,
            max: bound.map(|bound| bound.count),
            constant_max: bound.map(|bound| bound.most),
            predicated: predicated.filter(|(_, assumption)| !assumption.is(0)),
        }
    }

    /// Whether every run of the loop that is free of undefined behaviour leaves by an exit edge.
    fn must_leave(&self, lp: Loop, is_bounded: bool) -> bool {
        let effects = self.effects(lp);
        let must_progress = self.func.dialect().must_progress
            || self.func.block_flags(self.loops.header(lp)).contains(BlockFlags::MUST_PROGRESS);
        let has_no_progress = must_progress && effects.progress.is_none();
        (effects.stops.is_none() && (effects.promised_to_end || has_no_progress))
            || (is_bounded && self.runs_through(lp))
    }

    /// Whether every iteration that starts comes to an exit or a back edge.
    pub(crate) fn runs_through(&self, lp: Loop) -> bool {
        let effects = self.effects(lp);
        let is_flat = self.loops.is_innermost(lp) && !self.loops.has_irreducible_cycle(lp);
        effects.stops.is_none() && (is_flat || effects.promised_to_end)
    }

    fn solve_exits(&self, lp: Loop) -> &'a [(Block, Solution<'a>)] {
        let mut exits: SmallVec<[_; 2]> = self
            .loops
            .exiting_blocks(lp)
            .map(|block| (block, self.solve_exit(lp, block)))
            .collect();
        if exits.iter().filter(|(_, solution)| solution.hit.is_err()).count() <= MAX_UNSOLVED_EXITS
        {
            for (block, solution) in exits.iter_mut().filter(|(_, solution)| solution.hit.is_err())
            {
                let stays = |edge: Edge| {
                    self.edge_condition(edge).is_some_and(|taken| {
                        self.holds(taken.negated(), self.at_end(*block).at_a_glance())
                    })
                };
                if !self.real_exits(lp, *block).all(stays) {
                    break;
                }
                *solution = self.never().into();
            }
        }
        self.algebra.arena.alloc_slice_copy(&exits)
    }

    /// What the test of a block that has an exit says by itself.
    pub(crate) fn solve_exit(&self, lp: Loop, block: Block) -> Solution<'a> {
        if self.real_exits(lp, block).next().is_none() {
            return self.never().into();
        }
        if !self.loops.dominates_latches(lp, block) {
            return Reason::Bypassed(block).into();
        }
        if let Some(&&known) = self.counts.exits.borrow().get(&(lp, block)) {
            return known;
        }
        let solution = match self.exit_shape(lp, block) {
            Some(shape) => Solver::new(*self, lp, self.at_end(block)).solve_shape(shape),
            None => Reason::NotABranch(self.func.terminator(block)).into(),
        };
        self.counts.exits.borrow_mut().insert((lp, block), self.algebra.arena.alloc(solution));
        solution
    }

    /// The edges out of the block that leave the loop, and not straight into undefined behaviour.
    fn real_exits(&self, lp: Loop, block: Block) -> impl Iterator<Item = Edge> {
        let func = self.func;
        func.out_edges(block).filter(move |&edge| {
            !self.loops.contains(lp, func.target(edge)) && !func.is_dead_end(func.target(edge))
        })
    }

    /// The condition under which the block leaves the loop.
    fn exit_shape(&self, lp: Loop, block: Block) -> Option<Shape<'a>> {
        let first = self.real_exits(lp, block).next()?;
        let conditions = |edges: &mut dyn Iterator<Item = Edge>| {
            edges.map(|edge| self.edge_condition(edge)).collect::<Option<SmallVec<_>>>()
        };
        let (needs_all, parts) = match self.func.opcode(self.func.terminator(block)) {
            Opcode::Branch => return Some(self.shape(self.edge_condition(first)?)),
            Opcode::Switch if first.index > 0 => {
                (false, conditions(&mut self.real_exits(lp, block))?)
            }
            Opcode::Switch => {
                let mut staying = self
                    .func
                    .out_edges(block)
                    .filter(|&edge| self.loops.contains(lp, self.func.target(edge)));
                (true, conditions(&mut staying)?.into_iter().map(Condition::negated).collect())
            }
            _ => return None,
        };
        Some(Shape::Junction(Junction { needs_all, short_circuits: false, parts }))
    }

    fn never(&self) -> Hit<'a> {
        let no = self.algebra.truth(false);
        Hit::new(no).only_if(no, Reason::InvariantTest).persisting(true)
    }
}
