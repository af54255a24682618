//! Random programs: those of `chrec-testing`, and nests that are full of checks and indices.

use chrec_ir::Function;
use chrec_loops::Remarks;
use chrec_testing::{Shape, Tally, config, test_programs};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::function;

fn version(func: &mut Function, number: u32) -> bool {
    if number % 3 == 2 {
        chrec_loops::rotate(func, &mut Remarks::default());
    }
    chrec_versioning::run(func, &mut Remarks::enabled())
}

#[test]
fn any_program_keeps_its_behavior() {
    let tally = Tally::of(version);
    test_programs(Shape::default(), 400, |program| tally.check(&program.function()));
    tally.assert_fired(4);
}

fn flags() -> impl Strategy<Value = &'static str> {
    select(&["", "", "", "nsw", "nuw"][..])
}

/// An access or a check at `%i · stride + %j + offset`. Its names end in `#`.
fn site() -> impl Strategy<Value = String> {
    let invariant = || select(&["0", "1", "1", "2", "3", "-1", "-2", "%n", "%m", "%risky"][..]);
    let predicate = select(&["ult", "ult", "ule", "slt", "sge", "ugt", "ne"][..]);
    let length = select(&["%m", "%m", "%n", "%risky", "7", "-2"][..]);
    let (inner, extension) = (select(&["%j", "%j", "0"][..]), select(&["sext", "zext"][..]));
    let op = select(&["add", "add", "add", "and", "mul", "lshr", "xor"][..]);
    (invariant(), invariant(), (inner, op), flags(), extension, predicate, length, 0..6).prop_map(
        |(stride, offset, (inner, op), flags, extension, predicate, length, kind)| {
            let condition = if kind == 0 { "trunc i4 %j to i1" } else { "icmp eq i4 0, 0" };
            let check = match kind {
                0..3 => format!("icmp {predicate} i4 %k#, {length}"),
                3 => format!("icmp {predicate} i64 %wide#, %length#"),
                _ => "icmp eq i4 0, 0".into(),
            };
            format!(
                "%c# = {condition}
                br i1 %c#, label %then#, label %end#
                then#:
                %row# = mul {flags} i4 %i, {stride}
                %column# = {op} i4 {inner}, {offset}
                %k# = add {flags} i4 %row#, %column#
                %wide# = {extension} i4 %k# to i64
                %length# = {extension} i4 {length} to i64
                %ok# = {check}
                br i1 %ok#, label %pass#, label %fail
                pass#:
                %cell# = getelementptr i8, ptr getelementptr (i8, ptr @g, i64 512), i64 %wide#
                store volatile i8 1, ptr %cell#
                br label %end#
                end#:\n"
            )
        },
    )
}

/// A loop over `%name`, entered from `from` and left to `to`, with `BODY` in the place of its body.
fn any_loop(names: [&'static str; 3], bounds: &'static [&str]) -> impl Strategy<Value = String> {
    let (start, step) =
        (select(&["0", "0", "1", "%m"][..]), select(&["1", "1", "1", "2", "-1"][..]));
    let predicate = select(&["slt", "ult", "ult", "ule", "ne", "sgt"][..]);
    (start, step, flags(), predicate, select(bounds), any::<bool>()).prop_map(
        move |(start, step, flags, predicate, bound, tests_first)| {
            let [name, from, to] = names;
            let test = |value: &str, stay: &str| {
                format!(
                    "%{name}.more = icmp {predicate} i4 %{name}{value}, {bound}
                    br i1 %{name}.more, label %{name}.{stay}, label %{to}"
                )
            };
            let (top, bottom) = match tests_first {
                true => (test("", "body"), format!("br label %{name}.loop")),
                false => (format!("br label %{name}.body"), test(".next", "loop")),
            };
            format!(
                "br label %{name}.loop
                {name}.loop:
                %{name} = phi i4 [ {start}, %{from} ], [ %{name}.next, %{name}.latch ]
                {top}
                {name}.body:
                BODY
                br label %{name}.latch
                {name}.latch:
                %{name}.next = add {flags} i4 %{name}, {step}
                {bottom}"
            )
        },
    )
}

fn nests() -> impl Strategy<Value = String> {
    let outer = any_loop(["i", "entry", "exit"], &["%n", "%n", "3", "%risky"]);
    let inner = any_loop(["j", "i.body", "j.done"], &["%n", "%m", "2", "%i"]);
    let sites = prop::collection::vec(site(), 1..4);
    (outer, prop::option::of(inner), sites).prop_map(|(outer, inner, sites)| {
        let number = |(n, site): (usize, &String)| site.replace('#', &n.to_string());
        let body: String = sites.iter().enumerate().map(number).collect();
        let body = match inner {
            Some(inner) => inner.replace("BODY", &body) + "\nj.done:",
            None => format!("%j = add i4 %i, 0\n{body}"),
        };
        format!("%risky = add nsw i4 %m, 3\n{}", outer.replace("BODY", &body))
    })
}

#[test]
fn nests_of_checks_keep_their_behavior() {
    let tally = Tally::of(version);
    let outcome = TestRunner::new(config(200)).run(&nests(), |blocks| {
        tally.check(&function("i4", &blocks)).map_err(|it| TestCaseError::fail(it.to_string()))
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    tally.assert_fired(50);
}
