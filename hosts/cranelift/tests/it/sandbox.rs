//! What confines an access still does after the passes, whichever branches are mispredicted.

use std::cell::Cell;
use std::ops::Range;

use chrec::{Pipeline, Remarks};
use chrec_testing::config;
use cranelift_codegen::ir as clif;
use proptest::prelude::*;

use crate::machine::{run, speculate};
use crate::nests::{INPUTS, Sandbox, nests_in};
use crate::{isa, parse, rewritten, rewritten_unsealed};

fn pipeline() -> Pipeline {
    Pipeline::for_cranelift().with_target(chrec::cranelift::target(&*isa()))
}

fn optimized(before: &clif::Function) -> clif::Function {
    rewritten(before, |func| pipeline().run(func, &mut Remarks::default()))
}

fn optimized_unsealed(before: &clif::Function) -> clif::Function {
    rewritten_unsealed(before, |func| pipeline().run(func, &mut Remarks::default()))
}

/// An address that is neither null nor allowed, on some path.
fn stray(func: &clif::Function, input: &[i128], allowed: &Range<u64>) -> Option<u64> {
    unconfined(func, input, |address| address == 0 || allowed.contains(&address))
}

pub(crate) fn unconfined(
    func: &clif::Function,
    input: &[i128],
    is_confined: impl Fn(u64) -> bool,
) -> Option<u64> {
    let paths = (0..24u64).flat_map(|seed| {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        speculate(func, input, 400, move || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33).is_multiple_of(2 + seed % 4)
        })
    });
    paths.into_iter().find(|&address| !is_confined(address))
}

fn check(sandbox: Sandbox) {
    let caught = Cell::new(0);
    proptest!(config(60), |(source in nests_in(Some(sandbox)))| {
        let before = parse(&source.0);
        let (after, unsealed) = (optimized(&before), optimized_unsealed(&before));
        let mut strays_unsealed = false;
        for input @ [base, _, _, len] in INPUTS {
            let size = match sandbox {
                Sandbox::GuardPages => 1 << 32,
                Sandbox::SpectreGuards => len as u64,
            };
            let allowed = base as u64..base as u64 + size;
            prop_assert_eq!(stray(&before, &input, &allowed), None);
            prop_assert_eq!(stray(&after, &input, &allowed), None, "on {:?}:\n{}", input, after);
            strays_unsealed = strays_unsealed || stray(&unsealed, &input, &allowed).is_some();
            // The interpreter has no guard pages to trap on.
            let is_small = speculate(&before, &input, 2_000, || false).iter().all(|&it| it < 2_000);
            if let Some(expected) = is_small.then(|| run(&before, &input, 2_000)).flatten() {
                let found = run(&after, &input, 40_000).map(|run| run.outcome);
                prop_assert!(found == Some(expected.outcome), "on {:?}:\n{}", input, after);
            }
        }
        caught.set(caught.get() + usize::from(strays_unsealed));
    });
    assert!(caught.get() > 0, "the passes would have kept the sandbox anyway");
}

#[test]
fn an_index_stays_narrow() {
    check(Sandbox::GuardPages);
}

#[test]
fn a_guard_keeps_its_whole_condition() {
    check(Sandbox::SpectreGuards);
}

/// Walks the `v1` bytes at `v0`. The body has `v10`, which is below `v1`, and defines the address `v20`.
fn walk(body: &str) -> clif::Function {
    parse(&format!(
        "function %f(i64, i64) -> i64 {{
            ss0 = explicit_slot 8
        block0(v0: i64, v1: i64):
            v2 = iconst.i64 0
            v3 = iconst.i64 1
            v4 = stack_addr.i64 ss0
            jump block1(v2, v2)
        block1(v10: i64, v11: i64):
            v12 = icmp ult v10, v1
            brif v12, block2, block3
        block2:
            {body}
            v21 = uload8.i64 v20
            v22 = iadd v11, v21
            v23 = iadd v10, v3
            jump block1(v23, v22)
        block3:
            return v11
        }}"
    ))
}

#[test]
fn a_condition_is_followed_through_a_stack_slot() {
    let func = walk(
        "v13 = icmp.i64 uge v10, v1\nstore notrap v13, v4\nv14 = load.i8 notrap v4
         v15 = iadd.i64 v0, v10\nv20 = select_spectre_guard v14, v2, v15",
    );
    let indvars =
        |func: &mut _| "indvars".parse::<Pipeline>().unwrap().run(func, &mut Remarks::default());
    assert_eq!(stray(&rewritten(&func, indvars), &[64, 3], &(64..67)), None);
    assert!(stray(&rewritten_unsealed(&func, indvars), &[64, 3], &(64..67)).is_some());
}

#[test]
fn every_step_that_narrows_an_index_stays() {
    for index in [
        "v16 = band.i64 v10, v15",
        "v16 = umin.i64 v15, v10",
        "v16 = urem.i64 v10, v13",
        "v17 = isub.i64 v13, v3\nv16 = band.i64 v17, v10",
        "v17 = ireduce.i32 v10\nv18 = iconst.i32 3\nv19 = band v17, v18\nv16 = uextend.i64 v19",
        "v17 = band.i64 v10, v15\nv18 = iconst.i64 -2\nv16 = band v17, v18",
    ] {
        let func = walk(&format!(
            "v13 = iconst.i64 4\nv14 = icmp.i64 ult v10, v13\ntrapz v14, user1
             v15 = iconst.i64 3\n{index}\nv20 = iadd.i64 v0, v16"
        ));
        assert_eq!(stray(&optimized(&func), &[64, 9], &(64..68)), None, "{index}");
    }
}

/// `licm` would load `v6` before the loop under a copy of its branch, and leave 0 for the other way.
#[test]
fn a_base_stays_under_its_branch() {
    let func = parse(
        "function %f(i64, i32, i32) -> i32 {
        block0(v0: i64, v1: i32, v2: i32):
            jump block1(v2, v2)
        block1(v4: i32, v5: i32):
            brif v1, block2, block3(v5)
        block2:
            v6 = load.i64 notrap aligned v0
            v7 = uextend.i64 v4
            v8 = iadd v6, v7
            v9 = load.i32 v8
            jump block3(v9)
        block3(v11: i32):
            v12 = isub v4, v1
            brif v12, block1(v12, v11), block4
        block4:
            return v11
        }",
    );
    assert!(!hoists(&func));
}

/// The base alone would become a select, and a wrong guess would pair it with the other bound.
#[test]
fn a_base_and_its_bound_come_along_one_edge() {
    let func = walk(
        "brif.i64 v1, block4, block5(v4, v3)
         block4:\nv13 = load.i64 notrap v0\njump block5(v0, v13)
         block5(v14: i64, v15: i64):\nv16 = icmp.i64 uge v10, v15\nv17 = iadd.i64 v14, v10
         v20 = select_spectre_guard v16, v2, v17",
    );
    assert!(!hoists(&func));
}

/// Whether `licm` leaves a select or a branch that the function did not have.
fn hoists(func: &clif::Function) -> bool {
    let licm =
        |func: &mut _| "licm".parse::<Pipeline>().unwrap().run(func, &mut Remarks::default());
    let choices = |func: &clif::Function| {
        ["select ", "select.", "brif"].map(|it| func.to_string().matches(it).count())
    };
    assert_ne!(choices(&rewritten_unsealed(func, licm)), choices(func), "nothing is at stake");
    choices(&rewritten(func, licm)) != choices(func)
}

#[test]
fn a_load_that_a_select_made_safe_loses_can_move() {
    for load in ["load.i64 little", "load.i64 big", "uload8x8", "uload16.i64 big"] {
        let (opcode, order) = load.split_once(' ').unwrap_or((load, ""));
        let flags = format!("{opcode} notrap readonly can_move {order}");
        let func = walk(&format!(
            "v13 = select.i64 v12, v0, v1\nv14 = {flags} v13\nv15 = {flags} v0\nv20 = iadd.i64 v0, v10"
        ));
        let written = rewritten(&func, |_| ()).to_string();
        assert_eq!(written.matches("can_move").count(), 1, "{written}");
    }
}

/// After the loop `v12` equals `v1`, unless the exit was mispredicted.
#[test]
fn a_bound_is_kept_though_it_is_the_index_of_another_guard() {
    let func = parse(
        "function %f(i64, i32, i64) -> i32 {
        block0(v0: i64, v1: i32, v2: i64):
            v3 = iconst.i32 0\n v4 = iconst.i32 1\n v5 = iconst.i64 0
            jump block1(v3)
        block1(v10: i32):
            v12 = iadd v10, v4\n v13 = icmp ne v12, v1
            brif v13, block1(v12), block2
        block2:
            v14 = uextend.i64 v12\n v15 = icmp uge v14, v2\n v16 = iadd.i64 v0, v14
            v17 = select_spectre_guard v15, v5, v16\n v18 = uload8.i32 v17
            v19 = uextend.i64 v18\n v20 = uextend.i64 v12\n v21 = icmp uge v19, v20\n v22 = iadd.i64 v0, v19
            v23 = select_spectre_guard v21, v5, v22\n v24 = uload8.i32 v23
            return v24
        }",
    );
    let bound_is_limit = |func: clif::Function| {
        let dfg = &func.dfg;
        let insts = func.layout.blocks().flat_map(|block| func.layout.block_insts(block));
        let guard =
            insts.filter(|&it| dfg.insts[it].opcode() == clif::Opcode::SelectSpectreGuard).last();
        let operand = |inst, index: usize| dfg.resolve_aliases(dfg.inst_args(inst)[index]);
        let source = |inst, index| dfg.value_def(operand(inst, index)).unwrap_inst();
        operand(source(source(guard.unwrap(), 0), 1), 0) == clif::Value::from_u32(1)
    };
    for passes in ["fit", "indvars"] {
        let pipeline =
            passes.parse::<Pipeline>().unwrap().with_target(chrec::cranelift::target(&*isa()));
        let run = |func: &mut _| pipeline.run(func, &mut Remarks::default());
        assert!(
            bound_is_limit(rewritten_unsealed(&func, run))
                && !bound_is_limit(rewritten(&func, run))
        );
    }
}
