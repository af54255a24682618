//! Removal of dead instructions, trivial phis and unreachable blocks.

use chrec_ir::{Edge, Opcode};
use chrec_loops::{remove_dead, remove_trivial_phis, remove_unreachable_blocks};

use crate::{all, assert_valid, in_loop, inst, insts, value};

#[test]
fn dead_cycles_go_and_effects_stay() {
    let mut func = in_loop(
        "",
        "%dead = phi i32 [ 0, %entry ], [ %sum, %latch ]\n%read = load volatile i32, ptr %p\n%sum = add i32 %dead, %read
         %kept = mul i32 %i, 3\nstore i32 %kept, ptr %q\ncall void @llvm.assume(i1 %c)",
        "",
    );
    let (before, doomed) =
        (insts(&func).collect::<Vec<_>>(), ["slot", "dead", "sum"].map(|name| inst(&func, name)));
    assert!(remove_dead(&mut func, before.clone()));
    assert_valid(&func);
    assert_eq!(
        before.iter().copied().filter(|&inst| !func.has_inst(inst)).collect::<Vec<_>>(),
        doomed
    );
    assert!(!remove_dead(&mut func, before));
}

#[test]
fn folding_a_branch_leaves_trivial_phis() {
    let mut func = in_loop(
        "",
        "%carried = phi i32 [ %n, %entry ], [ %x, %latch ]\nswitch i8 2, label %other [ i8 1, label %other\n i8 2, label %join ]
         other:\nbr i1 true, label %join, label %exit\njoin:\n%x = phi i32 [ %carried, %loop ], [ 5, %other ]\nstore i32 %x, ptr %p",
        "",
    );
    let phis = ["i", "carried", "x"].map(|name| value(&func, name));
    assert!(!remove_trivial_phis(&mut func, phis));
    let header = func.def_block(phis[0]).unwrap();
    func.keep_only_edge(Edge::new(header, 2));
    assert!(remove_unreachable_blocks(&mut func));
    assert!(remove_trivial_phis(&mut func, phis));
    assert_valid(&func);
    assert_eq!(func.blocks().count(), 5);
    assert_eq!(func.operands(all(&func, Opcode::Store)[0])[1], value(&func, "n"));
}
