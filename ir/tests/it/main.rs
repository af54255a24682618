//! Tests of the IR through its public interface.

mod dominators;
mod editing;
mod evaluate;
mod interpreter;
mod memory;
mod verify;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
