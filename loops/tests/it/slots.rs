//! Promotion of stack slots, and with it the SSA updater.

use chrec_ir::{Opcode, ValueDef};
use chrec_loops::promote_slots;
use proptest::prelude::*;

use crate::graphs::{assert_same_results, function, graphs};
use crate::{all, assert_valid, in_loop, inst};

proptest! {
    #![proptest_config(chrec_testing::config(1000))]

    #[test]
    fn promotion_keeps_the_results(graph in graphs()) {
        let before = function(&graph);
        let mut func = before.clone();
        prop_assert!(promote_slots(&mut func));
        assert_same_results(&before, &func);
        prop_assert!(all(&func, Opcode::StackSlot).is_empty() && all(&func, Opcode::Load).is_empty());
    }
}

/// How many slots are left, besides the array.
fn slots_left(before: &str, body: &str) -> usize {
    let mut func =
        in_loop(&format!("call void @keep(ptr %slot)\n%x = alloca i32\n{before}"), body, "");
    promote_slots(&mut func);
    assert_valid(&func);
    all(&func, Opcode::StackSlot).len() - 1
}

#[test]
fn only_whole_plain_accesses_of_one_type_are_promoted() {
    assert_eq!(slots_left("store i32 0, ptr %x", "%v = load i32, ptr %x"), 0);
    for body in [
        "%v = load volatile i32, ptr %x",
        "%v = load float, ptr %x",
        "%v = load i8, ptr %x",
        "store ptr %x, ptr %p",
        "call void @fill(ptr %x)",
    ] {
        assert_eq!(slots_left("store i32 0, ptr %x", body), 1, "{body}");
    }
    assert_eq!(slots_left("", "%v = load i64, ptr %x"), 1);
}

#[test]
fn a_slot_whose_address_lay_in_another_follows_it() {
    assert_eq!(
        slots_left(
            "%y = alloca ptr\nstore ptr %x, ptr %y",
            "%a = load ptr, ptr %y\nstore i32 %i, ptr %a"
        ),
        0
    );
}

#[test]
fn phis_are_pruned_and_named_after_the_slot() {
    let mut func = in_loop(
        "%sum = alloca i32\n%temp = alloca i32\n%same = alloca i32\nstore i32 0, ptr %sum\nstore i32 %n, ptr %same",
        "store i32 %i, ptr %temp\n%t = load i32, ptr %temp\n%s = load i32, ptr %sum\n%u = add i32 %s, %t\nstore i32 %u, ptr %sum
         %k = load i32, ptr %same\nstore i32 %k, ptr %same",
        "",
    );
    promote_slots(&mut func);
    assert_eq!(all(&func, Opcode::Phi), [inst(&func, "i"), inst(&func, "sum")]);
}

#[test]
fn a_new_lifetime_starts_undefined() {
    let mut func = in_loop(
        "%x = alloca i32\nstore i32 1, ptr %x",
        "call void @llvm.lifetime.start.p0(ptr %x)\n%v = load i32, ptr %x\n%w = add i32 %v, 1\nstore i32 %w, ptr %x",
        "",
    );
    promote_slots(&mut func);
    assert_eq!(func.def(func.operands(inst(&func, "w"))[0]), ValueDef::Undef);
}
