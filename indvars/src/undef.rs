//! When a proof holds for every choice of an undef.
//!
//! The analysis takes all uses of a value to agree. That is a choice, and a rewrite may make it:
//! `x - x` may become 0. But a flag or a cheaper operation leaves the uses free to differ, so its
//! proof must not have rested on their agreeing.

use chrec_ir::{Function, Opcode, Value};
use chrec_loops::{LoopForest, is_never_undef};
use smallvec::SmallVec;

use crate::variables::{Counter, start_and_next};

/// How many values one question may look at.
const WORK_LIMIT: usize = 24;

/// Whether nothing that may be undef goes into these values twice.
pub(crate) fn is_absent_or_single(func: &Function, forest: &LoopForest, values: &[Value]) -> bool {
    let mut pending = SmallVec::<[Value; 8]>::from_slice(values);
    let mut seen = SmallVec::<[Value; WORK_LIMIT]>::new();
    while let Some(value) = pending.pop() {
        if is_never_undef(func, value) {
            continue;
        }
        if seen.contains(&value) || seen.len() == WORK_LIMIT {
            return false;
        }
        seen.push(value);
        match func.operation(value) {
            None | Some((Opcode::Load | Opcode::Call | Opcode::Opaque, _)) => {}
            _ if start_and_next(func, forest, value).is_some() => {
                let Some(counter) = Counter::of(func, forest, value) else { return false };
                pending.push(counter.start);
            }
            Some((_, operands)) if operands.len() <= WORK_LIMIT => {
                pending.extend_from_slice(operands)
            }
            Some(_) => return false,
        }
    }
    true
}
