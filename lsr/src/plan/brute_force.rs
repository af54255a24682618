//! Compares the search with trying every combination, on small loops.

use chrec_expander::Expander;
use chrec_ir::{Function, Target};

use super::Plan;
use crate::body::Body;
use crate::price::UNIT;
use crate::search::Problem;
use chrec_loops::Registers;

/// The cost of a combination, from scratch.
fn cost(problem: &Problem, choices: &[usize]) -> i64 {
    let mut held = vec![false; problem.items.len()];
    let mut pending: Vec<u32> =
        choices.iter().flat_map(|&choice| problem.choices[choice].items.iter().copied()).collect();
    let (mut cost, mut registers) =
        (choices.iter().map(|&choice| problem.choices[choice].cost).sum::<i64>(), 0);
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut held[id as usize], true) {
            let item = &problem.items[id as usize];
            (cost, registers) = (cost + item.cost, registers + item.registers);
            pending.extend(&item.items);
        }
    }
    cost + problem.spill * (registers - problem.free_registers).max(0)
}

fn least_cost(problem: &Problem, choices: &mut Vec<usize>) -> i64 {
    let Some(open) = problem.uses.get(choices.len()) else { return cost(problem, choices) };
    let costs = open.clone().map(|choice| {
        choices.push(choice);
        let least = least_cost(problem, choices);
        choices.pop();
        least
    });
    costs.min().expect("a use can be left as it is")
}

/// A counted loop that stores to `p[a·i]` and `q[b·i + 1]`, and does something more with `i`.
fn small_loop(a: &str, b: &str, more: &str) -> Function {
    let text = format!(
        "define void @f(ptr %p, ptr %q, i64 %s, i32 %count) {{
        entry:
          %n = zext i32 %count to i64
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %a = mul i64 %i, {a}
          %b = mul i64 %i, {b}
          %first = getelementptr i32, ptr %p, i64 %a
          %second = getelementptr [1 x i16], ptr %q, i64 %b, i64 1
          store i32 0, ptr %first
          store i16 0, ptr %second
          {more}
          %next = add i64 %i, 1
          %done = icmp eq i64 %next, %n
          br i1 %done, label %exit, label %loop
        exit:
          ret void
        }}"
    );
    chrec_llvm::parse_function(&text).unwrap()
}

/// How much the search's result costs beyond the best.
fn excess(mut func: Function, target: &Target) -> i64 {
    let (expander, mut excess) = (Expander::new(&mut func), 0);
    let body = Body::new(&expander, expander.loops().loops().next().unwrap()).unwrap();
    let plan = Plan::with_solver(&body, Registers::widest([].into_iter()), target, |problem| {
        let (before, after) = problem.solve();
        assert_eq!(
            (before.cost, after.cost),
            (cost(problem, &before.choices), cost(problem, &after.choices))
        );
        assert!(after.cost <= before.cost);
        excess = after.cost - least_cost(problem, &mut Vec::new());
        (before, after)
    });
    assert!(plan.is_some());
    excess
}

#[test]
fn the_search_comes_close_to_the_best() {
    let (strides, mut excesses) = (["1", "3", "-2", "%s"], Vec::new());
    for target in Target::NAMES.iter().filter_map(|name| Target::named(name)) {
        for (a, b) in strides.iter().flat_map(|a| strides.map(|b| (a, b))) {
            for more in ["", "store i64 %i, ptr %p", "store i64 %a, ptr %p"] {
                excesses.push(excess(small_loop(a, b, more), &target));
            }
        }
    }
    excesses.sort_unstable();
    let (best, worst) =
        (excesses.iter().filter(|&&excess| excess == 0).count(), excesses[excesses.len() - 1]);
    println!("the best in {best} of {}; at worst {worst}/{UNIT} more", excesses.len());
    assert!(excesses[0] == 0 && 10 * best >= 9 * excesses.len() && worst < UNIT, "{excesses:?}");
}
