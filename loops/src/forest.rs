//! The natural loops of a function, and how they nest.

use std::ops::Range;

use chrec_ir::{Block, Dominators, Edge, Function, Inst, Opcode, Value};
use cranelift_entity::{EntityRef, entity_impl};
use smallvec::SmallVec;

/// A natural loop of a [`LoopForest`]. An outer loop's id is less than those of the loops in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// Stands for the function's body outside every loop.
const OUTSIDE: u32 = u32::MAX;

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// Ids from the loop's own up to this one, exclusive, are nested in it.
    end: u32,
    /// Its part of `LoopForest::blocks`.
    blocks: Range<u32>,
    back_edges: SmallVec<[Edge; 1]>,
    entry_edges: SmallVec<[Edge; 1]>,
    exit_edges: SmallVec<[Edge; 2]>,
    /// The closest block that dominates every latch.
    last_sure_block: Block,
    has_irreducible_cycle: bool,
}

/// The dominators and the natural loops of a function.
///
/// Like [`Dominators`], it stays right until a block or an edge changes. A cycle with several
/// entries is no loop; see [`irreducible_entries`](Self::irreducible_entries). Unreachable blocks
/// are in no loop, and their edges are ignored.
#[derive(Clone, Debug)]
pub struct LoopForest {
    dominators: Dominators,
    loops: Vec<LoopData>,
    /// The innermost loop of each block, or `OUTSIDE`.
    innermost: Vec<u32>,
    /// The blocks of all loops; those of each loop are contiguous.
    blocks: Vec<Block>,
    irreducible_entries: Vec<Block>,
}

impl LoopForest {
    /// Finds the loops, in near-linear time and without recursion.
    pub fn new(func: &Function) -> Self {
        let dominators = Dominators::new(func);
        let nesting = Nesting::new(func, &dominators);
        let mut forest = Self {
            dominators,
            loops: Vec::with_capacity(nesting.loops.len()),
            innermost: Vec::new(),
            blocks: Vec::new(),
            irreducible_entries: Vec::new(),
        };
        forest.number_loops(nesting);
        forest.list_blocks();
        forest.list_edges(func);
        forest
    }

    /// Whether the forest still describes the function that it was computed for.
    #[inline]
    pub fn is_current(&self, func: &Function) -> bool {
        self.dominators.is_current(func)
    }

    /// The dominator tree.
    #[inline]
    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }

    /// How many loops there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Whether there is no loop.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Every loop, each before those nested in it, and siblings in the order in which they run.
    /// Reversed, it gives inner loops first.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(Loop)
    }

    /// The loop and all those nested in it, in the order of [`loops`](Self::loops).
    pub fn nest(
        &self,
        lp: Loop,
    ) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (lp.0..self.data(lp).end).map(Loop)
    }

    /// The loops directly in `parent`, or the outermost ones for `None`.
    pub fn children(&self, parent: Option<Loop>) -> impl Iterator<Item = Loop> + '_ {
        let (first, end) =
            parent.map_or((0, self.len() as u32), |lp| (lp.0 + 1, self.data(lp).end));
        let within = move |id: u32| (id < end).then_some(Loop(id));
        std::iter::successors(within(first), move |&child| within(self.data(child).end))
    }

    /// The loop directly around this one.
    #[inline]
    pub fn parent(&self, lp: Loop) -> Option<Loop> {
        self.data(lp).parent
    }

    /// The loop, then those around it from the inside out.
    pub fn ancestors(&self, lp: Loop) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(Some(lp), |&lp| self.parent(lp))
    }

    /// 1 for an outermost loop, 2 for one in it, and so on.
    #[inline]
    pub fn depth(&self, lp: Loop) -> u32 {
        self.data(lp).depth
    }

    /// Whether no loop is nested in this one.
    #[inline]
    pub fn is_innermost(&self, lp: Loop) -> bool {
        self.data(lp).end == lp.0 + 1
    }

    /// The innermost loop that holds the block.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        Some(self.innermost[block.index()]).filter(|&id| id != OUTSIDE).map(Loop)
    }

    /// The loop whose header the block is.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.loop_of(block).filter(|&lp| self.header(lp) == block)
    }

    /// Whether `inner` is `outer` or is nested in it.
    #[inline]
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        (outer.0..self.data(outer).end).contains(&inner.0)
    }

    /// Whether the block is in the loop, at any depth.
    #[inline]
    pub fn contains(&self, lp: Loop, block: Block) -> bool {
        self.encloses(lp, Loop(self.innermost[block.index()]))
    }

    /// Whether the value is the result of an instruction in the loop.
    #[inline]
    pub fn defines(&self, func: &Function, lp: Loop, value: Value) -> bool {
        func.def_block(value).is_some_and(|block| self.contains(lp, block))
    }

    /// The block by which the loop is entered, and which dominates all of it.
    #[inline]
    pub fn header(&self, lp: Loop) -> Block {
        self.data(lp).header
    }

    /// All blocks of the loop: its [`own_blocks`](Self::own_blocks), then those of each inner loop.
    #[inline]
    pub fn blocks(&self, lp: Loop) -> &[Block] {
        let Range { start, end } = self.data(lp).blocks;
        &self.blocks[start as usize..end as usize]
    }

    /// The blocks that are in the loop and in no inner one, in reverse postorder.
    pub fn own_blocks(&self, lp: Loop) -> &[Block] {
        let Range { start, end } = self.data(lp).blocks;
        let end = if self.is_innermost(lp) { end } else { self.data(Loop(lp.0 + 1)).blocks.start };
        &self.blocks[start as usize..end as usize]
    }

    /// All instructions of the loop, in the order of [`blocks`](Self::blocks).
    pub fn insts<'a>(&'a self, func: &'a Function, lp: Loop) -> impl Iterator<Item = Inst> + 'a {
        self.blocks(lp).iter().flat_map(|&block| func.insts(block))
    }

    /// The edges from the loop to its header. Their sources are the latches.
    #[inline]
    pub fn back_edges(&self, lp: Loop) -> &[Edge] {
        &self.data(lp).back_edges
    }

    /// The edges from outside to the header.
    #[inline]
    pub fn entry_edges(&self, lp: Loop) -> &[Edge] {
        &self.data(lp).entry_edges
    }

    /// The edges that leave the loop, in reverse postorder of their sources.
    #[inline]
    pub fn exit_edges(&self, lp: Loop) -> &[Edge] {
        &self.data(lp).exit_edges
    }

    /// The blocks that an edge leaves the loop from, each once, in reverse postorder.
    pub fn exiting_blocks(&self, lp: Loop) -> impl Iterator<Item = Block> + '_ {
        self.exit_edges(lp).chunk_by(|a, b| a.from == b.from).map(|edges| edges[0].from)
    }

    /// The blocks that the loop leaves to, each once, in reverse postorder.
    pub fn exit_blocks(&self, func: &Function, lp: Loop) -> Vec<Block> {
        let mut blocks: Vec<_> =
            self.exit_edges(lp).iter().map(|&edge| func.target(edge)).collect();
        blocks.sort_unstable_by_key(|&block| self.dominators.rank(block));
        blocks.dedup();
        blocks
    }

    /// The block that all back edges leave, if there is only one.
    pub fn latch(&self, lp: Loop) -> Option<Block> {
        let (first, others) = self.back_edges(lp).split_first()?;
        others.iter().all(|edge| edge.from == first.from).then_some(first.from)
    }

    /// The block that is the only way into the loop, if it does nothing but jump there.
    pub fn preheader(&self, func: &Function, lp: Loop) -> Option<Block> {
        let &[Edge { from, .. }] = self.entry_edges(lp) else { return None };
        (func.opcode(func.terminator(from)) == Opcode::Jump).then_some(from)
    }

    /// The closest block that dominates every latch: the latch, if there is only one.
    #[inline]
    pub fn common_latch_dominator(&self, lp: Loop) -> Block {
        self.data(lp).last_sure_block
    }

    /// Whether every iteration that takes a back edge has passed this block of the loop.
    #[inline]
    pub fn dominates_latches(&self, lp: Loop, block: Block) -> bool {
        self.dominators.dominates(block, self.data(lp).last_sure_block)
    }

    /// The blocks at which cycles that are no natural loops are re-entered, in reverse postorder.
    pub fn irreducible_entries(&self) -> &[Block] {
        &self.irreducible_entries
    }

    /// Whether the loop holds a cycle with several entries, at any depth.
    #[inline]
    pub fn has_irreducible_cycle(&self, lp: Loop) -> bool {
        self.data(lp).has_irreducible_cycle
    }

    #[inline]
    fn data(&self, lp: Loop) -> &LoopData {
        &self.loops[lp.index()]
    }

    /// Renumbers the loops in preorder, so that nesting is a comparison of ids.
    fn number_loops(&mut self, Nesting { loops: found, mut innermost }: Nesting) {
        // They were found inner first, and later siblings first.
        let mut sizes = vec![1; found.len()];
        for (old, &(_, parent)) in found.iter().enumerate() {
            if parent != OUTSIDE {
                sizes[parent as usize] += sizes[old];
            }
        }
        let mut ids = vec![0; found.len()];
        let (mut next_child, mut next_root) = (vec![0; found.len()], 0);
        for (old, &(_, parent)) in found.iter().enumerate().rev() {
            let free = next_child.get_mut(parent as usize).unwrap_or(&mut next_root);
            ids[old] = std::mem::replace(free, *free + sizes[old]);
            next_child[old] = ids[old] + 1;
        }
        let mut by_id = next_child;
        for (old, &id) in ids.iter().enumerate() {
            by_id[id as usize] = old as u32;
        }
        for (id, old) in (0..).zip(by_id) {
            let (header, parent) = found[old as usize];
            let parent = ids.get(parent as usize).copied().map(Loop);
            self.loops.push(LoopData {
                header,
                parent,
                depth: parent.map_or(1, |parent| self.depth(parent) + 1),
                end: id + sizes[old as usize],
                blocks: 0..0,
                back_edges: SmallVec::new(),
                entry_edges: SmallVec::new(),
                exit_edges: SmallVec::new(),
                last_sure_block: header,
                has_irreducible_cycle: false,
            });
        }
        for old in innermost.iter_mut().filter(|old| **old != OUTSIDE) {
            *old = ids[*old as usize];
        }
        self.innermost = innermost;
    }

    /// Sorts the blocks by innermost loop, by counting.
    fn list_blocks(&mut self) {
        let mut starts = vec![0; self.len() + 1];
        for &id in self.innermost.iter().filter(|&&id| id != OUTSIDE) {
            starts[id as usize + 1] += 1;
        }
        for id in 0..self.len() {
            starts[id + 1] += starts[id];
        }
        for (id, data) in self.loops.iter_mut().enumerate() {
            data.blocks = starts[id]..starts[data.end as usize];
        }
        self.blocks = vec![Block::new(0); starts[self.len()] as usize];
        for &block in self.dominators.reverse_postorder() {
            if let Some(lp) = self.loop_of(block) {
                self.blocks[starts[lp.index()] as usize] = block;
                starts[lp.index()] += 1;
            }
        }
    }

    fn list_edges(&mut self, func: &Function) {
        for position in 0..self.dominators.reverse_postorder().len() {
            let from = self.dominators.reverse_postorder()[position];
            for (index, &to) in func.succs(from).iter().enumerate() {
                let edge = Edge::new(from, index);
                let mut around = self.loop_of(from);
                while let Some(left) = around.filter(|&lp| !self.contains(lp, to)) {
                    self.loops[left.index()].exit_edges.push(edge);
                    around = self.parent(left);
                }
                let retreats = self.dominators.rank(to) as usize <= position;
                if retreats && !self.dominators.dominates(to, from) {
                    self.note_irreducible(to, around);
                }
                if let Some(lp) = self.headed_by(to) {
                    self.note_header_edge(lp, edge);
                }
            }
        }
        self.irreducible_entries.sort_unstable_by_key(|&block| self.dominators.rank(block));
        self.irreducible_entries.dedup();
    }

    fn note_header_edge(&mut self, lp: Loop, edge: Edge) {
        let is_back_edge = self.contains(lp, edge.from);
        let data = &mut self.loops[lp.index()];
        if is_back_edge {
            let so_far = if data.back_edges.is_empty() { edge.from } else { data.last_sure_block };
            data.last_sure_block = self.dominators.common_dominator(so_far, edge.from);
            data.back_edges.push(edge);
        } else {
            data.entry_edges.push(edge);
        }
    }

    fn note_irreducible(&mut self, entry: Block, mut around: Option<Loop>) {
        self.irreducible_entries.push(entry);
        while let Some(lp) = around.filter(|&lp| !self.has_irreducible_cycle(lp)) {
            self.loops[lp.index()].has_irreducible_cycle = true;
            around = self.parent(lp);
        }
    }
}

/// The loops in the order of their discovery: header and parent, and each block's innermost loop.
struct Nesting {
    loops: Vec<(Block, u32)>,
    innermost: Vec<u32>,
}

impl Nesting {
    /// Walks backwards from each header's latches, inner headers first, stepping over each loop
    /// that is already known.
    fn new(func: &Function, dominators: &Dominators) -> Self {
        let mut nesting =
            Self { loops: Vec::new(), innermost: vec![OUTSIDE; func.block_capacity()] };
        // A union-find forest whose roots are the outermost loops so far.
        let mut outer: Vec<u32> = Vec::new();
        let mut pending = Vec::new();
        let sources = |block| func.preds(block).iter().map(|edge| edge.from);
        for &header in dominators.reverse_postorder().iter().rev() {
            pending.extend(sources(header).filter(|&from| dominators.dominates(header, from)));
            if pending.is_empty() {
                continue;
            }
            let id = nesting.loops.len() as u32;
            nesting.loops.push((header, OUTSIDE));
            outer.push(id);
            nesting.innermost[header.index()] = id;
            while let Some(mut block) = pending.pop() {
                let mut known = nesting.innermost[block.index()];
                if known == OUTSIDE {
                    nesting.innermost[block.index()] = id;
                } else {
                    while outer[known as usize] != known {
                        outer[known as usize] = outer[outer[known as usize] as usize];
                        known = outer[known as usize];
                    }
                    if known == id {
                        continue;
                    }
                    outer[known as usize] = id;
                    nesting.loops[known as usize].1 = id;
                    block = nesting.loops[known as usize].0;
                }
                pending.extend(sources(block).filter(|&from| dominators.is_reachable(from)));
            }
        }
        nesting
    }
}
