//! Carries out a plan. Nothing here can fail.

use chrec_ir::{Function, Inst, Value};
use smallvec::SmallVec;

use crate::Expander;
use crate::expander::Computation;
use crate::limits;
use crate::operation::Operation;
use crate::plan::{Plan, Source};

impl Expander<'_> {
    pub(crate) fn commit(&mut self, plan: &Plan) -> Value {
        let mut values: Vec<Option<Value>> = Vec::with_capacity(plan.steps.len());
        let made = |values: &[Option<Value>], id: usize| {
            values[id].expect("a step comes after those that it needs")
        };
        for (step, is_needed) in plan.steps.iter().zip(plan.needed()) {
            let value = is_needed.then(|| match &step.source {
                Source::Existing(value) => *value,
                Source::Constant(_) if step.ty.is_ptr() => self.scev.func_mut().null(step.ty),
                Source::Constant(int) => self.scev.func_mut().constant(int.clone()),
                Source::Symbol(symbol) => self.scev.func_mut().symbol_value(step.ty, *symbol, 0),
                Source::New { operation, operands, point } => {
                    let operands: SmallVec<[Value; 3]> =
                        operands.iter().map(|&id| made(&values, id)).collect();
                    self.emit((*operation, operands), *point)
                }
                Source::Phi { recurrence, lp, .. } => {
                    let header = self.loops().header(*lp);
                    let phi = self.scev.func_mut().add_phi(header, step.ty);
                    self.scev.func_mut().set_value_name(phi, "iv");
                    self.phis.get_mut().add(*recurrence, phi);
                    if plan.is_afresh {
                        self.phis.get_mut().fresh.insert(*recurrence, phi);
                    }
                    phi
                }
            });
            values.push(value);
        }
        for (step, &value) in plan.steps.iter().zip(&values) {
            if let (&Source::Phi { lp, start, next, .. }, Some(phi)) = (&step.source, value) {
                let entries = self.loops().entry_edges(lp).iter().map(|&edge| (edge, start));
                let edges: SmallVec<[_; 2]> = entries
                    .chain(self.loops().back_edges(lp).iter().map(|&edge| (edge, next)))
                    .collect();
                let func = self.scev.func_mut();
                func.set_value_name(made(&values, next), "iv.next");
                edges
                    .into_iter()
                    .for_each(|(edge, id)| func.set_incoming(phi, edge, made(&values, id)));
            }
        }
        made(&values, plan.result)
    }

    /// Adds an instruction, and remembers it for later expansions.
    pub(crate) fn emit(&mut self, computation: Computation, point: Inst) -> Value {
        let value = emit(self.scev.func_mut(), computation.0, &computation.1, point);
        self.emitted.entry(computation).or_default().push(value);
        value
    }

    /// The result of an equal instruction that has been emitted, and is available at `point`.
    pub(crate) fn emitted_above(&self, computation: &Computation, point: Inst) -> Option<Value> {
        let (func, dominators) = (self.func(), self.loops().dominators());
        let is_usable =
            |&value: &Value| func.has_value(value) && dominators.is_available(func, value, point);
        self.emitted
            .get(computation)?
            .iter()
            .rev()
            .take(limits::EQUAL_INSTS)
            .copied()
            .find(is_usable)
    }
}

fn emit(func: &mut Function, operation: Operation, operands: &[Value], point: Inst) -> Value {
    let inst = match operation {
        Operation::Plain(opcode, ty) => func.before(point).inst(opcode, operands, &[ty]),
        Operation::PtrAdd { offset, scale } => {
            return func.before(point).ptr_add(
                operands[0],
                offset,
                operands.get(1).map(|&index| (index, scale)).as_slice(),
            );
        }
        Operation::Copy { original, is_speculative } => {
            let copy = func.before(point).copy(original, operands);
            if is_speculative {
                func.mark_speculated(copy);
            }
            copy
        }
    };
    func.result(inst)
}
