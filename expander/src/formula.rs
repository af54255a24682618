//! Factors polynomials, so that their code has few multiplications.
//!
//! The analysis keeps `(i + 1)·n·m` multiplied out, as `i·n·m + n·m`. Horner's rule takes the shared
//! factors out again. Both forms are equal by the laws of a ring, and so modulo 2^n too.

#[cfg(feature = "egg")]
mod saturation;

use chrec_scev::Expr;

use crate::limits;

/// `scale · Π factors`.
pub(crate) struct Monomial {
    pub(crate) scale: i128,
    pub(crate) factors: Vec<Expr>,
}

/// Ring arithmetic on expressions, modulo their width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Formula {
    Constant(i128),
    Atom(Expr),
    /// Each part, and whether it is subtracted.
    Sum(Vec<(bool, Formula)>),
    Product(Vec<Formula>),
}

impl Formula {
    /// Horner's rule first. Equality saturation looks only at what that leaves expensive.
    pub(crate) fn of(mut monomials: Vec<Monomial>) -> Self {
        monomials.retain(|monomial| monomial.scale != 0);
        #[cfg(feature = "egg")]
        if saturation::may_help(&monomials) {
            return saturation::improve(Self::horner(monomials));
        }
        Self::horner(monomials)
    }

    /// Takes out the factor that most monomials share, then a coefficient that several do.
    fn horner(mut monomials: Vec<Monomial>) -> Self {
        let mut parts = Vec::new();
        while let Some(common) = most_shared(&monomials) {
            let (mut with, without): (Vec<_>, Vec<_>) =
                monomials.into_iter().partition(|monomial| monomial.factors.contains(&common));
            for monomial in &mut with {
                let position = monomial.factors.iter().position(|&factor| factor == common);
                monomial.factors.remove(position.expect("the monomial has the factor"));
            }
            parts.push((false, Self::Product(vec![Self::horner(with), Self::Atom(common)])));
            monomials = without;
        }
        monomials
            .sort_by_key(|monomial| (monomial.factors.is_empty(), monomial.scale.unsigned_abs()));
        let is_alike = |a: &Monomial, b: &Monomial| {
            a.scale.unsigned_abs() == b.scale.unsigned_abs() && !b.factors.is_empty()
        };
        for group in monomials.chunk_by(is_alike) {
            let product = |monomial: &Monomial| {
                Self::product(monomial.factors.iter().copied().map(Self::Atom).collect())
            };
            let is_negative = group.iter().all(|monomial| monomial.scale < 0);
            let signed = |flip| {
                group.iter().map(move |monomial| ((monomial.scale < 0) != flip, product(monomial)))
            };
            match group[0].scale.wrapping_abs() {
                _ if group[0].factors.is_empty() => {
                    parts.push((false, Self::Constant(group[0].scale)))
                }
                1 => parts.extend(signed(false)),
                scale => parts.push((
                    is_negative,
                    Self::Product(vec![
                        Self::sum(signed(is_negative).collect()),
                        Self::Constant(scale),
                    ]),
                )),
            }
        }
        Self::sum(parts)
    }

    fn sum(mut parts: Vec<(bool, Self)>) -> Self {
        if let [(false, _)] = parts[..] { parts.remove(0).1 } else { Self::Sum(parts) }
    }

    fn product(mut factors: Vec<Self>) -> Self {
        if factors.len() == 1 { factors.remove(0) } else { Self::Product(factors) }
    }
}

/// The factor that the most monomials have, if two or more do.
fn most_shared(monomials: &[Monomial]) -> Option<Expr> {
    let candidates = monomials.iter().filter(|monomial| {
        monomial.factors.len() > 1 && monomials.len() <= limits::FACTORED_ADDENDS
    });
    let sharers = |factor: &Expr| {
        monomials.iter().filter(|monomial| monomial.factors.contains(factor)).count()
    };
    let occurrences = |factor: &Expr| {
        monomials
            .iter()
            .flat_map(|monomial| &monomial.factors)
            .filter(|&other| other == factor)
            .count()
    };
    candidates
        .flat_map(|monomial| &monomial.factors)
        .copied()
        .max_by_key(|factor| (sharers(factor), occurrences(factor)))
        .filter(|factor| sharers(factor) > 1)
}
