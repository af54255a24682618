//! Merges equal instructions as they arrive in a preheader.
//!
//! In `for (...) { if (c) a[i] = x * y; else b[i] = x * y; }` both products are hoisted, and would take
//! a register each. The first stands for both, and keeps only the flags and promises that both had.

use std::collections::hash_map::Entry;

use chrec_ir::{Addressing, Block, Effects, Function, Inst, Opcode, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    block: Block,
    opcode: Opcode,
    operands: SmallVec<[Value; 3]>,
    ty: Type,
    effects: Effects,
    addressing: Option<Addressing>,
}

/// The instructions hoisted so far. No write lies between two in one block, so loads merge too.
#[derive(Default)]
pub(crate) struct Merger(FxHashMap<Key, Inst>);

impl Merger {
    /// Replaces `inst` by an equal one that was offered before it, if there is one.
    pub(crate) fn offer(&mut self, func: &mut Function, inst: Inst) {
        let Some(key) = key(func, inst) else { return };
        let kept = match self.0.entry(key) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                entry.insert(inst);
                return;
            }
        };
        weaken(func, kept, inst);
        for (new, old) in func.results(kept).zip(func.results(inst)) {
            func.replace_all_uses(old, new);
        }
        func.remove_inst(inst);
    }
}

/// Lets `kept` be poison only where `other` is too.
fn weaken(func: &mut Function, kept: Inst, other: Inst) {
    // A pointer add's flags speak of each partial sum, and the host may add in any order.
    let has_partial_sums = func.opcode(kept) == Opcode::PtrAdd
        && func.addressing(kept).offset() != 0
        && func.operands(kept).len() > 1;
    func.set_flags(kept, (func.flags(kept) & func.flags(other)).when(!has_partial_sums));
    let (result, access) = (func.result(kept), func.access(kept));
    let promises = func.promises(result);
    let shared = promises.filter(|_| promises == func.promises(func.result(other))).cloned();
    // The host may have promised more than the IR holds, and forgets all that this way.
    func.mark_speculated(kept);
    if let Some(promises) = shared {
        func.set_promises(result, promises);
    }
    if func.opcode(kept) == Opcode::Load && access == func.access(other) {
        func.set_access(kept, access);
    }
}

/// `None` if the host knows more of the instruction's meaning than the key would hold.
fn key(func: &Function, inst: Inst) -> Option<Key> {
    let opcode = func.opcode(inst);
    let ty = func.ty(func.results(inst).next()?);
    if matches!(opcode, Opcode::Call | Opcode::Opaque)
        || (ty.is_ptr() && !func.dialect().pointer_arithmetic)
    {
        return None;
    }
    let mut operands: SmallVec<[Value; 3]> = func.operands(inst).into();
    if matches!(opcode, Opcode::Binary(op) if op.commutes()) {
        operands.sort_unstable();
    }
    let addressing = (opcode == Opcode::PtrAdd).then(|| func.addressing(inst).clone());
    Some(Key {
        block: func.block_of(inst),
        opcode,
        operands,
        ty,
        effects: func.effects(inst),
        addressing,
    })
}
