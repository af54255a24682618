//! Tests that need no outside tool. The binaries here are compiled from `sum.comp`.

mod misuse;
mod reading;
mod writing;

const SUM: &[u8] = include_bytes!("sum.spv");
const SUM_DEBUG: &[u8] = include_bytes!("sum_debug.spv");

fn insts(func: &chrec_ir::Function) -> Vec<chrec_ir::Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}
