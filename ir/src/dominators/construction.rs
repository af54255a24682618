//! Builds the dominator tree with Georgiadis's semi-NCA algorithm.
//!
//! A depth-first search numbers the blocks. The semidominator of a block is the first one from
//! which a path reaches it through later blocks only. Its immediate dominator is the nearest common
//! ancestor, in the dominator tree, of its semidominator and its parent in the search. For a block
//! with one edge into it, as most are, all three are the same.

use smallvec::SmallVec;

use super::{Dominators, Node, UNREACHABLE};
use crate::{Block, Edge, Function, Table};

/// A reachable block. Vertices know each other by their position in preorder of the search.
#[derive(Clone, Copy)]
struct Vertex<'f> {
    block: Block,
    /// The successors that the search has yet to look at.
    unsearched: &'f [Block],
    parent: u32,
    /// Whether several edges lead into it.
    is_join: bool,
    /// First the semidominator, then the immediate dominator.
    dominator: u32,
    /// An ancestor in the search, and the least semidominator on the path up to it.
    shortcut: (u32, u32),
    /// How many blocks it dominates, and where its next child goes in preorder of the tree.
    size: u32,
    free: u32,
}

impl Dominators {
    /// Computes the tree, in near-linear time and without recursion.
    #[doc(hidden)]
    pub fn new(func: &Function) -> Self {
        let blank =
            Node { rank: UNREACHABLE, idom: None, enter: UNREACHABLE, leave: 0, forward_edges: 0 };
        let mut tree = Self {
            nodes: Table::new(func.owner(), vec![blank; func.block_capacity()]),
            reverse_postorder: Vec::with_capacity(func.block_capacity()),
            preorder: Vec::new(),
            retreating_edges: SmallVec::new(),
            cfg_revision: func.cfg_revision(),
        };
        let mut vertices = tree.search(func);
        tree.find_semidominators(func, &mut vertices);
        find_immediate_dominators(&mut vertices);
        tree.number_subtrees(&mut vertices);
        for &edge in &tree.retreating_edges {
            let target = func.target(edge);
            tree.nodes[target].forward_edges -= u32::from(tree.dominates(target, edge.from));
        }
        tree
    }

    /// Orders the blocks and counts the edges into each. Until the tree is numbered, `enter` is a
    /// block's vertex, and `leave` tells whether the search has left it.
    fn search<'f>(&mut self, func: &'f Function) -> Vec<Vertex<'f>> {
        let vertex = |block, parent| Vertex {
            block,
            unsearched: func.succs(block),
            parent,
            is_join: false,
            dominator: parent,
            shortcut: (parent, parent),
            size: 1,
            free: 0,
        };
        let mut vertices = Vec::with_capacity(func.block_capacity());
        vertices.push(vertex(func.entry(), UNREACHABLE));
        let nodes = self.nodes.rows_mut();
        nodes[0].enter = 0;
        let mut current = 0;
        while let Some(from) = vertices.get_mut(current as usize) {
            // Last successor first, so that reverse postorder follows the text.
            let Some(&to) = from.unsearched.split_off_last() else {
                nodes[from.block.as_u32() as usize].leave = 1;
                self.reverse_postorder.push(from.block);
                current = from.parent;
                continue;
            };
            let node = &mut nodes[to.as_u32() as usize];
            node.forward_edges += 1;
            if node.enter == UNREACHABLE {
                node.enter = vertices.len() as u32;
                vertices.push(vertex(to, current));
                current = node.enter;
                continue;
            }
            if node.leave == 0 {
                self.retreating_edges.push(Edge::new(from.block, from.unsearched.len()));
            }
            vertices[node.enter as usize].is_join = true;
        }
        self.reverse_postorder.reverse();
        vertices
    }

    fn find_semidominators(&self, func: &Function, vertices: &mut [Vertex<'_>]) {
        let nodes = self.nodes.rows();
        for current in (1..vertices.len() as u32).rev() {
            let Vertex { block, parent: mut least, is_join: true, .. } = vertices[current as usize]
            else {
                continue;
            };
            for edge in func.preds(block) {
                let pred = nodes[edge.from.as_u32() as usize].enter;
                least = least.min(match pred <= current || pred == UNREACHABLE {
                    true => pred,
                    false => least_above(vertices, pred, current),
                });
            }
            let vertex = &mut vertices[current as usize];
            (vertex.dominator, vertex.shortcut.1) = (least, least);
        }
    }

    /// Lays the tree out in preorder, with each block's children in reverse postorder.
    fn number_subtrees(&mut self, vertices: &mut [Vertex<'_>]) {
        for current in (1..vertices.len()).rev() {
            let Vertex { dominator, size, .. } = vertices[current];
            vertices[dominator as usize].size += size;
        }
        self.preorder = self.reverse_postorder.clone();
        let (nodes, preorder) = (self.nodes.rows_mut(), &mut self.preorder[..]);
        for (rank, &block) in self.reverse_postorder.iter().enumerate() {
            let node = &mut nodes[block.as_u32() as usize];
            let (current, mut enter) = (node.enter as usize, 0);
            let Vertex { dominator, size, .. } = vertices[current];
            if let Some(idom) = vertices.get_mut(dominator as usize) {
                (node.idom, enter) = (Some(idom.block), idom.free);
                idom.free += size;
            }
            vertices[current].free = enter + 1;
            (node.rank, node.enter, node.leave) = (rank as u32, enter, enter + size);
            preorder[enter as usize] = block;
        }
    }
}

/// The least semidominator of `start` and of its ancestors that come after `current`. The path is
/// halved on the way, so that it is not walked in full again.
fn least_above(vertices: &mut [Vertex<'_>], start: u32, current: u32) -> u32 {
    let (mut below, mut least) = (start, UNREACHABLE);
    while below > current {
        let mut shortcut = vertices[below as usize].shortcut;
        if shortcut.0 > current {
            let further = vertices[shortcut.0 as usize].shortcut;
            shortcut = (further.0, further.1.min(shortcut.1));
            vertices[below as usize].shortcut = shortcut;
        }
        (below, least) = (shortcut.0, least.min(shortcut.1));
    }
    least
}

fn find_immediate_dominators(vertices: &mut [Vertex<'_>]) {
    for current in 1..vertices.len() {
        let Vertex { parent: mut idom, dominator: semi, .. } = vertices[current];
        while idom > semi {
            idom = vertices[idom as usize].dominator;
        }
        vertices[current].dominator = idom;
    }
}
