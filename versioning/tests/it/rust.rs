//! Slice indexing as rustc compiles it.

use chrec_ir::interpreter::{Cause, Datum, Frame, Interpreter, Observer};
use chrec_ir::{Function, Inst, Opcode, Type};
use chrec_loops::{LoopForest, Remarks};

/// What a run did up to its end or its panic.
#[derive(Debug, Default, PartialEq)]
struct Trace {
    stores: usize,
    /// The line of the call, the index and the length.
    panic: Option<(Option<u32>, Vec<Datum>)>,
}

/// A trace, and how many comparisons it took.
#[derive(Default)]
struct Tracer(Trace, usize);

impl Observer for Tracer {
    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let func = frame.func();
        match func.opcode(inst) {
            Opcode::Store => self.0.stores += 1,
            Opcode::Compare(_) => self.1 += 1,
            Opcode::Call => {
                let arguments = func.operands(inst)[1..3].iter().filter_map(|&v| frame.get(v));
                self.0.panic = Some((func.line(inst), arguments.cloned().collect()));
            }
            _ => {}
        }
    }
}

fn trace(func: &Function, lengths: [u64; 2], n: u64) -> Tracer {
    let module = chrec_llvm::Module::parse(include_bytes!("shift.ll")).unwrap();
    let program = chrec_llvm::Program::new(&module);
    let (mut interpreter, mut arguments) = (Interpreter::new(&program), Vec::new());
    for length in lengths {
        let slice = interpreter.memory_mut().allocate(Type::PTR, 4 * length, 4).unwrap();
        interpreter.memory_mut().store_bytes(slice, &vec![7; 4 * length as usize]).unwrap();
        arguments.extend([slice.into(), Datum::int(64, length.into())]);
    }
    arguments.push(Datum::int(64, n.into()));
    let mut tracer = Tracer::default();
    if let Err(stop) = interpreter.run_observed(func, &arguments, &mut tracer) {
        assert!(tracer.0.panic.is_some() && !matches!(stop.cause, Cause::Undefined(_)), "{stop}");
    }
    tracer
}

fn before_and_after() -> (Function, Function) {
    let before = chrec_llvm::parse_function(include_str!("shift.ll")).unwrap();
    let (mut after, mut remarks) = (before.clone(), Remarks::enabled());
    chrec_versioning::run(&mut after, &mut remarks);
    chrec_ir::verify(&after).unwrap();
    let message = &remarks.as_slice()[0].message;
    assert!(message.starts_with("added a fast copy without 2 range checks"), "{message}");
    (before, after)
}

#[test]
fn the_fast_copy_has_no_bounds_check() {
    let (_, after) = before_and_after();
    let forest = LoopForest::new(&after);
    let mut exits: Vec<usize> = forest.loops().map(|lp| forest.exit_edges(lp).len()).collect();
    exits.sort_unstable();
    assert_eq!(exits, [1, 3]);
    // With slices that are just long enough, only the exit test is left for each further element.
    assert_eq!(trace(&after, [9, 10], 9).1, trace(&after, [8, 9], 8).1 + 1);
}

#[test]
fn the_fallback_panics_in_the_same_iteration() {
    let (before, after) = before_and_after();
    for lengths in (0..5).flat_map(|a| (0..5).map(move |b| [a, b])) {
        for n in [0, 1, 2, 3, 4, 5, u64::MAX] {
            let (old, new) = (trace(&before, lengths, n).0, trace(&after, lengths, n).0);
            let fitting = lengths[0].min(lengths[1].saturating_sub(1));
            assert_eq!((new.stores as u64, new.panic.is_some()), (n.min(fitting), n > fitting));
            assert_eq!(old, new);
        }
    }
}
