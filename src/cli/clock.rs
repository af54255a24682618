//! Where the time goes, for `--time`.

use std::fmt;
use std::time::{Duration, Instant};

use serde_json::json;

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// From the file to the IR.
    Read,
    /// All between reading and writing, dominators and loop forms included.
    Engine,
    /// Printing, expressions included.
    Write,
}

/// Charges each stretch of one thread's time to a stage. It prints as JSON.
pub(crate) struct Clock {
    last: Instant,
    spent: [Duration; 3],
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { last: Instant::now(), spent: Default::default() }
    }

    /// Charges the time since the last lap to `stage`.
    pub(crate) fn lap(&mut self, stage: Stage) {
        let now = Instant::now();
        self.spent[stage as usize] += now - std::mem::replace(&mut self.last, now);
    }

    /// Takes the laps of a job in place of the time spent waiting for it.
    pub(crate) fn absorb(&mut self, job: &Self) {
        self.spent.iter_mut().zip(job.spent).for_each(|(total, part)| *total += part);
        self.last = Instant::now();
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [read, engine, write] = self.spent.map(|spent| spent.as_secs_f64());
        json!({ "read": read, "engine": engine, "write": write }).fmt(f)
    }
}
