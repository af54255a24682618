//! Evaluates counts for the values that `--at` gives.

use std::collections::HashSet;

use chrec::ir::{Edge, Opcode};
use chrec::scev::Kind;
use chrec::{Block, Count, Expr, Loop, ScalarEvolution};

use super::bindings::Valuation;
use crate::subject::Subject;

/// How many dominators of a loop are searched for a guard that the values fail.
const GUARDS: usize = 32;

/// A loop's count for the given values.
pub(super) enum Evaluation {
    /// A guard before the loop fails.
    NotEntered,
    Count {
        count: Expr,
        /// Whether it is the count, and not a bound.
        is_exact: bool,
        /// The leaves that it still depends on, each with the name by which `--at` takes it.
        missing: Vec<(Expr, String)>,
    },
}

impl Valuation {
    /// The exact count if there is one, or one whose assumption the values meet, or else the bound.
    pub(super) fn evaluate(
        &self,
        subject: &Subject,
        lp: Loop,
        count: &Count,
    ) -> Option<Evaluation> {
        let (scev, header) = (subject.scev, subject.scev.loops().header(lp));
        let fails = |(edge, condition): (Edge, Expr)| {
            truth(scev, self.apply(scev, condition, edge.from)) == Some(edge.index != 0)
        };
        if guards(scev, lp).any(fails) {
            return Some(Evaluation::NotEntered);
        }
        let at = |expr| self.apply(scev, expr, header);
        let assumption = count.predicated.map(|predicated| at(predicated.assumption));
        let holds = assumption.and_then(|expr| truth(scev, expr));
        let predicated = count.predicated.filter(|_| holds == Some(true));
        let exact = count.exact.ok().or(predicated.map(|predicated| predicated.count));
        let count = at(exact.or(count.symbolic_max)?);
        let missing = leaves(scev, assumption.into_iter().chain([count])).into_iter();
        let missing = missing.map(|leaf| (leaf, self.name_to_give(subject, lp, leaf))).collect();
        Some(Evaluation::Count { count, is_exact: exact.is_some(), missing })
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

/// The branches that lead to a loop: the edge that each must take, and its condition.
pub(super) fn guards(scev: &ScalarEvolution<'_>, lp: Loop) -> impl Iterator<Item = (Edge, Expr)> {
    let (func, forest) = (scev.func(), scev.loops());
    forest.dominators().ancestors(forest.header(lp)).take(GUARDS).filter_map(move |block| {
        let edges = forest.headed_by(block).map_or(func.preds(block), |lp| forest.entry_edges(lp));
        let &[edge] = edges else { return None };
        let branch =
            Some(func.terminator(edge.from)).filter(|&it| func.opcode(it) == Opcode::Branch);
        Some((edge, scev.value(func.operands(branch?)[0]).ok()?))
    })
}

fn truth(scev: &ScalarEvolution<'_>, condition: Expr) -> Option<bool> {
    scev.as_constant(condition).map(|int| !int.is_zero())
}

/// The values and symbols in some expressions, each once.
pub(super) fn leaves(
    scev: &ScalarEvolution<'_>,
    exprs: impl IntoIterator<Item = Expr>,
) -> Vec<Expr> {
    let (mut seen, mut leaves) = (HashSet::new(), Vec::new());
    let mut pending: Vec<Expr> = exprs.into_iter().collect();
    while let Some(expr) = pending.pop() {
        match scev.kind(expr) {
            _ if !seen.insert(expr) => {}
            Ok(Kind::Value(_) | Kind::Symbol(_)) => leaves.push(expr),
            kind => pending.extend(kind.iter().flat_map(Kind::operands).rev()),
        }
    }
    leaves
}
