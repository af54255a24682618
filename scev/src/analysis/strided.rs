//! Expressions as a base, a stride for each loop, and a constant offset.
//!
//! ```text
//! for (i = 0; i < m; i++)
//!     for (j = 0; j < n; j++) a[i * n + j + 1] = 0;        // a holds 4-byte words
//! ```
//!
//! The address has base `a`, offset 4, and strides `4·n` and 4. A term is a sum already, with the
//! iteration numbers among its factors, so it is enough to gather the addends by loop. Accesses with
//! equal bases and strides are a constant apart, and can share a register or a run-time test.

use chrec_ir::Value;
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::expr::{Session, Typed};
use super::{Error, Expr, ScalarEvolution};
use crate::algebra::{Linear, Op, Term};
use crate::number::Z;

/// `base + offset + Σ stride · iteration`, modulo 2^n, where each loop counts its iterations from 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    /// Where the expression starts, less the offset. `None` is the integer 0; a pointer has a base.
    pub base: Option<Expr>,
    /// The constant part of the start.
    pub offset: i64,
    strides: SmallVec<[(Loop, Expr); 1]>,
}

impl Strided {
    /// The loops in which the expression moves, outer ones first, and what it gains in an iteration.
    pub fn strides(&self) -> &[(Loop, Expr)] {
        &self.strides
    }

    /// The stride in one loop; `None` if the expression stands still there.
    pub fn stride(&self, lp: Loop) -> Option<Expr> {
        self.strides.iter().find(|&&(of, _)| of == lp).map(|&(_, stride)| stride)
    }
}

impl ScalarEvolution<'_> {
    /// The expression as a base and strides that are invariant in `nest`, if it moves by equal steps
    /// in that loop and those inside it.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/copy.ll"))?;
    /// // for (i = 0; i != 100; i++) to[i] = from[i];
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let lp = scev.loops().loops().next().unwrap();
    /// let load = func.def_inst(func.value_named("word").unwrap()).unwrap();
    /// let address = scev.as_strided(scev.value(func.operands(load)[0])?, lp).unwrap();
    /// assert_eq!(scev.show(address.base.unwrap()).to_string(), "%from");
    /// assert_eq!(scev.split_offset(address.stride(lp).unwrap())?, (None, 4));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn as_strided(&self, expr: Expr, nest: Loop) -> Option<Strided> {
        self.check_loop(nest).ok()?;
        self.with(|session| {
            let typed = session.read(expr).ok()?;
            let (mut start, mut strides) = (typed.term, SmallVec::new());
            for lp in session.moving_loops(typed.term, nest) {
                let [rest, stride] = start.coefficients(lp)[..] else { return None };
                if !session.is_invariant(stride, nest) {
                    return None;
                }
                strides.push((lp, session.publish(stride)));
                start = rest;
            }
            if !session.is_invariant(start, nest) {
                return None;
            }
            let (base, offset) = session.split_offset(typed.with(start));
            Some(Strided { base, offset, strides })
        })
    }

    /// The expression as the [base and offset](Strided) of something that stands still. A constant
    /// that needs more than 64 bits stays in the base.
    #[inline]
    pub fn split_offset(&self, expr: Expr) -> Result<(Option<Expr>, i64), Error> {
        self.with(|session| Ok(session.split_offset(session.read(expr)?)))
    }

    /// `a + factor · b`, with the type and provenance of `a`. A pointer `b` stands for its address.
    pub fn add_multiple(&self, a: Expr, factor: i64, b: Expr) -> Result<Expr, Error> {
        self.with(|session| {
            let (a, b) = (session.read(a)?, session.read(b)?.term);
            if a.term.bits != b.bits {
                return Err(Error::Mismatch);
            }
            session.publish_built(a.with(a.term.plus_multiple(b, i128::from(factor).into())))
        })
    }

    /// The integer whose product with `divisor` is the expression, if that divides each coefficient
    /// and the constant.
    pub fn exact_quotient(&self, expr: Expr, divisor: i64) -> Option<Expr> {
        self.with(|session| {
            let term = session.read_int(expr).ok()?;
            let divide = |number: Z| {
                let (number, divisor) = (number.as_i128(), i128::from(divisor));
                (number.checked_rem(divisor)? == 0).then(|| Z::from(number / divisor))
            };
            let mut quotient = Linear::new(divide(term.constant)?, term.bits);
            for (atom, coefficient) in term.addends() {
                quotient.add_atom(atom, divide(coefficient)?);
            }
            Some(session.publish(quotient.finish(term.algebra)))
        })
    }

    /// What an integer or an address is the sum of, besides a constant: coefficients, and integers
    /// that are no sums. Unlike [`kind`](Self::kind), it does not gather recurrences.
    pub fn addends(
        &self,
        expr: Expr,
    ) -> Result<impl ExactSizeIterator<Item = (i128, Expr)> + use<>, Error> {
        self.with(|session| {
            let mut addends = SmallVec::<[(i128, Expr); 3]>::new();
            for (atom, coefficient) in session.read(expr)?.term.addends() {
                addends.push((coefficient.as_i128(), session.publish(atom)));
            }
            Ok(addends.into_iter())
        })
    }

    /// How many [`addends`](Self::addends) the expression has.
    pub fn addend_count(&self, expr: Expr) -> Result<usize, Error> {
        self.with(|session| Ok(session.read(expr)?.term.addends().len()))
    }

    /// The value that the expression is, or is the address of, if it is a [leaf](Self::leaf).
    pub fn as_leaf(&self, expr: Expr) -> Option<Value> {
        self.with(|session| match session.read(expr).ok()? {
            Typed { term, base, .. } if base.is_some_and(|base| base != term) => None,
            Typed { term, .. } if let Op::Value(value) = term.op => Some(value),
            _ => None,
        })
    }

    /// The leaf whose provenance a pointer has; `None` for an integer.
    #[doc(alias = "getPointerBase")]
    pub fn pointer_base(&self, expr: Expr) -> Option<Expr> {
        self.with(|session| {
            let typed = session.read(expr).ok()?;
            Some(session.publish(typed.with(typed.base?)))
        })
    }
}

impl<'a> Session<'a, '_> {
    /// The loops of a nest whose iteration numbers are factors in the term, outer ones first.
    fn moving_loops(&self, term: Term<'a>, nest: Loop) -> SmallVec<[Loop; 4]> {
        let mut loops = SmallVec::<[Loop; 4]>::new();
        for (atom, _) in term.addends() {
            for factor in atom.factors() {
                if let Op::Iteration(lp, _) = factor.op
                    && self.loops.encloses(nest, lp)
                    && !loops.contains(&lp)
                {
                    loops.push(lp);
                }
            }
        }
        loops.sort_unstable_by_key(|&lp| self.rank_of(lp));
        loops
    }

    #[inline]
    fn split_offset(&self, typed: Typed<'a>) -> (Option<Expr>, i64) {
        match typed.term.constant.to_i64() {
            Some(offset) if typed.term.is_const() && typed.base.is_none() => (None, offset),
            Some(0) | None => (Some(self.publish(typed)), 0),
            Some(offset) => {
                let base = typed.term.plus(-typed.term.constant);
                (Some(self.publish(typed.with(base))), offset)
            }
        }
    }
}
