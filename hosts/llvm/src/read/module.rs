//! The ways into the reader.

use chrec_ir::Function;

use crate::error::{Error, ErrorKind, Result};
use crate::lexer::{Lexer, Token, decimal};
use crate::module::GlobalId;
use crate::module::skim::{first_byte, skim};
use crate::{Definition, Module, Source, limits};

impl<'a> Module<'a> {
    /// Indexes a module. One of up to 256 KiB is also [checked](Self::check) in full; a fault in a
    /// larger one is reported when the part that has it is needed.
    ///
    /// # Errors
    ///
    /// If the text is empty, is no LLVM IR, is cut off, or is malformed.
    ///
    /// ```
    /// # mod chrec { pub use chrec_llvm as llvm; }
    /// let error = chrec::llvm::Module::parse(b"define i8 @f() {\n  ret i8 %x\n}").unwrap_err();
    /// assert_eq!(error.to_string(), "2:10: undefined value `%x`");
    /// ```
    #[doc(alias = "parseAssembly")]
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        let module = skim(text).map_err(|error| error.locate(text))?;
        if text.len() <= limits::CHECKED_BYTES {
            module.check()?;
        }
        Ok(module)
    }

    /// Reads one of this module's definitions. The function passes [`verify`](chrec_ir::verify);
    /// the [`Source`] ties it to its text.
    ///
    /// # Errors
    ///
    /// If the function, or something that it refers to, is malformed; or if the definition is
    /// another module's.
    ///
    /// ```
    /// # mod chrec { pub use chrec_llvm as llvm; }
    /// let module = chrec::llvm::Module::parse(b"define void @f() { ret void }")?;
    /// let (func, _source) = module.import(&module.definitions()[0])?;
    /// assert_eq!(func.blocks().count(), 1);
    /// # Ok::<(), chrec::llvm::Error>(())
    /// ```
    pub fn import<'m>(&'m self, definition: &'m Definition<'a>) -> Result<(Function, Source<'m>)> {
        if !self.definitions().as_ptr_range().contains(&std::ptr::from_ref(definition)) {
            let error = Error::new(
                0..0,
                "the definition is another module's",
                "take it from `definitions`",
            );
            return Err(error.of_kind(ErrorKind::Foreign).locate(self.text));
        }
        super::function(self, definition).map_err(|error| error.locate(self.text))
    }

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
        for definition in self.definitions() {
            self.check_names(Lexer::new(&self.text[..definition.span().start], start))?;
            super::function(self, definition)?;
            start = definition.span().end;
        }
        self.check_names(Lexer::new(self.text, start))?;
        (0..self.globals.len() as GlobalId).try_for_each(|id| self.details(id).map(drop))
    }

    /// Checks the brackets, globals and metadata in text between functions.
    fn check_names(&self, mut lexer: Lexer<'_>) -> Result<()> {
        while lexer.token() != Token::End {
            lexer.skip_with(|part| match part.token() {
                Token::Global => self.global_at(part).map(drop),
                Token::Metadata if decimal(part.name()).is_some() => self.node_at(part).map(drop),
                _ => Ok(()),
            })?;
        }
        Ok(())
    }
}
