//! Hoisting of phis whose operands and branches are invariant.

use chrec_ir::Opcode;

use crate::{Outcome, licm};

fn with_use(body: &str) -> Outcome {
    licm(&format!("{body}\n%w = mul i8 %v, 3\ncall void @use(i8 %w)"))
}

fn diamond(condition: &str, left: &str) -> String {
    format!(
        "%odd = trunc i8 %i to i1\nbr i1 {condition}, label %left, label %right\nleft:\n%x = {left}\nbr label %join
         right:\n%y = sub i8 %a, 1\ncall void @use(i8 %i)\nbr label %join\njoin:\n%v = phi i8 [ %x, %left ], [ %y, %right ]"
    )
}

#[test]
fn a_diamond_becomes_a_select() {
    let outcome = with_use(&diamond("%c", "add nsw i8 %a, 1"));
    assert_eq!(outcome.depths(Opcode::Select), [0]);
    assert_eq!(outcome.depth("w"), 0);
}

#[test]
fn a_varying_branch_or_operand_keeps_the_phi() {
    for (condition, left) in [("%odd", "add i8 %a, 1"), ("%c", "add i8 %i, 1")] {
        assert_eq!(with_use(&diamond(condition, left)).depth("w"), 1, "{condition}, {left}");
    }
}

#[test]
fn a_condition_that_was_not_branched_on_may_be_poison() {
    let outcome = with_use(
        "br i1 %c, label %inner, label %join\ninner:\n%sum = add nuw i8 %a, %b\n%big = icmp ugt i8 %sum, 9
         br i1 %big, label %deep, label %join\ndeep:\nbr label %join\njoin:\n%v = phi i8 [ 1, %loop ], [ 2, %inner ], [ %sum, %deep ]",
    );
    assert_eq!(outcome.depths(Opcode::Select), [0, 0]);
}

#[test]
fn a_switch_with_shared_and_leaving_edges() {
    for default in ["join", "latch"] {
        let from_default = if default == "join" { ", [ 7, %loop ]" } else { "" };
        let outcome = with_use(&format!(
            "switch i8 %a, label %{default} [ i8 0, label %low\n i8 1, label %low\n i8 2, label %latch\n i8 3, label %high ]
             low:\nbr label %join\nhigh:\nbr label %join\njoin:\n%v = phi i8 [ %b, %low ], [ 5, %high ]{from_default}"
        ));
        assert_eq!(outcome.depth("w"), 0);
    }
}

#[test]
fn the_order_of_the_text_does_not_matter() {
    let outcome = with_use(
        "br i1 %c, label %first, label %middle
         last:\n%z = xor i8 %u, %b\nbr label %join
         middle:\n%u = phi i8 [ %a, %loop ], [ %x, %first ]\n%y = add i8 %u, 1\nbr i1 %d, label %last, label %join
         first:\n%x = shl i8 %a, 1\nbr label %middle
         join:\n%v = phi i8 [ %z, %last ], [ %y, %middle ]",
    );
    assert_eq!(outcome.depths(Opcode::Phi), [1]);
    assert_eq!(outcome.depth("w"), 0);
}
