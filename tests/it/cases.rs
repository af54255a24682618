//! Runs each file of `tests/cases` before and after each pass. The original is the oracle.

use std::fs;
use std::path::Path;

use chrec::ir::Heat;
use chrec::ir::interpreter::{Cause, Datum, Interpreter};
use chrec::llvm::{Module, Program};
use chrec::{LoopForest, Pass, Pipeline, Remarks};

/// The interpreter has no floating-point arithmetic, so such cases are only rewritten and read back.
const NOT_INTERPRETED: &str = "float_";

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

/// The name and the text of each file.
fn cases(folder: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.file_stem().unwrap().display().to_string(), fs::read(path).unwrap()))
}

fn after_indvars(text: &[u8]) -> String {
    let after = rewritten(text, &"indvars".parse().unwrap());
    String::from_utf8(after.unwrap_or_else(|| text.to_vec())).unwrap()
}

fn check_folder(folder: &str) {
    let alone = Pass::all().iter().map(|pass| Pipeline::default().then(pass.clone()));
    let lists = [Pipeline::for_llvm(), Pipeline::for_cranelift()];
    let pipelines: Vec<Pipeline> = alone.chain(lists).collect();
    let mut compared = 0;
    for (name, text) in cases(folder) {
        let expected = outcomes(&text);
        let is_interpreted = !name.starts_with(NOT_INTERPRETED);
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
fn loops_with_closed_forms_go() {
    for (name, text) in cases("closed") {
        let func = chrec::llvm::parse_function(&after_indvars(&text)).unwrap();
        assert!(LoopForest::new(&func).is_empty(), "{name}");
    }
}

#[test]
fn checks_that_never_fail_go() {
    check_folder("checks");
    for (name, text) in cases("checks") {
        assert!(!after_indvars(&text).contains("call void @llvm.trap"), "{name}");
    }
}

/// Each file states the most back edges that any input takes.
#[test]
fn bounds_are_true_and_tight() {
    check_folder("bounds");
    for (name, text) in cases("bounds") {
        let text = String::from_utf8(text).unwrap();
        let stated = text.lines().find_map(|line| line.strip_prefix("; worst: "));
        let worst: u128 = stated.unwrap().parse().unwrap();
        let mut func = chrec::llvm::parse_function(&text).unwrap();
        let scev = chrec::analyze(&mut func);
        let bound = scev.constant_max(scev.loops().loops().next().unwrap());
        assert!(bound.is_some_and(|it| (worst..=2 * worst + 2).contains(&it)), "{name}: {bound:?}");
    }
}

#[test]
fn loops_that_invite_miscompiles_keep_their_results() {
    check_folder("traps");
}

#[test]
fn no_pass_rewrites_loops_that_are_to_be_left_alone() {
    for pass in ["fuse", "indvars", "licm", "lsr", "rotate", "version"] {
        let changes = |text: &[u8], heat| {
            let module = Module::parse(text).unwrap();
            let mut func = module.import(module.definition("f").unwrap()).unwrap().0;
            let forest = LoopForest::new(&func);
            forest.loops().for_each(|lp| func.set_heat(forest.header(lp), heat));
            pass.parse::<Pipeline>().unwrap().run(&mut func, &mut Remarks::default())
        };
        let all = ["traps", "checks", "closed"].into_iter().flat_map(cases);
        let changed: Vec<_> = all.filter(|(_, text)| changes(text, Heat::Unknown)).collect();
        assert!(!changed.is_empty(), "{pass}");
        for (name, text) in changed {
            assert!(!changes(&text, Heat::LeftAlone), "{pass}, {name}");
        }
    }
}

/// `STORE; while (*cell < n) { OTHER; *cell += 1; }`, and its count after `prepare`.
fn count_in_memory(before: &str, other: &str) -> Option<String> {
    let text = format!(
        "@cell = global [2 x i8] zeroinitializer
        declare void @call() nounwind willreturn
        define void @f(i8 noundef %n, ptr %p) {{
        entry:
          store i8 3, ptr @cell
          {before}
          br label %loop
        loop:
          %at = load i8, ptr @cell
          %go = icmp ne i8 %at, %n
          br i1 %go, label %body, label %exit
        body:
          {other}
          %next = add i8 %at, 1
          store i8 %next, ptr @cell
          br label %loop
        exit:
          ret void
        }}"
    );
    let mut func = chrec::llvm::parse_function(&text).unwrap();
    let scev = chrec::analyze(&mut func);
    let count = scev.exact_count(scev.loops().loops().next().unwrap());
    count.ok().map(|count| scev.show(count).to_string())
}

#[test]
fn a_counter_in_memory_is_followed_while_nothing_else_writes_it() {
    let beside = "store i8 0, ptr getelementptr (i8, ptr @cell, i64 1)";
    assert_eq!(count_in_memory(beside, beside).unwrap(), "(%n - 3)");
    for clobber in ["call void @call()", "store i8 0, ptr %p", "fence acquire"] {
        assert_eq!(count_in_memory(clobber, "").unwrap(), "(%n - %at.first)");
    }
    for clobber in ["call void @call()\n%again = load i8, ptr @cell", "fence acquire"] {
        assert_eq!(count_in_memory("", clobber), None);
    }
}
