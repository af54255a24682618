//! Sinking of what is used only after the loop.

use chrec_ir::{BinaryOp, Opcode};

use crate::{Outcome, in_loop};

#[test]
fn a_chain_sinks_with_or_without_an_exit_phi() {
    for after in ["ret i8 %y", "%r = phi i8 [ %y, %latch ]\nret i8 %r"] {
        let outcome = Outcome::of(in_loop("%x = mul i8 %i, %a\n%y = udiv i8 %x, %b", after));
        assert_eq!([outcome.depth("x"), outcome.depth("y")], [0, 0]);
    }
}

#[test]
fn each_exit_gets_a_copy() {
    let body = "%x = mul i8 %i, %a\n%stop = icmp eq i8 %i, %b\nbr i1 %stop, label %early, label %on\nearly:\nret i8 %x\non:";
    assert_eq!(
        Outcome::of(in_loop(body, "ret i8 %x")).depths(Opcode::Binary(BinaryOp::Mul)),
        [0, 0]
    );
}

#[test]
fn a_load_sinks_only_past_unrelated_stores() {
    for (target, depth) in [("%p", 0), ("%at", 1)] {
        let body = format!(
            "%at = getelementptr i8, ptr @g, i8 %i\n%x = load i8, ptr %at\nstore i8 %a, ptr {target}"
        );
        assert_eq!(Outcome::of(in_loop(&body, "ret i8 %x")).depth("x"), depth);
    }
}

#[test]
fn a_trap_stays() {
    assert_eq!(Outcome::of(in_loop("%x = call i8 @risky(i8 %i)", "ret i8 %x")).depth("x"), 1);
}
