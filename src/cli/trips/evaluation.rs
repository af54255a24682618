//! Evaluates counts for the values that `--at` gives.

use std::collections::HashSet;

use chrec::ir::Opcode;
use chrec::scev::Kind;
use chrec::{Block, Count, Expr, Loop, ScalarEvolution};

use super::Surveyed;
use super::bindings::Valuation;
use crate::subject::Subject;

/// A loop's count for the given values.
pub(super) enum Evaluation {
    /// The values rule out every way to the loop.
    NotEntered,
    Count {
        count: Expr,
        /// Whether it is the count, and not a bound.
        is_exact: bool,
        /// The leaves that it still depends on, each with the name by which `--at` takes it.
        missing: Vec<(Expr, String)>,
        /// Each given name that has moved on before the loop, and the label of the value that it was taken for.
        earlier: Vec<(String, String)>,
    },
}

impl Valuation {
    /// Gives each loop its evaluation.
    pub(super) fn evaluate(&self, subject: &Subject, loops: &mut [Surveyed]) {
        let open = self.open_blocks(subject.scev);
        for it in loops {
            it.evaluation = match open.contains(&subject.scev.loops().header(it.lp)) {
                true => self.count(subject, it.lp, &it.count),
                false => Some(Evaluation::NotEntered),
            };
        }
    }

    /// The blocks that the values leave a way to. A number is given for one iteration at most, so it
    /// does not show that a loop is never left.
    fn open_blocks(&self, scev: &ScalarEvolution<'_>) -> HashSet<Block> {
        let (func, forest) = (scev.func(), scev.loops());
        let (mut open, mut pending) = (HashSet::new(), vec![func.entry()]);
        while let Some(block) = pending.pop() {
            if !open.insert(block) {
                continue;
            }
            let test = condition(scev, block).map(|it| self.apply(scev, it, block));
            let untaken = test.and_then(|it| truth(scev, it)).map(usize::from);
            let leaves = |to| forest.loop_of(block).is_some_and(|lp| !forest.contains(lp, to));
            let ways = func.succs(block).iter().copied().enumerate();
            pending.extend(
                ways.filter(|&(index, to)| untaken != Some(index) || leaves(to)).map(|it| it.1),
            );
        }
        open
    }

    /// The exact count if there is one, or one whose assumption the values meet, or else the bound.
    fn count(&self, subject: &Subject, lp: Loop, count: &Count) -> Option<Evaluation> {
        let (scev, header) = (subject.scev, subject.scev.loops().header(lp));
        let at = |expr| self.apply(scev, expr, header);
        let assumption = count.predicated.map(|predicated| at(predicated.assumption));
        let holds = assumption.and_then(|expr| truth(scev, expr));
        let predicated = count.predicated.filter(|_| holds == Some(true));
        let exact = count.exact.ok().or(predicated.map(|predicated| predicated.count));
        let formula = exact.or(count.symbolic_max)?;
        let earlier = leaves(scev, [formula]).into_iter();
        let earlier = earlier.filter_map(|leaf| self.earlier_value(subject, lp, leaf)).collect();
        let count = at(formula);
        let missing = leaves(scev, assumption.into_iter().chain([count])).into_iter();
        let missing = missing.map(|leaf| (leaf, self.name_to_give(subject, lp, leaf))).collect();
        Some(Evaluation::Count { count, is_exact: exact.is_some(), missing, earlier })
    }

    /// Substitutes before and after seeing through other loops, so that either's names will do.
    fn apply(&self, scev: &ScalarEvolution<'_>, expr: Expr, block: Block) -> Expr {
        let expr = self.substitute(scev, expr);
        self.substitute(scev, scev.at_scope(expr, block).unwrap_or(expr))
    }

    fn substitute(&self, scev: &ScalarEvolution<'_>, expr: Expr) -> Expr {
        let pairs: Vec<_> = (self.given.iter())
            .filter_map(|(&value, (int, _))| Some((value, scev.constant(int).ok()?)))
            .collect();
        scev.substitute(expr, &pairs).unwrap_or(expr)
    }
}

/// What the branch at the end of a block tests.
pub(super) fn condition(scev: &ScalarEvolution<'_>, block: Block) -> Option<Expr> {
    let func = scev.func();
    let branch = Some(func.terminator(block)).filter(|&it| func.opcode(it) == Opcode::Branch)?;
    scev.value(func.operands(branch)[0]).ok()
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
