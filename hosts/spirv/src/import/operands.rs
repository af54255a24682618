//! Finds the values among the words of an instruction that the engine does not model.

use rspirv::grammar::{LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{MemoryAccess, Op};

use super::reader::Positions;
use crate::binary::{HEADER_WORDS, Instruction};
use crate::module::InstructionSet;
use crate::{Error, Id, Module};

/// Where the operands of an `OpExtInst` start.
pub(super) const FIRST_EXTENDED_OPERAND: usize = 5;

impl Module {
    /// The words that name values, as opposed to literals, types, strings and sets.
    pub(super) fn value_positions(&self, inst: Instruction) -> Result<Positions, Error> {
        let mut ids = self.id_positions(inst).ok_or_else(|| {
            Error::unsupported(
                inst.offset,
                inst.error("has operands of an unknown layout").message(),
            )
        })?;
        ids.retain(|&mut position| {
            let def = self.global(inst.word(position.into()));
            def.is_none_or(|def| def.result_type().is_some())
        });
        Ok(ids)
    }

    fn id_positions(&self, inst: Instruction) -> Option<Positions> {
        match self.set_of(inst) {
            None => walk(inst, 1, inst.grammar()?.operands, |_, _| {}),
            Some(InstructionSet::Unknown | InstructionSet::Debug) => None,
            Some(set) => match set.grammar() {
                Some(table) => {
                    let grammar = table.lookup_opcode(inst.word(4))?.operands;
                    walk(inst, FIRST_EXTENDED_OPERAND, grammar, |_, _| {})
                }
                None => Some((FIRST_EXTENDED_OPERAND as u16..inst.words.len() as u16).collect()),
            },
        }
    }

    /// The error for an operand that names no value which can be used there.
    #[cold]
    pub(super) fn missing_value(&self, inst: Instruction, id: Id) -> Error {
        let mut globals = self.instructions(HEADER_WORDS..self.sections.globals_end);
        let may_define = |global: Instruction| global.op().is_none() && global.word(2) == id;
        if self.def(id).is_none() && globals.any(may_define) {
            return Error::unsupported(inst.offset, format!("an unknown opcode defines %{id}"));
        }
        inst.error(format!("uses %{id}, which is no value that is defined before it"))
    }
}

impl Instruction<'_> {
    /// Shows the kind and the first word of each operand of a core instruction.
    pub(super) fn visit_operands(self, visit: impl FnMut(OperandKind, u32)) {
        walk(self, 1, self.grammar().map_or(&[], |grammar| grammar.operands), visit);
    }
}

/// The positions of the ids among operands of a given grammar, if the words fit it.
fn walk(
    inst: Instruction,
    mut next: usize,
    grammar: &[LogicalOperand],
    mut visit: impl FnMut(OperandKind, u32),
) -> Option<Positions> {
    use OperandKind::*;
    if inst.is(Op::SpecConstantOp) || inst.is(Op::ExtInstWithForwardRefsKHR) {
        return None;
    }
    let (mut ids, end) = (Positions::new(), inst.words.len());
    for operand in grammar {
        while next < end {
            let word = inst.word(next);
            visit(operand.kind, word);
            // Each operand is some literals and then some ids.
            let (literals, id_count) = match operand.kind {
                IdRef | IdScope | IdMemorySemantics => (0, 1),
                ImageOperands | TensorOperands => (1, end - next - 1),
                TensorAddressingOperands => (1, word.count_ones() as usize),
                MemoryAccess => memory_operands(word)?,
                LiteralString => (inst.rest(next).iter().position(|word| word >> 24 == 0)? + 1, 0),
                PairIdRefIdRef | PairIdRefLiteralInteger | PairLiteralIntegerIdRef => return None,
                _ => (1, 0),
            };
            let first = next + literals;
            next = first + id_count;
            ids.extend((first..next.min(end)).map(|position| position as u16));
            if operand.quantifier != OperandQuantifier::ZeroOrMore {
                break;
            }
        }
    }
    (next == end).then_some(ids)
}

/// How many literals, itself included, and how many ids a mask of memory operands stands for.
fn memory_operands(mask: u32) -> Option<(usize, usize)> {
    let mask = MemoryAccess::from_bits(mask)?;
    let alone =
        MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
    let ids = (mask - alone - MemoryAccess::ALIGNED).bits().count_ones();
    Some((1 + usize::from(mask.contains(MemoryAccess::ALIGNED)), ids as usize))
}
