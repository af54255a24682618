//! Why a function cannot be read or written.

/// Why a function cannot be imported or exported. Cranelift's function is then unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The function has no blocks.
    #[error("the function has no body")]
    NoBody,
    /// The function and its ids come from different imports.
    #[error("the ids are those of another function")]
    Foreign,
    /// Cranelift has no way to say, or to compile, this instruction.
    #[error("cannot write `{inst}` as Cranelift IR: {reason}")]
    Unsupported {
        /// The instruction, in chrec's notation.
        inst: String,
        /// What is in the way.
        reason: &'static str,
    },
}

/// What is wrong with the text of a `.clif` file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
#[non_exhaustive]
pub struct ReadError {
    /// The line, counted from 1. Cranelift's reader tells no column.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}
