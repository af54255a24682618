//! Types, and the layout in bytes that addresses are given.
//!
//! Offsets and strides are the declared ones, and otherwise those of a packed layout. A logical
//! pointer sees an object through one type only, so any layout without overlap tells the truth.

use chrec_ir::{FloatType, Type};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::{Module, Qualifiers};
use crate::Id;
use crate::binary::Instruction;

/// Larger objects count as being of unknown size, so that no offset can overflow.
const MAX_SIZE: u64 = 1 << 40;

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Float(Option<FloatType>),
    /// A vector, a matrix or an array.
    Sequence {
        element: Id,
        length: Option<u64>,
        stride: Option<u64>,
    },
    /// The type and the offset of each member.
    Struct(Vec<(Id, Option<u64>)>),
    Pointer {
        class: Option<StorageClass>,
        pointee: Id,
    },
    /// Void, a handle such as an image, or a type of some extension.
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct TypeInfo {
    pub(crate) shape: Shape,
    pub(crate) size: Option<u64>,
    /// Its values may pass through phis, and may be undefined.
    pub(crate) is_plain: bool,
    /// The type itself, or the innermost element of an array.
    pub(crate) core: Id,
    /// What the decorations of its members say about the whole.
    pub(crate) qualifiers: Qualifiers,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Types {
    all: FxHashMap<Id, TypeInfo>,
    pub(crate) floats: Vec<(Type, FloatType)>,
}

static OTHER: TypeInfo = TypeInfo {
    shape: Shape::Other,
    size: None,
    is_plain: false,
    core: 0,
    qualifiers: Qualifiers {
        non_writable: false,
        restrict: false,
        aliased: false,
        volatile: false,
    },
};

impl Types {
    pub(super) fn insert(&mut self, id: Id, info: TypeInfo) {
        if let Shape::Float(Some(format)) = info.shape {
            self.floats.push((Type::Opaque(id), format));
        }
        self.all.insert(id, info);
    }

    pub(crate) fn get(&self, id: Id) -> &TypeInfo {
        self.all.get(&id).unwrap_or(&OTHER)
    }

    pub(crate) fn shape(&self, id: Id) -> &Shape {
        &self.get(id).shape
    }

    /// The storage class and the pointee of a pointer type.
    pub(crate) fn pointer(&self, id: Id) -> Option<(Option<StorageClass>, Id)> {
        match *self.shape(id) {
            Shape::Pointer { class, pointee } => Some((class, pointee)),
            _ => None,
        }
    }
}

impl Module {
    /// Our type for one of the module's. Integers that it may only load and store are opaque.
    pub(crate) fn ir_type(&self, id: Id) -> Type {
        let info = self.types.get(id);
        match info.shape {
            Shape::Bool => Type::BOOL,
            Shape::Int { bits, .. } if info.is_plain => Type::Int(bits),
            Shape::Pointer { class, .. } => {
                Type::Ptr { bits: 64, space: class.map_or(u32::MAX, |class| class as u32) }
            }
            _ => Type::Opaque(id),
        }
    }

    /// Describes the type that an instruction declares, from those declared before it.
    pub(super) fn describe_type(&self, inst: Instruction) -> Option<TypeInfo> {
        let (id, bits) = (inst.word(1), inst.word(2));
        let scalar = |shape, bits: u32, is_plain| {
            let size = Some(bits.div_ceil(8).into());
            TypeInfo { shape, size, is_plain, core: id, qualifiers: Qualifiers::default() }
        };
        Some(match inst.op()? {
            Op::TypeBool => scalar(Shape::Bool, 32, true),
            Op::TypeInt => {
                let shape = Shape::Int { bits, signed: inst.word(3) != 0 };
                scalar(shape, bits, bits > 1 && self.dialect.has_width(bits))
            }
            Op::TypeFloat => {
                // A further operand names an encoding other than IEEE 754's.
                let format = match inst.rest(3) {
                    [] => FloatType::ieee(bits),
                    [0] if bits == 16 => Some(FloatType::BFloat),
                    _ => None,
                };
                scalar(Shape::Float(format), bits, bits >= 32 || self.has(Capability::Float16))
            }
            Op::TypePointer | Op::TypeForwardPointer => {
                let class = StorageClass::from_u32(inst.word(2));
                let is_physical = class == Some(StorageClass::PhysicalStorageBuffer)
                    || self.has(Capability::Addresses);
                scalar(Shape::Pointer { class, pointee: inst.word(3) }, 64, is_physical)
            }
            Op::TypeVector | Op::TypeMatrix => {
                TypeInfo { core: id, ..self.describe_sequence(inst, Some(inst.word(3).into())) }
            }
            Op::TypeArray => self.describe_sequence(inst, self.integer(inst.word(3))),
            Op::TypeRuntimeArray => {
                TypeInfo { is_plain: false, ..self.describe_sequence(inst, None) }
            }
            Op::TypeStruct => self.describe_struct(inst),
            _ => return None,
        })
    }

    fn describe_sequence(&self, inst: Instruction, length: Option<u64>) -> TypeInfo {
        let element = inst.word(2);
        let TypeInfo { size, is_plain, core, qualifiers, .. } = *self.types.get(element);
        let declared = self.decoration(inst.word(1), Decoration::ArrayStride);
        let stride = declared.map(|decoration| decoration.word(3).into()).or(size);
        let size = stride.zip(length).and_then(|(stride, length)| stride.checked_mul(length));
        let size = size.filter(|&size| size <= MAX_SIZE);
        TypeInfo {
            shape: Shape::Sequence { element, length, stride },
            size,
            is_plain,
            core,
            qualifiers,
        }
    }

    fn describe_struct(&self, inst: Instruction) -> TypeInfo {
        let (id, mut members) = (inst.word(1), Vec::new());
        let (mut size, mut is_plain, mut qualifiers) = (Some(0), true, None);
        // Transform feedback gives offsets to some members only, which may collide with packed ones.
        let is_laid_out = (0..inst.rest(2).len() as u32)
            .all(|index| self.annotations.member(id, index).offset.is_some());
        for (index, &ty) in (0..).zip(inst.rest(2)) {
            let (info, member) = (self.types.get(ty), self.annotations.member(id, index));
            let offset = member.offset.filter(|_| is_laid_out).map(u64::from).or(size);
            let end = offset.zip(info.size).map(|(offset, size)| offset + size);
            size = size.zip(end).map(|(size, end)| end.max(size)).filter(|&size| size <= MAX_SIZE);
            is_plain &= info.is_plain;
            let own = member.qualifiers.union(info.qualifiers);
            qualifiers = Some(qualifiers.map_or(own, |others| own.beside(others)));
            members.push((ty, offset));
        }
        let qualifiers = qualifiers.unwrap_or_default();
        TypeInfo { shape: Shape::Struct(members), size, is_plain, core: id, qualifiers }
    }
}
