//! The ids by which a function's parts are named.

use std::fmt;

use cranelift_entity::EntityRef;

use crate::define_id;

define_id! {
    /// A basic block of a [`Function`](crate::Function).
    #[doc(alias = "BasicBlock")]
    Block, "block"
}

define_id! {
    /// An instruction of a [`Function`](crate::Function).
    #[doc(alias = "Instruction")]
    Inst, "inst"
}

define_id! {
    /// An SSA value: a parameter, a constant or the result of an instruction.
    Value, "v"
}

define_id! {
    /// A global, a function or any other constant whose value only the host knows.
    Symbol, "symbol"
}

/// A host's own id for the block, instruction or symbol that one of ours came from.
///
/// The engine never looks inside it. A copy keeps the origin of its original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(u32);

impl Origin {
    /// The origin with this number.
    #[inline]
    pub fn from_u32(number: u32) -> Self {
        Self(number)
    }

    /// The origin's number.
    #[inline]
    pub fn as_u32(self) -> u32 {
        self.0
    }
}

#[doc(hidden)]
impl EntityRef for Origin {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "origin{}", self.0)
    }
}

/// A control-flow edge. Two edges may join the same blocks, so the target does not identify one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    /// The block that the edge leaves.
    pub from: Block,
    /// The edge's position among that block's successors.
    pub index: usize,
}

impl Edge {
    /// The edge to the `index`th successor of `from`.
    pub fn new(from: Block, index: usize) -> Self {
        Self { from, index }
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
