//! A tutorial: from `i++` to a tested pass of your own, in about an hour.
//!
//! It is for a reader who knows what SSA form and a phi are, and has never met scalar evolution.
//!
//! | Chapter | Asks |
//! |---|---|
//! | [1. Recurrences](_1_recurrences) | What does `{a,+,b}` mean, and why can one calculate with it? |
//! | [2. Counts](_2_counts) | How does a phi tell how often its loop runs? |
//! | [3. No flags](_3_no_flags) | How does chrec know that something does not overflow? |
//! | [4. A first pass](_4_first_pass) | How does an expression become code again? |
//! | [5. Testing it](_5_testing) | Is that pass right, and would we notice if it were not? |
//! | [6. A real pass](_6_real_pass) | Which loops can run in parallel, and how is one copied under a test? |
//!
//! # Following along
//!
//! Every piece of Rust here is a test, which `cargo test --doc tutorial` runs in chrec's repository.
//! The loops are shown in C. They stand in `examples/tutorial.c`, and `examples/tutorial.ll` is what
//! clang makes of them without optimising. All chapters fetch them with this function:
//!
//! ```
#![doc = include_str!("tutorial/listings/load.rs")]
//!
//! let func = load("odds");
//! assert_eq!(chrec::LoopForest::new(&func).len(), 1);
//! ```
//!
//! A [`Function`](crate::Function) is chrec's own small SSA form. Cranelift IR, SPIR-V and
//! [your own IR](crate::ir) become the same thing, so only `load` has to do with LLVM.
//!
//! To try a loop of your own, you need no Rust. The command prints what the chapters compute:
//!
//! ```sh
//! chrec scev  examples/tutorial.ll --function odds    # chapters 1 and 3
//! chrec trips examples/tutorial.ll --function find    # chapter 2
//! chrec deps  examples/tutorial.ll --function echo    # chapter 6
//! ```

pub mod _1_recurrences;
pub mod _2_counts;
pub mod _3_no_flags;
pub mod _4_first_pass;
pub mod _5_testing;
pub mod _6_real_pass;
