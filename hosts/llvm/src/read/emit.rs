//! Turns an instruction that has been read into the engine's, and records its text.

use std::ops::Range;

use chrec_ir::{Access, Addressing, Behavior, BlockFlags, Effects, Flags, Inst, Opcode, Origin};
use chrec_ir::{NewInst, Promises, Type, Value};

use super::Reader;
use crate::error::Result;
use crate::intrinsics::is_call;
use crate::source::{DebugArguments, DebugRecord, Form, Record};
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
    #[inline(always)]
    pub(super) fn emit(
        &mut self,
        plan: &mut Plan,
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
                let record = DebugRecord { span: span.into(), holes, next, arguments };
                self.tables.debug_records.push(record);
                return Ok(None);
            }
            _ => {}
        }
        if matches!(plan.opcode, Opcode::Phi) || plan.opcode.is_terminator() {
            self.check_phis(plan.opcode, span.clone())?;
        }
        let result = if plan.form == Form::Outputs || matches!(plan.opcode, Opcode::Overflow(_)) {
            Some(self.add_with_textless(plan, span.into(), holes, line))
        } else {
            let ty = [self.parser.types.modelled(plan.ty)];
            let results = if plan.ty == Ty::VOID { &[] } else { &ty[..] };
            self.add(plan, results, span.into(), holes, line).1
        };
        Ok(result.map(|value| (value, true)))
    }

    /// Adds an instruction whose result in the text is that of another, which has no text.
    #[cold]
    fn add_with_textless(&mut self, plan: &mut Plan, span: Span, holes: Span, line: u32) -> Value {
        let ty = plan.ty;
        if plan.form == Form::Outputs {
            let effects = Effects::PURE.with(Behavior::PINNED | Behavior::NONDETERMINISTIC);
            let outputs = self.textless(Vec::new(), ty, effects, Form::Outputs, span);
            (plan.ty, plan.form, plan.promises) = (Ty::VOID, Form::Plain, None);
            self.add_rare(plan, &[], span, holes, line);
            plan.ty = ty;
            return outputs;
        }
        let results = [self.func.ty(self.operands[0]), Type::BOOL];
        let inst = self.add_rare(plan, &results, span, holes, line);
        self.textless(self.func.results(inst).collect(), ty, Effects::PURE, Form::Pair, span)
    }

    /// Adds a step of the instruction that is being read. It is written as if a pass had made it.
    pub(super) fn add_step(&mut self, opcode: Opcode, operands: &[Value], ty: Ty) -> Value {
        self.operands = operands.to_vec();
        let (results, nothing) = ([self.parser.types.modelled(ty)], Span::default());
        let inst = self.add_rare(&mut Plan::new(opcode, ty), &results, nothing, nothing, 0);
        self.func.set_origin(inst, None);
        self.func.result(inst)
    }

    fn textless(
        &mut self,
        parts: Vec<Value>,
        ty: Ty,
        effects: Effects,
        form: Form,
        span: Span,
    ) -> Value {
        let operands = std::mem::replace(&mut self.operands, parts);
        let mut plan = Plan { form, ..Plan::opaque(ty, effects) };
        let inst =
            self.add_rare(&mut plan, &[self.parser.types.modelled(ty)], span, Span::default(), 0);
        self.operands = operands;
        self.func.result(inst)
    }

    #[inline(never)]
    fn add_rare(
        &mut self,
        plan: &mut Plan,
        results: &[Type],
        span: Span,
        holes: Span,
        line: u32,
    ) -> Inst {
        self.add(plan, results, span, holes, line).0
    }

    /// Returns the instruction and its first result.
    #[inline(always)]
    fn add(
        &mut self,
        plan: &mut Plan,
        results: &[Type],
        span: Span,
        holes: Span,
        line: u32,
    ) -> (Inst, Option<Value>) {
        let Plan { opcode, ty, flags, form, .. } = *plan;
        let effects = plan.effects.map(|effects| self.tie_down(opcode, ty, effects));
        let (block, origin) = (self.block, Origin::from_u32(self.tables.records.len() as u32));
        let new = NewInst { opcode, flags, effects, origin, line };
        let (inst, result) = self.func.append(block, new, &self.operands, results, &self.targets);
        if let Detail::Address(addressing) = &mut plan.detail {
            self.func.set_addressing(inst, std::mem::take(addressing));
        }
        let mut tag = None;
        if let Some(access) = plan.access {
            self.func.set_access(inst, access);
            tag = access.tag;
        }
        let mut has_promises = false;
        if let Some(result) = result
            && let Some(promises) = plan.promises.take()
        {
            self.func.set_promises(result, *promises);
            has_promises = true;
        }
        // A call that may yield a float is described later, with the opaque instructions.
        let is_opaque = |result| matches!(self.func.ty(result), chrec_ir::Type::Opaque(_));
        if !self.is_checked_by_syntax(plan)
            || (plan.opcode == Opcode::Call && result.is_some_and(is_opaque))
        {
            self.unchecked.push(inst);
        }
        let (operands, targets) = (self.operands.len() as u32, self.targets.len() as u32);
        let record =
            Record { span, holes, operands, targets, block, ty, tag, flags, form, has_promises };
        self.tables.records.push(record);
        (inst, result)
    }

    /// Pins what makes or uses a token, and fixes the entries of a block that a pad leads.
    #[inline(always)]
    fn tie_down(&mut self, opcode: Opcode, ty: Ty, effects: Effects) -> Effects {
        if effects.behavior.contains(Behavior::LEADS_BLOCK) {
            let sealed = BlockFlags::SEALED.when(opcode.is_terminator());
            self.add_block_flags(self.block, BlockFlags::FIXED_ENTRY | sealed);
        }
        let is_pinned = self.uses_token || self.parser.types.is_like_token(ty);
        effects.with(Behavior::PINNED.when(is_pinned))
    }

    /// Whether the reader has refused all that the verifier could find wrong with the instruction,
    /// dominance aside. The text of these has a type for each operand, which it was read against.
    #[inline(always)]
    fn is_checked_by_syntax(&self, plan: &Plan) -> bool {
        match plan.opcode {
            Opcode::Compare(_) | Opcode::PtrAdd | Opcode::Call | Opcode::Jump | Opcode::Branch => {
                true
            }
            Opcode::Binary(op) => matches!(plan.ty, Ty::Int(_)) && !is_call(op),
            Opcode::Load | Opcode::Store => {
                plan.access.is_some_and(|it| it.align.is_power_of_two())
            }
            Opcode::Phi => self.block != self.func.entry(),
            _ => false,
        }
    }

    pub(super) fn add_block_flags(&mut self, block: chrec_ir::Block, flags: BlockFlags) {
        self.func.set_block_flags(block, self.func.block_flags(block) | flags);
    }
}
