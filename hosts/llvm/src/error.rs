//! What is wrong with the input, where, and what to do about it.

use std::ops::Range;

use crate::limits;
use crate::text::BYTE_ORDER_MARK;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why text cannot be read, or a function written. It prints as `line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {}", .0.line, .0.column, .0.message)]
pub struct Error(Box<Details>);

/// What sort of fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is no LLVM IR that chrec can read.
    Malformed,
    /// A definition or a function was given to a module or a source that it did not come from.
    Foreign,
    /// The function to write does not [verify](chrec_ir::verify).
    InvalidFunction,
    /// LLVM has no way to say what the function has become.
    Inexpressible,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    span: Range<usize>,
    line: u32,
    column: u32,
    message: String,
    remedy: &'static str,
}

impl Error {
    /// An error that knows its bytes. It is [located](Self::locate) before it leaves the crate.
    #[cold]
    pub(crate) fn new(
        span: Range<usize>,
        message: impl Into<String>,
        remedy: &'static str,
    ) -> Self {
        let (kind, message) = (ErrorKind::Malformed, message.into());
        Self(Box::new(Details { kind, span, line: 0, column: 0, message, remedy }))
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn locate(mut self, text: &[u8]) -> Self {
        let before = &text[..self.0.span.start];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = &before[line_start..];
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        self.0.line = memchr::memchr_iter(b'\n', before).count() as u32 + 1;
        self.0.column = String::from_utf8_lossy(line).chars().count() as u32 + 1;
        if memchr::memmem::find(&text[self.span()], "\u{a0}".as_bytes()).is_some() {
            self.0.remedy = "replace the no-break spaces (U+00A0) with plain ones";
        }
        self
    }

    /// What sort of fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        self.0.line
    }

    /// The column, in characters, counted from 1.
    pub fn column(&self) -> u32 {
        self.0.column
    }

    /// The bytes of the input that are at fault. The range may be empty.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        self.0.remedy
    }
}

/// A piece of the input, shortened and made safe for a terminal, in backquotes.
pub(crate) fn quote(text: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&text[..text.len().min(limits::QUOTED_BYTES)]);
    let shown: String =
        shown.chars().map(|c| if chrec_ir::is_unprintable(c) { '\u{fffd}' } else { c }).collect();
    format!("`{shown}{}`", if text.len() > limits::QUOTED_BYTES { "..." } else { "" })
}
