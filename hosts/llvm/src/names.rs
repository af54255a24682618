//! Quotes and escapes in names and strings.

use std::borrow::Cow;

use crate::lexer::is_name_byte;

/// A name, the same however it was quoted or escaped.
pub(crate) type Key<'a> = Cow<'a, [u8]>;

/// The key of a name without its sigil. `"7"` keeps its quotes, since it is not the number 7.
#[inline]
pub(crate) fn key(spelled: &[u8]) -> Key<'_> {
    match spelled {
        [b'"', inner @ .., b'"'] if !is_number(inner) => unquote(spelled),
        _ => spelled.into(),
    }
}

pub(crate) fn is_number(name: &[u8]) -> bool {
    name.iter().all(u8::is_ascii_digit)
}

/// The bytes that a name or string stands for.
pub(crate) fn unquote(spelled: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', inner @ .., b'"'] = spelled else { return spelled.into() };
    if !inner.contains(&b'\\') {
        return inner.into();
    }
    let hex = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
    let (mut bytes, mut rest) = (Vec::with_capacity(inner.len()), inner);
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (hex(high) << 4 | hex(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// A name or string as people read it.
#[inline]
pub(crate) fn display(spelled: &[u8]) -> Cow<'_, str> {
    match unquote(spelled) {
        Cow::Borrowed(bytes) => match std::str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => String::from_utf8_lossy(bytes),
        },
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

/// Writes a name, in quotes if it needs them.
pub(crate) fn write_name(out: &mut Vec<u8>, name: &[u8]) {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii() && is_name_byte(byte));
    if is_plain { out.extend(name) } else { write_string(out, name) }
}

/// Writes bytes in quotes.
pub(crate) fn write_string(out: &mut Vec<u8>, bytes: &[u8]) {
    let hex = |digit: u8| b"0123456789ABCDEF"[usize::from(digit)];
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7f.. => out.extend([b'\\', hex(byte >> 4), hex(byte & 15)]),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}
