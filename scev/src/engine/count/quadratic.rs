//! Loops that run while a gap, which closes ever faster, is open.

use super::solver::Solver;
use super::{Hit, Solution};
use crate::algebra::{Op, Term};
use crate::engine::condition::Test;
use crate::number::{MAX_BITS, Signed, Unsigned, magnitude};

impl<'a> Solver<'a, '_> {
    /// The slack is `s − p·k − q·C(k,2)` with constant `p` and `q > 0`, and does not wrap. It is
    /// concave, so if it starts non-negative it stays so up to the root of `q·k² + b·k = 2s`, where
    /// `b = 2p − q`. The last such `k` is `⌊(⌊√(b² + 8qs)⌋ − b) / 2q⌋`.
    pub(super) fn solve_quadratic(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let (engine, lp) = (self.engine, self.lp);
        let stay =
            Some(leave.negated().ascending()).filter(|stay| !stay.predicate.is_equality())?;
        stay.readings().find_map(|sign| {
            let slack = (self.lifted(stay.rhs, sign) - self.lifted(stay.lhs, sign))
                .plus(-i32::from(stay.is_strict()));
            let [first, slope, bend] = engine.as_polynomial(engine.evolve(slack, lp), lp)?[..]
            else {
                return None;
            };
            let (p, q) = (-slope.as_signed()?, -bend.as_signed().filter(|&bend| bend < 0)?);
            let b = (magnitude(p).max(magnitude(q)) <= 60).then(|| 2 * p - q)?;
            let needed = magnitude(b * b + 8 * q * Unsigned.max(stay.lhs.term.bits)) + 1;
            let bits = Some(needed.next_power_of_two().max(8)).filter(|&bits| bits <= MAX_BITS)?;
            let most_slack = engine
                .upper_bound(first, self.scope)
                .clamp(0.into(), Unsigned.max(stay.lhs.term.bits));
            let last = |slack: Term<'a>| {
                slack.times(8 * q).plus(b * b).unary(Op::SquareRoot).plus(-b).udiv_by(2 * q)
            };
            let slack = first.trunc(bits);
            let at_once = self.simplified(slack.compare(Signed.less(), slack.like(0)));
            let most = last(slack.like(most_slack)).as_unsigned()? + 1;
            Some(
                Hit::new(at_once.select(slack.like(0), last(slack).plus(1)))
                    .at_most(most)
                    .persisting(p >= 0)
                    .into(),
            )
        })
    }
}
