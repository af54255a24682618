//! Holds in registers the invariants that Cranelift would compute in each trip.
//!
//! ```text
//! end = n & -4;   do i += 4; while (i != end);        // add; mov; and; cmp; jne
//! ```

use chrec_ir::{BinaryOp, Block, Edge, Effects, Function, Inst, Opcode, Use, Value};
use chrec_loops::{LoopCost, unboxed};

use super::Fitter;

/// How far the computation of an invariant is followed.
const SUNK_DEPTH: u32 = 3;

/// An invariant, and the operands of the loop that it is.
struct Wish {
    value: Value,
    operands: Vec<Use>,
    /// The instructions that it takes, times their weights.
    saving: i64,
}

impl Fitter<'_> {
    /// Returns how many it has held.
    pub(super) fn hold_invariants(&mut self) -> usize {
        let mut wishes = self.wishes();
        wishes.sort_by_key(|wish| -wish.saving);
        let source = |value| self.rematerialized(value).map_or(value, |(_, source)| source);
        let sources: Vec<Value> = wishes.iter().map(|wish| source(wish.value)).collect();
        // Around a long loop without calls, what only later code needs can be spilled.
        let is_tight = self.calls || LoopCost::new(self.func, self.forest, self.lp).searches();
        let mut held = 0;
        // An instruction is little beside an inner loop, whose registers it would disturb.
        let least = if self.forest.is_innermost(self.lp) { 0 } else { LoopCost::ONCE };
        for (wish, &source) in wishes.iter().zip(&sources).filter(|(wish, _)| wish.saving > least) {
            // `free` has counted each invariant, but no constant.
            let is_constant = self.func.as_const(wish.value).is_some();
            let stays_live =
                is_tight && source != wish.value && self.func.users(source).nth(1).is_some();
            let is_alone =
                !stays_live && sources.iter().filter(|&&it| it == source).nth(1).is_none();
            let has_room = if is_constant { self.free > 0 } else { is_alone || self.free >= 0 };
            if has_room {
                let phi = self.hold(wish.value);
                wish.operands.iter().for_each(|it| self.func.set_operand(it.inst, it.index, phi));
                (self.free, held) = (self.free - i64::from(is_constant), held + 1);
            }
        }
        held
    }

    /// The phis after the loop that an exit gives a constant or the like, which Cranelift would compute
    /// before the branch.
    pub(super) fn exit_invariants(&self) -> impl Iterator<Item = (Edge, Value)> {
        let (func, forest) = (&*self.func, self.forest);
        let is_own = move |edge: &Edge| {
            forest.loop_of(edge.from) == Some(self.lp)
                && func.opcode(func.terminator(edge.from)) == Opcode::Branch
                && func.preds(func.target(*edge)).len() > 1
        };
        let is_computed = move |&(edge, phi): &(Edge, Value)| {
            let value = func.incoming(phi, edge);
            !self.varies(value)
                && (func.as_const(value).is_some() || self.rematerialized(value).is_some())
        };
        let edges = forest.exit_edges(self.lp).iter().copied().filter(is_own);
        edges.filter_map(move |edge| {
            func.phis(func.target(edge)).map(|phi| (edge, phi)).find(is_computed)
        })
    }

    fn wishes(&self) -> Vec<Wish> {
        let (func, cost) = (&*self.func, LoopCost::new(self.func, self.forest, self.lp));
        let mut operands: Vec<(Value, Block, Use)> = Vec::new();
        for inst in self.own_insts().filter(|&inst| !func.is_phi(inst)) {
            for (index, &operand) in func.operands(inst).iter().enumerate() {
                if !self.varies(operand) && func.ty(operand).bits() > Some(1) {
                    operands.push((
                        unboxed(self.func, operand),
                        func.block_of(inst),
                        Use { inst, index },
                    ));
                }
            }
        }
        // Elsewhere a constant is an immediate, or spares a division.
        operands
            .retain(|&(value, _, it)| func.as_const(value).is_none() || self.price(value, it) > 0);
        operands.sort_unstable();
        let in_block = |uses: &[(Value, Block, Use)]| {
            let dearest = uses.iter().map(|&(value, _, operand)| self.price(value, operand)).max();
            dearest.unwrap_or(0) * cost.weight(uses[0].1)
        };
        let wish = |uses: &[(Value, Block, Use)]| Wish {
            value: uses[0].0,
            operands: uses.iter().map(|it| it.2).collect(),
            saving: uses.chunk_by(|a, b| a.1 == b.1).map(in_block).sum(),
        };
        operands.chunk_by(|a, b| a.0 == b.0).map(wish).collect()
    }

    /// The instructions that Cranelift would put before an operand.
    fn price(&self, value: Value, operand: Use) -> i64 {
        let (func, target, user) = (&*self.func, self.target, self.func.opcode(operand.inst));
        if func.as_const(value).is_some() {
            let is_short = func.ty(value).bits() < Some(32);
            let takes_register = func.is_guard(operand.inst)
                || (user == Opcode::Store && operand.index == 1 && is_short);
            return takes_register.into();
        }
        let folds_sum = matches!(user, Opcode::Load | Opcode::Store) && operand.index == 0;
        match self.rematerialized(value) {
            Some((BinaryOp::Add | BinaryOp::Sub, _)) => (!folds_sum).into(),
            Some(_) => 1 + i64::from(target.two_address),
            None if self.would_sink(func.block_of(operand.inst)) => {
                self.operations(value, SUNK_DEPTH)
            }
            None => 0,
        }
    }

    /// The arithmetic that computes a value, down to this depth.
    fn operations(&self, value: Value, depth: u32) -> i64 {
        let func = &*self.func;
        let is_arithmetic =
            |&inst: &Inst| !func.is_phi(inst) && func.effects(inst) == Effects::PURE;
        func.def_inst(unboxed(self.func, value))
            .filter(|inst| depth > 0 && is_arithmetic(inst))
            .map_or(0, |inst| {
                let parts = func.operands(inst).iter().map(|&it| self.operations(it, depth - 1));
                i64::from(!matches!(func.opcode(inst), Opcode::Cast(_))) + parts.max().unwrap_or(0)
            })
    }

    /// Once Cranelift has visited a block after a loop, or a cold one, it may forget that loop. It then computes an
    /// invariant where that is first used.
    fn would_sink(&self, block: Block) -> bool {
        let forgets = self.calls || self.forest.exiting_blocks(self.lp).any(|it| it != block);
        forgets && block != self.forest.header(self.lp)
    }
}

/// Gives an edge a block, in which its arguments are computed. The freeze keeps that from being tidied away.
pub(super) fn put_off(func: &mut Function, edge: Edge, phi: Value) {
    let (value, block) = (func.incoming(phi, edge), func.split_edge(edge));
    let frozen = func.at_end(block).freeze(value);
    func.set_incoming(phi, Edge::new(block, 0), frozen);
}
