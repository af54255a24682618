//! Inserts instructions.

use smallvec::SmallVec;

use crate::{Access, Addressing, BinaryOp, Block, CastOp, Effects, Flags, Function, Inst, Opcode};
use crate::{Behavior, OverflowOp, Predicate, Regions, Type, UnaryOp, Value};

/// Inserts instructions at one place, each after the one before. It folds nothing.
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// use chrec::ir::{Flags, Function, Predicate, Type, verify};
///
/// let mut func = Function::new("checked_next");
/// let (i, length) = (func.add_param(Type::I32), func.add_param(Type::I32));
/// let (entry, one) = (func.entry(), func.int(Type::I32, 1));
/// let next = func.at_end(entry).flags(Flags::NUW).add(i, one);
/// let end = func.at_end(entry).ret(&[next]);
///
/// let is_outside = func.before(end).compare(Predicate::Uge, next, length);
/// func.trap_if(is_outside, end);
/// assert_eq!(func.succs(entry).len(), 2);
/// assert!(verify(&func).is_ok());
/// ```
#[derive(Debug)]
#[doc(alias = "IRBuilder")]
pub struct Builder<'f> {
    func: &'f mut Function,
    block: Block,
    next: Option<Inst>,
    flags: Flags,
}

impl Function {
    /// Inserts just before `point`.
    #[inline]
    pub fn before(&mut self, point: Inst) -> Builder<'_> {
        Builder { block: self.block_of(point), next: Some(point), flags: Flags::NONE, func: self }
    }

    /// Inserts at the end of the block, before its terminator if it has one.
    #[inline]
    pub fn at_end(&mut self, block: Block) -> Builder<'_> {
        let next = self.last_inst(block).filter(|&last| self.opcode(last).is_terminator());
        Builder { func: self, block, next, flags: Flags::NONE }
    }

    /// Adds a block that runs just before `point`, which is no phi, if the `i1` is true. It holds
    /// nothing but a jump to `point`, so fill it with [`at_end`](Self::at_end).
    ///
    /// A branch on poison is undefined, so [freeze](Builder::freeze) a condition that may be.
    #[doc(alias = "SplitBlockAndInsertIfThen")]
    pub fn insert_if(&mut self, condition: Value, point: Inst) -> Block {
        let (then, rest) = self.branch_off(condition, point);
        self.at_end(then).jump(rest);
        then
    }

    /// Like [`insert_if`](Self::insert_if), with a block that [traps](Builder::trap).
    pub fn trap_if(&mut self, condition: Value, point: Inst) -> Block {
        let (then, _) = self.branch_off(condition, point);
        self.at_end(then).trap();
        then
    }

    /// The targets of a new branch before `point`: an empty block, and that of `point`.
    fn branch_off(&mut self, condition: Value, point: Inst) -> (Block, Block) {
        let head = self.block_of(point);
        let (rest, then) = (self.split_block(point), self.add_block_after(head));
        self.remove_inst(self.terminator(head));
        self.at_end(head).branch(condition, then, rest);
        (then, rest)
    }
}

impl Builder<'_> {
    /// The function under construction, for making constants.
    pub fn func(&mut self) -> &mut Function {
        self.func
    }

    /// Gives the next instruction these flags.
    #[inline]
    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        self.flags = flags;
        self
    }

    /// Any instruction but a phi, a pointer add or a terminator, with the effects that its opcode
    /// implies.
    #[inline]
    pub fn inst(&mut self, opcode: Opcode, operands: &[Value], results: &[Type]) -> Inst {
        let special = matches!(opcode, Opcode::Phi | Opcode::PtrAdd) || opcode.is_terminator();
        assert!(!special, "{opcode:?} has a method of its own");
        self.insert(opcode, operands, results)
    }

    /// A copy of an instruction that is no phi and no terminator, with other operands.
    pub fn copy(&mut self, original: Inst, operands: &[Value]) -> Inst {
        let copy = self.func.create_copy(original, operands);
        self.func.link_inst(copy, self.block, self.next);
        copy
    }

    /// `a op b`.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.value(Opcode::Binary(op), &[a, b], self.func.ty(a))
    }

    /// `a + b`.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Add, a, b)
    }

    /// `a - b`.
    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Sub, a, b)
    }

    /// `a * b`.
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Mul, a, b)
    }

    /// `a & b`.
    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::And, a, b)
    }

    /// `a | b`.
    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Or, a, b)
    }

    /// `op a`.
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.value(Opcode::Unary(op), &[a], self.func.ty(a))
    }

    /// `a` converted to `ty`.
    pub fn cast(&mut self, op: CastOp, a: Value, ty: Type) -> Value {
        self.value(Opcode::Cast(op), &[a], ty)
    }

    /// The wrapped result of `a op b`, and whether it wrapped.
    pub fn overflow(&mut self, op: OverflowOp, a: Value, b: Value) -> (Value, Value) {
        let inst = self.insert(Opcode::Overflow(op), &[a, b], &[self.func.ty(a), Type::BOOL]);
        let result = self.func.result(inst);
        (result, self.func.id(result.as_u32() + 1))
    }

    /// Whether `a` and `b` stand in the relation.
    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.value(Opcode::Compare(predicate), &[a, b], Type::BOOL)
    }

    /// `if condition { if_true } else { if_false }`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Opcode::Select, &[condition, if_true, if_false], self.func.ty(if_true))
    }

    /// `a`, or some fixed value if it is poison or undef.
    pub fn freeze(&mut self, a: Value) -> Value {
        self.value(Opcode::Freeze, &[a], self.func.ty(a))
    }

    /// `base + offset + Σ index·scale`, in bytes.
    pub fn ptr_add(&mut self, base: Value, offset: i64, indices: &[(Value, i64)]) -> Value {
        let mut operands = SmallVec::<[Value; 4]>::from_slice(&[base]);
        operands.extend(indices.iter().map(|&(index, _)| index));
        let inst = self.insert(Opcode::PtrAdd, &operands, &[self.func.ty(base)]);
        let scales = indices.iter().map(|&(_, scale)| scale);
        self.func.set_addressing(inst, Addressing::new(offset, scales));
        self.func.result(inst)
    }

    /// A fresh object in the stack frame, whose address has type `ty`.
    pub fn stack_slot(&mut self, ty: Type, extent: Access) -> Value {
        let inst = self.accessing(Opcode::StackSlot, &[], &[ty], extent);
        self.func.result(inst)
    }

    /// Reads a value of type `ty` at `address`.
    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let inst = self.accessing(Opcode::Load, &[address], &[ty], access);
        self.func.result(inst)
    }

    /// Writes `value` at `address`.
    pub fn store(&mut self, address: Value, value: Value, access: Access) -> Inst {
        self.accessing(Opcode::Store, &[address, value], &[], access)
    }

    /// Promises that the condition is true.
    pub fn assume(&mut self, condition: Value) -> Inst {
        self.insert(Opcode::Assume, &[condition], &[])
    }

    /// An instruction that the engine knows only by its effects. The LLVM writer refuses a new
    /// one: it has text only for those that it read, and for their copies.
    pub fn opaque(&mut self, operands: &[Value], results: &[Type], effects: Effects) -> Inst {
        let inst = self.insert(Opcode::Opaque, operands, results);
        self.func.set_effects(inst, effects);
        inst
    }

    /// Ends the block with any terminator. Phis in the targets take poison along the new edges
    /// until they are [set](Function::set_incoming).
    pub fn terminate(
        &mut self,
        opcode: Opcode,
        operands: &[Value],
        results: &[Type],
        targets: &[Block],
    ) -> Inst {
        let inst = self.func.create_inst(opcode, operands, results);
        self.finish(inst, targets)
    }

    /// Ends the block with a copy of a terminator, with other operands and targets.
    pub fn copy_terminator(
        &mut self,
        original: Inst,
        operands: &[Value],
        targets: &[Block],
    ) -> Inst {
        let inst = self.func.create_copy(original, operands);
        self.finish(inst, targets)
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: Block) -> Inst {
        self.terminate(Opcode::Jump, &[], &[], &[to])
    }

    /// Ends the block with a two-way branch.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        self.terminate(Opcode::Branch, &[condition], &[], &[if_true, if_false])
    }

    /// Ends the block with a switch on distinct constants.
    pub fn switch(&mut self, key: Value, default: Block, cases: &[(Value, Block)]) -> Inst {
        let (operands, targets): (Vec<_>, Vec<_>) =
            std::iter::once((key, default)).chain(cases.iter().copied()).unzip();
        self.terminate(Opcode::Switch, &operands, &[], &targets)
    }

    /// Ends the block by returning.
    pub fn ret(&mut self, values: &[Value]) -> Inst {
        self.terminate(Opcode::Return, values, &[], &[])
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) -> Inst {
        self.terminate(Opcode::Unreachable, &[], &[], &[])
    }

    /// Ends the block by stopping the program. Whoever handles the trap may read all memory.
    pub fn trap(&mut self) -> Inst {
        let trap = self.terminate(Opcode::OpaqueTerminator, &[], &[], &[]);
        let effects = Effects { reads: Regions::ALL, ..Effects::PURE };
        self.func.set_effects(trap, effects.with(Behavior::MAY_TRAP));
        trap
    }

    fn finish(&mut self, terminator: Inst, targets: &[Block]) -> Inst {
        assert!(self.func.opcode(terminator).is_terminator(), "not a terminator");
        assert!(self.next.is_none(), "{} is terminated already", self.block);
        self.func.link_inst(terminator, self.block, None);
        self.func.add_edges(self.block, targets);
        self.next = Some(terminator);
        terminator
    }

    fn accessing(
        &mut self,
        opcode: Opcode,
        operands: &[Value],
        results: &[Type],
        access: Access,
    ) -> Inst {
        let inst = self.insert(opcode, operands, results);
        self.func.set_access(inst, access);
        inst
    }

    #[inline]
    fn value(&mut self, opcode: Opcode, operands: &[Value], ty: Type) -> Value {
        let inst = self.insert(opcode, operands, &[ty]);
        self.func.result(inst)
    }

    #[inline]
    fn insert(&mut self, opcode: Opcode, operands: &[Value], results: &[Type]) -> Inst {
        let inst = self.func.create_inst(opcode, operands, results);
        self.func.set_flags(inst, std::mem::take(&mut self.flags));
        self.func.link_inst(inst, self.block, self.next);
        inst
    }
}
