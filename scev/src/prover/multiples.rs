//! Divisibility.
//!
//! ```text
//! for (i = 0; i != (n & -4); i += 4)
//! ```
//!
//! The counter meets its limit only if 4 divides the distance. Here the limit's low zeros show that.
//! Otherwise the term is reduced modulo the divisor, with the remainders that guards state, and what
//! is left must be a multiple in each of its cases.

use super::Prover;
use crate::algebra::{Linear, Op, Term};
use crate::guards::{FactKind, Scope};
use crate::limits;
use crate::number::{EXACT, Signedness, Unsigned, Z, checked_product, gcd, pow2};
use crate::translation::Test;

impl<'a> Prover<'a, '_> {
    /// Whether a term, read as unsigned unless it is exact, is a multiple of a positive number.
    pub(crate) fn is_multiple(&self, term: Term<'a>, divisor: Z, scope: Scope<'a>) -> bool {
        self.is_multiple_within(term, divisor, scope, limits::DIVISIBILITY_DEPTH)
    }

    /// A number that divides the term, read as unsigned; 0 if the term is zero.
    pub(crate) fn known_divisor(&self, term: Term<'a>, scope: Scope<'a>) -> Z {
        if self.is_plain_value(term, scope) {
            return pow2(term.zeros.min(32));
        }
        // A power of two divides a term whether that has wrapped or not, so only others need a proof.
        let common = term.addends().fold(term.constant, |so_far, (_, scale)| gcd(so_far, scale));
        let is_unwrapped =
            common.log2().is_none() || self.stated_multiples(term, scope).next().is_some();
        let exact =
            if is_unwrapped { self.unwrapped(term, Unsigned, scope) } else { term.lift(Unsigned) };
        let plain = exact.addends().fold(exact.constant, |so_far, (atom, scale)| {
            gcd(so_far, scale * pow2(atom.zeros.min(32)))
        });
        let stated = self.stated_multiples(exact, scope).map(|(_, divisor)| divisor);
        let powers = (1..term.bits.min(7))
            .map(pow2)
            .take_while(|&power| self.is_multiple(exact, power, scope));
        let divisors =
            stated.filter(|&divisor| self.is_multiple(exact, divisor, scope)).chain(powers);
        divisors.fold(plain.abs(), |so_far, divisor| {
            checked_product(so_far, divisor.floor_div(gcd(so_far, divisor))).unwrap_or(so_far)
        })
    }

    /// Whether the term is one value, or its extension, of which only low zeros are known.
    fn is_plain_value(&self, term: Term<'a>, scope: Scope<'a>) -> bool {
        let leaf = term.as_extension().map_or(term, |(narrow, _)| narrow);
        matches!(leaf.op, Op::Value(value) if self.phi_block(value).is_none())
            && self.stated_multiples(term, scope).next().is_none()
    }

    /// The exact terms that may share a leaf with this one and are known multiples, and of what.
    fn stated_multiples(
        &self,
        term: Term<'a>,
        scope: Scope<'a>,
    ) -> impl Iterator<Item = (Term<'a>, Z)> {
        let may_be_remainder = |test: &Test<'a>| {
            test.against_constant().is_some_and(|test| test.lhs.term.summary.has_operator)
        };
        // No guard speaks of a leaf that is defined after it.
        let latest = if term.summary.leaves.is_power_of_two() { term } else { term.like(0) };
        let guards =
            scope.guards_since(latest).take(limits::DIVISIBILITY_GUARDS).filter(move |guard| {
                self.guards().leaves_of(guard) & term.summary.leaves != 0
                    && self.guards().content(guard).tests.iter().any(may_be_remainder)
            });
        guards.flat_map(|guard| self.guards().facts_of(guard)).filter_map(|fact| match fact.kind {
            FactKind::MultipleOf(divisor) => Some((fact.term, divisor)),
            _ => None,
        })
    }

    fn is_multiple_within(&self, term: Term<'a>, divisor: Z, scope: Scope<'a>, depth: u32) -> bool {
        if divisor.log2().is_some_and(|bits| bits <= term.zeros) {
            return true;
        }
        if let Some(value) = term.as_unsigned() {
            return value.modulo(divisor) == 0;
        }
        if self.is_plain_value(term, scope) {
            return false;
        }
        // Wrapping keeps the remainder by a power of two.
        let exact = match term.bits {
            EXACT => term,
            bits if pow2(bits).modulo(divisor) == 0 => term.unwrapped(Unsigned),
            _ => self.unwrapped(term, Unsigned, scope),
        };
        let mut rest = self.residue(exact, divisor, scope, limits::DIVISIBILITY_DEPTH);
        for (known, multiple) in self.stated_multiples(exact, scope) {
            if multiple.modulo(divisor) == 0 {
                let known = self.residue(known, divisor, scope, limits::DIVISIBILITY_DEPTH);
                if let Some((atom, scale)) = known
                    .addends()
                    .find(|&(atom, scale)| scale.abs() == 1 && rest.scale_of(atom) != 0)
                {
                    rest = self.residue(
                        rest.plus_multiple(known, -scale * rest.scale_of(atom)),
                        divisor,
                        scope,
                        0,
                    );
                }
            }
        }
        rest.constant.modulo(divisor) == 0
            && rest.addends().all(|(atom, scale)| {
                depth > 0
                    && self.is_multiple_by_cases(
                        atom,
                        divisor.floor_div(gcd(divisor, scale)),
                        scope,
                        depth - 1,
                    )
            })
    }

    /// A simpler exact term that leaves the same remainder.
    fn residue(&self, exact: Term<'a>, divisor: Z, scope: Scope<'a>, depth: u32) -> Term<'a> {
        let mut rest = Linear::new(exact.constant.modulo(divisor), EXACT);
        for (atom, scale) in exact.addends() {
            let extension = atom.as_extension().filter(|_| depth > 0);
            let congruent =
                extension.map(|(narrow, sign)| self.congruent(narrow, sign, divisor, scope));
            match congruent.filter(|&congruent| congruent != atom) {
                Some(congruent) => {
                    rest.add_product(self.residue(congruent, divisor, scope, depth - 1), scale)
                }
                None => rest.add_atom(atom, scale),
            }
        }
        rest.addends.retain(|(atom, scale)| {
            pow2(atom.zeros.min(128)).modulo(divisor.floor_div(gcd(divisor, *scale))) != 0
        });
        rest.finish(self.algebra)
    }

    /// An exact term that leaves the same remainder as the lift of `narrow`.
    fn congruent(
        &self,
        narrow: Term<'a>,
        sign: Signedness,
        divisor: Z,
        scope: Scope<'a>,
    ) -> Term<'a> {
        let is_multiple = |number: Z| number > 0 && number.modulo(divisor) == 0;
        match (narrow.op, narrow.operands) {
            (Op::Rem(how), &[dividend, by])
                if by.as_signed().is_some_and(is_multiple)
                    && (how == sign || narrow.is_non_negative()) =>
            {
                dividend.lift(how)
            }
            (Op::Trunc, &[wide]) if is_multiple(pow2(narrow.bits)) => wide.lift(Unsigned),
            _ if is_multiple(pow2(narrow.bits)) => narrow.unwrapped(Unsigned),
            _ => self.unwrapped(narrow, sign, scope),
        }
    }

    fn is_multiple_by_cases(
        &self,
        atom: Term<'a>,
        divisor: Z,
        scope: Scope<'a>,
        depth: u32,
    ) -> bool {
        let divides =
            |exact: Term<'a>, scope| self.is_multiple_within(exact, divisor, scope, depth);
        let Some((narrow, sign)) = atom.as_extension() else {
            return atom.op == Op::Product
                && atom.operands.iter().any(|&factor| divides(factor, scope));
        };
        match (narrow.op, narrow.operands) {
            (Op::Extremum(_), cases) | (Op::Select, [_, cases @ ..]) => {
                cases.iter().all(|case| divides(case.lift(sign), scope))
            }
            (Op::Value(phi), _)
                if let Some(block) = self
                    .phi_block(phi)
                    .filter(|&block| self.func.preds(block).len() <= limits::PATHS_OF_MERGE) =>
            {
                // For a header phi this is an induction: what it gains in a step is a multiple too.
                let arrives = |edges, before: Term<'a>| {
                    self.guards()
                        .arrivals(phi, edges, sign)
                        .all(|(value, scope)| divides(value - before, scope))
                };
                match self.loops.headed_by(block) {
                    Some(lp) => {
                        arrives(self.loops.entry_edges(lp), atom.like(0))
                            && arrives(self.loops.back_edges(lp), atom)
                    }
                    None => {
                        self.is_forward_merge(block)
                            && arrives(self.func.preds(block), atom.like(0))
                    }
                }
            }
            _ => false,
        }
    }
}
