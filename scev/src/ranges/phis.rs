//! The ranges of phis: over the edges of a merge, and by induction over a loop.
//!
//! ```text
//! for (i = 3; i < 10; i++)
//! ```
//!
//! Whatever `i` was, the back edge brings at most 10. So guess that it lies in `3..=10`, and look at
//! the back edge again under that guess: it brings `4..=10`. A range that holds the start, and the
//! next value whenever it holds this one, holds every value.

use chrec_ir::{Block, Edge, Value};
use chrec_loops::Loop;

use super::Walk;
use crate::guards::Scope;
use crate::interval::Interval;
use crate::limits;
use crate::number::{Signed, Signedness};
use crate::remembered::Remembered;

/// The range of each phi that has been asked about. Each comes from a walk of its own, so none
/// depends on the question that wanted it.
#[derive(Default)]
pub(crate) struct Memo(Remembered<Question, Interval>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Question {
    phi: u32,
    sign: Signedness,
    chain: u8,
    knows_loop_bounds: bool,
}

#[derive(Clone, Copy)]
struct Phi {
    value: Value,
    block: Block,
    bits: u32,
    /// The loop that the block heads.
    lp: Option<Loop>,
}

impl<'a> Walk<'a, '_> {
    /// `None` if the value is no phi, or one that is not followed.
    #[inline]
    pub(super) fn of_phi(
        &mut self,
        value: Value,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Option<Interval> {
        let terms = self.ranges;
        let block = terms.phi_block(value)?;
        if terms.func.preds(block).len() > limits::EDGES_OF_PHI
            || !terms.loops.dominators().dominates(block, scope.block)
        {
            return None;
        }
        if let Some(&(_, range)) = self.supposed.iter().find(|&&(other, _)| other == value) {
            return Some(range);
        }
        let phi = Phi { value, block, bits: terms.width(value)?, lp: terms.loops.headed_by(block) };
        // A counter is best followed in the reading of its flags.
        if phi.lp.is_none() || !terms.prefers_reading(value, sign.other()) {
            return Some(self.remembered(phi, sign));
        }
        let range = self.remembered(phi, sign.other());
        if range.within(Interval::new(0, Signed.max(phi.bits))) {
            return Some(range);
        }
        Some(range.meet_wrapped(self.remembered(phi, sign), sign, phi.bits))
    }

    /// What rests on a supposition is not remembered.
    fn remembered(&mut self, phi: Phi, sign: Signedness) -> Interval {
        if !self.supposed.is_empty() {
            return self.follow(phi, sign);
        }
        let Self { ranges, chain, loop_bounds, .. } = *self;
        let knows_loop_bounds = loop_bounds.is_some();
        let question =
            Question { phi: phi.value.as_u32(), sign, chain: chain as u8, knows_loop_bounds };
        ranges.memo.0.get_or(question, || {
            Walk { chain, loop_bounds, ..Walk::new(ranges, limits::THOROUGH) }.follow(phi, sign)
        })
    }

    fn follow(&mut self, phi: Phi, sign: Signedness) -> Interval {
        let (terms, anywhere) = (self.ranges, Interval::of_type(sign, phi.bits));
        let Some(lp) = phi.lp else {
            return self.arrivals(phi, terms.func.preds(phi.block), anywhere, sign);
        };
        let first = self.arrivals(phi, terms.loops.entry_edges(lp), anywhere, sign);
        if first == anywhere {
            return first;
        }
        let Some(bounds) = self.loop_bounds else { return self.by_induction(phi, lp, first, sign) };
        // A proof is too dear for each phi that another one leads to.
        let may_prove = self.supposed.is_empty();
        bounds.range_of_variable(phi.value, first, sign, may_prove).unwrap_or_else(|| {
            self.loop_bounds = None;
            let range = self.remembered(phi, sign);
            self.loop_bounds = Some(bounds);
            range
        })
    }

    /// The hull of what the phi takes along some edges, supposing that it lay in `before`.
    fn arrivals(
        &mut self,
        phi: Phi,
        edges: &[Edge],
        before: Interval,
        sign: Signedness,
    ) -> Interval {
        let (terms, anywhere) = (self.ranges, Interval::of_type(sign, phi.bits));
        let mut hull = None::<Interval>;
        self.supposed.push((phi.value, before));
        for &edge in edges.iter().filter(|edge| terms.loops.dominators().is_reachable(edge.from)) {
            let range = match terms.operand(terms.func.incoming(phi.value, edge)) {
                constant if constant.term.is_const() => constant.term.range,
                operand => self.of_operand(operand, sign, terms.guards.along(edge)),
            };
            let range = range.read(sign, phi.bits);
            hull = Some(hull.map_or(range, |hull| hull.hull(range)));
            if hull == Some(anywhere) {
                break;
            }
        }
        self.supposed.pop();
        hull.unwrap_or(anywhere)
    }

    fn by_induction(&mut self, phi: Phi, lp: Loop, first: Interval, sign: Signedness) -> Interval {
        let terms = self.ranges;
        let (step, back_edges) = (terms.constant_step(phi.value, lp), terms.loops.back_edges(lp));
        let anywhere = Interval::of_type(sign, phi.bits);
        let loose = first.hull(self.arrivals(phi, back_edges, anywhere, sign));
        // A counter whose flags rule out wrapping never turns back.
        let exact_step = |&edge: &Edge| {
            let next = terms.lifted(terms.func.incoming(phi.value, edge), sign);
            next.constant_distance(terms.lifted(phi.value, sign))
        };
        if let Some(step) = step.filter(|_| back_edges.iter().all(|edge| exact_step(edge) == step))
        {
            return if step > 0 {
                Interval { lo: first.lo, ..loose }
            } else {
                Interval { hi: first.hi, ..loose }
            };
        }
        let guesses = [
            (Interval::new(first.lo, loose.hi), step.is_none_or(|step| step > 0)),
            (Interval::new(loose.lo, first.hi), step.is_none_or(|step| step < 0)),
        ];
        for (guess, is_likely) in guesses {
            if is_likely && guess != loose {
                let later = self.arrivals(phi, back_edges, guess, sign);
                if later.within(guess) {
                    return first.hull(later);
                }
            }
        }
        loose
    }
}
