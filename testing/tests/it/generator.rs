//! Random programs are valid, varied, and worth running.

use std::collections::BTreeSet;

use chrec_ir::interpreter::{Datum, Frame, Observer};
use chrec_ir::{AliasTag, BinaryOp, Block, Dominators, Function, Inst, Opcode, Predicate};
use chrec_ir::{Value, verify};
use chrec_testing::{Inputs, Program, Sandbox, Shape, config};
use proptest::prelude::*;

use crate::{insts, samples};

#[test]
fn programs_of_every_shape_verify() {
    let widths: [&[u32]; 5] = [&[4, 6, 8], &[2], &[8, 3], &[32, 64, 16], &[130, 64]];
    for shape in [Shape::default(), Shape::arithmetic(), Shape::memory_order()] {
        for widths in widths {
            for func in samples(shape.clone().with_widths(widths), 500) {
                verify(&func).unwrap_or_else(|error| panic!("{error}\n{func}"));
            }
        }
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn any_bytes_make_a_program(bytes in proptest::collection::vec(any::<u8>(), 0..1500)) {
        verify(&Program::from_bytes(Shape::default(), &bytes).function())?;
    }
}

/// The percentage of runs that come to a defined end, and of programs for which most do.
fn defined_share(shape: Shape) -> (usize, usize) {
    let (mut runs, mut programs) = (0, 0);
    for func in samples(shape, 1000) {
        let mut sandbox = Sandbox::new(&func);
        let ends: Vec<_> = Inputs::new(&func, 32).map(|i| sandbox.run(&i).is_defined()).collect();
        let share = 100 * ends.iter().filter(|&&defined| defined).count() / ends.len();
        (runs, programs) = (runs + share, programs + usize::from(share > 50));
    }
    (runs / 1000, programs / 10)
}

#[test]
fn most_programs_end_without_undefined_behavior() {
    for shape in [Shape::default(), Shape::arithmetic(), Shape::memory_order()] {
        let (runs, programs) = defined_share(shape);
        assert!(runs >= 70 && programs >= 70, "{runs}% of runs, {programs}% of programs");
    }
}

#[test]
fn programs_without_promises_are_never_undefined() {
    let mut shape = Shape::arithmetic();
    (shape.promises, shape.undef) = (false, false);
    for func in samples(shape, 300) {
        let mut sandbox = Sandbox::new(&func);
        sandbox.set_step_limit(500);
        for input in Inputs::new(&func, 16) {
            match sandbox.run(&input).outcome {
                Ok(results) => assert!(results.iter().all(|r| r.is_well_defined()), "{func}"),
                Err(cause) => assert_eq!(cause, chrec_ir::interpreter::Cause::StepLimit, "{func}"),
            }
        }
    }
}

/// Whether a branch compares a phi of the header that steps by a constant, or its next value, with
/// something from before the loop. Any analysis should count such an exit.
fn has_plain_test(func: &Function, tree: &Dominators, header: Block) -> bool {
    let is_outside =
        |v: Value| func.def_block(v).is_none_or(|b| tree.strictly_dominates(b, header));
    let is_tested = |value: Value| {
        func.users(value).any(|user| {
            matches!(func.opcode(user), Opcode::Compare(_))
                && func.operands(user).iter().any(|&other| is_outside(other))
                && func.users(func.result(user)).any(|u| func.opcode(u) == Opcode::Branch)
        })
    };
    func.phis(header).any(|phi| {
        let latches = func.incomings(phi).filter(|(edge, _)| tree.dominates(header, edge.from));
        let [(_, next)] = latches.collect::<Vec<_>>()[..] else { return false };
        let steps = match func.operation(next) {
            Some((Opcode::Binary(BinaryOp::Add | BinaryOp::Sub), &[x, by])) => {
                x == phi && func.as_const(by).is_some()
            }
            Some((Opcode::PtrAdd, &[x])) => x == phi,
            _ => false,
        };
        steps && (is_tested(phi) || is_tested(next))
    })
}

#[test]
fn loops_are_many_varied_and_often_countable() {
    let (mut loops, mut plain, mut several_latches, mut irreducible) = (0, 0, 0, 0);
    let mut opcodes = BTreeSet::new();
    for func in samples(Shape::default(), 2000) {
        opcodes.extend(insts(&func).into_iter().map(|inst| format!("{:?}", func.opcode(inst))));
        let tree = Dominators::new(&func);
        for block in func.blocks() {
            let sources = || func.preds(block).iter().map(|edge| edge.from);
            let latches = sources().filter(|&from| tree.dominates(block, from)).count();
            let retreats = sources().filter(|&from| tree.rank(from) >= tree.rank(block)).count();
            loops += usize::from(latches > 0);
            plain += usize::from(latches > 0 && has_plain_test(&func, &tree, block));
            several_latches += usize::from(latches > 1);
            irreducible += usize::from(retreats > latches);
        }
    }
    let counts = format!("{loops} loops, {plain} plain, {several_latches}, {irreducible}");
    assert!(loops > 3000 && 3 * plain > loops, "{counts}");
    assert!(several_latches > 50 && (30..300).contains(&irreducible), "{counts}");
    let binary = BinaryOp::ALL.iter().map(|&op| Opcode::Binary(op));
    let compare = Predicate::ALL.iter().map(|&predicate| Opcode::Compare(predicate));
    let others = [Opcode::Switch, Opcode::Freeze, Opcode::Assume, Opcode::StackSlot, Opcode::Call];
    for opcode in binary.chain(compare).chain(others) {
        assert!(opcodes.contains(&format!("{opcode:?}")), "no {opcode:?}");
    }
}

/// Notes the tag under which each byte was touched, and counts the accesses by integers.
#[derive(Default)]
struct Accesses {
    tags: BTreeSet<(u64, AliasTag)>,
    by_integer: usize,
}

impl Observer for Accesses {
    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let func = frame.func();
        if !matches!(func.opcode(inst), Opcode::Load | Opcode::Store) {
            return;
        }
        match frame.get(func.operands(inst)[0]) {
            Some(Datum::Int(_)) => self.by_integer += 1,
            Some(Datum::Ptr(at)) => {
                self.tags.extend(func.access(inst).tag.map(|tag| (at.address(), tag)))
            }
            _ => {}
        }
    }
}

/// The interpreter does not check that tags are disjoint, so that must be true as they are made.
#[test]
fn some_addresses_are_integers_and_no_tag_lies() {
    let (mut with_integers, mut with_two_tags) = (0, 0);
    for func in samples(Shape::default(), 1000) {
        let (mut sandbox, mut seen) = (Sandbox::new(&func), Accesses::default());
        Inputs::new(&func, 4).for_each(|input| drop(sandbox.run_observed(&input, &mut seen)));
        let pairs = || seen.tags.iter().zip(seen.tags.iter().skip(1));
        let are_disjoint = |a, b| func.alias_rules().unwrap().are_disjoint(a, b, &[]);
        assert!(pairs().all(|(a, b)| a.0 != b.0 || !are_disjoint(a.1, b.1)), "{func}");
        with_integers += usize::from(seen.by_integer > 0);
        with_two_tags += usize::from(pairs().any(|(a, b)| are_disjoint(a.1, b.1)));
    }
    assert!(with_integers > 40 && with_two_tags > 8, "{with_integers} and {with_two_tags}");
}
