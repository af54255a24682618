//! Merges equal instructions as they arrive in a preheader.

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
        // The survivor may be poison only where both were.
        func.set_flags(kept, func.flags(kept) & func.flags(inst));
        let mut pairs = func.results(kept).zip(func.results(inst));
        if pairs.any(|(a, b)| func.promises(a) != func.promises(b)) || func.is_speculated(inst) {
            func.mark_speculated(kept);
        }
        for (new, old) in func.results(kept).zip(func.results(inst)) {
            func.replace_all_uses(old, new);
        }
        func.remove_inst(inst);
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
