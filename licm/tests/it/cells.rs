//! Memory cells kept in registers.

use chrec_ir::Opcode::{Load, Store};

use crate::{licm, sometimes};

const BUMP: &str = "%old = load i8, ptr @h\n%new = add i8 %old, %i\nstore i8 %new, ptr @h";

fn places(body: &str) -> (Vec<u32>, Vec<u32>) {
    let outcome = licm(body);
    (outcome.depths(Load), outcome.depths(Store))
}

#[test]
fn a_cell_is_loaded_before_and_stored_after() {
    assert_eq!(places(BUMP), (vec![0], vec![0]));
    assert_eq!(places("store i8 %i, ptr %p"), (vec![], vec![0]));
    assert_eq!(
        places(&format!(
            "br label %inner\ninner:\n{BUMP}\nbr i1 false, label %inner, label %on\non:"
        )),
        (vec![0], vec![0])
    );
}

#[test]
fn no_path_gains_a_store() {
    assert_eq!(places(&sometimes(BUMP)), (vec![1], vec![1]));
    assert_eq!(
        places(&format!("br i1 %c, label %exit, label %on\non:\n{BUMP}")),
        (vec![0], vec![1])
    );
}

#[test]
fn a_trap_must_find_the_cell_stored() {
    assert_eq!(places(&format!("{BUMP}\ncall void @check(i8 %i)")), (vec![0], vec![1]));
}

#[test]
fn another_access_keeps_the_cell_in_memory() {
    let bump = BUMP.replace("@h", "@g");
    let other = |ty: &str, offset: &str| {
        format!(
            "{bump}\n%at = getelementptr i8, ptr @g, i8 {offset}\n%x = load volatile {ty}, ptr %at"
        )
    };
    assert_eq!(places(&other("i8", "1")).1, [0]);
    for (ty, offset) in [("i8", "%i"), ("i16", "0"), ("i8", "0")] {
        assert_eq!(places(&other(ty, offset)).1, [1], "{ty} at {offset}");
    }
}

#[test]
fn a_cell_that_may_be_unreadable_is_not_loaded_early() {
    let body = format!("br i1 %c, label %exit, label %on\non:\n{}", BUMP.replace("@h", "%p"));
    assert_eq!(places(&body), (vec![1], vec![1]));
}
