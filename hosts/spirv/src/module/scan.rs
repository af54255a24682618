//! The one pass over a module that checks its framing and indexes it.

use chrec_ir::Dialect;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::{Definition, InstructionSet, Module, Shape};
use crate::annotations::Fate;
use crate::binary::{BOUND_WORD, ByteOrder, HEADER_WORDS, Instruction, MAX_BOUND};
use crate::{Error, Id};

pub(super) fn scan(words: Vec<u32>, byte_order: ByteOrder) -> Result<Module, Error> {
    let offsets = index_ids(&words)?;
    let mut module = Module {
        words,
        byte_order,
        offsets,
        annotations: Default::default(),
        types: Default::default(),
        sections: Default::default(),
        dialect: Dialect::default(),
        loosely_called: Default::default(),
        is_unoptimized: false,
        capabilities: Default::default(),
        sets: Default::default(),
        definitions: Vec::new(),
        member_names: Default::default(),
    };
    let entry_points = module.scan_preamble()?;
    module.choose_dialect();
    module.scan_globals();
    module.scan_functions()?;
    let opts_out = |it| module.function_controls(it).any(|fate| fate == Fate::OptsOut);
    module.is_unoptimized = module.definitions.iter().all(opts_out);
    // A module that is cut between two instructions shows it only by what it lacks.
    let is_function = |id| module.def(id).is_some_and(|def| def.is(Op::Function));
    if let Some(id) = entry_points.iter().find(|&&id| !is_function(id)) {
        let message = format!("the module ends without defining its entry point %{id}");
        return Err(Error::malformed(module.words.len(), message));
    }
    if entry_points.is_empty() && !module.has(Capability::Linkage) {
        return Err(Error::malformed(module.words.len(), "the module has no OpEntryPoint"));
    }
    Ok(module)
}

/// Finds where each id is defined.
fn index_ids(words: &[u32]) -> Result<Vec<u32>, Error> {
    let bound = words[BOUND_WORD];
    if bound > MAX_BOUND {
        let message = format!("the id bound {bound} is past the limit of {MAX_BOUND}");
        return Err(Error::unsupported(BOUND_WORD, message));
    }
    let mut offsets = vec![0; bound as usize];
    let mut offset = HEADER_WORDS;
    while offset < words.len() {
        let inst = Instruction::read(words, offset)?;
        if let Some(id) = inst.result() {
            match offsets.get_mut(id as usize).filter(|_| id != 0) {
                Some(place @ 0) => *place = offset as u32,
                Some(_) => return Err(inst.error(format!("defines %{id} again"))),
                None => return Err(inst.error(format!("defines %{id}, but the bound is {bound}"))),
            }
        }
        offset = inst.end();
    }
    Ok(offsets)
}

impl Module {
    /// Reads all that precedes the types, and returns the entry points.
    fn scan_preamble(&mut self) -> Result<Vec<Id>, Error> {
        let mut entry_points = Vec::new();
        let mut offset = HEADER_WORDS;
        while offset < self.words.len() {
            let inst = Instruction::at(&self.words, offset);
            match inst.op() {
                Some(Op::Capability) => _ = self.capabilities.insert(inst.word(1)),
                Some(Op::ExtInstImport) => {
                    self.sets.insert(inst.word(1), InstructionSet::named(&inst.string(2)));
                }
                Some(Op::MemoryModel) => self.sections.imports_end = offset,
                Some(Op::EntryPoint) => entry_points.push(inst.word(2)),
                Some(op) if op.is_type() || matches!(op, Op::Line | Op::NoLine | Op::Function) => {
                    break;
                }
                _ => self.annotations.note(&self.words, inst),
            }
            offset = inst.end();
        }
        if self.sections.imports_end == 0 {
            return Err(Error::malformed(offset, "the module has no OpMemoryModel"));
        }
        self.sections.annotations_end = offset;
        Ok(entry_points)
    }

    fn choose_dialect(&mut self) {
        let widths = [
            (8, self.has(Capability::Int8)),
            (16, self.has(Capability::Int16)),
            (32, true),
            (64, self.has(Capability::Int64) || self.has(Capability::Int64Atomics)),
        ];
        let widths = widths.into_iter().filter_map(|(bits, has)| has.then_some(bits));
        self.dialect.int_widths = Some(widths.collect());
        self.dialect.native_widths = vec![32];
        self.dialect.structured = !self.has(Capability::Kernel);
        self.dialect.describes_stores = true;
        self.dialect.calls = chrec_ir::Calls::NONE;
        self.dialect.pointer_arithmetic = false;
        self.dialect.has_poison = false;
        // A generic pointer may lead to function storage too.
        if !self.has(Capability::GenericPointer) {
            self.dialect.private_spaces =
                vec![StorageClass::Function as u32, StorageClass::Private as u32];
        }
    }

    fn scan_globals(&mut self) {
        let mut offset = self.sections.annotations_end;
        self.sections.globals_end = offset;
        while offset < self.words.len() && !self.at(offset).is(Op::Function) {
            let inst = self.at(offset);
            let (id, is_line) = (inst.word(1), inst.is(Op::Line) || inst.is(Op::NoLine));
            let described = self.describe_type(inst);
            offset = inst.end();
            if let Some(info) = described {
                self.types.insert(id, info);
            }
            if !is_line {
                self.sections.globals_end = offset;
            }
        }
    }

    fn scan_functions(&mut self) -> Result<(), Error> {
        let (mut definitions, mut loosely_called) = (Vec::new(), Vec::new());
        let (mut open, mut line): (Option<Definition>, _) = (None, 0);
        for inst in self.instructions(self.sections.globals_end..self.words.len()) {
            match (inst.op(), &mut open) {
                (Some(Op::Function), None) => {
                    let (id, words) = (inst.word(2), inst.offset..inst.end());
                    let (name, may_have_cycle) = (self.name(id), !self.dialect.structured);
                    open = Some(Definition { id, name, may_have_cycle, words, body: 0, line });
                    if self.is_decorated(id, Decoration::LinkageAttributes) {
                        loosely_called.push(id);
                    }
                }
                (Some(Op::Function), Some(_)) => return Err(inst.error("is inside a function")),
                (Some(Op::FunctionEnd | Op::Label), None) => {
                    return Err(inst.error("is outside a function"));
                }
                (Some(Op::FunctionEnd), Some(function)) => {
                    function.words.end = inst.end();
                    definitions.extend(open.take().filter(|function| function.body != 0));
                    line = 0;
                }
                (Some(Op::Label), Some(Definition { body: body @ 0, .. })) => *body = inst.offset,
                (Some(Op::LoopMerge), Some(function)) => function.may_have_cycle = true,
                (Some(Op::Line), None) => line = inst.offset,
                (Some(Op::NoLine), None) => line = 0,
                (Some(Op::FunctionCall), _) if self.def(inst.word(3)).is_none() => {
                    return Err(inst.error(format!("calls %{}, which is missing", inst.word(3))));
                }
                (Some(Op::FunctionCall), _) if !self.passes_own_variables(inst) => {
                    loosely_called.push(inst.word(3));
                }
                _ => {}
            }
        }
        if let Some(function) = open {
            let message = format!("the module ends inside function %{}", function.id);
            return Err(Error::malformed(self.words.len(), message));
        }
        self.definitions = definitions;
        self.loosely_called.extend(loosely_called);
        Ok(())
    }

    /// Whether the pointers to function storage that a call passes are distinct variables.
    fn passes_own_variables(&self, call: Instruction) -> bool {
        let is_local = |&id: &Id| match *self.types.shape(self.type_of(id)) {
            Shape::Pointer { class, .. } => class == Some(StorageClass::Function),
            _ => false,
        };
        let mut pointers: Vec<Id> = call.rest(4).iter().copied().filter(is_local).collect();
        pointers.sort_unstable();
        pointers.is_sorted_by(|a, b| a < b)
            && pointers.iter().all(|&id| self.def(id).is_some_and(|def| def.is(Op::Variable)))
    }
}
