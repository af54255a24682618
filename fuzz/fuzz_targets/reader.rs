//! Any bytes are either refused with a place and a remedy, or read into valid functions whose
//! text can be written and read again.

#![no_main]

use chrec_ir::{Dominators, Function};
use chrec_llvm::{Error, Module, Rewrite};

libfuzzer_sys::fuzz_target!(|text: &[u8]| match Module::parse(text) {
    Ok(module) => check_module(text, &module),
    Err(error) => check_error(text, &error),
});

fn check_error(text: &[u8], error: &Error) {
    assert!(text.get(error.span()).is_some() && error.line() > 0, "{error} has no place");
    assert!(!error.message().is_empty() && !error.remedy().is_empty());
    assert!(!error.message().contains(char::is_control), "{error:?} could steer a terminal");
}

fn check_module(text: &[u8], module: &Module<'_>) {
    // A large module has not been checked yet.
    if let Err(error) = module.check() {
        return check_error(text, &error);
    }
    let mut rewrites = Vec::new();
    for definition in module.definitions() {
        let (func, source) = module.import(definition).expect("the module was checked");
        chrec_ir::verify(&func).expect("an imported function is valid");
        assert!(definition.may_have_cycle() || !has_back_edge(&func), "a loop was missed");
        func.blocks().for_each(|block| drop(source.loop_location(&func, block)));
        match source.rewrite(&func) {
            Ok(rewrite) => rewrites.push(rewrite),
            Err(error) => check_error(text, &error),
        }
    }
    assert_eq!(written(module, &[]), text);

    let output = written(module, &rewrites);
    let again = Module::parse(&output)
        .unwrap_or_else(|error| panic!("{error}, in\n{}", String::from_utf8_lossy(&output)));
    assert_eq!(again.definitions().len(), module.definitions().len());
}

/// Whether an edge leads back in reverse postorder, as one does in each reachable cycle.
fn has_back_edge(func: &Function) -> bool {
    let mut is_seen = vec![false; func.block_capacity()];
    Dominators::new(func).reverse_postorder().iter().any(|&block| {
        is_seen[block.as_u32() as usize] = true;
        func.succs(block).iter().any(|next| is_seen[next.as_u32() as usize])
    })
}

fn written(module: &Module<'_>, rewrites: &[Rewrite]) -> Vec<u8> {
    let mut output = Vec::new();
    module.write(rewrites, &mut output).expect("a vector takes any bytes");
    output
}
