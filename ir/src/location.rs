//! Places in source code.

use std::fmt;

/// A place in the program from which the IR was compiled. It prints as `file:line:column`, with
/// control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's name, as the compiler was given it.
    pub file: String,
    /// The directory that a relative name starts from; empty if it is not known. It is not printed.
    pub directory: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1; 0 if it is not known.
    pub column: u32,
}

impl Location {
    /// The place with these parts.
    pub fn new(file: String, line: u32, column: u32) -> Self {
        Self { file, directory: String::new(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", crate::printable(&self.file), self.line)?;
        if self.column == 0 { Ok(()) } else { write!(f, ":{}", self.column) }
    }
}
