//! Reads all of a module, for the sake of its errors.

use super::Module;
use super::skim::first_byte;
use crate::error::Result;
use crate::globals::GlobalId;
use crate::lexer::{Lexer, Token, decimal};
use crate::read;

impl Module<'_> {
    /// Reads every function and global, and checks that what they name is defined. It checks what
    /// the engine relies on, which is less than LLVM's verifier does.
    ///
    /// # Errors
    ///
    /// The first fault found.
    pub fn check(&self) -> Result<()> {
        self.check_all().map_err(|error| error.locate(self.text))
    }

    fn check_all(&self) -> Result<()> {
        let mut start = first_byte(self.text);
        for definition in &self.definitions {
            self.check_names(Lexer::new(&self.text[..definition.span.start], start))?;
            read::function(self, definition)?;
            start = definition.span.end;
        }
        self.check_names(Lexer::new(self.text, start))?;
        (0..self.globals.len() as GlobalId).try_for_each(|id| self.details(id).map(drop))
    }

    /// Checks the brackets, globals and metadata in text between functions.
    fn check_names(&self, mut lexer: Lexer<'_>) -> Result<()> {
        while lexer.token != Token::End {
            lexer.skip_with(|part| match part.token {
                Token::Global => self.global_at(part).map(drop),
                Token::Metadata if decimal(part.name()).is_some() => self.node_at(part).map(drop),
                _ => Ok(()),
            })?;
        }
        Ok(())
    }
}

/// Checks that the last item of a module does not break off.
pub(super) fn check_complete(mut lexer: Lexer<'_>) -> Result<()> {
    let mut is_complete = false;
    while lexer.token != Token::End {
        is_complete = !matches!(lexer.token, Token::Mark(b'=' | b',' | b'!' | b'#'))
            && !matches!(lexer.word(), b"distinct" | b"source_filename" | b"type");
        lexer.skip()?;
    }
    if is_complete { Ok(()) } else { Err(lexer.expected("more")) }
}
