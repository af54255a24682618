//! Counts what the pass does to each loop, and words its remarks.

use chrec_ir::Function;
use chrec_loops::{Loop, LoopForest, Remarks, counted};
use cranelift_entity::EntityRef;

const PASS: &str = "licm";

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Hoisted,
    Sank,
    Removed,
    Regrouped,
    KeptInRegister,
}

/// The words before and after the count of each `Action`, and the noun between them.
const WORDING: [(&str, &str, &str); 5] = [
    ("hoisted", "instruction", ""),
    ("sank", "instruction", " into the exits"),
    ("removed", "unused instruction", ""),
    ("regrouped", "expression", " around an invariant part"),
    ("kept", "memory cell", " in a register"),
];

pub(crate) struct Report<'a> {
    forest: &'a LoopForest,
    remarks: &'a mut Remarks,
    counts: Vec<[u32; WORDING.len()]>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(forest: &'a LoopForest, remarks: &'a mut Remarks) -> Self {
        Self { forest, remarks, counts: vec![[0; WORDING.len()]; forest.len()] }
    }

    pub(crate) fn count(&mut self, lp: Loop, action: Action) {
        self.counts[lp.index()][action as usize] += 1;
    }

    pub(crate) fn note(&mut self, func: &Function, lp: Loop, message: impl FnOnce() -> String) {
        self.remarks.note(PASS, func, self.forest.header(lp), message);
    }

    /// Sums up each loop, and returns whether anything was done.
    pub(crate) fn finish(mut self, func: &Function) -> bool {
        for lp in self.forest.loops() {
            let counts = self.counts[lp.index()];
            self.note(func, lp, || {
                let done = counts.iter().zip(WORDING).filter(|&(&count, _)| count > 0);
                let clauses: Vec<String> = done
                    .map(|(&count, (verb, noun, rest))| {
                        format!("{verb} {}{rest}", counted(count as usize, noun))
                    })
                    .collect();
                if clauses.is_empty() { "moved nothing".into() } else { clauses.join(", ") }
            });
        }
        self.counts.iter().flatten().any(|&count| count > 0)
    }
}
