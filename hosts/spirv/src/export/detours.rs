//! Fits in the blocks that passes have put on edges to merge blocks, continue targets and cases.

use chrec_ir::{Block, Dominators, Edge, Function, Opcode, Type, Use, Value};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::structure::{Head, Mender};
use crate::edits::{add_branch, gather_edges};

impl Mender<'_> {
    /// A detour is a new block that ends in a jump.
    pub(super) fn mend_detours(&mut self) {
        let (dominators, known) = (Dominators::new(self.func), self.func.block_capacity());
        let is_detour = |&block: &Block| {
            self.is_new(block) && self.ends_in(block, Opcode::Jump) && self.owners[block].is_none()
        };
        let detours = dominators.reverse_postorder().iter().copied().filter(is_detour);
        let detours: Vec<_> = detours.map(|block| (block, self.func.succs(block)[0])).collect();
        for (detour, old_target) in detours {
            let target = self.func.succs(detour)[0];
            let is_back_edge = dominators.dominates(old_target, detour);
            let is_loop = self.heads[target].is_some_and(|head| head.continue_target.is_some());
            let is_only_way = self.func.preds(target).len() == 1;
            let is_preheader = is_loop && !is_back_edge;
            if is_preheader || self.dissolve(detour, is_only_way) || is_back_edge {
                continue;
            }
            let owner = self.owners[target];
            if is_only_way {
                if let Some(owner) = owner {
                    self.hand_over(owner, target, detour);
                }
            } else if owner.map_or_else(
                || self.is_case(detour),
                |owner| self.needs_guard(detour, owner, target),
            ) {
                // None of these edits changes which of the old blocks dominate the target.
                let reaches =
                    |def: Block| def.index() < known && dominators.dominates(def, old_target);
                let guard = guard(self.func, detour, reaches);
                if let Some(owner) = owner {
                    self.hand_over(owner, target, guard);
                }
                self.add_selection(guard, target, None);
            }
        }
    }

    /// Removes a detour that does no more than pass values on to its target's phis.
    fn dissolve(&mut self, detour: Block, is_only_way: bool) -> bool {
        let func = &mut *self.func;
        let (exit, target) = (Edge::new(detour, 0), func.succs(detour)[0]);
        let entries = func.preds(detour).to_vec();
        let bypasses = |edges: &[Edge]| func.succs(edges[0].from).contains(&target);
        if func.first_non_phi(detour) != Some(func.terminator(detour))
            || (is_only_way && func.phis(detour).next().is_some())
            || entries.chunk_by(|a, b| a.from == b.from).any(bypasses)
        {
            return false;
        }
        let phis: Vec<Value> = func.phis(target).collect();
        for edge in entries {
            let along = |&phi: &Value| match func.incoming(phi, exit) {
                value if func.def_block(value) == Some(detour) => func.incoming(value, edge),
                value => value,
            };
            let values: Vec<Value> = phis.iter().map(along).collect();
            func.redirect(edge, target);
            phis.iter().zip(values).for_each(|(&phi, value)| func.set_incoming(phi, edge, value));
        }
        func.remove_blocks(&[detour]);
        true
    }

    /// Makes `new` the merge block or the continue target that `old` was.
    fn hand_over(&mut self, owner: Block, old: Block, new: Block) {
        let head = self.heads[owner].expect("an owner is a header");
        let swap = |part| if part == old { new } else { part };
        self.owners[old] = None;
        let (merge, continue_target) = (swap(head.merge), head.continue_target.map(swap));
        self.declare(owner, Head { merge, continue_target, ..head });
    }

    /// A new case would fall into its target, and no case may be fallen into twice.
    fn is_case(&self, detour: Block) -> bool {
        self.func.preds(detour).iter().any(|edge| self.ends_in(edge.from, Opcode::Switch))
    }

    /// Whether the detour cannot be the arm of a selection. Paths may join only at a merge block;
    /// a latch may leave only to its merge block; no inner selection may break out of an `if`.
    fn needs_guard(&self, detour: Block, owner: Block, target: Block) -> bool {
        let from = self.func.preds(detour)[0].from;
        let head = self.heads[owner].expect("an owner is a header");
        let is_in_if = head.continue_target.is_none() && self.ends_in(owner, Opcode::Branch);
        self.func.preds(detour).iter().any(|edge| edge.from != from)
            || (head.merge == target && self.func.succs(from).contains(&owner))
            || (is_in_if && from != owner && !self.ends_in(from, Opcode::Jump))
    }
}

/// Leads all edges into the detour, and all others into its target, to a new block, which goes to
/// the detour if control came by the former. `reaches` tells the blocks that dominate the target.
fn guard(func: &mut Function, detour: Block, reaches: impl Fn(Block) -> bool) -> Block {
    let (exit, target) = (Edge::new(detour, 0), func.succs(detour)[0]);
    let entries = func.preds(detour).to_vec();
    let others: Vec<Edge> =
        func.preds(target).iter().copied().filter(|&edge| edge != exit).collect();
    let phis: Vec<(Value, Vec<Value>)> =
        func.phis(detour).map(|phi| (phi, func.incomings(phi).map(|(_, v)| v).collect())).collect();
    let uses = uses_of_detour(func, detour);
    let guard = gather_edges(func, target, &others);
    entries.iter().for_each(|&edge| func.redirect(edge, guard));

    let carry = |func: &mut Function, ty: Type, value: &dyn Fn(usize) -> Value| {
        let phi = func.add_phi(guard, ty);
        entries.iter().enumerate().for_each(|(i, &edge)| func.set_incoming(phi, edge, value(i)));
        phi
    };
    let mut carried = FxHashMap::default();
    for (Use { inst, index }, value) in uses {
        if func.def_block(value).is_some_and(|def| def != detour && !reaches(def)) {
            let ty = func.ty(value);
            let phi = *carried.entry(value).or_insert_with(|| carry(func, ty, &|_| value));
            let index = if func.is_phi(inst) { func.pred_position(exit) } else { index };
            func.set_operand(inst, index, phi);
        }
    }
    for (phi, values) in phis {
        let moved = carry(func, func.ty(phi), &|i| values[i]);
        func.replace_all_uses(phi, moved);
        func.remove_inst(func.def_inst(phi).expect("a phi is an instruction"));
    }
    let [no, yes] = [false, true].map(|truth| func.constant(truth.into()));
    let came_by_detour = carry(func, Type::BOOL, &|_| yes);
    others.iter().for_each(|&edge| func.set_incoming(came_by_detour, edge, no));
    add_branch(func, guard, came_by_detour, detour);
    guard
}

/// The operands that are read in the detour or on the edge out of it.
fn uses_of_detour(func: &Function, detour: Block) -> Vec<(Use, Value)> {
    let (index, target) = (func.pred_position(Edge::new(detour, 0)), func.succs(detour)[0]);
    let own = func.insts(detour).filter(|&inst| !func.is_phi(inst));
    let own =
        own.flat_map(|inst| (0..func.operands(inst).len()).map(move |index| Use { inst, index }));
    let phis = func.insts(target).take_while(|&inst| func.is_phi(inst));
    let uses = own.chain(phis.map(|inst| Use { inst, index }));
    uses.map(|operand| (operand, func.operands(operand.inst)[operand.index])).collect()
}
