//! Ends a promoted variable where its values meet and no phi merges them.
//!
//! ```text
//! x = 1; use(x); if (c) { x = 2; use(x); } /* here */
//! ```
//!
//! Nothing reads `x` here, so it has no phi. A debugger that goes by the closest `DebugValue` on all
//! paths would show 1. The places are those where SSA construction puts phis, the iterated dominance
//! frontier (Cytron and others), with frontiers found as by Cooper, Harvey and Kennedy.

use std::collections::BTreeMap;

use chrec_ir::{Block, DebugKind, DebugRecord, Dominators, Function, Origin};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::Source;
use crate::debug::Note;

#[derive(Default)]
struct Variable {
    /// The blocks that change it, in preorder of the dominator tree.
    changes: Vec<Block>,
    /// The blocks that start by telling its value.
    settled: FxHashSet<Block>,
    /// It was assigned to in code that is gone.
    is_interrupted: bool,
}

/// Returns the homes of the variables that were ended before, because their code is gone.
pub(super) fn end_variables(
    func: &mut Function,
    source: &Source,
    dominators: &Dominators,
) -> FxHashSet<Origin> {
    let (variables, frontiers) = (variables(func, source, dominators), frontiers(func, dominators));
    let mut positions = SecondaryMap::<Block, usize>::new();
    for (position, &block) in dominators.subtree(func.entry()).iter().enumerate() {
        positions[block] = position;
    }
    for (&home, Variable { changes, settled, is_interrupted }) in &variables {
        let mut topmost = changes.clone();
        topmost.dedup_by(|later, earlier| dominators.dominates(*earlier, *later));
        // Where nothing has been said on all paths, nothing can be stale. A load may say more.
        let has_earlier_value = |join: Block| {
            let before = &topmost[..topmost.partition_point(|&it| positions[it] < positions[join])];
            *is_interrupted || before.last().is_some_and(|&top| dominators.dominates(top, join))
        };
        let (mut pending, mut seen) = (changes.clone(), FxHashSet::default());
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if seen.insert(join) && !settled.contains(&join) && has_earlier_value(join) {
                    func.prepend_debug_record(join, DebugRecord::new(home, DebugKind::End, []));
                    pending.push(join);
                }
            }
        }
    }
    variables.iter().filter(|(_, it)| it.is_interrupted).map(|(&home, _)| home).collect()
}

/// The promoted variables, by their homes.
fn variables(
    func: &Function,
    source: &Source,
    dominators: &Dominators,
) -> BTreeMap<Origin, Variable> {
    let mut variables = BTreeMap::<Origin, Variable>::new();
    for &block in dominators.subtree(func.entry()) {
        let mut is_start = true;
        for inst in func.insts(block) {
            for record in func.debug_records(inst) {
                if record.kind != DebugKind::Home
                    && matches!(source.notes.get(record.origin), Some(Note::Home(..)))
                {
                    let variable = variables.entry(record.origin).or_default();
                    variable.changes.push(block);
                    variable.settled.extend(is_start.then_some(block));
                    variable.is_interrupted |= record.kind == DebugKind::End;
                }
            }
            // Passes put their own code ahead of the records of phis.
            is_start &=
                func.is_phi(inst) || source.record(func, inst).is_none_or(|it| it.home != block);
        }
    }
    variables
}

fn frontiers(
    func: &Function,
    dominators: &Dominators,
) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &join in dominators.reverse_postorder() {
        for edge in func.preds(join).iter().filter(|edge| dominators.is_reachable(edge.from)) {
            for block in dominators.ancestors(edge.from) {
                if Some(block) == dominators.idom(join) || frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
            }
        }
    }
    frontiers
}
