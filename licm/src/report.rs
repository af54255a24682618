//! Counts what the pass does to each loop, and words its remarks.

use chrec_ir::{Block, Function};
use chrec_loops::{Loop, LoopForest, Remarks, counted};
use cranelift_entity::EntityRef;

const PASS: &str = "licm";

/// How much the pass has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moved {
    /// The loops are as they were.
    Nothing,
    /// No more than a back end does that [places arithmetic itself](chrec_ir::Target::rematerializes).
    Arithmetic,
    /// It has moved loads, traps, branches or cells, or regrouped a sum.
    More,
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Hoisted,
    Guarded,
    Sank,
    Removed,
    Regrouped,
    KeptInRegister,
}

/// The words before and after the count of each `Action`, and the noun between them.
const WORDING: [(&str, &str, &str); 6] = [
    ("hoisted", "instruction", ""),
    ("hoisted", "instruction", " under invariant branches"),
    ("sank", "instruction", " into the exits"),
    ("removed", "unused instruction", ""),
    ("regrouped", "expression", " around an invariant part"),
    ("kept", "memory cell", " in a register"),
];

pub(crate) struct Report<'a> {
    remarks: &'a mut Remarks,
    /// The header of each loop, and what was done to it.
    loops: Vec<(Block, [u32; WORDING.len()])>,
    /// Something was hoisted that is more than arithmetic.
    pub(crate) moved_effect: bool,
}

impl<'a> Report<'a> {
    pub(crate) fn new(forest: &LoopForest, remarks: &'a mut Remarks) -> Self {
        let loops = forest.loops().map(|lp| (forest.header(lp), [0; _])).collect();
        Self { remarks, loops, moved_effect: false }
    }

    /// Goes on with a new forest of the same loops.
    pub(crate) fn follow(&mut self, forest: &LoopForest) {
        self.loops.sort_by_key(|&(header, _)| forest.headed_by(header));
    }

    pub(crate) fn count(&mut self, lp: Loop, action: Action) {
        self.loops[lp.index()].1[action as usize] += 1;
        self.moved_effect |= !matches!(action, Action::Hoisted | Action::Sank | Action::Removed);
    }

    pub(crate) fn note(&mut self, func: &Function, lp: Loop, message: impl FnOnce() -> String) {
        self.remarks.note(PASS, func, self.loops[lp.index()].0, message);
    }

    /// Sums up each loop, and says what was done.
    pub(crate) fn finish(self, func: &Function) -> Moved {
        for &(header, counts) in &self.loops {
            self.remarks.note(PASS, func, header, || {
                let done = counts.iter().zip(WORDING).filter(|&(&count, _)| count > 0);
                let clauses: Vec<String> = done
                    .map(|(&count, (verb, noun, rest))| {
                        format!("{verb} {}{rest}", counted(count as usize, noun))
                    })
                    .collect();
                if clauses.is_empty() { "moved nothing".into() } else { clauses.join(", ") }
            });
        }
        match self.loops.iter().flat_map(|(_, counts)| counts).any(|&count| count > 0) {
            false => Moved::Nothing,
            true if self.moved_effect => Moved::More,
            true => Moved::Arithmetic,
        }
    }
}
