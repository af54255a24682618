//! Reads operands and successors, and notes where in the text they stand.

use std::ops::Range;

use chrec_ir::{Origin, Symbol, SymbolData, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Reader;
use super::locals::eat_local;
use crate::error::{Error, Result};
use crate::intrinsics::Intrinsic;
use crate::literals::eat_usual_integer;
use crate::module::GlobalId;
use crate::module::constants::{Address, Constant, WRONG_TYPE};
use crate::source::{Fill, Hole, SymbolRecord};
use crate::types::Ty;

/// Few functions name more globals than this.
const USUAL_SYMBOLS: usize = 24;

/// The symbols that a function has declared.
#[derive(Default)]
pub(super) struct Symbols<'m> {
    globals: FxHashMap<GlobalId, Symbol>,
    others: FxHashMap<(Ty, &'m [u8]), Symbol>,
}

impl Reader<'_> {
    /// Notes a hole from `start` to the last token that was read.
    #[inline(always)]
    pub(super) fn hole(&mut self, start: usize, fill: Fill) {
        self.tables.holes.push(Hole { span: (start..self.parser.lexer.previous_end).into(), fill });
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
        let before = self.parser.lexer.previous_end;
        let ty = self.parser.ty()?;
        if ty != wanted {
            return Err(self.wrong_type(before, &self.parser.types.show(wanted), ty));
        }
        self.operand(ty)
    }

    /// The type that was read after the offset `before` is not the one wanted.
    #[cold]
    pub(super) fn wrong_type(&self, before: usize, wanted: &str, found: Ty) -> Error {
        let cause = format!("expected {wanted}, found type {}", self.parser.types.show(found));
        Error::new(self.parser.lexer.tokens_after(before), cause, WRONG_TYPE)
    }

    /// Reads an operand, which must have this type.
    #[inline(never)]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<()> {
        let (value, start) = self.value(ty)?;
        if !matches!(ty, Ty::Int(_) | Ty::Ptr(_)) && self.parser.types.is_like_token(ty) {
            self.token_operand(start, value, ty);
        } else {
            self.push_operand(start, value, ty);
        }
        Ok(())
    }

    /// A token is hidden from the engine, which would put it into phis; what defines or uses one is
    /// pinned instead.
    #[cold]
    fn token_operand(&mut self, start: usize, value: Value, ty: Ty) {
        let is_local = self.parser.lexer.text[start] == b'%';
        self.uses_token |= is_local || ty != Ty::TOKEN;
        match ty {
            Ty::TOKEN => self.hole(start, Fill::Mention { value: is_local.then_some(value), ty }),
            _ => self.push_operand(start, value, ty),
        }
    }

    #[inline(always)]
    pub(super) fn push_operand(&mut self, start: usize, value: Value, ty: Ty) {
        self.hole(start, Fill::Operand { index: self.operands.len() as u32, value, ty });
        self.operands.push(value);
    }

    /// Keeps only these operands. The text of the others stays as it is.
    pub(super) fn keep_operands(&mut self, kept: Range<u32>) {
        self.operands.truncate(kept.end as usize);
        self.operands.drain(..kept.start as usize);
        let own: SmallVec<[Hole; 8]> = self.tables.holes.drain(self.first_hole..).collect();
        for mut hole in own {
            if let Fill::Operand { index, .. } = &mut hole.fill {
                if !kept.contains(index) {
                    continue;
                }
                *index -= kept.start;
            }
            self.tables.holes.push(hole);
        }
    }

    /// Reads `label %name`.
    pub(super) fn target(&mut self) -> Result<()> {
        self.parser.lexer.expect_word("label")?;
        let (block, start) = self.local_block()?;
        self.hole(start, Fill::Target { index: self.targets.len() as u32, block });
        self.targets.push(block);
        Ok(())
    }

    /// Reads a value, and returns it and where its text starts.
    #[inline(always)]
    pub(super) fn value(&mut self, ty: Ty) -> Result<(Value, usize)> {
        if let Some((label, span)) = eat_local(&mut self.parser.lexer) {
            let start = span.start;
            return Ok((self.local_value(label, span, ty)?, start));
        }
        let start = self.parser.lexer.start();
        Ok((self.constant(ty, start)?, start))
    }

    #[inline(never)]
    fn constant(&mut self, ty: Ty, start: usize) -> Result<Value> {
        if let int @ Type::Int(_) = self.parser.types.modelled(ty)
            && let Some(small) = eat_usual_integer(&mut self.parser.lexer)
        {
            return Ok(self.func.int(int, small.into()));
        }
        if let pointer @ Type::Ptr { .. } = self.parser.types.modelled(ty)
            && let [b' ', b'n', b'u', b'l', b'l', b',' | b'\n' | b')'] = self.parser.lexer.ahead()
        {
            self.parser.lexer.previous_end += " null".len();
            return Ok(self.func.null(pointer));
        }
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

    pub(super) fn global_symbol(&mut self, address: &Address) -> Result<Symbol> {
        if let Some(&symbol) = self.symbols.globals.get(&address.global) {
            return Ok(symbol);
        }
        if self.symbols.globals.is_empty() {
            self.symbols.globals.reserve(USUAL_SYMBOLS);
            self.tables.symbols.reserve(USUAL_SYMBOLS);
        }
        let mut data = SymbolData::default();
        data.object = self.parser.module.object(address.global)?;
        let callee = self.parser.module.details(address.global)?.callee();
        if let Some(Intrinsic::Routine(routine)) = callee.and_then(|callee| callee.intrinsic) {
            data.routine = Some(routine);
        }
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
            let format = self
                .parser
                .types
                .floats()
                .into_iter()
                .find(|it| it.0 == self.parser.types.modelled(ty));
            data.float = format
                .and_then(|(_, format)| super::floats::constant(key.1, format))
                .map(f64::to_bits);
            let symbol = self.add_symbol(data, SymbolRecord { span: span.into(), ty });
            self.symbols.others.insert(key, symbol);
            symbol
        });
        self.func.symbol_value(self.parser.types.modelled(ty), symbol, 0)
    }

    fn add_symbol(&mut self, mut data: SymbolData, record: SymbolRecord) -> Symbol {
        let text = &self.parser.lexer.text[record.span.range()];
        data.name = match str::from_utf8(text) {
            Ok(name) if text.iter().all(u8::is_ascii_graphic) => name.to_owned(),
            _ => String::from_utf8_lossy(text).replace(chrec_ir::is_unprintable, " "),
        };
        data.origin = Some(Origin::from_u32(self.tables.symbols.len() as u32));
        self.tables.symbols.push(record);
        self.func.add_symbol(data)
    }
}
