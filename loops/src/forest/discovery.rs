//! Finds the loops, and numbers them.

use chrec_ir::{Block, Dominators, Edge, Function, Opcode, Owner, Table};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Loop, LoopData, LoopForest, OUTSIDE};

impl LoopForest {
    /// Finds the loops, in near-linear time and without recursion.
    #[doc(hidden)]
    pub fn new(func: &Function) -> Self {
        let dominators = Dominators::new(func);
        let nesting = Nesting::new(func, &dominators);
        let mut forest = Self {
            dominators,
            loops: Table::new(func.loop_owner(), Vec::with_capacity(nesting.loops.len())),
            innermost: Table::new(func.owner(), Vec::new()),
            blocks: Vec::new(),
            irreducible_entries: Vec::new(),
        };
        forest.number_loops(nesting);
        forest.list_blocks();
        forest.list_edges(func);
        forest
    }

    /// Catches up with edits that have kept every loop and its place, and so keeps their ids.
    pub(crate) fn refresh(&mut self, func: &mut Function) {
        func.keep_loop_owner(self.loops.owner());
        *self = Self::new(func);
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
            let parent = ids.get(parent as usize).map(|&id| self.id(id));
            self.loops.push(LoopData {
                header,
                parent,
                depth: parent.map_or(1, |parent| self.depth(parent) + 1),
                end: id + sizes[old as usize],
                blocks: 0..0,
                back_edges: SmallVec::new(),
                entry_edges: SmallVec::new(),
                exit_edges: SmallVec::new(),
                preheader: None,
                last_sure_block: header,
                has_irreducible_cycle: false,
            });
        }
        for old in innermost.iter_mut().filter(|old| **old != OUTSIDE) {
            *old = ids[*old as usize];
        }
        self.innermost = Table::new(self.innermost.owner(), innermost);
    }

    /// Sorts the blocks by innermost loop, by counting.
    fn list_blocks(&mut self) {
        let mut starts = vec![0; self.len() + 1];
        for &id in self.innermost.rows().iter().filter(|&&id| id != OUTSIDE) {
            starts[id as usize + 1] += 1;
        }
        for id in 0..self.len() {
            starts[id + 1] += starts[id];
        }
        for (id, data) in self.loops.rows_mut().iter_mut().enumerate() {
            data.blocks = starts[id]..starts[data.end as usize];
        }
        self.blocks = vec![Owner::NOBODY.id(0); starts[self.len()] as usize];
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
                    self.loops[left].exit_edges.push(edge);
                    around = self.parent(left);
                }
                let retreats = self.dominators.rank(to) as usize <= position;
                if retreats && !self.dominators.dominates(to, from) {
                    self.note_irreducible(to, around);
                }
                if let Some(lp) = self.headed_by(to) {
                    self.note_header_edge(func, lp, edge);
                }
            }
        }
        self.irreducible_entries.sort_unstable_by_key(|&block| self.dominators.rank(block));
        self.irreducible_entries.dedup();
    }

    fn note_header_edge(&mut self, func: &Function, lp: Loop, edge: Edge) {
        let is_back_edge = self.contains(lp, edge.from);
        let data = &mut self.loops[lp];
        if is_back_edge {
            let so_far = if data.back_edges.is_empty() { edge.from } else { data.last_sure_block };
            data.last_sure_block = self.dominators.common_dominator(so_far, edge.from);
            data.back_edges.push(edge);
        } else {
            let is_jump = func.opcode(func.terminator(edge.from)) == Opcode::Jump;
            data.preheader = (is_jump && data.entry_edges.is_empty()).then_some(edge.from);
            data.entry_edges.push(edge);
        }
    }

    fn note_irreducible(&mut self, entry: Block, mut around: Option<Loop>) {
        self.irreducible_entries.push(entry);
        while let Some(lp) = around.filter(|&lp| !self.has_irreducible_cycle(lp)) {
            self.loops[lp].has_irreducible_cycle = true;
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
            for from in sources(header).filter(|&from| dominators.dominates(header, from)) {
                pending.push(from);
            }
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
