//! The expander's promises, on chosen functions and on random ones.

mod expansion;
mod increments;
#[path = "../../../scev/tests/it/oracle.rs"]
mod oracle;
mod properties;
mod reduction;

use chrec_ir::{Function, Inst, Value};

fn parse(text: &str) -> Function {
    chrec_llvm::parse_function(&text.replace("; ", "\n")).unwrap_or_else(|error| panic!("{error}"))
}

fn value(func: &Function, name: &str) -> Value {
    func.value_named(name).unwrap()
}

fn inst(func: &Function, name: &str) -> Inst {
    func.def_inst(value(func, name)).unwrap()
}

fn block_name(func: &Function, value: Value) -> &str {
    func.block_name(func.def_block(value).unwrap()).unwrap()
}
