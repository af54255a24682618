//! The dominator tree against the definition: what is cut off when a block or an edge goes.

use chrec_ir::{Block, Dominators, Edge, Function, Inst, Opcode, Type, Use, verify};
use proptest::collection::vec;
use proptest::prelude::*;

/// Each block has two phis, an instruction and a terminator, all of which give a value.
fn graph(successors: &[Vec<usize>]) -> Function {
    let mut func = Function::new("graph");
    let param = func.add_param(Type::I8);
    let others: Vec<_> = successors.iter().map(|_| func.add_block()).collect();
    func.at_end(func.entry()).jump(others[0]);
    for (&block, targets) in others.iter().zip(successors) {
        let targets: Vec<_> = targets.iter().map(|to| others[to % others.len()]).collect();
        for _ in 0..2 {
            func.add_phi(block, Type::I8);
        }
        func.at_end(block).freeze(param);
        let results = &[Type::I8][..targets.len().min(1)];
        func.at_end(block).terminate(Opcode::OpaqueTerminator, &[param], results, &targets);
    }
    func
}

fn reached(func: &Function, is_open: impl Fn(Edge) -> bool) -> Vec<Block> {
    let (mut seen, mut pending) = (Vec::new(), vec![func.entry()]);
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            pending.extend(func.out_edges(block).filter(|&e| is_open(e)).map(|e| func.target(e)));
        }
    }
    seen
}

/// Whether the definition has given its value on every path to a reachable operand. A terminator
/// gives its value along its first edge.
fn is_defined_at(func: &Function, def: Inst, operand: Use) -> bool {
    let home = func.block_of(def);
    let is_terminator = def == func.terminator(home);
    let defines = |edge: Edge| edge.from == home && (!is_terminator || edge.index == 0);
    let is_ahead = |block| !reached(func, |edge| !defines(edge)).contains(&block);
    match func.use_edge(operand) {
        Some(edge) => defines(edge) || is_ahead(edge.from),
        None => {
            let block = func.block_of(operand.inst);
            is_ahead(block)
                || func.insts(block).take_while(|&i| i != operand.inst).any(|i| i == def)
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn an_operand_verifies_just_if_every_path_defines_it(
        successors in vec(vec(0..64usize, 0..4), 1..6),
    ) {
        let mut func = graph(&successors);
        let (tree, reachable) = (Dominators::new(&func), reached(&func, |_| true));
        let insts: Vec<_> = func.blocks().flat_map(|block| func.insts(block)).collect();
        let operands = |&inst: &Inst| (0..func.operands(inst).len()).map(move |index| Use { inst, index });
        let operands: Vec<_> = insts.iter().flat_map(operands).collect();
        for def in insts {
            let Some(value) = func.results(def).next() else { continue };
            for &operand in &operands {
                let is_reached = reachable.contains(&func.use_block(operand));
                let expected = !is_reached || is_defined_at(&func, def, operand);
                prop_assert!(!is_reached || tree.dominates_use(&func, value, operand) == expected);
                let old = func.operands(operand.inst)[operand.index];
                func.set_operand(operand.inst, operand.index, value);
                prop_assert_eq!(verify(&func).is_ok(), expected, "{}", func);
                func.set_operand(operand.inst, operand.index, old);
            }
        }
        prop_assert!(tree.is_current(&func));
        func.split_edge(Edge { from: func.entry(), index: 0 });
        prop_assert!(!tree.is_current(&func));
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn dominance_follows_its_definition(successors in vec(vec(0..64usize, 0..4), 1..16)) {
        let func = graph(&successors);
        let tree = Dominators::new(&func);
        let reachable = reached(&func, |_| true);
        for a in func.blocks() {
            prop_assert_eq!(tree.is_reachable(a), reachable.contains(&a));
            let without = reached(&func, |edge| edge.from != a);
            for b in func.blocks() {
                let expected = reachable.contains(&b) && (a == b || !without.contains(&b));
                prop_assert_eq!(tree.dominates(a, b), expected, "{} over {}", a, b);
            }
            for edge in func.out_edges(a) {
                let without = reached(&func, |other| other != edge);
                for &b in &reachable {
                    prop_assert_eq!(tree.edge_dominates(&func, edge, b), !without.contains(&b));
                }
            }
        }
        for &block in &reachable {
            let above = reachable.iter().filter(|&&a| tree.dominates(a, block));
            prop_assert_eq!(tree.ancestors(block).count(), above.count());
            prop_assert!(tree.ancestors(block).all(|a| tree.dominates(a, block)));
            let ordered = tree.reverse_postorder().iter().copied();
            let children: Vec<_> = ordered.filter(|&b| tree.idom(b) == Some(block)).collect();
            prop_assert_eq!(tree.children(block).collect::<Vec<_>>(), children);
            prop_assert_eq!(tree.reverse_postorder()[tree.rank(block) as usize], block);
            prop_assert!(tree.idom(block).is_none_or(|idom| tree.rank(idom) < tree.rank(block)));
        }
    }
}
