//! Finds the first iteration in which any condition holds, by handing its tests to the solvers.
//!
//! ```text
//! while (i < n && x != 0) { i += s; x >>= 1; }
//! ```
//!
//! The loop leaves when `i >= n` or `x == 0`. Each test goes to the first of the [`SOLVERS`] that
//! knows its kind of recurrence, and [`junctions`] puts the answers together.

use chrec_ir::Predicate;
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::{Bound, ExitCount, Solution, junctions};
use crate::algebra::{Affine, Term};
use crate::guards::Scope;
use crate::limits::{self, Limit};
use crate::number::{MAX_BITS, Signedness, Unsigned};
use crate::prover::Prover;
use crate::reason::Reason;
use crate::recurrences::{Recurrence, Recurrences};
use crate::translation::{Condition, Junction, Operand, Shape, Test, above_translator};

/// Gives the first iteration in which a test is true, if the test is of its kind.
type Method = for<'a> fn(Solver<'a, '_>, Test<'a>) -> Option<Solution<'a>>;

/// Tried in order, on a test in which only the loop's phis vary. The first that needs no
/// assumption wins.
const SOLVERS: &[Method] = &[
    |solver, test| solver.solve_equality(test),
    |solver, test| solver.solve_inequality(test),
    |solver, test| solver.solve_geometric(test),
    |solver, test| solver.solve_drain(test),
    |solver, test| solver.simulate(test),
    |solver, test| solver.solve_quadratic(test),
    |solver, test| solver.peel(test),
];

/// One condition of one loop, being solved.
#[derive(Clone, Copy)]
pub(super) struct Solver<'a, 'e> {
    pub(super) recurrences: &'e Recurrences<'a, 'e>,
    pub(super) lp: Loop,
    /// What is known whenever the condition is looked at.
    pub(super) scope: Scope<'a>,
    /// Every iteration up to the last branches on the condition. So it is never poison, and the
    /// flags of what it tests have held.
    pub(super) is_branched_on: bool,
    /// The test is as the instructions compute it, with no exit value of an inner loop worked in.
    pub(super) is_verbatim: bool,
    is_peeled: bool,
    /// How many junctions the condition is a part of.
    nesting: u32,
}
above_translator!(Solver, recurrences);

impl<'a, 'e> Solver<'a, 'e> {
    pub(super) fn new(recurrences: &'e Recurrences<'a, 'e>, lp: Loop, scope: Scope<'a>) -> Self {
        Self {
            recurrences,
            lp,
            scope,
            is_branched_on: true,
            is_verbatim: true,
            is_peeled: false,
            nesting: 0,
        }
    }

    /// For a condition that may be poison in iterations that do not need it.
    pub(super) fn speculative(self) -> Self {
        Self { is_branched_on: false, ..self }
    }

    #[inline]
    pub(super) fn prover(self) -> &'e Prover<'a, 'e> {
        &self.recurrences.prover
    }

    pub(super) fn solve(self, condition: Condition<'a>) -> Solution<'a> {
        // Terms have no flags to trust.
        let bare = || Condition::Term(self.condition_term(condition));
        self.solve_shape(self.shape(if self.is_branched_on { condition } else { bare() }))
    }

    pub(super) fn solve_shape(self, shape: Shape<'a>) -> Solution<'a> {
        let deeper = Self { nesting: self.nesting + 1, ..self };
        match shape {
            Shape::Constant(truth) => self.at_once_or_never(self.algebra.truth(truth)).into(),
            Shape::Test(test) => self.solve_test(test),
            Shape::Junction(_) if self.nesting == limits::NESTING => {
                Reason::Limit(Limit::Nesting).into()
            }
            Shape::Junction(junction) if junction.needs_all => deeper.solve_all(&junction),
            Shape::Junction(junction) => deeper.solve_any(&junction),
        }
    }

    fn solve_any(mut self, junction: &Junction<'a>) -> Solution<'a> {
        let mut solutions = SmallVec::<[_; 2]>::new();
        for &part in &junction.parts {
            solutions.push(self.solve(part));
            // A part decides nothing once an earlier one has held.
            if self.is_branched_on && junction.parts.len() <= limits::NESTING as usize {
                self.scope = self.recurrences.guards().supposing(self.scope, part.negated());
            }
        }
        let mut solution = junctions::first_of(&solutions, junction.short_circuits);
        if let Ok(exit) = &mut solution.exit {
            exit.persists &= !self.is_branched_on;
        }
        solution
    }

    fn solve_all(self, junction: &Junction<'a>) -> Solution<'a> {
        if junction.parts.len() > limits::NESTING as usize {
            return Reason::Limit(Limit::Nesting).into();
        }
        let solve_part = |(position, &part): (usize, &Condition<'a>)| {
            let is_junction = matches!(self.shape(part), Shape::Junction(_));
            if !is_junction && (position == 0 || !junction.short_circuits) {
                return self.solve(part);
            }
            let exit = self.frozen(self.speculative().solve(part), &[]).exit;
            exit.map_or_else(Solution::from, Solution::from)
        };
        let solutions = junction.parts.iter().enumerate().map(solve_part);
        solutions.reduce(junctions::both).unwrap_or_else(|| self.solve_shape(Shape::Constant(true)))
    }

    fn solve_test(mut self, original: Test<'a>) -> Solution<'a> {
        let prepared =
            |operand: Operand<'a>| Operand { term: self.prepare(operand.term), ..operand };
        let test = Test { lhs: prepared(original.lhs), rhs: prepared(original.rhs), ..original };
        let sides = [test.lhs.term, test.rhs.term];
        self.is_verbatim = sides == [original.lhs.term, original.rhs.term];
        if sides.iter().all(|&side| self.is_invariant(side)) {
            return self.at_once_or_never(test.to_term()).into();
        }
        let mut solution = match sides.iter().find_map(|&side| self.foreign_leaf(side, self.lp)) {
            None => self.solve_recurrent(test),
            Some(leaf) => {
                self.simulate_reads(test, leaf).unwrap_or_else(|| self.blame_leaf(leaf).into())
            }
        };
        if solution.bound.is_none() {
            solution.bound = self.bound_inequality(test);
        }
        // The test does not need a step in the first iteration, and so its solution must not.
        self.frozen(solution, &sides)
    }

    fn solve_recurrent(self, test: Test<'a>) -> Solution<'a> {
        let mut best = None::<Solution<'a>>;
        for solution in SOLVERS.iter().filter_map(|method| method(self, test)) {
            if solution.exit.is_ok_and(|exit| exit.assuming.is(1)) {
                return solution;
            }
            if best.is_none_or(|best| best.exit.is_err() && solution.exit.is_ok()) {
                best = Some(solution);
            }
        }
        best.unwrap_or_else(|| self.blame_phis(test).into())
    }

    /// The count, such that it is poison only where one of `basis` is.
    pub(super) fn needing_only(
        self,
        exit: ExitCount<'a>,
        basis: &[Term<'a>],
    ) -> Option<ExitCount<'a>> {
        // A term without operators needs all of its leaves, and a plain counter's count has no others.
        let start = |&term: &Term<'a>| {
            let phi = term.sole_addend().and_then(|(leaf, _)| self.own_phi(leaf, self.lp));
            phi.and_then(|phi| self.start_value(phi)).map_or(term, |start| self.term(start))
        };
        if basis.iter().map(start).all(|term| !term.summary.has_operator) {
            return Some(exit);
        }
        self.frozen(exit.into(), basis).exit.ok()
    }

    /// The solution, such that it is poison only where one of `basis` is.
    fn frozen(self, solution: Solution<'a>, basis: &[Term<'a>]) -> Solution<'a> {
        let freeze = |term: Term<'a>| match term.is_manageable() {
            true => self.freeze_beyond(term, basis, self.lp).map_err(Reason::MayBePoison),
            false => Err(Reason::WorkLimit),
        };
        let exit = solution.exit.and_then(|exit| {
            let (count, taken_if) = (freeze(exit.count)?, freeze(exit.taken_if)?);
            Ok(ExitCount { count, taken_if, assuming: freeze(exit.assuming)?, ..exit })
        });
        let bound = solution.bound.and_then(|bound| {
            let count = match solution.exit {
                Ok(own) if own.count == bound.count => exit.ok()?.count,
                _ => freeze(bound.count).ok()?,
            };
            Some(Bound { count, ..bound })
        });
        Solution { exit, bound }
    }

    /// A condition that holds from the start or never.
    pub(super) fn at_once_or_never(self, condition: Term<'a>) -> ExitCount<'a> {
        let exit = ExitCount::new(self.algebra.truth(false)).persisting(true);
        exit.only_if(self.simplified(condition), Reason::InvariantTest)
    }

    /// A test of a wrap-around variable: decides the first iteration apart, and solves what the
    /// test becomes from the second on.
    fn peel(self, test: Test<'a>) -> Option<Solution<'a>> {
        let Self { recurrences, lp, .. } = self;
        let is_late = |&phi: &_| {
            use crate::recurrences::Modular::Masked;
            matches!(
                recurrences.classify(phi, lp),
                Recurrence::WrapAround { .. } | Recurrence::Modular(Masked { .. })
            )
        };
        let has_late_phi = |side: Operand<'a>| self.own_phis(side.term, lp).iter().any(is_late);
        if self.is_peeled || !(has_late_phi(test.lhs) || has_late_phi(test.rhs)) {
            return None;
        }
        let condition = test.to_term();
        let (first, later) =
            (recurrences.at_first(condition, lp)?, recurrences.at_next(condition, lp)?);
        // What this iteration's guards say is not said of the terms of the next.
        let scope = recurrences.throughout(lp);
        let solver = Self { is_peeled: true, scope, ..self.speculative() };
        let exit = solver.solve(Condition::Term(later)).exit.ok()?;
        // `most` bounds the run, and not the expression.
        let bits = match exit.count.bits {
            bits if exit.count.interval(Unsigned).hi < Unsigned.max(bits) => bits,
            bits => (bits + 1).next_power_of_two().max(8),
        };
        if bits > MAX_BITS {
            return None;
        }
        let (first, count) = (self.simplified(first), exit.count.zext(bits).plus(1));
        let peeled = ExitCount {
            taken_if: first.or_else(exit.taken_if),
            assuming: first.or_else(exit.assuming),
            doubt: exit.doubt,
            ..ExitCount::new(first.select(count.like(0), count))
        };
        Some(peeled.at_most(exit.most.value(self.prover()) + 1).into())
    }

    /// The term with what inner loops leave, and what the scope decides, worked in.
    fn prepare(self, term: Term<'a>) -> Term<'a> {
        let Self { recurrences, lp, scope, .. } = self;
        recurrences.choose(recurrences.past_inner_loops(term, lp, scope.block), lp, || scope)
    }

    /// The integer that an operand stands for, as a local term.
    pub(super) fn exact(self, operand: Operand<'a>, sign: Signedness) -> Term<'a> {
        self.prepare(self.lift_operand(operand, sign))
    }

    /// The start and step of the integer that an operand stands for, if that does not wrap.
    pub(super) fn exact_affine(self, operand: Operand<'a>, sign: Signedness) -> Option<Affine<'a>> {
        self.recurrences.affine(self.exact(operand, sign), self.lp)
    }

    /// The start and step of a local term.
    pub(super) fn affine(self, term: Term<'a>) -> Option<Affine<'a>> {
        let Self { recurrences, lp, .. } = self;
        recurrences.affine(term, lp).or_else(|| {
            // A term may step evenly though the phis in it do not.
            let step = Some(recurrences.at_next(term, lp)? - term)
                .filter(|&step| self.is_invariant(step))?;
            Some(Affine { start: recurrences.at_first(term, lp)?, step })
        })
    }

    #[inline]
    pub(super) fn is_invariant(self, term: Term<'a>) -> bool {
        self.recurrences.is_invariant(term, self.lp)
    }

    pub(super) fn simplified(self, term: Term<'a>) -> Term<'a> {
        self.prover().simplify(term, self.scope)
    }

    /// Whether the condition at hand is the only way out, and every iteration that starts tests it
    /// and, if it stays, goes on to the next.
    pub(super) fn decides_alone(self) -> bool {
        let (Self { lp, scope, .. }, func, loops) = (self, self.func, self.loops);
        let invariance = || self.memo.invariance.borrow_mut();
        self.is_branched_on
            && self.nesting == 0
            && loops.exiting_blocks(lp).nth(1).is_none()
            && (loops.latch(lp) == Some(scope.block) || self.runs_through(lp))
            && invariance().sure_to_execute(func, loops, func.terminator(scope.block), lp).is_ok()
    }

    /// The test with an invariant on its right, if it has one.
    #[inline]
    pub(super) fn oriented(self, test: Test<'a>) -> Option<Test<'a>> {
        match self.is_invariant(test.rhs.term) {
            true => Some(test),
            false => self.is_invariant(test.lhs.term).then(|| test.swapped()),
        }
    }
}

/// Whether the predicate holds when its left operand is the greater.
pub(super) fn is_upward(predicate: Predicate) -> bool {
    predicate.holds_for(std::cmp::Ordering::Greater)
}
