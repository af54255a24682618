//! Addresses, accesses and the objects that they refer to.

use std::fmt::Debug;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Origin, Routine};

/// The constants of an [`Opcode::PtrAdd`](crate::Opcode::PtrAdd), whose result is
/// `base + offset + Σ scale·index`, in bytes.
///
/// Each index is first sign-extended or truncated to the pointer's width.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Addressing {
    offset: i64,
    scales: SmallVec<[i64; 2]>,
}

impl Addressing {
    /// A constant offset, and one scale for each index operand.
    pub fn new(offset: i64, scales: impl IntoIterator<Item = i64>) -> Self {
        Self { offset, scales: scales.into_iter().collect() }
    }

    /// The constant offset.
    #[inline]
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The scales of operands 1 and up.
    #[inline]
    pub fn scales(&self) -> &[i64] {
        &self.scales
    }
}

/// The extent of a load, a store or a stack slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The number of bytes, unless it is known only at run time.
    pub size: Option<u64>,
    /// The address is a multiple of this, or else the behaviour is undefined.
    pub align: u64,
    /// The access's class under the function's [`AliasRules`].
    pub tag: Option<AliasTag>,
    /// The memory read holds the same value wherever in the function it can be read.
    pub immutable: bool,
}

impl Access {
    /// An access of `size` bytes about which nothing else is known.
    pub fn of_size(size: u64) -> Self {
        Self { size: Some(size), ..Self::default() }
    }
}

impl Default for Access {
    fn default() -> Self {
        Self { size: None, align: 1, tag: None, immutable: false }
    }
}

/// A host's id for a class of accesses: a type, a set of alias scopes, a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasTag(pub u32);

/// A host's id for what an [`Opcode::DeclareScope`](crate::Opcode::DeclareScope) declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasScope(pub u32);

/// A host's knowledge of which classes of accesses never overlap.
pub trait AliasRules: Debug + Send + Sync {
    /// Whether accesses with these tags never touch the same byte.
    ///
    /// The scopes in `renewed` may have been declared anew between the two accesses, so they
    /// prove nothing.
    fn are_disjoint(&self, a: AliasTag, b: AliasTag, renewed: &[AliasScope]) -> bool;

    /// Whether a load with the first tag never reads what a store with the second has written.
    ///
    /// That is all that the types of C show. It does not make the two disjoint: the store may come
    /// later, and give the memory its own type.
    fn never_reads(&self, _load: AliasTag, _store: AliasTag) -> bool {
        false
    }
}

/// What a [`Symbol`](crate::Symbol) stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SymbolData {
    /// The name to print, with its sigil.
    pub name: String,
    /// The host's id for it.
    pub origin: Option<Origin>,
    /// The object at whose start it points, if that is distinct from every other symbol's.
    pub object: Option<Object>,
    /// It may be, or hold, poison or undef.
    pub may_be_undefined: bool,
    /// It is a function whose meaning the engine knows.
    pub routine: Option<Routine>,
    /// It is a scalar float, whose value as an `f64` has these bits.
    pub float: Option<u64>,
}

/// A global variable or a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// How many bytes from its start can always be read.
    pub size: u64,
    /// It has no further bytes, so an access beyond them is undefined behaviour.
    pub is_sized: bool,
    /// Its address is a multiple of this; 0 if unknown.
    pub align: u64,
    /// Nothing writes to it.
    pub constant: bool,
    /// Its bytes, if it is constant and they are known.
    pub contents: Option<Arc<[u8]>>,
}
