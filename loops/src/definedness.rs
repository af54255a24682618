//! Which values are sure to be neither poison nor undef.

use chrec_ir::{Function, Inst, Opcode, Value, ValueDef};
use smallvec::{SmallVec, smallvec};

/// How many values one question may look at.
const WORK_LIMIT: usize = 32;

/// Whether the value is sure to be neither poison nor undef. It takes bounded time.
#[doc(alias = "isGuaranteedNotToBeUndefOrPoison")]
pub fn is_well_defined(func: &Function, value: Value) -> bool {
    is_free_of(func, value, true, true)
}

/// Whether the value is sure not to be poison. It takes bounded time.
#[doc(alias = "isGuaranteedNotToBePoison")]
pub fn is_never_poison(func: &Function, value: Value) -> bool {
    is_free_of(func, value, true, false)
}

/// Whether all uses of the value are sure to agree, though it may be poison. It takes bounded time.
#[doc(alias = "isGuaranteedNotToBeUndef")]
pub fn is_never_undef(func: &Function, value: Value) -> bool {
    is_free_of(func, value, false, true)
}

/// Looks for a source among all that the value is computed from. A cycle of phis has none of its own.
fn is_free_of(func: &Function, value: Value, poison: bool, undef: bool) -> bool {
    let inputs_are_defined = !func.dialect().has_poison;
    let (mut seen, mut done): (SmallVec<[Value; WORK_LIMIT]>, _) = (smallvec![value], 0);
    while let Some(&value) = seen.get(done) {
        done += 1;
        let promises = func.promises(value);
        let is_free = match func.def(value) {
            _ if promises.is_some_and(|promises| promises.well_defined) => true,
            _ if poison
                && promises.is_some_and(|p| p.range.is_some() || p.non_null || p.align > 1) =>
            {
                false
            }
            ValueDef::Const(_) => true,
            ValueDef::Symbol(symbol, _) => !func.symbol(symbol).may_be_undefined,
            ValueDef::Undef => !undef,
            ValueDef::Poison => !poison,
            ValueDef::Result(inst, _) => match func.opcode(inst) {
                Opcode::Freeze | Opcode::StackSlot => true,
                Opcode::Load | Opcode::Call | Opcode::Opaque | Opcode::OpaqueTerminator => {
                    inputs_are_defined
                }
                _ => {
                    !(poison && may_make_poison(func, inst)) && add_operands(func, inst, &mut seen)
                }
            },
            _ => inputs_are_defined,
        };
        if !is_free {
            return false;
        }
    }
    true
}

fn add_operands(func: &Function, inst: Inst, seen: &mut SmallVec<[Value; WORK_LIMIT]>) -> bool {
    let operands = func.operands(inst);
    operands.len() <= WORK_LIMIT
        && operands.iter().all(|&operand| {
            let is_new = func.as_const(operand).is_none() && !seen.contains(&operand);
            let fits = !is_new || seen.len() < WORK_LIMIT;
            seen.extend((is_new && fits).then_some(operand));
            fits
        })
}

pub(crate) fn may_make_poison(func: &Function, inst: Inst) -> bool {
    let is_in_range = |count: Value| {
        crate::alias::unsigned_bound(func, count)
            .zip(func.ty(count).bits())
            .is_some_and(|(most, bits)| most < bits.into())
    };
    !func.flags(inst).is_empty()
        || matches!(func.opcode(inst), Opcode::Binary(op) if op.shifts() && !is_in_range(func.operands(inst)[1]))
}
