//! Rotation of top-tested loops.

use chrec_ir::{BlockFlags, Function};
use chrec_loops::{LoopForest, Remarks, promote_slots, rotate};
use proptest::prelude::*;

use crate::graphs::{assert_same_results, function, graphs};
use crate::{assert_valid, block, parse};

fn top_tested(header: &str, start: &str) -> Function {
    parse(&format!(
        "define i32 @f(i32 %n) {{
        entry:
          br label %head
        head:
          %i = phi i32 [ 0, %entry ], [ %next, %body ]
          {header}
          %go = icmp ult i32 %i, {start}
          br i1 %go, label %body, label %exit
        body:
          %next = add i32 %i, 1
          br label %head
        exit:
          ret i32 %i
        trap:
          call void @panic()
          unreachable
        }}
        declare void @panic()
        declare void @barrier() convergent"
    ))
}

fn rotated(func: &Function) -> Function {
    let mut after = func.clone();
    assert!(rotate(&mut after, &mut Remarks::default()));
    assert_same_results(func, &after);
    after
}

fn refusal(mut func: Function) -> String {
    let mut remarks = Remarks::enabled();
    assert!(!rotate(&mut func, &mut remarks));
    assert_valid(&func);
    remarks.as_slice()[0].message.clone()
}

#[test]
fn the_test_moves_down_and_the_promise_follows_the_loop() {
    let mut func = top_tested("", "%n");
    func.set_block_flags(block(&func, "head"), BlockFlags::MUST_PROGRESS);
    let func = rotated(&func);
    let body = block(&func, "body");
    assert_eq!(func.succs(func.entry()), [body, block(&func, "exit")]);
    assert_eq!(func.succs(body), [body, block(&func, "exit")]);
    assert_eq!(func.block_flags(body), BlockFlags::MUST_PROGRESS);
    assert!(refusal(func).contains("at the bottom already"));
}

#[test]
fn the_promise_of_a_loop_that_has_gone_is_not_inherited() {
    let mut func = top_tested("", "%n");
    func.set_block_flags(block(&func, "body"), BlockFlags::MUST_PROGRESS);
    assert!(rotate(&mut func, &mut Remarks::default()));
    assert!(func.block_flags(block(&func, "body")).is_empty());
}

#[test]
fn a_guard_that_always_passes_is_left_out() {
    let func = rotated(&top_tested("", "10"));
    assert_eq!(func.succs(func.entry()), [block(&func, "body")]);
}

#[test]
fn a_range_check_is_not_taken_for_the_test() {
    let func = rotated(&top_tested(
        "%ok = icmp ult i32 %i, 4\nbr i1 %ok, label %checked, label %trap\nchecked:",
        "%n",
    ));
    let forest = LoopForest::new(&func);
    let lp = forest.headed_by(block(&func, "body")).unwrap();
    assert_eq!(forest.latch(lp), Some(block(&func, "checked")));
}

#[test]
fn refusals_say_why() {
    assert!(refusal(top_tested("call void @barrier()", "%n")).contains("cannot be copied"));
    assert!(refusal(top_tested(&"call void @panic()\n".repeat(50), "%n")).contains("too large"));
    let mut structured = top_tested("", "%n");
    structured.dialect_mut().structured = true;
    assert!(refusal(structured).contains("structured"));
}

proptest! {
    #![proptest_config(chrec_testing::config(2000))]

    #[test]
    fn any_graph_keeps_its_results_and_is_rotated_once(graph in graphs()) {
        let mut before = function(&graph);
        promote_slots(&mut before);
        let mut func = before.clone();
        rotate(&mut func, &mut Remarks::default());
        assert_same_results(&before, &func);
        prop_assert_eq!(LoopForest::new(&func).len(), LoopForest::new(&before).len());
        prop_assert!(!rotate(&mut func, &mut Remarks::default()));
    }
}

#[test]
fn random_programs_keep_their_behavior() {
    chrec_testing::test_pass(|func| {
        rotate(func, &mut Remarks::default());
        assert!(!rotate(func, &mut Remarks::default()));
    });
}
