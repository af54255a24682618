//! The files of `tests/cases/llvm`, whose faults runs on plain numbers would not show.

use crate::{FILL, assert_says, chrec};

fn case(name: &str) -> String {
    let folder = env!("CARGO_MANIFEST_DIR");
    std::fs::read_to_string(format!("{folder}/tests/cases/llvm/{name}.ll")).unwrap()
}

#[track_caller]
fn after(passes: &str, text: &str) -> String {
    let outcome = chrec(&format!("opt - --passes={passes}"), text);
    assert_eq!(outcome.stderr, "");
    outcome.text().into()
}

/// The text from a label to the next.
fn block<'t>(text: &'t str, label: &str) -> &'t str {
    let rest = text.split_once(&format!("\n{label}:")).unwrap().1;
    rest.split_once(":\n").map_or(rest, |(block, _)| block)
}

#[test]
fn a_pad_gets_its_operand_from_inside_the_loop() {
    let text = after("lsr", &case("pad_operand"));
    assert!(
        !text.contains("mul i64 %i, %w") && block(&text, "cl2").contains("cleanuppad"),
        "{text}"
    );
}

#[test]
fn twins_with_an_undef_step_merge_only_if_they_use_it_alike() {
    let text = after("lsr", &case("undef_step"));
    assert_eq!(chrec("run - f undef 1", &text).text(), "1\n");
}

#[test]
fn only_plain_pointers_are_read_as_integers() {
    let text = case("moving_pointers");
    assert!(!after("lsr", &text).contains("ptrtoint"));
    assert_ne!(after("lsr", &text.replace(" addrspace(1)", "")), text.replace(" addrspace(1)", ""));
}

#[test]
fn a_call_does_not_sink_into_a_funclet() {
    assert!(block(&after("licm", &case("funclet")), "loop").contains("@pure"));
}

#[test]
fn a_later_escape_counts_beside_a_call_that_returns_twice() {
    let stays = |text: &str| block(&after("licm", text), "loop").contains("load i32, ptr %p");
    let text = case("long_jump");
    let once = text.replace(" returns_twice", "");
    assert!(stays(&text) && stays(&once.replace("@setjmp", "@llvm.eh.sjlj.setjmp")));
    assert!(!stays(&once));
}

#[test]
fn a_reused_intrinsic_loses_a_range_that_the_engine_did_not_see() {
    let text = after("indvars", &case("ranged_intrinsic"));
    assert!(text.contains("icmp ugt i32 %m, 5") && !text.contains("!range"), "{text}");
}

#[test]
fn a_lowered_alignment_is_written_where_the_text_had_none() {
    let text = after("licm", &case("implied_alignment"));
    assert!(block(&text, "exit").contains("ptr %p, align 1"), "{text}");
}

#[test]
fn accesses_are_parallel_only_while_they_keep_their_iterations() {
    let groups = |passes| {
        let text = case("parallel_accesses");
        let output = after(passes, &text);
        assert_ne!(output, text);
        output.matches("!llvm.access.group").count()
    };
    assert_eq!((groups("rotate"), groups("lsr")), (0, 3));
}

#[test]
fn no_phi_carries_a_value_of_a_target_type() {
    assert!(!after("rotate", &case("target_type")).contains("phi target"));
}

#[test]
fn a_module_whose_layout_is_not_known_is_not_rewritten() {
    let text = format!("target triple = \"avr\"\n{FILL}");
    let outcome = chrec("opt -", &text);
    assert_eq!(outcome.text(), text);
    assert_says(&outcome.stderr, &["no data layout"]);
    let text = format!("target datalayout = \"p:16:8\"\n{text}");
    assert_ne!(after("licm", &text), text);
}

#[test]
fn a_closed_form_recovers_from_a_poison_start_where_its_phi_does() {
    let text = after("indvars", &case("reset_of_poison"));
    assert!(!text.contains("phi"), "{text}");
    assert_eq!(chrec("run - f poison 0 0", &text).text(), "7\n");
}

#[test]
fn the_fast_copy_keeps_its_constant_operands() {
    let text = after("version", &case("constant_operand"));
    assert_eq!(text.matches("\"i\"(i64 ptrtoint").count(), 2, "{text}");
}

#[test]
fn no_pass_needs_the_address_of_a_non_integral_pointer() {
    let text = case("non_integral");
    assert!(!after("version,indvars", &text).contains("ptrtoint"));
    assert!(after("version", &text.replace("-ni:2", "")).contains("ptrtoint"));
}

#[test]
fn parallel_exits_get_one_exit_value() {
    let text = after("indvars", &case("parallel_exits"));
    assert!(block(&text, "entry").contains("add i64 %k, 7"), "{text}");
}

#[test]
fn a_store_of_no_bytes_is_no_cell() {
    assert!(block(&after("licm", &case("empty_store")), "l").contains("store"));
}
