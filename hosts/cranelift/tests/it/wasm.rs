//! Unrolled loops as Wasmtime hands them over: what their accesses share, and what Cranelift makes of them.

use std::cell::Cell;
use std::fmt::Write;

use chrec::cranelift::Optimizer;
use chrec::{Budget, Remarks};
use chrec_testing::config;
use cranelift_codegen::ir::{self as clif, Opcode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::machine::{run, speculate};
use crate::sandbox::unconfined;
use crate::{isa, parse, verified};

const BASE: u64 = 1 << 40;

/// `for (i = 0; i != (n & mask); i += 2) { heap[p + scale * i + c]; ... }`
#[derive(Clone, Debug)]
struct Unrolled {
    /// The predicate of the Spectre guards, if there are any.
    guard: Option<&'static str>,
    scale: i32,
    /// Whether it is from `q` and not `p`, what its index gains, and its offset.
    accesses: Vec<(bool, i32, u32)>,
}

fn unrolled() -> impl Strategy<Value = Unrolled> {
    let access = (any::<bool>(), -4..12, select(&[0, 0, 0, 8][..]));
    let guard = select(&[None, None, Some("uge"), Some("ugt")][..]);
    (guard, select(&[1, 4, -1, 3][..]), vec(access, 2..8))
        .prop_map(|(guard, scale, accesses)| Unrolled { guard, scale, accesses })
}

impl Unrolled {
    /// A function of `base, bound, p, q, n`, which returns the last counter.
    fn function(&self) -> clif::Function {
        let mut text = format!(
            "function %f(i64, i64, i32, i32, i32) -> i32 {{
            block0(v0: i64, v1: i64, v2: i32, v3: i32, v4: i32):
                v5 = iconst.i32 0\n v6 = iconst.i32 0x7fff_fffe\n v7 = band v4, v6
                v8 = iconst.i32 {}\n v9 = iconst.i32 2\n v13 = iconst.i64 0
                brif v7, block1(v5), block2(v5)
            block1(v10: i32):
                v11 = imul v10, v8\n",
            self.scale
        );
        for (n, &(is_second, gain, offset)) in (10..).zip(&self.accesses) {
            let start = 2 + u8::from(is_second);
            _ = writeln!(
                text,
                "v{n}0 = iadd.i32 v{start}, v11\n v{n}1 = iconst.i32 {gain}\n v{n}2 = iadd v{n}0, v{n}1
                v{n}3 = uextend.i64 v{n}2\n v{n}4 = iadd.i64 v0, v{n}3
                v{n}5 = iconst.i64 {offset}"
            );
            _ = match offset {
                0 => writeln!(text, "v{n}6 -> v{n}4"),
                _ => writeln!(text, "v{n}6 = iadd v{n}4, v{n}5"),
            };
            _ = match self.guard {
                None => writeln!(text, "v{n}9 = uload8.i32 v{n}6"),
                Some(fails) => writeln!(
                    text,
                    "v{n}7 = icmp {fails} v{n}3, v1\n v{n}8 = select_spectre_guard v{n}7, v13, v{n}6
                    v{n}9 = uload8.i32 v{n}8"
                ),
            };
        }
        parse(&format!(
            "{text} v12 = iadd v10, v9\n v14 = icmp.i32 ne v7, v12\n brif v14, block1(v12), block2(v12)
            block2(v15: i32):\n return v15\n }}"
        ))
    }
}

/// Runs that stay inside, that end at the bound or start before it, and whose indices wrap.
fn inputs() -> impl Iterator<Item = [i128; 5]> {
    let starts = [200, 0, 2, 870, 950, 995, 0xffff_ffb0, 0xffff_fff8];
    let sizes = [(1000, 40), (1000, 2), (1 << 32, 40), (3, 30)];
    starts.into_iter().flat_map(move |p| sizes.map(|(bound, n)| [BASE.into(), bound, p, 300, n]))
}

/// The function after the default passes, and their remarks.
fn optimized(before: &clif::Function, guard_size: u64) -> (clif::Function, String) {
    let (isa, mut after, mut remarks) = (isa(), before.clone(), Remarks::enabled());
    let optimizer =
        Optimizer::new(&*isa).with_guard_size(guard_size).with_null_guard_size(guard_size);
    optimizer.run_with(&mut after, &[], &mut remarks).unwrap();
    (verified(after), remarks.as_slice().iter().map(|it| format!("{it}\n")).collect())
}

#[test]
fn accesses_keep_their_addresses_and_their_sandbox() {
    let [shared, guards_shared, guards_moved] = [(); 3].map(|()| Cell::new(0));
    proptest!(config(40), |(shape in unrolled(), guard_size in select(&[0u64, 6, 64][..]))| {
        let before = shape.function();
        let (after, remarks) = optimized(&before, guard_size);
        let is_shared = remarks.contains("added a fast copy");
        prop_assert!(guard_size > 0 || !is_shared, "{remarks}");
        let tally = if shape.guard.is_some() { &guards_shared } else { &shared };
        tally.set(tally.get() + usize::from(is_shared));
        guards_moved.set(guards_moved.get() + usize::from(remarks.contains("to the index")));
        for input in inputs() {
            let addresses = |func| speculate(func, &input, 20_000, || false);
            prop_assert_eq!(addresses(&before), addresses(&after), "on {:?}:\n{}", input, after);
            let offset = shape.accesses.iter().map(|it| u64::from(it.2)).max().unwrap();
            let end = match shape.guard {
                None => (1 << 32) + offset.max(guard_size),
                Some(fails) => input[1] as u64 + offset + u64::from(fails == "ugt"),
            };
            let null = if shape.guard.is_some() { guard_size.max(1) } else { 0 };
            let is_confined = |address| address < null || (BASE..BASE + end).contains(&address);
            prop_assert_eq!(unconfined(&after, &input, is_confined), None, "on {:?}:\n{}", input, after);
        }
    });
    let fired = [shared, guards_shared, guards_moved].map(Cell::into_inner);
    assert!(fired.iter().all(|&count| count > 0), "{fired:?}");
}

fn row(length: i32) -> clif::Function {
    Unrolled { guard: None, scale: 4, accesses: (0..length).map(|c| (false, c, 0)).collect() }
        .function()
}

/// How often these run once Cranelift has optimised the function, in 100 trips.
fn executed(func: &clif::Function, opcodes: &[Opcode]) -> usize {
    let mut context = cranelift_codegen::Context::for_function(func.clone());
    context.optimize(&*isa(), &mut Default::default()).unwrap();
    run(&context.func, &[64, 0, 8, 8, 200], 100_000).unwrap().count(opcodes)
}

#[test]
fn a_family_shares_an_index_as_far_as_the_guard_region_reaches() {
    let extensions =
        |guard_size| executed(&optimized(&row(8), guard_size).0, &[Opcode::Uextend]) / 100;
    assert_eq!([0, 6, 8].map(extensions), [8, 3, 1]);
}

#[test]
fn cranelift_computes_a_limit_in_each_trip_unless_it_is_held() {
    assert_eq!(executed(&row(2), &[Opcode::Band]) / 100, 1);
    assert_eq!(executed(&optimized(&row(2), 0).0, &[Opcode::Band]) / 100, 0);
}

/// Copies `v3` bytes, and checks each access by a trap. The heap's base and bound are at `v0`.
const CHECKED_COPY: &str = "function %copy(i64 vmctx, i32, i32, i32) {
    region0 = 1 \"base\"\n region1 = 2 \"bound\"\n region2 = 3 \"heap\"
    block0(v0: i64, v1: i32, v2: i32, v3: i32):
        v4 = iconst.i32 0\n v30 = iconst.i64 512
        store notrap aligned region0 v30, v0\n store notrap aligned region1 v30, v0+8
        jump block1(v4)
    block1(v5: i32):
        v6 = iadd v1, v5\n v7 = uextend.i64 v6
        v8 = load.i64 notrap aligned region1 v0+8
        v9 = icmp uge v7, v8\n trapnz v9, heap_oob
        v10 = load.i64 notrap aligned can_move region0 v0
        v11 = iadd v10, v7\n v12 = uload8.i32 notrap region2 v11
        v13 = iadd v2, v5\n v14 = uextend.i64 v13
        v15 = load.i64 notrap aligned region1 v0+8
        v16 = icmp uge v14, v15\n trapnz v16, heap_oob
        v17 = load.i64 notrap aligned can_move region0 v0
        v18 = iadd v17, v14\n istore8 notrap region2 v12, v18
        v19 = iconst.i32 1\n v20 = iadd v5, v19
        v21 = icmp ne v20, v3\n brif v21, block1(v20), block2
    block2:
        return
    }";

#[test]
fn a_base_and_a_bound_are_loaded_once() {
    let before = parse(CHECKED_COPY);
    let (after, _) = optimized(&before, 0);
    for input in [[8, 0, 200, 100], [8, 0, 450, 100], [8, 500, 0, 100], [8, 0, 9, 1]] {
        let [expected, found] = [&before, &after].map(|func| run(func, &input, 10_000).unwrap());
        assert_eq!(found.outcome, expected.outcome, "{input:?}");
        assert_eq!(found.count(&[Opcode::Load]), 2);
    }
    let inside = run(&after, &[8, 0, 200, 100], 10_000).unwrap();
    assert_eq!(inside.count(&[Opcode::Trapnz, Opcode::Trapz]), 0);
    assert!(after.to_string().contains("store8 notrap region2"), "{after}");
}

#[test]
fn a_bound_that_the_loop_may_change_is_loaded_anew() {
    let before = parse(&CHECKED_COPY.replace("istore8 notrap region2", "istore8 notrap"));
    let loads = |func| run(func, &[8, 0, 200, 100], 10_000).unwrap().count(&[Opcode::Load]);
    assert_eq!(loads(&optimized(&before, 0).0), loads(&before));
}

#[test]
fn a_budget_limits_work_and_growth_unless_a_loop_is_hot() {
    let (isa, before) = (isa(), row(8));
    let remarks = |work, growth, hot: &[clif::Block]| {
        let (mut budget, mut after, mut remarks) =
            (Budget::JIT, before.clone(), Remarks::enabled());
        (budget.work, budget.growth) = (work, growth);
        let optimizer = Optimizer::new(&*isa).with_guard_size(64).with_budget(budget);
        let changed = optimizer.run_with(&mut after, hot, &mut remarks).unwrap();
        assert_eq!(changed, after != before);
        (changed, remarks.as_slice().iter().map(|it| format!("{it}\n")).collect::<String>())
    };
    let says = |(changed, remarks): (bool, String), expected, text| {
        assert!(changed == expected && remarks.contains(text), "{remarks}");
    };
    says(remarks(1000, 100, &[]), true, "%block1: version: added a fast copy");
    says(remarks(1000, 20, &[]), true, "would exceed the budget");
    says(remarks(150, 100, &[]), false, "%block1: budget: left alone: the budget is spent");
    says(remarks(20, 100, &[]), false, "budget: left the function alone");
    says(remarks(0, 0, &[clif::Block::from_u32(1)]), true, "added a fast copy");
}

#[test]
fn a_loop_that_calls_is_left_alone_unless_that_is_a_poll_or_its_end() {
    let is_refused = |arguments: &[&str], after_call: &str| {
        let (signature, arguments) =
            (vec!["i64"; arguments.len()].join(", "), arguments.join(", "));
        let header = format!(
            "block1(v10: i32):\n brif.i64 v1, block3, block4
            block3 cold:\n call fn0({arguments})\n {after_call}\n block4:"
        );
        let text =
            row(4).to_string().replacen("{\n", &format!("{{\nfn0 = %interrupt({signature})\n"), 1);
        optimized(&parse(&text.replace("block1(v10: i32):", &header)), 0).1.contains("budget: left")
    };
    assert!(is_refused(&["v0", "v1"], "jump block4"));
    assert!(!is_refused(&["v0"], "jump block4"));
    assert!(!is_refused(&["v0", "v1"], "trap user1"));
}

/// The second loop's index comes from the first, and both are copied.
#[test]
fn a_family_may_start_from_what_an_earlier_one_has_loaded() {
    let walk = |n: u32, start: &str, next: &str| {
        let load = |c| {
            format!(
                "v{n}{c}1 = iconst.i32 {c}\n v{n}{c}2 = iadd v{n}2, v{n}{c}1\n v{n}{c}3 = uextend.i64 v{n}{c}2
                v{n}{c}4 = iadd.i64 v0, v{n}{c}3\n v{n}{c}5 = uload8.i32 v{n}{c}4\n"
            )
        };
        format!(
            "block{n}(v{n}1: i32):\n v{n}2 = iadd.i32 {start}, v{n}1\n {}
            v{n}3 = iadd v{n}1, v4\n v{n}4 = icmp ult v{n}3, v2\n brif v{n}4, block{n}(v{n}3), {next}\n",
            (0..8).map(load).collect::<String>()
        )
    };
    let before = parse(&format!(
        "function %f(i64, i32, i32) -> i32 {{
        block0(v0: i64, v1: i32, v2: i32):\n v3 = iconst.i32 0\n v4 = iconst.i32 1\n jump block1(v3)
        {}{}block3:\n return v275\n }}",
        walk(1, "v1", "block2(v3)"),
        walk(2, "v175", "block3"),
    ));
    let (after, remarks) = optimized(&before, 64);
    assert_eq!(remarks.matches("added a fast copy").count(), 2, "{remarks}");
    for n in [1, 50] {
        let [expected, found] =
            [&before, &after].map(|it| run(it, &[64, 5, n], 20_000).unwrap().outcome);
        assert_eq!(found, expected);
    }
}

/// Without Cranelift's target, `licm` adds the offset to the base before the loop.
#[test]
fn an_offset_that_has_joined_the_base_still_counts() {
    let shares = |offset| {
        let accesses = (0..8).map(|c| (false, c, offset)).collect();
        let (mut func, isa) = (Unrolled { guard: None, scale: 4, accesses }.function(), isa());
        let optimizer = Optimizer::new(&*isa).with_pipeline("licm,version".parse().unwrap());
        let mut remarks = Remarks::enabled();
        optimizer.with_guard_size(64).run_with(&mut func, &[], &mut remarks).unwrap();
        remarks.as_slice().iter().any(|it| it.message.contains("added a fast copy"))
    };
    assert!(shares(0) && !shares(63));
}

#[test]
fn a_constant_is_held_only_where_it_takes_a_register() {
    let before = parse(
        "function %f(i64, i8, i32) {
        block0(v0: i64, v1: i8, v2: i32):\n jump block1(v1, v2)
        block1(v3: i8, v4: i32):
            v5 = iconst.i8 10\n store v5, v0\n v6 = udiv v3, v5
            v7 = ushr v4, v3\n brif v7, block1(v6, v7), block2
        block2:\n return\n }",
    );
    let (after, remarks) = optimized(&before, 0);
    assert!(remarks.contains("held 1 invariant"), "{remarks}");
    assert!(
        after.to_string().lines().any(|it| it.contains("udiv") && it.ends_with("= 10")),
        "{after}"
    );
}
