//! Tells a check from a branch that goes both ways.
//!
//! ```text
//! if (i >= len) trap();        // a check, whose other edge is all that a correct run takes
//! ```

use std::iter::successors;

use chrec_ir::{Block, Edge, Function, Opcode};

use crate::limits::TRAP_DISTANCE;

/// Whether control that comes here soon ends without returning.
pub fn is_trap(func: &Function, block: Block) -> bool {
    let opcode = |block| func.opcode(func.terminator(block));
    let onward = |&block: &Block| {
        func.succs(block)
            .first()
            .copied()
            .filter(|_| matches!(opcode(block), Opcode::Jump | Opcode::OpaqueTerminator))
    };
    let mut way = successors(Some(block), onward).take(TRAP_DISTANCE);
    way.any(|block| func.succs(block).is_empty() && opcode(block) != Opcode::Return)
}

/// If the block ends in a range or overflow check, the edge that does not [trap](is_trap).
///
/// A branch straight into undefined behaviour is an assumption and no check, since it costs nothing.
pub fn passing_edge(func: &Function, block: Block) -> Option<Edge> {
    let (Opcode::Branch, &[yes, no]) = (func.opcode(func.terminator(block)), func.succs(block))
    else {
        return None;
    };
    match [yes, no].map(|to| is_trap(func, to) && !func.is_dead_end(to)) {
        [false, true] => Some(Edge::new(block, 0)),
        [true, false] => Some(Edge::new(block, 1)),
        _ => None,
    }
}
