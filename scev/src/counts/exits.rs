//! Sorts an exit by a cheap look, and hands it to a solver if it may have a solution.
//!
//! ```text
//! %more = icmp slt i32 %i, %n
//! br i1 %more, label %body, label %exit          // leaves when i >= n
//! ```
//!
//! A count says in which iteration a test first fails, so the test must be made in each of them: its
//! block must dominate the back edges. And it must not turn on what the loop has just read, as that of
//! `while (*p)` does. Half of all exits fail one of those, which a few instructions show before any
//! term is built. Most of the others test a plain [counter](super::counter).

use chrec_ir::{Block, Edge, Opcode, Value};
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::solver::Solver;
use super::{Counts, ExitCount, Solution};
use crate::limits;
use crate::reason::Reason;
use crate::translation::{Condition, Junction, Shape};

impl<'a> Counts<'a, '_> {
    /// What the test of a block that has an exit says by itself.
    pub(super) fn solve_exit(&self, lp: Loop, block: Block) -> Solution<'a> {
        let Some(edge) = self.real_exits(lp, block).next() else {
            return ExitCount::never(self).into();
        };
        if !self.loops.dominates_latches(lp, block) {
            return Reason::Bypassed(block).into();
        }
        if let Some(read) = self.deciding_read(lp, block) {
            return self.blame_value(read, lp).into();
        }
        let Some(leaves) = self.exit_condition(lp, edge) else {
            return Reason::NotABranch(self.func.terminator(block)).into();
        };
        let solver = Solver::new(&self.recurrences, lp, self.guards().at_end(block));
        // A single comparison may be of a plain counter. Negated, it says when the loop stays.
        if let Shape::Test(test) = leaves
            && let Some(exit) = solver.count_plain_counter(test.negated())
        {
            return exit.into();
        }
        solver.solve_shape(leaves)
    }

    /// What [`solve_exit`](Self::solve_exit) says without its short cuts.
    #[cfg(test)]
    pub(crate) fn solve_exit_in_full(&self, lp: Loop, block: Block) -> Option<Solution<'a>> {
        let edge = self
            .real_exits(lp, block)
            .next()
            .filter(|_| self.loops.dominates_latches(lp, block))?;
        let solver = Solver::new(&self.recurrences, lp, self.guards().at_end(block));
        Some(solver.solve_shape(self.exit_condition(lp, edge)?))
    }

    /// The edges out of the block that leave the loop, and not straight into undefined behaviour.
    fn real_exits(&self, lp: Loop, block: Block) -> impl Iterator<Item = Edge> {
        let targets = self.func.succs(block).iter().enumerate();
        targets
            .filter(move |&(_, &to)| !self.loops.contains(lp, to) && !self.func.is_dead_end(to))
            .map(move |(index, _)| Edge::new(block, index))
    }

    /// A load or call in the loop that gives the block's test a new value in each iteration, where
    /// no counter on the other side of the test could still bound it.
    fn deciding_read(&self, lp: Loop, block: Block) -> Option<Value> {
        let read = self.tested_read(lp, block)?;
        (!self.may_read_table(read) && self.obstacle(read, lp).is_some()).then_some(read)
    }

    /// A load or call in the loop that the block's test is of, whether or not it varies.
    pub(crate) fn tested_read(&self, lp: Loop, block: Block) -> Option<Value> {
        let (func, branch) = (self.func, self.func.terminator(block));
        let (Opcode::Branch | Opcode::Switch, &[key, ..]) =
            (func.opcode(branch), func.operands(branch))
        else {
            return None;
        };
        let Some((Opcode::Compare(predicate), &[a, b])) = func.operation(key) else {
            return self.as_read(key, lp);
        };
        let cannot_bound = |other| {
            predicate.is_equality()
                || !self.loops.defines(func, lp, other)
                || self.as_read(other, lp).is_some()
        };
        let read = |side, other| self.as_read(side, lp).filter(|_| cannot_bound(other));
        read(a, b).or_else(|| read(b, a))
    }

    /// The condition under which the block leaves the loop, given its first exit.
    fn exit_condition(&self, lp: Loop, first: Edge) -> Option<Shape<'a>> {
        let (func, block) = (self.func, first.from);
        let conditions = |edges: &mut dyn Iterator<Item = Edge>| {
            edges.map(|edge| self.edge_condition(edge)).collect::<Option<SmallVec<_>>>()
        };
        let (needs_all, parts) = match func.opcode(func.terminator(block)) {
            Opcode::Branch => return Some(self.shape(self.edge_condition(first)?)),
            Opcode::Switch if first.index > 0 => {
                (false, conditions(&mut self.real_exits(lp, block))?)
            }
            // The default is taken when no case that stays is.
            Opcode::Switch => {
                let stays = |&edge: &Edge| self.loops.contains(lp, func.target(edge));
                let staying = conditions(&mut func.out_edges(block).filter(stays))?;
                (true, staying.into_iter().map(Condition::negated).collect())
            }
            _ => return None,
        };
        Some(Shape::Junction(Junction { needs_all, short_circuits: false, parts }))
    }

    /// Whether a glance at the guards shows that the block never leaves the loop.
    pub(super) fn is_never_taken(&self, lp: Loop, block: Block) -> bool {
        // A guard that decides the test has the same operands, and most have no other use.
        let func = self.func;
        let is_shared =
            |&value: &Value| func.def_inst(value).is_none() || func.users(value).nth(1).is_some();
        let is_fresh = |&value: &Value| !is_shared(&value) && self.as_read(value, lp).is_some();
        let is_hopeless = |key: &Value| {
            is_fresh(key)
                || (!is_shared(key)
                    && matches!(func.operation(*key), Some((Opcode::Compare(_), sides)) if sides.iter().any(is_fresh)))
        };
        if func.operands(func.terminator(block)).first().is_none_or(is_hopeless) {
            return false;
        }
        let (prover, scope) =
            (self.prover().with_budget(limits::GLANCE), self.guards().at_end(block));
        let stays = |edge| {
            self.edge_condition(edge).is_some_and(|taken| prover.holds(taken.negated(), scope))
        };
        self.real_exits(lp, block).all(stays)
    }
}
