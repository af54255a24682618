//! Counts what the pass does to each loop, and words its remarks.

use std::collections::BTreeMap;

use chrec_ir::{Block, Function};
use chrec_loops::{LoopForest, Remarks, counted};

#[derive(Clone, Copy)]
pub(crate) enum Action {
    DeadVariable,
    ExitValue,
    Folded,
    Unsigned,
    Flagged,
    DeadExit,
    InvariantTest,
    Widened,
    Extension,
    Twin,
    ExitTest,
    FloatCounter,
}

/// The words before and after the count of each `Action`, and the noun between them.
const WORDING: [(&str, &str, &str); 12] = [
    ("removed", "dead variable", ""),
    ("computed", "exit value", " before the loop"),
    ("folded", "instruction", ""),
    ("made", "operation", " unsigned"),
    ("proved", "operation", " free of wrapping"),
    ("removed", "exit", " never taken"),
    ("made", "test", " invariant"),
    ("widened", "variable", ""),
    ("removed", "extension", ""),
    ("merged", "congruent variable", ""),
    ("moved", "exit test", " to another counter"),
    ("made", "float counter", " an integer"),
];

#[derive(Default)]
struct Entry {
    counts: [u32; WORDING.len()],
    /// Why the loop has gone, or why it stays.
    fate: Option<String>,
}

/// Loops are known by their headers, since their ids change between batches.
pub(crate) struct Report<'r> {
    remarks: &'r mut Remarks,
    /// Empty unless remarks are kept.
    entries: BTreeMap<Block, Entry>,
    changed: bool,
}

impl<'r> Report<'r> {
    pub(crate) fn new(forest: &LoopForest, remarks: &'r mut Remarks) -> Self {
        let loops = forest.loops().take_while(|_| remarks.is_enabled());
        let entries = loops.map(|lp| (forest.header(lp), Entry::default())).collect();
        Self { remarks, entries, changed: false }
    }

    pub(crate) fn count(&mut self, header: Block, action: Action) {
        self.changed = true;
        if let Some(entry) = self.entries.get_mut(&header) {
            entry.counts[action as usize] += 1;
        }
    }

    pub(crate) fn gone(&mut self, header: Block, how: &str) {
        self.changed = true;
        if let Some(entry) = self.entries.get_mut(&header) {
            entry.fate = Some(how.into());
        }
    }

    pub(crate) fn kept(&mut self, header: Block, why: impl FnOnce() -> String) {
        if let Some(entry) = self.entries.get_mut(&header) {
            entry.fate = Some(format!("kept the loop: {}", why()));
        }
    }

    /// Sums up each loop, and returns whether anything was done.
    pub(crate) fn finish(self, func: &Function) -> bool {
        for (header, Entry { counts, fate }) in self.entries {
            let done = counts.into_iter().zip(WORDING).filter(|&(count, _)| count > 0);
            let clauses = done.map(|(count, (verb, noun, rest))| {
                format!("{verb} {}{rest}", counted(count as usize, noun))
            });
            self.remarks.note("indvars", func, header, || {
                clauses.chain(fate).collect::<Vec<_>>().join(", ")
            });
        }
        self.changed
    }
}
