//! Extensions that leave the loop.

use chrec_ir::{CastOp, Function, Opcode};

use crate::{Outcome, counting, parse};

/// Uses the extension of `%x`, which `code` defines.
fn extending(test: &str, code: &str, cast: &str) -> Function {
    let body = format!("{code}\n%w = {cast} i8 %x to i64\ncall void (...) @use(i64 %w)");
    counting(test, &body, "ret i8 0")
}

#[test]
fn the_narrow_counter_dies_with_its_comparison() {
    let outcome = Outcome::of(extending("slt i8 %i, %n", "%x = add nsw i8 %i, %a", "sext"));
    assert_eq!(outcome.says("widened 1 variable").extensions(), 0);
    assert_eq!((outcome.count(Opcode::Phi), outcome.count(Opcode::Cast(CastOp::Trunc))), (1, 0));
}

#[test]
fn an_index_that_may_wrap_stays_narrow() {
    let left = |test, cast| Outcome::of(extending(test, "%x = add i8 %i, 100", cast)).extensions();
    assert_eq!((left("ult i8 %i, 28", "sext"), left("ult i8 %i, 29", "sext")), (0, 1));
    assert_eq!((left("ult i8 %i, 156", "zext"), left("ult i8 %i, 157", "zext")), (0, 1));
}

#[test]
fn a_derived_index_is_widened_through_two_loops() {
    let body = "%row = mul nsw i8 %i, %a
          br label %inner
        inner:
          %j = phi i8 [ 0, %body ], [ %j.next, %inner ]
          %x = add nsw i8 %row, %j
          %w = sext i8 %x to i64
          call void (...) @use(i64 %w)
          %j.next = add nsw i8 %j, 1
          %again = icmp slt i8 %j.next, %a
          br i1 %again, label %inner, label %done
        done:";
    let outcome = Outcome::of(counting("slt i8 %i, %n", body, "ret i8 0"));
    assert_eq!((outcome.extensions(), outcome.count(Opcode::Phi)), (0, 2));
}

#[test]
fn a_counter_that_only_some_iterations_advance_is_widened_too() {
    let left = |step| {
        let code = format!(
            "%x = phi i8 [ 0, %entry ], [ %x.next, %latch ]
             %loaded = load volatile i8, ptr @g
             %up = add nsw i8 %x, {step}
             %skip = icmp eq i8 %i, %a
             %x.next = select i1 %skip, i8 %x, i8 %up"
        );
        Outcome::of(extending("ult i8 %i, %n", &code, "sext"))
    };
    assert_eq!(left("1").extensions(), 0);
    left("%loaded").never_says("widened");
}

#[test]
fn a_counter_may_wrap_on_its_way_out() {
    let left = |extended| {
        let func = parse(&format!(
            "br label %loop
            loop:
              %i = phi i8 [ %n, %entry ], [ %i.next, %loop ]
              %i.next = add i8 %i, -1
              %w = zext i8 {extended} to i64
              call void (...) @use(i64 %w, i8 %i.next)
              %more = icmp ne i8 %i, 0
              br i1 %more, label %loop, label %exit
            exit:
              ret i8 0"
        ));
        Outcome::of(func).extensions()
    };
    assert_eq!((left("%i"), left("%i.next")), (0, 1));
}

#[test]
fn only_to_the_width_of_a_register() {
    let mut func = extending("slt i8 %i, %n", "%x = add nsw i8 %i, %a", "sext");
    func.dialect_mut().native_widths = vec![32];
    assert_eq!(Outcome::of(func).extensions(), 1);
}

#[test]
fn a_host_without_poison_is_served_by_proofs() {
    let left = |test| {
        let mut func = extending(test, "%x = add i8 %i, 1", "zext");
        func.dialect_mut().has_poison = false;
        Outcome::of(func).extensions()
    };
    assert_eq!((left("ult i8 %i, %n"), left("ule i8 %i, %n")), (0, 1));
}
