//! What is wrong with the input, where, and what to do about it.

use std::ops::Range;

use crate::text::BYTE_ORDER_MARK;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A fault in LLVM text, or a rewrite that LLVM cannot express.
///
/// It prints as `line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {}", .0.line, .0.column, .0.cause)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    span: Range<usize>,
    line: usize,
    column: usize,
    cause: String,
    remedy: &'static str,
}

impl Error {
    /// An error that knows its bytes. It is [located](Self::locate) before it leaves the crate.
    #[cold]
    pub(crate) fn new(span: Range<usize>, cause: impl Into<String>, remedy: &'static str) -> Self {
        Self(Box::new(Details { span, line: 0, column: 0, cause: cause.into(), remedy }))
    }

    pub(crate) fn locate(mut self, text: &[u8]) -> Self {
        let before = &text[..self.0.span.start];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = &before[line_start..];
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        self.0.line = memchr::memchr_iter(b'\n', before).count() + 1;
        self.0.column = String::from_utf8_lossy(line).chars().count() + 1;
        if memchr::memmem::find(&text[self.span()], "\u{a0}".as_bytes()).is_some() {
            self.0.remedy = "replace the no-break spaces (U+00A0) with plain ones";
        }
        self
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The column, in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.0.column
    }

    /// The bytes of the input that are at fault. The range may be empty.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        self.0.remedy
    }
}

/// A piece of the input, shortened and made safe for a terminal, in backquotes.
pub(crate) fn quote(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    let shown: String =
        shown.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{shown}{}`", if text.len() > LONGEST { "..." } else { "" })
}
