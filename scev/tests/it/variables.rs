//! The kind of each phi, beside neighbours that are of another.

use chrec_scev::{Error, ScalarEvolution, Signedness, Variable};
use chrec_testing::Inputs;

use crate::answers::parse;
use crate::claims::Claims;

/// The kind of `%x`, which starts at `start` and goes on as `%next`, with its expressions printed.
fn kind(start: &str, step: &str) -> String {
    let func = parse(&format!(
        "define void @f(i8 noundef %a, i8 noundef %s, ptr %p) {{; entry:; br label %loop; loop:; \
         %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]; %x = phi i8 [ {start}, %entry ], [ %next, %loop ]; \
         %q = getelementptr i8, ptr %p, i8 %i; %read = load i8, ptr %q; %bit = and i8 %read, 1; {step}; \
         %i.next = add nuw i8 %i, 1; %go = icmp ult i8 %i, 9; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
    ));
    Claims::new(&func).check(Inputs::new(&func, 32), 1000).unwrap();
    let scev = ScalarEvolution::new(&func);
    assert_eq!(scev.classify(func.value_named("next").unwrap()), Err(Error::Mismatch));
    match scev.classify(func.value_named("x").unwrap()).unwrap() {
        Variable::Affine { step } => format!("+ {}", scev.show(step)),
        Variable::Polynomial { steps } => format!("order {}", steps.len()),
        Variable::Geometric { ratio, offset } => {
            format!("* {} + {}", scev.show(ratio), scev.show(offset))
        }
        Variable::Clamped { stride, limit } => {
            format!("by {} to {}", scev.show(stride), scev.show(limit))
        }
        Variable::Monotone { sign, rises, is_strict } => {
            let order = [[">=", ">"], ["<=", "<"]][usize::from(!rises)][usize::from(is_strict)];
            format!("{order}{}", if sign == Signedness::Signed { "s" } else { "u" })
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn each_family_is_known_by_its_algebra() {
    for (start, step, expected) in [
        ("%a", "%next = sub i8 %x, %s", "+ (-%s)"),
        ("%a", "%t = add i8 %x, 5; %next = sub i8 %t, 5", "Invariant"),
        ("0", "%next = mul i8 %x, %s", "Invariant"),
        ("%a", "%next = add i8 %i, %x", "order 2"),
        ("%a", "%t = shl i8 %x, 1; %next = or i8 %t, 1", "* 2 + 1"),
        ("%a", "%next = udiv i8 %x, 10", "Shrinking"),
        ("%a", "%t = add i8 %x, -1; %next = and i8 %t, %x", "Shrinking"),
        ("%a", "%next = call i8 @llvm.usub.sat.i8(i8 %x, i8 3)", "by 3 to 0"),
        ("0", "%t = add i8 %x, 1; %next = urem i8 %t, 5", "Modular"),
        ("%a", "%t = add i8 %x, %s; %next = and i8 %t, 7", "Modular"),
        ("%a", "%next = xor i8 %x, %s", "Periodic { period: 2 }"),
        ("%a", "%next = add i8 %i, 0", "WrapAround"),
        ("-1", "%next = add i8 %i, 0", "+ 1"),
        ("%a", "%t = udiv i8 %i, 3; %next = add i8 %x, %t", "Sum"),
        ("%a", "%next = mul i8 %x, %x", "Irregular"),
        // It may start above its modulus.
        ("%a", "%t = add i8 %x, 1; %next = urem i8 %t, 5", "Irregular"),
    ] {
        assert_eq!(kind(start, step), expected, "{step}");
    }
}

#[test]
fn a_variable_is_monotone_only_if_it_cannot_wrap_or_turn() {
    for (step, expected) in [
        ("%next = add nsw i8 %x, %bit", ">=s"),
        ("%next = sub nuw i8 %x, %read", "<=u"),
        ("%t = add nuw i8 %x, 1; %next = add nuw i8 %t, %read", ">u"),
        (
            "%c = icmp eq i8 %bit, 0; %t = add nsw i8 %x, -1; %u = add nsw i8 %x, -2; %next = select i1 %c, i8 %t, i8 %u",
            "<s",
        ),
        ("%next = add i8 %x, %bit", "Unknown"),
        ("%next = add nsw i8 %x, %read", "Unknown"),
    ] {
        assert_eq!(kind("%a", step), expected, "{step}");
    }
}
