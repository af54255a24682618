//! Sums: linear combinations of atoms.

use std::ops::{Add, Neg, Not, Sub};

use smallvec::SmallVec;

use super::{Algebra, Key, Op, Term, Terms};
use crate::interval::Interval;
use crate::number::{EXACT, Signed, Z, magnitude, product};

/// A sum under construction.
#[derive(Clone)]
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
    #[inline]
    pub(crate) fn add(&mut self, term: Term<'a>, factor: Z) {
        debug_assert_eq!(term.bits, self.bits);
        if term.constant != 0 {
            self.constant = self.constant.wrapping_add(product(term.constant, factor));
        }
        for (atom, scale) in term.addends() {
            self.add_atom(atom, if factor == 1 { scale } else { product(scale, factor) });
        }
    }

    /// Like [`add`](Self::add), where both factors may be large. Exact coefficients must not wrap,
    /// and only [`Term::times`] knows what to do instead.
    #[inline]
    pub(crate) fn add_product(&mut self, term: Term<'a>, factor: Z) {
        if self.bits == EXACT && magnitude(factor) > 1 && term.summary.magnitude > 1 {
            self.add(term.times(factor), Z::ONE);
        } else {
            self.add(term, factor);
        }
    }

    #[inline]
    pub(crate) fn add_atom(&mut self, atom: Term<'a>, scale: Z) {
        let position = self.addends.iter().position(|&(other, _)| other == atom);
        let before = position.map_or(Z::ZERO, |position| self.addends[position].1);
        match (position, Signed.read(before.wrapping_add(scale), self.bits)) {
            (None, Z::ZERO) => {}
            (None, total) => self.addends.push((atom, total)),
            (Some(position), Z::ZERO) => drop(self.addends.remove(position)),
            (Some(position), total) => self.addends[position].1 = total,
        }
    }

    /// Multiplies an exact sum by a positive number.
    pub(crate) fn multiply(&mut self, factor: Z) {
        if factor != 1 {
            self.constant = product(self.constant, factor);
            self.addends.iter_mut().for_each(|(_, scale)| *scale = product(*scale, factor));
        }
    }

    /// The number of bits in the largest coefficient.
    pub(crate) fn magnitude(&self) -> u32 {
        self.addends.iter().fold(magnitude(self.constant), |most, &(_, c)| most.max(magnitude(c)))
    }

    pub(crate) fn range(&self) -> Interval {
        let add = |so_far, &(atom, scale): &(Term<'a>, Z)| so_far + atom.range.scaled(scale);
        self.addends.iter().fold(Interval::point(self.constant), add)
    }

    pub(crate) fn finish(mut self, algebra: &'a Algebra<'a>) -> Term<'a> {
        let (bits, constant) = (self.bits, Signed.read(self.constant, self.bits));
        // A multiple that shifts all of an atom's bits out is zero.
        self.addends.retain(|(atom, scale)| {
            bits == EXACT || atom.zeros == 0 || atom.zeros + scale.trailing_zeros() < bits
        });
        match self.addends[..] {
            [] => return algebra.constant(constant, bits),
            [(atom, scale)] if constant == 0 && (scale == 1 || bits == 1) => return atom,
            [(atom, _)]
                if bits == 1
                    && let Op::Compare(predicate) = atom.op =>
            {
                return atom.operands[0].compare(predicate.negated(), atom.operands[1]);
            }
            _ => {}
        }
        self.addends.sort_unstable_by_key(|(atom, _)| atom.order());
        let (operands, scales): (Terms<'a>, SmallVec<[Z; 4]>) =
            self.addends.iter().copied().unzip();
        algebra.intern(
            Key { op: Op::Sum, bits, operands: &operands, scales: &scales, constant },
            Key::describe,
        )
    }
}

impl<'a> From<Term<'a>> for Linear<'a> {
    #[inline]
    fn from(term: Term<'a>) -> Self {
        let mut sum = Self::new(term.constant, term.bits);
        term.addends().for_each(|addend| sum.addends.push(addend));
        sum
    }
}

impl<'a> Term<'a> {
    /// The atoms and their coefficients, when the term is seen as a sum.
    #[inline]
    pub(crate) fn addends(self) -> impl ExactSizeIterator<Item = (Self, Z)> + Clone {
        let is_atom = !matches!(self.op, Op::Sum | Op::Const);
        let count = if is_atom { 1 } else { self.scales.len() };
        (0..count)
            .map(move |i| if is_atom { (self, Z::ONE) } else { (self.operands[i], self.scales[i]) })
    }

    /// The atom and coefficient of a term of the form `constant + coefficient · atom`.
    pub(crate) fn sole_addend(self) -> Option<(Self, Z)> {
        self.addends().next().filter(|_| self.addends().len() == 1)
    }

    /// The coefficient of an atom; zero if it is no addend.
    #[inline]
    pub(crate) fn scale_of(self, atom: Self) -> Z {
        self.addends().find(|&(other, _)| other == atom).map_or(Z::ZERO, |(_, scale)| scale)
    }

    /// `self + factor · other`.
    pub(crate) fn plus_multiple(self, other: Self, factor: Z) -> Self {
        if other.is(0) {
            return self;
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
        let mut sum = Linear::from(self);
        sum.constant += constant;
        sum.finish(self.algebra)
    }

    /// The sum of the addends that `keep` accepts, without the constant.
    pub(crate) fn filter_addends(self, mut keep: impl FnMut(Self, Z) -> bool) -> Self {
        let mut sum = Linear::new(Z::ZERO, self.bits);
        sum.addends.extend(self.addends().filter(|&(atom, scale)| keep(atom, scale)));
        sum.finish(self.algebra)
    }

    /// `self - other`, if that is a constant.
    pub(crate) fn constant_distance(self, other: Self) -> Option<Z> {
        let same_addends = self.addends().eq(other.addends());
        same_addends.then(|| Signed.read(self.constant - other.constant, self.bits))
    }
}

impl Add for Term<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if self.is(0) { other } else { self.plus_multiple(other, Z::ONE) }
    }
}

impl Sub for Term<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus_multiple(other, Z::MINUS_ONE)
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
