//! Puts `!llvm.loop` attachments on the back edges that their loops have now.

use chrec_ir::{Block, BlockFlags, Inst};
use rustc_hash::FxHashMap;

use super::Writer;
use crate::module::metadata::Node;
use crate::source::Fill;

/// How many new blocks may stand between a latch and the terminator that it took over from.
const LONGEST_DETOUR: usize = 4;

impl<'w> Writer<'w> {
    /// The text of the attachment for each terminator that gets one.
    pub(super) fn place_loop_nodes(&self) -> FxHashMap<Inst, &'w [u8]> {
        let (func, mut placed) = (self.func, FxHashMap::default());
        if self.tables.loop_attachments.is_empty() {
            return placed;
        }
        for latch in func.blocks() {
            let terminator = func.terminator(latch);
            let mut headers = func.succs(latch).iter().filter(|&&to| self.is_back_edge(latch, to));
            let node = match headers.next() {
                None => self
                    .tables
                    .loop_node(func, terminator)
                    .filter(|_| !self.closed_a_loop(terminator)),
                Some(&first) => {
                    let node = self.node_for(latch, first);
                    node.filter(|_| headers.all(|&other| self.node_for(latch, other) == node))
                }
            };
            if let Some(node) = node {
                placed.insert(
                    terminator,
                    &self.text[self.tables.loop_attachments[&node].span.range()],
                );
            }
        }
        placed
    }

    /// Whether each loop still has its header. Rotation and fusion, which move accesses from one
    /// iteration into another, take one away.
    pub(super) fn keeps_iterations(&self) -> bool {
        let is_header = |&block: &Block| {
            self.func.has_block(block)
                && self.func.preds(block).iter().any(|edge| self.is_back_edge(edge.from, block))
        };
        *self.keeps_iterations.get_or_init(|| self.tables.loops.keys().all(is_header))
    }

    fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.dominators().is_reachable(from) && self.dominators().dominates(to, from)
    }

    /// Whether the terminator's text branched to a header.
    fn closed_a_loop(&self, terminator: Inst) -> bool {
        let holes =
            self.tables.record(self.func, terminator).map(|record| self.tables.holes(record.holes));
        let is_header = |block| self.tables.loops.contains_key(&block);
        holes
            .into_iter()
            .flatten()
            .any(|hole| matches!(hole.fill, Fill::Target { block, .. } if is_header(block)))
    }

    fn node_for(&self, latch: Block, header: Block) -> Option<Node> {
        let func = self.func;
        let origin = func.block_origin(header).map(|origin| func.id(origin.as_u32()));
        let node = match origin.and_then(|origin| self.tables.loops.get(&origin)) {
            Some(Some(shared)) => *shared,
            Some(None) => return self.tables.loop_node(func, func.terminator(latch)),
            None => self.node_of_rotated(latch, header)?,
        };
        let may_progress = func.dialect().must_progress
            || func.block_flags(header).contains(BlockFlags::MUST_PROGRESS);
        (may_progress || !self.tables.loop_attachments[&node].must_progress).then_some(node)
    }

    /// The node for a loop that has another header than it had. Its latch ends as the old latch
    /// or the old header did.
    fn node_of_rotated(&self, latch: Block, header: Block) -> Option<Node> {
        let func = self.func;
        let only_pred = |&block: &Block| match func.preds(block) {
            [edge] if block != header => Some(edge.from),
            _ => None,
        };
        let mut blocks = std::iter::successors(Some(latch), only_pred).take(LONGEST_DETOUR);
        let block = blocks.find(|&block| func.origin(func.terminator(block)).is_some())?;
        let closes_other =
            func.succs(block).iter().any(|&to| to != header && self.is_back_edge(block, to));
        let heads_other = block != header
            && func.preds(block).iter().any(|edge| self.is_back_edge(edge.from, block));
        if closes_other || heads_other {
            return None;
        }
        let terminator = func.terminator(block);
        let of_header = || *self.tables.loops.get(&self.tables.record(func, terminator)?.block)?;
        self.tables.loop_node(func, terminator).or_else(of_header)
    }
}
