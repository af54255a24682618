//! The sizes of types and the offsets of their members.

use super::{KEYWORD_TYPES, Shape, Ty, Types};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    /// The bytes that a load or store touches.
    pub(crate) stored: u64,
    /// The distance between the elements of an array.
    pub(crate) stride: u64,
    pub(crate) align: u64,
}

impl Size {
    /// LLVM counts sizes in bits, in 64 bits. A larger type has no size here.
    #[inline]
    fn new(stored: u64, align: u64) -> Option<Self> {
        // A scalar is mostly as large as its alignment, which spares a division.
        let stride =
            if stored == align { stored } else { stored.checked_next_multiple_of(align)? };
        (stride < 1 << 61).then_some(Self { stored, stride, align })
    }
}

impl Types<'_> {
    /// The type's size, if it has one that is fixed.
    #[inline(always)]
    pub(crate) fn size(&self, ty: Ty) -> Option<Size> {
        let (bits, align) = match ty {
            Ty::Compound(index) => return self.entry(index).size,
            Ty::Int(bits) => (bits.into(), self.layout.int_align(bits)),
            Ty::Ptr(space) => {
                let pointer = self.layout.pointer(space);
                (pointer.bits.into(), pointer.align)
            }
            Ty::Keyword(_) => {
                let bits = self.bits(ty)?;
                (bits, self.layout.natural_align(b'f', bits))
            }
        };
        Size::new(bits.div_ceil(8), align)
    }

    /// The width of an integer, a pointer or a float.
    #[inline]
    pub(crate) fn bits(&self, ty: Ty) -> Option<u64> {
        match ty {
            Ty::Int(bits) => Some(bits.into()),
            Ty::Keyword(index) => Some(KEYWORD_TYPES[index as usize].1).filter(|&bits| bits > 0),
            _ => Some(self.layout.pointer(self.space(ty)?).bits.into()),
        }
    }

    /// How many bytes into an aggregate its member lies, modulo 2^64.
    pub(crate) fn member_offset(&self, ty: Ty, index: i64) -> Option<i64> {
        let Ty::Compound(position) = ty else { return None };
        let entry = self.entry(position);
        let stride = match entry.shape {
            Shape::Struct { .. } => return Some(*entry.offsets.get(index as usize)? as i64),
            Shape::Array { element, .. } => self.size(element)?.stride,
            // The lanes of a vector have no padding between them.
            Shape::Vector { element, .. } => {
                let stride = self.size(element)?.stride;
                if self.bits(element)? != stride * 8 {
                    return None;
                }
                stride
            }
            _ => return None,
        };
        Some(index.wrapping_mul(stride as i64))
    }

    /// The size and field offsets of a type whose members have been measured.
    pub(super) fn measure(&self, shape: &Shape<'_>) -> (Option<Size>, Vec<u64>) {
        let mut offsets = Vec::new();
        let size = match *shape {
            Shape::Pointer { space, .. } => self.size(Ty::Ptr(space)),
            Shape::Array { length, element } => self
                .size(element)
                .and_then(|size| Size::new(size.stride.checked_mul(length)?, size.align)),
            Shape::Vector { length, scalable: false, element } => {
                self.bits(element).and_then(|bits| bits.checked_mul(length)).and_then(|bits| {
                    Size::new(bits.div_ceil(8), self.layout.natural_align(b'v', bits))
                })
            }
            Shape::Struct { packed, ref fields, .. } => self.place(fields, packed, &mut offsets),
            _ => None,
        };
        (size, if size.is_some() { offsets } else { Vec::new() })
    }

    fn place(&self, fields: &[Ty], packed: bool, offsets: &mut Vec<u64>) -> Option<Size> {
        let (mut end, mut align) = (0u64, 1);
        for &field in fields {
            let size = self.size(field)?;
            if !packed {
                end = end.checked_next_multiple_of(size.align)?;
                align = align.max(size.align);
            }
            offsets.push(end);
            end = end.checked_add(size.stride)?;
        }
        let least = if packed { 1 } else { self.layout.aggregate_align };
        Size::new(end.checked_next_multiple_of(align)?, align.max(least))
    }

    /// Measures the module's types again, members first, since a struct may be named before it is
    /// defined. One that contains itself stays without a size.
    pub(super) fn measure_all(&mut self) {
        let mut seen = vec![false; self.entries.len()];
        let mut stack: Vec<_> = (0..seen.len()).map(|index| (index, false)).collect();
        while let Some((index, members_are_done)) = stack.pop() {
            if members_are_done {
                let measured = self.measure(&self.entries[index].shape);
                (self.entries[index].size, self.entries[index].offsets) = measured;
            } else if !std::mem::replace(&mut seen[index], true) {
                stack.push((index, true));
                let members = match &self.entries[index].shape {
                    Shape::Array { element, .. } => std::slice::from_ref(element),
                    Shape::Struct { fields, .. } => fields,
                    _ => &[],
                };
                stack.extend(members.iter().filter_map(|member| match *member {
                    Ty::Compound(member) => Some((member as usize, false)),
                    _ => None,
                }));
            }
        }
    }
}
