//! Products. They are multiplied out, so that equal polynomials are equal terms.
//!
//! The address of `a[i + 1][j]` is `(i + 1)·n + j`, and that of `a[i][j]` is `i·n + j`. Only as
//! `i·n + n + j` does the first show that they are `n` apart.

use std::ops::Mul;

use super::{Linear, Op, Term, Terms};
use crate::limits;
use crate::number::{EXACT, Z, binomial};

impl<'a> Term<'a> {
    /// `factor · self`.
    pub(crate) fn times(self, factor: impl Into<Z>) -> Self {
        let factor = factor.into();
        if factor == 1 {
            return self;
        }
        if self.bits == EXACT && self.would_overflow(factor.magnitude()) {
            return self.unexpanded_product(self.like(factor));
        }
        let mut sum = Linear::new(Z::ZERO, self.bits);
        sum.add(self, factor);
        sum.finish(self.algebra)
    }

    /// The factors of a product; any other term is its own only factor.
    pub(crate) fn factors(&self) -> &[Self] {
        if self.op == Op::Product { self.operands } else { std::slice::from_ref(self) }
    }

    /// The product of this atom's factors without the one at `position`.
    pub(crate) fn cofactor(self, position: usize) -> Self {
        let mut rest = Terms::from_slice(self.factors());
        rest.remove(position);
        rest.into_iter().reduce(Mul::mul).unwrap_or_else(|| self.like(1))
    }

    /// Splits into `(a, b)` with `self = a · atom + b`, taking one `atom` out of each addend that
    /// has it as a factor.
    pub(crate) fn split_by(self, atom: Self) -> (Self, Self) {
        let (mut with, mut without) =
            (Linear::new(Z::ZERO, self.bits), Linear::new(self.constant, self.bits));
        for (addend, scale) in self.addends() {
            match addend.factors().iter().position(|&factor| factor == atom) {
                Some(position) => with.add(addend.cofactor(position), scale),
                None => without.add_atom(addend, scale),
            }
        }
        (with.finish(self.algebra), without.finish(self.algebra))
    }

    fn would_overflow(self, factor_magnitude: u32) -> bool {
        self.bits == EXACT
            && u32::from(self.summary.magnitude) + factor_magnitude > limits::EXACT_MAGNITUDE
    }

    fn unexpanded_product(self, other: Self) -> Self {
        let mut factors: Terms<'a> =
            self.factors().iter().chain(other.factors()).copied().collect();
        factors.sort_unstable_by_key(Term::order);
        self.algebra.node(Op::Product, self.bits, &factors)
    }

    /// Multiplies two atoms, leaving at most one iteration factor for each loop.
    fn monomial_product(self, other: Self) -> Self {
        for (i, a) in self.factors().iter().enumerate() {
            for (j, b) in other.factors().iter().enumerate() {
                if let (Op::Iteration(first, m), Op::Iteration(second, n)) = (a.op, b.op)
                    && first == second
                    && m + n <= limits::ORDER
                {
                    return self.cofactor(i) * other.cofactor(j) * a.binomial_product(m, n);
                }
            }
        }
        self.unexpanded_product(other)
    }

    /// `C(k,m)·C(k,n)`. Two subsets of sizes m and n have a union of some size u; choose the union,
    /// then the first subset in it, then their intersection in that.
    fn binomial_product(self, m: u32, n: u32) -> Self {
        let mut sum = Linear::new(Z::ZERO, self.bits);
        for union in m.max(n)..=m + n {
            let ways = binomial(union, m) * binomial(m, m + n - union);
            sum.add(self.iteration_like(union, self.bits), ways);
        }
        sum.finish(self.algebra)
    }
}

impl Mul for Term<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if let Some(factor) = other.as_signed() {
            return self.times(factor);
        }
        if let Some(factor) = self.as_signed() {
            return other.times(factor);
        }
        let width = |term: Self| term.addends().len() + usize::from(term.constant != 0);
        if width(self) * width(other) > limits::ADDENDS
            || self.would_overflow(other.summary.magnitude.into())
        {
            return self.unexpanded_product(other);
        }
        let mut sum = Linear::new(Z::ZERO, self.bits);
        sum.add(other, self.constant);
        for (a, a_scale) in self.addends() {
            sum.add_atom(a, a_scale * other.constant);
            for (b, b_scale) in other.addends() {
                sum.add(a.monomial_product(b), a_scale * b_scale);
            }
        }
        sum.finish(self.algebra)
    }
}
