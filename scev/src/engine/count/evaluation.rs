//! Runs loops whose state is all constant.

use chrec_ir::{Opcode, Value, ValueDef};
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::solver::Solver;
use super::{Hit, Solution};
use crate::algebra::{Op, Term, Terms};
use crate::engine::Engine;
use crate::engine::condition::Test;
use crate::number::Z;

/// How many iterations are run before giving up.
pub(crate) const MAX_ITERATIONS: u32 = 300;
/// How many phis and loads the state may have.
const MAX_STATE: usize = 8;

/// The part of a loop that some terms depend on, in one iteration.
pub(crate) struct Simulation<'a, 'e> {
    engine: Engine<'a, 'e>,
    phis: Terms<'a>,
    steps: Terms<'a>,
    values: Terms<'a>,
}

impl<'a, 'e> Simulation<'a, 'e> {
    /// The first iteration, if the terms depend on nothing but constants and constant tables.
    pub(crate) fn new(engine: Engine<'a, 'e>, lp: Loop, terms: &[Term<'a>]) -> Option<Self> {
        let mut simulation =
            Self { engine, phis: Terms::new(), steps: Terms::new(), values: Terms::new() };
        let (mut pending, mut seen) =
            (Terms::from_slice(terms), SmallVec::<[Value; MAX_STATE]>::new());
        let is_known = |term: Term<'a>| {
            term.find(&|_| true, &mut |leaf| leaf.is_leaf() && !matches!(leaf.op, Op::Symbol(..)))
                .is_none()
        };
        while let Some(term) = pending.pop() {
            let is_unknown = &mut |leaf: Term<'a>| match leaf.op {
                Op::Value(value) if seen.contains(&value) => false,
                Op::Value(value) if seen.len() < MAX_STATE => {
                    seen.push(value);
                    let depends_on = match engine.own_phi(leaf, lp) {
                        Some(phi) => engine
                            .start_value(phi)
                            .map(|start| engine.term(start))
                            .filter(|&start| is_known(start))
                            .and_then(|start| {
                                simulation.add_phi(leaf, start, engine.step(phi, lp)?)
                            }),
                        None => engine.table_address(value),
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

    fn add_phi(&mut self, phi: Term<'a>, start: Term<'a>, step: Term<'a>) -> Option<Term<'a>> {
        self.phis.push(phi);
        self.values.push(start);
        self.steps.push(step);
        Some(step)
    }

    /// The term in the current iteration.
    pub(crate) fn value(&self, term: Term<'a>) -> Option<Term<'a>> {
        let mut failed = false;
        let value = term.rewrite(&mut |leaf| {
            let Op::Value(value) = leaf.op else { return None };
            let known = match self.phis.iter().position(|&phi| phi == leaf) {
                Some(position) => Some(self.values[position]),
                None => self
                    .engine
                    .table_address(value)
                    .and_then(|address| self.engine.table_entry(self.value(address)?, leaf.bits)),
            };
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

impl<'a> Engine<'a, '_> {
    /// A quick test that most loads fail: whether a leaf is read at offsets from a constant global.
    pub(super) fn may_read_table(&self, leaf: Term<'a>) -> bool {
        let Op::Value(mut value) = leaf.op else { return false };
        for _ in 0..MAX_STATE {
            value = match (self.func.def(value), self.func.operation(value)) {
                (ValueDef::Symbol(symbol, _), _) => {
                    return self
                        .func
                        .symbol(symbol)
                        .object
                        .as_ref()
                        .is_some_and(|object| object.contents.is_some());
                }
                (_, Some((Opcode::Load | Opcode::PtrAdd, &[address, ..]))) => address,
                (_, Some((Opcode::Phi, operands)))
                    if let Some(&start) =
                        operands.iter().find(|&&operand| self.func.def_inst(operand).is_none()) =>
                {
                    start
                }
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
        let (Op::Symbol(symbol, _), Z::ONE) =
            address.sole_addend().map(|(base, scale)| (base.op, scale))?
        else {
            return None;
        };
        let contents = self.func.symbol(symbol).object.as_ref()?.contents.as_ref()?;
        let bytes =
            contents.get(usize::try_from(address.constant).ok()?..)?.get(..bits as usize / 8)?;
        let append = |value: u128, &byte: &u8| value << 8 | u128::from(byte);
        let value = if self.func.dialect().big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rev().fold(0, append)
        };
        Some(self.algebra.constant(value, bits))
    }
}

impl<'a> Solver<'a, '_> {
    pub(super) fn evaluate(self, leave: Test<'a>) -> Option<Solution<'a>> {
        let sides = [leave.lhs.term, leave.rhs.term];
        let mut simulation = Simulation::new(self.engine, self.lp, &sides)?;
        for iteration in 0..MAX_ITERATIONS {
            if simulation
                .value(sides[0])?
                .compare(leave.predicate, simulation.value(sides[1])?)
                .as_truth()?
            {
                return Some(Hit::new(self.engine.algebra.constant(iteration, 32)).into());
            }
            simulation.advance()?;
        }
        None
    }
}
