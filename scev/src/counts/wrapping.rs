//! Inequalities with a side that may wrap.
//!
//! ```text
//! for (uint8_t i = 0; i < n; i += 4)
//! ```
//!
//! The last value of `i` before it wraps is 252. If that fails the test, the loop has ended by then,
//! and the count over the integers is right. So it holds for `n <= 252`, which guards may show, and
//! which is otherwise the count's condition.

use super::ExitCount;
use super::inequality::Inequality;
use super::solver::Solver;
use crate::algebra::{Affine, Term};
use crate::number::{Signedness, Unsigned, Z};
use crate::reason::Reason;

impl<'a> Inequality<'a> {
    /// Whether the loop leaves when the given side has this narrow value, and the other its start.
    fn leaves_with(&self, is_low: bool, value: Term<'a>, sign: Signedness) -> Term<'a> {
        let ((low, high), value) = (self.starts(), value.resize(sign, self.bits()));
        if is_low { self.leaves_at(value, high) } else { self.leaves_at(low, value) }
    }
}

impl<'a> Solver<'a, '_> {
    /// A side that moves towards a fixed one wraps first unless its last value before that fails
    /// the test.
    pub(super) fn unless_wrapping_first(
        self,
        test: &Inequality<'a>,
        exit: ExitCount<'a>,
        is_low: bool,
    ) -> ExitCount<'a> {
        let side = if is_low { test.low } else { test.high };
        let (Affine { start, step }, sign) = side.wrapping.expect("the side wraps");
        let stride = if is_low { step } else { -step };
        let last = short_of_end(room(start, sign, is_low).urem(stride), sign, is_low);
        let meets_limit = || {
            let divides =
                |stride| self.prover().is_multiple(test.gap().width(), stride, self.scope);
            start.bits == test.bits()
                && test.stay.is_strict()
                && stride.as_unsigned().is_some_and(divides)
        };
        let (fits, exit) =
            (self.simplified(test.leaves_with(is_low, last, sign)), exit.persisting(false));
        if fits.is(1) || meets_limit() {
            return exit;
        }
        let limit = if is_low { test.stay.rhs } else { test.stay.lhs }.value;
        unless_repeating(
            exit,
            fits,
            stride,
            self.blame(test.stay, |counter| Reason::MayWrap { counter, limit }),
        )
    }

    /// A side that moves away from a fixed one can fail the test only by wrapping.
    pub(super) fn until_wrap(self, test: &Inequality<'a>, is_low: bool) -> Option<ExitCount<'a>> {
        let (Affine { start, step }, sign) = if is_low { test.low } else { test.high }.wrapping?;
        let (stride, room) = (if is_low { -step } else { step }, room(start, sign, !is_low));
        let (full_steps, at_once) = (room.udiv(stride), self.simplified(test.leaves_at_once()));
        // The first value after wrapping is the nearest to the far limit, within one stride.
        let landing = short_of_end(stride.plus(-1) - room.urem(stride), sign, is_low);
        let leaves = self.simplified(at_once.or_else(test.leaves_with(is_low, landing, sign)));
        let exit = ExitCount::new(at_once.select(full_steps.like(0), full_steps.plus(1)));
        let exit = exit.at_most_quotient(full_steps.lift(Unsigned), Z::ONE, Z::ONE, self.scope);
        let doubt = self.blame(test.stay, |counter| Reason::MayWrap { counter, limit: None });
        Some(unless_repeating(exit, leaves, stride, doubt))
    }

    /// Both sides move, and one could wrap: each must have room for as many steps as the count.
    pub(super) fn both_moving(
        self,
        test: &Inequality<'a>,
        rate: Term<'a>,
    ) -> Option<ExitCount<'a>> {
        if rate.as_signed()? < if test.stay.is_strict() { 1 } else { 2 } {
            return None;
        }
        let mut exit = self.closing(test, rate)?.persisting(false);
        let doubt = self.blame(test.stay, |counter| Reason::MayWrap { counter, limit: None });
        for (Affine { start, step }, sign) in
            [test.low, test.high].iter().filter_map(|side| side.wrapping)
        {
            let rises = step.as_signed()? > 0;
            let steps = room(start, sign, rises).udiv(if rises { step } else { -step });
            let fits = exit.count.compare(Unsigned.at_most(), steps.zext(test.bits()));
            exit = exit.provided(self.simplified(fits), doubt);
        }
        Some(exit)
    }
}

/// The count, if `leaves`. Otherwise a stride that divides 2^n comes back to the same values, which
/// have all passed the test. Any other goes on to new ones, of which nothing is known.
fn unless_repeating<'a>(
    exit: ExitCount<'a>,
    leaves: Term<'a>,
    stride: Term<'a>,
    doubt: Reason,
) -> ExitCount<'a> {
    match stride.as_unsigned().and_then(Z::log2) {
        Some(_) => exit.only_if(leaves, doubt),
        None => exit.provided(leaves, doubt),
    }
}

/// How far a value is from the top, or the bottom, of its type.
fn room(value: Term<'_>, sign: Signedness, upwards: bool) -> Term<'_> {
    if upwards {
        value.like(sign.max(value.bits)) - value
    } else {
        value.plus(-sign.min(value.bits))
    }
}

/// The value that is so far from the top, or the bottom, of its type.
fn short_of_end(distance: Term<'_>, sign: Signedness, upwards: bool) -> Term<'_> {
    let bits = distance.bits;
    if upwards { distance.like(sign.max(bits)) - distance } else { distance.plus(sign.min(bits)) }
}
