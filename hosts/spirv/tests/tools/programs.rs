//! The outside programs: glslangValidator and SPIRV-Tools.

use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) fn shader_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/shaders")
}

/// Runs `program arguments input -o output`, and returns the output or the complaint.
fn run(program: &str, arguments: &[&str], name: &str, input: &[u8]) -> Result<Vec<u8>, String> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), input).unwrap();
    let mut command = Command::new(program);
    command.current_dir(directory.path()).args(arguments).arg(name);
    let writes = program != "spirv-val";
    if writes {
        command.args(["-o", "output"]);
    }
    let result = command.output().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    if !result.status.success() {
        return Err(String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into());
    }
    Ok(if writes { std::fs::read(directory.path().join("output")).unwrap() } else { Vec::new() })
}

/// Compiles GLSL for an environment such as `vulkan1.1`. The name's extension gives the stage.
pub(crate) fn compile(name: &str, text: &str, environment: &str, options: &[&str]) -> Vec<u8> {
    let include = format!("-I{}", shader_directory().display());
    let arguments = [&["-V", "--target-env", environment, &include], options].concat();
    run("glslangValidator", &arguments, name, text.as_bytes())
        .unwrap_or_else(|why| panic!("{why}\n{text}"))
}

pub(crate) fn assemble(text: &str, environment: &str) -> Vec<u8> {
    run("spirv-as", &["--target-env", environment], "in.spvasm", text.as_bytes()).unwrap()
}

/// Another input, in SSA form and with fewer blocks. It is run itself, so it need not be right.
pub(crate) fn reshape(module: &[u8]) -> Vec<u8> {
    let passes = [
        "--eliminate-dead-branches",
        "--merge-return",
        "--inline-entry-points-exhaustive",
        "--eliminate-dead-functions",
        "--ssa-rewrite",
        "--eliminate-dead-code-aggressive",
        "--merge-blocks",
    ];
    run("spirv-opt", &passes, "in.spv", module).unwrap()
}

pub(crate) fn strip(module: &[u8]) -> Vec<u8> {
    run("spirv-opt", &["--strip-nonsemantic", "--strip-debug"], "in.spv", module).unwrap()
}

pub(crate) fn disassemble(module: &[u8]) -> String {
    String::from_utf8(run("spirv-dis", &[], "in.spv", module).unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn validate(module: &[u8], environment: &str, case: &str) {
    if let Err(why) = run("spirv-val", &["--target-env", environment], "in.spv", module) {
        panic!("{case}: {why}\n{}", disassemble(module));
    }
}
