//! Property tests for passes and analyses: random loop programs, inputs for them, and a check that
//! a rewritten function behaves as the original does.
//!
//! ```
//! # mod chrec { pub use {chrec_ir as ir, chrec_testing as testing}; }
//! use chrec::ir::{Flags, Function};
//!
//! fn drop_flags(func: &mut Function) {
//!     let insts: Vec<_> = func.blocks().flat_map(|block| func.insts(block)).collect();
//!     for inst in insts {
//!         func.set_flags(inst, Flags::NONE);
//!     }
//! }
//!
//! chrec::testing::test_pass(drop_flags);
//! ```
//!
//! A failure is shrunk, and reported with both functions the input that tells them apart, and a
//! few lines of Rust that rebuild the program.
//!
//! | To | Use |
//! |---|---|
//! | test a pass | [`test_pass`], [`test_pass_on`], or [`test_programs`] with [`same_behavior`] |
//! | test a pass that matches few loops | [`test_pass_until`], with [`Shape::of_idioms`] |
//! | test an analysis against runs | [`test_programs`] with [`Inputs`] and a [`Sandbox`] |
//! | write a fuzz target | [`Program::from_bytes`] |
//!
//! Tests are seeded, so they always try the same programs. For a longer campaign, set the
//! environment variables `CHREC_CASES` and `CHREC_SEED`.

mod campaign;
mod change;
mod check;
mod dice;
mod event;
mod inputs;
mod lower;
mod program;
mod sandbox;
mod shape;
mod sharing;
mod tally;
mod world;

pub use campaign::{
    Outcome, Summary, config, test_pass, test_pass_on, test_pass_until, test_programs,
};
pub use check::{Check, Coverage, Mismatch, same_behavior};
pub use event::Event;
pub use inputs::{Input, Inputs};
pub use program::{Program, programs};
pub use sandbox::{Run, Sandbox};
pub use shape::{Idiom, Shape};
pub use tally::Tally;
