//! The floating-point constants and instructions that the engine is told of.

use chrec_ir::{FloatOp, FloatType, Predicate};
use smallvec::SmallVec;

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

/// The operation of the instruction at whose first word the lexer stands, and whether a chain of such may
/// be reordered.
pub(super) fn operation(mut lexer: Lexer<'_>, callee: Option<&str>) -> Option<(FloatOp, bool)> {
    let name = match callee {
        Some(callee) => callee.strip_prefix("llvm.")?.split('.').next()?.as_bytes(),
        None => lexer.word(),
    };
    let (op, needed): (_, &[&str]) = match name {
        b"fadd" => (FloatOp::Add, &["reassoc"]),
        b"fsub" => (FloatOp::Sub, &["reassoc"]),
        b"fmul" => (FloatOp::Mul, &["reassoc"]),
        b"fma" | b"fmuladd" => (FloatOp::MulAdd, &["reassoc"]),
        b"minimum" | b"minimumnum" => (FloatOp::Min, &[]),
        b"maximum" | b"maximumnum" => (FloatOp::Max, &[]),
        // With these, the order decides what becomes of a signalling NaN, and which zero is kept.
        b"minnum" => (FloatOp::Min, &["nnan", "nsz"]),
        b"maxnum" => (FloatOp::Max, &["nnan", "nsz"]),
        b"sitofp" | b"uitofp" => {
            return Some((FloatOp::FromInt { is_signed: name == b"sitofp" }, false));
        }
        b"fcmp" => return Some((FloatOp::Compare(predicate(lexer)?), false)),
        _ => return None,
    };
    // Fast-math flags are among the words before the first name or mark.
    let words = std::iter::from_fn(|| (!lexer.word().is_empty()).then(|| lexer.take()));
    let words: SmallVec<[&[u8]; 8]> = words.collect();
    let has = |flag: &str| words.contains(&flag.as_bytes());
    Some((op, has("fast") || needed.iter().all(|flag| has(flag))))
}

fn predicate(mut lexer: Lexer<'_>) -> Option<Predicate> {
    // Fast-math flags come before it.
    loop {
        lexer.advance();
        return Some(match lexer.word() {
            b"oeq" | b"ueq" => Predicate::Eq,
            b"one" | b"une" => Predicate::Ne,
            b"olt" | b"ult" => Predicate::Slt,
            b"ole" | b"ule" => Predicate::Sle,
            b"ogt" | b"ugt" => Predicate::Sgt,
            b"oge" | b"uge" => Predicate::Sge,
            b"" | b"ord" | b"uno" | b"true" | b"false" => return None,
            _ => continue,
        });
    }
}
