//! Loop-closed SSA form: a loop's values leave it only through phis on its exit edges.
//!
//! ```text
//! exit: ret %sum        exit: %sum.lcssa = phi [%sum, %loop]
//!                             ret %sum.lcssa
//! ```
//!
//! The phi only passes the value on. But whoever adds a way out of the loop, or of a copy of it, now
//! has only phis to mend. Inner loops are closed first, since their phis are values of the outer.

use std::collections::BTreeMap;

use chrec_ir::{Function, Use, Value};
use cranelift_entity::EntityRef;

use crate::derived_name;
use crate::ssa::can_merge;
use crate::{Loop, LoopForest, SsaUpdater};

pub(crate) fn is_closed(func: &Function, forest: &LoopForest, lp: Loop) -> bool {
    let mut values = forest.insts(func, lp).flat_map(|inst| func.results(inst));
    values.all(|value| uses_outside(func, forest, lp, value).next().is_none())
}

/// Closes the chosen loops, and returns whether any was open.
pub(crate) fn close(func: &mut Function, forest: &LoopForest, chosen: &[bool]) -> bool {
    // For each loop, the closest chosen one around it, itself included.
    let mut owners: Vec<Option<Loop>> = Vec::with_capacity(forest.len());
    let mut pending: BTreeMap<Loop, Vec<Value>> = BTreeMap::new();
    for lp in forest.loops() {
        let inherited = forest.parent(lp).and_then(|parent| owners[parent.index()]);
        owners.push(chosen[lp.index()].then_some(lp).or(inherited));
        let Some(owner) = owners[lp.index()] else { continue };
        let insts = forest.own_blocks(lp).iter().flat_map(|&block| func.insts(block));
        for value in insts.flat_map(|inst| func.results(inst)) {
            if uses_outside(func, forest, owner, value).next().is_some() && can_merge(func, value) {
                pending.entry(owner).or_default().push(value);
            }
        }
    }
    if pending.is_empty() {
        return false;
    }
    let mut updater = SsaUpdater::new(func, forest.dominators());
    while let Some((lp, values)) = pending.pop_last() {
        updater.place_phis(forest.header(lp), &forest.exit_blocks(func, lp));
        for value in values {
            close_value(func, forest, &mut updater, lp, value);
            // The new phis are values of the loops around them.
            for phi in updater.added_phis() {
                let home = func.def_block(phi).and_then(|block| forest.loop_of(block));
                if let Some(owner) = home.and_then(|home| owners[home.index()]) {
                    pending.entry(owner).or_default().push(phi);
                }
            }
        }
    }
    true
}

fn close_value(
    func: &mut Function,
    forest: &LoopForest,
    updater: &mut SsaUpdater,
    lp: Loop,
    value: Value,
) {
    updater.restart(func.ty(value), derived_name(func.value_name(value), "lcssa").as_deref());
    let mut uses: Vec<Use> = uses_outside(func, forest, lp, value).collect();
    uses.sort_unstable();
    for operand in uses {
        let inside = |block| forest.contains(lp, block).then_some(value);
        let closed = updater.value_at_end_given(func, func.use_block(operand), inside);
        func.set_operand(operand.inst, operand.index, closed);
    }
}

pub(crate) fn uses_outside<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
    value: Value,
) -> impl Iterator<Item = Use> + 'a {
    func.uses(value).filter(move |&operand| {
        let block = func.use_block(operand);
        !forest.contains(lp, block) && forest.dominators().is_reachable(block)
    })
}
