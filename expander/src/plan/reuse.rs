//! Finds values that are there already.

use chrec_ir::{Inst, Opcode, Value};
use chrec_loops::{PoisonCheck, is_as_definite};
use chrec_scev::Expr;
use smallvec::SmallVec;

use super::{Id, Operation, Planned, Planner, Source};
use crate::ExpandError;
use crate::limits;

impl Planner<'_, '_> {
    /// An existing instruction with this expression. It is sought among the users of the latest leaf.
    pub(super) fn equal_value(&mut self, expr: Expr, at: Inst) -> Option<Id> {
        let (func, loops) = (self.func, self.expander.loops());
        if self.request.is_afresh || self.scev.has_recurrence(expr) {
            return None;
        }
        let leaves = self.scev.leaves(expr).ok()?;
        let mut found = SmallVec::<[Value; limits::EQUAL_VALUES]>::from_slice(&[*leaves.last()?]);
        let mut done = 0;
        while let Some(&value) = found.get(done).filter(|_| done < limits::EQUAL_VALUES) {
            done += 1;
            if done > 1
                && func.ty(value) == expr.ty()
                && self.scev.local_value(value) == Ok(expr)
                && let Some(id) = self.reused(value, expr)
            {
                return Some(id);
            }
            // Giving up on a much-used value keeps the result independent of the order of its uses.
            if func.users(value).nth(2 * limits::EQUAL_VALUES).is_some() {
                continue;
            }
            // A value from inside a loop that has been left would keep that loop alive.
            let is_near = |user| {
                loops
                    .loop_of(func.block_of(user))
                    .is_none_or(|lp| loops.contains(lp, func.block_of(at)))
            };
            let users = func.users(value).filter(|&user| {
                is_arithmetic(func.opcode(user))
                    && loops.dominators().inst_strictly_dominates(func, user, at)
                    && is_near(user)
            });
            let mut results: SmallVec<[Value; 8]> = users
                .map(|user| func.result(user))
                .filter(|result| !found.contains(result))
                .collect();
            results.sort_unstable();
            results.dedup();
            found.extend(results);
        }
        None
    }

    /// A value that equals the expression unless it is poison, if it may stand for it.
    pub(super) fn reused(&mut self, value: Value, expr: Expr) -> Option<Id> {
        let needed = self.scev.needed_leaves(expr);
        self.reused_granting(value, expr, needed)
    }

    /// The same, where the value may be poison whenever one of `granted` is.
    pub(super) fn reused_granting(
        &mut self,
        value: Value,
        expr: Expr,
        granted: Vec<Value>,
    ) -> Option<Id> {
        let leaves = self.scev.leaves(expr).ok()?;
        let undef_leaves = leaves.iter().fold(0, |bits, &leaf| bits | self.undef_bit(leaf));
        let is_fit = !self.request.replaced.contains(&value)
            && undef_leaves & self.frozen == 0
            && self.is_clean(value, granted)
            && is_as_definite(self.func, self.expander.loops(), value, &leaves);
        is_fit.then(|| self.push(Source::Existing(value), self.func.ty(value), undef_leaves))
    }

    /// Whether the value is poison only where the result may be, or one of `granted` is.
    pub(super) fn is_clean(&mut self, value: Value, granted: Vec<Value>) -> bool {
        let (func, request) = (self.func, self.request);
        let wanted =
            || request.replaced.iter().copied().chain(self.scev.needed_leaves(request.expr));
        let mut check =
            self.poison.get_or_insert_with(|| PoisonCheck::granting(func, wanted())).clone();
        check.grant(granted);
        check.allows(func, self.expander.loops(), value, request.point)
    }

    pub(super) fn same_step(&self, operation: Operation, operands: &[Id], at: Inst) -> Option<Id> {
        let is_alike = |a: Id, b: Id| {
            a == b
                || match (&self.steps[a].source, &self.steps[b].source) {
                    (Source::Constant(a), Source::Constant(b)) => a == b,
                    (Source::Existing(a), Source::Existing(b)) => a == b,
                    _ => false,
                }
        };
        (0..self.steps.len()).rev().take(limits::REMEMBERED_STEPS).find(|&id| {
            matches!(&self.steps[id].source, Source::New { operation: other, operands: others, .. }
                if *other == operation && others.len() == operands.len() && others.iter().zip(operands).all(|(&a, &b)| is_alike(a, b)))
                && self.is_available(id, at)
        })
    }

    pub(super) fn same_emitted(
        &self,
        operation: Operation,
        operands: &[Id],
        at: Inst,
    ) -> Option<Value> {
        let value = |&id: &Id| match &self.steps[id].source {
            Source::Existing(value) => Some(*value),
            Source::Constant(int) => self.func.find_constant(int),
            _ => None,
        };
        let key = (
            operation,
            operands
                .iter()
                .filter(|_| !self.expander.emitted.is_empty())
                .map(value)
                .collect::<Option<_>>()?,
        );
        self.expander.emitted_above(&key, at)
    }

    /// The value itself, or else a copy of it before the loop in which it is invariant.
    pub(super) fn available_or_copied(&mut self, value: Value, at: Inst, depth: u32) -> Planned {
        let (func, loops) = (self.func, self.expander.loops());
        let missing = ExpandError::NotAvailable(value);
        if !func.has_value(value) {
            return Err(missing);
        }
        if loops.dominators().is_available(func, value, at) {
            return Ok(self.push(Source::Existing(value), func.ty(value), 0));
        }
        let original = func
            .def_inst(value)
            .filter(|&inst| depth > 0 && !func.is_phi(inst) && func.results(inst).len() == 1)
            .ok_or(missing)?;
        let lp = loops.loop_of(func.block_of(original)).ok_or(missing)?;
        let entry = self.expander.entry_point(lp).filter(|&entry| {
            entry == at || loops.dominators().inst_strictly_dominates(func, entry, at)
        });
        // Memory is known to be the same only from the preheader on.
        let entry = entry.filter(|_| loops.preheader(lp).is_some()).ok_or(missing)?;
        let is_speculative = self.scev.with_invariance(|service, func, loops| {
            service
                .invariant(func, loops, value, lp)
                .and_then(|()| service.movable(func, loops, original, lp))
                .ok()?;
            let is_sure = service.sure_to_execute(func, loops, original, lp).is_ok();
            // A speculated copy keeps no promise, and the expression may rest on one.
            let is_safe = match is_sure {
                true => func.effects(original).always_continues(),
                false => {
                    func.promises(value).is_none()
                        && service.speculatable(func, loops, original, entry).is_ok()
                }
            };
            is_safe.then_some(!is_sure)
        });
        let operation =
            Operation::Copy { original, is_speculative: is_speculative.ok_or(missing)? };
        let operands = func
            .operands(original)
            .iter()
            .map(|&operand| self.available_or_copied(operand, entry, depth - 1));
        let operands = operands.collect::<Result<SmallVec<[Id; 3]>, _>>()?;
        self.operation(operation, &operands, func.ty(value), entry)
    }
}

fn is_arithmetic(opcode: Opcode) -> bool {
    use Opcode::{Binary, Cast, Compare, PtrAdd, Select, Unary};
    matches!(opcode, Binary(_) | Unary(_) | Cast(_) | Compare(_) | Select | PtrAdd)
}
