//! Keeps a property test from passing because the pass did nothing.

use std::cell::Cell;

use chrec_ir::Function;

use crate::{Mismatch, same_behavior};

/// How many programs a pass was tried on, and how many it changed.
#[doc(hidden)]
#[derive(Debug)]
pub struct Tally {
    /// Is given the number of the try too, and returns whether it made a change.
    pass: fn(&mut Function, u32) -> bool,
    counts: Cell<(u32, u32)>,
}

impl Tally {
    pub fn of(pass: fn(&mut Function, u32) -> bool) -> Self {
        Self { pass, counts: Cell::default() }
    }

    pub fn check(&self, before: &Function) -> Result<(), Mismatch> {
        let (mut after, (all, fired)) = (before.clone(), self.counts.get());
        let fires = (self.pass)(&mut after, all);
        self.counts.set((all + 1, fired + u32::from(fires)));
        same_behavior(before, &after).map(drop)
    }

    #[track_caller]
    pub fn assert_fired(&self, percent: u32) {
        let (all, fired) = self.counts.get();
        assert!(100 * fired >= percent * all, "only {fired} of {all} programs changed");
    }
}
