//! Random loop nests, with random expressions at random points.

use chrec_expander::{Expander, Request};
use chrec_ir::interpreter::{Frame, Observer};
use chrec_ir::{Function, Inst, Opcode, Predicate, Value, verify};
use chrec_loops::LoopForest;
use chrec_scev::Signedness::{Signed, Unsigned};
use chrec_scev::{Expr, Kind, Operator, ScalarEvolution};
use chrec_testing::{Inputs, Sandbox, Shape, config, programs, same_behavior};
use chrec_testing::{test_pass, test_pass_on};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::oracle::{Iterations, Tree, Undefined, read};

/// Whether a frozen leaf is poison. `evaluate` then picks one of the values that it may have.
fn has_choice(tree: &Tree, frame: &Frame<'_>, iterations: &Iterations) -> bool {
    tree.operands.iter().any(|operand| match tree.kind {
        Kind::Frozen(_) => operand.evaluate(frame, iterations) == Err(Undefined::Poison),
        _ => has_choice(operand, frame, iterations),
    })
}

const OPERATORS: &[Operator] = &[
    Operator::Div(Signed),
    Operator::Div(Unsigned),
    Operator::Rem(Signed),
    Operator::Rem(Unsigned),
    Operator::Min(Signed),
    Operator::Max(Unsigned),
    Operator::ShortCircuitMin,
    Operator::Xor,
    Operator::ShiftRight(Signed),
    Operator::ShiftRight(Unsigned),
    Operator::GeometricSum,
    Operator::Compare(Predicate::Sle),
    Operator::PowerOfTwo,
    Operator::OddInverse,
    Operator::SquareRoot,
    Operator::LeadingZeros,
];

/// Something that the analysis says of a value or a loop, most often one that dominates the point.
fn operand(scev: &ScalarEvolution<'_>, point: Inst, which: Index, form: u8) -> Option<Expr> {
    let (func, loops) = (scev.func(), scev.loops());
    let is_near = |&value: &Value| {
        func.has_value(value) && (form == 0 || loops.dominators().is_available(func, value, point))
    };
    let values: Vec<_> =
        func.values().filter(|value| is_near(value) && func.as_const(*value).is_none()).collect();
    let (value, lp) = (*which.get(&values), loops.loops().nth(which.index(loops.len().max(1))));
    match form {
        0..3 => scev.value(value).ok(),
        3 => scev.closed_form(value).ok(),
        4 => scev.post_increment(scev.value_in(value, lp?).ok()?, lp?).ok(),
        5 => scev.last_value(value, lp?).ok(),
        _ => scev.count(lp?).symbolic_max,
    }
}

fn combine(scev: &ScalarEvolution<'_>, a: Expr, b: Expr, how: usize) -> Option<Expr> {
    let b = scev.sext_or_trunc(b, a.ty().offset_type()).ok()?;
    match OPERATORS.get(how) {
        Some(&operator) => scev.apply(operator, &[a, b]).or_else(|_| scev.apply(operator, &[a])),
        None if how.is_multiple_of(2) => scev.add(a, b),
        None => scev.mul(a, b),
    }
    .ok()
}

/// Compares the value with the expression each time that the point is reached.
struct Watcher<'w> {
    func: &'w Function,
    loops: &'w LoopForest,
    iterations: Iterations,
    expansions: &'w [(Inst, Value, Tree)],
    verdict: Result<(), String>,
}

impl Observer for Watcher<'_> {
    fn edge(&mut self, _: &Frame<'_>, edge: chrec_ir::Edge) {
        self.iterations.follow(self.func, self.loops, edge);
    }

    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        for (_, value, tree) in self.expansions.iter().filter(|(point, ..)| *point == inst) {
            match (tree.evaluate(frame, &self.iterations), read(frame, *value)) {
                // The code may pick another value than the oracle, but must not be poison.
                (Ok(_), Ok(_)) if has_choice(tree, frame, &self.iterations) => {}
                (Ok(expected), actual)
                    if actual != Ok(expected) && actual != Err(Undefined::Unknown) =>
                {
                    self.verdict = Err(format!(
                        "{} is {expected}, but {} is {actual:?}",
                        tree.text,
                        self.func.show(*value)
                    ));
                }
                _ => {}
            }
        }
    }
}

/// New code strictly dominates the point, but for what only feeds the back edge of a new phi.
fn check_placement(
    func: &Function,
    loops: &LoopForest,
    first_new: usize,
    point: Inst,
) -> Result<(), String> {
    let is_increment = |inst| {
        func.users(func.result(inst))
            .any(|user| func.is_phi(user) && user.as_u32() as usize >= first_new)
    };
    let mut new = (first_new..func.inst_capacity()).map(|id| func.id::<Inst>(id as u32));
    match new.find(|&inst| {
        !loops.dominators().inst_strictly_dominates(func, inst, point) && !is_increment(inst)
    }) {
        Some(inst) => {
            Err(format!("{} stands below {}", func.show_inst(inst), func.show_inst(point)))
        }
        None => Ok(()),
    }
}

type Choice = (Index, [(Index, u8); 2], usize, [bool; 2]);

fn check_expansions(before: &Function, choices: &[Choice]) -> Result<(), String> {
    let (mut func, mut expansions) = (before.clone(), Vec::new());
    let points: Vec<_> = before.blocks().flat_map(|block| before.insts(block)).collect();
    let mut expander = Expander::new(&mut func);
    for &(
        place,
        [(first, first_form), (second, second_form)],
        how,
        [is_post_increment, is_afresh],
    ) in choices
    {
        let (scev, point) = (expander.scev(), *place.get(&points));
        let Some(a) = operand(scev, point, first, first_form) else { continue };
        let expr = operand(scev, point, second, second_form)
            .filter(|_| how < 28)
            .and_then(|b| combine(scev, a, b, how))
            .unwrap_or(a);
        let request = scev
            .loops()
            .loops()
            .filter(|_| is_post_increment)
            .fold(Request::new(expr, point), Request::post_increment);
        let request = if is_afresh { request.afresh() } else { request };
        let (tree, cost, first_new) =
            (Tree::new(scev, expr), expander.cost(&request), expander.func().inst_capacity());
        let outcome = expander.expand(&request);
        let (func, loops) = (expander.func(), expander.loops());
        match outcome {
            Ok(value) if cost.is_ok() && loops.dominators().is_available(func, value, point) => {
                expansions.push((point, value, tree))
            }
            Err(error) if cost == Err(error) && func.inst_capacity() == first_new => {}
            _ => return Err(format!("{}: {outcome:?} after {cost:?}\n{func}", tree.text)),
        }
        check_placement(func, loops, first_new, point).map_err(|why| format!("{why}\n{func}"))?;
    }
    expander.finish();
    let loops = chrec_loops::LoopForest::new(&func);
    verify(&func).map_err(|error| format!("{error}\n{func}"))?;
    let mut sandbox = Sandbox::new(&func);
    sandbox.set_step_limit(3_000);
    for input in Inputs::new(before, 16).chain(Inputs::undefined(before)) {
        let mut watcher = Watcher {
            func: &func,
            loops: &loops,
            iterations: Iterations::new(&loops),
            expansions: &expansions,
            verdict: Ok(()),
        };
        if sandbox.run_observed(&input, &mut watcher).is_defined() {
            watcher.verdict.map_err(|why| format!("{why}\non {input:?}\n{func}"))?;
        }
    }
    same_behavior(before, &func).map(drop).map_err(|mismatch| mismatch.to_string())
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn expansions_are_sound(
        program in programs(Shape::default()),
        choices in prop::collection::vec((any::<Index>(), [(any::<Index>(), 0..7u8), (any::<Index>(), 0..7u8)], 0..40usize, any::<[bool; 2]>()), 1..10),
    ) {
        check_expansions(&program.function(), &choices).map_err(TestCaseError::fail)?;
    }
}

#[test]
fn values_can_be_replaced_by_their_expansions() {
    test_pass(|func| {
        let insts: Vec<_> = func
            .blocks()
            .flat_map(|block| func.insts(block))
            .filter(|&inst| func.results(inst).len() == 1)
            .collect();
        let mut expander = Expander::new(func);
        for inst in insts {
            let old = expander.func().result(inst);
            let request = expander
                .scev()
                .closed_form(old)
                .map(|expr| Request::new(expr, inst).replacing(old));
            if let Ok(Ok(new)) = request.map(|request| expander.expand(&request)) {
                expander.replace_later(old, new).unwrap();
            }
        }
        expander.finish();
    });
}

#[test]
fn loads_can_be_replaced_by_their_repetitions_before_the_loop() {
    let summary = test_pass_on(Shape::memory_order(), 500, |func| {
        let insts = func.blocks().flat_map(|block| func.insts(block));
        let loads: Vec<_> = insts.filter(|&inst| func.opcode(inst) == Opcode::Load).collect();
        let mut expander = Expander::new(func);
        for load in loads {
            let (old, block) = (expander.func().result(load), expander.func().block_of(load));
            if let Some(lp) = expander.loops().loop_of(block)
                && let Ok(point) = expander.before_loop(lp)
                && let Ok(leaf) = expander.scev().leaf(old)
                && let Ok(new) = expander.expand(&Request::new(leaf, point))
            {
                expander.replace_later(old, new).unwrap();
            }
        }
        expander.finish();
    });
    assert!(10 * summary.changed > summary.programs, "{summary:?}");
}

#[test]
fn merging_congruent_phis_keeps_behaviour() {
    test_pass(|func| {
        let mut expander = Expander::new(func);
        for lp in expander.loops().loops() {
            expander.replace_congruent_ivs(lp).unwrap();
        }
        expander.finish();
    });
}
