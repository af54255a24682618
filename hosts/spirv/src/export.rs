//! Writes a module in which some functions are replaced.
//!
//! A copy of each such function is tidied, reduced to the operations that SPIR-V has, given its
//! structure again, checked, and only then turned into words.

mod arithmetic;
mod body;
mod declarations;
mod detours;
mod legalize;
mod nesting;
mod notes;
mod operands;
mod originals;
mod structure;
mod tidy;

use std::collections::BTreeMap;

use chrec_ir::Function;
use rspirv::spirv::Op;

use self::body::Body;
use self::declarations::Declarations;
use crate::binary::{BOUND_WORD, Instruction, push};
use crate::{Id, Module, Source, WriteError};

/// Makes a new binary from a [`Module`] and those of its functions that were rewritten. All else
/// is copied word for word, in the same byte order.
///
/// ```
/// # let bytes = include_bytes!("../tests/it/sum.spv");
/// let module = chrec_spirv::Module::parse(bytes)?;
/// assert_eq!(module.writer().finish(), bytes);
///
/// let mut writer = module.writer();
/// for definition in module.definitions() {
///     let (mut func, source) = module.import(definition)?;
///     if chrec_loops::promote_slots(&mut func) {
///         writer.replace(&func, &source)?;
///     }
/// }
/// assert!(writer.finish().len() < bytes.len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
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

impl Writer<'_> {
    /// Puts a function in the place of its original. Instructions and blocks that survive keep
    /// their ids. New ids depend on the order of these calls, and on nothing else.
    ///
    /// # Errors
    ///
    /// If the function has no valid form in this module. Nothing has changed then, and the writer
    /// can be used further.
    ///
    /// # Panics
    ///
    /// If the function came from another module. It may panic if the function fails
    /// [`verify`](chrec_ir::verify).
    pub fn replace(&mut self, func: &Function, source: &Source) -> Result<(), WriteError> {
        if !std::ptr::eq(self.module, source.module) || func.owner() != source.owner {
            return Err(WriteError::Foreign);
        }
        let mut func = func.clone();
        tidy::tidy(&mut func, source);
        *func.dialect_mut() = self.module.dialect.clone();
        legalize::legalize(&mut func, self.module.dialect.structured)?;
        let structure = structure::restore(&mut func, source)?;
        tidy::localize_sampled_images(&mut func, source);
        let body = self
            .declarations
            .transaction(|declarations| body::write(source, &func, &structure, declarations))?;
        self.bodies.insert(source.definition.body, body);
        Ok(())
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
