//! Constraints on polynomials, and what interval arithmetic makes of them.
//!
//! ```text
//! 4·i - 4·j + 6 in -3..=3        is        j - i in 1..=2
//! ```
//!
//! A row has one form for each meaning: no constant, no common divisor, and a positive leading
//! coefficient. To divide by the common divisor rounds the bounds inwards, which is the GCD test.

use smallvec::SmallVec;

use crate::interval::Interval;
use crate::limits;
use crate::polynomial::{Monomial, Poly};

/// The statement that a polynomial lies in an interval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub(crate) form: Poly,
    pub(crate) range: Interval,
}

impl Row {
    pub(crate) fn new(mut form: Poly, range: Interval) -> Self {
        let range = match form.as_constant() {
            _ if form.is_lost() => Interval::ANY,
            _ if range.is_empty() => Interval::EMPTY,
            Some(value) if range.contains(value) => Interval::ANY,
            Some(_) => Interval::EMPTY,
            None => {
                let range = range + Interval::point(-form.take_constant());
                range.divided(form.take_content())
            }
        };
        Self { form, range }
    }

    pub(crate) fn at_least(form: Poly, limit: i128) -> Self {
        Self::new(form, Interval::at_least(limit))
    }

    pub(crate) fn at_most(form: Poly, limit: i128) -> Self {
        Self::new(form, Interval::at_most(limit))
    }

    pub(crate) fn zero(form: Poly) -> Self {
        Self::new(form, Interval::ZERO)
    }
}

/// An interval for each unknown. A product of variables is an unknown too.
#[derive(Clone)]
pub(crate) struct Bounds(SmallVec<[(Monomial, Interval); 16]>);

impl Bounds {
    /// What a few passes over the rows show.
    pub(crate) fn from_rows(rows: &[Row]) -> Self {
        let mut bounds = Self(SmallVec::new());
        let with =
            |has_several| rows.iter().filter(move |it| (it.form.terms().len() > 1) == has_several);
        with(false).for_each(|row| bounds.narrow(row));
        for _ in 0..limits::NARROWINGS {
            with(true).for_each(|row| bounds.narrow(row));
        }
        bounds
    }

    pub(crate) fn of(&self, unknown: Monomial) -> Interval {
        self.0.iter().find(|bound| bound.0 == unknown).map_or(Interval::ANY, |bound| bound.1)
    }

    /// The values of a polynomial.
    pub(crate) fn of_poly(&self, poly: &Poly) -> Interval {
        let of_term = |&(monomial, scale): &(Monomial, i128)| {
            let factors = monomial.vars().map(|var| self.of(Monomial::of(var)));
            let product = factors.reduce(|a, b| a * b).unwrap_or(Interval::point(1));
            if monomial.is_linear() { product } else { product.meet(self.of(monomial)) }
                .scaled(scale)
        };
        let start = if poly.is_lost() { Interval::ANY } else { Interval::ZERO };
        poly.terms().iter().map(of_term).fold(start, |sum, term| sum + term)
    }

    pub(crate) fn allows(&self, row: &Row) -> bool {
        !self.of_poly(&row.form).meet(row.range).is_empty()
    }

    /// Narrows the bounds of each unknown of the row by those of the others.
    pub(crate) fn narrow(&mut self, row: &Row) {
        let terms = row.form.terms();
        let parts: SmallVec<[Interval; 4]> =
            terms.iter().map(|&(unknown, scale)| self.of(unknown).scaled(-scale)).collect();
        for (own, &(unknown, scale)) in terms.iter().enumerate() {
            let others = parts[..own].iter().chain(&parts[own + 1..]);
            let range = others.fold(row.range, |sum, &part| sum + part).divided(scale);
            match self.0.iter_mut().find(|bound| bound.0 == unknown) {
                Some((_, known)) => *known = known.meet(range),
                None => self.0.push((unknown, range)),
            }
        }
    }
}
