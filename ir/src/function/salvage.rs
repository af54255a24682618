//! Describes a value that is gone by those that remain, for a debugger.
//!
//! Arithmetic is described by its operands. A counter `i = i₀ + k·s` is described by another phi of
//! its block, `j = j₀ + k·t`. Both start anew along the same edges, so they agree on `k`; and if `t`
//! is a constant, `k` is `(j − j₀) / t`.

use std::cell::OnceCell;
use std::sync::Arc;

use super::Function;
use crate::limits::{COUNTER_CANDIDATES, DEBUG_OPERAND_NODES, ENDLESS_BITS, STEP_ADDITIONS};
use crate::{BinaryOp, CastOp, DebugExpr, Dominators, Flags, Inst, Int, Opcode, Value, ValueDef};

pub(super) struct Salvage<'a> {
    func: &'a Function,
    is_gone: &'a dyn Fn(Value) -> bool,
    /// Computed on demand. Without them, counters are not described.
    dominators: Option<&'a OnceCell<Arc<Dominators>>>,
    fuel: usize,
}

/// A phi that is `start` along some edges, and gains one step along all the others.
struct Counter {
    start: Value,
    /// For each edge into its block, whether the phi steps along it.
    steps: Vec<bool>,
    /// The step is this constant, plus each of these values times its factor.
    constant: i128,
    terms: Vec<(Value, i128)>,
}

impl<'a> Salvage<'a> {
    pub(super) fn new(
        func: &'a Function,
        is_gone: &'a dyn Fn(Value) -> bool,
        dominators: Option<&'a OnceCell<Arc<Dominators>>>,
    ) -> Self {
        Self { func, is_gone, dominators, fuel: DEBUG_OPERAND_NODES }
    }

    pub(super) fn describe(&mut self, value: Value) -> DebugExpr {
        match self.func.def(value) {
            ValueDef::Poison => DebugExpr::Unknown,
            _ if !(self.is_gone)(value) => DebugExpr::Value(value),
            ValueDef::Result(inst, 0) if self.fuel > 0 && self.func.has_inst(inst) => {
                self.fuel -= 1;
                self.describe_result(inst).unwrap_or(DebugExpr::Unknown)
            }
            _ => DebugExpr::Unknown,
        }
    }

    fn operand(&mut self, value: Value) -> DebugExpr {
        match self.func.as_const(value) {
            Some(int) => DebugExpr::Const(int.clone()),
            None => self.describe(value),
        }
    }

    fn describe_result(&mut self, inst: Inst) -> Option<DebugExpr> {
        let func = self.func;
        let bits = func.ty(func.result(inst)).bits();
        Some(match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Freeze | Opcode::BlackBox | Opcode::Phi, &[value]) => self.describe(value),
            (Opcode::Phi, _) => self.describe_counter(func.result(inst))?,
            (Opcode::Binary(op), &[a, b]) => {
                DebugExpr::binary(op, bits?, self.operand(a), self.operand(b))
            }
            (Opcode::Overflow(op), &[a, b]) => {
                DebugExpr::binary(op.wrapping(), bits?, self.operand(a), self.operand(b))
            }
            (Opcode::Compare(predicate), &[a, b]) => {
                let operands = Box::new([a, b].map(DebugExpr::Value));
                let whole = DebugExpr::Compare(predicate, func.ty(a).bits()?, operands);
                whole.substituted(&mut |value| self.operand(value))
            }
            (Opcode::Cast(op), &[value]) => {
                let extension = if op == CastOp::SExt { op } else { CastOp::ZExt };
                self.operand(value).resized(extension, func.ty(value).bits()?, bits?)
            }
            (Opcode::PtrAdd, &[base, ..]) if func.dialect().pointer_arithmetic => {
                let (base, (constant, terms)) = (self.describe(base), addends(func, inst)?);
                DebugExpr::binary(BinaryOp::Add, bits?, base, self.sum(bits?, constant, &terms)?)
            }
            _ => return None,
        })
    }

    fn sum(&mut self, bits: u32, constant: i128, terms: &[(Value, i128)]) -> Option<DebugExpr> {
        let int = |number| DebugExpr::Const(Int::signed(bits, number));
        terms.iter().try_fold(int(constant), |sum, &(value, factor)| {
            let term = self.operand(value).resized(CastOp::SExt, self.func.ty(value).bits()?, bits);
            let term = DebugExpr::binary(BinaryOp::Mul, bits, term, int(factor));
            Some(DebugExpr::binary(BinaryOp::Add, bits, sum, term))
        })
    }

    fn describe_counter(&mut self, phi: Value) -> Option<DebugExpr> {
        let (func, cell) = (self.func, self.dominators?);
        let (lost, header, bits) =
            (Counter::of(func, phi)?, func.def_block(phi)?, func.ty(phi).bits()?);
        let is_invariant = |&(value, _): &(Value, i128)| {
            let dominators = || cell.get_or_init(|| Dominators::new(func).into());
            func.def_block(value).is_none_or(|home| dominators().strictly_dominates(home, header))
        };
        if !lost.terms.iter().all(is_invariant) {
            return None;
        }
        let is_gone = self.is_gone;
        let iteration =
            func.phis(header).filter(|&it| !is_gone(it)).take(COUNTER_CANDIDATES).find_map(
                |other| {
                    let kept = Counter::of(func, other).filter(|kept| kept.steps == lost.steps)?;
                    self.iteration(other, &kept, bits)
                },
            )?;
        let step = self.sum(bits, lost.constant, &lost.terms)?;
        let gain = DebugExpr::binary(BinaryOp::Mul, bits, iteration, step);
        Some(DebugExpr::binary(BinaryOp::Add, bits, self.operand(lost.start), gain))
    }

    /// The number of the iteration, modulo 2^`wanted`. A step of `odd · 2^t` is undone by the
    /// inverse of `odd` and a shift, which loses the top `t` bits.
    fn iteration(&mut self, phi: Value, counter: &Counter, wanted: u32) -> Option<DebugExpr> {
        let ty = self.func.ty(phi);
        let bits = ty.bits().filter(|&bits| bits <= 64)?;
        let step = Int::signed(bits, counter.constant).to_i128()?;
        if step == 0 || !counter.terms.is_empty() {
            return None;
        }
        let shift = step.trailing_zeros();
        // A pointer that walks through memory does not go round the address space either.
        if bits - shift < wanted.min(ENDLESS_BITS) && !ty.is_ptr() {
            return None;
        }
        let (now, start) = (DebugExpr::Value(phi), self.operand(counter.start));
        let (high, low) = if step > 0 { (now, start) } else { (start, now) };
        let apply = |op, a, b| DebugExpr::binary(op, bits, a, DebugExpr::Const(Int::new(bits, b)));
        let distance = DebugExpr::binary(BinaryOp::Sub, bits, high, low);
        let scaled = apply(BinaryOp::Mul, distance, inverse(step.unsigned_abs() >> shift));
        Some(apply(BinaryOp::LShr, scaled, shift.into()).resized(CastOp::ZExt, bits, wanted))
    }
}

/// The inverse of an odd number modulo 2^128. Each of Newton's steps doubles the bits that are right.
fn inverse(odd: u128) -> u128 {
    (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Counter {
    fn of(func: &Function, phi: Value) -> Option<Self> {
        let inputs = func.operands(func.def_inst(phi)?);
        let stepped = |&next: &Value| Some((next, gain(func, phi, next)?));
        let (next, (constant, terms)) = inputs.iter().find_map(stepped)?;
        let &start = inputs.iter().find(|&&input| input != next)?;
        let steps = inputs.iter().map(|&input| input == next).collect();
        let is_simple = inputs.iter().all(|&input| input == start || input == next);
        is_simple.then_some(Self { start, steps, constant, terms })
    }
}

/// A constant, and values with their factors.
type Addends = (i128, Vec<(Value, i128)>);

/// What a chain of additions adds to `phi` to give `next`.
fn gain(func: &Function, phi: Value, next: Value) -> Option<Addends> {
    fn search(func: &Function, phi: Value, value: Value, depth: usize) -> Option<Addends> {
        if value == phi {
            return Some((0, Vec::new()));
        }
        let inst = func.def_inst(value).filter(|_| depth > 0)?;
        let (constant, mut terms) = addends(func, inst)?;
        let first = func.operands(inst)[0];
        if let Some((earlier, rest)) = search(func, phi, first, depth - 1) {
            return Some((constant.wrapping_add(earlier), [terms, rest].concat()));
        }
        // The phi may be on the right of a sum.
        let (second, 1) = terms.pop().filter(|_| func.opcode(inst) != Opcode::PtrAdd)? else {
            return None;
        };
        let (earlier, mut rest) = search(func, phi, second, depth - 1)?;
        let literal = func.as_const(first).and_then(Int::to_i128);
        rest.extend(literal.is_none().then_some((first, 1)));
        Some((earlier.wrapping_add(literal.unwrap_or(0)), rest))
    }
    search(func, phi, next, STEP_ADDITIONS)
}

/// What an instruction adds to its first operand.
fn addends(func: &Function, inst: Inst) -> Option<Addends> {
    let (mut constant, factors): (i128, &[i64]) = match func.opcode(inst) {
        Opcode::Binary(BinaryOp::Add) => (0, &[1]),
        Opcode::Binary(BinaryOp::Or) if func.flags(inst).contains(Flags::DISJOINT) => (0, &[1]),
        Opcode::Binary(BinaryOp::Sub) => (0, &[-1]),
        Opcode::PtrAdd => (func.addressing(inst).offset().into(), func.addressing(inst).scales()),
        _ => return None,
    };
    let mut terms = Vec::new();
    for (&value, &factor) in func.operands(inst)[1..].iter().zip(factors) {
        match func.as_const(value).and_then(Int::to_i128) {
            Some(number) => constant = constant.wrapping_add(number.wrapping_mul(factor.into())),
            None => terms.push((value, factor.into())),
        }
    }
    Some((constant, terms))
}
