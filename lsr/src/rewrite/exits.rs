//! Places the code for a value that is used only after an exit.
//!
//! ```text
//! for (i = 0; i != n; i++) if (a[i] == key) break;        return i;        // from p: (p - a) / 4
//! ```
//!
//! That code should run once, on the way out. If the exit has a block of its own, it goes there.
//! Otherwise it needs a new block on the edge, which the analysis must not see. So it waits before
//! the exit's branch, where it is correct but slow, and sinks once all loops are done.

use std::ops::Range;

use chrec_expander::{ExpandError, Expander};
use chrec_ir::{Edge, Function, Inst, Use, Value};
use rustc_hash::FxHashMap;

/// Instructions that wait before the branch of an exit, by their numbers.
pub(crate) struct ExitCode {
    edge: Edge,
    insts: Range<usize>,
}

impl ExitCode {
    /// The code from instruction number `first` on, if there is any and it must wait.
    pub(super) fn since(func: &Function, first: usize, edge: Edge) -> Option<Self> {
        let insts = first..func.inst_capacity();
        (!has_block(func, edge) && !insts.is_empty()).then_some(Self { edge, insts })
    }

    pub(crate) fn sink(all: &[Self], func: &mut Function) {
        let mut blocks = FxHashMap::default();
        for Self { edge, insts } in all {
            for number in insts.clone().rev() {
                let inst = func.id(number as u32);
                let block = blocks.get(edge).copied();
                let is_beyond = |operand| {
                    func.use_edge(operand) == Some(*edge) || Some(func.use_block(operand)) == block
                };
                if func.has_inst(inst)
                    && func.block_of(inst) == edge.from
                    && func.uses(func.result(inst)).all(is_beyond)
                {
                    let block = *blocks.entry(*edge).or_insert_with(|| func.split_edge(*edge));
                    let point = func.first_insertion_point(block).expect("the block has a jump");
                    func.move_before(inst, point);
                }
            }
        }
    }
}

fn has_block(func: &Function, exit: Edge) -> bool {
    func.preds(func.target(exit)).len() == 1
}

/// Where the code for an exit is emitted.
pub(super) fn point(func: &Function, exit: Edge) -> Inst {
    let behind = func.first_insertion_point(func.target(exit)).filter(|_| has_block(func, exit));
    behind.unwrap_or(func.terminator(exit.from))
}

/// Hands a value to an operand behind the exit. Code in the exit's block comes after its phis, and so
/// takes the place of the phi.
pub(super) fn deliver(
    expander: &mut Expander<'_>,
    exit: Edge,
    operand: Use,
    value: Value,
) -> Result<(), ExpandError> {
    let func = expander.func();
    let is_late = func.use_edge(operand) == Some(exit)
        && func.def_block(value) == Some(func.target(exit))
        && has_block(func, exit);
    match is_late {
        true => expander.replace_later(func.result(operand.inst), value),
        false => expander.set_operand_later(operand, value),
    }
}
