//! Runs one function on many inputs, each time from a fresh start.

use chrec_ir::interpreter::{Cause, Choices, Datum, Frame, Interpreter, Memory, Observer};
use chrec_ir::{Behavior, Edge, Function, Inst, Opcode, Resources};

use crate::world::{Log, World};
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

/// Logs volatile and atomic accesses, and passes everything on.
struct Recorder<'a, O> {
    log: Log,
    inner: &'a mut O,
}

impl<O: Observer> Observer for Recorder<'_, O> {
    #[inline]
    fn edge(&mut self, frame: &Frame<'_>, edge: Edge) {
        self.inner.edge(frame, edge);
    }

    #[inline]
    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let func = frame.func();
        if matches!(func.opcode(inst), Opcode::Load | Opcode::Store)
            && func.effects(inst).behavior.contains(Behavior::ORDERED)
        {
            let kind = if func.opcode(inst) == Opcode::Load { "load" } else { "store" };
            let mut operands: Vec<Datum> =
                func.operands(inst).iter().filter_map(|&v| frame.get(v).cloned()).collect();
            // As a pointer, an address may move with its stack slot.
            if let Some(Datum::Int(int)) = operands.first()
                && let Some(address) = int.to_u128()
            {
                operands[0] = Datum::Ptr(frame.memory().pointer_to(address as u64));
            }
            let name = format!("a volatile {kind}");
            self.log.borrow_mut().push(Event { name, operands, seen: Vec::new() });
        }
        self.inner.inst(frame, inst);
    }
}

impl<'f> Sandbox<'f> {
    /// The default limit on the steps of a run.
    pub const STEP_LIMIT: u64 = 4_000;

    /// A sandbox for a function that [verifies](chrec_ir::verify).
    pub fn new(func: &'f Function) -> Self {
        let mut interpreter = Interpreter::new(World::default());
        interpreter.set_step_limit(Self::STEP_LIMIT);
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
        interpreter.environment_mut().reset();
        let mut recorder = Recorder { log: interpreter.environment().log.clone(), inner: observer };
        let mut stopped_at = None;
        let outcome = interpreter.link(func).and_then(|()| {
            let arguments = input.place(func, interpreter.memory_mut())?;
            interpreter.run_observed(func, &arguments, &mut recorder).map_err(|stop| {
                stopped_at = stop.inst;
                stop.cause
            })
        });
        Run { outcome, stopped_at, events: recorder.log.take(), steps: interpreter.steps() }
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
