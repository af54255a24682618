//! Tests of the Cranelift host, with Cranelift's verifier, interpreter and compiler as judges.

mod differential;
mod file;
mod generated;
mod random;
mod round_trip;

use chrec_ir::Function;
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{self as clif, TrapCode};
use cranelift_codegen::{settings, verify_function};
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterError, InterpreterState};
use cranelift_interpreter::step::{ControlFlow, CraneliftTrap};

fn parse(text: &str) -> clif::Function {
    let mut functions =
        cranelift_reader::parse_functions(text).unwrap_or_else(|e| panic!("{e}\n{text}"));
    verified(functions.remove(0))
}

fn verified(func: clif::Function) -> clif::Function {
    let flags = settings::Flags::new(settings::builder());
    verify_function(&func, &flags).unwrap_or_else(|errors| panic!("{errors}\n{func}"));
    func
}

/// The function after a trip through our IR and a pass.
fn rewritten<T>(
    original: &clif::Function,
    pass: impl FnOnce(&mut Function) -> T,
) -> clif::Function {
    let mut copy = original.clone();
    let outcome = chrec_cranelift::rewrite(&mut copy, |func| {
        pass(func);
        chrec_ir::verify(func).unwrap_or_else(|error| panic!("{error}\n{func}"));
        true
    });
    outcome.unwrap();
    verified(copy)
}

/// The results, as unsigned numbers, or the trap; `None` if the fuel runs out.
fn interpret(
    func: &clif::Function,
    arguments: &[i128],
    fuel: u64,
) -> Option<Result<Vec<u128>, TrapCode>> {
    let typed = arguments.iter().zip(&func.signature.params);
    let arguments: Vec<_> =
        typed.map(|(&x, param)| DataValue::from_integer(x, param.value_type).unwrap()).collect();
    let state = InterpreterState::default().with_function_store(FunctionStore::from(func));
    let mut interpreter = Interpreter::new(state).with_fuel(Some(fuel));
    match interpreter.call_by_name(&func.name.to_string(), &arguments) {
        Ok(ControlFlow::Return(values)) => Some(Ok(values.iter().map(unsigned).collect())),
        Ok(ControlFlow::Trap(CraneliftTrap::User(code))) => Some(Err(code)),
        Err(InterpreterError::FuelExhausted) => None,
        other => panic!("{other:?}\n{func}"),
    }
}

fn unsigned(value: &DataValue) -> u128 {
    let mut bytes = [0; 16];
    value.write_to_slice_le(&mut bytes);
    u128::from_le_bytes(bytes)
}

/// Compiles the function for this machine, and gives the size of its code.
fn compile(func: &clif::Function) -> usize {
    use settings::Configurable;
    let mut flags = settings::builder();
    flags.enable("enable_llvm_abi_extensions").unwrap();
    flags.enable("enable_multi_ret_implicit_sret").unwrap();
    let isa = cranelift_codegen::isa::lookup_by_name(std::env::consts::ARCH).unwrap();
    let isa = isa.finish(settings::Flags::new(flags)).unwrap();
    let mut context = cranelift_codegen::Context::for_function(func.clone());
    let code = context.compile(&*isa, &mut Default::default());
    code.unwrap_or_else(|error| panic!("{:?}\n{func}", error.inner)).code_buffer().len()
}
