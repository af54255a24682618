//! The time that the engine takes for each loop, without reading or writing.
//!
//! ```sh
//! cargo bench --bench engine
//! CHREC_BENCH_INPUT=program.ll cargo bench --bench engine
//! ```

use std::hint::black_box;

use chrec::llvm::Module;
use chrec::{Expander, Function, LoopForest, Pipeline, Remarks, ScalarEvolution};
use criterion::{BatchSize, Criterion, Throughput};

/// The functions of the input that have loops, with their stack slots promoted.
fn functions() -> Vec<Function> {
    let text = match std::env::var_os("CHREC_BENCH_INPUT") {
        Some(path) => std::fs::read(path).expect("the input can be read"),
        None => include_bytes!("../examples/loops.ll").to_vec(),
    };
    let module = Module::parse(&text).expect("the input is LLVM IR");
    let with_cycles = module.definitions().iter().filter(|definition| definition.may_have_cycle());
    let mut functions: Vec<_> = with_cycles
        .map(|definition| module.import(definition).expect("the function is valid").0)
        .collect();
    functions.iter_mut().for_each(|func| drop(chrec::analyze(func)));
    functions
}

fn count_loops(func: &Function) {
    let scev = ScalarEvolution::new(func);
    scev.loops().loops().for_each(|lp| _ = black_box(scev.count(lp)));
}

fn expand_counts(func: &mut Function) {
    let mut expander = Expander::new(func);
    for lp in expander.loops().loops() {
        let point = expander.func().terminator(expander.loops().header(lp));
        if let Ok(count) = expander.scev().count(lp).exact {
            _ = black_box(expander.expand_code_for(count, count.ty(), point));
        }
    }
}

fn main() {
    let functions = functions();
    let loops: usize = functions.iter().map(|func| LoopForest::new(func).len()).sum();
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("engine");
    group.throughput(Throughput::Elements(loops as u64));
    group.bench_function("loop forest", |b| {
        b.iter(|| functions.iter().map(|func| LoopForest::new(func).len()).sum::<usize>())
    });
    group.bench_function("counts", |b| b.iter(|| functions.iter().for_each(count_loops)));

    let mut rewrite = |name: &str, pass: &dyn Fn(&mut Function)| {
        group.bench_function(name, |b| {
            b.iter_batched_ref(
                || functions.clone(),
                |copies| copies.iter_mut().for_each(pass),
                BatchSize::LargeInput,
            )
        });
    };
    rewrite("counts and their expansion", &expand_counts);
    for name in ["licm", "fuse", "indvars", "lsr"] {
        let pipeline: Pipeline = name.parse().expect("the pass exists");
        rewrite(name, &|func| _ = pipeline.run(func, &mut Remarks::default()));
    }
    group.finish();
    criterion.final_summary();
}
