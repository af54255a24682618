//! The natural loops of a function, and how they nest.

mod discovery;

use std::ops::Range;

use chrec_ir::{Block, Dominators, Edge, Function, Inst, Table, Value, define_id};
use smallvec::SmallVec;

define_id! {
    /// A natural loop of a [`LoopForest`]. An outer loop's id is less than those of the loops in it.
    ///
    /// It is good in every forest of its function until the control flow changes, other than by
    /// [`establish`](crate::establish).
    Loop, "loop"
}

/// A [`Loop`] is of another function, or from before a change of the control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("the loop belongs to another function, or the control flow has changed since")]
#[non_exhaustive]
pub struct ForeignLoop;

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
    preheader: Option<Block>,
    /// The closest block that dominates every latch.
    last_sure_block: Block,
    has_irreducible_cycle: bool,
}

/// The dominators and the natural loops of a function.
///
/// A cycle with several entries is no loop; see [`irreducible_entries`](Self::irreducible_entries).
/// Unreachable blocks are in no loop, and their edges are ignored.
///
/// An analysis lends its forest, and borrows the function. One that you [make](Self::new) stays right
/// until a block or an edge changes, which [`is_current`](Self::is_current) tells.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_llvm as llvm; }
/// # let func = chrec::llvm::parse_function(include_str!("../tests/nest.ll"))?;
/// // for (i = 0; i != n; i++) for (j = 0; j != n; j++)
/// let invariance = chrec::loops::Invariance::new(&func);
/// let forest = invariance.loops();
/// let depths: Vec<u32> = forest.loops().map(|lp| forest.depth(lp)).collect();
/// assert_eq!(depths, [1, 2]);
/// let inner = forest.loops().last().unwrap();
/// assert_eq!(func.block_name(forest.preheader(inner).unwrap()), Some("outer"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
///
/// Like indexing, methods panic when given a stale loop, or an id of another function.
/// [`has_loop`](Self::has_loop) tells beforehand.
#[doc(alias = "LoopInfo")]
#[derive(Debug)]
pub struct LoopForest {
    dominators: Dominators,
    loops: Table<Loop, LoopData>,
    /// The innermost loop of each block, or `OUTSIDE`.
    innermost: Table<Block, u32>,
    /// The blocks of all loops; those of each loop are contiguous.
    blocks: Vec<Block>,
    irreducible_entries: Vec<Block>,
}

impl LoopForest {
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

    /// Whether the loop is one of this forest.
    #[inline]
    pub fn has_loop(&self, lp: Loop) -> bool {
        self.loops.get(lp).is_some()
    }

    /// How many loops there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.loops.rows().len()
    }

    /// Whether there is no loop.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.loops.rows().is_empty()
    }

    /// Every [`Loop`], each before those nested in it, and siblings in the order in which they run.
    /// Reversed, it gives inner loops first.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.ids(0..self.len() as u32)
    }

    /// The [`Loop`] and all those nested in it, in the order of [`loops`](Self::loops).
    pub fn nest(
        &self,
        lp: Loop,
    ) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.ids(lp.as_u32()..self.data(lp).end)
    }

    /// The loops directly in `parent`, or the outermost ones for `None`.
    pub fn children(&self, parent: Option<Loop>) -> impl Iterator<Item = Loop> + '_ {
        let (first, end) =
            parent.map_or((0, self.len() as u32), |lp| (lp.as_u32() + 1, self.data(lp).end));
        let within = move |id: u32| (id < end).then(|| self.id(id));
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
        self.data(lp).end == lp.as_u32() + 1
    }

    /// The innermost loop that holds the block.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        Some(self.innermost[block]).filter(|&id| id != OUTSIDE).map(|id| self.id(id))
    }

    /// The loop whose header the block is.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.loop_of(block).filter(|&lp| self.header(lp) == block)
    }

    /// Whether `inner` is `outer` or is nested in it.
    #[inline]
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        self.data(inner).end <= self.data(outer).end && outer <= inner
    }

    /// Whether the block is in the loop, at any depth.
    #[inline]
    pub fn contains(&self, lp: Loop, block: Block) -> bool {
        (lp.as_u32()..self.data(lp).end).contains(&self.innermost[block])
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
        let end = if self.is_innermost(lp) {
            end
        } else {
            self.data(self.id(lp.as_u32() + 1)).blocks.start
        };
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

    /// The value that a header phi has on every entry into its loop; `None` if the entries differ,
    /// or if the value is no such phi.
    #[inline]
    pub fn start_value(&self, func: &Function, phi: Value) -> Option<Value> {
        common_incoming(func, phi, self.entry_edges(self.loop_of_phi(func, phi)?))
    }

    /// Like [`start_value`](Self::start_value), for the back edges.
    #[inline]
    pub fn next_value(&self, func: &Function, phi: Value) -> Option<Value> {
        common_incoming(func, phi, self.back_edges(self.loop_of_phi(func, phi)?))
    }

    /// The loop in whose header the value is a phi.
    #[inline]
    pub fn loop_of_phi(&self, func: &Function, phi: Value) -> Option<Loop> {
        let inst = func.def_inst(phi).filter(|&inst| func.is_phi(inst))?;
        self.headed_by(func.block_of(inst))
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
        self.assert_current(func);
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
    #[inline]
    pub fn preheader(&self, lp: Loop) -> Option<Block> {
        self.data(lp).preheader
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

    pub(crate) fn assert_current(&self, func: &Function) {
        assert!(self.is_current(func), "the forest describes other control flow");
    }

    #[inline]
    fn data(&self, lp: Loop) -> &LoopData {
        &self.loops[lp]
    }

    #[inline]
    fn id(&self, number: u32) -> Loop {
        self.loops.owner().id(number)
    }

    fn ids(
        &self,
        numbers: Range<u32>,
    ) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        let owner = self.loops.owner();
        numbers.map(move |number| owner.id(number))
    }
}

#[inline]
fn common_incoming(func: &Function, phi: Value, edges: &[Edge]) -> Option<Value> {
    let mut values = edges.iter().map(|&edge| func.incoming(phi, edge));
    values.next().filter(|&first| values.all(|value| value == first))
}
