//! What the reader remembers of a function's text, so that the writer can reuse it.
//!
//! The [`Origin`](chrec_ir::Origin) of an instruction or block is the id that the reader gave it,
//! so a copy is told from its original by its id. That of a symbol is its position in
//! [`Source::symbols`].

use std::fmt;
use std::ops::Range;

use chrec_ir::{
    AliasTag, Block, DebugKind, Flags, Function, Inst, Location, LoopHints, Owner, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::module::metadata::Node;
use crate::span::Span;
use crate::types::{Shape, Ty, Types};
use crate::{Definition, Module};

/// A part of an instruction's text that a pass may make untrue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole {
    pub(crate) span: Span,
    pub(crate) fill: Fill,
}

// A tag of its own is quicker to match on than one in a niche, and takes no more room.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Fill {
    /// The operand at `index`, which was `value`.
    Operand { index: u32, value: Value, ty: Ty },
    /// A value that is no operand for the engine: a token, or what a debug record describes.
    /// It is `None` if it is a constant. In a debug record the hole covers the type too.
    Mention { value: Option<Value>, ty: Ty },
    /// The successor at `index`, which was `block`.
    Target { index: u32, block: Block },
    /// The flags, each with the space before it.
    Flags,
    /// The `i1` operand that says [`Flags::REGULAR`].
    Regular,
    /// An entry of a phi, with the comma before it, for the edges from this block.
    Incoming(Block),
    /// The number after `align`, which was 2 to this power.
    Align(u32),
    /// The place for an `align` that the text leaves out, and that was 2 to this power.
    ImpliedAlign(u32),
    /// An attachment which promises that a loop's iterations are independent.
    Parallel,
    /// The attachment `!llvm.access.group`, which is one such.
    Groups(Node),
    /// An attribute or attachment that may hold only where the instruction stood.
    Promise,
    /// Such an attachment that also speaks of the very operands.
    TiedToOperand,
    /// An attachment whose meaning is not known.
    Unknown,
    /// An attachment that gives the alias class.
    Alias,
    /// The attachment `!invariant.load`.
    Immutable,
    /// The attachment `!dbg`.
    Location(Node),
    /// The attachment `!llvm.loop`.
    Loop(Node),
    /// Something that the engine was not told, and that is left out.
    Omitted,
}

/// How an instruction of the engine relates to its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    /// It must stand just before a return.
    TailCall,
    /// It has no text. It makes the struct that an overflow intrinsic returns from its results.
    Pair,
    /// It has no text. It defines the result of the `callbr` after it, which LLVM, unlike the
    /// engine, makes available along every edge.
    Outputs,
    /// Its text is a call of `llvm.ucmp` or `llvm.scmp`, of which it is the last step.
    ThreeWay,
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    /// The text after `%name =`.
    pub(crate) span: Span,
    pub(crate) holes: Span,
    /// How many holes are operands, and how many are successors.
    pub(crate) operands: u32,
    pub(crate) targets: u32,
    pub(crate) block: Block,
    pub(crate) ty: Ty,
    pub(crate) tag: Option<AliasTag>,
    pub(crate) flags: Flags,
    pub(crate) form: Form,
    pub(crate) has_promises: bool,
}

/// A debug record, or a call of `llvm.dbg.*`.
#[derive(Clone, Debug)]
pub(crate) struct DebugRecord {
    pub(crate) span: Span,
    pub(crate) holes: Span,
    /// The instruction that followed it.
    pub(crate) next: Inst,
    pub(crate) arguments: DebugArguments,
}

/// The parts of a debug record that a pass may make untrue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugArguments {
    pub(crate) kind: DebugKind,
    /// The `value` of `#dbg_value`, or its like.
    pub(crate) word: Span,
    /// A value, or a list of them.
    pub(crate) location: Span,
    pub(crate) expression: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct SymbolRecord {
    pub(crate) span: Span,
    pub(crate) ty: Ty,
}

/// Ties an imported [`Function`] to its text, and tells its [`Variables`](chrec_ir::Variables).
///
/// It serves that function and its clones. Asked about another, or about a block or an instruction
/// that the function does not have, it answers `None`.
pub struct Source<'m> {
    pub(crate) module: &'m Module<'m>,
    pub(crate) definition: &'m Definition<'m>,
    pub(crate) owner: Owner,
    pub(crate) types: Types<'m>,
    pub(crate) tables: Tables<'m>,
}

#[derive(Default)]
pub(crate) struct Tables<'m> {
    /// One for each instruction, in the order of the text.
    pub(crate) records: Vec<Record>,
    pub(crate) holes: Vec<Hole>,
    pub(crate) debug_records: Vec<DebugRecord>,
    pub(crate) symbols: Vec<SymbolRecord>,
    /// Each parameter's type, and its name as spelled if it has one.
    pub(crate) params: Vec<(Ty, Option<&'m [u8]>)>,
    /// The first number that no parameter has.
    pub(crate) first_number: u64,
    /// How many values and blocks have a name other than a number.
    pub(crate) spelled_names: usize,
    /// The label of each block as spelled, or else its number.
    pub(crate) labels: Vec<Label<'m>>,
    /// The header of every loop, if any has an `!llvm.loop` node.
    pub(crate) headers: FxHashSet<Block>,
    /// For each header, a branch that leads back to it.
    pub(crate) back_branches: FxHashMap<Block, Inst>,
    pub(crate) loop_attachments: FxHashMap<Node, LoopAttachment>,
    pub(crate) subprogram: Option<Range<usize>>,
    pub(crate) result: Ty,
    pub(crate) has_funclets: bool,
}

pub(crate) struct LoopAttachment {
    /// From the comma on.
    pub(crate) span: Span,
    pub(crate) hints: LoopHints,
    pub(crate) must_progress: bool,
}

/// The name of a value or block.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Label<'m> {
    Number(u64),
    /// Without its sigil, but with its quotes.
    Spelled(&'m [u8]),
}

impl Tables<'_> {
    #[inline]
    pub(crate) fn record(&self, func: &Function, inst: Inst) -> Option<&Record> {
        self.records.get(func.origin(inst)?.as_u32() as usize)
    }

    #[inline]
    pub(crate) fn holes(&self, holes: Span) -> &[Hole] {
        &self.holes[holes.range()]
    }

    /// The `!llvm.loop` node that a terminator had.
    pub(crate) fn loop_node(&self, func: &Function, inst: Inst) -> Option<Node> {
        self.holes(self.record(func, inst)?.holes).iter().rev().find_map(|hole| match hole.fill {
            Fill::Loop(node) => Some(node),
            _ => None,
        })
    }
}

impl Source<'_> {
    /// Where in the compiled program an instruction comes from, by its `!dbg` attachment.
    #[doc(alias = "getDebugLoc")]
    pub fn location(&self, func: &Function, inst: Inst) -> Option<Location> {
        self.located(func, inst).map(|(_, location)| location)
    }

    fn located(&self, func: &Function, inst: Inst) -> Option<(Node, Location)> {
        if func.owner() != self.owner || !func.has_inst(inst) {
            return None;
        }
        let holes = self.tables.holes(self.tables.record(func, inst)?.holes);
        holes.iter().rev().find_map(|hole| match hole.fill {
            Fill::Location(node) => Some((node, self.module.location(node)?)),
            _ => None,
        })
    }

    /// Where in the compiled program the loop with this header starts: by its `!llvm.loop` node,
    /// or else by the start of its header or by its branch back, whichever comes first in the source.
    #[doc(alias = "getStartLoc")]
    pub fn loop_location(&self, func: &Function, header: Block) -> Option<Location> {
        self.loop_start(func, header).map(|(_, location)| location)
    }

    /// The calls that were inlined to bring the [loop's start](Self::loop_location) into this
    /// function, from the innermost out. Those without a line are left out.
    #[doc(alias = "getInlinedAt")]
    pub fn loop_inlined_at(&self, func: &Function, header: Block) -> Vec<Location> {
        self.calls(self.loop_start(func, header))
    }

    /// The same for the [location](Self::location) of an instruction.
    pub fn inlined_at(&self, func: &Function, inst: Inst) -> Vec<Location> {
        self.calls(self.located(func, inst))
    }

    fn calls(&self, start: Option<(Node, Location)>) -> Vec<Location> {
        let calls = start.into_iter().flat_map(|(node, _)| self.module.inlined_calls(node));
        calls.filter_map(|node| self.module.location(node)).collect()
    }

    /// Whether one of the function's types is a vector.
    pub fn is_vector(&self, ty: Type) -> bool {
        let shape = self.types.unmodelled(ty).and_then(|ty| self.types.shape(ty));
        matches!(shape, Some(Shape::Vector { .. }))
    }

    fn loop_start(&self, func: &Function, header: Block) -> Option<(Node, Location)> {
        if func.owner() != self.owner || !func.has_block(header) {
            return None;
        }
        let node = func.loop_hints(header).origin.map(|origin| Node(origin.as_u32()));
        let node = node.filter(|node| self.tables.loop_attachments.contains_key(node));
        let mut properties = node.into_iter().flat_map(|node| self.module.loop_properties(node));
        let start = properties.find_map(|node| Some((node, self.module.location(node)?)));
        start.or_else(|| {
            // A rotated loop starts with its body, and any other ends with it.
            let top = func.insts(header).find_map(|inst| self.located(func, inst));
            let bottom = self.tables.back_branches.get(&header);
            let bottom = bottom.and_then(|&branch| self.located(func, branch));
            bottom.into_iter().chain(top).min_by_key(|it| {
                let outermost = self.calls(Some(it.clone())).into_iter().rev();
                outermost.chain([it.1.clone()]).map(|at| (at.line, at.column)).collect::<Vec<_>>()
            })
        })
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("definition", self.definition).finish_non_exhaustive()
    }
}
