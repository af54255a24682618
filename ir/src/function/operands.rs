//! Operands, and the lists that lead from each value to its uses.

use std::iter::successors;
use std::ops::Range;

use super::Function;
use super::values::Source;
use crate::{Block, DebugExpr, Inst, Opcode, Owner, Type, Use, Value};

/// Ends a use list.
pub(super) const NO_SLOT: u32 = u32::MAX;

/// All operands of a function. The slots that hold one value form a doubly linked list.
#[derive(Clone, Debug, Default)]
pub(super) struct Pool {
    values: Vec<Value>,
    links: Vec<Link>,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    user: Inst,
    prev: u32,
    next: u32,
}

/// The part of the pool that belongs to one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slots {
    start: u32,
    len: u32,
    capacity: u32,
}

impl Slots {
    #[inline]
    fn used(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

impl Pool {
    pub(super) fn reserve(&mut self, operands: usize) {
        self.values.reserve(operands);
        self.links.reserve(operands);
    }

    fn allocate(&mut self, user: Inst, capacity: usize) -> Slots {
        let start = self.values.len();
        self.values.resize(start + capacity, Owner::NOBODY.id(0));
        self.links.resize(start + capacity, Link { user, prev: NO_SLOT, next: NO_SLOT });
        Slots { start: start as u32, len: 0, capacity: capacity as u32 }
    }
}

impl Function {
    /// The instruction's operands, in the order that its [`Opcode`](crate::Opcode) gives.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.operands.values[self.insts[inst].operands.used()]
    }

    /// Replaces one operand.
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        let slot = self.insts[inst].operands.used().nth(index).expect("no such operand");
        self.vacate(slot);
        self.occupy(slot, value);
    }

    /// The uses of a value, in no particular order.
    #[inline]
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + '_ {
        self.use_slots(value).map(|slot| {
            let inst = self.operands.links[slot].user;
            Use { inst, index: slot - self.insts[inst].operands.start as usize }
        })
    }

    /// The instructions that use a value, once for each use, in no particular order.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Inst> + '_ {
        self.use_slots(value).map(|slot| self.operands.links[slot].user)
    }

    /// Whether any instruction uses the value.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.values[value].first_use != NO_SLOT
    }

    /// The first operand in the block that `is_fine` refuses. That is asked about the results of
    /// instructions, but for those which an instruction that is no phi takes from above it in the block.
    #[inline]
    pub(crate) fn find_distant_use(
        &self,
        block: Block,
        is_fine: impl Fn(Use, Inst) -> bool,
    ) -> Option<Use> {
        // The ids come from the tables themselves, so their owner needs no check.
        let (insts, values) = (self.insts.rows(), self.values.rows());
        let mut next = self.first_inst(block);
        while let Some(inst) = next {
            let user = &insts[inst.as_u32() as usize];
            for (index, value) in self.operands.values[user.operands.used()].iter().enumerate() {
                let Source::Result(def, _) = values[value.as_u32() as usize].source else {
                    continue;
                };
                let maker = &insts[def.as_u32() as usize];
                let is_near = maker.block == user.block
                    && maker.label < user.label
                    && !matches!(user.opcode, Opcode::Phi);
                if !is_near && !is_fine(Use { inst, index }, def) {
                    return Some(Use { inst, index });
                }
            }
            next = user.next.expand();
        }
        None
    }

    /// Makes every use of `old` a use of `new`, and notes `new` as its
    /// [`replacement`](Self::replacement).
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        if old == new {
            return;
        }
        while self.is_used(old) {
            let slot = self.values[old].first_use as usize;
            self.vacate(slot);
            self.occupy(slot, new);
        }
        self.values[old].replacement = new.into();
        self.replace_debug_uses(old, &DebugExpr::Value(new));
    }

    #[inline(always)]
    pub(super) fn add_operands(&mut self, user: Inst, values: &[Value]) -> Slots {
        let (start, len) = (self.operands.values.len() as u32, values.len() as u32);
        for &value in values {
            self.add_slot(user, value);
        }
        Slots { start, len, capacity: len }
    }

    /// The operands of a new phi: poison for each edge into its block, and room for one more.
    pub(super) fn add_poison_operands(&mut self, phi: Inst, block: Block, ty: Type) -> Slots {
        let (start, len) = (self.operands.values.len() as u32, self.preds(block).len() as u32);
        if len > 0 {
            let poison = self.poison(ty);
            (0..len).for_each(|_| self.add_slot(phi, poison));
        }
        self.operands.values.push(Owner::NOBODY.id(0));
        self.operands.links.push(Link { user: phi, prev: NO_SLOT, next: NO_SLOT });
        Slots { start, len, capacity: len + 1 }
    }

    #[inline(always)]
    fn add_slot(&mut self, user: Inst, value: Value) {
        let pool = &mut self.operands;
        let slot = pool.values.len() as u32;
        let next = std::mem::replace(&mut self.values[value].first_use, slot);
        if let Some(link) = pool.links.get_mut(next as usize) {
            link.prev = slot;
        }
        pool.values.push(value);
        pool.links.push(Link { user, prev: NO_SLOT, next });
    }

    pub(super) fn push_operand(&mut self, inst: Inst, value: Value) {
        let mut slots = self.insts[inst].operands;
        if slots.len == slots.capacity {
            let capacity = (2 * slots.len as usize).max(2);
            let larger = Slots { len: slots.len, ..self.operands.allocate(inst, capacity) };
            for (from, to) in slots.used().zip(larger.used()) {
                let moved = self.vacate(from);
                self.occupy(to, moved);
            }
            slots = larger;
        }
        self.occupy(slots.used().end, value);
        self.insts[inst].operands = Slots { len: slots.len + 1, ..slots };
    }

    pub(super) fn swap_remove_operand(&mut self, inst: Inst, index: usize) {
        let slots = &mut self.insts[inst].operands;
        slots.len -= 1;
        let (last_slot, len) = (slots.used().end, slots.len as usize);
        let last = self.vacate(last_slot);
        if index < len {
            self.set_operand(inst, index, last);
        }
    }

    pub(super) fn clear_operands(&mut self, inst: Inst) {
        for slot in self.insts[inst].operands.used() {
            self.vacate(slot);
        }
        self.insts[inst].operands.len = 0;
    }

    #[inline]
    fn use_slots(&self, value: Value) -> impl Iterator<Item = usize> + '_ {
        let present = |slot: u32| (slot != NO_SLOT).then_some(slot as usize);
        let first = present(self.values[value].first_use);
        successors(first, move |&slot| present(self.operands.links[slot].next))
    }

    #[inline]
    fn occupy(&mut self, slot: usize, value: Value) {
        let next = std::mem::replace(&mut self.values[value].first_use, slot as u32);
        let pool = &mut self.operands;
        pool.values[slot] = value;
        (pool.links[slot].prev, pool.links[slot].next) = (NO_SLOT, next);
        if next != NO_SLOT {
            pool.links[next as usize].prev = slot as u32;
        }
    }

    #[inline]
    fn vacate(&mut self, slot: usize) -> Value {
        let pool = &mut self.operands;
        let (value, Link { prev, next, .. }) = (pool.values[slot], pool.links[slot]);
        if next != NO_SLOT {
            pool.links[next as usize].prev = prev;
        }
        match prev {
            NO_SLOT => self.values[value].first_use = next,
            _ => pool.links[prev as usize].next = next,
        }
        value
    }
}
