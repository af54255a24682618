//! What must be frozen, and what may be undef.

use chrec_ir::Function;
use chrec_loops::{LoopForest, is_as_definite, must_freeze, uses_undef_once};

fn looping(body: &str) -> Function {
    let text = format!(
        "define void @f(ptr %p, i64 %x, i32 %y, i1 noundef %c) {{; entry:; br label %loop; \
        loop:; %i = phi i64 [ %x, %entry ], [ %next, %latch ]; %j = phi i64 [ 0, %entry ], [ %sum, %latch ]; \
        {body}; br label %latch; \
        latch:; %next = add i64 %i, 1; %sum = add i64 %j, %x; br label %loop; exit:; ret void; }}; \
        declare void @may_exit()"
    );
    chrec_llvm::parse_function(&text.replace("; ", "\n")).unwrap_or_else(|error| panic!("{error}"))
}

/// The names of the parameters to freeze.
fn frozen(body: &str) -> String {
    let func = looping(body);
    let forest = LoopForest::new(&func);
    let lp = forest.loops().next().unwrap();
    let doubtful = must_freeze(&func, &forest, lp, func.params().iter().copied());
    doubtful.into_iter().filter_map(|value| func.value_name(value)).collect()
}

#[test]
fn a_sure_access_shows_all_that_decides_its_address() {
    let store = |index| frozen(&format!("%a = getelementptr {index}; store i8 0, ptr %a"));
    assert_eq!(store("i8, ptr %p, i64 %i"), "y");
    assert_eq!(store("i32, ptr %p, i32 %y"), "x");
    // The upper bits may be undef; and a step is not needed yet.
    assert_eq!(store("i32, ptr %p, i64 %i"), "xy");
    assert_eq!(store("i8, ptr %p, i64 %j"), "xy");
}

#[test]
fn an_access_that_may_not_run_shows_nothing() {
    let after = |first| frozen(&format!("{first}; store i8 0, ptr %p"));
    assert_eq!(after("br i1 %c, label %arm, label %on; arm:; br label %on; on:"), "xy");
    assert_eq!(after("br i1 %c, label %latch, label %on; on:"), "pxy");
    assert_eq!(after("br i1 %c, label %exit, label %on; on:"), "pxy");
    assert_eq!(after("br label %spin; spin:; br i1 %c, label %spin, label %on; on:"), "pxy");
    assert_eq!(after("call void @may_exit()"), "pxy");
}

#[test]
fn a_branch_does_not_rule_out_undef() {
    assert_eq!(frozen("%t = icmp ult i32 %y, 0; br i1 %t, label %exit, label %on; on:"), "pxy");
}

#[test]
fn undef_may_go_into_a_value_once() {
    let func = looping("%twice = shl i64 %x, 1; %double = add i64 %x, %x");
    let (forest, value) = (LoopForest::new(&func), |name| func.value_named(name).unwrap());
    let once = |names: &[&str]| {
        let values: Vec<_> = names.iter().map(|name| func.value_named(name).unwrap()).collect();
        uses_undef_once(&func, &forest, &values)
    };
    assert!(once(&["twice", "y"]) && once(&["next"]));
    assert!(!once(&["double"]) && !once(&["twice", "i"]) && !once(&["j"]));
    let definite = |name, leaf| is_as_definite(&func, &forest, value(name), &[value(leaf)]);
    assert!(definite("twice", "x") && !definite("double", "x") && !definite("twice", "y"));
}
