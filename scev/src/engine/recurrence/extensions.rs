//! Extensions of recurrences. One that does not wrap is a recurrence over the integers.

use chrec_ir::Value;
use chrec_loops::Loop;

use crate::algebra::{Affine, Op, Term};
use crate::engine::Engine;
use crate::interval::Interval;
use crate::number::{EXACT, Signed, Signedness, Unsigned};

impl<'a> Engine<'a, '_> {
    /// The lift of a local term as an exact polynomial in the loop's iteration number.
    pub(super) fn evolve_lift(
        &self,
        narrow: Term<'a>,
        sign: Signedness,
        lp: Loop,
    ) -> Option<Term<'a>> {
        let lifted = self.algebra.node(Op::Extend(sign), EXACT, &[narrow]);
        self.remembered(lifted, lp, || {
            let phi = self.own_phi(narrow, lp);
            phi.and_then(|phi| self.by_flags(phi, sign, lp))
                .or_else(|| self.by_flags_of_other_reading(phi?, sign, lp))
                .or_else(|| self.by_induction(narrow, lifted, sign, lp))
        })
    }

    /// If the phi is not poison then no earlier step was, so each of them kept its flags' promise.
    fn by_flags(&self, phi: Value, sign: Signedness, lp: Loop) -> Option<Term<'a>> {
        let start = self.lifted(self.start_value(phi)?, sign);
        self.step(phi, lp).filter(|&step| self.foreign_leaf(step, lp).is_none())?;
        let gain = self.view_step(phi, lp, Some(sign))? - self.lifted(phi, sign);
        let k = self.iteration(lp, EXACT);
        if self.is_invariant(gain, lp) {
            return Some(start + gain * k);
        }
        let dependencies = self.dependencies(phi, lp)?;
        let is_solved_first = |other: &Value| {
            dependencies.all.contains(other) && !dependencies.cycle.contains(other) && *other != phi
        };
        if !self.own_phis(gain, lp).iter().all(is_solved_first) {
            return None;
        }
        let mut coefficients = self.as_polynomial(self.evolve(gain, lp), lp)?;
        coefficients.insert(0, start);
        k.polynomial(&coefficients)
    }

    /// The two readings agree on a phi that starts where they do, and whose flags keep it there.
    fn by_flags_of_other_reading(
        &self,
        phi: Value,
        sign: Signedness,
        lp: Loop,
    ) -> Option<Term<'a>> {
        let solution = self.by_flags(phi, sign.other(), lp)?;
        let coefficients = self.as_polynomial(solution, lp)?;
        let scope = self.at_start(self.loops.header(lp));
        let stays_shared = |(order, &coefficient): (usize, &Term<'a>)| match sign {
            Unsigned => self.is_at_least(coefficient, 0, scope),
            Signed if order == 0 => {
                self.is_at_most(coefficient, Signed.max(self.term(phi).bits), scope)
            }
            Signed => self.is_at_most(coefficient, 0, scope),
        };
        coefficients.iter().enumerate().rev().all(stays_shared).then_some(solution)
    }

    /// An affine term does not wrap if, whenever a back edge is taken, one more step fits.
    fn by_induction(
        &self,
        narrow: Term<'a>,
        lifted: Term<'a>,
        sign: Signedness,
        lp: Loop,
    ) -> Option<Term<'a>> {
        if self.foreign_leaf(narrow, lp).is_some() {
            return None;
        }
        let Affine { step, .. } =
            self.as_affine(self.evolve(narrow, lp), lp).filter(|affine| !affine.step.is(0))?;
        let limits = Interval::of_type(sign, narrow.bits);
        let fits = |step: &Term<'a>| {
            self.loops
                .back_edges(lp)
                .iter()
                .all(|&edge| self.is_within(lifted + *step, limits, self.along(edge)))
        };
        let step = std::iter::once(step.lift(Signed))
            .chain((!step.is_const()).then(|| step.lift(Unsigned)))
            .find(fits)?;
        self.own_phis(narrow, lp).iter().all(|&phi| self.was_never_poison(phi, lp)).then_some(())?;
        let start = self.at_first(lifted, lp)?;
        let start = if start.is_const() {
            start
        } else {
            self.simplify(start, self.at_start(self.loops.header(lp)))
        };
        Some(start + step * self.iteration(lp, EXACT))
    }
}
