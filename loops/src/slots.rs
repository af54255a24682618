//! Promotion of stack slots to SSA values.
//!
//! ```text
//! store 0, %slot                          loop: %i = phi [0, %entry], [%next, %loop]
//! loop: %i = load %slot                         %next = %i + 1
//!       store %i + 1, %slot
//! ```
//!
//! If a slot's address is only loaded from and stored to, each load reads the last store on its way.
//! Phis go where stores meet, at their iterated dominance frontier (Cytron et al.).

use std::cmp::Ordering;

use chrec_ir::{
    Behavior, Block, DebugKind, DebugRecord, Dominators, Function, Inst, Opcode, Type, Value,
};

use crate::{SsaUpdater, remove_trivial_phis};

/// Turns each stack slot of the entry block that is only loaded and stored, whole and as one type,
/// into SSA values. Returns whether there was any. The control flow stays as it is, and a debugger
/// still finds the variables.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_ir as ir; }
/// # use chrec::ir::{Access, Function, Type};
/// let mut func = Function::new("identity");
/// let x = func.add_param(Type::I32);
/// let mut code = func.at_end(func.entry());
/// let slot = code.stack_slot(Type::PTR, Access::of_size(4));
/// code.store(slot, x, Access::of_size(4));
/// let loaded = code.load(Type::I32, slot, Access::of_size(4));
/// let ret = code.ret(&[loaded]);
///
/// assert!(chrec::loops::promote_slots(&mut func));
/// assert_eq!(func.operands(ret), [x]);
/// ```
#[doc(alias = "mem2reg", alias = "PromoteMemToReg")]
pub fn promote_slots(func: &mut Function) -> bool {
    let mut slots: Vec<Inst> =
        func.insts(func.entry()).filter(|&inst| is_promotable(func, inst)).collect();
    if slots.is_empty() {
        return false;
    }
    let dominators = Dominators::new(func);
    let mut updater = SsaUpdater::new(func, &dominators);
    let (mut phis, mut accesses, mut exposed) = (Vec::new(), Vec::new(), Vec::new());
    while !slots.is_empty() {
        for slot in slots.drain(..) {
            accesses.extend(func.users(func.result(slot)));
            accesses.sort_unstable_by(|&a, &b| program_order(func, &dominators, a, b));
            if let Some(ty) = accesses.iter().find_map(|&inst| accessed_type(func, inst)) {
                replace_loads(func, &dominators, &mut updater, slot, ty, &accesses);
                phis.extend(updater.added_phis());
            }
            for access in accesses.drain(..) {
                // A slot whose address was kept in this one may be free of it now.
                exposed.extend(func.operands(access).get(1).and_then(|&kept| func.def_inst(kept)));
                func.remove_inst(access);
            }
            func.remove_inst(slot);
        }
        exposed.sort_unstable();
        exposed.dedup();
        let is_local = |inst| func.has_inst(inst) && func.block_of(inst) == func.entry();
        slots.extend(exposed.drain(..).filter(|&inst| is_local(inst) && is_promotable(func, inst)));
    }
    remove_trivial_phis(func, phis);
    true
}

fn is_promotable(func: &Function, slot: Inst) -> bool {
    let special = Behavior::ORDERED | Behavior::SYNCHRONIZES | Behavior::PINNED;
    if func.opcode(slot) != Opcode::StackSlot || func.effects(slot).behavior.intersects(special) {
        return false;
    }
    let Some(room) = func.access(slot).size else { return false };
    let mut shape = None;
    func.uses(func.result(slot)).all(|operand| {
        let Some(ty) = accessed_type(func, operand.inst) else {
            return func.opcode(operand.inst) == Opcode::Lifetime;
        };
        let size = func.access(operand.inst).size;
        operand.index == 0
            && !func.effects(operand.inst).behavior.intersects(special)
            && size.is_some_and(|size| size <= room)
            && *shape.get_or_insert((ty, size)) == (ty, size)
            && (!ty.is_ptr() || func.dialect().pointer_arithmetic)
    })
}

/// The type that a load reads or a store writes.
pub fn accessed_type(func: &Function, inst: Inst) -> Option<Type> {
    match func.opcode(inst) {
        Opcode::Load => Some(func.ty(func.result(inst))),
        Opcode::Store => Some(func.ty(func.operands(inst)[1])),
        _ => None,
    }
}

/// Orders instructions so that each follows those that dominate it.
pub fn program_order(func: &Function, dominators: &Dominators, a: Inst, b: Inst) -> Ordering {
    let place = |inst| (dominators.rank(func.block_of(inst)), func.block_of(inst));
    place(a).cmp(&place(b)).then_with(|| func.precedes(b, a).cmp(&func.precedes(a, b)))
}

fn replace_loads(
    func: &mut Function,
    dominators: &Dominators,
    updater: &mut SsaUpdater,
    slot: Inst,
    ty: Type,
    accesses: &[Inst],
) {
    let undef = func.undef(ty);
    let written = |inst| match func.opcode(inst) {
        Opcode::Load => None,
        _ => Some((func.block_of(inst), func.operands(inst).get(1).copied().unwrap_or(undef))),
    };
    let definitions: Vec<_> = accesses.iter().copied().filter_map(written).collect();
    let name = func.value_name(func.result(slot));
    let name = name.map(|name| name.trim_end_matches(".addr"));
    // A write that precedes every other access hides all that lies above it.
    let dominates_all = |&(first, _): &(Block, Value)| {
        accesses.iter().all(|&inst| dominators.dominates(first, func.block_of(inst)))
    };
    let root = written(accesses[0]).filter(dominates_all).map_or(func.entry(), |(block, _)| block);
    updater.start_below(root, ty, name, &definitions);
    forward_stores(func, updater, accesses);
    track_variables(func, updater, slot, accesses);
}

/// Tells a debugger the value of each variable that lived in the slot, wherever that changes.
fn track_variables(func: &mut Function, updater: &SsaUpdater, slot: Inst, accesses: &[Inst]) {
    // Nothing ever writes the rest of a slot that is used in part. A debugger shows the low bytes.
    let is_partial = |&inst: &Inst| func.access(inst).size < func.access(slot).size;
    let is_misplaced = func.dialect().big_endian
        && accesses.iter().any(|inst| func.opcode(*inst) == Opcode::Store && is_partial(inst));
    for home in func.debug_homes(func.result(slot)).into_iter().filter(|_| !is_misplaced) {
        for &store in accesses {
            if let (Opcode::Store, &[_, value]) = (func.opcode(store), func.operands(store)) {
                func.add_debug_record(
                    store,
                    DebugRecord::new(home.origin, DebugKind::Value, [value]),
                );
            }
        }
        for phi in updater.added_phis() {
            let block = func.def_block(phi).expect("a phi is in a block");
            func.prepend_debug_record(
                block,
                DebugRecord::new(home.origin, DebugKind::Value, [phi]),
            );
        }
    }
}

/// Gives the uses of each load the value of the updater's variable, which the other `accesses`
/// define. They are in [`program_order`].
pub fn forward_stores(func: &mut Function, updater: &mut SsaUpdater, accesses: &[Inst]) {
    let mut forwarded: Vec<(Value, Value)> = Vec::new();
    let mut last_write: Option<Inst> = None;
    for &inst in accesses {
        if func.opcode(inst) != Opcode::Load {
            last_write = Some(inst);
            continue;
        }
        let (block, loaded) = (func.block_of(inst), func.result(inst));
        let value = match last_write.filter(|&write| func.block_of(write) == block) {
            Some(write) if func.opcode(write) == Opcode::Store => func.operands(write)[1],
            Some(_) => func.undef(func.ty(loaded)),
            None => updater.value_at_entry(func, block),
        };
        forwarded.push((loaded, value));
    }
    // A stored value may be one of the loads. That one dominates, so it has been replaced by now.
    for (loaded, value) in forwarded {
        let is_load = matches!(func.operation(value), Some((Opcode::Load, _)));
        let replaced = func.replacement(value).filter(|_| is_load && !func.is_used(value));
        func.replace_all_uses(loaded, replaced.unwrap_or(value));
    }
}
