//! Appends pieces of text to a buffer of bytes, which need not be UTF-8.

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Something that can be appended: bytes, a string, a number, or a tuple of them.
pub(crate) trait Piece {
    fn append_to(self, out: &mut Vec<u8>);
}

pub(crate) trait Text {
    fn put(&mut self, piece: impl Piece);
}

impl Text for Vec<u8> {
    #[inline]
    fn put(&mut self, piece: impl Piece) {
        piece.append_to(self);
    }
}

impl Piece for &[u8] {
    #[inline]
    fn append_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Piece for &str {
    #[inline]
    fn append_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Piece for $number {
            #[inline]
            fn append_to(self, out: &mut Vec<u8>) {
                out.put(itoa::Buffer::new().format(self));
            }
        }
    )*};
}
numbers!(u32, u64, usize, i64, i128);

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Piece),*> Piece for ($($part,)*) {
            #[inline]
            fn append_to(self, out: &mut Vec<u8>) {
                $(self.$index.append_to(out);)*
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
