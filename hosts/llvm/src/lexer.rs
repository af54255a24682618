//! Cuts text into tokens, and holds the one under the cursor.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem};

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

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        let b = byte as u8;
        table[byte] = b.is_ascii_alphanumeric() || matches!(b, b'-' | b'$' | b'.' | b'_' | 0x80..);
        byte += 1;
    }
    table
};

/// The token that each byte most likely starts, or [`Token::End`] if that takes a closer look.
static COMMON_STARTS: [Token; 256] = {
    let mut table = [Token::End; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            b'a'..=b'z' => Token::Word,
            b'0'..=b'9' => Token::Number,
            b'%' => Token::Local,
            b'@' => Token::Global,
            b'!' => Token::Metadata,
            b'#' => Token::Hash,
            mark @ (b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*') => {
                Token::Mark(mark)
            }
            _ => Token::End,
        };
        byte += 1;
    }
    table
};

/// How many bytes of a token are looked at without a check for the end of the text.
const SHORT: usize = 16;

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
        let digit = byte.is_ascii_digit().then(|| u64::from(byte - b'0'))?;
        sum.checked_mul(10)?.checked_add(digit)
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
    pub(crate) token: Token,
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// Where the token before this one ended.
    pub(crate) previous_end: usize,
    /// How many lines have ended since the place where the lexer started.
    pub(crate) lines: u32,
    pub(crate) starts_line: bool,
}

impl<'a> Lexer<'a> {
    /// Stands on the first token at or after `start`.
    pub(crate) fn new(text: &'a [u8], start: usize) -> Self {
        let (token, end, previous_end) = (Token::End, start, start);
        let mut lexer =
            Self { text, token, start, end, previous_end, lines: 0, starts_line: false };
        lexer.advance();
        lexer
    }

    /// Most tokens are a mark, or a short word or name, after at most one space or a line's indent.
    pub(crate) fn advance(&mut self) {
        let at = self.end;
        (self.previous_end, self.starts_line) = (at, false);
        match self.text.get(at..).and_then(<[u8]>::first_chunk::<{ SHORT + 3 }>) {
            Some([b' ', ahead @ .., _, _]) => self.read_short(at + 1, ahead),
            Some([b'\n', b' ', b' ', ahead @ ..]) => {
                (self.lines, self.starts_line) = (self.lines + 1, true);
                self.read_short(at + 3, ahead);
            }
            Some([ahead @ .., _, _, _]) => self.read_short(at, ahead),
            None => self.advance_from(at),
        }
    }

    #[inline(always)]
    fn read_short(&mut self, at: usize, ahead: &[u8; SHORT]) {
        let token = COMMON_STARTS[usize::from(ahead[0])];
        (self.token, self.start) = (token, at);
        match token {
            Token::Mark(_) => return self.end = at + 1,
            Token::End => return self.advance_from(at),
            _ => {}
        }
        for length in 1..SHORT {
            if !is_name_byte(ahead[length]) {
                let is_bare_sigil = length == 1 && !is_name_byte(ahead[0]);
                if is_bare_sigil || matches!(ahead[length], b':' | b'+') {
                    break;
                }
                return self.end = at + length;
            }
        }
        self.advance_from(at);
    }

    #[inline(never)]
    fn advance_from(&mut self, mut at: usize) {
        let first = loop {
            match self.text.get(at) {
                // LLVM pads a label to 50 columns before its comment.
                Some(b' ') if self.text[at..].starts_with(&[b' '; 8]) => at += 8,
                Some(b' ' | b'\t' | b'\r') => at += 1,
                Some(b'\n') => (at, self.lines, self.starts_line) = (at + 1, self.lines + 1, true),
                Some(b';') => at = self.inert_end(at),
                Some(b'/') if self.text.get(at + 1) == Some(&b'*') => at = self.inert_end(at),
                Some(&byte) => break byte,
                None => return (self.token, self.start, self.end) = (Token::End, at, at),
            }
        };
        self.start = at;
        (self.token, self.end) = match first {
            b'%' => self.sigil(Token::Local, true),
            b'@' => self.sigil(Token::Global, true),
            b'!' => self.sigil(Token::Metadata, false),
            b'#' => self.sigil(Token::Hash, false),
            b'0'..=b'9' | b'-' | b'+' => self.or_label(Token::Number, self.number_end(at + 1)),
            _ if is_name_byte(first) => self.or_label(Token::Word, self.name_end(at + 1)),
            b'"' => {
                let end = self.inert_end(at);
                self.or_label(Token::String, end)
            }
            _ => (Token::Mark(first), at + 1),
        };
    }

    #[inline]
    fn name_end(&self, mut at: usize) -> usize {
        while self.text.get(at).is_some_and(|&byte| is_name_byte(byte)) {
            at += 1;
        }
        at
    }

    #[inline]
    fn number_end(&self, at: usize) -> usize {
        let end = self.name_end(at);
        if self.text.get(end) == Some(&b'+') { self.name_end(end + 1) } else { end }
    }

    #[inline(never)]
    fn inert_end(&mut self, at: usize) -> usize {
        let end = skip_inert(self.text, at).unwrap_or(self.text.len());
        if self.text[at] != b';' {
            self.lines += memchr_iter(b'\n', &self.text[at..end]).count() as u32;
        }
        end
    }

    #[inline]
    fn sigil(&mut self, token: Token, may_be_quoted: bool) -> (Token, usize) {
        let name = self.start + 1;
        match self.name_end(name) {
            end if end > name => (token, end),
            _ if may_be_quoted && self.text.get(name) == Some(&b'"') => {
                (token, self.inert_end(name))
            }
            _ => (Token::Mark(self.text[self.start]), name),
        }
    }

    #[inline]
    fn or_label(&self, token: Token, end: usize) -> (Token, usize) {
        if self.text.get(end) == Some(&b':') { (Token::Label, end + 1) } else { (token, end) }
    }

    /// A lexer that stands on the next token.
    pub(crate) fn peek(&self) -> Self {
        let mut next = self.clone();
        next.advance();
        next
    }

    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// From `start` to the end of the last token that was passed.
    #[inline]
    pub(crate) fn since(&self, start: usize) -> Range<usize> {
        start..self.previous_end.max(start)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        &self.text[self.start..self.end]
    }

    /// The token without its sigil or colon. Quotes stay.
    #[inline(always)]
    pub(crate) fn name(&self) -> &'a [u8] {
        match self.token {
            Token::Label => &self.text[self.start..self.end - 1],
            Token::Local | Token::Global | Token::Metadata | Token::Hash => &self.bytes()[1..],
            _ => self.bytes(),
        }
    }

    /// The token if it is a word, and otherwise nothing.
    #[inline]
    pub(crate) fn word(&self) -> &'a [u8] {
        if self.token == Token::Word { self.bytes() } else { &[] }
    }

    /// Passes the token and returns it.
    #[inline]
    pub(crate) fn take(&mut self) -> &'a [u8] {
        let bytes = self.bytes();
        self.advance();
        bytes
    }

    #[inline]
    pub(crate) fn at(&self, mark: u8) -> bool {
        matches!(self.token, Token::Mark(found) if found == mark)
    }

    #[inline]
    pub(crate) fn eat(&mut self, mark: u8) -> bool {
        let found = self.at(mark);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.word() == word.as_bytes();
        if found {
            self.advance();
        }
        found
    }

    /// Passes the token, and the `=` after it.
    #[inline]
    pub(crate) fn pass_assignee(&mut self) -> Result<()> {
        let is_usual = self.text[self.end..].starts_with(b" =");
        self.end += 2 * usize::from(is_usual);
        self.advance();
        if is_usual { Ok(()) } else { self.expect(b'=') }
    }

    #[inline]
    pub(crate) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&quote(&[mark]))) }
    }

    #[inline]
    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&quote(word.as_bytes()))) }
    }

    pub(crate) fn expect_token(&mut self, token: Token, what: &str) -> Result<&'a [u8]> {
        if self.token == token { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    #[inline]
    pub(crate) fn unsigned(&mut self) -> Result<u64> {
        let number = decimal(self.bytes()).ok_or_else(|| self.expected("an unsigned number"))?;
        self.advance();
        Ok(number)
    }

    /// Passes the comma before an item of a list, or else the list's closing mark.
    #[inline]
    pub(crate) fn next_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{}`", char::from(close))))
        }
    }

    #[inline]
    pub(crate) fn opens_group(&self) -> bool {
        matches!(self.token, Token::Mark(b'(' | b'[' | b'{' | b'<'))
    }

    /// Passes one token, or a whole group if the token is an opening bracket.
    pub(crate) fn skip(&mut self) -> Result<()> {
        self.skip_with(|_| Ok(()))
    }

    /// Like [`Self::skip`], and shows each token to `visit`.
    pub(crate) fn skip_with(&mut self, mut visit: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        let mut depth = 0usize;
        loop {
            match self.token {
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
    pub(crate) fn expected(&self, what: &str) -> Error {
        if self.token == Token::End {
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
