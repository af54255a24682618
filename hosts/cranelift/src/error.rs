//! Why a function cannot be read or written.

use std::fmt;

/// Why text cannot be read, or a function imported or exported. Cranelift's function is then
/// unchanged. A fault in text prints as `line N: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    line: Option<u32>,
    message: String,
}

/// What sort of fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is no Cranelift IR that chrec can read, or fails Cranelift's verifier.
    Malformed,
    /// The function has no blocks, or the file has no function at that position.
    NoBody,
    /// The function, its source and Cranelift's function do not belong together, or the last has
    /// changed since the import.
    Foreign,
    /// The function to export does not [verify](chrec_ir::verify).
    InvalidFunction,
    /// Cranelift has no way to say, or to compile, what the function has become.
    Inexpressible,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, line: None, message: message.into() }
    }

    #[cfg(feature = "clif")]
    pub(crate) fn malformed(line: usize, message: impl Into<String>) -> Self {
        let line = u32::try_from(line.max(1)).unwrap_or(u32::MAX);
        Self { line: Some(line), ..Self::new(ErrorKind::Malformed, message) }
    }

    pub(crate) fn no_body() -> Self {
        Self::new(ErrorKind::NoBody, "the function has no body")
    }

    /// What sort of fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of a fault in text, counted from 1. Cranelift's reader tells no column.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
