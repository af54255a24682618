//! The solvers again, where guards, other exits and other conditions add to what they may assume,
//! or take from it.

use crate::family::{Family, assigned, comparisons};

fn against_limit(predicates: &[&str]) -> Vec<String> {
    let each = |p: &&str| ["%x", "%next"].map(|side| format!("%go = icmp {p} T {side}, %b"));
    predicates.iter().flat_map(each).collect()
}

#[test]
fn guards_on_starts_and_limits() {
    let orders = [
        "ult T %a, %b",
        "sle T %a, %b",
        "sgt T %a, %b",
        "ult T %b, 13",
        "ult T %b, 14",
        "ult T %b, 15",
        "slt T %b, 7",
        "sgt T %b, -7",
        "sgt T %a, -1",
        "ult T %a, 9",
    ];
    let mut guards = orders.map(|order| format!("%ok = icmp {order}")).to_vec();
    guards.extend(
        [2, 3].map(|by| format!("%d = sub T %b, %a; %r = urem T %d, {by}; %ok = icmp eq T %r, 0")),
    );
    guards.push("%d = sub T %b, %a; %ok = icmp ult T %d, 7".to_owned());
    let steps = assigned(&[
        "add T %x, 1",
        "add T %x, 3",
        "add T %x, -2",
        "add nsw T %x, 2",
        "sub nuw T %x, 3",
    ]);
    let tests = against_limit(&["ne", "ult", "ule", "slt", "sge"]);
    Family::new(&["%a"], &steps, &tests).guarded_by(&guards).reaches(235, 136_576, 15_661);
}

#[test]
fn guards_on_strides() {
    let mut guards = ["sgt T %c, 0", "sge T %c, 0", "slt T %c, -1", "sle T %c, 0", "ugt T %c, 2"]
        .map(|order| format!("%ok = icmp {order}"))
        .to_vec();
    guards.push("%r = and T %c, 1; %ok = icmp eq T %r, 1".to_owned());
    let operations = ["add", "add nsw", "add nuw", "sub", "sub nsw", "sub nuw"];
    let steps = operations.map(|operation| format!("%next = {operation} T %x, %c"));
    let tests = comparisons(&["%go = icmp P T %x, %b"]);
    Family::new(&["%a"], &steps, &tests).guarded_by(&guards).reaches(64, 61_135, 9920);
}

/// Steps that end in poison, and tests that they may pass until then.
fn flagged() -> (Vec<String>, [&'static str; 9]) {
    let steps = [
        "add T %x, 1",
        "add T %x, -1",
        "add nuw T %x, 1",
        "add nsw T %x, -2",
        "add nsw T %x, 3",
        "add nsw T %x, %c",
        "shl nuw T %x, 1",
    ];
    let tests = [
        "%q = icmp ule T %x, %b",
        "%q = icmp ugt T %x, %b",
        "%q = icmp sge T %next, %b",
        "%q = icmp ne T %x, %b",
        "%q = icmp eq T %x, %b",
        "%w = add nuw T %x, 5; %q = icmp ule T %w, %b",
        "%w = lshr T %b, %x; %v = and T %w, 1; %q = icmp eq T %v, 0",
        "%w = lshr T %b, %x; %q = icmp ne T %w, 0",
        "%w = mul nuw T %x, %x; %q = icmp ult T %w, %b",
    ];
    (assigned(&steps), tests)
}

#[test]
fn another_exit_may_come_before_the_poison() {
    let (steps, seconds) = flagged();
    let firsts = ["ult W %k, 16", "ne T %n, %c", "slt T %n, 2"];
    let exits = |first| {
        seconds.map(|q| format!("%p = icmp {first}; br i1 %p, label %latch, label %exit; latch:; {q}; %go = and i1 %q, true"))
    };
    Family::new(&["%a"], &steps, &firsts.map(exits).concat()).reaches(108, 27_610, 1690);
}

#[test]
fn another_condition_may_hide_the_poison() {
    let (steps, seconds) = flagged();
    let joins = [
        "%p = icmp ult W %k, 16; %go = select i1 %p, i1 %q, i1 false",
        "%p = icmp ult T %n, %c; %go = select i1 %p, i1 true, i1 %q",
        "%p = icmp ne T %n, 5; %go = or i1 %q, %p",
        "%p = icmp ult W %k, 2; %o = icmp ult W %k, 5; %r = or i1 %p, %q; %go = or i1 %r, %o",
        "%p = icmp ult W %k, 2; %o = icmp ult W %k, 5; %r = or i1 %p, %o; %go = or i1 %r, %q",
        "%p = icmp ult T %x, 9; %o = icmp ult W %k, 5; %r = and i1 %p, %q; %go = or i1 %r, %o",
        "%p = icmp ult T %a, 9; %o = icmp ne T %c, 5; %r = and i1 %p, %o; %go = or i1 %r, %q",
        "%p = icmp ule T %b, -1; %go = or i1 %q, %p",
        "%p = icmp ult T %n, 3; %o = icmp ult T %n, 9; %r = select i1 %o, i1 %q, i1 false; %go = or i1 %p, %r",
        "%p = icmp ult T %n, 9; %o = icmp ult T %n, 3; %r = or i1 %o, %q; %go = and i1 %r, %p",
    ];
    let tests = joins.map(|join| seconds.map(|q| format!("{q}; {join}"))).concat();
    Family::new(&["%a"], &steps, &tests).reaches(44, 30_645, 17_397);
}

#[test]
fn a_square_that_falls_first_may_pass_its_test_again() {
    let tests = comparisons(&[
        "%w = mul nsw T %x, %x; %q = icmp P T %w, %b; %p = icmp ult W %k, 2; %go = or i1 %q, %p",
    ]);
    Family::new(&["-2", "0"], &["%next = add nsw T %x, 1"], &tests).reaches(2, 50, 582);
}

#[test]
fn an_exit_that_is_skipped_bounds_nothing() {
    let (steps, seconds) = flagged();
    let skipping = |q| {
        format!(
            "%p = icmp ult T %n, %c; br i1 %p, label %test, label %latch; test:; {q}; \
             br i1 %q, label %latch, label %exit; latch:; %go = icmp eq T 0, 0"
        )
    };
    Family::new(&["%a"], &steps, &seconds.map(skipping)).reaches(0, 0, 2016);
}

#[test]
fn a_bound_is_no_poison_where_its_stride_was_never_needed() {
    let step = "%odd = or T %c, 1; %next = add nuw T %x, %odd";
    let tests = comparisons(&[
        "%u = mul T %n, %b; %v = xor T %u, %n; %p = icmp ult T %v, 5; br i1 %p, label %latch, label %exit; \
         latch:; %go = icmp P T %x, %b",
    ]);
    Family::new(&["%a"], &[step], &tests).reaches(0, 0, 239);
}

#[test]
fn a_test_that_fails_only_at_first_does_not_go_on_failing() {
    let tests =
        comparisons(&["%q = icmp P T %previous, %b; %p = icmp ult W %k, 2; %go = or i1 %q, %p"]);
    Family::new(&["%a"], &["%next = add T %x, 0"], &tests).reaches(0, 910, 320);
}
