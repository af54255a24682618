//! What a value holds while a function runs.

use std::fmt;
use std::sync::Arc;

use super::memory::ObjectId;
use crate::{Int, Type};

/// A set with more members than this is sampled.
pub(super) const MAX_EXACT: usize = 16;
/// How many members stand for a sampled set.
pub(super) const SAMPLES: usize = 8;

/// What a value holds while a function runs.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Datum {
    /// An integer.
    Int(Int),
    /// A pointer.
    Ptr(Pointer),
    /// The bits of a value of an opaque type, such as a float.
    Opaque(u128),
    /// Any value of the type, and perhaps another at each use.
    Undef,
    /// Computed from undef: any of these values, and perhaps another at each use.
    OneOf(Arc<Candidates>),
    /// Poison, or something computed from undef that may be poison.
    Poison,
}

/// An address, and the object from whose own address it was derived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub(super) address: u64,
    pub(super) object: Option<ObjectId>,
}

impl Pointer {
    /// The pointer to address zero and no object.
    pub const NULL: Self = Self { address: 0, object: None };

    /// The address.
    #[inline]
    pub fn address(self) -> u64 {
        self.address
    }

    /// The object that it was derived from.
    #[doc(hidden)]
    pub fn object(self) -> Option<ObjectId> {
        self.object
    }

    /// The pointer `bytes` further on, derived from the same object.
    #[inline]
    pub fn offset(self, bytes: i64) -> Self {
        Self { address: self.address.wrapping_add_signed(bytes), ..self }
    }

    /// The pointer as a value of type `ty`: itself, or its address for an integer type.
    pub fn to_datum(self, ty: Type) -> Datum {
        match ty {
            Type::Int(bits) => Datum::int(bits, self.address.into()),
            _ => Datum::Ptr(self),
        }
    }

    fn is_on_stack(self) -> bool {
        self.object.is_some_and(ObjectId::is_on_stack)
    }
}

/// The values that something computed from undef may take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidates {
    values: Vec<Datum>,
    complete: bool,
}

impl Candidates {
    /// Distinct integers, pointers or opaque values; at least one.
    pub fn values(&self) -> &[Datum] {
        &self.values
    }

    /// Whether these are all the values, and not a sample of them.
    pub fn is_complete(&self) -> bool {
        self.complete
    }
}

impl Datum {
    /// The integer of this width and value, modulo 2^`bits`.
    #[inline]
    pub fn int(bits: u32, value: i128) -> Self {
        Self::Int(Int::signed(bits, value))
    }

    /// The integer, if this is one.
    #[inline]
    pub fn as_int(&self) -> Option<&Int> {
        match self {
            Self::Int(int) => Some(int),
            _ => None,
        }
    }

    /// The pointer, if this is one.
    #[inline]
    pub fn as_pointer(&self) -> Option<Pointer> {
        match *self {
            Self::Ptr(pointer) => Some(pointer),
            _ => None,
        }
    }

    /// Whether this is neither poison nor dependent on undef.
    #[inline]
    pub fn is_well_defined(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Ptr(_) | Self::Opaque(_))
    }

    /// Whether a rewrite may yield this where the original yields `original`: all that this may
    /// be, the original may be too.
    ///
    /// What cannot be told is allowed: a sampled set may have any member, and pointers into the
    /// stack are alike, since a rewrite may move its objects.
    pub fn refines(&self, original: &Self) -> bool {
        match (self, original) {
            (_, Self::Poison) => true,
            (_, Self::OneOf(set)) if !set.complete => true,
            (Self::Poison, _) => false,
            (_, Self::Undef) => true,
            (Self::OneOf(set), _) => set.values.iter().all(|value| value.refines(original)),
            (_, Self::OneOf(set)) => set.values.iter().any(|value| self.refines(value)),
            (Self::Ptr(a), Self::Ptr(b)) if a.is_on_stack() && b.is_on_stack() => true,
            _ => self == original,
        }
    }

    /// Whether a value of this type can hold the datum.
    pub(super) fn fits(&self, ty: Type) -> bool {
        match (self, ty) {
            (Self::Int(int), Type::Int(bits)) => int.bits() == bits,
            (Self::Ptr(_), Type::Ptr { .. }) | (Self::Opaque(_), Type::Opaque(_)) => true,
            (Self::OneOf(set), _) => set.values[0].fits(ty),
            _ => matches!(self, Self::Undef | Self::Poison),
        }
    }

    /// The well-defined datum of type `ty` that has the low bits of `bits`, and no provenance.
    pub(super) fn from_bits(ty: Type, bits: i128) -> Self {
        match ty {
            Type::Int(width) => Self::int(width, bits),
            Type::Ptr { bits: width, .. } => {
                Self::Ptr(Pointer { address: bits as u64 & low_bits(width.into()), object: None })
            }
            Type::Opaque(_) => Self::Opaque(bits as u128),
        }
    }

    /// The datum that may be whatever any of `members` may be, and more unless `complete`.
    pub(super) fn union(ty: Type, members: Vec<Self>, mut complete: bool) -> Self {
        if let Some(worst) = [Self::Poison, Self::Undef].into_iter().find(|d| members.contains(d)) {
            return worst;
        }
        let mut values = Vec::new();
        for member in members {
            let parts = match &member {
                Self::OneOf(set) => {
                    complete &= set.complete;
                    &set.values[..]
                }
                _ => std::slice::from_ref(&member),
            };
            for part in parts {
                if values.len() <= MAX_EXACT && !values.contains(part) {
                    values.push(part.clone());
                }
            }
        }
        if matches!(ty, Type::Int(bits @ ..=4) if values.len() == 1 << bits) {
            return Self::Undef;
        }
        complete &= values.len() <= MAX_EXACT;
        if complete && values.len() == 1 {
            return values.remove(0);
        }
        values.truncate(if complete { MAX_EXACT } else { SAMPLES });
        Self::OneOf(Arc::new(Candidates { values, complete }))
    }
}

/// The mask of an address of this width.
#[inline]
pub(super) fn low_bits(bits: u32) -> u64 {
    u64::MAX.unbounded_shr(64u32.saturating_sub(bits))
}

impl From<Int> for Datum {
    fn from(int: Int) -> Self {
        Self::Int(int)
    }
}

impl From<bool> for Datum {
    fn from(truth: bool) -> Self {
        Self::Int(truth.into())
    }
}

impl From<Pointer> for Datum {
    fn from(pointer: Pointer) -> Self {
        Self::Ptr(pointer)
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => int.fmt(f),
            Self::Ptr(Pointer::NULL) => f.write_str("null"),
            Self::Ptr(pointer) => write!(f, "ptr {:#x}", pointer.address),
            Self::Opaque(bits) => write!(f, "bits {bits:#x}"),
            Self::Undef => f.write_str("undef"),
            Self::Poison => f.write_str("poison"),
            Self::OneOf(set) => {
                let values: Vec<_> = set.values.iter().map(Self::to_string).collect();
                let more = if set.complete { "" } else { ", ..." };
                write!(f, "any of {{{}{more}}}", values.join(", "))
            }
        }
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int:?}"),
            _ => write!(f, "{self}"),
        }
    }
}
