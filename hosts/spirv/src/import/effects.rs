//! The effects of the instructions that the engine does not model. What is not listed may do
//! anything.

use chrec_ir::{Behavior, Effects, Regions};
use rspirv::spirv::{Decoration, GlslStd450Op, Op};

use crate::Module;
use crate::binary::Instruction;
use crate::module::{InstructionSet, Shape};

const PARTIAL: Effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);

/// The result depends on the invocations that run it together, and those change from iteration to
/// iteration. So it may not move even where it is sure to run.
pub(super) const COLLECTIVE: Effects =
    PARTIAL.with(Behavior::CONVERGENT).with(Behavior::PINNED).with(Behavior::NONDETERMINISTIC);

fn touching(reads: Regions, writes: Regions) -> Effects {
    let mut effects = COLLECTIVE.with(Behavior::ORDERED);
    (effects.reads, effects.writes) = (reads, writes);
    effects
}

fn anything() -> Effects {
    touching(Regions::ALL, Regions::ALL).with(Behavior::MAY_NOT_RETURN)
}

impl Module {
    /// The effects of an instruction whose operands stand at these positions.
    pub(super) fn effects(&self, inst: Instruction, positions: &[u16]) -> Effects {
        let mut effects = match self.set_of(inst) {
            Some(set) => self.extended_effects(inst, set, positions),
            None => inst.op().map_or_else(anything, core_effects),
        };
        if effects.behavior.contains(Behavior::CONVERGENT) {
            // A logical pointer can be neither stored nor returned.
            let result = inst.result_type().and_then(|ty| self.types.pointer(ty));
            if result.is_none() && !self.has_variable_pointers() {
                effects.uncaptured_operands = u16::MAX;
            }
            return effects;
        }
        let id = inst.word(2);
        let promises = [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap];
        let may_wrap = promises.into_iter().any(|promise| self.is_decorated(id, promise));
        // Arithmetic on a cooperative matrix is done by many invocations together.
        let is_shared = |id| {
            let ty = self.def(self.type_of(id)).and_then(Instruction::op);
            matches!(ty, Some(Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV))
        };
        if is_shared(id) {
            return COLLECTIVE;
        }
        effects.with(Behavior::MAY_BE_UNDEFINED.when(may_wrap))
    }

    fn extended_effects(
        &self,
        inst: Instruction,
        set: InstructionSet,
        positions: &[u16],
    ) -> Effects {
        let takes_pointer = positions.iter().any(|&position| {
            let ty = self.type_of(inst.word(position.into()));
            matches!(self.types.shape(ty), Shape::Pointer { .. })
        });
        match (set, GlslStd450Op::from_u32(inst.word(4))) {
            (InstructionSet::Glsl, Some(GlslStd450Op::Modf | GlslStd450Op::Frexp)) => {
                touching(Regions::NONE, Regions::OPERANDS)
            }
            // The others that take a pointer interpolate an input.
            (InstructionSet::Glsl, Some(_)) if takes_pointer => COLLECTIVE,
            (InstructionSet::Glsl, Some(_)) => Effects::PURE,
            (InstructionSet::OpenCl, _) if !takes_pointer => PARTIAL,
            _ => anything(),
        }
    }
}

fn core_effects(op: Op) -> Effects {
    use Op::*;
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    match op {
        UDiv | SDiv | UMod | SRem | SMod | FRem | FMod => PARTIAL,
        ConvertFToU | ConvertFToS => PARTIAL,
        VectorExtractDynamic | VectorInsertDynamic | ArrayLength | ImageTexelPointer => PARTIAL,
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => PARTIAL,
        CopyLogical | SampledImage | Image | ImageSparseTexelsResident => Effects::PURE,
        _ if within(VectorShuffle, Transpose) || within(ConvertSToF, BitCount) => Effects::PURE,

        // Nothing writes to a sampled image, but its descriptor may be missing.
        ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod => PARTIAL,
        ImageSampleProjDrefExplicitLod | ImageFetch => PARTIAL,
        ImageSparseSampleExplicitLod | ImageSparseSampleDrefExplicitLod | ImageSparseFetch => {
            PARTIAL
        }
        ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels | ImageQuerySamples => PARTIAL,

        // The other samples, and gathers with a bias, take derivatives.
        ImageQueryLod | ImageGather | ImageDrefGather => COLLECTIVE,
        _ if within(ImageSampleImplicitLod, ImageSampleProjDrefExplicitLod) => COLLECTIVE,
        _ if within(ImageSparseSampleImplicitLod, ImageSparseDrefGather) => COLLECTIVE,
        _ if within(DPdx, FwidthCoarse) || within(GroupAll, GroupSMax) => COLLECTIVE,
        _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap) => COLLECTIVE,

        ImageRead | ImageSparseRead => touching(Regions::ALL, Regions::NONE),
        ImageWrite | ControlBarrier | MemoryBarrier | CopyMemory => {
            touching(Regions::ALL, Regions::ALL)
        }
        _ if within(AtomicLoad, AtomicXor) => touching(Regions::ALL, Regions::ALL),
        _ => anything(),
    }
}
