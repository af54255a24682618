//! Exit values, and loops that go.

use chrec_loops::{LoopForest, Remarks};

use crate::{Outcome, counting, parse};

const SUM: &str = "%s = phi i8 [ %a, %entry ], [ %s.next, %latch ]\n%s.next = add i8 %s, %i";

#[test]
fn a_sum_gets_its_closed_form_unless_the_loop_has_an_effect() {
    assert_eq!(Outcome::of(counting("ult i8 %i, %n", SUM, "ret i8 %s")).loops(), 0);
    let body = format!("{SUM}\ncall void (...) @use(i8 %i)");
    let kept = Outcome::of(counting("ult i8 %i, %n", &body, "ret i8 %s"));
    assert_eq!(kept.says("has an effect").loops(), 1);
}

#[test]
fn a_value_without_a_closed_form_keeps_its_loop_only_if_it_is_used() {
    let body = "%x = phi i8 [ %a, %entry ], [ %y, %latch ]\n%q = mul i8 %x, %x\n%y = add i8 %q, %i";
    Outcome::of(counting("ult i8 %i, %n", body, "ret i8 %x")).says("%x has no closed form");
    Outcome::of(counting("ult i8 %i, %n", body, "ret i8 %i"))
        .says("removed 1 dead variable, deleted the loop");
}

#[test]
fn a_loop_that_may_not_end_goes_only_if_it_must_progress() {
    let spin = |metadata| {
        Outcome::of(parse(&format!(
            "br label %loop
            loop:
              %i = phi i8 [ %a, %entry ], [ %i.next, %loop ]
              %i.next = add i8 %i, 2
              %more = icmp ne i8 %i, %n
              br i1 %more, label %loop, label %exit {metadata}
            exit:
              ret i8 0"
        )))
    };
    assert_eq!(spin("").says("may not end").loops(), 1);
    assert_eq!(spin(", !llvm.loop !0").loops(), 0);
}

#[test]
fn a_nest_goes_only_if_its_inner_loop_ends() {
    let nest = |step| {
        let body = format!(
            "br label %inner
            inner:
              %j = phi i8 [ 0, %body ], [ %j.next, %inner ]
              %j.next = add i8 %j, {step}
              %again = icmp ne i8 %j, %i
              br i1 %again, label %inner, label %done
            done:"
        );
        Outcome::of(counting("ult i8 %i, %n", &body, "ret i8 %i"))
    };
    assert_eq!(nest(1).loops(), 0);
    assert_eq!(nest(2).says("%inner may not end").loops(), 2);
}

#[test]
fn the_last_iteration_chooses_among_exits() {
    let search = |needle| {
        let body = format!(
            "%x = {needle}\n%hit = icmp eq i8 %x, %a\nbr i1 %hit, label %found, label %on\non:"
        );
        Outcome::of(counting("ult i8 %i, %n", &body, "ret i8 -1\nfound:\nret i8 %i"))
    };
    assert_eq!(search("mul i8 %i, 3").says("by its last iteration").loops(), 0);
    assert_eq!(search("load volatile i8, ptr @g").loops(), 1);
}

#[test]
fn a_closed_form_may_draw_on_a_loop_that_goes_too() {
    let after = "br label %second
        second:
          %j = phi i8 [ %s, %exit ], [ %j.next, %second ]
          %k = phi i8 [ %s, %exit ], [ %k, %second ]
          %j.next = add i8 %j, 1
          %again = icmp ult i8 %j, %i
          br i1 %again, label %second, label %end
        end:
          %both = xor i8 %j, %k
          ret i8 %both";
    assert_eq!(Outcome::of(counting("ult i8 %i, %n", SUM, after)).loops(), 0);
}

#[test]
fn a_back_edge_that_is_never_taken_goes_despite_effects() {
    let until = |limit| {
        Outcome::of(parse(&format!(
            "%first = and i8 %a, 1
              br label %loop
            loop:
              %i = phi i8 [ %first, %entry ], [ %i.next, %loop ]
              call void (...) @use(i8 %i)
              %i.next = add i8 %i, 2
              %more = icmp ult i8 %i.next, {limit}
              br i1 %more, label %loop, label %exit
            exit:
              ret i8 %i"
        )))
    };
    assert_eq!(until(2).says("never taken").loops(), 0);
    assert_eq!(until(3).loops(), 1);
}

#[test]
fn a_loop_that_stays_loses_only_the_work_that_is_cheap_to_do_before() {
    let with = |step, used| {
        let body = format!(
            "%s = phi i8 [ %a, %entry ], [ %s.next, %latch ]
             %s.next = add i8 %s, {step}
             call void (...) @use(i8 {used})"
        );
        Outcome::of(counting("ult i8 %i, %n", &body, "ret i8 %s"))
    };
    with("3", "%i").says("computed 1 exit value");
    with("3", "%s").never_says("exit value");
    with("%i", "%i").never_says("exit value");
}

#[test]
fn a_convergent_operation_keeps_its_iteration() {
    for (attribute, loops) in [("", 0), ("convergent", 1)] {
        let mut func = parse(&format!(
            "br label %loop
            loop:
              %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
              %votes = call i8 @pure(i8 %i) {attribute}
              %i.next = add i8 %i, 1
              %more = icmp ult i8 %i.next, %n
              br i1 %more, label %loop, label %exit
            exit:
              ret i8 %votes"
        ));
        chrec_indvars::run(&mut func, &mut Remarks::default());
        assert_eq!(LoopForest::new(&func).len(), loops, "{func}");
    }
}
