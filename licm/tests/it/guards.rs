//! Hoisting of invariant branches, with what they guard.

use chrec_ir::{Effects, Function, Opcode, Resource};
use chrec_loops::Remarks;
use chrec_testing::{Tally, config};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{TestCaseError, TestRunner};

use crate::{Outcome, in_loop, licm};

/// `%v = condition ? work : 1`, after `before`.
fn guarded(before: &str, condition: &str, work: &str) -> Outcome {
    licm(&format!(
        "%odd = trunc i8 %i to i1\n%has = icmp ne i8 %b, 0\n{before}\nbr label %fork
         fork:\nbr i1 {condition}, label %then, label %join\nthen:\n{work}\nbr label %join
         join:\n%v = phi i8 [ %x, %then ], [ 1, %fork ]\n%w = mul i8 %v, 3\ncall void @use(i8 %w)"
    ))
}

const DIVISION: &str = "%x = udiv i8 %a, %b";

#[test]
fn branch_and_work_and_phi_leave_together() {
    for work in [DIVISION, "%x = load i8, ptr %p", "%x = call i8 @fallible(i8 %a)"] {
        let outcome = guarded("", "%has", work);
        assert_eq!(["x", "v", "w"].map(|name| outcome.depth(name)), [0; 3], "{work}");
        assert_eq!(outcome.depths(Opcode::Branch), [0, 1], "{}", outcome.func);
        assert!(!outcome.func.is_speculated(outcome.inst("x")));
        assert!(outcome.remarks.iter().all(|it| !it.contains("left the udiv")));
    }
}

#[test]
fn work_stays_unless_the_first_iteration_is_sure_to_do_it() {
    let risky = "%x = call i8 @fallible(i8 %a)";
    let varying =
        "br i1 %odd, label %side, label %on\nside:\ncall void @use(i8 1)\nbr label %on\non:";
    let cases = [
        ("", "%odd", DIVISION, 1),
        ("call void @check(i8 %i)", "%has", DIVISION, 1),
        ("br i1 %odd, label %on, label %latch\non:", "%has", DIVISION, 1),
        (varying, "%has", DIVISION, 0),
        ("call void @use(i8 1)", "%has", DIVISION, 0),
        // A trap must not overtake an effect.
        (varying, "%has", risky, 1),
        ("call void @use(i8 1)", "%has", risky, 1),
        ("", "%has", "%x = load i8, ptr %p\nstore volatile i8 %i, ptr %p", 1),
    ];
    for (before, condition, work, depth) in cases {
        assert_eq!(guarded(before, condition, work).depth("x"), depth, "{before}, {work}");
    }
}

#[test]
fn a_value_that_the_loop_still_uses_is_hoisted_again() {
    let outcome = licm(
        "%has = icmp ne i8 %b, 0\nbr i1 %c, label %outer, label %join
         outer:\nbr i1 %has, label %inner, label %join
         inner:\n%x = udiv i8 %a, %b\n%y = mul i8 %x, %b\nbr label %join
         join:\n%share = phi i8 [ 0, %loop ], [ 0, %outer ], [ %x, %inner ]
         %mark = phi i8 [ %i, %loop ], [ %i, %outer ], [ %y, %inner ]
         %sum = add i8 %share, %mark\ncall void @use(i8 %sum)",
    );
    assert_eq!(["x", "y", "y.licm", "share", "mark"].map(|it| outcome.depth(it)), [0, 0, 0, 0, 1]);
}

#[test]
fn a_switch_leaves_a_whole_nest() {
    let outcome = licm(
        "br label %inner\ninner:\n%j = phi i8 [ 0, %loop ], [ %j.next, %join ]
         switch i8 %b, label %divide [ i8 0, label %join\n i8 1, label %read\n i8 2, label %read ]
         divide:\n%x = udiv i8 %a, %b\nbr label %join\nread:\n%y = load i8, ptr %p\nbr label %join
         join:\n%v = phi i8 [ 9, %inner ], [ %x, %divide ], [ %y, %read ]\ncall void @use(i8 %v)
         %j.next = add i8 %j, 1\n%again = icmp ult i8 %j.next, 2\nbr i1 %again, label %inner, label %done\ndone:",
    );
    assert_eq!(["x", "y", "v"].map(|name| outcome.depth(name)), [0; 3]);
    assert_eq!(outcome.depths(Opcode::Switch), [0]);
}

#[test]
fn a_register_is_read_before_the_loop_only_after_its_write_has_left() {
    let read = "%x = call i8 @pure(i8 0)\nstore i8 %x, ptr @h";
    let write = |name, value| format!("%{name} = call i8 @pure(i8 {value})");
    let register = Resource::new(0).unwrap().into();
    let (mut reads, mut writes) = (Effects::PURE, Effects::PURE);
    (reads.reads_resources, writes.writes_resources) = (register, register);
    for (body, depth) in [
        (format!("{}\n{read}", write("set", "%a")), 0),
        (format!("{}\n{read}", write("set", "%i")), 1),
        (format!("{read}\n{}", write("set", "%a")), 1),
        (format!("{}\n{read}\n{}", write("set", "%a"), write("reset", "%b")), 1),
    ] {
        let mut func =
            in_loop(&format!("{body}\n%y = add i8 %x, %i\nstore i8 %y, ptr %p"), "ret i8 0");
        for (name, effects) in [("x", reads), ("set", writes), ("reset", writes)] {
            if let Some(call) = func.value_named(name).and_then(|it| func.def_inst(it)) {
                func.set_effects(call, effects);
            }
        }
        assert_eq!(Outcome::of(func).depth("x"), depth, "{body}");
    }
}

/// Blocks that branch forwards at random, and pass two values on through stack slots.
fn bodies() -> impl Strategy<Value = String> {
    let work = select(
        &[
            "%#.r = udiv i8 %#.u, %b",
            "%#.r = udiv i8 %a, %b",
            "%#.r = load i8, ptr %p",
            "%#.r = load i8, ptr %p",
            "%#.r = call i8 @fallible(i8 %#.u)",
            "%#.r = add nuw i8 %#.u, %a",
            "%#.r = add i8 %#.u, %i",
            "%#.r = add i8 %a, 1\ncall void @use(i8 %#.u)",
            "%#.r = add i8 %a, 2\ncall void @check(i8 %i)",
        ][..],
    );
    let condition = select(&["%c", "%d", "%has", "%has", "%odd", "%#.low"][..]);
    let block = (work, condition, 0..2usize, 0..2usize, 1..4usize, 0..12usize);
    prop::collection::vec(block, 2..7).prop_map(|blocks| {
        let mut text = "store i8 1, ptr %s0\nstore i8 %a, ptr %s1\n%odd = trunc i8 %i to i1
            %has = icmp ne i8 %b, 0\nbr label %b0\n"
            .to_owned();
        let count = blocks.len();
        for (n, (work, condition, from, to, skip, way)) in blocks.into_iter().enumerate() {
            let (next, far) = (format!("%b{}", n + 1), format!("%b{}", count.min(n + 1 + skip)));
            let end = match way {
                0..2 => format!("br label {far}"),
                2 => format!("br i1 {condition}, label {next}, label %exit"),
                3 => format!("br i1 {condition}, label {next}, label %latch"),
                4 => {
                    format!("switch i8 %b, label {next} [ i8 0, label {far}\n i8 1, label {far} ]")
                }
                _ => format!("br i1 {condition}, label {next}, label {far}"),
            };
            let block = format!(
                "b{n}:\n%#.u = load i8, ptr %s{from}\n{work}\nstore i8 %#.r, ptr %s{to}
                 %#.low = icmp ult i8 %#.r, 100\n{end}\n"
            );
            text += &block.replace('#', &format!("v{n}"));
        }
        text + &format!("b{count}:\n%out = load i8, ptr %s0\ncall void @use(i8 %out)")
    })
}

#[test]
fn random_branches_keep_their_behavior() {
    let tally = Tally::of(|func: &mut Function, _| {
        let mut remarks = Remarks::enabled();
        chrec_licm::run(func, &mut remarks);
        remarks.as_slice().iter().any(|it| it.message.contains("under invariant branches"))
    });
    let outcome = TestRunner::new(config(300)).run(&bodies(), |body| {
        let slots = "%s0 = alloca i8\n%s1 = alloca i8";
        let func = crate::between(slots, &body, "%last = load i8, ptr %s1\nret i8 %last");
        tally.check(&func).map_err(|it| TestCaseError::fail(it.to_string()))
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    tally.assert_fired(25);
}
