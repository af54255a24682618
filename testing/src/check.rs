//! Checks that a rewritten function behaves as the original does.

use std::fmt;

use chrec_ir::interpreter::{Cause, Choice, Datum, Frame, Observer};
use chrec_ir::{Behavior, BlockFlags, Edge, Function, Inst, Type, verify};

use crate::event::all_refine;
use crate::{Input, Inputs, Run, Sandbox};

/// How many runs of the original may be tried, to find choices that explain one of the rewrite.
const MAX_ALTERNATIVES: usize = 300;
/// How many ways of choosing are tried on a rewrite that freezes something undefined.
const SEEDS: u64 = 4;
/// After this many runs that reach the step limit, it is lowered, to save time.
const PATIENCE: usize = 8;

/// [`Check::compare`] with the default settings.
///
/// # Errors
///
/// If `after` does not verify, or does something that `before` cannot.
///
/// ```
/// # mod chrec { pub use {chrec_ir as ir, chrec_testing as testing}; }
/// use chrec::ir::{Flags, Function, Type};
/// use chrec::testing::same_behavior;
///
/// let mut plain = Function::new("twice");
/// let (x, entry) = (plain.add_param(Type::I8), plain.entry());
/// let sum = plain.at_end(entry).add(x, x);
/// plain.at_end(entry).ret(&[sum]);
/// let mut flagged = plain.clone();
/// flagged.set_flags(plain.def_inst(sum).unwrap(), Flags::NSW);
///
/// assert!(same_behavior(&flagged, &plain).is_ok());
/// let report = same_behavior(&plain, &flagged).unwrap_err().to_string();
/// assert!(report.starts_with("on (i8 64), the original returns [i8 -128], but the rewrite returns [poison]"));
/// ```
#[doc(alias = "refines", alias = "same_behaviour")]
pub fn same_behavior(before: &Function, after: &Function) -> Result<Coverage, Mismatch> {
    Check::default().compare(before, after)
}

/// The settings of the check that [`same_behavior`] makes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// The limit on well-defined [`Inputs`]; 256 by default.
    pub inputs: usize,
    /// Whether to try [poison and undef arguments](Inputs::undefined) too, as by default.
    pub undefined_inputs: bool,
    /// How many steps a run of the original may take. The rewrite may take 20 times as many, and
    /// more in proportion if it is larger.
    pub step_limit: u64,
}

impl Default for Check {
    fn default() -> Self {
        Self { inputs: 256, undefined_inputs: true, step_limit: Sandbox::STEP_LIMIT }
    }
}

/// How much a passed check showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// On this many inputs, both functions ran to their end and were compared.
    pub compared: usize,
    /// On this many, the behaviour of the original is undefined.
    pub undefined: usize,
    /// On this many, the original ran out of steps, or had too many choices to try.
    pub undecided: usize,
}

/// How a rewrite differs from its original. It prints as a report that includes both.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The input that shows the difference; `None` if it shows without running.
    pub input: Option<Input>,
    report: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl std::error::Error for Mismatch {}

enum Verdict {
    Same,
    Undefined,
    OutOfSteps,
    Undecided,
    Differs(String),
}

impl Check {
    /// Checks that `after` verifies and refines `before`, by running both in a [`Sandbox`].
    ///
    /// Wherever `before` is defined, `after` must return the same values or end in the same trap,
    /// after the same [events](crate::Event), and leave the same in memory outside the stack. It
    /// may replace poison or undef by a value, but may add no poison, undef, undefined behaviour
    /// or endless loop, and may not end where `before` is shown to run for ever. Whatever it
    /// chooses in a `freeze` must be explained by some choices of `before`.
    ///
    /// # Errors
    ///
    /// The first difference that is found.
    pub fn compare(&self, before: &Function, after: &Function) -> Result<Coverage, Mismatch> {
        let mismatch = |input: Option<Input>, why: String| {
            let on = input.as_ref().map(|input| format!("on {input}, ")).unwrap_or_default();
            Mismatch {
                input,
                report: format!("{on}{why}\n\noriginal:\n{before}\nrewrite:\n{after}"),
            }
        };
        check_statically(before, after).map_err(|why| mismatch(None, why))?;
        let (original, rewrite) = (Sandbox::new(before), Sandbox::new(after));
        let leeway = 20 * (size(after) / size(before)).max(1);
        let mut pair = Pair { original, rewrite, step_limit: self.step_limit, leeway };
        pair.rewrite.share_layout(before).map_err(|cause| mismatch(None, cause.to_string()))?;
        let undefined = Inputs::undefined(before).filter(|_| self.undefined_inputs);
        let (mut coverage, mut timeouts) = (Coverage::default(), 0);
        for input in Inputs::new(before, self.inputs).chain(undefined) {
            match pair.judge(&input) {
                Verdict::Same => coverage.compared += 1,
                Verdict::Undefined => coverage.undefined += 1,
                Verdict::Undecided => coverage.undecided += 1,
                Verdict::OutOfSteps => {
                    coverage.undecided += 1;
                    timeouts += 1;
                    if timeouts == PATIENCE {
                        pair.step_limit /= 8;
                    }
                }
                Verdict::Differs(why) => return Err(mismatch(Some(input), why)),
            }
        }
        Ok(coverage)
    }
}

fn size(func: &Function) -> u64 {
    func.blocks().map(|block| func.insts(block).count() as u64).sum()
}

fn check_statically(before: &Function, after: &Function) -> Result<(), String> {
    verify(before).map_err(|error| format!("the original does not verify: {error}"))?;
    verify(after).map_err(|error| format!("the rewrite does not verify: {error}"))?;
    let types = |f: &Function| f.params().iter().map(|&p| f.ty(p)).collect::<Vec<Type>>();
    if types(before) == types(after) { Ok(()) } else { Err("the parameters differ".into()) }
}

struct Pair<'f> {
    original: Sandbox<'f>,
    rewrite: Sandbox<'f>,
    step_limit: u64,
    /// How many steps the rewrite may take for each of the original's.
    leeway: u64,
}

impl Pair<'_> {
    fn judge(&mut self, input: &Input) -> Verdict {
        self.original.set_step_limit(self.step_limit);
        for seed in 0..SEEDS {
            self.rewrite.choices_mut().set_seed(seed);
            self.original.choices_mut().set_seed(seed);
            let old = self.original.run(input);
            if !old.is_defined() {
                return self.judge_unfinished(input, &old);
            }
            self.rewrite.set_step_limit(self.step_limit.saturating_mul(self.leeway));
            let new = self.rewrite.run(input);
            if let Some(why) = self.difference(&old, &new) {
                match self.explain(input, &new) {
                    Some(Verdict::Same) => {}
                    verdict => return verdict.unwrap_or(Verdict::Differs(why)),
                }
            }
            if self.rewrite.choices().made().is_empty() {
                break;
            }
        }
        Verdict::Same
    }

    fn judge_unfinished(&mut self, input: &Input, old: &Run) -> Verdict {
        match old.outcome {
            Err(Cause::Undefined(_)) => return Verdict::Undefined,
            Err(Cause::StepLimit) => {}
            _ => return Verdict::Undecided,
        }
        let choices = self.original.choices();
        if may_run_for_ever(self.original.func())
            && choices.made().is_empty()
            && choices.is_exhaustive()
        {
            self.rewrite.set_step_limit(self.step_limit);
            let (new, mut cycle) = (self.rewrite.run(input), CycleFinder::default());
            if new.outcome != Err(Cause::StepLimit) {
                self.original.run_observed(input, &mut cycle);
            }
            if cycle.found {
                let ending = ending(self.rewrite.func(), &new);
                return Verdict::Differs(format!(
                    "the original never ends, but the rewrite {ending}"
                ));
            }
        }
        Verdict::OutOfSteps
    }

    /// Searches the choices of the original for a run that allows `new`. `None` if there is none.
    fn explain(&mut self, input: &Input, new: &Run) -> Option<Verdict> {
        let mut script = Some(Vec::new());
        let mut verdict = Some(Verdict::Undecided);
        self.original.choices_mut().set_seed(0);
        for _ in 0..MAX_ALTERNATIVES {
            let Some(alternatives) = script else {
                verdict = None;
                break;
            };
            self.original.choices_mut().set_script(alternatives);
            let old = self.original.run(input);
            if !old.is_defined() || !self.original.choices().is_exhaustive() {
                break;
            }
            if self.difference(&old, new).is_none() {
                verdict = Some(Verdict::Same);
                break;
            }
            script = next_script(self.original.choices().made());
        }
        self.original.choices_mut().set_script([]);
        verdict
    }

    /// How the last run of the rewrite fails to refine the last one of the original.
    fn difference(&self, old: &Run, new: &Run) -> Option<String> {
        let (before, after) = (self.original.func(), self.rewrite.func());
        let contrast = |old: &dyn fmt::Display, new: &dyn fmt::Display| {
            Some(format!("the original {old}, but the rewrite {new}"))
        };
        let place = |func: &Function, run: &Run| run.stopped_at.and_then(|inst| func.origin(inst));
        let ends_alike = match (&old.outcome, &new.outcome) {
            (Ok(old), Ok(new)) => all_refine(new, old),
            (a, b) => a == b && place(before, old) == place(after, new),
        };
        if !ends_alike {
            return contrast(&ending(before, old), &ending(after, new));
        }
        for number in 0..old.events.len().max(new.events.len()) {
            let has = |event: &dyn fmt::Display| format!("has as event {number} {event}");
            let difference = match [old, new].map(|run| run.events.get(number)) {
                [Some(old), Some(new)] => new.difference(old).map(|both| both.map(|it| has(&it))),
                both => Some(both.map(|event| {
                    event.map_or_else(|| format!("has only {number} events"), |it| has(it))
                })),
            };
            if let Some([old, new]) = difference {
                return contrast(&old, &new);
            }
        }
        if let Some(at) = self.rewrite.memory().first_difference(self.original.memory()) {
            let [old, new] = [&self.original, &self.rewrite].map(|sandbox| {
                let byte = sandbox.memory().load(Type::I8, at).unwrap_or(Datum::Poison);
                format!("leaves {byte} at address {:#x}", at.address())
            });
            return contrast(&old, &new);
        }
        let mut registers = self.original.registers().zip(self.rewrite.registers()).enumerate();
        let (number, (old, new)) = registers.find(|(_, (old, new))| !new.refines(old))?;
        contrast(&format!("leaves {old} in resource {number}"), &format!("leaves {new}"))
    }
}

fn ending(func: &Function, run: &Run) -> String {
    match (&run.outcome, run.stopped_at) {
        (Ok(results), _) => format!("returns {results:?}"),
        (Err(cause), Some(inst)) => format!("stops at `{}` ({cause})", func.show_inst(inst)),
        (Err(cause), None) => format!("does not start ({cause})"),
    }
}

/// The script after these choices in a depth-first walk of all.
fn next_script(made: &[Choice]) -> Option<Vec<u128>> {
    let open = made.iter().rposition(|choice| choice.taken < choice.last)?;
    Some(made[..open].iter().map(|choice| choice.taken).chain([made[open].taken + 1]).collect())
}

/// Whether an endless loop is defined behaviour anywhere in the function.
fn may_run_for_ever(func: &Function) -> bool {
    let promised = |block| func.block_flags(block).contains(BlockFlags::MUST_PROGRESS);
    !(func.dialect().must_progress || func.dialect().will_return || func.blocks().any(promised))
}

/// Proves that a run never ends, by Brent's method: it takes one edge twice with all values the
/// same, and nothing written in between.
#[derive(Default)]
struct CycleFinder {
    edges: u64,
    saved: Option<(Edge, Vec<Option<Datum>>)>,
    found: bool,
}

impl Observer for CycleFinder {
    fn edge(&mut self, frame: &Frame<'_>, edge: Edge) {
        let ids = 0..frame.func().value_capacity() as u32;
        let values = ids.map(|id| frame.get(frame.func().id(id)));
        self.found |= self.saved.as_ref().is_some_and(|(saved_edge, saved)| {
            *saved_edge == edge && values.clone().eq(saved.iter().map(Option::as_ref))
        });
        self.edges += 1;
        if self.edges.is_power_of_two() {
            self.saved = Some((edge, values.map(Option::<&Datum>::cloned).collect()));
        }
    }

    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let effects = frame.func().effects(inst);
        if effects.is_observable() || effects.behavior.contains(Behavior::NONDETERMINISTIC) {
            self.saved = None;
        }
    }
}
