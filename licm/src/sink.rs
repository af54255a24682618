//! Moves what is used only after a loop into its exit blocks.
//!
//! ```text
//! do last = i * 3; while (++i < n);        do j = i; while (++i < n);   last = j * 3;
//! ```
//!
//! Only the last run of such an instruction counts. After the loop its operands still are what they
//! were in that run, and so is the memory that it reads, if the loop does not write it.

use chrec_ir::{Block, Function, Inst, Opcode, Use, Value};
use chrec_loops::{InvarianceCache, Loop, LoopForest, is_removable, is_worth_work, only_operand};
use smallvec::SmallVec;

use crate::limits::{EXIT_DISTANCE, SUNK_COPIES};
use crate::report::{Action, Report};

/// A use after the loop, and the exit block that it lies behind.
type Destinations = SmallVec<[(Block, Use); 4]>;

/// Users come before their operands, and inner loops before outer ones, so whole chains sink.
///
/// An instruction dominates each exit that it sinks to. Its operands dominate it, so none can have
/// been computed anew since it last ran, and the copy computes what that run did.
pub(crate) fn run(
    func: &mut Function,
    forest: &LoopForest,
    invariance: &mut InvarianceCache,
    report: &mut Report,
) {
    for lp in forest.loops().rev() {
        if !is_worth_work(func, forest, lp) {
            continue;
        }
        for &block in forest.own_blocks(lp).iter().rev() {
            let mut next = func.prev_inst(func.terminator(block));
            while let Some(inst) = next.filter(|&inst| !func.is_phi(inst)) {
                next = func.prev_inst(inst);
                let Some(uses) = destinations(func, forest, lp, inst) else { continue };
                if uses.is_empty() {
                    func.remove_inst(inst);
                    report.count(lp, Action::Removed);
                } else if can_wait(func, forest, invariance, inst, lp) {
                    sink(func, inst, &uses);
                    report.count(lp, Action::Sank);
                }
            }
        }
    }
    func.settle_debug_records(forest.dominators());
}

/// Immutable memory never changes, but a call may free it.
fn can_wait(
    func: &Function,
    forest: &LoopForest,
    invariance: &mut InvarianceCache,
    inst: Inst,
    lp: Loop,
) -> bool {
    invariance.movable(func, forest, inst, lp).is_ok()
        && invariance.aliases.reads_unchanged_after(func, forest, inst, lp).is_ok()
        && (!func.access(inst).immutable || invariance.effects(func, forest, lp).progress.is_none())
}

fn destinations(
    func: &Function,
    forest: &LoopForest,
    lp: Loop,
    inst: Inst,
) -> Option<Destinations> {
    let is_inside = |user| forest.contains(lp, func.block_of(user));
    if func.results(inst).any(|value| func.users(value).any(is_inside)) || !is_removable(func, inst)
    {
        return None;
    }
    let mut uses: Vec<Use> = func.results(inst).flat_map(|value| func.uses(value)).collect();
    uses.sort_unstable();
    let mut found = Destinations::new();
    for operands in uses.chunk_by(|a, b| a.inst == b.inst) {
        let user = operands[0].inst;
        if is_inside_use(func, forest, lp, operands) {
            // A phi on the exit edges goes, if it passes on nothing else.
            only_operand(func, user)?;
            found.push((func.block_of(user), operands[0]));
        } else {
            for &operand in operands {
                found.push((exit_before(forest, lp, func.use_block(operand))?, operand));
            }
        }
    }
    found.sort_unstable();
    // Every exit is dedicated, except where the host forbids that.
    let is_open = |exit| func.is_open(exit);
    let mut exits = found.chunk_by(|a, b| a.0 == b.0).map(|uses| uses[0].0);
    let is_exit = |exit| func.preds(exit).iter().any(|edge| forest.contains(lp, edge.from));
    // Copies of a freeze could disagree.
    let limit = if func.opcode(inst) == Opcode::Freeze { 1 } else { SUNK_COPIES };
    (exits.clone().count() <= limit && exits.all(|exit| is_open(exit) && is_exit(exit)))
        .then_some(found)
}

fn is_inside_use(func: &Function, forest: &LoopForest, lp: Loop, operands: &[Use]) -> bool {
    operands.iter().any(|&operand| forest.contains(lp, func.use_block(operand)))
}

/// The dominator of a block after the loop whose own immediate dominator is in the loop.
fn exit_before(forest: &LoopForest, lp: Loop, block: Block) -> Option<Block> {
    let dominators = forest.dominators();
    let mut nearest = dominators.ancestors(block).take(EXIT_DISTANCE);
    nearest.find(|&block| dominators.idom(block).is_some_and(|idom| forest.contains(lp, idom)))
}

/// The last exit gets the instruction itself, and the others copies.
fn sink(func: &mut Function, inst: Inst, uses: &[(Block, Use)]) {
    let operands: SmallVec<[Value; 4]> = func.operands(inst).into();
    let mut groups = uses.chunk_by(|a, b| a.0 == b.0).peekable();
    while let Some(group) = groups.next() {
        let exit = group[0].0;
        let point = func.first_insertion_point(exit).unwrap_or(func.terminator(exit));
        let sunk = match groups.peek() {
            Some(_) => func.before(point).copy(inst, &operands),
            None => {
                func.move_before(inst, point);
                inst
            }
        };
        for &(_, Use { inst: user, index }) in group {
            let old = func.operands(user)[index];
            let mut results = func.results(inst).zip(func.results(sunk));
            let new = results.find(|&(original, _)| original == old).map_or(old, |(_, new)| new);
            if func.is_phi(user) && func.block_of(user) == exit {
                func.replace_all_uses(func.result(user), new);
                func.remove_inst(user);
            } else {
                func.set_operand(user, index, new);
            }
        }
    }
}
