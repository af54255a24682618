//! Reads phis, terminators and exception pads.

use std::ops::Range;

use chrec_ir::{Behavior, Block, BlockFlags, Effects, Inst, Opcode, Regions, Resources, Value};

use super::Reader;
use super::emit::Plan;
use crate::error::{Error, Result};
use crate::source::Fill;
use crate::span::Span;
use crate::types::Ty;

const PHI_REMEDY: &str = "give the phi one entry for each edge into its block";

/// The entries of phis, which wait until all edges are known.
pub(super) struct Phis {
    entries: Vec<(Block, Value)>,
    lists: Vec<(Inst, Span)>,
    /// For each block, how many entries its shortest phi has.
    shortest: Vec<usize>,
}

impl Phis {
    pub(super) fn new(insts: usize) -> Self {
        let (entries, lists) = (Vec::with_capacity(insts / 4), Vec::with_capacity(insts / 8));
        Self { entries, lists, shortest: Vec::with_capacity(insts / 4) }
    }
}

const PAD: Effects = {
    let leads = Behavior::PINNED.union(Behavior::LEADS_BLOCK).union(Behavior::NONDETERMINISTIC);
    let mut effects = Effects::PURE.with(leads);
    (effects.writes, effects.writes_resources) = (Regions::HIDDEN, Resources::ALL);
    effects
};

fn terminator(ty: Ty, effects: Effects) -> Plan {
    Plan { opcode: Opcode::OpaqueTerminator, ..Plan::opaque(ty, effects.with(Behavior::PINNED)) }
}

impl Reader<'_> {
    pub(super) fn phi(&mut self) -> Result<Plan> {
        self.skip_flags();
        let ty = self.value_type()?;
        let first = self.phis.entries.len();
        let mut start = self.parser.lexer.previous_end;
        while self.parser.lexer.eat_usual(b" [") || self.parser.lexer.eat(b'[') {
            let (value, _) = self.value(ty)?;
            self.parser.comma()?;
            let (from, _) = self.local_block()?;
            self.parser.lexer.expect(b']')?;
            self.hole(start, Fill::Incoming(from));
            self.phis.entries.push((from, value));
            start = self.parser.lexer.previous_end;
            let lexer = &mut self.parser.lexer;
            if lexer.ahead() == b", [" || lexer.at(b',') && lexer.peek().at(b'[') {
                lexer.eat(b',');
            }
        }
        let (inst, entries) = (self.tables.records.len(), first..self.phis.entries.len());
        let shortest = self.shortest_phi(self.block);
        *shortest = entries.len().min(*shortest);
        self.phis.lists.push((self.func.id(inst as u32), entries.into()));
        Ok(Plan::new(Opcode::Phi, ty))
    }

    fn shortest_phi(&mut self, block: Block) -> &mut usize {
        if self.phis.shortest.len() <= block.as_u32() as usize {
            self.phis.shortest.resize(2 * self.func.block_capacity(), usize::MAX);
        }
        &mut self.phis.shortest[block.as_u32() as usize]
    }

    /// Checks the place of a phi, and stops early where phis have fewer entries than their block
    /// has edges: the operands that they would get are not bounded by the size of the text.
    pub(super) fn check_phis(&mut self, opcode: Opcode, span: Range<usize>) -> Result<()> {
        let is_phi = matches!(opcode, Opcode::Phi);
        if is_phi && self.func.first_non_phi(self.block).is_some() {
            let remedy = "move it to the start of its block";
            return Err(Error::new(span, "this phi follows an instruction that is no phi", remedy));
        }
        let own = is_phi.then_some(self.block);
        let has_too_many = |block: &Block| {
            let shortest = self.phis.shortest.get(block.as_u32() as usize);
            shortest.is_some_and(|&entries| entries < self.func.preds(*block).len())
        };
        match own.into_iter().chain(self.targets.iter().copied()).find(has_too_many) {
            Some(block) => {
                let cause = format!("a phi in {} lacks an entry", self.func.show_block(block));
                Err(Error::new(span, cause, PHI_REMEDY))
            }
            None => Ok(()),
        }
    }

    /// Gives each phi its operands.
    pub(super) fn fill_phis(&mut self) -> Result<()> {
        // For each block: the last phi with an entry for it, the value, and how many such entries.
        let mut listed: Vec<Option<(Inst, Value, u32)>> = Vec::new();
        listed
            .resize(if self.phis.lists.is_empty() { 0 } else { self.func.block_capacity() }, None);
        for &(phi, entries) in &self.phis.lists {
            let (entries, block) = (&self.phis.entries[entries.range()], self.func.block_of(phi));
            let span = self.tables.records[phi.as_u32() as usize].span.range();
            let fault = |func: &chrec_ir::Function, what: &str, from| {
                Error::new(
                    span.clone(),
                    format!("this phi has {what} {}", func.show_block(from)),
                    PHI_REMEDY,
                )
            };
            for &(from, mut value) in entries {
                while let Some(next) = self.func.replacement(value) {
                    value = next;
                }
                match &mut listed[from.as_u32() as usize] {
                    Some((owner, same, count)) if *owner == phi && *same == value => *count += 1,
                    Some((owner, ..)) if *owner == phi => {
                        return Err(fault(&self.func, "two values for", from));
                    }
                    slot => *slot = Some((phi, value, 1)),
                }
            }
            for position in 0..self.func.preds(block).len() {
                let from = self.func.preds(block)[position].from;
                match &mut listed[from.as_u32() as usize] {
                    Some((owner, value, count @ 1..)) if *owner == phi => {
                        *count -= 1;
                        self.func.set_operand(phi, position, *value);
                    }
                    _ => return Err(fault(&self.func, "no entry for an edge from", from)),
                }
            }
            let is_spare =
                |from: Block| listed[from.as_u32() as usize].is_some_and(|entry| entry.2 > 0);
            if let Some(&(from, _)) = entries.iter().find(|entry| is_spare(entry.0)) {
                return Err(fault(&self.func, "an entry, but no edge, from", from));
            }
        }
        Ok(())
    }

    pub(super) fn branch(&mut self) -> Result<Plan> {
        if self.parser.lexer.at_word("label") {
            return self.target().map(|()| Plan::new(Opcode::Jump, Ty::VOID));
        }
        self.operand_of(Ty::BOOL)?;
        for _ in 0..2 {
            self.parser.comma()?;
            self.target()?;
        }
        Ok(Plan::new(Opcode::Branch, Ty::VOID))
    }

    pub(super) fn switch(&mut self) -> Result<Plan> {
        let ty = self.value_type()?;
        self.operand(ty)?;
        self.parser.comma()?;
        self.target()?;
        self.parser.lexer.expect(b'[')?;
        while !self.parser.lexer.eat(b']') {
            self.operand_of(ty)?;
            self.parser.comma()?;
            self.target()?;
        }
        let is_too_wide = matches!(ty, Ty::Int(_)) && !self.parser.types.modelled(ty).is_int();
        Ok(if is_too_wide {
            terminator(Ty::VOID, Effects::PURE)
        } else {
            Plan::new(Opcode::Switch, Ty::VOID)
        })
    }

    pub(super) fn ret(&mut self) -> Result<Plan> {
        let before = self.parser.lexer.previous_end;
        let ty = self.parser.ty()?;
        if ty != self.tables.result {
            let wanted = format!(
                "the function's result type {}",
                self.parser.types.show(self.tables.result)
            );
            return Err(self.wrong_type(before, &wanted, ty));
        }
        if ty != Ty::VOID {
            self.operand(ty)?;
        }
        Ok(Plan::new(Opcode::Return, Ty::VOID))
    }

    pub(super) fn indirect_branch(&mut self) -> Result<Plan> {
        self.typed_operand()?;
        self.parser.comma()?;
        self.target_list()?;
        self.fix_targets(0);
        Ok(terminator(Ty::VOID, Effects::PURE.with(Behavior::MAY_BE_UNDEFINED)))
    }

    /// Reads `[label %a, label %b]`.
    pub(super) fn target_list(&mut self) -> Result<()> {
        self.parser.lexer.expect(b'[')?;
        let first = self.targets.len();
        while self.parser.lexer.next_item(self.targets.len() == first, b']')? {
            self.target()?;
        }
        Ok(())
    }

    /// Forbids passes to redirect the edges to the successors from this position on.
    pub(super) fn fix_targets(&mut self, first: usize) {
        for position in first..self.targets.len() {
            self.add_block_flags(self.targets[position], BlockFlags::FIXED_ENTRY);
        }
    }

    pub(super) fn resume(&mut self) -> Result<Plan> {
        self.typed_operand().map(|_| terminator(Ty::VOID, Effects::UNKNOWN))
    }

    pub(super) fn landing_pad(&mut self) -> Result<Plan> {
        let ty = self.parser.ty()?;
        self.parser.lexer.eat_word("cleanup");
        while self.parser.lexer.eat_word("catch") || self.parser.lexer.eat_word("filter") {
            let clause = self.parser.ty()?;
            self.parser.constant(clause)?;
        }
        Ok(Plan::opaque(ty, PAD))
    }

    pub(super) fn catch_switch(&mut self) -> Result<Plan> {
        self.parser.lexer.expect_word("within")?;
        self.operand(Ty::TOKEN)?;
        self.target_list()?;
        self.unwind_target()?;
        Ok(terminator(Ty::TOKEN, Effects::UNKNOWN.with(Behavior::LEADS_BLOCK)))
    }

    fn unwind_target(&mut self) -> Result<()> {
        let lexer = &mut self.parser.lexer;
        lexer.expect_word("unwind")?;
        if lexer.eat_word("to") { lexer.expect_word("caller") } else { self.target() }
    }

    pub(super) fn funclet_pad(&mut self) -> Result<Plan> {
        self.parser.lexer.expect_word("within")?;
        self.operand(Ty::TOKEN)?;
        self.operand_list(b'[', b']')?;
        let effects = Effects::UNKNOWN.with(Behavior::LEADS_BLOCK);
        self.tables.has_funclets = true;
        Ok(Plan::opaque(Ty::TOKEN, effects))
    }

    /// Reads operands with their types, in brackets.
    pub(super) fn operand_list(&mut self, open: u8, close: u8) -> Result<()> {
        self.parser.lexer.expect(open)?;
        let mut is_first = true;
        while self.parser.lexer.next_item(std::mem::take(&mut is_first), close)? {
            let ty = self.parser.ty()?;
            self.argument(ty)?;
        }
        Ok(())
    }

    pub(super) fn funclet_return(&mut self) -> Result<Plan> {
        self.parser.lexer.expect_word("from")?;
        self.operand(Ty::TOKEN)?;
        if self.parser.lexer.eat_word("to") {
            self.target()?
        } else {
            self.unwind_target()?
        }
        Ok(terminator(Ty::VOID, Effects::UNKNOWN))
    }
}
