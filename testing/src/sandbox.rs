//! Runs one function on many inputs, each time from a fresh start.

use chrec_ir::interpreter::{Cause, Choices, Datum, Interpreter, Memory, Observer};
use chrec_ir::{Function, Inst, Resources};

use crate::event::Log;
use crate::sharing::Sharing;
use crate::world::World;
use crate::{Event, Input};

/// What one run did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// What the function returned, or why it did not.
    pub outcome: Result<Vec<Datum>, Cause>,
    /// The instruction at which it stopped without returning.
    pub stopped_at: Option<Inst>,
    /// What the outside world saw, in order.
    pub events: Vec<Event>,
    /// How many instructions ran, besides phis.
    pub steps: u64,
}

impl Run {
    /// Whether the run came to a defined end: it returned, trapped or exited.
    pub fn is_defined(&self) -> bool {
        matches!(self.outcome, Ok(_) | Err(Cause::Trap(_) | Cause::Exit(_)))
    }
}

/// An interpreter for one function, whose globals hold random bytes, and whose calls and opaque
/// instructions do arbitrary but repeatable things within their [`Effects`](chrec_ir::Effects).
///
/// An instruction that [synchronises](chrec_ir::Behavior::SYNCHRONIZES) sees every object that
/// another thread can ever reach in the run, and overwrites those that one can reach by then. A load
/// that reads what it [never reads](chrec_ir::AliasRules::never_reads) is undefined behaviour.
///
/// ```
/// # mod chrec { pub use chrec_testing as testing; }
/// use chrec::testing::{Inputs, Program, Sandbox, Shape};
///
/// let func = Program::from_bytes(Shape::default(), &[0; 200]).function();
/// let mut sandbox = Sandbox::new(&func);
/// assert!(Inputs::new(&func, 256).all(|input| sandbox.run(&input).is_defined()));
/// ```
#[derive(Debug)]
pub struct Sandbox<'f> {
    func: &'f Function,
    interpreter: Interpreter<'f, World>,
}

impl<'f> Sandbox<'f> {
    /// The default limit on the steps of a run.
    pub const STEP_LIMIT: u64 = 4_000;

    /// A sandbox for a function that [verifies](chrec_ir::verify).
    pub fn new(func: &'f Function) -> Self {
        let mut interpreter = Interpreter::new(World::default());
        interpreter.set_step_limit(Self::STEP_LIMIT);
        interpreter.set_checks_types(true);
        Self { func, interpreter }
    }

    /// Sets how many instructions one run may execute.
    pub fn set_step_limit(&mut self, limit: u64) {
        self.interpreter.set_step_limit(limit);
    }

    /// Runs the function.
    pub fn run(&mut self, input: &Input) -> Run {
        self.run_observed(input, &mut ())
    }

    /// Runs the function, and shows each step to the observer.
    pub fn run_observed(&mut self, input: &Input, observer: &mut impl Observer) -> Run {
        let (func, interpreter) = (self.func, &mut self.interpreter);
        interpreter.memory_mut().reset();
        let mut stopped_at = None;
        let outcome = interpreter.link(func).and_then(|()| {
            let arguments = input.place(func, interpreter.memory_mut())?;
            let sharing = Sharing::new(func, &arguments, interpreter.memory());
            *interpreter.environment_mut() = World::new(Log::new(sharing));
            interpreter.run_observed(func, &arguments, observer).map_err(|stop| {
                stopped_at = stop.inst;
                stop.cause
            })
        });
        let log = std::mem::take(&mut interpreter.environment_mut().log);
        let events = log.finish(outcome.as_deref().unwrap_or_default(), interpreter.memory());
        Run { outcome, stopped_at, events, steps: interpreter.steps() }
    }

    /// The memory, as the last run left it.
    pub fn memory(&self) -> &Memory {
        self.interpreter.memory()
    }

    /// The choices that the last run made.
    #[doc(hidden)]
    pub fn choices(&self) -> &Choices {
        self.interpreter.choices()
    }

    /// For steering the choices of later runs.
    #[doc(hidden)]
    pub fn choices_mut(&mut self) -> &mut Choices {
        self.interpreter.choices_mut()
    }

    pub(crate) fn func(&self) -> &'f Function {
        self.func
    }

    /// Makes the globals of `other` first, so that they lie where they do in its own sandbox.
    pub(crate) fn share_layout(&mut self, other: &'f Function) -> Result<(), Cause> {
        self.interpreter.link(other)
    }

    /// The resources, as the last run left them.
    pub(crate) fn registers(&self) -> impl Iterator<Item = Datum> + '_ {
        Resources::ALL.iter().map(|resource| self.interpreter.environment().register(resource))
    }
}
