//! The parts of one function, given to another that looks just like it.

use chrec_cranelift::{ErrorKind, export, import};
use chrec_ir::{Function, Type};
use cranelift_codegen::ir as clif;

use crate::{isa, parse};

const TEXT: &str = "function %f(i32) -> i32 { block0(v0: i32):\n v1 = iadd v0, v0\n return v1 }";

/// Why the function cannot be exported after an edit. Cranelift's must then be unchanged.
fn refusal(edit: impl FnOnce(&mut Function, &mut clif::Function)) -> ErrorKind {
    let mut target = parse(TEXT);
    let (mut func, source) = import(&target, &*isa()).unwrap();
    edit(&mut func, &mut target);
    let before = target.clone();
    let error = export(&func, &source, &mut target).unwrap_err();
    assert_eq!(target, before);
    error.kind()
}

#[test]
fn a_source_answers_only_for_its_own_function() {
    let mut target = parse(TEXT);
    let [(func, source), (mut twin, _)] = [(); 2].map(|()| import(&target, &*isa()).unwrap());
    let forward = |func: &Function| {
        [
            source.block(func, clif::Block::from_u32(0)).is_some(),
            source.point(func, clif::Inst::from_u32(0)).is_some(),
            source.value(func, clif::Value::from_u32(1)).is_some(),
        ]
    };
    let back = |func: &Function, ids: &Function| {
        [
            source.host_block(func, ids.entry()).is_some(),
            source.host_inst(func, ids.terminator(ids.entry())).is_some(),
            source.host_value(func, ids.params()[0]).is_some(),
        ]
    };
    assert_eq!([forward(&func), back(&func.clone(), &func)], [[true; 3]; 2]);
    assert_eq!([forward(&twin), back(&twin, &twin), back(&func, &twin)], [[false; 3]; 3]);

    source.add_names(&mut twin);
    assert_eq!(twin.value_name(twin.params()[0]), None);

    let exported = export(&func, &source, &mut target).unwrap();
    let places = |ids: &Function| {
        [exported.block(ids.entry()).is_some(), exported.value(ids.params()[0]).is_some()]
    };
    assert_eq!((places(&func), places(&twin)), ([true; 2], [false; 2]));
}

#[test]
fn an_export_needs_its_own_function_and_target() {
    let twin = refusal(|func, target| *func = import(target, &*isa()).unwrap().0);
    assert_eq!(twin, ErrorKind::Foreign);
    let other = refusal(|_, target| *target = parse(&TEXT.replace("iadd", "imul")));
    assert_eq!(other, ErrorKind::Foreign);
    let stale = refusal(|_, target| target.layout.remove_inst(clif::Inst::from_u32(0)));
    assert_eq!(stale, ErrorKind::Foreign);
}

#[test]
fn an_export_needs_a_valid_function_with_the_old_signature() {
    assert_eq!(refusal(|func, _| _ = func.add_block()), ErrorKind::InvalidFunction);
    assert_eq!(refusal(|func, _| _ = func.add_param(Type::I8)), ErrorKind::Inexpressible);
    let widened = refusal(|func, _| {
        let wide = func.int(Type::I64, 1);
        func.set_operand(func.terminator(func.entry()), 0, wide);
    });
    assert_eq!(widened, ErrorKind::Inexpressible);
}
