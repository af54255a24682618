//! The intrinsics that are known by name, whatever attributes they are declared with.

use chrec_ir::{Behavior, BinaryOp, Effects, OverflowOp, Regions, Routine, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    Binary(BinaryOp),
    Unary(UnaryOp),
    Overflow(OverflowOp),
    Assume,
    Lifetime,
    DeclareScope,
    Debug,
    VScale,
    ReadRegister,
    WriteRegister,
    Routine(Routine),
    /// `ucmp`, or `scmp`.
    ThreeWay {
        signed: bool,
    },
    /// It must stand just before a return.
    Deoptimize,
    /// It returns twice.
    SetJump,
    /// Any other, with these effects.
    Call(Effects),
    /// Any other, known by its attributes.
    Unlisted,
}

/// Total functions of their operands.
const PURE: &str = "bitreverse bswap canonicalize ceil copysign cos exp exp10 \
    exp2 expect fabs floor fma fmuladd fptosi fptoui fshl fshr get.active.lane.mask is.fpclass \
    ldexp llrint llround log log10 log2 lrint lround maximum maximumnum maxnum minimum minimumnum \
    minnum nearbyint pow powi ptrmask rint round roundeven sin sqrt sshl.sat stepvector tan \
    threadlocal.address trunc ushl.sat vector.reduce vector.reverse donothing";

impl Intrinsic {
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        let name = name.strip_prefix(b"llvm.")?;
        let is = |stem: &str| {
            name.strip_prefix(stem.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
        };
        if let Some(&op) = BinaryOp::ALL.iter().find(|&&op| is_call(op) && is(op.mnemonic())) {
            return Some(Self::Binary(op));
        }
        if let Some(&op) = UnaryOp::ALL.iter().find(|op| is(op.mnemonic())) {
            return Some(Self::Unary(op));
        }
        if let Some(&op) = OverflowOp::ALL.iter().find(|op| is(&format!("{op}.with.overflow"))) {
            return Some(Self::Overflow(op));
        }
        let touches = |reads, writes| {
            let mut effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);
            (effects.reads, effects.writes) = (reads, writes);
            effects
        };
        let hidden = touches(Regions::HIDDEN, Regions::HIDDEN);
        let guard = touches(Regions::ALL, Regions::HIDDEN).with(Behavior::MAY_TRAP);
        let listed = [
            ("assume", Self::Assume),
            ("lifetime", Self::Lifetime),
            ("experimental.noalias.scope.decl", Self::DeclareScope),
            ("dbg", Self::Debug),
            ("vscale", Self::VScale),
            ("read_register", Self::ReadRegister),
            ("write_register", Self::WriteRegister),
            ("memset.element", Self::Unlisted),
            ("memcpy.element", Self::Unlisted),
            ("memmove.element", Self::Unlisted),
            ("memset", Self::Routine(Routine::MemSet)),
            ("memcpy", Self::Routine(Routine::MemCopy)),
            ("memmove", Self::Routine(Routine::MemMove)),
            ("ucmp", Self::ThreeWay { signed: false }),
            ("scmp", Self::ThreeWay { signed: true }),
            ("experimental.deoptimize", Self::Deoptimize),
            ("eh.sjlj.setjmp", Self::SetJump),
            ("experimental.guard", Self::Call(guard)),
            ("masked.load", Self::Call(touches(Regions::OPERANDS, Regions::NONE))),
            ("masked.store", Self::Call(touches(Regions::NONE, Regions::OPERANDS))),
            ("sideeffect", Self::Call(hidden.with(Behavior::ORDERED))),
            ("prefetch", Self::Routine(Routine::Prefetch)),
            ("read_volatile_register", Self::Call(Effects::UNKNOWN.with(Behavior::ORDERED))),
            ("stacksave", Self::Call(hidden.with(Behavior::PINNED))),
            ("stackrestore", Self::Call(Effects::UNKNOWN.with(Behavior::PINNED))),
            ("localescape", Self::Call(Effects::UNKNOWN.with(Behavior::PINNED))),
        ];
        let pure = || PURE.split(' ').any(is).then_some(Self::Call(Effects::PURE));
        let found = listed.iter().find(|(stem, _)| is(stem)).map(|&(_, intrinsic)| intrinsic);
        found.or_else(pure).or(Some(Self::Unlisted))
    }
}

/// Whether LLVM has an intrinsic for the operation, and no instruction.
pub(crate) fn is_call(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat)
}
