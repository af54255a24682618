//! Copies of a loop's blocks.

use chrec_ir::{Behavior, Block, BlockFlags, Edge, Function, Inst, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::forms::add_phi_like;
use crate::{Loop, LoopForest, derived_name};

/// What the blocks and values of a loop became in its copy.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct LoopCopy {
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
}

impl LoopCopy {
    /// The copy of a block of the loop; any other block stands for itself.
    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// The copy of a value of the loop; any other value stands for itself.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    fn copy_block(&mut self, func: &mut Function, original: Block) {
        let block = self.block(original);
        let mut next = func.first_inst(original);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if func.is_phi(inst) {
                let phi = add_phi_like(func, block, func.result(inst), "copy");
                self.values.insert(func.result(inst), phi);
                continue;
            }
            func.copy_debug_records(inst, block, |value| self.value(value));
            let operands: SmallVec<[Value; 4]> =
                func.operands(inst).iter().map(|&v| self.value(v)).collect();
            let copy = if next.is_some() {
                func.at_end(block).copy(inst, &operands)
            } else {
                let targets: Vec<Block> =
                    func.succs(original).iter().map(|&to| self.block(to)).collect();
                func.at_end(block).copy_terminator(inst, &operands, &targets)
            };
            self.values.extend(func.results(inst).zip(func.results(copy)));
        }
    }

    fn copy_phi_operands(&self, func: &mut Function, edge: Edge) {
        let copied_edge = Edge { from: self.block(edge.from), ..edge };
        let phis: SmallVec<[(Value, Value); 8]> =
            func.phis(func.target(edge)).zip(func.phis(func.target(copied_edge))).collect();
        for (phi, copied_phi) in phis {
            func.set_incoming(copied_phi, copied_edge, self.value(func.incoming(phi, edge)));
        }
    }
}

/// Whether the block may be duplicated, with a branch to choose between it and the duplicate.
#[doc(hidden)]
pub fn can_copy(func: &Function, block: Block) -> bool {
    let unique = Behavior::PINNED | Behavior::CONVERGENT;
    let is_unique = |inst: Inst| func.effects(inst).behavior.intersects(unique);
    !func.dialect().structured
        && !func.block_flags(block).contains(BlockFlags::FIXED_ENTRY)
        && !func.insts(block).any(is_unique)
}

/// Copies a loop that is in [`Form::LCSSA`](crate::Form::LCSSA); `None` unless [`can_copy`] accepts
/// each of its blocks.
///
/// The copy leaves to the same exit blocks, whose phis take its values. Nothing enters it yet: add
/// an edge to its header, and set the phis there. The forest goes stale, but still serves to copy
/// loops that neither hold this one nor lie in it.
#[doc(alias = "cloneLoopWithPreheader")]
#[doc(hidden)]
pub fn copy_loop(func: &mut Function, forest: &LoopForest, lp: Loop) -> Option<LoopCopy> {
    let mut blocks = forest.blocks(lp).to_vec();
    if !blocks.iter().all(|&block| can_copy(func, block)) {
        return None;
    }
    blocks.sort_unstable_by_key(|&block| forest.dominators().rank(block));
    let mut copy = LoopCopy::default();
    for &original in &blocks {
        let block = func.add_block_before(forest.header(lp));
        func.set_block_flags(block, func.block_flags(original));
        func.set_loop_hints(block, func.loop_hints(original));
        func.set_block_origin(block, func.block_origin(original));
        if let Some(name) = derived_name(func.block_name(original), "copy") {
            func.set_block_name(block, &name);
        }
        copy.blocks.insert(original, block);
    }
    blocks.iter().for_each(|&block| copy.copy_block(func, block));
    for &block in &blocks {
        func.out_edges(block).for_each(|edge| copy.copy_phi_operands(func, edge));
    }
    Some(copy)
}
