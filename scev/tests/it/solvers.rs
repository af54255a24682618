//! Each solver against brute force: families of small loops, run on all their inputs.

use chrec_ir::interpreter::Datum;
use chrec_ir::{Function, Predicate};
use chrec_scev::ScalarEvolution;
use chrec_testing::{Input, Inputs};

use crate::claims::Claims;

/// A loop over `%x`, from `start`, that computes `%next` by `step` and goes on while `%go`.
/// `T` stands for the type, and `%n` counts the iterations.
pub(crate) fn program(bits: u32, start: &str, step: &str, test: &str) -> Function {
    let lines = |text: &str| text.replace("; ", "\n");
    let text = format!(
        "define T @f(T %a, T %b, T %c) {{
         entry:
           br label %loop
         loop:
           %x = phi T [ {start}, %entry ], [ %next, %loop ]
           %y = phi T [ %b, %entry ], [ %y.next, %loop ]
           %previous = phi T [ %c, %entry ], [ %x, %loop ]
           %n = phi T [ 0, %entry ], [ %n.next, %loop ]
           %n.next = add T %n, 1
           {}
           {}
           {}
           br i1 %go, label %loop, label %exit
         exit:
           ret T 0
         }}",
        lines(step),
        if step.contains("%y.next =") { "" } else { "%y.next = add T %y, -1" },
        lines(test),
    );
    let text = text.replace('T', &format!("i{bits}")).replace('W', &format!("i{}", 2 * bits));
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Checks every loop at 4 bits, and returns how many have an exact count, so that a family cannot
/// pass by saying nothing.
fn counted(loops: impl IntoIterator<Item = (String, String, String)>) -> usize {
    let (mut counted, mut total) = (0, 0);
    for (start, step, test) in loops {
        let func = program(4, &start, &step, &test);
        let uses_c = [&start, &step, &test]
            .iter()
            .any(|text| text.contains("%c") || text.contains("%previous"));
        // Every pair of the first two arguments; the third, where it matters, takes turns.
        let third = |a, b| if uses_c { (a * 7 + b * 3 + total) % 16 } else { 0 };
        let input = |(a, b)| {
            Input::new([a, b, third(a, b)].map(|argument: i32| Datum::int(4, argument.into())))
        };
        let inputs =
            (0..256).map(|pair| input((pair / 16, pair % 16))).chain(Inputs::undefined(&func));
        Claims::new(&func).check(inputs, 400).unwrap_or_else(|why| panic!("{why}"));
        let scev = ScalarEvolution::new(&func);
        counted += usize::from(scev.count(scev.loops().loops().next().unwrap()).exact.is_ok());
        total += 1;
    }
    counted
}

fn product<'a>(
    starts: &'a [&str],
    steps: &'a [&str],
    tests: &'a [String],
) -> impl Iterator<Item = (String, String, String)> + 'a {
    let pairs = starts.iter().flat_map(move |start| steps.iter().map(move |step| (start, step)));
    pairs.flat_map(move |(start, step)| {
        tests.iter().map(|test| (start.to_string(), step.to_string(), test.clone()))
    })
}

/// Each template with `P` replaced by each predicate.
fn comparisons(templates: &[&str]) -> Vec<String> {
    let each = |template: &&str| {
        Predicate::ALL
            .iter()
            .map(|predicate| template.replace('P', predicate.mnemonic()))
            .collect::<Vec<_>>()
    };
    templates.iter().flat_map(each).collect()
}

#[test]
fn constant_strides() {
    let strides = ["1", "2", "3", "-1", "-4", "6"];
    let steps: Vec<_> = ["add", "add nsw", "add nuw"]
        .iter()
        .flat_map(|op| strides.map(|by| format!("%next = {op} T %x, {by}")))
        .collect();
    let steps: Vec<_> =
        steps.iter().map(String::as_str).chain(["%next = sub nuw T %x, 3"]).collect();
    let tests = comparisons(&[
        "%go = icmp P T %x, %b",
        "%go = icmp P T %next, %b",
        "%go = icmp P T %x, %y",
    ]);
    assert!(counted(product(&["%a"], &steps, &tests)) >= 195);
}

#[test]
fn symbolic_strides() {
    let steps = [
        "%next = add T %x, %c",
        "%next = add nsw T %x, %c",
        "%next = sub nuw T %x, %c",
        "%odd = or T %c, 1; %next = add T %x, %odd",
        "%up = call T @llvm.smax.T(T %c, T 1); %next = add nsw T %x, %up",
    ];
    assert!(counted(product(&["%a"], &steps, &comparisons(&["%go = icmp P T %x, %b"]))) >= 6);
}

#[test]
fn tests_through_casts_and_masks() {
    let tests = comparisons(&[
        "%w = zext T %x to W; %v = zext T %b to W; %u = add W %v, 2; %go = icmp P W %w, %u",
        "%w = sext T %next to W; %v = zext T %b to W; %go = icmp P W %w, %v",
        "%w = and T %x, 3; %go = icmp P T %w, %b",
        "%w = trunc T %x to i2; %go = icmp P i2 %w, 1",
    ]);
    assert!(
        counted(product(
            &["%a"],
            &["%next = add T %x, 1", "%next = add T %x, -2", "%next = add nsw T %x, 3"],
            &tests
        )) >= 46
    );
}

#[test]
fn shifts_products_and_quotients() {
    let steps = [
        "%next = lshr T %x, 1",
        "%next = lshr T %x, 2",
        "%next = ashr T %x, 1",
        "%next = udiv T %x, 3",
        "%next = sdiv T %x, 2",
        "%next = sdiv T %x, 3",
        "%next = shl T %x, 1",
        "%next = shl nuw T %x, 2",
        "%next = shl nsw T %x, 1",
        "%next = mul nuw T %x, 3",
        "%m = mul T %x, 6; %next = add T %m, 1",
        "%m = add T %x, -1; %next = and T %x, %m",
    ];
    let mut tests =
        comparisons(&["%go = icmp P T %x, %b", "%go = icmp P T %next, 0", "%go = icmp P T %x, 1"]);
    tests.extend(["1", "3"].iter().flat_map(|mask| {
        ["eq", "ne"].map(|p| format!("%low = and T %x, {mask}; %go = icmp {p} T %low, 0"))
    }));
    assert!(counted(product(&["%a", "1"], &steps, &tests)) >= 274);
}

#[test]
fn shifts_by_a_counter() {
    let tests = comparisons(&[
        "%w = lshr T %b, %x; %go = icmp P T %w, 0",
        "%w = ashr T %b, %x; %go = icmp P T %w, 1",
        "%w = shl T 1, %x; %go = icmp P T %w, %b",
        "%w = shl T 1, %x; %v = and T %w, %b; %go = icmp P T %v, 0",
        "%w = lshr T %b, %x; %v = and T %w, 1; %go = icmp P T %v, 0",
    ]);
    assert!(
        counted(product(
            &["%a"],
            &["%next = add T %x, 1", "%next = add T %x, -1", "%next = add T %x, 2"],
            &tests
        )) >= 18
    );
}

#[test]
fn clamped_modular_and_coupled_steps() {
    let steps = [
        "%next = call T @llvm.usub.sat.T(T %x, T %c)",
        "%next = call T @llvm.uadd.sat.T(T %x, T 3)",
        "%rest = sub T %b, %x; %m = call T @llvm.umin.T(T %rest, T %c); %next = add T %x, %m",
        "%m = call T @llvm.smin.T(T %x, T 3); %next = sub T %x, %m",
        "%m = add T %x, 2; %next = call T @llvm.umin.T(T %m, T 9)",
        "%m = icmp slt T %x, %b; %s = zext i1 %m to T; %next = add T %x, %s",
        "%m = icmp eq T %x, %b; %s = add T %x, 1; %next = select i1 %m, T 0, T %s",
        "%s = add T %x, 1; %m = icmp ult T %s, %b; %next = select i1 %m, T %s, T 0",
        "%s = add T %x, 1; %next = urem T %s, 5",
        "%s = add T %x, %c; %next = and T %s, 7",
        "%m = and T %x, 1; %s = sub T 2, %m; %next = add T %x, %s",
        "%next = xor T %x, %c",
        "%next = sub T %c, %x",
        "%next = add T %y, 1; %y.next = add T %x, 3",
        "%m = icmp eq T %n, %b; %s = select i1 %m, T %c, T %x; %next = add T %s, 2",
        "%m = icmp ult T %n, %b; %s = zext i1 %m to T; %next = add T %x, %s",
        "%m = lshr T %n, 1; %next = add T %x, %m",
        "%y.next = lshr T %y, 1; %m = and T %y, 1; %next = add T %x, %m",
        "%next = mul T %x, %c",
    ];
    let tests =
        ["ne T %x, 0", "ult T %x, %b", "sgt T %next, 0", "ne T %n, %a", "ult T %previous, %b"]
            .map(|test| format!("%go = icmp {test}"));
    assert!(counted(product(&["%a", "0"], &steps, &tests)) >= 59);
}

#[test]
fn quadratic_exits() {
    let steps = [
        "%next = add nuw T %x, 1; %q = mul nuw T %x, %x",
        "%next = add nsw T %x, 1; %q = mul nsw T %x, %next",
        "%next = add T %x, 1; %q = mul T %x, %x",
    ];
    assert!(
        counted(product(
            &["0", "-2"],
            &steps,
            &comparisons(&["%go = icmp P T %q, %b", "%go = icmp P T %q, 4"])
        )) >= 64
    );
}

#[test]
fn overflow_checks_as_exits() {
    let check = |op, by| {
        format!(
            "%pair = call {{T, i1}} @llvm.{op}.with.overflow.T(T %x, T {by}); %over = extractvalue {{T, i1}} %pair, 1; %go = xor i1 %over, true"
        )
    };
    let tests = ["uadd", "sadd", "usub", "ssub", "umul", "smul"]
        .map(|op| [check(op, "%b"), check(op, "3")])
        .concat();
    assert!(
        counted(product(
            &["%a"],
            &["%next = add T %x, 1", "%next = add T %x, -1", "%next = add T %x, %b"],
            &tests
        )) >= 6
    );
}

#[test]
fn two_conditions() {
    let joins = [
        "and i1 %p, %q",
        "or i1 %p, %q",
        "select i1 %p, i1 %q, i1 false",
        "select i1 %p, i1 true, i1 %q",
    ];
    let firsts = ["ult T %n, %a", "ne T %n, %a", "eq T %a, 3"];
    let seconds = ["slt T %next, %b", "ule T %x, %b", "ne T %next, %b", "ugt T %y, 2"];
    let tests: Vec<_> = joins
        .iter()
        .flat_map(|join| {
            firsts.iter().flat_map(move |p| {
                seconds.map(|q| format!("%p = icmp {p}; %q = icmp {q}; %go = {join}"))
            })
        })
        .collect();
    assert!(
        counted(product(&["%c"], &["%next = add T %x, 2", "%next = add nsw T %x, 1"], &tests))
            >= 40
    );
}
