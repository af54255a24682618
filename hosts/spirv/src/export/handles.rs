//! Puts images and samplers back beside their users.
//!
//! The result of an `OpSampledImage`, or of a load of an image or a sampler, may be used in its own
//! block only. Passes move it regardless, so that its users can follow. Each other block then gets a
//! copy, which runs only after the original would have, and so needs no further descriptor.

use chrec_ir::{Function, Inst, Value};
use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::Source;

pub(super) fn localize(func: &mut Function, source: &Source) {
    let mut originals = Vec::new();
    for block in func.blocks().collect::<Vec<_>>() {
        let mut copies = FxHashMap::<Value, Value>::default();
        let mut next = func.first_non_phi(block);
        while let Some(user) = next {
            let is_foreign = |&(_, &value): &(usize, &Value)| {
                let def = func.def_inst(value);
                def.is_some_and(|def| func.block_of(def) != block && is_local(func, source, def))
            };
            let Some((index, &value)) = func.operands(user).iter().enumerate().find(is_foreign)
            else {
                next = func.next_inst(user);
                continue;
            };
            let copy = *copies.entry(value).or_insert_with(|| {
                let original = func.def_inst(value).expect("it is in another block");
                let operands = func.operands(original).to_vec();
                let copy = func.before(user).copy(original, &operands);
                originals.push(original);
                // The copy may need copies in turn.
                next = Some(copy);
                func.result(copy)
            });
            func.set_operand(user, index, copy);
        }
    }
    while let Some(inst) = originals.pop() {
        if func.has_inst(inst) && !func.is_used(func.result(inst)) {
            let sources = func.operands(inst).iter().filter_map(|&value| func.def_inst(value));
            originals.extend(sources.filter(|&def| is_local(func, source, def)));
            func.remove_inst(inst);
        }
    }
}

/// Whether the result may not leave its block, and a copy would give the same.
fn is_local(func: &Function, source: &Source, inst: Inst) -> bool {
    let Some(original) = source.record(func, inst).map(|record| source.original(record)) else {
        return false;
    };
    original.is(Op::SampledImage)
        || (original.is(Op::Load)
            && source.module.is_handle(original.word(1))
            && source.module.class_of(original.word(3)) == Some(StorageClass::UniformConstant))
}
