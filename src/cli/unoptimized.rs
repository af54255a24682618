//! Tells a debug build by its code, since not every compiler marks one.

use std::collections::HashSet;

use chrec::ir::Opcode;
use chrec::{Function, Value};

pub(crate) fn count_slots(func: &Function) -> usize {
    func.insts(func.entry()).filter(|&inst| func.opcode(inst) == Opcode::StackSlot).count()
}

/// The stack slot that an address is a fixed number of bytes into, and that number.
pub(crate) fn in_slot(func: &Function, address: Value) -> Option<(Value, i64)> {
    let is_slot = |value| matches!(func.operation(value), Some((Opcode::StackSlot, _)));
    match func.operation(address)? {
        (Opcode::PtrAdd, &[base]) if is_slot(base) => {
            Some((base, func.addressing(func.def_inst(address)?).offset()))
        }
        _ => is_slot(address).then_some((address, 0)),
    }
}

/// An optimiser would have left no slot to promote, nor read back what it had just put in one.
/// `slots` is how many the function had before its analysis.
pub(crate) fn is_unoptimized(func: &Function, slots: usize) -> bool {
    let reads_back = |block| {
        let mut stored = HashSet::new();
        func.insts(block).any(|inst| {
            let place = || in_slot(func, func.operands(inst)[0]);
            match func.opcode(inst) {
                Opcode::Load => return place().is_some_and(|place| stored.contains(&place)),
                Opcode::Store => stored.extend(place()),
                Opcode::Call => stored = HashSet::new(),
                _ => {}
            }
            false
        })
    };
    count_slots(func) < slots || func.blocks().any(reads_back)
}
