//! Memory order between threads, and buffers that are reused at another type.

use crate::{FORMS, Outcome, counted, function, load, store};

const PUBLISH: &str = "store atomic ptr %own, ptr @mailbox monotonic, align 8";

/// Whether the loops are fused, in a function with a local array `%own`.
fn fuses(before: &str, [first, second]: [&str; 2], after: &str) -> bool {
    let outcomes = FORMS.map(|form| {
        let blocks = format!(
            "%own = call noalias ptr @calloc(i64 512, i64 1)\n{before}\n{}{}{after}
            %both = xor i8 %i.sum, %j.sum",
            counted(form, "i", "%n", "0", first),
            counted(form, "j", "%n", "0", second)
        );
        Outcome::of(&function(&blocks, "%both")).loops == 1
    });
    assert_eq!(outcomes, [outcomes[0]; FORMS.len()]);
    outcomes[0]
}

#[test]
fn no_access_of_shared_memory_passes_synchronization() {
    for [strong, weak] in [
        ["fence seq_cst", ""],
        [
            "store atomic i8 1, ptr @cell release, align 1",
            "store atomic i8 1, ptr @cell monotonic, align 1",
        ],
        ["call void @lock(ptr @cell)", "call void @lock(ptr @cell) nosync"],
    ] {
        for access in [&load("@a", 1, 0), &store("i8", "@a", 1, 0)] {
            assert!(fuses("", [access, weak], "") && fuses("", [weak, access], ""), "{weak}");
            assert!(!fuses("", [access, strong], ""), "{strong}");
            assert!(!fuses("", [strong, access], ""), "{strong}");
        }
    }
}

#[test]
fn a_store_passes_a_release_only_if_its_object_is_never_published() {
    let loops = [&store("i8", "%own", 1, 0), "fence release"];
    assert!(fuses("", loops, ""));
    assert!(!fuses("", loops, PUBLISH));
}

#[test]
fn a_load_passes_an_acquire_until_its_object_is_published() {
    let loops = ["call void @lock(ptr @cell)", &load("%own", 1, 0)];
    assert!(fuses("", loops, PUBLISH));
    assert!(!fuses(PUBLISH, loops, ""));
}

#[test]
fn types_let_a_load_overtake_a_store_but_let_no_store_overtake() {
    let typed = |access: String, tag| format!("{}, !tbaa {tag}\n", access.trim_end());
    let (reads, writes) =
        (typed(load("%p", 1, -128), "!3"), typed(store("i8", "%p", 1, -128), "!3"));
    let retypes = typed(store("i8", "@a", 1, -63), "!4");
    assert!(fuses("", [&retypes, &reads], ""));
    assert!(!fuses("", [&retypes.replace("!4", "!3"), &reads], ""));
    assert!(!fuses("", [&reads, &retypes], ""));
    assert!(!fuses("", [&writes, &retypes], ""));
}
