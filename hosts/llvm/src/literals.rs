//! Constants that are a single word.

use chrec_ir::Int;

use crate::error::Result;
use crate::lexer::{Lexer, decimal};
use crate::limits;
use crate::mnemonic::is_opcode;

/// Whether a constant can start with this word.
pub(crate) fn starts_constant(word: &[u8]) -> bool {
    match word {
        b"noundef" => false,
        b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"none" => true,
        b"c" | b"asm" | b"splat" | b"blockaddress" | b"ptrauth" | b"no_cfi" => true,
        b"dso_local_equivalent" | [b'u' | b's' | b'f', b'0', b'x', ..] => true,
        _ => is_opcode(word),
    }
}

/// Passes a short decimal literal after one space.
#[inline(always)]
pub(crate) fn eat_usual_integer(lexer: &mut Lexer<'_>) -> Option<i64> {
    let is_negative = lexer.ahead() == b" -";
    let (magnitude, end) =
        if is_negative { lexer.usual_number(b" -") } else { lexer.usual_number(b" ") }?;
    lexer.previous_end = end;
    Some(if is_negative { -i64::from(magnitude) } else { magnitude.into() })
}

/// Reads an integer literal, modulo 2^`bits`.
pub(crate) fn integer(lexer: &mut Lexer<'_>, bits: u32) -> Result<Int> {
    if let Some(small) = eat_usual_integer(lexer) {
        return Ok(Int::signed(bits, small.into()));
    }
    let int = match (decimal(lexer.bytes()), lexer.bytes()) {
        (Some(small), _) => Some(Int::new(bits, small.into())),
        (_, b"true") if bits == 1 => Some(true.into()),
        (_, b"false") if bits == 1 => Some(false.into()),
        (_, text) if text.len() > limits::LITERAL_DIGITS => {
            let cause = format!("a literal may have only {} digits", limits::LITERAL_DIGITS);
            return Err(lexer.error(cause, "write the number so that it fits its type"));
        }
        (_, text) => std::str::from_utf8(text).ok().and_then(|text| uncommon_integer(text, bits)),
    };
    let int = int.ok_or_else(|| lexer.expected(&format!("a value of type `i{bits}`")))?;
    lexer.advance();
    Ok(int)
}

fn uncommon_integer(text: &str, bits: u32) -> Option<Int> {
    if let Some(digits) = text.strip_prefix("s0x") {
        // Its highest set bit is its sign, unless no leading zero can be dropped.
        let value = u64::from_str_radix(digits, 16).ok()?;
        let width = (u64::BITS - value.leading_zeros()).max(1);
        return Some(Int::signed(bits, Int::new(width, value.into()).to_i128()?));
    }
    text.strip_prefix("u0x")
        .map_or_else(|| Int::parse(bits, text, 10), |hex| Int::parse(bits, hex, 16))
}

/// `value` truncated to `bits` bits and read as signed.
#[inline]
pub(crate) fn wrap(value: i64, bits: u32) -> i64 {
    let spare = 64u32.saturating_sub(bits);
    value << spare >> spare
}
