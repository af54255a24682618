//! A limit on work says so in the reason, and a loop just within it is counted.

use chrec_scev::{Limit, Reason, ScalarEvolution};

use crate::answers::parse;

fn outcome(text: &str) -> Result<(), Reason> {
    let func = parse(&format!(
        "define void @f(i32 noundef %n) {{; entry:; br label %loop; loop:; {text}; exit:; ret void; }}"
    ));
    let scev = ScalarEvolution::new(&func);
    scev.exact_count(scev.loops().loops().next().unwrap()).map(drop)
}

const BACK: &str = "br i1 %go, label %loop, label %exit";

/// `%x0` starts at `start`. Each variable gains the next, and the last gains 1.
fn chained(start: &str, count: usize) -> String {
    let phis =
        (0..count).map(|i| format!("%x{i} = phi i32 [ {start}, %entry ], [ %y{i}, %loop ]; "));
    let gain = |i| if i + 1 < count { format!("%x{}", i + 1) } else { "1".into() };
    let steps = (0..count).map(|i| format!("%y{i} = add i32 %x{i}, {}; ", gain(i)));
    phis.chain(steps).collect::<String>() + "%go = icmp ne i32 %x0, 77; " + BACK
}

#[test]
fn a_polynomial_has_a_highest_order() {
    assert!(matches!(outcome(&chained("%n", 6)), Err(Reason::UnsolvedTest(_))));
    assert_eq!(outcome(&chained("%n", 7)), Err(Reason::Limit(Limit::Order)));
    assert_eq!(outcome(&chained("%n", 12)), Err(Reason::Limit(Limit::Dependencies)));
}

#[test]
fn a_simulation_has_a_last_iteration() {
    let cubes = |last: u32| {
        let square =
            "%i = phi i32 [ 0, %entry ], [ %j, %loop ]; %j = add i32 %i, 1; %s = mul i32 %i, %i";
        format!("{square}; %c = mul i32 %s, %i; %go = icmp ne i32 %c, {}; {BACK}", last.pow(3))
    };
    assert_eq!(outcome(&cubes(299)), Ok(()));
    assert_eq!(outcome(&cubes(300)), Err(Reason::Limit(Limit::Iterations)));
}

#[test]
fn only_so_many_exits_may_be_in_doubt() {
    let exits = |count: u32| {
        let exit = |i| {
            format!("%c{i} = icmp eq i32 %n, {i}; br i1 %c{i}, label %exit, label %b{i}; b{i}:; ")
        };
        let exits: String = (0..count).map(exit).collect();
        let latch = count - 1;
        format!(
            "%i = phi i32 [ 0, %entry ], [ %j, %b{latch} ]; {exits}%j = add i32 %i, 1; %go = icmp ne i32 %i, 9; {BACK}"
        )
    };
    assert_eq!(outcome(&exits(8)), Ok(()));
    assert_eq!(outcome(&exits(9)), Err(Reason::Limit(Limit::UncertainExits)));
}

#[test]
fn only_a_small_inner_nest_advances_a_variable() {
    // Each level runs twice, and the innermost adds 1 to what the outermost tests.
    let nest = |depth: usize| {
        let name = |level| if level == 0 { "loop".into() } else { format!("h{level}") };
        let mut text = String::from("%x0 = phi i32 [ 0, %entry ], [ %sum, %l0 ]; br label %h1; ");
        for level in 1..=depth {
            let (outer, up) = (name(level - 1), level - 1);
            text += &format!(
                "h{level}:; %x{level} = phi i32 [ %x{up}, %{outer} ], [ %sum, %l{level} ]; \
                 %k{level} = phi i1 [ true, %{outer} ], [ false, %l{level} ]; "
            );
            text += &match level < depth {
                true => format!("br label %h{}; ", level + 1),
                false => format!("%sum = add i32 %x{level}, 1; br label %l{level}; "),
            };
        }
        for level in (1..=depth).rev() {
            text +=
                &format!("l{level}:; br i1 %k{level}, label %h{level}, label %l{}; ", level - 1);
        }
        text + "l0:; %go = icmp ult i32 %sum, 1000; " + BACK
    };
    assert_eq!(outcome(&nest(4)), Ok(()));
    assert_eq!(outcome(&nest(5)), Err(Reason::Limit(Limit::InnerNest)));
}
