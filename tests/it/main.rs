//! Tests of the `chrec` command, and of the passes taken together.

mod annotations;
mod cases;
mod check_counts;
mod debug;
mod deps;
mod errors;
mod files;
mod hosts;
mod llvm_rules;
mod misuse;
mod names;
mod opt;
mod reports;
mod run;
mod scale;
mod several;
#[cfg(target_os = "linux")]
mod terminal;
mod variables;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

const LOOPS: &str = include_str!("../../examples/loops.ll");

/// A loop with an invariant product, which `licm` moves.
const FILL: &str = "\
define void @fill(ptr %p, i32 %x, i32 %n) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %square = mul i32 %x, %x
  store volatile i32 %square, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
";

/// Without the promise that they end, `@clear` has only a predicated count.
fn loops_that_may_not_end() -> String {
    LOOPS.replace("llvm.loop.mustprogress", "llvm.loop.unroll.disable")
}

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: Vec<u8>,
    stderr: String,
}

/// The command with these arguments, which have spaces between them, and its streams piped.
fn command(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chrec"));
    command.args(args.split(' '));
    command.env_remove("CLICOLOR_FORCE").env_remove("CLICOLOR").env_remove("CI");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn finish(command: &mut Command, stdin: impl AsRef<[u8]>) -> Outcome {
    let mut child = command.spawn().unwrap();
    // The command may refuse its arguments without reading.
    child.stdin.take().unwrap().write_all(stdin.as_ref()).ok();
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    Outcome { status: output.status.code().unwrap(), stdout: output.stdout, stderr }
}

fn chrec(args: &str, stdin: impl AsRef<[u8]>) -> Outcome {
    finish(&mut command(args), stdin)
}

impl Outcome {
    #[track_caller]
    fn text(&self) -> &str {
        assert_eq!(self.status, 0, "{}", self.stderr);
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    fn records(&self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_fails(&self, status: i32, phrases: &[&str]) {
        assert_eq!((self.status, self.stdout.len()), (status, 0), "{}", self.stderr);
        assert_says(&self.stderr, phrases);
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}

/// Copies of [`FILL`], enough for the module to be read lazily and by several threads.
fn large_module() -> String {
    (0..1200).map(|number| FILL.replace("@fill", &format!("@fill{number}"))).collect()
}
