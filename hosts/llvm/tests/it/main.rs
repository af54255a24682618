//! Tests of the LLVM host that need no LLVM.

mod errors;
mod meaning;
mod misuse;
mod running;
mod spellings;
mod toolkit;
mod writing;

use chrec_ir::{Function, Inst, Value};
use chrec_llvm::Module;

const EVERY_INSTRUCTION: &str = include_str!("../every_instruction.ll");

fn parse(text: &str) -> Function {
    chrec_llvm::parse_function(text).unwrap()
}

fn insts(func: &Function) -> Vec<Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}

fn value(func: &Function, name: &str) -> Value {
    let results = insts(func).into_iter().flat_map(|inst| func.results(inst));
    let mut values = func.params().iter().copied().chain(results);
    values.find(|&value| func.value_name(value) == Some(name)).unwrap()
}

fn inst(func: &Function, name: &str) -> Inst {
    func.def_inst(value(func, name)).unwrap()
}

/// The module's text after `edit` has been applied to each function.
fn edited(text: &str, mut edit: impl FnMut(&mut Function)) -> String {
    let module = Module::parse(text.as_bytes()).unwrap();
    let mut rewrites = Vec::new();
    for definition in module.definitions() {
        let (mut func, source) = module.import(definition).unwrap();
        edit(&mut func);
        chrec_ir::verify(&func).unwrap();
        rewrites.push(source.rewrite(&func).unwrap());
    }
    let mut output = Vec::new();
    module.write(&rewrites, &mut output).unwrap();
    Module::parse(&output).unwrap();
    String::from_utf8(output).unwrap()
}
