//! Writes debug instructions: lines and scopes follow their instructions, and a variable that was
//! promoted is described by a `DebugValue` wherever it was stored to.

use chrec_ir::{Block, Dominators, Function, Inst, Value};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::body::Emitter;
use crate::debug::{Note, NoteKind, SUBJECT_WORD, Setting, Settings};
use crate::import::current;
use crate::{Id, Source, WriteError};

/// The debug state of the block that is being written.
pub(super) struct Notes<'a> {
    all: &'a [Note],
    /// Those of the block that are not written yet.
    pending: &'a [Note],
    settings: Settings,
    /// Computed only if there are notes.
    dominators: Option<Dominators>,
}

impl<'a> Notes<'a> {
    pub(super) fn new(source: &'a Source, func: &Function) -> Self {
        let dominators = (!source.notes.is_empty()).then(|| Dominators::new(func));
        Self { all: &source.notes, pending: &[], settings: Settings::default(), dominators }
    }

    pub(super) fn start_block(&mut self, block: Block) {
        let rest = &self.all[self.all.partition_point(|note| note.block < block)..];
        self.pending = &rest[..rest.partition_point(|note| note.block == block)];
        self.settings = Settings::default();
    }
}

impl Emitter<'_> {
    /// Writes the notes that stood before an instruction, and puts its line and scope in force.
    pub(super) fn write_debug_before(&mut self, inst: Inst) -> Result<(), WriteError> {
        let (func, record) = (self.func, self.source.record(self.func, inst));
        let due = match record.filter(|record| record.home == func.block_of(inst)) {
            _ if func.opcode(inst).is_terminator() => usize::MAX,
            Some(record) => record.offset,
            None => 0,
        };
        while let Some((note, rest)) =
            self.notes.pending.split_first().filter(|(note, _)| note.offset < due)
        {
            self.notes.pending = rest;
            self.write_note(note, inst)?;
        }
        if let Some(record) = record {
            self.change_settings(record.settings);
        }
        Ok(())
    }

    fn write_note(&mut self, note: &Note, point: Inst) -> Result<(), WriteError> {
        let mut words = self.module.at(note.template).words.to_vec();
        let subject = match note.kind {
            NoteKind::Definition => None,
            NoteKind::Declare(variable) => match self.available(variable, point) {
                Some(variable) => Some(self.typed(variable, 0)?.id),
                None => return Ok(()),
            },
            NoteKind::Store { variable, .. } if self.func.has_value(variable) => return Ok(()),
            NoteKind::Store { value, .. } | NoteKind::Value(value) => {
                let ty = self.source.value_id(value).map_or(0, |id| self.module.type_of(id));
                let Some(id) = self.describe_value(value, ty, point)? else { return Ok(()) };
                words[4] = DebugOp::DebugValue as u32;
                Some(id)
            }
        };
        if let Some(subject) = subject {
            words[SUBJECT_WORD] = subject;
        }
        self.change_settings(note.settings);
        words[2] = self.claim_id((note.template == note.offset).then_some(words[2]));
        self.body.words.extend(words);
        Ok(())
    }

    /// The id for a debugger to show: undefined if the value is no longer computed by now.
    fn describe_value(
        &mut self,
        value: Value,
        ty: Id,
        point: Inst,
    ) -> Result<Option<Id>, WriteError> {
        if !self.module.types.get(ty).is_plain {
            return Ok(None);
        }
        Ok(Some(match self.available(value, point) {
            Some(value) => self.typed(value, ty)?.id,
            None => self.declarations.declare(Op::Undef, &[ty]),
        }))
    }

    fn available(&self, value: Value, point: Inst) -> Option<Value> {
        let dominators = self.notes.dominators.as_ref()?;
        current(self.func, value).filter(|&value| dominators.is_available(self.func, value, point))
    }

    fn change_settings(&mut self, wanted: Settings) {
        for setting in Setting::ALL {
            let (old, new) = (self.notes.settings[setting as usize], wanted[setting as usize]);
            if old != new {
                self.write_setting(setting, old as usize, new as usize);
            }
        }
        self.notes.settings = wanted;
    }

    fn write_setting(&mut self, setting: Setting, old: usize, new: usize) {
        let inst = self.module.at(if new == 0 { old } else { new });
        match (setting, new) {
            (Setting::Line, 0) => self.emit(Op::NoLine, &[]),
            (Setting::Line, _) => self.body.words.extend_from_slice(inst.words),
            (_, 0) => {
                let end = if setting == Setting::Scope {
                    DebugOp::DebugNoScope
                } else {
                    DebugOp::DebugNoLine
                };
                self.compute(Op::ExtInst, inst.word(1), &[inst.word(3), end as u32]);
            }
            _ => {
                let id = self.claim_id(Some(inst.word(2)));
                self.body.words.extend([inst.word(0), inst.word(1), id]);
                self.body.words.extend_from_slice(inst.rest(3));
            }
        }
    }
}
