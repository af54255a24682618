//! Iterated dominance frontiers, in time near the size of the answer and in linear space.

use std::collections::BinaryHeap;

use chrec_ir::{Block, Dominators, Function};
use cranelift_entity::EntityRef;

const ABSENT: u32 = u32::MAX;

/// The edges that are not in the dominator tree, in preorder of their sources.
///
/// The frontier of a block `b` holds the targets of those edges that leave its subtree, which is a
/// run of the list, and whose immediate dominator precedes `b`. Many edges may have one target, such
/// as a shared trap, and only the first in the run is of use: the one before it must precede `b` too.
/// So an edge's key is the later of those two positions, and a tree of minima finds the low keys.
#[derive(Debug)]
pub(crate) struct Frontiers {
    /// Each block's position in preorder of the dominator tree.
    positions: Vec<u32>,
    /// For each position, where the edges of its block start.
    starts: Vec<u32>,
    targets: Vec<Block>,
    /// A binary heap whose leaves hold the key of each edge.
    minima: Vec<u32>,
    /// The leaves that one search has taken out, to see each edge once.
    taken: Vec<(usize, u32)>,
    /// The leaves that led out from under a root, after the position of their target's immediate
    /// dominator. They stay out until a root lies that high, so neighbours do not each meet them.
    shelved: BinaryHeap<(u32, usize, u32)>,
    nodes: Vec<usize>,
}

impl Frontiers {
    pub(crate) fn new(func: &Function, dominators: &Dominators) -> Self {
        let preorder = dominators.subtree(func.entry());
        let mut positions = vec![ABSENT; func.block_capacity()];
        let (mut starts, mut targets) = (Vec::with_capacity(preorder.len() + 1), Vec::new());
        let (mut keys, mut last_sources) = (Vec::new(), vec![0; func.block_capacity()]);
        for (position, &block) in (0..).zip(preorder) {
            positions[block.index()] = position;
            starts.push(targets.len() as u32);
            for &to in func.succs(block).iter().filter(|&&to| dominators.idom(to) != Some(block)) {
                // The immediate dominator dominates the source too, so it has its position.
                let idom = dominators.idom(to).map_or(ABSENT, |idom| positions[idom.index()]);
                keys.push(idom.max(std::mem::replace(&mut last_sources[to.index()], position)));
                targets.push(to);
            }
        }
        starts.push(targets.len() as u32);
        let mut minima = vec![ABSENT; targets.len()];
        minima.extend(keys);
        for node in (1..targets.len()).rev() {
            minima[node] = minima[2 * node].min(minima[2 * node + 1]);
        }
        let (taken, shelved, nodes) = Default::default();
        Self { positions, starts, targets, minima, taken, shelved, nodes }
    }

    /// A block's position in preorder of the dominator tree; past all others if it is unreachable.
    pub(crate) fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }

    /// Appends the iterated frontier of the reachable `blocks`, with repeats, as far as `root`
    /// strictly dominates it. The rest never leads back there, so it is not followed.
    pub(crate) fn extend(&mut self, dominators: &Dominators, root: Block, blocks: &mut Vec<Block>) {
        let top = self.position(root);
        while let Some(&(_, leaf, key)) = self.shelved.peek().filter(|&&(idom, ..)| idom >= top) {
            self.shelved.pop();
            self.set_leaf(leaf, key);
        }
        let mut done = 0;
        while let Some(&block) = blocks.get(done) {
            done += 1;
            if !dominators.strictly_dominates(root, block) {
                continue;
            }
            let position = self.position(block);
            let end = position as usize + dominators.subtree(block).len();
            self.cover(self.starts[position as usize], self.starts[end]);
            while let Some(node) = self.nodes.pop() {
                if self.minima[node] >= position {
                    continue;
                }
                match node.checked_sub(self.targets.len()) {
                    None => self.nodes.extend([2 * node, 2 * node + 1]),
                    Some(edge) => {
                        let (join, key) = (self.targets[edge], self.minima[node]);
                        let idom = dominators.idom(join).map_or(0, |idom| self.position(idom));
                        if idom >= top {
                            blocks.push(join);
                            self.taken.push((node, key));
                        } else {
                            self.shelved.push((idom, node, key));
                        }
                        self.set_leaf(node, ABSENT);
                    }
                }
            }
        }
        while let Some((leaf, key)) = self.taken.pop() {
            self.set_leaf(leaf, key);
        }
    }

    /// Pushes the fewest nodes whose leaves are the edges `start..end`.
    fn cover(&mut self, start: u32, end: u32) {
        let (mut low, mut high) =
            (start as usize + self.targets.len(), end as usize + self.targets.len());
        while low < high {
            self.nodes.extend((low % 2 == 1).then_some(low));
            self.nodes.extend((high % 2 == 1).then_some(high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    fn set_leaf(&mut self, mut node: usize, key: u32) {
        self.minima[node] = key;
        while node > 1 {
            node /= 2;
            self.minima[node] = self.minima[2 * node].min(self.minima[2 * node + 1]);
        }
    }
}
