//! Reports speak of the source's variables, and only of those that hold the value in question.

use serde_json::{Value, json};

use crate::{assert_says, chrec, command, finish};

const METADATA: &str = r#"
!1 = !DIFile(filename: "f.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1)
!3 = !DILocation(line: 3, scope: !2)
!4 = !DILocation(line: 4, scope: !2)
!5 = !DILocation(line: 50, scope: !2, inlinedAt: !3)
!10 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!11 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_unsigned_char)
!12 = !DICompositeType(tag: DW_TAG_structure_type, size: 64, elements: !{!13, !14})
!13 = !DIDerivedType(tag: DW_TAG_member, name: "cap", baseType: !10, size: 32)
!14 = !DIDerivedType(tag: DW_TAG_member, name: "len", baseType: !10, size: 32, offset: 32)
!15 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !12, size: 64)
!20 = !DILocalVariable(name: "n", file: !1, line: 1, type: !10)
!21 = !DILocalVariable(name: "byte", file: !1, line: 1, type: !11)
!22 = !DILocalVariable(name: "pair", file: !1, line: 1, type: !12)
!23 = !DILocalVariable(name: "v", file: !1, line: 1, type: !15)
!24 = !DILocalVariable(name: "__n", file: !DIFile(filename: "/usr/include/x.h"), line: 9, type: !10)
!25 = !DIGlobalVariableExpression(var: !26, expr: !DIExpression())
!26 = distinct !DIGlobalVariable(name: "table", file: !1, line: 1, type: !12)
@g = global { i32, i32 } zeroinitializer, !dbg !25
declare i32 @read(...)
"#;

/// A function with a loop up to each limit, after that limit's code.
fn module(loops: &[(&str, &str)]) -> String {
    let mut text = "define void @f(i32 %a, ptr %p) {\nb0:\n".to_owned();
    for (number, (code, limit)) in loops.iter().enumerate() {
        let next = number + 1;
        text += &format!(
            "{code}
             br label %loop{number}
           loop{number}:
             %i{number} = phi i32 [ 0, %b{number} ], [ %next{number}, %loop{number} ]
             %next{number} = add nsw i32 %i{number}, 1
             %more{number} = icmp slt i32 %i{number}, {limit}
             br i1 %more{number}, label %loop{number}, label %b{next}
           b{next}:\n"
        );
    }
    text + "ret void\n}" + METADATA
}

fn holds(value: &str, variable: u32, operations: &str) -> String {
    format!("#dbg_value({value}, !{variable}, !DIExpression({operations}), !3)\n")
}

fn count_in(text: &str) -> String {
    let count = &chrec("trips - --json", text).records()[0]["in_source"]["backedge_count"];
    count.as_str().unwrap().strip_prefix("max(0, ").unwrap().strip_suffix(')').unwrap().to_owned()
}

/// What the limit of a loop is called.
fn name(code: &str, limit: &str) -> String {
    count_in(&module(&[(code, limit)]))
}

const READ_LENGTH: &str = "%q = getelementptr i8, ptr %p, i64 4\n%l = load i32, ptr %q, !dbg !4\n";

#[test]
fn records_and_intrinsics_name_values_and_slots() {
    let slot = "%s = alloca i32\nstore i32 %a, ptr %s\n";
    for code in [
        holds("i32 %a", 20, ""),
        "call void @llvm.dbg.value(metadata i32 %a, metadata !20, metadata !DIExpression()), !dbg !3".into(),
        format!("{slot}#dbg_declare(ptr %s, !20, !DIExpression(), !3)"),
        format!("{slot}call void @llvm.dbg.declare(metadata ptr %s, metadata !20, metadata !DIExpression())"),
    ] {
        assert_eq!(name(&code, "%a"), "n", "{code}");
    }
}

#[test]
fn the_fields_that_scripts_read_keep_the_names_of_the_ir() {
    let text = module(&[(&holds("i32 %a", 20, ""), "%a")]);
    let record = &chrec("trips - --json --at p=1", &text).records()[0];
    assert_eq!(record["backedge_count"], "(0 smax %a)");
    assert_eq!(
        (&record["at"]["missing"], &record["in_source"]["missing"]),
        (&json!(["%a"]), &json!(["n"]))
    );
}

#[test]
fn a_variable_that_is_computed_from_a_value_does_not_name_it() {
    for operations in [
        "DW_OP_plus_uconst, 1, DW_OP_stack_value",
        "DW_OP_deref",
        "DW_OP_LLVM_entry_value, 1",
        "DW_OP_LLVM_fragment, 0, 16",
        "DW_OP_LLVM_fragment, 3, 32",
        "DW_OP_LLVM_fragment, 18446744073709551608, 18446744073709551608",
        "DW_OP_LLVM_fragment",
    ] {
        assert_eq!(name(&holds("i32 %a", 20, operations), "%a"), "%a", "{operations}");
    }
    let sum = "DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value";
    assert_eq!(name(&holds("!DIArgList(i32 %a, i32 1)", 20, sum), "%a"), "%a");
}

#[test]
fn a_narrower_variable_names_only_a_value_that_fits_it() {
    let conversion = "DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_stack_value";
    for operations in ["", conversion] {
        for (range, expected) in [("0, 100", "byte"), ("0, 257", "%l")] {
            let code = format!("%l = call range(i32 {range}) i32 @read(ptr %p)\n");
            let text = module(&[(&(code + &holds("i32 %l", 21, operations)), "%l")]);
            assert_eq!(
                chrec("trips - --json", text).records()[0]["in_source"]["backedge_count"],
                expected
            );
        }
    }
}

#[test]
fn a_fragment_is_named_by_its_member() {
    assert_eq!(name(&holds("i32 %a", 22, "DW_OP_LLVM_fragment, 32, 32"), "%a"), "pair.len");
    assert_eq!(name(&holds("i32 %a", 22, "DW_OP_LLVM_fragment, 16, 32"), "%a"), "%a");
}

#[test]
fn a_variable_of_a_library_is_not_used() {
    assert_eq!(name(&holds("i32 %a", 24, "").replace("!3", "!5"), "%a"), "%a");
}

#[test]
fn a_load_is_named_by_its_place() {
    let code = holds("ptr %p", 23, "") + READ_LENGTH;
    assert_eq!(name(&code, "%l"), "v->len");
    assert_eq!(name(&code.replace("i64 4", "i64 16"), "%l"), "v[2].cap");
    assert_eq!(name(&code.replace("i64 4", "i64 2"), "%l"), "%l");
    assert_eq!(name(&READ_LENGTH.replace("ptr %p", "ptr @g"), "%l"), "table.len");
    let assigned = "%s = alloca i64\ncall i32 @read(ptr %s)
        #dbg_assign(i1 undef, !22, !DIExpression(), !2, ptr %s, !DIExpression(), !3)\n";
    assert_eq!(name(&(assigned.to_owned() + &READ_LENGTH.replace("%p", "%s")), "%l"), "pair.len");
}

#[test]
fn a_name_that_has_moved_on_gets_its_line() {
    assert_eq!(name(&(holds("i32 %a", 20, "") + &holds("i32 7", 20, "")), "%a"), "n@1");
    let code = holds("ptr %p", 23, "") + READ_LENGTH;
    assert_eq!(name(&(code.clone() + "store i32 0, ptr %q"), "%l"), "v->len@4");
    assert_eq!(name(&(code.clone() + "store i32 0, ptr %p"), "%l"), "v->len");
    assert_eq!(name(&(code + &holds("ptr null", 23, "")), "%l"), "v->len@4");
}

#[test]
fn a_variable_that_an_outer_loop_changes_has_moved_on() {
    let inner = module(&[("", "%a")]);
    let entry = format!("{}br label %b0\nb0:", holds("i32 %a", 20, ""));
    let nest = |latch: &str| {
        let text =
            inner.replace("b0:", &entry).replace("ret void", &format!("{latch}br label %b0"));
        chrec("trips - --json", text).records()[1]["in_source"]["backedge_count"].clone()
    };
    assert_eq!(nest(""), "max(0, n)");
    assert_eq!(nest(&holds("i32 7", 20, "")), "max(0, n@1)");
}

fn counts(text: &str, at: &str) -> Vec<Value> {
    let records = chrec(&format!("trips - --json --at {at}"), text).records();
    records.iter().map(|record| record["at"]["backedge_count"].clone()).collect()
}

#[test]
fn an_ambiguous_name_is_refused_with_its_candidates() {
    let again = "%b = call i32 @read(), !dbg !4\n".to_owned() + &holds("i32 %b", 20, "");
    let text = module(&[(&holds("i32 %a", 20, ""), "%a"), (&again, "%b")]);
    chrec("trips - --at n=5", &text).assert_fails(2, &["2 values in @f", "`n@1`, `n@4`"]);
    for at in ["n@1=5,n@4=6", "n=6,n@1=5", "a=5,%b=6"] {
        assert_eq!(counts(&text, at), ["5", "6"], "{at}");
    }
    // A name of the IR means what it did without debug information.
    let text = text.replace("%a", "%n");
    assert_eq!(counts(&text, "n=5"), ["5", "(0 smax %b)"]);
    assert_says(chrec("trips - --at n=5", &text).text(), &["needs n@4"]);
}

#[test]
fn two_reads_of_a_field_are_one_value_unless_it_may_change() {
    let first = holds("ptr %p", 23, "") + READ_LENGTH;
    let second = "%m = load i32, ptr %q, !dbg !4";
    let text = module(&[(&first, "%l"), (second, "%m")]);
    for at in ["v->len=5", "v.len=5"] {
        assert_eq!(counts(&text, at), ["5", "5"]);
    }
    let text = text.replace("%m = ", "call i32 @read()\n%m = ");
    chrec("trips - --at v.len=5", &text).assert_fails(2, &["`v->len@4`, `v->len@4#2`"]);
    assert_eq!(counts(&text, "v.len@4=5,v.len@4#2=6"), ["5", "6"]);
}

#[test]
fn two_calls_are_one_value_only_if_they_write_nothing() {
    let call = |name| format!("%{name} = call i32 @read(), !dbg !4");
    let text = module(&[(&call("l"), "%l"), (&call("m"), "%m")]);
    chrec("trips - --at read()=5", &text).assert_fails(2, &["`read()@4`, `read()@4#2`"]);
    let text = text.replace("@read(...)", "@read(...) memory(none) nounwind willreturn");
    assert_eq!(counts(&text, "read()=5"), ["5", "5"]);
    assert_eq!(
        name(&(holds("ptr %p", 23, "") + &READ_LENGTH.replace("load", "load volatile")), "%l"),
        "v->len@4"
    );
}

#[test]
fn a_name_that_has_moved_on_is_said_to_be_taken_for_its_old_value() {
    let text = module(&[(&(holds("i32 %a", 20, "") + &holds("i32 7", 20, "")), "%a")]);
    assert_says(chrec("trips - --at n=5", &text).text(), &["5; takes n for n@1\n"]);
    assert_says(chrec("trips - --at n@1=5", &text).text(), &["evaluated   5\n"]);
}

#[test]
fn a_number_must_fit_the_type_in_the_source() {
    let text = module(&[(&holds("i32 %a", 20, ""), "%a")]);
    assert_eq!(counts(&text, "n=2147483647"), ["2147483647"]);
    assert_eq!(counts(&text, "a=4294967295"), ["0"]);
    let outcome = chrec("trips - --at n=4294967295", &text);
    assert_says(&outcome.stderr, &["n: 4294967295 is too large for its type"]);
    assert_says(outcome.text(), &["needs n\n"]);
}

#[test]
fn a_variable_does_not_name_a_value_before_its_declaration() {
    let text =
        module(&[(&holds("i32 %a", 20, ""), "%a")]).replace("label %b1", "label %b1, !dbg !3");
    assert_eq!(count_in(&text), "n");
    assert_eq!(
        count_in(&text.replace("\"n\", file: !1, line: 1", "\"n\", file: !1, line: 9")),
        "n@9"
    );
}

#[test]
fn a_global_that_a_local_hides_gets_its_line() {
    let code =
        READ_LENGTH.replace("ptr %p", "ptr @g") + "%x = add i32 %a, 1\n" + &holds("i32 %x", 20, "");
    let text = module(&[(&code, "%l")]);
    assert_eq!(count_in(&text), "table.len");
    assert_eq!(count_in(&text.replace("name: \"n\"", "name: \"table\"")), "table.len@4");
}

/// A loop that reads `v->len` anew each time, and calls `@read`.
fn rereading() -> String {
    let body = format!("{READ_LENGTH}call i32 @read(), !dbg !4\n%more0 =");
    module(&[(&holds("ptr %p", 23, ""), "%l")]).replace("%more0 =", &body)
}

#[test]
fn every_report_speaks_of_the_source() {
    let text = rereading();
    let reason = "v->len, which the call to read at f.c:4 may change";
    assert_says(chrec("trips -", &text).text(), &[reason, "help        if v->len stays the same"]);
    assert_says(chrec("scev -", &text).text(), &["%q = (v + 4)", "%l (v->len)"]);
    assert_says(chrec("deps -", &text).text(), &["the call to read at f.c:4"]);
    let remarked = chrec("opt - --remarks", &text);
    assert_says(&remarked.stderr, &["f.c:4: @f: %loop0: licm:", reason]);
    assert_eq!(remarked.text(), chrec("opt -", &text).text());
}

#[test]
fn no_name_brings_a_control_character() {
    let mut text = rereading().replace("@read", "@\"read\x1b[2J\"");
    for name in ["v", "len", "f.c"] {
        text = text.replace(
            &format!(": \"{name}\""),
            &format!(r#": "{name}\1B[2J\0A\22\C2\9B\E2\80\AE""#),
        );
    }
    for args in
        ["trips -", "trips - --json", "scev -", "deps -", "deps - --json", "opt - --remarks"]
    {
        // With colour on, nothing is stripped from the output.
        let outcome = finish(command(args).env("CLICOLOR_FORCE", "1"), &text);
        let shown = if args.starts_with("opt") { &outcome.stderr } else { outcome.text() };
        assert!(
            !shown.contains("\x1b[2J") && !shown.contains(['\u{9b}', '\u{202e}']),
            "{args}: {shown}"
        );
        assert!(shown.contains("[2J") && !shown.contains("J\n"), "{args}: {shown}");
        assert!(!args.contains("json") || outcome.records().len() == 1);
    }
}

#[test]
fn broken_metadata_is_ignored() {
    let text = module(&[(&(holds("ptr %p", 23, "") + READ_LENGTH), "%l")]);
    for (good, bad) in [
        ("DW_TAG_pointer_type, baseType: !12", "DW_TAG_typedef, baseType: !15"),
        ("baseType: !10, size: 32, offset: 32", "baseType: !12, size: 32"),
        ("DW_TAG_structure_type,", "DW_TAG_array_type, baseType: !12,"),
        ("elements: !{!13, !14}", "elements: !12"),
        ("offset: 32", "offset: 18446744073709551615"),
        ("type: !15", "type: !3"),
        ("name: \"v\"", "name: 7"),
    ] {
        assert_eq!(count_in(&text.replace(good, bad)), "%l", "{bad}");
    }
    let cyclic = text.replace("line: 3, scope: !2", "line: 3, scope: !2, inlinedAt: !3");
    assert_eq!(count_in(&cyclic), "v->len");
}
