//! Divisibility.

use crate::algebra::{Linear, Op, Term};
use crate::engine::Engine;
use crate::engine::condition::Test;
use crate::engine::facts::{FactKind, Scope};
use crate::number::{
    EXACT, Signedness, Unsigned, Z, checked_product, floor_div, gcd, log2, modulo, pow2, product,
};

const DEPTH: u32 = 3;
/// How many of the closest guards are searched for a remainder.
const MAX_GUARDS: usize = 16;

impl<'a> Engine<'a, '_> {
    /// Whether a term, read as unsigned unless it is exact, is a multiple of a positive number.
    pub(crate) fn is_multiple(&self, term: Term<'a>, divisor: Z, scope: Scope<'a>) -> bool {
        self.is_multiple_within(term, divisor, scope, DEPTH)
    }

    /// A number that divides the term, read as unsigned; 0 if the term is zero.
    pub(crate) fn known_divisor(&self, term: Term<'a>, scope: Scope<'a>) -> Z {
        // A power of two divides a term whether that has wrapped or not, so only others need a proof.
        let common = term.addends().fold(term.constant, |so_far, (_, scale)| gcd(so_far, scale));
        let is_unwrapped =
            log2(common).is_none() || self.stated_multiples(term, scope).next().is_some();
        let exact =
            if is_unwrapped { self.unwrapped(term, Unsigned, scope) } else { term.lift(Unsigned) };
        let plain = exact.addends().fold(exact.constant, |so_far, (atom, scale)| {
            gcd(so_far, product(scale, pow2(atom.zeros.min(32))))
        });
        let stated = self.stated_multiples(exact, scope).map(|(_, divisor)| divisor);
        let powers = (1..term.bits.min(7))
            .map(pow2)
            .take_while(|&power| self.is_multiple(exact, power, scope));
        let divisors =
            stated.filter(|&divisor| self.is_multiple(exact, divisor, scope)).chain(powers);
        divisors.fold(plain.abs(), |so_far, divisor| {
            checked_product(so_far, floor_div(divisor, gcd(so_far, divisor))).unwrap_or(so_far)
        })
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
        let guards = scope.guards().take(MAX_GUARDS).filter(move |guard| {
            self.leaves_of(guard) & term.summary.leaves != 0
                && self.tests_of(guard).iter().any(may_be_remainder)
        });
        guards.flat_map(|guard| self.facts_of(guard)).filter_map(|fact| match fact.kind {
            FactKind::MultipleOf(divisor) => Some((fact.term, divisor)),
            _ => None,
        })
    }

    fn is_multiple_within(&self, term: Term<'a>, divisor: Z, scope: Scope<'a>, depth: u32) -> bool {
        if log2(divisor).is_some_and(|bits| bits <= term.zeros) {
            return true;
        }
        if let Some(value) = term.as_unsigned() {
            return modulo(value, divisor) == 0;
        }
        let leaf = term.as_extension().map_or(term, |(narrow, _)| narrow);
        if matches!(leaf.op, Op::Value(value) if self.phi_block(value).is_none())
            && self.stated_multiples(term, scope).next().is_none()
        {
            return false;
        }
        // Wrapping keeps the remainder by a power of two.
        let exact = match term.bits {
            EXACT => term,
            bits if modulo(pow2(bits), divisor) == 0 => term.unwrapped(Unsigned),
            _ => self.unwrapped(term, Unsigned, scope),
        };
        let mut rest = self.residue(exact, divisor, scope, DEPTH);
        for (known, multiple) in self.stated_multiples(exact, scope) {
            if modulo(multiple, divisor) == 0 {
                let known = self.residue(known, divisor, scope, DEPTH);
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
        modulo(rest.constant, divisor) == 0
            && rest.addends().all(|(atom, scale)| {
                depth > 0
                    && self.is_multiple_by_cases(
                        atom,
                        floor_div(divisor, gcd(divisor, scale)),
                        scope,
                        depth - 1,
                    )
            })
    }

    /// A simpler exact term that leaves the same remainder.
    fn residue(&self, exact: Term<'a>, divisor: Z, scope: Scope<'a>, depth: u32) -> Term<'a> {
        let mut rest = Linear::new(modulo(exact.constant, divisor), EXACT);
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
            modulo(pow2(atom.zeros.min(128)), floor_div(divisor, gcd(divisor, *scale))) != 0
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
        let is_multiple = |number: Z| number > 0 && modulo(number, divisor) == 0;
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
                if let Some(block) =
                    self.phi_block(phi).filter(|&block| self.func.preds(block).len() <= 4) =>
            {
                // For a header phi this is an induction: what it gains in a step is a multiple too.
                let arrives = |edges, before: Term<'a>| {
                    self.arrivals(phi, edges, sign, scope)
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
