//! What is sure to execute, and what is safe to speculate.

use chrec_loops::{Invariance, LoopForest};
use proptest::prelude::*;

use crate::graphs::{function, graphs, reached};
use crate::{block, headed_by, in_loop, inst};

fn is_sure(body: &str, must_progress: bool) -> bool {
    let mut func = in_loop("", &format!("{body}\n%v = add i32 %n, 1"), "");
    func.dialect_mut().must_progress = must_progress;
    let forest = LoopForest::new(&func);
    Invariance::new(&func)
        .sure_to_execute(inst(&func, "v"), headed_by(&func, &forest, "loop"))
        .is_ok()
}

#[test]
fn exits_and_calls_divert_control() {
    let diamond =
        |arm: &str| format!("br i1 %c, label %side, label %on\nside:\n{arm}\nbr label %on\non:");
    assert!(is_sure(&diamond("call void @fill(ptr %p)"), false));
    assert!(!is_sure(&diamond("call void @unknown()"), false));
    assert!(!is_sure("call void @unknown()", false));
    assert!(!is_sure("br i1 %c, label %exit, label %on\non:", false));
    assert!(!is_sure("br i1 %c, label %latch, label %on\non:", false));
}

#[test]
fn an_inner_loop_is_passed_only_if_it_must_end() {
    let inner = |work: &str| {
        format!("br label %inner\ninner:\n{work}\nbr i1 %c, label %inner, label %on\non:")
    };
    assert!(is_sure(&inner("store i32 0, ptr %p"), true));
    assert!(!is_sure(&inner("store i32 0, ptr %p"), false));
    assert!(!is_sure(&inner("%poll = load volatile i32, ptr %p"), true));
}

fn is_speculatable(before: &str, body: &str) -> bool {
    let func = in_loop(before, body, "");
    Invariance::new(&func)
        .speculatable(inst(&func, "v"), func.terminator(block(&func, "entry")))
        .is_ok()
}

#[test]
fn divisors() {
    let before = "%odd = or i32 %m, 1\n%unsure = or i32 %n, 1";
    for safe in ["udiv i32 %n, -1", "sdiv i32 %n, 2", "urem i32 %n, %odd"] {
        assert!(is_speculatable(before, &format!("%v = {safe}")), "{safe}");
    }
    for risky in [
        "udiv i32 %n, 0",
        "sdiv i32 %n, -1",
        "udiv i32 %n, %m",
        "srem i32 %n, %odd",
        "udiv i32 %n, %unsure",
    ] {
        assert!(!is_speculatable(before, &format!("%v = {risky}")), "{risky}");
    }
}

#[test]
fn a_guard_makes_a_divisor_safe() {
    for (test, op, is_safe) in [
        ("ne i32 %n, 0", "udiv", true),
        ("ne i32 %n, 0", "sdiv", false),
        ("sgt i32 %n, 0", "sdiv", true),
        ("sgt i32 %n, -1", "udiv", false),
    ] {
        let func = in_loop(
            "",
            &format!(
                "%ok = icmp {test}\nbr i1 %ok, label %on, label %latch\non:\n%v = {op} i32 %m, %n"
            ),
            "",
        );
        let division = inst(&func, "v");
        let mut invariance = Invariance::new(&func);
        assert_eq!(invariance.speculatable(division, division).is_ok(), is_safe, "{test}, {op}");
        assert!(invariance.speculatable(division, inst(&func, "ok")).is_err());
    }
}

#[test]
fn addresses() {
    let load = |base: &str, offset: i32, align: u32| {
        format!(
            "%at = getelementptr i8, ptr {base}, i64 {offset}\n%v = load i32, ptr %at, align {align}"
        )
    };
    for (base, size) in [("%sized", 8), ("%slot", 64), ("@g", 1024)] {
        assert!(is_speculatable("", &load(base, size - 4, 4)), "{base}");
        for (offset, align) in [(size - 3, 1), (-1, 1), (2, 4), (0, 64)] {
            assert!(!is_speculatable("", &load(base, offset, align)), "{base} + {offset}");
        }
    }
    assert!(!is_speculatable("", &load("%p", 0, 1)));
    assert!(!is_speculatable("call void @unknown()", &load("%sized", 0, 4)));
    let element = |index: &str, mask: u32| {
        format!(
            "%k = and i32 {index}, {mask}\n%at = getelementptr i32, ptr @g, i32 %k\n%v = load i32, ptr %at, align 4"
        )
    };
    assert!(is_speculatable("", &element("%m", 255)));
    assert!(!is_speculatable("", &element("%m", 256)));
    assert!(!is_speculatable("", &element("%n", 255)));
}

proptest! {
    #![proptest_config(chrec_testing::config(500))]

    #[test]
    fn no_way_avoids_a_block_that_control_passes_to(graph in graphs()) {
        let func = function(&graph);
        let forest = LoopForest::new(&func);
        let mut invariance = Invariance::new(&func);
        let live = forest.dominators().reverse_postorder();
        for (&from, &to) in live.iter().flat_map(|from| live.iter().map(move |to| (from, to))) {
            if invariance.passes(func.terminator(from), func.terminator(to)).is_ok() {
                for block in reached(&func, &[from], Some(to)) {
                    let onward = reached(&func, func.succs(block), Some(to));
                    prop_assert!(!func.succs(block).is_empty() && !onward.contains(&block), "{} to {}", from, to);
                }
            }
        }
    }
}
