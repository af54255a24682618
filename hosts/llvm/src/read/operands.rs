//! Reads operands and successors, and notes where in the text they stand.

use std::ops::Range;

use chrec_ir::{Origin, Symbol, SymbolData, Type, Value};
use rustc_hash::FxHashMap;

use super::Reader;
use crate::error::{Error, Result};
use crate::lexer::Token;
use crate::module::GlobalId;
use crate::module::constants::{Address, Constant, WRONG_TYPE};
use crate::source::{Fill, Hole, SymbolRecord};
use crate::types::Ty;

/// The symbols that a function has declared.
#[derive(Default)]
pub(super) struct Symbols<'m> {
    globals: FxHashMap<GlobalId, Symbol>,
    others: FxHashMap<(Ty, &'m [u8]), Symbol>,
}

impl Reader<'_> {
    /// Notes a hole from `start` to the last token that was read.
    #[inline]
    pub(super) fn hole(&mut self, start: usize, fill: Fill) {
        self.tables.holes.push(Hole { span: self.parser.lexer.since(start).into(), fill });
    }

    /// The holes of the instruction that is being read.
    #[inline]
    pub(super) fn own_holes(&mut self) -> &mut [Hole] {
        &mut self.tables.holes[self.first_hole..]
    }

    /// Reads a type and an operand of that type.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Ty> {
        let ty = self.parser.ty()?;
        self.operand(ty).map(|()| ty)
    }

    /// Reads a type, which must be `wanted`, and an operand of that type.
    pub(super) fn operand_of(&mut self, wanted: Ty) -> Result<()> {
        let start = self.parser.lexer.start;
        let ty = self.parser.ty()?;
        if ty != wanted {
            return Err(self.wrong_type(start, &self.parser.types.show(wanted), ty));
        }
        self.operand(ty)
    }

    #[cold]
    pub(super) fn wrong_type(&self, start: usize, wanted: &str, found: Ty) -> Error {
        let cause = format!("expected {wanted}, found type {}", self.parser.types.show(found));
        Error::new(self.parser.lexer.since(start), cause, WRONG_TYPE)
    }

    /// Reads an operand. A token is hidden from the engine, which would put it into phis; what
    /// defines or uses one is pinned instead.
    #[inline]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<()> {
        let (start, is_local) = (self.parser.lexer.start, self.parser.lexer.token == Token::Local);
        let value = self.value(ty)?;
        if ty == Ty::TOKEN {
            self.hole(start, Fill::Mention { value: is_local.then_some(value), ty });
        } else {
            self.push_operand(start, value, ty);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn push_operand(&mut self, start: usize, value: Value, ty: Ty) {
        self.hole(start, Fill::Operand { index: self.operands.len() as u32, value, ty });
        self.operands.push(value);
    }

    /// Keeps only these operands. The text of the others stays as it is.
    pub(super) fn keep_operands(&mut self, kept: Range<u32>) {
        self.operands.truncate(kept.end as usize);
        self.operands.drain(..kept.start as usize);
        let own = self.tables.holes.split_off(self.first_hole);
        self.tables.holes.extend(own.into_iter().filter_map(|mut hole| {
            if let Fill::Operand { index, .. } = &mut hole.fill {
                *index = kept.contains(index).then(|| *index - kept.start)?;
            }
            Some(hole)
        }));
    }

    /// Reads `label %name`.
    pub(super) fn target(&mut self) -> Result<()> {
        self.parser.lexer.expect_word("label")?;
        let start = self.parser.lexer.start;
        let block = self.local_block()?;
        self.hole(start, Fill::Target { index: self.targets.len() as u32, block });
        self.targets.push(block);
        Ok(())
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Ty) -> Result<Value> {
        if self.parser.lexer.token == Token::Local {
            return self.local_value(ty);
        }
        let start = self.parser.lexer.start;
        let constant = self.parser.constant(ty)?;
        Ok(match (constant, self.parser.types.modelled(ty)) {
            (Constant::Int(int), _) => self.func.constant(int),
            (Constant::Zero, int @ Type::Int(_)) => self.func.int(int, 0),
            (Constant::Zero, pointer @ Type::Ptr { .. }) => self.func.null(pointer),
            (Constant::Undef, ty) => self.func.undef(ty),
            (Constant::Poison, ty) => self.func.poison(ty),
            (Constant::Address(address), pointer @ Type::Ptr { .. }) => {
                let symbol = self.global_symbol(&address)?;
                self.func.symbol_value(pointer, symbol, address.offset)
            }
            (Constant::Other { may_be_undefined }, _) => {
                self.text_value(start, ty, may_be_undefined)
            }
            _ => self.text_value(start, ty, false),
        })
    }

    fn global_symbol(&mut self, address: &Address) -> Result<Symbol> {
        if let Some(&symbol) = self.symbols.globals.get(&address.global) {
            return Ok(symbol);
        }
        let mut data = SymbolData::default();
        data.object = self.parser.module.object(address.global)?;
        let span = address.name.clone().into();
        let symbol = self.add_symbol(data, SymbolRecord { span, ty: address.ty });
        self.symbols.globals.insert(address.global, symbol);
        Ok(symbol)
    }

    /// A constant that is known by its text, from `start` to the last token that was read.
    pub(super) fn text_value(&mut self, start: usize, ty: Ty, may_be_undefined: bool) -> Value {
        let span = self.parser.lexer.since(start);
        let key = (ty, &self.parser.lexer.text[span.clone()]);
        let symbol = self.symbols.others.get(&key).copied().unwrap_or_else(|| {
            let mut data = SymbolData::default();
            data.may_be_undefined = may_be_undefined;
            let symbol = self.add_symbol(data, SymbolRecord { span: span.into(), ty });
            self.symbols.others.insert(key, symbol);
            symbol
        });
        self.func.symbol_value(self.parser.types.modelled(ty), symbol, 0)
    }

    fn add_symbol(&mut self, mut data: SymbolData, record: SymbolRecord) -> Symbol {
        data.name =
            String::from_utf8_lossy(&self.parser.lexer.text[record.span.range()]).into_owned();
        if data.name.contains(char::is_control) {
            data.name = data.name.replace(char::is_control, " ");
        }
        data.origin = Some(Origin::from_u32(self.tables.symbols.len() as u32));
        self.tables.symbols.push(record);
        self.func.add_symbol(data)
    }
}
