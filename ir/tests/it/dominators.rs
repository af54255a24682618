//! The dominator tree against the definition: what is cut off when a block or an edge goes.

use chrec_ir::{Block, Dominators, Edge, Function, Opcode};
use proptest::collection::vec;
use proptest::prelude::*;

fn graph(successors: &[Vec<usize>]) -> Function {
    let mut func = Function::new("graph");
    let others: Vec<_> = successors.iter().map(|_| func.add_block()).collect();
    func.at_end(Block::from_u32(0)).jump(others[0]);
    for (&block, targets) in others.iter().zip(successors) {
        let targets: Vec<_> = targets.iter().map(|to| others[to % others.len()]).collect();
        func.at_end(block).terminate(Opcode::OpaqueTerminator, &[], &[], &targets);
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
            prop_assert!(tree.children(block).all(|child| tree.idom(child) == Some(block)));
            prop_assert!(tree.idom(block).is_none_or(|idom| tree.rank(idom) < tree.rank(block)));
        }
    }
}
