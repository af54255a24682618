//! Finds the first iteration in which a condition holds, by handing its tests to the solvers.

use chrec_ir::{Opcode, Predicate, Value};
use chrec_loops::{Loop, Obstacle};
use smallvec::SmallVec;

use super::{Bound, Hit, Reason, Solution, junctions};
use crate::algebra::{Affine, Op, Term};
use crate::engine::Engine;
use crate::engine::condition::{Condition, Junction, MAX_NESTING, Operand, Shape, Test};
use crate::engine::facts::Scope;
use crate::number::{MAX_BITS, Signedness, Unsigned};

#[derive(Clone, Copy)]
pub(super) struct Solver<'a, 'e> {
    pub(super) engine: Engine<'a, 'e>,
    pub(super) lp: Loop,
    /// What is known whenever the condition is looked at.
    pub(super) scope: Scope<'a>,
    /// Every iteration up to the last branches on the condition, so it is never poison.
    pub(super) is_trusted: bool,
    /// The test is as the instructions compute it, with no exit value of an inner loop worked in.
    pub(super) is_verbatim: bool,
    nesting: u32,
    may_peel: bool,
}

impl<'a, 'e> Solver<'a, 'e> {
    pub(super) fn new(engine: Engine<'a, 'e>, lp: Loop, scope: Scope<'a>) -> Self {
        Self {
            engine,
            lp,
            scope,
            is_trusted: true,
            is_verbatim: true,
            nesting: MAX_NESTING,
            may_peel: true,
        }
    }

    /// For a condition that may be poison in iterations that do not need it.
    pub(super) fn wary(self) -> Self {
        Self { is_trusted: false, ..self }
    }

    pub(super) fn solve(self, condition: Condition<'a>) -> Solution<'a> {
        // Terms have no flags to trust.
        let condition = if self.is_trusted {
            condition
        } else {
            Condition::Term(self.engine.condition_term(condition))
        };
        self.solve_shape(self.engine.shape(condition))
    }

    pub(super) fn solve_shape(self, shape: Shape<'a>) -> Solution<'a> {
        match shape {
            Shape::Constant(truth) => self.invariant(self.engine.algebra.truth(truth)).into(),
            Shape::Test(test) => self.solve_test(test),
            Shape::Junction(_) if self.nesting == 0 => Reason::WorkLimit.into(),
            Shape::Junction(junction) if junction.needs_all => {
                Self { nesting: self.nesting - 1, ..self }.solve_all(&junction)
            }
            Shape::Junction(junction) => {
                Self { nesting: self.nesting - 1, ..self }.solve_any(&junction)
            }
        }
    }

    fn solve_any(mut self, junction: &Junction<'a>) -> Solution<'a> {
        let mut solutions = SmallVec::<[_; 2]>::new();
        for &part in &junction.parts {
            solutions.push(self.solve(part));
            // A part decides nothing once an earlier one has held.
            if self.is_trusted && junction.parts.len() <= MAX_NESTING as usize {
                self.scope = self.engine.supposing(self.scope, part.negated());
            }
        }
        let mut solution = junctions::first_of(&solutions, junction.short_circuits);
        solution.hit = solution.hit.map(|hit| hit.persisting(hit.persists && !self.is_trusted));
        solution
    }

    fn solve_all(self, junction: &Junction<'a>) -> Solution<'a> {
        if junction.parts.len() > MAX_NESTING as usize {
            return Reason::Coincidence.into();
        }
        let solve_part = |(position, &part): (usize, &Condition<'a>)| {
            let is_junction = matches!(self.engine.shape(part), Shape::Junction(_));
            if !is_junction && (position == 0 || !junction.short_circuits) {
                return self.solve(part);
            }
            let hit = self.frozen(self.wary().solve(part), &[]).hit;
            hit.map_or_else(Solution::from, Solution::from)
        };
        let solutions = junction.parts.iter().enumerate().map(solve_part);
        solutions.reduce(junctions::both).unwrap_or_else(|| self.solve_shape(Shape::Constant(true)))
    }

    fn solve_test(mut self, original: Test<'a>) -> Solution<'a> {
        let (engine, lp) = (self.engine, self.lp);
        let test =
            Test { lhs: self.prepared(original.lhs), rhs: self.prepared(original.rhs), ..original };
        let sides = [test.lhs.term, test.rhs.term];
        self.is_verbatim = sides == [original.lhs.term, original.rhs.term];
        if sides.iter().all(|&side| engine.is_invariant(side, lp)) {
            return self.invariant(test.to_term()).into();
        }
        let solution = match sides.iter().find_map(|&side| engine.foreign_leaf(side, lp)) {
            None => self.solve_recurrent(test),
            Some(leaf)
                if engine.may_read_table(leaf)
                    && let Some(solution) = self.evaluate(test) =>
            {
                solution
            }
            Some(leaf) => self.blame_leaf(leaf).into(),
        };
        let solution = match solution.bound {
            None => solution.or_bounded_by(self.bound_inequality(test)),
            Some(_) => solution,
        };
        // The test does not need a step in the first iteration, and so its solution must not.
        let solution = self.frozen(solution, &sides);
        let is_manageable = |hit: &Hit<'a>| {
            hit.count.is_manageable()
                && hit.taken_if.is_manageable()
                && hit.assuming.is_manageable()
        };
        Solution {
            hit: solution
                .hit
                .and_then(|hit| Some(hit).filter(is_manageable).ok_or(Reason::WorkLimit)),
            bound: solution.bound.filter(|bound| bound.count.is_manageable()),
        }
    }

    /// The solution, such that it is poison only where one of `basis` is.
    fn frozen(self, solution: Solution<'a>, basis: &[Term<'a>]) -> Solution<'a> {
        let freeze =
            |term| self.engine.freeze_beyond(term, basis, self.lp).map_err(Reason::MayBePoison);
        let hit = solution.hit.and_then(|hit| hit.try_map(freeze));
        let bound = solution.bound.and_then(|bound| {
            let count = match solution.hit {
                Ok(own) if own.count == bound.count => hit.ok()?.count,
                _ => freeze(bound.count).ok()?,
            };
            Some(Bound { count, ..bound })
        });
        Solution { hit, bound }
    }

    /// Solves a test in which only the loop's phis vary. The first certain answer wins.
    fn solve_recurrent(self, test: Test<'a>) -> Solution<'a> {
        let solvers: [fn(Self, Test<'a>) -> Option<Solution<'a>>; 7] = [
            Self::solve_equality,
            Self::solve_inequality,
            Self::solve_shift,
            Self::solve_drain,
            Self::evaluate,
            Self::solve_quadratic,
            Self::peel,
        ];
        let mut best = None::<Solution<'a>>;
        for solution in solvers.into_iter().filter_map(|solver| solver(self, test)) {
            if solution.hit.is_ok_and(|hit| hit.assuming.is(1)) {
                return solution;
            }
            best = Some(
                best.filter(|best| best.hit.is_ok() || solution.hit.is_err()).unwrap_or(solution),
            );
        }
        best.unwrap_or_else(|| self.blame_phis(test).into())
    }

    /// A condition that holds from the start or never.
    pub(super) fn invariant(self, condition: Term<'a>) -> Hit<'a> {
        let hit = Hit::new(self.engine.algebra.truth(false)).persisting(true);
        hit.only_if(self.simplified(condition), Reason::InvariantTest)
    }

    /// Decides the first iteration apart, and solves what the test becomes from the second on.
    fn peel(self, test: Test<'a>) -> Option<Solution<'a>> {
        let (engine, condition) = (self.engine, self.may_peel.then(|| test.to_term())?);
        let is_first = &mut |term: Term<'a>| {
            term.operands_of(Op::Compare(Predicate::Eq))
                .is_some_and(|[k, zero]| matches!(k.op, Op::Iteration(..)) && zero.is(0))
        };
        engine.evolve(condition, self.lp).find(&|term| term.summary.has_iteration, is_first)?;
        let (first, later) =
            (engine.at_first(condition, self.lp)?, engine.at_next(condition, self.lp)?);
        // What this iteration's guards say is not said of the terms of the next.
        let solver = Self {
            may_peel: false,
            scope: engine.at_start(engine.loops.header(self.lp)),
            ..self.wary()
        };
        let hit = solver.solve(Condition::Term(later)).hit.ok()?;
        // `most` bounds the run, and not the expression.
        let bits = if hit.count.interval(Unsigned).hi < Unsigned.max(hit.count.bits) {
            hit.count.bits
        } else {
            (hit.count.bits + 1).next_power_of_two().max(8)
        };
        let first = (bits <= MAX_BITS).then(|| self.simplified(first))?;
        let count = hit.count.zext(bits).plus(1);
        let peeled = Hit {
            count: first.select(count.like(0), count),
            taken_if: first.or_else(hit.taken_if),
            assuming: first.or_else(hit.assuming),
            ..hit
        };
        Some(Hit { most: hit.most + 1, persists: false, ..peeled }.into())
    }

    /// The operand with what inner loops leave, and what the scope decides, worked in.
    fn prepared(self, operand: Operand<'a>) -> Operand<'a> {
        Operand { term: self.prepare(operand.term), ..operand }
    }

    fn prepare(self, term: Term<'a>) -> Term<'a> {
        let (engine, lp) = (self.engine, self.lp);
        engine.choose(engine.past_inner_loops(term, lp, self.scope.block), lp, || self.scope)
    }

    /// The integer that an operand stands for, as a local term.
    pub(super) fn lifted(self, operand: Operand<'a>, sign: Signedness) -> Term<'a> {
        self.prepare(self.engine.lift_operand(operand, sign))
    }

    /// The start and step of a local term.
    pub(super) fn affine(self, term: Term<'a>) -> Option<Affine<'a>> {
        let (engine, lp) = (self.engine, self.lp);
        engine.as_affine(engine.evolve(term, lp), lp).or_else(|| {
            // A term may step evenly though the phis in it do not.
            let step = Some(engine.at_next(term, lp)? - term)
                .filter(|&step| engine.is_invariant(step, lp))?;
            Some(Affine { start: engine.at_first(term, lp)?, step })
        })
    }

    pub(super) fn is_invariant(self, term: Term<'a>) -> bool {
        self.engine.is_invariant(term, self.lp)
    }

    pub(super) fn simplified(self, term: Term<'a>) -> Term<'a> {
        self.engine.simplify(term, self.scope)
    }

    /// Whether the condition at hand is the only way out, and every iteration that starts tests it
    /// and, if it stays, goes on to the next.
    pub(super) fn decides_alone(self) -> bool {
        let Engine { func, loops, cache } = self.engine;
        let branch = func.terminator(self.scope.block);
        self.is_trusted
            && self.nesting == MAX_NESTING
            && loops.exiting_blocks(self.lp).nth(1).is_none()
            && (loops.latch(self.lp) == Some(self.scope.block) || self.engine.runs_through(self.lp))
            && cache.invariance.borrow_mut().sure_to_execute(func, loops, branch, self.lp).is_ok()
    }

    /// The test with an invariant on its right, if it has one.
    pub(super) fn oriented(self, test: Test<'a>) -> Option<Test<'a>> {
        [test, test.swapped()].into_iter().find(|test| self.is_invariant(test.rhs.term))
    }

    /// A phi of the loop that a test which varies with them depends on.
    pub(super) fn counter(self, test: Test<'a>) -> Option<Value> {
        [test.lhs, test.rhs]
            .iter()
            .find_map(|side| self.engine.own_phis(side.term, self.lp).last().copied())
    }

    pub(super) fn blame(self, test: Test<'a>, reason: impl FnOnce(Value) -> Reason) -> Reason {
        self.counter(test).map_or(Reason::InvariantTest, reason)
    }

    fn blame_phis(self, test: Test<'a>) -> Reason {
        let (engine, lp) = (self.engine, self.lp);
        let unsolved = [test.lhs, test.rhs]
            .iter()
            .find_map(|side| engine.own_phis(engine.evolve(side.term, lp), lp).last().copied());
        unsolved.map_or_else(|| self.blame(test, Reason::UnsolvedTest), Reason::UnknownRecurrence)
    }

    fn blame_leaf(self, leaf: Term<'a>) -> Reason {
        let (Op::Value(value) | Op::Frozen(value)) = leaf.op else { return Reason::WorkLimit };
        let Engine { func, loops, cache } = self.engine;
        if self.engine.phi_block(value).is_some() {
            return Reason::UnknownRecurrence(value);
        }
        let is_tracked = |&operand: &Value| self.engine.width(operand).is_some();
        match func.operation(value) {
            Some((Opcode::Compare(_), [a, _])) if func.ty(*a).is_int() && !is_tracked(a) => {
                return Reason::TooWide(value);
            }
            // Arithmetic is a leaf only if its term was too large.
            Some((
                Opcode::Binary(_) | Opcode::Compare(_) | Opcode::Select | Opcode::PtrAdd,
                all,
            )) if all.iter().all(is_tracked) => return Reason::WorkLimit,
            _ => {}
        }
        match cache.invariance.borrow_mut().invariant(func, loops, value, self.lp) {
            Err(Obstacle::Recurrence(phi))
                if func
                    .def_inst(value)
                    .is_some_and(|inst| !func.effects(inst).reads.is_empty()) =>
            {
                Reason::ReadsMoving { read: value, phi }
            }
            Err(obstacle) => Reason::Varies(obstacle),
            Ok(()) => Reason::WorkLimit,
        }
    }
}

/// Whether the predicate holds when its left operand is the greater.
pub(super) fn is_upward(predicate: Predicate) -> bool {
    predicate.holds_for(std::cmp::Ordering::Greater)
}
