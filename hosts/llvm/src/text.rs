//! Appends pieces of text to a buffer of bytes, which need not be UTF-8.

use crate::span::Span;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Something that can be appended: bytes, a string, a number, or a tuple of them.
pub(crate) trait Piece {
    fn append_to(self, out: &mut Vec<u8>);
}

pub(crate) trait Text {
    fn put(&mut self, piece: impl Piece);
}

impl Text for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, piece: impl Piece) {
        piece.append_to(self);
    }
}

impl Piece for &[u8] {
    #[inline(always)]
    fn append_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Piece for &str {
    #[inline(always)]
    fn append_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
    }
}

/// A short range of some bytes. A copy of a fixed size is made and cut back, which takes a few
/// moves where the exact size would take a call and a guess at its branches.
pub(crate) struct Short<'t, const N: usize>(pub(crate) &'t [u8], pub(crate) Span);

impl<const N: usize> Piece for Short<'_, N> {
    #[inline(always)]
    fn append_to(self, out: &mut Vec<u8>) {
        let Self(text, span) = self;
        let (start, length) = (span.start as usize, (span.end - span.start) as usize);
        match text.get(start..start + N) {
            Some(chunk) if length <= N => {
                out.extend_from_slice(chunk);
                out.truncate(out.len() - N + length);
            }
            _ => append_long(out, text, span),
        }
    }
}

#[inline(never)]
fn append_long(out: &mut Vec<u8>, text: &[u8], span: Span) {
    out.extend_from_slice(&text[span.range()]);
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Piece for $number {
            fn append_to(self, out: &mut Vec<u8>) {
                out.put(itoa::Buffer::new().format(self));
            }
        }
    )*};
}
numbers!(u32, u64, usize, i64);

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Piece),*> Piece for ($($part,)*) {
            #[inline(always)]
            fn append_to(self, out: &mut Vec<u8>) {
                $(self.$index.append_to(out);)*
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
