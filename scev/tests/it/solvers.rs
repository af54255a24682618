//! Each solver against brute force: families of small loops, run on all their inputs.

use crate::family::{Family, assigned, comparisons};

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
    Family::new(&["%a"], &steps, &tests).with_values().reaches(197, 144_522, 11_958);
}

#[test]
fn symbolic_strides() {
    let steps = [
        "%next = add T %x, %c",
        "%next = add nsw T %x, %c",
        "%next = sub nuw T %x, %c",
        "%m = add nuw T %x, %c; %next = add nuw T %m, %c",
        "%m = add nsw T %x, %c; %next = add nsw T %m, %c",
        "%odd = or T %c, 1; %next = add T %x, %odd",
        "%up = call T @llvm.smax.T(T %c, T 1); %next = add nsw T %x, %up",
    ];
    Family::new(&["%a"], &steps, &comparisons(&["%go = icmp P T %x, %b"]))
        .with_values()
        .reaches(6, 22_976, 2110);
}

#[test]
fn tests_through_casts_and_masks() {
    let tests = comparisons(&[
        "%w = zext T %x to W; %v = zext T %b to W; %u = add W %v, 2; %go = icmp P W %w, %u",
        "%w = sext T %next to W; %v = zext T %b to W; %go = icmp P W %w, %v",
        "%w = and T %x, 3; %go = icmp P T %w, %b",
        "%w = trunc T %x to i2; %go = icmp P i2 %w, 1",
    ]);
    Family::new(
        &["%a"],
        &["%next = add T %x, 1", "%next = add T %x, -2", "%next = add nsw T %x, 3"],
        &tests,
    )
    .with_values()
    .reaches(50, 18_071, 2449);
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
    Family::new(&["%a", "1"], &steps, &tests).with_values().reaches(274, 18_997, 17_357);
}

#[test]
fn shifts_by_a_counter() {
    let tests = comparisons(&[
        "%w = lshr T %b, %x; %go = icmp P T %w, 0",
        "%w = ashr T %b, %x; %go = icmp P T %w, 1",
        "%w = lshr T %y, %x; %go = icmp P T %w, 0",
        "%w = ashr T %y, %x; %go = icmp P T %w, 0",
        "%w = shl T 1, %x; %go = icmp P T %w, %b",
        "%w = shl T 1, %x; %v = and T %w, %b; %go = icmp P T %v, 0",
        "%w = lshr T %b, %x; %v = and T %w, 1; %go = icmp P T %v, 0",
    ]);
    Family::new(
        &["%a"],
        &["%next = add T %x, 1", "%next = add T %x, -1", "%next = add T %x, 2"],
        &tests,
    )
    .with_values()
    .reaches(18, 1678, 5795);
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
    Family::new(&["%a", "0"], &steps, &tests).with_values().reaches(59, 14_936, 4792);
}

#[test]
fn quadratic_exits() {
    let steps = [
        "%next = add nuw T %x, 1; %q = mul nuw T %x, %x",
        "%next = add nsw T %x, 1; %q = mul nsw T %x, %next",
        "%next = add T %x, 1; %q = mul T %x, %x",
    ];
    Family::new(
        &["0", "-2"],
        &steps,
        &comparisons(&[
            "%go = icmp P T %q, %b",
            "%go = icmp P T %q, 4",
            "%l = and T %b, 7; %go = icmp P T %q, %l",
        ]),
    )
    .with_values()
    .reaches(72, 1802, 3388);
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
    Family::new(
        &["%a"],
        &["%next = add T %x, 1", "%next = add T %x, -1", "%next = add T %x, %b"],
        &tests,
    )
    .with_values()
    .reaches(12, 6926, 922);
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
    Family::new(&["%c"], &["%next = add T %x, 2", "%next = add nsw T %x, 1"], &tests)
        .with_values()
        .reaches(42, 22_688, 2356);
}

#[test]
fn constant_starts_and_limits() {
    let steps = [
        "add T %x, 1",
        "add T %x, 3",
        "add T %x, -2",
        "add T %x, 6",
        "add nsw T %x, -3",
        "add nuw T %x, 2",
        "add nsw T %x, 2",
        "sub nuw T %x, 3",
        "mul T %x, 3",
        "mul nsw T %x, 3",
        "mul T %x, 4",
        "shl nuw T %x, 1",
    ];
    let tests = comparisons(&["%go = icmp P T %x, %b"]);
    Family::new(&["0", "2", "3", "7", "-8", "-1"], &assigned(&steps), &tests)
        .reaches(255, 19_666, 15_666);
    let tests =
        comparisons(&["%go = icmp P T %x, 7", "%go = icmp P T %x, -8", "%go = icmp P T %next, -1"]);
    Family::new(&["%a", "5"], &assigned(&steps), &tests).reaches(473, 17_826, 8790);
}

#[test]
fn both_sides_moving() {
    let rising =
        ["add T %x, 1", "add T %x, 2", "add nsw T %x, 7", "add nuw T %x, 9", "add nsw T %x, %c"];
    let falling = [
        "add T %y, 1",
        "add T %y, -3",
        "add nsw T %y, -8",
        "sub nuw T %y, 6",
        "sub nuw T %y, 7",
        "sub nsw T %y, %c",
    ];
    let steps = rising.map(|x| falling.map(|y| format!("%next = {x}; %y.next = {y}"))).concat();
    Family::new(&["%a"], &steps, &comparisons(&["%go = icmp P T %x, %y"]))
        .reaches(44, 41_323, 6820);
}

#[test]
fn bits_of_moving_words() {
    let steps = [
        "lshr T %x, 1",
        "lshr T %x, 2",
        "ashr T %x, 1",
        "ashr T %x, 2",
        "udiv T %x, 3",
        "sdiv T %x, 2",
        "sdiv T %x, -2",
        "shl T %x, 1",
        "shl T %x, 2",
        "mul T %x, 3",
        "mul nuw T %x, 3",
        "mul T %x, 6",
        "and T %x, %c",
    ];
    let mut tests = comparisons(&[
        "%go = icmp P T %x, -1",
        "%go = icmp P T %x, 2",
        "%w = zext T %x to W; %go = icmp P W %w, 3",
        "%w = add T %x, 1; %go = icmp P T %w, 5",
    ]);
    for low in ["and T %x, 1", "and T %x, 3", "and T %x, 2", "and T %next, 1"] {
        let against = ["eq T %low, 0", "ne T %low, 0", "eq T %low, 1", "ne T %low, 1"];
        tests.extend(against.map(|test| format!("%low = {low}; %go = icmp {test}")));
    }
    tests.extend(
        ["%go = trunc T %x to i1", "%low = trunc T %x to i1; %go = xor i1 %low, true"]
            .map(String::from),
    );
    Family::new(&["%a"], &assigned(&steps), &tests).reaches(45, 30_157, 21_594);
}

#[test]
fn low_bits_of_counters() {
    let steps =
        assigned(&["add T %x, 1", "add T %x, 2", "add T %x, 4", "add nuw T %x, 3", "add T %x, %c"]);
    let sides = [
        "%w = and T %x, 3; %go = icmp P T %w, 2",
        "%w = and T %x, 3; %go = icmp P T %w, 5",
        "%m = and T %x, 7; %w = add T %m, 3; %go = icmp P T %w, 4",
        "%m = and T %x, 7; %w = add T %m, 3; %go = icmp P T %w, %b",
        "%w = zext T %x to W; %go = icmp P W %w, 20",
        "%m = sext T %x to W; %w = add W %m, 2; %go = icmp P W %w, -3",
    ];
    Family::new(&["%a"], &steps, &comparisons(&sides)).reaches(67, 10_001, 7570);
}

#[test]
fn gaps_that_are_used_up() {
    let steps = ["umin", "smin"].map(|min| [
        format!("%m = call T @llvm.{min}.T(T %x, T %c); %next = sub T %x, %m"),
        format!("%m = call T @llvm.{min}.T(T 3, T %x); %next = sub T %x, %m"),
        format!("%m = call T @llvm.{min}.T(T -3, T %x); %next = sub T %x, %m"),
        format!("%rest = sub T %b, %x; %m = call T @llvm.{min}.T(T %rest, T 3); %next = add T %x, %m"),
        format!("%rest = sub T %x, %b; %m = call T @llvm.{min}.T(T %rest, T %c); %next = sub T %x, %m"),
    ]);
    let tests = comparisons(&["%go = icmp P T %x, 0", "%go = icmp P T %x, %b"]);
    Family::new(&["%a"], &steps.concat(), &tests).reaches(16, 6559, 5782);
}

#[test]
fn a_first_iteration_apart() {
    let steps = assigned(&[
        "add T %x, 1",
        "add T %x, 2",
        "add nsw T %x, -1",
        "add nuw T %x, 3",
        "lshr T %x, 1",
    ]);
    let tests = comparisons(&[
        "%go = icmp P T %previous, %b",
        "%go = icmp P T %previous, 0",
        "%p = icmp ult T %x, 9; br i1 %p, label %latch, label %exit; latch:; %go = icmp P T %previous, %b",
    ]);
    Family::new(&["%a"], &steps, &tests).reaches(84, 37_397, 2699);
}

#[test]
fn steps_of_which_only_the_sign_is_known() {
    let noise = "%r = mul T %n, %c; %s = xor T %r, %x; %m = and T %s, 1";
    let steps = [
        "%step = add T %m, 1; %next = add nuw T %x, %step",
        "%step = add T %m, 2; %next = add nsw T %x, %step",
        "%step = add T %m, 2; %next = sub nuw T %x, %step",
        "%step = add T %m, 1; %next = sub nsw T %x, %step; %y.next = add nsw T %y, %m",
        "%step = add T %m, 1; %next = add nuw T %x, %step; %y.next = add T %y, %s",
        "%step = add T %m, 1; %next = add T %x, %step",
        "%next = add nuw T %x, %m",
        "%next = add T %x, 1; %y.next = and T %s, 7",
    ];
    let tests =
        comparisons(&["%go = icmp P T %x, 6", "%go = icmp P T %next, %b", "%go = icmp P T %x, %y"]);
    Family::new(&["3"], &steps.map(|step| format!("{noise}; {step}")), &tests)
        .reaches(16, 6557, 5889);
}

#[test]
fn extensions_of_either_kind_on_either_side() {
    let steps = assigned(&["add T %x, 1", "add T %x, -2"]);
    let sides = ["zext", "zext nneg", "sext"].map(|cast| {
        ["%v = sext T %b to W", "%u = zext T %b to W; %v = add W %u, -3"]
            .map(|limit| format!("%w = {cast} T %x to W; {limit}; %go = icmp P W %w, %v"))
    });
    let mut tests = sides.concat();
    tests.push("%go = icmp samesign P T %x, %b".to_owned());
    tests.push("%w = zext T %x to W; %v = trunc nsw W %w to T; %go = icmp P T %v, %b".to_owned());
    Family::new(&["%a"], &steps, &comparisons(&tests)).reaches(44, 33_329, 4174);
}

#[test]
fn steps_that_differ_between_branches() {
    let merged = |op: &str| {
        format!(
            "%r = mul T %n, %c; %t = icmp ult T %r, 5; %near = {op} T %x, 1; %far = {op} T %x, 2; \
             br i1 %t, label %side, label %latch; side:; br label %latch; \
             latch:; %next = phi T [ %near, %loop ], [ %far, %side ]"
        )
    };
    let tests = comparisons(&["%go = icmp P T %next, %b", "%go = icmp P T %next, %y"]);
    Family::new(&["3"], &["add nuw", "sub nsw", "add"].map(merged), &tests).reaches(0, 0, 1675);
}

#[test]
fn three_way_comparisons() {
    let orders =
        ["ucmp", "scmp"].map(|name| format!("%order = call i2 @llvm.{name}.i2.T(T %x, T %b)"));
    let tests: Vec<String> = (orders.iter())
        .flat_map(|order| {
            ["-1", "0", "1"].map(|key| format!("{order}; %go = icmp P i2 %order, {key}"))
        })
        .collect();
    Family::new(&["%a"], &assigned(&["add T %x, 1", "add nsw T %x, -2"]), &comparisons(&tests))
        .reaches(60, 0, 9999);
}
