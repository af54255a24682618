//! Where control is sure to go.
//!
//! ```c
//! for (;;) { if (c) x++; a = *p; f(); b = *q; }
//! ```
//!
//! Each iteration comes to `*p`, since both arms of the branch do. It may not come to `*q`, since `f`
//! may not return. That is post-dominance, in a graph that is cut wherever control may stop.

use std::iter::successors;

use chrec_ir::{Block, Function, Inst};
use cranelift_entity::EntityRef;

use crate::limits::NEARBY_INSTS;
use crate::summary::Summaries;
use crate::{Loop, LoopForest, Obstacle};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The closest block that control is sure to reach from the end of this one. It has a higher rank.
    next: Option<Block>,
    /// The block's part of `Passage::stops`.
    stops: (u32, u32),
    /// Control is sure to come here from the start of just the blocks whose `enter` lies in
    /// `enter..enter + size`.
    enter: u32,
    size: u32,
    /// The last block on that way.
    last: Option<Block>,
}

/// A post-dominator forest that is cut at back edges, at instructions that may not continue, and at
/// loops that may not end.
#[derive(Clone, Debug)]
pub(crate) struct Passage {
    nodes: Vec<Node>,
    /// The instructions that may not continue, in order within each block.
    stops: Vec<Inst>,
}

impl Passage {
    pub(crate) fn new(func: &Function, forest: &LoopForest, summaries: &mut Summaries) -> Self {
        let order = forest.dominators().reverse_postorder();
        let mut this =
            Self { nodes: vec![Node::default(); func.block_capacity()], stops: Vec::new() };
        let exits: Vec<_> =
            forest.loops().map(|lp| sure_exit(func, forest, summaries, lp)).collect();
        for &block in order.iter().rev() {
            let start = this.stops.len() as u32;
            this.stops
                .extend(func.insts(block).filter(|&inst| !func.effects(inst).always_continues()));
            let is_later =
                |&to: &Block| forest.dominators().rank(to) > forest.dominators().rank(block);
            let exit = || exits[forest.loop_of(block)?.index()].filter(is_later);
            let next = this.meeting_point(func, forest, block).or_else(exit);
            this.nodes[block.index()] =
                Node { next, stops: (start, this.stops.len() as u32), size: 1, ..Node::default() };
        }
        this.number(order);
        this
    }

    /// Whether control that is about to run `from` is sure to come to `to`, and takes no back edge
    /// of a loop around `to` on the way.
    pub(crate) fn passes(
        &self,
        func: &Function,
        forest: &LoopForest,
        from: Inst,
        to: Inst,
    ) -> Result<(), Obstacle> {
        let (first, last) = (func.block_of(from), func.block_of(to));
        let stops = self.stops_in(first);
        let ahead = stops.get(stops.partition_point(|&stop| func.precedes(stop, from)));
        let is_local = first == last && !func.precedes(to, from);
        let stop = match ahead {
            _ if is_local => ahead.filter(|&&stop| func.precedes(stop, to)),
            Some(stop) => Some(stop),
            None => {
                let next = self.nodes[first.index()]
                    .next
                    .ok_or(Obstacle::Diversion(func.terminator(first)))?;
                self.reaches(func, forest, next, last)?;
                self.stops_in(last).first().filter(|&&stop| func.precedes(stop, to))
            }
        };
        stop.map_or(Ok(()), |&stop| Err(Obstacle::Diversion(stop)))
    }

    fn reaches(
        &self,
        func: &Function,
        forest: &LoopForest,
        from: Block,
        to: Block,
    ) -> Result<(), Obstacle> {
        let (start, goal) = (&self.nodes[from.index()], &self.nodes[to.index()]);
        if (goal.enter..goal.enter + goal.size).contains(&start.enter) {
            return Ok(());
        }
        // Blame the end of the way, unless the goal lies beside it.
        let last = start.last.unwrap_or(from);
        let is_beside = forest.dominators().rank(to) < forest.dominators().rank(last);
        let fork = forest.dominators().idom(to).filter(|_| is_beside);
        let stop = self.stops_in(last).first().copied().unwrap_or(func.terminator(last));
        Err(Obstacle::Diversion(fork.map_or(stop, |fork| func.terminator(fork))))
    }

    fn stops_in(&self, block: Block) -> &[Inst] {
        let (start, end) = self.nodes[block.index()].stops;
        &self.stops[start as usize..end as usize]
    }

    /// The closest block that control is sure to reach from the start of this one.
    fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].next.filter(|_| self.stops_in(block).is_empty())
    }

    fn meeting_point(&self, func: &Function, forest: &LoopForest, block: Block) -> Option<Block> {
        let rank = |block| forest.dominators().rank(block);
        let mut targets = func.succs(block).iter().filter(|&&to| !func.is_dead_end(to));
        let is_later = |&to: &Block| rank(to) > rank(block);
        let mut a = targets.next().copied().filter(is_later)?;
        for &target in targets {
            let mut b = Some(target).filter(is_later)?;
            while a != b {
                let (early, late) = if rank(a) < rank(b) { (a, b) } else { (b, a) };
                (a, b) = (self.parent(early)?, late);
            }
        }
        Some(a)
    }

    /// Lays the forest out in preorder. Parents have higher ranks than their children.
    fn number(&mut self, order: &[Block]) {
        for &block in order {
            if let Some(parent) = self.parent(block) {
                self.nodes[parent.index()].size += self.nodes[block.index()].size;
            }
        }
        let (mut free, mut free_root) = (vec![0; self.nodes.len()], 0);
        for &block in order.iter().rev() {
            let parent = self.parent(block);
            let last = parent.map_or(Some(block), |parent| self.nodes[parent.index()].last);
            let slot = parent.map_or(&mut free_root, |parent| &mut free[parent.index()]);
            let node = &mut self.nodes[block.index()];
            (node.enter, node.last) = (std::mem::replace(slot, *slot + node.size), last);
            free[block.index()] = node.enter + 1;
        }
    }
}

/// What [`Passage::passes`] would say, if `to` follows closely in the same block. Most functions
/// are asked nothing else, and need no forest.
pub(crate) fn passes_nearby(func: &Function, from: Inst, to: Inst) -> Option<Result<(), Obstacle>> {
    if func.block_of(from) != func.block_of(to) || func.precedes(to, from) {
        return None;
    }
    let mut onward = successors(Some(from), |&inst| func.next_inst(inst)).take(NEARBY_INSTS);
    let end = onward.find(|&inst| inst == to || !func.effects(inst).always_continues())?;
    Some(if end == to { Ok(()) } else { Err(Obstacle::Diversion(end)) })
}

/// The block to which the loop is sure to leave.
fn sure_exit(
    func: &Function,
    forest: &LoopForest,
    summaries: &mut Summaries,
    lp: Loop,
) -> Option<Block> {
    let mut exits = forest.exit_edges(lp).iter().map(|&edge| func.target(edge));
    let exit = exits.next().filter(|&first| exits.all(|other| other == first))?;
    let effects = summaries.of(func, forest, lp);
    (effects.promised_to_end && effects.stops.is_none()).then_some(exit)
}
