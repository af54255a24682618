//! What a pass needs to give a loop new variables: phis made afresh, sums in a chosen shape, and freezes.

use chrec_expander::{ExpandError, Expander, Indexed, Request};
use chrec_ir::{Opcode, Type, verify};
use chrec_scev::Error;

use crate::{inst, parse, value};

const LOOP: &str = "define void @f(ptr %p, ptr %q, i32 %x, i64 noundef %n) {; entry:; br label %loop; \
    loop:; %i = phi i64 [ 0, %entry ], [ %next, %loop ]; %next = add i64 %i, 1; \
    %word = load i32, ptr %p; %done = icmp eq i64 %next, %n; br i1 %done, label %exit, label %loop; \
    exit:; ret void; }";

#[test]
fn a_request_afresh_shares_only_with_its_like() {
    let mut func = parse(LOOP);
    let (old, load, test) = (value(&func, "i"), inst(&func, "word"), inst(&func, "done"));
    let mut expander = Expander::new(&mut func);
    let lp = expander.loops().loops().next().unwrap();
    let counter = expander.scev().value(old).unwrap();
    let later = expander.scev().post_increment(counter, lp).unwrap();
    expander.set_increment_point(lp, test).unwrap();
    let mut expand = |request: Request| expander.expand(&request).unwrap();
    assert_eq!(expand(Request::new(counter, load)), old);
    let phi = expand(Request::new(counter, load).afresh());
    assert!(phi != old && expand(Request::new(counter, test).afresh()) == phi);
    let [early, late] =
        [load, test].map(|point| expand(Request::new(later, point).post_increment(lp).afresh()));
    // Above the increment point, the increment is not to be had.
    assert!(expander.loops().next_value(expander.func(), phi) == Some(late) && early != late);
    expander.finish();
    verify(&func).unwrap();
}

#[test]
fn an_indexed_sum_keeps_its_shape() {
    let mut func = parse(LOOP);
    let (p, i, point) = (value(&func, "p"), value(&func, "i"), inst(&func, "word"));
    let (pointer, mut expander) = (func.ty(p), Expander::new(&mut func));
    let sum = Indexed { base: Some(p), index: Some((i, 4)), offset: 0 };
    let cell = expander.indexed(sum, pointer, point).unwrap();
    let neighbour = expander.indexed(Indexed { offset: 8, ..sum }, pointer, point).unwrap();
    let func = expander.func();
    assert_eq!(func.operation(cell), Some((Opcode::PtrAdd, &[p, i][..])));
    assert_eq!(func.operation(neighbour), Some((Opcode::PtrAdd, &[cell][..])));
}

#[test]
fn a_sum_that_does_not_fit_changes_nothing() {
    let mut func = parse(LOOP);
    let [p, x, i, word] = ["p", "x", "i", "word"].map(|name| value(&func, name));
    let (pointer, point, before) = (func.ty(p), inst(&func, "word"), func.to_string());
    let mut expander = Expander::new(&mut func);
    let mut refusal = |base, index, ty| {
        expander
            .indexed(Indexed { base, index: Some((index, 2)), offset: 1 }, ty, point)
            .unwrap_err()
    };
    let (have, want) = (Type::I32, Type::I64);
    assert_eq!(refusal(Some(p), x, pointer), ExpandError::WrongType { have, want });
    assert_eq!(refusal(Some(x), i, want), ExpandError::WrongType { have, want });
    assert_eq!(refusal(Some(word), i, have), ExpandError::NotAvailable(word));
    assert_eq!(refusal(None, i, pointer), Error::Mismatch.into());
    expander.finish();
    assert_eq!(func.to_string(), before);
}

#[test]
fn doubtful_leaves_are_frozen_once_and_pointers_keep_a_base() {
    let mut func = parse(LOOP);
    let leaves = ["p", "q", "n", "word"].map(|name| value(&func, name));
    let mut expander = Expander::new(&mut func);
    let (scev, lp) = (expander.scev(), expander.loops().loops().next().unwrap());
    let [p, q, n, word] = leaves.map(|leaf| scev.leaf(leaf).unwrap());
    let end = scev.add(q, n).unwrap();
    assert_eq!(expander.freeze_leaves(&[q, word], lp), Err(ExpandError::NotAvailable(leaves[3])));
    let frozen = expander.freeze_leaves(&[p, q, end], lp).unwrap();
    let (scev, &[(leaf, copy)]) = (expander.scev(), &frozen[..]) else { panic!("{frozen:?}") };
    assert_eq!((leaf, scev.substitute(end, &frozen)), (leaves[1], scev.add(copy, n)));
    assert_eq!(scev.substitute(end, &[(leaf, n)]), Err(Error::Mismatch));
}
