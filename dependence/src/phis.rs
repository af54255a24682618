//! What the phis of a loop carry from one iteration to the next.
//!
//! ```text
//! for (i = 0, sum = 0, last = 0; i < n; i++) { sum += a[i]; b[i] = last; last = a[i]; }
//! ```
//!
//! `i` follows from the iteration number, so any iteration can start without the others. `sum` is used
//! for nothing but adding to it, and addition is associative and commutative, so parts of the loop can each
//! keep their own. `last` is neither.
//!
//! A sum of floats has the same shape, but each addition rounds, so another order gives another result.
//! Parts of the loop may keep their own only if the program allows that, as with `-ffast-math`.

use chrec_ir::{BinaryOp, FloatOp, Function, Opcode, Value};
use chrec_loops::{Loop, LoopForest};
use chrec_scev::{LoopDisposition, ScalarEvolution, Variable};
use smallvec::SmallVec;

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
    /// The same with floats: their order does not matter, or the program allows any.
    FloatReduction(FloatOperation),
    /// It would be a reduction of floats, but another order may give another result.
    #[doc(alias = "isOrdered")]
    OrderedReduction(FloatOperation),
    /// Anything else.
    Other,
}

/// What a reduction of floats combines them by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatOperation {
    /// Addition, which covers subtracting from the sum and adding a product to it in one instruction.
    Add,
    /// Multiplication.
    Mul,
    /// The lesser of two, by one of the host's instructions for that throughout.
    Min,
    /// The greater, likewise.
    Max,
}

impl FloatOperation {
    /// `fadd`, `fmul`, `fmin` or `fmax`.
    pub fn mnemonic(self) -> &'static str {
        match self {
            Self::Add => "fadd",
            Self::Mul => "fmul",
            Self::Min => "fmin",
            Self::Max => "fmax",
        }
    }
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
        Some(role) => role,
        None if has_closed_form() => Role::Induction,
        None => Role::Other,
    }
}

/// Each value of the loop that depends on the phi must be a partial result: the phi, combined with values
/// that do not depend on it.
fn reduction(func: &Function, forest: &LoopForest, phi: Value, lp: Loop) -> Option<Role> {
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
    let is_partial = |value: &Value| partial.contains(value);
    let (mut operation, mut may_reorder) = (None, true);
    for &value in &partial[1..] {
        let inst = func.def_inst(value)?;
        let role = match (func.opcode(inst), func.operands(inst)) {
            // A phi of the header also has its start, which is no partial result.
            (Opcode::Phi, arms) if arms.iter().all(is_partial) => continue,
            (Opcode::Select, [by, arms @ ..]) if !is_partial(by) && arms.iter().all(is_partial) => {
                continue;
            }
            (opcode, operands) => {
                let operands = &operands[(opcode == Opcode::Call).into()..];
                let partial: SmallVec<[bool; 3]> = operands.iter().map(is_partial).collect();
                combination(opcode, func.float_op(inst), &partial)?
            }
        };
        // Two kinds of minimum, which differ in their NaNs, do not commute with each other.
        let is_extremum = matches!(func.float_op(inst), Some(FloatOp::Min | FloatOp::Max));
        let own = (role, func.callee(inst).filter(|_| is_extremum));
        if *operation.get_or_insert(own) != own {
            return None;
        }
        may_reorder &= func.may_reorder(inst);
    }
    let returns = forest.back_edges(lp).iter().all(|&edge| is_partial(&func.incoming(phi, edge)));
    match operation.filter(|_| returns)?.0 {
        Role::FloatReduction(operation) if !may_reorder => Some(Role::OrderedReduction(operation)),
        role => Some(role),
    }
}

/// The reduction of which an instruction is a step, given which of its operands are partial results.
fn combination(opcode: Opcode, float_op: Option<FloatOp>, partial: &[bool]) -> Option<Role> {
    use BinaryOp::{Add, And, Mul, Or, SMax, SMin, Sub, UMax, UMin, Xor};
    let (is_first, is_either) = (partial == [true, false], matches!(partial, [a, b] if a != b));
    let of_floats = match (opcode, float_op) {
        (Opcode::Binary(Sub), _) if is_first => return Some(Role::Reduction(Add)),
        (Opcode::Binary(op @ (Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax)), _) => {
            return is_either.then_some(Role::Reduction(op));
        }
        (_, Some(FloatOp::Add)) if is_either => FloatOperation::Add,
        (_, Some(FloatOp::Sub)) if is_first => FloatOperation::Add,
        (_, Some(FloatOp::MulAdd)) if partial == [false, false, true] => FloatOperation::Add,
        (_, Some(FloatOp::Mul)) if is_either => FloatOperation::Mul,
        (_, Some(FloatOp::Min)) if is_either => FloatOperation::Min,
        (_, Some(FloatOp::Max)) if is_either => FloatOperation::Max,
        _ => return None,
    };
    Some(Role::FloatReduction(of_floats))
}
