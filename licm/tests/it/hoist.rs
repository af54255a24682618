//! Hoisting of arithmetic, loads, calls and traps.

use chrec_ir::{Behavior, BinaryOp, Effects, Flags, Opcode};

use crate::{Outcome, in_loop, licm, sometimes};

fn used(operation: &str) -> String {
    format!("%v = {operation}\ncall void @use(i8 %v)")
}

#[test]
fn each_instruction_goes_as_far_as_its_operands_allow() {
    let outcome = licm(
        "br label %inner\ninner:\n%j = phi i8 [ 0, %loop ], [ %j.next, %inner ]\n%x = mul i8 %a, %b\n%y = sub i8 %i, %x
         %z = xor i8 %y, %j\ncall void @use(i8 %z)\n%j.next = add i8 %j, 1\nbr i1 false, label %inner, label %on\non:",
    );
    assert_eq!(["x", "y", "z"].map(|name| outcome.depth(name)), [0, 1, 2]);
}

#[test]
fn what_may_be_undefined_must_be_sure_to_run() {
    for operation in ["udiv i8 %a, %b", "load i8, ptr %p", "call i8 @pure(i8 %a)"] {
        assert_eq!(licm(&used(operation)).depth("v"), 0, "{operation}");
        assert_eq!(licm(&sometimes(&used(operation))).depth("v"), 1, "{operation}");
        assert_eq!(
            licm(&format!("call void @check(i8 %i)\n{}", used(operation))).depth("v"),
            1,
            "{operation}"
        );
    }
    for operation in ["udiv i8 %a, 3", "load i8, ptr @h", "freeze i8 %a"] {
        assert_eq!(licm(&sometimes(&used(operation))).depth("v"), 0, "{operation}");
    }
}

#[test]
fn a_trap_overtakes_no_effect() {
    for (first, depth) in [
        ("", 0),
        ("%w = udiv i8 %b, %a", 0),
        ("%w = udiv i8 %i, %a", 1),
        ("call void @use(i8 %i)", 1),
    ] {
        let mut func = in_loop(&format!("{first}\n{}", used("udiv i8 %a, %b")), "ret i8 0");
        for inst in func.blocks().flat_map(|block| func.insts(block)).collect::<Vec<_>>() {
            if func.opcode(inst) == Opcode::Binary(BinaryOp::UDiv) {
                func.set_effects(inst, Effects::PURE.with(Behavior::MAY_TRAP));
            }
        }
        assert_eq!(Outcome::of(func).depth("v"), depth, "{first}");
    }
}

#[test]
fn volatile_and_convergent_operations_stay() {
    assert_eq!(licm(&used("load volatile i8, ptr @h")).depth("v"), 1);
    assert_eq!(licm(&used("call i8 @ballot(i8 %a)")).depth("v"), 1);
}

#[test]
fn promises_go_only_with_speculation() {
    let load = used("load i8, ptr @h, !range !0, !noundef !1");
    for (body, is_kept) in [(load.clone(), true), (sometimes(&load), false)] {
        let outcome = licm(&body);
        assert_eq!(outcome.depth("v"), 0);
        assert_eq!(
            outcome.func.promises(outcome.func.result(outcome.inst("v"))).is_some(),
            is_kept
        );
    }
}

#[test]
fn nothing_is_speculated_on_a_dropped_promise() {
    let outcome = licm(&sometimes(&format!(
        "%x = load i8, ptr @h, !noundef !1\n%odd = or i8 %x, 1\n{}",
        used("udiv i8 %a, %odd")
    )));
    assert_eq!([outcome.depth("odd"), outcome.depth("v")], [0, 1]);
}

#[test]
fn equal_instructions_merge_with_their_common_flags() {
    let outcome = licm(&format!(
        "{}\n%w = add nuw i8 %b, %a\ncall void @use(i8 %w)",
        sometimes(&used("add nuw nsw i8 %a, %b"))
    ));
    assert_eq!(outcome.depths(Opcode::Binary(BinaryOp::Add)), [0, 1]);
    assert_eq!(outcome.func.flags(outcome.inst("v")), Flags::NUW);
}

#[test]
fn remarks_name_the_obstacle() {
    let outcome = licm(&format!(
        "{}\n%at = getelementptr i8, ptr @g, i8 %i\nstore i8 %i, ptr %at",
        used("load i8, ptr @g")
    ));
    assert_eq!(
        outcome.remarks[0],
        "left the load on line 7 because of *@g, which the store on line 10 may change"
    );
    assert_eq!(licm(&used("mul i8 %a, %b")).remarks, ["hoisted 1 instruction"]);
}

#[test]
fn a_large_loop_with_calls_keeps_its_conditional_work() {
    for (blocks, depth) in [(10, 0), (120, 1)] {
        let padding: String = (0..blocks).map(|k| format!("br label %b{k}\nb{k}:\n")).collect();
        let outcome = licm(&format!(
            "{padding}%w = mul i8 %a, 3\ncall void @use(i8 %w)\n{}",
            sometimes(&used("mul i8 %a, %b"))
        ));
        assert_eq!([outcome.depth("w"), outcome.depth("v")], [0, depth]);
    }
}
