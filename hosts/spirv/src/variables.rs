//! Reads the variables of a shader from `OpName`, and from debug instructions if there are any.
//!
//! Types come from the module's own, whose layout is the one that addresses were imported with.

use std::borrow::Cow;

use chrec_ir::{
    DebugKind, DebugRecord, Function, Holding, Location, Member, Opcode, Origin, SourceType,
    SourceVariable, TypeId, TypeShape, Value, Variables,
};
use rspirv::spirv::{Capability, NonsemanticShaderDebuginfo100Op as DebugOp, Op, StorageClass};

use crate::binary::{Instruction, MAX_BOUND};
use crate::debug::{INDICES_WORD, Note, SUBJECT_WORD, Setting, VARIABLE_WORD};
use crate::module::Shape;
use crate::{Id, Module, Source};

/// A record that [`Source::track_names`] adds has this plus the variable's id for its origin. No
/// module has that many notes, so the writer passes over it.
const TRACKED: u32 = u32::MAX - 1 - MAX_BOUND;

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// Bad debug instructions may say that a call was inlined into itself.
const MAX_INLINED_CALLS: usize = 256;

impl Source<'_> {
    /// Gives a debug record to each variable of the function that has an `OpName` and no debug
    /// instruction. Its values can then be told by [`Variables`] after it has been promoted. The
    /// records change nothing that is written.
    pub fn track_names(&self, func: &mut Function) {
        if !self.serves(func) {
            return;
        }
        let slots = func.insts(func.entry()).filter(|&it| func.opcode(it) == Opcode::StackSlot);
        let slots: Vec<Value> = slots.map(|slot| func.result(slot)).collect();
        for slot in slots {
            if let Some(id) = self.value_id(slot)
                && self.module.given_name(id).is_some()
                && !self.homes.contains_key(&id)
            {
                let record =
                    DebugRecord::new(Origin::from_u32(TRACKED + id), DebugKind::Home, [slot]);
                func.add_debug_record(func.terminator(func.entry()), record);
            }
        }
    }

    fn described(&self, record: &DebugRecord) -> Option<SourceVariable> {
        let module = self.module;
        let (offset, settings, is_home) = match *self.notes.get(record.origin)? {
            Note::Home(offset, settings) => (offset, settings, true),
            Note::Statement(offset, settings) => (offset, settings, false),
            Note::Store(..) | Note::Load(_) => return None,
        };
        let inst = module.at(offset);
        let local = module.debug_def(inst.word(VARIABLE_WORD), DebugOp::DebugLocalVariable)?;
        let mut variable = SourceVariable::default();
        variable.name = module.string(local.word(5)).filter(|name| !name.is_empty())?;
        let file = module.def(local.word(7)).and_then(|source| module.string(source.word(5)));
        let place = file.zip(module.debug_number(local, 8));
        variable.location = place.map(|(file, line)| Location::new(file, line as u32, 0));
        variable.inlined_calls = module.inlined_calls(settings[Setting::Scope as usize]);

        // A value may have lost its variable's signedness to the optimiser.
        let subject = module.type_of(inst.word(SUBJECT_WORD));
        let ty = match module.debug_def(local.word(6), DebugOp::DebugTypeBasic) {
            Some(_) => local.word(6),
            None if is_home => module.types.pointer(subject)?.1,
            None => subject,
        };
        variable.ty = Some(TypeId(ty.into()));
        // A `DebugValue` is a home by its one operation, which reads the address.
        let reads = usize::from(is_home && module.debug_op(inst) == Some(DebugOp::DebugValue));
        if module.operations(inst).len() == reads && inst.rest(INDICES_WORD).is_empty() {
            variable.holding = holding(record.kind);
        }
        Some(variable)
    }
}

fn holding(kind: DebugKind) -> Holding {
    match kind {
        DebugKind::Home => Holding::Address,
        DebugKind::Value => Holding::Bits,
        _ => Holding::Other,
    }
}

impl Variables for Source<'_> {
    fn name(&self, record: &DebugRecord) -> Option<Cow<'_, str>> {
        self.variable(record).map(|variable| variable.name.into())
    }

    fn variable(&self, record: &DebugRecord) -> Option<SourceVariable> {
        let Some(id) = record.origin.as_u32().checked_sub(TRACKED) else {
            return self.described(record);
        };
        let mut variable = self.module.named_variable(id)?;
        variable.holding = holding(record.kind);
        Some(variable)
    }

    fn declared(&self, func: &Function, value: Value) -> Option<SourceVariable> {
        let (module, id) = (self.module, self.host_value(func, value)?);
        module.named_variable(id).or_else(|| module.query(module.def(id)?))
    }

    fn source_type(&self, TypeId(id): TypeId) -> Option<SourceType> {
        let (module, id) = (self.module, Id::try_from(id).ok()?);
        if let Some(basic) = module.debug_def(id, DebugOp::DebugTypeBasic) {
            let shape = match module.debug_number(basic, 7)? {
                4 | 5 => TypeShape::Integer { is_signed: true },
                2 | 6 | 7 => TypeShape::Integer { is_signed: false },
                _ => TypeShape::Scalar,
            };
            return Some(SourceType::new(module.integer(basic.word(6)).map(|it| it / 8), shape));
        }
        let member =
            |name: &str, offset, ty: Id| Member::new(name.into(), offset, TypeId(ty.into()));
        let shape = match *module.types.shape(id) {
            // A kernel's integers have no sign.
            Shape::Int { signed, .. } if !module.has(Capability::Kernel) => {
                TypeShape::Integer { is_signed: signed }
            }
            Shape::Bool => TypeShape::Integer { is_signed: false },
            Shape::Sequence { element, length: Some(length @ ..=4), stride: Some(stride) }
                if module.def(id)?.is(Op::TypeVector) =>
            {
                let components = (0..length).zip(COMPONENTS);
                TypeShape::Record(
                    components.map(|(n, it)| member(it, n * stride, element)).collect(),
                )
            }
            Shape::Sequence { element, stride, .. } => {
                TypeShape::Array { element: TypeId(element.into()), stride: stride? }
            }
            Shape::Struct(ref members) => {
                let named = (0..).zip(members).filter_map(|(index, &(ty, offset))| {
                    Some(member(&module.member_name(id, index)?, offset?, ty))
                });
                TypeShape::Record(named.collect())
            }
            _ => TypeShape::Scalar,
        };
        Some(SourceType::new(module.types.get(id).size, shape))
    }
}

impl Module {
    /// What has an `OpName`. A variable or a parameter that is a pointer is the address of what it names.
    fn named_variable(&self, id: Id) -> Option<SourceVariable> {
        let (def, mut variable) = (self.def(id)?, SourceVariable::default());
        let pointee = self.types.pointer(self.type_of(id)).map(|(_, pointee)| pointee);
        let is_home = def.is(Op::Variable)
            || (def.is(Op::FunctionParameter) && !self.has(Capability::Addresses));
        let (ty, holding) = match pointee {
            Some(pointee) if is_home => (pointee, Holding::Address),
            // Other compilers than glslang name their temporaries too.
            _ if def.is(Op::FunctionParameter) || self.global(id).is_some() => {
                (self.type_of(id), Holding::Bits)
            }
            _ => return None,
        };
        variable.name = self.given_name(id)?;
        (variable.ty, variable.holding) = (Some(TypeId(ty.into())), holding);
        Some(variable)
    }

    /// What GLSL writes as one operand, but is no load: `data.length()`, or a component of a vector
    /// that has been loaded whole.
    fn query(&self, def: Instruction) -> Option<SourceVariable> {
        let mut variable = SourceVariable::default();
        let (whole, part) = match (def.op()?, def.rest(3)) {
            (Op::ArrayLength, &[block, index]) => {
                let structure = self.types.pointer(self.type_of(block))?.1;
                (block, format!("{}.length()", self.member_name(structure, index)?))
            }
            (Op::CompositeExtract, &[vector, index]) => {
                let load = self.def(vector).filter(|def| def.is(Op::Load))?;
                self.def(self.type_of(vector)).filter(|ty| ty.is(Op::TypeVector))?;
                let is_fixed = self.class_of(load.word(3))? == StorageClass::Input;
                (load.word(3), (*COMPONENTS.get(index as usize).filter(|_| is_fixed)?).to_owned())
            }
            _ => return None,
        };
        variable.name = match self.named_variable(whole)?.name {
            name if name.is_empty() => part,
            name => format!("{name}.{part}"),
        };
        // A length is unsigned here but signed in GLSL, so its type is not told.
        variable.ty = (!def.is(Op::ArrayLength)).then_some(TypeId(def.word(1).into()));
        variable.holding = Holding::Bits;
        Some(variable)
    }

    fn debug_def(&self, id: Id, op: DebugOp) -> Option<Instruction<'_>> {
        self.def(id).filter(|&def| self.debug_op(def) == Some(op))
    }

    fn string(&self, id: Id) -> Option<String> {
        self.def(id).filter(|def| def.is(Op::String)).map(|def| def.string(2))
    }

    /// How many calls were inlined to make the `DebugScope` at an offset.
    fn inlined_calls(&self, scope: u32) -> u32 {
        let call = |id| self.debug_def(id, DebugOp::DebugInlinedAt);
        let first = (scope != 0).then(|| call(self.at(scope as usize).word(6))).flatten();
        std::iter::successors(first, |it| call(it.word(7))).take(MAX_INLINED_CALLS).count() as u32
    }
}
