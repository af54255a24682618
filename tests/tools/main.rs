//! Runs the command on what real compilers emit, and asks LLVM about the result. Needs `rustc`, and
//! clang, opt and lli in versions 14, 16, 19 and 22, gdb, CMake, glslangValidator and spirv-opt.

mod debugger;
mod recipes;
mod reports;

use std::io::Write;
use std::process::{Command, Stdio};

const VERSIONS: [u32; 4] = [14, 16, 19, 22];
const PIPELINES: [&str; 3] =
    ["licm,fuse,indvars,lsr", "rotate,licm,version,indvars,lsr", "check-counts"];

const C: (&str, &[u8]) = ("c", include_bytes!("kernels.c"));
const CPP: (&str, &[u8]) = ("c++", include_bytes!("unwinding.cpp"));
const RUST: &[u8] = b"
    pub fn dot(a: &[u32], b: &[u32]) -> u64 {
        (0..a.len()).map(|i| u64::from(a[i]) * u64::from(b[i])).sum()
    }
    pub fn mix(n: u32, scale: u128) -> u128 {
        let (mut sum, mut i) = (0, 0);
        while i < n {
            sum ^= u128::from(i).wrapping_mul(scale);
            i += 1;
        }
        (0..=n).rev().step_by(3).fold(sum, |sum, j| sum.rotate_left(j))
    }";

/// The output of a command that must succeed. It may warn only that no check can stand in a funclet.
fn run(program: &str, args: &str, input: &[u8]) -> String {
    let mut command = Command::new(program);
    command.args(args.split_whitespace());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{program}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    let is_expected = |line: &str| args.contains("check-counts") && line.contains("funclets");
    assert!(
        output.status.success() && complaint.lines().all(is_expected),
        "{program} {args}: {complaint}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn chrec(args: &str, text: &str) -> String {
    run(env!("CARGO_BIN_EXE_chrec"), args, text.as_bytes())
}

fn clang(version: u32, options: &str, (language, source): (&str, &[u8])) -> String {
    run(
        &format!("clang-{version}"),
        &format!("-w -S -emit-llvm -o - {options} -x{language} -"),
        source,
    )
}

/// Analyses the module, and returns its rewrites, which that version of LLVM has verified.
fn rewrites(version: u32, text: &str) -> [String; 3] {
    let records = chrec("trips - --json", text);
    assert!(records.contains(r#""backedge_count":""#), "no loop is counted:\n{records}");
    assert!(chrec("scev -", text).contains(",+,"));
    let rewrites = PIPELINES.map(|passes| chrec(&format!("opt - --passes={passes}"), text));
    for rewrite in &rewrites {
        run(&format!("opt-{version}"), "-passes=verify -disable-output", rewrite.as_bytes());
    }
    assert!(rewrites.iter().any(|rewrite| rewrite != text));
    rewrites
}

#[test]
fn programs_from_every_clang_print_the_same() {
    for version in VERSIONS {
        for options in ["-O0 -g", "-O1", "-O2", "-O3 -g"] {
            for source in [C, CPP] {
                let text = clang(version, options, source);
                let printed = |text: &str| run(&format!("lli-{version}"), "-O0", text.as_bytes());
                let expected = printed(&text);
                for (rewrite, passes) in rewrites(version, &text).iter().zip(PIPELINES) {
                    assert_eq!(printed(rewrite), expected, "clang {version} {options}, {passes}");
                }
            }
        }
    }
}

#[test]
fn other_targets() {
    let wasm = "wasm32 -fwasm-exceptions";
    for target in ["i686-linux-gnu", "aarch64-linux-gnu", wasm, "x86_64-windows-msvc"] {
        for (version, level) in [(14, "-O2"), (22, "-O0"), (22, "-O2 -g")] {
            for source in [C, CPP] {
                rewrites(version, &clang(version, &format!("{level} --target={target}"), source));
            }
        }
    }
}

#[test]
fn rustc_in_debug_and_release() {
    for options in ["-g", "-O", "-O -g"] {
        let args = format!("--crate-type=lib --emit=llvm-ir=- -Clink-dead-code {options} -");
        rewrites(22, &run("rustc", &args, RUST));
    }
}

#[test]
fn the_manuals_way_from_safe_rust_to_a_binary() {
    const MAIN: &str = "
        #[inline(never)]
        fn sum(table: &[u32], bytes: &[u8]) -> u32 {
            bytes.iter().fold(0, |sum, &byte| sum * 3 + table[usize::from(byte)])
        }
        fn main() {
            let table: Vec<u32> = (0..256).collect();
            for length in [256, 200, 100] {
                let input = std::hint::black_box((&table[..length], &[1, 150][..]));
                println!(\"{:?}\", std::panic::catch_unwind(|| sum(input.0, input.1)).ok());
            }
        }";
    let page = include_str!("../../docs/rust.md");
    let script = page.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.rs"), MAIN).unwrap();
    let (place, chrec) = (folder.path().display(), env!("CARGO_BIN_EXE_chrec"));
    let script = format!(
        "cd '{place}'; chrec() {{ '{chrec}' \"$@\" --remarks 2>remarks; }}\n{script}
        ./main 2>/dev/null; grep -c 'sum.*fast copy without 1 range check' remarks"
    );
    assert_eq!(run("bash", "-e", script.as_bytes()), "Some(153)\nSome(153)\nNone\n1\n");
}
