//! Memory order between threads, and buffers that are reused at another type.

use chrec_ir::Opcode::{Load, Store};
use chrec_loops::Remarks;
use chrec_testing::{Shape, test_pass_on};

use crate::{Outcome, between, in_loop, licm, sometimes};

/// Operations that synchronise, each beside its like that does not.
const OPERATIONS: [[&str; 2]; 5] = [
    ["fence release", ""],
    [
        "%flag = load atomic i8, ptr @g acquire, align 1",
        "%flag = load atomic i8, ptr @g monotonic, align 1",
    ],
    ["store atomic i8 1, ptr @g release, align 1", "store atomic i8 1, ptr @g monotonic, align 1"],
    ["call void @lock(ptr @g)", "call void @lock(ptr @g) nosync"],
    ["call void @wait()", "call void @wait() nosync"],
];

const ALLOCATE: &str = "%own = alloca [2 x i8]\nstore i16 0, ptr %own, align 1";
const PUBLISH: &str = "store atomic ptr %own, ptr @mailbox monotonic, align 8";
/// Writes the byte after `%p`, and in the last iteration that at `%p`.
const RETYPE: &str = "%back = sub i8 3, %i\n%half = lshr i8 %back, 1
    %other = getelementptr i8, ptr %p, i8 %half\nstore i8 77, ptr %other";

fn around(before: &str, body: &str, after: &str) -> Outcome {
    Outcome::of(between(before, body, &format!("{after}\nret i8 0")))
}

/// Whether the counter is stored only after the loop.
fn sinks_store(outcome: &Outcome) -> bool {
    let func = &outcome.func;
    let is_counter = |value| func.value_name(value) == Some("i");
    let mut stores = outcome.insts().filter(|&inst| func.opcode(inst) == Store);
    let store = stores.find(|&store| is_counter(func.operands(store)[1])).unwrap();
    outcome.depth_of(store) == 0
}

#[test]
fn random_kernels_keep_their_behavior() {
    test_pass_on(Shape::memory_order(), 600, |func| {
        // Little sinks out of a loop that is tested at its top.
        chrec_loops::rotate(func, &mut Remarks::default());
        chrec_licm::run(func, &mut Remarks::default())
    });
}

#[test]
fn nothing_shared_crosses_synchronization() {
    for [strong, weak] in OPERATIONS {
        for (operation, depth) in [(strong, 1), (weak, 0)] {
            let hoisted =
                licm(&format!("{operation}\n%v = load i8, ptr @h\ncall void @use(i8 %v)"));
            assert_eq!(hoisted.depth("v"), depth, "{operation}");
            let sunk = in_loop(&format!("%v = load i8, ptr @h\n{operation}"), "ret i8 %v");
            assert_eq!(Outcome::of(sunk).depth("v"), depth, "{operation}");
            let stored = licm(&format!("store i8 %i, ptr @h\n{operation}"));
            assert_eq!(sinks_store(&stored), depth == 0, "{operation}");
        }
    }
}

#[test]
fn a_store_passes_a_release_only_if_its_object_is_never_published() {
    let body = "store i8 %i, ptr %own\nfence release";
    assert!(sinks_store(&around(ALLOCATE, body, "")));
    assert!(!sinks_store(&around(ALLOCATE, body, PUBLISH)));
    assert!(!sinks_store(&licm(&body.replace("%own", "%p"))));
}

#[test]
fn a_load_passes_an_acquire_until_its_object_is_published() {
    let body = "call void @wait()\n%v = load i8, ptr %own\ncall void @use(i8 %v)";
    let lent = "%own = getelementptr i8, ptr %p, i64 1";
    for object in [ALLOCATE, lent] {
        assert_eq!(around(object, body, PUBLISH).depth("v"), 0);
        assert_eq!(around(&format!("{object}\n{PUBLISH}"), body, "").depth("v"), 1);
    }
}

#[test]
fn a_load_rises_past_a_store_of_another_type_but_does_not_sink() {
    let other = "%other = getelementptr i8, ptr %p, i8 %i\nstore i8 77, ptr %other";
    for (tag, depth) in [("!5", 0), ("!4", 1)] {
        let body = format!(
            "%at = getelementptr i8, ptr %p, i8 2\n%v = load i8, ptr %at, !tbaa !4
            call void @use(i8 %v)\n{other}, !tbaa {tag}"
        );
        assert_eq!(licm(&body).depth("v"), depth);
    }
    for (object, depth) in [("@g", 0), ("%p", 1)] {
        let body = format!(
            "%at = getelementptr i8, ptr {object}, i8 %i\n%v = load i8, ptr %at, !tbaa !4
            {other}, !tbaa !5"
        );
        assert_eq!(Outcome::of(in_loop(&body, "ret i8 %v")).depth("v"), depth);
    }
}

#[test]
fn a_store_sinks_only_if_no_other_type_may_have_the_last_word() {
    let (own, other) = ("store i8 %i, ptr %p, !tbaa !4", format!("{RETYPE}, !tbaa !5"));
    assert!(sinks_store(&licm(&format!("{other}\n{own}"))));
    assert!(!sinks_store(&licm(&format!("{own}\n{other}"))));
    let read = "%v = load i8, ptr %p, !tbaa !4\ncall void @use(i8 %v)";
    let missing = other.replace("i8 3", "i8 5");
    assert!(sinks_store(&licm(&format!("{own}\n{missing}\n{read}"))));
}

#[test]
fn an_early_load_has_a_type_only_if_the_loop_starts_by_reading_the_cell() {
    let read = "%v = load i8, ptr @h, !tbaa !4\ncall void @use(i8 %v)";
    let write = "store i8 %i, ptr @h, !tbaa !4";
    for (tag, read, is_typed) in [("!4", read.into(), true), ("!5", sometimes(read), false)] {
        let before = format!("store i8 77, ptr @h, !tbaa {tag}");
        let outcome = around(&before, &format!("{read}\n{write}"), "");
        assert_eq!(outcome.depths(Load), [0]);
        let early = outcome.insts().find(|&inst| outcome.func.opcode(inst) == Load).unwrap();
        assert_eq!(outcome.func.access(early).tag.is_some(), is_typed);
    }
}
