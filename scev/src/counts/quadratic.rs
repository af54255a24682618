//! Loops that run while a gap, which closes ever faster, is open.
//!
//! ```text
//! for (i = 0; i * i <= n; i++)
//! ```
//!
//! The slack of the test is `s − p·k − q·C(k,2)` with constant `p` and `q > 0`, and does not wrap. It is
//! concave, so if it starts non-negative it stays so up to the root of `q·k² + b·k = 2s`, where
//! `b = 2p − q`. The last such `k` is `⌊(⌊√(b² + 8qs)⌋ − b) / 2q⌋`.

use super::solver::Solver;
use super::{ExitCount, Solution};
use crate::algebra::{Op, Term};
use crate::number::{MAX_BITS, Signed, Signedness, Unsigned, Z};
use crate::translation::Test;

impl<'a> Solver<'a, '_> {
    pub(super) fn solve_quadratic(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let stay = leave.negated().as_ascending()?;
        stay.readings().find_map(|sign| self.first_past_root(stay, sign)).map(Solution::from)
    }

    fn first_past_root(self, stay: Test<'a>, sign: Signedness) -> Option<ExitCount<'a>> {
        let slack = (self.exact(stay.rhs, sign) - self.exact(stay.lhs, sign))
            .plus(-i32::from(stay.is_strict()));
        let [first, slope, bend] = self.recurrences.chain(slack, self.lp)?[..] else { return None };
        let (p, q, widest) =
            (-slope.as_signed()?, -bend.as_signed()?, Unsigned.max(stay.lhs.term.bits));
        if q <= 0 || p.magnitude().max(q.magnitude()) > 60 {
            return None;
        }
        let b = p * 2 - q;
        let bits = ((b * b + q * 8 * widest).magnitude() + 1).next_power_of_two().max(8);
        if bits > MAX_BITS {
            return None;
        }
        let last = |slack: Term<'a>| {
            slack.times(q * 8).plus(b * b).unary(Op::SquareRoot).plus(-b).udiv_by(q * 2)
        };
        let slack = first.trunc(bits);
        let at_once = self.simplified(slack.compare(Signed.less(), slack.like(0)));
        let most_slack = self.prover().upper_bound(first, self.scope).clamp(Z::ZERO, widest);
        let exit = ExitCount::new(at_once.select(slack.like(0), last(slack).plus(1)));
        Some(exit.at_most(last(slack.like(most_slack)).as_unsigned()? + 1).persisting(p >= 0))
    }
}
