//! Each loop that must be proved independent, beside one that just fails to be.

use chrec_dependence::{Cause, Dependences, FloatOperation, Role, Verdict};
use chrec_ir::{Access, BinaryOp, Type};
use chrec_scev::ScalarEvolution;

use crate::language::Style;
use crate::oracle::{Finding, findings};

fn inputs() -> Vec<[i128; 3]> {
    let sizes = [[0, 2], [1, 1], [2, 3], [2, 1], [3, 2], [3, 3], [5, 4], [4, 5], [11, 1]];
    sizes.into_iter().flat_map(|[n, m]| [-2, 0, 1, 3, 40].map(|s| [n, m, s])).collect()
}

/// For each loop from the outside in: `-` if it is independent, or else its least distance. Runs must
/// show that very distance.
#[track_caller]
fn expect(styles: &[Style], source: &str, expected: &str) {
    for style in styles.iter().flat_map(|&it| [it, Style { is_rotated: true, ..it }]) {
        let findings = findings(source, style, &inputs());
        let all = |part: fn(&Finding) -> Option<u64>| {
            let word = |it| part(it).map_or("-".into(), |distance| distance.to_string());
            findings.iter().map(word).collect::<Vec<String>>().join(" ")
        };
        let claimed = all(|it| match it.verdict {
            Verdict::Independent => None,
            Verdict::Conflict(conflict) => Some(conflict.min_distance),
            _ => Some(0),
        });
        assert_eq!(all(|it| it.closest), expected, "the runs of `{source}` in {style:?}");
        assert_eq!(claimed, expected, "the claims on `{source}` in {style:?}");
    }
}

/// `?` in the source stands for each of two texts in turn.
#[track_caller]
fn expect_pair(styles: &[Style], source: &str, cases: [(&str, &str); 2]) {
    for (text, expected) in cases {
        expect(styles, &source.replace('?', text), expected);
    }
}

const SIGNED: &[Style] = &[Style::INT, Style::LONG];
const ALL: &[Style] = &[Style::INT, Style::LONG, Style::SIZE];

#[test]
fn subscripts_of_one_loop() {
    expect_pair(ALL, "for i in 0..n { a[i + ?] = a[i] + b[i]; }", [("0", "-"), ("3", "3")]);
    expect_pair(ALL, "for i in 0..n { a[2 * i] = a[2 * i + ?]; }", [("5", "-"), ("4", "2")]);
    expect_pair(ALL, "for i in 0..n by 3 { a[i] = a[i + ?]; }", [("2", "-"), ("3", "1")]);
    expect_pair(ALL, "for i down 0..n { a[i] = a[i + ?]; }", [("0", "-"), ("2", "2")]);
    expect_pair(ALL, "for i in 0..4 { a[i + ?] = a[i]; }", [("4", "-"), ("3", "3")]);
    expect_pair(ALL, "for i in 0..n { a[i + n - ?] = a[i]; }", [("0", "-"), ("1", "1")]);
    expect_pair(SIGNED, "for i in 0..? { a[i] = a[n - 1 - i]; }", [("n / 2", "-"), ("n", "1")]);
    expect_pair(
        SIGNED,
        "for i in 0..? { a[i % 4] = 0; }",
        [("min(n, 4)", "-"), ("min(n, 5)", "4")],
    );
}

#[test]
fn accesses_of_different_sizes() {
    expect_pair(ALL, "for i in 0..n { a[i]:? = 0; }", [("4", "-"), ("8", "1")]);
    expect_pair(ALL, "for i in 0..n { a[3 * i]:? = a[3 * i + 5]:1; }", [("8", "-"), ("9", "1")]);
}

#[test]
fn rows_of_symbolic_length() {
    let rows = "for i in 0..n { for j in 0..m + ? { a[i * m + j] = a[i * m + j] + 1; } }";
    expect_pair(SIGNED, rows, [("0", "- -"), ("1", "1 -")]);
    expect(&[Style::SIZE], &rows.replace("+ ?", ""), "- -");
    let columns = "for i in 0..n { for j in 0..n { a[j * n + i + ?] = a[j * n + i]; } }";
    expect_pair(ALL, columns, [("0", "- -"), ("n", "- 1")]);
    let cube =
        "for i in 0..n { for j in 0..m { for k in 0..n + ? { a[(i * m + j) * n + k] = 0; } } }";
    expect_pair(SIGNED, cube, [("0", "- - -"), ("1", "1 1 -")]);
    let mirror =
        "for i in 0..n { for j in 0..m { a[i * (m + 1) + j] = a[i * (m + 1) + m + ? - j]; } }";
    expect_pair(SIGNED, mirror, [("0", "- 1"), ("1", "1 1")]);
}

#[test]
fn triangles_and_tiles() {
    let transpose = "for i in 0..n { for j in ?..n { a[i * n + j] = a[j * n + i]; } }";
    expect_pair(SIGNED, transpose, [("i + 1", "- -"), ("0", "1 -")]);
    let eliminate = "for k in 0..n { for i in k + 1..n { for j in k + ?..n {
        a[i * n + j] = a[i * n + k] * a[k * n + j]; } } }";
    expect_pair(SIGNED, eliminate, [("1", "1 - -"), ("0", "1 - 1")]);
    let tiles = "for i in 0..n by 2 { for j in i..min(i + ?, n) { a[j] = a[j] + 1; } }";
    expect_pair(SIGNED, tiles, [("2", "- -"), ("3", "1 -")]);
}

#[test]
fn guards() {
    expect_pair(
        SIGNED,
        "if ? { for i in 0..n { a[i * s] = 0; } }",
        [("s != 0", "-"), ("s != 1", "1")],
    );
    expect_pair(
        SIGNED,
        "if n < m + ? { for i in 0..n { a[i + m] = a[i]; } }",
        [("1", "-"), ("2", "1")],
    );
    expect_pair(SIGNED, "for i in 0..n { if ? < i { a[i] = a[2]; } }", [("2", "-"), ("1", "1")]);
}

#[test]
fn stepping_pointers() {
    expect_pair(ALL, "for i in 0..n { a[0] = a[?]; a += 2; }", [("1", "-"), ("2", "1")]);
    let rows = "for i in 0..n { for j in 0..m { a[j] = 0; } a += m - ?; }";
    expect_pair(&[Style::INT], rows, [("0", "- -"), ("1", "1 -")]);
}

#[test]
fn calls_with_an_extent() {
    expect_pair(SIGNED, "for i in 0..n { memset(a + 3 * i, ?); }", [("12", "-"), ("13", "1")]);
    expect_pair(
        &[Style::INT],
        "if 0 < m { for i in 0..n { memmove(a + i * m, b + i, 4 * m + ?); } }",
        [("0", "-"), ("1", "1")],
    );
    expect_pair(
        SIGNED,
        "for i in 0..n { memmove(a + 2 * i, a + 2 * i + 1, ?); }",
        [("4", "-"), ("5", "1")],
    );
    expect_pair(SIGNED, "for i in 0..n { put_two(a + ? * i); }", [("2", "-"), ("1", "1")]);
    expect_pair(ALL, "for i in 0..n { a[i] = 0; peek_back(a + i + ?); }", [("1", "-"), ("0", "1")]);
}

#[test]
fn memory_that_lives_within_one_iteration() {
    let work = "t[1] = b[i]; put(t + 2); a[i] = t[1];";
    expect(ALL, &format!("for i in 0..n {{ scope {{ {work} }} }}"), "-");
    expect(ALL, &format!("scope {{ for i in 0..n {{ {work} }} }}"), "1");
}

#[test]
fn a_new_slot_leaves_the_last_one_alive() {
    for (read, is_independent) in [("%slot", true), ("%last", false)] {
        let mut func = chrec_llvm::parse_function(&format!(
            "define void @f(i32 %n) {{
            entry:
              %slot = alloca i32
              br label %loop
            loop:
              %i = phi i32 [ 0, %entry ], [ %next, %latch ]
              %last = phi ptr [ null, %entry ], [ %slot, %latch ]
              store i32 %i, ptr %slot
              %is.first = icmp eq i32 %i, 0
              br i1 %is.first, label %latch, label %read
            read:
              %word = load i32, ptr {read}
              br label %latch
            latch:
              %next = add i32 %i, 1
              %more = icmp ult i32 %next, %n
              br i1 %more, label %loop, label %exit
            exit:
              ret void
            }}"
        ))
        .unwrap();
        // Only a host of one's own has slots in loops.
        let first = func.def_inst(func.value_named("is.first").unwrap()).unwrap();
        let start = func.first_non_phi(func.block_of(first)).unwrap();
        let slot = func.before(start).stack_slot(Type::PTR, Access::of_size(4));
        func.replace_all_uses(func.value_named("slot").unwrap(), slot);
        let scev = ScalarEvolution::new(&func);
        let (dependences, lp) = (Dependences::new(&scev), scev.loops().loops().next().unwrap());
        assert_eq!(dependences.verdict(lp).unwrap().is_independent(), is_independent, "{read}");
        assert_eq!(dependences.private_slots(lp).unwrap(), [slot]);
    }
}

#[test]
fn an_address_wraps_unless_that_is_disproved() {
    let judge = |source, style, s| findings(source, style, &[[3, 0, s]]).remove(0);
    let (strided, unflagged) =
        ("if 0 < s { for i in 0..n { a[i * s] = 0; } }", Style { in_bounds: false, ..Style::SIZE });
    let finding = judge(strided, unflagged, 1 << 62);
    assert!(matches!(finding.verdict, Verdict::Conflict(it) if it.cause == Cause::MayWrap));
    assert_eq!((finding.closest, finding.runs), (Some(1), [1, 0]));
    assert!(judge(strided, Style::LONG, 1).verdict.is_independent());

    // Short steps stay in their object, but only if none is left out.
    assert!(judge("for i in 0..n { a[i] = 0; }", unflagged, 0).verdict.is_independent());
    assert!(
        !judge("for i in 0..n { if b[0] < i % 3 { a[i] = 0; } }", unflagged, 0)
            .verdict
            .is_independent()
    );

    let narrow = Style { bits: 8, ..Style::SIZE };
    assert!(judge("for i in 0..4 { a[64 * i] = 0; }", narrow, 0).verdict.is_independent());
    assert_eq!(judge("for i in 0..5 { a[64 * i] = 0; }", narrow, 0).closest, Some(4));
}

#[test]
fn run_time_tests_hold_just_where_they_should() {
    let aliased = Style { restrict: false, ..Style::LONG };
    for (source, style, [safe, harmful]) in [
        ("for i in 0..n { a[i] = b[i]; }", aliased, [[4, 0, 4], [4, 0, 3]]),
        ("for i down 0..n { a[i] = b[0] + b[1]; }", aliased, [[4, 0, -2], [4, 0, -1]]),
        ("for i in 0..n { a[i + m] = a[i]; }", Style::LONG, [[4, -4, 0], [4, -3, 0]]),
        ("for i in 0..n { a[i * s] = a[i * s + 1]; }", Style::LONG, [[4, 0, -2], [4, 0, -1]]),
        (
            "for i in 0..n { for j in 0..m { a[i * s + j] = 0; } }",
            Style::LONG,
            [[3, 4, 4], [3, 4, 3]],
        ),
        ("for i in 0..n { memset(a + i * s, m); }", Style::LONG, [[3, 8, 2], [3, 9, 2]]),
        (
            "for i in 0..4 { for j in 0..i { a[4 * i + j] = b[j]; } }",
            aliased,
            [[0, 0, -3], [0, 0, 4]],
        ),
    ] {
        for style in [style, Style { is_rotated: true, ..style }] {
            let outer = |input| findings(source, style, &[input]).remove(0);
            assert_eq!(outer(safe).runs, [0, 1], "`{source}` in {style:?} fails its test");
            let finding = outer(harmful);
            assert_eq!(finding.runs, [1, 0], "`{source}` in {style:?} has no test");
            assert!(finding.closest.is_some(), "`{source}` in {style:?} has no conflict");
        }
    }
    for hopeless in
        ["a[i + 1] = a[i];", "a[(i + 2) * m] = a[i * m];", "a[0] = b[i];", "a[b[i]] = 0;"]
    {
        let finding = &findings(&format!("for i in 0..n {{ {hopeless} }}"), aliased, &[])[0];
        assert_eq!(finding.test, None, "{hopeless}");
    }
}

/// The verdict and the roles of `%x` for a loop with this body, which defines `%x.next`.
fn judge_body(body: &str) -> (Verdict, Role) {
    let func = chrec_llvm::parse_function(&format!(
        "define i32 @f(ptr noalias %a, ptr %p, ptr %q, i32 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          %x = phi i32 [ 1, %entry ], [ %x.next, %loop ]
          %cell = getelementptr inbounds i32, ptr %a, i32 %i
          %v = load i32, ptr %cell
          {body}
          %next = add nsw i32 %i, 1
          %more = icmp slt i32 %next, %n
          br i1 %more, label %loop, label %exit
        exit:
          ret i32 %x.next
        }}
        !0 = !{{!\"root\"}}
        !1 = !{{!\"int\", !0, i64 0}}
        !2 = !{{!\"float\", !0, i64 0}}
        !3 = !{{!1, !1, i64 0}}
        !4 = !{{!2, !2, i64 0}}"
    ))
    .unwrap();
    let scev = ScalarEvolution::new(&func);
    let (dependences, lp) = (Dependences::new(&scev), scev.loops().loops().next().unwrap());
    let phis = dependences.phis(lp).unwrap();
    assert_eq!(phis[0].1, Role::Induction);
    (dependences.verdict(lp).unwrap(), phis[1].1)
}

#[test]
fn phis_are_inductions_reductions_or_neither() {
    for (body, role) in [
        ("%x.next = add i32 %x, %i", Role::Induction),
        ("%x.next = mul i32 %x, 3\nstore i32 %x, ptr %cell", Role::Induction),
        ("%y = add i32 %v, %x\n%x.next = sub i32 %y, %n", Role::Reduction(BinaryOp::Add)),
        ("%y = add i32 %v, %x\n%x.next = sub i32 %n, %y", Role::Other),
        ("%y = add i32 %v, %x\n%x.next = xor i32 %y, %n", Role::Other),
        ("%x.next = add i32 %x, %v\nstore i32 %x, ptr %cell", Role::Other),
        ("%y = add i32 %x, %v\n%x.next = add i32 %y, %x", Role::Other),
        (
            "%y = or i32 %x, %v\n%c = icmp eq i32 %v, 3\n%x.next = select i1 %c, i32 %x, i32 %y",
            Role::Reduction(BinaryOp::Or),
        ),
        (
            "%y = or i32 %x, %v\n%c = icmp eq i32 %x, 3\n%x.next = select i1 %c, i32 %x, i32 %y",
            Role::Other,
        ),
        (
            "%y = or i32 %x, %v\n%c = icmp eq i32 %v, 3\n%x.next = select i1 %c, i32 0, i32 %y",
            Role::Other,
        ),
        ("%x.next = add i32 %v, 0", Role::Other),
    ] {
        assert_eq!(judge_body(body).1, role, "{body}");
    }
}

#[test]
fn a_reduction_of_floats_says_whether_it_may_be_reordered() {
    use FloatOperation::{Add, Max, Min, Mul};
    use Role::{FloatReduction as Free, OrderedReduction as Ordered, Other};
    let call = |flags, name, operands: &str| {
        format!("call {flags} float @llvm.{name}.f32(float {})", operands.replace(", ", ", float "))
    };
    let keep = "select i1 true, float %y, float %x".to_owned();
    for (first, second, role) in [
        ("fadd float %x, %v".into(), keep.clone(), Ordered(Add)),
        ("fadd nnan nsz float %x, %v".into(), keep.clone(), Ordered(Add)),
        ("fadd reassoc float %v, %x".into(), "fsub fast float %y, %v".into(), Free(Add)),
        ("fadd reassoc float %v, %x".into(), "fsub float %y, %v".into(), Ordered(Add)),
        ("fadd fast float %v, %x".into(), "fsub fast float %v, %y".into(), Other),
        ("fadd fast float %v, %x".into(), "fmul fast float %y, %v".into(), Other),
        ("fadd fast float %x, %x".into(), keep.clone(), Other),
        ("fmul fast float %x, %v".into(), keep.clone(), Free(Mul)),
        ("fdiv fast float %v, %x".into(), keep.clone(), Other),
        (call("", "fmuladd", "%v, %v, %x"), keep.clone(), Ordered(Add)),
        (call("reassoc", "fmuladd", "%v, %v, %x"), keep.clone(), Free(Add)),
        (call("reassoc", "fmuladd", "%x, %v, %v"), keep.clone(), Other),
        (call("", "maximum", "%v, %x"), keep.clone(), Free(Max)),
        (call("nnan", "minnum", "%x, %v"), keep.clone(), Ordered(Min)),
        (call("nnan nsz", "minnum", "%x, %v"), keep.clone(), Free(Min)),
        (call("", "maximum", "%x, %v"), call("", "maximumnum", "%y, %v"), Other),
    ] {
        let func = chrec_llvm::parse_function(&format!(
            "define float @f(ptr %p, i1 %more) {{
            entry:
              br label %loop
            loop:
              %x = phi float [ 1.0, %entry ], [ %next, %loop ]
              %v = load volatile float, ptr %p
              %y = {first}
              %next = {second}
              br i1 %more, label %loop, label %exit
            exit:
              ret float %next
            }}
            declare float @llvm.fmuladd.f32(float, float, float)
            declare float @llvm.minnum.f32(float, float)
            declare float @llvm.maximum.f32(float, float)
            declare float @llvm.maximumnum.f32(float, float)"
        ))
        .unwrap();
        let scev = ScalarEvolution::new(&func);
        let phis = Dependences::new(&scev).phis(scev.loops().loops().next().unwrap()).unwrap();
        assert_eq!(phis[0].1, role, "{first}; {second}");
    }
}

#[test]
fn no_test_reads_the_address_of_a_non_integral_pointer() {
    let has_test = |layout: &str, from: &str, index: &str| {
        let func = chrec_llvm::parse_function(&format!(
            "target datalayout = \"e-p1:64:64{layout}\"
            @table = external addrspace(1) global [0 x i32]
            define void @f(ptr addrspace(1) %a, ptr addrspace(1) %b, i64 %s) {{
            entry:
              br label %loop
            loop:
              %i = phi i64 [ 0, %entry ], [ %next, %loop ]
              %strided = mul nsw i64 %i, %s
              %from = getelementptr inbounds i32, ptr addrspace(1) {from}, i64 {index}
              %to = getelementptr inbounds i32, ptr addrspace(1) %a, i64 {index}
              %word = load i32, ptr addrspace(1) %from
              store i32 %word, ptr addrspace(1) %to
              %next = add nsw i64 %i, 1
              %more = icmp slt i64 %next, 100
              br i1 %more, label %loop, label %exit
            exit:
              ret void
            }}"
        ))
        .unwrap();
        let scev = ScalarEvolution::new(&func);
        let (dependences, lp) = (Dependences::new(&scev), scev.loops().loops().next().unwrap());
        assert!(!dependences.verdict(lp).unwrap().is_independent());
        dependences.condition(lp).unwrap().is_some()
    };
    for from in ["%b", "@table"] {
        assert!(has_test("", from, "%i"));
        assert!(!has_test("-ni:1", from, "%i"));
    }
    // A test of the stride needs no address.
    assert!(has_test("-ni:1", "%a", "%strided"));
}

#[test]
fn what_is_in_the_way_is_named() {
    let cause = |body: &str| match judge_body(&format!("%x.next = add i32 %x, 1\n{body}")).0 {
        Verdict::Conflict(it) => Some((it.kind.to_string(), it.cause)),
        _ => None,
    };
    let copy =
        "%to = getelementptr inbounds i32, ptr %p, i32 %i\n%f = load float, ptr %q, !tbaa !4";
    assert_eq!(cause("store i32 0, ptr %cell"), None);
    assert_eq!(cause("store volatile i32 0, ptr %cell"), Some(("output".into(), Cause::Ordered)));
    assert_eq!(cause("fence release"), Some(("output".into(), Cause::Ordered)));
    assert_eq!(cause("call void %p()"), Some(("output".into(), Cause::UnknownExtent)));
    assert_eq!(
        cause(&format!("{copy}\nstore i32 0, ptr %to")),
        Some(("flow".into(), Cause::MayAlias))
    );
    // Types show that the load reads no earlier store, but a later one may still overwrite it.
    assert_eq!(
        cause(&format!("{copy}\nstore i32 0, ptr %to, !tbaa !3")),
        Some(("anti".into(), Cause::MayAlias))
    );
    // Of two obstacles, the one that needs no address is found first.
    let both = format!("{copy}\nstore i32 0, ptr %p");
    assert_eq!(cause(&both), Some(("flow".into(), Cause::MayAlias)));
    assert_eq!(cause("store i32 0, ptr %p"), Some(("output".into(), Cause::Overlap)));
    let scatter = "%to = getelementptr inbounds i32, ptr %p, i32 %v\nstore i32 0, ptr %to";
    assert!(matches!(cause(scatter), Some((_, Cause::Irregular(_)))));
}
