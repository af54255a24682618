//! Where code goes, and what is reused.

use chrec_expander::{ExpandError, Expander, Request};
use chrec_ir::{BinaryOp, Function, Opcode, Type, verify};
use chrec_scev::{Expr, Operator, ScalarEvolution, Signedness};
use chrec_testing::same_behavior;

use crate::{block_name, inst, parse, value};

const NEST: &str = "define void @f(i32 noundef %a, i32 noundef %b, i32 %maybe, ptr %p) {; \
    entry:; %flagged = add nsw i32 %a, %b; %plain = mul i32 %a, %b; %wide = zext i32 %a to i64; br label %outer; \
    outer:; %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]; br label %inner; \
    inner:; %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]; %early = load volatile i32, ptr %p; %j.next = add nuw i32 %j, 1; \
    %more = icmp ult i32 %j.next, %a; br i1 %more, label %inner, label %latch; \
    latch:; %i.next = add i32 %i, 1; %again = icmp ne i32 %i.next, %b; br i1 %again, label %outer, label %exit; exit:; ret void; }";

fn expr(scev: &ScalarEvolution<'_>, name: &str) -> Expr {
    scev.value(value(scev.func(), name)).unwrap()
}

fn count(func: &Function, wanted: impl Fn(Opcode) -> bool) -> usize {
    func.blocks()
        .flat_map(|block| func.insts(block))
        .filter(|&inst| wanted(func.opcode(inst)))
        .count()
}

/// Expands what `build` makes before the instruction `point`, and names the result's block.
fn expand(
    func: &mut Function,
    point: &str,
    build: impl Fn(&ScalarEvolution<'_>) -> Expr,
) -> chrec_ir::Value {
    let point = inst(func, point);
    let mut expander = Expander::new(func);
    let wanted = build(expander.scev());
    let result = expander.expand_code_for(wanted, wanted.ty(), point).unwrap();
    expander.finish();
    verify(func).unwrap();
    result
}

#[test]
fn invariant_parts_go_to_the_outermost_preheader() {
    let mut func = parse(NEST);
    let sum = expand(&mut func, "more", |scev| {
        let parts = [
            scev.scale(expr(scev, "a"), 3).unwrap(),
            scev.leaf(value(scev.func(), "i")).unwrap(),
            expr(scev, "early"),
        ];
        parts.into_iter().reduce(|sum, part| scev.add(sum, part).unwrap()).unwrap()
    });
    let first_operand = |value| func.operation(value).unwrap().1[0];
    assert_eq!(
        [sum, first_operand(sum), first_operand(first_operand(sum))]
            .map(|part| block_name(&func, part)),
        ["inner", "outer", "entry"]
    );
}

#[test]
fn a_cast_is_reused_below_it_and_not_at_it() {
    let widened = |scev: &ScalarEvolution<'_>| expr(scev, "wide");
    let mut func = parse(NEST);
    assert_eq!(expand(&mut func, "early", widened), value(&func, "wide"));
    let fresh = expand(&mut func, "wide", widened);
    assert_eq!(func.next_inst(func.def_inst(fresh).unwrap()), Some(inst(&func, "wide")));
}

#[test]
fn a_flagged_twin_is_reused_only_where_its_poison_does_no_harm() {
    let mut func = parse(NEST);
    assert_eq!(expand(&mut func, "early", |scev| expr(scev, "plain")), value(&func, "plain"));
    assert_ne!(expand(&mut func, "early", |scev| expr(scev, "flagged")), value(&func, "flagged"));

    let mut func = parse(
        "define i32 @f(i32 %a, i32 %b) {; %sum = add nsw i32 %a, %b; %old = xor i32 %sum, 0; ret i32 %old; }",
    );
    let (point, sum, old) = (inst(&func, "old"), value(&func, "sum"), value(&func, "old"));
    let mut expander = Expander::new(&mut func);
    let request = Request::new(expander.scev().value(old).unwrap(), point).replacing(old);
    assert_eq!(expander.expand(&request), Ok(sum));
}

#[test]
fn a_divisor_is_guarded_unless_its_promised_range_is_sure() {
    for (promise, guards) in [("noundef range(i8 1, 0)", 0), ("range(i8 1, 0)", 1)] {
        for is_short_circuit in [false, true] {
            let before = parse(&format!(
                "define i8 @f(i8 noundef range(i8 1, 0) %a, i8 {promise} %m) {{; \
                 %here = add i8 %a, 1; ret i8 %here; }}"
            ));
            let mut func = before.clone();
            // Either way `%m` is frozen before the division sees it, and may then be zero.
            expand(&mut func, "here", |scev| {
                let (a, m) = (expr(scev, "a"), expr(scev, "m"));
                let least = scev.apply(Operator::ShortCircuitMin, &[a, m]).unwrap();
                let operands = if is_short_circuit {
                    [scev.scale(a, 3).unwrap(), least]
                } else {
                    [scev.add(a, m).unwrap(), m]
                };
                scev.apply(Operator::Div(Signedness::Unsigned), &operands).unwrap()
            });
            assert_eq!(count(&func, |opcode| opcode == Opcode::Binary(BinaryOp::UMax)), guards);
            same_behavior(&before, &func).unwrap();
        }
    }
}

#[test]
fn a_step_that_is_cut_from_a_wider_phi_stands_above_the_point() {
    let mut func = parse(
        "define void @f(i8 noundef %a) {; entry:; br label %loop; loop:; \
         %i = phi i32 [ 1, %entry ], [ %next, %body ]; %here = icmp ult i32 %i, 9; \
         br i1 %here, label %body, label %exit; body:; %next = add i32 %i, 1; br label %loop; \
         exit:; ret void; }",
    );
    expand(&mut func, "here", |scev| {
        let (lp, one) = (scev.loops().loops().next().unwrap(), scev.int(Type::I8, 1).unwrap());
        scev.recurrence(lp, &[expr(scev, "a"), one, one]).unwrap()
    });
    let mut header = func.insts(func.block_of(inst(&func, "here")));
    assert!(header.any(|inst| matches!(func.opcode(inst), Opcode::Cast(_))), "{func}");
}

#[test]
fn the_copy_of_a_load_is_marked_if_the_loop_may_not_come_to_it() {
    for (other, is_speculated) in [("%latch", true), ("%body", false)] {
        let mut func = parse(&format!(
            "define void @f(ptr dereferenceable(1) %p, i1 noundef %c) {{; entry:; \
             %here = xor i1 %c, true; br label %loop; loop:; br i1 %c, label %body, label {other}; \
             body:; %n = load i8, ptr %p; br label %latch; \
             latch:; br i1 %here, label %loop, label %exit; exit:; ret void; }}"
        ));
        let point = func.terminator(func.entry());
        let mut expander = Expander::new(&mut func);
        let n = expr(expander.scev(), "n");
        let copy = expander.expand(&Request::new(n, point)).unwrap();
        expander.finish();
        assert_eq!(func.is_speculated(func.def_inst(copy).unwrap()), is_speculated);
    }
}

#[test]
fn a_recurrence_reuses_a_phi_or_gets_one() {
    let mut func = parse(NEST);
    assert_eq!(expand(&mut func, "early", |scev| expr(scev, "j")), value(&func, "j"));
    assert_eq!(count(&func, |opcode| opcode == Opcode::Phi), 2);
    let tripled = |scev: &ScalarEvolution<'_>| scev.scale(expr(scev, "j"), 3).unwrap();
    let phi = expand(&mut func, "early", tripled);
    assert_eq!(expand(&mut func, "more", tripled), phi);
    assert_eq!(count(&func, |opcode| opcode == Opcode::Phi), 3);
}

#[test]
fn a_post_increment_use_takes_the_increment_where_the_caller_put_it() {
    let mut func = parse(NEST);
    let (early, more) = (inst(&func, "early"), inst(&func, "more"));
    let mut expander = Expander::new(&mut func);
    let inner = expander.loops().loops().last().unwrap();
    let stepped = expander.scev().scale(expr(expander.scev(), "j.next"), 4).unwrap();
    assert_eq!(
        expander.set_increment_point(inner, inst(expander.func(), "again")),
        Err(ExpandError::OutOfOrder)
    );
    expander.set_increment_point(inner, early).unwrap();
    let increment = expander.expand(&Request::new(stepped, more).post_increment(inner)).unwrap();
    expander.finish();
    assert_eq!(func.next_inst(func.def_inst(increment).unwrap()), Some(early));
    let phi = func.operation(increment).unwrap().1[0];
    assert_eq!(
        func.incomings(phi).map(|(_, value)| func.show(value).to_string()).collect::<Vec<_>>(),
        ["0", "%iv.next"]
    );
}

#[test]
fn the_canonical_iv_is_found_or_made() {
    let mut func = parse(NEST);
    let j = value(&func, "j");
    let mut expander = Expander::new(&mut func);
    let inner = expander.loops().loops().last().unwrap();
    assert_eq!(expander.canonical_iv(inner, Type::I32), Ok(j));
    for ty in [Type::I64, Type::I8] {
        let made = expander.canonical_iv(inner, ty).unwrap();
        assert_eq!(
            (expander.func().operation(made).unwrap().0, expander.func().ty(made)),
            (Opcode::Phi, ty)
        );
    }
}

#[test]
fn a_refusal_or_a_rollback_changes_nothing() {
    let mut func = parse(NEST);
    let (before, top, phi, more) =
        (func.to_string(), inst(&func, "plain"), inst(&func, "j"), inst(&func, "more"));
    let mut expander = Expander::new(&mut func);
    let (scev, early) = (expander.scev(), value(expander.func(), "early"));
    let (j, late) = (
        expr(scev, "j"),
        scev.add(scev.scale(expr(scev, "a"), 5).unwrap(), expr(scev, "early")).unwrap(),
    );
    let (square, inner_header) = (scev.mul(j, j).unwrap(), expander.func().block_of(phi));
    assert_eq!(
        expander.expand_code_for(late, Type::I32, top),
        Err(ExpandError::NotAvailable(early))
    );
    assert_eq!(
        expander.expand_code_for(j, Type::I32, top),
        Err(ExpandError::NoRecurrence(inner_header))
    );
    assert_eq!(expander.expand_code_for(j, Type::I32, phi), Err(ExpandError::BadPoint));
    assert!(matches!(
        expander.expand_code_for(j, Type::I64, more),
        Err(ExpandError::WrongType { .. })
    ));
    assert!(!expander.is_safe_to_expand(late, top) && expander.is_safe_to_expand(late, more));

    let (cost, checkpoint) =
        (expander.cost(&Request::new(square, more)).unwrap(), expander.checkpoint());
    assert_eq!((cost.phis, cost.instructions, cost.multiplications), (2, 2, 0));
    expander.expand_code_for(square, Type::I32, more).unwrap();
    assert_ne!(expander.func().to_string(), before);
    expander.rollback(checkpoint).unwrap();
    assert_eq!(expander.func().to_string(), before);
    expander.expand_code_for(square, Type::I32, more).unwrap();
    verify(expander.func()).unwrap();
}

#[test]
fn a_value_that_may_be_undef_is_frozen_only_if_it_is_used_twice() {
    let freezes = |build: &dyn Fn(&ScalarEvolution<'_>, Expr) -> Expr| {
        let mut func = parse(NEST);
        expand(&mut func, "early", |scev| build(scev, expr(scev, "maybe")));
        count(&func, |opcode| opcode == Opcode::Freeze)
    };
    assert_eq!(freezes(&|scev, x| scev.scale(x, 3).unwrap()), 0);
    assert_eq!(freezes(&|scev, x| scev.mul(x, x).unwrap()), 1);
}

#[test]
fn polynomials_are_factored() {
    let multiplications = |build: &dyn Fn(&ScalarEvolution<'_>, Expr, Expr) -> Expr| {
        let mut func = parse(
            "define void @f(i32 noundef %a, i32 noundef %b) {; %here = xor i32 %a, %b; ret void; }",
        );
        expand(&mut func, "here", |scev| build(scev, expr(scev, "a"), expr(scev, "b")));
        count(&func, |opcode| opcode == Opcode::Binary(BinaryOp::Mul))
    };
    let horner = |scev: &ScalarEvolution<'_>, x, y| {
        (0..3).fold(x, |sum, _| scev.mul(scev.add(sum, y).unwrap(), x).unwrap())
    };
    assert_eq!(multiplications(&horner), 3);
    // Horner's rule leaves 3·(a·a − b·b) three multiplications; saturation finds two.
    let squares = |scev: &ScalarEvolution<'_>, x, y| {
        scev.scale(scev.mul(scev.add(x, y).unwrap(), scev.sub(x, y).unwrap()).unwrap(), 3).unwrap()
    };
    assert_eq!(multiplications(&squares), if cfg!(feature = "egg") { 2 } else { 3 });
}

#[test]
fn a_post_increment_use_takes_an_increment_that_is_there() {
    let mut func = parse(NEST);
    let (point, size) = (inst(&func, "again"), func.inst_capacity());
    let mut expander = Expander::new(&mut func);
    let outer = expander.loops().loops().next().unwrap();
    let request = Request::new(expr(expander.scev(), "i.next"), point).post_increment(outer);
    assert_eq!(expander.expand(&request), Ok(value(expander.func(), "i.next")));
    assert_eq!(expander.func().inst_capacity(), size);
}

#[test]
fn emitted_code_is_reused_where_it_dominates() {
    let mut func = parse(NEST);
    let [high, low] = ["early", "more"].map(|name| inst(&func, name));
    let mut expander = Expander::new(&mut func);
    let scev = expander.scev();
    let quotient = scev.udiv(expr(scev, "j"), scev.int(Type::I32, 7).unwrap()).unwrap();
    let [first, above, again] = [low, high, high]
        .map(|point| expander.expand_code_for(quotient, Type::I32, point).unwrap());
    assert!(first != above && above == again);
    expander.finish();
    verify(&func).unwrap();
}

/// Asks, before `point`, for `%v`, which `body` computes in a loop that may leave first.
fn copied(body: &str, point: &str) -> Result<String, ExpandError> {
    let mut func = parse(&format!(
        "define void @f(ptr noalias dereferenceable(8) align 8 %p, ptr %q, i64 %n, i1 %c) {{; \
         entry:; %far = add i64 %n, 1; br label %before; before:; %near = add i64 %n, 2; br label %loop; \
         loop:; %i = phi i64 [ 0, %before ], [ %next, %body ]; %next = add i64 %i, 1; br i1 %c, label %body, label %exit; \
         body:; {body}; br label %loop; exit:; %after = add i64 %n, 3; ret void; }}; !0 = !{{}}"
    ));
    let (wanted, point) = (value(&func, "v"), inst(&func, point));
    let mut expander = Expander::new(&mut func);
    let leaf = expander.scev().leaf(wanted).unwrap();
    let copy = expander.expand_code_for(leaf, Type::I64, point)?;
    expander.finish();
    verify(&func).unwrap();
    Ok(block_name(&func, copy).to_owned())
}

#[test]
fn an_invariant_is_copied_out_of_its_loop_only_where_that_is_safe() {
    let read = "%v = load i64, ptr %p";
    let chain = |length| {
        let link = |k| format!("%v{} = xor i64 %v{k}, %n; ", k + 1);
        let links: String = (0..length).map(link).collect();
        format!("%v0 = load i64, ptr %p; {links}%v = xor i64 %v{length}, %n")
    };
    for (body, point) in [(read, "next"), (read, "after"), (&chain(4), "next")] {
        assert_eq!(copied(body, point).as_deref(), Ok("before"), "{body}");
    }
    let refused = [
        ("%v = load i64, ptr %p, !noundef !0", "next"),
        (read, "far"),
        (read, "near"),
        ("%v = load i64, ptr %q", "next"),
        ("%v = load i64, ptr %p; store i64 %i, ptr %p", "next"),
        ("%v = phi i64 [ %n, %loop ]", "next"),
        (&chain(5), "next"),
    ];
    for (body, point) in refused {
        assert!(matches!(copied(body, point), Err(ExpandError::NotAvailable(_))), "{body}");
    }
}

#[test]
fn a_call_is_copied_out_of_its_loop_only_if_it_returns() {
    let is_copied = |attributes| {
        let mut func = parse(&format!(
            "define void @f(ptr %p, i64 %n, i1 %c) {{; entry:; br label %loop; \
             loop:; store i64 0, ptr %p; %v = call i64 @g(i64 %n); br i1 %c, label %loop, label %exit; \
             exit:; ret void; }}; declare i64 @g(i64) memory(none) {attributes}"
        ));
        let (wanted, point) = (value(&func, "v"), func.terminator(func.entry()));
        let expander = Expander::new(&mut func);
        expander.is_safe_to_expand(expander.scev().leaf(wanted).unwrap(), point)
    };
    assert!(is_copied("nounwind willreturn"));
    assert!(!is_copied("nounwind"));
}

#[test]
fn a_load_is_repeated_before_its_loop_only_if_it_reads_the_same_there() {
    let is_copied = |before, address, effect| {
        let mut func = parse(&format!(
            "define void @f(ptr %p, ptr %q, ptr noalias %own, i1 %c) {{; entry:; {before}; br label %loop; \
             loop:; {effect}; %v = load i64, ptr {address}, !tbaa !3; br i1 %c, label %loop, label %exit; exit:; ret void; }}; \
             declare void @lock(ptr) memory(inaccessiblemem: readwrite) nounwind willreturn; !0 = !{{!\"root\"}}; \
             !1 = !{{!\"a\", !0, i64 0}}; !2 = !{{!\"b\", !0, i64 0}}; !3 = !{{!1, !1, i64 0}}; !4 = !{{!2, !2, i64 0}}"
        ));
        let (wanted, point) = (value(&func, "v"), func.terminator(func.entry()));
        let expander = Expander::new(&mut func);
        expander.is_safe_to_expand(expander.scev().leaf(wanted).unwrap(), point)
    };
    assert!(is_copied("", "%p", "call void @lock(ptr %q) nosync"));
    assert!(!is_copied("", "%p", "call void @lock(ptr %q)"));
    assert!(is_copied("", "%own", "call void @lock(ptr %q)"));
    assert!(!is_copied("store ptr %own, ptr %q", "%own", "call void @lock(ptr %q)"));
    assert!(is_copied("", "%p", "store i64 0, ptr %q, !tbaa !4"));
    assert!(!is_copied("", "%p", "store i64 0, ptr %q, !tbaa !3"));
}
