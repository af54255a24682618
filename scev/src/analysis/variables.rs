//! What kind of variable a header phi is.
//!
//! With `i += 2; s += i; x *= 3;` in a loop, `i` is affine, `s` is a polynomial and `x` is geometric.
//! The recurrences have found that out; this puts it in public terms.

use chrec_ir::Value;

use super::expr::Session;
use super::{Error, Expr, ScalarEvolution};
use crate::algebra::{Affine, Term};
use crate::number::Signedness;
use crate::recurrences::{Clamped, Geometric, Monotone, Periodic, Recurrence};

/// How a phi in a loop's header changes from one iteration to the next.
///
/// All expressions are invariant in that loop, and are integers of the phi's width: for a pointer,
/// they count bytes. Its start is what it takes on [entry](chrec_loops::LoopForest::start_value).
/// For its value in each iteration, see [`closed_form`](ScalarEvolution::closed_form).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "InductionDescriptor", alias = "induction variable")]
pub enum Variable {
    /// It keeps its start.
    Invariant,
    /// `x += step`: a basic induction variable.
    Affine {
        /// What it gains in each iteration.
        step: Expr,
    },
    /// It gains an affine variable, or another of this kind.
    Polynomial {
        /// The two or more operands of its chain of recurrences that follow the start.
        steps: Vec<Expr>,
    },
    /// `x = ratio * x + offset`, which includes a left shift.
    Geometric {
        /// What it is multiplied by.
        ratio: Expr,
        /// What is then added.
        offset: Expr,
    },
    /// It is divided, is shifted right, or loses its lowest bit.
    Shrinking,
    /// It moves by a stride until it meets a limit, and stays there.
    Clamped {
        /// What it gains, or loses, in each iteration before that.
        stride: Expr,
        /// Where it comes to rest.
        limit: Expr,
    },
    /// A counter that wraps before its type does: by a mask, a remainder or a test.
    Modular,
    /// It runs through a few values, again and again, and may gain an invariant in each round.
    Periodic {
        /// The iterations of one round.
        period: u32,
    },
    /// From the second iteration on it trails another variable, or is affine.
    WrapAround,
    /// It adds up some other function of the loop's variables.
    Sum,
    /// It is any other function of the loop's variables.
    Irregular,
    /// It moves one way without wrapping, by amounts that depend on memory or on the path taken.
    Monotone {
        /// The reading under which that holds.
        sign: Signedness,
        /// It never falls. Otherwise it never rises.
        rises: bool,
        /// It moves in every iteration.
        is_strict: bool,
    },
    /// None of these is known of it.
    Unknown,
}

impl ScalarEvolution<'_> {
    /// What kind of variable a phi in a loop's header is.
    ///
    /// ```
    /// # mod chrec { pub extern crate chrec_scev as scev; pub use chrec_llvm as llvm; }
    /// use chrec::scev::{ScalarEvolution, Variable};
    ///
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// // for (i = 0; i != 2 * n; i += 2)
    /// let scev = ScalarEvolution::new(&func);
    /// let Variable::Affine { step } = scev.classify(func.value_named("i").unwrap())? else {
    ///     panic!("no induction variable");
    /// };
    /// assert_eq!(scev.show(step).to_string(), "2");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] for any other value.
    pub fn classify(&self, phi: Value) -> Result<Variable, Error> {
        self.check_value(phi)?;
        let lp = self.loops().loop_of_phi(self.func(), phi).ok_or(Error::Mismatch)?;
        Ok(self.with(|session| session.variable(phi, session.recurrences().classify(phi, lp))))
    }
}

impl<'a> Session<'a, '_> {
    fn variable(&self, phi: Value, recurrence: &Recurrence<'a>) -> Variable {
        let publish = |term: Term<'a>| self.publish(term);
        match *recurrence {
            Recurrence::Affine(Affine { step, .. }) if step.is(0) => Variable::Invariant,
            Recurrence::Affine(Affine { step, .. }) => Variable::Affine { step: publish(step) },
            Recurrence::Polynomial(operands) => {
                Variable::Polynomial { steps: operands[1..].iter().copied().map(publish).collect() }
            }
            Recurrence::Geometric(Geometric { ratio, offset }) => {
                Variable::Geometric { ratio: publish(ratio), offset: publish(offset) }
            }
            Recurrence::Shrinking(_) => Variable::Shrinking,
            Recurrence::Clamped(Clamped { direction, distance, stride }) => {
                let start = self.term(self.start_value(phi).expect("a clamped phi has a start"));
                let limit = publish(start.plus_multiple(distance, direction));
                Variable::Clamped { stride: publish(stride), limit }
            }
            Recurrence::Modular(_) => Variable::Modular,
            Recurrence::Periodic(Periodic { firsts, .. }) => {
                Variable::Periodic { period: firsts.len() as u32 }
            }
            Recurrence::WrapAround { .. } => Variable::WrapAround,
            Recurrence::Sum { .. } => Variable::Sum,
            Recurrence::Irregular { .. } => Variable::Irregular,
            Recurrence::Monotone(Monotone { sign, gain }) => Variable::Monotone {
                sign,
                rises: gain.lo >= 0,
                is_strict: gain.lo > 0 || gain.hi < 0,
            },
            Recurrence::Unknown(_) => Variable::Unknown,
        }
    }
}
