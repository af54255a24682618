//! Adds instructions in the order of a text, in one step each.

use super::Function;
use super::insts::InstData;
use super::layout::APPEND_GAP;
use crate::{Block, Effects, Flags, Inst, Opcode, Origin, Type, Value};

/// What a reader knows of an instruction besides its operands, results and successors.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct NewInst {
    pub opcode: Opcode,
    pub flags: Flags,
    /// If they are not those that the opcode implies.
    pub effects: Option<Effects>,
    pub origin: Origin,
    pub line: u32,
}

impl Function {
    /// Does what a [`Builder`](crate::Builder) and the setters would, without a search for the
    /// place. Returns the instruction and its first result.
    ///
    /// The block must have no terminator yet, and the function no debug records. A phi may follow
    /// phis only, and gets poison as its operands. A pointer add still needs its addressing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn append(
        &mut self,
        block: Block,
        new: NewInst,
        operands: &[Value],
        results: &[Type],
        targets: &[Block],
    ) -> (Inst, Option<Value>) {
        debug_assert!(self.debug.is_none());
        let NewInst { opcode, flags, effects, origin, line } = new;
        let (inst, is_phi) = (self.insts.next_id(), matches!(opcode, Opcode::Phi));
        let slots = match is_phi {
            true => self.add_poison_operands(inst, block, results[0]),
            false => self.add_operands(inst, operands),
        };
        let result = self.values.next_id();
        self.add_results(inst, results);
        self.may_have_assume |= matches!(opcode, Opcode::Assume);

        let home = &mut self.blocks[block];
        let prev = std::mem::replace(&mut home.last, inst.into());
        if is_phi {
            home.last_phi = inst.into();
        }
        let mut label = APPEND_GAP;
        match prev.expand() {
            Some(prev) => {
                let prev = &mut self.insts[prev];
                prev.next = inst.into();
                label += prev.label;
            }
            None => home.first = inst.into(),
        }
        self.insts.push(InstData {
            block: block.into(),
            prev,
            label,
            flags,
            effects: effects.unwrap_or_else(|| Effects::implied_by(opcode)),
            origin: Some(origin),
            line,
            ..InstData::new(opcode, slots, result, results.len())
        });
        if opcode.is_terminator() {
            self.add_edges(block, targets);
        }
        (inst, (!results.is_empty()).then_some(result))
    }
}
