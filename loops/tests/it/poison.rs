//! What a grant says of values that come round a loop.

use chrec_loops::{LoopForest, PoisonCheck};

use crate::{block, parse, value};

/// Whether a merge of `%read` and its own last value is clean, given that `%read` is.
fn merge_is_clean(before: &str, inside: &str) -> bool {
    let func = parse(&format!(
        "define void @f(ptr %p) {{
        entry:
          {before}
          br label %loop
        loop:
          %last = phi i32 [ 0, %entry ], [ %merged, %latch ]
          {inside}
          %takes = load volatile i1, ptr %p
          br i1 %takes, label %take, label %latch
        take:
          br label %latch
        latch:
          %merged = phi i32 [ %read, %take ], [ %last, %loop ]
          br label %loop
        }}"
    ));
    let point = func.terminator(block(&func, "latch"));
    let check = PoisonCheck::granting(&func, [value(&func, "read")]);
    check.allows(&func, &LoopForest::new(&func), value(&func, "merged"), point)
}

#[test]
fn a_grant_does_not_cover_earlier_iterations() {
    let read = "%read = load volatile i32, ptr %p";
    assert!(merge_is_clean(read, ""));
    assert!(!merge_is_clean("", read));
}
