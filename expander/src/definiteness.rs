//! Equal values may differ in what they make of undef: `x + x` equals `2 * x`, but may be odd.

use chrec_ir::{Function, Opcode, Value};
use chrec_loops::{LoopForest, is_never_undef};
use smallvec::{SmallVec, smallvec};

const WORK_LIMIT: usize = 24;

pub(crate) fn is_arithmetic(opcode: Opcode) -> bool {
    use Opcode::{Binary, Cast, Compare, PtrAdd, Select, Unary};
    matches!(opcode, Binary(_) | Unary(_) | Cast(_) | Compare(_) | Select | PtrAdd)
}

/// Whether all that may be undef in the value comes from a single use of each of `leaves`.
pub(crate) fn is_as_definite(
    func: &Function,
    loops: &LoopForest,
    value: Value,
    leaves: &[Value],
) -> bool {
    // Each part, and the phi on whose back edge it is, and so is used again in every iteration.
    let mut pending: SmallVec<[(Value, Option<Value>); 8]> = smallvec![(value, None)];
    let mut seen = SmallVec::<[(Value, Option<Value>); 8]>::new();
    while let Some(entry @ (part, cycle)) = pending.pop() {
        if is_never_undef(func, part) {
            continue;
        }
        if seen.contains(&entry) || seen.len() >= WORK_LIMIT {
            return false;
        }
        seen.push(entry);
        let own_loop = func.def_block(part).and_then(|block| loops.headed_by(block));
        match (func.operation(part), cycle) {
            _ if cycle == Some(part) || (cycle.is_none() && leaves.contains(&part)) => {}
            (Some((opcode, operands)), _) if is_arithmetic(opcode) => {
                pending.extend(operands.iter().map(|&operand| (operand, cycle)))
            }
            (Some((Opcode::Phi, _)), None) if let Some(lp) = own_loop => {
                for (edge, incoming) in func.incomings(part) {
                    let entry = (incoming, loops.contains(lp, edge.from).then_some(part));
                    if !pending.contains(&entry) {
                        pending.push(entry);
                    }
                }
            }
            _ => return false,
        }
    }
    true
}
