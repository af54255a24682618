//! What is found path by path, against brute force: relations between phis, and gaps that shrink.

use crate::family::{Family, comparisons};

/// A condition that no recurrence describes: one bit of `%c` after another.
const PICK: &str = "%turn = and T %n, 3; %bits = lshr T %c, %turn; %pick = trunc T %bits to i1";

fn picking(steps: &[&str]) -> Vec<String> {
    steps.iter().map(|step| format!("{PICK}; {step}")).collect()
}

/// Each step under each test, which is made at the top of the loop and gives `%on`.
fn while_loops(starts: &[&str], tests: &[String], steps: &[String]) -> Family {
    let body = |test| {
        steps.iter().map(move |step| {
            format!("{test}; br i1 %on, label %latch, label %exit; latch:; {step}")
        })
    };
    let bodies: Vec<String> = tests.iter().flat_map(body).collect();
    Family::new(starts, &bodies, &["%go = and i1 true, true"])
}

/// Each comparison is a value, which the analysis is asked to decide.
#[test]
fn an_index_that_trails_another() {
    let steps = picking(&[
        "%more = add T %x, 1; %next = select i1 %pick, T %more, T %x",
        "%more = add T %x, 2; %next = select i1 %pick, T %more, T %x",
        "%more = add nuw T %x, 1; %next = select i1 %pick, T %x, T %more",
        "%less = add T %x, -1; %next = select i1 %pick, T %less, T %x",
        "%next = select i1 %pick, T %n.next, T %x",
        "%more = add T %x, 1; %end = icmp eq T %more, %b; %next = select i1 %end, T 0, T %more",
        "%more = add T %x, 1; %top = add T %b, -1; %next = and T %more, %top",
    ]);
    let tests = comparisons(&[
        "%check = icmp P T %x, %b; %go = icmp ult T %n.next, %b",
        "%check = icmp P T %next, %n; %go = icmp slt T %n.next, %b",
    ]);
    let guards = ["%ok = icmp sgt T %b, 0"];
    Family::new(&["0", "1"], &steps, &tests)
        .guarded_by(&guards)
        .with_values()
        .reaches(280, 33040, 1680);
}

#[test]
fn gaps_that_either_end_closes() {
    let halve = "%gap = sub T %y, %x; %half = lshr T %gap, 1; %mid = add T %x, %half";
    let choose = |x: &str, y: &str| {
        format!("%next = select i1 %pick, T {x}, T %x; %y.next = select i1 %pick, T %y, T {y}")
    };
    let (stepped, halved) = (choose("%up", "%down"), choose("%up", "%mid"));
    let steps = picking(&[
        &format!("%up = add T %x, 1; %down = add T %y, -1; {stepped}"),
        &format!("%up = add nsw T %x, 2; %down = add nsw T %y, -1; {stepped}"),
        &format!("%up = add T %x, 1; %down = add T %y, 1; {stepped}"),
        &format!("{halve}; %up = add T %mid, 1; {halved}"),
        &format!("{halve}; %up = add T %mid, 0; {halved}"),
        &format!("{halve}; %up = add T %mid, 1; %down = add T %mid, -1; {stepped}"),
        &format!("%sum = add T %x, %y; %mid = lshr T %sum, 1; %up = add T %mid, 1; {halved}"),
    ]);
    let tests = comparisons(&["%check = icmp ule T %y, %b; %go = icmp P T %next, %y.next"]);
    let guards = ["%ok = icmp ult T %a, %b"];
    let at_top = comparisons(&["%check = icmp ule T %y, %b; %on = icmp P T %x, %y"]);
    while_loops(&["%a"], &at_top, &steps).with_values().reaches(2, 528, 2097);
    Family::new(&["%a"], &steps, &tests).guarded_by(&guards).with_values().reaches(2, 243, 2138);
}

#[test]
fn counters_that_take_turns() {
    let steps = picking(
        &["1", "2", "-1", "0"]
            .map(|by| {
                format!(
                    "%left = add T %x, 1; %right = add T %y, {by}; \
             %next = select i1 %pick, T %left, T %x; %y.next = select i1 %pick, T %y, T %right"
                )
            })
            .each_ref()
            .map(String::as_str),
    );
    let tests = comparisons(&[
        "%p = icmp ult T %x, %a; %q = icmp P T %y, 9; %on = and i1 %p, %q",
        "%p = icmp slt T %x, %a; %q = icmp P T %y, 2; %on = select i1 %p, i1 true, i1 %q",
    ]);
    while_loops(&["0"], &tests, &steps).reaches(0, 0, 2416);
}

#[test]
fn values_that_shrink_or_grow_by_a_ratio() {
    let steps = picking(&[
        "%d = call T @llvm.umax.T(T %y, T 1); %y.next = urem T %x, %d; %next = add T %y, 0",
        "%y.next = urem T %x, %y; %next = add T %y, 0",
        "%y.next = srem T %x, %y; %next = add T %y, 0",
        "%half = lshr T %y, 1; %y.next = sub T %y, %half; %next = add T %x, 0",
        "%less = add T %y, -1; %y.next = lshr T %less, 1; %next = add T %x, 0",
        "%two = shl T %y, 1; %by = select i1 %pick, T 1, T 2; %y.next = add T %two, %by; %next = add T %x, 0",
        "%two = shl nuw T %y, 1; %by = zext i1 %pick to T; %y.next = add nuw T %two, %by; %next = add T %x, 0",
    ]);
    let tests = comparisons(&[
        "%go = icmp P T %y.next, 0",
        "%go = icmp P T %y.next, 1",
        "%go = icmp P T %y, %a",
    ]);
    Family::new(&["%a"], &steps, &tests).reaches(8, 3407, 6334);
}
