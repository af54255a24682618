//! Which instructions may run where they did not.
//!
//! ```c
//! while (...) if (c) use(x + y, x / 3, table[k & 7], x / y, *p);
//! ```
//!
//! The first three may be computed before the loop: at worst they yield poison, which nothing uses.
//! The last two may be undefined, unless a test shows that `y` is not 0, or `p` is known to point
//! into an object that has not been freed.

use chrec_ir::{Behavior, BinaryOp, Block, CastOp, Edge, Function, Inst, Opcode, Predicate};
use chrec_ir::{Value, ValueDef};

use crate::alias::{step_back, unsigned_bound};
use crate::limits::{ADDRESS_STEPS, DIVISOR_GUARDS};
use crate::{LoopForest, Obstacle, is_well_defined};

/// Knows from where on memory may have been freed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Speculation {
    /// No instruction that may free memory runs before a block of lower rank.
    first_freeing_rank: Option<u32>,
}

impl Speculation {
    pub(crate) fn check(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        inst: Inst,
        point: Inst,
    ) -> Result<(), Obstacle> {
        let (opcode, effects) = (func.opcode(inst), func.effects(inst));
        let tied = Behavior::PINNED | Behavior::LEADS_BLOCK | Behavior::CONVERGENT;
        if opcode.is_terminator()
            || matches!(opcode, Opcode::Phi | Opcode::StackSlot | Opcode::DeclareScope(_))
            || effects.behavior.intersects(tied | Behavior::MAY_NOT_RETURN)
            || effects.is_ordered()
            || (func.dialect().sanitized && !effects.reads.is_empty())
            || !effects.writes.is_empty()
            || !effects.writes_resources.is_empty()
        {
            return Err(Obstacle::Effect(inst));
        }
        if !effects.behavior.intersects(Behavior::MAY_BE_UNDEFINED | Behavior::MAY_TRAP) {
            return Ok(());
        }
        let (operand, is_safe) = match (opcode, func.operands(inst)) {
            (Opcode::Binary(op), &[_, divisor]) if op.divides() => {
                (divisor, is_safe_divisor(func, forest, op, divisor, func.block_of(point)))
            }
            (Opcode::Load, &[address]) => (address, self.is_accessible(func, forest, inst, point)),
            _ => return Err(Obstacle::Effect(inst)),
        };
        if is_safe { Ok(()) } else { Err(Obstacle::Operand { inst, operand }) }
    }

    /// Whether the bytes of a load or store could be read just before `point`.
    pub(crate) fn is_accessible(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        access: Inst,
        point: Inst,
    ) -> bool {
        if func.dialect().sanitized {
            return false;
        }
        let wanted = func.access(access);
        let Some((root, offset)) = aligned_offset(func, func.operands(access)[0], wanted.align)
        else {
            return false;
        };
        let Some(end) = wanted.size.and_then(|size| size.checked_add(offset)) else { return false };
        let fits = |size: u64, align: u64| end <= size && align.max(1) >= wanted.align;
        match (func.def(root), func.promises(root)) {
            (ValueDef::Symbol(symbol, start), _) => {
                let object = func.symbol(symbol).object.as_ref();
                object.zip(u64::try_from(start).ok()).is_some_and(|(object, start)| {
                    start.is_multiple_of(wanted.align)
                        && fits(object.size.saturating_sub(start), object.align)
                })
            }
            (ValueDef::Result(slot, _), _) if func.opcode(slot) == Opcode::StackSlot => {
                fits(func.access(slot).size.unwrap_or(0), func.access(slot).align)
                    && (func.block_of(slot) == func.entry()
                        || !self.may_have_freed(func, forest, point))
            }
            // Freeing counts as writing, which `no_alias` and `read_only` rule out together.
            (_, Some(promises)) => {
                fits(promises.dereferenceable, promises.align)
                    && ((promises.no_alias && promises.read_only)
                        || !self.may_have_freed(func, forest, point))
            }
            _ => false,
        }
    }

    fn may_have_freed(&mut self, func: &Function, forest: &LoopForest, point: Inst) -> bool {
        let dominators = forest.dominators();
        let first = *self.first_freeing_rank.get_or_insert_with(|| {
            let frees = |inst| func.effects(inst).behavior.contains(Behavior::MAY_FREE);
            // A nest counts as a whole, at its header.
            let may_free = |&block: &Block| match forest.loop_of(block) {
                None => func.insts(block).any(frees),
                Some(lp) if forest.depth(lp) == 1 && forest.header(lp) == block => {
                    forest.insts(func, lp).any(frees)
                }
                Some(_) => false,
            };
            let first = dominators.reverse_postorder().iter().copied().find(may_free);
            let first = first.map_or(u32::MAX, |block| dominators.rank(block));
            let is_ranked =
                forest.irreducible_entries().is_empty() && !func.dialect().returns_twice;
            if first == u32::MAX || is_ranked { first } else { 0 }
        });
        dominators.rank(func.block_of(point)) >= first
    }
}

/// The address as a root plus a multiple of `align` that lies between zero and the offset given. No
/// step subtracts, so none leaves an object that holds the end, and none makes poison.
fn aligned_offset(func: &Function, mut address: Value, align: u64) -> Option<(Value, u64)> {
    let mut most = 0u64;
    let aligned =
        |bytes: i64| u64::try_from(bytes).ok().filter(|bytes| bytes.is_multiple_of(align));
    for _ in 0..ADDRESS_STEPS {
        let Some(step) = step_back(func, address) else { return Some((address, most)) };
        most = most.checked_add(aligned(step.offset)?)?;
        if let Some(inst) = func.def_inst(address).filter(|_| step.is_indexed) {
            for (&index, &scale) in
                func.operands(inst)[1..].iter().zip(func.addressing(inst).scales())
            {
                let bound = unsigned_bound(func, index).filter(|_| is_well_defined(func, index))?;
                most = most.checked_add(bound.checked_mul(aligned(scale)?)?)?;
            }
        }
        address = step.base;
    }
    None
}

/// Whether the divisor is, in `block`, neither zero nor poison, nor -1 if it is signed.
fn is_safe_divisor(
    func: &Function,
    forest: &LoopForest,
    op: BinaryOp,
    divisor: Value,
    block: Block,
) -> bool {
    let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    if let Some(constant) = func.as_const(divisor) {
        return !(constant.is_zero() || is_signed && constant.to_i128() == Some(-1));
    }
    let is_nonzero = |value| func.as_const(value).is_some_and(|int| !int.is_zero());
    let has_set_bit = matches!(func.operation(divisor),
        Some((Opcode::Binary(BinaryOp::Or | BinaryOp::UMax), &[a, b])) if is_nonzero(a) || is_nonzero(b));
    let is_extended = matches!(func.operation(divisor), Some((Opcode::Cast(CastOp::ZExt), _)));
    let excludes_minus_one = !is_signed || is_extended;
    if has_set_bit && excludes_minus_one && is_well_defined(func, divisor) {
        return true;
    }
    // A branch on the divisor shows that it is no poison, and that no choice of undef fails the test.
    let dominators = forest.dominators();
    dominators.ancestors(block).take(DIVISOR_GUARDS).any(|block| match *func.preds(block) {
        [edge] => {
            relation_on(func, edge, divisor).is_some_and(|(predicate, bound)| match predicate {
                Predicate::Sgt => bound >= 0,
                Predicate::Sge => bound > 0,
                Predicate::Ne => excludes_minus_one && bound == 0,
                Predicate::Ugt => excludes_minus_one,
                Predicate::Uge => excludes_minus_one && bound != 0,
                _ => false,
            })
        }
        _ => false,
    })
}

/// How the value compares with a constant whenever the edge is taken.
fn relation_on(func: &Function, edge: Edge, value: Value) -> Option<(Predicate, i128)> {
    let end = Some(func.terminator(edge.from)).filter(|&end| func.opcode(end) == Opcode::Branch)?;
    let (Opcode::Compare(predicate), &[a, b]) = func.operation(func.operands(end)[0])? else {
        return None;
    };
    let predicate = if edge.index == 0 { predicate } else { predicate.negated() };
    let (predicate, tested, bound) =
        if b == value { (predicate.swapped(), b, a) } else { (predicate, a, b) };
    Some((predicate, func.as_const(bound).filter(|_| tested == value)?.to_i128()?))
}

/// Whether the function confines accesses on mispredicted paths too, as its black boxes show.
///
/// There, no value may be parted from the branch that chooses it. Were one phi of a base and a bound
/// made a select, or a guarded load made earlier, a wrong guess would pair values that no path has.
pub fn is_sandboxed(func: &Function) -> bool {
    let mut insts = func.blocks().flat_map(|block| func.insts(block));
    insts.any(|inst| func.opcode(inst) == Opcode::BlackBox)
}
