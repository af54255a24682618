//! What becomes of each annotation when its instruction is moved, copied, merged or speculated.
//!
//! docs/spirv.md has the same table for users. A merge counts as speculation, since the instruction
//! that stays then runs for the one that goes. Only loads and integer arithmetic are ever merged,
//! so what decorates a float operation never comes to cover another.

use chrec_ir::{Behavior, Flags};
use rspirv::spirv::{
    Capability, Decoration, FunctionControl, ImageOperands, LoopControl, MemoryAccess,
};
use rspirv::spirv::{MemorySemantics, SelectionControl};

use crate::binary::Instruction;
use crate::{Id, Module};

/// The number of a decoration, or one bit of a mask.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Annotation {
    Decoration(u32),
    MemoryOperand(u32),
    ImageOperand(u32),
    Semantics(u32),
    LoopControl(u32),
    SelectionControl(u32),
    FunctionControl(u32),
}

/// What becomes of an annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It says what the instruction is, or how to compile it, which holds anywhere.
    Kept,
    /// It promises something of the runs that the instruction had, so it stays only in the
    /// instruction's own block, and goes on speculation or a merge.
    Promise,
    /// A promise that also goes if an operand changes, or a pass takes back this flag. Our flags
    /// make poison, which may go unused, but a broken promise is undefined behaviour.
    NoWrap(Flags),
    /// It lets the driver drop bits. It leaves integer arithmetic, which passes take to be exact,
    /// and a load that may stand for a precise one. A new phi gets it if all its users allow that.
    Relaxed,
    /// Drivers need it on the very operand, so a value that takes that place gets it too.
    FollowsUse,
    /// It is kept. In a shader the result may only be stored, so its users are pinned.
    RestrictsUses,
    /// The access is never moved, merged or removed.
    Volatile,
    /// Like `Volatile`, and no access that another invocation can see moves past it.
    Synchronizes,
    /// It promises a number of iterations, and goes if one of the loop's branches changes.
    TripCount,
    /// The function is not optimised.
    OptsOut,
    /// Its meaning is not known. A decoration pins its instruction, and makes the memory that it
    /// names volatile. An operand synchronises. A function control opts out. Another control goes.
    Unknown,
}

impl Annotation {
    pub(crate) fn fate(self) -> Fate {
        use Decoration::*;
        match self {
            Self::Decoration(number) => match Decoration::from_u32(number) {
                Some(RelaxedPrecision) => Fate::Relaxed,
                Some(NonUniform) => Fate::FollowsUse,
                Some(FPRoundingMode) => Fate::RestrictsUses,
                Some(NoSignedWrap) => Fate::NoWrap(Flags::NSW),
                Some(NoUnsignedWrap) => Fate::NoWrap(Flags::NUW),
                Some(Volatile | Coherent) => Fate::Volatile,
                Some(Uniform | UniformId) => Fate::Promise,
                Some(Alignment | AlignmentId | MaxByteOffset | MaxByteOffsetId) => Fate::Promise,
                // A broken assumption of fast math spoils the result, and nothing else.
                Some(NoContraction | FPFastMathMode | FPMaxErrorDecorationINTEL) => Fate::Kept,
                Some(SaturatedConversion | SaturatedToLargestFloat8NormalConversionEXT) => {
                    Fate::Kept
                }
                Some(Restrict | Aliased | RestrictPointer | AliasedPointer) => Fate::Kept,
                Some(NonWritable | NonReadable | Constant) => Fate::Kept,
                Some(CacheControlLoadINTEL | CacheControlStoreINTEL) => Fate::Kept,
                Some(UserSemantic | UserTypeGOOGLE) => Fate::Kept,
                // The rest are vendors', or belong on types and on the interface.
                _ => Fate::Unknown,
            },
            Self::MemoryOperand(bit) => match MemoryAccess::from_bits_retain(bit) {
                // An access that stands for several is given the least of their alignments.
                MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL => Fate::Kept,
                MemoryAccess::VOLATILE
                | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
                | MemoryAccess::NO_ALIAS_INTEL_MASK => Fate::Volatile,
                MemoryAccess::MAKE_POINTER_AVAILABLE
                | MemoryAccess::MAKE_POINTER_VISIBLE
                | MemoryAccess::NON_PRIVATE_POINTER => Fate::Synchronizes,
                _ => Fate::Unknown,
            },
            Self::ImageOperand(bit) => match ImageOperands::from_bits(bit) {
                Some(ImageOperands::VOLATILE_TEXEL) => Fate::Volatile,
                Some(
                    ImageOperands::MAKE_TEXEL_AVAILABLE
                    | ImageOperands::MAKE_TEXEL_VISIBLE
                    | ImageOperands::NON_PRIVATE_TEXEL,
                ) => Fate::Synchronizes,
                Some(_) => Fate::Kept,
                None => Fate::Unknown,
            },
            Self::Semantics(bit) => match MemorySemantics::from_bits(bit) {
                Some(MemorySemantics::VOLATILE) => Fate::Volatile,
                Some(
                    MemorySemantics::ACQUIRE
                    | MemorySemantics::RELEASE
                    | MemorySemantics::ACQUIRE_RELEASE
                    | MemorySemantics::SEQUENTIALLY_CONSISTENT
                    | MemorySemantics::MAKE_AVAILABLE
                    | MemorySemantics::MAKE_VISIBLE,
                ) => Fate::Synchronizes,
                // The others name the storage that an ordering would cover.
                Some(_) => Fate::Kept,
                None => Fate::Unknown,
            },
            Self::LoopControl(bit) => match LoopControl::from_bits(bit) {
                Some(LoopControl::MIN_ITERATIONS | LoopControl::ITERATION_MULTIPLE) => {
                    Fate::TripCount
                }
                // Their operands vary in number, and may name variables that are promoted.
                Some(LoopControl::DEPENDENCY_ARRAY_ALTERA | LoopControl::LOOP_COUNT_ALTERA) => {
                    Fate::Unknown
                }
                // No pass lengthens a loop, or moves an access into another iteration.
                Some(_) => Fate::Kept,
                None => Fate::Unknown,
            },
            Self::SelectionControl(bit) => match SelectionControl::from_bits(bit) {
                Some(_) => Fate::Kept,
                None => Fate::Unknown,
            },
            Self::FunctionControl(bit) => match FunctionControl::from_bits(bit) {
                Some(FunctionControl::OPT_NONE_EXT) => Fate::OptsOut,
                // `Pure` and `Const` stay true, since no pass can add a trap, a call or a store.
                Some(_) => Fate::Kept,
                None => Fate::Unknown,
            },
        }
    }
}

/// The bits that are set in a mask, lowest first, which is the order of their operands.
pub(crate) fn bits(mask: u32) -> impl Iterator<Item = u32> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| 1 << rest.trailing_zeros())
}

/// What a mask of memory operands, image operands or memory semantics asks of the order of accesses.
pub(crate) fn ordering(kind: fn(u32) -> Annotation, mask: u32) -> Behavior {
    bits(mask).fold(Behavior::NONE, |all, bit| match kind(bit).fate() {
        Fate::Kept => all,
        Fate::Volatile => all | Behavior::ORDERED,
        _ => all | Behavior::ORDERED | Behavior::SYNCHRONIZES,
    })
}

/// The fate of what an `OpDecorate` or its like says.
pub(crate) fn decoration_fate(inst: Instruction) -> Fate {
    Annotation::Decoration(inst.word(2)).fate()
}

impl Module {
    /// Whether an id of a function has a decoration with this fate.
    pub(crate) fn has_fate(&self, id: Id, fate: Fate) -> bool {
        self.decorations(id).any(|inst| decoration_fate(inst) == fate)
    }

    /// Whether the id is a result that may not pass through a phi, a select or a variable.
    pub(crate) fn has_restricted_uses(&self, id: Id) -> bool {
        self.has_fate(id, Fate::RestrictsUses) && self.has(Capability::Shader)
    }
}
