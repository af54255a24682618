//! The ranges that `scev` shows.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use chrec::scev::{Kind, Range};
use chrec::{Count, Expr, ScalarEvolution, Value};

/// The range under all the guards and flags that hold where the value is defined.
pub(super) fn proved(scev: &ScalarEvolution<'_>, value: Value) -> Option<Range> {
    let (func, inst) = (scev.func(), scev.func().def_inst(value)?);
    let point = match func.is_phi(inst) {
        true => func.first_non_phi(func.block_of(inst)),
        false => func.next_inst(inst),
    };
    scev.value_range(value, point?).ok()
}

/// The range that the expression's structure and the loops' constant bounds give.
pub(super) fn estimated(scev: &ScalarEvolution<'_>, expr: Expr, counts: &[Count]) -> Range {
    let mut range = scev.range(expr);
    if let Some(((low, high), bits)) = unwrapped(scev, expr, counts).zip(expr.ty().bits()) {
        let most = u128::MAX >> (128 - bits);
        let half = (most / 2).cast_signed();
        if -half - 1 <= low && high <= half {
            narrow(&mut range.signed, low, high);
        }
        if low >= 0 && high.cast_unsigned() <= most {
            narrow(&mut range.unsigned, low.cast_unsigned(), high.cast_unsigned());
        }
    }
    range
}

/// Bounds on what a nest of affine recurrences would be if it did not wrap.
fn unwrapped(scev: &ScalarEvolution<'_>, mut expr: Expr, counts: &[Count]) -> Option<(i128, i128)> {
    let (mut low, mut high) = (0i128, 0i128);
    while let Kind::Recurrence(lp, operands) = scev.kind(expr) {
        let [start, step] = operands[..] else { return None };
        let steps = i128::try_from(counts[lp.as_u32() as usize].constant_max?).ok()?;
        let (least, most) = scev.range(step).signed.into_inner();
        low = low.checked_add(least.min(0).checked_mul(steps)?)?;
        high = high.checked_add(most.max(0).checked_mul(steps)?)?;
        expr = start;
    }
    let (least, most) = scev.range(expr).signed.into_inner();
    low.checked_add(least).zip(high.checked_add(most))
}

fn narrow<T: Ord + Copy>(range: &mut RangeInclusive<T>, low: T, high: T) {
    *range = low.max(*range.start())..=high.min(*range.end());
}

/// Leaves out a range that says no more than the type does, or than the other range.
pub(super) fn show(Range { unsigned, signed, .. }: &Range, bits: u32) -> impl Display {
    fmt::from_fn(move |f| {
        let spread =
            (unsigned.end().abs_diff(*unsigned.start()), signed.end().abs_diff(*signed.start()));
        let full = u128::MAX >> (128 - bits);
        let (low, high) = (signed.start(), signed.end());
        if spread.0 < full && *low >= 0 {
            return write!(f, "  range [{low}, {high}]");
        }
        if spread.0 < full {
            write!(f, "  unsigned [{}, {}]", unsigned.start(), unsigned.end())?;
        }
        if spread.1 < full { write!(f, "  signed [{low}, {high}]") } else { Ok(()) }
    })
}
