//! Finds the bytes at which a skim must look closer, sixteen at a time.
//!
//! `memchr` searches for three bytes at most, and its calls are too dear for stops a line apart.

use wide::u8x16;

const LANES: usize = 16;

/// The first brace or colon, what may start a string or a comment, or what may be the `b` of `label`.
#[inline]
pub(super) fn find_delimiter_or_label(text: &[u8]) -> Option<usize> {
    find(text, |bytes, next| delimiters(bytes) | is(bytes, b':') | is(bytes, b'b') & is(next, b'e'))
}

#[inline]
pub(super) fn find_line_end(text: &[u8]) -> Option<usize> {
    find(text, |bytes, _| is(bytes, b'\n'))
}

/// The first end of a line, or start of a string or of a `;` comment.
#[inline]
pub(super) fn find_line_end_or_inert(text: &[u8]) -> Option<usize> {
    find(text, |bytes, _| is(bytes, b'\n') | is(bytes, b'"') | is(bytes, b';'))
}

pub(super) fn count_line_ends(text: &[u8]) -> u32 {
    // Each lane counts in a byte, which a run of this length cannot overflow.
    const RUN: usize = 255;
    let (chunks, rest) = text.as_chunks::<LANES>();
    let count = |run: &[[u8; LANES]]| {
        let sums = run.iter().fold(u8x16::ZERO, |sums, &chunk| sums - is(chunk.into(), b'\n'));
        sums.to_array().into_iter().map(u32::from).sum::<u32>()
    };
    chunks.chunks(RUN).map(count).sum::<u32>()
        + rest.iter().map(|&byte| u32::from(byte == b'\n')).sum::<u32>()
}

/// All ones in the lanes that have this byte.
#[inline(always)]
fn is(bytes: u8x16, wanted: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(wanted))
}

#[inline(always)]
fn delimiters(bytes: u8x16) -> u8x16 {
    is(bytes, b'{') | is(bytes, b'}') | is(bytes, b'"') | is(bytes, b';') | is(bytes, b'/')
}

/// The first byte that `stops` marks. That sees each byte and the one after it, and marks no zero.
#[inline(always)]
fn find(text: &[u8], stops: impl Fn(u8x16, u8x16) -> u8x16) -> Option<usize> {
    const STEP: usize = 2 * LANES;
    let marks = |window: &[u8; STEP + 1]| {
        let load = |at: usize| {
            u8x16::from_array(*window[at..].first_chunk().expect("it is in the window"))
        };
        let half = |at: usize| stops(load(at), load(at + 1)).to_bitmask();
        half(0) | half(LANES) << LANES
    };
    let mut rest = text;
    while let Some(window) = rest.first_chunk() {
        match marks(window) {
            0 => rest = &rest[STEP..],
            found => return Some(text.len() - rest.len() + found.trailing_zeros() as usize),
        }
    }
    let mut padded = [0; STEP + 1];
    padded[..rest.len()].copy_from_slice(rest);
    let found = marks(&padded);
    (found != 0).then(|| text.len() - rest.len() + found.trailing_zeros() as usize)
}
