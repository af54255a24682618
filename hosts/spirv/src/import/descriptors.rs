//! Keeps the uses of a descriptor that may have been picked at run time where they stand.
//!
//! The invocations that use it together must agree on its index. Code may arrange for that by
//! control flow, so they need not agree before a loop or after it.

use chrec_ir::{Inst, Value};
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::effects::COLLECTIVE;
use super::reader::Reader;
use crate::binary::Instruction;
use crate::module::Shape;
use crate::{Id, Module};

impl Module {
    /// Whether the type is that of an image, a sampler or both.
    pub(crate) fn is_handle(&self, ty: Id) -> bool {
        let op = self.def(ty).and_then(Instruction::op);
        matches!(op, Some(Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage))
    }

    /// Whether this loads a handle from a variable of the shader's own, which may hold any.
    fn loads_stored_handle(&self, inst: Instruction) -> bool {
        inst.is(Op::Load)
            && self.is_handle(inst.word(1))
            && self.class_of(inst.word(3)) != Some(StorageClass::UniformConstant)
    }

    /// Whether this is an access chain into an array of descriptors, by indices that may vary.
    fn picks_descriptor(&self, inst: Instruction) -> bool {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        if !inst.is(Op::AccessChain) && !inst.is(Op::InBoundsAccessChain) {
            return false;
        }
        let Some((Some(Uniform | StorageBuffer | UniformConstant), mut ty)) =
            self.types.pointer(self.type_of(inst.word(3)))
        else {
            return false;
        };
        let core = self.types.get(ty).core;
        let is_descriptor = matches!(self.types.shape(core), Shape::Other)
            || self.is_decorated(core, Decoration::Block)
            || self.is_decorated(core, Decoration::BufferBlock);
        let mut indices = inst.rest(4).iter();
        while is_descriptor
            && let (&Shape::Sequence { element, .. }, Some(&index)) =
                (self.types.shape(ty), indices.next())
        {
            if self.global(index).is_none() {
                return true;
            }
            ty = element;
        }
        false
    }
}

impl Reader<'_> {
    /// The caller may have picked an image or a sampler that it passes.
    pub(super) fn note_passed_descriptor(&mut self, parameter: Instruction, value: Value) {
        let types = &self.module.types;
        let ty = types.pointer(parameter.word(1)).map_or(parameter.word(1), |(_, ty)| ty);
        if self.module.is_handle(ty) || self.module.is_handle(types.get(ty).core) {
            self.picked.insert(value);
        }
    }

    /// Pins an instruction that picks a descriptor or uses a picked one.
    pub(super) fn pin_picked_descriptor(&mut self, inst: Instruction, made: Inst) {
        let uses_one = self.func.operands(made).iter().any(|value| self.picked.contains(value));
        if uses_one || self.module.picks_descriptor(inst) || self.module.loads_stored_handle(inst) {
            self.restrain(made, COLLECTIVE.behavior);
            let shape = inst.result_type().map(|ty| self.module.types.shape(ty));
            if matches!(shape, Some(Shape::Pointer { .. } | Shape::Other)) {
                self.picked.extend(self.func.results(made));
            }
        }
    }
}
