//! Hoisting increments, and merging congruent phis.

use chrec_expander::{ExpandError, Expander};
use chrec_ir::{Flags, Function, verify};
use chrec_loops::LoopForest;

use crate::{block_name, inst, parse, value};

const CHAIN: &str = "define void @f(i32 %n, i32 %step, ptr %p) {; entry:; %before = add i32 %n, 1; br label %loop; \
    loop:; %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]; %q = phi ptr [ %p, %entry ], [ %q.next, %latch ]; %r = phi ptr [ %p, %entry ], [ %r.next, %latch ]; \
    %top = load volatile i32, ptr %q; %first = add i32 %i, %step; %done = icmp eq i32 %top, 0; br i1 %done, label %side, label %body; \
    side:; %aside = add i32 %top, 1; br i1 %done, label %exit, label %body; \
    body:; %late = load volatile i32, ptr %r; br label %latch; \
    latch:; %second = sub nsw i32 %first, 2; %i.next = add nsw i32 7, %second; %q.next = getelementptr i8, ptr %q, i32 %late; \
    %r.next = getelementptr i32, ptr %r, i32 %step; %doubled = mul i32 %i, 2; br label %loop; exit:; ret void; }";

fn hoist(increment: &str, point: &str) -> (Result<(), ExpandError>, Function) {
    let mut func = parse(CHAIN);
    let (increment, point, before) =
        (value(&func, increment), inst(&func, point), func.to_string());
    let mut expander = Expander::new(&mut func);
    let outcome = expander.hoist_iv_increment(increment, point);
    expander.finish();
    verify(&func).unwrap();
    assert!(outcome.is_ok() || func.to_string() == before, "a refusal moved something");
    (outcome, func)
}

#[test]
fn a_chain_moves_up_to_the_first_link_that_dominates() {
    let (outcome, func) = hoist("i.next", "done");
    assert_eq!(outcome, Ok(()));
    let order: Vec<_> = func
        .insts(func.block_of(inst(&func, "top")))
        .skip(3)
        .take(5)
        .map(|inst| func.value_name(func.result(inst)).unwrap())
        .collect();
    assert_eq!(order, ["top", "first", "second", "i.next", "done"]);
    // It now runs in iterations that leave first, where nothing promised that it would not wrap.
    assert_eq!(func.flags(inst(&func, "i.next")), Flags::NONE);
}

#[test]
fn flags_stay_where_the_increment_was_sure_to_follow() {
    let (outcome, func) = hoist("i.next", "late");
    assert_eq!(
        (outcome, block_name(&func, value(&func, "i.next")), func.flags(inst(&func, "i.next"))),
        (Ok(()), "body", Flags::NSW)
    );
}

#[test]
fn an_increment_that_dominates_stays() {
    let (outcome, func) = hoist("first", "late");
    assert_eq!((outcome, func.to_string()), (Ok(()), parse(CHAIN).to_string()));
}

#[test]
fn each_condition_is_needed() {
    assert_eq!(hoist("i.next", "aside").0, Err(ExpandError::OutOfOrder));
    assert_eq!(hoist("i.next", "before").0, Err(ExpandError::OutOfOrder));
    assert_eq!(hoist("i.next", "r").0, Err(ExpandError::BadPoint));
    let (outcome, func) = hoist("q.next", "late");
    assert_eq!(outcome, Err(ExpandError::NotAvailable(value(&func, "late"))));
    assert_eq!(hoist("doubled", "late").0, Err(ExpandError::NotAnIncrement));
}

#[test]
fn expanded_form_implies_no_multiply() {
    let mut func = parse(CHAIN);
    let phis = ["i", "q", "r"].map(|name| value(&func, name));
    let expander = Expander::new(&mut func);
    assert_eq!(phis.map(|phi| expander.is_expanded_form(phi)), [true, false, false]);
}

/// The phis that are left of three twins and a stranger.
fn survivors(wide_start: i32, chain: Option<&str>) -> (Vec<String>, Function) {
    let mut func = parse(&format!(
        "define void @f(ptr %p) {{; entry:; br label %loop; loop:; \
         %a = phi i32 [ 0, %entry ], [ %a.next, %loop ]; %b = phi i32 [ 0, %entry ], [ %b.next, %loop ]; %wide = phi i64 [ {wide_start}, %entry ], [ %wide.next, %loop ]; \
         %b.next = add i32 %b, 1; store volatile i32 %b.next, ptr %p; %a.next = add nsw i32 %a, 1; store volatile i32 %a, ptr %p; \
         %wide.next = add i64 %wide, 1; store volatile i64 %wide, ptr %p; %go = load volatile i1, ptr %p; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
    ));
    let chain = chain.map(|name| value(&func, name));
    let mut expander = Expander::new(&mut func);
    chain.into_iter().for_each(|phi| expander.mark_chain(phi).unwrap());
    let lp = expander.loops().loops().next().unwrap();
    expander.replace_congruent_ivs(lp).unwrap();
    let header = expander.loops().header(lp);
    expander.finish();
    verify(&func).unwrap();
    (func.phis(header).map(|phi| func.value_name(phi).unwrap().to_owned()).collect(), func)
}

#[test]
fn the_widest_twin_survives_and_takes_the_increments_too() {
    let (phis, func) = survivors(0, None);
    assert_eq!(phis, ["wide"]);
    assert_eq!(func.value_named("b.next"), None);
}

#[test]
fn a_survivor_loses_the_flags_that_its_twin_lacked() {
    let (phis, func) = survivors(1, None);
    assert_eq!(
        (phis, func.flags(inst(&func, "a.next"))),
        (vec!["a".to_owned(), "wide".to_owned()], Flags::NONE)
    );
}

#[test]
fn a_chain_is_preferred() {
    assert_eq!(survivors(1, Some("b")).0, ["b", "wide"]);
}

/// The flags that stay on a survivor's increment, whose twin has none.
fn flags_after_merging(tested: &str) -> Flags {
    let mut func = parse(&format!(
        "define void @f(ptr %p, i8 noundef %n, i8 noundef %m) {{; entry:; br label %loop; loop:; \
         %a = phi i8 [ %m, %entry ], [ %a.next, %loop ]; %b = phi i8 [ %m, %entry ], [ %b.next, %loop ]; \
         store volatile i8 %b, ptr %p; %a.next = add nsw i8 %a, 1; %b.next = add i8 %b, 1; %read = load volatile i8, ptr %p; \
         %go = icmp ne i8 {tested}, %n; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
    ));
    let mut expander = Expander::new(&mut func);
    let lp = expander.loops().loops().next().unwrap();
    assert_eq!(expander.replace_congruent_ivs(lp), Ok(1));
    expander.finish();
    func.flags(inst(&func, "a.next"))
}

#[test]
fn a_survivor_keeps_its_flags_only_if_their_poison_was_undefined_before() {
    assert_eq!(["%a.next", "%read"].map(flags_after_merging), [Flags::NSW, Flags::NONE]);
}

#[test]
fn an_increment_point_lies_in_the_loop_and_on_every_way_round_it() {
    let mut func = parse(CHAIN);
    let points = ["before", "aside", "late"].map(|name| inst(&func, name));
    let mut expander = Expander::new(&mut func);
    let lp = expander.loops().loops().next().unwrap();
    let refusal = Err(ExpandError::OutOfOrder);
    assert_eq!(
        points.map(|point| expander.set_increment_point(lp, point)),
        [refusal, refusal, Ok(())]
    );
    let foreign = LoopForest::new(&parse(CHAIN)).loops().next().unwrap();
    assert_eq!(
        expander.set_increment_point(foreign, points[2]),
        Err(chrec_scev::Error::Foreign.into())
    );
}

#[test]
fn an_increment_or_a_point_of_another_function_is_refused() {
    let mut func = parse(CHAIN);
    let (increment, point) = (value(&func, "i.next"), inst(&func, "late"));
    let mut expander = Expander::new(&mut func);
    let twin = parse(CHAIN);
    let foreign = Err(chrec_scev::Error::Foreign.into());
    assert_eq!(expander.hoist_iv_increment(value(&twin, "i.next"), point), foreign);
    assert_eq!(expander.hoist_iv_increment(increment, inst(&twin, "late")), foreign);
}

#[test]
fn a_use_that_is_added_above_a_queued_replacement_keeps_its_value() {
    let mut func = parse(
        "define i8 @f(i8 %n) {; %old = call i8 @g(); %new = call i8 @g(); ret i8 %old; }; declare i8 @g()",
    );
    let ([old, new], between) = (["old", "new"].map(|it| value(&func, it)), inst(&func, "new"));
    let mut expander = Expander::new(&mut func);
    expander.replace_later(old, new).unwrap();
    let frozen = expander.freeze(old, between).unwrap();
    expander.finish();
    verify(&func).unwrap();
    assert_eq!(func.operation(frozen).unwrap().1, [old]);
    assert_eq!(func.operands(func.terminator(func.entry())), [new]);
}
