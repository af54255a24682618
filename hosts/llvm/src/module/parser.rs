//! A lexer together with what gives its tokens meaning.

use std::ops::Range;

use crate::Module;
use crate::attributes::{Attributes, Place};
use crate::error::Result;
use crate::lexer::Lexer;
use crate::types::{Ty, Types};

pub(crate) struct Parser<'m> {
    pub(crate) module: &'m Module<'m>,
    pub(crate) lexer: Lexer<'m>,
    pub(crate) types: Types<'m>,
}

impl<'m> Parser<'m> {
    /// Reads a part of the module's text.
    pub(crate) fn new(module: &'m Module<'m>, part: Range<usize>) -> Self {
        let lexer = Lexer::new(&module.text[..part.end], part.start);
        Self { module, lexer, types: module.types.extend() }
    }

    #[inline(always)]
    pub(crate) fn ty(&mut self) -> Result<Ty> {
        self.types.parse(&mut self.lexer)
    }

    /// Reads the type of a parameter or an argument; `None` for `...`, which closes the list.
    #[inline(always)]
    pub(crate) fn listed_type(&mut self) -> Result<Option<Ty>> {
        // The first has no space before it.
        if self.lexer.ahead() == b"ptr n" {
            self.lexer.previous_end += "ptr".len();
            return Ok(Some(Ty::Ptr(0)));
        }
        if self.lexer.first_byte() == b'.' && self.lexer.eat_word("...") {
            return self.lexer.expect(b')').map(|()| None);
        }
        self.ty().map(Some)
    }

    #[inline(always)]
    pub(crate) fn comma(&mut self) -> Result<()> {
        self.lexer.expect(b',')
    }

    /// Adds the attributes under the cursor to `attributes`.
    pub(crate) fn attributes(&mut self, attributes: &mut Attributes, place: Place) -> Result<()> {
        attributes.parse(&mut self.lexer, &mut self.types, &self.module.groups, place, drop)
    }
}
