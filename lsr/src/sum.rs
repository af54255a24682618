//! Linear combinations of loop invariants, and recurrences over them.
//!
//! The pass prices hundreds of formulas for each one that it emits, so it does its arithmetic on
//! these flat sums, and builds expressions only for the winners.

use smallvec::SmallVec;

/// An invariant that is no sum: a position in [`Atoms`](crate::atoms::Atoms).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Atom(pub(crate) u32);

/// `constant + Σ coefficient · atom`, modulo 2^`bits`. A pointer atom stands for its address.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sum {
    pub(crate) bits: u32,
    /// For a pointer, the atom whose provenance it has.
    pub(crate) base: Option<Atom>,
    pub(crate) constant: i64,
    /// In the order of the atoms, and with no coefficient zero.
    pub(crate) terms: SmallVec<[(Atom, i64); 2]>,
}

impl Clone for Sum {
    /// Sums are copied all the time, and few have more than one term.
    #[inline]
    fn clone(&self) -> Self {
        let terms = match self.terms[..] {
            [] => SmallVec::new(),
            [only] => SmallVec::from_buf_and_len([only; 2], 1),
            _ => SmallVec::from_slice(&self.terms),
        };
        Self { terms, ..*self }
    }
}

/// The signed number that the low bits of `value` stand for.
pub(crate) fn wrap(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

impl Sum {
    pub(crate) fn constant(bits: u32, value: i64) -> Self {
        Self { bits, base: None, constant: wrap(value, bits), terms: SmallVec::new() }
    }

    pub(crate) fn atom(bits: u32, atom: Atom) -> Self {
        Self { terms: SmallVec::from_slice(&[(atom, wrap(1, bits))]), ..Self::constant(bits, 0) }
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        (self.terms.is_empty() && self.base.is_none()).then_some(self.constant)
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// The atom that the sum is, but for its constant.
    pub(crate) fn lone_atom(&self) -> Option<Atom> {
        match self.terms[..] {
            [(atom, 1)] if self.base.is_none_or(|base| base == atom) => Some(atom),
            _ => None,
        }
    }

    pub(crate) fn with_constant(self, constant: i64) -> Self {
        Self { constant: wrap(constant, self.bits), ..self }
    }

    pub(crate) fn with_base(self, base: Option<Atom>) -> Self {
        Self { base, ..self }
    }

    pub(crate) fn offset(self, by: i64) -> Self {
        let constant = self.constant.wrapping_add(by);
        self.with_constant(constant)
    }

    /// `self + factor · other`, with the provenance of `self`.
    #[inline]
    pub(crate) fn plus(&self, factor: i64, other: &Self) -> Self {
        if other.terms.is_empty() {
            return self.clone().offset(other.constant.wrapping_mul(factor));
        }
        self.plus_terms(factor, other)
    }

    fn plus_terms(&self, factor: i64, other: &Self) -> Self {
        let scaled = |value: i64| wrap(value.wrapping_mul(factor), self.bits);
        let mut terms = self.clone().terms;
        for &(atom, coefficient) in &other.terms {
            match terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => {
                    terms[at].1 = wrap(terms[at].1.wrapping_add(scaled(coefficient)), self.bits)
                }
                Err(at) if at == terms.len() => terms.push((atom, scaled(coefficient))),
                Err(at) => terms.insert(at, (atom, scaled(coefficient))),
            }
        }
        if terms.iter().any(|term| term.1 == 0) {
            terms.retain(|term| term.1 != 0);
        }
        Self { terms, ..*self }.offset(scaled(other.constant))
    }

    pub(crate) fn times(&self, factor: i64) -> Self {
        Self::constant(self.bits, 0).plus(factor, self)
    }

    /// The integer whose product with `divisor` is this one, if that divides every coefficient.
    pub(crate) fn divided(&self, divisor: i64) -> Option<Self> {
        let divide = |value: i64| exact_quotient(value, divisor).map(|q| wrap(q, self.bits));
        let terms =
            self.terms.iter().map(|&(atom, coefficient)| Some((atom, divide(coefficient)?)));
        Some(Self {
            terms: terms.collect::<Option<_>>()?,
            ..Self::constant(self.bits, divide(self.constant)?)
        })
    }

    /// The number whose product with `unit` is this sum.
    pub(crate) fn ratio(&self, unit: &Self) -> Option<i64> {
        let leading = |sum: &Self| sum.terms.first().map_or(sum.constant, |term| term.1);
        let ratio = exact_quotient(leading(self), leading(unit))?;
        (self.terms.len() == unit.terms.len() && self.is_multiple(ratio, unit)).then_some(ratio)
    }

    pub(crate) fn is_multiple(&self, factor: i64, unit: &Self) -> bool {
        match (self.as_constant(), unit.as_constant()) {
            (Some(own), Some(unit)) => own == wrap(unit.wrapping_mul(factor), self.bits),
            _ => self.plus(factor.wrapping_neg(), unit).is_zero(),
        }
    }
}

fn exact_quotient(dividend: i64, divisor: i64) -> Option<i64> {
    match divisor {
        1 => Some(dividend),
        _ => (dividend.checked_rem(divisor)? == 0).then(|| dividend / divisor),
    }
}

/// The recurrence `{start,+,step,+,growth}` of the loop at hand. Only the start may be a pointer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub(crate) start: Sum,
    pub(crate) step: Sum,
    pub(crate) growth: Sum,
}

impl Form {
    pub(crate) fn affine(start: Sum, step: Sum) -> Self {
        Self { growth: Sum::constant(start.bits, 0), start, step }
    }

    pub(crate) fn invariant(start: Sum) -> Self {
        let step = Sum::constant(start.bits, 0);
        Self::affine(start, step)
    }

    pub(crate) fn bits(&self) -> u32 {
        self.start.bits
    }

    pub(crate) fn is_affine(&self) -> bool {
        self.growth.is_zero()
    }

    pub(crate) fn is_invariant(&self) -> bool {
        self.step.is_zero() && self.is_affine()
    }

    /// The step of an affine recurrence, if it is a number.
    pub(crate) fn constant_step(&self) -> Option<i64> {
        self.step.as_constant().filter(|_| self.is_affine())
    }

    pub(crate) fn sums(&self) -> [&Sum; 3] {
        [&self.start, &self.step, &self.growth]
    }

    pub(crate) fn try_map(&self, mut change: impl FnMut(&Sum) -> Option<Sum>) -> Option<Self> {
        Some(Self {
            start: change(&self.start)?,
            step: change(&self.step)?,
            growth: change(&self.growth)?,
        })
    }

    pub(crate) fn with_start(&self, start: Sum) -> Self {
        Self { start, step: self.step.clone(), growth: self.growth.clone() }
    }

    /// `self + factor · other`, with the provenance of `self`.
    pub(crate) fn plus(&self, factor: i64, other: &Self) -> Self {
        Self {
            start: self.start.plus(factor, &other.start),
            step: self.step.plus(factor, &other.step),
            growth: self.growth.plus(factor, &other.growth),
        }
    }

    pub(crate) fn times(&self, factor: i64) -> Self {
        Self {
            start: self.start.times(factor),
            step: self.step.times(factor),
            growth: self.growth.times(factor),
        }
    }

    /// The integer recurrence of a pointer's address.
    pub(crate) fn address(mut self) -> Self {
        self.start.base = None;
        self
    }

    /// The number by which this recurrence changes faster than `unit`.
    pub(crate) fn ratio(&self, unit: &Self) -> Option<i64> {
        match (self.is_affine(), unit.is_affine()) {
            (true, true) => self.step.ratio(&unit.step),
            (false, false) => self
                .growth
                .ratio(&unit.growth)
                .filter(|&ratio| self.step.is_multiple(ratio, &unit.step)),
            _ => None,
        }
    }
}
