//! Loop forms, and copies of loops.

use chrec_ir::{Block, Function, Opcode};
use chrec_loops::{Form, LoopForest, Watermark, establish, get_or_create_preheader, promote_slots};
use proptest::prelude::*;

use crate::graphs::{Graph, assert_same_results, function, graphs};
use crate::{all, block, headed_by, parse};

const FORMS: [Form; 4] = [Form::PREHEADER, Form::DEDICATED_EXITS, Form::SINGLE_LATCH, Form::LCSSA];

fn in_ssa(graph: &Graph) -> Function {
    let mut func = function(graph);
    promote_slots(&mut func);
    func
}

fn headers(forest: &LoopForest) -> Vec<Block> {
    forest.loops().map(|lp| forest.header(lp)).collect()
}

proptest! {
    #![proptest_config(chrec_testing::config(500))]

    #[test]
    fn chosen_loops_get_their_forms(graph in graphs(), forms in proptest::sample::subsequence(&FORMS, 1..=4), mask: u16) {
        let before = in_ssa(&graph);
        let (mut func, mut forest) = (before.clone(), LoopForest::new(&before));
        let form = forms.into_iter().reduce(|a, b| a | b).unwrap();
        let chosen: Vec<_> = forest.loops().filter(|lp| mask >> lp.as_u32() & 1 == 1).collect();
        forest.establish_for(&mut func, form, &chosen);
        assert_same_results(&before, &func);
        prop_assert!(chosen.iter().all(|&lp| forest.has_form(&func, lp, form)), "{}", func);
        prop_assert_eq!(headers(&forest), headers(&LoopForest::new(&before)));
        prop_assert!(!forest.establish_for(&mut func, form, &chosen));
    }

    #[test]
    fn unused_forms_are_taken_back(graph in graphs()) {
        let before = in_ssa(&graph);
        let (mut func, mut forest) = (before.clone(), LoopForest::new(&before));
        let watermark = Watermark::new(&func);
        forest.establish(&mut func, Form::SIMPLE);
        watermark.tidy(&mut func);
        assert_same_results(&before, &func);
        prop_assert_eq!(func.blocks().count(), before.blocks().count());
    }

}

#[test]
fn a_preheader_takes_over_the_entries_of_a_phi() {
    let mut func = parse(
        "define i8 @f(i1 %c) {
        entry:
          br i1 %c, label %side, label %loop
        side:
          br label %loop
        loop:
          %i = phi i8 [ 1, %entry ], [ 2, %side ], [ %next, %loop ]
          %next = add i8 %i, 1
          br i1 %c, label %loop, label %exit
        exit:
          ret i8 %next
        }",
    );
    let forest = LoopForest::new(&func);
    let lp = headed_by(&func, &forest, "loop");
    assert!(!forest.has_form(&func, lp, Form::LCSSA));
    let preheader = get_or_create_preheader(&mut func, lp).unwrap().unwrap();
    assert_eq!(preheader, block(&func, "loop.preheader"));
    assert_eq!(
        func.operands(all(&func, Opcode::Phi)[0]),
        [func.clone().int(chrec_ir::Type::I8, 1), func.clone().int(chrec_ir::Type::I8, 2)]
    );
    assert_eq!(get_or_create_preheader(&mut func, lp), Ok(Some(preheader)));
}

#[test]
fn a_block_whose_address_is_taken_gets_no_preheader() {
    let mut func = parse(
        "define void @f(ptr %to) {
        entry:
          indirectbr ptr %to, [label %loop, label %exit]
        loop:
          indirectbr ptr %to, [label %loop, label %exit]
        exit:
          ret void
        }",
    );
    let mut forest = LoopForest::new(&func);
    let lp = headed_by(&func, &forest, "loop");
    assert!(!forest.establish(&mut func, Form::SIMPLE));
    assert_eq!(get_or_create_preheader(&mut func, lp), Ok(None));
    assert!(matches!(forest.check_copy(&func, lp), Err(chrec_loops::Declined::FixedEntry(_))));
}

#[test]
fn random_programs_keep_their_behavior() {
    chrec_testing::test_pass(|func| {
        promote_slots(func);
        establish(func, Form::SIMPLE | Form::LCSSA);
    });
}
