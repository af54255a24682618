//! Counts as a person would write them: in ordinary arithmetic, which does not wrap.

mod derivation;
mod print;

use std::collections::VecDeque;

use chrec_ir::Opcode;
use chrec_loops::Loop;

use self::derivation::Derivation;
use super::expr::Session;
use super::{Error, Expr, Operator, ScalarEvolution};
use crate::algebra::Term;
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned};

/// Arithmetic on integers of any size. Nothing in it wraps but [`Wrap`](Self::Wrap).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Formula {
    /// A number that is not negative.
    Constant(u128),
    /// The number that the bits of an expression stand for. That is a leaf, unless the expression is
    /// very large or has a recurrence in it.
    Read(Expr, Signedness),
    /// The sum of the first list, less the sum of the second.
    Sum(Vec<Formula>, Vec<Formula>),
    /// The product of two or more factors.
    Product(Vec<Formula>),
    /// The number of this width that has the same low bits.
    Wrap(Signedness, u32, Box<Formula>),
    /// A quotient of numbers that are not negative, rounded up. A divisor of zero counts as one.
    DivideUp(Box<[Formula; 2]>),
    /// An operation on numbers, so that its signedness means nothing. Only the counts of leading and
    /// trailing zeros, the geometric sum and the inverse depend on the width.
    Apply(Operator, u32, Vec<Formula>),
}

impl Formula {
    /// The formulas directly below.
    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let lists: [&[Self]; 2] = match self {
            Self::Constant(_) | Self::Read(..) => [&[], &[]],
            Self::Sum(added, subtracted) => [added, subtracted],
            Self::Product(operands) | Self::Apply(_, _, operands) => [operands, &[]],
            Self::Wrap(_, _, operand) => [std::slice::from_ref(operand), &[]],
            Self::DivideUp(operands) => [&operands[..], &[]],
        };
        lists.into_iter().flatten()
    }
}

impl ScalarEvolution<'_> {
    /// A count, a bound or an assumption of a loop, as a person would write it.
    ///
    /// The formula equals the expression, read as unsigned, in each run of the loop that gets as far
    /// as its first exit test, unless a leaf that it needs is poison. It is simplified under the guards that
    /// lead to the loop, and has a conversion only where one may change a number.
    ///
    /// `declared` tells how the source reads a leaf. Where it does not know, the formula reads that
    /// leaf as its first use does.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// let func = chrec::llvm::parse_function(
    ///     "define void @f(i32 %n) {
    ///      entry:
    ///        %any = icmp sgt i32 %n, 0
    ///        %wide = zext i32 %n to i64
    ///        br i1 %any, label %loop, label %exit
    ///      loop:
    ///        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
    ///        %next = add i64 %i, 1
    ///        %more = icmp ne i64 %next, %wide
    ///        br i1 %more, label %loop, label %exit
    ///      exit:
    ///        ret void
    ///      }",
    /// )?;
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let lp = scev.loops().loops().next().unwrap();
    /// let count = scev.exact_count(lp)?;
    /// assert_eq!(scev.show(count).to_string(), "((zext i32 %n to i64) - 1)");
    /// let formula = scev.formula(count, lp, |_| None)?;
    /// assert_eq!(scev.show_formula(&formula, &func).to_string(), "%n - 1");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn formula(
        &self,
        expr: Expr,
        lp: Loop,
        declared: impl Fn(Expr) -> Option<Signedness>,
    ) -> Result<Formula, Error> {
        self.check_loop(lp)?;
        self.with(|session| {
            let term = session.read_int(expr)?;
            let is_suitable = term.fits(limits::FORMULA_TERM) && !term.summary.has_iteration;
            let derive = || {
                let scope = session.guards().at_start(session.loops.header(lp));
                Derivation::run(session, term, scope, &session.limits_of_first_test(lp), &declared)
            };
            Ok(is_suitable.then(derive).flatten().unwrap_or(Formula::Read(expr, Unsigned)))
        })
    }
}

impl<'a> Session<'a, '_> {
    /// Exact terms that are not negative, by the flags of what a loop's first exit test is computed from.
    ///
    /// The count of `for (i = 0; i < n - 1; i++)` has forgotten that `n - 1` does not wrap. But a run
    /// that branches on a poison limit is undefined, so in all others the limit's lift fits its type.
    fn limits_of_first_test(&self, lp: Loop) -> Vec<Term<'a>> {
        let (func, loops, mut facts) = (self.func, self.loops, Vec::new());
        if loops.exit_edges(lp).len() > limits::FORMULA_EXITS {
            return facts;
        }
        let first = loops.exiting_blocks(lp).fold(loops.common_latch_dominator(lp), |a, b| {
            loops.dominators().common_dominator(a, b)
        });
        let branch = func.terminator(first);
        if func.opcode(branch) != Opcode::Branch {
            return facts;
        }
        let mut pending = VecDeque::from([func.operands(branch)[0]]);
        for _ in 0..limits::FORMULA_SOURCES {
            let Some(value) = pending.pop_front() else { break };
            // Each of these is poison if an operand is.
            let Some((
                Opcode::Compare(_) | Opcode::Binary(_) | Opcode::Cast(_) | Opcode::PtrAdd,
                all,
            )) = func.operation(value)
            else {
                continue;
            };
            pending.extend(all.iter().filter(|&&operand| func.def_inst(operand).is_some()));
            let Some(bits) = self.width(value) else { continue };
            for sign in [Signed, Unsigned] {
                let exact = self.lifted(value, sign);
                if self.is_invariant(exact, lp) {
                    facts.extend([exact.plus(-sign.min(bits)), (-exact).plus(sign.max(bits))]);
                }
            }
        }
        facts.retain(|fact| fact.range.lo < 0);
        facts
    }
}
