//! Removal of what a pass leaves behind. Each function is meant to run once for a batch of edits.

use chrec_ir::{Behavior, Block, BlockFlags, Edge, Function, Inst, Opcode, Value};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;

/// Whether the instruction may go once nothing uses its results.
pub fn is_removable(func: &Function, inst: Inst) -> bool {
    let (opcode, effects) = (func.opcode(inst), func.effects(inst));
    !opcode.is_terminator()
        && !matches!(opcode, Opcode::Assume | Opcode::DeclareScope(_))
        && !effects.is_observable()
        && !effects.behavior.contains(Behavior::LEADS_BLOCK)
}

/// Removes those of the suspects, and of all that they are computed from, that nothing needs;
/// cycles of phis too. Returns whether there were any. Suspects may have been removed already.
#[doc(alias = "RecursivelyDeleteTriviallyDeadInstructions", alias = "DeleteDeadPHIs")]
pub fn remove_dead(func: &mut Function, suspects: impl IntoIterator<Item = Inst>) -> bool {
    let (mut dead, mut closure) = (EntitySet::with_capacity(func.inst_capacity()), Vec::new());
    let mut pending: Vec<Inst> = suspects.into_iter().filter(|&inst| func.has_inst(inst)).collect();
    let sources = |inst| func.operands(inst).iter().filter_map(|&value| func.def_inst(value));
    let users = |inst| func.results(inst).flat_map(|value| func.users(value));
    // This keeps most searches from running back through all that the function computes.
    let is_plainly_needed = |inst| users(inst).take(4).any(|user| !is_removable(func, user));
    while let Some(inst) = pending.pop() {
        if !dead.contains(inst) && is_removable(func, inst) && !is_plainly_needed(inst) {
            dead.insert(inst);
            closure.push(inst);
            pending.extend(sources(inst));
        }
    }
    pending.extend(closure.iter().filter(|&&inst| users(inst).any(|user| !dead.contains(user))));
    while let Some(inst) = pending.pop() {
        if dead.remove(inst) {
            pending.extend(sources(inst));
        }
    }
    closure.retain(|&inst| dead.contains(inst));
    func.remove_insts(&closure);
    !closure.is_empty()
}

/// Replaces each of these phis that has one operand besides itself by that operand, and then those
/// of them that this makes trivial. Returns whether there were any.
pub fn remove_trivial_phis(func: &mut Function, phis: impl IntoIterator<Item = Value>) -> bool {
    let mut pending: Vec<Inst> = phis.into_iter().filter_map(|phi| func.def_inst(phi)).collect();
    pending.reverse();
    let mut suspects = EntitySet::new();
    pending.retain(|&inst| func.is_phi(inst) && suspects.insert(inst));
    let mut changed = false;
    while let Some(inst) = pending.pop() {
        let Some(value) = func.has_inst(inst).then(|| only_operand(func, inst)).flatten() else {
            continue;
        };
        let (phi, start) = (func.result(inst), pending.len());
        pending.extend(func.users(phi).filter(|&user| suspects.contains(user)));
        pending[start..].sort_unstable();
        func.replace_all_uses(phi, value);
        func.remove_inst(inst);
        changed = true;
    }
    changed
}

/// The one value, other than itself, that a phi takes.
pub fn only_operand(func: &Function, phi: Inst) -> Option<Value> {
    let mut others = func.operands(phi).iter().filter(|&&value| value != func.result(phi));
    let &first = others.next()?;
    others.all(|&value| value == first).then_some(first)
}

/// The blocks to which a path leads from the entry.
pub fn reachable_blocks(func: &Function) -> EntitySet<Block> {
    let mut reached = EntitySet::with_capacity(func.block_capacity());
    let mut pending = vec![func.entry()];
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(func.succs(block));
        }
    }
    reached
}

/// Removes the blocks that no path reaches, and returns whether there were any. One that the host
/// may refer to is only emptied.
pub fn remove_unreachable_blocks(func: &mut Function) -> bool {
    let reached = reachable_blocks(func);
    let (kept, removed): (Vec<Block>, Vec<Block>) =
        (func.blocks().filter(|&block| !reached.contains(block)))
            .partition(|&block| func.block_flags(block).contains(BlockFlags::FIXED_ENTRY));
    let mut changed = !removed.is_empty();
    for block in kept {
        if func.first_inst(block).is_some_and(|first| func.opcode(first) != Opcode::Unreachable) {
            while let Some(inst) = func.last_inst(block) {
                func.remove_inst(inst);
            }
            func.set_block_flags(block, BlockFlags::FIXED_ENTRY);
            func.at_end(block).unreachable();
            changed = true;
        }
    }
    if !removed.is_empty() {
        func.remove_blocks(&removed);
    }
    changed
}

/// Notes how far a function had grown, so that a pass can take back the loop form it did not use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watermark {
    blocks: usize,
    insts: usize,
}

impl Watermark {
    /// Marks the function as it is now.
    pub fn new(func: &Function) -> Self {
        Self { blocks: func.block_capacity(), insts: func.inst_capacity() }
    }

    /// Of what was added since the mark, removes the instructions that are dead, the phis that are
    /// trivial, and the blocks that only pass control and values on.
    pub fn tidy(self, func: &mut Function) {
        let owner = func.owner();
        let added = (self.insts..func.inst_capacity()).map(move |number| owner.id(number as u32));
        let phis: Vec<Value> =
            added.clone().filter(|&inst| func.is_phi(inst)).map(|inst| func.result(inst)).collect();
        remove_trivial_phis(func, phis);
        remove_dead(func, added);
        for block in
            (self.blocks..func.block_capacity()).rev().map(|number| owner.id(number as u32))
        {
            if func.has_block(block) && can_bypass(func, block) {
                bypass(func, block);
            }
        }
    }
}

fn can_bypass(func: &Function, block: Block) -> bool {
    let &[target] = func.succs(block) else { return false };
    let onward = Edge::new(block, 0);
    let is_passed_on = |phi| func.uses(phi).all(|operand| func.use_edge(operand) == Some(onward));
    // Most hosts cannot pass different values along two edges between the same blocks.
    let doubles = |edge: &Edge| match func.succs(edge.from).len() < func.preds(target).len() {
        true => func.succs(edge.from).contains(&target),
        false => func.preds(target).iter().any(|other| other.from == edge.from),
    };
    target != block
        && func.block_flags(block).is_empty()
        && func.can_redirect(onward)
        && func.first_non_phi(block).is_some_and(|inst| func.opcode(inst) == Opcode::Jump)
        && func.phis(block).all(is_passed_on)
        && (func.phis(target).next().is_none() || !func.preds(block).iter().any(doubles))
}

/// Leads the edges into a block that [`can_bypass`] accepts straight to its successor.
fn bypass(func: &mut Function, block: Block) {
    let (target, onward) = (func.succs(block)[0], Edge::new(block, 0));
    let mut carried = SmallVec::<[(Value, Value); 8]>::new();
    while let Some(&edge) = func.preds(block).last() {
        carried.extend(func.phis(target).map(|phi| match func.incoming(phi, onward) {
            value if func.def_block(value) == Some(block) => (phi, func.incoming(value, edge)),
            value => (phi, value),
        }));
        func.redirect(edge, target);
        carried.drain(..).for_each(|(phi, value)| func.set_incoming(phi, edge, value));
    }
    func.remove_blocks(&[block]);
}
