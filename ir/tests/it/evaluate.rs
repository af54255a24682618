//! Operations on integers against Rust's own, on every pair of bytes.

use chrec_ir::{BinaryOp, CastOp, Flags, Int, NoValue, OverflowOp, Predicate, UnaryOp};

fn byte(value: u8) -> Int {
    Int::new(8, value.into())
}

fn signed(a: u8, b: u8, op: impl Fn(i8, i8) -> Option<i8>) -> Option<u8> {
    op(a as i8, b as i8).map(|result| result as u8)
}

#[test]
fn binary_operations_agree_with_rust() {
    use BinaryOp::*;
    type Reference = fn(u8, u8) -> Option<u8>;
    let table: &[(BinaryOp, Flags, Reference)] = &[
        (Add, Flags::NONE, |a, b| Some(a.wrapping_add(b))),
        (Add, Flags::NUW, u8::checked_add),
        (Add, Flags::NSW, |a, b| signed(a, b, i8::checked_add)),
        (Sub, Flags::NUW, u8::checked_sub),
        (Sub, Flags::NSW, |a, b| signed(a, b, i8::checked_sub)),
        (Mul, Flags::NUW, u8::checked_mul),
        (Mul, Flags::NSW, |a, b| signed(a, b, i8::checked_mul)),
        (UDiv, Flags::NONE, u8::checked_div),
        (UDiv, Flags::EXACT, |a, b| a.checked_div(b).filter(|q| q * b == a)),
        (SDiv, Flags::NONE, |a, b| signed(a, b, i8::checked_div)),
        (URem, Flags::NONE, u8::checked_rem),
        (SRem, Flags::NONE, |a, b| signed(a, b, i8::checked_rem)),
        (Or, Flags::DISJOINT, |a, b| (a & b == 0).then_some(a | b)),
        (Shl, Flags::NONE, |a, b| a.checked_shl(b.into())),
        (Shl, Flags::NUW, |a, b| a.checked_shl(b.into()).filter(|r| r >> b == a)),
        (Shl, Flags::NSW, |a, b| a.checked_shl(b.into()).filter(|&r| r as i8 >> b == a as i8)),
        (LShr, Flags::EXACT, |a, b| a.checked_shr(b.into()).filter(|r| r << b == a)),
        (AShr, Flags::NONE, |a, b| signed(a, 0, |a, _| a.checked_shr(b.into()))),
        (SMin, Flags::NONE, |a, b| signed(a, b, |a, b| Some(a.min(b)))),
        (UMax, Flags::NONE, |a, b| Some(a.max(b))),
        (UAddSat, Flags::NONE, |a, b| Some(a.saturating_add(b))),
        (SSubSat, Flags::NONE, |a, b| signed(a, b, |a, b| Some(a.saturating_sub(b)))),
    ];
    for (a, b) in (0..=255).flat_map(|a| (0..=255).map(move |b| (a, b))) {
        let (x, y) = (&byte(a), &byte(b));
        for &(op, flags, reference) in table {
            assert_eq!(op.evaluate(flags, x, y).ok(), reference(a, b).map(byte), "{op} {a}, {b}");
        }
        let (product, wrapped) = (a as i8).overflowing_mul(b as i8);
        assert_eq!(OverflowOp::SMul.evaluate(x, y), (byte(product as u8), wrapped));
        assert_eq!(Predicate::Slt.evaluate(Flags::NONE, x, y), Ok((a as i8) < b as i8));
        let same_sign = (a ^ b < 128).then_some(a >= b);
        assert_eq!(Predicate::Uge.evaluate(Flags::SAME_SIGN, x, y).ok(), same_sign);
    }
}

#[test]
fn unary_operations_and_casts_agree_with_rust() {
    for a in 0..=255u8 {
        let unary = |op: UnaryOp, flags| op.evaluate(flags, &byte(a)).ok();
        let count = |count: u32| Some(byte(count as u8));
        assert_eq!(unary(UnaryOp::Abs, Flags::NONE), Some(byte((a as i8).unsigned_abs())));
        assert_eq!(unary(UnaryOp::Abs, Flags::REGULAR).is_some(), a != 128);
        assert_eq!(unary(UnaryOp::LeadingZeros, Flags::NONE), count(a.leading_zeros()));
        assert_eq!(unary(UnaryOp::TrailingZeros, Flags::NONE), count(a.trailing_zeros()));
        assert_eq!(unary(UnaryOp::TrailingZeros, Flags::REGULAR).is_some(), a != 0);
        assert_eq!(unary(UnaryOp::PopCount, Flags::NONE), count(a.count_ones()));
        let cast = |op: CastOp, flags, bits| op.evaluate(flags, &byte(a), bits).ok();
        assert_eq!(cast(CastOp::SExt, Flags::NONE, 200), Some(Int::signed(200, (a as i8).into())));
        assert_eq!(cast(CastOp::ZExt, Flags::NON_NEGATIVE, 9).is_some(), a < 128);
        assert_eq!(cast(CastOp::Trunc, Flags::NUW, 4).is_some(), a < 16);
        assert_eq!(cast(CastOp::Trunc, Flags::NSW, 4).is_some(), (-8..8).contains(&(a as i8)));
    }
}

#[test]
fn wide_integers_wrap_at_their_own_width() {
    let int = |value| Int::signed(200, value);
    let least = BinaryOp::Shl.evaluate(Flags::NUW, &int(1), &int(199)).unwrap();
    assert_eq!(BinaryOp::Add.evaluate(Flags::NONE, &least, &least), Ok(int(0)));
    assert_eq!(BinaryOp::Sub.evaluate(Flags::NSW, &least, &int(1)), Err(NoValue::Poison));
    let quotient = BinaryOp::SDiv.evaluate(Flags::NONE, &least, &int(-1));
    assert_eq!(quotient, Err(NoValue::DivisionOverflow));
    assert_eq!(UnaryOp::PopCount.evaluate(Flags::NONE, &int(-1)), Ok(int(200)));
    assert_eq!(Predicate::Slt.evaluate(Flags::NONE, &least, &int(-1)), Ok(true));
}
