//! Instructions and exits that a counter's range decides.

use chrec_ir::{BinaryOp, Opcode, OverflowOp, Predicate};

use crate::{Outcome, counting, parse};

/// Uses `%x` of type `ty`, which `code` defines, while `test` holds.
fn using(test: &str, code: &str, ty: &str) -> Outcome {
    Outcome::of(counting(test, &format!("{code}\ncall void (...) @use({ty} %x)"), "ret i8 0"))
}

#[test]
fn comparisons() {
    let left = |code| using("slt i8 %i, 9", code, "i1").count(Opcode::Compare(Predicate::Sgt));
    assert_eq!(left("%x = icmp sgt i8 %i, 8"), 0);
    assert_eq!(left("%x = icmp sgt i8 %i, 7"), 1);
}

#[test]
fn remainders() {
    let has_remainder = |test| using(test, "%x = urem i8 %i, %n", "i8").has(BinaryOp::URem);
    assert!(!has_remainder("ult i8 %i, %n"));
    assert!(has_remainder("ule i8 %i, %n"));
}

#[test]
fn minima() {
    let code = "%x = call i8 @llvm.umin.i8(i8 %i, i8 20)";
    assert!(!using("ult i8 %i, 21", code, "i8").has(BinaryOp::UMin));
    assert!(using("ult i8 %i, 22", code, "i8").has(BinaryOp::UMin));
}

#[test]
fn signed_divisions() {
    let is_signed = |test, code| using(test, code, "i8").has(BinaryOp::SDiv);
    assert!(!is_signed("slt i8 %i, %n", "%x = sdiv i8 %i, 3"));
    assert!(is_signed("ult i8 %i, 129", "%x = sdiv i8 %i, 3"));
    assert!(is_signed("slt i8 %i, %n", "%x = sdiv i8 %i, -3"));
}

#[test]
fn overflow_checks() {
    let code = "%r = call {i8, i1} @llvm.sadd.with.overflow.i8(i8 %i, i8 100)
                %x = extractvalue {i8, i1} %r, 1";
    let checks = |test| using(test, code, "i1").count(Opcode::Overflow(OverflowOp::SAdd));
    assert_eq!(checks("slt i8 %i, 28"), 0);
    assert_eq!(checks("slt i8 %i, 29"), 1);
}

#[test]
fn flags_are_added_only_where_proved() {
    using("ult i8 %i, %n", "%x = xor i8 %i, 1", "i8").says("proved 1 operation");
    assert!(!using("ule i8 %i, %n", "%x = xor i8 %i, 1", "i8").changed);
}

#[test]
fn no_proof_rests_on_two_uses_of_undef_agreeing() {
    let is_unsigned = |source| {
        let func = parse(&format!(
            "%low = and i8 {source}, 7
              br label %loop
            loop:
              %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
              %up = add nuw nsw i8 %low, %i
              %x = sub nsw i8 %up, %low
              %half = sdiv i8 %x, 2
              call void (...) @use(i8 %half)
              %i.next = add nuw nsw i8 %i, 1
              %more = icmp ult i8 %i, 9
              br i1 %more, label %loop, label %exit
            exit:
              ret i8 0"
        ));
        Outcome::of(func).has(BinaryOp::UDiv)
    };
    assert!(is_unsigned("%a"));
    assert!(!is_unsigned("%maybe"));
}

/// The loop also leaves unless `stay` holds.
fn guarded(test: &str, stay: &str) -> Outcome {
    let body = format!(
        "%j = phi i8 [ 0, %entry ], [ %j.next, %latch ]
         %j.next = add i8 %j, -1
         %stay = icmp {stay}
         br i1 %stay, label %on, label %out
         on:
         call void (...) @use(i8 %i)"
    );
    Outcome::of(counting(test, &body, "ret i8 0\nout:\nret i8 1"))
}

#[test]
fn of_two_exits_with_one_count_only_the_later_goes() {
    let exits = |outcome: Outcome| outcome.count(Opcode::Branch);
    assert_eq!(exits(guarded("ne i8 %i, 7", "ne i8 %j, -7")), 1);
    assert_eq!(exits(guarded("ne i8 %i, %n", "ne i8 %j, -7")), 2);
}

#[test]
fn a_test_that_can_fail_only_at_first_becomes_invariant() {
    guarded("slt i8 %i, %n", "sgt i8 %i, %a").says("made 1 test invariant");
    guarded("slt i8 %i, %n", "slt i8 %i, %a").never_says("invariant");
    guarded("ult i8 %i, %n", "sgt i8 %i, %a").never_says("invariant");
}
