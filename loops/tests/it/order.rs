//! What synchronisation and the types of C mean for the order of two accesses.

use chrec_ir::Opcode;
use chrec_loops::Invariance;

use crate::{all, block, in_loop, parse};

/// Unlike a fence, it does not say that it writes the memory that it orders.
const WAIT: &str = "call void @unknown() memory(inaccessiblemem: readwrite)";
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
fn a_release_shows_what_is_returned() {
    for (result, is_shown) in [("%fresh", true), ("null", false)] {
        let func = parse(&format!(
            "declare noalias ptr @allocate()
            define ptr @f() {{
              %fresh = call ptr @allocate()
              store i8 0, ptr %fresh
              fence release
              ret ptr {result}
            }}"
        ));
        let [store, fence] = [Opcode::Store, Opcode::Opaque].map(|opcode| all(&func, opcode)[0]);
        assert_eq!(Invariance::new(&func).may_depend(store, fence, &[]), is_shown);
    }
}

#[test]
fn an_acquire_changes_only_what_is_published_by_then() {
    for object in ["%slot", "%own"] {
        let pair = [WAIT, &format!("%v = load i32, ptr {object}")];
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
