//! The counts of loops and of their exits.

use chrec_ir::Block;
use chrec_loops::Loop;

use super::expr::Session;
use super::{Error, Expr, ScalarEvolution};
use crate::algebra::Term;
use crate::engine::condition::Condition;
use crate::engine::count::Reason;
use crate::engine::facts::Reach;
use crate::number::{Unsigned, Z, log2, pow2};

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
    pub fn count(&self, lp: Loop) -> Count {
        if !self.loops.has_loop(lp) {
            return Count::FOREIGN;
        }
        self.with(|session| {
            let count = session.loop_count(lp);
            session.sharpened(lp, count.exact, count.max, count.constant_max, count.predicated)
        })
    }

    /// How many back edges the loop takes before it leaves from `exiting`, supposing that it leaves
    /// from nowhere else first. An exit that is never taken gives [`Reason::NeverExits`]; a block
    /// that has no exit gives `None`.
    pub fn exit_count(&self, lp: Loop, exiting: Block) -> Option<Count> {
        if self.check_loop(lp).and(self.check_block(exiting)).is_err() {
            return Some(Count::FOREIGN);
        }
        self.with(|session| {
            let solution = session.exit_solution(lp, exiting)?;
            let exact = match solution.hit {
                Ok(hit) if hit.is_never() => Err(hit.reason()),
                // What shows that the loop is left shows it of its only exit.
                _ if self.loops.exiting_blocks(lp).nth(1).is_none() => return Some(self.count(lp)),
                hit => {
                    hit.and_then(
                        |hit| if hit.is_certain() { Ok(hit.count) } else { Err(hit.reason()) },
                    )
                }
            };
            let predicated = solution.hit.ok().filter(|hit| exact.is_err() && !hit.taken_if.is(0));
            let predicated = predicated.map(|hit| (hit.count, hit.assuming.and_then(hit.taken_if)));
            Some(session.sharpened(
                lp,
                exact,
                solution.bound.map(|bound| bound.count),
                solution.bound.map(|bound| bound.most),
                predicated,
            ))
        })
    }

    /// A number that divides the number of trips, which is one more than the exact count; 1 if
    /// nothing is known.
    #[doc(alias = "getSmallConstantTripMultiple")]
    pub fn trip_multiple(&self, lp: Loop) -> Result<u64, Error> {
        self.check_loop(lp)?;
        Ok(self.with(|session| {
            let Ok(count) = session.loop_count(lp).exact else { return 1 };
            let scope = session.at_start(self.loops.header(lp));
            let (trips, full) = (count.plus(1), pow2(count.bits));
            let divisor =
                trips.as_unsigned().unwrap_or_else(|| session.known_divisor(trips, scope));
            // If the trips may number 2^n, their sum has wrapped, and only powers of two are left.
            let may_wrap = log2(divisor).is_none_or(|bits| bits > count.bits)
                && !session.is_at_least(trips.lift(Unsigned), 1, scope);
            let divisor = if may_wrap {
                pow2(divisor.trailing_zeros().min(full.trailing_zeros()))
            } else {
                divisor
            };
            u64::try_from(divisor).unwrap_or(1 << divisor.trailing_zeros().min(63))
        }))
    }
}

impl<'a> Session<'a, '_> {
    /// Whether a bound depends on the phi of a loop that is known to be short.
    fn may_gain_from_counts(&self, max: Term<'a>, most: Option<Z>) -> bool {
        let is_shorter = |lp| {
            self.loop_count(lp)
                .constant_max
                .is_some_and(|other| most.is_none_or(|most| other < most))
        };
        max.summary.has_header_phi && max.is_modest() && self.latest_loop(max, is_shorter).is_some()
    }

    /// Counts are found without those of other loops, which may now settle more.
    fn sharpened(
        &self,
        lp: Loop,
        exact: Result<Term<'a>, Reason>,
        max: Option<Term<'a>>,
        most: Option<Z>,
        predicated: Option<(Term<'a>, Term<'a>)>,
    ) -> Count {
        let scope = || self.at_start(self.loops.header(lp)).with_reach(Reach::Counted);
        let is_proved = |&(_, assumption): &(Term<'a>, Term<'a>)| {
            assumption.summary.has_header_phi && self.holds(Condition::Term(assumption), scope())
        };
        let exact = exact
            .or_else(|reason| predicated.filter(is_proved).map(|(count, _)| count).ok_or(reason));
        let max = exact.ok().or(max);
        let own_most = max.map(|max| match self.may_gain_from_counts(max, most) {
            true => self
                .upper_bound(max.lift(Unsigned), scope())
                .clamp(Z::ZERO, max.interval(Unsigned).hi),
            false => max.interval(Unsigned).hi,
        });
        let most = most.into_iter().chain(own_most).min();
        let publish = |count: Term<'a>| {
            self.publish(if most == Some(Z::ZERO) { count.like(0) } else { count })
        };
        Count {
            exact: exact.map(publish),
            symbolic_max: max.map(publish),
            constant_max: most.and_then(|most| most.try_into().ok()),
            predicated: predicated.filter(|_| exact.is_err()).map(|(count, assumption)| {
                Predicated { count: self.publish(count), assumption: self.publish(assumption) }
            }),
        }
    }
}
