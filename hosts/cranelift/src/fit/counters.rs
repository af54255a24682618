//! Keeps a counter's old value from outliving its increment.
//!
//! ```text
//! do next = i + 2; while (next != n);   use(next);        // lea; cmp; je; mov; jmp; ...; lea
//! ```
//!
//! Cranelift computes `i + 2` anew after the loop, and folds the 2 into a constant limit. Either way `i`
//! and `next` need two registers, and the back edge a block for the copy. After the loop, the limit can
//! stand for `next`. Otherwise a step that is held in a register is no constant to fold.

use chrec_ir::{BinaryOp, Edge, Inst, Opcode, Predicate, Use, Value};

use super::Fitter;

impl Fitter<'_> {
    /// Returns how many counters have been spared their copy.
    pub(super) fn protect_counters(&mut self) -> usize {
        let phis: Vec<Value> = self.func.phis(self.forest.header(self.lp)).collect();
        phis.into_iter().filter(|&phi| self.protect(phi) == Some(true)).count()
    }

    fn protect(&mut self, phi: Value) -> Option<bool> {
        let (func, latch) = (&*self.func, self.forest.latch(self.lp)?);
        let next = self.forest.next_value(func, phi)?;
        let increment = func.def_inst(next)?;
        let is_counter = matches!(self.rematerialized(next), Some((BinaryOp::Add | BinaryOp::Sub, it)) if it == phi);
        let is_early = |it: Use| !self.is_after(it) && func.use_block(it) != latch;
        if !is_counter
            || func.uses(phi).any(|it| self.is_after(it))
            || func.uses(next).any(is_early)
        {
            return None;
        }
        let replaced = self.use_limit_after(next, func.terminator(latch)) == Some(true);
        let func = &*self.func;
        let is_harmful = |it: Use| self.is_after(it) || self.folds_constant(it.inst);
        if self.free <= 0 || !func.uses(next).any(is_harmful) {
            return Some(replaced);
        }
        let index = func.operands(increment).iter().position(|&it| func.as_const(it).is_some())?;
        let step = self.hold(func.operands(increment)[index]);
        self.func.set_operand(increment, index, step);
        self.free -= 1;
        Some(true)
    }

    /// Whether Cranelift needs the operand in a block after the loop. It removes a phi of one input.
    fn is_after(&self, operand: Use) -> bool {
        let is_merge = self.func.is_phi(operand.inst) && self.func.operands(operand.inst).len() > 1;
        let block =
            if is_merge { self.func.use_block(operand) } else { self.func.block_of(operand.inst) };
        !self.forest.contains(self.lp, block)
    }

    fn folds_constant(&self, user: Inst) -> bool {
        let is_number = |&it: &Value| self.func.as_const(it).is_some_and(|int| !int.is_zero());
        let folds = match self.func.opcode(user) {
            Opcode::Compare(predicate) => predicate.is_equality(),
            opcode => matches!(opcode, Opcode::Binary(BinaryOp::Add | BinaryOp::Sub)),
        };
        folds && self.func.operands(user).iter().any(is_number)
    }

    /// If the branch leaves when `next` equals an invariant, lets that take its place after the exit.
    fn use_limit_after(&mut self, next: Value, branch: Inst) -> Option<bool> {
        let func = &*self.func;
        let condition =
            func.operands(branch).first().filter(|_| func.opcode(branch) == Opcode::Branch)?;
        let (Opcode::Compare(predicate), &[a, b]) = func.operation(*condition)? else {
            return None;
        };
        let limit =
            [(a, b), (b, a)].into_iter().find(|&(it, limit)| it == next && !self.varies(limit))?.1;
        let index = [Predicate::Eq, Predicate::Ne].iter().position(|&it| it == predicate)?;
        let exit = Edge::new(func.block_of(branch), index);
        let is_behind = |it: &Use| {
            self.is_after(*it)
                && self.forest.dominators().edge_dominates(func, exit, func.use_block(*it))
        };
        let operands: Vec<Use> = func.uses(next).filter(is_behind).collect();
        operands.iter().for_each(|it| self.func.set_operand(it.inst, it.index, limit));
        Some(!operands.is_empty())
    }
}
