//! Two runs of some code, as constraints on integers.
//!
//! ```text
//! for (i = 0; i < n; i++) for (j = 0; j < i; j++) a[j] += 1;
//! ```
//!
//! A question is about a stretch of time in which only certain loops take back edges: here, say, one run
//! of the inner loop. What is invariant in those has one unknown, such as `n` and `i`. All else is
//! *private*, and has one for each of the two runs, such as `j` and `j'`. Whenever the access runs,
//! `0 <= j < i < n`, by the counts of the loops and the guards on the way.
//!
//! A model admits every pair of runs that the program can have, and more. So what it cannot do, the
//! program cannot.

mod addresses;
mod definitions;
mod objects;

use std::rc::Rc;

use chrec_ir::{Block, Value};
use chrec_loops::Loop;
use chrec_scev::{Fact, Factor, Polynomial, ScalarEvolution, Signedness};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use addresses::{Place, base_of, slack};
pub(crate) use objects::largest_object;

use crate::limits;
use crate::polynomial::{Poly, Var};
use crate::rows::Row;
use crate::system::System;

/// The unknowns of one question.
///
/// Variables are even. The odd one above a private variable stands for it in the second run.
pub(crate) struct Model<'s, 'f> {
    pub(crate) scev: &'s ScalarEvolution<'f>,
    /// The loops that may take back edges between the two runs.
    over: SmallVec<[Loop; 2]>,
    unknowns: Vec<Unknown>,
    polys: FxHashMap<Factor, Poly>,
    /// The integers that values stand for in a block. Many addresses share an index or a pointer.
    integers: FxHashMap<(Value, Signedness, Block), Option<Poly>>,
    /// How many definitions are under way.
    depth: u32,
    guards: FxHashMap<Block, Rc<[Facts]>>,
    facts: FxHashMap<Rc<Place>, Rc<Facts>>,
    surroundings: FxHashMap<Rc<Place>, Rc<System>>,
}

struct Unknown {
    /// What it stands for, unless it only serves the definition of another.
    factor: Option<Factor>,
    is_private: bool,
    /// What is true of it wherever it has a value.
    definition: System,
}

/// What holds at some place, and the unknowns that it rests on.
pub(crate) struct Facts {
    pub(crate) system: System,
    vars: Vec<Var>,
}

impl<'s, 'f> Model<'s, 'f> {
    pub(crate) fn new(scev: &'s ScalarEvolution<'f>, over: &[Loop]) -> Self {
        let (unknowns, polys, integers, guards, facts, surroundings) = Default::default();
        Self {
            scev,
            over: over.into(),
            unknowns,
            polys,
            integers,
            depth: 0,
            guards,
            facts,
            surroundings,
        }
    }

    fn unknown(&self, var: Var) -> &Unknown {
        &self.unknowns[usize::from(var / 2 - 1)]
    }

    /// The name of a variable in the second run.
    pub(crate) fn in_second(&self, var: Var) -> Var {
        var + Var::from(self.unknown(var).is_private)
    }

    /// The private factors of a polynomial.
    pub(crate) fn private_factors(&self, poly: &Poly) -> impl Iterator<Item = Factor> {
        let unknowns = self.closure(poly.vars()).into_iter().map(|var| self.unknown(var));
        unknowns.filter(|unknown| unknown.is_private).filter_map(|unknown| unknown.factor)
    }

    /// The variable for the loop's iteration number in the first run.
    pub(crate) fn iteration(&mut self, lp: Loop) -> Option<Var> {
        self.factor(Factor::Iteration(lp)).vars().next()
    }

    /// How many iterations the second run is further on in its loop than the first in its own.
    pub(crate) fn lead(&mut self, first: Loop, second: Loop) -> Poly {
        let [first, second] = [first, second].map(|lp| self.factor(Factor::Iteration(lp)));
        &second.renamed(&|var| self.in_second(var)) - &first
    }

    fn poly(&mut self, polynomial: &Polynomial) -> Poly {
        let mut sum = Poly::constant(polynomial.constant);
        for (scale, factors) in &polynomial.addends {
            let factors = factors.iter().map(|&factor| self.factor(factor));
            let product = factors.reduce(|a, b| &a * &b).unwrap_or_else(Poly::lost);
            sum = sum.combined(1, &product, *scale);
        }
        sum
    }

    fn factor(&mut self, factor: Factor) -> Poly {
        if let Some(known) = self.polys.get(&factor) {
            return known.clone();
        }
        self.depth += 1;
        let poly = self.define(factor).unwrap_or_else(Poly::lost);
        self.depth -= 1;
        self.polys.insert(factor, poly.clone());
        poly
    }

    /// The variables, and the first few of those that their definitions lead to.
    fn closure(&self, vars: impl IntoIterator<Item = Var>) -> Vec<Var> {
        let mut all = Vec::new();
        let add = |all: &mut Vec<Var>, var| {
            if all.len() < limits::UNKNOWNS && !all.contains(&var) {
                all.push(var);
            }
        };
        vars.into_iter().for_each(|var| add(&mut all, var));
        let mut done = 0;
        while let Some(&var) = all.get(done) {
            done += 1;
            self.unknown(var).definition.vars().for_each(|var| add(&mut all, var));
        }
        all
    }

    fn guards_of(&mut self, block: Block) -> Rc<[Facts]> {
        if let Some(known) = self.guards.get(&block) {
            return known.clone();
        }
        let (scev, mut guards) = (self.scev, Vec::new());
        // How an earlier loop ended says nothing of later accesses.
        let is_past =
            |it: &Factor| matches!(*it, Factor::Iteration(lp) if !scev.loops().contains(lp, block));
        for fact in scev.facts(block, limits::GUARDS).unwrap_or_default() {
            let (Fact::NonNegative(polynomial) | Fact::NonZero(polynomial)) = &fact else {
                continue;
            };
            if polynomial.addends.iter().any(|(_, factors)| factors.iter().any(is_past)) {
                continue;
            }
            let (poly, mut system) = (self.poly(polynomial), System::default());
            let vars = self.closure(poly.vars());
            match fact {
                Fact::NonNegative(_) => system.add(Row::at_least(poly, 0)),
                _ => system.add_choice(non_zero(poly)),
            }
            guards.push(Facts { system, vars });
        }
        self.guards.entry(block).or_insert(guards.into()).clone()
    }

    /// The definitions of the unknowns of an access, and the guards on them.
    pub(crate) fn facts(&mut self, place: &Rc<Place>) -> Rc<Facts> {
        if let Some(known) = self.facts.get(place) {
            return known.clone();
        }
        let forest = self.scev.loops();
        let mut vars: Vec<Var> = place.vars().collect();
        for lp in self.over.clone().into_iter().filter(|&lp| forest.contains(lp, place.block)) {
            vars.extend(self.iteration(lp));
        }
        let mut vars = self.closure(vars);
        let (guards, mut system) = (self.guards_of(place.block), System::default());
        // The second round takes the guards on what the first has brought in.
        let (mut unused, mut room): (Vec<&Facts>, _) = (guards.iter().collect(), limits::FACTS);
        for _ in 0..2 {
            let known = vars.clone();
            let is_relevant = |guard: &mut &Facts| guard.vars.iter().any(|var| known.contains(var));
            for guard in unused.extract_if(.., is_relevant).take(room) {
                system.absorb(&guard.system, &|var| var);
                vars.extend(&guard.vars);
                room -= 1;
            }
        }
        let vars = self.closure(vars);
        self.add_definitions(&vars, &mut system);
        place.promises.iter().for_each(|(poly, range)| system.add(Row::new(poly.clone(), *range)));
        self.facts.entry(place.clone()).or_insert(Facts { system, vars }.into()).clone()
    }

    /// Those facts made ready for proofs, which is costly: simplified, and with the sizes of objects.
    pub(crate) fn surroundings(&mut self, place: &Rc<Place>) -> Rc<System> {
        if let Some(known) = self.surroundings.get(place) {
            return known.clone();
        }
        let facts = self.facts(place);
        let mut system = facts.system.clone();
        system.settle();
        if !place.is_exact || system.has_wraps() {
            self.bound_by_object(place, facts.vars.clone(), &mut system);
        }
        self.surroundings.entry(place.clone()).or_insert(system.into()).clone()
    }

    fn add_definitions(&self, vars: &[Var], system: &mut System) {
        vars.iter().for_each(|&var| system.absorb(&self.unknown(var).definition, &|var| var));
    }
}

fn non_zero(poly: Poly) -> Vec<Vec<Row>> {
    vec![vec![Row::at_least(poly.clone(), 1)], vec![Row::at_most(poly, -1)]]
}
