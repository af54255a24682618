//! The closed forms that are no polynomials, against brute force. `%y` counts down from `%b`.

use crate::family::{Family, assigned, comparisons};

const COUNTED: [&str; 2] = ["%go = icmp ne T %n, %b", "%go = icmp ugt T %y, 2"];

/// Each template with `%i` replaced by a rising counter, and by a falling one.
fn both_ways(templates: &[&str]) -> Vec<String> {
    templates.iter().flat_map(|it| ["%n", "%y"].map(|counter| it.replace("%i", counter))).collect()
}

#[test]
fn values_that_settle() {
    let steps = [
        "%m = or T %x, %c; %next = and T %m, 11",
        "%m = and T %x, %c; %next = xor T %m, 6",
        "%m = call T @llvm.smax.T(T %x, T %c); %next = call T @llvm.umin.T(T %m, T 5)",
        "%p = icmp slt T %x, 0; %next = select i1 %p, T %c, T %x",
        "%p = icmp ult T %x, %c; %m = add T %x, 1; %next = select i1 %p, T %m, T 3",
        "%next = urem T %x, 5",
        "%m = add T %x, %c; %next = or T %m, 4",
    ];
    Family::new(&["%a"], &steps, &COUNTED).closing(12).reaches(14, 4032, 196);
}

#[test]
fn reductions_of_a_counter() {
    let steps = both_ways(&[
        "%next = xor T %x, %i",
        "%next = or T %x, %i",
        "%next = and T %x, %i",
        "%m = mul T %i, 2; %next = xor T %m, %x",
        "%m = add T %i, %c; %next = xor T %m, %x",
        "%next = call T @llvm.umax.T(T %x, T %i)",
        "%next = call T @llvm.smin.T(T %i, T %x)",
        "%m = mul T %i, 3; %next = call T @llvm.umin.T(T %x, T %m)",
    ]);
    Family::new(&["%a"], &steps, &COUNTED).closing(13).reaches(32, 9216, 448);
}

#[test]
fn sums_of_quotients_and_residues() {
    let gains = [
        "udiv T %i, 3",
        "lshr T %i, 1",
        "sdiv T %i, 2",
        "urem T %i, 3",
        "and T %i, 5",
        "srem T %i, 3",
        "urem T %i, %d",
        "udiv T %i, %d",
    ];
    let steps: Vec<String> = (both_ways(&gains).iter())
        .map(|gain| format!("%d = or T %c, 1; %g = {gain}; %next = add T %x, %g"))
        .collect();
    Family::new(&["0"], &steps, &COUNTED).closing(26).reaches(32, 8640, 448);
}

#[test]
fn steps_that_a_condition_chooses() {
    let conditions = comparisons(&both_ways(&["%p = icmp P T %i, %c"]));
    let others = both_ways(&[
        "%r = urem T %i, 3; %p = icmp eq T %r, 1",
        "%r = and T %i, 3; %p = icmp ugt T %r, 1",
    ]);
    let fixed = ["%p = icmp slt T %c, 2".to_owned(), "%p = icmp ult T %x, %c".to_owned()];
    let arms = [
        "%m = add T %x, 2; %next = select i1 %p, T %m, T %x",
        "%m = add T %x, %n; %next = select i1 %p, T 1, T %m",
    ];
    let steps: Vec<String> = (conditions.iter().chain(&others).chain(&fixed))
        .flat_map(|condition| arms.map(|arms| format!("{condition}; {arms}")))
        .collect();
    Family::new(&["0"], &steps, &COUNTED[..1]).closing(26).reaches(52, 12224, 780);
}

#[test]
fn quotients_of_a_counter() {
    let steps = assigned(&[
        "add T %x, 2",
        "add nuw T %x, 2",
        "add nsw T %x, -2",
        "add nsw T %x, 6",
        "add nuw T %x, 3",
    ]);
    let tests: Vec<String> = ["udiv T %x, 2", "sdiv T %x, 2", "ashr T %x, 1", "udiv T %next, 3"]
        .iter()
        .flat_map(|q| {
            ["ult T %x", "ne T %q", "sgt T %q"].map(|it| format!("%q = {q}; %go = icmp {it}, %b"))
        })
        .collect();
    Family::new(&["%a", "2"], &steps, &tests).closing(32).reaches(32, 8950, 2582);
}
