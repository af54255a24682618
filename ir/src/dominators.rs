//! Dominance between blocks, edges, instructions and uses, each in constant time.

mod construction;

use smallvec::SmallVec;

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
    retreating_edges: SmallVec<[Edge; 4]>,
    cfg_revision: u64,
}

impl Dominators {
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

    /// The edges that do not lead onward in reverse postorder. Every reachable cycle has one.
    #[doc(hidden)]
    pub fn retreating_edges(&self) -> &[Edge] {
        &self.retreating_edges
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
