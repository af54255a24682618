//! The floating-point constants and instructions that the engine is told of.

use chrec_ir::{FloatOp, FloatType, Predicate};

use crate::lexer::Lexer;

/// A `float` or a `double`, which is written in decimal, or as the bits of a `double`.
pub(super) fn constant(text: &[u8], format: FloatType) -> Option<f64> {
    let text = str::from_utf8(text).ok()?.trim();
    let number = match text.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => text.parse().ok()?,
    };
    let fits = format == FloatType::Double
        || (format == FloatType::Single && f64::from(number as f32) == number);
    fits.then_some(number)
}

/// The operation of the instruction at whose first word the lexer stands.
pub(super) fn operation(mut lexer: Lexer<'_>) -> Option<FloatOp> {
    match lexer.word() {
        b"fadd" => return Some(FloatOp::Add),
        b"fsub" => return Some(FloatOp::Sub),
        word @ (b"sitofp" | b"uitofp") => {
            return Some(FloatOp::FromInt { is_signed: word == b"sitofp" });
        }
        b"fcmp" => {}
        _ => return None,
    }
    // Fast-math flags come before the predicate.
    loop {
        lexer.advance();
        return Some(FloatOp::Compare(match lexer.word() {
            b"oeq" | b"ueq" => Predicate::Eq,
            b"one" | b"une" => Predicate::Ne,
            b"olt" | b"ult" => Predicate::Slt,
            b"ole" | b"ule" => Predicate::Sle,
            b"ogt" | b"ugt" => Predicate::Sgt,
            b"oge" | b"uge" => Predicate::Sge,
            b"" | b"ord" | b"uno" | b"true" | b"false" => return None,
            _ => continue,
        }));
    }
}
