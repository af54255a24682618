//! Interval arithmetic over the integers.

use std::ops::{Add, Mul, Neg};

use crate::number::{EXACT, Signed, Signedness, Unsigned, Z, checked_product, pow2};

/// A bound of this size or more says nothing.
pub(crate) const INFINITY: Z = Z::from_words(1 << 122, 0);
pub(crate) const NEG_INFINITY: Z = Z::from_words(-1 << 122, 0);

/// The integers from `lo` to `hi`, inclusive.
///
/// As the range of an n-bit term it says that the term is congruent to one of them modulo 2^n, so
/// one interval serves both signednesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) lo: Z,
    pub(crate) hi: Z,
}

impl Interval {
    pub(crate) const ANY: Self = Self { lo: NEG_INFINITY, hi: INFINITY };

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
        if bits == EXACT { Self::ANY } else { Self { lo: sign.min(bits), hi: sign.max(bits) } }
    }

    /// Whether both bounds are far from infinite, which their top words show.
    #[inline]
    fn is_moderate(self) -> bool {
        let is_small = |bound: Z| ((*bound.high() >> 64) as i64).wrapping_add(1) as u64 <= 1;
        is_small(self.lo) && is_small(self.hi)
    }

    #[inline]
    pub(crate) fn as_point(self) -> Option<Z> {
        (self.lo == self.hi && self.lo.abs() < INFINITY).then_some(self.lo)
    }

    /// Whether the bounds have crossed.
    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    #[inline]
    pub(crate) fn span(self) -> Z {
        self.hi - self.lo
    }

    #[inline]
    pub(crate) fn shifted(self, offset: Z) -> Self {
        self + Self::point(offset)
    }

    pub(crate) fn contains(self, value: Z) -> bool {
        self.lo <= value && value <= self.hi
    }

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
    #[inline]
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
        let largest = Unsigned.max(bits);
        if other.span() >= largest {
            return self;
        }
        if self.span() >= largest {
            return other.wrapped(bits);
        }
        // Seen from `self.lo`, the other runs from `start` to `end`, and may come round past 0.
        let (largest, span) = (largest.as_u128(), self.span().as_u128());
        let start = other.lo.as_u128().wrapping_sub(self.lo.as_u128()) & largest;
        let end = start.wrapping_add(other.span().as_u128()) & largest;
        let piece = |start: u128, end: u128| {
            let lo = Signed.read(self.lo.as_u128().wrapping_add(start).into(), bits);
            Self { lo, hi: lo + Z::from(end.min(span) - start) }
        };
        match (start <= span, end < start) {
            (true, false) => piece(start, end),
            (false, true) => piece(0, end),
            (false, false) => self,
            (true, true) => {
                let merit = |range: &Self| (range.read(sign, bits).span(), range.span());
                std::cmp::min_by_key(self, other.wrapped(bits), merit)
            }
        }
    }

    /// Whether the two share a residue modulo 2^`bits`.
    pub(crate) fn overlaps_wrapped(self, other: Self, bits: u32) -> bool {
        let reaches = |a: Self, b: Self| Unsigned.read(b.lo - a.lo, bits) <= a.span();
        !self.is_empty() && !other.is_empty() && (reaches(self, other) || reaches(other, self))
    }

    /// The multiple of 2^`bits` that moves the whole interval into the type's values, if one does.
    #[inline]
    pub(crate) fn shift_into(self, sign: Signedness, bits: u32) -> Option<Z> {
        let shift = sign.read(self.lo, bits) - self.lo;
        (self.hi + shift <= sign.max(bits) && NEG_INFINITY < self.lo && self.hi < INFINITY)
            .then_some(shift)
    }

    /// The values that an n-bit term with this range has, when read in the given way.
    #[inline]
    pub(crate) fn read(self, sign: Signedness, bits: u32) -> Self {
        if bits == EXACT {
            return self;
        }
        match self.shift_into(sign, bits) {
            Some(shift) => Self { lo: self.lo + shift, hi: self.hi + shift },
            None => Self::of_type(sign, bits),
        }
    }

    /// The same residues modulo 2^`bits`, starting at a signed value.
    #[inline]
    pub(crate) fn wrapped(self, bits: u32) -> Self {
        if bits == EXACT {
            return self;
        }
        let span = self.hi - self.lo;
        if !self.is_moderate() || span >= Unsigned.max(bits) {
            return Self::of_type(Signed, bits);
        }
        let lo = Signed.read(self.lo, bits);
        Self { lo, hi: lo + span }
    }

    #[inline(always)]
    pub(crate) fn scaled(self, factor: Z) -> Self {
        match factor {
            Z::ONE => self,
            Z::MINUS_ONE => -self,
            _ => self.multiplied(factor),
        }
    }

    fn multiplied(self, factor: Z) -> Self {
        let (least, most) = if factor < 0 { (self.hi, self.lo) } else { (self.lo, self.hi) };
        Self {
            lo: checked_product(least, factor).unwrap_or_else(|| huge_product(least, factor).lo),
            hi: checked_product(most, factor).unwrap_or_else(|| huge_product(most, factor).hi),
        }
    }
}

/// Where a product lies that is too large to compute.
#[cold]
fn huge_product(a: Z, b: Z) -> Interval {
    // The factors have 249 bits or more between them.
    let huge = Interval::new(pow2(247), INFINITY);
    match (a == 0 || b == 0, (a < 0) == (b < 0)) {
        (true, _) => Interval::point(Z::ZERO),
        (_, true) => huge,
        (_, false) => -huge,
    }
}

impl Add for Interval {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        match self.is_moderate() && other.is_moderate() {
            true => Self { lo: self.lo + other.lo, hi: self.hi + other.hi },
            false => self.saturating_add(other),
        }
    }
}

impl Interval {
    #[cold]
    fn saturating_add(self, other: Self) -> Self {
        let (lo, hi) = (self.lo.wrapping_add(other.lo), self.hi.wrapping_add(other.hi));
        let unbounded_below = self.lo <= NEG_INFINITY || other.lo <= NEG_INFINITY;
        let unbounded_above = self.hi >= INFINITY || other.hi >= INFINITY;
        Self {
            lo: if unbounded_below { NEG_INFINITY } else { lo.clamp(NEG_INFINITY, INFINITY) },
            hi: if unbounded_above { INFINITY } else { hi.clamp(NEG_INFINITY, INFINITY) },
        }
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

    fn mul(self, other: Self) -> Self {
        self.scaled(other.lo).hull(self.scaled(other.hi))
    }
}
