//! The limits on input, all far above what compilers emit.

/// Offsets into the text are 32 bits wide, and so are the ids of what it defines.
pub(crate) const MODULE_BYTES: usize = 1 << 31;
/// A module up to this size is checked in full when it is parsed.
pub(crate) const CHECKED_BYTES: usize = 256 << 10;
/// How deep types and constants may nest. Their parsers recurse.
pub(crate) const NESTING: usize = 128;
/// LLVM's own limit on the width of an integer.
pub(crate) const INT_BITS: u32 = 1 << 23;
/// Wider integers are opaque to the engine.
pub(crate) const MODELLED_INT_BITS: u32 = 4096;
/// Reading a literal takes quadratic time. The widest modelled integer has 1,234 digits.
pub(crate) const LITERAL_DIGITS: usize = 2000;
/// The engine does not see the contents of a larger constant.
pub(crate) const CONTENTS_BYTES: u64 = 64 << 10;
