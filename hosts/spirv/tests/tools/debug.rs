//! A debugger sees a variable's value or nothing, and debug information changes no code.

use std::collections::HashMap;

use crate::debugger::{View, views};
use crate::passes::{PASSES, Pass, promote, rewrite};
use crate::programs::{assemble, compile, disassemble, reshape, strip, validate};
use crate::shaders::read;

fn optimize(module: &[u8], environment: &str) -> String {
    let output = chrec::spirv::optimize(module).unwrap();
    validate(&output, environment, "the output");
    disassemble(&output)
}

fn shader(body: &str) -> Vec<u8> {
    let text = format!(
        "#version 450\n#extension GL_GOOGLE_include_directive : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #include \"prelude.glsl\"\nvoid main() {{ {body} }}"
    );
    compile("debug.comp", &text, "vulkan1.2", &["-gV"])
}

/// Checks that the output shows nothing but what the input does, and returns what it shows.
#[track_caller]
fn true_views(input: &str, output: &str) -> Vec<View> {
    let (expected, shown) = (views(input), views(output));
    assert_eq!(expected.len(), shown.len());
    for (expected, shown) in expected.iter().zip(&shown) {
        for (path, value) in shown {
            // The input has nothing to show of a variable that was never assigned to.
            assert_eq!(value, expected.get(path).unwrap_or(value), "{path:?} in {output}");
        }
    }
    shown
}

/// The output, and for each stop of the debugger the names of the variables that it shows.
#[track_caller]
fn visible(body: &str) -> (String, Vec<String>) {
    let module = shader(body);
    let output = optimize(&module, "vulkan1.2");
    let names = |view: &View| {
        let mut names: Vec<&str> = view.keys().map(|path| &path.0[..]).collect();
        names.dedup();
        names.join(" ")
    };
    let stops = true_views(&disassemble(&module), &output).iter().map(names).collect();
    (output, stops)
}

#[test]
fn a_promoted_variable_is_followed_through_its_phis() {
    let (text, stops) = visible(
        "int sum = 1;
        for (int i = 0; i < limit; i++) { if (inputs[i] > i + 3) sum *= 3; barrier(); }
        RESULT(0) = sum;",
    );
    assert!(stops.iter().all(|names| names == "i sum"), "{stops:?}");
    assert!(!text.contains("DebugDeclare") && !text.contains("OpUndef"), "{text}");
    // Each assignment has a record, and so has each phi.
    assert_eq!(text.matches("DebugValue").count(), 4 + text.matches("OpPhi").count());
}

#[test]
fn a_merged_counter_is_told_by_the_one_that_stays() {
    for update in ["j++", "j--"] {
        let (text, stops) = visible(&format!(
            "int j = 20; for (int i = 0; i < 9; i++, {update}) {{ results[j] = 1; barrier(); }}"
        ));
        assert_eq!(text.matches("OpPhi").count(), 1, "{text}");
        assert!(stops.iter().all(|names| names == "i j"), "{stops:?}\n{text}");
    }
}

#[test]
fn a_counter_that_would_take_a_product_is_ended() {
    let (text, stops) =
        visible("int j = 20; for (int i = 0; i < 9; i++, j += 3) { results[j] = 1; barrier(); }");
    assert_eq!(text.matches("OpPhi").count(), 1, "{text}");
    assert!(stops.iter().all(|names| names == "i" || names == "j"), "{stops:?}\n{text}");
}

#[test]
fn a_widened_counter_is_the_low_bits_of_the_wide_one() {
    let module = shader("for (int16_t i = 0s; i < int16_t(limit); i++) results[int(i)] = int(i);");
    let text = optimize(&module, "vulkan1.2");
    assert!(text.contains("OpPhi %int") && !text.contains("OpPhi %short"), "{text}");
    assert!(text.contains("DebugOperation %uint_4 %uint_0 %uint_16"), "{text}");
}

#[test]
fn a_deleted_loop_ends_its_variables_until_they_are_read() {
    let (text, stops) = visible(
        "int kept = 4, sum = 0; for (int i = 0; i < limit; i++) sum += 3;
        RESULT(0) = sum + kept;",
    );
    assert!(!text.contains("OpPhi"), "{text}");
    assert_eq!(stops, ["kept sum"], "{text}");
}

#[test]
fn a_variable_ends_where_its_values_meet_without_a_phi() {
    for (after, expected) in [("", "i"), ("RESULT(2) = x;", "i x")] {
        let (text, stops) = visible(&format!(
            "for (int i = 0; i < limit; i++) results[i] = limit * limit;
            int x = 1; RESULT(0) = x; if (limit > 3) {{ x = 2; RESULT(1) = x; }} {after}"
        ));
        assert_eq!(stops, [expected], "{text}");
    }
}

#[test]
fn an_element_that_is_kept_in_a_register_is_followed() {
    for (index, inside) in [("1", "cells i k"), ("k", "i k")] {
        let (text, stops) = visible(&format!(
            "int cells[4] = int[](1, 2, 3, 4), i = 0, k = limit & 3;
            do {{ cells[{index}] = inputs[i] + i; barrier(); }} while (++i < limit);
            cells[limit & 1] = 9; cells[k] = 8; barrier(); RESULT(0) = cells[count & 3];"
        ));
        let (_, rest) = text.split_once("OpLoopMerge").unwrap();
        assert!(rest.find("OpStore") > rest.find("OpBranchConditional"), "{text}");
        assert_eq!(stops, [&[inside; 7][..], &["cells i k"; 2]].concat());
    }
}

#[test]
fn the_inputs_own_values_are_kept() {
    let body = "int j = 20; for (int i = 0; i < 9; i++, j++) { results[j] = 1; barrier(); }";
    let module = reshape(&shader(body));
    let input = disassemble(&module);
    assert!(input.contains("DebugValue") && !input.contains("DebugDeclare"), "{input}");
    let output = optimize(&module, "vulkan1.2");
    assert_eq!(output.matches("OpPhi").count(), 1, "{output}");
    assert_eq!(true_views(&input, &output), views(&input));
}

#[test]
fn the_line_of_a_promoted_store_remains() {
    let module = shader("int x = 1;\nx = 2;\nRESULT(0) = x;");
    let lines = |module: &[u8]| disassemble(module).matches("DebugLine").count();
    assert_eq!(lines(&rewrite(&module, &[promote]).unwrap()), lines(&module));
}

#[test]
fn the_opencl_set_has_literals_in_its_operations() {
    let module = assemble(&read("described.spvasm"), "opencl1.2");
    let text = optimize(&module, "opencl1.2");
    assert_eq!(text.matches("OpPhi").count(), 1, "{text}");
    assert!(text.contains("DebugOperation PlusUconst") || text.contains("DebugOperation Constu"));
}

/// The instructions of the functions that a driver runs, with ids numbered as they appear.
fn executable(module: &[u8]) -> Vec<String> {
    let text = disassemble(module);
    let constants: HashMap<&str, &str> = (text.lines())
        .filter_map(|line| line.trim().split_once(" = "))
        .filter(|(_, definition)| definition.starts_with("OpConstant "))
        .collect();
    let mut numbers = HashMap::new();
    let mut rename = |word: &str| match constants.get(word) {
        Some(constant) => format!("({constant})"),
        None if word.starts_with('%') => {
            let next = numbers.len();
            format!("%{}", numbers.entry(word.to_owned()).or_insert(next))
        }
        None => word.to_owned(),
    };
    let lines = text.lines().skip_while(|line| !line.contains("OpFunction "));
    let lines =
        lines.filter(|line| ![" Debug", "OpLine", "OpNoLine"].iter().any(|it| line.contains(it)));
    lines
        .map(|line| line.split_whitespace().map(&mut rename).collect::<Vec<_>>().join(" "))
        .collect()
}

/// Every pass makes the same code of a shader with debug information and without.
pub(crate) fn check_same_code(name: &str, text: &str) {
    let code = |module: &[u8], passes: &[Pass]| executable(&rewrite(module, passes).unwrap());
    let plain = compile(name, text, "vulkan1.2", &[]);
    let described = ["-g", "-gV", "-gVS"].map(|option| {
        let module = compile(name, text, "vulkan1.2", &[option]);
        // Later releases of glslang declare variables in another order for the sake of a debugger.
        let is_alike = executable(&module) == executable(&plain);
        (option, (!is_alike).then(|| strip(&module)), module)
    });
    for (case, passes) in
        PASSES.iter().filter(|row| ["licm", "indvars", "lsr", "the default"].contains(&row.0))
    {
        let expected = code(&plain, passes);
        for (option, stripped, module) in &described {
            let expected = stripped.as_ref().map_or(expected.clone(), |it| code(it, passes));
            assert_eq!(code(module, passes), expected, "{name} {option} after {case}");
        }
    }
}

/// No pass makes a debugger show a wrong value.
pub(crate) fn check_views(name: &str, text: &str) {
    let module = compile(name, text, "vulkan1.2", &["-gV"]);
    let input = disassemble(&module);
    for (case, passes) in PASSES {
        let output = rewrite(&module, passes).unwrap();
        validate(&output, "vulkan1.2", case);
        true_views(&input, &disassemble(&output));
    }
}
