//! Generated programs behave the same after the pass, whatever the target.

use chrec_ir::Target;
use chrec_loops::Remarks;

fn keeps_behavior(target: Target, rotates: bool) {
    chrec_testing::test_pass(|func| {
        if rotates {
            chrec_loops::rotate(func, &mut Remarks::default());
        }
        chrec_lsr::run(func, &target, &mut Remarks::enabled())
    });
}

#[test]
fn on_x86_64() {
    keeps_behavior(Target::x86_64(), true);
}

#[test]
fn on_aarch64() {
    keeps_behavior(Target::aarch64(), false);
}

#[test]
fn on_rv64() {
    keeps_behavior(Target::rv64(), true);
}

#[test]
fn on_the_generic_target() {
    keeps_behavior(Target::generic(), false);
}

/// Here almost any change is a gain, so the most loops are rewritten.
#[test]
fn on_a_target_with_dear_arithmetic() {
    let mut target = Target::x86_64();
    (target.costs.multiply, target.costs.shift, target.costs.extend) = (200, 200, 200);
    (target.costs.compare, target.costs.compare_zero, target.costs.spill) = (200, 0, 0);
    keeps_behavior(target, false);
}
