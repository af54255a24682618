//! Truncation and extension.
//!
//! To *lift* a term is to extend it to an exact one: the integer that it stands for. Every
//! extension is a lift followed by a truncation.
//!
//! Truncation moves down through sums and products, since it only forgets high bits:
//! `trunc(x + 1) = trunc(x) + 1`. A lift does so only where the sum cannot wrap: `zext(x + 1)` is
//! `zext(x) + 1` if `x` is below 255, and 0 otherwise. Here that is judged by the term's own range.
//! Flags and guards can show it more often, and the layers above use them.

use std::ops::Mul;

use super::{Linear, Op, Term, Terms};
use crate::interval::Interval;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z};

impl<'a> Term<'a> {
    /// Truncates or extends to any width.
    pub(crate) fn resize(self, sign: Signedness, bits: u32) -> Self {
        if bits <= self.bits { self.trunc(bits) } else { self.lift(sign).trunc(bits) }
    }

    /// Truncates, or extends with zeros.
    pub(crate) fn zext(self, bits: u32) -> Self {
        self.resize(Unsigned, bits)
    }

    /// Truncation is a ring homomorphism, so it moves down to the atoms.
    pub(crate) fn trunc(self, bits: u32) -> Self {
        debug_assert!(bits <= self.bits);
        match (self.op, self.operands) {
            _ if bits == self.bits => self,
            (Op::Const, _) => self.algebra.constant(self.constant, bits),
            (Op::Sum, _) => self.map_addends(bits, |atom| atom.trunc(bits)),
            (Op::Product, _) => self.map_factors(|factor| factor.trunc(bits)),
            (Op::Iteration(_, order), _) => self.iteration_like(order, bits),
            (Op::Extend(_), &[narrow]) if narrow.bits < bits => {
                self.algebra.node(self.op, bits, &[narrow])
            }
            (Op::Extend(_) | Op::Trunc, &[inner]) => inner.trunc(bits),
            (Op::Rem(Unsigned), &[dividend, divisor])
                if divisor.is_const() && divisor.zeros >= bits && !divisor.is(0) =>
            {
                dividend.trunc(bits)
            }
            _ => self.algebra.node(Op::Trunc, bits, &[self]),
        }
    }

    /// The integer that the term stands for. The extension moves down to the atoms where their
    /// ranges rule out wrapping.
    #[inline]
    pub(crate) fn lift(self, sign: Signedness) -> Self {
        let known = &self.lifts[usize::from(sign == Signed)];
        known.get().unwrap_or_else(|| {
            let lifted = self.lift_anew(sign);
            known.set(Some(lifted));
            lifted
        })
    }

    fn lift_anew(self, sign: Signedness) -> Self {
        match (self.op, self.operands) {
            _ if self.bits == EXACT => return self,
            (Op::Const, _) => {
                return self.algebra.constant(sign.read(self.constant, self.bits), EXACT);
            }
            (Op::Extend(inner), &[narrow]) if inner == Unsigned || sign == Signed => {
                return self.algebra.node(self.op, EXACT, &[narrow]);
            }
            (Op::Trunc, &[wide])
                if wide.interval(sign).within(Interval::of_type(sign, self.bits)) =>
            {
                return wide.lift(sign);
            }
            (Op::Sum | Op::Product, _) => {
                let range = self.unwrapped_range(sign);
                if let Some(fitted) = range.fitted(sign, self.bits) {
                    return self.unwrapped(sign).plus(fitted.lo - range.lo);
                }
                // Bits below those of every addend cannot carry.
                let low = self.constant_below_addends();
                if low != 0 {
                    return self.plus(-low).lift(sign).plus(low);
                }
            }
            _ => {}
        }
        let sign = if self.is_non_negative() { Unsigned } else { sign };
        self.algebra.node(Op::Extend(sign), EXACT, &[self])
    }

    /// An exact term that is congruent to this one: the same arithmetic, done without wrapping.
    /// Atoms that could be read either way are read as `sign` says.
    pub(crate) fn unwrapped(self, sign: Signedness) -> Self {
        match self.op {
            Op::Const | Op::Sum => self.map_addends(EXACT, |atom| atom.unwrapped(sign)),
            Op::Product => self.map_factors(|factor| factor.unwrapped(sign)),
            Op::Iteration(_, order) => self.iteration_like(order, EXACT),
            _ => self.lift(self.natural_sign(sign)),
        }
    }

    /// For a lift that could not move down: other exact terms that are congruent to it, and so equal
    /// to it wherever they lie within the type.
    pub(crate) fn congruent_readings(self) -> &'a [Self] {
        let Some((narrow, sign)) = self.as_extension() else { return &[] };
        let opened = |reading| match narrow.op {
            Op::Trunc => narrow.operands[0].lift(reading),
            Op::Sum | Op::Product | Op::Iteration(..) => narrow.unwrapped(reading),
            _ => narrow.lift(reading),
        };
        self.readings.get().copied().unwrap_or_else(|| {
            let mut readings = Terms::new();
            for reading in [opened(sign), opened(sign.other()), narrow.lift(sign.other())] {
                if reading != self && !readings.contains(&reading) {
                    readings.push(reading);
                }
            }
            let readings = &*self.algebra.arena.alloc_slice_copy(&readings);
            self.readings.set(Some(self.algebra.arena.alloc(readings)));
            readings
        })
    }

    /// The range of [`unwrapped`](Self::unwrapped), without building it.
    fn unwrapped_range(self, sign: Signedness) -> Interval {
        match self.op {
            Op::Const | Op::Sum => {
                self.addends().fold(Interval::point(self.constant), |so_far, (atom, scale)| {
                    so_far + atom.unwrapped_range(sign).scaled(scale)
                })
            }
            Op::Product => self.operands.iter().fold(Interval::point(Z::ONE), |so_far, factor| {
                so_far * factor.unwrapped_range(sign)
            }),
            Op::Iteration(..) => Interval::ANY,
            _ => self.interval(self.natural_sign(sign)),
        }
    }

    /// The reading under which an atom's range is no wider than it must be.
    fn natural_sign(self, preferred: Signedness) -> Signedness {
        let is_tight = |sign| self.interval(sign) != Interval::of_type(sign, self.bits);
        if !is_tight(preferred) && is_tight(preferred.other()) {
            preferred.other()
        } else {
            preferred
        }
    }

    /// The part of a sum's constant that lies below the lowest bit that any addend can set.
    pub(super) fn constant_below_addends(self) -> Z {
        let zeros = self.addends().map(|(atom, scale)| atom.zeros + scale.trailing_zeros()).min();
        zeros
            .filter(|&zeros| zeros > 0)
            .map_or(Z::ZERO, |zeros| Unsigned.read(self.constant, zeros))
    }

    /// The operand and signedness of an extension.
    #[inline]
    pub(crate) fn as_extension(self) -> Option<(Self, Signedness)> {
        if let Op::Extend(sign) = self.op { Some((self.operands[0], sign)) } else { None }
    }

    fn map_addends(self, bits: u32, convert: impl Fn(Self) -> Self) -> Self {
        let mut sum = Linear::new(self.constant, bits);
        for (atom, scale) in self.addends() {
            sum.add_product(convert(atom), scale);
        }
        sum.finish(self.algebra)
    }

    fn map_factors(self, convert: impl Fn(Self) -> Self) -> Self {
        self.operands.iter().copied().map(convert).reduce(Mul::mul).expect("a product has factors")
    }
}
