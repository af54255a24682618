//! Loops whose counts differ by a constant.

use chrec_loops::Remarks;
use chrec_testing::{Tally, config};
use proptest::test_runner::{TestCaseError, TestRunner};

use crate::{FORMS, Form, Outcome, counted, function, load, store};

/// The first loop writes `@a[i]`, and the second reads `@a[j + offset]`.
fn pair(form: Form, bounds: [&str; 2], offset: i32) -> String {
    counted(form, "i", bounds[0], "0", &store("i8", "@a", 1, 0))
        + &counted(form, "j", bounds[1], "0", &load("@a", 1, offset))
        + "%both = xor i8 %i.sum, %j.sum"
}

fn outcome(form: Form, bounds: [&str; 2], offset: i32) -> Outcome {
    Outcome::of(&function(&pair(form, bounds, offset), "%both"))
}

const UNGUARDED: [Form; 3] = [Form::TopTested, Form::Rotated, Form::MiddleTested];

#[test]
fn a_longer_first_loop_gets_ahead_by_its_surplus() {
    for form in UNGUARDED {
        outcome(form, ["12", "10"], 2).assert_fused();
        let refused = outcome(form, ["12", "10"], 3);
        refused.assert_refused("differ by 2, and peeling does not help");
        assert!(
            refused.func.blocks().all(|it| !refused.func.block_name(it).unwrap().contains("peel"))
        );
    }
}

#[test]
fn a_longer_second_loop_finishes_alone() {
    for form in [Form::TopTested, Form::Rotated] {
        outcome(form, ["10", "13"], 0).assert_fused();
        outcome(form, ["10", "13"], 1).assert_refused("differ by 3");
    }
}

#[test]
fn a_large_surplus_or_a_short_rest_is_not_peeled() {
    outcome(Form::TopTested, ["14", "9"], 0).assert_refused("counts may differ");
    outcome(Form::TopTested, ["4", "2"], 0).assert_refused("counts may differ");
}

#[test]
fn a_symbolic_count_must_be_known_not_to_wrap() {
    let with = |shorter: &str| {
        let start = format!("%short = {shorter}\n%long = add i4 %short, 1\n");
        Outcome::of(&function(&(start + &pair(Form::TopTested, ["%long", "%short"], 1)), "%both"))
    };
    with("lshr i4 %n, 1").assert_fused();
    with("add i4 %n, 0").assert_refused("counts may differ");
}

#[test]
fn any_two_counts_keep_their_behavior() {
    let tally = Tally::of(|func, _| chrec_fusion::run(func, &mut Remarks::enabled()));
    let cases = (0..FORMS.len(), 1..12u32, -4..5i32, -3..4i32);
    let outcome = TestRunner::new(config(150)).run(&cases, |(form, first, surplus, offset)| {
        let [a, b] = [first, first.saturating_add_signed(surplus)].map(|it| it.to_string());
        let func = function(&pair(FORMS[form], [&a, &b], offset), "%both");
        tally.check(&func).map_err(|it| TestCaseError::fail(it.to_string()))
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    tally.assert_fired(20);
}
