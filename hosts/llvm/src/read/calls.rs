//! Reads calls, and models the intrinsics that the engine has opcodes for.

use chrec_ir::{AliasScope, Behavior, CastOp, Flags, Opcode, Predicate, Type, UnaryOp};
use chrec_ir::{Value, ValueDef};

use super::Reader;
use super::effects::Call;
use super::emit::Plan;
use crate::attributes::{Attribute, Attributes, Place};
use crate::error::Result;
use crate::intrinsics::Intrinsic;
use crate::lexer::{Lexer, Token};
use crate::module::GlobalId;
use crate::module::constants::Address;
use crate::module::metadata::Operand;
use crate::source::{Fill, Form, Hole};
use crate::types::{Fields, Shape, Ty, starts_type};

impl<'m> Reader<'m> {
    pub(super) fn marked_call(&mut self, must_be_last: bool) -> Result<Plan> {
        self.parser.lexer.expect_word("call")?;
        self.any_call(true, must_be_last)
    }

    pub(super) fn call(&mut self) -> Result<Plan> {
        self.any_call(true, false)
    }

    pub(super) fn invoke(&mut self) -> Result<Plan> {
        let plan = self.terminating_call()?;
        self.parser.lexer.expect_word("unwind")?;
        self.target().map(|()| plan)
    }

    pub(super) fn callbr(&mut self) -> Result<Plan> {
        let plan = self.terminating_call()?;
        self.target_list()?;
        self.fix_targets(1);
        let form = if plan.ty == Ty::VOID { Form::Plain } else { Form::Outputs };
        Ok(Plan {
            form,
            effects: plan.effects.map(|effects| effects.with(Behavior::PINNED)),
            ..plan
        })
    }

    /// Reads a call and its first successor.
    fn terminating_call(&mut self) -> Result<Plan> {
        let plan = self.any_call(false, false)?;
        self.parser.lexer.expect_word("to")?;
        self.target()?;
        Ok(Plan { opcode: Opcode::OpaqueTerminator, form: Form::Plain, ..plan })
    }

    fn any_call(&mut self, may_model: bool, must_be_last: bool) -> Result<Plan> {
        let mut result = Attributes::default();
        if !starts_type(&self.parser.lexer) {
            self.promising_attributes(&mut result, Place::BeforeType)?;
        }
        let spelled = self.parser.ty()?;
        let ty = match self.parser.types.shape(spelled) {
            Some(&Shape::Function { result, .. }) => result,
            _ => spelled,
        };
        let global = self.named_callee()?;
        let callee = match global {
            Some(global) => self.parser.module.details(global)?.callee(),
            None => None,
        };
        let intrinsic = callee.and_then(|callee| callee.intrinsic);
        if may_model && intrinsic == Some(Intrinsic::Debug) && ty == Ty::VOID {
            return self.debug_call();
        }
        let mut call = Call::new(callee);
        self.callee_operand(&mut call, global, spelled)?;
        self.arguments(&mut call)?;
        if self.parser.lexer.first_byte() != b'%' {
            self.parser.attributes(&mut call.attributes, Place::AfterCall)?;
        }
        self.bundles(&mut call)?;
        if let Some(callee) = callee {
            result.merge(&callee.result);
        }
        let is_last = must_be_last || intrinsic == Some(Intrinsic::Deoptimize);
        let modelled = intrinsic.filter(|_| may_model && !is_last && !call.has_bundles);
        let mut plan =
            modelled.and_then(|intrinsic| self.model_call(intrinsic, ty)).unwrap_or_else(|| {
                let effects =
                    self.call_effects(&call, &result).with(Behavior::PINNED.when(is_last));
                let form = if is_last { Form::TailCall } else { Form::Plain };
                Plan { opcode: Opcode::Call, form, ..Plan::opaque(ty, effects) }
            });
        if intrinsic == Some(Intrinsic::VScale) {
            result.merge(&self.vscale_attributes(ty));
        }
        if plan.form != Form::ThreeWay {
            plan.promises = result.promises(self.parser.types.modelled(ty)).map(Box::new);
        }
        Ok(plan)
    }

    /// Reads attributes, and notes those that promise something about a value.
    #[inline(always)]
    fn promising_attributes(&mut self, attributes: &mut Attributes, place: Place) -> Result<()> {
        let (parser, holes) = (&mut self.parser, &mut self.tables.holes);
        let before = holes.len();
        attributes.parse(
            &mut parser.lexer,
            &mut parser.types,
            &parser.module.groups,
            place,
            |span| {
                holes.push(Hole { span: span.into(), fill: Fill::Promise });
            },
        )?;
        // The alignment of a copy is part of the calling convention.
        if attributes.has(Attribute::ByValue) {
            holes.truncate(before);
        }
        Ok(())
    }

    /// The global under the cursor, if there is one.
    fn named_callee(&self) -> Result<Option<GlobalId>> {
        let lexer = &self.parser.lexer;
        match lexer.token() {
            Token::Global => self.parser.module.global_at(lexer).map(Some),
            _ => Ok(None),
        }
    }

    fn callee_operand(
        &mut self,
        call: &mut Call<'_>,
        global: Option<GlobalId>,
        spelled: Ty,
    ) -> Result<()> {
        let start = self.parser.lexer.start();
        if self.parser.lexer.eat_word("asm") {
            let lexer = &mut self.parser.lexer;
            call.is_assembly = true;
            while lexer.token() == Token::Word {
                call.has_side_effects |= lexer.take() == b"sideeffect";
            }
            lexer.expect_token(Token::String, "assembly code")?;
            lexer.expect(b',')?;
            lexer.expect_token(Token::String, "constraints")?;
            let code = self.text_value(start, Ty::METADATA, false);
            self.push_operand(start, code, Ty::METADATA);
            return Ok(());
        }
        let ty = self.callee_type(spelled)?;
        if let (Some(global), pointer @ Type::Ptr { .. }) = (global, self.parser.types.modelled(ty))
        {
            let name = self.parser.lexer.span();
            self.parser.lexer.advance();
            let symbol = self.global_symbol(&Address { global, name, ty, offset: 0 })?;
            let value = self.func.symbol_value(pointer, symbol, 0);
            self.push_operand(start, value, ty);
            return Ok(());
        }
        self.operand(ty)
    }

    /// The type of the callee, which the text leaves out. `spelled` is that of the function, or
    /// only of its result.
    fn callee_type(&mut self, spelled: Ty) -> Result<Ty> {
        if self.parser.lexer.token() == Token::Local
            && let Some(ty) = self.known_type().filter(|&ty| self.parser.types.space(ty).is_some())
        {
            return Ok(ty);
        }
        if !self.parser.module.has_typed_pointers() {
            return Ok(Ty::Ptr(0));
        }
        let (mut lexer, types) = (self.parser.lexer.clone(), &mut self.parser.types);
        let mut pointee = spelled;
        if !matches!(types.shape(spelled), Some(Shape::Function { .. })) {
            while lexer.token() == Token::Word {
                lexer.advance();
            }
            lexer.skip().and_then(|()| lexer.expect(b'('))?;
            let mut params = Fields::new();
            while lexer.next_item(params.is_empty(), b')')? {
                params.push(types.parse(&mut lexer)?);
                while !lexer.at(b',') && !lexer.at(b')') {
                    lexer.skip()?;
                }
            }
            pointee = types.intern(Shape::Function { result: spelled, params, variadic: false });
        }
        Ok(types.intern(Shape::Pointer { pointee, space: 0 }))
    }

    fn arguments(&mut self, call: &mut Call<'_>) -> Result<()> {
        self.parser.lexer.expect(b'(')?;
        let mut position = 0;
        while self.parser.lexer.next_item(position == 0, b')')? {
            let Some(ty) = self.parser.listed_type()? else { return Ok(()) };
            let mut attributes = Attributes::default();
            if !matches!(self.parser.lexer.first_byte(), b'%' | b'#') && ty != Ty::METADATA {
                self.promising_attributes(&mut attributes, Place::BeforeValue)?;
            }
            let index = self.operands.len();
            self.argument(ty)?;
            let types = &self.parser.types;
            let hides_pointer =
                !types.modelled(ty).is_ptr() && types.space(types.scalar(ty)).is_some();
            call.add_argument(
                position,
                (self.operands.len() > index).then_some(index),
                attributes,
                hides_pointer,
            );
            position += 1;
        }
        Ok(())
    }

    /// Reads an operand that may be metadata.
    #[inline(always)]
    pub(super) fn argument(&mut self, ty: Ty) -> Result<()> {
        if ty != Ty::METADATA {
            return self.operand(ty);
        }
        self.metadata_argument()
    }

    fn metadata_argument(&mut self) -> Result<()> {
        let ty = Ty::METADATA;
        if starts_type(&self.parser.lexer) {
            return self.typed_operand().map(drop);
        }
        let start = self.parser.lexer.start();
        self.parser.module.node_at(&self.parser.lexer)?;
        self.parser.lexer.skip_metadata()?;
        let value = self.text_value(start, ty, false);
        self.push_operand(start, value, ty);
        Ok(())
    }

    /// Reads `["tag"(operands), ...]`, if it is there.
    fn bundles(&mut self, call: &mut Call<'_>) -> Result<()> {
        if !self.parser.lexer.eat(b'[') {
            return Ok(());
        }
        while self.parser.lexer.next_item(!call.has_bundles, b']')? {
            call.add_bundle(self.parser.lexer.expect_token(Token::String, "a bundle's tag")?);
            self.operand_list(b'(', b')')?;
        }
        Ok(())
    }

    /// The engine's own instruction for a call of an intrinsic, if its types are modelled.
    fn model_call(&mut self, intrinsic: Intrinsic, ty: Ty) -> Option<Plan> {
        let (func, types) = (&self.func, &self.parser.types);
        let (arguments, result) = (&self.operands[1..], types.modelled(ty));
        let mut flags = Flags::NONE;
        let (opcode, kept) = match (intrinsic, arguments) {
            (Intrinsic::Binary(op), [_, _]) if result.is_int() => (Opcode::Binary(op), 1..3),
            (Intrinsic::Unary(op @ UnaryOp::PopCount), [_]) if result.is_int() => {
                (Opcode::Unary(op), 1..2)
            }
            (Intrinsic::Unary(op), &[_, is_regular])
                if result.is_int() && op != UnaryOp::PopCount =>
            {
                flags = Flags::REGULAR.when(!func.as_const(is_regular)?.is_zero());
                self.own_holes().last_mut()?.fill = Fill::Regular;
                (Opcode::Unary(op), 1..2)
            }
            (Intrinsic::Overflow(op), &[a, _]) => {
                let Some(Shape::Struct { fields, .. }) = types.shape(ty) else { return None };
                let Type::Int(bits) = func.ty(a) else { return None };
                if fields[..] != [Ty::Int(bits), Ty::BOOL] {
                    return None;
                }
                (Opcode::Overflow(op), 1..3)
            }
            (Intrinsic::ThreeWay { signed }, &[a, b]) => {
                let fits = func.ty(a).is_int() && func.ty(a) == func.ty(b);
                if !fits || !matches!(result, Type::Int(2..)) {
                    return None;
                }
                return Some(self.three_way(signed, [a, b], ty));
            }
            _ if ty != Ty::VOID => return None,
            (Intrinsic::Assume, [_]) => (Opcode::Assume, 1..2),
            (Intrinsic::Lifetime, &[slot]) if self.covers_slot(slot, None) => {
                (Opcode::Lifetime, 1..2)
            }
            (Intrinsic::Lifetime, &[size, slot]) if self.covers_slot(slot, Some(size)) => {
                (Opcode::Lifetime, 2..3)
            }
            (Intrinsic::DeclareScope, &[list]) => match self.metadata_operand(list)?[..] {
                [Operand::Node(scope)] => (Opcode::DeclareScope(AliasScope(scope.0)), 0..0),
                _ => return None,
            },
            _ => return None,
        };
        // The engine does not know what the arguments promise, and may move the call regardless.
        let mut after_callee = false;
        for hole in self.own_holes() {
            after_callee |= matches!(hole.fill, Fill::Operand { .. });
            if after_callee && matches!(hole.fill, Fill::Promise) && opcode != Opcode::Lifetime {
                hole.fill = Fill::Omitted;
            }
        }
        self.keep_operands(kept);
        Some(Plan { flags, ..Plan::new(opcode, ty) })
    }

    /// `a < b ? -1 : zext(a > b)`. The writer makes one call of that again.
    fn three_way(&mut self, signed: bool, operands: [Value; 2], ty: Ty) -> Plan {
        let [is_less, is_greater] = [Predicate::Ult, Predicate::Ugt].map(|order| {
            self.add_step(Opcode::Compare(order.with_signedness(signed)), &operands, Ty::BOOL)
        });
        let otherwise = self.add_step(Opcode::Cast(CastOp::ZExt), &[is_greater], ty);
        let minus_one = self.func.int(self.func.ty(otherwise), -1);
        self.operands = vec![is_less, minus_one, otherwise];
        Plan { form: Form::ThreeWay, ..Plan::new(Opcode::Select, ty) }
    }

    /// Whether a lifetime marker is for the whole of a stack slot.
    fn covers_slot(&self, slot: Value, size: Option<Value>) -> bool {
        let func = &self.func;
        func.def_inst(slot).filter(|&inst| func.opcode(inst) == Opcode::StackSlot).is_some_and(
            |inst| {
                let marked = size.map_or(Some(u128::MAX), |size| func.as_const(size)?.to_u128());
                marked >= func.access(inst).size.map(u128::from)
            },
        )
    }

    /// The operands of the tuple that a `metadata` argument names.
    pub(super) fn metadata_operand(
        &self,
        value: Value,
    ) -> Option<smallvec::SmallVec<[Operand<'m>; 4]>> {
        let ValueDef::Symbol(symbol, _) = self.func.def(value) else { return None };
        let (module, record) = (self.parser.module, &self.tables.symbols[symbol.as_u32() as usize]);
        module.tuple(module.node_at(&Lexer::new(module.text, record.span.start as usize)).ok()?)
    }
}
