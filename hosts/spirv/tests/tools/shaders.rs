//! Each shader, compiled in several ways, stays valid and computes the same after each pass.
//!
//! The expected results are those of the module that was read. Every loop ends long before the
//! 65,535 iterations at which lavapipe would stop it.

use chrec_spirv::Module;

use crate::debug::check_same_code;
use crate::passes::{PASSES, rewrite};
use crate::programs::{assemble, compile, disassemble, reshape, shader_directory, validate};
use crate::vulkan;

pub(crate) fn read(name: &str) -> String {
    std::fs::read_to_string(shader_directory().join(name)).unwrap()
}

/// Runs 64 invocations on numbers between -1000 and 1000, of which the first is 20.
pub(crate) fn results(module: &[u8]) -> Vec<u32> {
    let number = |i: u32| (i.wrapping_mul(0x9e37_79b9) >> 8) as i32 % 2001 - 1000;
    let inputs: Vec<u32> = (0..512).map(|i| if i == 0 { 20 } else { number(i) as u32 }).collect();
    vulkan::run(module, &inputs, 4)[..64 * 16].to_vec()
}

pub(crate) fn check(case: &str, module: &[u8], environment: &str, runs: bool) {
    validate(module, environment, case);
    assert_eq!(Module::parse(module).unwrap().writer().finish(), module);
    let expected = runs.then(|| results(module));
    assert!(
        expected.as_ref().is_none_or(|words| words.iter().any(|&word| word != 0)),
        "{case} does nothing"
    );
    let mut seen = Vec::new();
    for (name, passes) in PASSES {
        let case = format!("{case} after {name}");
        let output = rewrite(module, passes).unwrap_or_else(|why| panic!("{case}: {why}"));
        if !seen.contains(&output) {
            validate(&output, environment, &case);
            if let Some(expected) = &expected {
                let mut pairs = results(&output).into_iter().zip(expected).enumerate();
                let wrong = pairs.find(|(_, (word, expected))| word != *expected);
                assert_eq!(wrong, None, "{case}\n{}", disassemble(&output));
            }
            seen.push(output);
        }
    }
}

fn check_glsl(name: &str) {
    let (text, runs) = (read(name), name.ends_with(".comp"));
    let plain = compile(name, &text, "vulkan1.1", &[]);
    check(name, &plain, "vulkan1.1", runs);
    check(&format!("{name} in SSA form"), &reshape(&plain), "vulkan1.1", runs);
    check(&format!("{name} -g"), &compile(name, &text, "vulkan1.3", &["-g"]), "vulkan1.3", false);
    // For buffer references and arrays of specialised length, glslang 12 makes invalid debug types.
    if !["references.vert", "specialised.comp"].contains(&name) {
        check(
            &format!("{name} -gVS"),
            &compile(name, &text, "vulkan1.2", &["-gVS"]),
            "vulkan1.2",
            runs,
        );
        check_same_code(name, &text);
    }
}

macro_rules! shaders {
    ($($name:ident . $stage:ident),*) => {$(
        #[test]
        fn $name() {
            check_glsl(concat!(stringify!($name), ".", stringify!($stage)));
        }
    )*};
}

shaders!(
    barriers.comp,
    breaks.comp,
    calls.comp,
    composites.comp,
    constants.comp,
    derivatives.frag,
    exits.comp,
    integers.comp,
    nests.comp,
    references.vert,
    specialised.comp,
    subgroups.comp,
    switches.comp,
    widths.comp
);

#[test]
fn shapes_that_glslang_never_makes() {
    check("shapes", &assemble(&read("shapes.spvasm"), "vulkan1.1"), "vulkan1.1", true);
}

#[test]
fn an_opencl_kernel() {
    check("kernel", &assemble(&read("kernel.spvasm"), "opencl1.2"), "opencl1.2", false);
}

#[test]
fn the_harness_binds_what_the_prelude_declares() {
    let text = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"prelude.glsl\"
        void main() { RESULT(0) = SPECIAL; RESULT(1) = count; RESULT(2) = table[0].x; RESULT(3) = limit; }";
    let last = &results(&compile("bindings.comp", text, "vulkan1.1", &[]))[63 * 16..];
    assert_eq!(last[..5], [vulkan::SPECIAL, 20, 20, 6, 0]);
}
