//! Runs functions, and reports poison and undefined behaviour.
//!
//! ```
//! # mod chrec { pub use chrec_ir as ir; }
//! use chrec::ir::interpreter::{Cause, Datum, Fault, Interpreter};
//! use chrec::ir::{BinaryOp, Flags, Function, Type};
//!
//! let mut func = Function::new("divide");
//! let (a, b, entry) = (func.add_param(Type::I8), func.add_param(Type::I8), func.entry());
//! let quotient = func.at_end(entry).flags(Flags::EXACT).binary(BinaryOp::UDiv, a, b);
//! func.at_end(entry).ret(&[quotient]);
//!
//! let mut interpreter = Interpreter::new(());
//! let mut divide = |a, b| interpreter.run(&func, &[Datum::int(8, a), Datum::int(8, b)]);
//! assert_eq!(divide(12, 4).unwrap(), [Datum::int(8, 3)]);
//! assert_eq!(divide(13, 4).unwrap(), [Datum::Poison]);
//! assert_eq!(divide(12, 0).unwrap_err().cause, Cause::Undefined(Fault::DivisionByZero));
//! ```
//!
//! # Undef and freeze
//!
//! Each use of undef, or of a value computed from it, may see another value. So such a [`Datum`] is
//! a set, and an operation is applied to all members. Sets of up to 16 members are exact; larger
//! ones are sampled. Only `freeze` picks one member.
//!
//! # Promises that are not checked
//!
//! Aliasing promises (`no_alias`, `read_only`, alias tags, immutable loads) and the
//! [`Effects`](crate::Effects) of calls are taken on trust. A run that breaks them, or that loops
//! for ever where it must progress, is not reported as undefined. Only the types that tags stand
//! for are checked, [on request](Interpreter::set_checks_types).

mod builtins;
mod choices;
mod contents;
mod datum;
mod environment;
mod linker;
mod memory;
mod operations;
mod outcome;
mod scalars;
mod steps;

use cranelift_entity::EntityRef;

pub use builtins::Builtin;
pub use choices::{Choice, Choices};
pub use contents::Contents;
pub use datum::{Candidates, Datum, Pointer};
pub use environment::{Data, Definition, Environment, Relocation, Reply, Request};
pub use memory::{Memory, ObjectId};
pub use outcome::{Cause, Fault, Stop};

use self::linker::Linker;
use self::memory::StackMark;
use crate::{Edge, Function, Inst, Value};

/// How many values the frames of all callers may hold together.
const MAX_REGISTERS: usize = 1 << 22;

/// Runs functions that [verify](crate::verify), with no recursion of its own.
///
/// Memory lasts from one run to the next, until it is [reset](Memory::reset).
#[derive(Debug)]
pub struct Interpreter<'f, E = ()> {
    environment: E,
    memory: Memory,
    choices: Choices,
    linker: Linker<'f>,
    step_limit: u64,
    steps: u64,
    checks_types: bool,
    /// The values of all frames, the innermost last.
    registers: Vec<Option<Datum>>,
    callers: Vec<Activation<'f>>,
    /// Holds the inputs of phis while an edge is taken.
    in_transit: Vec<Datum>,
}

/// One call of a function.
#[derive(Clone, Copy, Debug)]
struct Activation<'f> {
    func: &'f Function,
    /// The instruction that is running.
    inst: Inst,
    /// Where its values start in `registers`.
    base: usize,
    stack: StackMark,
}

/// Watches a run. `()` sees nothing.
pub trait Observer {
    /// The edge is about to be taken: the phis of its target still hold their old contents.
    fn edge(&mut self, _frame: &Frame<'_>, _edge: Edge) {}

    /// The instruction, which is no phi, is about to run.
    fn inst(&mut self, _frame: &Frame<'_>, _inst: Inst) {}
}

impl Observer for () {}

/// What an [`Observer`] sees of the running function.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    func: &'a Function,
    registers: &'a [Option<Datum>],
    memory: &'a Memory,
    depth: usize,
}

impl<'a> Frame<'a> {
    /// The function.
    pub fn func(&self) -> &'a Function {
        self.func
    }

    /// What the value holds: for a result, the latest one; `None` before there is any.
    #[inline]
    pub fn get(&self, value: Value) -> Option<&'a Datum> {
        self.registers[value.index()].as_ref()
    }

    /// The memory.
    pub fn memory(&self) -> &'a Memory {
        self.memory
    }

    /// How many callers the function has.
    pub fn depth(&self) -> usize {
        self.depth
    }
}

impl<'f, E: Environment<'f>> Interpreter<'f, E> {
    /// An interpreter with empty memory and a limit of ten million steps a run.
    pub fn new(environment: E) -> Self {
        Self {
            environment,
            memory: Memory::default(),
            choices: Choices::default(),
            linker: Linker::default(),
            step_limit: 10_000_000,
            steps: 0,
            checks_types: false,
            registers: Vec::new(),
            callers: Vec::new(),
            in_transit: Vec::new(),
        }
    }

    /// Sets how many instructions, besides phis, one run may execute.
    pub fn set_step_limit(&mut self, limit: u64) {
        self.step_limit = limit;
    }

    /// Sets whether it is undefined behaviour for a load to read what it
    /// [never reads](crate::AliasRules::never_reads). All functions that run must then number their
    /// tags alike.
    pub fn set_checks_types(&mut self, checks: bool) {
        self.checks_types = checks;
    }

    /// How many instructions, besides phis, the last run executed.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The environment.
    pub fn environment(&self) -> &E {
        &self.environment
    }

    /// The environment, to change between runs.
    pub fn environment_mut(&mut self) -> &mut E {
        &mut self.environment
    }

    /// The memory, as the last run left it.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The memory, in which to make objects for arguments.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// The choices that the last run made.
    #[doc(hidden)]
    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// For steering the choices of later runs.
    #[doc(hidden)]
    pub fn choices_mut(&mut self) -> &mut Choices {
        &mut self.choices
    }

    /// Makes the globals that the function names, as its first run would.
    ///
    /// # Errors
    ///
    /// If they do not fit in memory.
    pub fn link(&mut self, func: &'f Function) -> Result<(), Cause> {
        self.memory.set_big_endian(func.dialect().big_endian);
        self.linker.constants(func, &mut self.environment, &mut self.memory).map(drop)
    }

    /// Calls the function, and gives what it returns.
    ///
    /// # Errors
    ///
    /// Where and why the run ended, if it did not return.
    pub fn run(&mut self, func: &'f Function, arguments: &[Datum]) -> Result<Vec<Datum>, Stop<'f>> {
        self.run_observed(func, arguments, &mut ())
    }

    /// Like [`run`](Self::run), and shows each step to the observer.
    ///
    /// # Errors
    ///
    /// Where and why the run ended, if it did not return.
    pub fn run_observed(
        &mut self,
        func: &'f Function,
        arguments: &[Datum],
        observer: &mut impl Observer,
    ) -> Result<Vec<Datum>, Stop<'f>> {
        self.steps = 0;
        self.registers.clear();
        self.callers.clear();
        self.choices.restart();
        self.memory.set_big_endian(func.dialect().big_endian);
        let stack = self.memory.stack_mark();
        let mut at = self.enter(func, arguments).map_err(|cause| Stop::new(func, None, cause))?;
        let outcome = self.run_from(&mut at, observer);
        self.memory.pop_stack(stack);
        outcome.map_err(|cause| Stop::new(at.func, Some(at.inst), cause))
    }

    fn run_from(
        &mut self,
        at: &mut Activation<'f>,
        observer: &mut impl Observer,
    ) -> Result<Vec<Datum>, Cause> {
        loop {
            if self.steps == self.step_limit {
                return Err(Cause::StepLimit);
            }
            self.steps += 1;
            observer.inst(&self.frame(at), at.inst);
            if let Some(results) = self.step(at, observer)? {
                return Ok(results);
            }
        }
    }

    /// Makes the frame for a call.
    fn enter(&mut self, func: &'f Function, arguments: &[Datum]) -> Result<Activation<'f>, Cause> {
        let base = self.registers.len();
        if base > MAX_REGISTERS {
            return Err(Cause::OutOfMemory);
        }
        let constants = self.linker.constants(func, &mut self.environment, &mut self.memory)?;
        self.registers.extend_from_slice(constants);
        let inst = func.first_inst(func.entry()).expect("the function is unfinished");
        let at = Activation { func, inst, base, stack: self.memory.stack_mark() };
        // What is left over belongs to a variadic function.
        let named = arguments.iter().take(func.params().len()).cloned();
        self.define_all(&at, func.params().iter().copied(), named)?;
        Ok(at)
    }

    #[inline]
    fn frame<'a>(&'a self, at: &Activation<'a>) -> Frame<'a> {
        let (registers, depth) = (&self.registers[at.base..], self.callers.len());
        Frame { func: at.func, registers, memory: &self.memory, depth }
    }
}
