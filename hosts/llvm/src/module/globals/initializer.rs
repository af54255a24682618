//! Lays out the initialiser of a global as bytes.

use chrec_ir::{Int, Type};

use super::Variable;
use crate::error::Result;
use crate::lexer::{Lexer, Token};
use crate::literals::eat_usual_integer;
use crate::module::constants::{Address, Constant};
use crate::module::parser::Parser;
use crate::types::{Shape, Ty, too_deep};
use crate::{Module, limits, names};

#[derive(Debug, Default)]
pub(crate) struct Image {
    pub(crate) bytes: Vec<u8>,
    /// The offsets at which pointers to globals lie.
    pub(crate) pointers: Vec<(usize, Type, Address)>,
    /// Some bytes are undef or poison, and are zero here.
    pub(crate) has_undefined_parts: bool,
    /// Some bytes are given by an expression that is not evaluated.
    pub(crate) has_unknown_parts: bool,
}

impl Image {
    /// The image of a variable that has an initialiser, and whose size the caller has bounded.
    pub(crate) fn of(module: &Module<'_>, variable: &Variable) -> Result<Self> {
        let bytes = vec![0; variable.size.unwrap_or(0) as usize];
        let mut image = Self { bytes, ..Self::default() };
        let mut parser = Parser::new(module, variable.body.clone());
        let ty = parser.ty()?;
        parser.initialize(&mut image, ty, 0, 0)?;
        Ok(image)
    }

    /// Whether the bytes are all there is to know.
    pub(crate) fn is_plain(&self) -> bool {
        self.pointers.is_empty() && !self.has_undefined_parts && !self.has_unknown_parts
    }
}

impl Parser<'_> {
    fn initialize(&mut self, image: &mut Image, ty: Ty, start: usize, depth: usize) -> Result<()> {
        let size = self.types.size(ty).ok_or_else(|| self.lexer.expected("a type with a size"))?;
        let part = start..start + size.stored as usize;
        if let Ty::Int(bits @ (8 | 16 | 32 | 64)) = ty
            && let Some(small) = eat_usual_integer(&mut self.lexer)
        {
            self.store(&mut image.bytes[start..][..bits as usize / 8], small as u128);
            return Ok(());
        }
        if self.lexer.opens_group() && self.types.member_offset(ty, 0).is_some() {
            return self.initialize_members(image, ty, start, depth);
        }
        if self.lexer.eat_word("c") {
            let text = self.lexer.clone();
            let bytes = names::unquote(self.lexer.expect_token(Token::String, "a string")?);
            if bytes.len() != part.len() {
                return Err(text.expected(&format!("a string of {} bytes", part.len())));
            }
            image.bytes[part].copy_from_slice(&bytes);
            return Ok(());
        }
        let float = float_bits(self.lexer.bytes(), ty);
        let number = match self.constant(ty)? {
            Constant::Zero => return Ok(()),
            Constant::Address(address) => {
                image.pointers.push((start, self.types.modelled(ty), address));
                return Ok(());
            }
            Constant::Undef | Constant::Poison => {
                image.has_undefined_parts = true;
                return Ok(());
            }
            Constant::Int(int) => Int::to_u128(&int).filter(|_| part.len() <= 16),
            _ => float.map(u128::from),
        };
        let Some(number) = number else {
            image.has_unknown_parts = true;
            return Ok(());
        };
        self.store(&mut image.bytes[part], number);
        Ok(())
    }

    /// Writes the low bytes of a number in the target's order.
    fn store(&self, bytes: &mut [u8], number: u128) {
        bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
        if self.types.layout.big_endian {
            bytes.reverse();
        }
    }

    fn initialize_members(
        &mut self,
        image: &mut Image,
        ty: Ty,
        start: usize,
        depth: usize,
    ) -> Result<()> {
        if depth >= limits::NESTING {
            return Err(too_deep(&self.lexer));
        }
        let (count, open, close): (u64, &[u8], &[u8]) = match self.types.shape(ty) {
            Some(Shape::Struct { packed: true, fields, .. }) => (fields.len() as u64, b"<{", b"}>"),
            Some(Shape::Struct { fields, .. }) => (fields.len() as u64, b"{", b"}"),
            Some(&Shape::Vector { length, .. }) => (length, b"<", b">"),
            Some(&Shape::Array { length, .. }) => (length, b"[", b"]"),
            _ => return Err(self.lexer.expected("a value")),
        };
        open.iter().try_for_each(|&mark| self.lexer.expect(mark))?;
        for index in 0..count {
            if index > 0 {
                self.comma()?;
            }
            let before = self.lexer.previous_end;
            let member = self.ty()?;
            let offset = self.types.member_offset(ty, index as i64);
            let offset = offset.filter(|_| self.types.member(ty, index) == Some(member));
            let offset = offset.ok_or_else(|| {
                Lexer::new(self.lexer.text, before).expected("the type of the member")
            })?;
            self.initialize(image, member, start + offset as usize, depth + 1)?;
        }
        close.iter().try_for_each(|&mark| self.lexer.expect(mark))
    }
}

/// The bits of a `float` or `double` literal. Both are written as doubles.
fn float_bits(literal: &[u8], ty: Ty) -> Option<u64> {
    if ty != Ty::FLOAT && ty != Ty::DOUBLE {
        return None;
    }
    let literal = std::str::from_utf8(literal).ok()?;
    let value = match literal.strip_prefix("0x") {
        Some(hex) => f64::from_bits(u64::from_str_radix(hex, 16).ok()?),
        None => literal.parse().ok()?,
    };
    let bits = if ty == Ty::DOUBLE { value.to_bits() } else { (value as f32).to_bits().into() };
    // A conversion need not keep the payload of a NaN.
    (!value.is_nan()).then_some(bits)
}
