//! A cursor over the tokens of some text.
//!
//! A parser mostly knows what comes next, and LLVM spaces its output in one way. So the cursor
//! stands at the end of the last token, and first compares the bytes ahead with the usual spelling
//! of what is asked for (`glance`). Only if that does not settle the question is the next token cut
//! out (`cut`). Both give the same answer.

mod cut;
mod glance;

use std::cell::Cell;
use std::ops::Range;

use memchr::{memchr, memmem};

use crate::error::{Error, Result, quote};

pub(crate) const CUT_OFF: &str = "the file seems to be cut off; generate or copy it again";
pub(crate) const BAD_SYNTAX: &str = "correct the syntax; https://llvm.org/docs/LangRef.html has it";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// A keyword, a primitive type or `...`.
    Word,
    /// An integer or floating-point literal.
    Number,
    /// `"text"`.
    String,
    /// `name:`, which starts a block or names a field.
    Label,
    /// `%name`.
    Local,
    /// `@name`.
    Global,
    /// `!name` or `!7`.
    Metadata,
    /// `#7` or `#dbg_value`.
    Hash,
    /// Any other byte.
    Mark(u8),
    End,
}

/// A table that says which bytes match a pattern.
macro_rules! byte_set {
    ($pattern:pat) => {{
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < table.len() {
            table[byte] = matches!(byte as u8, $pattern);
            byte += 1;
        }
        table
    }};
}
pub(crate) use byte_set;

static NAME_BYTES: [bool; 256] =
    byte_set!(b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'-' | b'$' | b'.' | b'_' | 0x80..);

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// The value of a run of decimal digits.
#[inline]
pub(crate) fn decimal(digits: &[u8]) -> Option<u64> {
    // Up to 19 digits cannot overflow.
    if let 1..=19 = digits.len() {
        let step =
            |sum: u64, &byte: &u8| byte.is_ascii_digit().then(|| 10 * sum + u64::from(byte - b'0'));
        return digits.iter().try_fold(0, step);
    }
    let step = |sum: u64, &byte: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}

/// The end of the string or comment that starts at `at`, or else of that one byte. A `;` comment
/// ends before its newline. `None` if it is never closed.
pub(crate) fn skip_inert(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b'"', rest @ ..] => memchr(b'"', rest).map(|length| at + length + 2),
        [b';', rest @ ..] => Some(at + 1 + memchr(b'\n', rest).unwrap_or(rest.len())),
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|length| at + length + 4),
        _ => Some(at + 1),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Lexer<'a> {
    pub(crate) text: &'a [u8],
    /// Where the last token that was passed ends.
    pub(crate) previous_end: usize,
    /// The last token that was cut out. It is the next one if it ends after `previous_end`.
    token: Cell<Token>,
    start: Cell<usize>,
    end: Cell<usize>,
    starts_line: Cell<bool>,
    lines: Cell<u32>,
}

impl<'a> Lexer<'a> {
    /// Stands on the first token at or after `start`.
    #[inline]
    pub(crate) fn new(text: &'a [u8], start: usize) -> Self {
        Self {
            text,
            previous_end: start,
            token: Cell::new(Token::End),
            start: Cell::new(start),
            end: Cell::new(start),
            starts_line: Cell::new(false),
            lines: Cell::new(0),
        }
    }

    #[inline]
    fn is_cut(&self) -> bool {
        self.end.get() > self.previous_end
    }

    /// The lexer, with the token under the cursor cut out.
    #[inline]
    fn current(&self) -> &Self {
        if !self.is_cut() {
            self.cut();
        }
        self
    }

    #[inline]
    pub(crate) fn token(&self) -> Token {
        self.current().token.get()
    }

    #[inline]
    pub(crate) fn end(&self) -> usize {
        self.current().end.get()
    }

    #[inline]
    pub(crate) fn starts_line(&self) -> bool {
        self.current().starts_line.get()
    }

    #[inline]
    pub(crate) fn advance(&mut self) {
        self.previous_end = self.end();
    }

    /// A lexer that stands on the next token.
    #[inline]
    pub(crate) fn peek(&self) -> Self {
        Self::new(self.text, self.end())
    }

    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        let end = self.end();
        self.start.get()..end
    }

    /// From `start` to the end of the last token that was passed.
    #[inline]
    pub(crate) fn since(&self, start: usize) -> Range<usize> {
        start..self.previous_end.max(start)
    }

    /// The tokens that were passed since one ended at `end`.
    #[cold]
    pub(crate) fn tokens_after(&self, end: usize) -> Range<usize> {
        self.since(Self::new(self.text, end).start())
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        &self.text[self.span()]
    }

    /// The token without its sigil or colon. Quotes stay.
    #[inline]
    pub(crate) fn name(&self) -> &'a [u8] {
        let Range { start, end } = self.span();
        match self.token.get() {
            Token::Label => &self.text[start..end - 1],
            Token::Local | Token::Global | Token::Metadata | Token::Hash => {
                &self.text[start + 1..end]
            }
            _ => &self.text[start..end],
        }
    }

    /// The token if it is a word, and otherwise nothing.
    #[inline]
    pub(crate) fn word(&self) -> &'a [u8] {
        if self.token() == Token::Word { self.bytes() } else { &[] }
    }

    /// Passes the token and returns it.
    #[inline]
    pub(crate) fn take(&mut self) -> &'a [u8] {
        let bytes = self.bytes();
        self.advance();
        bytes
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.lacks(&[mark])) }
    }

    #[inline(always)]
    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.lacks(word.as_bytes())) }
    }

    pub(crate) fn expect_token(&mut self, token: Token, what: &str) -> Result<&'a [u8]> {
        if self.token() == token { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    #[inline]
    pub(crate) fn unsigned(&mut self) -> Result<u64> {
        if let Some((number, end)) = self.usual_number(b" ") {
            self.previous_end = end;
            return Ok(number.into());
        }
        let number = decimal(self.bytes()).ok_or_else(|| self.expected("an unsigned number"))?;
        self.advance();
        Ok(number)
    }

    /// Passes the comma before an item of a list, or else the list's closing mark.
    #[inline(always)]
    pub(crate) fn next_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if !is_first && self.eat_usual(b",") {
            Ok(true)
        } else if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{}`", char::from(close))))
        }
    }

    #[inline]
    pub(crate) fn opens_group(&self) -> bool {
        matches!(self.token(), Token::Mark(b'(' | b'[' | b'{' | b'<'))
    }

    /// Passes one token, or a whole group if the token is an opening bracket.
    pub(crate) fn skip(&mut self) -> Result<()> {
        self.skip_with(|_| Ok(()))
    }

    /// Like [`Self::skip`], and shows each token to `visit`.
    pub(crate) fn skip_with(&mut self, mut visit: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        let mut depth = 0usize;
        loop {
            match self.token() {
                Token::Mark(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Token::Mark(b')' | b']' | b'}' | b'>') if depth > 0 => depth -= 1,
                Token::End if depth > 0 => return Err(self.expected("a closing bracket")),
                Token::Mark(b')' | b']' | b'}' | b'>') | Token::End => {
                    return Err(self.expected("more"));
                }
                _ => visit(self)?,
            }
            self.advance();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Passes a metadata operand: `!7`, `!"text"`, `!{...}` or `!Name(...)`.
    pub(crate) fn skip_metadata(&mut self) -> Result<()> {
        if self.eat(b'!') {
            return self.skip();
        }
        let is_numbered = self.name().first().is_some_and(u8::is_ascii_digit);
        self.expect_token(Token::Metadata, "metadata")?;
        if !is_numbered && self.at(b'(') { self.skip() } else { Ok(()) }
    }

    #[cold]
    fn lacks(&self, token: &[u8]) -> Error {
        self.expected(&quote(token))
    }

    #[cold]
    pub(crate) fn expected(&self, what: &str) -> Error {
        if self.token() == Token::End {
            let end = self.previous_end;
            return Error::new(end..end, format!("expected {what}, but nothing follows"), CUT_OFF);
        }
        self.error(format!("expected {what}, found {}", quote(self.bytes())), BAD_SYNTAX)
    }

    #[cold]
    pub(crate) fn error(&self, cause: impl Into<String>, remedy: &'static str) -> Error {
        Error::new(self.span(), cause, remedy)
    }

    /// The token names a `kind` of thing that nothing defines.
    #[cold]
    pub(crate) fn undefined(&self, kind: &str) -> Error {
        let remedy = "define it, or correct the name; if the file is cut off, generate it again";
        self.error(format!("undefined {kind} {}", quote(self.bytes())), remedy)
    }

    #[cold]
    pub(crate) fn redefined(&self) -> Error {
        self.error(format!("{} is defined twice", quote(self.bytes())), "rename one of the two")
    }
}
