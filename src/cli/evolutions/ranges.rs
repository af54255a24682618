//! The ranges that `scev` shows.

use std::fmt::{self, Display};

use chrec::scev::Range;
use chrec::{Expr, ScalarEvolution, Value};

/// The range where the value is defined. Unless `is_thorough`, no proof is sought.
pub(super) fn of(
    scev: &ScalarEvolution<'_>,
    value: Value,
    expr: Expr,
    is_thorough: bool,
) -> Option<Range> {
    let (func, inst) = (scev.func(), scev.func().def_inst(value)?);
    let point = match func.is_phi(inst) {
        true => func.first_non_phi(func.block_of(inst)),
        false => func.next_inst(inst),
    };
    match point {
        Some(point) if is_thorough => scev.value_range(value, point).ok(),
        Some(point) => scev.interval_at(expr, point).ok(),
        None => scev.range(expr).ok(),
    }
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
