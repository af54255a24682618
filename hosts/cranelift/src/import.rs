//! Translates a Cranelift function into ours.
//!
//! The instruction that does the work of one of Cranelift's has it as its origin. Those that only
//! normalise its meaning have none, and the exporter folds them away again.

mod arithmetic;
mod control;
mod effects;

use std::sync::Arc;

use chrec_ir::{Block, Builder, CastOp, Function, Inst, Origin, Type, Value};
use cranelift_codegen::ir::{self as clif, Endianness};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::EntitySet;

use crate::ids::Map;
use crate::table::search_order;
use crate::{Error, Ids};

/// Translates a function that will run on a machine with this one's byte order and word size.
///
/// # Errors
///
/// If the function has no body.
///
/// # Panics
///
/// It may, if the function does not pass Cranelift's verifier.
pub fn import(source: &clif::Function) -> Result<(Function, Ids), Error> {
    let order = if cfg!(target_endian = "big") { Endianness::Big } else { Endianness::Little };
    translate(source, order, usize::BITS)
}

/// Like [`import`], for a function that will be compiled for `isa`.
///
/// # Errors
///
/// If the function has no body.
pub fn import_for(source: &clif::Function, isa: &dyn TargetIsa) -> Result<(Function, Ids), Error> {
    translate(source, isa.endianness(), isa.pointer_bits().into())
}

fn translate(
    source: &clif::Function,
    order: Endianness,
    word: u32,
) -> Result<(Function, Ids), Error> {
    let entry = source.layout.entry_block().ok_or(Error::NoBody)?;
    let name = source.name.to_string();
    let mut func = Function::new(name.trim_start_matches('%'));
    func.reserve(source.dfg.num_insts());
    func.set_alias_rules(Arc::new(effects::AliasRegions));
    let dialect = func.dialect_mut();
    (dialect.has_poison, dialect.null_is_valid) = (false, true);
    dialect.big_endian = order == Endianness::Big;
    dialect.int_widths = Some(vec![8, 16, 32, 64, 128]);
    dialect.native_widths.retain(|&bits| bits <= word);
    let mut importer = Importer {
        source,
        order,
        block: func.entry(),
        inst: clif::Inst::from_u32(0),
        func,
        ids: Ids::default(),
        slots: Map::new(),
        exposed_slots: None,
    };
    let (blocks, reached) = search_order(entry, |block| source.block_successors(block));
    for block in source.layout.blocks().filter(|&block| reached.contains(block)) {
        importer.declare_block(block, block == entry);
    }
    for block in blocks {
        importer.translate_block(block);
    }
    importer.map_aliases();
    importer.ids.owner = Some(importer.func.owner());
    importer.ids.inst_count = importer.func.inst_capacity();
    Ok((importer.func, importer.ids))
}

struct Importer<'s> {
    source: &'s clif::Function,
    order: Endianness,
    func: Function,
    ids: Ids,
    /// The unfinished block that code goes to.
    block: Block,
    /// The instruction that is being translated.
    inst: clif::Inst,
    slots: Map<clif::StackSlot, Value>,
    /// The slots that the runtime knows of, once they have been looked for.
    exposed_slots: Option<EntitySet<clif::StackSlot>>,
}

impl Importer<'_> {
    fn declare_block(&mut self, source: clif::Block, is_entry: bool) {
        let block = if is_entry { self.func.entry() } else { self.func.add_block() };
        self.func.set_block_origin(block, Some(Origin::from_u32(source.as_u32())));
        (self.ids.blocks[source], self.ids.host_blocks[block]) = (block.into(), source.into());
        for &param in self.source.dfg.block_params(source) {
            let ty = self.type_of(param);
            let value =
                if is_entry { self.func.add_param(ty) } else { self.func.add_phi(block, ty) };
            self.define(param, value);
        }
    }

    fn translate_block(&mut self, source: clif::Block) {
        self.block = self.ids.block(source).expect("the block is reachable");
        // An instruction that leaves none of ours shares its point with the next that does.
        let mut waiting = self.source.layout.first_inst(source);
        for inst in self.source.layout.block_insts(source) {
            let (block, last) = (self.block, self.func.last_inst(self.block));
            self.inst = inst;
            self.translate_inst();
            let first = last.map_or(self.func.first_inst(block), |last| self.func.next_inst(last));
            let next = self.source.layout.next_inst(inst);
            while let Some(earlier) = waiting.filter(|_| first.is_some() && waiting != next) {
                self.ids.points[earlier] = first.into();
                waiting = self.source.layout.next_inst(earlier);
            }
        }
    }

    fn translate_inst(&mut self) {
        let opcode = self.source.dfg.insts[self.inst].opcode();
        if opcode.is_terminator() {
            return self.terminator();
        }
        if self.arithmetic().or_else(|| self.memory()).or_else(|| self.conditional_trap()).is_none()
        {
            self.opaque();
        }
    }

    fn map_aliases(&mut self) {
        let dfg = &self.source.dfg;
        for alias in dfg.values().filter(|&value| dfg.value_is_alias(value)) {
            self.ids.values[alias] = self.ids.values[dfg.resolve_aliases(alias)];
        }
    }

    fn build(&mut self) -> Builder<'_> {
        self.func.at_end(self.block)
    }

    fn type_of(&mut self, value: clif::Value) -> Type {
        self.translate_type(self.source.dfg.value_type(value))
    }

    fn translate_type(&mut self, ty: clif::Type) -> Type {
        if ty.is_int() {
            return Type::Int(ty.bits());
        }
        let types = &mut self.ids.types;
        let id = types.iter().position(|&known| known == ty).unwrap_or_else(|| {
            types.push(ty);
            types.len() - 1
        });
        Type::Opaque(id as u32)
    }

    /// What stands for a value: an `i1`, if it is known to be a boolean.
    fn lookup(&self, value: clif::Value) -> Value {
        let value = self.ids.value(self.source.dfg.resolve_aliases(value));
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

    fn define(&mut self, source: clif::Value, value: Value) {
        self.ids.values[source] = value.into();
        if self.func.as_const(value).is_none() && self.ids.host_value(value).is_none() {
            self.ids.host_values[value] = source.into();
        }
    }

    /// Says that `value` is the result of the instruction that is being translated.
    fn define_result(&mut self, value: Value) {
        self.define(self.source.dfg.first_result(self.inst), value);
    }

    /// Gives an instruction the one that is being translated as its origin.
    fn claim(&mut self, inst: Inst) {
        self.func.set_origin(inst, Some(Origin::from_u32(self.inst.as_u32())));
    }

    /// The instruction that was built last.
    fn latest(&self) -> Inst {
        self.func.last_inst(self.block).expect("an instruction was built")
    }
}
