//! The bytes that an access touches, as offsets from a base.

use chrec_ir::{
    AliasTag, BinaryOp, CastOp, Flags, Function, Inst, Opcode, Symbol, Type, Value, ValueDef,
};

use super::Question;
use super::provenance::{Provenance, Provenances, Time};
use crate::LoopForest;
use crate::limits::ADDRESS_STEPS;

/// One addition in the making of an address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) base: Value,
    /// The constant part of what is added.
    pub(crate) offset: i64,
    /// Whether there is a variable part too.
    pub(crate) is_indexed: bool,
}

/// The last addition in the making of an address: a pointer add, or an integer plus a constant.
#[inline]
pub(crate) fn step_back(func: &Function, address: Value) -> Option<Step> {
    let inst = func.def_inst(address)?;
    let constant = |value| i64::try_from(func.as_const(value)?.to_i128()?).ok();
    match (func.opcode(inst), func.operands(inst)) {
        (Opcode::PtrAdd, operands) => Some(Step {
            base: operands[0],
            offset: func.addressing(inst).offset(),
            is_indexed: operands.len() > 1,
        }),
        (Opcode::Binary(BinaryOp::Add), &[a, b]) => {
            let (base, offset) = constant(b).map(|b| (a, b)).or_else(|| Some((b, constant(a)?)))?;
            Some(Step { base, offset, is_indexed: false })
        }
        _ => None,
    }
}

/// An address without the constants that are added to it last, and their sum.
pub fn split_offset(func: &Function, mut address: Value) -> (Value, i64) {
    let mut offset = 0i64;
    for _ in 0..ADDRESS_STEPS {
        let step = step_back(func, address).filter(|step| !step.is_indexed);
        let Some(split) = step.and_then(|it| Some((it.base, offset.checked_add(it.offset)?)))
        else {
            break;
        };
        (address, offset) = split;
    }
    (address, offset)
}

/// Drops the flags of the additions that lead from its base to an address, so that it is poison only
/// where every address of the same bytes is.
pub fn drop_offset_flags(func: &mut Function, mut address: Value) {
    for _ in 0..ADDRESS_STEPS {
        let step = step_back(func, address).filter(|step| !step.is_indexed);
        let Some((step, inst)) = step.zip(func.def_inst(address)) else { return };
        func.set_flags(inst, Flags::NONE);
        address = step.base;
    }
}

/// The largest value of an index that its last two operations show to be no negative number.
pub(crate) fn unsigned_bound(func: &Function, index: Value) -> Option<u64> {
    let all_ones = |value| u64::MAX.checked_shr(64u32.checked_sub(func.ty(value).bits()?)?);
    let constant = |value| u64::try_from(func.as_const(value)?.to_u128()?).ok();
    let direct = |value| match func.operation(value) {
        Some((Opcode::Cast(CastOp::ZExt), &[narrow])) => all_ones(narrow),
        Some((Opcode::Binary(BinaryOp::And | BinaryOp::UMin), &[_, limit])) => constant(limit),
        Some((Opcode::Binary(BinaryOp::URem), &[_, divisor])) => constant(divisor)?.checked_sub(1),
        Some((Opcode::Binary(BinaryOp::LShr), &[_, count])) => {
            all_ones(value)?.checked_shr(constant(count)?.try_into().ok()?)
        }
        _ => constant(value),
    };
    let bound = match func.operation(index) {
        Some((Opcode::Cast(CastOp::ZExt), &[narrow])) => direct(narrow).or(direct(index)),
        _ => direct(index),
    };
    bound.filter(|&bound| bound <= all_ones(index).unwrap_or(u64::MAX) / 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Base {
    Unknown,
    Symbol(Symbol),
    Value(Value),
}

/// The bytes from `base + start` up to `base + end`. An end of `i64::MAX` is no end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Range {
    pub(super) base: Base,
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Range {
    const ANYWHERE: Self = Self { base: Base::Unknown, start: 0, end: i64::MAX };

    pub(super) fn is_bounded(self) -> bool {
        self.end != i64::MAX
    }

    /// Whether the ranges share no byte, as long as their base keeps its value.
    pub(super) fn is_apart_from(self, other: Self) -> bool {
        self.base == other.base && (self.end <= other.start || other.end <= self.start)
    }

    /// The same bytes, or more if `through_indices`, from a base that is further back.
    fn rebased(mut self, func: &Function, through_indices: bool) -> Self {
        for _ in 0..ADDRESS_STEPS {
            let Base::Value(address) = self.base else { break };
            let (base, offset, spread) = match (func.def(address), step_back(func, address)) {
                (ValueDef::Symbol(symbol, offset), _) => (Base::Symbol(symbol), offset, Some(0)),
                (_, Some(step)) if !step.is_indexed => {
                    (Base::Value(step.base), step.offset, Some(0))
                }
                (ValueDef::Result(inst, _), Some(step)) if through_indices => {
                    (Base::Value(step.base), step.offset, index_spread(func, inst))
                }
                _ => break,
            };
            // Offsets this small cannot wrap around the address space.
            let limit = 1 << func.ty(address).bits().unwrap_or(0).clamp(2, 62).saturating_sub(2);
            let shifted =
                |at: i64, by: i64| at.checked_add(by).filter(|at| (-limit..limit).contains(at));
            let end = spread.and_then(|spread| match self.is_bounded() && spread != i64::MAX {
                true => shifted(shifted(self.end, offset)?, spread),
                false => Some(i64::MAX),
            });
            let (Some(start), Some(end)) = (shifted(self.start, offset), end) else { break };
            self = Self { base, start, end };
        }
        self
    }
}

/// The most that the indices of a pointer add contribute, if they never subtract. `i64::MAX` says
/// that only the object's end limits them.
fn index_spread(func: &Function, inst: Inst) -> Option<i64> {
    let (flags, mut spread) = (func.flags(inst), 0i64);
    for (&index, &scale) in func.operands(inst)[1..].iter().zip(func.addressing(inst).scales()) {
        let is_narrow = |narrow| func.ty(narrow).bits() < func.ty(func.result(inst)).bits();
        let is_extended = matches!(func.operation(index), Some((Opcode::Cast(CastOp::ZExt), &[narrow])) if is_narrow(narrow));
        let bound = unsigned_bound(func, index).and_then(|bound| i64::try_from(bound).ok());
        spread = match bound.and_then(|bound| bound.checked_mul(scale)?.checked_add(spread)) {
            _ if scale < 0 => return None,
            Some(total) if total <= i32::MAX.into() => total,
            _ if flags.contains(Flags::IN_BOUNDS)
                && (is_extended || flags.contains(Flags::NUW)) =>
            {
                i64::MAX
            }
            _ => return None,
        };
    }
    Some(spread)
}

/// The tag that covers all that an instruction may touch. That of an atomic access speaks only for
/// its own bytes, not for the memory that it orders.
pub(super) fn binding_tag(func: &Function, inst: Inst) -> Option<AliasTag> {
    func.access(inst).tag.filter(|_| !func.effects(inst).synchronizes())
}

/// Memory that an instruction may touch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Location {
    pub(super) provenance: Provenance,
    pub(super) tag: Option<AliasTag>,
    /// Whether it lies in one of the dialect's private spaces; `None` if it may or may not.
    pub(super) is_private: Option<bool>,
    /// The bytes themselves, at a constant offset from their base.
    pub(super) exact: Range,
    /// Bytes among which they lie, for any value of the indices on the way.
    pub(super) wide: Range,
    pub(super) time: Time,
}

impl Location {
    /// Whether this query and the other access may be to one object.
    pub(super) fn may_share_object(&self, other: &Self, question: Question) -> bool {
        let theirs = match question {
            Question::QueryReads => other.provenance.as_writer_of(self.provenance),
            _ => other.provenance,
        };
        self.is_private.zip(other.is_private).is_none_or(|(a, b)| a == b)
            && self.provenance.may_meet(self.time, theirs, other.time)
    }

    /// The part of it that lies in the space of an address.
    pub(super) fn in_space_of(self, func: &Function, address: Value) -> Self {
        let Type::Ptr { space, .. } = func.ty(address) else { return self };
        Self { is_private: Some(func.dialect().private_spaces.contains(&space)), ..self }
    }

    /// Whether the offsets prove that no byte is shared, as long as the bases keep their values.
    pub(super) fn is_apart_from(&self, other: &Self) -> bool {
        self.exact.is_apart_from(other.exact) || self.wide.is_apart_from(other.wide)
    }

    /// Whether the offsets show a shared byte. That overrules tags: C lets memory change its type.
    pub(super) fn plainly_overlaps(&self, other: &Self) -> bool {
        self.exact.base == other.exact.base
            && self.exact.base != Base::Unknown
            && !self.exact.is_apart_from(other.exact)
    }

    /// What a load or a store names.
    pub(super) fn of_access(
        func: &Function,
        forest: &LoopForest,
        provenances: &mut Provenances,
        inst: Inst,
    ) -> Self {
        let address = func.operands(inst)[0];
        let size = func.access(inst).size.and_then(|size| u32::try_from(size).ok());
        let bytes =
            Range { base: Base::Value(address), start: 0, end: size.map_or(i64::MAX, i64::from) };
        let (exact, provenance) =
            (bytes.rebased(func, false), provenances.of(func, forest, address));
        Self {
            exact,
            wide: exact.rebased(func, true),
            ..Self::anywhere(func, forest, provenances, inst, provenance).in_space_of(func, address)
        }
    }

    /// Any part of the objects of a provenance.
    pub(super) fn anywhere(
        func: &Function,
        forest: &LoopForest,
        provenances: &mut Provenances,
        inst: Inst,
        provenance: Provenance,
    ) -> Self {
        let time = provenances.time(forest, func.block_of(inst));
        Self {
            provenance,
            tag: binding_tag(func, inst),
            is_private: (provenance == Provenance::Shared).then_some(false),
            exact: Range::ANYWHERE,
            wide: Range::ANYWHERE,
            time,
        }
    }
}
