//! Terms as polynomials in a loop's iteration number.
//!
//! ```text
//! for (i = 0, s = 7; ; i++) s += i;       i = k        s = 7 + C(k,2)
//! ```
//!
//! `k` counts the back edges taken. The chain of recurrences `{a,+,b,+,c}` starts at `a` and gains
//! `{b,+,c}` in each iteration, so by Pascal's rule it is `a + b·C(k,1) + c·C(k,2)`: Newton's series.
//! We store that sum, with each `C(k,n)` as a leaf. Recurrences then add and multiply like any other
//! sums, and need none of the folding rules of Bachmann, Wang and Zima, who introduced them.

use chrec_loops::Loop;
use smallvec::SmallVec;

use super::{Algebra, Leaf, Linear, Op, Term, Terms};
use crate::interval::Interval;
use crate::limits;
use crate::number::{EXACT, MAX_BITS, Unsigned, Z, odd_inverse, pow2};

/// The width of the iteration number in closed forms that are no polynomials. They hold for the
/// first 2^64 iterations, which is more than any machine can run.
pub(crate) const COUNTER_BITS: u32 = 64;

/// `start + step · k`.
#[derive(Clone, Copy)]
pub(crate) struct Affine<'a> {
    pub(crate) start: Term<'a>,
    pub(crate) step: Term<'a>,
}

impl<'a> Algebra<'a> {
    /// `k` choose `order`, for the loop whose header has this rank.
    pub(crate) fn iteration(&'a self, lp: Loop, rank: u32, order: u32, bits: u32) -> Term<'a> {
        if order == 0 {
            return self.constant(1, bits);
        }
        self.leaf(Op::Iteration(lp, order), bits, || Leaf {
            range: (bits == EXACT).then_some(Interval::new(0, Z::INFINITY)),
            zeros: 0,
            id: u32::MAX - lp.as_u32(),
            rank,
            in_loop: Some(lp),
            is_header_phi: false,
        })
    }
}

impl<'a> Term<'a> {
    /// An iteration leaf of the same loop as this one.
    pub(crate) fn iteration_like(self, order: u32, bits: u32) -> Self {
        let Op::Iteration(lp, _) = self.op else { unreachable!("not an iteration") };
        self.algebra.iteration(lp, self.rank(), order, bits)
    }

    /// The position and order of this atom's factor that is an iteration of the loop.
    pub(crate) fn iteration_factor(self, lp: Loop) -> Option<(usize, u32)> {
        self.factors().iter().enumerate().find_map(|(position, factor)| match factor.op {
            Op::Iteration(of, order) if of == lp => Some((position, order)),
            _ => None,
        })
    }

    /// The `c` with `self = Σ c[i] · C(k,i)`. They need not be invariant; the caller checks.
    pub(crate) fn coefficients(self, lp: Loop) -> Terms<'a> {
        if !self.summary.has_iteration {
            return Terms::from_slice(&[self]);
        }
        let mut sums =
            SmallVec::<[Linear<'a>; 2]>::from_iter([Linear::new(self.constant, self.bits)]);
        for (atom, scale) in self.addends() {
            let Some((position, order)) = atom.iteration_factor(lp) else {
                sums[0].add_atom(atom, scale);
                continue;
            };
            while sums.len() <= order as usize {
                sums.push(Linear::new(Z::ZERO, self.bits));
            }
            match atom.op {
                Op::Product => sums[order as usize].add_product(atom.cofactor(position), scale),
                _ => sums[order as usize].constant += scale,
            }
        }
        sums.into_iter().map(|mut sum| sum.finish(self.algebra)).collect()
    }

    /// `Σ coefficients[i] · C(k,i)`, where `self` is an iteration leaf of the loop.
    pub(crate) fn polynomial(self, coefficients: &[Self]) -> Option<Self> {
        let mut sum = Linear::from(*coefficients.first()?);
        for (order, &coefficient) in (1..).zip(&coefficients[1..]) {
            let choose = self.iteration_like(order, sum.bits);
            match coefficient.as_signed() {
                _ if order > limits::ORDER => return None,
                Some(scale) => sum.add_atom(choose, scale),
                None => sum.add(coefficient * choose, Z::ONE),
            }
        }
        Some(sum.finish(self.algebra))
    }

    /// The term in iteration `n` of the loop. `n` is unsigned, of any width, and may itself be a
    /// term in the loop's iteration number.
    pub(crate) fn at_iteration(self, lp: Loop, n: Self) -> Option<Self> {
        let mut failed = false;
        let result = self.rewrite(&mut |term| match term.op {
            Op::Iteration(of, order) if of == lp => n.choose(order, term.bits).or_else(|| {
                failed = true;
                Some(term)
            }),
            _ => (!term.summary.has_iteration).then_some(term),
        });
        (!failed).then_some(result)
    }

    /// The term one iteration later, or one earlier, by Pascal's rule.
    pub(crate) fn shifted(self, lp: Loop, later: bool) -> Self {
        self.rewrite(&mut |term| match term.op {
            Op::Iteration(of, order) if of == lp => {
                let lower = |by| term.iteration_like(order - by, term.bits);
                // C(k-1,n) = C(k,n) - C(k,n-1) + C(k,n-2) - ...
                let earlier = || {
                    (1..=order).fold(term, |sum, by| {
                        sum.plus_multiple(lower(by), Z::from(1 - 2 * i128::from(by % 2)))
                    })
                };
                Some(if later { term + lower(1) } else { earlier() })
            }
            _ => (!term.summary.has_iteration).then_some(term),
        })
    }

    /// `self` choose `order` modulo 2^`bits`, where `self` is unsigned. Odd divisors have inverses,
    /// but halving needs bits above the result's.
    pub(crate) fn choose(self, order: u32, bits: u32) -> Option<Self> {
        let n = self.zext(bits);
        match order {
            0 => Some(n.like(1)),
            1 => Some(n),
            _ if bits == EXACT => None,
            // Halve whichever of n and n - 1 is even.
            2 => {
                let wide = self.zext(self.bits.max(2));
                Some(wide.udiv_by(2).zext(bits) * (n.plus(-1) + wide.urem_by(2).zext(bits)))
            }
            3 => Some((self.choose(2, bits)? * n.plus(-2)).times(odd_inverse(Z::from(3), bits))),
            _ => {
                let factorial = Z::from((1..=order).product::<u32>());
                let twos = factorial.trailing_zeros();
                let wide = Some((bits + twos).next_power_of_two().max(32))
                    .filter(|&wide| wide <= MAX_BITS)?;
                let n = self.resize(Unsigned, wide);
                let falling = (1..order).fold(n, |product, i| product * n.plus(-Z::from(i)));
                Some(
                    falling
                        .udiv_by(pow2(twos))
                        .trunc(bits)
                        .times(odd_inverse(factorial >> twos, bits)),
                )
            }
        }
    }
}
