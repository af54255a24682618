//! Sums: a constant plus multiples of atoms.
//!
//! `(n + 4·i) - (4·i + 1)` is `n - 1`. Like addends are gathered and then sorted, so sums that are
//! equal by the laws of a ring are one term. Those laws hold modulo 2^n, so wrapping does no harm.

use std::ops::{Add, Neg, Not, Sub};

use smallvec::SmallVec;

use super::{Algebra, Op, Term};
use crate::interval::Interval;
use crate::number::{EXACT, Signed, Z};

/// A sum under construction.
pub(crate) struct Linear<'a> {
    pub(crate) bits: u32,
    pub(crate) constant: Z,
    /// Distinct atoms, none with a zero coefficient.
    pub(crate) addends: SmallVec<[(Term<'a>, Z); 4]>,
}

impl<'a> Linear<'a> {
    #[inline]
    pub(crate) fn new(constant: Z, bits: u32) -> Self {
        Self { bits, constant, addends: SmallVec::new() }
    }

    /// Adds `factor · term`.
    pub(crate) fn add(&mut self, term: Term<'a>, factor: Z) {
        debug_assert_eq!(term.bits, self.bits);
        if term.constant != 0 {
            self.constant += term.constant * factor;
        }
        match term.op {
            Op::Const => {}
            Op::Sum => {
                term.addends.iter().for_each(|&(atom, scale)| self.add_atom(atom, scale * factor))
            }
            _ => self.add_atom(term, factor),
        }
    }

    /// Like [`add`](Self::add), where both factors may be large. Exact coefficients must not wrap,
    /// and only [`Term::times`] knows what to do instead.
    #[inline]
    pub(crate) fn add_product(&mut self, term: Term<'a>, factor: Z) {
        if self.bits == EXACT && factor.magnitude() > 1 && term.summary.magnitude > 1 {
            self.add(term.times(factor), Z::ONE);
        } else {
            self.add(term, factor);
        }
    }

    pub(crate) fn add_atom(&mut self, atom: Term<'a>, scale: Z) {
        let position = self.addends.iter().position(|&(other, _)| other == atom);
        let total = position.map_or(scale, |position| self.addends[position].1 + scale);
        match (position, Signed.read(total, self.bits)) {
            (None, Z::ZERO) => {}
            (None, total) => self.addends.push((atom, total)),
            (Some(position), Z::ZERO) => drop(self.addends.remove(position)),
            (Some(position), total) => self.addends[position].1 = total,
        }
    }

    /// Multiplies an exact sum by a positive number.
    pub(crate) fn multiply(&mut self, factor: Z) {
        if factor != 1 {
            self.constant = self.constant * factor;
            self.addends.iter_mut().for_each(|(_, scale)| *scale = *scale * factor);
        }
    }

    /// The number of bits in the largest coefficient.
    pub(crate) fn magnitude(&self) -> u32 {
        self.addends.iter().fold(self.constant.magnitude(), |most, &(_, c)| most.max(c.magnitude()))
    }

    pub(crate) fn range(&self) -> Interval {
        let add = |so_far, &(atom, scale): &(Term<'a>, Z)| so_far + atom.range.scaled(scale);
        self.addends.iter().fold(Interval::point(self.constant), add)
    }

    pub(crate) fn finish(&mut self, algebra: &'a Algebra<'a>) -> Term<'a> {
        let (bits, constant) = (self.bits, Signed.read(self.constant, self.bits));
        // A multiple that shifts all of an atom's bits out is zero.
        let vanishes = |(atom, scale): &(Term<'a>, Z)| {
            atom.zeros > 0 && atom.zeros + scale.trailing_zeros() >= bits
        };
        if bits < EXACT && self.addends.iter().any(vanishes) {
            self.addends.retain(|addend| !vanishes(addend));
        }
        match self.addends[..] {
            [] | [_] => {}
            [a, b] if a.0.order() <= b.0.order() => {}
            _ => self.addends.sort_unstable_by_key(|(atom, _)| atom.order()),
        }
        algebra.sum(&self.addends, constant, bits)
    }
}

impl<'a> Algebra<'a> {
    /// The sum of addends that are in order, and of a constant that is in the signed range.
    fn sum(&'a self, addends: &[(Term<'a>, Z)], constant: Z, bits: u32) -> Term<'a> {
        match *addends {
            [] => self.signed_constant(constant, bits),
            [(atom, scale)] if constant == 0 && (scale == 1 || bits == 1) => atom,
            [(atom, _)]
                if bits == 1
                    && let Op::Compare(predicate) = atom.op =>
            {
                atom.operands[0].compare(predicate.negated(), atom.operands[1])
            }
            _ => self.sum_node(addends, constant, bits),
        }
    }
}

/// Most sums are too short to be worth a call of `memcpy`.
#[inline(always)]
fn copied<'a>(addends: &[(Term<'a>, Z)]) -> SmallVec<[(Term<'a>, Z); 4]> {
    let mut copy = SmallVec::new();
    match *addends {
        [] => {}
        [only] => copy.push(only),
        _ => copy.extend_from_slice(addends),
    }
    copy
}

impl Clone for Linear<'_> {
    #[inline]
    fn clone(&self) -> Self {
        Self { addends: copied(&self.addends), ..*self }
    }
}

impl<'a> From<Term<'a>> for Linear<'a> {
    #[inline]
    fn from(term: Term<'a>) -> Self {
        let addends = term.with_addends(copied);
        Self { bits: term.bits, constant: term.constant, addends }
    }
}

impl<'a> Term<'a> {
    /// The atoms and their coefficients, when the term is seen as a sum.
    #[inline]
    pub(crate) fn addends(self) -> impl ExactSizeIterator<Item = (Self, Z)> + Clone {
        let (addends, is_atom) = (self.0.addends, !matches!(self.op, Op::Sum | Op::Const));
        (0..addends.len() + usize::from(is_atom))
            .map(move |i| addends.get(i).copied().unwrap_or((self, Z::ONE)))
    }

    #[inline(always)]
    fn with_addends<R>(self, work: impl FnOnce(&[(Self, Z)]) -> R) -> R {
        let alone = [(self, Z::ONE)];
        work(if matches!(self.op, Op::Sum | Op::Const) { self.0.addends } else { &alone })
    }

    /// The atom and coefficient of a term of the form `constant + coefficient · atom`.
    #[inline]
    pub(crate) fn sole_addend(self) -> Option<(Self, Z)> {
        match (self.op, self.addends) {
            (Op::Sum, &[only]) => Some(only),
            (Op::Sum | Op::Const, _) => None,
            _ => Some((self, Z::ONE)),
        }
    }

    /// The coefficient of an atom; zero if it is no addend.
    #[inline]
    pub(crate) fn scale_of(self, atom: Self) -> Z {
        self.addends().find(|&(other, _)| other == atom).map_or(Z::ZERO, |(_, scale)| scale)
    }

    /// `self + factor · other`.
    pub(crate) fn plus_multiple(self, other: Self, factor: Z) -> Self {
        if other.is_const() {
            return self.plus(other.constant * factor);
        }
        let mut sum = Linear::from(self);
        sum.add(other, factor);
        sum.finish(self.algebra)
    }

    /// `self + constant`.
    pub(crate) fn plus(self, constant: impl Into<Z>) -> Self {
        let constant = constant.into();
        if constant == 0 {
            return self;
        }
        let constant = Signed.read(self.constant + constant, self.bits);
        self.with_addends(|addends| self.algebra.sum(addends, constant, self.bits))
    }

    /// The sum of the addends that `keep` accepts, without the constant.
    pub(crate) fn filter_addends(self, mut keep: impl FnMut(Self, Z) -> bool) -> Self {
        let mut sum = Linear::new(Z::ZERO, self.bits);
        sum.addends.extend(self.addends().filter(|&(atom, scale)| keep(atom, scale)));
        sum.finish(self.algebra)
    }

    /// `self - other`, if that is a constant.
    pub(crate) fn constant_distance(self, other: Self) -> Option<Z> {
        let same_addends = match (self.op, other.op) {
            _ if self.summary.leaves != other.summary.leaves => false,
            (Op::Sum | Op::Const, Op::Sum | Op::Const) => self.addends == other.addends,
            (Op::Sum, _) => self.addends == [(other, Z::ONE)],
            (_, Op::Sum) => other.addends == [(self, Z::ONE)],
            _ => self == other,
        };
        same_addends.then(|| Signed.read(self.constant - other.constant, self.bits))
    }
}

impl Add for Term<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if self.is_const() { other.plus(self.constant) } else { self.plus_multiple(other, Z::ONE) }
    }
}

impl Sub for Term<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        match self.constant_distance(other) {
            Some(distance) => self.algebra.signed_constant(distance, self.bits),
            None => self.plus_multiple(other, Z::MINUS_ONE),
        }
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.times(-1)
    }
}

impl Not for Term<'_> {
    type Output = Self;

    /// Inverts every bit; for a condition, its negation.
    fn not(self) -> Self {
        let mut sum = Linear::new(Z::MINUS_ONE, self.bits);
        sum.add(self, Z::MINUS_ONE);
        sum.finish(self.algebra)
    }
}
