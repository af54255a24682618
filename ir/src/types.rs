//! The types of values.

use std::fmt;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Type {
    /// An integer of this many bits. Signedness belongs to operations.
    Int(u32),
    /// An address that carries the provenance of the object it was derived from.
    Ptr {
        /// The width of the address, and of offsets added to it.
        bits: u16,
        /// The address space. Null is no valid address in space 0, unless the dialect says so.
        space: u32,
    },
    /// A float, vector, aggregate or anything else that the engine only carries, by the host's id.
    Opaque(u32),
}

impl Type {
    /// The type of conditions.
    pub const BOOL: Self = Self::Int(1);
    /// An 8-bit integer.
    pub const I8: Self = Self::Int(8);
    /// A 16-bit integer.
    pub const I16: Self = Self::Int(16);
    /// A 32-bit integer.
    pub const I32: Self = Self::Int(32);
    /// A 64-bit integer.
    pub const I64: Self = Self::Int(64);
    /// A 128-bit integer.
    pub const I128: Self = Self::Int(128);
    /// A 64-bit pointer in address space 0.
    pub const PTR: Self = Self::Ptr { bits: 64, space: 0 };

    /// The width of an integer or pointer.
    #[inline]
    pub fn bits(self) -> Option<u32> {
        match self {
            Self::Int(bits) => Some(bits),
            Self::Ptr { bits, .. } => Some(bits.into()),
            Self::Opaque(_) => None,
        }
    }

    /// Whether this is an integer type.
    #[inline]
    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// Whether this is a pointer type.
    #[inline]
    pub fn is_ptr(self) -> bool {
        matches!(self, Self::Ptr { .. })
    }

    /// The type of the difference of two such values: for a pointer, the integer of its width.
    #[inline]
    pub fn offset_type(self) -> Self {
        self.bits().map_or(self, Self::Int)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Ptr { space: 0, .. } => f.write_str("ptr"),
            Self::Ptr { space, .. } => write!(f, "ptr addrspace({space})"),
            Self::Opaque(id) => write!(f, "opaque{id}"),
        }
    }
}

/// The format of a floating-point type; see [`Function::float_type`](crate::Function::float_type).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatType {
    /// IEEE 754's 16 bits.
    Half,
    /// The upper half of a [`Single`](Self::Single).
    BFloat,
    /// IEEE 754's 32 bits.
    Single,
    /// IEEE 754's 64 bits.
    Double,
    /// The 80 bits of the x87.
    Extended,
    /// IEEE 754's 128 bits.
    Quad,
    /// The sum of two [`Double`](Self::Double)s, as on PowerPC.
    DoubleDouble,
}

impl FloatType {
    /// The format of IEEE 754 that has this many bits.
    pub fn ieee(bits: u32) -> Option<Self> {
        [Self::Half, Self::Single, Self::Double, Self::Quad]
            .into_iter()
            .find(|it| it.bits() == bits)
    }

    /// The width.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::Extended => 80,
            Self::Quad | Self::DoubleDouble => 128,
        }
    }
}
