//! Gives a rewritten function its merge blocks and continue targets again.
//!
//! Passes know nothing of them. Each construct of the original is carried over as far as its blocks
//! survive, and what is missing is made up, so invocations reconverge where they did before.

use chrec_ir::{Block, Dominators, Edge, Function, Opcode, Type};
use cranelift_entity::{EntityRef, SecondaryMap};

use super::{nesting, tidy};
use crate::edits::{add_branch, replace_jump};
use crate::import::{Construct, ConstructKind};
use crate::{Source, WriteError};

/// What a header declares.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub(super) merge: Block,
    /// A loop has one.
    pub(super) continue_target: Option<Block>,
    /// Where the original merge instruction, which has the hints, stands.
    pub(super) offset: Option<usize>,
}

pub(super) type Heads = SecondaryMap<Block, Option<Head>>;

#[derive(Debug)]
pub(super) struct Structure {
    pub(super) heads: Heads,
    /// Each block follows its dominators, and each construct is contiguous.
    pub(super) order: Vec<Block>,
}

pub(super) fn restore(func: &mut Function, source: &Source) -> Result<Structure, WriteError> {
    if func.dialect().structured {
        return mend(func, source);
    }
    // A kernel needs no structure. It keeps what it had, for the hints, if that can be done.
    let mut attempt = func.clone();
    if !source.constructs.is_empty()
        && let Ok(structure) = mend(&mut attempt, source)
    {
        *func = attempt;
        return Ok(structure);
    }
    Ok(Structure { heads: Heads::new(), order: Dominators::new(func).reverse_postorder().to_vec() })
}

fn mend(func: &mut Function, source: &Source) -> Result<Structure, WriteError> {
    let latches = latches(func);
    let first_new_block = source.first_new_block;
    let mut mender =
        Mender { func, heads: Heads::new(), owners: SecondaryMap::new(), first_new_block };
    // Loops first: a block that heads both kinds is split, and the loop keeps the top.
    let (loops, selections): (Vec<&Construct>, Vec<_>) =
        source.constructs.iter().partition(|c| matches!(c.kind, ConstructKind::Loop { .. }));
    for construct in loops.into_iter().chain(selections) {
        mender.carry_over(construct, latches[construct.header])?;
    }
    mender.mend_detours();
    mender.add_missing_selections();
    let Mender { func, heads, .. } = mender;
    tidy::remove_new_trivial_phis(func);
    tidy::unify_switch_edges(func);
    let order = nesting::check(func, &heads, first_new_block)?;
    Ok(Structure { heads, order })
}

/// For each block, the source of a back edge to it.
fn latches(func: &Function) -> SecondaryMap<Block, Option<Block>> {
    let (dominators, mut latches) = (Dominators::new(func), SecondaryMap::new());
    for block in func.blocks() {
        let mut sources = func.preds(block).iter().map(|edge| edge.from);
        latches[block] = sources.find(|&from| dominators.dominates(block, from));
    }
    latches
}

#[cold]
pub(super) fn fault(func: &Function, block: Block, reason: &'static str) -> WriteError {
    let block = func.show_block(block);
    WriteError(format!("the control flow would not be structured: block {block} {reason}"))
}

pub(super) struct Mender<'f> {
    pub(super) func: &'f mut Function,
    pub(super) heads: Heads,
    /// For each merge block and continue target, its header.
    pub(super) owners: SecondaryMap<Block, Option<Block>>,
    first_new_block: usize,
}

impl Mender<'_> {
    pub(super) fn is_new(&self, block: Block) -> bool {
        block.index() >= self.first_new_block
    }

    pub(super) fn ends_in(&self, block: Block, opcode: Opcode) -> bool {
        self.func.opcode(self.func.terminator(block)) == opcode
    }

    fn living(&self, block: Option<Block>) -> Option<Block> {
        block.filter(|&block| self.func.has_block(block))
    }

    fn carry_over(
        &mut self,
        construct: &Construct,
        latch: Option<Block>,
    ) -> Result<(), WriteError> {
        let Construct { kind, ends: (end, merge_end), .. } = *construct;
        let moved =
            matches!(kind, ConstructKind::If | ConstructKind::Switch) && self.func.has_inst(end);
        let header = if moved { self.func.block_of(end) } else { construct.header };
        let merge = self.living(construct.merge);
        if !self.func.has_block(header) || !self.is_needed(header, kind, merge) {
            return Ok(());
        }
        if merge.is_none() && merge_end.is_some_and(|end| self.func.has_inst(end)) {
            return Err(fault(self.func, header, "has lost its merge block"));
        }
        let merge = merge.unwrap_or_else(|| self.add_dead_end());
        let offset = Some(construct.offset);
        if let ConstructKind::Loop { continue_target, latch: old_latch } = kind {
            let target = self.continue_target(header, continue_target, old_latch, latch);
            self.declare(header, Head { merge, continue_target: Some(target), offset });
        } else {
            self.unfold(header, kind);
            self.add_selection(header, merge, offset);
        }
        Ok(())
    }

    /// A selection whose branch was folded can go, unless something still breaks out of it.
    fn is_needed(&self, header: Block, kind: ConstructKind, merge: Option<Block>) -> bool {
        if matches!(kind, ConstructKind::Loop { .. }) {
            return true;
        }
        if !self.ends_in(header, Opcode::Jump) {
            return self.ends_in(header, Opcode::Branch) || self.ends_in(header, Opcode::Switch);
        }
        match merge.map_or(&[][..], |merge| self.func.preds(merge)) {
            [] => false,
            [only] if only.from == header => false,
            [only] => kind == ConstructKind::Switch || !self.ends_in(only.from, Opcode::Jump),
            _ => true,
        }
    }

    /// No `OpSelectionMerge` may precede a jump. No edge to old code is added, since values may
    /// now be used wherever they dominate.
    fn unfold(&mut self, header: Block, kind: ConstructKind) {
        if !self.ends_in(header, Opcode::Jump) {
            return;
        }
        if kind == ConstructKind::Switch {
            let key = self.func.int(Type::I32, 0);
            replace_jump(self.func, header, |func, to| {
                _ = func.at_end(header).switch(key, to, &[])
            });
        } else {
            let (never, dead_end) = (self.func.constant(false.into()), self.add_dead_end());
            add_branch(self.func, header, never, dead_end);
        }
    }

    /// Finds a loop's continue target, and gives the loop a back edge if it has lost its own.
    fn continue_target(
        &mut self,
        header: Block,
        target: Option<Block>,
        old_latch: Option<Block>,
        mut latch: Option<Block>,
    ) -> Block {
        let Some(target) = self.living(target) else {
            let stub = self.func.add_block();
            self.func.at_end(stub).jump(header);
            return stub;
        };
        if latch.is_none()
            && let Some(old) = self.living(old_latch).filter(|&old| self.ends_in(old, Opcode::Jump))
        {
            let never = self.func.constant(false.into());
            add_branch(self.func, old, never, header);
            latch = Some(old);
        }
        match latch {
            // What was one block is now several: only the last branch is the continue construct.
            Some(latch)
                if target == header && latch != header && self.func.succs(latch).len() > 1 =>
            {
                self.func.split_block(self.func.terminator(latch))
            }
            _ => target,
        }
    }

    fn add_dead_end(&mut self) -> Block {
        let block = self.func.add_block();
        self.func.at_end(block).unreachable();
        block
    }

    pub(super) fn declare(&mut self, header: Block, head: Head) {
        self.heads[header] = Some(head);
        for part in std::iter::once(head.merge).chain(head.continue_target) {
            self.owners[part] = Some(header);
        }
    }

    pub(super) fn add_selection(&mut self, mut header: Block, merge: Block, offset: Option<usize>) {
        if self.heads[header].is_some() {
            header = self.func.split_block(self.func.terminator(header));
        }
        self.declare(header, Head { merge, continue_target: None, offset });
    }

    /// A branch needs no merge instruction only while one of its edges is a break or a continue.
    /// Otherwise its merge block is where its arms join, or else the arm that carries on.
    fn add_missing_selections(&mut self) {
        let dominators = Dominators::new(self.func);
        let func = &*self.func;
        let is_inner =
            |from, to: Block| self.owners[to].is_none() && dominators.idom(to) == Some(from);
        let is_join = |block: Block| {
            let is_forward = |edge: &&Edge| !dominators.dominates(block, edge.from);
            func.preds(block).iter().filter(is_forward).nth(1).is_some()
        };
        let mut missing = Vec::new();
        for &block in dominators.reverse_postorder() {
            if let &[a, b] = func.succs(block)
                && self.ends_in(block, Opcode::Branch)
                && self.heads[block].is_none_or(|head| head.continue_target.is_some())
                && is_inner(block, a)
                && is_inner(block, b)
            {
                let join =
                    dominators.children(block).find(|&to| is_inner(block, to) && is_join(to));
                let size = |arm| (!self.is_new(arm), dominators.subtree(arm).len());
                missing.push((block, join.unwrap_or(if size(a) > size(b) { a } else { b })));
            }
        }
        missing.into_iter().for_each(|(header, merge)| self.add_selection(header, merge, None));
    }
}
