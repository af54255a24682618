//! Writes merge instructions, with the controls that are still true.

use chrec_ir::{Block, Hint, Inst};
use rspirv::spirv::{LoopControl, Op};
use rustc_hash::FxHashSet;

use super::body::Emitter;
use super::structure::Head;
use crate::annotations::{Annotation, Fate, bits};

/// The loop controls that have no operand. Each other one that we know has one.
const PLAIN: LoopControl = LoopControl::UNROLL
    .union(LoopControl::DONT_UNROLL)
    .union(LoopControl::DEPENDENCY_INFINITE)
    .union(LoopControl::NO_FUSION_ALTERA);

impl Emitter<'_> {
    pub(super) fn write_merge(&mut self, header: Block, head: Head) {
        let Head { merge, continue_target, offset } = head;
        let mut words: Vec<u32> =
            [merge].into_iter().chain(continue_target).map(|block| self.labels[block]).collect();
        let mask = words.len();
        let control = offset.map_or(&[][..], |offset| self.module.at(offset).rest(mask + 1));
        let (&old_mask, operands) = control.split_first().unwrap_or((&0, &[]));
        let (is_loop, mut operands) = (continue_target.is_some(), operands.iter());
        let kind = if is_loop { Annotation::LoopControl } else { Annotation::SelectionControl };
        words.push(0);
        for bit in bits(old_mask) {
            let has_operand = is_loop && PLAIN.bits() & bit == 0;
            let operand = has_operand.then(|| operands.next()).flatten();
            match kind(bit).fate() {
                // There is no telling where the operands of the later ones start.
                Fate::Unknown => break,
                Fate::TripCount if !self.branches_as_before(header) => {}
                _ => {
                    words[mask] |= bit;
                    words.extend(operand);
                }
            }
        }
        let hint = self.func.loop_hints(header).unroll;
        if is_loop && hint != Hint::Unset {
            let (yes, no) = (LoopControl::UNROLL.bits(), LoopControl::DONT_UNROLL.bits());
            if matches!(hint, Hint::Always | Hint::By(2..)) {
                words[mask] = words[mask] & !no | yes;
            // A peel count and a partial count are invalid beside this one.
            } else if words[mask] & (LoopControl::PEEL_COUNT | LoopControl::PARTIAL_COUNT).bits()
                == 0
            {
                words[mask] = words[mask] & !yes | no;
            }
        }
        self.emit(if is_loop { Op::LoopMerge } else { Op::SelectionMerge }, &words);
    }

    /// Whether the loop still has a back edge, and all its branches test what they did.
    fn branches_as_before(&self, header: Block) -> bool {
        let (func, source) = (self.func, self.source);
        let sources = |block| func.preds(block).iter().map(|edge| edge.from);
        let is_inside = |&block: &Block| {
            self.dominators.is_reachable(block) && self.dominators.dominates(header, block)
        };
        let mut pending: Vec<Block> = sources(header).filter(is_inside).collect();
        let mut blocks = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(sources(block).filter(is_inside));
            }
        }
        let is_unchanged = |inst: Inst| {
            source.record(func, inst).is_some_and(|record| self.computes_as_before(inst, record))
        };
        !blocks.is_empty()
            && blocks.into_iter().all(|block| {
                let end = func.terminator(block);
                let test = func.operands(end).first().and_then(|&value| func.def_inst(value));
                // A new block that only jumps on is a preheader or an exit of an inner loop.
                (func.block_origin(block).is_none() && func.succs(block).len() == 1)
                    || (source.record(func, end).is_some_and(|record| record.home == block)
                        && is_unchanged(end)
                        && test.is_none_or(is_unchanged))
            })
    }
}
