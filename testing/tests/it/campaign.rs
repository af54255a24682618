//! What a campaign counts, and what it prints.

use chrec_ir::{Flags, Function, Opcode};
use chrec_loops::{Form, establish, promote_slots};
use chrec_testing::{Idiom, Program, Shape, test_pass_on, test_pass_until, test_programs};

fn insts(func: &Function) -> Vec<chrec_ir::Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}

fn get_ready(func: &mut Function) {
    promote_slots(func);
    establish(func, Form::SIMPLE | Form::LCSSA);
}

#[test]
fn getting_ready_is_no_change_but_a_single_flag_is() {
    assert_eq!(test_pass_on(Shape::default(), 60, get_ready).changed, 0);
    let mut expected = 0;
    let summary = test_pass_on(Shape::default(), 30, |func| {
        get_ready(func);
        if let Some(inst) = insts(func).into_iter().find(|&it| !func.flags(it).is_empty()) {
            func.set_flags(inst, Flags::NONE);
            expected += 1;
        }
    });
    assert!(summary.changed == expected && expected > 0);
}

#[test]
#[should_panic(expected = "the pass changed only 0 of")]
fn a_pass_that_never_fires_fails() {
    test_pass_until(Shape::of_idioms(&[Idiom::Sum]), 1, get_ready);
}

#[test]
fn a_failure_prints_the_program_that_it_shrank_to() {
    let shape = Shape::of_idioms(&[Idiom::Copy]);
    let drop_stores = |func: &mut Function| {
        let stores = insts(func).into_iter().filter(|&it| func.opcode(it) == Opcode::Store);
        func.remove_insts(&stores.collect::<Vec<_>>());
    };
    let panic = std::panic::catch_unwind(|| test_pass_until(shape.clone(), 3, drop_stores));
    let report = *panic.unwrap_err().downcast::<String>().unwrap();
    assert!(report.contains("shape.idioms = vec![chrec::testing::Idiom::Copy];"), "{report}");
    let text = report.rsplit('"').nth(1).unwrap();
    assert!(text.len() < 100, "{text}");
    assert!(report.contains(&Program::from_hex(shape, text).function().to_string()), "{report}");
}

#[test]
fn idioms_verify_and_are_mostly_defined() {
    let (mut compared, mut undefined) = (0, 0);
    test_programs(Shape::of_idioms(Idiom::ALL), 60, |program| {
        let func = program.function();
        let coverage = chrec_testing::same_behavior(&func, &func)?;
        (compared, undefined) = (compared + coverage.compared, undefined + coverage.undefined);
        Ok::<_, chrec_testing::Mismatch>(())
    });
    assert!(compared > 3 * undefined, "{compared} against {undefined}");
}
