//! `chrec run`.

use chrec::ir::SymbolData;
use chrec::ir::interpreter::{Cause, Datum, Definition, Environment, Interpreter, Memory};
use chrec::ir::interpreter::{Pointer, Reply, Request, Stop};
use chrec::{Function, Type};

use crate::args::{RunArgs, integer};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::hosts::Entry;
use crate::input::Input;
use crate::jobs::Jobs;
use crate::output::print;
use crate::selection::{named, undefined};

pub(crate) fn execute(args: &RunArgs, jobs: &Jobs<'_>, clock: &mut Clock) -> Result<(), Failure> {
    let import = jobs.host.import(find(jobs, &args.function)?.position)?;
    let func = &import.map_err(Failure::bad_input)?.0;
    clock.lap(Stage::Read);

    let mut interpreter = Interpreter::new(Boxed(jobs.host.environment()));
    interpreter.set_step_limit(args.steps);
    interpreter.memory_mut().set_big_endian(func.dialect().big_endian);
    let arguments = read_arguments(func, &args.arguments, interpreter.memory_mut())?;
    let outcome = interpreter.run(func, &arguments);
    clock.lap(Stage::Engine);

    match outcome {
        Ok(results) => results.iter().try_for_each(|result| print(&format!("{result}\n")))?,
        Err(Stop { cause: cause @ Cause::Exit(_), .. }) => print(&format!("{cause}\n"))?,
        Err(stop) => return Err(stopped(jobs.input, &stop)),
    }
    clock.lap(Stage::Write);
    Ok(())
}

fn find<'a>(jobs: &Jobs<'a>, name: &str) -> Result<Entry<'a>, Failure> {
    match &named(&jobs.entries, name)[..] {
        [only] => Ok(*only),
        [] => Err(undefined(&jobs.input.name, name, jobs.entries.iter().map(|entry| entry.name))),
        several => {
            let symbols: Vec<&str> = several.iter().map(|entry| entry.name).collect();
            Err(Failure::bad_usage(format_args!("several functions are named `{name}`"))
                .with_remedy(format_args!("give one of their symbols: {}", symbols.join(", "))))
        }
    }
}

fn stopped(input: &Input, stop: &Stop<'_>) -> Failure {
    let line = stop.inst.and_then(|inst| stop.func.line(inst));
    let place = line.map_or(input.name.clone(), |line| format!("{}:{line}", input.name));
    let failure = Failure::bad_input(stop).at(place, None);
    match stop.cause {
        Cause::StepLimit => {
            failure.with_remedy("if the function ends, raise the limit with --steps")
        }
        Cause::Unsupported(_) => {
            failure.with_remedy("the interpreter knows integers, pointers and memory only")
        }
        _ => failure,
    }
}

fn read_arguments(
    func: &Function,
    texts: &[String],
    memory: &mut Memory,
) -> Result<Vec<Datum>, Failure> {
    let misuse = |cause: String| {
        let param = |&param: &_| format!("{} {}", func.ty(param), func.show(param));
        let params: Vec<String> = func.params().iter().map(param).collect();
        let signature = format!("the function is @{}({})", func.name(), params.join(", "));
        Failure::bad_usage(cause).with_remedy(signature)
    };
    let (wanted, given) = (func.params().len(), texts.len());
    if wanted != given {
        return Err(misuse(format!("wrong number of arguments: {given} given, {wanted} wanted")));
    }
    let read = |(&param, text): (_, &String)| {
        read_argument(func.ty(param), text, memory)
            .map_err(|cause| misuse(format!("bad argument for {}: {cause}", func.show(param))))
    };
    func.params().iter().zip(texts).map(read).collect()
}

fn read_argument(ty: Type, text: &str, memory: &mut Memory) -> Result<Datum, String> {
    match (text, text.strip_prefix('@'), ty) {
        ("poison", ..) => Ok(Datum::Poison),
        ("undef", ..) => Ok(Datum::Undef),
        ("null", ..) if ty.is_ptr() => Ok(Datum::Ptr(Pointer::NULL)),
        (_, Some(size), _) if ty.is_ptr() || ty.is_int() => {
            let size = size.parse().map_err(|_| "write a number of bytes after the @")?;
            let start = memory.allocate_zeroed(ty, size, 64).map_err(|cause| cause.to_string())?;
            Ok(start.to_datum(ty))
        }
        (_, _, Type::Int(bits)) => integer(text, bits).map(Datum::Int),
        _ if ty.is_ptr() => Err("a pointer is null, or @N for N bytes of new memory".to_owned()),
        _ => Err("the interpreter knows no values of its type, but poison and undef".to_owned()),
    }
}

struct Boxed<'f>(Box<dyn Environment<'f> + 'f>);

impl<'f> Environment<'f> for Boxed<'f> {
    fn resolve(&mut self, symbol: &SymbolData) -> Option<Definition<'f>> {
        self.0.resolve(symbol)
    }

    fn execute(&mut self, request: Request<'_>) -> Result<Reply, Cause> {
        self.0.execute(request)
    }
}
