//! `check-counts` lets true claims pass, and stops the program at false ones.

use chrec::{Pipeline, Remarks};

use crate::{FILL, assert_says, chrec, loops_that_may_not_end};

fn instrumented(text: &str) -> String {
    chrec("opt - --passes=check-counts", text).text().to_owned()
}

#[test]
fn claims_hold_in_random_programs_and_the_checks_change_nothing() {
    let pipeline: Pipeline = "check-counts".parse().unwrap();
    chrec_testing::test_pass(|func| {
        pipeline.run(func, &mut Remarks::default());
    });
}

#[test]
fn the_count_and_both_bounds_are_checked() {
    let text = instrumented(FILL);
    assert_says(&text, &["c\"fill:loop\\00\"", "define weak void @chrec_check_count("]);
    assert_says(&text, &["i64 4294967295, i32 0, ptr"]);
    assert_eq!((text.matches("i32 1, ptr").count(), text.matches("i32 0, ptr").count()), (1, 2));
}

#[test]
fn a_loop_that_departs_from_its_claim_traps() {
    let text = instrumented(FILL);
    assert_eq!(chrec("run - fill @4 3 10", &text).text(), "");
    let hasty = text.replace("%next = add i32 %i, 1", "%next = add i32 %i, 2");
    chrec("run - fill @4 3 10", hasty).assert_fails(1, &["trap", "@chrec_check_count"]);
}

#[test]
fn a_predicated_count_is_checked() {
    let text = instrumented(&loops_that_may_not_end());
    assert_eq!(chrec("run - clear @16 9", &text).text(), "");
    let hasty = text.replace("add i32 %i, 1", "add i32 %i, 2");
    chrec("run - clear @16 9", hasty).assert_fails(1, &["trap"]);
}

#[test]
fn a_wide_bound_saturates() {
    let early_exit = "%low = icmp ne i128 %next, %n\n%word = load volatile i128, ptr %p\n\
        %small = icmp ugt i128 %word, %i\n%more = and i1 %low, %small";
    let wide = FILL.replace("i32", "i128").replace("%more = icmp ne i128 %next, %n", early_exit);
    // The bound is 2^64, which would truncate to 0. The loop takes 9 back edges.
    let text = instrumented(&wide);
    assert_says(&text, &["call void @chrec_check_count"]);
    assert_eq!(chrec("run - fill @16 3 0x10000000000000001", text).text(), "");
}
