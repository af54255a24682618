//! Orders the blocks, and checks the specification's rules for structured control flow. Nothing
//! here trusts the code that mended the structure.

use chrec_ir::{Block, Function, Opcode};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::structure::{Heads, fault};
use crate::WriteError;

/// A construct, as seen from a block that is directly in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Scope {
    header: Option<Block>,
    merge: Option<Block>,
    is_continue_construct: bool,
    /// The merge block and the continue target of the innermost loop, while they may be jumped to.
    loop_exits: Option<(Block, Block)>,
    /// The merge block of the innermost switch inside that loop.
    switch_exit: Option<Block>,
}

/// The blocks in the order to write them in, if the structure is valid.
pub(super) fn check(
    func: &Function,
    heads: &Heads,
    first_new_block: usize,
) -> Result<Vec<Block>, WriteError> {
    let order = structured_order(func, heads);
    let mut nesting = Nesting {
        func,
        heads,
        first_new_block,
        places: SecondaryMap::new(),
        is_part: EntitySet::new(),
    };
    nesting.place_blocks(&order)?;
    order.iter().try_for_each(|&block| nesting.check_block(block))?;
    Ok(order)
}

/// Reverse postorder of a search that goes first to a header's merge block and continue target.
fn structured_order(func: &Function, heads: &Heads) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), EntitySet::with_capacity(func.block_capacity()));
    let mut pending = vec![(func.entry(), false)];
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            order.push(block);
        } else if seen.insert(block) {
            let parts = heads[block]
                .into_iter()
                .flat_map(|h| h.continue_target.into_iter().chain([h.merge]));
            pending.push((block, true));
            pending
                .extend(func.succs(block).iter().copied().chain(parts).map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    position: usize,
    /// The construct that holds the block, not counting one that it heads.
    outer: Scope,
    /// The construct from which its edges leave.
    inner: Scope,
}

struct Nesting<'f> {
    func: &'f Function,
    heads: &'f Heads,
    first_new_block: usize,
    places: SecondaryMap<Block, Place>,
    /// The merge blocks, and the continue targets that are no headers of their loops.
    is_part: EntitySet<Block>,
}

impl Nesting<'_> {
    fn require(&self, holds: bool, block: Block, reason: &'static str) -> Result<(), WriteError> {
        if holds { Ok(()) } else { Err(fault(self.func, block, reason)) }
    }

    fn place_blocks(&mut self, order: &[Block]) -> Result<(), WriteError> {
        let (mut scope, mut around) = (Scope::default(), Vec::new());
        for (position, &block) in order.iter().enumerate() {
            if scope.merge == Some(block) {
                scope = around.pop().unwrap_or_default();
            } else if scope.merge.is_some() && scope.loop_exits == scope.merge.zip(Some(block)) {
                scope = Scope { is_continue_construct: true, loop_exits: None, ..scope };
            } else {
                self.require(!self.is_part.contains(block), block, "ends a construct too early")?;
            }
            let outer = scope;
            if let Some(head) = self.heads[block] {
                for part in head
                    .continue_target
                    .into_iter()
                    .filter(|&part| part != block)
                    .chain([head.merge])
                {
                    let is_free = self.is_part.insert(part);
                    self.require(is_free, part, "ends two constructs")?;
                }
                around.push(scope);
                scope = self.enter(scope, block, head.merge, head.continue_target);
            }
            self.places[block] = Place { position, outer, inner: scope };
        }
        scope.header.map_or(Ok(()), |open| self.require(false, open, "follows its merge block"))
    }

    fn enter(
        &self,
        outer: Scope,
        header: Block,
        merge: Block,
        continue_target: Option<Block>,
    ) -> Scope {
        let scope = Scope { header: Some(header), merge: Some(merge), ..Scope::default() };
        let Scope { loop_exits, switch_exit, .. } = outer;
        match continue_target {
            Some(target) if target == header => Scope { is_continue_construct: true, ..scope },
            Some(target) => Scope { loop_exits: Some((merge, target)), ..scope },
            None if self.opcode(header) == Opcode::Switch => {
                Scope { loop_exits, switch_exit: Some(merge), ..scope }
            }
            None => Scope { loop_exits, switch_exit, ..scope },
        }
    }

    fn opcode(&self, block: Block) -> Opcode {
        self.func.opcode(self.func.terminator(block))
    }

    fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.places[to].position <= self.places[from].position
    }

    fn check_block(&self, block: Block) -> Result<(), WriteError> {
        let succs = self.func.succs(block);
        let is_loop = self.heads[block].map(|head| head.continue_target.is_some());
        let leaves = |&to: &Block| self.is_part.contains(to) || self.is_back_edge(block, to);
        let is_declared = match self.opcode(block) {
            Opcode::Switch => is_loop == Some(false),
            Opcode::Branch => is_loop == Some(false) || succs.iter().any(leaves),
            Opcode::Jump => is_loop != Some(false),
            _ => is_loop.is_none(),
        };
        self.require(is_declared, block, "has no merge instruction that fits its branch")?;
        for &to in succs {
            self.require(self.allows(block, to), block, "branches out of its construct")?;
        }
        let sources = self.func.preds(block).iter().map(|edge| edge.from);
        let back_edges = sources.clone().filter(|&from| self.is_back_edge(from, block)).count();
        let expected = usize::from(is_loop == Some(true));
        self.require(back_edges == expected, block, "has a back edge too many or too few")?;
        let entries = sources.filter(|&from| !self.is_back_edge(from, block));
        let may_join = self.is_part.contains(block) || self.is_entered_properly(block, entries);
        self.require(may_join, block, "joins paths, but is no merge block")
    }

    fn allows(&self, from: Block, to: Block) -> bool {
        let scope = self.places[from].inner;
        if self.is_back_edge(from, to) {
            scope.is_continue_construct && scope.header == Some(to)
        } else if scope.merge == Some(to) {
            let is_latch = || self.func.succs(from).iter().any(|&to| Some(to) == scope.header);
            !scope.is_continue_construct || is_latch()
        } else if self.is_part.contains(to) {
            let breaks =
                scope.loop_exits.is_some_and(|(merge, target)| to == merge || to == target);
            breaks || scope.switch_exit == Some(to)
        } else {
            self.places[to].outer == scope
        }
    }

    /// Apart from merge blocks, paths join only where one case of a switch falls into another. The
    /// order of the cases allows that for those of the original, but perhaps not for a new one.
    fn is_entered_properly(
        &self,
        block: Block,
        mut entries: impl Iterator<Item = Block> + Clone,
    ) -> bool {
        let first = entries.clone().next();
        if entries.clone().all(|from| Some(from) == first) {
            return true;
        }
        let switch = self.places[block].outer.header.filter(|&h| self.opcode(h) == Opcode::Switch);
        let is_new_case = |from: Block| {
            from.index() >= self.first_new_block
                && self.func.preds(from).iter().any(|edge| Some(edge.from) == switch)
        };
        entries.clone().any(|from| Some(from) == switch) && !entries.any(is_new_case)
    }
}
