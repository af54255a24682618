//! Gathers all that `trips` says of a function, before any of it is printed.

use chrec::{Block, Count, Loop, ScalarEvolution};

use crate::valuation::{Evaluation, Valuation};

/// A natural loop.
pub(crate) struct Surveyed {
    pub(crate) lp: Loop,
    pub(crate) count: Count,
    pub(crate) trip_multiple: u64,
    /// The count of each block that has an exit.
    pub(crate) exits: Vec<(Block, Count)>,
    pub(crate) evaluation: Option<Evaluation>,
}

/// The loops, each before those nested in it.
pub(crate) fn survey(scev: &ScalarEvolution<'_>, valuation: Option<&Valuation>) -> Vec<Surveyed> {
    let forest = scev.loops();
    let of_loop = |lp| {
        let count = scev.count(lp);
        let exits = match forest.exit_edges(lp) {
            [only] => vec![(only.from, count)],
            _ => (forest.exiting_blocks(lp))
                .filter_map(|block| Some((block, scev.exit_count(lp, block)?)))
                .collect(),
        };
        let evaluation = valuation.and_then(|valuation| valuation.evaluate(scev, lp, &count));
        Surveyed {
            lp,
            count,
            trip_multiple: scev.trip_multiple(lp).unwrap_or(1),
            exits,
            evaluation,
        }
    };
    forest.loops().map(of_loop).collect()
}
