//! Regrouping of sums and addresses.

use chrec_ir::{BinaryOp, Flags, Opcode};

use crate::{Outcome, in_loop, licm};

fn chain(first: &str, second: &str) -> Outcome {
    licm(&format!("%x = {first}\n%y = {second}\ncall void @use(i8 %y)"))
}

#[test]
fn invariant_operands_combine_before_the_loop() {
    for (op, name) in [(BinaryOp::Mul, "mul"), (BinaryOp::Xor, "xor")] {
        let outcome = chain(&format!("{name} i8 %a, %i"), &format!("{name} i8 %x, %b"));
        assert_eq!(outcome.depths(Opcode::Binary(op)), [0, 1]);
    }
    for first in ["sub i8 %a, %i", "sub i8 %i, %a", "add i8 %i, %a"] {
        for second in ["sub i8 %b, %x", "sub i8 %x, %b", "add i8 %x, %b"] {
            let outcome = chain(first, second);
            assert_eq!(
                outcome.insts().filter(|&inst| outcome.depth_of(inst) == 1).count(),
                7,
                "{first}; {second}"
            );
        }
    }
    assert_eq!(chain("mul i8 %a, %i", "add i8 %x, %b").remarks, ["moved nothing"]);
}

#[test]
fn only_nuw_survives() {
    let outcome = chain("add nuw nsw i8 %i, %a", "add nuw nsw i8 %x, %b");
    assert_eq!(outcome.func.flags(outcome.inst("y")), Flags::NUW);
}

#[test]
fn a_shared_sum_and_one_that_can_be_widened_stay() {
    for user in [
        "call void @use(i8 %x)",
        "%wide = sext i8 %y to i64\n%at = getelementptr i8, ptr @g, i64 %wide\ncall void @llvm.prefetch.p0(ptr %at, i32 0, i32 0, i32 1)",
    ] {
        let outcome = licm(&format!(
            "%x = add nsw i8 %i, %a\n%y = add nsw i8 %x, %b\ncall void @use(i8 %y)\n{user}"
        ));
        assert_eq!(outcome.remarks, ["moved nothing"]);
    }
}

#[test]
fn an_address_is_split_where_the_host_can_offset_pointers() {
    let body = "%row = getelementptr i8, ptr @g, i8 %i\n%at = getelementptr i8, ptr %row, i8 %a\nstore i8 %i, ptr %at";
    assert_eq!(licm(body).depths(Opcode::PtrAdd), [0, 1]);
    let mut logical = in_loop(body, "ret i8 0");
    logical.dialect_mut().pointer_arithmetic = false;
    assert_eq!(Outcome::of(logical).depths(Opcode::PtrAdd), [1, 1]);
    assert_eq!(licm(&body.replace("i8 %a", "i8 4")).depths(Opcode::PtrAdd), [1, 1]);
}
