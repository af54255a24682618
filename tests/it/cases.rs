//! Runs each file of `tests/cases` before and after each pass. The original is the oracle.

use std::fs;
use std::path::Path;

use chrec::ir::interpreter::{Cause, Datum, Interpreter};
use chrec::llvm::{Module, Program};
use chrec::{Pass, Pipeline, Remarks};

/// The interpreter has no floating-point arithmetic, so this case is only rewritten and read back.
const NOT_INTERPRETED: &str = "float_counter_rounds.ll";

fn inputs() -> impl Iterator<Item = [u8; 3]> {
    const EDGES: [u8; 5] = [0, 1, 127, 128, 255];
    let edges = (0..125).map(|n| [EDGES[n / 25], EDGES[n / 5 % 5], EDGES[n % 5]]);
    let scattered = (1..40u32).map(|n| n.wrapping_mul(2_654_435_761).to_be_bytes());
    edges.chain(scattered.map(|[a, b, c, _]| [a, b, c]))
}

/// What `i64 @f(i8, i8, i8)` does on each input.
fn outcomes(text: &[u8]) -> Vec<Result<Vec<Datum>, Cause>> {
    let module = Module::parse(text).unwrap();
    let program = Program::new(&module);
    let (func, mut interpreter) =
        (program.function("f").unwrap().unwrap(), Interpreter::new(&program));
    let run = |input: [u8; 3]| {
        interpreter.memory_mut().reset();
        interpreter.run(func, &input.map(|n| Datum::int(8, n.into()))).map_err(|stop| stop.cause)
    };
    inputs().map(run).collect()
}

fn rewritten(text: &[u8], pipeline: &Pipeline) -> Option<Vec<u8>> {
    let module = Module::parse(text).unwrap();
    let (mut func, source) = module.import(module.definition("f").unwrap()).unwrap();
    pipeline.run(&mut func, &mut Remarks::default()).then(|| {
        let mut output = Vec::new();
        module.write(&[source.rewrite(&func).unwrap()], &mut output).unwrap();
        output
    })
}

fn is_defined(outcome: &Result<Vec<Datum>, Cause>) -> bool {
    matches!(outcome, Ok(_) | Err(Cause::Exit(_)))
}

fn check_folder(folder: &str) {
    let alone = Pass::all().iter().map(|pass| Pipeline::default().then(pass.clone()));
    let lists = [Pipeline::for_llvm(), Pipeline::for_cranelift()];
    let pipelines: Vec<Pipeline> = alone.chain(lists).collect();
    let mut compared = 0;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let (text, name) = (fs::read(&path).unwrap(), path.display());
        let expected = outcomes(&text);
        let is_interpreted = !path.ends_with(NOT_INTERPRETED);
        assert_eq!(expected.iter().all(is_defined), is_interpreted, "{name}");
        for pipeline in &pipelines {
            let Some(after) = rewritten(&text, pipeline) else { continue };
            for ((input, got), wanted) in inputs().zip(outcomes(&after)).zip(&expected) {
                assert!(
                    !is_interpreted || got == *wanted,
                    "{name}, {pipeline}, {input:?}: {got:?}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 0);
}

#[test]
fn loops_with_closed_forms_keep_their_results() {
    check_folder("closed");
}

#[test]
fn loops_that_invite_miscompiles_keep_their_results() {
    check_folder("traps");
}
