//! A recurrence as the prices see it: a base, a constant offset and a step.
//!
//! ```text
//! for (i = 0; i < n; i++) a[m + i + 2] = 0;        // base a + 4·m, offset 8, step 4
//! ```
//!
//! The base is an expression of the analysis, which does all arithmetic on it. The offset is kept
//! apart because an instruction can often absorb it, so that uses with one base share a register.

use chrec_ir::Type;
use chrec_scev::{Expr, ScalarEvolution, Signedness};

use crate::body::Body;

const OWN: &str = "the expressions are the analysis's own, and their widths agree";

/// `base + offset`, modulo 2^`bits`. It does not change in the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Invariant {
    /// It has no constant part. `None` is the integer 0.
    pub(crate) base: Option<Expr>,
    pub(crate) offset: i64,
    pub(crate) bits: u32,
}

/// The signed number that the low bits of `value` stand for.
pub(crate) fn wrap(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

impl Invariant {
    pub(crate) fn of(scev: &ScalarEvolution<'_>, expr: Expr) -> Self {
        let (base, offset) = scev.split_offset(expr).expect(OWN);
        Self { base, offset, bits: expr.ty().bits().expect(OWN) }
    }

    pub(crate) fn constant(bits: u32, value: i64) -> Self {
        Self { base: None, offset: wrap(value, bits), bits }
    }

    pub(crate) fn expr(&self, scev: &ScalarEvolution<'_>) -> Expr {
        match self.base {
            Some(base) => scev.add_constant(base, self.offset.into()),
            None => scev.int(self.ty(), self.offset.into()),
        }
        .expect(OWN)
    }

    pub(crate) fn ty(&self) -> Type {
        self.base.map_or(Type::Int(self.bits), Expr::ty)
    }

    /// For a pointer, the leaf whose provenance it has.
    pub(crate) fn object(&self, scev: &ScalarEvolution<'_>) -> Option<Expr> {
        scev.pointer_base(self.base.filter(|base| base.ty().is_ptr())?)
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.base.is_none().then_some(self.offset)
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub(crate) fn with_offset(self, offset: i64) -> Self {
        Self { offset: wrap(offset, self.bits), ..self }
    }

    pub(crate) fn shifted(self, by: i64) -> Self {
        self.with_offset(self.offset.wrapping_add(by))
    }

    /// `self + factor · other`, with the provenance of `self`.
    #[inline]
    pub(crate) fn plus(self, scev: &ScalarEvolution<'_>, factor: i64, other: &Self) -> Self {
        let offset = self.offset.wrapping_add(other.offset.wrapping_mul(factor));
        match other.base {
            None => self.with_offset(offset),
            Some(base) => {
                let sum = scev.add_multiple(self.with_offset(0).expr(scev), factor, base);
                Self::of(scev, sum.expect(OWN)).shifted(offset)
            }
        }
    }

    pub(crate) fn times(&self, scev: &ScalarEvolution<'_>, factor: i64) -> Self {
        Self::constant(self.bits, 0).plus(scev, factor, self)
    }

    /// `self - other` as an integer: for pointers, the difference of their addresses.
    pub(crate) fn distance(self, scev: &ScalarEvolution<'_>, other: &Self) -> Self {
        match self.base == other.base {
            true => Self::constant(self.bits, self.offset.wrapping_sub(other.offset)),
            false => self.plus(scev, -1, other).truncated(scev, self.bits),
        }
    }

    /// The low bits of an integer or an address.
    pub(crate) fn truncated(self, scev: &ScalarEvolution<'_>, bits: u32) -> Self {
        match self.base {
            None => Self::constant(bits, self.offset),
            Some(base) if base.ty() == Type::Int(bits) => self,
            Some(base) => Self::of(scev, scev.zext_or_trunc(base, Type::Int(bits)).expect(OWN))
                .shifted(self.offset),
        }
    }

    /// The integer whose product with `divisor` is this one, if that divides every coefficient.
    pub(crate) fn divided(self, scev: &ScalarEvolution<'_>, divisor: i64) -> Option<Self> {
        let offset = exact_quotient(self.offset, divisor)?;
        match self.base.filter(|_| divisor != 1) {
            None => Some(self.with_offset(offset)),
            Some(base) => Some(Self::of(scev, scev.exact_quotient(base, divisor)?).shifted(offset)),
        }
    }

    /// The number whose product with `unit` is this integer.
    #[inline]
    pub(crate) fn ratio(&self, scev: &ScalarEvolution<'_>, unit: &Self) -> Option<i64> {
        let (own, other) = match (self.base, unit.base) {
            (None, None) => return exact_quotient(self.offset, unit.offset),
            (Some(own), Some(other)) => (own, other),
            _ => return None,
        };
        let leading = |base| Some(scev.addends(base).ok()?.next()?.0 as i64);
        let ratio = if own == other { 1 } else { exact_quotient(leading(own)?, leading(other)?)? };
        self.is_multiple(scev, ratio, unit).then_some(ratio)
    }

    fn is_multiple(&self, scev: &ScalarEvolution<'_>, factor: i64, unit: &Self) -> bool {
        if factor == 1 { self == unit } else { *self == unit.times(scev, factor) }
    }
}

fn exact_quotient(dividend: i64, divisor: i64) -> Option<i64> {
    match divisor {
        1 => Some(dividend),
        _ => (dividend.checked_rem(divisor)? == 0).then(|| dividend / divisor),
    }
}

/// An integer, truncated or extended.
pub(crate) fn resized(
    scev: &ScalarEvolution<'_>,
    expr: Expr,
    sign: Signedness,
    bits: u32,
) -> Option<Expr> {
    match sign {
        Signedness::Signed => scev.sext_or_trunc(expr, Type::Int(bits)).ok(),
        Signedness::Unsigned => scev.zext_or_trunc(expr, Type::Int(bits)).ok(),
    }
}

/// `{start,+,step,+,growth}` in the loop at hand. Only the start may be a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recurrence {
    pub(crate) start: Invariant,
    pub(crate) step: Invariant,
    /// What the step gains, if the recurrence is quadratic.
    pub(crate) growth: Option<Invariant>,
}

impl Recurrence {
    /// `None` unless the expression has degree two at most.
    pub(crate) fn of(body: &Body<'_>, expr: Expr) -> Option<Self> {
        let (scev, bits) = (body.scev, expr.ty().bits()?);
        if let Some(strided) = scev.as_strided(expr, body.lp) {
            let start = Invariant { base: strided.base, offset: strided.offset, bits };
            let step = strided.stride(body.lp).map(|step| Invariant::of(scev, step));
            return Some(Self::affine(start, step.unwrap_or(Invariant::constant(bits, 0))));
        }
        let operands: [Expr; 3] = scev.as_recurrence(expr, body.lp)?.try_into().ok()?;
        let [start, step, growth] = operands.map(|operand| Invariant::of(scev, operand));
        Some(Self { start, step, growth: Some(growth) })
    }

    pub(crate) fn affine(start: Invariant, step: Invariant) -> Self {
        Self { start, step, growth: None }
    }

    pub(crate) fn bits(&self) -> u32 {
        self.start.bits
    }

    pub(crate) fn is_affine(&self) -> bool {
        self.growth.is_none()
    }

    pub(crate) fn is_invariant(&self) -> bool {
        self.step.is_zero() && self.is_affine()
    }

    /// The step of an affine recurrence, if it is a number.
    pub(crate) fn constant_step(&self) -> Option<i64> {
        self.step.as_constant().filter(|_| self.is_affine())
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &Invariant> {
        [&self.start, &self.step].into_iter().chain(&self.growth)
    }

    pub(crate) fn try_map(&self, change: impl Fn(Invariant) -> Option<Invariant>) -> Option<Self> {
        let growth = match self.growth {
            Some(growth) => Some(change(growth)?).filter(|growth| !growth.is_zero()),
            None => None,
        };
        Some(Self { step: change(self.step)?, start: change(self.start)?, growth })
    }

    pub(crate) fn with_start(&self, start: Invariant) -> Self {
        Self { start, ..*self }
    }

    /// The number by which this recurrence changes faster than the low bits of `unit`.
    #[inline]
    pub(crate) fn ratio(&self, scev: &ScalarEvolution<'_>, unit: &Self) -> Option<i64> {
        let bits = self.bits();
        if unit.bits() < bits {
            return None;
        }
        let step = unit.step.truncated(scev, bits);
        match (&self.growth, &unit.growth) {
            (None, None) => self.step.ratio(scev, &step),
            (Some(own), Some(other)) => own
                .ratio(scev, &other.truncated(scev, bits))
                .filter(|&ratio| self.step.is_multiple(scev, ratio, &step)),
            _ => None,
        }
    }
}
