//! Writes debug records. A variable may lose its value, but never shows a wrong one.

use chrec_ir::{DebugExpr, DebugKind, DebugRecord, Inst, Origin, Type, ValueDef};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::body::Emitter;
use super::expressions::{Description, Step, describe};
use crate::Id;
use crate::binary::{Instruction, MAX_INSTRUCTION_WORDS};
use crate::debug::{EXPRESSION_WORD, INDICES_WORD, Note, Operation, SUBJECT_WORD};
use crate::debug::{Setting, VARIABLE_WORD};
use crate::import::Record;

/// An id, and the steps that lead from it to the value of a variable.
type Subject = (Id, Vec<Step>);

impl Emitter<'_> {
    pub(super) fn write_records_before(&mut self, inst: Inst) {
        self.func.debug_records(inst).for_each(|record| self.write_record(record, inst));
    }

    /// After a store that makes up for those of a loop, the part of the variable is in memory again.
    pub(super) fn write_debug_after_late_store(&mut self, store: Inst, record: &Record) {
        let (func, source) = (self.func, self.source);
        let (root, path) = self.module.access_path(source.original(record).word(1));
        let point = func.next_inst(store).expect("a terminator follows");
        let Some(homes) = source.homes.get(&root) else { return };
        // If the part cannot be named, the whole variable was ended.
        let (address, path) = match self.can_name(&path) {
            true => (Some(func.operands(store)[0]), &path[..]),
            false => (source.value(func, root), &[][..]),
        };
        let id = address.and_then(|address| self.typed(address, 0).ok()).map(|typed| typed.id);
        for &home in homes {
            let subject = id.map(|id| (id, vec![(Operation::Deref, Default::default())]));
            self.write_value(home, subject, 0, path, point);
        }
    }

    fn write_record(&mut self, record: &DebugRecord, point: Inst) {
        let (func, module, source) = (self.func, self.module, self.source);
        let is_lost = |root| source.value(func, root).is_none();
        let contents = |offset| {
            let pointer = module.type_of(module.at(offset).word(SUBJECT_WORD));
            module.types.pointer(pointer).map_or(0, |(_, pointee)| pointee)
        };
        match (source.notes.get(record.origin), record.kind) {
            (Some(&Note::Statement(offset, settings)), DebugKind::Marker)
            | (Some(&Note::Home(offset, settings)), DebugKind::Home) => {
                let mut words = module.at(offset).words.to_vec();
                if !record.operands.is_empty() {
                    let subject = self.subject(record, 0, point);
                    let Some((id, _)) = subject.filter(|it| it.1.is_empty()) else { return };
                    words[SUBJECT_WORD] = id;
                }
                self.change_settings(settings);
                if let Some(indices) = self.indices(module.at(offset).rest(INDICES_WORD), point) {
                    words.truncate(INDICES_WORD);
                    words[2] = self.claim_id(Some(words[2]));
                    self.body.words.extend(words.into_iter().chain(indices));
                }
            }
            (Some(&Note::Statement(offset, settings)), kind) => {
                let id = module.at(offset).word(SUBJECT_WORD);
                let subject = match kind == DebugKind::Value && record.operands.is_empty() {
                    true => Some((id, Vec::new())),
                    false => self.subject(record, module.type_of(id), point),
                };
                if kind != DebugKind::End {
                    self.change_settings(settings);
                }
                self.write_value(record.origin, subject, module.type_of(id), &[], point);
            }
            (Some(&Note::Home(offset, _)), _) => {
                let subject = self.subject(record, contents(offset), point);
                self.write_value(record.origin, subject, contents(offset), &[], point);
            }
            (Some(&Note::Load(home)), DebugKind::Value) if self.interrupted.contains(&home) => {
                if let Note::Home(offset, _) = source.notes[home]
                    && let Some(subject) = self.subject(record, contents(offset), point)
                {
                    self.write_value(home, Some(subject), 0, &[], point);
                }
            }
            (Some(&Note::Store(store, origin)), DebugKind::Value) if !func.has_inst(store) => {
                let original = source.original(&source.records[origin]);
                self.change_settings(source.records[origin].settings);
                // A variable that was promoted as a whole has records of its own.
                let (root, path) = module.access_path(original.word(1));
                for &home in source.homes[&root].iter().filter(|_| !is_lost(root)) {
                    let ty = module.type_of(original.word(2));
                    let subject = self.subject(record, ty, point);
                    match self.can_name(&path) {
                        true => self.write_value(home, subject, ty, &path, point),
                        false => self.write_value(home, None, 0, &[], point),
                    }
                }
            }
            _ => {}
        }
    }

    /// What the record names, if that can be said here. A constant takes the type if it can.
    fn subject(&mut self, record: &DebugRecord, ty: Id, point: Inst) -> Option<Subject> {
        let func = self.func;
        match describe(func, &func.debug_operand(record.operands.first()?, point, self.dominators))?
        {
            Description::Constant(int) => {
                let fits = self.module.ir_type(ty) == Type::Int(int.bits());
                fits.then(|| (self.constant(&int, ty), Vec::new()))
            }
            Description::Derived(value, _) if func.def(value) == ValueDef::Undef => None,
            Description::Derived(value, steps) => {
                let typed = self.typed(value, ty).ok()?;
                let is_foreign = func.def_block(value).is_some_and(|it| it != func.block_of(point));
                // Even a debugger may name an image only in the block that has loaded it.
                (!is_foreign || !self.module.is_handle(typed.ty)).then_some((typed.id, steps))
            }
        }
    }

    /// Some validators take only constants as the indices of a `DebugValue`.
    fn can_name(&self, path: &[Id]) -> bool {
        path.iter().all(|&id| self.module.def(id).is_some_and(|def| def.is(Op::Constant)))
    }

    /// The present ids of indices, if all are still computed before `point`.
    fn indices(&mut self, ids: &[Id], point: Inst) -> Option<Vec<Id>> {
        let (func, module) = (self.func, self.module);
        let present = |&id: &Id| {
            if module.global(id).is_some() {
                return Some(id);
            }
            let value = DebugExpr::Value(self.source.value(func, id)?);
            match func.debug_operand(&value, point, self.dominators) {
                DebugExpr::Value(value) => Some(self.typed(value, module.type_of(id)).ok()?.id),
                _ => None,
            }
        };
        ids.iter().map(present).collect()
    }

    /// Writes a `DebugValue` for the variable of a note, or for the part of it at the end of a path.
    /// Without a subject it is undefined, with the type `ty`.
    fn write_value(
        &mut self,
        origin: Origin,
        subject: Option<Subject>,
        ty: Id,
        path: &[Id],
        point: Inst,
    ) {
        let (module, note) = (self.module, self.source.notes[origin]);
        let (Note::Statement(offset, settings) | Note::Home(offset, settings)) = note else {
            return;
        };
        let (template, is_home) = (module.at(offset), matches!(note, Note::Home(..)));
        let (body, fragment) = self.split_expression(template, is_home);

        // A part that cannot be named may be any, so the whole variable ends.
        let indices = self.indices(&[template.rest(INDICES_WORD), path].concat(), point);
        let indices = indices.filter(|it| INDICES_WORD + it.len() <= MAX_INSTRUCTION_WORDS);
        let described = subject
            .filter(|_| indices.is_some())
            .and_then(|(id, steps)| Some((id, self.compose(template, steps, body?)?)));
        let (id, mut operations) = described.unwrap_or_else(|| (self.undefined(ty), Vec::new()));
        operations.extend(fragment);
        let expression = match operations == module.operations(template) {
            true => template.word(EXPRESSION_WORD),
            false => self.declare_debug(template, DebugOp::DebugExpression, &operations),
        };

        // The scope tells which inlined copy of the variable is meant.
        self.change_setting(Setting::Scope, settings);
        let result = self.claim_id((!is_home).then_some(template.word(2)));
        let (set, variable) = (template.word(3), template.word(VARIABLE_WORD));
        let head = [template.word(1), result, set, DebugOp::DebugValue as u32];
        let operands = [&head, &[variable, id, expression][..], &indices.unwrap_or_default()];
        self.emit(Op::ExtInst, &operands.concat());
    }

    /// The operations of an instruction's expression that apply to the variable's value, unless they
    /// apply to its address; and the one that names a fragment of the variable.
    fn split_expression(&self, inst: Instruction, is_home: bool) -> (Option<Vec<Id>>, Option<Id>) {
        let module = self.module;
        let (body, fragment) = match module.operations(inst) {
            &[ref body @ .., last] if module.is_operation(last, Operation::Fragment) => {
                (body, Some(last))
            }
            all => (all, None),
        };
        let body = match module.debug_op(inst) {
            Some(DebugOp::DebugDeclare) => body.is_empty().then_some(body),
            _ => body.get(usize::from(is_home)..),
        };
        (body.map(<[Id]>::to_vec), fragment)
    }

    /// The operations for our steps, followed by the input's own.
    fn compose(
        &mut self,
        template: Instruction,
        mut steps: Vec<Step>,
        own: Vec<Id>,
    ) -> Option<Vec<Id>> {
        let piece = steps.pop_if(|step| step.0 == Operation::BitPiece);
        // Nothing can be computed from a piece.
        if piece.is_some() && !own.is_empty() {
            return None;
        }
        let computes = piece.is_some() || steps.iter().any(|step| step.0 != Operation::Deref);
        steps.extend(
            (computes && own.is_empty()).then(|| (Operation::StackValue, Default::default())),
        );
        let declare = |(operation, mut operands): Step| {
            operands.insert(0, operation as u32);
            if self.module.is_non_semantic(template) {
                let uint = self.unsigned_type(32);
                for word in &mut operands {
                    *word = self.declarations.declare(Op::Constant, &[uint, *word]);
                }
            }
            self.declare_debug(template, DebugOp::DebugOperation, &operands)
        };
        Some(steps.into_iter().chain(piece).map(declare).chain(own).collect())
    }

    /// Declares an instruction of the same set as `like`.
    fn declare_debug(&mut self, like: Instruction, op: DebugOp, operands: &[u32]) -> Id {
        let head = [like.word(1), like.word(3), op as u32];
        self.declarations.declare(Op::ExtInst, &[&head, operands].concat())
    }

    /// An `OpUndef` of the type, or of another if the type has none.
    fn undefined(&mut self, ty: Id) -> Id {
        let ty = if self.module.types.get(ty).is_plain { ty } else { self.unsigned_type(32) };
        self.declarations.declare(Op::Undef, &[ty])
    }
}
