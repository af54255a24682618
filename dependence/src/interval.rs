//! Intervals of integers. A bound that does not fit 128 bits is dropped, which only admits more.

use std::ops::{Add, Mul};

/// The integers from `lo` to `hi`. `i128::MIN` and `i128::MAX` stand for no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Interval {
    pub(crate) lo: i128,
    pub(crate) hi: i128,
}

fn finite(bound: i128) -> Option<i128> {
    (bound != i128::MIN && bound != i128::MAX).then_some(bound)
}

impl Interval {
    pub(crate) const ANY: Self = Self::new(i128::MIN, i128::MAX);
    pub(crate) const EMPTY: Self = Self::new(1, 0);
    pub(crate) const ZERO: Self = Self::point(0);

    pub(crate) const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    pub(crate) const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub(crate) const fn at_least(lo: i128) -> Self {
        Self::new(lo, i128::MAX)
    }

    pub(crate) const fn at_most(hi: i128) -> Self {
        Self::new(i128::MIN, hi)
    }

    pub(crate) const fn around_zero(reach: i128) -> Self {
        Self::new(-reach, reach)
    }

    fn of(lo: Option<i128>, hi: Option<i128>) -> Self {
        Self::new(
            lo.and_then(finite).unwrap_or(i128::MIN),
            hi.and_then(finite).unwrap_or(i128::MAX),
        )
    }

    pub(crate) fn lower(self) -> Option<i128> {
        finite(self.lo)
    }

    pub(crate) fn upper(self) -> Option<i128> {
        finite(self.hi)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub(crate) fn as_point(self) -> Option<i128> {
        self.lower().filter(|&lo| lo == self.hi)
    }

    pub(crate) fn contains(self, value: i128) -> bool {
        (self.lo..=self.hi).contains(&value)
    }

    pub(crate) fn within(self, outer: Self) -> bool {
        outer.lo <= self.lo && self.hi <= outer.hi
    }

    pub(crate) fn meet(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// Holds `factor · x` for each member `x`. The factor is not zero.
    pub(crate) fn scaled(self, factor: i128) -> Self {
        if factor == 1 {
            return self;
        }
        let times = |bound: Option<i128>| product(bound?, factor);
        let (lo, hi) = (times(self.lower()), times(self.upper()));
        if factor > 0 { Self::of(lo, hi) } else { Self::of(hi, lo) }
    }

    /// The integers `x` for which `divisor · x` is a member. The divisor is not zero.
    pub(crate) fn divided(self, divisor: i128) -> Self {
        let (whole, divisor) = (self.scaled(divisor.signum()), divisor.abs());
        if divisor == 1 {
            return whole;
        }
        let ceiling = |lo: i128| -(-lo).div_euclid(divisor);
        Self::of(whole.lower().map(ceiling), whole.upper().map(|hi| hi.div_euclid(divisor)))
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |a: Option<i128>, b: Option<i128>| a?.checked_add(b?);
        Self::of(sum(self.lower(), other.lower()), sum(self.upper(), other.upper()))
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let times = |a: Option<i128>, b: Option<i128>| product(a?, b?);
        let [lo, hi] = [self.lower(), self.upper()];
        let [left, right] = [other.lower(), other.upper()];
        let corners = [times(lo, left), times(lo, right), times(hi, left), times(hi, right)];
        match corners {
            [least, .., most] if self.lo >= 0 && other.lo >= 0 => Self::of(least, most),
            [Some(a), Some(b), Some(c), Some(d)] => {
                Self::of(Some(a.min(b).min(c).min(d)), Some(a.max(b).max(c).max(d)))
            }
            _ => Self::ANY,
        }
    }
}

/// `a · b`, unless that overflows or cannot be negated. Most factors fit a word, which is quicker.
#[inline]
pub(crate) fn product(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b).and_then(finite),
    }
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b != 0 && a != 1 {
        (a, b) = (b, if b == 1 { 0 } else { a % b });
    }
    a
}
