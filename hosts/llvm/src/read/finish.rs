//! Completes a function whose text has been read, and checks it.

use std::sync::Arc;

use chrec_ir::{Behavior, Block, BlockFlags, Dominators, Edge, LoopHints, Opcode, VerifyError};
use chrec_ir::{Calls, Origin, ValueDef};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Reader;
use super::floats;
use crate::annotations::{LoopProperty, loop_blocks};
use crate::attributes::Attribute;
use crate::error::{Error, Result};
use crate::lexer::Lexer;
use crate::module::metadata::Node;
use crate::source::{Fill, Form, Hole, Label};
use crate::{Definition, names};

impl Reader<'_> {
    pub(super) fn finish(&mut self, definition: &Definition<'_>) -> Result<()> {
        self.resolve_names()?;
        self.fill_phis()?;
        let verdict = chrec_ir::verify_imported(&self.func, &self.unchecked);
        let dominators = verdict.map_err(|fault| self.invalid(&fault, definition))?;
        self.place_debug_records();
        self.describe();
        self.remove_unused_pairs();
        self.pin_calls_beside_funclets();
        self.fix_taken_blocks(definition);
        self.find_loop_nodes(&dominators);
        let back_branch = |&edge: &Edge| (self.func.target(edge), self.func.terminator(edge.from));
        self.tables.back_branches = dominators.retreating_edges().iter().map(back_branch).collect();
        if !self.rules.is_empty() {
            self.func.set_alias_rules(Arc::new(std::mem::take(&mut self.rules)));
        }
        Ok(())
    }

    fn invalid(&self, fault: &VerifyError, definition: &Definition<'_>) -> Error {
        let culprit = fault.inst.or(self.func.first_inst(fault.block));
        let record = culprit.and_then(|inst| self.tables.record(&self.func, inst));
        let span = record.map_or(definition.span(), |record| record.span.range());
        let remedy = "make the function valid SSA; `opt -passes=verify` lists all its faults";
        Error::new(span, fault.to_string(), remedy)
    }

    /// Pairs are opaque, so they are among the instructions that were left to the verifier.
    fn remove_unused_pairs(&mut self) {
        for &inst in &self.unchecked {
            let record = &self.tables.records[inst.as_u32() as usize];
            if record.form == Form::Pair && !self.func.is_used(self.func.result(inst)) {
                self.func.remove_inst(inst);
            }
        }
    }

    /// A call names the funclet that it stands in, and LLVM drops one that names another or none.
    fn pin_calls_beside_funclets(&mut self) {
        if !self.tables.has_funclets {
            return;
        }
        let func = &self.func;
        let insts = func.blocks().flat_map(|block| func.insts(block));
        let calls: Vec<_> = insts.filter(|&inst| func.opcode(inst) == Opcode::Call).collect();
        for call in calls {
            self.func.set_effects(call, self.func.effects(call).with(Behavior::PINNED));
        }
    }

    /// Marks the blocks whose address is taken.
    fn fix_taken_blocks(&mut self, definition: &Definition<'_>) {
        let module = self.parser.module;
        let addresses = module.block_addresses(definition.global);
        if addresses.is_empty() {
            return;
        }
        let taken: FxHashSet<_> = addresses
            .iter()
            .map(|address| names::key(&module.text[address.label.range()]))
            .collect();
        for index in 0..self.tables.labels.len() {
            if taken.contains(&self.tables.labels[index].key()) {
                self.add_block_flags(self.func.id(index as u32), BlockFlags::FIXED_ENTRY);
            }
        }
    }

    /// Whether each access of the loop is in a group that its node lists.
    fn is_parallel(&self, header: Block, node: Node, dominators: &Dominators) -> bool {
        let (func, module) = (&self.func, self.parser.module);
        let lists = module.loop_properties(node);
        let mut lists = lists.filter(|&it| module.loop_property(it) == LoopProperty::Parallel);
        let listed: Vec<Node> =
            lists.next().into_iter().flat_map(|it| module.loop_properties(it)).collect();
        let is_listed = |hole: &Hole| {
            matches!(hole.fill, Fill::Groups(groups)
                if module.access_groups(groups).iter().any(|group| listed.contains(group)))
        };
        let blocks = loop_blocks(func, dominators, header);
        blocks.iter().flat_map(|&block| func.insts(block)).all(|inst| {
            let holes = self.tables.record(func, inst).map(|it| self.tables.holes(it.holes));
            (func.effects(inst).reads | func.effects(inst).writes).is_empty()
                || holes.is_some_and(|holes| holes.iter().any(is_listed))
        })
    }

    /// Tells what the opaque instructions are, and which calls a pass may add.
    fn describe(&mut self) {
        self.func.declare_floats(self.parser.types.floats());
        for &inst in &self.unchecked {
            let (func, record) = (&self.func, &self.tables.records[inst.as_u32() as usize]);
            let is_opaque = matches!(func.opcode(inst), Opcode::Opaque | Opcode::OpaqueTerminator);
            if !(is_opaque || func.opcode(inst) == Opcode::Call) || record.form != Form::Plain {
                continue;
            }
            let origin = Origin::from_u32(inst.as_u32());
            let lexer = Lexer::new(self.parser.module.text, record.span.start as usize);
            let word = lexer.word();
            if let Some((op, may_reorder)) = floats::operation(lexer, func.callee(inst)) {
                self.func.set_float_op(origin, op);
                if may_reorder {
                    self.func.allow_reordering(origin);
                }
            }
            if !is_opaque {
                continue;
            }
            let func = &self.func;
            if word == b"invoke"
                && let ValueDef::Symbol(callee, 0) = func.def(func.operands(inst)[0])
                && let Some(name) = func.symbol(callee).name.strip_prefix('@').map(str::to_owned)
            {
                self.func.set_callee(origin, name);
            }
            self.func.set_mnemonic(origin, str::from_utf8(word).unwrap_or_default());
        }
        // The intrinsics become calls of the library, which this function may be a part of.
        let is_library = self.attributes.has(Attribute::NoBuiltins)
            || matches!(self.func.name(), "memset" | "memcpy" | "memmove" | "bzero");
        // Beside funclets, a call of more than an intrinsic must name the one that it stands in.
        let lacking = Calls::MEMORY.when(is_library) | Calls::NAMED.when(self.tables.has_funclets);
        self.func.dialect_mut().calls = Calls::ALL - lacking;
    }

    /// Ties `!llvm.loop` nodes to the headers whose back edges have them.
    fn find_loop_nodes(&mut self, dominators: &Dominators) {
        if self.tables.loop_attachments.is_empty() {
            return;
        }
        let mut headers: SmallVec<[Block; 8]> =
            dominators.retreating_edges().iter().map(|&edge| self.func.target(edge)).collect();
        headers.sort_unstable();
        headers.dedup();
        for header in headers {
            let func = &self.func;
            let mut nodes = (func.preds(header).iter().map(|edge| edge.from))
                .filter(|&from| dominators.is_reachable(from) && dominators.dominates(header, from))
                .map(|latch| self.tables.loop_node(func, func.terminator(latch)));
            let Some(first) = nodes.clone().next() else { continue };
            let attachments = nodes.clone().map(|node| Some(&self.tables.loop_attachments[&node?]));
            let must_progress = attachments.clone().all(|it| it.is_some_and(|it| it.must_progress));
            let all = attachments.flatten().map(|it| it.hints);
            let mut hints = match nodes.all(|node| node == first) {
                true => { all }.next().unwrap_or_default(),
                false => mixed_hints(header, all),
            };
            if let Some(node) = first.filter(|_| hints.parallel) {
                hints.parallel = self.is_parallel(header, node, dominators);
                self.tables.loop_attachments.entry(node).and_modify(|it| it.hints = hints);
            }
            self.func.set_loop_hints(header, hints);
            self.tables.headers.insert(header);
            self.add_block_flags(header, BlockFlags::MUST_PROGRESS.when(must_progress));
        }
    }
}

/// The hints of a loop whose back edges have different nodes. They agree with no other loop's.
fn mixed_hints(header: Block, all: impl Iterator<Item = LoopHints>) -> LoopHints {
    let mut mixed = LoopHints::default();
    mixed.class = u64::from(header.as_u32());
    for hints in all {
        mixed.keep_invariants |= hints.keep_invariants;
        mixed.keep_shape |= hints.keep_shape;
    }
    mixed
}

impl<'m> Label<'m> {
    pub(crate) fn key(self) -> names::Key<'m> {
        match self {
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Spelled(name) => names::key(name),
        }
    }
}
