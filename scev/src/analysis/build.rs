//! Building expressions.
//!
//! Each builder checks its operands' types, and leaves the rest to the algebra, which folds as it
//! builds: `(n + 1) - (n - 1)` is the constant 2, and never a difference.

use chrec_ir::{Int, Predicate, Type, Value, ValueDef};
use chrec_loops::Loop;

use super::expr::Typed;
use super::{Error, Expr, ScalarEvolution, tracked_bits};
use crate::algebra::{Extremum, Op, Term, Terms};
use crate::number::{Signed, Signedness, Unsigned, from_int};

/// An operation on integer expressions other than a sum, a product or a cast. All are total.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// `a, b`: the quotient, rounded towards zero. A divisor of zero counts as one.
    Div(Signedness),
    /// `a, b`: the remainder of that division.
    Rem(Signedness),
    /// The least of one or more operands.
    Min(Signedness),
    /// The greatest of one or more operands.
    Max(Signedness),
    /// The unsigned minimum, where operands after a zero may be poison.
    #[doc(alias = "umin_seq")]
    ShortCircuitMin,
    /// `a, b`: bitwise and.
    And,
    /// `a, b`: bitwise or.
    Or,
    /// `a, b`: bitwise exclusive or.
    Xor,
    /// `n`: `1 << n`, or zero if `n` is the width or more. A left shift is a product with it.
    PowerOfTwo,
    /// `a, n`: `a >> n`, which is all fill if `n` is the width or more.
    ShiftRight(Signedness),
    /// `a`: the number of leading zeros; the width, for zero.
    LeadingZeros,
    /// `a`: the number of trailing zeros; the width, for zero.
    TrailingZeros,
    /// `a`: the number of set bits.
    PopCount,
    /// `r, n`: `1 + r + r² + …`, `n` addends in all. `n` is unsigned, of any width.
    GeometricSum,
    /// `a`: the number whose product with `a | 1` is 1.
    OddInverse,
    /// `a`: the square root of an unsigned number, rounded down.
    SquareRoot,
    /// `a, b`: an `i1`.
    Compare(Predicate),
    /// `condition, a, b`. The operand not chosen may be poison.
    Select,
}

impl Operator {
    /// The operators without a parameter, and their terms.
    const PLAIN: [(Self, Op); 12] = [
        (Self::ShortCircuitMin, Op::SequentialMin),
        (Self::And, Op::And),
        (Self::Or, Op::Or),
        (Self::Xor, Op::Xor),
        (Self::PowerOfTwo, Op::Pow2),
        (Self::LeadingZeros, Op::LeadingZeros),
        (Self::TrailingZeros, Op::TrailingZeros),
        (Self::PopCount, Op::PopCount),
        (Self::GeometricSum, Op::GeometricSum),
        (Self::OddInverse, Op::OddInverse),
        (Self::SquareRoot, Op::SquareRoot),
        (Self::Select, Op::Select),
    ];

    pub(super) fn from_op(op: Op) -> Option<Self> {
        Some(match op {
            Op::Div(sign) => Self::Div(sign),
            Op::Rem(sign) => Self::Rem(sign),
            Op::ShiftRight(sign) => Self::ShiftRight(sign),
            Op::Extremum(Extremum { sign, is_max: true }) => Self::Max(sign),
            Op::Extremum(Extremum { sign, is_max: false }) => Self::Min(sign),
            Op::Compare(predicate) => Self::Compare(predicate),
            _ => Self::PLAIN.iter().find(|(_, plain)| *plain == op)?.0,
        })
    }

    fn to_op(self) -> Op {
        match self {
            Self::Div(sign) => Op::Div(sign),
            Self::Rem(sign) => Op::Rem(sign),
            Self::ShiftRight(sign) => Op::ShiftRight(sign),
            Self::Max(sign) => Op::Extremum(Extremum::max(sign)),
            Self::Min(sign) => Op::Extremum(Extremum::min(sign)),
            Self::Compare(predicate) => Op::Compare(predicate),
            _ => {
                Self::PLAIN
                    .iter()
                    .find(|(plain, _)| *plain == self)
                    .expect("all others are listed")
                    .1
            }
        }
    }

    fn accepts(self, operands: &[Term<'_>]) -> bool {
        use Operator::*;
        let alike = |terms: &[Term<'_>]| terms.iter().all(|term| term.bits == terms[0].bits);
        match self {
            Min(_) | Max(_) | ShortCircuitMin => !operands.is_empty() && alike(operands),
            Div(_) | Rem(_) | And | Or | Xor | ShiftRight(_) | Compare(_) => {
                operands.len() == 2 && alike(operands)
            }
            PowerOfTwo | LeadingZeros | TrailingZeros | PopCount | OddInverse | SquareRoot => {
                operands.len() == 1
            }
            GeometricSum => operands.len() == 2,
            Select => operands.len() == 3 && operands[0].bits == 1 && alike(&operands[1..]),
        }
    }
}

/// Every builder folds its result, so that may be of another [`Kind`](super::Kind) than was asked for.
///
/// ```
/// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
/// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
/// let scev = chrec::ScalarEvolution::new(&func);
/// let n = scev.value(func.params()[0])?;
/// let (above, below) = (scev.add_constant(n, 1)?, scev.add_constant(n, -1)?);
/// assert_eq!(scev.show(scev.mul(above, below)?).to_string(), "((%n * %n) - 1)");
/// assert_eq!(scev.sub(above, below)?, scev.int(n.ty(), 2)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl ScalarEvolution<'_> {
    /// A constant.
    #[doc(alias = "getConstant")]
    pub fn constant(&self, int: &Int) -> Result<Expr, Error> {
        let value = from_int(int)
            .filter(|_| int.bits() > 0)
            .ok_or(Error::Untracked(Type::Int(int.bits())))?;
        Ok(self.with(|session| session.publish(session.algebra.constant(value, int.bits()))))
    }

    /// A constant of an integer type; for a pointer type, of its offsets.
    pub fn int(&self, ty: Type, value: i128) -> Result<Expr, Error> {
        self.constant(&Int::signed(tracked_bits(ty)?, value))
    }

    /// The value as a leaf, whatever the analysis knows of it. Code for it is the value itself.
    #[doc(alias = "getUnknown")]
    pub fn leaf(&self, value: Value) -> Result<Expr, Error> {
        self.check_value(value)?;
        Ok(self.with(|session| session.publish(session.typed_leaf(value))))
    }

    /// `a + b`. One of them may be a pointer.
    #[doc(alias = "getAddExpr")]
    pub fn add(&self, a: Expr, b: Expr) -> Result<Expr, Error> {
        self.combine(a, b, |a, b| match (a.base, b.base) {
            (_, None) => Some(a.with(a.term + b.term)),
            (None, _) => Some(b.with(a.term + b.term)),
            _ => None,
        })
    }

    /// `a - b`. The difference of two pointers is that of their addresses.
    #[doc(alias = "getMinusSCEV")]
    pub fn sub(&self, a: Expr, b: Expr) -> Result<Expr, Error> {
        self.combine(a, b, |a, b| match (a.base, b.base) {
            (_, None) => Some(a.with(a.term - b.term)),
            (Some(_), Some(_)) => Some((a.term - b.term).into()),
            _ => None,
        })
    }

    /// `a * b`.
    #[doc(alias = "getMulExpr")]
    pub fn mul(&self, a: Expr, b: Expr) -> Result<Expr, Error> {
        self.combine(a, b, |a, b| a.base.or(b.base).is_none().then(|| (a.term * b.term).into()))
    }

    /// `a + offset`, for an integer or a pointer.
    pub fn add_constant(&self, a: Expr, offset: i128) -> Result<Expr, Error> {
        self.with(|session| session.read(a).map(|a| session.publish(a.with(a.term.plus(offset)))))
    }

    /// `a * factor`.
    pub fn scale(&self, a: Expr, factor: i128) -> Result<Expr, Error> {
        self.with(|session| Ok(session.publish(session.read_int(a)?.times(factor))))
    }

    /// `a / b`, unsigned.
    #[doc(alias = "getUDivExpr")]
    pub fn udiv(&self, a: Expr, b: Expr) -> Result<Expr, Error> {
        self.apply(Operator::Div(Unsigned), &[a, b])
    }

    /// `a predicate b`, for two integers or the addresses of two pointers.
    pub fn compare(&self, predicate: Predicate, a: Expr, b: Expr) -> Result<Expr, Error> {
        self.combine(a, b, |a, b| Some(a.term.compare(predicate, b.term).into()))
    }

    /// Any other operation.
    pub fn apply(&self, operator: Operator, operands: &[Expr]) -> Result<Expr, Error> {
        self.with(|session| {
            let operands: Terms<'_> = operands
                .iter()
                .map(|&operand| session.read_int(operand))
                .collect::<Result<_, _>>()?;
            if !operator.accepts(&operands) {
                return Err(Error::Mismatch);
            }
            session.publish_built(Term::apply(operator.to_op(), operands[0].bits, &operands))
        })
    }

    /// An integer or an address, truncated or extended with zeros to an integer type.
    #[doc(
        alias = "getTruncateOrZeroExtend",
        alias = "getZeroExtendExpr",
        alias = "getTruncateExpr",
        alias = "getPtrToIntExpr"
    )]
    pub fn zext_or_trunc(&self, expr: Expr, ty: Type) -> Result<Expr, Error> {
        self.resize(expr, Unsigned, ty)
    }

    /// An integer or an address, truncated or extended with its sign to an integer type.
    #[doc(alias = "getTruncateOrSignExtend", alias = "getSignExtendExpr")]
    pub fn sext_or_trunc(&self, expr: Expr, ty: Type) -> Result<Expr, Error> {
        self.resize(expr, Signed, ty)
    }

    /// `{operands[0],+,operands[1],+,…}<lp>`. The start may be a pointer.
    #[doc(alias = "getAddRecExpr")]
    pub fn recurrence(&self, lp: Loop, operands: &[Expr]) -> Result<Expr, Error> {
        self.check_loop(lp)?;
        self.with(|session| {
            let (&start, steps) = operands.split_first().ok_or(Error::Mismatch)?;
            let start = session.read(start)?;
            let terms: Terms<'_> = std::iter::once(Ok(start.term))
                .chain(steps.iter().map(|&step| session.read_int(step)))
                .collect::<Result<_, _>>()?;
            if terms.iter().any(|term| term.bits != start.term.bits) {
                return Err(Error::Mismatch);
            }
            if !terms.iter().all(|&term| session.is_invariant(term, lp)) {
                return Err(Error::NotInvariant);
            }
            session.publish_built(start.with(
                session.iteration(lp, start.term.bits).polynomial(&terms).ok_or(Error::TooLarge)?,
            ))
        })
    }

    /// The expression with other expressions in place of some values that are its leaves. The base
    /// of a pointer can give way only to a pointer of its type.
    pub fn substitute(&self, expr: Expr, replacements: &[(Value, Expr)]) -> Result<Expr, Error> {
        self.with(|session| {
            let mut pairs = Vec::new();
            for &(value, new) in replacements {
                self.check_value(value)?;
                let new = session.read(new)?;
                if session.width(value) != Some(new.term.bits) {
                    return Err(Error::Mismatch);
                }
                pairs.push((value, new));
            }
            let replacement = |leaf: Term<'_>| match leaf.op {
                Op::Value(value) | Op::Frozen(value) => {
                    pairs.iter().find(|&&(old, _)| old == value).map(|&(_, new)| new)
                }
                Op::Symbol(symbol, _) => {
                    let is_it = |old| session.func.def(old) == ValueDef::Symbol(symbol, 0);
                    pairs.iter().find(|&&(old, _)| is_it(old)).map(|&(_, new)| new)
                }
                _ => None,
            };
            let old = session.read(expr)?;
            let model = old.base.and_then(replacement).unwrap_or(old);
            if model.ty != old.ty {
                return Err(Error::Mismatch);
            }
            let term = old.term.rewrite(&mut |leaf| Some(replacement(leaf)?.term));
            session.publish_built(model.with(term))
        })
    }

    fn resize(&self, expr: Expr, sign: Signedness, ty: Type) -> Result<Expr, Error> {
        let bits = if ty.is_ptr() { Err(Error::Mismatch) } else { tracked_bits(ty) }?;
        self.with(|session| session.publish_built(session.read(expr)?.term.resize(sign, bits)))
    }

    fn combine(
        &self,
        a: Expr,
        b: Expr,
        build: impl for<'a> FnOnce(Typed<'a>, Typed<'a>) -> Option<Typed<'a>>,
    ) -> Result<Expr, Error> {
        self.with(|session| {
            let (a, b) = (session.read(a)?, session.read(b)?);
            session.publish_built(
                (a.term.bits == b.term.bits)
                    .then(|| build(a, b))
                    .flatten()
                    .ok_or(Error::Mismatch)?,
            )
        })
    }
}
