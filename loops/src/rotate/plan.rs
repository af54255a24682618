//! Finds the test at the top of a loop.

use chrec_ir::{Block, BlockFlags, Edge, Function, Opcode};
use smallvec::SmallVec;

use crate::limits::ROTATED_INSTS;
use crate::{Loop, LoopForest, can_copy, can_merge, is_trap};

#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    BottomTested,
    Structured,
    NoTopTest,
    Unique,
    TooLarge,
}

impl Refusal {
    pub(super) fn message(self) -> &'static str {
        match self {
            Self::BottomTested => "not rotated: it is tested at the bottom already",
            Self::Structured => "not rotated: that would break the structured control flow",
            Self::NoTopTest => "not rotated: it does not start with an exit test",
            Self::Unique => {
                "not rotated: its test holds a block or an instruction that cannot be copied"
            }
            Self::TooLarge => "not rotated: its test is too large to copy",
        }
    }
}

/// The blocks from the header to the first ordinary exit, each as the edge by which it goes on.
///
/// Exits that trap, as range checks do, are passed over unless the loop has no other kind.
pub(super) fn top_test(
    func: &Function,
    forest: &LoopForest,
    lp: Loop,
) -> Result<SmallVec<[Edge; 2]>, Refusal> {
    let only_traps = forest.exit_edges(lp).iter().all(|&edge| is_trap(func, func.target(edge)));
    let is_test = |block: Block| {
        func.succs(block)
            .iter()
            .any(|&to| !forest.contains(lp, to) && (only_traps || !is_trap(func, to)))
    };
    let mut latches =
        forest.back_edges(lp).chunk_by(|a, b| a.from == b.from).map(|edges| edges[0].from);
    if latches.all(|latch| is_test(latch) || forwards_from(func, latch).is_some_and(is_test)) {
        return Err(Refusal::BottomTested);
    }
    if func.dialect().structured {
        return Err(Refusal::Structured);
    }
    let (mut test, mut block, mut size) = (SmallVec::new(), forest.header(lp), 0);
    loop {
        let mut inward =
            func.out_edges(block).filter(|&edge| forest.contains(lp, func.target(edge)));
        let onward = inward.next().filter(|_| inward.next().is_none()).ok_or(Refusal::NoTopTest)?;
        let next = func.target(onward);
        if !is_test(block) && func.preds(next).len() > 1 {
            return Err(Refusal::NoTopTest);
        }
        size += func.insts(block).filter(|&inst| !func.is_phi(inst)).count();
        if size > ROTATED_INSTS {
            return Err(Refusal::TooLarge);
        }
        if !is_copyable(func, block) || func.block_flags(next).contains(BlockFlags::FIXED_ENTRY) {
            return Err(Refusal::Unique);
        }
        test.push(onward);
        if is_test(block) {
            return Ok(test);
        }
        block = next;
    }
}

/// A second declaration of a scope would put two iterations' accesses into one instance of it.
fn is_copyable(func: &Function, block: Block) -> bool {
    can_copy(func, block)
        && func.insts(block).all(|inst| {
            !matches!(
                func.opcode(inst),
                Opcode::DeclareScope(_) | Opcode::OpaqueTerminator | Opcode::StackSlot
            ) && func.results(inst).all(|value| can_merge(func, value))
        })
}

/// The only predecessor of a block that does nothing but jump.
fn forwards_from(func: &Function, block: Block) -> Option<Block> {
    let &[edge] = func.preds(block) else { return None };
    (func.opcode(func.first_non_phi(block)?) == Opcode::Jump).then_some(edge.from)
}
