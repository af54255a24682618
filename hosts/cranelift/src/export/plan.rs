//! Decides, before anything is written, what can be written and what folds into what.

use chrec_ir::{BinaryOp, Block, BlockFlags, CastOp, Function, Inst, Opcode, OverflowOp};
use chrec_ir::{Predicate, Type, Value, ValueDef};
use cranelift_codegen::ir::{self as clif, InstructionData as Data, Opcode as Op};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use super::{is_landing, is_new_trap};
use crate::source::{Map, origin_of};
use crate::table::search_order;
use crate::{Error, ErrorKind, Source};

pub(super) struct Plan<'a> {
    func: &'a Function,
    source: &'a Source,
    originals: &'a clif::dfg::Insts,
    /// The blocks to write, each after those that dominate it.
    pub(super) order: Vec<Block>,
    pub(super) reached: EntitySet<Block>,
    /// For each block that does nothing but lead to a conditional trap's failure, that trap.
    traps: Map<Block, clif::Inst>,
    /// Instructions whose work their users do.
    folded: EntitySet<Inst>,
    /// The origins of the imported instructions that are still there.
    survivors: EntitySet<clif::Inst>,
    /// Cranelift takes a load without an alias region to be unaffected by stores that have one. So
    /// if a pass has made a load that may read any region, no access may have one.
    pub(super) keeps_regions: bool,
}

/// A branch that is written as `trapz` or `trapnz`.
#[derive(Clone, Copy)]
pub(super) struct TrapBranch {
    pub(super) origin: clif::Inst,
    /// The successor that does not trap.
    pub(super) onward: usize,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        func: &'a Function,
        source: &'a Source,
        originals: &'a clif::dfg::Insts,
    ) -> Result<Self, Error> {
        let (order, reached, traps, folded, survivors) = Default::default();
        let mut plan = Self {
            func,
            source,
            originals,
            order,
            reached,
            traps,
            folded,
            survivors,
            keeps_regions: true,
        };
        plan.find_traps();
        (plan.order, plan.reached) = search_order(func.entry(), |block| {
            plan.written_successors(block).map(move |index| func.succs(block)[index])
        });
        let mut needed = EntitySet::with_capacity(func.value_capacity());
        for position in (0..plan.order.len()).rev() {
            for inst in func.insts_rev(plan.order[position]) {
                plan.visit(inst, &mut needed)?;
            }
        }
        Ok(plan)
    }

    pub(super) fn is_written(&self, inst: Inst) -> bool {
        !self.folded.contains(inst)
    }

    /// Whether the instruction is a copy of one that survives, and so has a better claim to its id.
    pub(super) fn is_spare_copy(&self, inst: Inst) -> bool {
        !self.source.is_imported(inst)
            && origin_of(self.func, inst).is_some_and(|id| self.survivors.contains(id))
    }

    /// Users are visited before what they use, so `needed` is final for the results of `inst`.
    fn visit(&mut self, inst: Inst, needed: &mut EntitySet<Value>) -> Result<(), Error> {
        let func = self.func;
        let is_foldable = matches!(
            func.opcode(inst),
            Opcode::Binary(BinaryOp::Add | BinaryOp::And) | Opcode::Cast(_) | Opcode::Compare(_)
        );
        if is_foldable && func.origin(inst).is_none() {
            let result = func.result(inst);
            if func.is_used(result) && !needed.contains(result) {
                self.folded.insert(inst);
                return Ok(());
            }
        }
        if let Some(reason) = self.obstacle(inst) {
            let message =
                format!("cannot write `{}` as Cranelift IR: {reason}", func.show_inst(inst));
            return Err(Error::new(ErrorKind::Inexpressible, message));
        }
        if func.opcode(inst) == Opcode::Load && func.access(inst).tag.is_none() {
            self.keeps_regions &= origin_of(func, inst).is_some_and(|origin| {
                !func.is_speculated(inst) || self.source.movable_loads.contains(origin)
            });
        }
        self.survivors.extend(origin_of(func, inst).filter(|_| self.source.is_imported(inst)));
        needed.extend(self.inputs(inst));
        if func.opcode(inst).is_terminator() {
            let block = func.block_of(inst);
            for edge in
                self.written_successors(block).map(|index| chrec_ir::Edge::new(block, index))
            {
                needed.extend(func.phis(func.target(edge)).map(|phi| func.incoming(phi, edge)));
            }
        }
        Ok(())
    }

    /// The values that the written form of an instruction reads.
    fn inputs(&self, inst: Inst) -> SmallVec<[Value; 4]> {
        let mut inputs = SmallVec::from_slice(self.func.operands(inst));
        match self.func.opcode(inst) {
            Opcode::Phi => inputs.clear(),
            Opcode::Call => _ = inputs.remove(0),
            Opcode::Binary(op) if op.shifts() => inputs[1] = self.shift_count(inputs[1]),
            Opcode::Branch | Opcode::Select => inputs[0] = self.condition(inputs[0]).0,
            Opcode::Load => inputs[0] = self.address(inputs[0]).0,
            Opcode::Store => {
                (inputs[0], inputs[1]) = (self.address(inputs[0]).0, self.stored(inputs[1]));
            }
            _ => {}
        }
        inputs
    }

    fn obstacle(&self, inst: Inst) -> Option<&'static str> {
        let func = self.func;
        // A callee is a name, and needs no register.
        let operands = &func.operands(inst)[usize::from(func.opcode(inst) == Opcode::Call)..];
        if func.results(inst).chain(operands.iter().copied()).any(|value| !self.can_hold(value)) {
            return Some("Cranelift has no such type or symbol");
        }
        let origin = origin_of(func, inst).map(|origin| self.originals[origin].opcode());
        let is_wide = operands.first().is_some_and(|&first| func.ty(first) == Type::I128);
        match (func.opcode(inst), origin) {
            (Opcode::Opaque, Some(Op::GetExceptionHandlerAddress)) => {
                Some("it names a block, which a pass may have split")
            }
            (Opcode::Opaque, None) if is_landing(func, inst) => None,
            (Opcode::OpaqueTerminator, None) if is_new_trap(func, inst) => None,
            (Opcode::Opaque | Opcode::OpaqueTerminator, None) => {
                Some("it is no copy of an instruction of Cranelift's")
            }
            (Opcode::StackSlot, _)
                if func.access(inst).size.is_none_or(|s| s > u32::MAX.into()) =>
            {
                Some("its size is unknown or too large")
            }
            (Opcode::Binary(op), None)
                if is_wide && op.divides() && self.log2_divisor(inst).is_none() =>
            {
                Some("Cranelift compiles no 128-bit division")
            }
            (Opcode::Overflow(op), None) if is_wide && op.wrapping() == BinaryOp::Mul => {
                Some("Cranelift compiles no checked 128-bit multiplication")
            }
            _ => None,
        }
    }

    fn can_hold(&self, value: Value) -> bool {
        self.source.host_type(self.func.ty(value)).is_some()
            && (!matches!(self.func.def(value), ValueDef::Symbol(..))
                || self.source.slots.contains_key(&value))
    }

    /// Walks backwards from each failure of a conditional trap, over the blocks that passes may
    /// have put on the way to it.
    fn find_traps(&mut self) {
        let func = self.func;
        let mut pending = Vec::new();
        for block in func.blocks().filter(|&block| func.succs(block).is_empty()) {
            let origin = origin_of(func, func.terminator(block)).filter(|&origin| {
                matches!(self.originals[origin], Data::CondTrap { .. } | Data::IntAddTrap { .. })
            });
            pending.extend(origin.map(|origin| (block, origin)));
        }
        while let Some((block, origin)) = pending.pop() {
            if func.insts_rev(block).skip(1).all(|inst| !func.effects(inst).is_observable()) {
                self.traps[block] = origin.into();
                let sources = func.preds(block).iter().map(|edge| edge.from);
                let jumps =
                    sources.filter(|&from| func.opcode(func.terminator(from)) == Opcode::Jump);
                pending.extend(jumps.map(|from| (from, origin)));
            }
        }
    }

    pub(super) fn trap_branch(&self, block: Block) -> Option<TrapBranch> {
        let &[if_true, if_false] = self.func.succs(block) else { return None };
        let found = [(if_true, 1), (if_false, 0)].into_iter().find_map(|(failure, onward)| {
            Some(TrapBranch { origin: self.traps[failure].expand()?, onward })
        });
        found.filter(|_| self.func.opcode(self.func.terminator(block)) == Opcode::Branch)
    }

    fn written_successors(&self, block: Block) -> std::ops::Range<usize> {
        let all = 0..self.func.succs(block).len();
        self.trap_branch(block).map_or(all, |trap| trap.onward..trap.onward + 1)
    }

    /// Whether the block's code goes on in the block of its only predecessor.
    pub(super) fn is_absorbed(&self, block: Block) -> bool {
        let func = self.func;
        matches!(*func.preds(block), [edge] if func.block_origin(block).is_none()
            && !func.block_flags(block).contains(BlockFlags::FIXED_ENTRY)
            && (func.opcode(func.terminator(edge.from)) == Opcode::Jump
                || self.trap_branch(edge.from).is_some()))
    }

    /// The trap of an addition that can be written as `uadd_overflow_trap` again: its overflow
    /// does nothing but decide a trap that follows with no effect in between.
    pub(super) fn trapping_add(&self, inst: Inst) -> Option<clif::Inst> {
        let func = self.func;
        let origin = origin_of(func, inst)?;
        if func.opcode(inst) != Opcode::Overflow(OverflowOp::UAdd) {
            return None;
        }
        let block = func.block_of(inst);
        let trap =
            self.trap_branch(block).filter(|trap| trap.origin == origin && trap.onward == 1)?;
        let mut between = func.insts_rev(block).skip(1).take_while(|&other| other != inst);
        (func.users(func.results(inst).nth(1)?).eq([func.terminator(block)])
            && between.all(|other| !func.effects(other).is_observable()))
        .then_some(trap.origin)
    }

    /// The operation that gives a value, if Cranelift's function had no instruction for it.
    fn added(&self, value: Value) -> Option<(Opcode, &'a [Value])> {
        self.func.def_inst(value).filter(|&inst| self.func.origin(inst).is_none())?;
        self.func.operation(value)
    }

    pub(super) fn constant(&self, value: Value) -> Option<i128> {
        self.func.as_const(value)?.to_i128()
    }

    /// A value to test against zero, and whether the condition says that it is not zero.
    pub(super) fn condition(&self, condition: Value) -> (Value, bool) {
        match self.added(condition) {
            Some((Opcode::Compare(predicate), &[x, zero]))
                if predicate.is_equality() && self.constant(zero) == Some(0) =>
            {
                (x, predicate == Predicate::Ne)
            }
            _ => (condition, true),
        }
    }

    /// A value that is congruent to a shift's count, modulo the width.
    pub(super) fn shift_count(&self, count: Value) -> Value {
        let mask =
            self.func.ty(count).bits().filter(|&bits| bits > 1).map(|bits| i128::from(bits) - 1);
        match self.added(count) {
            Some((Opcode::Binary(BinaryOp::And), &[x, m]))
                if mask.is_some() && self.constant(m) == mask =>
            {
                match self.added(x) {
                    Some((Opcode::Cast(CastOp::ZExt | CastOp::Trunc), &[source])) => source,
                    _ => x,
                }
            }
            _ => count,
        }
    }

    /// A base and an offset.
    pub(super) fn address(&self, address: Value) -> (Value, i32) {
        if let Some((Opcode::Binary(BinaryOp::Add), &[base, offset])) = self.added(address)
            && let Some(Ok(offset)) = self.constant(offset).map(i32::try_from)
        {
            return (base, offset);
        }
        (address, 0)
    }

    /// The value whose low bytes a store writes.
    pub(super) fn stored(&self, value: Value) -> Value {
        match self.added(value) {
            Some((Opcode::Cast(CastOp::Trunc), &[wide])) if self.narrows_in_memory(wide, value) => {
                wide
            }
            _ => value,
        }
    }

    /// The type and the kind of the extension that a load can do too, if all its users do that one. They
    /// may take it through a black box.
    pub(super) fn extension(&self, loaded: Value) -> Option<(Type, CastOp)> {
        let func = self.func;
        if !func.users(loaded).any(|user| self.is_written(user)) {
            return None;
        }
        let mut kinds = func.users(loaded).map(|user| {
            let wide = func.results(user).next()?;
            match self.added(wide)?.0 {
                Opcode::BlackBox => self.extension(wide),
                Opcode::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => {
                    self.narrows_in_memory(wide, loaded).then_some((func.ty(wide), op))
                }
                _ => None,
            }
        });
        let first = kinds.next()?;
        first.filter(|_| kinds.all(|other| other == first))
    }

    fn narrows_in_memory(&self, wide: Value, narrow: Value) -> bool {
        self.func.ty(wide) != Type::I128 && self.func.ty(narrow) != Type::BOOL
    }

    /// For an unsigned division or remainder by a power of two, the exponent.
    pub(super) fn log2_divisor(&self, inst: Inst) -> Option<u32> {
        let divisor = self.func.as_const(self.func.operands(inst)[1])?.to_u128()?;
        let unsigned =
            matches!(self.func.opcode(inst), Opcode::Binary(BinaryOp::UDiv | BinaryOp::URem));
        (unsigned && divisor.is_power_of_two()).then(|| divisor.ilog2())
    }
}
