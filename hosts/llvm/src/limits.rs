//! The limits on input, on the work spent on it, and on output. All are far above what compilers emit.
//!
//! docs/llvm.md lists those that a user can meet.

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
/// No run has more memory than this, so the interpreter gets no larger initialiser.
pub(crate) const GLOBAL_BYTES: u64 = 64 << 20;
/// A data layout with more parts is malformed. Real ones have a dozen, and are searched linearly.
pub(crate) const LAYOUT_PARTS: usize = 256;
/// How many types a `!tbaa` tag may lead through. One with more, or with a cycle, says nothing.
pub(crate) const TYPE_PATH: usize = 64;
/// How far into a line a stray character is looked for that would hide the definition of a node.
pub(crate) const STRAY_REACH: usize = 24;
/// A message cuts off a longer piece of the input.
pub(crate) const QUOTED_BYTES: usize = 60;
/// A longer name becomes a number. LLVM refuses more than 1,024 bytes, and a suffix needs room.
pub(crate) const NAME_BYTES: usize = 1000;
/// A larger scale is multiplied out, so that no array type is too large for LLVM.
pub(crate) const STRIDE_BYTES: i64 = 1 << 31;
/// How many indices a new `getelementptr` gets, and how many such are tried for one more.
pub(crate) const ADDRESS_INDICES: usize = 16;

/// The typedefs and qualifiers that are followed to a type. Bad metadata may form a cycle.
pub(crate) const TYPE_ALIASES: usize = 64;
/// The inlined calls that are followed from a location, for the same reason.
pub(crate) const INLINED_CALLS: usize = 256;

/// The bytes at the end of a global variable in which its `!dbg` is looked for.
pub(crate) const GLOBAL_ATTACHMENTS: usize = 256;
