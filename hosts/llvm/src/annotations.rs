//! What becomes of each annotation when its instruction is moved, copied, merged or speculated.
//!
//! docs/llvm.md has the same table for users. A merge counts as speculation, since the instruction
//! that stays then runs for the one that goes.

use chrec_ir::{Block, Dominators, Function, Hint};
use rustc_hash::FxHashSet;

use crate::module::metadata::Operand;

/// What becomes of an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It says what the instruction is, or how to compile it, which holds anywhere.
    Kept,
    /// It promises something of the runs that the instruction had. A move or a copy keeps those
    /// runs; speculation and a merge add others, and drop it.
    Promise,
    /// It is a promise about its very pointer operand, so it also goes if that is replaced.
    TiedToOperand,
    /// It gives an alias class, and goes when a pass takes that back.
    Alias,
    /// It says that the memory read never changes, and goes when a pass takes that back.
    Immutable,
    /// It promises that iterations are independent. It also goes if accesses change iteration.
    Parallel,
    /// The source location, which a speculated instruction loses.
    Location,
    /// The hints of a loop, which follow that loop's back edges.
    Loop,
    /// Its meaning is not known, so it stays only on the original instruction, in its own block.
    Unknown,
}

#[inline]
pub(crate) fn fate(attachment: &[u8]) -> Fate {
    match attachment {
        b"dbg" => Fate::Location,
        b"tbaa" | b"alias.scope" | b"noalias" => Fate::Alias,
        b"llvm.loop" => Fate::Loop,
        b"invariant.load" => Fate::Immutable,
        b"invariant.group" => Fate::TiedToOperand,
        b"llvm.access.group" | b"llvm.mem.parallel_loop_access" => Fate::Parallel,
        b"range"
        | b"nonnull"
        | b"noundef"
        | b"align"
        | b"nofpclass"
        | b"nofree"
        | b"captures"
        | b"dereferenceable"
        | b"dereferenceable_or_null"
        | b"noalias.addrspace"
        | b"callees"
        | b"tbaa.struct"
        | b"mmra"
        | b"nosanitize"
        | b"nontemporal"
        | b"DIAssignID" => Fate::Promise,
        b"prof"
        | b"unpredictable"
        | b"irr_loop"
        | b"make.implicit"
        | b"fpmath"
        | b"annotation"
        | b"srcloc"
        | b"pcsections"
        | b"memprof"
        | b"callsite"
        | b"callee_type"
        | b"alloc_token"
        | b"heapallocsite"
        | b"coro.outside.frame"
        | b"llvm.preserve.access.index" => Fate::Kept,
        _ => Fate::Unknown,
    }
}

/// Whether an attribute of a function, a parameter or a call limits what the function does, and so
/// is untrue once it gains a trap, a call or an access. None of ours unwinds.
pub(crate) fn limits_effects(attribute: &[u8]) -> bool {
    matches!(
        attribute,
        b"memory"
            | b"readnone"
            | b"readonly"
            | b"writeonly"
            | b"argmemonly"
            | b"inaccessiblememonly"
            | b"inaccessiblemem_or_argmemonly"
            | b"willreturn"
            | b"speculatable"
            | b"nosync"
            | b"nofree"
            | b"nocallback"
            | b"norecurse"
            | b"nocapture"
            | b"captures"
            | b"initializes"
    )
}

/// What a property of `!llvm.loop` asks of chrec's own passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoopProperty {
    MustProgress,
    KeepInvariants,
    KeepShape,
    /// A vectoriser has made the loop.
    Vectorized,
    /// It lists access groups.
    Parallel,
    Unroll(Hint),
    Vectorize(Hint),
    /// Nothing, but it may let a later pass change what this very body computes.
    Other,
}

pub(crate) fn loop_property(operands: &[Operand<'_>]) -> LoopProperty {
    let [Operand::String(quoted), rest @ ..] = operands else { return LoopProperty::Other };
    let number = rest.first().and_then(Operand::unsigned).and_then(|it| u32::try_from(it).ok());
    let factor = match number {
        None | Some(0) => Hint::Unset,
        Some(1) => Hint::Never,
        Some(factor) => Hint::By(factor),
    };
    match *quoted {
        b"\"llvm.loop.parallel_accesses\"" => LoopProperty::Parallel,
        b"\"llvm.loop.unroll.disable\"" => LoopProperty::Unroll(Hint::Never),
        b"\"llvm.loop.unroll.enable\"" | b"\"llvm.loop.unroll.full\"" => {
            LoopProperty::Unroll(Hint::Always)
        }
        b"\"llvm.loop.unroll.count\"" => LoopProperty::Unroll(factor),
        b"\"llvm.loop.vectorize.enable\"" => {
            LoopProperty::Vectorize(if number == Some(0) { Hint::Never } else { Hint::Always })
        }
        b"\"llvm.loop.vectorize.width\"" => LoopProperty::Vectorize(factor),
        b"\"llvm.loop.mustprogress\"" => LoopProperty::MustProgress,
        b"\"llvm.licm.disable\"" => LoopProperty::KeepInvariants,
        b"\"llvm.loop.isvectorized\"" if number != Some(0) => LoopProperty::Vectorized,
        b"\"llvm.loop.disable_nonforced\"" | b"\"llvm.loop.licm_versioning.disable\"" => {
            LoopProperty::KeepShape
        }
        _ => LoopProperty::Other,
    }
}

/// Of two properties about one thing, a ban overrules a factor, and that a plain request.
pub(crate) fn stronger(a: Hint, b: Hint) -> Hint {
    match (a, b) {
        (_, Hint::Never) | (Hint::Unset, _) | (Hint::Always, Hint::By(_)) => b,
        _ => a,
    }
}

/// The blocks of the loop with this header; none if it heads none.
pub(crate) fn loop_blocks(func: &Function, dominators: &Dominators, header: Block) -> Vec<Block> {
    let is_inside =
        |&block: &Block| dominators.is_reachable(block) && dominators.dominates(header, block);
    let sources = |block| func.preds(block).iter().map(|edge| edge.from).filter(is_inside);
    let (mut pending, mut seen): (Vec<Block>, _) =
        (sources(header).collect(), FxHashSet::default());
    let mut blocks = Vec::new();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            blocks.push(block);
            pending.extend(sources(block));
        }
    }
    blocks
}
