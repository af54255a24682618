//! Memory, stack slots, and the instructions that we know only by their effects.

use chrec_ir::{Access, AliasRules, AliasScope, AliasTag, Behavior, CastOp, Effects, Object};
use chrec_ir::{Inst, Regions, Resource, SymbolData, Type, Use, Value};
use cranelift_codegen::ir::{self as clif, InstructionData as Data, MemFlagsData, Opcode as Op};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use super::Importer;

/// A tag is the number of an alias region, and different regions share no byte.
#[derive(Debug)]
pub(super) struct AliasRegions;

impl AliasRules for AliasRegions {
    fn are_disjoint(&self, a: AliasTag, b: AliasTag, _: &[AliasScope]) -> bool {
        a != b
    }
}

fn access(ty: clif::Type, flags: MemFlagsData) -> Access {
    let mut access = Access::of_size(ty.bytes().into());
    access.align = if flags.aligned() { ty.bytes().into() } else { 1 };
    access.tag = flags.alias_region().map(|region| AliasTag(region.as_u32()));
    access
}

impl Importer<'_> {
    /// Translates the instruction if it is a plain access in the machine's byte order, or takes
    /// the address of a slot.
    pub(super) fn memory(&mut self) -> Option<()> {
        let dfg = &self.original.dfg;
        let data = dfg.insts[self.inst];
        if let Data::StackAddr { stack_slot, offset, .. } = data {
            let ty = self.type_of(dfg.first_result(self.inst));
            let start = self.slot(stack_slot, ty)?;
            let address = self.displaced(start, offset.into());
            self.define_result(address);
            return Some(());
        }
        let flags = data.memflags_data(dfg).filter(|f| f.endianness(self.order) == self.order)?;
        let (value, address) = match data {
            Data::Load { arg, .. } => (dfg.first_result(self.inst), arg),
            Data::Store { args: [value, address], .. } => (value, address),
            _ => return None,
        };
        let moved = match data.opcode() {
            Op::Load | Op::Store if !dfg.value_type(value).is_dynamic_vector() => {
                dfg.value_type(value)
            }
            Op::Uload8 | Op::Sload8 | Op::Istore8 => clif::types::I8,
            Op::Uload16 | Op::Sload16 | Op::Istore16 => clif::types::I16,
            Op::Uload32 | Op::Sload32 | Op::Istore32 => clif::types::I32,
            _ => return None,
        };
        let address = self.displaced(self.lookup(address), data.load_store_offset()?.into());
        match data {
            Data::Load { opcode, .. } => self.load(opcode, address, moved, flags),
            _ => self.store(value, address, moved, flags),
        }
        Some(())
    }

    fn load(&mut self, opcode: Op, address: Value, moved: clif::Type, flags: MemFlagsData) {
        let (ty, mut access) = (self.translate_type(moved), access(moved, flags));
        access.immutable = flags.readonly();
        let mut value = self.build().load(ty, address, access);
        let movable = self.note_access(self.latest(), 0, flags);
        self.source.constant_loads.extend((movable && flags.readonly()).then_some(self.inst));
        let mut effects = Effects::PURE.with(match flags.notrap() {
            true => Behavior::MAY_BE_UNDEFINED.when(!movable),
            false => Behavior::MAY_TRAP,
        });
        effects.reads = Regions::OPERANDS;
        self.func.set_effects(self.latest(), effects);
        self.claim(self.latest());
        if opcode != Op::Load {
            let signed = matches!(opcode, Op::Sload8 | Op::Sload16 | Op::Sload32);
            let wide = self.type_of(self.original.dfg.first_result(self.inst));
            value =
                self.build().cast(if signed { CastOp::SExt } else { CastOp::ZExt }, value, wide);
        }
        self.define_result(value);
    }

    /// Notes what the flags of an access ask, given which operand its address is. Returns whether
    /// it keeps `can_move`.
    fn note_access(&mut self, inst: Inst, index: usize, flags: MemFlagsData) -> bool {
        self.confinement.addresses.extend((!flags.notrap()).then_some(Use { inst, index }));
        let dfg = &self.original.dfg;
        let movable = flags.can_move()
            && !dfg.insts[self.inst].opcode().can_store()
            && self.hides_no_check(dfg.inst_args(self.inst)[0]);
        self.source.movable_loads.extend(movable.then_some(self.inst));
        movable
    }

    /// `can_move` promises safety wherever the address is available, so a check may hide in how or
    /// where that is computed, and a pass may simplify it away. Neither matters for a parameter, or
    /// for a constant that may itself be loaded anywhere.
    fn hides_no_check(&self, address: clif::Value) -> bool {
        match self.original.dfg.value_def(address) {
            clif::ValueDef::Param(block, _) => self.original.layout.entry_block() == Some(block),
            def => def.inst().is_some_and(|inst| self.source.constant_loads.contains(inst)),
        }
    }

    fn store(
        &mut self,
        value: clif::Value,
        address: Value,
        moved: clif::Type,
        flags: MemFlagsData,
    ) {
        let ty = self.translate_type(moved);
        let value = self.resize(self.lookup(value), ty);
        let store = self.build().store(address, value, access(moved, flags));
        let behavior = if flags.notrap() { Behavior::MAY_BE_UNDEFINED } else { Behavior::MAY_TRAP };
        let mut effects = Effects::PURE.with(behavior);
        effects.writes = Regions::OPERANDS;
        self.func.set_effects(store, effects);
        self.note_access(store, 0, flags);
        self.claim(store);
    }

    fn displaced(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 {
            return address;
        }
        let offset = self.func.int(self.func.ty(address), offset.into());
        self.build().add(address, offset)
    }

    /// The address of a slot. One that the runtime knows of is like a global: any call may use it.
    fn slot(&mut self, slot: clif::StackSlot, ty: Type) -> Option<Value> {
        if let Some(address) = self.slots[slot].expand() {
            return (self.func.ty(address) == ty).then_some(address);
        }
        let (original, data) = (self.original, &self.original.sized_stack_slots[slot]);
        let (size, align) = (data.size.into(), 1 << data.align_shift);
        let exposed = self.exposed_slots.get_or_insert_with(|| exposed_slots(original));
        let address = if exposed.contains(slot) || data.key.is_some() {
            let (mut symbol, mut object) = (SymbolData::default(), Object::default());
            (object.size, object.align) = (size, align);
            (symbol.name, symbol.object) = (format!("@{slot}"), Some(object));
            let symbol = self.func.add_symbol(symbol);
            self.func.symbol_value(ty, symbol, 0)
        } else {
            let (mut extent, entry) = (Access::of_size(size), self.func.entry());
            extent.align = align;
            self.func.at_end(entry).stack_slot(ty, extent)
        };
        self.slots[slot] = address.into();
        self.source.slots.insert(address, slot);
        Some(address)
    }

    pub(super) fn opaque(&mut self) {
        let dfg = &self.original.dfg;
        let (arguments, results) = (dfg.inst_args(self.inst), dfg.inst_results(self.inst));
        let (data, operands) = (&dfg.insts[self.inst], self.operands(arguments));
        let types: SmallVec<[Type; 2]> = results.iter().map(|&value| self.type_of(value)).collect();
        let effects = self.effects();
        let inst = self.build().opaque(&operands, &types, effects);
        self.claim(inst);
        let (opcode, flags) = (data.opcode(), data.memflags_data(dfg));
        if let Some(flags) = flags.filter(|_| opcode.can_load() || opcode.can_store()) {
            let follows_value = matches!(data, Data::Store { .. } | Data::StoreNoOffset { .. });
            self.note_access(inst, follows_value.into(), flags);
        }
        self.confinement.guards.extend((opcode == Op::SelectSpectreGuard).then_some(inst));
        for (&original, value) in results.iter().zip(self.func.results(inst)) {
            self.define(original, value);
        }
    }

    pub(super) fn operands(&mut self, values: &[clif::Value]) -> SmallVec<[Value; 4]> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn effects(&self) -> Effects {
        let data = &self.original.dfg.insts[self.inst];
        let pinned_register = Resource::new(0).expect("there is a resource").into();
        let mut effects = Effects::PURE;
        match data.opcode() {
            Op::GetPinnedReg => effects.reads_resources = pinned_register,
            Op::SetPinnedReg => effects.writes_resources = pinned_register,
            Op::GetExceptionHandlerAddress => effects.behavior = Behavior::PINNED,
            opcode if opcode.other_side_effects() => {
                effects = Effects::UNKNOWN.with(Behavior::ORDERED)
            }
            opcode if opcode.is_call() => effects = Effects::UNKNOWN,
            opcode => {
                effects.reads = Regions::ALL.when(opcode.can_load());
                effects.writes = Regions::ALL.when(opcode.can_store());
                effects.behavior = Behavior::MAY_TRAP.when(opcode.can_trap());
                if opcode.can_load() || opcode.can_store() {
                    let notrap = data.memflags_data(&self.original.dfg).is_some_and(|f| f.notrap());
                    effects.behavior =
                        Behavior::MAY_BE_UNDEFINED | Behavior::MAY_TRAP.when(!notrap);
                }
            }
        }
        effects
    }
}

/// The slots that stack maps and debug tags name.
fn exposed_slots(original: &clif::Function) -> EntitySet<clif::StackSlot> {
    let mut slots = EntitySet::new();
    for inst in original.layout.blocks().flat_map(|block| original.layout.block_insts(block)) {
        if original.dfg.insts[inst].opcode().is_call() {
            let entries = original.dfg.user_stack_map_entries(inst).unwrap_or_default();
            slots.extend(entries.iter().map(|entry| entry.slot));
        }
        slots.extend(original.debug_tags.get(inst).iter().filter_map(|tag| match *tag {
            clif::DebugTag::StackSlot(slot) => Some(slot),
            clif::DebugTag::User(_) => None,
        }));
    }
    slots
}
