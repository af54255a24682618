//! Looking inside expressions.
//!
//! The algebra stores `{p,+,4}` as the sum `p + 4·k`, where `k` is the iteration number. A user
//! expects a recurrence, so the addends that have `k` are gathered into one again here.

use chrec_ir::{CastOp, Int, Symbol, Type, Value};
use chrec_loops::Loop;

use super::expr::{Session, Typed};
use super::{Error, Expr, Operator, ScalarEvolution};
use crate::algebra::{Op, Term};
use crate::number::{Signed, to_int};

/// The top of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// An integer, or the null pointer.
    Constant(Int),
    /// A value that the analysis takes as given. After its loop it means its last value.
    #[doc(alias = "SCEVUnknown")]
    Value(Value),
    /// The address of a global, or another constant that only the host knows.
    Symbol(Symbol),
    /// A leaf, or any fixed value where that is poison.
    Frozen(Expr),
    /// A pointer plus a number of bytes. The base is a leaf.
    Pointer {
        /// The pointer whose provenance the result has.
        base: Expr,
        /// An integer of the pointer's width.
        offset: Expr,
    },
    /// `constant + Σ coefficient · expression`.
    Sum {
        /// The constant part.
        constant: Int,
        /// The coefficients and what they multiply.
        addends: Vec<(Int, Expr)>,
    },
    /// Two or more factors, none of them constant.
    Product(Vec<Expr>),
    /// `{a,+,b,+,…}`: starts as the first operand, and in each iteration gains the recurrence of the
    /// others. There are two or more, all invariant in the loop.
    #[doc(alias = "SCEVAddRecExpr")]
    Recurrence(Loop, Vec<Expr>),
    /// A conversion to the expression's type.
    Cast(CastOp, Expr),
    /// Any other operation.
    Apply(Operator, Vec<Expr>),
}

impl Kind {
    /// The expressions directly below.
    pub fn operands(&self) -> Vec<Expr> {
        match self {
            Self::Constant(_) | Self::Value(_) | Self::Symbol(_) => Vec::new(),
            Self::Frozen(operand) | Self::Cast(_, operand) => vec![*operand],
            Self::Pointer { base, offset } => vec![*base, *offset],
            Self::Sum { addends, .. } => addends.iter().map(|&(_, addend)| addend).collect(),
            Self::Product(operands) | Self::Recurrence(_, operands) | Self::Apply(_, operands) => {
                operands.clone()
            }
        }
    }
}

impl ScalarEvolution<'_> {
    /// The top of an expression, to match on.
    ///
    /// ```
    /// # mod chrec { pub extern crate chrec_scev as scev; pub use chrec_llvm as llvm; }
    /// use chrec::scev::{Kind, ScalarEvolution};
    ///
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// let scev = ScalarEvolution::new(&func);
    /// let i = scev.value(func.value_named("i").unwrap())?;
    /// let Kind::Recurrence(_, operands) = scev.kind(i)? else { panic!("no recurrence") };
    /// assert_eq!(operands, [scev.int(i.ty(), 0)?, scev.int(i.ty(), 2)?]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn kind(&self, expr: Expr) -> Result<Kind, Error> {
        self.with(|session| Ok(session.kind(session.read(expr)?)))
    }

    /// The value of a constant integer.
    pub fn as_constant(&self, expr: Expr) -> Option<Int> {
        self.with(|session| {
            let term = session.read_int(expr).ok()?;
            Some(to_int(term.as_signed()?, term.bits))
        })
    }

    /// The operands of the expression as a recurrence of the loop. One that is invariant there has
    /// a single operand, itself.
    pub fn as_recurrence(&self, expr: Expr, lp: Loop) -> Option<Vec<Expr>> {
        self.check_loop(lp).ok()?;
        self.with(|session| session.recurrence_operands(session.read(expr).ok()?, lp))
    }

    /// The start and step of an expression that is `{start,+,step}<lp>`, with a step other than 0.
    pub fn as_affine(&self, expr: Expr, lp: Loop) -> Option<(Expr, Expr)> {
        self.check_loop(lp).ok()?;
        self.with(|session| {
            let typed = session.read(expr).ok()?;
            let affine = session
                .recurrences()
                .as_affine(typed.term, lp)
                .filter(|affine| !affine.step.is(0))?;
            Some((session.publish(typed.with(affine.start)), session.publish(affine.step)))
        })
    }

    /// Splits off the constant addend: the expression is the first part plus the second.
    pub fn split_constant(&self, expr: Expr) -> Result<(Expr, i128), Error> {
        self.with(|session| {
            let typed = session.read(expr)?;
            let constant = typed.term.constant;
            Ok((session.publish(typed.with(typed.term.plus(-constant))), constant.as_i128()))
        })
    }

    /// The number of nodes in the expression when written as a tree.
    pub(super) fn size(&self, expr: Expr) -> usize {
        self.with(|session| session.own(expr).term.summary.size as usize)
    }

    /// The values that are leaves of the expression, each once, in order of their ids.
    pub fn leaves(&self, expr: Expr) -> Result<Vec<Value>, Error> {
        self.check(expr)?;
        let mut values = Vec::new();
        self.with(|session| {
            let typed = session.own(expr);
            for term in std::iter::once(typed.term).chain(typed.base) {
                term.for_each_leaf(
                    |_| true,
                    |leaf| {
                        if let Op::Value(value) | Op::Frozen(value) = leaf.op {
                            values.push(value)
                        }
                    },
                );
            }
        });
        values.sort_unstable();
        values.dedup();
        Ok(values)
    }

    /// Those [`leaves`](Self::leaves) that make the expression poison whenever they are. A foreign
    /// expression has none.
    pub fn needed_leaves(&self, expr: Expr) -> Vec<Value> {
        let mut values = Vec::new();
        self.with(|session| {
            let Ok(typed) = session.read(expr) else { return };
            typed.term.for_each_needed(&mut |leaf| {
                if let Op::Value(value) = leaf.op {
                    values.push(value)
                }
            })
        });
        values
    }

    /// Whether the expression has an iteration number in it.
    pub fn has_recurrence(&self, expr: Expr) -> bool {
        self.with(|session| session.read(expr).is_ok_and(|it| it.term.summary.has_iteration))
    }
}

impl<'a> Session<'a, '_> {
    fn kind(&self, typed: Typed<'a>) -> Kind {
        let term = typed.term;
        let operands = || term.operands.iter().map(|&operand| self.publish(operand)).collect();
        if let Some(kind) = self.recurrent_kind(typed) {
            return kind;
        }
        match (term.op, typed.base) {
            (_, Some(base)) if base != term => Kind::Pointer {
                base: self.publish(typed.with(base)),
                offset: self.publish(term - base),
            },
            (Op::Const, _) => Kind::Constant(to_int(term.constant, term.bits)),
            (Op::Value(value), None) if self.func.ty(value).is_ptr() => {
                self.address_of(term, self.func.ty(value))
            }
            (Op::Symbol(_, ty), None) if ty.is_ptr() => self.address_of(term, ty),
            (Op::Value(value), _) => Kind::Value(value),
            (Op::Symbol(symbol, _), _) => Kind::Symbol(symbol),
            (Op::Frozen(value), _) => Kind::Frozen(self.publish(self.opaque(value))),
            (Op::Sum, _) => self.sum(term, None),
            (Op::Product, _) => Kind::Product(operands()),
            (Op::Trunc, _) => Kind::Cast(CastOp::Trunc, self.publish(term.operands[0])),
            (Op::Extend(sign), _) => Kind::Cast(
                if sign == Signed { CastOp::SExt } else { CastOp::ZExt },
                self.publish(term.operands[0]),
            ),
            (op, _) => Kind::Apply(
                Operator::from_op(op).expect("an iteration is a recurrence"),
                operands(),
            ),
        }
    }

    fn address_of(&self, leaf: Term<'a>, ty: Type) -> Kind {
        Kind::Cast(CastOp::PtrToInt, self.publish(Typed { term: leaf, base: Some(leaf), ty }))
    }

    fn sum(&self, term: Term<'a>, recurrence: Option<Term<'a>>) -> Kind {
        let addends = term.addends().chain(recurrence.map(|recurrence| (recurrence, 1.into())));
        Kind::Sum {
            constant: to_int(term.constant, term.bits),
            addends: addends
                .map(|(atom, scale)| (to_int(scale, term.bits), self.publish(atom)))
                .collect(),
        }
    }

    /// Gathers the addends that form a recurrence of the latest loop that has one.
    fn recurrent_kind(&self, typed: Typed<'a>) -> Option<Kind> {
        let term = Some(typed.term).filter(|term| term.summary.has_iteration)?;
        let factors = term.addends().flat_map(|(atom, _)| atom.factors().to_vec());
        let lp = factors
            .filter_map(|factor| if let Op::Iteration(lp, _) = factor.op { Some(lp) } else { None })
            .max_by_key(|&lp| self.rank_of(lp))?;
        // What is defined after a loop, or in it, cannot be an operand of its recurrence.
        let is_early = |term: Term<'a>| {
            term.rank() <= self.rank_of(lp)
                || (self.is_invariant(term, lp)
                    && term.find(&|_| true, &mut |leaf| self.is_after(leaf, lp)).is_none())
        };
        let fits = |atom: Term<'a>| {
            is_early(
                atom.iteration_factor(lp).map_or(atom, |(position, _)| atom.cofactor(position)),
            )
        };
        let rest = term.filter_addends(|atom, _| !fits(atom));
        let recurrence = term - rest;
        match (rest.is(0), typed.base) {
            _ if recurrence.addends().all(|(atom, _)| atom.iteration_factor(lp).is_none()) => None,
            (true, _) => Some(Kind::Recurrence(lp, self.recurrence_operands(typed, lp)?)),
            (false, None) => Some(self.sum(rest, Some(recurrence))),
            (false, Some(_)) => None,
        }
    }

    fn is_after(&self, leaf: Term<'a>, lp: Loop) -> bool {
        let is_inside = matches!(leaf.op, Op::Value(value) | Op::Frozen(value) if self.loops.defines(self.func, lp, value));
        leaf.is_leaf() && !is_inside && leaf.rank() > self.rank_of(lp)
    }

    fn recurrence_operands(&self, typed: Typed<'a>, lp: Loop) -> Option<Vec<Expr>> {
        let coefficients = self.recurrences().as_polynomial(typed.term, lp)?;
        let steps = coefficients[1..].iter().map(|&step| self.publish(step));
        Some(std::iter::once(self.publish(typed.with(coefficients[0]))).chain(steps).collect())
    }
}
