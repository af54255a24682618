//! Searches for a cheaper form of a polynomial, by equality saturation.

use std::sync::LazyLock;
use std::time::Duration;

use egg::{
    CostFunction, Extractor, Id, Language, RecExpr, Rewrite, Runner, SimpleScheduler,
    define_language, rewrite,
};

use super::{Formula, Monomial};
use crate::limits;

define_language! {
    enum Ring {
        "+" = Add([Id; 2]),
        "-" = Sub([Id; 2]),
        "*" = Mul([Id; 2]),
        // A position among the formula's constants and atoms.
        Leaf(usize),
    }
}

/// Laws of any commutative ring, and so of integers modulo 2^n.
static RULES: LazyLock<Vec<Rewrite<Ring, ()>>> = LazyLock::new(|| {
    vec![
        rewrite!("commute +"; "(+ ?a ?b)" => "(+ ?b ?a)"),
        rewrite!("commute *"; "(* ?a ?b)" => "(* ?b ?a)"),
        rewrite!("regroup +"; "(+ (+ ?a ?b) ?c)" => "(+ ?a (+ ?b ?c))"),
        rewrite!("regroup *"; "(* (* ?a ?b) ?c)" => "(* ?a (* ?b ?c))"),
        rewrite!("factor +"; "(+ (* ?a ?c) (* ?b ?c))" => "(* (+ ?a ?b) ?c)"),
        rewrite!("factor -"; "(- (* ?a ?c) (* ?b ?c))" => "(* (- ?a ?b) ?c)"),
        rewrite!("two squares"; "(- (* ?a ?a) (* ?b ?b))" => "(* (+ ?a ?b) (- ?a ?b))"),
    ]
});

/// Horner's rule is all that a linear sum needs, and a long one would flood the e-graph.
pub(super) fn may_help(monomials: &[Monomial]) -> bool {
    monomials.len() <= limits::FACTORED_ADDENDS && monomials.iter().any(|it| it.factors.len() > 1)
}

/// The formula, or an equal one that is cheaper as a DAG.
pub(super) fn improve(formula: Formula) -> Formula {
    let cost = |(multiplications, others)| 3 * multiplications + others;
    let operations = formula.operations();
    let found = (operations.0 >= limits::WORTH_SEARCHING).then(|| search(&formula)).flatten();
    found.filter(|found| cost(found.operations()) < cost(operations)).unwrap_or(formula)
}

/// An equal formula that is the cheapest found when priced as a tree. Limits count nodes and
/// rounds, so the result never depends on a clock.
fn search(formula: &Formula) -> Option<Formula> {
    let (mut term, mut leaves) = (RecExpr::default(), Vec::new());
    encode(formula, &mut term, &mut leaves)?;
    let runner = Runner::default()
        .with_scheduler(SimpleScheduler)
        .with_node_limit(limits::EGRAPH_NODES)
        .with_iter_limit(limits::EGRAPH_ROUNDS)
        .with_time_limit(Duration::MAX)
        .with_expr(&term);
    // egg times each step, and its real clock spins for up to 200 ms when first read, to calibrate.
    let runner = quanta::with_clock(&quanta::Clock::mock().0, || runner.run(&*RULES));
    let (_, best) = Extractor::new(&runner.egraph, Price).find_best(runner.roots[0]);
    Some(decode(&best, best.root(), &leaves))
}

struct Price;

impl CostFunction<Ring> for Price {
    type Cost = usize;

    fn cost<C: FnMut(Id) -> usize>(&mut self, node: &Ring, mut costs: C) -> usize {
        let own = match node {
            Ring::Mul(_) => 3,
            Ring::Add(_) | Ring::Sub(_) => 1,
            Ring::Leaf(_) => 0,
        };
        node.fold(own, |sum, operand| sum + costs(operand))
    }
}

fn encode(formula: &Formula, term: &mut RecExpr<Ring>, leaves: &mut Vec<Formula>) -> Option<Id> {
    match formula {
        Formula::Sum(parts) => {
            let first = parts.iter().position(|(is_negative, _)| !is_negative);
            let start = encode(
                first.map_or(&Formula::Constant(0), |position| &parts[position].1),
                term,
                leaves,
            )?;
            parts.iter().enumerate().filter(|&(position, _)| Some(position) != first).try_fold(
                start,
                |sum, (_, (is_negative, part))| {
                    let operands = [sum, encode(part, term, leaves)?];
                    Some(term.add(if *is_negative {
                        Ring::Sub(operands)
                    } else {
                        Ring::Add(operands)
                    }))
                },
            )
        }
        Formula::Product(factors) => {
            let start = encode(factors.first()?, term, leaves)?;
            factors[1..].iter().try_fold(start, |product, factor| {
                let operands = [product, encode(factor, term, leaves)?];
                Some(term.add(Ring::Mul(operands)))
            })
        }
        leaf => {
            let position = leaves.iter().position(|known| known == leaf).unwrap_or(leaves.len());
            leaves.extend((position == leaves.len()).then(|| leaf.clone()));
            Some(term.add(Ring::Leaf(position)))
        }
    }
}

fn decode(term: &RecExpr<Ring>, id: Id, leaves: &[Formula]) -> Formula {
    let part = |id| decode(term, id, leaves);
    match term[id] {
        Ring::Add([a, b]) => Formula::Sum(vec![(false, part(a)), (false, part(b))]),
        Ring::Sub([a, b]) => Formula::Sum(vec![(false, part(a)), (true, part(b))]),
        Ring::Mul([a, b]) => Formula::Product(vec![part(a), part(b)]),
        Ring::Leaf(position) => leaves[position].clone(),
    }
}

impl Formula {
    /// The multiplications and the other operations, counting each distinct part once.
    fn operations(&self) -> (usize, usize) {
        let (mut pending, mut seen, mut counts) = (vec![self], Vec::new(), (0, 0));
        while let Some(formula) = pending.pop() {
            match formula {
                _ if seen.contains(&formula) => continue,
                Self::Sum(parts) => {
                    counts.1 += parts.len().max(2) - 1;
                    pending.extend(parts.iter().map(|(_, part)| part));
                }
                Self::Product(factors) => {
                    let is_shift =
                        |it: &&Self| matches!(it, Self::Constant(c) if c.count_ones() == 1);
                    let shifts = factors.iter().filter(is_shift).count().min(factors.len() - 1);
                    counts = (counts.0 + factors.len() - 1 - shifts, counts.1 + shifts);
                    pending.extend(factors);
                }
                _ => {}
            }
            seen.push(formula);
        }
        counts
    }
}
