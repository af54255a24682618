//! Writes the body of a function that passes have changed.

mod address;
mod attributes;
mod calls;
mod checks;
mod debug;
mod dwarf;
mod fresh;
mod hints;
mod loops;
mod module;
mod names;
mod syntax;
mod template;
mod values;

use std::cell::OnceCell;
use std::ops::Range;

use chrec_ir::{Block, Dominators, Function, Inst, Opcode, Origin, Owner, verify};
use rustc_hash::FxHashSet;

pub(crate) use checks::{HOOK, TRAP, TRAP_DECLARATION, hook_definition};

use crate::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::module::GlobalId;
use crate::source::{Form, Tables};
use crate::text::Text;
use crate::types::Ty;

const KEEP: &str = "keep the function as it was";

/// The new text of one function, for [`Module::write`](crate::Module::write).
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub(crate) module: Owner,
    pub(crate) function: GlobalId,
    /// The old body in the module's text, and the new one, both with their braces.
    pub(crate) replaces: Range<usize>,
    pub(crate) body: Vec<u8>,
    /// Declarations and globals that the module lacks, a line each.
    pub(crate) additions: Vec<Vec<u8>>,
    pub(crate) calls_hook: bool,
    /// The function does what its attributes may deny.
    pub(crate) gains_effects: bool,
    /// The key of each block whose address is taken, and its new name; sorted.
    pub(crate) taken_blocks: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Source<'_> {
    /// Writes the function that was imported with this source, as it is now.
    ///
    /// # Errors
    ///
    /// If it is another function, does not [verify], or has become what LLVM has no way to say.
    /// The old text is still good.
    ///
    /// ```
    /// # mod chrec { pub use chrec_llvm as llvm; }
    /// let module = chrec::llvm::Module::parse(b"define i8 @f(i8 %x) { ret i8 %x }")?;
    /// let (mut func, source) = module.import(&module.definitions()[0])?;
    /// let (x, ret) = (func.params()[0], func.terminator(func.entry()));
    /// let twice = func.before(ret).add(x, x);
    /// func.set_operand(ret, 0, twice);
    ///
    /// let mut text = Vec::new();
    /// module.write(&[source.rewrite(&func)?], &mut text)?;
    /// assert_eq!(text, b"define i8 @f(i8 %x) {\n  %1 = add i8 %x, %x\n  ret i8 %1\n}");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rewrite(&self, func: &Function) -> Result<Rewrite> {
        if func.owner() != self.owner {
            let message = "the function was not imported with this source";
            return Err(self.error(
                ErrorKind::Foreign,
                message,
                "use the source that came with it",
            ));
        }
        verify(func).map_err(|fault| {
            self.error(ErrorKind::InvalidFunction, fault, "mend the pass that changed it")
        })?;
        if !self.has_signature_of(func) {
            let message = "the function's parameters or its result type have changed";
            return Err(self.error(ErrorKind::Inexpressible, message, KEEP));
        }
        self.write(func)
    }

    /// [`rewrite`](Self::rewrite), for a function that only chrec's own passes have changed.
    #[doc(hidden)]
    pub fn rewrite_trusted(&self, func: &Function) -> Result<Rewrite> {
        if cfg!(debug_assertions) { self.rewrite(func) } else { self.write(func) }
    }

    fn write(&self, func: &Function) -> Result<Rewrite> {
        // Sizes and offsets have become numbers, which would be wrong for the real layout.
        if self.types.layout.is_guess {
            let message = "the module has no data layout, and that of its target is not known";
            let remedy = "add `target datalayout`, as `opt -S` does";
            return Err(self.error(ErrorKind::Inexpressible, message, remedy));
        }
        Writer::new(self, func).function().map_err(|error| error.locate(self.module.text))
    }

    /// Only the body is written, so it must suit the old head.
    fn has_signature_of(&self, func: &Function) -> bool {
        let result = self.tables.result;
        let result = (result != Ty::VOID).then(|| self.types.modelled(result));
        let ends = func.blocks().map(|block| func.terminator(block));
        let mut returns = ends.filter(|&end| func.opcode(end) == Opcode::Return);
        func.params().len() == self.tables.params.len()
            && returns.all(|ret| func.operands(ret).iter().map(|&value| func.ty(value)).eq(result))
    }

    #[cold]
    fn error(&self, kind: ErrorKind, message: impl ToString, remedy: &'static str) -> Error {
        let error = Error::new(self.definition.span(), message.to_string(), remedy);
        error.of_kind(kind).locate(self.module.text)
    }
}

struct Writer<'w> {
    source: &'w Source<'w>,
    tables: &'w Tables<'w>,
    text: &'w [u8],
    func: &'w Function,
    names: names::Names<'w>,
    dominators: OnceCell<Dominators>,
    keeps_iterations: OnceCell<bool>,
    /// The origins of the debug records that give a value, or end one.
    roaming: OnceCell<FxHashSet<Origin>>,
    has_typed_pointers: bool,
    phi_casts: values::PhiCasts,
    /// For each block, the last phi whose text had an entry for it, and that entry's place.
    listed: Vec<Option<(Inst, usize)>>,
    loop_names: checks::LoopNames,
    new_nodes: hints::NewNodes,
    additions: Vec<Vec<u8>>,
    gains_effects: bool,
    out: Vec<u8>,
    /// The lines that the instruction which is being written needs before it.
    prelude: Vec<u8>,
}

impl<'w> Writer<'w> {
    fn new(source: &'w Source<'w>, func: &'w Function) -> Self {
        Self {
            source,
            tables: &source.tables,
            text: source.module.text,
            func,
            names: names::Names::assign(&source.tables, func),
            dominators: OnceCell::new(),
            keeps_iterations: OnceCell::new(),
            roaming: OnceCell::new(),
            has_typed_pointers: source.module.has_typed_pointers(),
            phi_casts: Default::default(),
            listed: vec![None; func.block_capacity()],
            loop_names: Default::default(),
            new_nodes: Default::default(),
            additions: Vec::new(),
            out: Vec::with_capacity(source.definition.span().len() * 9 / 8),
            prelude: Vec::new(),
            gains_effects: false,
        }
    }

    fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self.func))
    }

    fn function(mut self) -> Result<Rewrite> {
        let (func, definition) = (self.func, self.source.definition);
        self.make_loop_nodes()?;
        self.out.put("{\n");
        for block in func.blocks() {
            self.label(block);
            let terminator = func.terminator(block);
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                if func.has_debug_records() {
                    self.debug_records(inst);
                }
                let mut loop_node = None;
                if inst == terminator {
                    if self.has_typed_pointers {
                        self.cast_for_phis(block)?;
                    }
                    loop_node = self.loop_attachment(block);
                }
                let start = self.out.len();
                self.instruction(inst, loop_node.as_deref())?;
                if !self.prelude.is_empty() {
                    self.out.splice(start..start, self.prelude.drain(..));
                }
            }
        }
        if calls::have_conflict(&self.additions) {
            let message = "new calls give one callee two types";
            return Err(self.source.error(ErrorKind::Inexpressible, message, KEEP));
        }
        let taken_blocks = self.taken_blocks();
        self.out.put("}");
        self.out.shrink_to_fit();
        Ok(Rewrite {
            module: self.source.module.owner,
            function: definition.global,
            replaces: definition.body..definition.span().end,
            body: self.out,
            additions: self.additions,
            calls_hook: !self.loop_names.is_empty(),
            gains_effects: self.gains_effects,
            taken_blocks,
        })
    }

    fn label(&mut self, block: Block) {
        if block != self.func.entry() {
            self.out.put(("\n", self.names.block(block), ":\n"));
        } else if !crate::names::is_number(self.names.block_text(block)) {
            self.out.put((self.names.block(block), ":\n"));
        }
    }

    fn instruction(&mut self, inst: Inst, loop_node: Option<&[u8]>) -> Result<()> {
        let func = self.func;
        let record = self.tables.record(func, inst);
        match record.map_or(Form::Plain, |record| record.form) {
            Form::Pair => return self.pair(inst),
            Form::Outputs => return self.check_outputs(inst),
            Form::TailCall => self.check_tail_call(inst)?,
            Form::Plain | Form::ThreeWay => {}
        }
        match self.names.line(inst) {
            Some(name) => self.out.put(("  %", name, " = ")),
            None => self.out.put("  "),
        }
        match record {
            Some(record) if record.form == Form::ThreeWay => self.three_way(inst, record)?,
            Some(record) if self.fits(inst, record) => self.template(inst, record)?,
            _ => {
                self.gains_effects |= attributes::is_new_effect(func, inst);
                self.fresh(inst)?;
            }
        }
        self.put_groups(inst);
        if let Some(attachment) = loop_node {
            self.out.put(attachment);
        }
        self.out.put("\n");
        if let Opcode::Overflow(_) = func.opcode(inst) {
            self.extract_results(inst);
        }
        Ok(())
    }

    /// What `write` writes, in the place of the output.
    fn capture(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<u8>> {
        let start = self.out.len();
        let written = write(self);
        let text = self.out.split_off(start);
        written.map(|()| text)
    }

    /// The new names of the blocks whose address is taken. One that was removed comes back empty.
    fn taken_blocks(&mut self) -> Vec<(Vec<u8>, Vec<u8>)> {
        let addresses = self.source.module.block_addresses(self.source.definition.global);
        if addresses.is_empty() {
            return Vec::new();
        }
        let key = |address: &crate::module::BlockAddress| {
            crate::names::key(&self.text[address.label.range()])
        };
        let keys: rustc_hash::FxHashSet<_> = addresses.iter().map(key).collect();
        let mut taken = Vec::new();
        for (index, label) in self.tables.labels.iter().enumerate() {
            let (block, key) = (self.func.id(index as u32), label.key());
            if keys.contains(&key) && self.func.has_block(block) {
                taken.push((key.into_owned(), self.names.block_text(block).to_vec()));
            } else if keys.contains(&key) {
                let name = self.names.temporary("removed");
                self.out.put(("\n", &name[1..], ":\n  unreachable\n"));
                taken.push((key.into_owned(), name[1..].to_vec()));
            }
        }
        taken.sort();
        taken
    }

    /// The function cannot be written, because of this instruction.
    #[cold]
    fn refuse(&self, inst: Inst, why: &str) -> Error {
        let start = self.source.definition.span().start;
        let span =
            self.tables.record(self.func, inst).map_or(start..start, |record| record.span.range());
        let cause = format!("cannot write `{}` as LLVM IR: {why}", self.func.show_inst(inst));
        Error::new(span, cause, KEEP).of_kind(ErrorKind::Inexpressible)
    }

    /// Only a cast may stand between a `musttail` call and its return.
    fn check_tail_call(&self, call: Inst) -> Result<()> {
        let func = self.func;
        let is_last = func.next_inst(call).is_some_and(|next| {
            let is_cast =
                self.tables.record(func, next).is_some() && func.opcode(next) == Opcode::Opaque;
            func.opcode(next) == Opcode::Return
                || is_cast && func.prev_inst(func.terminator(func.block_of(call))) == Some(next)
        });
        if is_last { Ok(()) } else { Err(self.refuse(call, "a return must follow it")) }
    }

    /// For LLVM, the result of a `callbr` does not exist until its block has ended.
    fn check_outputs(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let is_own = |user| !func.is_phi(user) && func.block_of(user) == func.block_of(inst);
        if func.users(func.result(inst)).any(is_own) {
            return Err(self.refuse(inst, "the result of a `callbr` is used before it"));
        }
        Ok(())
    }
}
