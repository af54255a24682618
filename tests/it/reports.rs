//! `chrec trips`, `chrec scev`, and the help.

use serde_json::{Value, json};

use crate::{FILL, assert_says, chrec, loops_that_may_not_end};

/// The examples on the manual's page: commands that start with `$ chrec`, and their output.
#[test]
fn the_manual_shows_real_output() {
    let pages = [include_str!("../../docs/cli.md"), include_str!("../../docs/lsr.md")];
    let examples: Vec<&str> =
        pages.iter().flat_map(|page| page.split("$ chrec ").skip(1)).collect();
    assert!(examples.len() >= 5);
    for example in examples {
        let (args, output) = example.split("```").next().unwrap().split_once('\n').unwrap();
        let outcome = chrec(args, "");
        assert_eq!(outcome.stderr + str::from_utf8(&outcome.stdout).unwrap(), output, "{args}");
    }
}

#[test]
fn the_readme_shows_real_output() {
    let shown = include_str!("../../README.md").split("```text\n").nth(1).unwrap();
    let outcome = chrec("trips examples/loops.ll", "");
    assert!(str::from_utf8(&outcome.stdout).unwrap().contains(shown.split("```").next().unwrap()));
}

#[test]
fn a_record_has_the_documented_fields() {
    let record = &chrec("trips - --json", FILL).records()[0];
    let expected = json!({
        "file": "<stdin>", "demangled": null, "vectorized": false, "part": null, "remedy": null,
        "in_source": {
            "backedge_count": "u32(%n - 1)", "symbolic_max": "u32(%n - 1)",
            "constant_max": "4294967295", "reason": null, "predicated": null,
        }, "inlined_at": [],
        "function": "fill", "header": "loop", "depth": 1, "location": null, "line": 6,
        "backedge_count": "(%n - 1)", "symbolic_max": "(%n - 1)", "constant_max": "4294967295",
        "reason": null, "predicated": null, "trip_multiple": 1, "irreducible": false,
        "exits": [{
            "block": "loop", "backedge_count": "(%n - 1)", "symbolic_max": "(%n - 1)",
            "constant_max": "4294967295", "reason": null, "predicated": null,
        }],
    });
    assert_eq!(*record, expected);
}

#[test]
fn a_constant_count_is_unsigned() {
    let record = &chrec("trips - --json", FILL.replace("%next, %n", "%next, 0")).records()[0];
    assert_eq!(record["backedge_count"], "4294967295");
}

#[test]
fn a_loop_with_two_entries_is_counted_under_its_own_name() {
    let entries =
        "%z = icmp eq i32 %x, 0\nbr i1 %z, label %loop, label %side\nside:\nbr label %loop";
    let text = FILL.replace("br label %loop", entries).replace("[ 0,", "[ 5, %side ], [ 0,");
    let record = &chrec("trips - --json", text).records()[0];
    assert!(record["header"] == "loop" && record["backedge_count"].is_string(), "{record}");
}

#[test]
fn an_irreducible_cycle_is_reported_as_such() {
    let text = "define void @f(i1 %c) {\nentry: br i1 %c, label %a, label %b\n\
        a: br label %b\nb: br label %a\n}";
    assert_says(chrec("trips -", text).text(), &["cycle %", "irreducible"]);
    let record = &chrec("trips - --json", text).records()[0];
    assert!(record["irreducible"] == true && record["backedge_count"].is_null());
}

#[test]
fn a_file_without_loops_says_so() {
    let text = "define i8 @f(i8 %x) {\n%y = lshr i8 %x, 4\nret i8 %y\n}";
    assert_eq!(chrec("trips -", text).text(), "no loops\n");
    assert_eq!(chrec("trips - --json", text).text(), "");
    assert_says(chrec("scev -", text).text(), &["%y = ", "range [0, 15]"]);
}

#[test]
fn ranges_in_a_large_file_come_from_counts_unless_the_value_wraps() {
    let text = FILL.replace("%next, %n", "%next, 100") + &"; padding\n".repeat(30_000);
    assert_says(chrec("scev -", &text).text(), &["%i = {0,+,1}<%loop>  range [0, 99]"]);
    let negative = text.replace("[ 0,", "[ -5,");
    assert_says(chrec("scev -", negative).text(), &["%i = {-5,+,1}<%loop>  signed [-5, 99]"]);
    let wrapping = text.replace("[ 0,", "[ 200,");
    assert_says(chrec("scev -", wrapping).text(), &["%i = {200,+,1}<%loop>  exit value 99"]);
}

fn evaluated(text: &str, options: &str) -> Value {
    chrec(&format!("trips - --json {options}"), text).records()[0]["at"].clone()
}

#[test]
fn counts_are_evaluated() {
    assert_eq!(evaluated(FILL, "--at n=100")["backedge_count"], "99");
    assert_eq!(evaluated(FILL, "--at %n=-1")["backedge_count"], "4294967294");
    assert_eq!(evaluated(FILL, "--at x=1")["missing"], json!(["%n"]));
}

#[test]
fn a_predicated_count_is_evaluated_only_where_it_holds() {
    let text = loops_that_may_not_end();
    assert_says(chrec("trips -", &text).text(), &["may wrap", "\n    predicated  "]);
    assert_eq!(evaluated(&text, "-f clear --at last=9")["backedge_count"], "10");
    assert_eq!(evaluated(&text, "-f clear --at last=-1")["backedge_count"], Value::Null);
}

#[test]
fn a_failed_guard_skips_the_loop() {
    let guard = "%any = icmp sgt i32 %n, 0\nbr i1 %any, label %loop, label %exit";
    let text = FILL.replace("br label %loop", guard);
    assert_eq!(evaluated(&text, "--at n=0")["skipped"], true);
    assert_eq!(evaluated(&text, "--at n=1")["backedge_count"], "0");
}

#[test]
fn values_that_fit_nothing_get_a_warning() {
    assert_says(&chrec("trips - --at m=1", FILL).stderr, &["--at m: no function"]);
    assert_says(&chrec("trips - --at n=0x100000000", FILL).stderr, &["does not fit in 32 bits"]);
}

#[test]
fn times_end_standard_error() {
    for args in ["trips - --time", "scev - --time", "--time opt - --remarks"] {
        let outcome = chrec(args, FILL);
        let times: Value = serde_json::from_str(outcome.stderr.lines().last().unwrap()).unwrap();
        assert!(["read", "engine", "write"].iter().all(|stage| times[stage].is_f64()), "{times}");
    }
}

#[test]
fn each_command_has_help_with_an_example_and_is_completed() {
    let script = chrec("completions bash", "");
    for name in ["trips", "scev", "opt", "run", "completions"] {
        assert_says(chrec(&format!("{name} --help"), "").text(), &[&format!("  chrec {name} ")]);
        assert_says(script.text(), &[name]);
    }
}

#[test]
fn two_values_never_share_a_printed_name() {
    // while (n >= 4) n -= 4;  for (i = 0; i < n; i++);
    let text = "define void @drain(i32 %n) {
        entry:
          %n.addr = alloca i32
          store i32 %n, ptr %n.addr
          br label %blocks
        blocks:
          %left = load i32, ptr %n.addr
          %less = call i32 @take(i32 %left)
          store i32 %less, ptr %n.addr
          %many = icmp uge i32 %less, 4
          br i1 %many, label %blocks, label %tail
        tail:
          %i = phi i32 [ 0, %blocks ], [ %next, %tail ]
          %next = add i32 %i, 1
          %more = icmp ult i32 %i, %left
          br i1 %more, label %tail, label %exit
        exit:
          ret void
        }
        declare i32 @take(i32)";
    let tail = |at: &str| chrec(&format!("trips - --json --at {at}"), text).records().remove(1);
    assert_eq!(tail("n=10")["backedge_count"], "%n#2");
    assert_eq!(tail("n=10")["at"]["missing"][0], "%n#2");
    assert_eq!(tail("n#2=3")["at"]["backedge_count"], "3");
}

#[test]
fn a_bound_that_only_the_type_gives_is_left_out() {
    let bound = |text: &str| {
        let outcome = chrec("trips -", text);
        outcome.text().lines().find_map(|line| line.strip_prefix("    at most     ")?.parse().ok())
    };
    for ty in ["i8", "i32", "i64", "i128"] {
        let text = FILL.replace("i32", ty);
        for test in ["icmp ne", "icmp ult", "icmp slt"] {
            assert_eq!(bound(&text.replace("icmp ne", test)), None::<u128>, "{test} {ty}");
        }
    }
    let limited = |limit: &str| {
        let text = FILL.replace("i32", "i64").replace("icmp ne", "icmp ult");
        text.replace("%next, %n", "%next, %m").replace("entry:", &format!("entry: %m = {limit}"))
    };
    assert_eq!(bound(&limited("and i64 %n, 4294967295")), None);
    assert_eq!(bound(&limited("and i64 %n, 255")), Some(254));
}

#[test]
fn a_vector_body_is_told_from_a_remainder() {
    let hints = "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.isvectorized\", i32 1}\n";
    let scalar = FILL.replace("label %exit", "label %exit, !llvm.loop !0") + hints;
    let vector = scalar.replace("i32 %square", "<4 x i32> zeroinitializer");
    for name in ["trips", "deps"] {
        for (text, words, part) in [
            (&vector, "part        a vector body", "vector_body"),
            (&scalar, "part        a remainder", "vector_remainder"),
        ] {
            assert_says(chrec(&format!("{name} -"), text).text(), &[words]);
            let record = &chrec(&format!("{name} - --json"), text).records()[0];
            assert!(record["vectorized"] == true && record["part"] == part, "{record}");
        }
        let by_hand = FILL.replace("i32 %square", "<4 x i32> zeroinitializer");
        assert!(!chrec(&format!("{name} -"), by_hand).text().contains("vector"));
    }
}

#[test]
fn a_loop_from_a_library_is_placed_at_the_users_call() {
    let metadata = r#"
        !0 = distinct !{!0, !3}
        !1 = !DILocation(line: 9, scope: !12)
        !2 = !DILocation(line: 5, column: 3, scope: !11, inlinedAt: !1)
        !3 = !DILocation(line: 700, scope: !10, inlinedAt: !4)
        !4 = !DILocation(line: 800, scope: !10, inlinedAt: !2)
        !10 = distinct !DISubprogram(file: !DIFile(filename: "/rustc/0a/range.rs", directory: ""))
        !11 = distinct !DISubprogram(file: !DIFile(filename: "grid.rs", directory: ""))
        !12 = distinct !DISubprogram(file: !DIFile(filename: "main.rs", directory: ""))"#;
    let text = FILL.replace("label %exit", "label %exit, !llvm.loop !0") + metadata;
    for name in ["trips", "deps"] {
        let shown = chrec(&format!("{name} -"), &text);
        assert_says(shown.text(), &["%loop at grid.rs:5:3, inlined from range.rs:700\n"]);
        let record = &chrec(&format!("{name} - --json"), &text).records()[0];
        assert_eq!(record["location"], "/rustc/0a/range.rs:700");
        let calls = json!(["/rustc/0a/range.rs:800", "grid.rs:5:3", "main.rs:9"]);
        assert_eq!(record["inlined_at"], calls);
    }
    let relative = text.replace("/rustc/0a/", "library/core/src/");
    assert_says(chrec("trips -", relative).text(), &["%loop at grid.rs:5:3, inlined"]);
    let of_crate = r#"range.rs", directory: "/home/me/.cargo/registry/src/a""#;
    let of_crate = text.replace(r#"/rustc/0a/range.rs", directory: """#, of_crate);
    assert_says(chrec("trips -", of_crate).text(), &["%loop at grid.rs:5:3, inlined"]);
    let own = text.replace("/rustc/0a/", "src/");
    assert_says(chrec("trips -", own).text(), &["%loop at src/range.rs:700\n"]);
    let cyclic = text.replace("inlinedAt: !2", "inlinedAt: !3");
    assert_says(chrec("trips -", cyclic).text(), &["%loop at /rustc/0a/range.rs:700\n"]);
}
