//! Extensions of recurrences. One that does not wrap is a recurrence over the integers.
//!
//! ```text
//! for (int i = 0; i < n; i++) a[i] = 0;        // the address is a + 4·sext(i)
//! ```
//!
//! `sext({0,+,1})` is no recurrence as it stands, since it would fall by 2^32 if `i` wrapped. It is the
//! exact `{0,+,1}` if every step fits, which flags may promise, or the loop's own test may show.

use chrec_ir::Value;
use chrec_loops::Loop;

use super::Recurrences;
use crate::algebra::{Affine, Op, Term, Terms};
use crate::interval::Interval;
use crate::limits;
use crate::number::{EXACT, Signed, Signedness, Unsigned, pow2};

impl<'a> Recurrences<'a, '_> {
    /// The operands of the lift of a local term, as a chain of recurrences over the integers.
    pub(super) fn chain_of_lift(
        &self,
        narrow: Term<'a>,
        sign: Signedness,
        lp: Loop,
    ) -> Option<&'a [Term<'a>]> {
        if !narrow.summary.has_header_phi {
            return None;
        }
        let lifted = self.algebra.node(Op::Extend(sign), EXACT, &[narrow]);
        self.memo.lifts.get_or((lifted, lp), || {
            let phi = self.own_phi(narrow, lp);
            let operands = (phi.and_then(|phi| self.by_flags(phi, sign, lp)))
                .or_else(|| self.by_flags_of_other_reading(phi?, sign, lp))
                .or_else(|| self.by_induction(narrow, lifted, sign, lp))?;
            let is_modest = operands.iter().all(|operand| operand.is_modest());
            is_modest.then(|| &*self.algebra.arena.alloc_slice_copy(&operands))
        })
    }

    /// `{s,+,d·t} / d` is `{s / d,+,t}` if the dividend does not wrap. A quotient that is rounded
    /// towards zero needs `d` to divide the start too.
    pub(super) fn chain_of_quotient(&self, quotient: Term<'a>, lp: Loop) -> Option<Terms<'a>> {
        let (dividend, by) = (quotient.operands[0], quotient.operands[1]);
        let (sign, divisor) = match quotient.op {
            Op::Div(sign) => (sign, by.as_signed().filter(|&divisor| divisor > 1)?),
            _ => (Signed, pow2(quotient.as_signed_shift()?.1)),
        };
        let divided =
            |term: Term<'a>| term.floor_quotient(divisor).filter(|_| term.constant % divisor == 0);
        // The steps tell at once that most quotients are no recurrence.
        let may_divide = |step: &Term<'a>| !step.is_const() || divided(step.lift(Signed)).is_some();
        if !self.chain(dividend, lp)?[1..].iter().all(may_divide) {
            return None;
        }
        let exact = self.chain_of_lift(dividend, sign, lp)?;
        let start = match divided(exact[0]) {
            Some(start) => start,
            None if quotient.op == Op::Div(Signed) => return None,
            None => quotient.with_operands(&[exact[0].trunc(quotient.bits), by]).lift(sign),
        };
        let operands = std::iter::once(Some(start)).chain(exact[1..].iter().copied().map(divided));
        operands.map(|operand| Some(operand?.trunc(quotient.bits))).collect()
    }

    /// If the phi is not poison then no earlier step was, so each of them kept its flags' promise.
    fn by_flags(&self, phi: Value, sign: Signedness, lp: Loop) -> Option<Terms<'a>> {
        if self.foreign_leaf(self.step(phi, lp)?, lp).is_some() {
            return None;
        }
        let gain = self.view_step(phi, lp, Some(sign))? - self.lifted(phi, sign);
        if self.is_invariant(gain, lp) {
            return Some(Terms::from_slice(&[self.start(phi, Some(sign))?, gain]));
        }
        let phis = self.own_phis(gain, lp);
        if phis.contains(&phi) {
            return None;
        }
        let dependencies = self.dependencies(phi, lp).ok()?;
        let is_solved_first =
            |other| dependencies.all.contains(other) && !dependencies.cycle.contains(other);
        if !phis.iter().all(is_solved_first) {
            return None;
        }
        let mut operands = self.chain(gain, lp)?;
        operands.insert(0, self.start(phi, Some(sign))?);
        (operands.len() <= limits::ORDER as usize + 1).then_some(operands)
    }

    /// The two readings agree on a phi that starts where they do, and whose flags keep it there.
    fn by_flags_of_other_reading(
        &self,
        phi: Value,
        sign: Signedness,
        lp: Loop,
    ) -> Option<Terms<'a>> {
        let operands = self.by_flags(phi, sign.other(), lp)?;
        let (prover, scope) = (&self.prover, self.throughout(lp));
        let stays_shared = |(order, &operand): (usize, &Term<'a>)| match sign {
            Unsigned => prover.is_at_least(operand, 0, scope),
            Signed if order == 0 => {
                prover.is_at_most(operand, Signed.max(self.term(phi).bits), scope)
            }
            Signed => prover.is_at_most(operand, 0, scope),
        };
        operands.iter().enumerate().rev().all(stays_shared).then_some(operands)
    }

    /// An affine term does not wrap if, whenever a back edge is taken, one more step fits.
    fn by_induction(
        &self,
        narrow: Term<'a>,
        lifted: Term<'a>,
        sign: Signedness,
        lp: Loop,
    ) -> Option<Terms<'a>> {
        if self.foreign_leaf(narrow, lp).is_some() {
            return None;
        }
        let Affine { step, .. } = self.affine(narrow, lp).filter(|affine| !affine.step.is(0))?;
        let (prover, guards) = (&self.prover, self.guards());
        let limits = Interval::of_type(sign, narrow.bits);
        let fits = |step: &Term<'a>| {
            let mut edges = self.loops.back_edges(lp).iter();
            edges.all(|&edge| prover.is_within(lifted + *step, limits, guards.along(edge)))
        };
        let unsigned = (!step.is_const()).then(|| step.lift(Unsigned));
        let step = std::iter::once(step.lift(Signed)).chain(unsigned).find(fits)?;
        if !self.own_phis(narrow, lp).iter().all(|&phi| self.was_never_poison(phi, lp)) {
            return None;
        }
        let start = match self.at_first(lifted, lp)? {
            start if start.is_const() => start,
            start => prover.simplify(start, self.throughout(lp)),
        };
        Some(Terms::from_slice(&[start, step]))
    }
}
