//! Translates a Cranelift function into ours.
//!
//! The instruction that does the work of one of Cranelift's has it as its origin. Those that only
//! normalise its meaning have none, and the exporter folds them away again.

mod arithmetic;
mod control;
mod effects;
mod floats;
mod sandbox;

use std::sync::Arc;

use chrec_ir::{
    Block, BlockFlags, Builder, Calls, CastOp, FloatType, Function, Inst, Opcode, Origin, Type,
    Value,
};
use cranelift_codegen::ir::{self as clif, Endianness, InstructionData as Data};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_entity::EntitySet;

use crate::source::{Map, callee_name};
use crate::table::search_order;
use crate::{Error, Source};

/// Translates a function that will be compiled for `isa` into chrec's IR. [`export`](crate::export())
/// writes it back.
///
/// What confines an access to a sandbox takes its inputs through
/// [`BlackBox`](chrec_ir::Opcode::BlackBox)es, so that no pass can weaken it.
///
/// # Errors
///
/// If the function has no body.
///
/// # Panics
///
/// It may, if the function does not pass Cranelift's verifier.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// let file = chrec::cranelift::File::parse("function %f(i32) { block0(v0: i32): return }")?;
/// let clif = file.functions().next().unwrap();
/// let (func, source) = chrec::cranelift::import(clif, &*isa)?;
/// assert_eq!(source.host_block(&func, func.entry()), clif.layout.entry_block());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn import(func: &clif::Function, isa: &dyn TargetIsa) -> Result<(Function, Source), Error> {
    translate(func, Machine::of(isa), Purpose::Rewriting)
}

/// [`import`], for a caller that only asks questions and adds code: it sees all addresses.
#[doc(hidden)]
pub fn import_for_analysis(
    func: &clif::Function,
    isa: &dyn TargetIsa,
) -> Result<(Function, Source), Error> {
    translate(func, Machine::of(isa), Purpose::Analysis)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Analysis,
    Rewriting,
}

/// Like [`import`], for this machine, whether or not Cranelift has a back end for it.
#[cfg(feature = "clif")]
pub(crate) fn import_native(
    func: &clif::Function,
    purpose: Purpose,
) -> Result<(Function, Source), Error> {
    let order = if cfg!(target_endian = "big") { Endianness::Big } else { Endianness::Little };
    let convention = if cfg!(windows) {
        CallConv::WindowsFastcall
    } else if cfg!(all(target_vendor = "apple", target_arch = "aarch64")) {
        CallConv::AppleAarch64
    } else {
        CallConv::SystemV
    };
    translate(func, Machine { order, word: usize::BITS, convention }, purpose)
}

/// What matters of the target.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    order: Endianness,
    pub(crate) word: u32,
    pub(crate) convention: CallConv,
}

impl Machine {
    fn of(isa: &dyn TargetIsa) -> Self {
        let (order, convention) = (isa.endianness(), isa.default_call_conv());
        Self { order, word: isa.pointer_bits().into(), convention }
    }
}

fn translate(
    original: &clif::Function,
    machine @ Machine { order, word, .. }: Machine,
    purpose: Purpose,
) -> Result<(Function, Source), Error> {
    let entry = original.layout.entry_block().ok_or_else(Error::no_body)?;
    let name = original.name.to_string();
    let mut func = Function::new(name.trim_start_matches('%'));
    func.reserve(original.dfg.num_insts());
    func.set_alias_rules(Arc::new(effects::AliasRegions));
    let dialect = func.dialect_mut();
    (dialect.has_poison, dialect.null_is_valid) = (false, true);
    dialect.calls = Calls::MEMORY | Calls::NAMED;
    dialect.big_endian = order == Endianness::Big;
    dialect.int_widths = Some(vec![8, 16, 32, 64, 128]);
    dialect.native_widths.retain(|&bits| bits <= word);
    let mut importer = Importer {
        original,
        order,
        block: func.entry(),
        inst: clif::Inst::from_u32(0),
        source: Source::new(&func, original, machine),
        func,
        slots: Map::new(),
        exposed_slots: None,
        confinement: Default::default(),
    };
    let (blocks, reached) = search_order(entry, |block| original.block_successors(block));
    for block in original.layout.blocks().filter(|&block| reached.contains(block)) {
        importer.declare_block(block, block == entry);
    }
    for block in blocks {
        importer.translate_block(block);
    }
    importer.map_aliases();
    let Importer { mut func, mut source, confinement, .. } = importer;
    source.inst_count = func.inst_capacity();
    crate::labels::import(original, &source, &mut func);
    if purpose == Purpose::Rewriting {
        confinement.seal(&mut func);
    }
    Ok((func, source))
}

struct Importer<'s> {
    original: &'s clif::Function,
    order: Endianness,
    func: Function,
    source: Source,
    /// The unfinished block that code goes to.
    block: Block,
    /// The instruction that is being translated.
    inst: clif::Inst,
    slots: Map<clif::StackSlot, Value>,
    /// The slots that the runtime knows of, once they have been looked for.
    exposed_slots: Option<EntitySet<clif::StackSlot>>,
    confinement: sandbox::Confinement,
}

impl Importer<'_> {
    fn declare_block(&mut self, original: clif::Block, is_entry: bool) {
        let block = if is_entry { self.func.entry() } else { self.func.add_block() };
        self.func.set_block_origin(block, Some(Origin::from_u32(original.as_u32())));
        self.func
            .set_block_flags(block, BlockFlags::COLD.when(self.original.layout.is_cold(original)));
        (self.source.blocks[original], self.source.host_blocks[block]) =
            (block.into(), original.into());
        for &param in self.original.dfg.block_params(original) {
            let ty = self.type_of(param);
            let value =
                if is_entry { self.func.add_param(ty) } else { self.func.add_phi(block, ty) };
            self.define(param, value);
        }
    }

    fn translate_block(&mut self, original: clif::Block) {
        self.block = self.source.blocks[original].expect("the block is reachable");
        // An instruction that leaves none of ours shares its point with the next that does.
        let mut waiting = self.original.layout.first_inst(original);
        for inst in self.original.layout.block_insts(original) {
            let (block, last) = (self.block, self.func.last_inst(self.block));
            self.inst = inst;
            self.translate_inst();
            let first = last.map_or(self.func.first_inst(block), |last| self.func.next_inst(last));
            let next = self.original.layout.next_inst(inst);
            while let Some(earlier) = waiting.filter(|_| first.is_some() && waiting != next) {
                self.source.points[earlier] = first.into();
                waiting = self.original.layout.next_inst(earlier);
            }
        }
    }

    fn translate_inst(&mut self) {
        let opcode = self.original.dfg.insts[self.inst].opcode();
        if opcode.is_terminator() {
            return self.terminator();
        }
        if self.arithmetic().or_else(|| self.memory()).or_else(|| self.conditional_trap()).is_none()
        {
            self.opaque();
        }
    }

    fn map_aliases(&mut self) {
        let dfg = &self.original.dfg;
        for alias in dfg.values().filter(|&value| dfg.value_is_alias(value)) {
            self.source.values[alias] = self.source.values[dfg.resolve_aliases(alias)];
        }
    }

    fn build(&mut self) -> Builder<'_> {
        self.func.at_end(self.block)
    }

    fn type_of(&mut self, value: clif::Value) -> Type {
        self.translate_type(self.original.dfg.value_type(value))
    }

    fn translate_type(&mut self, ty: clif::Type) -> Type {
        if ty.is_int() {
            return Type::Int(ty.bits());
        }
        let types = &mut self.source.types;
        let id = types.iter().position(|&known| known == ty).unwrap_or_else(|| {
            let format = FloatType::ieee(ty.bits()).filter(|_| ty.is_float());
            self.func.declare_floats(format.map(|it| (Type::Opaque(types.len() as u32), it)));
            types.push(ty);
            types.len() - 1
        });
        Type::Opaque(id as u32)
    }

    /// What stands for a value: an `i1`, if it is known to be a boolean.
    fn lookup(&self, value: clif::Value) -> Value {
        let value = self.source.values[self.original.dfg.resolve_aliases(value)];
        value.expect("a use is not dominated by its definition")
    }

    /// What stands for a value, at the type that Cranelift gives it.
    fn operand(&mut self, value: clif::Value) -> Value {
        let value = self.lookup(value);
        if self.func.ty(value) == Type::BOOL { self.resize(value, Type::I8) } else { value }
    }

    /// Truncates or zero-extends.
    fn resize(&mut self, value: Value, ty: Type) -> Value {
        match self.func.ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Less => self.build().cast(CastOp::ZExt, value, ty),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.build().cast(CastOp::Trunc, value, ty),
        }
    }

    fn define(&mut self, original: clif::Value, value: Value) {
        self.source.values[original] = value.into();
        if self.func.as_const(value).is_none() && self.source.host_values[value].expand().is_none()
        {
            self.source.host_values[value] = original.into();
        }
    }

    /// Says that `value` is the result of the instruction that is being translated.
    fn define_result(&mut self, value: Value) {
        self.define(self.original.dfg.first_result(self.inst), value);
    }

    /// Gives an instruction the one that is being translated as its origin.
    fn claim(&mut self, inst: Inst) {
        let (origin, dfg) = (Origin::from_u32(self.inst.as_u32()), &self.original.dfg);
        self.func.set_origin(inst, Some(origin));
        if !matches!(self.func.opcode(inst), Opcode::Opaque | Opcode::OpaqueTerminator) {
            return;
        }
        self.func.set_mnemonic(origin, dfg.insts[self.inst].opcode());
        if dfg.insts[self.inst].opcode() == clif::Opcode::SelectSpectreGuard {
            self.func.set_guard(origin);
        }
        if let Some(op) = floats::operation(dfg.insts[self.inst]) {
            self.func.set_float_op(origin, op);
            // These two pass on any NaN, and put -0 below +0.
            if matches!(op, chrec_ir::FloatOp::Min | chrec_ir::FloatOp::Max) {
                self.func.allow_reordering(origin);
            }
        }
        if let Data::Call { func_ref, .. } | Data::TryCall { func_ref, .. } = dfg.insts[self.inst] {
            let name = callee_name(self.original, &dfg.ext_funcs[func_ref].name);
            self.func.set_callee(origin, name);
        }
    }

    /// The instruction that was built last.
    fn latest(&self) -> Inst {
        self.func.last_inst(self.block).expect("an instruction was built")
    }
}
