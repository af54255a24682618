//! Why a module cannot be read, or a function written.

/// Why a module or a function cannot be read or written. It prints as `word offset: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("word {offset}: {message}")]
pub struct Error {
    offset: usize,
    kind: ErrorKind,
    message: String,
}

/// What sort of fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is no valid SPIR-V.
    Malformed,
    /// The input may be valid, but is past a limit or uses an instruction of unknown layout. A
    /// function that is refused for this reason can still be copied.
    Unsupported,
    /// A definition, a source or a function was given to a module that it did not come from.
    Foreign,
    /// The function to write does not [verify](chrec_ir::verify).
    InvalidFunction,
    /// The function's control flow is no longer structured, or it does what the module's version,
    /// capabilities or addressing model do not allow.
    Inexpressible,
    /// An id is not the label of a reachable loop header of the function.
    NoLoop,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, offset: usize, message: impl Into<String>) -> Self {
        Self { offset, kind, message: message.into() }
    }

    pub(crate) fn malformed(offset: usize, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, offset, message)
    }

    pub(crate) fn unsupported(offset: usize, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, offset, message)
    }

    /// Where the fault is, in 32-bit words from the start of the module. For a function that cannot
    /// be written, it is where the original starts.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What sort of fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// Why a rewritten function has no valid form. The writer adds the place, and makes an [`Error`].
#[derive(Debug)]
pub(crate) struct WriteError(pub(crate) String);

impl WriteError {
    #[cold]
    pub(crate) fn inexpressible(what: impl Into<String>) -> Self {
        Self(format!("the module cannot express {}", what.into()))
    }
}
