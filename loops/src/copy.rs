//! Copies blocks of a loop. Rotation, peeling, unrolling and versioning all go through here.
//!
//! ```text
//! loop: %i = phi [0, %entry], [%next, %loop]       copy: %next.1 = %start + 1
//!       %next = %i + 1                                   br %next.1 < %n, %copy, %exit
//!       br %next < %n, %loop, %exit                exit: phi [%next, %loop], [%next.1, %copy]
//! exit: phi [%next, %loop]
//! ```
//!
//! Blocks are copied in reverse postorder, so each operand has been renamed before it is used; only
//! phis wait until the end. A copy of one iteration is given values for the header's phis, here
//! `%start`, and has none of its own. In loop-closed form all other uses are in phis on exit edges, so
//! giving those an operand for each new edge keeps SSA form.

use chrec_ir::{Behavior, Block, BlockFlags, Edge, Function, Inst, Opcode, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::forms::add_phi_like;
use crate::{Declined, Loop, LoopForest, derived_name};

/// What the blocks, instructions and values of a loop are in a copy of it, or of one iteration.
#[derive(Clone, Debug, Default)]
#[doc(alias = "ValueToValueMapTy")]
pub struct LoopCopy {
    blocks: FxHashMap<Block, Block>,
    insts: FxHashMap<Inst, Inst>,
    values: FxHashMap<Value, Value>,
}

impl LoopCopy {
    /// The copy of a block of the loop; any other block stands for itself.
    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// What a value of the loop is in the copy; any other value stands for itself.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// The copy of an instruction of the loop. A comparison of constants has none, nor has a phi of
    /// the header in a copy of one iteration.
    pub fn inst(&self, original: Inst) -> Option<Inst> {
        self.insts.get(&original).copied()
    }

    /// The copy of an edge out of a block of the loop.
    pub fn edge(&self, original: Edge) -> Edge {
        Edge { from: self.block(original.from), ..original }
    }

    /// A copy of the whole loop, just before it in the text. Nothing enters it yet.
    pub(crate) fn of_loop(func: &mut Function, forest: &LoopForest, lp: Loop) -> Self {
        let mut copy = Self::default();
        copy.copy_blocks(func, forest, lp, forest.header(lp), "copy");
        copy
    }

    /// A copy of one iteration, in which the header's phis have these values. It stands before
    /// `place` in the text. Nothing enters it yet, and its back edges lead to its own header.
    pub(crate) fn of_iteration(
        func: &mut Function,
        forest: &LoopForest,
        lp: Loop,
        state: &[Value],
        (place, suffix): (Block, &str),
    ) -> Self {
        let (header, mut copy) = (forest.header(lp), Self::default());
        copy.values.extend(func.phis(header).zip(state.iter().copied()));
        copy.copy_blocks(func, forest, lp, place, suffix);
        let start = copy.block(header);
        func.set_loop_hints(start, Default::default());
        func.set_block_flags(start, func.block_flags(start) - BlockFlags::MUST_PROGRESS);
        copy
    }

    fn copy_blocks(
        &mut self,
        func: &mut Function,
        forest: &LoopForest,
        lp: Loop,
        place: Block,
        suffix: &str,
    ) {
        let mut blocks = forest.blocks(lp).to_vec();
        blocks.sort_unstable_by_key(|&block| forest.dominators().rank(block));
        for &original in &blocks {
            let block = func.add_block_before(place);
            func.set_block_flags(block, func.block_flags(original));
            func.set_loop_hints(block, func.loop_hints(original));
            func.set_block_origin(block, func.block_origin(original));
            if let Some(name) = derived_name(func.block_name(original), suffix) {
                func.set_block_name(block, &name);
            }
            self.blocks.insert(original, block);
        }
        for &original in &blocks {
            let block = self.block(original);
            let open = func.phis(original).filter(|phi| !self.values.contains_key(phi));
            for phi in open.collect::<SmallVec<[_; 8]>>() {
                let copy = add_phi_like(func, block, phi, suffix);
                self.values.insert(phi, copy);
                self.insts.extend(func.def_inst(phi).zip(func.def_inst(copy)));
            }
            self.copy_body(func, original, block);
            let targets: Vec<_> = func.succs(original).iter().map(|&to| self.block(to)).collect();
            self.copy_terminator(func, original, block, &targets);
        }
        for &block in &blocks {
            func.out_edges(block).for_each(|edge| self.carry(func, edge, self.edge(edge)));
        }
    }

    /// Says what a phi is in the copy.
    pub(crate) fn define(&mut self, phi: Value, value: Value) {
        self.values.insert(phi, value);
    }

    /// Appends what lies between a block's phis and its terminator, debug records included.
    pub(crate) fn copy_body(&mut self, func: &mut Function, original: Block, to: Block) {
        let mut next = func.first_non_phi(original);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            func.copy_debug_records(inst, to, |value| self.value(value));
            if next.is_none() {
                return;
            }
            let operands = self.operands(func, inst);
            if let Some(truth) = fold_comparison(func, inst, &operands) {
                self.values.insert(func.result(inst), truth);
            } else {
                let copy = func.at_end(to).copy(inst, &operands);
                self.record(func, inst, copy);
            }
        }
    }

    /// Ends `to` as `original` ends, with other targets.
    pub(crate) fn copy_terminator(
        &mut self,
        func: &mut Function,
        original: Block,
        to: Block,
        targets: &[Block],
    ) {
        let end = func.terminator(original);
        let operands = self.operands(func, end);
        let copy = func.at_end(to).copy_terminator(end, &operands, targets);
        self.record(func, end, copy);
    }

    /// Sets the phi operands along the copy of an edge.
    pub(crate) fn carry(&self, func: &mut Function, original: Edge, copy: Edge) {
        let phis: SmallVec<[(Value, Value); 8]> =
            func.phis(func.target(original)).zip(func.phis(func.target(copy))).collect();
        for (phi, copied_phi) in phis {
            func.set_incoming(copied_phi, copy, self.value(func.incoming(phi, original)));
        }
    }

    fn record(&mut self, func: &Function, original: Inst, copy: Inst) {
        self.insts.insert(original, copy);
        self.values.extend(func.results(original).zip(func.results(copy)));
    }

    fn operands(&self, func: &Function, inst: Inst) -> SmallVec<[Value; 4]> {
        func.operands(inst).iter().map(|&value| self.value(value)).collect()
    }
}

/// The first test of a counted loop often compares two constants.
fn fold_comparison(func: &mut Function, inst: Inst, operands: &[Value]) -> Option<Value> {
    let (Opcode::Compare(predicate), &[a, b]) = (func.opcode(inst), operands) else { return None };
    if !func.ty(a).is_int() {
        return None;
    }
    let truth = predicate.evaluate(func.flags(inst), func.as_const(a)?, func.as_const(b)?).ok()?;
    Some(func.constant(truth.into()))
}

/// Whether the block may be duplicated, with a branch to choose between it and the duplicate.
pub fn can_copy(func: &Function, block: Block) -> bool {
    check_block(func, block).is_ok()
}

pub(crate) fn check_block(func: &Function, block: Block) -> Result<(), Declined> {
    if func.dialect().structured {
        return Err(Declined::Structured);
    }
    if func.block_flags(block).contains(BlockFlags::FIXED_ENTRY) {
        return Err(Declined::FixedEntry(block));
    }
    let unique = Behavior::PINNED | Behavior::CONVERGENT;
    let found = func.insts(block).find(|&inst| func.effects(inst).behavior.intersects(unique));
    found.map_or(Ok(()), |inst| Err(Declined::Unique(inst)))
}
