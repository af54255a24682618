//! Copying under a condition, peeling, unrolling and deletion.

use chrec_ir::{BlockFlags, CastOp, Function, Hint, Opcode, Type, Value};
use chrec_loops::{Declined, Form, Loop, LoopForest, copy_loop_if, copy_loops_if, delete_loop};
use chrec_loops::{establish, peel_first, peel_last, promote_slots, rotate, unroll};
use chrec_testing::{Shape, same_behavior, test_pass_on};
use proptest::prelude::*;

use crate::graphs::{assert_same_results, function, graphs};
use crate::{all, block, headed_by, in_loop, parse, value};

fn condition(func: &mut Function) -> Value {
    let (entry, first) = (func.entry(), func.params()[0]);
    let frozen = func.at_end(entry).freeze(first);
    func.at_end(entry).cast(CastOp::Trunc, frozen, Type::BOOL)
}

/// Applies the tool that `choice` picks to the loop that it picks.
fn apply(func: &mut Function, choice: usize) -> Result<(), Declined> {
    let forest = LoopForest::new(func);
    let Some(lp) = forest.loops().nth(choice / 12 % forest.len().max(1)) else { return Ok(()) };
    let number = 1 + (choice / 4 % 3) as u32;
    match choice % 4 {
        0 => peel_first(func, lp, number).map(drop),
        1 => unroll(func, lp, number + 1).map(drop),
        2 => {
            let far = func.int(Type::I32, 1 << 30);
            peel_last(func, lp, number, far).map(drop)
        }
        _ => {
            let condition = condition(func);
            let choices: Vec<_> =
                forest.children(forest.parent(lp)).map(|it| (it, condition)).collect();
            copy_loops_if(func, &choices).map(drop)
        }
    }
}

proptest! {
    #![proptest_config(chrec_testing::config(1500))]

    #[test]
    fn any_graph_keeps_its_results_and_its_forms(graph in graphs(), choice in 0..120usize) {
        let mut before = function(&graph);
        promote_slots(&mut before);
        let mut func = before.clone();
        let form = Form::SIMPLE | Form::LCSSA;
        if choice % 5 != 0 {
            establish(&mut func, form);
        }
        prop_assert_eq!(apply(&mut func, choice), Ok(()));
        assert_same_results(&before, &func);
        let forest = LoopForest::new(&func);
        let keeps_forms = forest.loops().all(|lp| forest.has_form(&func, lp, form));
        prop_assert!(keeps_forms || choice % 5 == 0, "{func}");
    }
}

#[test]
fn random_programs_keep_their_behavior() {
    let mut choice = 0;
    let summary = test_pass_on(Shape::default(), 120, |func| {
        choice += 1;
        apply(func, choice)
    });
    assert!(summary.changed > 100, "{summary:?}");
}

/// Takes `%n` back edges, and adds up a store and a result for each iteration.
fn counted(is_rotated: bool) -> Function {
    let mut func = parse(
        "define i8 @f(i3 noundef %n, ptr %p) {
         entry:
           br label %head
         head:
           %i = phi i3 [ 0, %entry ], [ %next, %body ]
           %sum = phi i8 [ 1, %entry ], [ %more, %body ]
           %go = icmp ne i3 %i, %n
           br i1 %go, label %body, label %exit
         body:
           %more = mul i8 %sum, 3
           store volatile i8 %more, ptr %p
           %next = add i3 %i, 1
           br label %head
         exit:
           ret i8 %sum
         }",
    );
    assert!(!is_rotated || rotate(&mut func, &mut Default::default()));
    func
}

#[test]
fn the_last_iterations_leave_the_loop_for_every_count() {
    for (is_rotated, iterations) in
        [false, true].into_iter().flat_map(|it| [1, 2, 3, 9].map(|n| (it, n)))
    {
        let before = counted(is_rotated);
        let mut func = before.clone();
        let (lp, entry) = (LoopForest::new(&func).loops().next().unwrap(), func.entry());
        let (n, spared) = (func.params()[0], func.int(Type::Int(3), is_rotated.into()));
        let count = func.at_end(entry).sub(n, spared);
        let store = all(&func, Opcode::Store)[0];
        let copies = peel_last(&mut func, lp, iterations, count).unwrap();
        assert_eq!(same_behavior(&before, &func).unwrap().undefined, 0);
        assert_eq!(LoopForest::new(&func).len(), 1);

        // Only the copy of the last iteration that stores can have made the last store.
        let Some(last) = copies.iter().rev().nth((!is_rotated).into()) else { continue };
        if iterations == 2 - u32::from(is_rotated) {
            func.remove_inst(last.inst(store).unwrap());
            assert!(same_behavior(&before, &func).is_err());
        }
    }
}

#[test]
fn hints_and_promises_stay_with_the_loop() {
    let mut func = counted(false);
    let header = block(&func, "head");
    let mut hints = func.loop_hints(header);
    hints.unroll = Hint::By(2);
    func.set_loop_hints(header, hints);
    func.set_block_flags(header, BlockFlags::MUST_PROGRESS);
    let find = |func: &Function| LoopForest::new(func).headed_by(header).unwrap();

    let lp = find(&func);
    let peeled = peel_first(&mut func, lp, 1).unwrap()[0].block(header);
    assert_eq!(func.loop_hints(peeled), Default::default());
    assert!(func.block_flags(peeled).is_empty());

    let (lp, condition) = (find(&func), condition(&mut func));
    let copied = copy_loop_if(&mut func, lp, condition).unwrap().block(header);
    let lp = find(&func);
    unroll(&mut func, lp, 2).unwrap();
    assert_eq!([header, copied].map(|it| func.loop_hints(it).unroll), [Hint::Never, Hint::By(2)]);
    assert_eq!([header, copied].map(|it| func.block_flags(it)), [BlockFlags::MUST_PROGRESS; 2]);
}

#[test]
fn a_debugger_never_sees_the_value_of_an_earlier_iteration() {
    use chrec_ir::{DebugExpr, DebugKind, DebugRecord, Origin};
    let mut func = counted(false);
    let ret = all(&func, Opcode::Return)[0];
    for name in ["sum", "i"] {
        let record = DebugRecord::new(Origin::from_u32(0), DebugKind::Value, [value(&func, name)]);
        func.add_debug_record(ret, record);
    }
    let lp = LoopForest::new(&func).loops().next().unwrap();
    unroll(&mut func, lp, 2).unwrap();
    let shown: Vec<_> = func.debug_records(ret).map(|it| it.operands[0].clone()).collect();
    assert_eq!(shown, [DebugExpr::Value(func.operands(ret)[0]), DebugExpr::Unknown]);
}

/// Why the tool declines the loop, which it must leave as it was.
fn refusal<T>(
    mut func: Function,
    tool: impl FnOnce(&mut Function, Loop) -> Result<T, Declined>,
) -> String {
    let (lp, before) = (headed_by(&func, &LoopForest::new(&func), "loop"), format!("{func:?}"));
    let why = tool(&mut func, lp).err().expect("it declines");
    assert_eq!(format!("{func:?}"), before);
    why.show(&func).to_string()
}

#[test]
fn refusals_name_the_cause_and_change_nothing() {
    let plain = || in_loop("", "", "");
    let peel = |func: &mut Function, lp| peel_first(func, lp, 1);
    let mut structured = plain();
    structured.dialect_mut().structured = true;
    let foreign = LoopForest::new(&plain()).loops().next().unwrap();
    let on = |name| move |func: &mut Function, lp| copy_loop_if(func, lp, value(func, name));
    let scope = "call void @llvm.experimental.noalias.scope.decl(metadata !7)";
    let cases = [
        (refusal(structured, peel), "structure"),
        (refusal(in_loop("", "%b = call i32 @ballot(i32 %i)", ""), peel), "the call on line"),
        (refusal(in_loop("", scope, ""), peel), "alias scope"),
        (refusal(plain(), |func, _| unroll(func, foreign, 2)), "another function"),
        (refusal(plain(), |func, _| delete_loop(func, foreign)), "another function"),
        (refusal(plain(), |func, lp| unroll(func, lp, 0)), "is 0"),
        (refusal(plain(), |func, lp| unroll(func, lp, u32::MAX)), "too large"),
        (refusal(plain(), on("more")), "%more is not available"),
        (refusal(plain(), on("n")), "%n cannot be of type i32"),
        (refusal(plain(), |func, lp| peel_last(func, lp, 1, value(func, "p"))), "%p cannot be"),
        (refusal(plain(), |func, lp| copy_loops_if(func, &[(lp, value(func, "c")); 2])), "holds"),
        (refusal(in_loop("", "store i32 0, ptr %p", ""), delete_loop), "the store on line"),
        (refusal(in_loop("", "", "store i32 %i, ptr %p"), delete_loop), "%i is used after"),
        (
            refusal(
                in_loop("", "br i1 %c, label %out, label %on\nout:\nret void\non:", ""),
                delete_loop,
            ),
            "differ",
        ),
    ];
    for (why, expected) in cases {
        assert!(why.contains(expected), "{why}");
    }
}

#[test]
fn a_loop_goes_stale_with_any_tool() {
    let mut func = in_loop("", "", "");
    let lp = LoopForest::new(&func).loops().next().unwrap();
    peel_first(&mut func, lp, 1).unwrap();
    assert_eq!(unroll(&mut func, lp, 2).err(), Some(Declined::Foreign));
}

#[test]
fn an_idle_loop_is_deleted_with_what_only_it_used() {
    let before = in_loop(
        "%twice = shl i32 %m, 1",
        "%x = add i32 %i, %twice\n%odd = trunc i32 %i to i1\nbr i1 %odd, label %exit, label %on\non:",
        "%unused = phi i32 [ %x, %loop ], [ 0, %latch ]\nstore i32 1, ptr %p",
    );
    let mut func = before.clone();
    let lp = LoopForest::new(&func).loops().next().unwrap();
    delete_loop(&mut func, lp).unwrap();
    same_behavior(&before, &func).unwrap();
    assert!(LoopForest::new(&func).is_empty());
    assert!(func.value_named("twice").is_none());
}
