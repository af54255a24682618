//! A module as it was read: its words, and an index of what they declare.

mod decorations;
mod scan;
mod types;

use std::ops::Range;
use std::sync::OnceLock;

use chrec_ir::Dialect;
use rspirv::grammar::{ExtInstOp, InstructionTable, ext_inst_table};
use rspirv::spirv::{Capability, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use decorations::{Annotations, Qualifiers};
pub(crate) use types::{Shape, Types};

use crate::annotations::{Annotation, Fate, bits};
use crate::binary::{ByteOrder, HEADER_WORDS, Instruction, VERSION_WORD};
use crate::{Error, Id};

/// A binary SPIR-V module.
///
/// It is never changed: [`import`](Self::import) gives a function to work on, and a
/// [`Writer`](crate::Writer) makes a new binary. It may be shared between threads.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) words: Vec<u32>,
    pub(crate) byte_order: ByteOrder,
    pub(crate) annotations: Annotations,
    pub(crate) types: Types,
    pub(crate) sections: Sections,
    pub(crate) dialect: Dialect,
    /// The functions that can be given one object twice, or one that is no variable of the caller.
    pub(crate) loosely_called: FxHashSet<Id>,
    /// Every function is marked `OptNone`, as in a build that was left for others to optimise.
    pub(crate) is_unoptimized: bool,
    /// Where each id is defined, or 0.
    offsets: Vec<u32>,
    capabilities: FxHashSet<u32>,
    sets: FxHashMap<Id, InstructionSet>,
    definitions: Vec<Definition>,
    /// Where each `OpMemberName` stands. Only reports ask.
    member_names: OnceLock<FxHashMap<(Id, u32), usize>>,
}

/// A function that has a body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    id: Id,
    name: String,
    may_have_cycle: bool,
    /// From `OpFunction` to just after `OpFunctionEnd`.
    pub(crate) words: Range<usize>,
    /// Where its first label stands.
    pub(crate) body: usize,
    /// The `OpLine` in force at its start, or 0.
    pub(crate) line: usize,
}

impl Definition {
    /// The result id of its `OpFunction`.
    pub fn id(&self) -> Id {
        self.id
    }

    /// Its `OpName`, or else its id in decimal.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it may hold a loop. If not, there is no need to import it.
    pub fn may_have_cycle(&self) -> bool {
        self.may_have_cycle
    }
}

/// The offsets at which new declarations of each kind go.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sections {
    pub(crate) imports_end: usize,
    pub(crate) annotations_end: usize,
    pub(crate) globals_end: usize,
}

/// What an `OpExtInstImport` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    Glsl,
    OpenCl,
    /// One of the sets of debug information, which number their instructions alike.
    Debug,
    /// Any other set whose operands are all ids.
    OnlyIds,
    Unknown,
}

impl InstructionSet {
    pub(crate) const GLSL_NAME: &str = "GLSL.std.450";
    const OPENCL_NAME: &str = "OpenCL.std";

    fn named(name: &str) -> Self {
        match name {
            Self::GLSL_NAME => Self::Glsl,
            Self::OPENCL_NAME => Self::OpenCl,
            "OpenCL.DebugInfo.100" | "DebugInfo" => Self::Debug,
            _ if name.starts_with("NonSemantic.Shader.DebugInfo") => Self::Debug,
            _ if name.starts_with("NonSemantic.") || name.starts_with("SPV_AMD_") => Self::OnlyIds,
            _ => Self::Unknown,
        }
    }

    /// The grammar of a set that has literals among its operands.
    pub(crate) fn grammar(self) -> Option<&'static InstructionTable<ExtInstOp>> {
        ext_inst_table(Self::OPENCL_NAME).filter(|_| self == Self::OpenCl)
    }
}

impl Module {
    /// Reads a module in either byte order. The bodies of functions are checked when they are
    /// [imported](Self::import).
    ///
    /// # Errors
    ///
    /// If the bytes are no module, are cut off, or define an id twice.
    ///
    /// ```
    /// # let bytes = include_bytes!("../tests/it/sum.spv");
    /// let module = chrec::spirv::Module::parse(bytes)?;
    /// assert_eq!(module.definitions()[0].name(), "main");
    ///
    /// let error = chrec::spirv::Module::parse(&bytes[..24]).unwrap_err();
    /// assert_eq!(error.to_string(), "word 5: OpCapability has 2 words, but the module ends after 1");
    /// # Ok::<(), chrec::spirv::Error>(())
    /// ```
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (byte_order, words) = ByteOrder::decode(bytes)?;
        scan::scan(words, byte_order)
    }

    /// The functions that have a body, in the order of the module.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }

    /// The first definition with this [name](Definition::name).
    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.name == name)
    }

    pub(crate) fn at(&self, offset: usize) -> Instruction<'_> {
        Instruction::at(&self.words, offset)
    }

    pub(crate) fn instructions(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = Instruction<'_>> {
        let from = move |offset| (offset < range.end).then(|| self.at(offset));
        std::iter::successors(from(range.start), move |inst| from(inst.end()))
    }

    /// The instruction whose result the id is.
    pub(crate) fn def(&self, id: Id) -> Option<Instruction<'_>> {
        let offset = *self.offsets.get(id as usize)?;
        (offset != 0).then(|| self.at(offset as usize))
    }

    /// The instruction that defines an id which every function may use.
    pub(crate) fn global(&self, id: Id) -> Option<Instruction<'_>> {
        self.def(id).filter(|def| def.offset < self.sections.globals_end || def.is(Op::Function))
    }

    /// The type of a value, or 0.
    pub(crate) fn type_of(&self, id: Id) -> Id {
        self.def(id).and_then(Instruction::result_type).unwrap_or(0)
    }

    /// The storage class of a pointer.
    pub(crate) fn class_of(&self, pointer: Id) -> Option<StorageClass> {
        self.types.pointer(self.type_of(pointer))?.0
    }

    /// The fates of a function's controls.
    pub(crate) fn function_controls(&self, definition: &Definition) -> impl Iterator<Item = Fate> {
        let mask = self.at(definition.words.start).word(3);
        bits(mask).map(|bit| Annotation::FunctionControl(bit).fate())
    }

    /// The bits of an integer constant that cannot be specialised.
    pub(crate) fn integer(&self, id: Id) -> Option<u64> {
        let def = self.def(id)?;
        let &Shape::Int { bits, .. } = self.types.shape(def.result_type()?) else { return None };
        match def.op()? {
            Op::Constant => Some(def.literal(3, bits)),
            Op::ConstantNull => Some(0),
            _ => None,
        }
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    /// Whether logical pointers may be stored, chosen and returned.
    pub(crate) fn has_variable_pointers(&self) -> bool {
        use Capability::*;
        [VariablePointers, VariablePointersStorageBuffer, Addresses].iter().any(|&c| self.has(c))
    }

    pub(crate) fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.words[VERSION_WORD] >= major << 16 | minor << 8
    }

    /// The set of an `OpExtInst`.
    pub(crate) fn set_of(&self, inst: Instruction) -> Option<InstructionSet> {
        let set = || self.sets.get(&inst.word(3)).copied().unwrap_or(InstructionSet::Unknown);
        inst.is(Op::ExtInst).then(set)
    }

    /// The `OpName` of an id, or else the id in decimal.
    pub(crate) fn name(&self, id: Id) -> String {
        self.given_name(id).filter(|name| !name.is_empty()).unwrap_or_else(|| id.to_string())
    }

    /// The `OpName` of an id, which may be empty.
    pub(crate) fn given_name(&self, id: Id) -> Option<String> {
        self.annotations.name(id).map(|offset| self.at(offset).string(2))
    }

    /// The `OpMemberName` of a structure's member.
    pub(crate) fn member_name(&self, structure: Id, index: u32) -> Option<String> {
        let names = self.member_names.get_or_init(|| {
            let preamble = self.instructions(HEADER_WORDS..self.sections.annotations_end);
            let names = preamble.filter(|inst| inst.is(Op::MemberName));
            names.map(|inst| ((inst.word(1), inst.word(2)), inst.offset)).collect()
        });
        names.get(&(structure, index)).map(|&offset| self.at(offset).string(3))
    }
}
