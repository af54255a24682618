//! Says what keeps a test from a solution, in terms that a user can act on.
//!
//! For `while (*p++)` that is not "no solver applies", but that the test reads from an address which
//! changes with `p`.

use chrec_ir::{Opcode, Value};
use chrec_loops::{Loop, Obstacle};

use super::Counts;
use super::solver::Solver;
use crate::algebra::{Op, Term};
use crate::reason::Reason;
use crate::recurrences::Recurrence;
use crate::translation::{Test, Translator};

impl<'a> Solver<'a, '_> {
    /// A reason that names a phi which the test depends on.
    pub(super) fn blame(self, test: Test<'a>, reason: impl FnOnce(Value) -> Reason) -> Reason {
        let phi = |side: Term<'a>| self.own_phis(side, self.lp).last().copied();
        phi(test.lhs.term).or_else(|| phi(test.rhs.term)).map_or(Reason::InvariantTest, reason)
    }

    /// For a test in which only the loop's phis vary.
    pub(super) fn blame_phis(self, test: Test<'a>) -> Reason {
        let of_phi = |phi| match *self.recurrences.classify(phi, self.lp) {
            Recurrence::Unknown(Some(limit)) => Some(Reason::Limit(limit)),
            Recurrence::Unknown(None) | Recurrence::Monotone(_) | Recurrence::Irregular { .. } => {
                Some(Reason::UnknownRecurrence(phi))
            }
            Recurrence::Affine(_)
            | Recurrence::Polynomial(_)
            | Recurrence::Geometric(_)
            | Recurrence::Shrinking(_)
            | Recurrence::Clamped(_)
            | Recurrence::Modular(_)
            | Recurrence::Periodic(_)
            | Recurrence::WrapAround { .. }
            | Recurrence::Sum { .. } => None,
        };
        let phis = |side: Term<'a>| self.own_phis(side, self.lp).into_iter().rev();
        let unknown = phis(test.lhs.term).chain(phis(test.rhs.term)).find_map(of_phi);
        unknown.unwrap_or_else(|| self.blame(test, Reason::UnsolvedTest))
    }

    /// For a test with a leaf that varies and is none of the loop's phis.
    pub(super) fn blame_leaf(self, leaf: Term<'a>) -> Reason {
        match (leaf.op, self.recurrences.limit_behind(leaf, self.lp)) {
            (_, Some(limit)) => Reason::Limit(limit),
            (Op::Value(value) | Op::Frozen(value), _) => varying(&self, value, self.lp),
            _ => Reason::WorkLimit,
        }
    }
}

impl Counts<'_, '_> {
    pub(super) fn blame_value(&self, value: Value, lp: Loop) -> Reason {
        varying(self, value, lp)
    }
}

fn varying(terms: &Translator<'_, '_>, value: Value, lp: Loop) -> Reason {
    let func = terms.func;
    let is_tracked = |&operand: &Value| terms.width(operand).is_some();
    match func.operation(value) {
        Some((Opcode::Phi, _)) => return Reason::UnknownRecurrence(value),
        Some((Opcode::Compare(_), [a, _])) if func.ty(*a).is_int() && !is_tracked(a) => {
            return Reason::TooWide(value);
        }
        // Arithmetic is a leaf only if its term was too large.
        Some((Opcode::Binary(_) | Opcode::Compare(_) | Opcode::Select | Opcode::PtrAdd, all))
            if all.iter().all(is_tracked) =>
        {
            return Reason::WorkLimit;
        }
        _ => {}
    }
    let reads = func.def_inst(value).is_some_and(|inst| !func.effects(inst).reads.is_empty());
    match terms.obstacle(value, lp) {
        Some(Obstacle::Recurrence(phi)) if reads => Reason::ReadsMoving { read: value, phi },
        Some(obstacle) => Reason::Varies(obstacle),
        None => Reason::WorkLimit,
    }
}
