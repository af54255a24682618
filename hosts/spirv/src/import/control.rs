//! Blocks, terminators, phis and structured constructs.

use std::ops::Range;

use chrec_ir::{Block, Dominators, Function, Hint, Int, LoopHints, Opcode, Origin, Type, Value};
use cranelift_entity::SecondaryMap;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{LoopControl, Op};
use rustc_hash::FxHashMap;

use super::reader::Reader;
use super::{Construct, ConstructKind, Source};
use crate::binary::Instruction;
use crate::edits::insert_preheader;
use crate::module::Shape;
use crate::{Error, Id, Module};

/// The instructions of one block.
struct Extent<'m> {
    label: Id,
    /// Those between the label and the terminator.
    body: Range<usize>,
    terminator: Instruction<'m>,
}

impl Module {
    /// Cuts a function's body into blocks.
    fn extents(&self, body: Range<usize>) -> Result<Vec<Extent<'_>>, Error> {
        let (mut extents, mut open) = (Vec::new(), None::<Instruction>);
        for inst in self.instructions(body) {
            match (inst.op(), open) {
                (None, _) => {
                    return Err(Error::unsupported(
                        inst.offset,
                        inst.error("is unknown").message(),
                    ));
                }
                (Some(Op::Label | Op::FunctionEnd), Some(label)) => {
                    return Err(inst.error(format!("comes before block %{} ends", label.word(1))));
                }
                (Some(Op::Label), None) => open = Some(inst),
                (Some(op), Some(label)) if is_block_terminator(op) => {
                    let body = label.end()..inst.offset;
                    extents.push(Extent { label: label.word(1), body, terminator: inst });
                    open = None;
                }
                (Some(Op::FunctionEnd), None) | (_, Some(_)) => {}
                (_, None) if self.setting(inst).is_some() => {}
                (_, None) => return Err(inst.error("is outside a block")),
            }
        }
        Ok(extents)
    }

    /// The width of an `OpSwitch`'s key, and the position of each of its literals.
    fn cases(&self, switch: Instruction) -> (u32, impl Iterator<Item = usize> + use<>) {
        let bits = match *self.types.shape(self.type_of(switch.word(1))) {
            Shape::Int { bits: 64, .. } => 64,
            _ => 32,
        };
        (bits, (3..switch.words.len()).step_by(bits as usize / 32 + 1))
    }

    /// The labels that a terminator names, in the order of our successors.
    fn targets(&self, inst: Instruction) -> Vec<Id> {
        match inst.op() {
            Some(Op::Branch) => vec![inst.word(1)],
            Some(Op::BranchConditional) => vec![inst.word(2), inst.word(3)],
            Some(Op::Switch) => {
                let (bits, cases) = self.cases(inst);
                let labels = cases.map(|position| inst.word(position + bits as usize / 32));
                std::iter::once(inst.word(2)).chain(labels).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Keeps the blocks that a path from the first one reaches.
    fn reachable<'m>(&self, extents: Vec<Extent<'m>>) -> Result<Vec<Extent<'m>>, Error> {
        let positions: FxHashMap<Id, usize> = extents.iter().map(|e| e.label).zip(0..).collect();
        let (mut is_reached, mut pending) = (vec![false; extents.len()], vec![0]);
        while let Some(next) = pending.pop() {
            if std::mem::replace(&mut is_reached[next], true) {
                continue;
            }
            let inst = extents[next].terminator;
            for label in self.targets(inst) {
                pending.push(*positions.get(&label).ok_or_else(|| no_block(inst, label))?);
            }
        }
        Ok(extents.into_iter().zip(is_reached).filter_map(|(e, keep)| keep.then_some(e)).collect())
    }
}

fn no_block(inst: Instruction, label: Id) -> Error {
    inst.error(format!("names %{label}, which is no block of its function"))
}

impl<'m> Reader<'m> {
    pub(super) fn read_body(&mut self) -> Result<(), Error> {
        let (module, definition) = (self.module, self.source.definition);
        let extents = module.reachable(module.extents(definition.body..definition.words.end)?)?;
        for (position, extent) in extents.iter().enumerate() {
            let func = &mut self.func;
            let block = if position == 0 { func.entry() } else { func.add_block() };
            func.set_block_origin(block, Some(Origin::from_u32(extent.label)));
            func.set_block_name(block, &module.name(extent.label));
            self.source.blocks.insert(extent.label, block);
        }
        let mut merges = Vec::new();
        for extent in &extents {
            self.block = self.source.blocks[&extent.label];
            for inst in module.instructions(extent.body.clone()) {
                if inst.is(Op::LoopMerge) || inst.is(Op::SelectionMerge) {
                    merges.push((self.block, inst));
                } else {
                    self.read_instruction(inst)?;
                }
            }
            self.read_terminator(extent.terminator)?;
            self.end_block();
        }
        self.source.first_new_block = self.func.block_capacity();
        self.read_phi_operands()?;
        self.read_constructs(&merges)
    }

    fn read_terminator(&mut self, inst: Instruction) -> Result<(), Error> {
        let labels = self.module.targets(inst);
        let targets: Vec<Block> = labels.iter().map(|label| self.source.blocks[label]).collect();
        let (opcode, positions) = match inst.op() {
            Some(Op::Branch) => (Opcode::Jump, Default::default()),
            Some(Op::BranchConditional) => (Opcode::Branch, [1][..].into()),
            Some(Op::Switch) => (Opcode::Switch, [1][..].into()),
            Some(Op::Unreachable) => (Opcode::Unreachable, Default::default()),
            Some(Op::Return | Op::ReturnValue) => {
                (Opcode::Return, self.module.value_positions(inst)?)
            }
            _ => (Opcode::OpaqueTerminator, self.module.value_positions(inst)?),
        };
        let mut operands = self.operands(inst, &positions)?;
        if opcode == Opcode::Switch {
            let Type::Int(width) = self.func.ty(operands[0]) else {
                return Err(inst.error("needs an integer key"));
            };
            let (bits, cases) = self.module.cases(inst);
            let cases = cases.map(|position| Int::new(width, inst.literal(position, bits).into()));
            operands.extend(cases.map(|case| self.func.constant(case)));
        }
        let made = self.build().terminate(opcode, &operands, &[], &targets);
        if opcode == Opcode::OpaqueTerminator {
            self.func.set_effects(made, self.module.effects(inst, &positions));
        }
        self.record(inst, made, &positions);
        Ok(())
    }

    fn read_phi_operands(&mut self) -> Result<(), Error> {
        // For each block, the last phi that has an operand from it, and that operand.
        let mut given = SecondaryMap::<Block, Option<(Value, Value)>>::new();
        for (phi, inst) in std::mem::take(&mut self.phis) {
            for position in (3..inst.words.len()).step_by(2) {
                if let Some(from) = self.source.block(&self.func, inst.word(position + 1)) {
                    given[from] = Some((phi, self.operand(inst, position)?));
                }
            }
            let func = &mut self.func;
            let block = func.def_block(phi).expect("a phi is an instruction");
            for position in 0..func.preds(block).len() {
                let edge = func.preds(block)[position];
                let Some((_, value)) = given[edge.from].filter(|&(owner, _)| owner == phi) else {
                    return Err(
                        inst.error(format!("has no value from {}", func.show_block(edge.from)))
                    );
                };
                func.set_incoming(phi, edge, value);
            }
        }
        Ok(())
    }

    fn read_constructs(&mut self, merges: &[(Block, Instruction)]) -> Result<(), Error> {
        let dominators = Dominators::new(&self.func);
        for &(header, inst) in merges {
            if inst.is(Op::LoopMerge) {
                // Controls speak of this very loop, and the writer could not give them to another.
                let mut hints = LoopHints::default();
                hints.keep_shape = inst.word(3) != 0;
                let controls = LoopControl::from_bits_truncate(inst.word(3));
                if controls.contains(LoopControl::DONT_UNROLL) {
                    hints.unroll = Hint::Never;
                } else if controls.contains(LoopControl::UNROLL) {
                    hints.unroll = Hint::Always;
                }
                self.func.set_loop_hints(header, hints);
            }
            let func = &self.func;
            let end = func.terminator(header);
            let kind = if inst.is(Op::LoopMerge) {
                let mut sources = func.preds(header).iter().map(|edge| edge.from);
                let latch = sources.find(|&from| dominators.dominates(header, from));
                ConstructKind::Loop { continue_target: self.named_block(inst, 2)?, latch }
            } else if func.opcode(end) == Opcode::Switch {
                ConstructKind::Switch
            } else {
                ConstructKind::If
            };
            let merge = self.named_block(inst, 1)?;
            let ends = (end, merge.map(|merge| func.terminator(merge)));
            self.source.constructs.push(Construct {
                offset: inst.offset,
                header,
                kind,
                merge,
                ends,
            });
        }
        Ok(())
    }

    /// The block that a word names, if it can be reached.
    fn named_block(&self, inst: Instruction, position: usize) -> Result<Option<Block>, Error> {
        let label = inst.word(position);
        match self.module.def(label) {
            Some(def)
                if def.is(Op::Label) && self.source.definition.words.contains(&def.offset) =>
            {
                Ok(self.source.block(&self.func, label))
            }
            _ => Err(no_block(inst, label)),
        }
    }
}

impl Source<'_> {
    /// For each loop header, its latch if that can be reached.
    pub(crate) fn latches(&self) -> SecondaryMap<Block, Option<Option<Block>>> {
        let mut latches = SecondaryMap::new();
        for construct in &self.constructs {
            if let ConstructKind::Loop { latch, .. } = construct.kind {
                latches[construct.header] = Some(latch);
            }
        }
        latches
    }

    /// Where a loop header is also the merge block or the continue target of another construct,
    /// hands that part to a new preheader, so that it outlives the loop.
    pub(crate) fn free_loop_headers(&mut self, func: &mut Function) {
        let mut latches = self.latches();
        for Construct { header, kind, merge, ends, .. } in &mut self.constructs {
            let mut free = |part: &mut Option<Block>| {
                let block = part.filter(|block| block != header && *block != func.entry())?;
                let preheader = insert_preheader(func, block, latches[block].take()?);
                *part = Some(preheader);
                Some(func.terminator(preheader))
            };
            ends.1 = free(merge).or(ends.1);
            if let ConstructKind::Loop { continue_target, .. } = kind {
                free(continue_target);
            }
        }
        self.first_new_block = func.block_capacity();
    }
}
