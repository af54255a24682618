//! Interval arithmetic over the integers, and modulo 2^n.
//!
//! An `i8` that is known to be one of 126, 127, -128 and -127 has no useful signed bounds, and one
//! that is -1, 0 or 1 no useful unsigned ones. Both are short arcs of the circle of 256 values: we
//! write them `126..=129` and `-1..=1`, and [`read`](Interval::read) takes from an arc the bounds
//! that a signedness has. These are the wrapped intervals of Navas, Schachte, Søndergaard and Stuckey.

use std::ops::{Add, Mul, Neg};

use crate::number::{
    EXACT, MAX_BITS, Signed, Signedness, Unsigned, Z, checked_product, ones, pow2,
};

/// The integers from `lo` to `hi`, inclusive. An infinite bound says nothing.
///
/// As the range of an n-bit term it says that the term is congruent to one of them modulo 2^n.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) lo: Z,
    pub(crate) hi: Z,
}

impl Interval {
    pub(crate) const ANY: Self = Self { lo: Z::NEG_INFINITY, hi: Z::INFINITY };

    #[inline]
    pub(crate) fn new(lo: impl Into<Z>, hi: impl Into<Z>) -> Self {
        Self { lo: lo.into(), hi: hi.into() }
    }

    #[inline]
    pub(crate) fn point(value: Z) -> Self {
        Self { lo: value, hi: value }
    }

    /// All values of a type.
    #[inline]
    pub(crate) fn of_type(sign: Signedness, bits: u32) -> Self {
        if bits > 64 {
            return Self::of_long_type(sign, bits);
        }
        let hi = i128::from(sign.short_max(bits));
        Self::of_words(if sign == Signed { !hi } else { 0 }, hi)
    }

    #[cold]
    fn of_long_type(sign: Signedness, bits: u32) -> Self {
        if bits == EXACT { Self::ANY } else { Self { lo: sign.min(bits), hi: sign.max(bits) } }
    }

    #[inline]
    pub(crate) fn is_finite(self) -> bool {
        self.lo != Z::NEG_INFINITY && self.hi != Z::INFINITY
    }

    #[inline]
    pub(crate) fn as_point(self) -> Option<Z> {
        (self.lo == self.hi).then_some(self.lo)
    }

    /// Whether the bounds have crossed.
    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    #[inline]
    pub(crate) fn span(self) -> Z {
        if self.is_finite() { self.hi - self.lo } else { Z::INFINITY }
    }

    #[inline]
    pub(crate) fn shifted(self, offset: Z) -> Self {
        self + Self::point(offset)
    }

    #[inline]
    pub(crate) fn contains(self, value: Z) -> bool {
        self.lo <= value && value <= self.hi
    }

    #[inline]
    pub(crate) fn within(self, outer: Self) -> bool {
        outer.lo <= self.lo && self.hi <= outer.hi
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The common part. Where there is none the code is dead, and any answer will do.
    pub(crate) fn meet(self, other: Self) -> Self {
        let lo = self.lo.max(other.lo);
        Self { lo, hi: self.hi.min(other.hi).max(lo) }
    }

    /// Like [`meet`](Self::meet), but always within `limits`.
    pub(crate) fn clamped(self, limits: Self) -> Self {
        let lo = self.lo.max(limits.lo).min(limits.hi);
        Self { lo, hi: self.hi.min(limits.hi).max(lo) }
    }

    /// The common residues modulo 2^`bits`. Where those are two pieces, it is whichever of the two
    /// intervals says more under the reading `sign`.
    pub(crate) fn meet_wrapped(self, other: Self, sign: Signedness, bits: u32) -> Self {
        if bits == EXACT {
            return self.meet(other);
        }
        debug_assert!(!self.is_empty() && !other.is_empty());
        let Some((other_start, other_span)) = other.arc(bits) else { return self };
        let Some((origin, span)) = self.arc(bits) else {
            return Self::of_arc(other_start, other_span, bits);
        };
        // Seen from `self.lo`, the other runs from `start` to `end`, and may come round past 0.
        let start = other_start.wrapping_sub(origin) & ones(bits);
        let end = start.wrapping_add(other_span) & ones(bits);
        let start = match (start <= span, end < start) {
            (true, false) => start,
            (false, true) => 0,
            (false, false) => return self,
            (true, true) => return self.more_telling(other.wrapped(bits), sign, bits),
        };
        Self::of_arc(origin.wrapping_add(start), end.min(span) - start, bits)
    }

    #[cold]
    fn more_telling(self, other: Self, sign: Signedness, bits: u32) -> Self {
        std::cmp::min_by_key(self, other, |range| (range.read(sign, bits).span(), range.span()))
    }

    /// The low bits of its start, and its span, unless it holds every residue modulo 2^`bits`.
    #[inline(always)]
    fn arc(self, bits: u32) -> Option<(u128, u128)> {
        let (start, span) = match self.as_words() {
            Some((lo, hi)) => (lo.cast_unsigned(), (hi - lo).cast_unsigned()),
            None => self.long_arc()?,
        };
        (span < ones(bits)).then_some((start, span))
    }

    #[cold]
    fn long_arc(self) -> Option<(u128, u128)> {
        let span = self.span().to_u128()?;
        Some((self.lo.as_u128(), span))
    }

    #[inline(always)]
    fn of_arc(start: u128, span: u128, bits: u32) -> Self {
        if bits > 64 {
            return Self::of_long_arc(start, span, bits);
        }
        let lo = Signed.read_short(start as u64, bits);
        Self::of_words(lo, lo + i128::from(span as u64))
    }

    #[cold]
    fn of_long_arc(start: u128, span: u128, bits: u32) -> Self {
        let lo = Signed.read_word(start, bits);
        Self { lo, hi: lo + Z::from(span) }
    }

    /// The bounds, if they are small. Nearly all are, and then arithmetic on them needs no checks.
    #[inline(always)]
    fn as_words(self) -> Option<(i128, i128)> {
        Z::small_pair(self.lo, self.hi)
    }

    #[inline(always)]
    fn of_words(lo: i128, hi: i128) -> Self {
        Self { lo: Z::small(lo), hi: Z::small(hi) }
    }

    /// Whether the two share a residue modulo 2^`bits`.
    pub(crate) fn overlaps_wrapped(self, other: Self, bits: u32) -> bool {
        let reaches = |a: Self, b: Self| Unsigned.read(b.lo - a.lo, bits) <= a.span();
        !self.is_empty() && !other.is_empty() && (reaches(self, other) || reaches(other, self))
    }

    /// The same residues as values of the type, unless they pass its end.
    #[inline(always)]
    pub(crate) fn fitted(self, sign: Signedness, bits: u32) -> Option<Self> {
        let Some((lo, hi)) = self.as_words().filter(|_| bits <= 64) else {
            return self.long_fitted(sign, bits);
        };
        let start = sign.read_short(lo as u64, bits);
        let end = start + (hi - lo);
        (end <= i128::from(sign.short_max(bits))).then(|| Self::of_words(start, end))
    }

    #[cold]
    fn long_fitted(self, sign: Signedness, bits: u32) -> Option<Self> {
        let lo = self.is_finite().then(|| sign.read(self.lo, bits))?;
        Some(Self { lo, hi: lo + self.span() }).filter(|fitted| fitted.hi <= sign.max(bits))
    }

    /// The values that an n-bit term with this range has, when read in the given way.
    pub(crate) fn read(self, sign: Signedness, bits: u32) -> Self {
        if bits == EXACT {
            return self;
        }
        self.fitted(sign, bits).unwrap_or_else(|| Self::of_type(sign, bits))
    }

    /// The same residues modulo 2^`bits`, starting at a signed value.
    #[inline]
    pub(crate) fn wrapped(self, bits: u32) -> Self {
        if bits == EXACT {
            return self;
        }
        match self.arc(bits) {
            Some((start, span)) => Self::of_arc(start, span, bits),
            None => Self::of_type(Signed, bits),
        }
    }

    #[inline(always)]
    pub(crate) fn scaled(self, factor: Z) -> Self {
        match (factor, self.as_words()) {
            (Z::ONE, _) => self,
            (Z::MINUS_ONE, Some((lo, hi))) => Self::of_words(-hi, -lo),
            _ => self.multiplied(factor),
        }
    }

    fn multiplied(self, factor: Z) -> Self {
        if factor == -1 {
            return -self;
        }
        let (least, most) = if factor < 0 { (self.hi, self.lo) } else { (self.lo, self.hi) };
        Self { lo: bounded_product(least, factor).lo, hi: bounded_product(most, factor).hi }
    }

    #[cold]
    fn saturating_add(self, other: Self) -> Self {
        let sum =
            |a: Z, b: Z, infinity| if a == infinity || b == infinity { infinity } else { a + b };
        Self {
            lo: sum(self.lo, other.lo, Z::NEG_INFINITY),
            hi: sum(self.hi, other.hi, Z::INFINITY),
        }
    }
}

/// Where a product lies. One that no type could hold is not computed.
#[inline]
fn bounded_product(a: Z, b: Z) -> Interval {
    if let (Some(_), Some(_)) = (a.to_i64(), b.to_i64()) {
        return Interval::point(a * b);
    }
    let is_infinite = |bound| bound == Z::INFINITY || bound == Z::NEG_INFINITY;
    let size = if a == 0 || b == 0 {
        return Interval::point(Z::ZERO);
    } else if is_infinite(a) || is_infinite(b) {
        Interval::point(Z::INFINITY)
    } else if let Some(product) = checked_product(a, b) {
        return Interval::point(product);
    } else {
        Interval::new(pow2(MAX_BITS + 4), Z::INFINITY)
    };
    if (a < 0) == (b < 0) { size } else { -size }
}

impl Add for Interval {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        if let (Some(a), Some(b)) = (self.as_words(), other.as_words())
            && let sum = Self::of_words(a.0 + b.0, a.1 + b.1)
            && sum.as_words().is_some()
        {
            return sum;
        }
        self.saturating_add(other)
    }
}

impl Neg for Interval {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo }
    }
}

impl Mul for Interval {
    type Output = Self;

    /// A product is extreme at a corner.
    fn mul(self, other: Self) -> Self {
        let row = |a| bounded_product(a, other.lo).hull(bounded_product(a, other.hi));
        row(self.lo).hull(row(self.hi))
    }
}
