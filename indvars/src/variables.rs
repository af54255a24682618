//! Which values move with a loop, by the look of their instructions. Only those are worth a proof.

use chrec_ir::{BinaryOp, Function, Inst, Opcode, Value};
use chrec_loops::{Loop, LoopForest};
use cranelift_entity::EntitySet;
use smallvec::{SmallVec, smallvec};

/// How many values are searched for the way from a phi's next value back to the phi.
const MAX_CYCLE: usize = 16;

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
    let inst = func.def_inst(phi).filter(|&inst| func.is_phi(inst))?;
    let lp = forest.headed_by(func.block_of(inst))?;
    let (&[entry], &[back]) = (forest.entry_edges(lp), forest.back_edges(lp)) else { return None };
    Some((func.incoming(phi, entry), func.incoming(phi, back)))
}

/// The phis that are computed from themselves, and what is computed from those and from invariants.
pub(crate) struct Moving(EntitySet<Value>);

impl Moving {
    pub(crate) fn new(func: &Function, forest: &LoopForest) -> Self {
        let mut moving = Self(EntitySet::with_capacity(func.value_capacity()));
        for &block in forest.dominators().reverse_postorder() {
            let Some(lp) = forest.loop_of(block) else { continue };
            let is_header = forest.header(lp) == block;
            for inst in func.insts(block).filter(|&inst| is_arithmetic(func.opcode(inst))) {
                let value = func.result(inst);
                let moves = match is_header && func.is_phi(inst) {
                    true => feeds_itself(func, forest, lp, value),
                    false => moving.follows(func, forest, lp, inst),
                };
                if moves {
                    moving.0.insert(value);
                }
            }
        }
        moving
    }

    pub(crate) fn contains(&self, value: Value) -> bool {
        self.0.contains(value)
    }

    fn follows(&self, func: &Function, forest: &LoopForest, lp: Loop, inst: Inst) -> bool {
        let operands = &func.operands(inst)[usize::from(func.opcode(inst) == Opcode::Select)..];
        operands.iter().any(|&value| self.contains(value))
            && operands.iter().all(|&v| self.contains(v) || !forest.defines(func, lp, v))
    }
}

fn is_arithmetic(opcode: Opcode) -> bool {
    use Opcode::{Binary, Cast, Overflow, Phi, PtrAdd, Select, Unary};
    matches!(opcode, Phi | Binary(_) | Unary(_) | Cast(_) | Overflow(_) | Select | PtrAdd)
}

fn feeds_itself(func: &Function, forest: &LoopForest, lp: Loop, phi: Value) -> bool {
    let (mut seen, mut done): (SmallVec<[Value; MAX_CYCLE]>, _) = (smallvec![phi], 0);
    while let Some(&value) = seen.get(done).filter(|&&value| func.ty(value).bits().is_some()) {
        done += 1;
        let Some((_, operands)) = func.operation(value).filter(|&(op, _)| is_arithmetic(op)) else {
            continue;
        };
        for &operand in operands.iter().take(MAX_CYCLE) {
            if operand == phi {
                return true;
            }
            if seen.len() < MAX_CYCLE
                && forest.defines(func, lp, operand)
                && !seen.contains(&operand)
            {
                seen.push(operand);
            }
        }
    }
    false
}
