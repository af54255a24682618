//! Chapter 5: testing the pass on random programs, and watching a wrong one get caught.
//!
//! Loop passes go wrong at the edges: a loop that runs no times, a counter that wraps, a value that
//! is poison. Tests written by hand have the edges that their author thought of, and those are the
//! ones that the pass gets right.
//!
//! The module `chrec::testing` makes up programs instead. It needs a feature:
//!
//! ```toml
//! [dev-dependencies]
//! chrec = { version = "0.1", features = ["testing"] }
//! ```
//!
//! # One line
//!
//! ```
//! # mod chrec { pub use {::chrec::*, chrec_testing as testing}; }
//! # mod pass {
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/final_values.rs"));
//! # fn final_value(scev: &ScalarEvolution, value: Value, lp: Loop) -> Option<Expr> {
//! #     scev.last_value(value, lp).ok()
//! # }} use pass::skip_loops;
//! let summary = chrec::testing::test_pass(skip_loops);
//! assert!(summary.changed >= 50, "the pass hardly ever fired: {summary:?}");
//! ```
//!
//! That builds 256 functions with loops, and gives each to the pass. Then it runs the original and
//! the result in the interpreter, on many inputs. Wherever the original is defined, the result must
//! return the same, make the same calls, leave the same in memory, and add no poison.
//!
//! Most integers in these programs have 4 to 8 bits. An overflow that takes one input in four billion
//! at 32 bits takes one in sixteen at 4, so the edges are everywhere.
//!
//! Do look at `changed`. A pass that does nothing passes every test.
//!
//! # A tempting mistake
//!
//! Our pass gives up on loops that have no exact count. Chapter 2 showed that many of them have a
//! predicated one, whose assumption is only that nothing odd happens. Why not take that?
//!
//! ```
//! # mod chrec { pub use {::chrec::*, chrec_testing as testing}; }
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! # mod pass {
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/final_values.rs"));
//! fn final_value(scev: &ScalarEvolution, value: Value, lp: Loop) -> Option<Expr> {
//!     match scev.count(lp).predicated {
//!         Some(it) => scev.at_iteration(scev.value_in(value, lp).ok()?, lp, it.count).ok(),
//!         None => scev.last_value(value, lp).ok(),
//!     }
//! }
//! # } use pass::skip_loops;
//!
//! // The test that we wrote by hand has no complaint.
//! let mut func = load("advance");
//! skip_loops(&mut func);
//! assert!(chrec::LoopForest::new(&func).is_empty());
//!
//! // The random ones have.
//! let failure = std::panic::catch_unwind(|| chrec::testing::test_pass(skip_loops)).unwrap_err();
//! let report = failure.downcast_ref::<String>().unwrap();
//! assert!(report.contains("but the rewrite returns"), "{report}");
//! ```
//!
//! The program that failed is *shrunk*: parts are taken away for as long as it goes on failing. What
//! is left fits on a screen. Here is such a report, with its parameter lists cut short:
//!
//! ```text
//! on (i4 -2, …), the original returns [i4 -1], but the rewrite returns [i4 -5]
//!
//! original:
//! define @random(i4 %n noundef, …) {
//! entry:
//!   br label %loop1
//! loop1:
//!   %v9 = phi i4 [-3, %entry], [%v11, %body3]
//!   %v10 = icmp ult i4 %v9, %n
//!   br i1 %v10, label %body3, label %exit2
//! body3:
//!   %v11 = add i4 %v9, %n
//!   br label %loop1
//! exit2:
//!   ret i4 %v9
//! }
//! ```
//!
//! Read as unsigned, that is `for (x = 13; x < n; x += n)`, with `n = 14`. The predicated count says
//! that one step gets past `n`. But 13 + 14 wraps to 11, and the loop goes on through 9, 7, 5, 3 and 1,
//! until it leaves with 15. The assumption was there to rule this out, and we never tested it.
//!
//! The report goes on with the rewrite, and ends with a few lines of Rust that rebuild the program. Keep
//! those as a test of their own.
//!
//! # Aiming the programs
//!
//! A pass that looks for something rare will seldom find it in a random program.
//! `test_pass_until` goes on until the pass has changed enough of them, and fails if it hardly ever
//! does. A `Shape` says which programs to make:
//!
//! ```
//! # mod chrec { pub use {::chrec::*, chrec_testing as testing}; }
//! # mod pass {
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/final_values.rs"));
//! # fn final_value(scev: &ScalarEvolution, value: Value, lp: Loop) -> Option<Expr> {
//! #     scev.last_value(value, lp).ok()
//! # }} use pass::skip_loops;
//! use chrec::testing::{Shape, test_pass_until};
//!
//! // No memory and no calls, so more loops can go; and the widths of real programs.
//! let shape = Shape::arithmetic().with_widths(&[32, 64]);
//! assert!(test_pass_until(shape, 20, skip_loops).changed >= 20);
//! ```
//!
//! For a pass over memory, `Shape::of_idioms` gives loops that fill, copy, search, compare or add up
//! an array. About half have one flaw, such as a gap or a second store, which a careless pass overlooks.
//!
//! The programs come from a fixed seed, so a test that passes today passes tomorrow. Before you trust
//! a pass, run many more, and others:
//!
//! ```sh
//! CHREC_CASES=100x CHREC_SEED=1 cargo test
//! ```
//!
//! So far we have looked only at integers. [Chapter 6](super::_6_real_pass) turns to memory.
