//! The effects of the instructions that the engine does not model. What is not listed may do
//! anything.

use chrec_ir::{Behavior, Effects, Regions};
use rspirv::grammar::OperandKind;
use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use crate::Module;
use crate::annotations::{Annotation, ordering};
use crate::binary::Instruction;
use crate::module::{InstructionSet, Shape};

const PARTIAL: Effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);

/// The result depends on the invocations that run it together, and those change from iteration to
/// iteration. So it may not move even where it is sure to run.
pub(super) const COLLECTIVE: Effects =
    PARTIAL.with(Behavior::CONVERGENT).with(Behavior::PINNED).with(Behavior::NONDETERMINISTIC);

/// It is neither moved, merged nor removed.
pub(super) const TIED: Behavior = Behavior::PINNED.union(Behavior::NONDETERMINISTIC);

fn touching(reads: Regions, writes: Regions) -> Effects {
    let mut effects = COLLECTIVE.with(Behavior::ORDERED);
    (effects.reads, effects.writes) = (reads, writes);
    effects
}

/// It names no memory, so function and private storage are none of its business.
fn barrier() -> Effects {
    touching(Regions::HIDDEN, Regions::HIDDEN).with(Behavior::SYNCHRONIZES)
}

fn anything() -> Effects {
    touching(Regions::ALL, Regions::ALL).with(Behavior::MAY_NOT_RETURN | Behavior::SYNCHRONIZES)
}

fn is_atomic(op: Op) -> bool {
    use Op::*;
    (AtomicLoad as u32..=AtomicXor as u32).contains(&(op as u32))
        || matches!(op, AtomicFlagTestAndSet | AtomicFlagClear)
        || matches!(op, AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT)
}

impl Module {
    /// The effects of an instruction whose operands stand at these positions.
    pub(super) fn effects(&self, inst: Instruction, positions: &[u16]) -> Effects {
        use StorageClass::{Function, Generic, Private};
        let mut effects = match self.set_of(inst) {
            Some(set) => self.extended_effects(inst, set, positions),
            None => inst.op().map_or_else(anything, core_effects).with(self.ordering(inst)),
        };
        // By synchronising it touches all shared memory, so there is no more to say.
        let is_shared = |class| !matches!(class, Function | Private | Generic);
        if effects.synchronizes() && self.accessed_class(inst).is_some_and(is_shared) {
            effects = barrier();
        }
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
        let is_cooperative = |id| {
            let ty = self.def(self.type_of(id)).and_then(Instruction::op);
            matches!(ty, Some(Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV))
        };
        if is_cooperative(id) {
            return COLLECTIVE;
        }
        effects.with(Behavior::MAY_BE_UNDEFINED.when(may_wrap))
    }

    /// The one class of storage that an atomic or an access to a storage image touches itself.
    pub(super) fn accessed_class(&self, inst: Instruction) -> Option<StorageClass> {
        match inst.op()? {
            Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite => Some(StorageClass::Image),
            op if is_atomic(op) => {
                self.class_of(inst.word(if inst.result().is_some() { 3 } else { 1 }))
            }
            _ => None,
        }
    }

    /// What the instruction's semantics, memory operands and image operands ask for.
    fn ordering(&self, inst: Instruction) -> Behavior {
        let mut all = Behavior::NONE;
        inst.visit_operands(|kind, word| {
            all |= match kind {
                // A specialisation constant may turn out to be anything.
                OperandKind::IdMemorySemantics => {
                    ordering(Annotation::Semantics, self.integer(word).map_or(!0, |it| it as u32))
                }
                OperandKind::MemoryAccess => ordering(Annotation::MemoryOperand, word),
                OperandKind::ImageOperands => ordering(Annotation::ImageOperand, word),
                _ => Behavior::NONE,
            }
        });
        all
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
        ConvertFToU | ConvertFToS | GenericCastToPtr => PARTIAL,
        VectorExtractDynamic | VectorInsertDynamic => PARTIAL,
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => PARTIAL,
        CopyLogical | ImageSparseTexelsResident => Effects::PURE,
        _ if within(VectorShuffle, Transpose) || within(ConvertSToF, BitCount) => Effects::PURE,

        // What these read never changes, but their descriptor may be unbound.
        ArrayLength | ImageTexelPointer | SampledImage | Image => PARTIAL,
        ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod => PARTIAL,
        ImageSampleProjDrefExplicitLod | ImageFetch => PARTIAL,
        ImageSparseSampleExplicitLod | ImageSparseSampleDrefExplicitLod | ImageSparseFetch => {
            PARTIAL
        }
        ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels | ImageQuerySamples => PARTIAL,
        ImageQueryFormat | ImageQueryOrder => PARTIAL,

        // The other samples, and gathers with a bias, take derivatives.
        ImageQueryLod | ImageGather | ImageDrefGather => COLLECTIVE,
        _ if within(ImageSampleImplicitLod, ImageSampleProjDrefExplicitLod) => COLLECTIVE,
        _ if within(ImageSparseSampleImplicitLod, ImageSparseDrefGather) => COLLECTIVE,
        _ if within(DPdx, FwidthCoarse) || within(GroupAll, GroupSMax) => COLLECTIVE,
        _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap) => COLLECTIVE,

        // Even without semantics, a control barrier orders the outputs of a tessellation shader.
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => barrier(),
        MemoryBarrier | MemoryNamedBarrier => barrier(),
        BeginInvocationInterlockEXT | EndInvocationInterlockEXT => barrier(),

        ImageRead | ImageSparseRead => touching(Regions::ALL, Regions::NONE),
        ImageWrite => touching(Regions::ALL, Regions::ALL),
        CopyMemory | CopyMemorySized => touching(Regions::OPERANDS, Regions::OPERANDS),
        _ if is_atomic(op) => touching(Regions::OPERANDS, Regions::OPERANDS),
        _ => anything(),
    }
}
