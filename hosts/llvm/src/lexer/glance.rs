//! Answers from the next few bytes, where they are spaced as LLVM prints them.
//!
//! A method with `usual` in its name answers for that spacing only, so a "no" from it says nothing.
//! The others cut the token out when in doubt.

use std::hint::cold_path;
use std::ops::Range;

use memchr::memchr;

use super::{Lexer, Token, byte_set, is_name_byte};

/// A one in each byte of a word.
const ONES: u64 = u64::MAX / 0xff;

/// The bytes that are sure to start a token: they are no blanks, and start no comment.
static STARTS_TOKEN: [bool; 256] = byte_set!(b'!'..=b'.' | b'0'..=b':' | b'<'..);
/// The bytes that mostly follow a number, and are sure to end it.
static ENDS_NUMBER: [bool; 256] = byte_set!(b' ' | b',' | b'\n' | b'\r' | b')' | b']' | b'}');

impl<'a> Lexer<'a> {
    /// The bytes after the last token. Near the end of the text they are zeros, which match nothing.
    #[inline(always)]
    pub(crate) fn ahead<const N: usize>(&self) -> &'a [u8; N] {
        // No text has more than 32-bit offsets, and so the sum needs no check of its own.
        let at = self.previous_end as u32 as usize;
        self.text.get(at..at + N).and_then(<[u8]>::first_chunk).unwrap_or_else(|| {
            cold_path();
            const { &[0; N] }
        })
    }

    /// Where the token starts, and its first byte; zero at the end of the text.
    #[inline(always)]
    fn front(&self) -> (usize, u8) {
        let starts = |byte: u8| STARTS_TOKEN[usize::from(byte)];
        match *self.ahead() {
            [b' ', first, _, _] if starts(first) => (self.previous_end + 1, first),
            [b'\n', b' ', b' ', first] if starts(first) => (self.previous_end + 3, first),
            [first, ..] if starts(first) => (self.previous_end, first),
            _ => self.cut_front(),
        }
    }

    #[inline(never)]
    fn cut_front(&self) -> (usize, u8) {
        let start = self.span().start;
        (start, self.text.get(start).copied().unwrap_or(0))
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> usize {
        self.front().0
    }

    #[inline(always)]
    pub(crate) fn first_byte(&self) -> u8 {
        self.front().1
    }

    #[inline(always)]
    pub(crate) fn at(&self, mark: u8) -> bool {
        self.first_byte() == mark && (mark != b'!' || self.token() == Token::Mark(mark))
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, mark: u8) -> bool {
        // Only after an exclamation mark may the token go on.
        if mark != b'!' && (self.eat_usual(&[mark]) || self.eat_usual(&[b' ', mark])) {
            return true;
        }
        self.first_byte() == mark && self.eat_token(&[mark])
    }

    #[inline(always)]
    pub(crate) fn at_usual_word(&self, word: &str) -> bool {
        let [b' ', ahead @ ..] = self.ahead::<16>() else { return false };
        matches!(ahead.strip_prefix(word.as_bytes()), Some([b' ', ..]))
    }

    #[inline(always)]
    pub(crate) fn at_word(&self, word: &str) -> bool {
        self.at_usual_word(word)
            || self.first_byte() == word.as_bytes()[0] && self.bytes() == word.as_bytes()
    }

    #[inline(always)]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        if self.at_usual_word(word) {
            self.previous_end += 1 + word.len();
            return true;
        }
        self.first_byte() == word.as_bytes()[0] && self.eat_token(word.as_bytes())
    }

    #[inline(never)]
    fn eat_token(&mut self, token: &[u8]) -> bool {
        let found = self.bytes() == token;
        if found {
            self.advance();
        }
        found
    }

    /// Passes this very text, which ends with a mark.
    #[inline(always)]
    pub(crate) fn eat_usual<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let found = self.ahead::<16>().starts_with(text);
        if found {
            self.previous_end += N;
        }
        found
    }

    /// Passes a word between two spaces, if `meaning` knows it. That is shown any bytes at all, and
    /// may only know those that are one token.
    #[inline(always)]
    pub(crate) fn eat_usual_word<T>(
        &mut self,
        meaning: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Option<T> {
        let [b' ', ahead @ ..] = self.ahead::<17>() else { return None };
        let length = match first_space(&ahead[..8]) {
            8 => 8 + first_space(&ahead[8..]),
            length => length,
        };
        if length == ahead.len() {
            return None;
        }
        let known = meaning(&ahead[..length])?;
        self.previous_end += 1 + length;
        Some(known)
    }

    /// A token of up to seven digits after `prefix`, which has its gap and any sigil: its value and
    /// its end.
    #[inline(always)]
    pub(crate) fn usual_number<const N: usize>(&self, prefix: &[u8; N]) -> Option<(u32, usize)> {
        let digits = self.ahead::<16>().strip_prefix(prefix)?.first_chunk()?;
        let (number, length) = leading_number(digits)?;
        let next = digits[length];
        if !ENDS_NUMBER[usize::from(next)] {
            return None;
        }
        Some((number, self.previous_end + N + length))
    }

    /// The span of a name without quotes after one space, with its sigil.
    #[inline]
    pub(crate) fn usual_name(&self, sigil: u8) -> Option<Range<usize>> {
        let &[b' ', found, first] = self.ahead() else { return None };
        let start = self.previous_end + 1;
        (found == sigil && is_name_byte(first)).then(|| start..self.name_end(start + 2))
    }

    /// Steps to one space before the token, if that starts an indented line, so that it looks like
    /// any other. Returns how many lines have ended since the place where the lexer started.
    #[inline(always)]
    pub(crate) fn enter_line(&mut self) -> u32 {
        if let [indent @ .., first, second] = *self.ahead::<5>()
            && indent == *b"\n  "
            && (first.is_ascii_lowercase() || first == b'%' && second != b'"')
        {
            self.lines.set(self.lines.get() + u32::from(!self.is_cut()));
            self.previous_end += 2;
            return self.lines.get();
        }
        self.current().lines.get()
    }

    /// Passes the comment that LLVM puts after a label, in column 50.
    #[inline]
    pub(crate) fn skip_usual_comment(&mut self, column: usize) {
        const PADDING: &[u8] = b"                                                  ;";
        let padding = &PADDING[column.min(PADDING.len() - 2)..];
        if let Some(comment) = self.text[self.previous_end..].strip_prefix(padding)
            && let Some(length) = memchr(b'\n', comment)
            && let [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] = comment[length..]
        {
            self.previous_end += padding.len() + length;
        }
    }
}

/// The position of the first space in eight bytes, or else eight.
#[inline(always)]
fn first_space(bytes: &[u8]) -> usize {
    let word = u64::from_le_bytes(bytes.try_into().expect("there are eight")) ^ (ONES * 0x20);
    // The lowest zero byte is the first to borrow.
    (word.wrapping_sub(ONES) & !word & (ONES * 0x80)).trailing_zeros() as usize / 8
}

/// The value and the length of the one to seven digits that the bytes start with. All are looked at
/// in one word, since a loop would mispredict its end (Lemire, "Number parsing at a gigabyte per
/// second").
#[inline(always)]
fn leading_number(bytes: &[u8; 8]) -> Option<(u32, usize)> {
    let word = u64::from_le_bytes(*bytes) ^ (ONES * 0x30);
    // Digits are now below ten. A carry out of any other byte only spoils those after it.
    let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
    let length @ 1..8 = others.trailing_zeros() as usize / 8 else { return None };
    let digits = word << (64 - 8 * length);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length))
}
