//! Finds the loop's induction variables, and the values that are computed from them.
//!
//! An invariant operand is taken as given, though the analysis could look into it: code that started
//! from its parts would keep them all alive. The analysis decides what arithmetic alone cannot:
//! whether an extension, a shift or a mask of a recurrence is one too.

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Opcode, Type, Value};
use chrec_scev::{Expr, Signedness};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::atoms::{Atoms, MAX_TERMS};
use crate::body::Body;
use crate::sum::{Form, Sum};

/// The most additions between a phi and its next value.
const MAX_INCREMENTS: usize = 32;
/// How deep an invariant is looked for in the loop's instructions.
const MAX_DEPTH: u32 = 5;
/// The most variables that one value is computed from.
const MAX_ROOTS: usize = 4;
/// Room for the nodes of most loops.
const USUAL_NODES: usize = 14;

/// A phi that gains an invariant in each iteration.
pub(crate) struct Variable {
    pub(crate) phi: Value,
    pub(crate) next: Value,
}

/// A value that is a recurrence of the loop.
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) inst: Inst,
    pub(crate) form: Form,
    /// The variables that it is computed from.
    pub(crate) roots: SmallVec<[u32; MAX_ROOTS]>,
}

#[derive(Default)]
pub(crate) struct Derived {
    pub(crate) atoms: Atoms,
    pub(crate) variables: Vec<Variable>,
    /// Each comes after its operands. The first ones are the phis of the variables.
    pub(crate) nodes: Vec<Node>,
    positions: FxHashMap<Value, u32>,
    /// The invariants that the function computes already.
    pub(crate) existing: FxHashSet<Sum>,
}

impl Derived {
    pub(crate) fn find(body: &Body<'_>) -> Self {
        let (func, mut derived) = (body.func, Self::default());
        derived.nodes.reserve(USUAL_NODES);
        derived.positions.reserve(USUAL_NODES);
        for phi in func.phis(body.header) {
            if let Some((next, form)) = derived.variable(body, phi) {
                let root = derived.variables.len() as u32;
                derived.variables.push(Variable { phi, next });
                derived.add(body, phi, form, SmallVec::from_slice(&[root]));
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

    /// The form of a node or of an invariant.
    pub(crate) fn form(&mut self, body: &Body<'_>, value: Value) -> Option<Form> {
        self.operand(body, value, MAX_DEPTH)
    }

    /// What a pointer add adds, if its only index is a node and its base is none.
    pub(crate) fn lone_offset(&mut self, body: &Body<'_>, inst: Inst) -> Option<Form> {
        let (Opcode::PtrAdd, &[base, _]) = (body.func.opcode(inst), body.func.operands(inst))
        else {
            return None;
        };
        (self.node(base).is_none() && body.owns(body.func.block_of(inst))).then_some(())?;
        self.offset(body, inst, MAX_DEPTH).filter(|form| !form.is_invariant())
    }

    fn add(
        &mut self,
        body: &Body<'_>,
        value: Value,
        form: Form,
        roots: SmallVec<[u32; MAX_ROOTS]>,
    ) {
        self.positions.insert(value, self.nodes.len() as u32);
        let inst = body.func.def_inst(value).expect("a node is a result");
        self.nodes.push(Node { value, inst, form, roots });
    }

    fn variable(&mut self, body: &Body<'_>, phi: Value) -> Option<(Value, Form)> {
        let (func, bits) = (body.func, body.bits(phi)?);
        let along = |edges: &[_]| func.incoming(phi, edges[0]);
        let next = along(body.forest.back_edges(body.lp));
        body.forest
            .back_edges(body.lp)
            .iter()
            .all(|&edge| func.incoming(phi, edge) == next)
            .then_some(())?;
        let (mut link, mut step) = (next, Sum::constant(bits, 0));
        for _ in 0..MAX_INCREMENTS {
            let (previous, gain) = self.increment(body, func.def_inst(link)?)?;
            (link, step) = (previous, step.plus(1, &gain));
            if link == phi {
                let start = self.before_loop(body, along(body.forest.entry_edges(body.lp)), 2)?;
                return (!step.is_zero()).then(|| (next, Form::affine(start, step)));
            }
        }
        None
    }

    /// The operand to which the instruction adds an invariant, and that invariant.
    fn increment(&mut self, body: &Body<'_>, inst: Inst) -> Option<(Value, Sum)> {
        let func = body.func;
        body.owns(func.block_of(inst)).then_some(())?;
        let invariant = |form: Form| form.is_invariant().then_some(form.start);
        match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(BinaryOp::Add), &[a, b]) => [(a, b), (b, a)]
                .into_iter()
                .find_map(|(link, gain)| Some((link, invariant(self.form(body, gain)?)?))),
            (Opcode::Binary(BinaryOp::Sub), &[a, b]) => {
                Some((a, invariant(self.form(body, b)?)?.times(-1)))
            }
            (Opcode::PtrAdd, &[base, ..]) => {
                Some((base, invariant(self.offset(body, inst, MAX_DEPTH)?)?))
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
        if (1..=MAX_ROOTS).contains(&roots.len())
            && let Some(form) = self.result(body, inst, MAX_DEPTH)
        {
            self.add(body, body.func.result(inst), form, roots);
        }
    }

    fn operand(&mut self, body: &Body<'_>, value: Value, depth: u32) -> Option<Form> {
        if let Some(node) = self.node(value) {
            return Some(node.form.clone());
        }
        if !body.defines(value) {
            return self.before_loop(body, value, 2).map(Form::invariant);
        }
        let inst =
            body.func.def_inst(value).filter(|&inst| is_arithmetic(body.func.opcode(inst)))?;
        let has_node = body.func.operands(inst).iter().any(|&operand| self.node(operand).is_some());
        self.result(body, inst, depth.checked_sub(1).filter(|_| !has_node)?)
            .filter(Form::is_invariant)
    }

    /// Sees through constants, so that neighbouring addresses and multiples of a stride are related.
    fn before_loop(&mut self, body: &Body<'_>, value: Value, depth: u32) -> Option<Sum> {
        let (func, bits) = (body.func, body.bits(value)?);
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
        let sum = match parts.filter(|&(part, ..)| body.is_at_hand(part)) {
            Some((part, 1, offset)) => self.before_loop(body, part, depth - 1)?.offset(offset),
            Some((part, factor, _)) => self.before_loop(body, part, depth - 1)?.times(factor),
            None => return self.atoms.of_value(body, value),
        };
        self.existing.insert(sum.clone());
        Some(sum)
    }

    fn result(&mut self, body: &Body<'_>, inst: Inst, depth: u32) -> Option<Form> {
        let func = body.func;
        let bits = body.bits(func.result(inst))?;
        let first = self.operand(body, func.operands(inst)[0], depth)?;
        let form = match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(op), &[_, b]) => {
                let second = self.operand(body, b, depth)?;
                self.binary(body, inst, op, &first, &second)?
            }
            (Opcode::PtrAdd, _) => first.plus(1, &self.offset(body, inst, depth)?),
            (Opcode::Cast(CastOp::Trunc | CastOp::PtrToInt), _) if bits <= first.bits() => {
                first.start.base.is_none_or(|base| self.atoms.has_address(base)).then_some(())?;
                self.atoms.truncated_form(body, &first, bits)?
            }
            (Opcode::Cast(op @ (CastOp::SExt | CastOp::ZExt)), _) => {
                let sign =
                    if op == CastOp::SExt { Signedness::Signed } else { Signedness::Unsigned };
                self.extension(body, &first, sign, bits, || {
                    body.scev.value_in(func.result(inst), body.lp).ok()
                })?
            }
            _ => return None,
        };
        form.sums().iter().all(|sum| sum.terms.len() <= MAX_TERMS).then_some(form)
    }

    fn binary(
        &mut self,
        body: &Body<'_>,
        inst: Inst,
        op: BinaryOp,
        a: &Form,
        b: &Form,
    ) -> Option<Form> {
        let constant = b.start.as_constant().filter(|_| b.is_invariant());
        let divides = |divisor: i64| {
            !a.is_invariant() && (!a.is_affine() || a.step.divided(divisor).is_some())
        };
        let may_be_recurrence = match (op, constant) {
            (BinaryOp::Add, _) => return Some(a.plus(1, b)),
            (BinaryOp::Or, _) if body.func.flags(inst).contains(Flags::DISJOINT) => {
                return Some(a.plus(1, b));
            }
            (BinaryOp::Sub, _) => return Some(a.plus(-1, b)),
            (BinaryOp::Xor, Some(-1)) => return Some(b.plus(-1, a)),
            (BinaryOp::Mul, _) => return self.product(body, a, b),
            (BinaryOp::Shl, Some(amount)) => return Some(a.times(power_of_two(amount, a.bits())?)),
            (BinaryOp::Shl, None) => b.is_invariant(),
            (BinaryOp::LShr | BinaryOp::AShr, Some(amount)) => {
                divides(power_of_two(amount, a.bits())?)
            }
            (BinaryOp::UDiv | BinaryOp::SDiv, Some(divisor @ 1..)) => divides(divisor),
            (BinaryOp::Or, Some(1..)) => divides(2),
            (BinaryOp::And, Some(mask)) => mask.trailing_ones() >= 16,
            _ => false,
        };
        self.of_expr(
            body,
            may_be_recurrence
                .then(|| body.scev.value_in(body.func.result(inst), body.lp).ok())??,
        )
    }

    fn product(&mut self, body: &Body<'_>, a: &Form, b: &Form) -> Option<Form> {
        let mut times = |a: &Sum, b: &Sum| self.atoms.product(body, a, b);
        if a.is_invariant() || b.is_invariant() {
            let (factor, form) = if a.is_invariant() { (a, b) } else { (b, a) };
            return form.try_map(|sum| times(sum, &factor.start));
        }
        (a.is_affine() && b.is_affine()).then_some(())?;
        let steps = times(&a.step, &b.step)?;
        Some(Form {
            start: times(&a.start, &b.start)?,
            step: times(&a.start, &b.step)?.plus(1, &times(&a.step, &b.start)?).plus(1, &steps),
            growth: steps.times(2),
        })
    }

    /// What a pointer add adds.
    fn offset(&mut self, body: &Body<'_>, inst: Inst, depth: u32) -> Option<Form> {
        let (addressing, bits) = (body.func.addressing(inst), body.bits(body.func.result(inst))?);
        let mut total = Form::invariant(Sum::constant(bits, addressing.offset()));
        for (&index, &scale) in body.func.operands(inst)[1..].iter().zip(addressing.scales()) {
            let mut form = self.operand(body, index, depth)?;
            if form.bits() < bits {
                let wide = || {
                    body.scev.extended_in(index, Signedness::Signed, Type::Int(bits), body.lp).ok()
                };
                form = self.extension(body, &form, Signedness::Signed, bits, wide)?;
            } else if form.bits() > bits {
                form = self.atoms.truncated_form(body, &form, bits)?;
            }
            total = total.plus(scale, &form);
        }
        Some(total)
    }

    /// The extension of `narrow`, of which `analyse` gives the expression.
    fn extension(
        &mut self,
        body: &Body<'_>,
        narrow: &Form,
        sign: Signedness,
        bits: u32,
        analyse: impl FnOnce() -> Option<Expr>,
    ) -> Option<Form> {
        if narrow.is_invariant() {
            return self.atoms.extended(body, &narrow.start, sign, bits).map(Form::invariant);
        }
        let mut wide = self.of_expr(body, analyse()?)?;
        for &(atom, coefficient) in &narrow.start.terms {
            let Some(value) =
                self.atoms[atom].leaf.filter(|&value| body.bits(value) == Some(narrow.bits()))
            else {
                continue;
            };
            let closed = [sign, Signedness::Signed]
                .into_iter()
                .find_map(|sign| self.closed(body, &wide.start, value, coefficient, sign));
            wide.start = closed.unwrap_or(wide.start);
        }
        Some(wide)
    }

    /// Puts the extension of an invariant operand back in place of the parts that the analysis has
    /// split it into. They are equal unless the operand is poison, and then so is its user.
    fn closed(
        &mut self,
        body: &Body<'_>,
        sum: &Sum,
        operand: Value,
        coefficient: i64,
        sign: Signedness,
    ) -> Option<Sum> {
        let parts = body.scev.extended_in(operand, sign, Type::Int(sum.bits), body.lp).ok()?;
        let parts = self.atoms.of_expr(body, parts)?;
        let rest = sum.plus(coefficient.wrapping_neg(), &parts);
        (rest.terms.len() + parts.terms.len() == sum.terms.len()).then_some(())?;
        let whole = self.atoms.of_value(body, operand)?;
        Some(rest.plus(coefficient, &self.atoms.extended(body, &whole, sign, sum.bits)?))
    }

    fn of_expr(&mut self, body: &Body<'_>, expr: Expr) -> Option<Form> {
        let operands =
            body.scev.as_recurrence(expr, body.lp).filter(|operands| operands.len() <= 3)?;
        let zero = Sum::constant(expr.ty().bits()?, 0);
        let mut sum = |position: usize| match operands.get(position) {
            Some(&operand) => self.atoms.of_expr(body, operand),
            None => Some(zero.clone()),
        };
        Some(Form { start: sum(0)?, step: sum(1)?, growth: sum(2)? })
    }
}

pub(crate) fn is_arithmetic(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Binary(_) | Opcode::Cast(_) | Opcode::PtrAdd)
}

pub(crate) fn power_of_two(exponent: i64, bits: u32) -> Option<i64> {
    (0..i64::from(bits)).contains(&exponent).then(|| 1 << exponent)
}
