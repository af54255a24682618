//! Clears away what passes leave behind and SPIR-V has no use for.

use chrec_ir::{Block, Dominators, Edge, Effects, Function, Inst, Opcode, Predicate, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::Source;
use crate::edits::{is_new_phi, remove_trivial_phis};
use crate::import::Idiom;

pub(super) fn tidy(func: &mut Function, source: &Source) {
    remove_unreachable_blocks(func);
    for block in func.blocks().collect::<Vec<_>>() {
        fold_pointless_branch(func, block);
    }
    remove_new_trivial_phis(func);
    // Only new blocks are joined: an old one may be where invocations reconverge.
    let is_new = |block: Block| block.index() >= source.first_new_block;
    let order = Dominators::new(func).reverse_postorder().to_vec();
    for block in order.into_iter().filter(|&block| is_new(block)) {
        if let &[Edge { from, .. }] = func.preds(block)
            && is_new(from)
            && func.opcode(func.terminator(from)) == Opcode::Jump
        {
            func.merge_into_pred(block);
        }
    }
    source.idioms.iter().for_each(|idiom| _ = restore_idiom(func, idiom));
}

pub(super) fn all_insts(func: &Function) -> Vec<Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}

/// Undoes LCSSA, whose phis may be of types that no `OpPhi` can have.
pub(super) fn remove_new_trivial_phis(func: &mut Function) {
    let mut phis = all_insts(func);
    phis.retain(|&inst| is_new_phi(func, inst));
    remove_trivial_phis(func, phis);
}

fn remove_unreachable_blocks(func: &mut Function) {
    let dominators = Dominators::new(func);
    let dead: Vec<Block> = func.blocks().filter(|&block| !dominators.is_reachable(block)).collect();
    func.remove_blocks(&dead);
}

/// Since version 1.6 the two targets of a branch must differ.
fn fold_pointless_branch(func: &mut Function, block: Block) {
    let (first, second) = (Edge::new(block, 0), Edge::new(block, 1));
    if func.opcode(func.terminator(block)) == Opcode::Branch
        && func.target(first) == func.target(second)
    {
        let (end, target) = (func.terminator(block), func.target(first));
        for phi in func.phis(target).collect::<Vec<_>>() {
            let (condition, a, b) =
                (func.operands(end)[0], func.incoming(phi, first), func.incoming(phi, second));
            if a != b {
                let chosen = func.before(end).select(condition, a, b);
                func.set_incoming(phi, first, chosen);
            }
        }
        func.keep_only_edge(first);
    }
}

/// An `OpPhi` has one value for all edges from a block, so a switch chooses it beforehand.
pub(super) fn unify_switch_edges(func: &mut Function) {
    for block in func.blocks().collect::<Vec<_>>() {
        let end = func.terminator(block);
        if func.opcode(end) != Opcode::Switch {
            continue;
        }
        let mut edges: Vec<_> = func.out_edges(block).enumerate().collect();
        // The sort is stable, so the default, which has no case to test for, is first in its group.
        edges.sort_by_key(|&(_, edge)| func.target(edge));
        let groups: Vec<_> = edges.chunk_by(|a, b| func.target(a.1) == func.target(b.1)).collect();
        for group in groups {
            for phi in func.phis(func.target(group[0].1)).collect::<Vec<_>>() {
                let first = func.incoming(phi, group[0].1);
                let mut chosen = first;
                for &(index, edge) in group {
                    let value = func.incoming(phi, edge);
                    if value != first {
                        let (key, case) = (func.operands(end)[0], func.operands(end)[index]);
                        let is_taken = func.before(end).compare(Predicate::Eq, key, case);
                        chosen = func.before(end).select(is_taken, value, chosen);
                    }
                }
                group.iter().for_each(|&(_, edge)| func.set_incoming(phi, edge, chosen));
            }
        }
    }
}

/// Puts the original instruction back if its parts still compute it, from whatever inputs.
fn restore_idiom(func: &mut Function, Idiom { inputs, parts }: &Idiom) -> Option<()> {
    let index = |old| inputs.iter().position(|&input| input == old && func.as_const(old).is_none());
    let mut bound: SmallVec<[Option<Value>; 2]> = inputs.iter().map(|_| None).collect();
    for (part, operands) in parts {
        if !func.has_inst(*part) {
            return None;
        }
        for (&old, &new) in operands.iter().zip(func.operands(*part)) {
            let expected = index(old).map_or(old, |index| *bound[index].get_or_insert(new));
            if new != expected {
                return None;
            }
        }
    }
    let now = |&input: &Value| index(input).and_then(|index| bound[index]).unwrap_or(input);
    let operands: SmallVec<[Value; 2]> = inputs.iter().map(now).collect();
    let &(root, _) = parts.last()?;
    let (result, ty) = (func.result(root), func.ty(func.result(root)));
    let whole = func.before(root).opaque(&operands, &[ty], Effects::PURE);
    func.set_origin(whole, func.origin(root));
    func.replace_all_uses(result, func.result(whole));
    for &(part, _) in parts.iter().rev() {
        if !func.is_used(func.result(part)) {
            func.remove_inst(part);
        }
    }
    Some(())
}
