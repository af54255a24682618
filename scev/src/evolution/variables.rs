//! The range of a header phi, from its kind and from the count of its loop.
//!
//! ```text
//! for (i = 0, j = 100; i < 10; i++) j -= 3;
//! ```
//!
//! No guard speaks of `j`. But it is affine, and the loop takes at most 10 back edges, in which it
//! cannot wrap. So it stays between its start and its end: `70..=100`.

use chrec_ir::Value;
use chrec_loops::Loop;

use super::Evolution;
use crate::algebra::{Affine, Term};
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, Z};
use crate::paths::Path;
use crate::recurrences::{Modular, Monotone, Recurrence};
use crate::translation::Test;

impl<'a> Evolution<'a, '_> {
    /// The values of a header phi that starts in `first`. It may take a proof only if `may_prove`.
    pub(crate) fn range_of_variable(
        &self,
        phi: Value,
        first: Interval,
        sign: Signedness,
        may_prove: bool,
    ) -> Option<Interval> {
        let (counts, lp) = (self.exit_values.counts(), self.loops.loop_of_phi(self.func, phi)?);
        let anywhere = Interval::of_type(sign, self.width(phi)?);
        let travelled =
            |gain: Interval| Some(first + gain * Interval::new(0, counts.constant_bound(lp)?));
        let by_guards = || {
            let scope = counts.guards().at_start(self.loops.header(lp));
            counts.prover().ranges.of(self.term(phi), sign, scope).read(sign, self.term(phi).bits)
        };
        match *counts.recurrences.classify(phi, lp) {
            Recurrence::Affine(Affine { start, step }) => {
                // A phi that only trails a counter may outlive a start that is poison.
                let step =
                    step.as_signed().filter(|&step| self.constant_step(phi, lp) == Some(step))?;
                let by_constant =
                    travelled(Interval::point(step)).filter(|range| range.within(anywhere));
                let by_end = (may_prove && !start.is_const())
                    .then(|| self.between_ends(start, step, lp, first, sign));
                match (by_constant, by_end.flatten()) {
                    (Some(a), Some(b)) => Some(a.meet(b)),
                    (a, b) => a.or(b),
                }
            }
            Recurrence::Monotone(Monotone { sign: read_as, gain }) if read_as == sign => {
                Some(travelled(gain)?.meet(by_guards()))
            }
            Recurrence::Polynomial(_)
            | Recurrence::Sum { .. }
            | Recurrence::Irregular { .. }
            | Recurrence::Unknown(_)
                if may_prove =>
            {
                // Sums that stay within the type whatever is added have not wrapped.
                let sums = travelled(self.gains(phi, lp)?).filter(|sums| sums.within(anywhere))?;
                self.was_never_poison(phi, lp).then(|| sums.meet(by_guards()))
            }
            Recurrence::Modular(Modular::Reset { cycle, .. }) if self.was_never_poison(phi, lp) => {
                let [low, high] = cycle.ends().map(|end| end.interval(cycle.sign));
                let positions = Interval::new(low.lo, high.hi.max(low.lo));
                positions.within(anywhere).then(|| positions.meet(by_guards()))
            }
            _ => None,
        }
    }

    /// What a phi gains along any path through an iteration, modulo its width.
    fn gains(&self, phi: Value, lp: Loop) -> Option<Interval> {
        let (counts, leaf) = (self.exit_values.counts(), self.term(phi));
        // With more back edges than values, even a gain of one would wrap.
        counts.constant_bound(lp).filter(|&most| most < Unsigned.max(leaf.bits))?;
        let gain = |path: Path<'a>| {
            let gain = Some(path.terms[0] - leaf).filter(|gain| !gain.mentions(leaf))?;
            Some(counts.prover().ranges.of(gain, Signed, path.scope).read(Signed, leaf.bits))
        };
        counts.guards().paths(lp, &[leaf]).into_iter().map(gain).reduce(|a, b| Some(a?.hull(b?)))?
    }

    /// A counter that does not wrap within the loop's bound stays between its start and its end.
    fn between_ends(
        &self,
        start: Term<'a>,
        step: Z,
        lp: Loop,
        first: Interval,
        sign: Signedness,
    ) -> Option<Interval> {
        let (counts, bits) = (self.exit_values.counts(), start.bits);
        let (max, prover) = (counts.bound(lp)?.count, counts.prover());
        let scope = counts.guards().at_start(self.loops.header(lp));
        let most = prover.ranges.of(max, Unsigned, scope).read(Unsigned, max.bits).hi;
        let (travel, end) =
            (Interval::new(0, most).scaled(step), start.plus_multiple(max.zext(bits), step));
        let (low, high) = if step > 0 { (start, end) } else { (end, start) };
        // What travels less than once round its type has not wrapped if its ends are in order.
        let is_in_order = (first + travel).within(Interval::of_type(sign, bits))
            || (travel.span() <= Unsigned.max(bits)
                && prover.passes(Test::new(sign.at_most(), low, high), scope));
        is_in_order.then(|| first.hull(prover.ranges.of(end, sign, scope).read(sign, bits)))
    }
}
