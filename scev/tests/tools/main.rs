//! Proofs by z3 of what the analysis really builds. They need `z3` on the path.

mod smt;

use chrec_ir::Function;
use chrec_loops::Loop;
use chrec_scev::{Expr, ScalarEvolution};

use smt::{Encoder, prove};

fn parse(bits: u32, text: &str) -> Function {
    let text = text
        .replace("; ", "\n")
        .replace('T', &format!("i{bits}"))
        .replace('W', &format!("i{}", 2 * bits));
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Code that sets off the algebra's rules, with the width at which z3 is quick on it.
const RULES: &[(u32, &str)] = &[
    (64, "%s = add T %a, %b; %m = mul T %s, 3; %r = sub T %m, %a"),
    (8, "%s = add T %a, 1; %t = sub T %b, %a; %r = mul T %s, %t"),
    (32, "%s = add nsw T %a, %b; %t = shl nsw T %s, 2; %r = sext T %t to W"),
    (32, "%s = sub nuw T %a, %b; %r = zext T %s to W"),
    (32, "%s = add nsw T %a, 7; %r = zext nneg T %s to W"),
    (32, "%s = or disjoint T %a, %b; %r = sext T %s to W"),
    (32, "%s = xor T %a, -1; %r = zext T %s to W"),
    (32, "%s = shl T %a, 3; %t = or T %s, 5; %r = zext T %t to W"),
    (32, "%s = lshr T %a, 2; %t = add T %s, 9; %r = sext T %t to W"),
    (32, "%s = zext T %a to W; %t = mul W %s, 5; %r = trunc W %t to T"),
    (32, "%s = sext T %a to W; %r = ashr W %s, 40"),
    (32, "%s = zext T %a to W; %t = lshr W %s, 3; %r = urem W %t, 16"),
    (64, "%s = shl T %a, 24; %r = ashr T %s, 24"),
    (64, "%s = ashr T %a, 3; %r = ashr T %s, 62"),
    (16, "%s = udiv T %a, 3; %r = udiv T %s, 5"),
    (16, "%s = mul nuw T %a, 6; %t = add nuw T %s, 4; %r = udiv T %t, 3"),
    (16, "%s = mul nsw T %a, 6; %r = sdiv exact T %s, 3"),
    (64, "%r = and T %a, 240"),
    (64, "%r = and T %a, -8"),
    (64, "%s = shl T %a, 2; %r = and T %s, 29"),
    (
        64,
        "%s = and T %a, 7; %t = shl T %b, 4; %u = add T %s, %t; %v = sub T %u, 3; %r = and T %v, 3",
    ),
    (64, "%s = or T %a, 3; %r = and T %s, 1"),
    (64, "%s = and T %a, 15; %r = xor T %s, 31"),
    (64, "%s = xor T %a, %b; %r = xor T %s, %a"),
    (64, "%s = or T %a, %b; %r = or T %s, %a"),
    (16, "%r = shl T %a, %b"),
    (
        64,
        "%p = icmp slt T %a, %b; %s = add T %a, 3; %t = add T %b, 3; %r = select i1 %p, T %t, T %s",
    ),
    (64, "%p = icmp sgt T %a, 0; %s = add T %a, -1; %r = select i1 %p, T %s, T 0"),
    (64, "%p = icmp eq T %a, 0; %r = select i1 %p, T 1, T %a"),
    (64, "%p = icmp ule T %a, %b; %s = add T %a, 5; %r = select i1 %p, T %s, T %a"),
    (
        32,
        "%p = icmp ne T %b, 3; %s = add nsw T %a, 2; %t = select i1 %p, T %s, T %a; %r = sext T %t to W",
    ),
    (32, "%s = zext T %a to W; %t = zext T %b to W; %r = call W @llvm.smax.W(W %s, W %t)"),
    (32, "%s = sext T %a to W; %r = icmp sle W %s, -4"),
    (64, "%p = icmp ult T %a, %b; %r = xor i1 %p, true"),
    (64, "%r = call T @llvm.usub.sat.T(T %a, T %b)"),
    (64, "%r = call T @llvm.uadd.sat.T(T %a, T %b)"),
];

#[test]
fn rewrite_rules_keep_values() {
    let queries = RULES.iter().map(|&(bits, body)| {
        let func = parse(bits, &format!("define void @f(T %a, T %b) {{; {body}; ret void; }}"));
        let result = func.result(func.prev_inst(func.terminator(func.entry())).unwrap());
        let scev = ScalarEvolution::new(&func);
        let mut encoder = Encoder::new(&scev);
        encoder.block(func.entry());
        let claim = format!(
            "(= {} {})",
            encoder.value(result),
            encoder.expr(scev.value(result).unwrap(), &[])
        );
        (body.to_owned(), encoder.query(&claim))
    });
    prove(queries);
}

/// Loops over `%x` and `%y`, which start as `%a` and `%b`: a step for each, and the test that stays.
const LOOPS: &[(u32, &str, &str, &str)] = &[
    (64, "add T %x, 1", "add T %y, 0", "ult T %x, %b"),
    (64, "add T %x, -1", "add T %y, 0", "sgt T %x, %b"),
    (64, "add T %x, 1", "add T %y, 0", "ule T %x, %b"),
    (64, "add T %x, 1", "add T %y, 0", "ne T %x, %b"),
    (32, "add T %x, 1", "add T %y, 0", "uge T %x, %b"),
    (16, "add nsw T %x, 4", "add T %y, 0", "slt T %x, %b"),
    (16, "add T %x, 4", "add T %y, 0", "ult T %x, %b"),
    (8, "add T %x, 3", "add T %y, 0", "sle T %x, %b"),
    (8, "sub nuw T %x, 5", "add T %y, 0", "ugt T %x, %b"),
    (8, "add T %x, -3", "add T %y, 0", "ule T %x, %b"),
    (8, "add T %x, 5", "add T %y, 0", "ne T %x, %b"),
    (8, "add T %x, 12", "add T %y, 0", "ne T %x, %b"),
    (16, "add nsw T %x, 1", "add nsw T %y, -1", "slt T %x, %y"),
    (5, "add nsw T %x, %c", "add T %y, 0", "slt T %x, %b"),
    (5, "add T %x, %c", "add T %y, 0", "ult T %x, %b"),
    (5, "add T %x, %c", "add T %y, 0", "ne T %x, %b"),
    (32, "lshr T %x, 1", "add T %y, 0", "ne T %x, 0"),
    (12, "lshr T %x, 3", "add T %y, 0", "ugt T %x, %b"),
    (16, "ashr T %x, 2", "add T %y, 0", "sgt T %x, 5"),
    (10, "udiv T %x, 10", "add T %y, 0", "ugt T %x, 9"),
    (8, "sdiv T %x, 10", "add T %y, 0", "ne T %x, 0"),
    (32, "shl T %x, 2", "add T %y, 0", "ne T %x, 0"),
    (12, "shl T %x, 1", "add T %y, 0", "ult T %x, %b"),
    (32, "shl T %x, 1", "add T %y, 0", "sge T %x, 0"),
    (10, "and T %x, %less", "add T %y, 0", "ne T %x, 0"),
    (5, "call T @llvm.usub.sat.T(T %x, T %c)", "add T %y, 0", "ne T %x, 0"),
];

/// The count is a function of the starts. It is right, by induction from the last iteration, if it
/// is 0 where the test fails, and elsewhere 1 more than for the next values.
#[test]
fn count_formulas_are_inductive() {
    let queries = LOOPS.iter().map(|&(bits, x, y, test)| {
        let text = format!(
            "define void @f(T %a, T %b, T %c) {{; entry:; br label %loop; loop:; \
             %x = phi T [ %a, %entry ], [ %x.next, %body ]; %y = phi T [ %b, %entry ], [ %y.next, %body ]; \
             %go = icmp {test}; br i1 %go, label %body, label %exit; \
             body:; %less = add T %x, -1; %x.next = {x}; %y.next = {y}; br label %loop; exit:; ret void; }}"
        );
        let func = parse(bits, &text);
        let scev = ScalarEvolution::new(&func);
        let (lp, mut encoder) = (scev.loops().loops().next().unwrap(), Encoder::new(&scev));
        let count = scev.count(lp);
        let always = scev.int(chrec_ir::Type::BOOL, 1).unwrap();
        let (count, assumption) = count.exact.ok().map(|exact| (exact, always)).or(count.predicated.map(|p| (p.count, p.assumption))).expect(&text);

        let (header, back_edge) = (scev.loops().header(lp), scev.loops().back_edges(lp)[0]);
        func.phis(header).zip(func.params()).for_each(|(phi, &start)| encoder.alias(phi, start));
        encoder.block(header);
        let defined = encoder.block_condition(back_edge.from);
        let next: Vec<_> = func.phis(header).zip(func.params()).map(|(phi, &start)| (start, func.incoming(phi, back_edge))).collect();
        let stays = format!("(= {} #b1)", encoder.value(func.operands(func.terminator(header))[0]));
        let (now, later) = (encoder.expr(count, &[]), encoder.expr(count, &next));
        let (assumed, still_assumed) = (encoder.expr(assumption, &[]), encoder.expr(assumption, &next));
        let number = |value| smt::number(value, count.ty().bits().unwrap());
        let step = format!("(and (= {still_assumed} #b1) (distinct {now} {}) (= {now} (bvadd {later} {})))", number(0), number(1));
        let claim = format!("(=> (= {assumed} #b1) (ite {stays} (=> {defined} {step}) (= {now} {})))", number(0));
        (format!("{x}; {test}"), encoder.query(&claim))
    });
    prove(queries);
}

#[test]
#[should_panic(expected = "sat")]
fn a_false_claim_is_caught() {
    let func = parse(8, "define void @f(T %a) {; ret void; }");
    let scev = ScalarEvolution::new(&func);
    let encoder = Encoder::new(&scev);
    prove([(
        "false".to_owned(),
        encoder.query(&format!("(= {} #x00)", encoder.value(func.params()[0]))),
    )]);
}

/// `while (test) body` over `%x` and `%y`, which start as `%a` and `%b`. The claim gets the function
/// that `formula` makes of the starts, the same of the next values, and `%y`. It must hold if the test
/// does, and `at_end` if not.
fn induction(
    (bits, test, body): (u32, &str, &str),
    formula: impl Fn(&ScalarEvolution, Loop) -> Option<Expr>,
    claims: impl Fn([&str; 3]) -> [String; 2],
) -> (String, String) {
    let text = format!(
        "define void @f(T noundef %a, T noundef %b, T noundef %c) {{; entry:; br label %loop; loop:; \
         %x = phi T [ %a, %entry ], [ %x.next, %body ]; %y = phi T [ %b, %entry ], [ %y.next, %body ]; \
         {test}; br i1 %go, label %body, label %exit; body:; {body}; br label %loop; exit:; ret void; }}"
    );
    let func = parse(bits, &text);
    let scev = ScalarEvolution::new(&func);
    let (lp, mut encoder) = (scev.loops().loops().next().unwrap(), Encoder::new(&scev));
    let formula = formula(&scev, lp).expect(&text);
    let (header, back) = (scev.loops().header(lp), scev.loops().back_edges(lp)[0]);
    let starts = || func.phis(header).zip(func.params().iter().copied());
    starts().for_each(|(phi, start)| encoder.alias(phi, start));
    encoder.block(header);
    let defined = encoder.block_condition(back.from);
    let next: Vec<_> = starts().map(|(phi, start)| (start, func.incoming(phi, back))).collect();
    let (now, later) = (encoder.expr(formula, &[]), encoder.expr(formula, &next));
    let [step, at_end] = claims([&now, &later, &encoder.value(func.params()[1])]);
    let stays = encoder.value(func.operands(func.terminator(header))[0]);
    let claim = format!("(ite (= {stays} #b1) (=> {defined} {step}) {at_end})");
    (body.to_owned(), encoder.query(&claim))
}

/// An exit value is right if it is `%y` where the test fails, and no iteration changes it.
#[test]
fn closed_forms_are_inductive() {
    let steps = [
        (16, "%m = or T %y, %c; %y.next = and T %m, -6"),
        (16, "%p = icmp slt T %y, 0; %y.next = select i1 %p, T %c, T %y"),
        (16, "%y.next = xor T %y, %x"),
        (16, "%y.next = call T @llvm.umax.T(T %y, T %x)"),
        (
            8,
            "%p = icmp eq T %c, 0; %m = add T %y, 3; %o = add T %y, -1; %y.next = select i1 %p, T %m, T %o",
        ),
        (8, "%p = icmp ult T %x, %c; %m = add T %y, 3; %y.next = select i1 %p, T %m, T %y"),
        (6, "%g = and T %x, 3; %y.next = add T %y, %g"),
        (6, "%g = lshr T %x, 1; %y.next = add T %y, %g"),
    ];
    let counters =
        [("%go = icmp ult T %x, 29", "add T %x, 1"), ("%go = icmp ugt T %x, 2", "add T %x, -1")];
    prove(steps.iter().flat_map(|&(bits, step)| {
        counters.map(|(test, counter)| {
            induction(
                (bits, test, &format!("%x.next = {counter}; {step}")),
                |scev, lp| scev.last_value(scev.func().value_named("y")?, lp).ok(),
                |[now, later, y]| [format!("(= {now} {later})"), format!("(= {now} {y})")],
            )
        })
    }));
}

/// A bound is right if each iteration lowers it.
#[test]
fn ranking_functions_fall() {
    let pick = "%mix = xor T %x, %c; %mixed = mul T %mix, %y; %pick = icmp slt T %mixed, 0";
    let choose = "%x.next = select i1 %pick, T %up, T %x; %y.next = select i1 %pick, T %y, T %down";
    let halve = "%gap = sub T %y, %x; %half = lshr T %gap, 1; %down = add T %x, %half";
    let loops = [
        (8, "%go = icmp ult T %x, %y", "%up = add T %x, 1; %down = add T %y, -1"),
        (8, "%go = icmp slt T %x, %y", "%up = add nsw T %x, 3; %down = add nsw T %y, -2"),
        (
            8,
            "%p = icmp ult T %x, %c; %q = icmp ugt T %y, 3; %go = and i1 %p, %q",
            "%up = add T %x, 1; %down = add T %y, -1",
        ),
        (8, "%go = icmp ult T %x, %y", &format!("{halve}; %up = add T %down, 1")),
    ];
    prove(loops.map(|(bits, test, steps)| {
        induction(
            (bits, test, &format!("{pick}; {steps}; {choose}")),
            |scev, lp| scev.symbolic_max(lp),
            |[now, later, _]| [format!("(bvult {later} {now})"), "true".into()],
        )
    }));
}
