//! Random Cranelift functions return and trap alike before and after a pass.

use chrec_ir::interpreter::{Cause, Datum, Interpreter};
use chrec_ir::{Behavior, Function, Inst};
use chrec_loops::{Form, establish, promote_slots};
use chrec_testing::config;
use cranelift_codegen::ir as clif;
use proptest::prelude::*;

use crate::random::sources;
use crate::{interpret, parse, rewritten};

const INPUTS: [[i128; 2]; 7] = [[0, 0], [5, 1], [2, 6], [3, 3], [-1, 4], [4, -1], [-1, -1 << 31]];
const FUEL: usize = 1_000;

/// The test for any pass.
pub(crate) fn check_pass<T>(pass: impl Fn(&mut Function) -> T) {
    proptest!(config(150), |(source in sources())| {
        let before = parse(&source.0);
        let after = rewritten(&before, &pass);
        for input in INPUTS {
            if let Some(expected) = interpret(&before, &input, FUEL) {
                let found = interpret(&after, &input, 20 * FUEL);
                prop_assert_eq!(found, Some(expected), "on {:?}, after the pass:\n{}", input, after);
            }
        }
    });
}

pub(crate) fn insts(func: &Function) -> Vec<Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}

pub(crate) fn split_everything(func: &mut Function) {
    for inst in insts(func).into_iter().step_by(3) {
        if func.can_insert_before(inst) {
            func.split_block(inst);
        }
    }
    for edge in func.blocks().flat_map(|block| func.out_edges(block)).collect::<Vec<_>>() {
        if func.can_redirect(edge) {
            func.split_edge(edge);
        }
    }
}

/// Adds a copy of every block, which runs in place of the original. So each origin is used twice.
pub(crate) fn copy_everything(func: &mut Function) {
    let (blocks, entry) = (chrec_ir::Dominators::new(func), func.entry());
    let slots: Vec<_> =
        func.insts(entry).filter(|&i| func.opcode(i) == chrec_ir::Opcode::StackSlot).collect();
    let start = func.split_block(func.first_inst(entry).unwrap());
    slots.into_iter().for_each(|slot| func.move_before(slot, func.terminator(entry)));
    let blocks = [&[start], &blocks.reverse_postorder()[1..]].concat();
    let copies: std::collections::BTreeMap<_, _> =
        blocks.iter().map(|&b| (b, func.add_block())).collect();
    let mut values: Vec<_> = func.values().collect();
    for &block in &blocks {
        func.set_block_flags(copies[&block], func.block_flags(block));
        func.set_block_origin(copies[&block], func.block_origin(block));
        for inst in func.insts(block).collect::<Vec<_>>() {
            let operands: Vec<_> =
                func.operands(inst).iter().map(|v| values[v.as_u32() as usize]).collect();
            let targets: Vec<_> = func.succs(block).iter().map(|to| copies[to]).collect();
            let copy = if func.is_phi(inst) {
                let phi = func.add_phi(copies[&block], func.ty(func.result(inst)));
                func.def_inst(phi).unwrap()
            } else if func.opcode(inst).is_terminator() {
                func.at_end(copies[&block]).copy_terminator(inst, &operands, &targets)
            } else {
                func.at_end(copies[&block]).copy(inst, &operands)
            };
            func.results(inst)
                .zip(func.results(copy))
                .for_each(|(old, new)| values[old.as_u32() as usize] = new);
        }
    }
    for phi in blocks.iter().flat_map(|&block| func.phis(block)).collect::<Vec<_>>() {
        for (edge, value) in func.incomings(phi).collect::<Vec<_>>() {
            let edge = chrec_ir::Edge { from: copies[&edge.from], ..edge };
            func.set_incoming(values[phi.as_u32() as usize], edge, values[value.as_u32() as usize]);
        }
    }
    let never = func.int(chrec_ir::Type::BOOL, 0);
    func.remove_inst(func.terminator(entry));
    func.at_end(entry).branch(never, start, copies[&start]);
}

#[test]
fn a_round_trip_changes_nothing() {
    check_pass(|_| ());
}

#[test]
fn split_edges_and_blocks_change_nothing() {
    check_pass(split_everything);
}

#[test]
fn copies_change_nothing() {
    check_pass(copy_everything);
}

#[test]
fn loop_forms_change_nothing() {
    check_pass(|func| {
        promote_slots(func);
        establish(func, Form::SIMPLE | Form::LCSSA)
    });
}

#[test]
#[should_panic(expected = "after the pass")]
fn a_lost_trap_is_caught() {
    check_pass(|func| {
        for inst in insts(func) {
            let is_unused = !func.results(inst).any(|result| func.is_used(result));
            let traps = func.effects(inst).behavior.contains(Behavior::MAY_TRAP);
            if traps && is_unused && matches!(func.opcode(inst), chrec_ir::Opcode::Binary(_)) {
                func.remove_inst(inst);
            }
        }
    });
}

/// How many instructions there are besides constants and addresses of slots.
fn work(func: &clif::Function) -> usize {
    let insts = func.layout.blocks().flat_map(|block| func.layout.block_insts(block));
    let opcodes = insts.map(|inst| func.dfg.insts[inst].opcode());
    opcodes.filter(|op| !matches!(op, clif::Opcode::Iconst | clif::Opcode::StackAddr)).count()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_round_trip_adds_no_work(source in sources()) {
        let before = parse(&source.0);
        // Sealing would copy what a sandbox shares with other code.
        let after = crate::rewritten_unsealed(&before, |_| ());
        prop_assert!(work(&after) <= work(&before), "{}", after);
        prop_assert!(after.layout.blocks().eq(before.layout.blocks()), "{}", after);
    }

    /// The engine must see what Cranelift means, not merely hand it back.
    #[test]
    fn the_import_means_the_same(source in sources()) {
        let original = parse(&source.0);
        let (func, source) = chrec_cranelift::import(&original, &*crate::isa()).unwrap();
        for input in INPUTS {
            let Some(expected) = interpret(&original, &input, FUEL) else { continue };
            let found = match Interpreter::new(()).run(&func, &input.map(|x| Datum::int(32, x))) {
                Ok(results) => Ok(results.iter().map(|r| r.as_int().unwrap().to_u128().unwrap()).collect()),
                Err(stop) if matches!(stop.cause, Cause::Unsupported(_)) => continue,
                Err(stop) => {
                    prop_assert!(matches!(stop.cause, Cause::Trap(_)), "{}", stop);
                    let origin = source.host_inst(&func, stop.inst.unwrap()).unwrap();
                    Err(original.dfg.insts[origin].trap_code().unwrap_or(match stop.cause {
                        Cause::Trap(chrec_ir::interpreter::Fault::DivisionByZero) => clif::TrapCode::INTEGER_DIVISION_BY_ZERO,
                        _ => clif::TrapCode::INTEGER_OVERFLOW,
                    }))
                }
            };
            prop_assert_eq!(found, expected, "on {:?}\n{}", input, func);
        }
    }
}
