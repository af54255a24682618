use chrec_ir::{CastOp, Edge, Function, Opcode, Type};
use chrec_loops::{LoopForest, promote_slots};
use chrec_spirv::{Error, ErrorKind, Module};

use crate::{SUM, insts};

/// The reason why an edit cannot be written. The module must then come out unchanged.
fn refusal(edit: impl FnOnce(&mut Function)) -> Error {
    let module = Module::parse(SUM).unwrap();
    let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
    edit(&mut func);
    chrec_ir::verify(&func).unwrap();
    let mut writer = module.writer();
    let error = writer.replace(&func, &source).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Inexpressible);
    assert_eq!(writer.finish(), SUM);
    error
}

#[test]
fn a_second_back_edge_is_refused() {
    let error = refusal(|func| {
        let forest = LoopForest::new(func);
        let lp = forest.loops().next().unwrap();
        func.redirect(Edge::new(forest.exit_edges(lp)[0].from, 1), forest.header(lp));
    });
    assert!(error.message().contains("would not be structured"), "{error}");
}

#[test]
fn a_missing_capability_is_never_needed() {
    let error = refusal(|func| {
        func.dialect_mut().int_widths = None;
        let (entry, one) = (func.entry(), func.int(Type::I32, 1));
        func.at_end(entry).cast(CastOp::ZExt, one, Type::I64);
    });
    assert_eq!(error.message(), "the module cannot express a value of type i64");
}

#[test]
fn a_trap_and_another_signature_are_refused() {
    let end = |func: &mut Function| {
        let ret =
            insts(func).into_iter().find(|&inst| func.opcode(inst) == Opcode::Return).unwrap();
        let block = func.block_of(ret);
        func.remove_inst(ret);
        block
    };
    let trap = refusal(|func| {
        let block = end(func);
        func.at_end(block).terminate(Opcode::OpaqueTerminator, &[], &[], &[]);
    });
    assert!(trap.message().contains("cannot express"), "{trap}");
    let result = refusal(|func| {
        let (block, one) = (end(func), func.int(Type::I32, 1));
        func.at_end(block).ret(&[one]);
    });
    assert_eq!(result.message(), "the result type has changed");
    assert!(refusal(|func| _ = func.add_param(Type::I32)).message().ends_with("a new parameter"));
}

#[test]
fn pointer_arithmetic_is_refused() {
    let error = refusal(|func| {
        let chain =
            insts(func).into_iter().find(|&inst| func.opcode(inst) == Opcode::PtrAdd).unwrap();
        let base = func.operands(chain)[0];
        func.before(chain).ptr_add(base, 4, &[]);
    });
    assert!(error.message().contains("cannot express"), "{error}");
}

#[test]
fn promotion_keeps_the_loop_and_opens_it() {
    let module = Module::parse(SUM).unwrap();
    let main = &module.definitions()[0];
    let before = module.loops(main).unwrap().remove(0);
    assert!(before.is_lcssa);
    assert_eq!((before.blocks.len(), &before.merging_blocks[..]), (4, &[before.merge][..]));
    assert_eq!(
        module.with_preheaders(main, &[before.merge]).unwrap_err().kind(),
        ErrorKind::NoLoop
    );

    let (mut func, source) = module.import(main).unwrap();
    promote_slots(&mut func);
    let mut writer = module.writer();
    writer.replace(&func, &source).unwrap();
    let module = Module::parse(&writer.finish()).unwrap();
    let mut after = module.loops(&module.definitions()[0]).unwrap().remove(0);
    // `sum` is now used after the loop without a phi.
    assert!(!after.is_lcssa);
    after.is_lcssa = true;
    assert_eq!(after, before);
}

#[test]
fn a_call_is_refused_and_an_unroll_hint_is_written() {
    let module = Module::parse(SUM).unwrap();
    let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
    let call = func.at_end(func.entry()).call("f", &[], None, chrec_ir::Effects::UNKNOWN);
    assert!(matches!(call, Err(chrec_ir::CallError::Inexpressible(_))));

    let header = |func: &Function| {
        let forest = LoopForest::new(func);
        forest.header(forest.loops().next().unwrap())
    };
    for hint in [chrec_ir::Hint::Always, chrec_ir::Hint::Never] {
        let mut hints = chrec_ir::LoopHints::default();
        hints.unroll = hint;
        func.set_loop_hints(header(&func), hints);
        let mut writer = module.writer();
        writer.replace(&func, &source).unwrap();
        let written = Module::parse(&writer.finish()).unwrap();
        let (read, _) = written.import(&written.definitions()[0]).unwrap();
        assert_eq!(read.loop_hints(header(&read)).unroll, hint);
    }
}
