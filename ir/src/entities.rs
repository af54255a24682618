//! The 32-bit ids by which a function's parts are named.

use cranelift_entity::entity_impl;

/// A basic block of a [`Function`](crate::Function).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// An instruction of a [`Function`](crate::Function).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// An SSA value: a parameter, a constant or the result of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A global, a function or any other constant whose value only the host knows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// A host's own id for the block, instruction or symbol that one of ours came from.
///
/// The engine never looks inside it. A copy keeps the origin of its original.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(u32);
entity_impl!(Origin, "origin");

/// A control-flow edge. Two edges may join the same blocks, so the target does not identify one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    /// The block that the edge leaves.
    pub from: Block,
    /// The edge's position among that block's successors.
    pub index: u32,
}

impl Edge {
    /// The edge to the `index`th successor of `from`.
    pub fn new(from: Block, index: usize) -> Self {
        Self { from, index: index as u32 }
    }
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Use {
    /// The instruction that has the operand.
    pub inst: Inst,
    /// The operand's position.
    pub index: usize,
}
