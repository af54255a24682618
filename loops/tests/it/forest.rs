//! The loop forest against the definition of a natural loop.

use std::collections::BTreeSet;

use chrec_ir::{Block, Edge, Function};
use chrec_loops::LoopForest;
use proptest::prelude::*;

use crate::graphs::{function, graphs, reached};

/// The header, and all live blocks that reach one of its back edges without passing it.
fn natural_loop(func: &Function, header: Block) -> BTreeSet<Block> {
    let live = reached(func, &[func.entry()], None);
    let undominated = reached(func, &[func.entry()], Some(header));
    let is_latch = |block: &Block| {
        live.contains(block) && !undominated.contains(block) && func.succs(*block).contains(&header)
    };
    let is_inside = |&block: &Block| reached(func, &[block], Some(header)).iter().any(is_latch);
    let has_latch = live.iter().any(is_latch);
    live.iter().copied().filter(is_inside).chain(has_latch.then_some(header)).collect()
}

fn set<T: Ord + Copy>(items: &[T]) -> BTreeSet<T> {
    items.iter().copied().collect()
}

proptest! {
    #![proptest_config(chrec_testing::config(500))]

    #[test]
    fn loops_follow_their_definition(graph in graphs()) {
        let func = function(&graph);
        let forest = LoopForest::new(&func);
        let live = reached(&func, &[func.entry()], None);
        let edges: Vec<Edge> = live.iter().flat_map(|&block| func.out_edges(block)).collect();
        for header in func.blocks() {
            let body = natural_loop(&func, header);
            let Some(lp) = forest.headed_by(header) else {
                prop_assert!(body.is_empty());
                continue;
            };
            prop_assert_eq!(&set(forest.blocks(lp)), &body);
            prop_assert!(func.blocks().all(|block| forest.contains(lp, block) == body.contains(&block)));
            let those = |is_from_inside, test: &dyn Fn(Block) -> bool| -> BTreeSet<Edge> {
                let fits = |edge: &Edge| body.contains(&edge.from) == is_from_inside && test(func.target(*edge));
                edges.iter().copied().filter(fits).collect()
            };
            prop_assert_eq!(set(forest.back_edges(lp)), those(true, &|to| to == header));
            prop_assert_eq!(set(forest.entry_edges(lp)), those(false, &|to| to == header));
            prop_assert_eq!(set(forest.exit_edges(lp)), those(true, &|to| !body.contains(&to)));
            let around = func.blocks().filter(|&other| natural_loop(&func, other).contains(&header));
            prop_assert_eq!(forest.depth(lp) as usize, around.count());
        }
    }

    #[test]
    fn a_cycle_without_a_back_edge_is_reported(graph in graphs()) {
        let func = function(&graph);
        let forest = LoopForest::new(&func);
        let is_back_edge = |edge: Edge| forest.dominators().dominates(func.target(edge), edge.from);
        // Peeling off blocks with no forward edge left leaves just such cycles.
        let mut rest = set(&reached(&func, &[func.entry()], None));
        for _ in 0..rest.len() {
            let before = rest.clone();
            rest.retain(|&block| func.out_edges(block).any(|edge| !is_back_edge(edge) && before.contains(&func.target(edge))));
        }
        prop_assert_eq!(forest.irreducible_entries().is_empty(), rest.is_empty());
    }
}
