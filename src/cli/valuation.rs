//! Evaluates counts for the values that `--at` gives.

use std::collections::{BTreeSet, HashMap};

use chrec::ir::{Int, Opcode, ValueDef};
use chrec::scev::Kind;
use chrec::{Block, Count, Expr, Function, Loop, ScalarEvolution, Value};

use crate::args::{Binding, bare, integer};

/// How many dominators of a loop are searched for a guard that the values fail.
const GUARDS: usize = 32;

/// The values of one function that were given numbers.
#[derive(Default)]
pub(crate) struct Valuation {
    numbers: HashMap<Value, Int>,
    /// Why a number does not suit a value that has its name.
    pub(crate) misfits: BTreeSet<String>,
    /// The names that the function has.
    pub(crate) found: BTreeSet<String>,
}

/// A loop's count for the given values.
pub(crate) enum Evaluation {
    /// A guard before the loop fails.
    NotEntered,
    Count {
        count: Expr,
        /// Whether it is the count, and not a bound.
        is_exact: bool,
        /// The names that it still depends on.
        missing: Vec<String>,
    },
}

impl Valuation {
    pub(crate) fn new(func: &Function, bindings: &[Binding]) -> Self {
        let mut valuation = Self::default();
        let values = func.values();
        for value in values.filter(|&value| func.has_value(value) && func.ty(value).is_int()) {
            let is_named = match func.def(value) {
                ValueDef::Symbol(_, offset) => offset == 0,
                _ => func.value_name(value).is_some(),
            };
            // Values may share a name, but not as they are printed.
            let printed = is_named.then(|| func.show(value).to_string());
            let is_meant = |binding: &&Binding| {
                printed.as_deref().is_some_and(|printed| bare(printed) == binding.name)
            };
            let binding = bindings.iter().rfind(is_meant);
            if let Some((Binding { name, number }, bits)) = binding.zip(func.ty(value).bits()) {
                valuation.found.insert(name.clone());
                match integer(number, bits) {
                    Ok(int) => drop(valuation.numbers.insert(value, int)),
                    Err(cause) => drop(valuation.misfits.insert(format!("{name}: {cause}"))),
                }
            }
        }
        valuation
    }

    /// The exact count if there is one, or one whose assumption the values meet, or else the bound.
    pub(crate) fn evaluate(
        &self,
        scev: &ScalarEvolution<'_>,
        lp: Loop,
        count: &Count,
    ) -> Option<Evaluation> {
        let header = scev.loops().header(lp);
        if scev.loops().dominators().ancestors(header).take(GUARDS).any(|b| self.bars(scev, b)) {
            return Some(Evaluation::NotEntered);
        }
        let at = |expr| self.apply(scev, expr, header);
        let assumption = count.predicated.map(|predicated| at(predicated.assumption));
        let holds = assumption.and_then(|expr| truth(scev, expr));
        let predicated = count.predicated.filter(|_| holds == Some(true));
        let exact = count.exact.ok().or(predicated.map(|predicated| predicated.count));
        let count = at(exact.or(count.symbolic_max)?);
        let mut missing = BTreeSet::new();
        for expr in assumption.into_iter().chain([count]) {
            let names = leaves(scev, expr).into_iter().map(|leaf| scev.show(leaf).to_string());
            missing.extend(names);
        }
        let missing = missing.into_iter().collect();
        Some(Evaluation::Count { count, is_exact: exact.is_some(), missing })
    }

    /// Whether the only edge into the block is one that the values do not take.
    fn bars(&self, scev: &ScalarEvolution<'_>, block: Block) -> bool {
        let (func, forest) = (scev.func(), scev.loops());
        let edges = forest.headed_by(block).map_or(func.preds(block), |lp| forest.entry_edges(lp));
        let [edge] = edges else { return false };
        let branch = func.terminator(edge.from);
        let condition = (func.opcode(branch) == Opcode::Branch).then(|| func.operands(branch)[0]);
        let condition = condition.and_then(|value| scev.value(value).ok());
        condition.and_then(|expr| truth(scev, self.apply(scev, expr, edge.from)))
            == Some(edge.index != 0)
    }

    /// Substitutes before and after seeing through other loops, so that either's names will do.
    fn apply(&self, scev: &ScalarEvolution<'_>, expr: Expr, block: Block) -> Expr {
        let expr = self.substitute(scev, expr);
        self.substitute(scev, scev.at_scope(expr, block).unwrap_or(expr))
    }

    fn substitute(&self, scev: &ScalarEvolution<'_>, expr: Expr) -> Expr {
        let pair = |(&value, int)| Some((value, scev.constant(int).ok()?));
        let pairs: Vec<_> = self.numbers.iter().filter_map(pair).collect();
        scev.substitute(expr, &pairs).unwrap_or(expr)
    }
}

fn truth(scev: &ScalarEvolution<'_>, condition: Expr) -> Option<bool> {
    scev.as_constant(condition).map(|int| !int.is_zero())
}

/// The values and symbols in an expression.
fn leaves(scev: &ScalarEvolution<'_>, expr: Expr) -> Vec<Expr> {
    let (mut seen, mut pending) = (std::collections::HashSet::new(), vec![expr]);
    let mut leaves = Vec::new();
    while let Some(expr) = pending.pop() {
        match scev.kind(expr) {
            Ok(Kind::Value(_) | Kind::Symbol(_)) => leaves.push(expr),
            kind => pending
                .extend(kind.iter().flat_map(Kind::operands).filter(|&part| seen.insert(part))),
        }
    }
    leaves
}
