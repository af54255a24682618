//! What the analysis says of particular loops, beside what it must not say of their neighbours.

use chrec_ir::{Function, Predicate, Type, Value};
use chrec_scev::{BlockDisposition, Error, LoopDisposition, Reason, ScalarEvolution};
use chrec_testing::Inputs;

use crate::claims::Claims;

pub(crate) fn parse(text: &str) -> Function {
    chrec_llvm::parse_function(&text.replace("; ", "\n")).unwrap_or_else(|error| panic!("{error}"))
}

fn named(func: &Function, name: &str) -> Value {
    func.values().find(|&value| func.value_name(value) == Some(name)).unwrap()
}

/// The last loop's count, or its reason.
pub(crate) fn count(func: &Function) -> String {
    let scev = ScalarEvolution::new(func);
    scev.count(scev.loops().loops().last().unwrap())
        .exact
        .map_or_else(|reason| reason.show(func).to_string(), |count| scev.show(count).to_string())
}

/// `do { BODY } while (%go)` over an `i8 %i` from 0, entered under `GUARD`.
fn guarded(guard: &str, body: &str) -> Function {
    parse(&format!(
        "define void @f(i8 noundef %n, i8 noundef %s, ptr noalias %p, ptr %q) {{; entry:; {guard}; br i1 %ok, label %loop, label %exit; \
         loop:; %i = phi i8 [ 0, %entry ], [ %next, %loop ]; {body}; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
    ))
}

#[test]
fn guards_order_bound_and_divide() {
    let by = |stride| format!("%next = add i8 %i, {stride}; %go = icmp ult i8 %next, %n");
    assert_eq!(count(&guarded("%ok = icmp ne i8 %n, 0", &by(1))), "(%n - 1)");
    assert_eq!(count(&guarded("%ok = icmp ne i8 %s, 0", &by(1))), "((1 umax %n) - 1)");
    assert!(count(&guarded("%ok = icmp ule i8 %n, 252", &by(4))).contains("/u 4"));
    assert_eq!(
        count(&guarded("%ok = icmp ule i8 %n, 253", &by(4))),
        "%i may wrap: nothing bounds %n"
    );
    assert!(count(&guarded("%r = urem i8 %n, 6; %ok = icmp eq i8 %r, 0", &by(6))).contains("/u 6"));
    assert!(
        count(&guarded("%r = urem i8 %n, 5; %ok = icmp eq i8 %r, 0", &by(6))).contains("may wrap")
    );
}

#[test]
fn an_assume_holds_from_the_next_instruction_on() {
    let func = parse(
        "define void @f(i8 %n) {; entry:; %a = icmp ult i8 %n, 100; call void @llvm.assume(i1 %a); \
         %b = icmp ult i8 %n, 10; call void @llvm.assume(i1 %b); ret void; }",
    );
    let scev = ScalarEvolution::new(&func);
    let most = |point| *scev.value_range(named(&func, "n"), point).unwrap().unsigned.end();
    assert_eq!(func.insts(func.entry()).map(most).collect::<Vec<_>>(), [255, 255, 99, 99, 9]);
}

#[test]
fn a_guard_gives_a_stride_its_sign() {
    let body = "%next = add nsw i8 %i, %s; %go = icmp slt i8 %i, %n";
    assert!(count(&guarded("%ok = icmp sgt i8 %s, 0", body)).contains("/u %s"));
    assert!(
        count(&guarded("%ok = icmp sge i8 %s, 0", body))
            .starts_with("%i may not move towards its limit")
    );
}

#[test]
fn a_fact_crosses_a_merge_only_if_every_path_proves_it() {
    let merged = |least| {
        parse(&format!(
            "define void @f(i8 %n, i1 %c) {{; entry:; br i1 %c, label %left, label %right; \
             left:; %l = icmp sgt i8 %n, 3; br i1 %l, label %join, label %exit; right:; %r = icmp sgt i8 %n, {least}; br i1 %r, label %join, label %exit; \
             join:; br label %loop; loop:; %i = phi i8 [ 0, %join ], [ %next, %loop ]; %next = add nsw i8 %i, 1; %go = icmp slt i8 %next, %n; \
             br i1 %go, label %loop, label %exit; exit:; ret void; }}"
        ))
    };
    assert_eq!(count(&merged(0)), "(%n - 1)");
    assert_eq!(count(&merged(-1)), "((1 smax %n) - 1)");
}

#[test]
fn a_loaded_bound_counts_only_if_nothing_writes_it() {
    let storing = |address| {
        format!(
            "%end = load i8, ptr %p; store i8 1, ptr {address}; %next = add i8 %i, 1; %go = icmp ne i8 %i, %end"
        )
    };
    assert_eq!(count(&guarded("%ok = icmp ne i8 %s, 0", &storing("%q"))), "%end");
    assert_eq!(
        count(&guarded("%ok = icmp ne i8 %s, 0", &storing("%p"))),
        "the exit test reads *%p, which the store on line 8 may change"
    );
}

#[test]
fn a_loaded_bound_counts_only_if_no_other_thread_may_write_it() {
    let is_counted = |before, address, attribute| {
        count(&parse(&format!(
            "define void @f(ptr noalias %p, ptr %q) {{; entry:; {before}; br label %loop; loop:; %i = phi i8 [ 0, %entry ], [ %next, %loop ]; \
             %end = load i8, ptr {address}; call void @wait(); %next = add i8 %i, 1; %go = icmp ne i8 %i, %end; \
             br i1 %go, label %loop, label %exit; exit:; ret void; }}; \
             declare void @wait() memory(inaccessiblemem: readwrite) nounwind willreturn {attribute}"
        ))) == "%end"
    };
    assert!(is_counted("", "%q", "nosync"));
    assert!(!is_counted("", "%q", ""));
    assert!(is_counted("", "%p", ""));
    assert!(!is_counted("store ptr %p, ptr %q", "%p", ""));
}

#[test]
fn a_loaded_bound_survives_a_store_of_another_type() {
    let is_counted = |tag| {
        count(&parse(&format!(
            "define void @f(ptr %p, ptr %q) {{; entry:; br label %loop; loop:; %i = phi i8 [ 0, %entry ], [ %next, %loop ]; \
             %end = load i8, ptr %p, !tbaa !3; store i8 1, ptr %q, !tbaa {tag}; %next = add i8 %i, 1; %go = icmp ne i8 %i, %end; \
             br i1 %go, label %loop, label %exit; exit:; ret void; }}; !0 = !{{!\"root\"}}; !1 = !{{!\"a\", !0, i64 0}}; \
             !2 = !{{!\"b\", !0, i64 0}}; !3 = !{{!1, !1, i64 0}}; !4 = !{{!2, !2, i64 0}}"
        ))) == "%end"
    };
    assert!(is_counted("!4") && !is_counted("!3"));
}

/// As rustc's `step_by` does: the truncated counter wraps only in an iteration that leaves anyway.
#[test]
fn an_earlier_condition_keeps_a_later_one_from_wrapping() {
    let stepping = |last| {
        parse(&format!(
            "define void @f(i8 %a, i8 %b) {{; entry:; %start = sext i8 %a to i32; br label %loop; loop:; %i = phi i32 [ %start, %entry ], [ %next, %loop ]; \
             %next = add nsw i32 %i, 3; %low = trunc i32 %next to i8; %fits = icmp sle i32 %i, {last}; %below = icmp slt i8 %low, %b; \
             %go = and i1 %fits, %below; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
        ))
    };
    let safe = stepping(124);
    assert!(count(&safe).contains("umin"), "{}", count(&safe));
    assert_eq!(Claims::new(&safe).check(Inputs::new(&safe, 2000), 2000).unwrap().counted, 2000);
    assert!(count(&stepping(125)).contains("may wrap"));
}

#[test]
fn a_constant_table_is_run() {
    let table = |kind| {
        parse(&format!(
            "@t = {kind} [4 x i8] c\"abc\\00\"; define void @f() {{; entry:; br label %loop; loop:; %i = phi i64 [ 0, %entry ], [ %next, %loop ]; \
             %p = getelementptr i8, ptr @t, i64 %i; %c = load i8, ptr %p; %next = add i64 %i, 1; %go = icmp ne i8 %c, 0; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
        ))
    };
    assert_eq!(count(&table("constant")), "3");
    assert!(count(&table("global")).starts_with("the exit test reads %c"));
}

#[test]
fn must_progress_ends_only_a_loop_without_effects() {
    let stepping = |attribute, effect| {
        parse(&format!(
            "define void @f(i8 %n, ptr %p) {attribute} {{; entry:; br label %loop; loop:; %i = phi i8 [ 0, %entry ], [ %next, %loop ]; \
             {effect} i8 0, ptr %p; %next = add i8 %i, 2; %go = icmp ne i8 %i, %n; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
        ))
    };
    assert_eq!(count(&stepping("mustprogress", "store")), "(%n /u 2)");
    for endless in [stepping("mustprogress", "store volatile"), stepping("", "store")] {
        let scev = ScalarEvolution::new(&endless);
        let count = scev.count(scev.loops().loops().next().unwrap());
        assert_eq!(
            (count.symbolic_max, scev.show(count.predicated.unwrap().assumption).to_string()),
            (None, "((%n urem 2) eq 0)".to_owned())
        );
    }
}

#[test]
fn a_step_that_keeps_its_sign_gives_a_bound() {
    let bound = |least| {
        let func = guarded(
            "%ok = icmp ne i8 %s, 0",
            &format!(
                "%v = load volatile i8, ptr %p; %m = and i8 %v, 3; %by = add nuw i8 %m, {least}; %next = add nuw i8 %i, %by; %go = icmp ult i8 %next, 100"
            ),
        );
        let scev = ScalarEvolution::new(&func);
        scev.count(scev.loops().loops().next().unwrap()).constant_max
    };
    assert_eq!((bound(2), bound(0)), (Some(49), None));
}

const NEST: &str = "define void @f(ptr %p, i64 %n) {; entry:; br label %outer; \
    outer:; %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]; %sum = phi i64 [ 0, %entry ], [ %sum.next, %latch ]; br label %inner; \
    inner:; %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]; %row = mul i64 %i, %n; %cell = add i64 %row, %j; \
    %address = getelementptr i32, ptr %p, i64 %cell; %loaded = load i64, ptr %address; %j.next = add nuw i64 %j, 1; %more = icmp ne i64 %j.next, 8; br i1 %more, label %inner, label %latch; \
    latch:; %sum.next = add i64 %sum, %i; %i.next = add nuw i64 %i, 1; %again = icmp ne i64 %i.next, 10; br i1 %again, label %outer, label %exit; \
    exit:; %last = add i64 %sum.next, %j.next; ret void; }";

#[test]
fn recurrences_nest_and_leave_values() {
    let func = parse(NEST);
    let scev = ScalarEvolution::new(&func);
    let (outer, inner) =
        (scev.loops().loops().next().unwrap(), scev.loops().loops().last().unwrap());
    let value = |name| scev.value(named(&func, name)).unwrap();
    let show = |expr| scev.show(expr).to_string();
    assert_eq!(show(value("address")), "{{%p,+,(4 * %n)}<%outer>,+,4}<%inner>");
    assert_eq!(
        show(scev.value_in(named(&func, "cell"), inner).unwrap()),
        "{(%n * %i),+,1}<%inner>"
    );
    assert_eq!(show(value("sum")), "{0,+,0,+,1}<%outer>");
    assert_eq!(show(value("last")), "53");
    assert_eq!(scev.post_increment(value("sum"), outer), Ok(value("sum.next")));
    assert_eq!(scev.pre_increment(value("sum.next"), outer), Ok(value("sum")));
    assert_eq!(
        show(scev.at_iteration(value("sum"), outer, scev.int(Type::I8, 5).unwrap()).unwrap()),
        "10"
    );
    assert_eq!((scev.trip_multiple(outer), scev.trip_multiple(inner)), (Ok(10), Ok(8)));

    let in_inner = func.terminator(scev.loops().header(inner));
    assert_eq!(scev.range_at(value("j"), in_inner).unwrap().unsigned, 0..=7);
    let is_below = |limit| {
        scev.is_known(Predicate::Ult, value("i"), scev.int(Type::I64, limit).unwrap(), in_inner)
    };
    assert_eq!((is_below(10), is_below(9)), (Ok(true), Ok(false)));
    let dispositions =
        ["i", "cell", "loaded"].map(|name| scev.loop_disposition(value(name), inner).unwrap());
    assert_eq!(
        dispositions,
        [LoopDisposition::Invariant, LoopDisposition::Computable, LoopDisposition::Variant]
    );
    assert_eq!(
        scev.block_disposition(value("j"), scev.loops().header(outer)),
        Ok(BlockDisposition::DoesNotDominate)
    );
    assert_eq!(
        scev.block_disposition(value("loaded"), scev.loops().header(inner)),
        Ok(BlockDisposition::Dominates)
    );
}

#[test]
fn misuse_is_an_error() {
    let func = parse(NEST);
    let (scev, other) = (ScalarEvolution::new(&func), ScalarEvolution::new(&func));
    let (n, p, j) = (
        scev.value(named(&func, "n")).unwrap(),
        scev.value(named(&func, "p")).unwrap(),
        scev.value(named(&func, "j")).unwrap(),
    );
    assert_eq!(other.add(n, n), Err(Error::Foreign));
    assert_eq!(scev.add(p, p), Err(Error::Mismatch));
    assert_eq!(scev.add(n, scev.int(Type::I8, 1).unwrap()), Err(Error::Mismatch));
    assert_eq!(scev.int(Type::Int(256), 1), Err(Error::Untracked(Type::Int(256))));
    assert_eq!(
        scev.recurrence(scev.loops().loops().last().unwrap(), &[n, j]),
        Err(Error::NotInvariant)
    );
    let three = scev.int(Type::I64, 3).unwrap();
    assert_eq!(
        (0..100).try_fold(n, |x, _| scev.add(scev.udiv(x, three)?, x)),
        Err(Error::TooLarge)
    );
}

/// A loop that reads `%t` from a table, and `%m` from memory that is not constant.
fn scanning(layout: &str, table: &str, load: &str, test: &str) -> Function {
    let ty = load.rsplit(' ').next().unwrap();
    parse(&format!(
        "target datalayout = \"{layout}\"; @t = constant {table}; @m = global [16 x i16] zeroinitializer; \
         define void @f() {{; entry:; br label %loop; loop:; %i = phi i64 [ 0, %entry ], [ %next, %loop ]; \
         %last = phi {ty} [ 0, %entry ], [ %m, %loop ]; %next = add i64 %i, 1; \
         %p = getelementptr {ty}, ptr @t, i64 %i; %q = getelementptr {ty}, ptr @m, i64 %i; \
         %m = load {ty}, ptr %q; %t = {load}, ptr %p; {test}; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
    ))
}

#[test]
fn a_table_is_read_as_its_loads_read_it() {
    let bytes = "[6 x i8] c\"\\00\\02\\01\\02\\02\\01\"";
    let until = |layout, load, end: &str| {
        count(&scanning(layout, bytes, load, &format!("%go = icmp ne {end}"))).parse::<u32>().ok()
    };
    assert_eq!(until("e", "load i16", "i16 %t, 258"), Some(2));
    assert_eq!(until("E", "load i16", "i16 %t, 258"), Some(1));
    assert_eq!(until("e", "load i16", "i16 %t, 7"), None);
    assert_eq!(until("e", "load volatile i16", "i16 %t, 258"), None);
    // Only the first byte of these is whole.
    assert_ne!(until("e", "load i12", "i12 %t, 0"), Some(0));
}

#[test]
fn what_is_read_beside_a_table_is_not_the_same_each_time() {
    let test =
        "%d = sub i16 %m, %last; %e = add i16 %d, 1; %f = mul i16 %e, %t; %go = icmp ne i16 %f, 1";
    let func = scanning("e", "[3 x i16] [i16 0, i16 1, i16 1]", "load i16", test);
    assert!(count(&func).starts_with("the exit test reads"), "{}", count(&func));
}

#[test]
fn an_exit_test_sees_what_an_inner_loop_leaves() {
    for sides in ["%j, %n", "%n, %j"] {
        let func = parse(&format!(
            "define void @f(i8 %n) {{; entry:; br label %outer; outer:; %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]; br label %inner; \
             inner:; %j = phi i8 [ 0, %outer ], [ %j.next, %inner ]; %j.next = add i8 %j, 1; %more = icmp ne i8 %j, %i; br i1 %more, label %inner, label %latch; \
             latch:; %i.next = add i8 %i, 1; %go = icmp ne i8 {sides}; br i1 %go, label %outer, label %exit; exit:; ret void; }}"
        ));
        let scev = ScalarEvolution::new(&func);
        let outer = scev.loops().loops().next().unwrap();
        assert_eq!(scev.show(scev.count(outer).exact.unwrap()).to_string(), "%n");
    }
}

#[test]
fn conditions_nested_past_the_limit_have_no_count() {
    let level = |k: usize| {
        let join = ["and", "or"][k % 2];
        format!("%t{k} = icmp ne i8 %i, {}; %c{} = {join} i1 %c{k}, %t{k}; ", k % 100, k + 1)
    };
    let levels: String = (0..3000).map(level).collect();
    let body =
        format!("%next = add i8 %i, 1; %c0 = icmp ne i8 %i, %n; {levels}%go = and i1 %c3000, %c0");
    let func = guarded("%ok = icmp ne i8 %s, 0", &body);
    assert_eq!(count(&func), Reason::Limit(chrec_scev::Limit::Nesting).show(&func).to_string());
}

#[test]
fn a_tested_merge_of_steps_is_traced_to_its_phi() {
    let bound = |least| {
        let func = parse(&format!(
            "define void @f(ptr %p) {{; entry:; br label %loop; loop:; %other = phi i8 [ 0, %entry ], [ %v, %latch ]; \
             %i = phi i8 [ 0, %entry ], [ %next, %latch ]; %v = load volatile i8, ptr %p; \
             switch i8 %v, label %one [ i8 0, label %two i8 1, label %three ]; \
             one:; %a = add nuw i8 %i, {least}; br label %latch; two:; %b = add nuw i8 %i, 3; br label %latch; \
             three:; %c = add nuw i8 %i, 4; br label %latch; latch:; %next = phi i8 [ %a, %one ], [ %b, %two ], [ %c, %three ]; \
             %go = icmp ult i8 %next, 100; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
        ));
        let scev = ScalarEvolution::new(&func);
        scev.count(scev.loops().loops().next().unwrap()).constant_max
    };
    assert!(bound(2).is_some_and(|most| (49..100).contains(&most)), "{:?}", bound(2));
    assert_eq!(bound(0), None);
}

#[test]
fn a_ranking_bound_allows_for_the_last_step() {
    // Steps of 3 stay below 95 for 31 back edges.
    let func = parse(
        "define void @f(ptr %p) {; entry:; br label %loop; loop:; %i = phi i32 [ 0, %entry ], [ %next, %latch ]; \
         %v = load volatile i32, ptr %p; %a = add nsw i32 %i, 3; %b = add nsw i32 %i, 4; %c = add nsw i32 %i, 5; \
         switch i32 %v, label %latch [ i32 1, label %one i32 2, label %two ]; one:; br label %latch; two:; br label %latch; \
         latch:; %next = phi i32 [ %a, %loop ], [ %b, %one ], [ %c, %two ]; %ahead = add nsw i32 %next, 5; \
         %go = icmp slt i32 %ahead, 100; br i1 %go, label %loop, label %exit; exit:; ret void; }",
    );
    let scev = ScalarEvolution::new(&func);
    assert_eq!(scev.count(scev.loops().loops().next().unwrap()).constant_max, Some(31));
}

#[test]
fn a_count_rests_on_the_range_of_a_step_only_if_that_is_never_poison() {
    let stepping = |attributes| {
        count(&parse(&format!(
            "define void @f(i8 {attributes} range(i8 1, 10) %s) {{; entry:; br label %loop; loop:; \
             %i = phi i8 [ 0, %entry ], [ %next, %loop ]; %next = add i8 %i, %s; \
             %go = icmp ult i8 %i, 100; br i1 %go, label %loop, label %exit; exit:; ret void; }}"
        )))
    };
    assert!(stepping("noundef").contains("/u %s"));
    assert_eq!(stepping(""), "the count depends on %s, which may be poison");
}

#[test]
fn a_footprint_has_the_last_trip_only_for_an_access_before_the_exit() {
    let func = chrec_llvm::parse_function(
        "define void @f(ptr %p) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %body ]
          %cell = getelementptr i32, ptr %p, i64 %i
          %early = load i32, ptr %cell
          %more = icmp ult i64 %i, 10
          br i1 %more, label %body, label %exit
        body:
          %late = load i32, ptr %cell
          %next = add i64 %i, 1
          br label %loop
        exit:
          ret void
        }",
    )
    .unwrap();
    let scev = ScalarEvolution::new(&func);
    let span = |name| {
        let load = func.def_inst(func.value_named(name).unwrap()).unwrap();
        let read = scev.footprint(load, scev.loops().loops().next().unwrap()).unwrap();
        scev.show(read.span).to_string()
    };
    assert_eq!(["early", "late"].map(span), ["43", "39"]);
}

/// `for (i = START; BASE[i] != 0; i += STEP)` over words.
fn walk_bound(global: &str, base: &str, [start, step]: [i32; 2], access: &str) -> Option<u128> {
    let func = parse(&format!(
        "@g = {global}; define void @f(ptr dereferenceable(40) %p) {{; entry:; %slot = alloca [6 x i32]; br label %loop; \
         loop:; %i = phi i32 [ {start}, %entry ], [ %next, %loop ]; %at = getelementptr i32, ptr {base}, i32 %i; \
         %x = {access} i32, ptr %at; %next = add nsw i32 %i, {step}; %go = icmp ne i32 %x, 0; \
         br i1 %go, label %loop, label %exit; exit:; ret void; }}"
    ));
    let scev = ScalarEvolution::new(&func);
    scev.constant_max(scev.loops().loops().next().unwrap())
}

#[test]
fn a_walk_ends_with_its_object() {
    let ten = "global [10 x i32] zeroinitializer";
    assert_eq!(walk_bound(ten, "@g", [0, 1], "load"), Some(10));
    assert_eq!(walk_bound(ten, "@g", [1, 3], "load"), Some(3));
    assert_eq!(walk_bound(ten, "@g", [4, -2], "load"), Some(3));
    assert_eq!(walk_bound(ten, "%slot", [0, 1], "load"), Some(6));

    assert_eq!(walk_bound(ten, "@g", [0, 0], "load volatile"), None);
    assert_eq!(walk_bound(ten, "@g", [0, 1], "load volatile"), None);
    assert_eq!(walk_bound(ten, "%p", [0, 1], "load"), None);
    assert_eq!(walk_bound("external global [10 x i32]", "@g", [0, 1], "load"), None);
    assert_eq!(walk_bound(&format!("weak {ten}"), "@g", [0, 1], "load"), None);
}

#[test]
fn an_even_counter_that_does_not_wrap_has_a_half() {
    let half = |flags: &str| {
        let body = format!(
            "%next = add {flags} i8 %i, 2; %half = udiv i8 %i, 2; %go = icmp ne i8 %next, %n"
        );
        let func = guarded("%ok = icmp ne i8 %n, 0", &body);
        let scev = ScalarEvolution::new(&func);
        scev.show(scev.value(named(&func, "half")).unwrap()).to_string()
    };
    assert_eq!(half("nuw"), "{0,+,1}<%loop>");
    assert_eq!(half(""), "({0,+,2}<%loop> /u 2)");
}

#[test]
fn the_extensions_of_a_positive_number_are_equal() {
    for (guard, is_equal) in [("sgt", true), ("ne", false)] {
        let body = "%z = zext i8 %n to i32; %w = sext i8 %n to i32; %next = add i8 %i, 1; %go = icmp ne i8 %next, %s";
        let func = guarded(&format!("%ok = icmp {guard} i8 %n, 0"), body);
        let (scev, point) =
            (ScalarEvolution::new(&func), func.def_inst(named(&func, "go")).unwrap());
        let [z, w] = ["z", "w"].map(|name| scev.value(named(&func, name)).unwrap());
        assert_eq!(scev.is_known(Predicate::Eq, z, w, point), Ok(is_equal));
        let difference = scev.simplify_at(scev.sub(z, w).unwrap(), point).unwrap();
        assert_eq!(scev.show(difference).to_string() == "0", is_equal);
    }
}

#[test]
fn a_vector_body_is_bounded_by_its_scalar_count() {
    let func = parse(
        "define void @f(i32 %n) {; entry:; %wide = zext i32 %n to i64; %full = and i64 %wide, 4294967288; \
         %few = icmp ult i32 %n, 8; br i1 %few, label %exit, label %loop; \
         loop:; %i = phi i64 [ 0, %entry ], [ %next, %loop ]; %next = add nuw i64 %i, 8; \
         %done = icmp eq i64 %next, %full; br i1 %done, label %exit, label %loop; exit:; ret void; }",
    );
    let scev = ScalarEvolution::new(&func);
    assert_eq!(scev.constant_max(scev.loops().loops().next().unwrap()), Some((1 << 29) - 2));
}
