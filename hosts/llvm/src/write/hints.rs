//! Writes new `!llvm.loop` nodes for the loops whose hints a pass has changed.
//!
//! A new node keeps the old one's properties, but for those that the change overrules. A parallel
//! loop also gets an access group, which all its accesses join:
//!
//! ```text
//! store i32 0, ptr %p, !llvm.access.group !91        !91 = distinct !{}
//! br i1 %more, label %loop, label %exit, !llvm.loop !90
//! !90 = distinct !{!90, !{!"llvm.loop.parallel_accesses", !91}}
//! ```

use chrec_ir::{Block, BlockFlags, Hint, Inst, LoopHints, Opcode};
use rustc_hash::FxHashMap;

use super::{KEEP, Writer};
use crate::annotations::{LoopProperty, loop_blocks};
use crate::error::{ErrorKind, Result};
use crate::module::metadata::Node;
use crate::source::Fill;
use crate::text::Text;

#[derive(Default)]
pub(super) struct NewNodes {
    /// The number of each new loop node, by header.
    pub(super) loops: FxHashMap<Block, u32>,
    /// The numbers of the new access groups that the accesses of each block join.
    groups: FxHashMap<Block, Vec<u32>>,
    count: usize,
}

impl Writer<'_> {
    pub(super) fn make_loop_nodes(&mut self) -> Result<()> {
        let func = self.func;
        for header in func.blocks() {
            let hints = func.loop_hints(header);
            if hints == LoopHints::default() {
                continue;
            }
            let node = hints.origin.map(|origin| Node(origin.as_u32()));
            let old = node.and_then(|node| Some((node, self.tables.loop_attachments.get(&node)?)));
            let mut written = old.map_or_else(LoopHints::default, |(_, it)| it.hints);
            if old.is_none() && hints.class != 0 {
                // Its back edges have different nodes, which is where these come from.
                (written.keep_invariants, written.keep_shape) =
                    (hints.keep_invariants, hints.keep_shape);
            }
            // Where the old groups are dropped, the old node promises nothing.
            written.parallel = written.parallel && self.keeps_iterations();
            (written.class, written.origin) = (hints.class, hints.origin);
            (written.is_vectorized, written.heat) = (hints.is_vectorized, hints.heat);
            if written != hints {
                self.make_loop_node(header, old.map(|(node, _)| (node, written)))?;
            }
        }
        Ok(())
    }

    fn make_loop_node(&mut self, header: Block, old: Option<(Node, LoopHints)>) -> Result<()> {
        let (func, module, hints) = (self.func, self.source.module, self.func.loop_hints(header));
        let blocks = loop_blocks(func, self.dominators(), header);
        if blocks.is_empty() {
            return Ok(());
        }
        let (number, written) = (self.next_node_number()?, old.map(|it| it.1).unwrap_or_default());
        let mut line = format!("!{number} = distinct !{{!{number}").into_bytes();
        for property in old.into_iter().flat_map(|(node, _)| module.loop_properties(node)) {
            let stays = match module.loop_property(property) {
                LoopProperty::MustProgress => false,
                LoopProperty::KeepInvariants => hints.keep_invariants,
                LoopProperty::KeepShape => hints.keep_shape,
                LoopProperty::Parallel => hints.parallel == written.parallel,
                LoopProperty::Unroll(_) => hints.unroll == written.unroll,
                LoopProperty::Vectorize(_) => hints.vectorize == written.vectorize,
                LoopProperty::Vectorized | LoopProperty::Other => true,
            };
            if stays {
                line.put((", ", module.reference(property)));
            }
        }

        let mut add = |property: &str, operand: &str| {
            line.put((", !{!\"llvm.", property, "\"", operand, "}"))
        };
        if func.block_flags(header).contains(BlockFlags::MUST_PROGRESS) {
            add("loop.mustprogress", "");
        }
        if hints.keep_invariants && !written.keep_invariants {
            add("licm.disable", "");
        }
        if hints.keep_shape && !written.keep_shape {
            add("loop.licm_versioning.disable", "");
        }
        match hints.unroll {
            same if same == written.unroll => {}
            Hint::Never | Hint::By(..2) => add("loop.unroll.disable", ""),
            Hint::Always => add("loop.unroll.enable", ""),
            Hint::By(factor) => add("loop.unroll.count", &format!(", i32 {factor}")),
            _ => {}
        }
        match hints.vectorize {
            same if same == written.vectorize => {}
            Hint::Never | Hint::By(..2) => add("loop.vectorize.width", ", i32 1"),
            Hint::Always => add("loop.vectorize.enable", ", i1 true"),
            Hint::By(width) => {
                add("loop.vectorize.enable", ", i1 true");
                add("loop.vectorize.width", &format!(", i32 {width}"));
            }
            _ => {}
        }
        if hints.parallel && !written.parallel {
            let group = self.next_node_number()?;
            add("loop.parallel_accesses", &format!(", !{group}"));
            self.additions.push(format!("!{group} = distinct !{{}}").into_bytes());
            blocks.iter().for_each(|&it| self.new_nodes.groups.entry(it).or_default().push(group));
        }
        line.put("}");
        self.additions.push(line);
        self.new_nodes.loops.insert(header, number);
        Ok(())
    }

    /// Functions are written apart, so each takes numbers of its own: past the module's, one for each
    /// byte of its text.
    fn next_node_number(&mut self) -> Result<u32> {
        let first = self.source.module.nodes.last().map_or(0, |last| last.0 as usize + 1);
        let place = self.source.definition.span().nth(self.new_nodes.count);
        self.new_nodes.count += 1;
        place.and_then(|place| u32::try_from(first + place).ok()).ok_or_else(|| {
            self.source.error(ErrorKind::Inexpressible, "no number is left for new metadata", KEEP)
        })
    }

    /// The new access groups that the instruction joins. One that a pass has made or speculated joins
    /// none, since it may not have been there when the loop was found to be parallel.
    #[inline]
    pub(super) fn new_groups(&self, inst: Inst) -> &[u32] {
        let func = self.func;
        let Some(groups) = self.new_nodes.groups.get(&func.block_of(inst)) else { return &[] };
        let effects = func.effects(inst);
        // To LLVM, these two write hidden memory.
        let is_access = !(effects.reads | effects.writes).is_empty()
            || matches!(func.opcode(inst), Opcode::Assume | Opcode::DeclareScope(_));
        if is_access && func.origin(inst).is_some() && !func.is_speculated(inst) {
            groups
        } else {
            &[]
        }
    }

    /// An instruction has one such attachment, so its old groups go into the new list.
    pub(super) fn put_groups(&mut self, inst: Inst) {
        let (new, module) = (self.new_groups(inst), self.source.module);
        if new.is_empty() {
            return;
        }
        let mut groups: Vec<Vec<u8>> = new.iter().map(|it| format!("!{it}").into_bytes()).collect();
        let record = self.tables.record(self.func, inst).filter(|_| self.keeps_iterations());
        for hole in record.into_iter().flat_map(|record| self.tables.holes(record.holes)) {
            if let Fill::Groups(node) = hole.fill {
                groups.extend(
                    module.access_groups(node).iter().map(|&it| module.reference(it).into()),
                );
            }
        }
        match &groups[..] {
            [only] => self.out.put((", !llvm.access.group ", &only[..])),
            several => {
                self.out.put((", !llvm.access.group !{", &several.join(&b", "[..])[..], "}"))
            }
        }
    }
}
