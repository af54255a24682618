//! Moves a guard from an address to its index, so that the access can add the base itself.
//!
//! ```text
//! load (outside ? 0 : base + index)        load (base + (outside ? -base : index))
//! ```
//!
//! The two are equal whatever the operands are, so a failed check still reads address zero. The second
//! takes one instruction less, and `-base` takes the register that zero had.

use chrec_ir::{BinaryOp, DebugExpr, Inst, Opcode, Use, Value};
use chrec_loops::{remove_dead, split_offset, unboxed};

use super::Fitter;

/// How many of the values behind an index are searched for a phi.
const SOURCES: usize = 24;

/// `base + index + offset`, of which only the index varies.
#[derive(Clone, Copy)]
struct Address {
    base: Value,
    index: Value,
    offset: i64,
}

impl Fitter<'_> {
    /// Returns how many guards it has moved.
    pub(super) fn narrow_guards(&mut self) -> usize {
        let found = |inst| Some((inst, self.guarded_address(inst)?));
        let guards: Vec<(Inst, Address)> = self.own_insts().filter_map(found).collect();
        // Between several guards, zero has had a register.
        let (mut nulls, mut old, mut spare) = (Vec::new(), Vec::new(), guards.len() > 1);
        for (guard, Address { base, index, offset }) in guards {
            let (key, ty) = ((unboxed(self.func, base), offset), self.func.ty(base));
            let null = match nulls.iter().find(|&&(known, _)| known == key) {
                Some(&(_, null)) => null,
                None if spare || self.free > 0 => {
                    let start = self.func.int(ty, -i128::from(offset));
                    let null = self.func.before(self.entry).sub(start, base);
                    self.free -= i64::from(!std::mem::take(&mut spare));
                    nulls.push((key, null));
                    null
                }
                None => continue,
            };
            let (guarded, func) = (self.func.result(guard), &mut *self.func);
            let users: Vec<Use> = func.uses(guarded).collect();
            old.extend(func.def_inst(func.operands(guard)[2]));
            func.set_operand(guard, 1, null);
            func.set_operand(guard, 2, index);
            let after = func.next_inst(guard).expect("a guard is no terminator");
            let mut address = func.before(after).add(base, guarded);
            if offset != 0 {
                let offset = func.int(ty, offset.into());
                address = func.before(after).add(address, offset);
            }
            users.into_iter().for_each(|it| func.set_operand(it.inst, it.index, address));
            func.replace_debug_uses(guarded, &DebugExpr::Value(address));
        }
        let moved = old.len();
        remove_dead(self.func, old);
        moved
    }

    /// Whether an index comes from a phi that is no counter, as in a list or a table-driven checksum.
    /// Each trip then waits for the last one's load, and an indexed address would make that wait longer.
    fn is_chased(&self, index: Value) -> bool {
        let (func, mut pending) = (&*self.func, vec![index]);
        for _ in 0..SOURCES {
            let Some(value) = pending.pop() else { break };
            match func.operation(value) {
                Some((Opcode::Phi, _)) => {
                    let next =
                        self.forest.next_value(func, value).and_then(|it| func.operation(it));
                    if !matches!(next, Some((Opcode::Binary(BinaryOp::Add | BinaryOp::Sub), _))) {
                        return true;
                    }
                }
                Some((Opcode::Load, _)) | None => {}
                Some((_, operands)) => {
                    pending.extend(operands.iter().filter(|&&it| self.varies(it)))
                }
            }
        }
        false
    }

    /// What a guard yields if it does not yield zero, provided that only accesses use that.
    fn guarded_address(&self, guard: Inst) -> Option<Address> {
        let func = &*self.func;
        if !func.is_guard(guard) && func.opcode(guard) != Opcode::Select {
            return None;
        }
        let sum = |value| match func.operation(value)? {
            (Opcode::Binary(BinaryOp::Add), &[a, b]) => Some((a, b)),
            _ => None,
        };
        let (inner, offset) = split_offset(func, func.operands(guard)[2]);
        let (a, b) = sum(inner)?;
        let (base, index) = if self.varies(a) { (b, a) } else { (a, b) };
        let is_access =
            |it: Use| matches!(func.opcode(it.inst), Opcode::Load | Opcode::Store) && it.index == 0;
        let is_folded = |it: Use| match func.results(it.inst).next().and_then(sum) {
            Some((_, more)) if func.as_const(more).is_some() => {
                self.target.addresses.index_with_offset
                    && func.uses(func.result(it.inst)).all(is_access)
            }
            _ => is_access(it) && self.target.addresses.allows(1, 1, offset),
        };
        (func.as_const(func.operands(guard)[1])?.is_zero()
            && !self.varies(base)
            && !self.is_chased(index)
            && func.uses(func.result(guard)).all(is_folded))
        .then_some(Address { base, index, offset })
    }
}
