//! The branches that decide which operand a phi takes.
//!
//! In `t = 0; if (a) { if (b) continue; t = 1; }` that is `a` alone: `b` decides whether the phi runs,
//! but not what it is. A branch has a say if two of its edges lead on to the phi.

use chrec_ir::{Block, Function, Inst, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use crate::limits::MERGE_BLOCKS;
use crate::{LoopForest, Obstacle};

/// The blocks on the ways from a phi's immediate dominator to the phi. They hold no cycle.
#[derive(Clone, Debug)]
pub struct MergeRegion {
    /// Each block, and how many of its edges stay on those ways. The phi's own block is first, and
    /// each other one follows its successors.
    blocks: SmallVec<[(Block, u32); 8]>,
}

impl MergeRegion {
    /// Fails if a cycle or an opaque terminator has a say, or if the region is large.
    pub fn new(func: &Function, forest: &LoopForest, phi: Inst) -> Result<Self, Obstacle> {
        let (dominators, merge) = (forest.dominators(), func.block_of(phi));
        let (mut blocks, mut done): (SmallVec<[(Block, u32); 8]>, _) = (smallvec![(merge, 0)], 0);
        while let Some(&(to, _)) = blocks.get(done) {
            done += 1;
            if Some(to) == dominators.idom(merge) {
                continue;
            }
            for edge in func.preds(to).iter().filter(|edge| dominators.is_reachable(edge.from)) {
                if dominators.rank(edge.from) >= dominators.rank(to) {
                    return Err(Obstacle::Recurrence(func.result(phi)));
                }
                match blocks.iter_mut().find(|(known, _)| *known == edge.from) {
                    Some((_, edges)) => *edges += 1,
                    None => blocks.push((edge.from, 1)),
                }
                if blocks.len() > MERGE_BLOCKS {
                    return Err(Obstacle::WorkLimit(phi));
                }
            }
        }
        blocks.sort_unstable_by_key(|&(block, _)| std::cmp::Reverse(dominators.rank(block)));
        let region = Self { blocks };
        let opaque = region.forks(func).find(|&end| func.opcode(end) == Opcode::OpaqueTerminator);
        opaque.map_or(Ok(region), |end| Err(Obstacle::Effect(end)))
    }

    /// The blocks before the phi's own, each after its successors: the immediate dominator is last.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.blocks[1..].iter().map(|&(block, _)| block)
    }

    /// The conditions and switch keys that have a say. A branch with one edge towards the phi has
    /// none: it decides only whether the phi runs.
    pub fn conditions<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.forks(func).map(|end| func.operands(end)[0])
    }

    /// How many choices between two values the phi stands for.
    pub fn choices(&self) -> u32 {
        self.blocks.iter().map(|&(_, edges)| edges.saturating_sub(1)).sum()
    }

    fn forks<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Inst> + 'a {
        self.blocks.iter().filter(|(_, edges)| *edges > 1).map(|&(block, _)| func.terminator(block))
    }
}
