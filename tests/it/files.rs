//! Files as users save them give the same results.

use crate::{FILL, LOOPS, assert_says, chrec};

fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let without_layout: String =
        text.lines().filter(|line| !line.starts_with("target ")).flat_map(|l| [l, "\n"]).collect();
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("byte-order mark", format!("\u{feff}{text}").into()),
        ("tabs", text.replace("  ", "\t").replace(" = ", "\t=\t").into()),
        ("comments", text.replace('\n', " ; label %x } \"\n; function {\n").into()),
        ("no final newline", text.trim_end().into()),
        ("Latin-1 comment", [b"; caf\xe9\n", text.as_bytes()].concat()),
        ("wrapped lines", text.replace(", label", ",\n    label").into()),
        ("no data layout", without_layout.into()),
    ]
}

#[test]
fn counts_do_not_depend_on_how_the_file_was_saved() {
    let counts = |text: &[u8]| {
        let mut records = chrec("trips - --json", text).records();
        records.iter_mut().for_each(|record| record["line"] = 0.into());
        records
    };
    let expected = counts(LOOPS.as_bytes());
    assert_eq!(expected.len(), 5);
    for (name, text) in variants(LOOPS) {
        assert_eq!(counts(&text), expected, "{name}");
    }
}

#[test]
fn no_pass_copies_the_file_byte_for_byte() {
    for (name, text) in variants(LOOPS) {
        assert_eq!(chrec("opt - --passes=", &text).stdout, text, "{name}");
    }
}

#[test]
fn rewritten_files_run_as_before() {
    for (name, text) in variants(LOOPS) {
        let rewritten = chrec("opt - --passes=rotate", &text).stdout;
        assert_ne!(rewritten, text, "{name}");
        assert_eq!(chrec("run - triangle 10", rewritten).text(), "120\n", "{name}");
    }
}

#[test]
fn integers_are_counted_up_to_the_limit_and_carried_beyond_it() {
    for (ty, is_counted) in [("i128", true), ("i129", false), ("i4097", false), ("i8388608", false)]
    {
        let text = FILL.replace("i32", ty);
        let record = &chrec("trips - --json", &text).records()[0];
        assert_eq!(record["backedge_count"].is_string(), is_counted, "{record}");
        let rewritten = chrec("opt -", &text);
        assert!(rewritten.text().find("mul") < rewritten.text().find("loop:"), "{ty}");
    }
}

#[test]
fn an_instruction_newer_than_ours_stays_in_its_loop() {
    let novel = "%novel = frobnicate exact i32 %x, 7\n  %next";
    let text = FILL.replacen("  %next", &format!("  {novel}"), 1);
    assert_eq!(chrec("trips - --json", &text).records()[0]["backedge_count"], "(%n - 1)");
    let rewritten = chrec("opt - --passes=licm", &text);
    let (before, after) = rewritten.text().split_once("loop:").unwrap();
    assert!(before.contains("mul i32") && after.contains(novel), "{rewritten:?}");
}

#[test]
fn names_stay_text() {
    let text = FILL.replace("@fill", r#"@"填\22\0A\1B[2J""#).replace("%loop", "%\"цикл 1\"");
    let text = text.replace("loop:", "\"цикл 1\":");
    let record = &chrec("trips - --json", &text).records()[0];
    assert_eq!(
        (&record["function"], &record["header"]),
        (&"填\"\n\x1b[2J".into(), &"цикл 1".into())
    );
    assert_says(chrec("trips -", &text).text(), &["@填\"\\n\\u{1b}[2J\n", "loop %\"цикл 1\""]);
}
