//! Phis that move one way only, by amounts that no recurrence describes.
//!
//! ```text
//! for (i = 0, kept = 0; i < n; i++) if (a[i]) kept++;
//! ```
//!
//! `kept` gains 0 along one path and 1 along the other, and its flags say that it does not wrap. So
//! it never falls, whatever the array holds. The gain is an interval: the hull over all paths from
//! the phi to its next value of what is added on the way.

use chrec_ir::Value;
use chrec_loops::Loop;

use super::Recurrences;
use crate::algebra::{Op, Term};
use crate::interval::Interval;
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned, Z};

/// Read in this way, the phi gains an integer from the interval along each back edge. That has no
/// two signs in it.
#[derive(Clone, Copy)]
pub(crate) struct Monotone {
    pub(crate) sign: Signedness,
    pub(crate) gain: Interval,
}

impl<'a> Recurrences<'a, '_> {
    pub(super) fn monotone(&self, phi: Value, lp: Loop) -> Option<Monotone> {
        let sign = if self.prefers_reading(phi, Signed) { Signed } else { Unsigned };
        let gain =
            Paths { recurrences: self, sign, fuel: limits::MONOTONE_STEPS }.around(phi, lp)?;
        Some(Monotone { sign, gain })
    }
}

struct Paths<'a, 'e> {
    recurrences: &'e Recurrences<'a, 'e>,
    sign: Signedness,
    fuel: u32,
}

impl<'a> Paths<'a, '_> {
    /// What a header phi gains in one iteration, if that has one sign.
    fn around(&mut self, phi: Value, lp: Loop) -> Option<Interval> {
        let terms = self.recurrences;
        let nexts = terms.loops.back_edges(lp).iter().map(|&edge| terms.func.incoming(phi, edge));
        let gain = self.hull(nexts, phi, lp)?;
        ((gain.lo >= 0 || gain.hi <= 0) && terms.was_never_poison(phi, lp)).then_some(gain)
    }

    fn hull(
        &mut self,
        values: impl Iterator<Item = Value>,
        phi: Value,
        lp: Loop,
    ) -> Option<Interval> {
        let mut hull = None::<Interval>;
        for value in values {
            let gain = self.gain(value, phi, lp)?;
            hull = Some(hull.map_or(gain, |hull| hull.hull(gain)));
        }
        hull
    }

    /// By how much a value of the loop exceeds the phi, in the same iteration.
    fn gain(&mut self, value: Value, phi: Value, lp: Loop) -> Option<Interval> {
        let terms = self.recurrences;
        self.fuel = self.fuel.checked_sub(1)?;
        let exact = terms.lifted(value, self.sign);
        let as_carrier = |(atom, scale): (Term<'a>, Z)| match atom.as_extension()?.0.op {
            Op::Value(leaf) if scale == 1 && atom == terms.lifted(leaf, self.sign) => {
                let block =
                    terms.phi_block(leaf).filter(|&block| terms.loops.contains(lp, block))?;
                (leaf == phi || block != terms.loops.header(lp)).then_some((atom, leaf, block))
            }
            _ => None,
        };
        let (atom, carrier, block) =
            exact.addends().filter_map(as_carrier).max_by_key(|&(_, leaf, _)| leaf == phi)?;
        let others = exact.addends().filter(|&(other, _)| other != atom);
        let added = others.fold(Interval::point(exact.constant), |sum, (other, scale)| {
            sum + other.range.scaled(scale)
        });
        if carrier == phi {
            return Some(added);
        }
        let Some(inner) = terms.loops.headed_by(block) else {
            let incomings = terms.func.incomings(carrier).map(|(_, value)| value);
            return Some(
                added + self.hull(incomings, phi, lp).filter(|_| terms.is_forward_merge(block))?,
            );
        };
        // An inner loop takes its step any number of times.
        let repeated = self.around(carrier, inner)? * Interval::new(0, Z::INFINITY);
        Some(added + repeated + self.gain(terms.start_value(carrier)?, phi, lp)?)
    }
}
