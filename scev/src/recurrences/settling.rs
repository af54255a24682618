//! Phis that settle: a second step does nothing that the first has not.
//!
//! ```text
//! for (x = b; ; x = (x | c) & ~5)
//! ```
//!
//! Each bit of `x` is set, cleared or left alone, and to do that twice is to do it once. So `x` is its
//! start at first, and its second value ever after. With "exclusive or" a bit may also be flipped, so
//! that the second and third values alternate. Minima and maxima with invariants only clamp.

use chrec_ir::{BinaryOp, Opcode, UnaryOp, Value};

use super::{Phi, Recurrence};
use crate::limits;

/// A phi that is affine, constant or alternating from its second value on.
pub(super) fn settling<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    use BinaryOp::{And, Or, SMax, SMin, SRem, UMax, UMin, URem, Xor};
    let Phi { recurrences, lp, next, .. } = *phi;
    let (second, twice) = (recurrences.at_first(next, lp)?, recurrences.at_next(next, lp)?);
    let gain = recurrences.choose(twice, lp, || phi.scope()) - next;
    if phi.is_invariant(gain) {
        return Some(phi.wrap_around(second + gain * phi.k()));
    }
    // The algebra turns many masks into arithmetic, so these are known by their instructions.
    let step = recurrences.loops.next_value(recurrences.func, phi.value)?;
    let is_made_of =
        |operations: &[BinaryOp]| is_made_of(phi, step, operations, &mut { limits::SETTLING_STEP });
    let is_projection = match recurrences.func.operation(step)? {
        (Opcode::Unary(UnaryOp::Abs), &[x]) => x == phi.value,
        (Opcode::Binary(URem | SRem), &[x, by]) => {
            x == phi.value && phi.is_invariant(recurrences.term(by))
        }
        _ => false,
    };
    if is_projection
        || [[And, Or], [SMin, SMax], [UMin, UMax]].iter().any(|lattice| is_made_of(lattice))
    {
        return Some(phi.wrap_around(second));
    }
    let third = is_made_of(&[And, Or, Xor]).then(|| recurrences.at_first(twice, lp))??;
    Some(phi.wrap_around(phi.counter().urem_by(2).is_zero().select(second, third)))
}

/// Whether these operations compute the value from the phi and from invariants.
fn is_made_of(phi: &Phi<'_, '_>, value: Value, operations: &[BinaryOp], fuel: &mut u32) -> bool {
    let terms = phi.recurrences;
    if value == phi.value || phi.is_invariant(terms.term(value)) {
        return true;
    }
    *fuel = fuel.saturating_sub(1);
    matches!(terms.func.operation(value), Some((Opcode::Binary(op), operands))
        if *fuel > 0 && operations.contains(&op) && operands.iter().all(|&operand| is_made_of(phi, operand, operations, fuel)))
}
