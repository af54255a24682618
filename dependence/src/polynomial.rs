//! Polynomials over the integers.
//!
//! ```text
//! for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[i * m + j] = 0;      a + 4·i·m + 4·j
//! ```
//!
//! Nothing wraps here. A polynomial whose coefficients or degree outgrow their room is *lost*, and so
//! is all that is computed from it. A statement about a lost polynomial says nothing.

use std::ops::{Add, Mul, Neg, Sub};

use smallvec::{SmallVec, smallvec};

use crate::interval::{gcd, product};
use crate::limits::DEGREE;

/// An unknown integer. Never zero.
pub(crate) type Var = u16;

/// A product of variables: they stand in falling order, followed by zeros. So monomials compare
/// lexicographically, and multiplication keeps their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Monomial([Var; DEGREE]);

impl Monomial {
    pub(crate) const ONE: Self = Self([0; DEGREE]);

    pub(crate) fn of(var: Var) -> Self {
        let mut vars = [0; DEGREE];
        vars[0] = var;
        Self(vars)
    }

    pub(crate) fn vars(self) -> impl Iterator<Item = Var> {
        self.0.into_iter().take_while(|&var| var != 0)
    }

    pub(crate) fn is_linear(self) -> bool {
        self.0[1] == 0
    }

    fn collect(vars: impl Iterator<Item = Var>) -> Option<Self> {
        let mut all = [0; DEGREE];
        for (position, var) in vars.enumerate() {
            *all.get_mut(position)? = var;
        }
        all.sort_unstable_by(|a, b| b.cmp(a));
        Some(Self(all))
    }

    /// The quotient by a variable, if that is a factor.
    pub(crate) fn without(mut self, var: Var) -> Option<Self> {
        let position = self.0.iter().position(|&own| own == var)?;
        self.0[position] = 0;
        self.0[position..].rotate_left(1);
        Some(self)
    }
}

type Terms = SmallVec<[(Monomial, i128); 3]>;

/// A sum of multiples of monomials.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Poly {
    /// In rising order. No coefficient is zero or `i128::MIN`.
    terms: Terms,
    is_lost: bool,
}

impl Poly {
    pub(crate) fn lost() -> Self {
        Self { terms: Terms::new(), is_lost: true }
    }

    pub(crate) fn term(monomial: Monomial, coefficient: i128) -> Self {
        match coefficient {
            0 => Self::default(),
            i128::MIN => Self::lost(),
            _ => Self { terms: smallvec![(monomial, coefficient)], is_lost: false },
        }
    }

    pub(crate) fn constant(value: i128) -> Self {
        Self::term(Monomial::ONE, value)
    }

    pub(crate) fn var(var: Var) -> Self {
        Self::term(Monomial::of(var), 1)
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost
    }

    pub(crate) fn terms(&self) -> &[(Monomial, i128)] {
        &self.terms
    }

    /// With repetitions.
    pub(crate) fn vars(&self) -> impl Iterator<Item = Var> {
        self.terms.iter().flat_map(|(monomial, _)| monomial.vars())
    }

    pub(crate) fn mentions(&self, var: Var) -> bool {
        self.terms.iter().any(|(monomial, _)| monomial.0.contains(&var))
    }

    pub(crate) fn is_linear(&self) -> bool {
        self.terms.iter().all(|(monomial, _)| monomial.is_linear())
    }

    pub(crate) fn as_constant(&self) -> Option<i128> {
        (!self.is_lost && self.vars().next().is_none()).then(|| self.coefficient(Monomial::ONE))
    }

    pub(crate) fn coefficient(&self, monomial: Monomial) -> i128 {
        self.terms.iter().find(|term| term.0 == monomial).map_or(0, |term| term.1)
    }

    /// Takes the constant out, and returns it.
    pub(crate) fn take_constant(&mut self) -> i128 {
        match self.terms.first() {
            Some((Monomial::ONE, _)) => self.terms.remove(0).1,
            _ => 0,
        }
    }

    /// Divides by the greatest common divisor, with the sign that makes the leading coefficient
    /// positive, and returns that divisor.
    pub(crate) fn take_content(&mut self) -> i128 {
        let Some(&(_, leading)) = self.terms.last() else { return 1 };
        let content = self.terms.iter().fold(leading, |all, term| gcd(all, term.1));
        let content = content * leading.signum();
        match content {
            1 => {}
            -1 => self.terms.iter_mut().for_each(|term| term.1 = -term.1),
            _ => self.terms.iter_mut().for_each(|term| term.1 /= content),
        }
        content
    }

    /// `scale · self + factor · other`.
    pub(crate) fn combined(&self, scale: i128, other: &Self, factor: i128) -> Self {
        let merge = || {
            let mut terms = Terms::new();
            let (mut left, mut right) = (&self.terms[..], &other.terms[..]);
            while let Some(next) = left.first().into_iter().chain(right.first()).map(|t| t.0).min()
            {
                let take = |side: &mut &[(Monomial, i128)], scale| match side.split_first() {
                    Some((&(monomial, coefficient), rest)) if monomial == next => {
                        *side = rest;
                        product(coefficient, scale)
                    }
                    _ => Some(0),
                };
                match take(&mut left, scale)?.checked_add(take(&mut right, factor)?)? {
                    0 => {}
                    i128::MIN => return None,
                    sum => terms.push((next, sum)),
                }
            }
            Some(Self { terms, is_lost: false })
        };
        merge().filter(|_| !self.is_lost && !other.is_lost).unwrap_or_else(Self::lost)
    }

    pub(crate) fn scaled(&self, factor: i128) -> Self {
        self.combined(factor, &Self::default(), 0)
    }

    pub(crate) fn plus(&self, constant: i128) -> Self {
        self + &Self::constant(constant)
    }

    /// The terms that `change` keeps, with the monomials that it gives. It must keep them distinct.
    fn filter_map(&self, change: impl Fn(Monomial) -> Option<Monomial>) -> Self {
        let changed = self.terms.iter().filter_map(|&(old, scale)| Some((change(old)?, scale)));
        let mut terms: Terms = changed.collect();
        terms.sort_unstable_by_key(|term| term.0);
        Self { terms, ..*self }
    }

    /// The `q` of `self = var · q + r`, where `r` does not have the variable.
    pub(crate) fn cofactor(&self, var: Var) -> Self {
        self.filter_map(|monomial| monomial.without(var))
    }

    /// The polynomial with another in the place of a variable.
    pub(crate) fn substituted(&self, var: Var, value: &Self) -> Self {
        let rest = self.filter_map(|monomial| (!monomial.0.contains(&var)).then_some(monomial));
        match rest.terms.len() == self.terms.len() {
            true => rest,
            false => &rest + &(&self.cofactor(var).substituted(var, value) * value),
        }
    }

    /// The polynomial in other variables. No two may get the same name.
    pub(crate) fn renamed(&self, name: &impl Fn(Var) -> Var) -> Self {
        self.filter_map(|monomial| Monomial::collect(monomial.vars().map(name)))
    }

    /// The quotient of a long division, which cancels what it can of each term, the greatest first.
    pub(crate) fn quotient(&self, divisor: &Self) -> Self {
        let Some(&(leading, scale)) = divisor.terms.last() else { return Self::lost() };
        let (mut rest, mut quotient, mut done) = (self.clone(), Self::default(), None);
        let is_open =
            |term: &&(Monomial, i128), done: Option<Monomial>| done.is_none_or(|d| term.0 < d);
        while let Some(&(monomial, coefficient)) = rest.terms.iter().rfind(|t| is_open(t, done)) {
            done = Some(monomial);
            if let Some(factor) = leading.vars().try_fold(monomial, Monomial::without) {
                let part = Self::term(factor, coefficient / scale);
                (rest, quotient) = (&rest - &(&part * divisor), &quotient + &part);
            }
        }
        quotient
    }
}

impl Clone for Poly {
    fn clone(&self) -> Self {
        Self { terms: Terms::from_slice(&self.terms), is_lost: self.is_lost }
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        self.combined(1, other, 1)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        self.combined(1, other, -1)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.scaled(-1)
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let mut sum = Poly { terms: Terms::new(), is_lost: self.is_lost || other.is_lost };
        for &(factor, scale) in &self.terms {
            let part = other.filter_map(|own| Monomial::collect(own.vars().chain(factor.vars())));
            if part.terms.len() < other.terms.len() {
                return Poly::lost();
            }
            sum = sum.combined(1, &part, scale);
        }
        sum
    }
}
