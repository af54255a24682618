//! LLVM's types, interned, and how the engine sees them.

mod size;
mod syntax;

use std::sync::Arc;

use chrec_ir::{FloatType, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use size::Size;
pub(crate) use syntax::{address_space, starts_type, too_deep};

use crate::layout::DataLayout;
use crate::limits;
use crate::names::Key;

/// An LLVM type. Equal types are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Int(u32),
    /// `ptr`, in an address space.
    Ptr(u32),
    /// A position in [`KEYWORD_TYPES`].
    Keyword(u32),
    /// A position in a [`Types`] table.
    Compound(u32),
}

/// The types that are one word, with the width of the floating-point ones.
const KEYWORD_TYPES: [(&str, u64); 13] = [
    ("void", 0),
    ("token", 0),
    ("metadata", 0),
    ("label", 0),
    ("float", 32),
    ("double", 64),
    ("half", 16),
    ("bfloat", 16),
    ("x86_fp80", 80),
    ("fp128", 128),
    ("ppc_fp128", 128),
    ("x86_mmx", 0),
    ("x86_amx", 0),
];

impl Default for Ty {
    fn default() -> Self {
        Self::VOID
    }
}

impl Ty {
    pub(crate) const BOOL: Self = Self::Int(1);
    pub(crate) const VOID: Self = Self::Keyword(0);
    pub(crate) const TOKEN: Self = Self::Keyword(1);
    pub(crate) const METADATA: Self = Self::Keyword(2);
    pub(crate) const LABEL: Self = Self::Keyword(3);
    pub(crate) const FLOAT: Self = Self::Keyword(4);
    pub(crate) const DOUBLE: Self = Self::Keyword(5);
}

pub(crate) type Fields = SmallVec<[Ty; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape<'a> {
    /// A typed pointer, as in LLVM 14.
    Pointer {
        pointee: Ty,
        space: u32,
    },
    Array {
        length: u64,
        element: Ty,
    },
    Vector {
        length: u64,
        scalable: bool,
        element: Ty,
    },
    Struct {
        name: Option<&'a [u8]>,
        packed: bool,
        fields: Fields,
    },
    Function {
        result: Ty,
        params: Fields,
        variadic: bool,
    },
    /// An opaque struct or a target's type, known by its text.
    Unknown(&'a [u8]),
}

#[derive(Debug)]
struct Entry<'a> {
    shape: Shape<'a>,
    size: Option<Size>,
    /// Where the fields of a sized struct start.
    offsets: Vec<u64>,
}

/// The module's named types, or the further types that one reader has met. Readers share the
/// first and own the second, so they need no lock.
#[derive(Debug)]
pub(crate) struct Types<'a> {
    pub(crate) layout: Arc<DataLayout>,
    /// Whether the module has `ptr`. If so, `i8*` means that too, as it does to LLVM.
    pub(crate) has_ptr: bool,
    /// How the engine sees `ptr`.
    pointer: Type,
    shared: Option<&'a Types<'a>>,
    named: FxHashMap<Key<'a>, Ty>,
    entries: Vec<Entry<'a>>,
    interned: FxHashMap<Shape<'a>, Ty>,
}

/// An opaque type's id holds the variant of its [`Ty`] above this bit.
const VARIANT_SHIFT: u32 = 30;

impl<'a> Types<'a> {
    pub(crate) fn new(layout: Arc<DataLayout>, has_ptr: bool) -> Self {
        let (named, entries, interned) = Default::default();
        let mut types =
            Self { layout, has_ptr, pointer: Type::PTR, shared: None, named, entries, interned };
        types.pointer = types.model(Ty::Ptr(0));
        types
    }

    /// An empty table that extends this one.
    pub(crate) fn extend(&'a self) -> Self {
        Self { shared: Some(self), ..Self::new(self.layout.clone(), self.has_ptr) }
    }

    fn first_index(&self) -> usize {
        self.shared.map_or(0, |shared| shared.entries.len())
    }

    #[inline]
    fn entry(&self, index: u32) -> &Entry<'a> {
        let shared = self.shared.and_then(|shared| shared.entries.get(index as usize));
        shared.unwrap_or_else(|| &self.entries[index as usize - self.first_index()])
    }

    #[inline]
    pub(crate) fn shape(&self, ty: Ty) -> Option<&Shape<'a>> {
        let Ty::Compound(index) = ty else { return None };
        Some(&self.entry(index).shape)
    }

    pub(crate) fn named(&self, name: &[u8]) -> Option<Ty> {
        self.shared.unwrap_or(self).named.get(&*crate::names::key(name)).copied()
    }

    pub(crate) fn intern(&mut self, shape: Shape<'a>) -> Ty {
        let shared = || self.shared.and_then(|shared| shared.interned.get(&shape));
        if let Some(&ty) = self.interned.get(&shape).or_else(shared) {
            return ty;
        }
        let ty = self.add(shape.clone());
        self.interned.insert(shape, ty);
        ty
    }

    fn add(&mut self, shape: Shape<'a>) -> Ty {
        let (size, offsets) = self.measure(&shape);
        self.entries.push(Entry { shape, size, offsets });
        Ty::Compound((self.first_index() + self.entries.len() - 1) as u32)
    }

    /// The address space, if the type is a pointer.
    #[inline]
    pub(crate) fn space(&self, ty: Ty) -> Option<u32> {
        match (ty, self.shape(ty)) {
            (Ty::Ptr(space), _) | (_, Some(&Shape::Pointer { space, .. })) => Some(space),
            _ => None,
        }
    }

    /// The element of a vector, or else the type itself.
    #[inline]
    pub(crate) fn scalar(&self, ty: Ty) -> Ty {
        match self.shape(ty) {
            Some(&Shape::Vector { element, .. }) => element,
            _ => ty,
        }
    }

    /// `element`, in a vector if `like` is one.
    #[inline]
    pub(crate) fn with_lanes_of(&mut self, like: Ty, element: Ty) -> Ty {
        match self.shape(like) {
            Some(&Shape::Vector { length, scalable, .. }) => {
                self.intern(Shape::Vector { length, scalable, element })
            }
            _ => element,
        }
    }

    /// The type of an aggregate's member.
    pub(crate) fn member(&self, ty: Ty, index: u64) -> Option<Ty> {
        match self.shape(ty)? {
            Shape::Array { element, .. } | Shape::Vector { element, .. } => Some(*element),
            Shape::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// Whether no phi may have the type. Which of a target's types are so depends on the version.
    #[inline]
    pub(crate) fn is_like_token(&self, ty: Ty) -> bool {
        ty == Ty::TOKEN
            || matches!(self.shape(ty), Some(Shape::Unknown(text)) if text.starts_with(b"target"))
    }

    pub(crate) fn is_struct(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Some(Shape::Struct { .. }))
    }

    /// The floating-point types, as the engine sees them.
    pub(crate) fn floats(&self) -> [(Type, FloatType); 7] {
        use FloatType::*;
        // In the order of the keywords, from `float` on.
        let formats = [Single, Double, Half, BFloat, Extended, Quad, DoubleDouble];
        std::array::from_fn(|n| (self.model(Ty::Keyword(4 + n as u32)), formats[n]))
    }

    /// The type as the engine sees it.
    #[inline(always)]
    pub(crate) fn modelled(&self, ty: Ty) -> Type {
        match ty {
            Ty::Int(bits @ ..=limits::MODELLED_INT_BITS) => Type::Int(bits),
            Ty::Ptr(0) => self.pointer,
            _ => self.model(ty),
        }
    }

    /// [`Self::modelled`], for any type but an integer that the engine computes with.
    fn model(&self, ty: Ty) -> Type {
        let (variant, payload) = match ty {
            Ty::Compound(index) => (0, index),
            Ty::Keyword(index) => (1, index),
            Ty::Int(bits) => (2, bits),
            Ty::Ptr(space) => (3, space),
        };
        if let Some(space) = self.space(ty) {
            let pointer = self.layout.pointer(space);
            if pointer.bits == pointer.index_bits && pointer.bits <= 64 {
                return Type::Ptr { bits: pointer.bits as u16, space };
            }
        }
        Type::Opaque(variant << VARIANT_SHIFT | payload)
    }

    /// The inverse of [`Self::modelled`], except that a typed pointer comes back as `ptr`.
    pub(crate) fn unmodelled(&self, ty: Type) -> Option<Ty> {
        let id = match ty {
            Type::Int(bits) => return Some(Ty::Int(bits)),
            Type::Ptr { space, .. } => return Some(Ty::Ptr(space)),
            Type::Opaque(id) => id,
            _ => return None,
        };
        let payload = id & ((1 << VARIANT_SHIFT) - 1);
        let below = |count: usize| (payload as usize) < count;
        match id >> VARIANT_SHIFT {
            0 => below(self.first_index() + self.entries.len()).then_some(Ty::Compound(payload)),
            1 => below(KEYWORD_TYPES.len()).then_some(Ty::Keyword(payload)),
            2 => Some(Ty::Int(payload)),
            _ => Some(Ty::Ptr(payload)),
        }
    }
}
