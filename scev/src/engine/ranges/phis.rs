//! The ranges of phis: over the edges of a merge, and by induction over a loop.

use std::cell::RefCell;

use chrec_ir::{Edge, Value};
use chrec_loops::Loop;
use rustc_hash::FxHashMap;

use super::{Tier, Walk};
use crate::engine::condition::Test;
use crate::engine::facts::{Reach, Scope};
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned};

/// The most edges into a block that are gone through one by one.
const MAX_EDGES: usize = 12;

/// The range of each phi that has been asked about, by reading, tier and whether counts were used. Each
/// comes from a walk of its own, so none depends on the question that wanted it.
#[derive(Default)]
pub(crate) struct PhiRanges(RefCell<FxHashMap<(Value, Signedness, Tier, bool), Interval>>);

impl<'a> Walk<'a, '_> {
    /// `None` if the value is no phi, or one that is not followed.
    #[inline]
    pub(super) fn of_phi(
        &mut self,
        phi: Value,
        sign: Signedness,
        scope: Scope<'a>,
    ) -> Option<Interval> {
        let engine = self.engine;
        let block = engine.phi_block(phi)?;
        if engine.func.preds(block).len() > MAX_EDGES
            || !engine.loops.dominators().dominates(block, scope.block)
        {
            return None;
        }
        if let Some(&(_, range)) = self.supposed.iter().find(|&&(other, _)| other == phi) {
            return Some(range);
        }
        let (reach, bits) = (scope.reach.min(Reach::Counted), engine.width(phi)?);
        let is_header = engine.loops.headed_by(block).is_some();
        let natural = if is_header && engine.prefers_reading(phi, sign.other()) {
            sign.other()
        } else {
            sign
        };
        let range = self.remembered(phi, natural, reach);
        if natural == sign || range.within(Interval::new(0, Signed.max(bits))) {
            return Some(range);
        }
        Some(range.meet_wrapped(self.remembered(phi, sign, reach), sign, bits))
    }

    /// What rests on a supposition is not remembered.
    fn remembered(&mut self, phi: Value, sign: Signedness, reach: Reach) -> Interval {
        if !self.supposed.is_empty() {
            return self.follow(phi, sign, reach);
        }
        let (known, key) =
            (&self.engine.cache.phi_ranges.0, (phi, sign, self.tier, reach == Reach::Counted));
        if let Some(&range) = known.borrow().get(&key) {
            return range;
        }
        let range = Walk::new(self.engine, self.tier).follow(phi, sign, reach);
        known.borrow_mut().insert(key, range);
        range
    }

    fn follow(&mut self, phi: Value, sign: Signedness, reach: Reach) -> Interval {
        let engine = self.engine;
        let block = engine.phi_block(phi).expect("it is a phi");
        let anywhere = Interval::of_type(sign, engine.term(phi).bits);
        let Some(lp) = engine.loops.headed_by(block) else {
            return self.arrivals(phi, engine.func.preds(block), anywhere, sign, reach);
        };
        let first = self.arrivals(phi, engine.loops.entry_edges(lp), anywhere, sign, reach);
        match reach {
            _ if first == anywhere => first,
            Reach::Local => self.by_induction(phi, lp, first, sign),
            _ => self
                .by_count(phi, lp, first, sign)
                .unwrap_or_else(|| self.remembered(phi, sign, Reach::Local)),
        }
    }

    /// The hull of what the phi takes along some edges, supposing that it lay in `before`.
    fn arrivals(
        &mut self,
        phi: Value,
        edges: &[Edge],
        before: Interval,
        sign: Signedness,
        reach: Reach,
    ) -> Interval {
        let engine = self.engine;
        let anywhere = Interval::of_type(sign, engine.width(phi).expect("the phi is tracked"));
        let mut hull = None::<Interval>;
        self.supposed.push((phi, before));
        for &edge in edges.iter().filter(|edge| engine.loops.dominators().is_reachable(edge.from)) {
            let range = match engine.operand(engine.func.incoming(phi, edge)) {
                constant if constant.term.is_const() => constant.term.interval(sign),
                operand => self.lifted(operand, sign, engine.along(edge).with_reach(reach)),
            };
            hull = Some(hull.map_or(range, |hull| hull.hull(range)));
            if hull == Some(anywhere) {
                break;
            }
        }
        self.supposed.pop();
        hull.unwrap_or(anywhere)
    }

    /// A range that holds the start, and the next value whenever it holds this one.
    fn by_induction(
        &mut self,
        phi: Value,
        lp: Loop,
        first: Interval,
        sign: Signedness,
    ) -> Interval {
        let (engine, reach) = (self.engine, Reach::Local);
        let (step, back_edges) = (engine.constant_step(phi, lp), engine.loops.back_edges(lp));
        let anywhere = Interval::of_type(sign, engine.term(phi).bits);
        let loose = first.hull(self.arrivals(phi, back_edges, anywhere, sign, reach));
        let rising = Interval::new(first.lo, loose.hi);
        let falling = Interval::new(loose.lo, first.hi);
        let guesses = [
            (rising, step.is_none_or(|step| step > 0)),
            (falling, step.is_none_or(|step| step < 0)),
        ];
        for (guess, is_likely) in guesses {
            if is_likely && guess != loose {
                let later = self.arrivals(phi, back_edges, guess, sign, reach);
                if later.within(guess) {
                    return first.hull(later);
                }
            }
        }
        loose
    }

    /// A counter that does not wrap within the loop's bound stays between its start and its end.
    fn by_count(
        &mut self,
        phi: Value,
        lp: Loop,
        first: Interval,
        sign: Signedness,
    ) -> Option<Interval> {
        let (engine, bits) = (self.engine, self.engine.term(phi).bits);
        let (step, count) = (engine.constant_step(phi, lp)?, engine.loop_count(lp));
        let (anywhere, start) = (Interval::of_type(sign, bits), engine.start_value(phi)?);
        let (start, travel) = (engine.term(start), |most| Interval::new(0, most).scaled(step));
        let by_constant =
            Some(first + travel(count.constant_max?)).filter(|range| range.within(anywhere));
        let by_end = || {
            let (max, scope) = (count.max?, engine.at_start(engine.loops.header(lp)));
            let travel = travel(engine.range_in(max, Unsigned, scope).read(Unsigned, max.bits).hi);
            let end = start.plus_multiple(max.zext(bits), step);
            let (low, high) = if step > 0 { (start, end) } else { (end, start) };
            // What travels less than once round its type has not wrapped if its ends are in order.
            let is_in_order = (first + travel).within(anywhere)
                || (travel.span() <= Unsigned.max(bits)
                    && engine.passes(Test::new(sign.at_most(), low, high), scope));
            is_in_order.then(|| first.hull(engine.range_in(end, sign, scope).read(sign, bits)))
        };
        // That may take a proof, which is too dear for each phi that another one leads to.
        match (by_constant, (!start.is_const() && self.supposed.is_empty()).then(by_end).flatten())
        {
            (Some(a), Some(b)) => Some(a.meet(b)),
            (a, b) => a.or(b),
        }
    }
}
