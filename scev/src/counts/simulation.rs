//! Runs loops whose state is all constant.
//!
//! ```text
//! for (x = 27; x != 1; x = x & 1 ? 3 * x + 1 : x / 2)
//! ```
//!
//! No formula is known for this, but nothing in it is unknown either. Fold its terms on constants,
//! one iteration after another, and it stops at 111. A load from a constant table counts as known.

use chrec_ir::{Opcode, Value, ValueDef};
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::solver::Solver;
use super::{ExitCount, Solution};
use crate::algebra::{Op, Term, Terms};
use crate::limits::{self, Limit};
use crate::number::Z;
use crate::reason::Reason;
use crate::recurrences::Recurrences;
use crate::translation::{Test, Translator};

/// The part of a loop that some terms depend on, in one iteration.
pub(crate) struct Simulation<'a, 'e> {
    terms: Translator<'a, 'e>,
    phis: Terms<'a>,
    steps: Terms<'a>,
    values: Terms<'a>,
}

impl<'a, 'e> Simulation<'a, 'e> {
    /// The first iteration, if the terms depend on nothing but constants and constant tables.
    pub(crate) fn new(
        recurrences: &Recurrences<'a, 'e>,
        lp: Loop,
        terms: &[Term<'a>],
    ) -> Option<Self> {
        let (phis, steps, values) = Default::default();
        let mut simulation = Self { terms: **recurrences, phis, steps, values };
        let mut pending = Terms::from_slice(terms);
        let mut seen = SmallVec::<[Value; limits::SIMULATED_VALUES]>::new();
        while let Some(term) = pending.pop() {
            let is_unknown = &mut |leaf: Term<'a>| match leaf.op {
                Op::Value(value) if seen.contains(&value) => false,
                Op::Value(value) if seen.len() < limits::SIMULATED_VALUES => {
                    seen.push(value);
                    let depends_on = match recurrences.own_phi(leaf, lp) {
                        Some(phi) => simulation.add_phi(recurrences, phi, lp),
                        None => recurrences.table_address(value),
                    };
                    pending.extend(depends_on);
                    depends_on.is_none()
                }
                Op::Symbol(..) => false,
                _ => leaf.is_leaf(),
            };
            if term.find(&|_| true, is_unknown).is_some() {
                return None;
            }
        }
        Some(simulation)
    }

    /// The step of a phi whose start is known.
    fn add_phi(
        &mut self,
        recurrences: &Recurrences<'a, 'e>,
        phi: Value,
        lp: Loop,
    ) -> Option<Term<'a>> {
        let start = recurrences.start(phi, None)?;
        let is_unknown = &mut |leaf: Term<'a>| leaf.is_leaf() && !matches!(leaf.op, Op::Symbol(..));
        if start.find(&|_| true, is_unknown).is_some() {
            return None;
        }
        let step = recurrences.step(phi, lp)?;
        self.phis.push(recurrences.term(phi));
        self.values.push(start);
        self.steps.push(step);
        Some(step)
    }

    /// The term in the current iteration.
    pub(crate) fn value(&self, term: Term<'a>) -> Option<Term<'a>> {
        let mut failed = false;
        let value = term.rewrite(&mut |leaf| {
            let Op::Value(value) = leaf.op else { return None };
            let entry =
                || self.terms.table_entry(self.value(self.terms.table_address(value)?)?, leaf.bits);
            let position = self.phis.iter().position(|&phi| phi == leaf);
            let known = position.map(|position| self.values[position]).or_else(entry);
            failed |= known.is_none();
            known
        });
        (!failed && value.summary.size <= 4).then_some(value)
    }

    pub(crate) fn advance(&mut self) -> Option<()> {
        self.values = self.steps.iter().map(|&step| self.value(step)).collect::<Option<_>>()?;
        Some(())
    }
}

impl<'a> Solver<'a, '_> {
    pub(super) fn simulate(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let [lhs, rhs] = [leave.lhs.term, leave.rhs.term];
        let mut simulation = Simulation::new(self.recurrences, self.lp, &[lhs, rhs])?;
        let mut earlier = Terms::new();
        for iteration in 0..limits::SIMULATED_ITERATIONS {
            // A state that comes back will go on doing so. As in Brent's method, one is kept at a time.
            if iteration > 0 && simulation.values == earlier {
                return Some(ExitCount::never(&self).into());
            }
            if (iteration + 1).is_power_of_two() {
                earlier = simulation.values.clone();
            }
            if simulation.value(lhs)?.compare(leave.predicate, simulation.value(rhs)?).as_truth()? {
                return Some(ExitCount::new(self.algebra.constant(iteration, 32)).into());
            }
            simulation.advance()?;
        }
        Some(Reason::Limit(Limit::Iterations).into())
    }

    /// For a test with a leaf that varies and is no phi, but may be read from a table.
    pub(super) fn simulate_reads(self, leave: Test<'a>, leaf: Term<'a>) -> Option<Solution<'a>> {
        let Op::Value(value) = leaf.op else { return None };
        if self.may_read_table(value) { self.simulate(leave) } else { None }
    }
}

impl<'a> Translator<'a, '_> {
    /// A quick test that most loads fail: whether a value is read at offsets from a constant global.
    pub(super) fn may_read_table(&self, mut value: Value) -> bool {
        let func = self.func;
        for _ in 0..limits::SIMULATED_VALUES {
            value = match func.def(value) {
                ValueDef::Symbol(symbol, _) => {
                    return func
                        .symbol(symbol)
                        .object
                        .as_ref()
                        .is_some_and(|object| object.contents.is_some());
                }
                ValueDef::Result(inst, _) => match (func.opcode(inst), func.operands(inst)) {
                    (Opcode::Load | Opcode::PtrAdd, &[address, ..]) => address,
                    (Opcode::Phi, operands)
                        if let Some(&start) =
                            operands.iter().find(|&&v| func.def_inst(v).is_none()) =>
                    {
                        start
                    }
                    _ => return false,
                },
                _ => return false,
            };
        }
        false
    }

    /// The address of a plain load of a whole integer.
    fn table_address(&self, value: Value) -> Option<Term<'a>> {
        let func = self.func;
        let load = func
            .def_inst(value)
            .filter(|&inst| func.opcode(inst) == Opcode::Load && func.ty(value).is_int())?;
        let is_plain = !func.effects(load).is_ordered()
            && func.access(load).size.map(|size| 8 * size) == self.width(value).map(u64::from);
        let address = func.operands(load)[0];
        (is_plain
            && self.width(address).is_some()
            && self.loops.dominators().is_reachable(func.block_of(load)))
        .then(|| self.term(address))
    }

    fn table_entry(&self, address: Term<'a>, bits: u32) -> Option<Term<'a>> {
        let (base, scale) = address.sole_addend()?;
        let (Op::Symbol(symbol, _), Z::ONE) = (base.op, scale) else { return None };
        let contents = self.func.symbol(symbol).object.as_ref()?.contents.as_ref()?;
        let offset = usize::try_from(address.constant.to_i64()?).ok()?;
        let bytes = contents.get(offset..)?.get(..bits as usize / 8)?;
        let append = |value: u128, &byte: &u8| value << 8 | u128::from(byte);
        let value = match self.func.dialect().big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        };
        Some(self.algebra.constant(value, bits))
    }
}
