//! How far an exit lets its loop go.

use chrec_ir::Block;
use chrec_loops::Loop;

use super::{Predicated, ScalarEvolution};

impl ScalarEvolution<'_> {
    /// An iteration, counted from 0, in which control does not get past `exiting` if the assumption
    /// is true. Unlike a count, which limits back edges, it also limits how often the blocks after
    /// the exit run.
    #[doc(hidden)]
    pub fn exit_limit(&self, lp: Loop, exiting: Block) -> Option<Predicated> {
        self.with(|session| {
            let solution = session.exit_solution(lp, exiting)?;
            let sure = session.algebra.truth(true);
            let (count, assumption) = match (solution.hit, solution.bound) {
                (Ok(hit), _) if hit.is_certain() => (hit.count, sure),
                (Ok(hit), _) if !hit.is_never() => (hit.count, hit.assuming.and_then(hit.taken_if)),
                (_, bound) => (bound?.count, sure),
            };
            Some(Predicated {
                count: session.publish(count),
                assumption: session.publish(assumption),
            })
        })
    }
}
