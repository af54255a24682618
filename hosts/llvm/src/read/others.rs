//! Reads the instructions on floats, vectors and aggregates, and those that are newer than we are.

use chrec_ir::{Behavior, Effects, Opcode};

use super::Reader;
use super::emit::{Detail, Plan};
use crate::error::{Error, Result, quote};
use crate::lexer::{BAD_SYNTAX, Token};
use crate::source::Form;
use crate::types::{Ty, starts_type};

fn pure(ty: Ty) -> Result<Plan> {
    Ok(Plan::opaque(ty, Effects::PURE))
}

impl Reader<'_> {
    pub(super) fn float_arithmetic(&mut self, operands: usize) -> Result<Plan> {
        self.skip_flags();
        pure(if operands == 1 { self.typed_operand()? } else { self.operand_pair()? })
    }

    pub(super) fn float_compare(&mut self) -> Result<Plan> {
        self.skip_flags();
        let ty = self.operand_pair()?;
        pure(self.parser.types.with_lanes_of(ty, Ty::BOOL))
    }

    pub(super) fn opaque_cast(&mut self) -> Result<Plan> {
        self.skip_flags();
        pure(self.conversion()?.1)
    }

    /// Reads operands with their types, between commas.
    fn typed_operands<const N: usize>(&mut self) -> Result<[Ty; N]> {
        let mut types = [Ty::VOID; N];
        for (index, ty) in types.iter_mut().enumerate() {
            if index > 0 {
                self.parser.comma()?;
            }
            *ty = self.typed_operand()?;
        }
        Ok(types)
    }

    pub(super) fn extract_element(&mut self) -> Result<Plan> {
        let [vector, _] = self.typed_operands()?;
        pure(self.parser.types.scalar(vector))
    }

    pub(super) fn insert_element(&mut self) -> Result<Plan> {
        let [vector, _, _] = self.typed_operands()?;
        pure(vector)
    }

    pub(super) fn shuffle(&mut self) -> Result<Plan> {
        let [vector, _, mask] = self.typed_operands()?;
        let element = self.parser.types.scalar(vector);
        pure(self.parser.types.with_lanes_of(mask, element))
    }

    pub(super) fn insert_value(&mut self) -> Result<Plan> {
        let [aggregate, _] = self.typed_operands()?;
        self.member_path(aggregate)?;
        pure(aggregate)
    }

    pub(super) fn extract_value(&mut self) -> Result<Plan> {
        let aggregate = self.typed_operand()?;
        let (member, index) = self.member_path(aggregate)?;
        let is_pair =
            |&inst: &_| self.tables.record(&self.func, inst).is_some_and(|r| r.form == Form::Pair);
        let plan = Plan::opaque(member, Effects::PURE);
        Ok(match self.func.def_inst(self.operands[0]).filter(is_pair) {
            Some(pair) => {
                plan.with_detail(Detail::Synonym(self.func.operands(pair)[index as usize]))
            }
            None => plan,
        })
    }

    /// Reads `, index, ...`, and returns the member's type and the last index.
    fn member_path(&mut self, mut ty: Ty) -> Result<(Ty, u64)> {
        loop {
            self.parser.comma()?;
            let (lexer, types) = (&mut self.parser.lexer, &self.parser.types);
            let (span, index) = (lexer.span(), lexer.unsigned()?);
            ty = types.member(ty, index).ok_or_else(|| {
                Error::new(
                    span,
                    format!("type {} has no member {index}", types.show(ty)),
                    "correct the index",
                )
            })?;
            if !lexer.at(b',') || lexer.peek().token() != Token::Number {
                return Ok((ty, index));
            }
        }
    }

    /// Reads the rest of the line after an opcode that we do not know. The instruction may do
    /// anything. Its result is taken to have the type after `to`, or else the first one.
    pub(super) fn unknown_instruction(&mut self) -> Result<Plan> {
        let before = &self.parser.lexer.text[..self.parser.lexer.previous_end];
        let start = before.len()
            - before.iter().rev().take_while(|&&b| crate::lexer::is_name_byte(b)).count();
        let unknown = || {
            let cause = format!("unknown instruction {}", quote(&before[start..]));
            Error::new(start..before.len(), cause, BAD_SYNTAX)
        };
        // No version of LLVM will spell an opcode like this, but a no-break space may hide in it.
        if !before[start..].is_ascii() {
            return Err(unknown());
        }
        let has_result = before[..start].trim_ascii_end().ends_with(b"=");
        let (mut first, mut last, mut depth) = (None, None, 0usize);
        while !self.ends_unknown_instruction(depth) {
            let (lexer, types) = (&mut self.parser.lexer, &self.parser.types);
            match lexer.token() {
                Token::Word if lexer.word() == b"label" => self.target()?,
                Token::Word if lexer.word() == b"to" => {
                    first = None;
                    lexer.advance();
                }
                Token::Local if types.named(lexer.name()).is_none() => {
                    let ty = self.known_type().or(last);
                    self.operand(ty.ok_or_else(|| self.parser.lexer.expected("a type"))?)?;
                }
                _ if lexer.token() != Token::Mark(b'[') && starts_type(lexer) => {
                    last = Some(self.parser.ty()?);
                    first = first.or(last);
                }
                _ => {
                    let closes =
                        matches!(self.parser.lexer.token(), Token::Mark(b')' | b']' | b'}' | b'>'));
                    depth = (depth + usize::from(self.parser.lexer.opens_group()))
                        .saturating_sub(closes.into());
                    self.parser.lexer.advance();
                }
            }
        }
        let ty = first.or((!self.targets.is_empty()).then_some(Ty::VOID)).ok_or_else(unknown)?;
        let cautious = Behavior::PINNED | Behavior::ORDERED | Behavior::CONVERGENT;
        let plan =
            Plan::opaque(if has_result { ty } else { Ty::VOID }, Effects::UNKNOWN.with(cautious));
        self.fix_targets(0);
        Ok(if self.targets.is_empty() {
            plan
        } else {
            Plan { opcode: Opcode::OpaqueTerminator, ..plan }
        })
    }

    fn ends_unknown_instruction(&self, depth: usize) -> bool {
        let lexer = &self.parser.lexer;
        let is_attachment = || lexer.at(b',') && lexer.peek().token() == Token::Metadata;
        lexer.token() == Token::End
            || depth == 0 && (lexer.starts_line() || lexer.at(b'}') || is_attachment())
    }
}
