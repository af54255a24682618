//! `trips` and `deps` on several files, and their summary.

use std::fs;

use crate::{FILL, assert_says, chrec, command, finish, large_module, loops_that_may_not_end};

#[test]
fn each_file_has_a_heading_and_all_share_a_summary() {
    let outcome = chrec("trips examples/loops.ll -", loops_that_may_not_end());
    assert!(outcome.text().starts_with("examples/loops.ll:\n@triangle\n"), "{}", outcome.text());
    assert_says(outcome.text(), &["\n<stdin>:\n@triangle\n"]);
    let summary = "
10 loops in 2 files: 7 counted, 2 bounded, 1 unknown
  2  the exit test reads from an address that changes
  1  the counter may wrap before the exit test fails
";
    assert!(outcome.text().ends_with(summary), "{}", outcome.text());
}

#[test]
fn records_name_their_file_and_keep_standard_output_to_themselves() {
    for name in ["trips", "deps"] {
        let outcome = chrec(&format!("{name} - examples/nests.ll --json"), FILL);
        let records = outcome.records();
        assert!(records.len() == 5 && records[0]["file"] == "<stdin>");
        assert!(records[1..].iter().all(|record| record["file"] == "examples/nests.ll"));
        assert!(outcome.stderr.starts_with("5 loops in 2 files: "), "{outcome:?}");
    }
}

#[test]
fn a_bad_file_does_not_stop_the_rest() {
    for name in ["trips", "deps"] {
        let args = format!("{name} absent.ll examples/loops.ll - examples/nests.ll");
        let outcome = chrec(&args, FILL.replace("%x, %x", "%x, %y"));
        assert_eq!(outcome.status, 1);
        assert_says(&outcome.stderr, &["cannot read absent.ll", "<stdin>:7:25", "2 of 4 files"]);
        assert_says(str::from_utf8(&outcome.stdout).unwrap(), &["@blur", "9 loops in 2 files"]);
    }
}

#[test]
fn a_function_need_be_in_one_file_only() {
    let with = |options| chrec(&format!("trips examples/loops.ll - {options}"), FILL);
    assert!(with("-f fill").text().starts_with("<stdin>:\n@fill\n"));
    assert_eq!(with("-f fill -f find --at last=1 --json").records().len(), 2);
    let outcome = with("-f triangel");
    assert_eq!(outcome.status, 2);
    assert_says(&outcome.stderr, &["did you mean `triangle`"]);
}

#[test]
fn a_callee_is_that_of_its_own_file() {
    let caller = FILL.replace("store volatile i32 %square, ptr %p", "call void @step(ptr %p)");
    let with =
        |body| format!("{caller}define internal void @step(ptr %p) {{\n{body}\nret void\n}}");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, with("store i32 0, ptr %p")).unwrap();
    let records = finish(command("deps --json -").arg(file.path()), with("")).records();
    assert!(records[0]["independent"] == true && records[1]["independent"] == false);
}

#[test]
fn threads_serve_one_file_after_another() {
    let [one, three] =
        [1, 3].map(|jobs| chrec(&format!("trips examples/loops.ll - -j{jobs}"), large_module()));
    assert_eq!(one.text(), three.text());
    assert_says(one.text(), &["1205 loops in 2 files"]);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_ends_the_run() {
    let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let outcome = finish(command("trips - examples/loops.ll").stdout(full), FILL);
    assert_eq!((outcome.status, outcome.stderr.matches("error:").count()), (1, 1), "{outcome:?}");
}
