//! Writes instructions of the original with their present operands.

use chrec_ir::{Inst, Opcode, Type};
use rspirv::spirv::{MemoryAccess, Op, StorageClass};
use smallvec::SmallVec;

use super::body::Emitter;
use crate::WriteError;
use crate::import::Record;

impl Emitter<'_> {
    /// Its initialiser, if it had one, has become a store.
    pub(super) fn write_variable(&mut self, inst: Inst) -> Result<(), WriteError> {
        let result = self.values[self.func.result(inst)];
        self.define(Op::Variable, result, &[StorageClass::Function as u32]);
        self.decorate(inst)
    }

    pub(super) fn write_original(&mut self, inst: Inst, record: &Record) -> Result<(), WriteError> {
        let (func, original) = (self.func, self.source.original(record));
        // It must stand right before a branch of its loop, which passes know nothing of.
        if original.is(Op::LoopControlINTEL) {
            return Err(WriteError::inexpressible("an OpLoopControlINTEL in a rewritten function"));
        }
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
        if func.opcode(inst) == Opcode::Store && func.is_speculated(inst) {
            self.write_debug_after_late_store(inst, record);
        }
        Ok(())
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
}
