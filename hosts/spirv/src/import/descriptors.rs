//! Keeps the uses of a descriptor that was picked at run time where they stand.
//!
//! The invocations that use it together must agree on its index. Code may arrange for that by
//! control flow, so they need not agree before a loop or after it.

use chrec_ir::Inst;
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::effects::COLLECTIVE;
use super::reader::Reader;
use crate::Module;
use crate::binary::Instruction;
use crate::module::Shape;

impl Module {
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
    /// Pins an instruction that picks a descriptor or uses a picked one.
    pub(super) fn pin_picked_descriptor(&mut self, inst: Instruction, made: Inst) {
        let uses_one = self.func.operands(made).iter().any(|value| self.picked.contains(value));
        if uses_one || self.module.picks_descriptor(inst) {
            self.restrain(made, COLLECTIVE.behavior);
            let shape = inst.result_type().map(|ty| self.module.types.shape(ty));
            if matches!(shape, Some(Shape::Pointer { .. } | Shape::Other)) {
                self.picked.extend(self.func.results(made));
            }
        }
    }
}
