//! Random programs keep their behaviour.

use chrec_ir::Function;
use chrec_loops::Remarks;
use chrec_testing::{Shape, same_behavior, test_programs};

/// Every width that the programs use counts as a register's, so that their counters are widened.
fn check(shape: Shape, before_pass: impl Fn(&mut Function)) {
    let mut changed = 0;
    test_programs(shape, 192, |program| {
        let mut before = program.function();
        before.dialect_mut().native_widths.extend([4, 6]);
        before_pass(&mut before);
        let mut after = before.clone();
        changed += u32::from(chrec_indvars::run(&mut after, &mut Remarks::enabled()));
        same_behavior(&before, &after)
    });
    assert!(changed > 0, "the pass changes no program");
}

fn rotate(func: &mut Function) {
    chrec_loops::rotate(func, &mut Remarks::default());
}

#[test]
fn with_effects() {
    check(Shape::default(), |_| {});
}

#[test]
fn without_effects() {
    check(Shape::arithmetic(), |_| {});
}

#[test]
fn rotated() {
    check(Shape::default(), rotate);
}

#[test]
fn with_no_promise_to_lean_on() {
    let mut shape = Shape::default();
    (shape.promises, shape.undef) = (false, false);
    check(shape, |func| func.dialect_mut().has_poison = false);
}
