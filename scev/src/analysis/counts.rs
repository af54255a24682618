//! The counts of loops and of their exits.
//!
//! `for (i = 0; i != n; i++) if (a[i] == 0) break;` has an exit whose count is `n`, and one that has
//! none. So the loop has no exact count, and `n` is its bound.

use chrec_ir::Block;
use chrec_loops::Loop;

use super::expr::Session;
use super::{Error, Expr, ScalarEvolution};
use crate::algebra::Term;
use crate::counts::Bound;
use crate::guards::Scope;
use crate::limits;
use crate::number::{Unsigned, Z, pow2};
use crate::reason::Reason;
use crate::translation::Condition;

/// How many back edges a loop takes, as an unsigned number.
///
/// The unit is back edges, one less than the number of trips, which could overflow the type. A trip
/// is a run of the header, so a loop that tests at its top makes one more trip than its body runs.
///
/// A count or bound `N` says that no run free of undefined behaviour takes more than `N`; an exact
/// one, also that a run which leaves by an exit edge took `N`. Termination is never assumed.
///
/// The expressions are in terms of values from before the loop, the phis of outer loops among them.
/// [`ScalarEvolution::at_scope`] sees through those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// The exact count, or why there is none.
    #[doc(alias = "getBackedgeTakenCount", alias = "getExitCount")]
    pub exact: Result<Expr, Reason>,
    /// A bound: the exact count, if there is one. If not, it may be poison in a run that leaves in
    /// the first iteration, before the test that gives the bound. What is [known](ScalarEvolution::is_known)
    /// of it need not hold in such a run.
    #[doc(alias = "getSymbolicMaxBackedgeTakenCount")]
    pub symbolic_max: Option<Expr>,
    /// A constant bound. It bounds the run, and not the value of the exact count, which may be
    /// anything in a run that ends in some other way before it needs a step.
    #[doc(alias = "getConstantMaxBackedgeTakenCount")]
    pub constant_max: Option<u128>,
    /// A count that is exact under an assumption, where none is without.
    #[doc(alias = "getPredicatedBackedgeTakenCount")]
    pub predicated: Option<Predicated>,
}

impl Count {
    const FOREIGN: Self = Self {
        exact: Err(Reason::Foreign),
        symbolic_max: None,
        constant_max: None,
        predicated: None,
    };
}

/// A count that holds only if something does not wrap, or divides evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Predicated {
    /// The exact count, if the assumption is true.
    pub count: Expr,
    /// An `i1` that is invariant in the loop. Expand it to test for it at run time.
    pub assumption: Expr,
}

impl ScalarEvolution<'_> {
    /// How many back edges the loop takes. For a loop of another forest, the reason is
    /// [`Reason::Foreign`].
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// // for (i = 0; i != 2 * n; i += 2), entered if 0 < n < 100
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let count = scev.count(scev.loops().loops().next().unwrap());
    /// assert_eq!(scev.show(count.exact?).to_string(), "(%n - 1)");
    /// assert_eq!(count.constant_max, Some(98));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// It works out every part. If you need one, [`exact_count`](Self::exact_count),
    /// [`symbolic_max`](Self::symbolic_max) and [`constant_max`](Self::constant_max) cost less.
    pub fn count(&self, lp: Loop) -> Count {
        if !self.loops().has_loop(lp) {
            return Count::FOREIGN;
        }
        self.with(|session| {
            session.complete(lp, session.exact_of_loop(lp), session.counts().bound(lp))
        })
    }

    /// [`Count::exact`] alone. It looks at no exit after the first that has no count, and at no bound.
    #[doc(alias = "getBackedgeTakenCount")]
    pub fn exact_count(&self, lp: Loop) -> Result<Expr, Reason> {
        self.check_loop(lp).or(Err(Reason::Foreign))?;
        self.with(|session| session.exact_of_loop(lp).count.map(|count| session.publish(count)))
    }

    /// [`Count::symbolic_max`] alone.
    pub fn symbolic_max(&self, lp: Loop) -> Option<Expr> {
        self.check_loop(lp).ok()?;
        self.with(|session| {
            let max = session.exact_of_loop(lp).count.ok();
            Some(session.publish(max.or_else(|| Some(session.counts().bound(lp)?.count))?))
        })
    }

    /// [`Count::constant_max`] alone.
    pub fn constant_max(&self, lp: Loop) -> Option<u128> {
        self.count(lp).constant_max
    }

    /// How many back edges the loop takes before it leaves from `exiting`, supposing that it leaves
    /// from nowhere else first. An exit that is never taken gives [`Reason::NeverExits`]; a block
    /// that has no exit gives `None`.
    pub fn exit_count(&self, lp: Loop, exiting: Block) -> Option<Count> {
        if self.check_loop(lp).and(self.check_block(exiting)).is_err() {
            return Some(Count::FOREIGN);
        }
        self.with(|session| {
            let (exact, bound) = session.of_exit(lp, exiting)?;
            Some(session.complete(lp, exact, bound()))
        })
    }

    /// The exact part of [`exit_count`](Self::exit_count) alone.
    #[doc(alias = "getExitCount")]
    pub fn exact_exit_count(&self, lp: Loop, exiting: Block) -> Option<Result<Expr, Reason>> {
        if self.check_loop(lp).and(self.check_block(exiting)).is_err() {
            return Some(Err(Reason::Foreign));
        }
        self.with(|session| {
            Some(session.of_exit(lp, exiting)?.0.count.map(|count| session.publish(count)))
        })
    }

    /// A number that divides the number of trips, which is one more than the exact count; 1 if
    /// nothing is known.
    #[doc(alias = "getSmallConstantTripMultiple")]
    pub fn trip_multiple(&self, lp: Loop) -> Result<u64, Error> {
        self.check_loop(lp)?;
        Ok(self.with(|session| {
            let counts = session.counts();
            let Ok(count) = counts.exact(lp) else { return 1 };
            let (trips, prover, scope) = (count.plus(1), counts.prover(), session.in_header(lp));
            let divisor = trips.as_unsigned().unwrap_or_else(|| prover.known_divisor(trips, scope));
            // If the trips may number 2^n, their sum has wrapped, and only powers of two are left.
            let may_wrap = divisor.log2().is_none_or(|bits| bits > count.bits)
                && !prover.is_at_least(trips.lift(Unsigned), 1, scope);
            let divisor =
                if may_wrap { pow2(divisor.trailing_zeros().min(count.bits)) } else { divisor };
            let whole = divisor.to_u128().and_then(|divisor| u64::try_from(divisor).ok());
            whole.unwrap_or(1 << divisor.trailing_zeros().min(63))
        }))
    }
}

/// An exact count; or why there is none, and what it would be under an assumption.
#[derive(Clone, Copy)]
struct Exact<'a> {
    count: Result<Term<'a>, Reason>,
    predicated: Option<(Term<'a>, Term<'a>)>,
}

impl<'a> Session<'a, '_> {
    fn in_header(&self, lp: Loop) -> Scope<'a> {
        self.guards().at_start(self.loops.header(lp))
    }

    fn exact_of_loop(&self, lp: Loop) -> Exact<'a> {
        let forms = self.exit_values().forms;
        self.settled(lp, forms.exact_count(lp), || forms.counts.predicated(lp))
    }

    /// The exact count of an exit, and how to find its bound.
    fn of_exit(
        &self,
        lp: Loop,
        exiting: Block,
    ) -> Option<(Exact<'a>, impl FnOnce() -> Option<Bound<'a>>)> {
        let solution = self.counts().solution(lp, exiting)?;
        // What shows that the loop is left shows it of its only exit.
        let is_all = self.loops.exiting_blocks(lp).nth(1).is_none()
            && !solution.exit.is_ok_and(|exit| exit.is_never());
        let exact = match solution.exit {
            _ if is_all => self.exact_of_loop(lp),
            Ok(exit) if exit.is_certain() => Exact { count: Ok(exit.count), predicated: None },
            Ok(exit) => self.settled(lp, Err(exit.reason()), || exit.predicated()),
            Err(reason) => Exact { count: Err(reason), predicated: None },
        };
        Some((exact, move || if is_all { self.counts().bound(lp) } else { solution.bound }))
    }

    /// A count is found without those of other loops, which may now prove its assumption.
    fn settled(
        &self,
        lp: Loop,
        count: Result<Term<'a>, Reason>,
        predicated: impl FnOnce() -> Option<(Term<'a>, Term<'a>)>,
    ) -> Exact<'a> {
        match count.is_err().then(predicated).flatten() {
            Some((count, assumption))
                if assumption.summary.has_header_phi
                    && self
                        .prover(limits::QUICK)
                        .holds(Condition::Term(assumption), self.in_header(lp)) =>
            {
                Exact { count: Ok(count), predicated: None }
            }
            predicated => Exact { count, predicated },
        }
    }

    fn complete(&self, lp: Loop, exact: Exact<'a>, bound: Option<Bound<'a>>) -> Count {
        let max = exact.count.ok().or(bound.map(|bound| bound.count));
        let most = bound.map(|bound| bound.most.value(self.counts().prover()));
        let most = max.map(|max| self.constant_bound(lp, max, most.unwrap_or(Z::INFINITY)));
        let publish = |count: Term<'a>| {
            self.publish(if most == Some(Z::ZERO) { count.like(0) } else { count })
        };
        Count {
            exact: exact.count.map(publish),
            symbolic_max: max.map(publish),
            constant_max: most.and_then(Z::to_u128),
            predicated: exact.predicated.map(|(count, assumption)| Predicated {
                count: self.publish(count),
                assumption: self.publish(assumption),
            }),
        }
    }

    /// A bound that depends on the phi of a shorter loop may gain from that loop's count.
    fn constant_bound(&self, lp: Loop, max: Term<'a>, most: Z) -> Z {
        let most = most.min(max.interval(Unsigned).hi);
        let is_shorter =
            |other| self.counts().constant_bound(other).is_some_and(|other| other < most);
        if !max.summary.has_header_phi
            || !max.is_modest()
            || self.latest_loop(max, is_shorter).is_none()
        {
            return most;
        }
        self.prover(limits::QUICK)
            .upper_bound(max.lift(Unsigned), self.in_header(lp))
            .clamp(Z::ZERO, most)
    }
}
