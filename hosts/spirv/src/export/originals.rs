//! Writes instructions of the original with their present operands, and their decorations.

use chrec_ir::{Flags, Inst, Opcode, Type, Value};
use rspirv::spirv::{Decoration, MemoryAccess, Op, StorageClass};
use smallvec::SmallVec;

use super::body::Emitter;
use crate::binary::push;
use crate::import::Record;
use crate::{Id, WriteError};

impl Emitter<'_> {
    pub(super) fn is_variable(&self, inst: Inst) -> bool {
        let record = self.source.record(self.func, inst);
        record.is_some_and(|record| self.source.original(record).is(Op::Variable))
    }

    /// Its initialiser, if it had one, has become a store.
    pub(super) fn write_variable(&mut self, inst: Inst) {
        let result = self.values[self.func.result(inst)];
        self.define(Op::Variable, result, &[StorageClass::Function as u32]);
        self.decorate(inst);
    }

    pub(super) fn write_original(&mut self, inst: Inst, record: &Record) -> Result<(), WriteError> {
        let (func, original) = (self.func, self.source.original(record));
        let mut words = SmallVec::<[u32; 8]>::from_slice(original.words);
        if let Some(result) = func.results(inst).next() {
            words[2] = self.values[result].id;
        }
        for (&value, position) in func.operands(inst).iter().zip(self.source.operand_words(record))
        {
            let (old, old_type) = (words[position], self.module.type_of(words[position]));
            let is_index = func.opcode(inst) == Opcode::PtrAdd && position > 3;
            let (id, ty) = match func.ty(value) {
                Type::BOOL if is_index => return Err(self.inexpressible(inst)),
                _ if is_index => self.typed(value, old_type).map(|index| (index.id, index.ty))?,
                _ => (self.id_as(value, old_type)?, old_type),
            };
            words[position] = self.keep_non_uniform(old, value, id, ty);
        }
        // An access that stands for several may promise less than its original.
        if matches!(func.opcode(inst), Opcode::Load | Opcode::Store)
            && let [mask, align, ..] = &mut words[if original.is(Op::Load) { 4 } else { 3 }..]
            && *mask & MemoryAccess::ALIGNED.bits() != 0
        {
            *align = func.access(inst).align as u32;
        }
        self.body.words.extend(words);
        Ok(())
    }

    /// Drivers look for `NonUniform` on an index, so one that stands for such an index gets it.
    fn keep_non_uniform(&mut self, old: Id, value: Value, id: Id, ty: Id) -> Id {
        if id == old
            || !self.func.ty(value).is_int()
            || self.func.as_const(value).is_some()
            || !self.module.is_decorated(old, Decoration::NonUniform)
        {
            return id;
        }
        let copy = self.compute(Op::CopyObject, ty, &[id]);
        push(&mut self.body.decorations, Op::Decorate, &[copy, Decoration::NonUniform as u32]);
        copy
    }

    /// A load or a store that a pass made.
    pub(super) fn write_new_access(&mut self, inst: Inst) -> Result<(), WriteError> {
        let (func, address) = (self.func, self.func.operands(inst)[0]);
        let pointee = self.pointee(address).ok_or_else(|| self.inexpressible(inst))?;
        let mut operands = vec![self.typed(address, 0)?.id];
        if let Some(&stored) = func.operands(inst).get(1) {
            operands.push(self.id_as(stored, pointee)?);
        }
        if matches!(func.ty(address), Type::Ptr { space, .. } if space == StorageClass::PhysicalStorageBuffer as u32)
        {
            operands.extend([MemoryAccess::ALIGNED.bits(), func.access(inst).align as u32]);
        }
        match func.results(inst).next() {
            None => self.emit(Op::Store, &operands),
            Some(result) if self.module.ir_type(pointee) == func.ty(result) => {
                self.define(Op::Load, self.values[result], &operands);
            }
            Some(_) => return Err(self.inexpressible(inst)),
        }
        Ok(())
    }

    /// Gives an instruction those decorations of its original that are still true.
    pub(super) fn decorate(&mut self, inst: Inst) {
        let (func, module) = (self.func, self.module);
        let Some((record, result)) = self.source.record(func, inst).zip(func.results(inst).next())
        else {
            return;
        };
        let is_at_home = func.block_of(inst) == record.home && !func.is_speculated(inst);
        for decoration in module.decorations(self.source.original(record).word(2)) {
            let promises = |flag| {
                !record.is_modelled
                    || (func.flags(inst).contains(flag)
                        && is_at_home
                        && self.computes_as_before(inst, record))
            };
            let holds = match Decoration::from_u32(decoration.word(2)) {
                // Passes take the result to have all its bits.
                Some(Decoration::RelaxedPrecision) => !record.is_modelled,
                // Our flags make poison, which may go unused, but these make undefined behaviour.
                Some(Decoration::NoSignedWrap) => promises(Flags::NSW),
                Some(Decoration::NoUnsignedWrap) => promises(Flags::NUW),
                Some(Decoration::Uniform | Decoration::UniformId) => is_at_home,
                _ => true,
            };
            if holds {
                self.body.decorations.extend([decoration.word(0), self.values[result].id]);
                self.body.decorations.extend_from_slice(decoration.rest(2));
            }
        }
    }

    /// Whether each operand is the original's, or has taken the place of it.
    fn computes_as_before(&self, inst: Inst, record: &Record) -> bool {
        let original = self.source.original(record);
        let old = self.source.operand_words(record).map(|position| original.word(position));
        let operands = self.func.operands(inst);
        // A negation has its one operand last.
        let skipped = usize::from(original.is(Op::SNegate));
        old.zip(&operands[skipped..])
            .all(|(id, &operand)| self.source.value(self.func, id) == Some(operand))
    }
}
