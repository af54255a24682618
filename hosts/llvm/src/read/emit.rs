//! Turns an instruction that has been read into the engine's, and records its text.

use std::ops::Range;

use chrec_ir::{Access, Addressing, Behavior, BlockFlags, Effects, Flags, Inst, Opcode, Origin};
use chrec_ir::{Promises, Type, Value};
use smallvec::SmallVec;

use super::Reader;
use crate::error::Result;
use crate::source::{DebugArguments, DebugRecord, Fill, Form, Hole, Record};
use crate::span::Span;
use crate::types::Ty;

/// An instruction that has been read. Its operands and successors are in the reader.
pub(super) struct Plan {
    pub(super) opcode: Opcode,
    pub(super) ty: Ty,
    pub(super) flags: Flags,
    pub(super) form: Form,
    /// If they are not those that the opcode implies.
    pub(super) effects: Option<Effects>,
    pub(super) access: Option<Access>,
    pub(super) promises: Option<Box<Promises>>,
    pub(super) detail: Detail,
}

pub(super) enum Detail {
    None,
    Address(Addressing),
    /// No instruction: another name for a value.
    Synonym(Value),
    /// No instruction: a debug record.
    Debug(DebugArguments),
}

impl Plan {
    #[inline]
    pub(super) fn new(opcode: Opcode, ty: Ty) -> Self {
        let (flags, form, detail) = (Flags::NONE, Form::Plain, Detail::None);
        Self { opcode, ty, flags, form, effects: None, access: None, promises: None, detail }
    }

    #[inline]
    pub(super) fn opaque(ty: Ty, effects: Effects) -> Self {
        Self { effects: Some(effects), ..Self::new(Opcode::Opaque, ty) }
    }

    #[inline]
    pub(super) fn with_detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }
}

impl Reader<'_> {
    /// Adds the instruction. Returns its result, and whether that has no name yet.
    #[inline]
    pub(super) fn emit(
        &mut self,
        mut plan: Plan,
        span: Range<usize>,
        line: u32,
    ) -> Result<Option<(Value, bool)>> {
        let holes = (self.first_hole..self.tables.holes.len()).into();
        match plan.detail {
            Detail::Synonym(value) => {
                let is_new =
                    self.func.def_inst(value).is_some() && self.func.value_name(value).is_none();
                return Ok(Some((value, is_new)));
            }
            Detail::Debug(arguments) => {
                let next = self.func.id(self.tables.records.len() as u32);
                self.tables.debug_records.push(DebugRecord {
                    span: span.into(),
                    holes,
                    next,
                    arguments,
                });
                return Ok(None);
            }
            _ => {}
        }
        if plan.opcode == Opcode::Phi || plan.opcode.is_terminator() {
            self.check_phis(plan.opcode, span.clone())?;
        }
        let span = Span::from(span);
        let mut result = None;
        if plan.form == Form::Outputs {
            let effects = Effects::PURE.with(Behavior::PINNED | Behavior::NONDETERMINISTIC);
            result = Some(self.textless(&[], plan.ty, effects, Form::Outputs, span));
            (plan.ty, plan.form, plan.promises) = (Ty::VOID, Form::Plain, None);
        }
        let inst = self.create(&plan);
        self.func.set_line(inst, line);
        let (ty, opcode) = (plan.ty, plan.opcode);
        self.describe(inst, plan, span, holes);
        if let Opcode::Overflow(_) = opcode {
            let parts: SmallVec<[Value; 2]> = self.func.results(inst).collect();
            result = Some(self.textless(&parts, ty, Effects::PURE, Form::Pair, span));
        }
        Ok(result.or_else(|| self.func.results(inst).next()).map(|value| (value, true)))
    }

    #[inline]
    fn create(&mut self, plan: &Plan) -> Inst {
        let ty = self.parser.types.modelled(plan.ty);
        let results = if plan.ty == Ty::VOID { &[] } else { std::slice::from_ref(&ty) };
        let value = match (plan.opcode, &plan.detail) {
            (Opcode::Phi, _) => self.func.add_phi(self.block, ty),
            (_, Detail::Address(addressing)) => {
                let indices =
                    self.operands[1..].iter().copied().zip(addressing.scales().iter().copied());
                let indices: SmallVec<[_; 4]> = indices.collect();
                self.func.at_end(self.block).ptr_add(
                    self.operands[0],
                    addressing.offset(),
                    &indices,
                )
            }
            (Opcode::Overflow(_), _) => {
                let results = [self.func.ty(self.operands[0]), Type::BOOL];
                return self.func.at_end(self.block).inst(plan.opcode, &self.operands, &results);
            }
            (opcode, _) if opcode.is_terminator() => {
                return self.func.at_end(self.block).terminate(
                    opcode,
                    &self.operands,
                    results,
                    &self.targets,
                );
            }
            (opcode, _) => {
                return self.func.at_end(self.block).inst(opcode, &self.operands, results);
            }
        };
        self.func.def_inst(value).expect("an instruction defines it")
    }

    #[inline]
    fn describe(&mut self, inst: Inst, plan: Plan, span: Span, holes: Span) {
        let Plan { ty, flags, form, access, .. } = plan;
        self.func.set_flags(inst, flags);
        if let Some(mut effects) = plan.effects {
            let types = &self.parser.types;
            let is_tied = |hole: &Hole| match hole.fill {
                Fill::Mention { value, .. } => value.is_some(),
                Fill::Operand { ty, .. } => types.is_like_token(ty),
                _ => false,
            };
            if types.is_like_token(ty) || self.tables.holes(holes).iter().any(is_tied) {
                effects = effects.with(Behavior::PINNED);
            }
            if effects.behavior.contains(Behavior::LEADS_BLOCK) {
                let sealed = BlockFlags::SEALED.when(plan.opcode.is_terminator());
                self.add_block_flags(self.block, BlockFlags::FIXED_ENTRY | sealed);
            }
            self.func.set_effects(inst, effects);
        }
        if let Some(access) = access {
            self.func.set_access(inst, access);
        }
        let promised = plan.promises.zip(self.func.results(inst).next());
        let has_promises = promised.is_some();
        if let Some((promises, result)) = promised {
            self.func.set_promises(result, *promises);
        }
        let (block, tag) = (self.block, access.and_then(|access| access.tag));
        self.func.set_origin(inst, Some(Origin::from_u32(inst.as_u32())));
        self.tables.records.push(Record { span, holes, block, ty, tag, flags, form, has_promises });
    }

    /// Adds an instruction that has no text of its own.
    fn textless(
        &mut self,
        operands: &[Value],
        ty: Ty,
        effects: Effects,
        form: Form,
        span: Span,
    ) -> Value {
        let result = [self.parser.types.modelled(ty)];
        let inst = self.func.at_end(self.block).opaque(operands, &result, effects);
        self.describe(inst, Plan { form, ..Plan::opaque(ty, effects) }, span, Span::default());
        self.func.result(inst)
    }

    pub(super) fn add_block_flags(&mut self, block: chrec_ir::Block, flags: BlockFlags) {
        self.func.set_block_flags(block, self.func.block_flags(block) | flags);
    }
}
