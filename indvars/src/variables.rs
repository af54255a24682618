//! Which values move with a loop, by the look of their instructions. Only those are worth a proof:
//! one that fails costs the most, and nearly all about other values do.

use chrec_ir::{BinaryOp, Function, Inst, Opcode, Value};
use chrec_loops::{Loop, LoopForest};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use crate::limits;

/// A header phi that one instruction advances by a constant.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) phi: Value,
    pub(crate) start: Value,
    pub(crate) next: Value,
    pub(crate) increment: Inst,
    pub(crate) step: i128,
}

impl Counter {
    pub(crate) fn of(func: &Function, forest: &LoopForest, phi: Value) -> Option<Self> {
        let (start, next) = start_and_next(func, forest, phi)?;
        let increment = func.def_inst(next)?;
        let constant = |value| func.as_const(value)?.to_i128();
        let step = match (func.opcode(increment), func.operands(increment)) {
            (Opcode::Binary(BinaryOp::Add), &[a, b]) if a == phi => constant(b)?,
            (Opcode::Binary(BinaryOp::Add), &[a, b]) if b == phi => constant(a)?,
            (Opcode::Binary(BinaryOp::Sub), &[a, b]) if a == phi => constant(b)?.checked_neg()?,
            (Opcode::PtrAdd, &[base]) if base == phi => func.addressing(increment).offset().into(),
            _ => return None,
        };
        (step != 0).then_some(Self { phi, start, next, increment, step })
    }

    /// The counter whose phi or next value this is.
    pub(crate) fn around(func: &Function, forest: &LoopForest, value: Value) -> Option<Self> {
        Self::of(func, forest, value).or_else(|| {
            let operands = func.operation(value)?.1.iter().take(2);
            operands.filter_map(|&phi| Self::of(func, forest, phi)).find(|c| c.next == value)
        })
    }
}

/// What a header phi takes on entry and along the back edge, if its loop has one of each.
pub(crate) fn start_and_next(
    func: &Function,
    forest: &LoopForest,
    phi: Value,
) -> Option<(Value, Value)> {
    let lp = forest.loop_of_phi(func, phi)?;
    let (&[entry], &[back]) = (forest.entry_edges(lp), forest.back_edges(lp)) else { return None };
    Some((func.incoming(phi, entry), func.incoming(phi, back)))
}

/// The phis that advance by invariants, and what is computed from those and from invariants.
pub(crate) struct Moving(EntitySet<Value>);

impl Moving {
    pub(crate) fn new(func: &Function, forest: &LoopForest) -> Self {
        let mut moving = Self(EntitySet::with_capacity(func.value_capacity()));
        for &block in forest.dominators().reverse_postorder() {
            let Some(lp) = forest.loop_of(block) else { continue };
            for inst in func.insts(block) {
                use Opcode::{Binary, Cast, Overflow, Phi, PtrAdd, Unary};
                let moves = match (func.opcode(inst), func.operands(inst)) {
                    (Phi, _) if forest.header(lp) == block => {
                        advances(func, forest, lp, func.result(inst))
                    }
                    (Binary(_) | Unary(_) | Cast(_) | Overflow(_) | PtrAdd, all)
                    | (Phi, all @ [_]) => {
                        all.iter().any(|&value| moving.contains(value))
                            && all
                                .iter()
                                .all(|&v| moving.contains(v) || !forest.defines(func, lp, v))
                    }
                    _ => false,
                };
                if moves {
                    moving.0.insert(func.result(inst));
                }
            }
        }
        moving
    }

    pub(crate) fn contains(&self, value: Value) -> bool {
        self.0.contains(value)
    }
}

/// Whether the phi's next value is the phi plus or minus invariants.
fn advances(func: &Function, forest: &LoopForest, lp: Loop, phi: Value) -> bool {
    use BinaryOp::{Add, Or, Sub};
    let before = |&value: &Value| {
        let (
            Opcode::Binary(Add | Sub | Or) | Opcode::Overflow(_) | Opcode::Cast(_) | Opcode::PtrAdd,
            operands,
        ) = func.operation(value)?
        else {
            return None;
        };
        let mut varying = operands.iter().copied().filter(|&v| forest.defines(func, lp, v));
        varying.next().filter(|_| varying.next().is_none())
    };
    let next = start_and_next(func, forest, phi).map(|(_, next)| next);
    std::iter::successors(next, before).take(limits::STEP_CHAIN).any(|value| value == phi)
}

/// Whether two phis of the loop may start and step alike, as congruent ones must.
pub(crate) fn may_have_twins(func: &Function, forest: &LoopForest, lp: Loop) -> bool {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Start {
        LowBits(u128),
        Leaf(Value),
        Computed,
    }
    let classify = |phi| {
        let (start, next) = start_and_next(func, forest, phi)?;
        let (Opcode::Binary(_) | Opcode::PtrAdd | Opcode::Phi, _) = func.operation(next)? else {
            return None;
        };
        // What adds up loads is no recurrence.
        let reads = |&it: &Value| {
            forest.defines(func, lp, it)
                && matches!(func.operation(it), Some((Opcode::Load | Opcode::Call, _)))
        };
        if func.operation(next)?.1.iter().any(reads) {
            return None;
        }
        let step = Counter::of(func, forest, phi).map(|counter| counter.step.rem_euclid(16));
        let source = match func.operation(start) {
            Some((Opcode::Cast(_), &[source])) => source,
            _ => start,
        };
        let start = match (func.as_const(source), func.operation(source)) {
            (Some(int), _) => Start::LowBits(int.to_u128().unwrap_or(0) % 16),
            (_, Some((Opcode::Binary(_) | Opcode::PtrAdd, _))) => Start::Computed,
            _ => Start::Leaf(source),
        };
        Some((start, step))
    };
    let mut phis: SmallVec<[_; 8]> = func.phis(forest.header(lp)).filter_map(classify).collect();
    // An unknown step sorts first, and may be any other.
    phis.sort_unstable();
    phis.array_windows().any(|[a, b]| a.0 == b.0 && (a.1.is_none() || a.1 == b.1))
}
