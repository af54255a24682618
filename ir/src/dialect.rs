//! What a host allows, and what its language assumes.

use crate::{Calls, Type};

/// What a host allows in a function, and what its language assumes. Passes ask this, and never
/// ask which host they serve.
///
/// The default is LLVM's on a little-endian 64-bit machine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialect {
    /// Phis and selects may yield pointers, and pointers may be compared and offset by bytes.
    pub pointer_arithmetic: bool,
    /// The address spaces whose pointers may not be turned into integers.
    pub non_integral_spaces: Vec<u32>,
    /// The address spaces whose memory no other thread can reach, nor a pointer of another space.
    pub private_spaces: Vec<u32>,
    /// Control flow must keep the shape of its structured constructs.
    pub structured: bool,
    /// The calls that a pass may add.
    pub calls: Calls,
    /// The host itself tells a debugger of each store into a variable that a pass delays.
    pub describes_stores: bool,
    /// Parameters, loads and calls may yield poison or undef unless promised otherwise.
    pub has_poison: bool,
    /// Every loop ends or has an effect, or else its behaviour is undefined.
    pub must_progress: bool,
    /// The function is promised to return, so every loop in it ends.
    pub will_return: bool,
    /// A call may return a second time, as `setjmp` does, so code may run again after later code.
    pub returns_twice: bool,
    /// A sanitizer watches the accesses, and would report a load that the source does not make.
    pub sanitized: bool,
    /// The function's author has opted out of optimisation, so chrec's optimising passes skip it.
    pub opted_out: bool,
    /// An object may lie at address zero.
    pub null_is_valid: bool,
    /// An access that may trap, at a base plus a 32-bit index plus a constant, does trap or stays in its
    /// sandbox as long as the constant and its size add up to no more than this. Passes may make
    /// constants so large.
    pub guard_size: u64,
    /// So many bytes from address zero on are never mapped. Passes may add less to what a Spectre guard yields.
    pub null_guard_size: u64,
    /// The most significant byte comes first in memory.
    pub big_endian: bool,
    /// The integer widths that the host can write, besides 1; `None` if it can write any.
    pub int_widths: Option<Vec<u32>>,
    /// The integer widths that the machine's registers hold.
    pub native_widths: Vec<u32>,
}

impl Dialect {
    /// Whether the host can write integers of this width.
    pub fn has_width(&self, bits: u32) -> bool {
        bits == 1 || self.int_widths.as_ref().is_none_or(|widths| widths.contains(&bits))
    }

    /// Whether this is a type of pointers that may not be turned into integers.
    pub fn hides_address(&self, ty: Type) -> bool {
        let Type::Ptr { space, .. } = ty else { return false };
        !self.pointer_arithmetic || self.non_integral_spaces.contains(&space)
    }
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            pointer_arithmetic: true,
            non_integral_spaces: Vec::new(),
            private_spaces: Vec::new(),
            structured: false,
            calls: Calls::ALL,
            describes_stores: false,
            has_poison: true,
            must_progress: false,
            will_return: false,
            returns_twice: false,
            sanitized: false,
            opted_out: false,
            null_is_valid: false,
            guard_size: 0,
            null_guard_size: 0,
            big_endian: false,
            int_widths: None,
            native_widths: vec![8, 16, 32, 64],
        }
    }
}
