//! Dominance between blocks, edges, instructions and uses, each in constant time.

use cranelift_entity::EntityRef;

use crate::{Block, Edge, Function, Inst, Table, Use, Value};

const UNREACHABLE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The block's position in reverse postorder.
    rank: u32,
    idom: Option<Block>,
    /// The block dominates those whose `enter` lies in `enter..leave`.
    enter: u32,
    leave: u32,
    /// How many edges come from reachable blocks that this one does not dominate.
    forward_edges: u32,
}

/// The dominator tree of a function.
///
/// An analysis lends it, with its loops. Unreachable blocks dominate nothing, and nothing dominates
/// them.
///
/// # Panics
///
/// Like indexing, methods panic when given an id of another function.
// It stays right while instructions come and go, until the function's `cfg_revision` changes. It is
// not `Clone`, so that users cannot keep it past an edit.
#[derive(Debug)]
#[doc(alias = "DominatorTree")]
pub struct Dominators {
    nodes: Table<Block, Node>,
    reverse_postorder: Vec<Block>,
    preorder: Vec<Block>,
    cfg_revision: u64,
}

impl Dominators {
    /// Computes the tree, in near-linear time and without recursion.
    #[doc(hidden)]
    pub fn new(func: &Function) -> Self {
        let search = DepthFirstSearch::new(func);
        let idoms = search.immediate_dominators(func);
        let blank =
            Node { rank: UNREACHABLE, idom: None, enter: UNREACHABLE, leave: 0, forward_edges: 0 };
        let mut nodes = Table::new(func.owner(), vec![blank; func.block_capacity()]);
        for (&block, &idom) in search.preorder.iter().zip(&idoms).skip(1) {
            nodes[block].idom = Some(search.preorder[idom as usize]);
        }
        let DepthFirstSearch { preorder, postorder: mut reverse_postorder, .. } = search;
        reverse_postorder.reverse();
        let mut tree =
            Self { nodes, reverse_postorder, preorder, cfg_revision: func.cfg_revision() };
        tree.number_subtrees();
        for position in 0..tree.preorder.len() {
            let block = tree.preorder[position];
            let forward =
                |edge: &&Edge| tree.is_reachable(edge.from) && !tree.dominates(block, edge.from);
            tree.nodes[block].forward_edges =
                func.preds(block).iter().filter(forward).count() as u32;
        }
        tree
    }

    /// Lays the tree out in preorder, with each block's children in reverse postorder.
    fn number_subtrees(&mut self) {
        // `leave` holds first the size of the subtree, then the next free position in it.
        for &block in self.reverse_postorder.iter().rev() {
            self.nodes[block].leave += 1;
            let Node { idom, leave: size, .. } = self.nodes[block];
            if let Some(idom) = idom {
                self.nodes[idom].leave += size;
            }
        }
        for (rank, &block) in self.reverse_postorder.iter().enumerate() {
            let Node { idom, leave: size, .. } = self.nodes[block];
            let enter = idom.map_or(0, |idom| {
                let free = &mut self.nodes[idom].leave;
                std::mem::replace(free, *free + size)
            });
            self.nodes[block] =
                Node { rank: rank as u32, idom, enter, leave: enter + 1, forward_edges: 0 };
            self.preorder[enter as usize] = block;
        }
    }

    /// Whether the tree still describes the function that it was computed for.
    #[doc(hidden)]
    #[inline]
    pub fn is_current(&self, func: &Function) -> bool {
        self.cfg_revision == func.cfg_revision()
    }

    /// The reachable blocks, each after all its predecessors except those that close a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// A reachable block's position in [`reverse_postorder`](Self::reverse_postorder).
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[block].rank
    }

    /// Whether a path leads from the entry to the block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block) != UNREACHABLE
    }

    /// The closest strict dominator.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom
    }

    /// The block, then its dominators from the closest to the entry.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(Some(block), |&block| self.idom(block))
    }

    /// The blocks that a reachable block dominates, itself first, in preorder of the tree.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let Node { enter, leave, .. } = self.nodes[block];
        &self.preorder[enter as usize..leave as usize]
    }

    /// The blocks whose closest strict dominator is the reachable `block`.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let mut rest = &self.subtree(block)[1..];
        std::iter::from_fn(move || {
            let &child = rest.first()?;
            rest = &rest[self.subtree(child).len()..];
            Some(child)
        })
    }

    /// The closest block that dominates two reachable ones. Linear in the distance from `a`.
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        self.ancestors(a).find(|&block| self.dominates(block, b)).expect("a block is unreachable")
    }

    /// Whether every path to `b` passes `a`. A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        a.enter <= b.enter && b.enter < a.leave
    }

    /// Whether `a` dominates `b` and is not `b`.
    #[inline]
    pub fn strictly_dominates(&self, a: Block, b: Block) -> bool {
        a != b && self.dominates(a, b)
    }

    /// Whether every path to `block` passes the edge.
    #[inline]
    pub fn edge_dominates(&self, func: &Function, edge: Edge, block: Block) -> bool {
        let target = func.target(edge);
        self.dominates(target, block)
            && self.nodes[target].forward_edges == 1
            && self.strictly_dominates(edge.from, target)
    }

    /// Whether every path to `b` passes `a` first. No instruction strictly dominates itself.
    #[inline]
    pub fn inst_strictly_dominates(&self, func: &Function, a: Inst, b: Inst) -> bool {
        let (from, to) = (func.block_of(a), func.block_of(b));
        self.dominates(from, to) && (from != to || func.precedes(a, b))
    }

    /// Whether an instruction inserted just before `point` could use the value.
    #[inline]
    pub fn is_available(&self, func: &Function, value: Value, point: Inst) -> bool {
        match func.def_inst(value) {
            None => true,
            Some(def) if func.opcode(def).is_terminator() => {
                let edge = func.out_edges(func.block_of(def)).next();
                edge.is_some_and(|edge| self.edge_dominates(func, edge, func.block_of(point)))
            }
            Some(def) => self.inst_strictly_dominates(func, def, point),
        }
    }

    /// Whether the value could be the given operand. A phi reads its operands on their edges.
    pub fn dominates_use(&self, func: &Function, value: Value, operand: Use) -> bool {
        let Some(edge) = func.use_edge(operand) else {
            return self.is_available(func, value, operand.inst);
        };
        let end = func.terminator(edge.from);
        (func.def_inst(value) == Some(end) && edge.index == 0)
            || self.is_available(func, value, end)
    }
}

/// A depth-first spanning tree. Blocks are known by their position in `preorder`.
struct DepthFirstSearch {
    preorder: Vec<Block>,
    postorder: Vec<Block>,
    position: Vec<u32>,
    parent: Vec<u32>,
}

impl DepthFirstSearch {
    fn new(func: &Function) -> Self {
        let size = func.block_capacity();
        let mut search = Self {
            preorder: Vec::with_capacity(size),
            postorder: Vec::with_capacity(size),
            position: vec![UNREACHABLE; size],
            parent: Vec::with_capacity(size),
        };
        let mut stack = Vec::with_capacity(size.min(64));
        stack.push(search.enter(func, func.entry(), 0));
        while let Some((block, successors)) = stack.last_mut() {
            // Last successor first, so that reverse postorder follows the text.
            match successors.rfind(|next| search.position[next.index()] == UNREACHABLE) {
                Some(&next) => {
                    let parent = search.position[block.index()];
                    stack.push(search.enter(func, next, parent));
                }
                None => {
                    search.postorder.push(*block);
                    stack.pop();
                }
            }
        }
        search
    }

    fn enter<'f>(
        &mut self,
        func: &'f Function,
        block: Block,
        parent: u32,
    ) -> (Block, std::slice::Iter<'f, Block>) {
        self.position[block.index()] = self.preorder.len() as u32;
        self.preorder.push(block);
        self.parent.push(parent);
        (block, func.succs(block).iter())
    }

    /// The semi-NCA algorithm of Georgiadis: a block's immediate dominator is the nearest common
    /// ancestor, in the dominator tree, of its parent and its semidominator.
    fn immediate_dominators(&self, func: &Function) -> Vec<u32> {
        let count = self.preorder.len() as u32;
        let mut semi: Vec<u32> = (0..count).collect();
        // For a finished block: an ancestor, and the least semidominator on the path up to it.
        let mut shortcut: Vec<(u32, u32)> = self.parent.iter().copied().zip(0..count).collect();
        let mut path = Vec::new();
        for block in (1..count).rev() {
            let mut least = block;
            for edge in func.preds(self.preorder[block as usize]) {
                let pred = self.position[edge.from.index()];
                if pred <= block || pred == UNREACHABLE {
                    least = least.min(pred);
                    continue;
                }
                let mut top = pred;
                while shortcut[top as usize].0 > block {
                    path.push(top);
                    top = shortcut[top as usize].0;
                }
                let (root, mut lowest) = shortcut[top as usize];
                for below in path.drain(..).rev() {
                    lowest = lowest.min(shortcut[below as usize].1);
                    shortcut[below as usize] = (root, lowest);
                }
                least = least.min(lowest);
            }
            semi[block as usize] = least;
            shortcut[block as usize].1 = least;
        }
        let mut idoms = semi;
        for block in 1..count as usize {
            let mut idom = self.parent[block];
            while idom > idoms[block] {
                idom = idoms[idom as usize];
            }
            idoms[block] = idom;
        }
        idoms
    }
}
