//! The parts of one module or function, given to another that looks just like it.

use chrec_ir::{Function, Opcode};
use chrec_spirv::{ErrorKind, Module};

use crate::{SUM, insts};

#[test]
fn a_source_answers_only_for_its_own_function() {
    let module = Module::parse(SUM).unwrap();
    let [(func, source), (twin, _)] =
        [(); 2].map(|()| module.import(&module.definitions()[0]).unwrap());
    let load = |func: &Function| {
        insts(func).into_iter().find(|&inst| func.opcode(inst) == Opcode::Load).unwrap()
    };
    let answers = |func: &Function, ids: &Function| {
        let (inst, block) = (load(ids), ids.block_of(load(ids)));
        [
            source.host_value(func, ids.result(inst)).is_some(),
            source.host_block(func, block).is_some(),
            source.offset(func, inst).is_some(),
            source.location(func, inst).is_some(),
            source.loop_location(func, block).is_some(),
        ]
    };
    assert_eq!(answers(&func.clone(), &func), [true; 5]);
    assert_eq!(answers(&twin, &twin), [false; 5]);
    assert_eq!(answers(&func, &twin), [false; 5]);

    let id = source.host_value(&func, func.result(load(&func))).unwrap();
    let label = source.host_block(&func, func.entry()).unwrap();
    assert_eq!((source.value(&twin, id), source.block(&twin, label)), (None, None));
}

#[test]
fn only_the_imported_function_is_written_and_only_if_it_is_valid() {
    let [module, other] = [(); 2].map(|()| Module::parse(SUM).unwrap());
    assert_eq!(module.import(&other.definitions()[0]).unwrap_err().kind(), ErrorKind::Foreign);
    let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
    let (twin, twin_source) = other.import(&other.definitions()[0]).unwrap();
    func.add_block();
    let mut writer = module.writer();
    let mut refusal = |func, source| writer.replace(func, source).unwrap_err().kind();
    assert_eq!(refusal(&twin, &source), ErrorKind::Foreign);
    assert_eq!(refusal(&twin, &twin_source), ErrorKind::Foreign);
    assert_eq!(refusal(&func, &source), ErrorKind::InvalidFunction);
    assert_eq!(writer.finish(), SUM);
}
