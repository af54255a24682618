//! What synchronisation and the types of C mean for the order of two accesses.

use chrec_ir::Opcode;
use chrec_loops::Invariance;

use crate::{block, in_loop};

const PUBLISH: &str = "store ptr %slot, ptr %q";

/// Whether the second instruction of a loop may depend on the first.
fn depends(before: &str, [earlier, later]: [&str; 2], after: &str) -> bool {
    let func = in_loop(before, &format!("{earlier}\n{later}"), after);
    let body: Vec<_> = func.insts(block(&func, "loop")).collect();
    assert_eq!(func.opcode(body[3]), Opcode::Jump);
    let mut invariance = Invariance::new(&func);
    let lp = invariance.loops().loops().next().unwrap();
    invariance.may_depend(body[1], body[2], &[lp])
}

#[test]
fn what_synchronizes_orders_more_than_it_touches() {
    for (operation, orders) in [
        ("fence acquire", true),
        ("%flag = load atomic i32, ptr @g acquire, align 4", true),
        ("%flag = load atomic i32, ptr @g monotonic, align 4", false),
        ("call void @keep(ptr @g) memory(argmem: readwrite)", true),
        ("call void @keep(ptr @g) memory(argmem: readwrite) nosync", false),
        ("call void @unknown() memory(inaccessiblemem: readwrite)", true),
        ("call void @unknown() memory(inaccessiblemem: readwrite) nosync", false),
    ] {
        for access in ["%v = load i32, ptr @h", "store i32 0, ptr @h"] {
            assert_eq!(depends("", [operation, access], ""), orders, "{operation}");
            assert_eq!(depends("", [access, operation], ""), orders, "{operation}");
        }
    }
}

#[test]
fn a_release_shows_all_that_is_ever_published() {
    let shows = |object, after| {
        depends("", [&format!("store i32 0, ptr {object}"), "fence release"], after)
    };
    assert!(!shows("%slot", ""));
    assert!(!shows("%slot", "call void @keep(ptr captures(none) %slot)"));
    assert!(shows("%slot", "call void @keep(ptr %slot)"));
    assert!(shows("%slot", PUBLISH));
    assert!(shows("%own", ""));
}

#[test]
fn an_acquire_changes_only_what_is_published_by_then() {
    for object in ["%slot", "%own"] {
        let pair = ["fence acquire", &format!("%v = load i32, ptr {object}")];
        let publish = PUBLISH.replace("%slot", object);
        assert!(!depends("", pair, &publish));
        assert!(depends(&publish, pair, ""));
    }
}

#[test]
fn types_show_only_that_a_load_does_not_read_an_earlier_store() {
    let (load, store) = ("%v = load i32, ptr %p, !tbaa !3", "store i32 0, ptr %p, !tbaa !3");
    let other = "store float 0.0, ptr %q, !tbaa !4";
    assert!(!depends("", [other, load], ""));
    assert!(depends("", [load, other], ""));
    assert!(depends("", [store, other], ""));
}
