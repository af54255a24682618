//! What the phis of a loop carry from one iteration to the next.
//!
//! ```text
//! for (i = 0, sum = 0, last = 0; i < n; i++) { sum += a[i]; b[i] = last; last = a[i]; }
//! ```
//!
//! `i` follows from the iteration number, so any iteration can start without the others. `sum` is used
//! for nothing but adding to it, and addition is associative and commutative, so parts of the loop can each
//! keep their own. `last` is neither.

use chrec_ir::{BinaryOp, Function, Opcode, Value};
use chrec_loops::{Loop, LoopForest};
use chrec_scev::{LoopDisposition, ScalarEvolution, Variable};

use crate::limits;

/// What a phi in a loop's header carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It has a [closed form](ScalarEvolution::closed_form) in the iteration number.
    #[doc(alias = "InductionDescriptor")]
    Induction,
    /// The loop only combines it with other values by this operation, in any order. Subtracting from it
    /// counts as adding. No-wrap flags on the way hold for the original order alone.
    #[doc(alias = "RecurrenceDescriptor")]
    Reduction(BinaryOp),
    /// Anything else, which includes all arithmetic on floats.
    Other,
}

pub(crate) fn role(scev: &ScalarEvolution<'_>, phi: Value, lp: Loop) -> Role {
    let variable = scev.classify(phi).unwrap_or(Variable::Unknown);
    let has_closed_form = || match variable {
        Variable::Unknown | Variable::Monotone { .. } => false,
        _ => (scev.closed_form(phi).and_then(|form| scev.loop_disposition(form, lp)))
            .is_ok_and(|it| it != LoopDisposition::Variant),
    };
    if matches!(
        variable,
        Variable::Invariant | Variable::Affine { .. } | Variable::Polynomial { .. }
    ) {
        return Role::Induction;
    }
    match reduction(scev.func(), scev.loops(), phi, lp) {
        Some(op) => Role::Reduction(op),
        None if has_closed_form() => Role::Induction,
        None => Role::Other,
    }
}

/// Each value of the loop that depends on the phi must be a partial result: the phi, combined with values
/// that do not depend on it.
fn reduction(func: &Function, forest: &LoopForest, phi: Value, lp: Loop) -> Option<BinaryOp> {
    use BinaryOp::{Add, And, Mul, Or, SMax, SMin, Sub, UMax, UMin, Xor};
    let (mut partial, mut done) = (vec![phi], 0);
    while let Some(&value) = partial.get(done) {
        done += 1;
        for user in func.users(value).filter(|&user| forest.contains(lp, func.block_of(user))) {
            let result = func.results(user).next()?;
            if !partial.contains(&result) {
                partial.push(result);
            }
            if partial.len() > limits::REDUCTION_VALUES {
                return None;
            }
        }
    }
    let (is_partial, mut operation) = (|value: &Value| partial.contains(value), None);
    for &value in &partial[1..] {
        let op = match func.operation(value)? {
            // A phi of the header also has its start, which is no partial result.
            (Opcode::Phi, arms) if arms.iter().all(is_partial) => continue,
            (Opcode::Select, [by, arms @ ..]) if !is_partial(by) && arms.iter().all(is_partial) => {
                continue;
            }
            (Opcode::Binary(Sub), [_, right]) if !is_partial(right) => Add,
            (
                Opcode::Binary(op @ (Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax)),
                [a, b],
            ) if is_partial(a) != is_partial(b) => op,
            _ => return None,
        };
        if *operation.get_or_insert(op) != op {
            return None;
        }
    }
    let returns = forest.back_edges(lp).iter().all(|&edge| is_partial(&func.incoming(phi, edge)));
    operation.filter(|_| returns)
}
