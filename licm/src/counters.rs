//! Lets the analysis see the counters and limits that live in memory.
//!
//! ```text
//! for (s->at = 0; s->at < n; s->at++)        for (at = 0; at < n; at++) s->at = at + 1;
//! ```
//!
//! A load is opaque to the analysis. But if only the loop's own stores write a cell, the value that it
//! holds at the top of the loop is a phi, and each load gives that or what has been stored since.
//! Likewise, a cell that was stored to just before the loop starts as what was stored. Only cells that
//! an exit tests are looked at, and every store stays where it is.

use chrec_ir::{Function, Inst, Opcode, Symbol, Value, ValueDef};
use chrec_loops::{Form, InvarianceCache, Loop, LoopForest, SsaUpdater, accessed_type};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::cells::{Planner, is_plain};
use crate::limits::{COUNTER_EXITS, COUNTER_INSTS, COUNTER_SOURCES};

/// Gives the exit tests that read a cell with a fixed address the values that the cell holds.
///
/// The loops keep their ids. Those that count in memory get preheaders.
pub fn count_in_registers(func: &mut Function, forest: &mut LoopForest) {
    let (mut counters, mut limits) = (Vec::new(), Vec::new());
    for lp in forest.loops() {
        for load in tested_loads(func, forest, lp) {
            match forest.insts(func, lp).take(COUNTER_INSTS).find(|&it| stores_to(func, it, load)) {
                Some(store) => counters.push((lp, store)),
                None => limits.push((lp, load)),
            }
        }
    }
    if !counters.is_empty() {
        limits.extend(make_phis(func, forest, counters));
    }
    limits.retain(|&(_, load)| func.has_inst(load));
    let mut invariance = InvarianceCache::default();
    let mut known: Vec<(Inst, Inst)> = (limits.into_iter())
        .filter_map(|(lp, load)| Some((load, last_store(func, forest, &mut invariance, lp, load)?)))
        .collect();
    known.sort_unstable();
    known.dedup_by_key(|&mut (load, _)| load);
    for (load, store) in known {
        func.replace_all_uses(func.result(load), func.operands(store)[1]);
        func.remove_inst(load);
    }
}

/// Keeps the cells of these stores in registers too. Returns the loads of their first values.
fn make_phis(
    func: &mut Function,
    forest: &mut LoopForest,
    stores: Vec<(Loop, Inst)>,
) -> Vec<(Loop, Inst)> {
    let loops: Vec<Loop> = stores.iter().map(|&(lp, _)| lp).collect();
    forest.establish_for(func, Form::PREHEADER, &loops);
    let stores: Vec<(Loop, Inst)> =
        stores.into_iter().filter(|&(lp, store)| hoist_address(func, forest, lp, store)).collect();
    let (mut invariance, mut claimed, mut cells) =
        (InvarianceCache::default(), EntitySet::new(), Vec::new());
    for (lp, store) in stores {
        let mut planner = Planner { func, forest, invariance: &mut invariance, lp };
        if let Ok(mut cell) = planner.plan(store, &mut FxHashSet::default())
            && cell.claim(&mut claimed)
        {
            cell.exits.clear();
            cells.push((lp, cell));
        }
    }
    let (mut updater, mut firsts) = (SsaUpdater::new(func, forest.dominators()), Vec::new());
    for (lp, cell) in cells {
        let Some((load, _)) = cell.first_load else { continue };
        let value = func.result(load);
        let name =
            func.value_name(value).map_or_else(|| value.to_string(), str::to_owned) + ".first";
        cell.promote(func, &mut updater);
        let first = func.prev_inst(func.terminator(cell.preheader)).expect("the load was added");
        func.set_value_name(func.result(first), &name);
        firsts.push((lp, first));
    }
    firsts
}

/// Moves the additions that make a store's address before the loop. Returns whether it is there now.
fn hoist_address(func: &mut Function, forest: &LoopForest, lp: Loop, store: Inst) -> bool {
    let Some(preheader) = forest.preheader(lp) else { return false };
    let (mut point, mut address) = (func.terminator(preheader), func.operands(store)[0]);
    let is_allowed = func.can_insert_before(point) && func.dialect().pointer_arithmetic;
    while let Some(inst) = func.def_inst(address).filter(|_| forest.defines(func, lp, address)) {
        if !is_allowed {
            return false;
        }
        func.move_before(inst, point);
        (point, address) = (inst, func.operands(inst)[0]);
    }
    true
}

/// The loads in the loop from fixed addresses that its exit tests are computed from.
fn tested_loads(func: &Function, forest: &LoopForest, lp: Loop) -> SmallVec<[Inst; 2]> {
    let mut loads = SmallVec::new();
    let tested = forest.exiting_blocks(lp).take(COUNTER_EXITS);
    for block in tested.filter(|&block| forest.dominates_latches(lp, block)) {
        let mut pending: SmallVec<[Value; 8]> = SmallVec::new();
        pending.extend(func.operands(func.terminator(block)).first().copied());
        for _ in 0..COUNTER_SOURCES {
            let Some(value) = pending.pop() else { break };
            let Some(inst) = func.def_inst(value).filter(|_| forest.defines(func, lp, value))
            else {
                continue;
            };
            match func.opcode(inst) {
                Opcode::Load if is_plain(func, inst) && !loads.contains(&inst) => {
                    let is_fixed = match place(func, inst).0 {
                        Base::Value(base) => !forest.defines(func, lp, base),
                        Base::Symbol(_) => true,
                    };
                    loads.extend(is_fixed.then_some(inst));
                }
                Opcode::Compare(_)
                | Opcode::Binary(_)
                | Opcode::Cast(_)
                | Opcode::Select
                | Opcode::PtrAdd => {
                    pending.extend(
                        func.operands(inst)
                            .iter()
                            .copied()
                            .filter(|&it| func.def_inst(it).is_some()),
                    );
                }
                _ => {}
            }
        }
    }
    loads
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Symbol(Symbol),
    Value(Value),
}

/// The address of a load or a store, as a base and a constant.
fn place(func: &Function, access: Inst) -> (Base, i64) {
    let (mut address, mut offset) = (func.operands(access)[0], 0i64);
    for _ in 0..COUNTER_SOURCES {
        match func.def(address) {
            ValueDef::Symbol(symbol, more) => {
                return (Base::Symbol(symbol), offset.wrapping_add(more));
            }
            ValueDef::Result(inst, _)
                if let (Opcode::PtrAdd, &[base]) = (func.opcode(inst), func.operands(inst)) =>
            {
                (address, offset) = (base, offset.wrapping_add(func.addressing(inst).offset()));
            }
            _ => break,
        }
    }
    (Base::Value(address), offset)
}

/// Whether the instruction stores just what the load would read.
fn stores_to(func: &Function, inst: Inst, load: Inst) -> bool {
    func.opcode(inst) == Opcode::Store
        && place(func, inst) == place(func, load)
        && is_plain(func, inst)
        && accessed_type(func, inst) == accessed_type(func, load)
        && func.access(inst).size == func.access(load).size
}

/// The store on the only way into the loop whose value the load always reads.
fn last_store(
    func: &Function,
    forest: &LoopForest,
    invariance: &mut InvarianceCache,
    lp: Loop,
    load: Inst,
) -> Option<Inst> {
    let &[entry] = forest.entry_edges(lp) else { return None };
    let above = |&block: &_| match func.preds(block) {
        [only] => Some(only.from),
        _ => None,
    };
    let way =
        std::iter::successors(Some(entry.from), above).flat_map(|block| func.insts_rev(block));
    let may_write =
        |&inst: &Inst| !func.effects(inst).writes.is_empty() || func.effects(inst).synchronizes();
    let mut between = SmallVec::<[Inst; 8]>::new();
    for inst in way.take(COUNTER_SOURCES * COUNTER_EXITS).filter(may_write) {
        if stores_to(func, inst, load) {
            let is_inside = forest.contains(lp, func.block_of(load));
            let aliases = &mut invariance.aliases;
            let is_last =
                !between.iter().any(|&other| aliases.may_depend(func, forest, other, load, &[]))
                    && (!is_inside || aliases.reads_unchanged(func, forest, load, lp).is_ok());
            return is_last.then_some(inst);
        }
        between.push(inst);
    }
    None
}
