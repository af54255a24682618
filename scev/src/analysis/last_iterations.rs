//! How far an exit lets its loop go.
//!
//! `for (i = 0; i != n; i++) f(i);` has the count `n`, but may never get that far, since `f` need not
//! return. A pass that reasons from the last iteration must first ask whether there is one.

use chrec_ir::{Block, Inst};
use chrec_loops::Loop;

use super::{Count, Predicated, ScalarEvolution};
use crate::interval::Interval;
use crate::limits;
use crate::number::Unsigned;

/// A bound on a count that is good enough for any usual step.
const SMALL_COUNT: u128 = 1 << 40;

impl ScalarEvolution<'_> {
    /// Whether every iteration that starts comes to an exit or a back edge. A loop that does, and
    /// has one exit, runs to its count; any other may end before.
    pub fn runs_through(&self, lp: Loop) -> bool {
        self.check_loop(lp).is_ok() && self.with(|session| session.runs_through(lp))
    }

    /// Whether control does not get past the only exit of a loop that has an exact count, in the
    /// iteration with that number. If it may, something further down ends the run.
    pub fn leaves_at_count(&self, lp: Loop, exiting: Block) -> bool {
        if self.check_loop(lp).and(self.check_block(exiting)).is_err() {
            return false;
        }
        self.loops().latch(lp) == Some(exiting)
            || self.runs_through(lp)
            || self.with(|session| {
                let own = session.counts().own_solution(lp, exiting);
                own.is_some_and(|own| own.exit.is_ok_and(|exit| exit.is_certain()))
            })
    }

    /// The most that an exact count can be at `entry`. A counter's final value is computed from
    /// that, and not from the run, which a poison step or another exit may cut short.
    pub fn largest_count(&self, count: &Count, entry: Inst) -> Option<u128> {
        let exact = self.check_inst(entry).ok().and(count.exact.ok())?;
        self.with(|session| {
            let term = session.read(exact).ok()?.term;
            let range = term.interval(Unsigned);
            let most = range.hi.as_u128();
            // Where the bound on the run is no better, a search would be in vain.
            if (most <= SMALL_COUNT && range.hi < Unsigned.max(term.bits))
                || count.constant_max >= Some(most)
            {
                return Some(most);
            }
            let found = session
                .prover(limits::THOROUGH)
                .about(&[term])
                .upper_bound(term.lift(Unsigned), session.guards().before(entry));
            Some(Interval::point(found).clamped(range).hi.as_u128())
        })
    }

    /// An iteration, counted from 0, in which control does not get past `exiting` if the assumption
    /// is true. Unlike a count, which limits back edges, it also limits how often the blocks after
    /// the exit run.
    pub fn exit_limit(&self, lp: Loop, exiting: Block) -> Option<Predicated> {
        self.check_loop(lp).and(self.check_block(exiting)).ok()?;
        self.with(|session| {
            let solution = session.counts().solution(lp, exiting)?;
            let sure = session.algebra.truth(true);
            let (count, assumption) = match (solution.exit, solution.bound) {
                (Ok(exit), _) if exit.is_certain() => (exit.count, sure),
                (Ok(exit), _) if !exit.is_never() => {
                    (exit.count, exit.assuming.and_then(exit.taken_if))
                }
                (_, bound) => (bound?.count, sure),
            };
            Some(Predicated {
                count: session.publish(count),
                assumption: session.publish(assumption),
            })
        })
    }
}
