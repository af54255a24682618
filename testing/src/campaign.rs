//! Runs a property on many programs.

use std::cell::RefCell;
use std::env::var;
use std::fmt::Display;
use std::str::FromStr;

use chrec_ir::Function;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use crate::change::is_real_change;
use crate::{Program, Shape, programs, same_behavior};

/// A configuration for `proptest!` with a fixed seed, which leaves no files behind.
///
/// The environment variable `CHREC_CASES` replaces `cases`, or multiplies it if it ends in `x`, as
/// `100x` does. `CHREC_SEED` replaces the seed.
///
/// # Panics
///
/// If either variable holds no number.
#[doc(hidden)]
pub fn config(cases: u32) -> Config {
    let cases = var("CHREC_CASES").map_or(cases, |text| match text.strip_suffix('x') {
        Some(factor) => cases.saturating_mul(number("CHREC_CASES", factor)),
        None => number("CHREC_CASES", &text),
    });
    Config {
        cases,
        rng_seed: RngSeed::Fixed(var("CHREC_SEED").map_or(0, |text| number("CHREC_SEED", &text))),
        failure_persistence: None,
        max_shrink_iters: 4_000,
        ..Config::default()
    }
}

fn number<T: FromStr>(name: &str, text: &str) -> T {
    text.parse().unwrap_or_else(|_| panic!("{name} must be a number, not {text:?}"))
}

/// What a pass may return to [`test_pass`]. An `Err` fails the test, and all else is ignored.
pub trait Outcome {
    /// Why the pass failed, if it did.
    fn failure(self) -> Option<String>;
}

impl Outcome for () {
    fn failure(self) -> Option<String> {
        None
    }
}

impl Outcome for bool {
    fn failure(self) -> Option<String> {
        None
    }
}

impl<T, E: Display> Outcome for Result<T, E> {
    fn failure(self) -> Option<String> {
        self.err().map(|error| format!("the pass failed: {error}"))
    }
}

/// How much a passed [`test_pass`] showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many programs the pass was given.
    pub programs: u32,
    /// How many of them it changed. The others show nothing. Promoting stack slots and giving loops
    /// their forms, as `prepare` and `establish` do, is checked but is no change.
    pub changed: u32,
}

/// Checks that a pass keeps the [behaviour](same_behavior) of 256 random programs of the default
/// [`Shape`].
///
/// # Panics
///
/// With a report on a small program, if the pass breaks one, or fails or panics on it.
///
/// ```
/// # mod chrec { pub use {chrec_ir as ir, chrec_testing as testing}; }
/// use chrec::ir::Function;
///
/// fn split_entry(func: &mut Function) {
///     func.split_block(func.terminator(func.entry()));
/// }
///
/// let summary = chrec::testing::test_pass(split_entry);
/// assert_eq!(summary.changed, summary.programs);
/// ```
#[track_caller]
pub fn test_pass<T: Outcome>(pass: impl FnMut(&mut Function) -> T) -> Summary {
    test_pass_on(Shape::default(), 256, pass)
}

/// Like [`test_pass`], on `cases` programs of this shape.
#[track_caller]
pub fn test_pass_on<T: Outcome>(
    shape: Shape,
    cases: u32,
    mut pass: impl FnMut(&mut Function) -> T,
) -> Summary {
    let mut summary = Summary::default();
    test_programs(shape, cases, |program| summary.add(program, &mut pass));
    summary
}

/// Like [`test_pass_on`], but goes on until the pass has changed `changed` programs. So the pass
/// itself picks the loops that it matches, and one that never fires fails the test.
///
/// # Panics
///
/// As [`test_pass`] does, or if the pass changes fewer than about one program in 50.
///
/// ```should_panic
/// # mod chrec { pub use chrec_testing as testing; }
/// use chrec::testing::{Idiom, Shape, test_pass_until};
///
/// test_pass_until(Shape::of_idioms(&[Idiom::Fill]), 2, |_func| false);
/// ```
#[track_caller]
pub fn test_pass_until<T: Outcome>(
    shape: Shape,
    changed: u32,
    mut pass: impl FnMut(&mut Function) -> T,
) -> Summary {
    const TRIES_FOR_EACH: u32 = 50;
    let (mut summary, mut has_failed) = (Summary::default(), false);
    let mut config = config(changed);
    let wanted = config.cases;
    config.cases = wanted.saturating_mul(TRIES_FOR_EACH);
    run(shape, config, |program| {
        if summary.changed >= wanted && !has_failed {
            return Ok(());
        }
        // A failure, which may be a panic, is shrunk however many programs that changes.
        let had_failed = std::mem::replace(&mut has_failed, true);
        summary.add(program, &mut pass).inspect(|()| has_failed = had_failed)
    });
    let Summary { programs, changed } = summary;
    assert!(changed >= wanted, "the pass changed only {changed} of {programs} programs");
    summary
}

impl Summary {
    fn add<T: Outcome>(
        &mut self,
        program: &Program,
        pass: impl FnOnce(&mut Function) -> T,
    ) -> Result<(), String> {
        let before = program.function();
        let mut after = before.clone();
        pass(&mut after).failure().map_or(Ok(()), Err)?;
        self.programs += 1;
        // `Debug` shows every table, so there is nothing to run if it is the same.
        if format!("{before:?}") != format!("{after:?}") {
            same_behavior(&before, &after).map_err(|mismatch| mismatch.to_string())?;
            self.changed += u32::from(is_real_change(before, after));
        }
        Ok(())
    }
}

/// Checks a property of `cases` random programs, or of as many as the environment says.
///
/// # Panics
///
/// With a small program, if the property fails or panics on one.
///
/// ```
/// # mod chrec { pub use {chrec_ir as ir, chrec_testing as testing}; }
/// use chrec::testing::{Shape, test_programs};
///
/// test_programs(Shape::default(), 50, |program| chrec::ir::verify(&program.function()));
/// ```
#[track_caller]
pub fn test_programs<T, E: Display>(
    shape: Shape,
    cases: u32,
    property: impl FnMut(&Program) -> Result<T, E>,
) {
    run(shape, config(cases), property);
}

#[track_caller]
fn run<T, E: Display>(
    shape: Shape,
    config: Config,
    property: impl FnMut(&Program) -> Result<T, E>,
) {
    let property = RefCell::new(property);
    let outcome = TestRunner::new(config).run(&programs(shape), |program| {
        let outcome = property.borrow_mut()(&program);
        outcome.map(drop).map_err(|error| TestCaseError::fail(error.to_string()))
    });
    match outcome {
        Ok(()) => {}
        Err(TestError::Fail(why, program)) => {
            let (why, text) = (why.message(), format!("{program:?}"));
            let text = if why.contains(text.trim()) { "" } else { &text };
            panic!("{why}\n{text}\nto test this program alone:\n{}\n", program.to_rust());
        }
        Err(error) => panic!("{error}"),
    }
}
