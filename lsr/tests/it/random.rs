//! Generated programs behave the same after the pass, whatever the target.

use chrec_loops::Remarks;

use crate::targets;

fn keeps_behavior(target: usize, rotates: bool) {
    let target = &targets()[target];
    chrec_testing::test_pass(|func| {
        if rotates {
            chrec_loops::rotate(func, &mut Remarks::default());
        }
        chrec_lsr::run(func, target, &mut Remarks::enabled())
    });
}

#[test]
fn on_x86_64() {
    keeps_behavior(0, true);
}

#[test]
fn on_aarch64() {
    keeps_behavior(1, false);
}

#[test]
fn on_rv64() {
    keeps_behavior(2, true);
}

#[test]
fn on_the_generic_target() {
    keeps_behavior(3, false);
}

#[test]
fn on_a_target_with_dear_arithmetic() {
    keeps_behavior(4, false);
}
