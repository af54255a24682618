//! Edits of the control flow that keep phis right.

use chrec_ir::{Block, Edge, Function, Inst, Value};

/// Leads these edges into `target` through a new block, which has a phi for each one of `target`.
pub(crate) fn gather_edges(func: &mut Function, target: Block, edges: &[Edge]) -> Block {
    let along = |phi| edges.iter().map(|&edge| func.incoming(phi, edge)).collect();
    let carried: Vec<(Value, Vec<Value>)> =
        func.phis(target).map(|phi| (phi, along(phi))).collect();
    let block = func.add_block_before(target);
    edges.iter().for_each(|&edge| func.redirect(edge, block));
    func.at_end(block).jump(target);
    for (phi, values) in carried {
        let merged = func.add_phi(block, func.ty(phi));
        edges.iter().zip(values).for_each(|(&edge, value)| func.set_incoming(merged, edge, value));
        func.set_incoming(phi, Edge::new(block, 0), merged);
    }
    block
}

/// Leads all edges into `header`, but those from the latch, through a new block.
pub(crate) fn insert_preheader(func: &mut Function, header: Block, latch: Option<Block>) -> Block {
    let is_entry = |edge: &Edge| Some(edge.from) != latch;
    let entries: Vec<Edge> = func.preds(header).iter().copied().filter(is_entry).collect();
    let preheader = gather_edges(func, header, &entries);
    let phis = func.insts(preheader).filter(|&inst| func.is_phi(inst)).collect();
    remove_trivial_phis(func, phis);
    preheader
}

/// Removes those of the phis that have one operand besides themselves, and then those phis without
/// an origin which that makes trivial.
pub(crate) fn remove_trivial_phis(func: &mut Function, mut pending: Vec<Inst>) {
    while let Some(inst) = pending.pop() {
        let phi = func.result(inst);
        let mut others = func.operands(inst).iter().copied().filter(|&value| value != phi);
        if let Some(only) = others.next().filter(|&first| others.all(|value| value == first)) {
            pending.extend(func.users(phi).filter(|&user| is_new_phi(func, user)));
            func.replace_all_uses(phi, only);
            func.remove_inst(inst);
        }
    }
}

pub(crate) fn is_new_phi(func: &Function, inst: Inst) -> bool {
    func.is_phi(inst) && func.origin(inst).is_none()
}

/// Replaces the jump that ends a block by what `build` makes of its target. The edge to that target
/// must become the last one.
pub(crate) fn replace_jump(
    func: &mut Function,
    from: Block,
    build: impl FnOnce(&mut Function, Block),
) {
    let (edge, target) = (Edge::new(from, 0), func.succs(from)[0]);
    let carried: Vec<_> = func.phis(target).map(|phi| (phi, func.incoming(phi, edge))).collect();
    func.remove_inst(func.terminator(from));
    build(func, target);
    let edge = Edge::new(from, func.succs(from).len() - 1);
    carried.into_iter().for_each(|(phi, value)| func.set_incoming(phi, edge, value));
}

/// Makes a block that ends in a jump go to `other` instead if the condition holds.
pub(crate) fn add_branch(func: &mut Function, from: Block, condition: Value, other: Block) {
    replace_jump(func, from, |func, target| _ = func.at_end(from).branch(condition, other, target));
}
