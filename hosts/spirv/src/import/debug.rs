//! Turns debug instructions into the function's debug records.
//!
//! No value is made for their sake: a constant stays in the instruction's words. So the function
//! is the same with and without debug information.

use chrec_ir::{DebugKind, DebugRecord, Inst, Opcode, Value};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::reader::Reader;
use crate::binary::Instruction;
use crate::debug::{EXPRESSION_WORD, Note, Operation, SUBJECT_WORD, Settings, VARIABLE_WORD};

/// A debug instruction that has been passed over.
pub(super) struct Unplaced<'m> {
    inst: Instruction<'m>,
    settings: Settings,
    /// The number of the next instruction of ours.
    next: u32,
}

impl<'m> Reader<'m> {
    /// Sets the instruction aside if it is to be a record.
    pub(super) fn defer_debug(&mut self, inst: Instruction<'m>) -> bool {
        use DebugOp::{DebugDeclare, DebugFunctionDefinition, DebugValue};
        let op = self.module.debug_op(inst);
        let is_record = matches!(op, Some(DebugDeclare | DebugValue | DebugFunctionDefinition));
        if is_record {
            let next = self.func.inst_capacity() as u32;
            self.unplaced.push(Unplaced { inst, settings: self.settings, next });
        }
        is_record
    }

    /// Makes the records, once all that they name is defined.
    pub(super) fn place_debug_records(&mut self) {
        let mut point = self.func.id::<Inst>(0);
        for Unplaced { inst, settings, next } in std::mem::take(&mut self.unplaced) {
            // The older sets allow them among phis and variables, which must come first.
            point = point.max(self.func.id(next));
            while self.func.is_phi(point) || self.source.is_variable(&self.func, point) {
                point = self.func.next_inst(point).expect("a terminator follows");
            }
            if let Some(record) = self.debug_record(inst, settings) {
                self.func.add_debug_record(point, record);
            }
        }
        if !self.source.homes.is_empty() {
            (0..self.func.inst_capacity() as u32).for_each(|it| self.note_access(self.func.id(it)));
        }
    }

    fn debug_record(&mut self, inst: Instruction, settings: Settings) -> Option<DebugRecord> {
        let (module, op) = (self.module, self.module.debug_op(inst)?);
        if op == DebugOp::DebugFunctionDefinition {
            let origin = self.source.notes.push(Note::Statement(inst.offset, settings));
            return Some(DebugRecord::new(origin, DebugKind::Marker, []));
        }
        module.global(inst.word(VARIABLE_WORD))?;
        module.global(inst.word(EXPRESSION_WORD))?;
        let subject = inst.word(SUBJECT_WORD);
        let is_global = module.global(subject).is_some();
        let value = self.source.values.get(&subject).copied().filter(|_| !is_global);
        // The value behind a variable's address is another way to declare it.
        let is_home = op == DebugOp::DebugDeclare
            || (module.def(subject).is_some_and(|def| def.is(Op::Variable))
                && (module.operations(inst).first())
                    .is_some_and(|&first| module.is_operation(first, Operation::Deref)));
        let (note, kind) = match is_home {
            true => (Note::Home(inst.offset, settings), DebugKind::Home),
            false => (Note::Statement(inst.offset, settings), DebugKind::Value),
        };
        let origin = self.source.notes.push(note);
        if is_home {
            self.source.homes.entry(subject).or_default().push(origin);
        }
        let kind = if is_global || value.is_some() { kind } else { DebugKind::End };
        Some(DebugRecord::new(origin, kind, value))
    }

    /// Gives a record to a store into a home, and to a load of the whole of one.
    fn note_access(&mut self, inst: Inst) {
        let Some(origin) = self.func.origin(inst) else { return };
        let original = self.source.original(&self.source.records[origin]);
        match self.func.opcode(inst) {
            Opcode::Store => {
                let (root, _) = self.module.access_path(original.word(1));
                if self.source.homes.contains_key(&root) {
                    self.add_note(Note::Store(inst, origin), self.func.operands(inst)[1], inst);
                }
            }
            Opcode::Load => {
                let homes = self.source.homes.get(&original.word(3));
                if let Some(&home) = homes.and_then(|homes| homes.first()) {
                    let next = self.func.next_inst(inst).expect("a terminator follows");
                    self.add_note(Note::Load(home), self.func.result(inst), next);
                }
            }
            _ => {}
        }
    }

    fn add_note(&mut self, note: Note, value: Value, point: Inst) {
        let origin = self.source.notes.push(note);
        self.func.add_debug_record(point, DebugRecord::new(origin, DebugKind::Value, [value]));
    }
}
