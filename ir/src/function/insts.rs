//! Instructions and their attributes.

use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::{Function, operands};
use crate::{Access, Addressing, Behavior, Block, Effects, Flags, Inst, Opcode, Origin};
use crate::{Regions, Type, Value};

#[derive(Clone, Debug)]
pub(super) struct InstData {
    pub(super) block: PackedOption<Block>,
    pub(super) prev: PackedOption<Inst>,
    pub(super) next: PackedOption<Inst>,
    /// Grows along the block.
    pub(super) label: u64,
    pub(super) operands: operands::Slots,
    pub(super) opcode: Opcode,
    pub(super) flags: Flags,
    pub(super) speculated: bool,
    pub(super) effects: Effects,
    /// Results have consecutive ids.
    pub(super) first_result: u32,
    pub(super) result_count: u16,
    /// A position in `accesses` or `addressings`, as the opcode says.
    pub(super) detail: u32,
    pub(super) origin: Option<Origin>,
    pub(super) line: u32,
}

const NO_DETAIL: u32 = u32::MAX;

impl InstData {
    #[inline(always)]
    pub(super) fn new(
        opcode: Opcode,
        operands: operands::Slots,
        first_result: Value,
        results: usize,
    ) -> Self {
        Self {
            block: None.into(),
            prev: None.into(),
            next: None.into(),
            label: 0,
            operands,
            opcode,
            flags: Flags::NONE,
            speculated: false,
            effects: Effects::implied_by(opcode),
            first_result: first_result.as_u32(),
            result_count: u16::try_from(results).expect("too many results"),
            detail: NO_DETAIL,
            origin: None,
            line: 0,
        }
    }
}

impl Effects {
    /// The effects that an instruction has until its host says otherwise.
    #[inline]
    pub(crate) fn implied_by(opcode: Opcode) -> Self {
        let partial = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);
        match opcode {
            Opcode::Binary(op) if op.divides() => partial,
            Opcode::Assume => partial,
            Opcode::Load => Effects { reads: Regions::OPERANDS, ..partial },
            Opcode::Store | Opcode::Lifetime => Effects { writes: Regions::OPERANDS, ..partial },
            Opcode::Freeze | Opcode::StackSlot => Effects::PURE.with(Behavior::NONDETERMINISTIC),
            Opcode::CheckCount { .. } => {
                Effects { writes: Regions::HIDDEN, ..partial }.with(Behavior::MAY_TRAP)
            }
            Opcode::Call | Opcode::Opaque | Opcode::OpaqueTerminator => Effects::UNKNOWN,
            _ => Effects::PURE,
        }
    }
}

impl Function {
    /// One more than the largest instruction id: the size of a table with a row for each.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.insts.rows().len()
    }

    /// False if the function never had an assume, which spares the search for one.
    #[doc(hidden)]
    #[inline]
    pub fn may_have_assume(&self) -> bool {
        self.may_have_assume
    }

    /// What the instruction computes.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    /// Whether the instruction is a phi.
    #[inline]
    pub fn is_phi(&self, inst: Inst) -> bool {
        matches!(self.opcode(inst), Opcode::Phi)
    }

    /// The instruction's results.
    #[inline]
    pub fn results(&self, inst: Inst) -> impl ExactSizeIterator<Item = Value> + use<> {
        let data = &self.insts[inst];
        let (first, owner) = (data.first_result, self.owner());
        (first..first + u32::from(data.result_count)).map(move |number| owner.id(number))
    }

    /// The first result of an instruction that has one.
    #[inline]
    pub fn result(&self, inst: Inst) -> Value {
        self.results(inst).next().expect("the instruction has no result")
    }

    /// The conditions under which the result is not poison.
    #[inline]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.insts[inst].flags
    }

    /// Replaces the instruction's flags.
    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        let whole = flags.contains(Flags::NSW);
        self.insts[inst].flags = if whole { flags } else { flags - Flags::IN_BOUNDS };
    }

    /// What the instruction does besides computing its results.
    #[inline]
    pub fn effects(&self, inst: Inst) -> Effects {
        self.insts[inst].effects
    }

    /// Replaces the effects that the opcode implies.
    #[inline]
    pub fn set_effects(&mut self, inst: Inst, effects: Effects) {
        self.insts[inst].effects = effects;
    }

    /// The extent of a load, store or stack slot, and the alias class of any instruction.
    #[inline]
    pub fn access(&self, inst: Inst) -> Access {
        let data = &self.insts[inst];
        let known = self.accesses.get(data.detail as usize);
        known.filter(|_| !matches!(data.opcode, Opcode::PtrAdd)).copied().unwrap_or_default()
    }

    /// Replaces the [`access`](Self::access) of an instruction other than a pointer add.
    #[inline]
    pub fn set_access(&mut self, inst: Inst, access: Access) {
        assert!(!matches!(self.opcode(inst), Opcode::PtrAdd), "a pointer add accesses nothing");
        self.insts[inst].detail = self.accesses.len() as u32;
        self.accesses.push(access);
    }

    /// The offset and scales of a pointer add.
    #[inline]
    pub fn addressing(&self, inst: Inst) -> &Addressing {
        assert_eq!(self.opcode(inst), Opcode::PtrAdd, "only a pointer add has an addressing");
        &self.addressings[self.insts[inst].detail as usize]
    }

    /// Gives a pointer add that was just [appended](Self::append) its offset and scales.
    #[doc(hidden)]
    #[inline]
    pub fn set_addressing(&mut self, inst: Inst, addressing: Addressing) {
        self.insts[inst].detail = self.addressings.len() as u32;
        self.addressings.push(addressing);
    }

    /// The host's id for the instruction; `None` if a pass made it.
    ///
    /// Passes change the operands, flags, place and access of an instruction with an origin, but
    /// never its opcode, its addressing or the types of its results.
    #[inline]
    pub fn origin(&self, inst: Inst) -> Option<Origin> {
        self.insts[inst].origin
    }

    /// Records the host's id for the instruction.
    #[inline]
    pub fn set_origin(&mut self, inst: Inst, origin: Option<Origin>) {
        self.insts[inst].origin = origin;
    }

    /// The line of the IR text on which the instruction stands, counted from 1. This is not the
    /// line of the source that the IR was compiled from.
    pub fn line(&self, inst: Inst) -> Option<u32> {
        Some(self.insts[inst].line).filter(|&line| line != 0)
    }

    /// Records the line of the input on which the instruction stands.
    #[inline]
    pub fn set_line(&mut self, inst: Inst, line: u32) {
        self.insts[inst].line = line;
    }

    /// Readies an instruction to run where it did not: forgets the [`Promises`](crate::Promises)
    /// of its results and its alias class, which may have held only under a condition. Flags stay,
    /// since they yield poison at worst.
    pub fn mark_speculated(&mut self, inst: Inst) {
        self.insts[inst].speculated = true;
        for result in self.results(inst) {
            self.clear_promises(result);
        }
        let access = self.access(inst);
        if access.tag.is_some() || access.immutable {
            self.set_access(inst, Access { tag: None, immutable: false, ..access });
        }
    }

    /// Whether the instruction was [marked](Self::mark_speculated). Its host must then leave out
    /// the attributes and metadata that promise anything.
    #[inline]
    pub fn is_speculated(&self, inst: Inst) -> bool {
        self.insts[inst].speculated
    }

    /// Removes an instruction, and a terminator's edges. Remaining uses of its results become
    /// poison.
    pub fn remove_inst(&mut self, inst: Inst) {
        self.remove_insts(&[inst]);
    }

    /// Removes instructions that may use each other. Taken together, they can still be described
    /// to a debugger by what remains.
    pub fn remove_insts(&mut self, insts: &[Inst]) {
        self.salvage_debug_uses(insts);
        insts.iter().for_each(|&inst| self.discard(inst));
    }

    fn discard(&mut self, inst: Inst) {
        if self.opcode(inst).is_terminator() {
            self.remove_edges(self.block_of(inst));
        }
        self.clear_operands(inst);
        for result in self.results(inst) {
            if self.is_used(result) {
                let poison = self.poison(self.ty(result));
                self.replace_all_uses(result, poison);
            }
        }
        self.leave_debug_records(inst);
        self.unlink_inst(inst);
    }

    /// Makes an instruction that is in no block yet.
    pub(crate) fn create_inst(
        &mut self,
        opcode: Opcode,
        operands: &[Value],
        results: &[Type],
    ) -> Inst {
        let inst = self.insts.next_id();
        let first_result = self.values.next_id();
        self.add_results(inst, results);
        let operands = self.add_operands(inst, operands);
        self.may_have_assume |= matches!(opcode, Opcode::Assume);
        self.insts.push(InstData::new(opcode, operands, first_result, results.len()))
    }

    /// Makes a copy of `original`, with other operands, that is in no block yet.
    pub(crate) fn create_copy(&mut self, original: Inst, operands: &[Value]) -> Inst {
        let types: SmallVec<[Type; 2]> = self.results(original).map(|v| self.ty(v)).collect();
        let copy = self.create_inst(self.opcode(original), operands, &types);
        let InstData { flags, speculated, effects, detail, origin, line, .. } =
            self.insts[original];
        let data = &mut self.insts[copy];
        *data = InstData { flags, speculated, effects, detail, origin, line, ..*data };
        for (from, to) in self.results(original).zip(self.results(copy)) {
            self.copy_annotations(from, to);
        }
        copy
    }
}
