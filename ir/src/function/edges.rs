//! Control-flow edges, and the phi operands that travel along them.

use smallvec::SmallVec;

use super::Function;
use crate::{Block, BlockFlags, Edge, Inst, Opcode, Type, Use, Value};

impl Function {
    /// The edges into the block, in the order of its phis' operands.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Edge] {
        &self.blocks[block].preds
    }

    /// The block's successors, once for each edge.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        &self.blocks[block].succs
    }

    /// The edges out of the block.
    pub fn out_edges(&self, block: Block) -> impl Iterator<Item = Edge> + use<> {
        (0..self.succs(block).len()).map(move |index| Edge::new(block, index))
    }

    /// The block that the edge enters.
    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.succs(edge.from)[edge.index]
    }

    /// Where the edge stands among the [`preds`](Self::preds) of its target.
    #[inline]
    #[doc(hidden)]
    pub fn pred_position(&self, edge: Edge) -> usize {
        self.blocks[edge.from].pred_positions[edge.index] as usize
    }

    /// The block's phis.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.insts(block).take_while(|&inst| self.is_phi(inst)).map(|inst| self.result(inst))
    }

    /// Adds a phi after those that the block has. Its operands start as poison.
    pub fn add_phi(&mut self, block: Block, ty: Type) -> Value {
        let operands: SmallVec<[Value; 4]> = match self.preds(block).len() {
            0 => SmallVec::new(),
            count => SmallVec::from_elem(self.poison(ty), count),
        };
        let inst = self.create_inst(Opcode::Phi, &operands, &[ty]);
        self.link_inst(inst, block, self.first_non_phi(block));
        self.result(inst)
    }

    /// The value that a phi takes along an edge into its block.
    #[inline]
    pub fn incoming(&self, phi: Value, edge: Edge) -> Value {
        self.operands(self.phi_inst(phi))[self.pred_position(edge)]
    }

    /// Each edge into a phi's block, with the value that the phi takes along it.
    pub fn incomings(&self, phi: Value) -> impl Iterator<Item = (Edge, Value)> + '_ {
        let inst = self.phi_inst(phi);
        self.preds(self.block_of(inst)).iter().copied().zip(self.operands(inst).iter().copied())
    }

    /// Sets the value that a phi takes along an edge into its block.
    pub fn set_incoming(&mut self, phi: Value, edge: Edge, value: Value) {
        let inst = self.phi_inst(phi);
        assert_eq!(self.target(edge), self.block_of(inst), "the edge enters another block");
        self.set_operand(inst, self.pred_position(edge), value);
    }

    /// Sets the value that a phi takes along every edge from the block `from`.
    pub fn set_incoming_from(&mut self, phi: Value, from: Block, value: Value) {
        let block = self.block_of(self.phi_inst(phi));
        for edge in self.out_edges(from) {
            if self.target(edge) == block {
                self.set_incoming(phi, edge, value);
            }
        }
    }

    /// The edge along which a phi's operand is read; `None` for the operands of other instructions.
    #[inline]
    pub fn use_edge(&self, operand: Use) -> Option<Edge> {
        self.is_phi(operand.inst).then(|| self.preds(self.block_of(operand.inst))[operand.index])
    }

    /// The block in which an operand is read: for a phi, the one that its edge leaves.
    #[inline]
    pub fn use_block(&self, operand: Use) -> Block {
        self.use_edge(operand).map_or_else(|| self.block_of(operand.inst), |edge| edge.from)
    }

    /// Whether the host lets the edge be split or pointed elsewhere.
    pub fn can_redirect(&self, edge: Edge) -> bool {
        !self.block_flags(self.target(edge)).contains(BlockFlags::FIXED_ENTRY)
    }

    /// Points an edge at another block. The phis there take poison along it until they are set.
    pub fn redirect(&mut self, edge: Edge, to: Block) {
        self.detach_edge(edge);
        let position = self.attach_edge(edge, to);
        self.blocks[edge.from].succs[edge.index] = to;
        self.blocks[edge.from].pred_positions[edge.index] = position;
        self.revision.advance();
    }

    /// Puts a new, empty block on the edge.
    pub fn split_edge(&mut self, edge: Edge) -> Block {
        let (to, position) = (self.target(edge), self.pred_position(edge));
        let middle = self.add_block_before(to);
        let jump = self.create_inst(Opcode::Jump, &[], &[]);
        self.link_inst(jump, middle, None);
        self.blocks[to].preds[position] = Edge::new(middle, 0);
        self.blocks[middle].succs.push(to);
        self.blocks[middle].pred_positions.push(position as u32);
        self.blocks[middle].preds.push(edge);
        self.blocks[edge.from].succs[edge.index] = middle;
        self.blocks[edge.from].pred_positions[edge.index] = 0;
        middle
    }

    /// Moves `first`, which is no phi, and all that follows it to a new block, to which the old
    /// one jumps.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let head = self.block_of(first);
        let tail = self.add_block_after(head);
        self.move_tail(first, tail);
        self.at_end(head).jump(tail);
        tail
    }

    /// Appends a block to its only predecessor, of which it is the only successor.
    pub fn merge_into_pred(&mut self, block: Block) {
        let &[Edge { from: pred, .. }] = self.preds(block) else {
            panic!("{block} has not exactly one predecessor");
        };
        assert_eq!(self.succs(pred), [block], "{pred} has other successors");
        while let Some(phi) = self.first_inst(block).filter(|&inst| self.is_phi(inst)) {
            self.replace_all_uses(self.result(phi), self.operands(phi)[0]);
            self.remove_inst(phi);
        }
        self.remove_inst(self.terminator(pred));
        if let Some(first) = self.first_inst(block) {
            self.move_tail(first, pred);
        }
        self.remove_blocks(&[block]);
    }

    /// Replaces the terminator of the edge's block by a jump along that edge.
    pub fn keep_only_edge(&mut self, edge: Edge) {
        let to = self.target(edge);
        let carried: SmallVec<[(Value, Value); 8]> =
            self.phis(to).map(|phi| (phi, self.incoming(phi, edge))).collect();
        self.remove_inst(self.terminator(edge.from));
        self.at_end(edge.from).jump(to);
        for (phi, value) in carried {
            self.set_incoming(phi, Edge::new(edge.from, 0), value);
        }
    }

    /// Gives a block that has just been terminated its edges.
    pub(crate) fn add_edges(&mut self, from: Block, targets: &[Block]) {
        for (index, &to) in targets.iter().enumerate() {
            let position = self.attach_edge(Edge::new(from, index), to);
            let source = &mut self.blocks[from];
            source.succs.push(to);
            source.pred_positions.push(position);
        }
        self.revision.advance();
    }

    pub(super) fn remove_edges(&mut self, from: Block) {
        for edge in self.out_edges(from) {
            self.detach_edge(edge);
        }
        self.blocks[from].succs.clear();
        self.blocks[from].pred_positions.clear();
        self.revision.advance();
    }

    /// Moves the instructions from `first` on, and the edges out of their block, to the end of `to`.
    fn move_tail(&mut self, first: Inst, to: Block) {
        let from = self.block_of(first);
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next_inst(inst);
            self.unlink_inst(inst);
            self.link_inst(inst, to, None);
        }
        self.blocks[to].succs = std::mem::take(&mut self.blocks[from].succs);
        self.blocks[to].pred_positions = std::mem::take(&mut self.blocks[from].pred_positions);
        for edge in self.out_edges(to) {
            let (target, position) = (self.target(edge), self.pred_position(edge));
            self.blocks[target].preds[position] = edge;
        }
    }

    /// The caller advances the revision.
    #[inline]
    fn attach_edge(&mut self, edge: Edge, to: Block) -> u32 {
        let target = &mut self.blocks[to];
        let position = target.preds.len() as u32;
        target.preds.push(edge);
        if target.first.is_some() {
            self.lengthen_phis(to);
        }
        position
    }

    fn lengthen_phis(&mut self, block: Block) {
        self.for_each_phi(block, |func, phi| {
            let poison = func.poison(func.ty(func.result(phi)));
            func.push_operand(phi, poison);
        });
    }

    fn detach_edge(&mut self, edge: Edge) {
        let (to, position) = (self.target(edge), self.pred_position(edge));
        self.for_each_phi(to, |func, phi| func.swap_remove_operand(phi, position));
        self.blocks[to].preds.swap_remove(position);
        if let Some(&moved) = self.preds(to).get(position) {
            self.blocks[moved.from].pred_positions[moved.index] = position as u32;
        }
    }

    fn for_each_phi(&mut self, block: Block, mut edit: impl FnMut(&mut Self, Inst)) {
        let mut next = self.first_inst(block);
        while let Some(phi) = next.filter(|&inst| self.is_phi(inst)) {
            edit(self, phi);
            next = self.next_inst(phi);
        }
    }

    #[inline]
    fn phi_inst(&self, phi: Value) -> Inst {
        self.def_inst(phi).filter(|&inst| self.is_phi(inst)).expect("the value is no phi")
    }
}
