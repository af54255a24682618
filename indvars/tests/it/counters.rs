//! One counter doing the work of several.

use chrec_ir::Opcode;

use crate::{Outcome, counting, parse};

/// How many phis are left of `%i` and `%j`, if `used` are used.
fn phis(ty: &str, start: &str, increment: &str, used: &str) -> usize {
    let body = format!(
        "%j = phi {ty} [ {start}, %entry ], [ %j.next, %latch ]
         %j.next = {increment}
         call void (...) @use({used})"
    );
    Outcome::of(counting("ult i8 %i, %n", &body, "ret i8 0")).count(Opcode::Phi)
}

#[test]
fn congruent_counters_merge() {
    assert_eq!(phis("i32", "0", "add i32 %j, 1", "i8 %i, i32 %j"), 1);
    assert_eq!(phis("i32", "1", "add i32 %j, 1", "i8 %i, i32 %j"), 2);
}

#[test]
fn the_exit_test_moves_to_a_counter_that_is_needed_anyway() {
    assert_eq!(phis("i8", "%a", "add i8 %j, 3", "i8 %j"), 1);
    assert_eq!(phis("ptr", "@g", "getelementptr inbounds i8, ptr %j, i64 2", "ptr %j"), 1);
}

#[test]
fn but_not_to_one_that_repeats_itself_or_may_be_undefined() {
    assert_eq!(phis("i8", "%a", "add i8 %j, 2", "i8 %j"), 2);
    assert_eq!(phis("i8", "%maybe", "add i8 %j, 3", "i8 %j"), 2);
}

#[test]
fn a_counter_that_takes_the_test_loses_flags_that_may_fail() {
    assert_eq!(phis("i8", "%a", "add nsw i8 %j, 3", "i8 %j"), 1);
}

#[test]
fn the_test_moves_where_the_count_fills_128_bits() {
    let func = parse(
        "%limit = sext i8 %n to i128
          br label %loop
        loop:
          %i = phi i128 [ 0, %entry ], [ %i.next, %loop ]
          %j = phi i128 [ 5, %entry ], [ %j.next, %loop ]
          call void (...) @use(i128 %j)
          %j.next = add i128 %j, 3
          %i.next = add i128 %i, 1
          %more = icmp ne i128 %i.next, %limit
          br i1 %more, label %loop, label %exit
        exit:
          ret i8 0",
    );
    assert_eq!(Outcome::of(func).count(Opcode::Phi), 1);
}
