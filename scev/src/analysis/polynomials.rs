//! Values and guards as polynomials over the integers, for a solver of your own.
//!
//! ```text
//! for (int i = 0; i < n; i++) a[2 * i] = 0;
//! ```
//!
//! An [`Expr`] computes modulo 2^n, so nothing follows from `x < y` about `2·x` and `2·y`. The integers
//! that values stand for obey all the usual laws. Here the index is `2·k` in iteration `k`, as its flags
//! rule out wrapping, and the guard says `n - k - 1 >= 0`. These are the forms that the prover uses.

use chrec_ir::{Block, Value};
use chrec_loops::Loop;

use super::expr::Session;
use super::{Error, Expr, ScalarEvolution};
use crate::algebra::{Op, Term};
use crate::guards::FactKind;
use crate::limits;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z};
use crate::prover::LoopLemmas;
use crate::remembered::once;

/// An unknown integer in a [`Polynomial`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    /// The number of back edges that the loop has taken since it was last entered.
    Iteration(Loop),
    /// The bits of an integer expression, read as signed or as unsigned.
    Integer(Expr, Signedness),
}

/// A sum of products of integers. Nothing in it wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Polynomial {
    /// The constant part.
    pub constant: i128,
    /// The coefficients, each with the one or more factors that it multiplies.
    pub addends: Vec<(i128, Vec<Factor>)>,
}

/// Something that a branch or an assumption has established.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fact {
    /// The polynomial is at least zero.
    NonNegative(Polynomial),
    /// The polynomial is not zero.
    NonZero(Polynomial),
}

impl ScalarEvolution<'_> {
    /// The integer that a value stands for in a block that it dominates, unless it is poison. That
    /// draws on its no-wrap flags; arithmetic that may wrap stays inside a [`Factor::Integer`].
    ///
    /// ```
    /// # mod chrec { pub extern crate chrec_scev as scev; pub use chrec_llvm as llvm; }
    /// use chrec::scev::{Factor, ScalarEvolution, Signedness};
    ///
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// // for (i = 0; i != 2 * n; i += 2), entered if 0 < n < 100
    /// let scev = ScalarEvolution::new(&func);
    /// let (i, lp) = (func.value_named("i").unwrap(), scev.loops().loops().next().unwrap());
    /// let exact = scev.exact_polynomial(i, Signedness::Unsigned, scev.loops().header(lp))?;
    /// assert_eq!((exact.constant, exact.addends), (0, vec![(2, vec![Factor::Iteration(lp)])]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn exact_polynomial(
        &self,
        value: Value,
        sign: Signedness,
        block: Block,
    ) -> Result<Polynomial, Error> {
        self.check_value(value).and(self.check_block(block))?;
        self.with(|session| {
            let exact = session.lifted(value, sign);
            let exact = match exact.summary.has_header_phi {
                true => session.resolved(exact, session.guards().at_start(block)),
                false => exact,
            };
            session.polynomial(exact).ok_or(Error::NoClosedForm)
        })
    }

    /// A polynomial that equals the expression, or its address, modulo 2^n: the same sums and
    /// products, without their wrapping. Any other operation, or a leaf, gives a single factor.
    pub fn congruent_polynomial(&self, expr: Expr) -> Result<Polynomial, Error> {
        self.with(|session| session.polynomial(session.read(expr)?.term).ok_or(Error::TooLarge))
    }

    /// What holds whenever control enters the block, from the `guards` closest branches and
    /// assumptions that dominate it. A value of a loop that has been left means its last.
    pub fn facts(&self, block: Block, guards: usize) -> Result<Vec<Fact>, Error> {
        self.check_block(block)?;
        Ok(self.with(|session| {
            let (all, mut facts) = (session.guards(), Vec::new());
            for guard in all.at_start(block).guards().take(guards.min(limits::THOROUGH.guards)) {
                for fact in all.facts_of(guard) {
                    let state = match fact.kind {
                        FactKind::NonNegative => Fact::NonNegative,
                        FactKind::NonZero => Fact::NonZero,
                        FactKind::MultipleOf(_) => continue,
                    };
                    let term = match fact.term.summary.has_header_phi {
                        true => once(&fact.resolved, || session.resolved(fact.term, guard.outer)),
                        false => fact.term,
                    };
                    facts.extend(session.polynomial(term).map(state));
                }
            }
            facts
        }))
    }
}

impl<'a> Session<'a, '_> {
    /// Equal to an exact term, and congruent to any other.
    fn polynomial(&self, term: Term<'a>) -> Option<Polynomial> {
        let small = |number: Z| (number.magnitude() < 127).then(|| number.as_i128());
        let addend = |(atom, scale): (Term<'a>, Z)| {
            let factors = atom.factors().iter().map(|&factor| self.factor(factor));
            Some((small(scale)?, factors.collect::<Option<_>>()?))
        };
        let addends = term.addends().map(addend).collect::<Option<_>>()?;
        Some(Polynomial { constant: small(term.constant)?, addends })
    }

    fn factor(&self, atom: Term<'a>) -> Option<Factor> {
        let sign = match atom.op {
            Op::Iteration(lp, 1) => return Some(Factor::Iteration(lp)),
            Op::Extend(sign) => return Some(Factor::Integer(self.publish(atom.operands[0]), sign)),
            _ if atom.bits == EXACT => return None,
            Op::Trunc if atom.operands[0].is_leaf() => return self.factor(atom.operands[0]),
            // Where the value is poison, any value will do for both.
            Op::Frozen(value) => return self.factor(self.opaque(value)),
            Op::Value(value) if self.func.ty(value).is_ptr() => Unsigned,
            Op::Symbol(..) => Unsigned,
            _ if atom.is_non_negative() => Unsigned,
            Op::Value(_) => Signed,
            op => op.reading().unwrap_or(Signed),
        };
        Some(Factor::Integer(self.publish(atom), sign))
    }
}
