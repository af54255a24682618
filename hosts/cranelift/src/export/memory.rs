//! Loads, stores and stack slots.

use chrec_ir::{Behavior, CastOp, Inst, Opcode, Type};
use cranelift_codegen::ir::{self as clif, InstructionData as Data, MemFlagsData, Opcode as Op};

use super::Exporter;

pub(super) fn slot_address(stack_slot: clif::StackSlot, offset: i32) -> Data {
    Data::StackAddr { opcode: Op::StackAddr, stack_slot, offset: offset.into() }
}

/// The opcode for an access of an `i8`, an `i16` or an `i32`.
fn by_width(ty: Type, [byte, half, word]: [Op; 3]) -> Op {
    match ty {
        Type::I8 => byte,
        Type::I16 => half,
        _ => word,
    }
}

/// The flags of an access that is written as it was, without those that a pass may have made false.
pub(super) fn without_lost_promises(
    old: MemFlagsData,
    may_move: bool,
    keeps_region: bool,
) -> MemFlagsData {
    let mut flags = MemFlagsData::new()
        .with_trap_code(old.trap_code())
        .with_alias_region(old.alias_region().filter(|_| keeps_region));
    if let Some(order) = old.explicit_endianness() {
        flags.set_endianness(order);
    }
    if old.aligned() {
        flags.set_aligned();
    }
    if old.readonly() {
        flags.set_readonly();
    }
    if may_move {
        flags.set_can_move();
    }
    flags
}

impl Exporter<'_> {
    pub(super) fn load(&mut self, inst: Inst) {
        let (loaded, (base, offset)) =
            (self.func.result(inst), self.plan.address(self.func.operands(inst)[0]));
        let ty = self.func.ty(loaded);
        let (wide, opcode) = match self.plan.extension(loaded) {
            Some((wide, CastOp::SExt)) => {
                (wide, by_width(ty, [Op::Sload8, Op::Sload16, Op::Sload32]))
            }
            Some((wide, _)) => (wide, by_width(ty, [Op::Uload8, Op::Uload16, Op::Uload32])),
            None => (ty, Op::Load),
        };
        let (arg, flags) = (self.value(base), self.flags(inst));
        // The result of a 32-bit extending load is always an `i64`, and its address controls it.
        let control =
            if matches!(opcode, Op::Sload32 | Op::Uload32) { self.func.ty(base) } else { wide };
        let data = Data::Load { opcode, arg, flags, offset: offset.into() };
        let value = self.put_value(data, self.host_type(control));
        let value = if ty == Type::BOOL { self.low_bit(value) } else { value };
        // If the load has extended it, the casts find their work done.
        self.define(loaded, value);
    }

    pub(super) fn store(&mut self, inst: Inst) {
        let (address, narrow) = (self.func.operands(inst)[0], self.func.operands(inst)[1]);
        let ((base, offset), value) = (self.plan.address(address), self.plan.stored(narrow));
        let narrowing = by_width(self.func.ty(narrow), [Op::Istore8, Op::Istore16, Op::Istore32]);
        let opcode = if value == narrow { Op::Store } else { narrowing };
        let (args, flags) = ([value, base].map(|value| self.value(value)), self.flags(inst));
        self.put(Data::Store { opcode, args, flags, offset: offset.into() }, self.type_of(value));
    }

    /// The flags of an access: those of its origin, without what a pass has taken back.
    ///
    /// A store that lost its tag may stand for stores to several regions, so it gets none. A load
    /// keeps its own: without it, Cranelift would not see that the region's stores change it.
    fn flags(&mut self, inst: Inst) -> clif::MemFlags {
        let (access, dfg) = (self.func.access(inst), &mut self.target.dfg);
        let original = self.origin.and_then(|origin| self.originals[origin].memflags());
        let old = original.map(|flags| dfg.mem_flags[flags]);
        let may_trap = self.func.effects(inst).behavior.contains(Behavior::MAY_TRAP);
        let fresh_code = may_trap.then_some(clif::TrapCode::HEAP_OUT_OF_BOUNDS);
        let tagged = access.tag.map(|tag| clif::AliasRegion::from_u32(tag.0));
        let is_load = self.func.opcode(inst) == Opcode::Load;
        let region = old.filter(|_| is_load).map_or(tagged, MemFlagsData::alias_region);
        let mut flags = MemFlagsData::new()
            .with_trap_code(old.map_or(fresh_code, MemFlagsData::trap_code))
            .with_alias_region(region.filter(|_| self.plan.keeps_regions));
        if let Some(order) = old.and_then(MemFlagsData::explicit_endianness) {
            flags.set_endianness(order);
        }
        let aligned = access.size.is_some_and(|size| size <= access.align);
        if aligned && old.is_none_or(MemFlagsData::aligned) {
            flags.set_aligned();
        }
        if self.origin.is_some_and(|origin| self.source.movable_loads.contains(origin)) {
            flags.set_can_move();
        }
        // A load that may move anywhere promises as much wherever it is.
        if access.immutable || (flags.can_move() && old.is_some_and(MemFlagsData::readonly)) {
            flags.set_readonly();
        }
        original
            .filter(|_| old == Some(flags))
            .unwrap_or_else(|| dfg.mem_flags.insert_unchecked(flags))
    }

    /// Declares a slot that a pass has made. The addresses of the others are made where needed.
    pub(super) fn stack_slot(&mut self, inst: Inst) {
        let (address, extent) = (self.func.result(inst), self.func.access(inst));
        if !self.source.slots.contains_key(&address) {
            let size = extent.size.expect("the plan has checked the size") as u32;
            let kind = clif::StackSlotKind::ExplicitSlot;
            let data = clif::StackSlotData::new(kind, size, extent.align.max(1).ilog2() as u8);
            let slot = self.target.create_sized_stack_slot(data);
            let written = self.put_value(slot_address(slot, 0), self.type_of(address));
            self.define(address, written);
        }
    }
}
