//! Range checks.

use chrec_ir::{Function, Heat};
use chrec_loops::Remarks;

use crate::{Outcome, counted, function, nest, with_heat};

/// Computes `%k` by `index`, and traps unless it stands in the relation to `%m`.
fn check(index: &str, predicate: &str) -> String {
    format!(
        "{index}
        %ok = icmp {predicate} i8 %k, %m
        br i1 %ok, label %pass, label %fail
        pass:
        call void @use(i64 1)"
    )
}

fn under(condition: &str, body: &str) -> String {
    format!("{condition}\nbr i1 %c, label %then, label %end\nthen:\n{body}\nbr label %end\nend:")
}

#[test]
fn the_test_fails_just_when_the_check_would() {
    let outcome = Outcome::of_loop(&check("%k = add i8 %i, 2", "ult"));
    assert_eq!(outcome.remarks, ["%i.loop: added a fast copy without 1 range check"]);
    assert_eq!(outcome.left_in_copies(), (0, 0));
    assert!(outcome.is_fast(5, 7));
    assert!(!outcome.is_fast(5, 6));
}

#[test]
fn a_falling_index_is_tested_at_both_ends() {
    let outcome = Outcome::of_loop(&check("%k = sub i8 9, %i", "ult"));
    assert!(outcome.is_fast(10, 10));
    assert!(!outcome.is_fast(10, 9));
    assert!(!outcome.is_fast(11, -1));
}

#[test]
fn an_index_that_wraps_back_into_range_is_slow() {
    let outcome = Outcome::of_loop(&check("%k = mul i8 %i, 100", "ult"));
    assert!(outcome.is_fast(2, 101));
    assert!(!outcome.is_fast(4, 101));
}

#[test]
fn strides_may_be_symbolic() {
    let outcome = Outcome::of_loop(&check("%k = mul i8 %i, %n", "ult"));
    assert!(outcome.is_fast(5, 21));
    assert!(!outcome.is_fast(5, 20));
    assert!(!outcome.is_fast(17, 100));
}

#[test]
fn a_check_for_inequality_goes_but_one_for_equality_stays() {
    let outcome = Outcome::of_loop(&check("%k = add i8 %i, 3", "ne"));
    assert!(outcome.is_fast(5, 8) && outcome.is_fast(5, 2));
    assert!(!outcome.is_fast(5, 7) && !outcome.is_fast(5, 3));
    Outcome::of_loop(&check("%k = add i8 %i, 3", "eq")).assert_refused("leave its range");
}

#[test]
fn an_overflow_check_goes() {
    let outcome = Outcome::of_loop(
        "%sum = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %i, i8 %m)
        %over = extractvalue { i8, i1 } %sum, 1
        br i1 %over, label %fail, label %pass
        pass:",
    );
    assert!(outcome.is_fast(5, -5));
    assert!(!outcome.is_fast(5, -4));
}

#[test]
fn a_check_under_a_condition_goes_unless_that_shields_an_end() {
    let checked = check("%k = add i8 %i, 1", "ult");
    let outcome = Outcome::of_loop(&under("%c = trunc i8 %i to i1", &checked));
    assert_eq!(outcome.left_in_copies(), (0, 0));
    Outcome::of_loop(&under("%c = icmp slt i8 %i, 3", &checked)).assert_refused("leave its range");
}

#[test]
fn a_poison_length_that_is_never_used_vouches_for_nothing() {
    let unused = "%long = icmp ult i8 %i, %len\nbr i1 %long, label %fine, label %fail\nfine:";
    let body = under("%c = icmp eq i8 %n, 77", unused) + &check("%k = add i8 %i, 0", "ult");
    let blocks = counted("i", "%n", "entry", &body, "exit");
    let outcome = Outcome::of(&function("i8", &format!("%len = add nuw i8 %m, -1\n{blocks}")));
    assert_eq!(outcome.left_in_copies(), (0, 0));
}

#[test]
fn a_rectangular_nest_is_tested_once_and_a_triangular_one_for_each_row() {
    let checked = check("%row = mul i8 %i, %n\n%k = add i8 %row, %j", "ult");
    let outcome = Outcome::of(&nest("%n", &checked));
    assert_eq!(outcome.copies().count(), 2);
    assert!(outcome.is_fast(4, 16));
    assert!(!outcome.is_fast(4, 15));

    let outcome = Outcome::of(&nest("%i", &checked));
    assert_eq!(outcome.copies().map(|lp| outcome.forest.depth(lp)).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_check_that_cannot_fail_needs_no_copy() {
    let body = "%ok = icmp ult i8 %i, 9\nbr i1 %ok, label %pass, label %fail\npass:";
    let outcome = Outcome::of(&function("i8", &counted("i", "9", "entry", body, "exit")));
    outcome.assert_refused("removed 1 range check, which needed no test");
    Outcome::of(&function("i8", &counted("i", "10", "entry", body, "exit")))
        .assert_refused("leave its range");
}

#[test]
fn an_index_that_has_a_bound_is_tested_by_that() {
    let byte = "%x = load volatile i8, ptr @g";
    for (index, [n, least_length]) in [
        (format!("{byte}\n%k = lshr i8 %x, 4"), [3, 16]),
        (format!("{byte}\n%k = and i8 %x, %n"), [7, 8]),
        (format!("{byte}\n%k = urem i8 %x, %n"), [5, 5]),
        (
            format!("{byte}\n%low = and i8 %x, 3\n%row = shl i8 %i, 2\n%k = add i8 %row, %low"),
            [3, 12],
        ),
        ("%k = mul i8 %i, %i".into(), [4, 16]),
        ("%k = udiv i8 %i, 3".into(), [10, 4]),
    ] {
        let outcome = Outcome::of_loop(&check(&index, "ult"));
        assert_eq!(outcome.left_in_copies(), (0, 0), "{index}");
        assert!(outcome.is_fast(n, least_length) && !outcome.is_fast(n, 3), "{index}");
    }
}

/// A second variable `%k` from 0, which `step` advances to `%k.next`.
fn with_variable(step: &str) -> Outcome {
    let body = format!("{}\n{step}", check("", "ult"));
    let phi = "i.loop:\n%k = phi i8 [ 0, %entry ], [ %k.next, %i.latch ]";
    let blocks = counted("i", "%n", "entry", &body, "exit").replace("icmp slt", "icmp ult");
    Outcome::of(&function("i8", &blocks.replace("i.loop:", phi)))
}

#[test]
fn an_index_that_trails_the_counter_has_its_limit() {
    let step = |by| {
        format!(
            "%odd = trunc i8 %i to i1\n%more = add i8 %k, {by}\n%k.next = select i1 %odd, i8 %more, i8 %k"
        )
    };
    let outcome = with_variable(&step(1));
    assert!(outcome.is_fast(6, 6) && !outcome.is_fast(6, 5));
    with_variable(&step(3)).assert_refused("depends on %k");
}

#[test]
fn an_index_that_is_reset_at_the_length_is_tested_at_first() {
    let step = |end| {
        format!(
            "%more = add i8 %k, 1\n%end = icmp eq i8 %more, {end}\n%k.next = select i1 %end, i8 0, i8 %more"
        )
    };
    let outcome = with_variable(&step("%m"));
    assert!(outcome.is_fast(9, 2) && !outcome.is_fast(9, 0));
    assert!(!with_variable(&step("7")).is_fast(9, 2));
}

#[test]
fn a_vectorised_loop_is_left_alone() {
    let mut func =
        function("i8", &counted("i", "%n", "entry", &check("%k = add i8 %i, 2", "ult"), "exit"));
    let header = func.def_block(func.value_named("i").unwrap()).unwrap();
    let mut hints = func.loop_hints(header);
    hints.is_vectorized = true;
    func.set_loop_hints(header, hints);
    Outcome::of(&func).assert_refused("vectorised");
}

#[test]
fn each_refusal_has_its_reason() {
    let plain = check("%k = add i8 %i, 2", "ult");
    let long: String = (0..100).map(|n| format!("\ncall void @use(i64 {n})")).collect();
    for (body, reason) in [
        ("call void @use(i64 1)".into(), "it has no range check"),
        (check("%k = xor i8 %i, %n", "ult"), "is not affine"),
        (check("%k = load volatile i8, ptr @g", "ult"), "depends on %k"),
        (plain.clone() + "\ncall void @barrier()", "cannot be copied"),
        (plain + &long, "the gain is small"),
    ] {
        Outcome::of_loop(&body).assert_refused(reason);
    }
}

#[test]
fn structured_control_flow_is_left_alone() {
    let mut func =
        function("i8", &counted("i", "%n", "entry", &check("%k = add i8 %i, 2", "ult"), "exit"));
    func.dialect_mut().structured = true;
    Outcome::of(&func).assert_refused("structured");
}

#[test]
fn a_second_run_leaves_the_fallback_alone() {
    let gated = Outcome::of_unknown_heat(&dear_loop("%n"));
    for outcome in [Outcome::of(&nest("%n", &check("%k = add i8 %i, %j", "ult"))), gated] {
        let (mut func, mut remarks) = (with_heat(outcome.func, Heat::Unknown), Remarks::enabled());
        assert!(!chrec_versioning::run(&mut func, &mut remarks));
        assert!(remarks.as_slice().iter().any(|remark| remark.message.contains("the fallback")));
    }
}

/// A loop whose test needs a product and its bounds.
fn dear_loop(bound: &str) -> Function {
    let body = check("%k = mul i8 %i, %n", "ult");
    function("i8", &format!("%few = and i8 %m, 3\n{}", counted("i", bound, "entry", &body, "exit")))
}

#[test]
fn a_dear_test_is_made_only_before_a_long_run() {
    let outcome = Outcome::of_unknown_heat(&dear_loop("%n"));
    assert!(outcome.is_fast(11, 120) && !outcome.is_fast(11, 110));
    assert!(!outcome.is_fast(2, 120) && Outcome::of(&dear_loop("%n")).is_fast(2, 120));
    let entry = outcome.func.insts(outcome.func.entry());
    assert!(entry.count() < 12, "the test stands before its gate:\n{}", outcome.func);
}

#[test]
fn a_loop_that_is_always_short_gets_no_dear_test() {
    Outcome::of_unknown_heat(&dear_loop("%few")).assert_refused("would not pay");
}

#[test]
fn equal_limits_do_not_bound_each_other_for_ever() {
    let blocks = "br label %outer
        outer:
          %a = phi i8 [ 0, %entry ], [ %a.next, %latch ]
          %b = phi i8 [ 0, %entry ], [ %b.next, %latch ]
          %same = icmp eq i8 %a, %b
          br i1 %same, label %inner, label %latch
        inner:
          %j = phi i8 [ 0, %outer ], [ %j.next, %pass ]
          %first = icmp ult i8 %j, %a
          br i1 %first, label %body, label %latch
        body:
          %ok = icmp ult i8 %a, %m
          br i1 %ok, label %pass, label %fail
        pass:
          %j.next = add i8 %j, 1
          %second = icmp ult i8 %j.next, %b
          br i1 %second, label %inner, label %latch
        latch:
          %a.next = load volatile i8, ptr @g
          %b.next = load volatile i8, ptr @g
          %again = icmp ult i8 %a.next, %n
          br i1 %again, label %outer, label %exit";
    let outcome = Outcome::of(&function("i8", blocks));
    assert!(outcome.copies().all(|lp| outcome.forest.depth(lp) == 2), "{:?}", outcome.remarks);
}
