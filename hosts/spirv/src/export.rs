//! Writes a module in which some functions are replaced.
//!
//! A copy of each such function is tidied, reduced to the operations that SPIR-V has, given its
//! structure again, checked, and only then turned into words.

mod arithmetic;
mod body;
mod controls;
mod debug;
mod declarations;
mod decorations;
mod detours;
mod expressions;
mod handles;
mod joins;
mod legalize;
mod lines;
mod nesting;
mod operands;
mod originals;
mod structure;
mod tidy;

use std::collections::BTreeMap;

use chrec_ir::{Function, Opcode, verify};
use rspirv::spirv::Op;

use self::body::Body;
use self::declarations::Declarations;
use crate::binary::{BOUND_WORD, Instruction, push};
use crate::{Error, ErrorKind, Id, Module, Source, WriteError};

/// Makes a new binary from a [`Module`] and those of its functions that were rewritten. All else
/// is copied word for word, in the same byte order.
///
/// ```
/// # let bytes = include_bytes!("../tests/it/sum.spv");
/// let module = chrec::spirv::Module::parse(bytes)?;
/// assert_eq!(module.writer().finish(), bytes);
///
/// let mut writer = module.writer();
/// for definition in module.definitions() {
///     let (mut func, source) = module.import(definition)?;
///     chrec::prepare(&mut func);
///     writer.replace(&func, &source)?;
/// }
/// assert_ne!(writer.finish(), bytes);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "the binary comes from `finish`"]
pub struct Writer<'m> {
    module: &'m Module,
    declarations: Declarations,
    /// The new bodies, by the offset of the old one's first label.
    bodies: BTreeMap<usize, Body>,
}

impl Module {
    /// Starts to write the module.
    pub fn writer(&self) -> Writer<'_> {
        Writer { module: self, declarations: Declarations::new(self), bodies: BTreeMap::new() }
    }
}

impl Source<'_> {
    fn error(&self, kind: ErrorKind, message: impl Into<String>) -> Error {
        Error::new(kind, self.definition.words.start, message)
    }

    /// Only the body is written, so it must return what the old head says.
    fn has_result_of(&self, func: &Function) -> bool {
        let ty = self.module.type_of(self.definition.id());
        let is_void = self.module.def(ty).is_some_and(|def| def.is(Op::TypeVoid));
        let result = (!is_void).then(|| self.module.ir_type(ty));
        let ends = func.blocks().map(|block| func.terminator(block));
        let mut returns = ends.filter(|&end| func.opcode(end) == Opcode::Return);
        returns.all(|ret| func.operands(ret).iter().map(|&value| func.ty(value)).eq(result))
    }
}

impl Writer<'_> {
    /// Puts a function in the place of its original. Instructions and blocks that survive keep
    /// their ids. New ids depend on the order of these calls, and on nothing else.
    ///
    /// # Errors
    ///
    /// If the function was not imported from this module with this source, does not [verify], or has
    /// no valid form in the module. Nothing has changed then, and the writer can be used further.
    pub fn replace(&mut self, func: &Function, source: &Source<'_>) -> Result<(), Error> {
        if !std::ptr::eq(self.module, source.module) || !source.serves(func) {
            let message = "the function was not imported from this module with this source";
            return Err(Error::new(ErrorKind::Foreign, 0, message));
        }
        verify(func)
            .map_err(|fault| source.error(ErrorKind::InvalidFunction, fault.to_string()))?;
        if !source.has_result_of(func) {
            return Err(source.error(ErrorKind::Inexpressible, "the result type has changed"));
        }
        self.write(func, source)
    }

    /// [`replace`](Self::replace), for a function that only chrec's own passes have changed.
    #[doc(hidden)]
    pub fn replace_trusted(&mut self, func: &Function, source: &Source<'_>) -> Result<(), Error> {
        if cfg!(debug_assertions) { self.replace(func, source) } else { self.write(func, source) }
    }

    fn write(&mut self, func: &Function, source: &Source<'_>) -> Result<(), Error> {
        let body = self.body(func, source);
        let body = body.map_err(|reason| source.error(ErrorKind::Inexpressible, reason.0))?;
        self.bodies.insert(source.definition.body, body);
        Ok(())
    }

    fn body(&mut self, func: &Function, source: &Source<'_>) -> Result<Body, WriteError> {
        let mut func = func.clone();
        tidy::tidy(&mut func, source);
        *func.dialect_mut() = self.module.dialect.clone();
        legalize::legalize(&mut func, self.module.dialect.structured)?;
        let structure = structure::restore(&mut func, source)?;
        handles::localize(&mut func, source);
        self.declarations
            .transaction(|declarations| body::write(source, &mut func, &structure, declarations))
    }

    /// The binary.
    pub fn finish(self) -> Vec<u8> {
        let (module, sections) = (self.module, self.module.sections);
        let mut out = Vec::with_capacity(module.words.len());
        out.extend_from_slice(&module.words[..sections.imports_end]);
        out[BOUND_WORD] = self.declarations.bound();
        out.extend(self.declarations.imports());
        for inst in module.instructions(sections.imports_end..sections.annotations_end) {
            self.copy_annotation(inst, &mut out);
        }
        self.bodies.values().for_each(|body| out.extend(&body.decorations));
        out.extend_from_slice(&module.words[sections.annotations_end..sections.globals_end]);
        out.extend(self.declarations.globals());
        let mut copied = sections.globals_end;
        for (&start, body) in &self.bodies {
            out.extend_from_slice(&module.words[copied..start]);
            out.extend(&body.words);
            copied = body.old_end;
        }
        out.extend_from_slice(&module.words[copied..]);
        module.byte_order.encode(&out)
    }

    /// Leaves out the names of ids that are gone, and the decorations that a body writes anew.
    fn copy_annotation(&self, inst: Instruction, out: &mut Vec<u32>) {
        let target = inst.word(1);
        match inst.op() {
            Some(Op::Name)
                if self.body_of(target).is_some_and(|body| !body.kept.contains(&target)) => {}
            Some(Op::Decorate | Op::DecorateId | Op::DecorateString)
                if self.body_of(target).is_some() => {}
            Some(Op::GroupDecorate) => {
                let remaining = inst.rest(1).iter().filter(|&&id| self.body_of(id).is_none());
                push(out, Op::GroupDecorate, &remaining.copied().collect::<Vec<_>>());
            }
            _ => out.extend_from_slice(inst.words),
        }
    }

    /// The body that replaces the one which defined an id.
    fn body_of(&self, id: Id) -> Option<&Body> {
        let offset = self.module.def(id)?.offset;
        let (_, body) = self.bodies.range(..=offset).next_back()?;
        (offset < body.old_end).then_some(body)
    }
}
