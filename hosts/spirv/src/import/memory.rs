//! Variables, access chains, loads and stores, and what storage classes say about them.

use chrec_ir::{Access, AliasRules, AliasScope, AliasTag, Behavior, Effects, Inst, Object};
use chrec_ir::{Promises, Value};
use rspirv::spirv::{Capability, Decoration, MemoryAccess, StorageClass};
use smallvec::SmallVec;

use super::effects::TIED;
use super::reader::{Positions, Reader};
use crate::annotations::{Annotation, Fate, ordering};
use crate::binary::Instruction;
use crate::module::{Qualifiers, Shape};
use crate::{Error, Id, Module};

/// Who may change some memory while the function runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Writers {
    Nobody,
    /// This invocation; others only across a barrier, and through another variable.
    Own,
    /// Other invocations too.
    Others,
    /// Anyone, and they watch what this invocation stores.
    Watchers,
}

/// What is known about the memory behind a pointer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    writers: Writers,
    /// It is sure to exist, so a load from it is defined wherever it stands.
    exists: bool,
    /// It is an array of buffers, which may be bound to overlapping memory.
    elements_overlap: bool,
}

/// Tags name kinds of storage, and different kinds never overlap.
#[derive(Debug)]
pub(super) struct StorageRules;

impl AliasRules for StorageRules {
    fn are_disjoint(&self, a: AliasTag, b: AliasTag, _renewed: &[AliasScope]) -> bool {
        a != b
    }
}

fn tag(class: Option<StorageClass>) -> Option<AliasTag> {
    use StorageClass::*;
    Some(AliasTag(match class? {
        // An image may be a view of a buffer.
        Uniform | StorageBuffer | PhysicalStorageBuffer | CrossWorkgroup | Image => {
            StorageBuffer as u32
        }
        own @ (Function | Private | Workgroup | Input | Output | PushConstant) => own as u32,
        _ => return None,
    }))
}

impl Module {
    /// What the type of a pointer says about its memory, together with its decorations.
    fn place(&self, pointer: Id, qualifiers: Qualifiers) -> Place {
        use StorageClass::*;
        let writers = match self.class_of(pointer) {
            _ if qualifiers.volatile => Writers::Watchers,
            Some(Input | UniformConstant | PushConstant) => Writers::Nobody,
            Some(Function | Private) => Writers::Own,
            _ if qualifiers.non_writable && qualifiers.restrict => Writers::Nobody,
            _ if qualifiers.non_writable => Writers::Own,
            _ => Writers::Others,
        };
        Place { writers, exists: false, elements_overlap: false }
    }

    /// The place of a pointer that a function defines, given the pointer's own decorations.
    fn decorated(&self, pointer: Id, place: Place) -> Place {
        match self.has_fate(pointer, Fate::Volatile) || self.has_fate(pointer, Fate::Unknown) {
            true => Place { writers: Writers::Watchers, ..place },
            false => place,
        }
    }

    /// A global variable's place, and the object that it is if no other variable overlaps it.
    pub(super) fn describe_global(&self, variable: Instruction) -> (Place, Option<Object>) {
        use StorageClass::*;
        let id = variable.word(2);
        let (class, pointee) = self.types.pointer(variable.word(1)).unwrap_or_default();
        let info = self.types.get(pointee);
        let mut qualifiers = self.qualifiers(id).union(info.qualifiers);
        let is_block = self.is_decorated(info.core, Decoration::Block);
        if class == Some(Uniform) && is_block {
            (qualifiers.non_writable, qualifiers.restrict) = (true, !qualifiers.aliased);
        }
        let is_bound = matches!(class, Some(Uniform | StorageBuffer | UniformConstant));
        let is_array_of_bindings = is_bound && info.core != pointee && info.core != 0;
        let mut place = self.place(id, qualifiers);
        // A descriptor need be bound only if it is used, and only as far as it is used. Nothing in
        // the module tells, so only storage that the pipeline itself provides is sure to exist.
        place.exists = match class {
            Some(Private | Workgroup | CrossWorkgroup | Input | Output | PushConstant) => true,
            Some(UniformConstant) => self.has(Capability::Kernel),
            _ => false,
        };
        place.elements_overlap = is_array_of_bindings && place.writers != Writers::Nobody;
        let is_distinct = match class {
            _ if place.writers == Writers::Nobody => true,
            // GLSL lets buffers overlap, and glslang does not decorate them as aliased.
            Some(Uniform | StorageBuffer) => qualifiers.restrict,
            Some(Workgroup) => !is_block && !qualifiers.aliased,
            Some(Private | Input | Output) => !qualifiers.aliased,
            _ => false,
        };
        let mut object = Object::default();
        object.size = info.size.filter(|_| place.exists).unwrap_or(0);
        object.constant = place.writers == Writers::Nobody;
        (place, is_distinct.then_some(object))
    }
}

impl Reader<'_> {
    /// A pointer parameter is the only way to its object if every caller passes its own variables.
    pub(super) fn describe_parameter(&mut self, inst: Instruction, value: Value) {
        let module = self.module;
        let Some((class, pointee)) = module.types.pointer(inst.word(1)) else { return };
        let info = module.types.get(pointee);
        // `Restrict` speaks for this call only, and other invocations may write from elsewhere.
        let qualifiers = module.qualifiers(inst.word(2)).union(info.qualifiers);
        let mut place = module.place(inst.word(2), Qualifiers { restrict: false, ..qualifiers });
        place.elements_overlap = info.core != pointee
            && matches!(class, Some(StorageClass::Uniform | StorageClass::StorageBuffer));
        if class == Some(StorageClass::Function)
            && !module.loosely_called.contains(&self.source.definition.id())
            && !module.has_variable_pointers()
        {
            let mut promises = Promises::default();
            promises.no_alias = true;
            promises.dereferenceable = info.size.unwrap_or(0);
            self.func.set_promises(value, promises);
            place.exists = true;
        }
        self.places.insert(value, place);
    }

    pub(super) fn read_variable(&mut self, inst: Instruction) -> Result<(), Error> {
        let module = self.module;
        let Some((Some(StorageClass::Function), pointee)) = module.types.pointer(inst.word(1))
        else {
            return Err(inst.error("in a function needs a pointer to function storage"));
        };
        if self.block != self.func.entry() {
            return Err(inst.error("is not in the first block"));
        }
        let info = module.types.get(pointee);
        let place =
            module.place(inst.word(2), module.qualifiers(inst.word(2)).union(info.qualifiers));
        let place = Place { exists: true, ..module.decorated(inst.word(2), place) };
        let slot = if info.is_plain {
            let mut extent = Access::default();
            extent.size = info.size;
            let slot = self.build().stack_slot(module.ir_type(inst.word(1)), extent);
            self.record_value(inst, slot, &[]);
            slot
        } else {
            // Its contents may not pass through a phi, so it must not look promotable.
            let effects = Effects::PURE.with(TIED);
            let made = self.build().opaque(&[], &[module.ir_type(inst.word(1))], effects);
            self.record(inst, made, &[]);
            self.func.result(made)
        };
        self.places.insert(slot, place);
        if inst.word(4) != 0 {
            let (initial, (access, _)) = (self.operand(inst, 4)?, self.access(inst, 2)?);
            self.build().store(slot, initial, access);
        }
        Ok(())
    }

    pub(super) fn read_load(&mut self, inst: Instruction) -> Result<(), Error> {
        let address = self.operand(inst, 3)?;
        let (mut access, place) = self.access(inst, 3)?;
        self.check_pointee(inst, inst.word(3), inst.word(1))?;
        access.align = alignment(inst, 4);
        let ordering = ordering(Annotation::MemoryOperand, inst.word(4));
        access.immutable = place.writers == Writers::Nobody && ordering.is_empty();
        let ty = self.module.ir_type(inst.word(1));
        let value = self.build().load(ty, address, access);
        let made = self.record_value(inst, value, &[3]);
        let mut effects = self.func.effects(made);
        // An alignment is promised only of the runs that the load has.
        let is_total = place.exists && access.align <= 1;
        effects.behavior = effects.behavior - Behavior::MAY_BE_UNDEFINED.when(is_total);
        let may_change = matches!(place.writers, Writers::Others | Writers::Watchers);
        self.func.set_effects(made, effects.with(ordering | Behavior::ORDERED.when(may_change)));
        Ok(())
    }

    pub(super) fn read_store(&mut self, inst: Instruction) -> Result<(), Error> {
        let (address, value) = (self.operand(inst, 1)?, self.operand(inst, 2)?);
        let (mut access, place) = self.access(inst, 1)?;
        self.check_pointee(inst, inst.word(1), self.module.type_of(inst.word(2)))?;
        access.align = alignment(inst, 3);
        let made = self.build().store(address, value, access);
        self.record(inst, made, &[1, 2]);
        self.restrain(made, Behavior::ORDERED.when(place.writers == Writers::Watchers));
        self.restrain(made, ordering(Annotation::MemoryOperand, inst.word(3)));
        // To keep the memory in a register would take a phi, which not every type may pass.
        let is_plain = self.module.types.get(self.module.type_of(inst.word(2))).is_plain;
        self.restrain(made, Behavior::PINNED.when(!is_plain));
        Ok(())
    }

    /// Tells the kind of storage that an atomic or an image instruction touches.
    pub(super) fn tag_opaque_access(&mut self, inst: Instruction, made: Inst) {
        let mut access = Access::default();
        access.tag = tag(self.module.accessed_class(inst));
        if access.tag.is_some() {
            self.func.set_access(made, access);
        }
    }

    /// Makes a pointer add whose operands are the indices into arrays, vectors and matrices.
    pub(super) fn read_access_chain(&mut self, inst: Instruction) -> Result<(), Error> {
        let (base, types) = (self.operand(inst, 3)?, &self.module.types);
        let (mut ty, mut place) =
            (self.pointee(inst, inst.word(3))?.1, self.place(inst.word(3), base));
        let (mut offset, mut in_bounds) = (Some(0), true);
        let (mut indices, mut positions) = (SmallVec::<[_; 4]>::new(), Positions::from_slice(&[3]));
        for position in 4..inst.words.len() {
            let known = self.module.integer(inst.word(position));
            match *types.shape(ty) {
                Shape::Struct(ref members) => {
                    let Some(&member) = known.and_then(|index| members.get(index as usize)) else {
                        return Err(inst.error("names no member of its structure"));
                    };
                    (ty, offset) = (member.0, offset.zip(member.1).map(|(a, b)| a + b));
                }
                Shape::Sequence { element, length, stride } => {
                    let index = self.operand(inst, position)?;
                    offset = offset.filter(|_| stride.is_some() && self.func.ty(index).is_int());
                    in_bounds &= known.zip(length).is_some_and(|(index, length)| index < length);
                    indices.push((index, stride.unwrap_or(0) as i64));
                    positions.push(position as u16);
                    ty = element;
                }
                _ => (offset, in_bounds) = (None, false),
            }
        }
        let made = match offset.filter(|_| !place.elements_overlap) {
            Some(offset) => {
                let address = self.build().ptr_add(base, offset as i64, &indices);
                self.record_value(inst, address, &positions)
            }
            None => self.read_opaque(inst)?,
        };
        // An index out of bounds is undefined behaviour even if nothing is accessed.
        self.restrain(made, Behavior::MAY_BE_UNDEFINED.when(!in_bounds));
        place.exists &= in_bounds;
        place.elements_overlap &= indices.is_empty();
        self.places.insert(self.func.result(made), self.module.decorated(inst.word(2), place));
        Ok(())
    }

    pub(super) fn restrain(&mut self, inst: Inst, behavior: Behavior) {
        self.func.set_effects(inst, self.func.effects(inst).with(behavior));
    }

    /// The place of a pointer. One that may come from anywhere may come from coherent memory.
    fn place(&self, id: Id, pointer: Value) -> Place {
        self.places.get(&pointer).copied().unwrap_or_else(|| {
            let place = self.module.decorated(id, self.module.place(id, Qualifiers::default()));
            let writers =
                if place.writers == Writers::Own { Writers::Own } else { Writers::Watchers };
            Place { writers, ..place }
        })
    }

    /// Describes an access through the pointer at a position.
    fn access(&mut self, inst: Instruction, position: usize) -> Result<(Access, Place), Error> {
        let (id, pointer) = (inst.word(position), self.operand(inst, position)?);
        let (class, pointee) = self.pointee(inst, id)?;
        let (mut access, place) = (Access::default(), self.place(id, pointer));
        access.size = self.module.types.get(pointee).size;
        access.tag = tag(class);
        Ok((access, place))
    }

    fn pointee(&self, inst: Instruction, pointer: Id) -> Result<(Option<StorageClass>, Id), Error> {
        let ty = self.module.type_of(pointer);
        self.module.types.pointer(ty).ok_or_else(|| {
            let error = inst.error(format!("takes %{pointer}, which is no typed pointer"));
            match self.module.types.shape(ty) {
                Shape::Other => Error::unsupported(inst.offset, error.message()),
                _ => error,
            }
        })
    }

    fn check_pointee(&self, inst: Instruction, pointer: Id, ty: Id) -> Result<(), Error> {
        if self.pointee(inst, pointer)?.1 == ty {
            return Ok(());
        }
        Err(inst.error(format!("moves a value of another type than %{pointer} points to")))
    }
}

/// The alignment that the memory operands at a position promise.
fn alignment(inst: Instruction, position: usize) -> u64 {
    let is_given = inst.word(position) & MemoryAccess::ALIGNED.bits() != 0;
    if is_given { inst.word(position + 1).into() } else { 1 }
}
