//! Reads constants: literals, addresses of globals, and the rest by their extent.

use std::ops::Range;

use chrec_ir::{Int, Type};

use crate::error::{Error, Result, quote};
use crate::lexer::Token;
use crate::limits;
use crate::literals::{eat_usual_integer, integer, wrap};
use crate::mnemonic::is_opcode;
use crate::module::GlobalId;
use crate::module::parser::Parser;
use crate::types::{Ty, too_deep};

pub(crate) const WRONG_TYPE: &str = "correct the type, or convert the value with a cast";

#[derive(Debug)]
pub(crate) enum Constant {
    Int(Int),
    /// `null` or `zeroinitializer`.
    Zero,
    Undef,
    Poison,
    Address(Address),
    /// A float, an aggregate or an expression.
    Other {
        may_be_undefined: bool,
    },
}

/// A global plus an offset.
#[derive(Debug)]
pub(crate) struct Address {
    pub(crate) global: GlobalId,
    /// The global's name in the text, and the type that it has there.
    pub(crate) name: Range<usize>,
    pub(crate) ty: Ty,
    pub(crate) offset: i64,
}

impl Parser<'_> {
    #[inline]
    pub(crate) fn constant(&mut self, ty: Ty) -> Result<Constant> {
        match (self.lexer.token(), self.types.modelled(ty)) {
            (Token::Number, Type::Int(bits)) => integer(&mut self.lexer, bits).map(Constant::Int),
            _ => self.nested_constant(ty, 0),
        }
    }

    fn nested_constant(&mut self, ty: Ty, depth: usize) -> Result<Constant> {
        let is_pointer = self.types.space(ty).is_some();
        let simple = match (self.lexer.word(), self.types.modelled(ty)) {
            (b"undef", _) => Constant::Undef,
            (b"poison", _) => Constant::Poison,
            (b"zeroinitializer", _) => Constant::Zero,
            (b"null", _) if is_pointer => Constant::Zero,
            (b"null", _) => return Err(self.not_of_type(ty)),
            (b"true" | b"false" | [b'u' | b's', b'0', b'x', ..] | [], Type::Int(bits))
                if self.lexer.token() != Token::Global =>
            {
                return integer(&mut self.lexer, bits).map(Constant::Int);
            }
            (b"getelementptr" | b"bitcast", Type::Ptr { bits, .. }) => {
                let start = self.lexer.clone();
                if let Some(address) = self.address_expression(bits.into(), depth)? {
                    return Ok(Constant::Address(address));
                }
                self.lexer = start;
                return self.other_constant();
            }
            _ if self.lexer.token() == Token::Global => {
                let global = self.module.global_at(&self.lexer)?;
                if !is_pointer {
                    return Err(self.not_of_type(ty));
                }
                Constant::Address(Address { global, name: self.lexer.span(), ty, offset: 0 })
            }
            _ if is_pointer && self.lexer.token() != Token::Word => {
                return Err(self.not_of_type(ty));
            }
            _ => return self.other_constant(),
        };
        self.lexer.advance();
        Ok(simple)
    }

    fn not_of_type(&self, ty: Ty) -> Error {
        let found = quote(self.lexer.bytes());
        let cause = format!("expected a value of type {}, found {found}", self.types.show(ty));
        self.lexer.error(cause, WRONG_TYPE)
    }

    /// Reads a `getelementptr` or `bitcast` that is a global plus an offset, and is not poison.
    /// If it is not, the lexer is left inside it.
    fn address_expression(&mut self, bits: u32, depth: usize) -> Result<Option<Address>> {
        if depth >= limits::NESTING {
            return Err(too_deep(&self.lexer));
        }
        let is_cast = self.lexer.take() == b"bitcast";
        let mut has_flags = false;
        while matches!(self.lexer.word(), b"inbounds" | b"nuw" | b"nusw") {
            has_flags = true;
            self.lexer.advance();
        }
        if !self.lexer.eat(b'(') {
            return Ok(None);
        }
        let element = self.ty()?;
        let base = if is_cast { element } else { self.comma().and_then(|()| self.ty())? };
        let Constant::Address(mut address) = self.nested_constant(base, depth + 1)? else {
            return Ok(None);
        };
        if is_cast {
            self.lexer.expect_word("to")?;
            self.ty()?;
        } else {
            let Some(offset) = self.constant_indices(element, bits)? else { return Ok(None) };
            address.offset = wrap(address.offset.wrapping_add(offset), bits);
            // An array that is declared with no length may have any.
            let size = self.module.declared_size(address.global)?.filter(|&size| size > 0);
            if has_flags && (offset < 0 || size.is_some_and(|size| address.offset as u64 > size)) {
                return Ok(None);
            }
        }
        self.lexer.expect(b')')?;
        Ok(Some(address))
    }

    fn constant_indices(&mut self, element: Ty, bits: u32) -> Result<Option<i64>> {
        let (mut offset, mut current) = (0i64, None);
        while self.lexer.eat(b',') {
            if self.lexer.word() == b"inrange" {
                return Ok(None);
            }
            let index_ty = self.ty()?;
            let Some(index) = self.literal_index(index_ty, bits)? else { return Ok(None) };
            let Some((member, Some(distance))) = self.step(element, current, index) else {
                return Ok(None);
            };
            (offset, current) = (offset.wrapping_add(distance), Some(member));
        }
        Ok(Some(offset))
    }

    /// Reads an index of a `getelementptr`, if it is a plain number.
    #[inline(always)]
    pub(crate) fn literal_index(&mut self, ty: Ty, pointer_bits: u32) -> Result<Option<i64>> {
        let Ty::Int(bits) = ty else { return Ok(None) };
        if let Some(index) = eat_usual_integer(&mut self.lexer) {
            return Ok(Some(wrap(index, bits.min(pointer_bits))));
        }
        if self.lexer.first_byte() == b'%' || self.lexer.token() != Token::Number {
            return Ok(None);
        }
        let index = integer(&mut self.lexer, bits.min(pointer_bits))?;
        Ok(index.to_i128().map(|index| index as i64))
    }

    /// The type that an index of a `getelementptr` over `element` leads to from `current`, which
    /// is `None` for the first index, and how many bytes it moves if that is fixed.
    #[inline(always)]
    pub(crate) fn step(
        &self,
        element: Ty,
        current: Option<Ty>,
        index: i64,
    ) -> Option<(Ty, Option<i64>)> {
        let Some(current) = current else {
            let stride = self.types.size(element).map(|size| size.stride as i64);
            return Some((element, stride.map(|stride| stride.wrapping_mul(index))));
        };
        Some((self.types.member(current, index as u64)?, self.types.member_offset(current, index)))
    }

    /// Passes a constant that the engine only carries, and checks the globals that it names.
    fn other_constant(&mut self) -> Result<Constant> {
        let (module, lexer) = (self.module, &mut self.lexer);
        let mut may_be_undefined = false;
        match lexer.word() {
            b"none" | [b'u' | b's' | b'f', b'0', b'x', ..] => {}
            b"c" | b"no_cfi" | b"dso_local_equivalent" => lexer.advance(),
            [] if lexer.token() == Token::Number || lexer.opens_group() => {}
            [] => return Err(lexer.expected("a value")),
            word => {
                let start = lexer.clone();
                may_be_undefined = !matches!(word, b"splat" | b"blockaddress" | b"inttoptr");
                while lexer.token() == Token::Word
                    && (!lexer.starts_line() || lexer.start() == start.start())
                {
                    if lexer.take() == b"inrange" {
                        lexer.skip()?;
                    }
                }
                if !lexer.at(b'(') {
                    return Err(start.expected("a value"));
                }
            }
        }
        lexer.skip_with(|part| match part.token() {
            Token::Global => module.global_at(part).map(drop),
            Token::Word => {
                let word = part.word();
                may_be_undefined |= matches!(word, b"undef" | b"poison") || is_opcode(word);
                Ok(())
            }
            _ => Ok(()),
        })?;
        Ok(Constant::Other { may_be_undefined })
    }
}
