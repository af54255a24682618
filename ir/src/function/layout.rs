//! The order of instructions in their blocks.

use std::iter::successors;

use super::Function;
use crate::{Behavior, Block, BlockFlags, Inst, Opcode};

/// The distance between the labels of instructions that were appended one after the other.
pub(super) const APPEND_GAP: u64 = 1 << 32;
/// The most that an insertion takes of a gap, so that runs of insertions rarely exhaust one.
const INSERT_GAP: u64 = 1 << 16;

impl Function {
    /// The block's instructions, phis first.
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// The block's instructions, last first.
    pub fn insts_rev(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        successors(self.last_inst(block), |&inst| self.prev_inst(inst))
    }

    /// The block's first instruction.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    /// The block's last instruction.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The instruction that ends a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.last_inst(block).expect("the block is unfinished")
    }

    /// The block's first instruction that is no phi.
    #[inline]
    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        match self.blocks[block].last_phi.expand() {
            Some(phi) => self.next_inst(phi),
            None => self.first_inst(block),
        }
    }

    /// Whether the block does nothing but end in `unreachable`, so that no defined run enters it.
    #[inline]
    pub fn is_dead_end(&self, block: Block) -> bool {
        self.first_non_phi(block).is_some_and(|first| self.opcode(first) == Opcode::Unreachable)
    }

    /// The first instruction of the block before which code may be inserted.
    pub fn first_insertion_point(&self, block: Block) -> Option<Inst> {
        successors(self.first_non_phi(block), |&inst| self.next_inst(inst))
            .find(|&inst| self.can_insert_before(inst))
    }

    /// Whether code may be inserted just before `inst`.
    pub fn can_insert_before(&self, inst: Inst) -> bool {
        !self.is_phi(inst)
            && !self.effects(inst).behavior.contains(Behavior::LEADS_BLOCK)
            && !self.block_flags(self.block_of(inst)).contains(BlockFlags::SEALED)
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next.expand()
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].prev.expand()
    }

    /// Whether the instruction is part of the function still.
    #[inline]
    pub fn has_inst(&self, inst: Inst) -> bool {
        self.insts.get(inst).is_some_and(|data| data.block.is_some())
    }

    /// The block that holds the instruction.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block.expect("the instruction was removed")
    }

    /// Whether `a` comes strictly before `b`, which is in the same block. Constant time.
    #[inline]
    pub fn precedes(&self, a: Inst, b: Inst) -> bool {
        self.insts[a].label < self.insts[b].label
    }

    /// Moves an instruction other than a terminator to just before `point`.
    pub fn move_before(&mut self, inst: Inst, point: Inst) {
        if inst != point {
            self.leave_debug_records(inst);
            self.unlink_inst(inst);
            self.link_inst(inst, self.block_of(point), Some(point));
        }
    }

    /// Inserts `inst` before `next`, or at the very end of `block`.
    pub(crate) fn link_inst(&mut self, inst: Inst, block: Block, next: Option<Inst>) {
        let prev = next.map_or(self.last_inst(block), |next| self.prev_inst(next));
        let data = &mut self.insts[inst];
        (data.block, data.prev, data.next) = (block.into(), prev.into(), next.into());
        match prev {
            Some(prev) => self.insts[prev].next = inst.into(),
            None => self.blocks[block].first = inst.into(),
        }
        match next {
            Some(next) => self.insts[next].prev = inst.into(),
            None => {
                self.blocks[block].last = inst.into();
                self.adopt_debug_records(inst, block);
            }
        }
        if self.is_phi(inst) && !next.is_some_and(|next| self.is_phi(next)) {
            self.blocks[block].last_phi = inst.into();
        }
        self.label(inst, prev.map_or(0, |prev| self.insts[prev].label));
    }

    pub(super) fn unlink_inst(&mut self, inst: Inst) {
        let block = self.block_of(inst);
        let data = &mut self.insts[inst];
        let (prev, next) = (data.prev.take(), data.next.take());
        data.block = None.into();
        match prev {
            Some(prev) => self.insts[prev].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.insts[next].prev = prev.into(),
            None => self.blocks[block].last = prev.into(),
        }
        if self.blocks[block].last_phi == inst.into() {
            self.blocks[block].last_phi = prev.into();
        }
    }

    /// Labels `first` above `floor` and below what follows. Where there is no room, it spreads out
    /// the shortest run of `k` instructions whose labels span more than k², which costs amortised
    /// logarithmic time (Dietz and Sleator).
    fn label(&mut self, first: Inst, floor: u64) {
        let (mut count, mut last) = (1, first);
        let gap = loop {
            let Some(next) = self.next_inst(last) else { break APPEND_GAP };
            let room = self.insts[next].label - floor;
            if room > count * count {
                let even = room / (count + 1);
                break if count == 1 { even.min(INSERT_GAP) } else { even };
            }
            (count, last) = (count + 1, next);
        };
        let mut next = Some(first);
        for step in 1..=count {
            let inst = next.expect("the run was just counted");
            self.insts[inst].label = floor + step * gap;
            next = self.next_inst(inst);
        }
    }
}
