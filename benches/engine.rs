//! The time that the engine takes for each loop, without reading or writing.
//!
//! ```sh
//! cargo bench --bench engine
//! CHREC_BENCH_INPUT=program.ll cargo bench --bench engine
//! ```

use std::hint::black_box;

use chrec::ir::{Inst, Opcode, Value};
use chrec::llvm::Module;
use chrec::scev::{Effort, Error};
use chrec::{Expander, Function, Loop, LoopForest, Pipeline, Remarks, ScalarEvolution};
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

type Question = fn(&ScalarEvolution<'_>, Loop);

/// A question for each layer of the analysis. Each includes the loop forest, and the layers below.
const LAYERS: [(&str, Question); 10] = [
    ("algebra", |scev, lp| {
        each_phi(scev, lp, |phi| scev.mul(scev.add_constant(scev.leaf(phi)?, 1)?, scev.leaf(phi)?))
    }),
    ("translation", |scev, lp| each_test(scev, lp, |test, _| scev.local_value(test))),
    ("guards", |scev, lp| {
        each_test(scev, lp, |test, branch| scev.decide(test, Effort::Glance.at(branch)))
    }),
    ("ranges", |scev, lp| {
        let point = scev.func().terminator(scev.loops().header(lp));
        each_phi(scev, lp, |phi| scev.value_range(phi, Effort::Quick.at(point)));
    }),
    ("prover", |scev, lp| each_test(scev, lp, |test, branch| scev.decide(test, branch))),
    ("recurrences", |scev, lp| each_phi(scev, lp, |phi| scev.classify(phi))),
    ("exact counts", |scev, lp| _ = black_box(scev.exact_count(lp))),
    ("counts", |scev, lp| _ = black_box(scev.count(lp))),
    ("exit values", |scev, lp| each_phi(scev, lp, |phi| scev.last_value(phi, lp))),
    ("evolution", |scev, lp| each_phi(scev, lp, |phi| scev.closed_form(phi))),
];

fn each_phi<T>(scev: &ScalarEvolution<'_>, lp: Loop, ask: impl Fn(Value) -> Result<T, Error>) {
    scev.func().phis(scev.loops().header(lp)).for_each(|phi| _ = black_box(ask(phi)));
}

/// Asks about the condition of each branch that leaves the loop.
fn each_test<T>(scev: &ScalarEvolution<'_>, lp: Loop, ask: impl Fn(Value, Inst) -> T) {
    let func = scev.func();
    for branch in scev.loops().exiting_blocks(lp).map(|block| func.terminator(block)) {
        if let (Opcode::Branch, &[test]) = (func.opcode(branch), func.operands(branch)) {
            black_box(ask(test, branch));
        }
    }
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
    for (name, ask) in LAYERS {
        let analyse = |func: &Function| {
            let scev = ScalarEvolution::new(func);
            scev.loops().loops().for_each(|lp| ask(&scev, lp));
        };
        group.bench_function(name, |b| b.iter(|| functions.iter().for_each(analyse)));
    }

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
