//! Decides what code an expression needs and where it goes, without changing anything.
//!
//! ```text
//! for (i = 0; ...; i++) use(x + a * b);        // a * b before the loop, and the sum at the point
//! ```
//!
//! A plan is a list of steps, each an existing value or a new instruction with its place. Since it is
//! only data, a refusal halfway leaves nothing behind, and its cost is known beforehand. All new
//! instructions are total, so each may stand as far out as its operands allow.

mod arithmetic;
mod operators;
mod recurrences;
mod reuse;

use chrec_ir::{BinaryOp, CastOp, Function, Inst, Int, Opcode, Symbol, Type, Value};
use chrec_loops::{Loop, PoisonCheck, is_never_undef, is_well_defined};
use chrec_scev::{Expr, Kind, ScalarEvolution};
use smallvec::SmallVec;

use crate::limits;
use crate::operation::Operation;
use crate::{Cost, ExpandError, Expander, Request};

/// A position in [`Plan::steps`].
pub(crate) type Id = usize;

type Planned = Result<Id, ExpandError>;

/// The values of an expansion, each after those that it needs.
pub(crate) struct Plan {
    pub(crate) steps: Vec<Step>,
    pub(crate) result: Id,
    pub(crate) is_afresh: bool,
}

pub(crate) struct Step {
    pub(crate) source: Source,
    pub(crate) ty: Type,
    /// A bit for each leaf that may be undef and that the value is computed from.
    undef_leaves: u64,
}

pub(crate) enum Source {
    Existing(Value),
    Constant(Int),
    Symbol(Symbol),
    New { operation: Operation, operands: SmallVec<[Id; 3]>, point: Inst },
    Phi { recurrence: Expr, lp: Loop, start: Id, next: Id },
}

impl Plan {
    pub(crate) fn new(expander: &Expander<'_>, request: &Request) -> Result<Self, ExpandError> {
        Self::build(expander, request, false)
    }

    /// For a recurrence that must be a phi itself, and not be derived from one.
    pub(crate) fn for_phi(expander: &Expander<'_>, request: &Request) -> Result<Self, ExpandError> {
        Self::build(expander, request, true)
    }

    fn build(
        expander: &Expander<'_>,
        request: &Request,
        wants_phi: bool,
    ) -> Result<Self, ExpandError> {
        expander.check_point(request.point)?;
        let (scev, func) = (expander.scev(), expander.func());
        if !request.replaced.iter().all(|&value| func.has_value(value))
            || !request.post_increment.iter().all(|&lp| scev.loops().has_loop(lp))
        {
            return Err(chrec_scev::Error::Foreign.into());
        }
        let mut may_be_undef = scev.leaves(request.expr)?;
        may_be_undef.retain(|&leaf| !is_never_undef(func, leaf));
        let mut planner = Planner {
            expander,
            scev,
            func,
            request,
            wants_phi,
            may_be_undef,
            frozen: 0,
            shared: 0,
            steps: Vec::new(),
            known: Vec::new(),
            poison: None,
        };
        loop {
            let result = planner.expr(request.expr, request.point)?;
            if planner.shared == 0 {
                return Ok(Self { steps: planner.steps, result, is_afresh: request.is_afresh });
            }
            // Two uses of an undef value may differ, so plan again with those leaves frozen.
            planner.frozen |= std::mem::take(&mut planner.shared);
            planner.steps.clear();
            planner.known.clear();
        }
    }

    /// Whether each step contributes to the result. Those of a path not taken may be left over.
    pub(crate) fn needed(&self) -> Vec<bool> {
        let (mut needed, mut pending) = (vec![false; self.steps.len()], vec![self.result]);
        while let Some(id) = pending.pop() {
            match &self.steps[id].source {
                _ if std::mem::replace(&mut needed[id], true) => {}
                Source::New { operands, .. } => pending.extend(operands),
                &Source::Phi { start, next, .. } => pending.extend([start, next]),
                _ => {}
            }
        }
        needed
    }

    pub(crate) fn cost(&self, expander: &Expander<'_>, at: Inst) -> Cost {
        let loop_of = |inst| expander.loops().loop_of(expander.func().block_of(inst));
        let mut cost = Cost::default();
        for (step, _) in self.steps.iter().zip(self.needed()).filter(|&(_, needed)| needed) {
            match step.source {
                Source::Phi { .. } => cost.phis += 1,
                Source::New { operation: Operation::Plain(Opcode::Freeze, _), .. } => {}
                Source::New { operation, point, .. } => {
                    cost.instructions += 1;
                    cost.in_loop +=
                        u32::from(loop_of(at).is_some() && loop_of(point) == loop_of(at));
                    if let Operation::Plain(Opcode::Binary(op), _) = operation {
                        cost.multiplications += u32::from(op == BinaryOp::Mul);
                        cost.divisions += u32::from(op.divides());
                    }
                }
                _ => {}
            }
        }
        cost
    }
}

struct Planner<'p, 'f> {
    expander: &'p Expander<'f>,
    scev: &'p ScalarEvolution<'f>,
    func: &'p Function,
    request: &'p Request,
    wants_phi: bool,
    /// The leaves that have a bit in [`Step::undef_leaves`], by position modulo 64.
    may_be_undef: Vec<Value>,
    /// Those of them that are frozen, and those that the plan has used twice.
    frozen: u64,
    shared: u64,
    steps: Vec<Step>,
    /// The latest expressions planned.
    known: Vec<(Expr, Id)>,
    poison: Option<PoisonCheck>,
}

impl Planner<'_, '_> {
    /// Plans a value for the expression that is available just before `at`.
    fn expr(&mut self, expr: Expr, at: Inst) -> Planned {
        if let Some(&(_, id)) = self
            .known
            .iter()
            .rev()
            .take(limits::REMEMBERED_STEPS)
            .find(|&&(known, id)| known == expr && self.is_available(id, at))
        {
            return Ok(id);
        }
        let id = match self.scev.kind(expr)? {
            Kind::Constant(int) => self.push(Source::Constant(int), expr.ty(), 0),
            Kind::Symbol(symbol) => self.push(Source::Symbol(symbol), expr.ty(), 0),
            Kind::Value(value) => self.leaf(value, at)?,
            Kind::Recurrence(lp, operands) => self.recurrence(expr, lp, &operands, at)?,
            _ if let Some(id) = self.equal_value(expr, at) => id,
            Kind::Frozen(leaf) => {
                let leaf = self.expr(leaf, at)?;
                self.frozen(leaf, at)?
            }
            Kind::Pointer { base, offset } => {
                let base = self.expr(base, at)?;
                self.offset_pointer(base, offset, at)?
            }
            Kind::Sum { .. } | Kind::Product(_) => self.polynomial(expr, at)?,
            Kind::Cast(op, operand) => self.cast(op, operand, expr.ty(), at)?,
            Kind::Apply(operator, operands) => self.operator(operator, &operands, at)?,
            _ => return Err(ExpandError::Unsupported(expr.ty())),
        };
        self.known.push((expr, id));
        Ok(id)
    }

    fn leaf(&mut self, value: Value, at: Inst) -> Planned {
        let bit = self.undef_bit(value);
        let id = self.available_or_copied(value, at, limits::COPIES)?;
        self.steps[id].undef_leaves = bit;
        if self.frozen & bit == 0 {
            return Ok(id);
        }
        let frozen = self.frozen(id, at)?;
        self.steps[frozen].undef_leaves = 0;
        Ok(frozen)
    }

    fn undef_bit(&self, leaf: Value) -> u64 {
        self.may_be_undef.binary_search(&leaf).map_or(0, |position| 1 << (position % 64))
    }

    fn push(&mut self, source: Source, ty: Type, undef_leaves: u64) -> Id {
        self.steps.push(Step { source, ty, undef_leaves });
        self.steps.len() - 1
    }

    fn ty(&self, id: Id) -> Type {
        self.steps[id].ty
    }

    fn bits(&self, id: Id) -> u32 {
        self.ty(id).bits().expect("expressions are integers or pointers")
    }

    /// A constant of the type of `like`.
    fn int(&mut self, like: Id, value: i128) -> Id {
        let bits = self.bits(like);
        self.push(Source::Constant(Int::signed(bits, value)), Type::Int(bits), 0)
    }

    fn binary(&mut self, op: BinaryOp, a: Id, b: Id, at: Inst) -> Planned {
        let swap = op.commutes() && matches!(self.steps[a].source, Source::Constant(_));
        self.plain(Opcode::Binary(op), &if swap { [b, a] } else { [a, b] }, self.ty(a), at)
    }

    fn binary_int(&mut self, op: BinaryOp, a: Id, value: i128, at: Inst) -> Planned {
        let b = self.int(a, value);
        self.binary(op, a, b, at)
    }

    fn converted(&mut self, op: CastOp, a: Id, ty: Type, at: Inst) -> Planned {
        if self.ty(a) == ty { Ok(a) } else { self.plain(Opcode::Cast(op), &[a], ty, at) }
    }

    /// The value, made neither poison nor undef. Other uses of its leaves may still disagree with it.
    fn frozen(&mut self, id: Id, at: Inst) -> Planned {
        if !self.is_well_defined(id, 8) {
            return self.plain(Opcode::Freeze, &[id], self.ty(id), at);
        }
        self.steps[id].undef_leaves = 0;
        Ok(id)
    }

    fn is_well_defined(&self, id: Id, depth: u32) -> bool {
        match &self.steps[id].source {
            Source::Existing(value) => is_well_defined(self.func, *value),
            Source::Constant(_) | Source::Symbol(_) => true,
            Source::New { operation: Operation::Plain(Opcode::Freeze, _), .. } => true,
            Source::New { operation: Operation::Copy { .. }, .. } | Source::Phi { .. } => {
                !self.func.dialect().has_poison
            }
            Source::New { operation, operands, .. } => {
                let is_shift =
                    matches!(operation, Operation::Plain(Opcode::Binary(op), _) if op.shifts());
                let may_overshift =
                    is_shift && !matches!(self.steps[operands[1]].source, Source::Constant(_));
                depth > 0
                    && !may_overshift
                    && operands.iter().all(|&operand| self.is_well_defined(operand, depth / 2))
            }
        }
    }

    fn plain(&mut self, opcode: Opcode, operands: &[Id], ty: Type, at: Inst) -> Planned {
        self.operation(Operation::Plain(opcode, ty), operands, ty, at)
    }

    /// Plans an instruction as far out as its operands allow, unless an equal one is there.
    fn operation(&mut self, operation: Operation, operands: &[Id], ty: Type, at: Inst) -> Planned {
        if !matches!(operation, Operation::Copy { .. }) {
            let reads_address = matches!(operation, Operation::Plain(Opcode::Cast(_), _));
            for ty in operands.iter().map(|&operand| self.ty(operand)).chain([ty]) {
                self.expander.check_writable(ty, reads_address)?;
            }
        }
        let mut undef_leaves = 0;
        for &operand in operands {
            self.shared |= undef_leaves & self.steps[operand].undef_leaves;
            undef_leaves |= self.steps[operand].undef_leaves;
        }
        if let Some(id) = self.same_step(operation, operands, at) {
            return Ok(id);
        }
        let source = match self.same_emitted(operation, operands, at) {
            Some(value) => Source::Existing(value),
            None if matches!(operation, Operation::Copy { .. }) => {
                Source::New { operation, operands: operands.into(), point: at }
            }
            None => Source::New {
                operation,
                operands: operands.into(),
                point: self.hoisted(operands, at),
            },
        };
        Ok(self.push(source, ty, undef_leaves))
    }

    /// The outermost entry of a loop around `at` before which the values are available.
    fn hoisted(&self, ids: &[Id], at: Inst) -> Inst {
        let loops = self.expander.loops();
        let around =
            loops.loop_of(self.func.block_of(at)).into_iter().flat_map(|lp| loops.ancestors(lp));
        // Without a preheader, the block above a loop may belong to the loop before it.
        let entries = around.take(limits::LEVELS).map_while(|lp| {
            self.expander
                .entry_point(lp)
                .filter(|&entry| loops.loop_of(self.func.block_of(entry)) == loops.parent(lp))
        });
        entries
            .take_while(|&entry| ids.iter().all(|&id| self.is_available(id, entry)))
            .last()
            .unwrap_or(at)
    }

    fn is_available(&self, id: Id, at: Inst) -> bool {
        let (loops, dominators) = (self.expander.loops(), self.expander.loops().dominators());
        match self.steps[id].source {
            Source::Existing(value) => dominators.is_available(self.func, value, at),
            Source::Constant(_) | Source::Symbol(_) => true,
            Source::New { point, .. } => {
                point == at || dominators.inst_strictly_dominates(self.func, point, at)
            }
            Source::Phi { lp, .. } => {
                dominators.dominates(loops.header(lp), self.func.block_of(at))
            }
        }
    }
}
