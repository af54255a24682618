//! Finds the comparisons and overflow flags that guard a trap.
//!
//! ```text
//! for (r = 0, w = 0; r < n; r++) if (keep(a[r])) { if (w >= n) trap(); a[w++] = a[r]; }
//! ```
//!
//! Most comparisons in a loop are there because they go both ways, so a proof about one is wasted. A
//! check is there because its author could not rule it out, and most likely never fails. It alone is
//! worth the analysis's deepest search, which here finds `w <= r`. So is a check behind a loop, of a
//! value that the loop has computed.

use chrec_ir::{BinaryOp, Block, Function, Inst, Opcode, Type, Value};
use chrec_loops::{Loop, LoopForest, passing_edge};
use smallvec::{SmallVec, smallvec};

use crate::limits;

/// The comparisons and checked operations by which the block's branch decides whether to trap.
pub(crate) fn of_block(func: &Function, block: Block) -> SmallVec<[Inst; 2]> {
    let (branch, mut parts) = (func.terminator(block), SmallVec::new());
    if passing_edge(func, block).is_none() {
        return parts;
    }
    let mut pending: SmallVec<[Value; 4]> = smallvec![func.operands(branch)[0]];
    for _ in 0..2 * limits::CHECK_PARTS {
        let Some(value) = pending.pop() else { break };
        let Some(inst) = func.def_inst(value).filter(|_| func.ty(value) == Type::BOOL) else {
            continue;
        };
        match func.opcode(inst) {
            Opcode::Compare(_) | Opcode::Overflow(_) if !parts.contains(&inst) => parts.push(inst),
            Opcode::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) | Opcode::Select => {
                pending.extend(
                    func.operands(inst).iter().copied().filter(|&it| func.def_inst(it).is_some()),
                );
            }
            _ => {}
        }
    }
    parts.retain(|&mut inst| !func.operands(inst).iter().any(|&it| is_unknown_word(func, it)));
    parts
}

/// What a comparison is when nothing traps, if a branch is on it alone.
pub(crate) fn passing(func: &Function, comparison: Value) -> Option<bool> {
    let mut branches = func.users(comparison).filter(|&user| func.opcode(user) == Opcode::Branch);
    let edge = passing_edge(func, func.block_of(branches.next()?))?;
    branches.next().is_none().then_some(edge.index == 0)
}

/// Nothing is known of a word that has just been read for this test alone.
fn is_unknown_word(func: &Function, value: Value) -> bool {
    matches!(func.operation(value), Some((Opcode::Load | Opcode::Call | Opcode::Opaque, _)))
        && func.ty(value).bits() > Some(16)
        && func.promises(value).is_none_or(|promises| promises.range.is_none())
        && func.users(value).nth(1).is_none()
}

/// The checks outside all loops, each with a loop that has computed what it tests.
pub(crate) fn behind_loops(func: &Function, forest: &LoopForest) -> Vec<(Loop, Inst)> {
    let blocks = forest.dominators().reverse_postorder().iter().copied();
    let behind = blocks.skip_while(|&block| forest.loop_of(block).is_none());
    (behind.filter(|&block| forest.loop_of(block).is_none() && !func.is_cold(block)))
        .flat_map(|block| of_block(func, block))
        .filter(|&check| forest.loop_of(func.block_of(check)).is_none())
        .filter_map(|check| Some((source_loop(func, forest, check)?, check)))
        .collect()
}

fn source_loop(func: &Function, forest: &LoopForest, check: Inst) -> Option<Loop> {
    let mut sources: SmallVec<[Inst; limits::CHECK_SOURCES]> = smallvec![check];
    for position in 0..limits::CHECK_SOURCES {
        let inst = *sources.get(position)?;
        if matches!(func.opcode(inst), Opcode::Load | Opcode::Call | Opcode::Opaque) {
            continue;
        }
        if let Some(lp) = forest.loop_of(func.block_of(inst)) {
            return Some(lp);
        }
        let operands = func.operands(inst).iter().take(limits::CHECK_PARTS);
        sources.extend(operands.filter_map(|&value| func.def_inst(value)));
    }
    None
}
