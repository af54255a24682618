//! Tells a pass that did something from one that only got ready to.
//!
//! Most passes start by promoting stack slots and giving loops preheaders, exits and closing phis. So
//! the rewrite is compared with the original, before and after promotion, by a description that looks
//! through new phis of one value and new blocks that only pass control on.

use chrec_ir::{Block, Edge, Function, Opcode, Value};
use chrec_loops::{promote_slots, remove_trivial_phis};

/// `after` verifies, and was made from a clone of `before`.
pub(crate) fn is_real_change(mut before: Function, after: Function) -> bool {
    if is_same_but_for_form(&before, after.clone()) {
        return false;
    }
    promote_slots(&mut before);
    !is_same_but_for_form(&before, after)
}

fn is_same_but_for_form(base: &Function, mut other: Function) -> bool {
    let phis = other.blocks().flat_map(|block| other.phis(block));
    let new: Vec<Value> = phis.filter(|it| it.as_u32() as usize >= base.value_capacity()).collect();
    remove_trivial_phis(&mut other, new);
    base.dialect() == other.dialect() && describe(base, base) == describe(&other, base)
}

fn describe(func: &Function, base: &Function) -> Vec<String> {
    let only_passes_on = |block: Block| {
        let end = func.terminator(block);
        !base.has_block(block)
            && end.as_u32() as usize >= base.inst_capacity()
            && func.opcode(end) == Opcode::Jump
            && func.first_non_phi(block) == Some(end)
    };
    // Where the edge leads in the end, and what the phis there take.
    let follow = |edge: Edge| {
        let mut way = vec![edge];
        while way.len() <= func.block_capacity() && only_passes_on(func.target(way[way.len() - 1]))
        {
            way.push(Edge::new(func.target(way[way.len() - 1]), 0));
        }
        let target = func.target(way[way.len() - 1]);
        let trace = |phi| {
            way.iter().rev().fold(phi, |value, &edge| {
                let is_first = edge == way[way.len() - 1];
                let home = func.target(edge);
                let is_own =
                    func.def_block(value) == Some(home) && (is_first || only_passes_on(home));
                if is_own { func.incoming(value, edge) } else { value }
            })
        };
        (target, func.phis(target).map(trace).collect::<Vec<_>>())
    };

    let mut lines = Vec::new();
    for block in func.blocks().filter(|&block| !only_passes_on(block)) {
        let edges: Vec<_> = func.out_edges(block).map(follow).collect();
        lines
            .push(format!("{:?}", (block, func.block_flags(block), func.loop_hints(block), edges)));
        for inst in func.insts(block) {
            let operands = if func.is_phi(inst) { &[] } else { func.operands(inst) };
            let promises: Vec<_> = func.results(inst).map(|it| func.promises(it)).collect();
            let manner = (func.flags(inst), func.effects(inst), func.access(inst), promises);
            lines.push(format!("{:?}", (inst, func.opcode(inst), operands, manner)));
        }
    }
    lines
}
