//! Tests of the Cranelift host, with Cranelift's verifier, interpreter and compiler as judges.

mod analysis;
mod calls;
mod differential;
mod file;
mod generated;
mod labels;
mod machine;
mod misuse;
mod nests;
mod passes;
mod random;
mod round_trip;
mod sandbox;
mod wasm;

use chrec_ir::Function;
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{self as clif, TrapCode};
use cranelift_codegen::{settings, verify_function};

fn parse(text: &str) -> clif::Function {
    let mut functions =
        cranelift_reader::parse_functions(text).unwrap_or_else(|e| panic!("{e}\n{text}"));
    verified(functions.remove(0))
}

fn verified(func: clif::Function) -> clif::Function {
    verify_function(&func, &*isa()).unwrap_or_else(|errors| panic!("{errors}\n{func}"));
    func
}

/// The function after a trip through our IR and a pass.
fn rewritten<T>(
    original: &clif::Function,
    pass: impl FnOnce(&mut Function) -> T,
) -> clif::Function {
    rewritten_from(original, chrec_cranelift::import(original, &*isa()).unwrap(), pass)
}

/// The same, with nothing hidden from the pass.
fn rewritten_unsealed<T>(
    original: &clif::Function,
    pass: impl FnOnce(&mut Function) -> T,
) -> clif::Function {
    rewritten_from(original, chrec_cranelift::import_for_analysis(original, &*isa()).unwrap(), pass)
}

fn rewritten_from<T>(
    original: &clif::Function,
    (mut func, source): (Function, chrec_cranelift::Source),
    pass: impl FnOnce(&mut Function) -> T,
) -> clif::Function {
    let mut copy = original.clone();
    pass(&mut func);
    chrec_cranelift::export(&func, &source, &mut copy).unwrap_or_else(|e| panic!("{e}\n{func}"));
    verified(copy)
}

/// The results, as unsigned numbers, or the trap; `None` if the fuel runs out.
fn interpret(
    func: &clif::Function,
    arguments: &[i128],
    fuel: usize,
) -> Option<Result<Vec<u128>, TrapCode>> {
    machine::run(func, arguments, fuel).map(|run| run.outcome.end)
}

fn unsigned(value: &DataValue) -> u128 {
    let mut bytes = [0; 16];
    value.write_to_slice_le(&mut bytes);
    u128::from_le_bytes(bytes)
}

/// This machine.
fn isa() -> cranelift_codegen::isa::OwnedTargetIsa {
    use settings::Configurable;
    let mut flags = settings::builder();
    flags.set("opt_level", "speed").unwrap();
    flags.enable("enable_pinned_reg").unwrap();
    flags.enable("enable_llvm_abi_extensions").unwrap();
    flags.enable("enable_multi_ret_implicit_sret").unwrap();
    let isa = cranelift_codegen::isa::lookup_by_name(std::env::consts::ARCH).unwrap();
    isa.finish(settings::Flags::new(flags)).unwrap()
}

/// Compiles the function for this machine, and gives the size of its code.
fn compile(func: &clif::Function) -> usize {
    let mut context = cranelift_codegen::Context::for_function(func.clone());
    let code = context.compile(&*isa(), &mut Default::default());
    code.unwrap_or_else(|error| panic!("{:?}\n{func}", error.inner)).code_buffer().len()
}
