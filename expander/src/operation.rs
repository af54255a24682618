//! The instructions that the expander emits.

use chrec_ir::{Inst, Opcode, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Plain(Opcode, Type),
    /// `base + offset + scale · index`; the index is optional.
    PtrAdd {
        offset: i64,
        scale: i64,
    },
    /// An invariant instruction of a loop, run again before it.
    Copy {
        original: Inst,
        is_speculative: bool,
    },
}
