//! Polynomial recurrences, and how terms are evolved into them.
//!
//! ```text
//! for (i = 0, s = 0; ; i++) s += 2 * i + 1;
//! ```
//!
//! To *evolve* a term is to put each phi's polynomial in its place: the gain of `s` becomes `{1,+,2}`.
//! A phi that gains a chain is that chain with its own start in front, so `s` is `{0,+,1,+,2}`, or `k²`.
//! That is the very definition of a chain, and holds modulo 2^n.

use chrec_loops::Loop;

use super::{Phi, Recurrence, Recurrences};
use crate::algebra::{Affine, Linear, Op, Term, Terms};
use crate::limits::{self, Limit};
use crate::number::Z;

/// `x += f`, where `f` is a polynomial.
pub(super) fn polynomial<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    let mut operands = phi.recurrences.chain(independent_gain(phi)?, phi.lp)?;
    operands.insert(0, phi.start);
    Some(phi.with_operands(&operands))
}

/// `x += f`, for any other `f` that does not depend on `x`.
pub(super) fn sum<'a>(phi: &Phi<'a, '_>) -> Option<Recurrence<'a>> {
    Some(Recurrence::Sum { gain: independent_gain(phi)? })
}

fn independent_gain<'a>(phi: &Phi<'a, '_>) -> Option<Term<'a>> {
    if phi.next.scale_of(phi.leaf) != 1 {
        return None;
    }
    Some(phi.next - phi.leaf).filter(|gain| !gain.mentions(phi.leaf))
}

impl<'a> Phi<'a, '_> {
    /// The recurrence `{operands[0],+,operands[1],+,…}`.
    pub(super) fn with_operands(&self, operands: &[Term<'a>]) -> Recurrence<'a> {
        match *operands {
            [start] => Recurrence::Affine(Affine { start, step: start.like(0) }),
            [start, step] => Recurrence::Affine(Affine { start, step }),
            _ if operands.len() > limits::ORDER as usize + 1 => {
                Recurrence::Unknown(Some(Limit::Order))
            }
            _ => Recurrence::Polynomial(self.leaf.algebra.arena.alloc_slice_copy(operands)),
        }
    }

    /// A phi that trails `previous` by one iteration. It is a polynomial if that is one, and if its
    /// start is what that would have been in iteration -1, as in `for (j = -1, i = 0; ; j = i++)`.
    pub(super) fn wrap_around(&self, previous: Term<'a>) -> Recurrence<'a> {
        let Self { recurrences, lp, .. } = *self;
        let evolved = recurrences.evolve(previous, lp);
        let closed = recurrences.as_polynomial(evolved, lp).and_then(|_| self.after_first(evolved));
        match closed.and_then(|closed| recurrences.as_polynomial(closed, lp)) {
            Some(operands) => self.with_operands(&operands),
            None => Recurrence::WrapAround { previous },
        }
    }

    /// The start in the first iteration, and in each later one the closed form `previous` as of the
    /// one before.
    pub(crate) fn after_first(&self, previous: Term<'a>) -> Option<Term<'a>> {
        let (terms, later) = (self.recurrences, previous.shifted(self.lp, false));
        let fits = later.at_iteration(self.lp, self.counter().like(0)) == Some(self.start);
        // Stepping back brings steps into the start, and the phi needs them only later.
        let later = terms.freeze_beyond(later, &[previous], self.lp).ok()?;
        match fits {
            true => terms.freeze_beyond(later, &[self.start], self.lp).ok(),
            false => Some(self.counter().is_zero().select(self.start, later)),
        }
    }
}

impl<'a> Recurrences<'a, '_> {
    /// The term with those of the loop's phis solved that are polynomials.
    pub(crate) fn evolve(&self, term: Term<'a>, lp: Loop) -> Term<'a> {
        self.evolve_with(term, lp, &|_| None)
    }

    /// The same, where `other` may have a closed form for a phi or an extension that is not
    /// known to be a polynomial.
    pub(crate) fn evolve_with(
        &self,
        term: Term<'a>,
        lp: Loop,
        other: &dyn Fn(Term<'a>) -> Option<Term<'a>>,
    ) -> Term<'a> {
        let may_touch = self.may_touch(lp);
        term.rewrite(&mut |term| match term.op {
            _ if !term.summary.has_header_phi || !may_touch(term) => Some(term),
            Op::Value(_) => Some(self.polynomial(term, lp).or_else(|| other(term)).unwrap_or(term)),
            Op::Extend(_) => self.polynomial(term, lp).or_else(|| other(term)),
            Op::Div(_) | Op::ShiftRight(_) => self.polynomial(term, lp),
            _ => None,
        })
    }

    /// The polynomial for a phi, an extension or a quotient.
    fn polynomial(&self, atom: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        self.memo.polynomials.get_or((atom, lp), || {
            let polynomial =
                self.iteration(lp, atom.bits).polynomial(&self.chain_of_atom(atom, lp)?);
            polynomial.filter(|polynomial| polynomial.is_modest())
        })
    }

    fn chain_of_atom(&self, atom: Term<'a>, lp: Loop) -> Option<Terms<'a>> {
        if let Some((narrow, sign)) = atom.as_extension() {
            let exact = self.chain_of_lift(narrow, sign, lp)?;
            return Some(exact.iter().map(|operand| operand.trunc(atom.bits)).collect());
        }
        if let Op::Div(_) | Op::ShiftRight(_) = atom.op {
            return self.chain_of_quotient(atom, lp);
        }
        match *self.classify(self.own_phi(atom, lp)?, lp) {
            Recurrence::Affine(Affine { start, step }) => Some(Terms::from_slice(&[start, step])),
            Recurrence::Polynomial(operands) => Some(Terms::from_slice(operands)),
            _ => None,
        }
    }

    /// The operands of a local term as a chain of recurrences of the loop.
    pub(crate) fn chain(&self, term: Term<'a>, lp: Loop) -> Option<Terms<'a>> {
        self.as_polynomial(self.evolve(term, lp), lp)
    }

    /// The start and step of a local term. An invariant one has step zero.
    pub(crate) fn affine(&self, term: Term<'a>, lp: Loop) -> Option<Affine<'a>> {
        if self.is_invariant(term, lp) {
            return Some(Affine { start: term, step: term.like(0) });
        }
        if let Some((atom, Z::ONE)) = term.sole_addend()
            && let Some(&[first, step]) = self.chain_of_atom(atom, lp).as_deref()
        {
            return Some(Affine { start: first.plus(term.constant), step });
        }
        // Starts and steps add up separately, so a sum of affine atoms needs no polynomial built.
        let mut start = Linear::new(term.constant, term.bits);
        let mut step = Linear::new(Z::ZERO, term.bits);
        for (atom, scale) in term.addends() {
            if self.is_invariant(atom, lp) {
                start.add_atom(atom, scale);
            } else if let Some(&[first, gain]) = self.chain_of_atom(atom, lp).as_deref() {
                start.add_product(first, scale);
                step.add_product(gain, scale);
            } else {
                return self.as_affine(self.evolve(term, lp), lp);
            }
        }
        Some(Affine { start: start.finish(self.algebra), step: step.finish(self.algebra) })
    }

    /// The operands of an evolved term as a chain of recurrences of the loop, if all are invariant.
    pub(crate) fn as_polynomial(&self, term: Term<'a>, lp: Loop) -> Option<Terms<'a>> {
        let operands = term.coefficients(lp);
        operands.iter().all(|&operand| self.is_invariant(operand, lp)).then_some(operands)
    }

    /// The start and step of an evolved term. An invariant one has step zero.
    pub(crate) fn as_affine(&self, term: Term<'a>, lp: Loop) -> Option<Affine<'a>> {
        match self.as_polynomial(term, lp)?[..] {
            [start] => Some(Affine { start, step: start.like(0) }),
            [start, step] => Some(Affine { start, step }),
            _ => None,
        }
    }
}
