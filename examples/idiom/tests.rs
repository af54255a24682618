//! Tests of the pass in `idiom.rs`, as its author would write them.

use chrec::{Function, LoopForest};
use chrec_testing::{Idiom, Shape, same_behavior, test_pass_on, test_pass_until};

use super::replace_idioms;

fn callees(func: &Function) -> Vec<&str> {
    func.blocks().flat_map(|block| func.insts(block)).filter_map(|inst| func.callee(inst)).collect()
}

#[test]
fn fills_and_copies_keep_their_behaviour() {
    test_pass_until(Shape::of_idioms(&[Idiom::Fill]), 60, replace_idioms);
    let mut seen = Vec::new();
    test_pass_until(Shape::of_idioms(&[Idiom::Copy]), 60, |func| {
        replace_idioms(func);
        seen.extend(callees(func).into_iter().map(str::to_owned));
    });
    assert!(seen.contains(&"memcpy".into()) && seen.contains(&"memmove".into()));
}

#[test]
fn other_programs_keep_theirs() {
    test_pass_on(Shape::default(), 100, replace_idioms);
}

/// What becomes of `do p[i + to] = VALUE; while (++i != 8)`, where `%x` is `p[i + from]`.
fn outcome(step: i32, [to, from]: [i32; 2], value: &str) -> Vec<String> {
    let load = if value == "%x" { "%x = load i16, ptr %source, align 1" } else { "" };
    let before = chrec::llvm::parse_function(&format!(
        "define void @f(ptr %p) {{
         entry:
           br label %loop
         loop:
           %i = phi i16 [ 0, %entry ], [ %next, %loop ]
           %element = getelementptr i16, ptr %p, i16 %i
           %source = getelementptr i16, ptr %element, i64 {from}
           {load}
           %target = getelementptr i16, ptr %element, i64 {to}
           store i16 {value}, ptr %target, align 1
           %next = add nsw i16 %i, {step}
           %more = icmp ne i16 %next, {}
           br i1 %more, label %loop, label %exit
         exit:
           ret void
         }}",
        8 * step
    ))
    .unwrap();
    let mut after = before.clone();
    assert_eq!(replace_idioms(&mut after), LoopForest::new(&after).is_empty());
    assert!(same_behavior(&before, &after).unwrap().compared > 0);
    callees(&after).into_iter().map(str::to_owned).collect()
}

#[test]
fn each_match_has_a_near_miss() {
    for step in [1, -1] {
        assert_eq!(outcome(step, [0, 0], "257"), ["memset"]);
        assert!(outcome(step, [0, 0], "256").is_empty());
        assert!(outcome(step, [0, 0], "%i").is_empty());
        assert!(outcome(2 * step, [0, 0], "257").is_empty());
        assert_eq!(outcome(step, [0, step], "%x"), ["memmove"]);
        assert!(outcome(step, [step, 0], "%x").is_empty());
    }
}
