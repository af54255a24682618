//! Reads debug records and calls of `llvm.dbg.*`, which the engine never sees.

use chrec_ir::Opcode;

use super::Reader;
use super::emit::{Detail, Plan};
use crate::attributes::{Attributes, Place};
use crate::error::Result;
use crate::lexer::Token;
use crate::source::Fill;
use crate::types::{Ty, starts_type};

impl Reader<'_> {
    /// Reads a call from its callee on.
    pub(super) fn debug_call(&mut self) -> Result<Plan> {
        self.parser.lexer.advance();
        let plan = self.debug_arguments()?;
        self.parser.attributes(&mut Attributes::default(), Place::AfterCall).map(|()| plan)
    }

    /// Reads `(value, variable, ...)`.
    pub(super) fn debug_arguments(&mut self) -> Result<Plan> {
        self.parser.lexer.expect(b'(')?;
        let (mut position, mut variable) = (0, None);
        while self.parser.lexer.next_item(position == 0, b')')? {
            let lexer = &mut self.parser.lexer;
            lexer.eat_word("metadata");
            if lexer.token == Token::Metadata && lexer.name() == b"DIArgList" {
                lexer.advance();
                self.described_list()?;
            } else if starts_type(lexer) {
                self.described_value()?;
            } else {
                let node = self.parser.module.node_at(lexer)?;
                variable = variable.or((position == 1).then_some(node));
                lexer.skip_metadata()?;
            }
            position += 1;
        }
        Ok(Plan::new(Opcode::Opaque, Ty::VOID).with_detail(Detail::Debug(variable)))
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
        let start = self.parser.lexer.start;
        let ty = self.parser.ty()?;
        let value = match self.parser.lexer.token {
            Token::Local => Some(self.local_value(ty)?),
            _ => self.parser.constant(ty).map(|_| None)?,
        };
        self.hole(start, Fill::Mention { value, ty });
        Ok(())
    }
}
