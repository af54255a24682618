//! Tests of the generator and of the check.

mod campaign;
mod check;
mod generator;
mod order;

use chrec_ir::{Function, Inst};
use chrec_testing::{Shape, config, programs};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

fn samples(shape: Shape, count: usize) -> impl Iterator<Item = Function> {
    let (mut runner, strategy) = (TestRunner::new(config(0)), programs(shape));
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current().function())
}

fn insts(func: &Function) -> Vec<Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}
