//! Finds the loops, and numbers them.
//!
//! A back edge is one whose target dominates its source. The loop of a header is all that reaches
//! one of its back edges without passing it, so only blocks in loops are ever walked (Tarjan,
//! "Testing flow graph reducibility").

use std::cmp::Reverse;

use chrec_ir::{Block, Dominators, Edge, Function, Opcode, Owner, Table};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{LoopData, LoopForest, OUTSIDE};

impl LoopForest {
    /// Finds the loops, in near-linear time and without recursion.
    pub fn new(func: &Function) -> Self {
        let dominators = Dominators::new(func);
        let mut innermost = Table::new(func.owner(), vec![OUTSIDE; func.block_capacity()]);
        let back_edges = back_edges(func, &dominators);
        let has_other_cycles = back_edges.len() < dominators.retreating_edges().len();
        // Until it lists the blocks, this is the stack of those that are yet to be walked.
        let mut blocks = Vec::with_capacity(func.block_capacity());
        let mut found =
            find_loops(func, &dominators, &back_edges, innermost.rows_mut(), &mut blocks);
        let mut forest = Self {
            dominators,
            loops: Table::new(func.loop_owner(), Vec::with_capacity(found.len())),
            innermost,
            blocks,
            irreducible_entries: Vec::new(),
        };
        forest.number_loops(&mut found);
        forest.list_blocks(func, &found);
        forest.list_header_edges(func);
        if has_other_cycles {
            forest.list_irreducible_entries(func);
        }
        forest
    }

    /// Catches up with edits that have kept every loop and its place, and so keeps their ids.
    pub(crate) fn refresh(&mut self, func: &mut Function) {
        func.keep_loop_owner(self.loops.owner());
        *self = Self::new(func);
    }

    /// Numbers the loops in preorder, so that nesting is a comparison of ids, and gives each its
    /// part of the list of blocks.
    fn number_loops(&mut self, found: &mut [Found]) {
        let mut next_root = Extent::default();
        for index in (0..found.len()).rev() {
            let Found { parent, size, own_blocks, .. } = found[index];
            let free = found.get_mut(parent as usize).map_or(&mut next_root, |it| &mut it.free);
            let start = *free;
            free.add(size);
            found[index].start = start;
            found[index].free =
                Extent { loops: start.loops + 1, blocks: start.blocks + own_blocks };
            found[start.loops as usize].numbered = index as u32;
        }
        for place in &*found {
            let Found { header, parent, start, size, .. } = found[place.numbered as usize];
            let parent = found.get(parent as usize).map(|parent| self.id(parent.start.loops));
            self.loops.push(LoopData {
                header,
                parent,
                depth: parent.map_or(1, |parent| self.depth(parent) + 1),
                end: start.loops + size.loops,
                blocks: start.blocks..start.blocks + size.blocks,
                back_edges: SmallVec::new(),
                entry_edges: SmallVec::new(),
                exit_edges: SmallVec::new(),
                preheader: None,
                last_sure_block: header,
                has_irreducible_cycle: false,
            });
        }
        self.blocks.resize(next_root.blocks as usize, Owner::NOBODY.id(0));
    }

    /// Lists the blocks and the exits of each loop, in reverse postorder.
    fn list_blocks(&mut self, func: &Function, found: &[Found]) {
        for innermost in self.innermost.rows_mut() {
            if let Some(lp) = found.get(*innermost as usize) {
                *innermost = lp.start.loops;
            }
        }
        let mut free: SmallVec<[u32; 16]> =
            self.loops.rows().iter().map(|data| data.blocks.start).collect();
        let (free, innermost) = (&mut free[..], self.innermost.rows());
        for &from in self.dominators.reverse_postorder() {
            let own = innermost[from.index()];
            let Some(place) = free.get_mut(own as usize) else { continue };
            self.blocks[*place as usize] = from;
            *place += 1;
            // Every block of a loop has a successor in it.
            let succs @ [_, _, ..] = func.succs(from) else { continue };
            for (index, to) in succs.iter().enumerate() {
                let (mut around, entered) = (own, innermost[to.index()]);
                while around != entered
                    && let Some(data) = self.loops.rows_mut().get_mut(around as usize)
                    && !(around..data.end).contains(&entered)
                {
                    data.exit_edges.push(Edge::new(from, index));
                    around = data.parent.map_or(OUTSIDE, |parent| parent.as_u32());
                }
            }
        }
    }

    fn list_header_edges(&mut self, func: &Function) {
        let (dominators, innermost) = (&self.dominators, &self.innermost);
        for (id, data) in (0..).zip(self.loops.rows_mut()) {
            for &edge in func.preds(data.header) {
                if (id..data.end).contains(&innermost[edge.from]) {
                    data.back_edges.push(edge);
                } else if dominators.is_reachable(edge.from) {
                    data.entry_edges.push(edge);
                }
            }
            for edges in [&mut data.back_edges[..], &mut data.entry_edges[..]] {
                if edges.len() > 1 {
                    edges.sort_unstable_by_key(|edge| (dominators.rank(edge.from), edge.index));
                }
            }
            let latches = data.back_edges.iter().map(|edge| edge.from);
            let common = latches.reduce(|a, b| dominators.common_dominator(a, b));
            data.last_sure_block = common.expect("a loop has a back edge");
            if let [Edge { from, .. }] = data.entry_edges[..]
                && matches!(func.opcode(func.terminator(from)), Opcode::Jump)
            {
                data.preheader = Some(from);
            }
        }
    }

    /// A retreating edge that is no back edge closes a cycle which has another entry.
    fn list_irreducible_entries(&mut self, func: &Function) {
        for &edge in self.dominators.retreating_edges() {
            let entry = func.target(edge);
            if self.dominators.dominates(entry, edge.from) {
                continue;
            }
            self.irreducible_entries.push(entry);
            let mut around = self.loop_of(edge.from);
            while let Some(lp) = around.filter(|&lp| !self.contains(lp, entry)) {
                around = self.parent(lp);
            }
            while let Some(lp) = around.filter(|&lp| !self.has_irreducible_cycle(lp)) {
                self.loops[lp].has_irreducible_cycle = true;
                around = self.parent(lp);
            }
        }
        self.irreducible_entries.sort_unstable_by_key(|&block| self.dominators.rank(block));
        self.irreducible_entries.dedup();
    }
}

/// A loop before it has its id. It refers to others by the order of their discovery.
#[derive(Clone, Copy)]
struct Found {
    header: Block,
    parent: u32,
    /// A link in a union-find forest, whose roots are the outermost loops so far.
    outer: u32,
    own_blocks: u32,
    /// What it holds at any depth, where that starts, and where its next child goes.
    size: Extent,
    start: Extent,
    free: Extent,
    /// Which loop has this one's position as its id.
    numbered: u32,
}

/// A size or a position in the forest's lists of loops and of blocks.
#[derive(Clone, Copy, Default)]
struct Extent {
    loops: u32,
    blocks: u32,
}

impl Extent {
    fn add(&mut self, other: Self) {
        self.loops += other.loops;
        self.blocks += other.blocks;
    }
}

/// The header and the latch of each back edge, last header first.
fn back_edges(func: &Function, dominators: &Dominators) -> SmallVec<[(Block, Block); 8]> {
    let mut edges = SmallVec::new();
    for &edge in dominators.retreating_edges() {
        let header = func.target(edge);
        if dominators.dominates(header, edge.from) {
            edges.push((header, edge.from));
        }
    }
    edges.sort_unstable_by_key(|&(header, _)| Reverse(dominators.rank(header)));
    edges
}

/// Walks backwards from each header's latches, stepping over each loop that is already known. Inner
/// loops are found first, and so are later siblings.
fn find_loops(
    func: &Function,
    dominators: &Dominators,
    back_edges: &[(Block, Block)],
    innermost: &mut [u32],
    pending: &mut Vec<Block>,
) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::with_capacity(back_edges.len());
    for edges in back_edges.chunk_by(|a, b| a.0 == b.0) {
        let (header, id) = (edges[0].0, found.len() as u32);
        let (mut own_blocks, mut size) = (1, Extent { loops: 1, blocks: 0 });
        innermost[header.index()] = id;
        pending.extend(edges.iter().map(|&(_, latch)| latch));
        while let Some(mut block) = pending.pop() {
            if innermost[block.index()] == OUTSIDE {
                innermost[block.index()] = id;
                own_blocks += 1;
            } else if let Some(inner) = outermost(&mut found, innermost[block.index()]) {
                (inner.parent, inner.outer, block) = (id, id, inner.header);
                size.add(inner.size);
            } else {
                continue;
            }
            for &Edge { from, .. } in func.preds(block) {
                if innermost[from.index()] != id && dominators.is_reachable(from) {
                    pending.push(from);
                }
            }
        }
        size.blocks += own_blocks;
        let (start, free, numbered) = Default::default();
        found.push(Found {
            header,
            parent: OUTSIDE,
            outer: id,
            own_blocks,
            size,
            start,
            free,
            numbered,
        });
    }
    found
}

/// The outermost loop around this one; `None` if that is the loop which is being walked.
fn outermost(found: &mut [Found], mut known: u32) -> Option<&mut Found> {
    loop {
        let outer = found.get(known as usize)?.outer;
        if outer == known {
            return found.get_mut(known as usize);
        }
        let further = found.get(outer as usize)?.outer;
        found[known as usize].outer = further;
        known = further;
    }
}
