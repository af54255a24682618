//! Bad input and bad usage get a cause, a place, a remedy and their exit status.

use crate::{FILL, LOOPS, chrec, command, finish, large_module};

#[test]
fn an_undefined_value_is_shown_in_its_line() {
    let outcome = chrec("trips -", FILL.replace("%x, %x", "%x, %y"));
    let expected = "\
error: undefined value `%y`
 --> <stdin>:7:25
 7 |   %square = mul i32 %x, %y
   |                         ^^
help: ";
    outcome.assert_fails(1, &[expected]);
}

#[test]
fn what_is_no_ir_is_named() {
    let inputs: [(&[u8], &[&str]); 9] = [
        (b"BC\xC0\xDE\x35\x14", &["bitcode", "llvm-dis"]),
        (include_bytes!("../../examples/loops.c"), &["C or C++ source", "-emit-llvm"]),
        (b"; a comment\rdeclare void @f()\r", &["carriage return"]),
        (b"", &["empty", "<stdin>"]),
        (b"\x7fELF\x02\x01\x01\0", &["binary file"]),
        (b"\xFF\xFEd\0e\0", &["UTF-16"]),
        (b"d\0e\0f\0", &["UTF-16"]),
        (b"\x1f\x8b\x08\x08", &["compressed", "unpack"]),
        (b"#[inline]\nfn main() {}", &["Rust source", "--emit=llvm-ir"]),
    ];
    for (input, phrases) in inputs {
        chrec("trips -", input).assert_fails(1, phrases);
        chrec("opt - --passes=", input).assert_fails(1, phrases);
    }
}

#[test]
fn a_cut_off_file_is_refused() {
    chrec("opt -", &FILL[..FILL.len() / 2]).assert_fails(1, &["cut off", "<stdin>:1:"]);
}

#[test]
fn a_no_break_space_is_not_taken_for_new_syntax() {
    let text = FILL.replace("store volatile", "store\u{a0}volatile");
    chrec("trips -", text).assert_fails(1, &["<stdin>:8:3", "no-break spaces"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = format!("@g = external global {}i8{}", "[1 x ".repeat(999), "]".repeat(999));
    chrec("opt -", nested).assert_fails(1, &["only 128 deep", "<stdin>:1:"]);
    chrec("opt -", FILL.replace("i32", "i8388609")).assert_fails(1, &["8388608 bits", ":1:27"]);

    // The file is sparse, and is never read.
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len((1 << 31) + 1).unwrap();
    finish(command("trips").arg(huge.path()), "").assert_fails(1, &["2 GiB", "llvm-split"]);
}

#[test]
fn broken_ssa_is_refused() {
    let text = FILL.replace("%x, %x", "%x, %next");
    chrec("scev -", text).assert_fails(1, &["%next", "<stdin>:7:", "valid SSA"]);
}

#[test]
fn a_late_fault_in_a_large_file_leaves_no_output() {
    let text = large_module() + &FILL.replace("%x, %x", "%x, %y");
    chrec("opt -", text).assert_fails(1, &["undefined value `%y`", "<stdin>:18007:25"]);
}

#[test]
fn a_snippet_is_short_and_cannot_steer_the_terminal() {
    let line = format!("%x, /* \x1b[2J{} */ %y ; \x1b[2J", "ä".repeat(5000));
    let outcome = chrec("trips -", FILL.replace("%x, %x", &line));
    outcome.assert_fails(1, &["%y"]);
    assert!(outcome.stderr.len() < 600 && !outcome.stderr.contains('\x1b'), "{outcome:?}");
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    chrec("trips absent.ll", "").assert_fails(1, &["cannot read absent.ll", "check the path"]);
    chrec("trips examples", "").assert_fails(1, &["cannot read examples"]);
}

#[test]
fn unknown_names_come_with_the_right_ones() {
    chrec("opt - --passes=lcim", FILL).assert_fails(2, &["did you mean `licm`", "check-counts"]);
    chrec("opt - --passes=loop-reduce", FILL).assert_fails(2, &["did you mean `lsr`"]);
    chrec("opt - -passes=licm", FILL).assert_fails(2, &["did you mean `--passes=`"]);
    chrec("opt - --target=z80", FILL).assert_fails(2, &["aarch64"]);
    chrec("trips - --function triangel", LOOPS).assert_fails(2, &["did you mean `triangle`"]);
    chrec("run - main", LOOPS).assert_fails(2, &["triangle, popcount, find, clear"]);
}

#[test]
fn bad_usage_has_its_own_status() {
    for args in ["trips", "trip -", "trips - --jobs=0", "trips - --at n", "trips - --at n=ten"] {
        chrec(args, FILL).assert_fails(2, &["error:"]);
    }
}

#[test]
fn a_shader_or_a_misplaced_option_gets_its_own_remedy() {
    chrec("trips -", "#version 450\n").assert_fails(1, &["GLSL", "glslangValidator"]);
    chrec("trips - -j0", LOOPS).assert_fails(2, &["1 or more"]);
    chrec("run - triangle 10 -f find", LOOPS).assert_fails(2, &["`run` takes no --function"]);
}

#[test]
fn a_stray_character_in_metadata_is_reported_where_it_stands() {
    let hinted = FILL.replace("label %exit", "label %exit, !llvm.loop !1");
    let with = |line: &str| format!("{hinted}!0 = !{{!\"é\u{a0}\"}} ; é\n{line}\n");
    chrec("trips -", with("!1 = distinct !{!1}")).text();
    for (line, column, code) in [
        ("\u{a0}!1 = distinct !{!1}", 1, "00A0"),
        ("!1\u{a0}= distinct !{!1}", 3, "00A0"),
        ("!1 \u{200b}= distinct !{!1}", 4, "200B"),
        ("!1 =\u{a0}distinct !{!1}", 5, "00A0"),
        ("!1 = distinct !{!1,\u{a0}!0}", 20, "00A0"),
        ("`!1 = distinct !{!1}", 1, "0060"),
    ] {
        let (cause, place) = (format!("stray character U+{code}"), format!("<stdin>:17:{column}"));
        chrec("trips -", with(line)).assert_fails(1, &[&cause, &place]);
    }
}
