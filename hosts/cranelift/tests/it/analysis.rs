//! Counts and expansions in Cranelift's own ids.

use chrec::cranelift::{Analysis, Editor};
use chrec_testing::config;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, Block, Inst, InstBuilder, Opcode, TrapCode, Value};
use proptest::prelude::*;

use crate::random::sources;
use crate::{interpret, isa, parse, verified};

fn insts(func: &clif::Function) -> Vec<Inst> {
    func.layout.blocks().flat_map(|block| func.layout.block_insts(block)).collect()
}

fn first(func: &clif::Function, opcode: Opcode) -> Inst {
    insts(func).into_iter().find(|&inst| func.dfg.insts[inst].opcode() == opcode).unwrap()
}

const CHECKED: &str = "function %f(i32, i32) {
    ss0 = explicit_slot 4
block0(v0: i32, v1: i32):
    v2 = iconst.i32 0
    v3 = stack_addr.i64 ss0
    store notrap v2, v3
    jump block1
block1:
    v4 = load.i32 notrap v3
    v5 = icmp ult v4, v1
    trapz v5, heap_oob
    v6 = iconst.i32 1
    v7 = iadd v4, v6
    store notrap v7, v3
    v8 = icmp ne v4, v0
    brif v8, block1, block2
block2:
    return
}";

#[test]
fn each_exit_has_its_count_and_slots_are_seen_through() {
    let (func, header) = (parse(CHECKED), Block::from_u32(1));
    let analysis = Analysis::new(&func, &*isa()).unwrap();
    let show = |expr| analysis.scev().show(expr).to_string();
    let count = |opcode| analysis.exit_count(header, first(&func, opcode));
    assert_eq!(analysis.headers().collect::<Vec<_>>(), [header]);
    assert_eq!(show(count(Opcode::Trapz).unwrap().exact.unwrap()), "%v1");
    assert_eq!(show(count(Opcode::Brif).unwrap().exact.unwrap()), "%v0");
    assert_eq!(show(analysis.value(Value::from_u32(4)).unwrap()), "{0,+,1}<%block1>");
    assert_eq!((count(Opcode::Jump), analysis.count(Block::from_u32(2))), (None, None));
    assert_eq!(analysis.value(Value::from_u32(99)), None);
}

#[test]
fn what_is_not_available_is_refused() {
    let mut func = parse(CHECKED);
    let jump = first(&func, Opcode::Jump);
    let mut editor = Editor::new(&mut func, &*isa()).unwrap();
    let loaded = editor.analysis().value(Value::from_u32(4)).unwrap();
    assert!(editor.expand_code_for(loaded, jump).is_err());
    let twin = parse(CHECKED);
    let other = Analysis::new(&twin, &*isa()).unwrap();
    assert!(editor.expand_code_for(other.value(Value::from_u32(0)).unwrap(), jump).is_err());
    assert!(editor.expand_code_for(loaded, Inst::from_u32(99)).is_err());
    editor.finish().unwrap();
    assert_eq!(func, parse(CHECKED));
}

proptest! {
    #![proptest_config(config(100))]

    /// After each instruction, one more than its result is expanded, and compared with the sum.
    #[test]
    fn expansions_equal_their_values_and_all_ids_survive(source in sources()) {
        let before = parse(&source.0);
        let mut func = before.clone();
        let mut editor = Editor::new(&mut func, &*isa()).unwrap();
        let mut checks = Vec::new();
        for inst in insts(&before) {
            let Some(&value) = before.dfg.inst_results(inst).first() else { continue };
            let (expr, point) = (editor.analysis().value(value).unwrap(), before.layout.next_inst(inst).unwrap());
            if expr.ty() == chrec::Type::I32
                && let Ok(next) = editor.expand_code_for(editor.analysis().scev().add_constant(expr, 1).unwrap(), point)
            {
                checks.push((value, next, before.layout.inst_block(inst).unwrap()));
            }
        }
        editor.finish().unwrap();
        prop_assert!(!checks.is_empty());
        for inst in insts(&before) {
            prop_assert_eq!(func.layout.inst_block(inst), before.layout.inst_block(inst));
        }
        for (value, next, block) in checks {
            let mut cursor = FuncCursor::new(&mut func).at_last_inst(block);
            let sum = cursor.ins().iadd_imm_u(value, 1);
            let same = cursor.ins().icmp(IntCC::Equal, sum, next);
            cursor.ins().trapz(same, TrapCode::unwrap_user(222));
        }
        let after = verified(func);
        for input in [[0, 0], [5, 1], [2, 6], [-1, 4]] {
            if let Some(expected) = interpret(&before, &input, 1_000) {
                prop_assert_eq!(interpret(&after, &input, 50_000), Some(expected), "{}", after);
            }
        }
    }
}
