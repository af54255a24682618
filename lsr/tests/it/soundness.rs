//! Loops on which a careless rewrite goes wrong, on every target.

use chrec_ir::Function;
use chrec_ir::interpreter::{Datum, Interpreter};

use crate::{Outcome, counted, parse, targets};

/// Checks the behaviour, and that there was something to check.
fn survives(func: &Function) {
    let changed = targets().iter().filter(|target| Outcome::of(func, target).changed).count();
    assert!(changed > 0, "no target rewrites\n{func}");
}

/// A loop of up to 16 trips with a second counter of the given step, which wraps after 256.
fn second_counter(step: u32) -> Function {
    parse(&format!(
        "define void @f(i4 noundef %last) {{
        entry:
          br label %loop
        loop:
          %i = phi i4 [ 0, %entry ], [ %i.next, %loop ]
          %j = phi i8 [ 0, %entry ], [ %j.next, %loop ]
          %wide = zext i8 %j to i64
          call void @use(i64 %wide)
          %j.next = add i8 %j, {step}
          %i.next = add i4 %i, 1
          %done = icmp eq i4 %i, %last
          br i1 %done, label %exit, label %loop
        exit:
          ret void
        }}"
    ))
}

#[test]
fn a_counter_that_would_meet_its_final_value_early_takes_no_test() {
    let phis = |step| Outcome::of(&second_counter(step), &chrec_ir::Target::rv64()).phis();
    assert_eq!((phis(48), phis(32)), ((1, 0), (2, 0)));
}

/// `%j` repeats after 2^32 iterations. A plan may assume that the count is less, but must prove it.
#[test]
fn a_likely_bound_is_not_taken_on_trust() {
    let phis = |limit: &str| {
        let before = parse(&format!(
            "define void @f(i64 noundef %x) {{
            entry:
              %last = {limit}
              br label %loop
            loop:
              %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
              %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
              call void @use(i64 %j)
              %j.next = add i64 %j, 4294967296
              %i.next = add i64 %i, 1
              %done = icmp eq i64 %i, %last
              br i1 %done, label %exit, label %loop
            exit:
              ret void
            }}"
        ));
        // Or else `%j` would be computed from `%i`.
        let mut target = chrec_ir::Target::rv64();
        (target.costs.shift, target.costs.multiply) = (40, 40);
        Outcome::of(&before, &target).phis()
    };
    let masked = |mask: u64| phis(&format!("and i64 %x, {mask}"));
    assert_eq!((masked((1 << 32) - 1), masked((1 << 33) - 1)), ((1, 0), (2, 0)));
}

#[test]
fn a_start_that_may_be_poison_or_undef_does_not_spread() {
    survives(&counted(
        "%j = phi i64 [ %x, %entry ], [ %j.next, %latch ]
        %j.next = add nsw i64 %j, 2
        %twice = shl i64 %i, 1
        call void @use(i64 %twice)
        store i64 %j, ptr %p, align 1",
        "ret i64 %j.next",
    ));
}

#[test]
fn a_limit_that_may_be_poison_does_not_reach_addresses() {
    survives(&parse(
        "define void @f(ptr %p, i4 %last, i1 noundef %leave) {
        entry:
          %n = zext i4 %last to i64
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
          %cell = getelementptr i32, ptr %p, i64 %i
          store i8 1, ptr %cell
          br i1 %leave, label %exit, label %latch
        latch:
          %i.next = add i64 %i, 1
          %done = icmp eq i64 %i, %n
          br i1 %done, label %exit, label %loop
        exit:
          ret void
        }",
    ));
}

#[test]
fn an_address_never_comes_from_a_pointer_into_another_object() {
    survives(&counted(
        "%a = phi ptr [ %p, %entry ], [ %a.next, %latch ]
        %b = phi ptr [ %q, %entry ], [ %b.next, %latch ]
        %value = load i8, ptr %a
        store i8 %value, ptr %b
        %a.next = getelementptr inbounds i8, ptr %a, i64 3
        %b.next = getelementptr inbounds i8, ptr %b, i64 3",
        "store i8 0, ptr %b.next\nret i64 0",
    ));
}

#[test]
fn exits_into_one_block_keep_their_own_values() {
    survives(&counted(
        "%cell = getelementptr i16, ptr %p, i64 %i
        %value = load i8, ptr %cell
        %triple = mul i64 %i, 3
        %found = icmp ult i8 %value, 40
        br i1 %found, label %exit, label %on
        on:",
        "%result = phi i64 [ %triple, %loop ], [ %i, %latch ]\nret i64 %result",
    ));
}

#[test]
fn an_index_that_wraps_is_not_widened() {
    survives(&counted(
        "%narrow = trunc i64 %i to i4
        %triple = mul i4 %narrow, 3
        %cell = getelementptr i8, ptr %p, i4 %triple
        store i8 1, ptr %cell",
        "ret i64 0",
    ));
}

/// The step's flags fail, so the count's value is 256 though the loop is bounded by 1. That does no
/// harm to the original, which leaves by its other exit before it tests the poison.
#[test]
fn a_bound_on_the_run_does_not_bound_the_final_value() {
    let before = parse(
        "define i32 @f(i32 noundef %x, i32 noundef %y, i32 noundef %stop) {
        entry:
          %a = or i32 %x, 33554432
          %step = add i32 %a, %y
          %quotient = udiv i32 255, %step
          %cell = alloca i32
          store volatile i32 %quotient, ptr %cell
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
          %b = phi i32 [ 0, %entry ], [ %b.next, %latch ]
          store volatile i32 %b, ptr %cell
          %seen = load volatile i32, ptr %cell
          %stays = icmp ne i32 %seen, %stop
          br i1 %stays, label %latch, label %stopped
        latch:
          %i.half = add nuw i32 %i, %a
          %i.next = add nuw i32 %i.half, %y
          %b.next = add i32 %b, 16777216
          %more = icmp ult i32 %i, 256
          br i1 %more, label %loop, label %counted
        counted:
          ret i32 1
        stopped:
          ret i32 0
        }",
    );
    let arguments = [1 << 25, 1 - (1 << 25), 1 << 24].map(|n| Datum::int(32, n));
    for target in targets() {
        let after = Outcome::of(&before, &target).func;
        assert_eq!(Interpreter::new(()).run(&after, &arguments).unwrap(), [Datum::int(32, 0)]);
    }
}
