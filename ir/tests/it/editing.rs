//! Random edits keep use lists, phis, edges and the order of instructions consistent.

use std::collections::BTreeMap;

use chrec_ir::{Block, Edge, Function, Inst, Opcode, Type, Use, Value};
use proptest::collection::vec;
use proptest::prelude::*;

fn pick<T: Copy>(items: impl IntoIterator<Item = T>, index: usize) -> Option<T> {
    let items: Vec<_> = items.into_iter().collect();
    items.get(index % items.len().max(1)).copied()
}

fn insts(func: &Function) -> impl Iterator<Item = Inst> + '_ {
    func.blocks().flat_map(|block| func.insts(block))
}

fn values(func: &Function) -> impl Iterator<Item = Value> + '_ {
    func.params().iter().copied().chain(insts(func).flat_map(|inst| func.results(inst)))
}

fn edges(func: &Function) -> impl Iterator<Item = Edge> + '_ {
    func.blocks().flat_map(|block| func.out_edges(block))
}

/// What each phi takes along each edge.
fn incomings(func: &Function) -> BTreeMap<(Value, Edge), Value> {
    let phis = func.blocks().flat_map(|block| func.phis(block));
    phis.flat_map(|phi| func.incomings(phi).map(move |(edge, value)| ((phi, edge), value)))
        .collect()
}

/// Edits instructions. Does nothing if the function has no place for the edit.
fn edit_insts(func: &mut Function, kind: u8, [a, b, c]: [usize; 3]) -> Option<()> {
    let (x, y) = (pick(values(func), b)?, pick(values(func), c)?);
    let point = pick(insts(func).filter(|&inst| !func.is_phi(inst)), a)?;
    let inner = pick(insts(func).filter(|&inst| !func.opcode(inst).is_terminator()), b);
    match kind {
        0 => {
            // Enough insertions at one place to use up the room between two labels.
            let mut next = point;
            for _ in 0..[1, 2, 40][c % 3] {
                let sum = func.before(next).add(x, y);
                next = func.def_inst(sum)?;
            }
        }
        1 | 2 => {
            let phi = func.add_phi(func.block_of(point), Type::I8);
            for (n, edge) in func.preds(func.block_of(point)).to_vec().into_iter().enumerate() {
                func.set_incoming(phi, edge, pick(values(func), b + n)?);
            }
        }
        3 => func.remove_inst(inner?),
        4 => func.move_before(inner.filter(|&inst| !func.is_phi(inst))?, point),
        5 => {
            func.replace_all_uses(x, y);
            assert!(x == y || !func.is_used(x));
        }
        _ => func.set_operand(inner?, pick(0..func.operands(inner?).len(), a)?, y),
    }
    Some(())
}

/// Edits the control flow, and checks that phis keep what they take along untouched edges.
fn edit_edges(func: &mut Function, kind: u8, [a, b, c]: [usize; 3]) -> Option<()> {
    let (block, other) = (pick(func.blocks(), a)?, pick(func.blocks().skip(1), b)?);
    let edge = pick(edges(func), c);
    let (before, revision) = (incomings(func), func.cfg_revision());
    let moved: Box<dyn Fn(Edge) -> Option<Edge>> = match kind {
        0 | 1 => {
            func.remove_inst(func.terminator(block));
            let targets: Vec<Block> =
                (0..c % 4).filter_map(|n| pick(func.blocks().skip(1), b + n / 2)).collect();
            func.at_end(block).terminate(Opcode::OpaqueTerminator, &[], &[], &targets);
            Box::new(move |e| (e.from != block).then_some(e))
        }
        2 => {
            func.redirect(edge?, other);
            Box::new(move |e| (Some(e) != edge).then_some(e))
        }
        3 => {
            let middle = func.split_edge(edge?);
            Box::new(move |e| Some(if Some(e) == edge { Edge::new(middle, 0) } else { e }))
        }
        4 => {
            let tail = func.split_block(pick(func.insts(block).filter(|&i| !func.is_phi(i)), c)?);
            Box::new(move |e| Some(if e.from == block { Edge { from: tail, ..e } } else { e }))
        }
        5 => {
            let kept = edge?;
            func.keep_only_edge(kept);
            Box::new(move |e| match e.from == kept.from {
                true => (e == kept).then_some(Edge::new(e.from, 0)),
                false => Some(e),
            })
        }
        _ => {
            match *func.preds(other) {
                [] => func.remove_blocks(&[other]),
                [only] if only.from != other && func.succs(only.from).len() == 1 => {
                    func.merge_into_pred(other);
                }
                _ => return None,
            }
            assert!(!func.has_block(other));
            return Some(());
        }
    };
    assert!(func.cfg_revision() > revision);
    for ((phi, edge), value) in before {
        assert!(moved(edge).is_none_or(|edge| func.incoming(phi, edge) == value));
    }
    Some(())
}

fn check_uses(func: &Function) {
    let mut expected = vec![Vec::new(); func.value_capacity()];
    for inst in insts(func) {
        for (index, &value) in func.operands(inst).iter().enumerate() {
            assert!(func.has_value(value));
            expected[value.as_u32() as usize].push(Use { inst, index });
        }
    }
    for (id, mut expected) in (0..).zip(expected) {
        let mut listed: Vec<_> = func.uses(func.id(id)).collect();
        listed.sort();
        expected.sort();
        assert_eq!(listed, expected);
    }
}

fn check_block(func: &Function, block: Block) {
    let insts: Vec<_> = func.insts(block).collect();
    assert!(func.insts_rev(block).eq(insts.iter().rev().copied()));
    assert!(insts.iter().all(|&inst| func.block_of(inst) == block));
    assert!(insts.is_sorted_by(|&a, &b| func.precedes(a, b) && !func.precedes(b, a)));
    let (phis, others) = insts.split_at(func.phis(block).count());
    assert!(phis.iter().all(|&phi| func.operands(phi).len() == func.preds(block).len()));
    assert!(!others.iter().any(|&inst| func.is_phi(inst)));
    assert_eq!(func.first_non_phi(block), others.first().copied());
    for (position, &edge) in func.preds(block).iter().enumerate() {
        assert_eq!((func.target(edge), func.pred_position(edge)), (block, position));
    }
    assert!(func.out_edges(block).all(|edge| func.preds(func.target(edge)).contains(&edge)));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn edits_keep_the_tables_consistent(
        edits in vec((any::<bool>(), 0..7u8, [0..999usize, 0..999, 0..999]), 0..80),
    ) {
        let mut func = Function::new("edited");
        func.add_param(Type::I8);
        let blocks = [func.entry(), func.add_block(), func.add_block(), func.add_block()];
        for block in blocks {
            func.at_end(block).terminate(Opcode::OpaqueTerminator, &[], &[], &blocks[1..]);
        }
        for (of_insts, kind, picks) in edits {
            let edit = if of_insts { edit_insts } else { edit_edges };
            edit(&mut func, kind, picks);
            check_uses(&func);
            func.blocks().for_each(|block| check_block(&func, block));
        }
    }
}
