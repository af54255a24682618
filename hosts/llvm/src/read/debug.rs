//! Reads debug records and calls of `llvm.dbg.*`.

use chrec_ir::{DebugKind, Opcode, Origin};

use super::Reader;
use super::emit::{Detail, Plan};
use super::locals::eat_local;
use crate::attributes::{Attributes, Place};
use crate::error::Result;
use crate::lexer::Token;
use crate::source::{DebugArguments, Fill};
use crate::span::Span;
use crate::types::{Ty, starts_type};

impl Reader<'_> {
    /// Reads a call from its callee on.
    pub(super) fn debug_call(&mut self) -> Result<Plan> {
        let plan = self.debug_record()?;
        self.parser.attributes(&mut Attributes::default(), Place::AfterCall).map(|()| plan)
    }

    /// Reads `#dbg_value(value, variable, expression, ...)` and its like.
    pub(super) fn debug_record(&mut self) -> Result<Plan> {
        let lexer = &mut self.parser.lexer;
        let (name, end) = (lexer.name(), lexer.end());
        let word =
            name.strip_prefix(b"dbg_").or(name.strip_prefix(b"llvm.dbg.")).unwrap_or_default();
        let kind = match word {
            b"value" | b"assign" => DebugKind::Value,
            b"declare" | b"addr" => DebugKind::Home,
            _ => DebugKind::Marker,
        };
        let (word, none) = ((end - word.len()..end).into(), Span::default());
        let mut arguments = DebugArguments { kind, word, location: none, expression: none };
        lexer.advance();
        lexer.expect(b'(')?;
        let mut position = 0;
        while self.parser.lexer.next_item(position == 0, b')')? {
            let lexer = &mut self.parser.lexer;
            lexer.eat_word("metadata");
            let start = lexer.start();
            if lexer.token() == Token::Metadata && lexer.name() == b"DIArgList" {
                lexer.advance();
                self.described_list()?;
            } else if starts_type(lexer) {
                self.described_value()?;
            } else {
                self.parser.module.node_at(lexer)?;
                lexer.skip_metadata()?;
            }
            match position {
                0 => arguments.location = self.parser.lexer.since(start).into(),
                2 => arguments.expression = self.parser.lexer.since(start).into(),
                _ => {}
            }
            position += 1;
        }
        if position < 3 {
            arguments.kind = DebugKind::Marker;
        }
        Ok(Plan::new(Opcode::Opaque, Ty::VOID).with_detail(Detail::Debug(arguments)))
    }

    fn described_list(&mut self) -> Result<()> {
        self.parser.lexer.expect(b'(')?;
        let mut is_first = true;
        while self.parser.lexer.next_item(std::mem::take(&mut is_first), b')')? {
            self.described_value()?;
        }
        Ok(())
    }

    fn described_value(&mut self) -> Result<()> {
        let start = self.parser.lexer.start();
        let ty = self.parser.ty()?;
        let value = match eat_local(&mut self.parser.lexer) {
            Some((label, span)) => Some(self.local_value(label, span, ty)?),
            None => self.parser.constant(ty).map(|_| None)?,
        };
        self.hole(start, Fill::Mention { value, ty });
        Ok(())
    }

    /// Hands the records to the function, once all that they name is defined. Constants stay in
    /// the text, so the function has the same values with and without debug information.
    pub(super) fn place_debug_records(&mut self) {
        for (index, record) in (0..).zip(&self.tables.debug_records) {
            let func = &self.func;
            let values =
                self.tables.holes(record.holes).iter().filter_map(|hole| match hole.fill {
                    Fill::Mention { value, .. } => {
                        std::iter::successors(value, |&it| func.replacement(it)).last()
                    }
                    _ => None,
                });
            let made =
                chrec_ir::DebugRecord::new(Origin::from_u32(index), record.arguments.kind, values);
            let onward = std::iter::successors(Some(record.next), |&inst| func.next_inst(inst));
            if let Some(point) = onward.into_iter().find(|&inst| func.can_insert_before(inst)) {
                self.func.add_debug_record(point, made);
            }
        }
    }
}
