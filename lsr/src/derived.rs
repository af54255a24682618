//! Finds the loop's basic induction variables, and the values that are derived from them.
//!
//! ```text
//! %i    = phi [0, %entry], [%next, %loop]       basic      {0,+,1}
//! %k    = add %i, %row                          derived    {%row,+,1}
//! %cell = getelementptr i32, %a, %k             derived    {%a + 4·%row,+,4}
//! %next = add %i, 1                             derived    {1,+,1}
//! ```
//!
//! Each expression is built from those of the operands by the laws of a ring, so it holds whatever
//! wraps. An invariant operand such as `%row` is a leaf, though the analysis could look into it: code
//! that started from its parts would keep them all alive. The analysis is asked only what arithmetic
//! cannot tell: whether an extension, a shift or a mask of a recurrence is one too.

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Opcode, Type, Value};
use chrec_scev::{Expr, Signedness};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::{Body, has_address};
use crate::limits;
use crate::recurrence::{Invariant, Recurrence, resized};

/// Room for the nodes of most loops.
const USUAL_NODES: usize = 14;

/// A basic induction variable: a phi that gains an invariant in each iteration.
pub(crate) struct Variable {
    pub(crate) phi: Value,
    pub(crate) next: Value,
    pub(crate) recurrence: Recurrence,
}

/// A value that is a recurrence of the loop.
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) inst: Inst,
    pub(crate) expr: Expr,
    /// The variables that it is computed from.
    pub(crate) roots: SmallVec<[u32; limits::ROOTS]>,
}

#[derive(Default)]
pub(crate) struct Derived {
    pub(crate) variables: Vec<Variable>,
    /// Each comes after its operands. The first ones are the phis of the variables.
    pub(crate) nodes: Vec<Node>,
    positions: FxHashMap<Value, u32>,
    /// The invariants that the function computes already.
    pub(crate) existing: FxHashSet<Invariant>,
}

impl Derived {
    pub(crate) fn find(body: &Body<'_>) -> Self {
        let (func, mut derived) = (body.func, Self::default());
        derived.nodes.reserve(USUAL_NODES);
        derived.positions.reserve(USUAL_NODES);
        for phi in func.phis(body.header) {
            if let Some((variable, expr)) = derived.variable(body, phi) {
                let root = derived.variables.len() as u32;
                derived.variables.push(variable);
                derived.add(body, phi, expr, SmallVec::from_slice(&[root]));
            }
        }
        if !derived.variables.is_empty() {
            for &block in body.forest.own_blocks(body.lp) {
                for inst in func.insts(block).filter(|&inst| is_arithmetic(func.opcode(inst))) {
                    derived.visit(body, inst);
                }
            }
        }
        derived
    }

    pub(crate) fn position(&self, value: Value) -> Option<usize> {
        self.positions.get(&value).map(|&position| position as usize)
    }

    pub(crate) fn node(&self, value: Value) -> Option<&Node> {
        self.position(value).map(|position| &self.nodes[position])
    }

    /// Whether the instruction computes a node.
    pub(crate) fn includes(&self, body: &Body<'_>, inst: Inst) -> bool {
        let opcode = body.func.opcode(inst);
        (is_arithmetic(opcode) || opcode == Opcode::Phi)
            && self.positions.contains_key(&body.func.result(inst))
    }

    /// The expression of a node or of an invariant.
    pub(crate) fn expr(&mut self, body: &Body<'_>, value: Value) -> Option<Expr> {
        self.operand(body, value, limits::INVARIANT_DEPTH)
    }

    /// A value that is no node, if it is invariant.
    pub(crate) fn invariant(&mut self, body: &Body<'_>, value: Value) -> Option<Invariant> {
        match body.constant(value) {
            Some(constant) => Some(Invariant::constant(body.bits(value)?, constant)),
            None => Some(Invariant::of(body.scev, self.expr(body, value)?)),
        }
    }

    /// What a pointer add adds, if its only index is a node and its base is none.
    pub(crate) fn lone_offset(&mut self, body: &Body<'_>, inst: Inst) -> Option<Recurrence> {
        let (Opcode::PtrAdd, &[base, _]) = (body.func.opcode(inst), body.func.operands(inst))
        else {
            return None;
        };
        if self.node(base).is_some() || !body.owns(body.func.block_of(inst)) {
            return None;
        }
        let offset = self.offset(body, inst, None, limits::INVARIANT_DEPTH)?;
        Recurrence::of(body, offset).filter(|offset| !offset.is_invariant())
    }

    fn add(
        &mut self,
        body: &Body<'_>,
        value: Value,
        expr: Expr,
        roots: SmallVec<[u32; limits::ROOTS]>,
    ) {
        self.positions.insert(value, self.nodes.len() as u32);
        let inst = body.func.def_inst(value).expect("a node is a result");
        self.nodes.push(Node { value, inst, expr, roots });
    }

    fn variable(&mut self, body: &Body<'_>, phi: Value) -> Option<(Variable, Expr)> {
        let Body { func, forest, scev, lp, .. } = *body;
        let (next, bits) = (forest.next_value(func, phi)?, body.bits(phi)?);
        let (mut link, mut step) = (next, Invariant::constant(bits, 0));
        for _ in 0..limits::INCREMENTS {
            let (previous, sign, gain) = self.increment(body, func.def_inst(link)?)?;
            (link, step) = (previous, step.plus(scev, sign, &Invariant::of(scev, gain)));
            if link == phi {
                break;
            }
        }
        if link != phi || step.is_zero() {
            return None;
        }
        let start =
            self.before_loop(body, forest.start_value(func, phi)?, limits::CONSTANT_DEPTH)?;
        let recurrence = Recurrence::affine(Invariant::of(scev, start), step);
        Some((
            Variable { phi, next, recurrence },
            scev.recurrence(lp, &[start, step.expr(scev)]).ok()?,
        ))
    }

    /// The operand to which the instruction adds an invariant, with which sign, and that invariant.
    fn increment(&mut self, body: &Body<'_>, inst: Inst) -> Option<(Value, i64, Expr)> {
        let func = body.func;
        if !body.owns(func.block_of(inst)) {
            return None;
        }
        let invariant = |expr: Option<Expr>| expr.filter(|&expr| !body.scev.has_recurrence(expr));
        match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(BinaryOp::Add), &[a, b]) => [(a, b), (b, a)]
                .into_iter()
                .find_map(|(link, gain)| Some((link, 1, invariant(self.expr(body, gain))?))),
            (Opcode::Binary(BinaryOp::Sub), &[a, b]) => {
                Some((a, -1, invariant(self.expr(body, b))?))
            }
            (Opcode::PtrAdd, &[base, ..]) => {
                Some((base, 1, invariant(self.offset(body, inst, None, limits::INVARIANT_DEPTH))?))
            }
            _ => None,
        }
    }

    fn visit(&mut self, body: &Body<'_>, inst: Inst) {
        let mut roots = SmallVec::new();
        for node in body.func.operands(inst).iter().filter_map(|&operand| self.node(operand)) {
            node.roots.iter().for_each(|&root| roots.push(root));
        }
        roots.sort_unstable();
        roots.dedup();
        if (1..=limits::ROOTS).contains(&roots.len())
            && let Some(expr) = self.result(body, inst, limits::INVARIANT_DEPTH)
        {
            self.add(body, body.func.result(inst), expr, roots);
        }
    }

    fn operand(&mut self, body: &Body<'_>, value: Value, depth: u32) -> Option<Expr> {
        if !body.defines(value) {
            return self.before_loop(body, value, limits::CONSTANT_DEPTH);
        }
        if let Some(node) = self.node(value) {
            return Some(node.expr);
        }
        let func = body.func;
        let inst = func.def_inst(value).filter(|&inst| is_arithmetic(func.opcode(inst)))?;
        if depth == 0 || func.operands(inst).iter().any(|&operand| self.node(operand).is_some()) {
            return None;
        }
        self.result(body, inst, depth - 1).filter(|&expr| !body.scev.has_recurrence(expr))
    }

    /// Sees through constants, so that neighbouring addresses and multiples of a stride are related.
    fn before_loop(&mut self, body: &Body<'_>, value: Value, depth: u32) -> Option<Expr> {
        let (func, scev, bits) = (body.func, body.scev, body.bits(value)?);
        let parts = func.def_inst(value).filter(|_| depth > 0).and_then(|inst| {
            match (func.opcode(inst), func.operands(inst)) {
                (Opcode::PtrAdd, &[base]) => Some((base, 1, func.addressing(inst).offset())),
                (Opcode::Binary(BinaryOp::Add), &[a, b]) => Some((a, 1, body.constant(b)?)),
                (Opcode::Binary(BinaryOp::Mul), &[a, b]) => Some((a, body.constant(b)?, 0)),
                (Opcode::Binary(BinaryOp::Shl), &[a, b]) => {
                    Some((a, power_of_two(body.constant(b)?, bits)?, 0))
                }
                _ => None,
            }
        });
        let Some((part, factor, offset)) = parts.filter(|&(part, ..)| body.is_at_hand(part)) else {
            return scev.leaf(value).ok();
        };
        let part = self.before_loop(body, part, depth - 1)?;
        let expr = match factor {
            1 => scev.add_constant(part, offset.into()).ok()?,
            _ => scev.scale(part, factor.into()).ok()?,
        };
        self.existing.insert(Invariant::of(scev, expr));
        Some(expr)
    }

    fn result(&mut self, body: &Body<'_>, inst: Inst, depth: u32) -> Option<Expr> {
        let (func, scev, value) = (body.func, body.scev, body.func.result(inst));
        let bits = body.bits(value)?;
        let first = self.operand(body, func.operands(inst)[0], depth)?;
        let expr = match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(op), &[_, b]) => {
                binary(body, inst, op, first, self.operand(body, b, depth)?)?
            }
            (Opcode::PtrAdd, _) => self.offset(body, inst, Some(first), depth)?,
            (Opcode::Cast(CastOp::Trunc | CastOp::PtrToInt), _)
                if Some(bits) <= first.ty().bits() && has_address(first.ty()) =>
            {
                scev.zext_or_trunc(first, Type::Int(bits)).ok()?
            }
            (Opcode::Cast(op @ (CastOp::SExt | CastOp::ZExt)), _) => {
                let sign =
                    if op == CastOp::SExt { Signedness::Signed } else { Signedness::Unsigned };
                extension(body, first, sign, bits, || scev.value_in(value, body.lp).ok())?
            }
            _ => return None,
        };
        (scev.addend_count(expr).ok()? <= limits::ADDENDS).then_some(expr)
    }

    /// What a pointer add adds, plus `base`.
    fn offset(
        &mut self,
        body: &Body<'_>,
        inst: Inst,
        base: Option<Expr>,
        depth: u32,
    ) -> Option<Expr> {
        let (func, scev) = (body.func, body.scev);
        let (addressing, bits) = (func.addressing(inst), body.bits(func.result(inst))?);
        let (ty, offset) = (Type::Int(bits), addressing.offset().into());
        let mut total = base
            .map_or_else(|| scev.int(ty, offset), |base| scev.add_constant(base, offset))
            .ok()?;
        for (&index, &scale) in func.operands(inst)[1..].iter().zip(addressing.scales()) {
            let mut expr = self.operand(body, index, depth)?;
            if expr.ty().bits() < Some(bits) {
                let wide = || scev.extended_in(index, Signedness::Signed, ty, body.lp).ok();
                expr = extension(body, expr, Signedness::Signed, bits, wide)?;
            } else if expr.ty() != ty {
                expr = scev.zext_or_trunc(expr, ty).ok()?;
            }
            total = scev.add_multiple(total, scale, expr).ok()?;
        }
        Some(total)
    }
}

fn binary(body: &Body<'_>, inst: Inst, op: BinaryOp, a: Expr, b: Expr) -> Option<Expr> {
    let (scev, bits) = (body.scev, a.ty().bits()?);
    let divides = |divisor: i64| {
        Recurrence::of(body, a).is_some_and(|a| {
            !a.is_invariant() && (!a.is_affine() || a.step.divided(scev, divisor).is_some())
        })
    };
    let constant = Invariant::of(scev, b).as_constant();
    let may_be_recurrence = match (op, constant) {
        (BinaryOp::Add, _) => return scev.add(a, b).ok(),
        (BinaryOp::Or, _) if body.func.flags(inst).contains(Flags::DISJOINT) => {
            return scev.add(a, b).ok();
        }
        (BinaryOp::Sub, _) => return scev.sub(a, b).ok(),
        (BinaryOp::Xor, Some(-1)) => return scev.sub(b, a).ok(),
        (BinaryOp::Mul, Some(_)) => return scev.mul(a, b).ok(),
        (BinaryOp::Mul, None) => {
            return scev.mul(a, b).ok().filter(|&product| Recurrence::of(body, product).is_some());
        }
        (BinaryOp::Shl, Some(amount)) => {
            return scev.scale(a, power_of_two(amount, bits)?.into()).ok();
        }
        (BinaryOp::Shl, None) => !scev.has_recurrence(b),
        (BinaryOp::LShr | BinaryOp::AShr, Some(amount)) => divides(power_of_two(amount, bits)?),
        (BinaryOp::UDiv | BinaryOp::SDiv, Some(divisor @ 1..)) => divides(divisor),
        (BinaryOp::Or, Some(1..)) => divides(2),
        (BinaryOp::And, Some(mask)) => mask.trailing_ones() >= 16,
        _ => false,
    };
    if !may_be_recurrence {
        return None;
    }
    scev.value_in(body.func.result(inst), body.lp).ok().filter(|&expr| is_usable(body, expr))
}

/// Whether an answer of the analysis is a recurrence that the preheader could start.
fn is_usable(body: &Body<'_>, expr: Expr) -> bool {
    Recurrence::of(body, expr).is_some() && body.has_leaves_at_hand(expr)
}

/// The extension of `narrow`, of which `analyse` gives the expression.
fn extension(
    body: &Body<'_>,
    narrow: Expr,
    sign: Signedness,
    bits: u32,
    analyse: impl FnOnce() -> Option<Expr>,
) -> Option<Expr> {
    let scev = body.scev;
    if !scev.has_recurrence(narrow) {
        return resized(scev, narrow, sign, bits);
    }
    let mut wide = analyse().filter(|&wide| is_usable(body, wide))?;
    for (coefficient, addend) in scev.addends(narrow).ok()? {
        let is_integer = |&operand: &Value| body.func.ty(operand).is_int();
        let Some(operand) = scev.as_leaf(addend).filter(is_integer) else { continue };
        let restored = [sign, Signedness::Signed]
            .into_iter()
            .find_map(|sign| with_whole_operand(body, wide, operand, coefficient as i64, sign));
        wide = restored.unwrap_or(wide);
    }
    Some(wide)
}

/// Puts the extension of an invariant operand back in place of the parts that the analysis has split
/// it into. They are equal unless the operand is poison, and then so is its user.
fn with_whole_operand(
    body: &Body<'_>,
    wide: Expr,
    operand: Value,
    coefficient: i64,
    sign: Signedness,
) -> Option<Expr> {
    let scev = body.scev;
    let parts = scev.extended_in(operand, sign, wide.ty(), body.lp).ok()?;
    let rest = scev.add_multiple(wide, coefficient.wrapping_neg(), parts).ok()?;
    let count = |expr| scev.addend_count(expr).ok();
    if count(rest)? + count(parts)? != count(wide)? {
        return None;
    }
    let whole = resized(scev, scev.leaf(operand).ok()?, sign, wide.ty().bits()?)?;
    scev.add_multiple(rest, coefficient, whole).ok()
}

pub(crate) fn is_arithmetic(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Binary(_) | Opcode::Cast(_) | Opcode::PtrAdd)
}

pub(crate) fn power_of_two(exponent: i64, bits: u32) -> Option<i64> {
    (0..i64::from(bits)).contains(&exponent).then(|| 1 << exponent)
}
