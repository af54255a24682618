//! Debug instructions: what reading and writing both know of them.

use chrec_ir::{Inst, Location, Origin};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use crate::binary::Instruction;
use crate::module::InstructionSet;
use crate::{Id, Module};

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

/// What a debug record came from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Note {
    /// A `DebugValue` or a `DebugFunctionDefinition`, by its offset.
    Statement(usize, Settings),
    /// An instruction which says that a source variable lives at an address, by its offset.
    Home(usize, Settings),
    /// A store into a home. If it goes, its line remains, and the record must do its work.
    Store(Inst, Origin),
    /// A load of the whole of this home, which tells a variable that had been ended again.
    Load(Origin),
}

/// Where `DebugDeclare` and `DebugValue` have the source variable,
pub(crate) const VARIABLE_WORD: usize = 5;
/// its address or its value,
pub(crate) const SUBJECT_WORD: usize = 6;
/// the expression that applies to that,
pub(crate) const EXPRESSION_WORD: usize = 7;
/// and the indices of the part that they describe.
pub(crate) const INDICES_WORD: usize = 8;

/// The operations of a `DebugExpression` that we read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Deref = 0,
    Minus = 2,
    PlusUconst = 3,
    BitPiece = 4,
    Swap = 5,
    StackValue = 7,
    Constu = 8,
    Fragment = 9,
}

impl Module {
    pub(crate) fn debug_op(&self, inst: Instruction) -> Option<DebugOp> {
        let is_debug = self.set_of(inst) == Some(InstructionSet::Debug);
        is_debug.then(|| DebugOp::from_u32(inst.word(4))).flatten()
    }

    /// Whether the set of a debug instruction takes constants where the others take literals.
    pub(crate) fn is_non_semantic(&self, inst: Instruction) -> bool {
        self.def(inst.word(3)).is_some_and(|set| set.string(2).starts_with("NonSemantic."))
    }

    /// The `DebugOperation`s in the expression of a `DebugDeclare` or a `DebugValue`.
    pub(crate) fn operations(&self, inst: Instruction) -> &[Id] {
        self.global(inst.word(EXPRESSION_WORD)).map_or(&[], |expression| expression.rest(5))
    }

    pub(crate) fn is_operation(&self, id: Id, operation: Operation) -> bool {
        self.global(id).and_then(|def| self.debug_number(def, 5)) == Some(operation as u64)
    }

    /// A number among the operands of a debug instruction, which some sets give as a constant.
    pub(crate) fn debug_number(&self, inst: Instruction, position: usize) -> Option<u64> {
        let word = inst.word(position);
        if self.is_non_semantic(inst) { self.integer(word) } else { Some(word.into()) }
    }

    /// The pointer that a series of access chains starts from, and all their indices.
    pub(crate) fn access_path(&self, mut pointer: Id) -> (Id, Vec<Id>) {
        let mut chains: Vec<Instruction> = Vec::new();
        // Each stands before its user, unless the module is malformed.
        while let Some(chain) = self.def(pointer).filter(|def| {
            (def.is(Op::AccessChain) || def.is(Op::InBoundsAccessChain))
                && chains.last().is_none_or(|user| def.offset < user.offset)
        }) {
            pointer = chain.word(3);
            chains.push(chain);
        }
        (pointer, chains.iter().rev().flat_map(|chain| chain.rest(4)).copied().collect())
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
