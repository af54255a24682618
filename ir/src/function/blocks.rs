//! Blocks, and their order in the text.

use std::iter::successors;

use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::Function;
use super::names::Span;
use crate::{Block, BlockFlags, DebugExpr, Edge, Heat, Inst, LoopHints, Origin};

#[derive(Clone, Debug, Default)]
pub(super) struct BlockData {
    pub(super) first: PackedOption<Inst>,
    pub(super) last: PackedOption<Inst>,
    pub(super) last_phi: PackedOption<Inst>,
    pub(super) preds: SmallVec<[Edge; 2]>,
    pub(super) succs: SmallVec<[Block; 4]>,
    /// For each successor, where the edge stands in that block's `preds`.
    pub(super) pred_positions: SmallVec<[u32; 4]>,
    pub(super) name: Span,
    prev: PackedOption<Block>,
    next: PackedOption<Block>,
    origin: Option<Origin>,
    flags: BlockFlags,
    removed: bool,
}

impl Function {
    /// The block where execution starts. No edge leads to it.
    #[inline]
    pub fn entry(&self) -> Block {
        self.id(0)
    }

    /// The blocks in the order of the text, the entry first.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        successors(Some(self.entry()), |&block| self.blocks[block].next.expand())
    }

    /// One more than the largest block id: the size of a table with a row for each block.
    #[inline]
    pub fn block_capacity(&self) -> usize {
        self.blocks.rows().len()
    }

    /// Whether the block is part of the function still.
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks.get(block).is_some_and(|data| !data.removed)
    }

    /// Adds an empty block at the end of the text.
    pub fn add_block(&mut self) -> Block {
        self.add_block_after(self.last_block)
    }

    /// Adds an empty block that follows `place` in the text.
    pub fn add_block_after(&mut self, place: Block) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.link_block(block, place);
        self.revision.advance();
        block
    }

    /// Adds an empty block that precedes `place` in the text, or follows it if it is the entry.
    pub fn add_block_before(&mut self, place: Block) -> Block {
        self.add_block_after(self.blocks[place].prev.expand().unwrap_or(place))
    }

    /// Moves a block other than the entry so that it follows `place` in the text.
    pub fn move_block_after(&mut self, block: Block, place: Block) {
        if block != place && self.blocks[place].next != block.into() {
            self.unlink_block(block);
            self.link_block(block, place);
        }
    }

    /// Removes blocks that no other block branches to. Remaining uses of their values become
    /// poison.
    pub fn remove_blocks(&mut self, blocks: &[Block]) {
        self.end_debug_records(blocks);
        let insts: Vec<Inst> = blocks.iter().flat_map(|&block| self.insts_rev(block)).collect();
        // Their phis have lost the edges from outside, so what is left of one does not describe it.
        let (phis, others): (Vec<Inst>, Vec<Inst>) = insts.iter().partition(|&&it| self.is_phi(it));
        for phi in phis {
            self.replace_debug_uses(self.result(phi), &DebugExpr::Unknown);
            self.remove_inst(phi);
        }
        self.remove_insts(&others);
        for &block in blocks {
            assert!(self.blocks[block].preds.is_empty(), "{block} is still branched to");
            self.unlink_block(block);
            self.blocks[block].removed = true;
        }
        self.revision.advance();
    }

    /// What the host says about the block.
    #[inline]
    pub fn block_flags(&self, block: Block) -> BlockFlags {
        self.blocks[block].flags
    }

    /// Whether the host lets the block's entries be changed, and code be put into it.
    #[doc(hidden)]
    pub fn is_open(&self, block: Block) -> bool {
        !self.block_flags(block).intersects(BlockFlags::FIXED_ENTRY | BlockFlags::SEALED)
    }

    /// Whether the block is [expected to run seldom](BlockFlags::COLD).
    pub fn is_cold(&self, block: Block) -> bool {
        self.block_flags(block).contains(BlockFlags::COLD)
    }

    /// Replaces what the host says about the block.
    pub fn set_block_flags(&mut self, block: Block, flags: BlockFlags) {
        self.blocks[block].flags = flags;
    }

    /// What is asked of the loop that has this header.
    pub fn loop_hints(&self, header: Block) -> LoopHints {
        self.hints.get(&header).copied().unwrap_or_default()
    }

    /// Replaces what is asked of the loop that has this header.
    pub fn set_loop_hints(&mut self, header: Block, hints: LoopHints) {
        if hints == LoopHints::default() {
            self.hints.remove(&header);
        } else {
            self.hints.insert(header, hints);
        }
    }

    /// Says how much work the loop with this header deserves, and keeps its other hints.
    pub fn set_heat(&mut self, header: Block, heat: Heat) {
        self.set_loop_hints(header, LoopHints { heat, ..self.loop_hints(header) });
    }

    /// Makes `to` the header that has the hints of `from`, and its promise of progress. What `to`
    /// had for a loop of its own does not bind this one. Its iterations are others, so it is not
    /// [`parallel`](LoopHints::parallel).
    pub fn move_loop_annotations(&mut self, from: Block, to: Block) {
        let (hints, promise) = (self.loop_hints(from), BlockFlags::MUST_PROGRESS);
        let promised = self.block_flags(from) & promise;
        self.set_loop_hints(from, LoopHints::default());
        self.set_block_flags(from, self.block_flags(from) - promise);
        self.set_loop_hints(to, LoopHints { parallel: false, ..hints });
        self.set_block_flags(to, (self.block_flags(to) - promise) | promised);
    }

    /// The host's id for the block; `None` if a pass made it.
    #[inline]
    pub fn block_origin(&self, block: Block) -> Option<Origin> {
        self.blocks[block].origin
    }

    /// Records the host's id for the block.
    pub fn set_block_origin(&mut self, block: Block, origin: Option<Origin>) {
        self.blocks[block].origin = origin;
    }

    fn link_block(&mut self, block: Block, after: Block) {
        let next = std::mem::replace(&mut self.blocks[after].next, block.into());
        self.blocks[block].prev = after.into();
        self.blocks[block].next = next;
        match next.expand() {
            Some(next) => self.blocks[next].prev = block.into(),
            None => self.last_block = block,
        }
    }

    fn unlink_block(&mut self, block: Block) {
        let prev = self.blocks[block].prev.expect("the entry block stays first");
        let next = self.blocks[block].next;
        self.blocks[prev].next = next;
        match next.expand() {
            Some(next) => self.blocks[next].prev = prev.into(),
            None => self.last_block = prev,
        }
    }
}
