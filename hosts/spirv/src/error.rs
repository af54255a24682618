//! Why a module cannot be read, or a function written.

/// Why a module or a function cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("word {offset}: {message}")]
pub struct Error {
    offset: usize,
    kind: ErrorKind,
    message: String,
}

/// Whether an [`Error`] is the input's fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is no valid SPIR-V.
    Malformed,
    /// The input may be valid, but is past a limit or uses an instruction of unknown layout. A
    /// function that is refused for this reason can still be copied.
    Unsupported,
    /// The definition is not one of this module's.
    Foreign,
}

impl Error {
    #[cold]
    pub(crate) fn malformed(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, kind: ErrorKind::Malformed, message: message.into() }
    }

    #[cold]
    pub(crate) fn unsupported(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, kind: ErrorKind::Unsupported, message: message.into() }
    }

    #[cold]
    pub(crate) fn foreign() -> Self {
        Self {
            offset: 0,
            kind: ErrorKind::Foreign,
            message: "the definition is another module's".into(),
        }
    }

    /// Where the fault is, in 32-bit words from the start of the module.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether it is the input's fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// Why a rewritten function has no valid form in SPIR-V. Its original stays in the module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The control flow is no longer structured.
    #[error("the control flow would not be structured: block {block} {reason}")]
    Structure {
        /// The block at fault, as messages show it.
        block: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The module's version, capabilities or addressing model do not allow this.
    #[error("the module cannot express {0}")]
    Inexpressible(String),
    /// The function, its source and the module do not belong together.
    #[error("the function was not imported from this module with this source")]
    Foreign,
}

impl WriteError {
    #[cold]
    pub(crate) fn inexpressible(what: impl Into<String>) -> Self {
        Self::Inexpressible(what.into())
    }
}
