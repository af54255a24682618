//! Random programs.

use chrec_ir::{Function, Value};
use chrec_scev::ScalarEvolution;
use chrec_testing::{Inputs, Shape, test_programs};

use crate::claims::{Claims, Coverage};

fn check(func: &Function, inputs: usize) -> Result<Coverage, String> {
    Claims::new(func).check(Inputs::new(func, inputs).chain(Inputs::undefined(func)), 2_500)
}

#[test]
fn claims_hold_on_all_narrow_inputs() {
    test_programs(Shape::arithmetic().with_widths(&[4]), 60, |program| {
        check(&program.function(), 256)
    });
}

#[test]
fn claims_hold_with_casts_memory_and_calls() {
    test_programs(Shape::default(), 200, |program| check(&program.function(), 24));
}

#[test]
fn claims_hold_beside_other_threads_and_types() {
    test_programs(Shape::memory_order(), 400, |program| check(&program.function(), 8));
}

#[test]
fn claims_hold_on_wide_types() {
    test_programs(Shape::arithmetic().with_widths(&[8, 32, 64, 128]), 100, |program| {
        check(&program.function(), 24)
    });
}

/// One line for each value and loop, asked in an order that the seed decides.
fn answers(func: &Function, seed: u64) -> Vec<String> {
    let scev = ScalarEvolution::new(func);
    let mut questions: Vec<usize> = (0..func.value_capacity() + scev.loops().len()).collect();
    questions.sort_by_key(|&question| (question as u64).wrapping_mul(seed));
    let mut answers = vec![String::new(); questions.len()];
    let show = |expr| scev.show(expr).to_string();
    for question in questions {
        answers[question] = match question.checked_sub(func.value_capacity()) {
            Some(position) => {
                let count = scev.count(scev.loops().loops().nth(position).unwrap());
                format!(
                    "{:?} {:?} {:?}",
                    count.exact.map(show),
                    count.symbolic_max.map(show),
                    count.constant_max
                )
            }
            None => {
                let value = func.id::<Value>(question as u32);
                let point = func
                    .has_value(value)
                    .then(|| func.def_block(value))
                    .flatten()
                    .map(|block| func.terminator(block));
                format!(
                    "{:?} {:?}",
                    scev.closed_form(value).map(show),
                    point.map(|point| scev.value_range(value, point))
                )
            }
        };
    }
    answers
}

#[test]
fn answers_do_not_depend_on_the_order_of_questions() {
    test_programs(Shape::default(), 200, |program| {
        let func = program.function();
        let in_order = answers(&func, 1);
        let shuffled = [u64::MAX, 0x9e37_79b9_7f4a_7c15]
            .into_iter()
            .flat_map(|seed| answers(&func, seed).into_iter().zip(&in_order));
        shuffled.into_iter().try_for_each(|(answer, expected)| {
            if answer == *expected {
                Ok(())
            } else {
                Err(format!("{answer} or {expected}\n{func}"))
            }
        })
    });
}

#[test]
fn each_part_of_a_count_is_the_same_alone() {
    test_programs(Shape::default(), 150, |program| {
        let func = program.function();
        let (whole, parts) = (ScalarEvolution::new(&func), ScalarEvolution::new(&func));
        for lp in whole.loops().loops() {
            let (count, exact) = (whole.count(lp), parts.exact_count(lp));
            let is_same = |a: Option<_>, b: Option<_>| {
                // Only the whole knows that a count whose bound is 0 is that.
                (count.constant_max == Some(0) && a.is_some() == b.is_some())
                    || a.map(|a| whole.show(a).to_string()) == b.map(|b| parts.show(b).to_string())
            };
            assert!(is_same(count.exact.ok(), exact.ok()) && count.exact.err() == exact.err());
            assert!(is_same(count.symbolic_max, parts.symbolic_max(lp)));
            assert_eq!(count.constant_max, parts.constant_max(lp));
            for block in whole.loops().exiting_blocks(lp) {
                let own = whole.exit_count(lp, block).unwrap().exact;
                assert_eq!(own.err(), parts.exact_exit_count(lp, block).unwrap().err());
            }
        }
        Ok::<_, String>(())
    });
}
