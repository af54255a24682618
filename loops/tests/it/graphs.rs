//! Functions with random control flow, irreducible and unreachable parts included.

use chrec_ir::interpreter::{Datum, Interpreter};
use chrec_ir::{Access, BinaryOp, Block, Function, Type};
use proptest::collection::vec;
use proptest::prelude::*;

const VARIABLES: usize = 3;
const WORD: u64 = 4;

/// Each block's successors, and the variables that it reads and writes.
pub(crate) type Graph = Vec<(Vec<usize>, usize, usize)>;

pub(crate) fn graphs() -> impl Strategy<Value = Graph> {
    let successors = prop_oneof![1 => Just(vec![]), 9 => vec(0..64usize, 1..4)];
    vec((successors, 0..VARIABLES, 0..VARIABLES), 1..14)
}

/// Each block mixes one stack slot into another, and branches on the outcome.
pub(crate) fn function(graph: &Graph) -> Function {
    let mut func = Function::new("graph");
    let seed = func.add_param(Type::I32);
    let blocks: Vec<Block> = graph.iter().map(|_| func.add_block()).collect();
    let constants: Vec<_> = (0..32).map(|k| func.int(Type::I32, k)).collect();
    let word = Access::of_size(WORD);
    let mut code = func.at_end(func.entry());
    let slots = [(); VARIABLES].map(|()| code.stack_slot(Type::PTR, word));
    slots.iter().for_each(|&slot| _ = code.store(slot, seed, word));
    code.jump(blocks[0]);
    for (number, (successors, from, to)) in graph.iter().enumerate() {
        let mut code = func.at_end(blocks[number]);
        let [a, b] = [from, to].map(|&variable| code.load(Type::I32, slots[variable], word));
        let scaled = code.mul(a, constants[29]);
        let sum = code.add(scaled, b);
        let mixed = code.add(sum, constants[number + 1]);
        code.store(slots[*to], if number % 4 == 3 { a } else { mixed }, word);
        let key = code.binary(BinaryOp::URem, mixed, constants[3]);
        let mut targets = successors.iter().map(|to| blocks[to % blocks.len()]);
        match targets.next() {
            None => code.ret(&[mixed]),
            Some(only) if successors.len() == 1 => code.jump(only),
            Some(default) => code.switch(
                key,
                default,
                &constants.iter().copied().zip(targets).collect::<Vec<_>>(),
            ),
        };
    }
    func
}

/// Checks that `after` is valid, and returns what `before` does wherever that ends soon.
pub(crate) fn assert_same_results(before: &Function, after: &Function) {
    crate::assert_valid(after);
    for seed in 0..6 {
        let run = |func, steps| {
            let mut interpreter = Interpreter::new(());
            interpreter.set_step_limit(steps);
            interpreter.run(func, &[Datum::int(32, seed)])
        };
        if let Ok(expected) = run(before, 500) {
            assert_eq!(run(after, 5000).ok(), Some(expected), "{before}\n{after}");
        }
    }
}

/// The blocks that can be reached from `start` without entering `avoided`.
pub(crate) fn reached(func: &Function, start: &[Block], avoided: Option<Block>) -> Vec<Block> {
    let (mut seen, mut pending) = (Vec::new(), start.to_vec());
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !seen.contains(&block) {
            seen.push(block);
            pending.extend(func.succs(block));
        }
    }
    seen
}
