//! Why a value is not invariant, or an instruction cannot move.

use std::fmt;

use chrec_ir::{Behavior, Function, Inst, Names, Opcode, Resource, Value};

/// What stands in the way of a "yes" from the [`Invariance`](crate::Invariance) service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// This phi carries a value around a cycle.
    #[error("a phi changes from one iteration to the next")]
    Recurrence(Value),
    /// What one instruction reads, another in the loop may write.
    #[error("the loop may change memory that is read")]
    Clobbered {
        /// The load or call.
        reader: Inst,
        /// The store or call.
        writer: Inst,
    },
    /// One instruction reads or writes a resource that another in the loop uses too.
    #[error("two instructions share a register")]
    Resource {
        /// The resource.
        resource: Resource,
        /// The instruction that was asked about, or on which that one depends.
        inst: Inst,
        /// The other instruction.
        other: Inst,
    },
    /// The instruction has an effect, or may give another result each time.
    #[error("an instruction has an effect")]
    Effect(Inst),
    /// The instruction's behaviour may be undefined, or it may trap, because of this operand.
    #[error("an operand may be no valid address or divisor")]
    Operand {
        /// The instruction.
        inst: Inst,
        /// The divisor or the address.
        operand: Value,
    },
    /// Control may stop or turn away at this instruction.
    #[error("control may turn away")]
    Diversion(Inst),
    /// The loop's hints ask that invariant code stay in it.
    #[error("the loop's hints keep invariant code in it")]
    Hint,
    /// The answer lies deeper than the caller allowed.
    #[error("the depth limit was reached")]
    DepthLimit,
    /// The question about this instruction took too much work.
    #[error("the work limit was reached")]
    WorkLimit(Inst),
    /// An id is of another function, or of something that has been removed.
    #[error("an id is not the function's")]
    Foreign,
}

impl Obstacle {
    /// The obstacle as a phrase that can follow "depends on" or "because of": "*%p, which the store
    /// on line 41 may change".
    pub fn show(self, func: &Function) -> impl fmt::Display + '_ {
        self.show_with(func)
    }

    /// The same in other names.
    pub fn show_with(self, names: &dyn Names) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| {
            let (func, show) = (names.func(), |inst| show_inst_with(names, inst));
            match self {
                Self::Recurrence(phi) => {
                    write!(f, "{}, which changes from one iteration to the next", names.value(phi))
                }
                Self::Clobbered { reader, writer } if func.opcode(reader) == Opcode::Load => {
                    let cell = names.cell(reader).unwrap_or_else(|| {
                        let address = names.value(func.operands(reader)[0]);
                        address.strip_prefix('&').map_or(format!("*{address}"), str::to_owned)
                    });
                    write!(f, "{cell}, which {} may change", show(writer))
                }
                Self::Clobbered { reader, writer } => write!(
                    f,
                    "{}, which reads memory that {} may change",
                    show(reader),
                    show(writer)
                ),
                Self::Resource { resource, inst, other } => {
                    write!(
                        f,
                        "{}, which shares register {} with {}",
                        show(inst),
                        resource.number(),
                        show(other)
                    )
                }
                Self::Effect(inst) => write!(f, "{}, which {}", show(inst), effect_of(func, inst)),
                Self::Operand { inst, operand } => {
                    let risk = if func.opcode(inst) == Opcode::Load {
                        "may not be readable"
                    } else {
                        "may be no valid divisor"
                    };
                    write!(f, "{}, which {risk} in {}", names.value(operand), show(inst))
                }
                Self::Diversion(inst) => write!(f, "{}, where control may turn away", show(inst)),
                Self::Hint => f.write_str("a hint that keeps invariant code in the loop"),
                Self::Foreign => f.write_str("an id that is not the function's"),
                Self::DepthLimit => f.write_str("operands beyond the depth limit"),
                Self::WorkLimit(inst) => {
                    write!(f, "{}, whose analysis reached the work limit", show(inst))
                }
            }
        })
    }
}

fn effect_of(func: &Function, inst: Inst) -> &'static str {
    let effects = func.effects(inst);
    let phrases = [
        (Behavior::ORDERED, "is volatile, atomic or open to other threads"),
        (Behavior::CONVERGENT, "depends on other threads"),
        (Behavior::PINNED | Behavior::LEADS_BLOCK, "is tied to its block"),
        (Behavior::NONDETERMINISTIC, "may give another result each time"),
    ];
    match phrases.iter().find(|(behavior, _)| effects.behavior.intersects(*behavior)) {
        Some((_, phrase)) => phrase,
        None if !effects.writes.is_empty() => "may write to memory",
        None if effects.synchronizes() => "may synchronise with other threads",
        None if !effects.reads.is_empty() && func.dialect().sanitized => "a sanitizer watches",
        None if !effects.always_continues() => "may trap or never return",
        None => "is safe only where it stands",
    }
}

/// The instruction as messages show it: "the store on line 41", "the call in %body".
pub fn show_inst(func: &Function, inst: Inst) -> impl fmt::Display + '_ {
    show_inst_with(func, inst)
}

/// The same in other names: "the store at sum.c:4:9".
pub fn show_inst_with(names: &dyn Names, inst: Inst) -> impl fmt::Display + '_ {
    fmt::from_fn(move |f| {
        let func = names.func();
        let noun = match func.opcode(inst) {
            Opcode::Load => "load",
            Opcode::Store => "store",
            Opcode::Call => "call",
            Opcode::Phi => "phi",
            Opcode::Freeze => "freeze",
            Opcode::StackSlot => "stack slot",
            Opcode::Lifetime => "lifetime marker",
            Opcode::Binary(op) => op.mnemonic(),
            Opcode::Jump | Opcode::Branch | Opcode::Switch => "branch",
            _ if func.callee(inst).is_some() => "call",
            _ => "instruction",
        };
        if let Some(place) = names.place(inst) {
            return write!(f, "the {noun} {place}");
        }
        match (func.line(inst), func.has_inst(inst)) {
            (Some(line), _) => write!(f, "the {noun} on line {line}"),
            (None, true) => write!(f, "the {noun} in {}", func.show_block(func.block_of(inst))),
            (None, false) => write!(f, "a removed {noun}"),
        }
    })
}
