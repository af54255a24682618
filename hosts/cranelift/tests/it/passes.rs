//! The passes keep what a Cranelift function does, and remove the work that they should.

use std::cell::Cell;

use chrec::{Pass, Pipeline, Remarks};
use chrec_testing::config;
use cranelift_codegen::ir::{self as clif, Opcode, TrapCode};
use proptest::prelude::*;

use crate::differential::check_pass;
use crate::machine::{Run, run};
use crate::nests::{INPUTS, nests};
use crate::{compile, isa, parse, rewritten, verified};

const FUEL: usize = 5_000;

/// Returns how many of the nests the pipeline changed.
fn check_pipeline(pipeline: Pipeline) -> usize {
    let pipeline = pipeline.with_target(chrec::cranelift::target(&*isa()));
    check_pass(|func| pipeline.run(func, &mut Remarks::default()));
    let changed = Cell::new(0);
    proptest!(config(100), |(source in nests())| {
        let before = parse(&source.0);
        let after = rewritten(&before, |func| {
            changed.set(changed.get() + usize::from(pipeline.run(func, &mut Remarks::default())));
        });
        for input in INPUTS {
            if let Some(expected) = run(&before, &input, FUEL) {
                let found = run(&after, &input, 20 * FUEL).map(|run| run.outcome);
                let (expected, end) = (expected.outcome, found.as_ref().map(|found| &found.end));
                prop_assert!(
                    found.as_ref() == Some(&expected),
                    "on {:?}, {} leaves other memory, or gives {:?} for {:?}:\n{}",
                    input, pipeline, end, expected.end, after
                );
            }
        }
    });
    changed.get()
}

#[test]
fn each_pass_keeps_results_memory_and_traps() {
    for pass in Pass::all() {
        let changed = check_pipeline(Pipeline::default().then(pass.clone()));
        // Few random loops have a neighbour with the same count.
        assert!(changed > 0 || pass.name() == "fuse", "{pass:?} was not tested");
    }
}

#[test]
fn the_default_passes_keep_results_memory_and_traps() {
    assert!(check_pipeline(Pipeline::for_cranelift()) > 50);
}

fn optimized(original: &clif::Function) -> clif::Function {
    let mut func = original.clone();
    chrec::cranelift::optimize(&mut func, &*isa());
    verified(func)
}

/// The runs before and after the default passes, which must end alike.
#[track_caller]
fn runs(text: &str, input: &[i128]) -> [Run; 2] {
    let before = parse(text);
    let runs = [&before, &optimized(&before)].map(|func| run(func, input, 20 * FUEL).unwrap());
    assert_eq!(runs[0].outcome, runs[1].outcome, "on {input:?}\n{text}");
    runs
}

#[test]
fn the_kernels_of_the_benchmark_compute_the_same() {
    let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels");
    for entry in directory.read_dir().unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(compile(&optimized(&parse(&text))) > 0);
        for [n, m] in [[1, 0], [1, 1], [2, 5], [5, 3], [7, 7], [8, 6]] {
            runs(&text, &[0, 256, 512, n, m]);
        }
    }
}

#[test]
fn a_sum_of_the_counter_loses_its_loop() {
    let text = include_str!("../../benches/kernels/sumi.clif");
    let func = optimized(&parse(text));
    assert_eq!(chrec::cranelift::Analysis::new(&func, &*isa()).unwrap().headers().count(), 0);
    let sum = |n| run(&func, &[0, 0, 0, n, 0], 100).unwrap().outcome.end.unwrap()[0];
    assert_eq!([-5, 0, 1, 2000].map(sum), [0, 0, 0, 1_999_000]);
    assert_eq!(sum(i32::MAX.into()), 0x7fff_ffff * 0x7fff_fffe / 2);
}

const AOS: &str = include_str!("../../benches/kernels/aos.clif");

#[test]
fn the_fast_copy_holds_no_bounds_check() {
    // The last access ends 4 bytes before the last struct does.
    let [before, after] = runs(AOS, &[0, 0, 0, 40, 24 * 40 - 4]);
    let checks = [Opcode::Trapz, Opcode::Trapnz];
    assert_eq!((before.count(&checks), after.count(&checks)), (3 * 40, 0));
    // Nor have they become branches: one more iteration takes one more.
    let [_, shorter] = runs(AOS, &[0, 0, 0, 39, 24 * 40 - 4]);
    assert_eq!(after.count(&[Opcode::Brif]), shorter.count(&[Opcode::Brif]) + 1);
}

#[test]
fn the_fallback_traps_at_the_same_access() {
    for bytes in [0, 3, 4, 11, 12, 20, 500, 24 * 40 - 5] {
        let [before, after] = runs(AOS, &[0, 0, 0, 40, bytes]);
        assert_eq!(after.outcome.end, Err(TrapCode::HEAP_OUT_OF_BOUNDS));
        assert_eq!(after.count(&[Opcode::Load]), before.count(&[Opcode::Load]), "{bytes}");
    }
}

#[test]
fn the_fallback_is_cold_and_left_as_it_was() {
    let before = parse(AOS);
    let after = optimized(&before);
    let cold = after.layout.blocks().filter(|&block| after.layout.is_cold(block));
    let opcodes = cold.flat_map(|block| after.layout.block_insts(block));
    let opcodes: Vec<_> = opcodes.map(|inst| after.dfg.insts[inst].opcode()).collect();
    let count = |wanted| opcodes.iter().filter(|&&opcode| opcode == wanted).count();
    assert_eq!([Opcode::Trapnz, Opcode::Load, Opcode::Imul].map(count), [3; 3], "{after}");
}

/// How often a loop of 10 iterations reads the pinned register after `licm`.
fn reads_of_pinned_register(rest: &str) -> usize {
    let before = parse(&format!(
        "function %f(i64) -> i64 {{
        block0(v0: i64):
            set_pinned_reg v0
            v1 = iconst.i64 -1
            jump block1(v0, v0)
        block1(v2: i64, v3: i64):
            v4 = get_pinned_reg.i64
            v5 = bxor v3, v4
            v6 = iadd v2, v1
            {rest}
            brif v6, block1(v6, v5), block2
        block2:
            return v5
        }}"
    ));
    let licm: Pipeline = "licm".parse().unwrap();
    let after = rewritten(&before, |func| licm.run(func, &mut Remarks::default()));
    let [before, after] = [before, after].map(|func| run(&func, &[10], FUEL).unwrap());
    assert_eq!(before.outcome, after.outcome);
    after.count(&[Opcode::GetPinnedReg])
}

#[test]
fn a_read_of_the_pinned_register_leaves_a_loop_that_does_not_write_it() {
    assert_eq!(reads_of_pinned_register("store notrap v5, v2"), 1);
    assert_eq!(reads_of_pinned_register("set_pinned_reg v6"), 10);
    assert_eq!(reads_of_pinned_register("set_pinned_reg v1"), 10);
}

#[test]
fn alias_regions_survive_and_let_a_cell_leave_its_loop() {
    let text = include_str!("../../benches/kernels/counter.clif");
    let [_, after] = runs(text, &[0, 256, 512, 20, 0]);
    assert_eq!((after.count(&[Opcode::Load]), after.count(&[Opcode::Store])), (22, 1));
    let written = optimized(&parse(text)).to_string();
    let mut accesses = written.lines().filter(|line| line.contains("notrap"));
    assert!(accesses.all(|line| line.contains("region")), "{written}");
}

#[test]
fn a_function_without_a_loop_is_untouched() {
    let text = "function %f(i32) -> i32 {
        block0(v0: i32):\n jump block2\n block1:\n return v0\n block2:\n jump block1 }";
    let mut func = parse(text);
    assert!(!chrec::cranelift::optimize(&mut func, &*isa()));
    assert!(!chrec::cranelift::optimize(&mut clif::Function::new(), &*isa()));
    assert_eq!(func, parse(text));
}
