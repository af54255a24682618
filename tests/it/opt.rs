//! `chrec opt`, and where its output goes.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::{FILL, LOOPS, Outcome, assert_says, chrec, command, finish, large_module};

fn in_folder(folder: &Path, args: &str, stdin: &str) -> Outcome {
    finish(command(args).current_dir(folder), stdin)
}

fn is_hoisted(text: &str) -> bool {
    text.find("mul i32").unwrap() < text.find("loop:").unwrap()
}

#[test]
fn the_default_passes_rewrite_and_remark() {
    let outcome = chrec("opt - --remarks", FILL);
    assert!(is_hoisted(outcome.text()));
    assert_says(&outcome.stderr, &["@fill: %loop: licm: "]);
    assert_eq!(chrec("opt -", FILL).stderr, "");
}

#[test]
fn a_function_that_no_pass_changes_keeps_its_text() {
    assert_eq!(chrec("opt - --passes=licm --function popcount", LOOPS).text(), LOOPS);
}

#[test]
fn only_the_named_functions_are_rewritten() {
    let other = FILL.replace("@fill", "@other");
    let outcome = chrec("--function @fill opt -", format!("{FILL}{other}"));
    assert!(is_hoisted(outcome.text()) && outcome.text().contains(&other));
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let text = large_module();
    for args in ["opt - --remarks --passes=licm,check-counts", "trips -", "scev -"] {
        let [one, three] = [1, 3].map(|jobs| chrec(&format!("{args} --jobs={jobs}"), &text));
        assert!(one.text() == three.text() && one.stderr == three.stderr, "{args}");
    }
}

#[test]
fn the_input_may_be_replaced_but_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("f.ll");
    fs::write(&file, FILL).unwrap();
    in_folder(folder.path(), "opt - -o f.ll", "define").assert_fails(1, &[]);
    assert_eq!(fs::read_to_string(&file).unwrap(), FILL);
    assert_eq!(in_folder(folder.path(), "opt f.ll -o f.ll", "").text(), "");
    assert!(is_hoisted(&fs::read_to_string(&file).unwrap()));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    in_folder(folder.path(), "opt f.ll -o no/f.ll", "").assert_fails(1, &["cannot write no/f.ll"]);
}

#[cfg(unix)]
#[test]
fn links_permissions_and_devices_are_kept() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::process::Command;

    let folder = tempfile::tempdir().unwrap();
    let [file, link, pipe] = ["f.ll", "link.ll", "pipe"].map(|name| folder.path().join(name));
    fs::write(&file, FILL).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("f.ll", &link).unwrap();
    in_folder(folder.path(), "opt link.ll -o link.ll", "").text();
    assert!(link.is_symlink() && is_hoisted(&fs::read_to_string(&file).unwrap()));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);

    // A named pipe stands for /dev/null, which a faulty build must not get the chance to replace.
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let _reader = fs::OpenOptions::new().read(true).write(true).open(&pipe).unwrap();
    in_folder(folder.path(), "opt f.ll -o pipe", "").text();
    assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    for args in ["opt -", "trips -", "scev -"] {
        let mut child = command(args).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(LOOPS.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args}: {output:?}");
    }
}

/// Root may write any file and give it to anyone, so it runs the command as another user too.
#[cfg(unix)]
#[test]
fn a_protected_file_is_refused_and_an_owner_kept() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let folder = tempfile::tempdir().unwrap();
    let [file, program] = ["f.ll", "chrec"].map(|name| folder.path().join(name));
    fs::write(&file, FILL).unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o444)).unwrap();
    let is_root = fs::metadata(&file).unwrap().uid() == 0;
    // A copy that this process made could be open for writing in a child of another test.
    let copied =
        std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_chrec")).arg(&program).status();
    assert!(copied.unwrap().success());
    let mut unprivileged = std::process::Command::new(&program);
    unprivileged.args(["opt", "f.ll", "-o", "f.ll"]).current_dir(folder.path());
    if is_root {
        unprivileged.uid(NOBODY);
    }
    let refusal = unprivileged.output().unwrap();
    assert_says(&String::from_utf8_lossy(&refusal.stderr), &["cannot write f.ll", "ermission"]);
    assert_eq!((refusal.status.code(), fs::read_to_string(&file).unwrap()), (Some(1), FILL.into()));

    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    chown(&file, is_root.then_some(NOBODY), is_root.then_some(NOBODY)).unwrap();
    let owner = || fs::metadata(&file).map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    in_folder(folder.path(), "opt f.ll -o f.ll", "").text();
    assert!(owner() == before && is_hoisted(&fs::read_to_string(&file).unwrap()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_does_not_suggest_an_option_that_the_command_lacks() {
    let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let outcome = finish(command("trips -").stdout(full), FILL);
    outcome.assert_fails(1, &["cannot write the output"]);
    assert!(!outcome.stderr.contains("-o"), "{outcome:?}");
}

#[test]
fn a_function_that_opts_out_is_left_alone_unless_all_do() {
    let opted_out = FILL.replace("%n) {", "%n) noinline optnone {");
    assert!(is_hoisted(chrec("opt -", &opted_out).text()));

    let mixed = format!("{opted_out}{}", FILL.replace("@fill", "@other"));
    let outcome = chrec("opt - --remarks", &mixed);
    assert!(outcome.text().strip_prefix(&opted_out).is_some_and(is_hoisted), "{outcome:?}");
    assert_says(&outcome.stderr, &["@fill: %entry: licm: skipped the function", "optnone"]);
    assert_eq!(chrec("trips - --json", &mixed).records()[0]["backedge_count"], "(%n - 1)");
    assert_says(chrec("opt - --passes=check-counts", &mixed).text(), &["fill:loop"]);
}
