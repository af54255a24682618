//! Puts `!llvm.loop` attachments on the back edges that their loops have now.

use std::borrow::Cow;

use chrec_ir::{Block, BlockFlags, Inst};

use super::Writer;
use crate::module::metadata::Node;
use crate::source::Fill;

impl<'w> Writer<'w> {
    /// The text of the attachment that the block's terminator gets, if any.
    #[inline]
    pub(super) fn loop_attachment(&self, latch: Block) -> Option<Cow<'w, [u8]>> {
        let func = self.func;
        if self.tables.loop_attachments.is_empty() && self.new_nodes.loops.is_empty() {
            return None;
        }
        let mut headers =
            func.succs(latch).iter().filter(|&&to| self.dominators().dominates(to, latch));
        let node = match headers.next() {
            None => {
                let terminator = func.terminator(latch);
                self.tables.loop_node(func, terminator).filter(|_| !self.closed_a_loop(terminator))
            }
            Some(&first) => {
                if let Some(number) = self.new_nodes.loops.get(&first) {
                    let is_own = headers.all(|&other| other == first);
                    return is_own.then(|| format!(", !llvm.loop !{number}").into_bytes().into());
                }
                let node = self.node_for(latch, first);
                node.filter(|_| headers.all(|&other| self.node_for(latch, other) == node))
            }
        };
        Some(self.text[self.tables.loop_attachments[&node?].span.range()].into())
    }

    /// Whether each loop still has its header. Rotation and fusion, which move accesses from one
    /// iteration into another, take one away.
    pub(super) fn keeps_iterations(&self) -> bool {
        let is_header = |&block: &Block| {
            self.func.has_block(block)
                && self
                    .func
                    .preds(block)
                    .iter()
                    .any(|edge| self.dominators().dominates(block, edge.from))
        };
        *self.keeps_iterations.get_or_init(|| self.tables.headers.iter().all(is_header))
    }

    /// Whether the terminator's text branched to a header.
    fn closed_a_loop(&self, terminator: Inst) -> bool {
        let holes =
            self.tables.record(self.func, terminator).map(|record| self.tables.holes(record.holes));
        let is_header = |block| self.tables.headers.contains(&block);
        holes
            .into_iter()
            .flatten()
            .any(|hole| matches!(hole.fill, Fill::Target { block, .. } if is_header(block)))
    }

    fn node_for(&self, latch: Block, header: Block) -> Option<Node> {
        let func = self.func;
        if self.new_nodes.loops.contains_key(&header) {
            return None;
        }
        let hints = func.loop_hints(header);
        let Some(origin) = hints.origin else {
            // Its back edges have different nodes, and each keeps its own.
            return self
                .tables
                .loop_node(func, func.terminator(latch))
                .filter(|_| hints.class != 0);
        };
        let node = Node(origin.as_u32());
        let may_progress = func.dialect().must_progress
            || func.block_flags(header).contains(BlockFlags::MUST_PROGRESS);
        (may_progress || !self.tables.loop_attachments.get(&node)?.must_progress).then_some(node)
    }
}
