//! Debug instructions. They are kept beside a function, not in it, so they hinder no pass.

use chrec_ir::{Block, Location, Value};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use crate::Module;
use crate::binary::Instruction;
use crate::module::InstructionSet;

/// A setting that holds until it is changed or the block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Scope,
    DebugLine,
    Line,
}

impl Setting {
    pub(crate) const ALL: [Self; 3] = [Self::Scope, Self::DebugLine, Self::Line];
}

/// For each [`Setting`], the offset of the instruction that is in force, or 0.
pub(crate) type Settings = [u32; Setting::ALL.len()];

/// A debug instruction that is no setting, and where it stood.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Note {
    pub(crate) kind: NoteKind,
    /// The instruction to write.
    pub(crate) template: usize,
    pub(crate) block: Block,
    /// It comes before those instructions of the block whose offsets are larger.
    pub(crate) offset: usize,
    pub(crate) settings: Settings,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum NoteKind {
    /// `DebugFunctionDefinition`.
    Definition,
    /// `DebugDeclare`: a source variable lives at this address.
    Declare(Value),
    /// `DebugValue`: a source variable has this value.
    Value(Value),
    /// A store to a declared variable, which becomes a `DebugValue` if the variable is promoted.
    Store { variable: Value, value: Value },
}

/// Where `DebugDeclare` and `DebugValue` have the variable or the value that they describe.
pub(crate) const SUBJECT_WORD: usize = 6;

impl Module {
    pub(crate) fn debug_op(&self, inst: Instruction) -> Option<DebugOp> {
        let is_debug = self.set_of(inst) == Some(InstructionSet::Debug);
        is_debug.then(|| DebugOp::from_u32(inst.word(4))).flatten()
    }

    /// The setting that an instruction changes, and what it changes it to.
    pub(crate) fn setting(&self, inst: Instruction) -> Option<(Setting, u32)> {
        let here = inst.offset as u32;
        Some(match (inst.op()?, self.debug_op(inst)) {
            (Op::Line, _) => (Setting::Line, here),
            (Op::NoLine, _) => (Setting::Line, 0),
            (_, Some(DebugOp::DebugLine)) => (Setting::DebugLine, here),
            (_, Some(DebugOp::DebugNoLine)) => (Setting::DebugLine, 0),
            (_, Some(DebugOp::DebugScope)) => (Setting::Scope, here),
            (_, Some(DebugOp::DebugNoScope)) => (Setting::Scope, 0),
            _ => return None,
        })
    }

    /// The line that the `OpLine` or `DebugLine` at an offset names, or 0.
    pub(crate) fn line(&self, offset: u32) -> u32 {
        match (offset != 0).then(|| self.at(offset as usize)) {
            Some(inst) if inst.is(Op::Line) => inst.word(2),
            Some(inst) => self.integer(inst.word(6)).unwrap_or(0) as u32,
            None => 0,
        }
    }

    /// The place that the `OpLine` or `DebugLine` at an offset names.
    pub(crate) fn location(&self, offset: u32) -> Option<Location> {
        let line = Some(self.line(offset)).filter(|&line| line != 0)?;
        let inst = self.at(offset as usize);
        let (file, column) = if inst.is(Op::Line) {
            (inst.word(1), inst.word(3))
        } else {
            (self.def(inst.word(5))?.word(5), self.integer(inst.word(8))? as u32)
        };
        let file = self.def(file).filter(|file| file.is(Op::String))?.string(2);
        Some(Location::new(file, line, column))
    }
}
