//! The dependence test: whether two accesses that fusion would reorder may touch the same byte.

use chrec_ir::{Block, Inst, Opcode, Regions};
use chrec_loops::Loop;
use chrec_scev::{Expr, ScalarEvolution};

use crate::shape::Member;

/// No object has gaps of this many bytes in it, nor fills more than half of the address space.
const PAGE: i128 = 4096;

/// An instruction that reads or writes memory.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) inst: Inst,
    /// The loop to be fused that holds it, if any.
    lp: Option<Loop>,
    writes: bool,
    /// It comes after the exit test.
    in_tail: bool,
    /// It runs in every iteration.
    is_sure: bool,
    footprint: Option<Footprint>,
}

/// In iteration `i`, an access stays within `size` bytes from `start + stride · i`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Footprint {
    start: Expr,
    stride: Expr,
    size: i128,
}

/// The least and the greatest of some integers.
type Span = [i128; 2];

impl Access {
    pub(crate) fn new(scev: &ScalarEvolution<'_>, inst: Inst, member: Option<&Member>) -> Self {
        let (func, forest) = (scev.func(), scev.loops());
        let (block, lp) = (func.block_of(inst), member.map(|member| member.lp));
        let effects = func.effects(inst);
        let is_past = |it: &Member| forest.dominators().strictly_dominates(it.exit.from, block);
        Self {
            inst,
            lp,
            writes: !effects.writes.is_empty() || effects.synchronizes(),
            in_tail: member.is_some_and(is_past),
            is_sure: lp.is_some_and(|lp| {
                forest.loop_of(block) == Some(lp) && forest.dominates_latches(lp, block)
            }),
            footprint: Footprint::new(scev, inst, lp),
        }
    }

    /// Whether all that may depend on `other`, an access of a loop with the same count, depends on
    /// this one too.
    pub(crate) fn stands_for(&self, scev: &ScalarEvolution<'_>, other: &Self) -> bool {
        let tag = |access: &Self| scev.func().access(access.inst).tag;
        self.is_sure
            && self.footprint.is_some()
            && (self.footprint, self.in_tail, tag(self))
                == (other.footprint, other.in_tail, tag(other))
            && (self.writes || !other.writes)
    }

    /// A bound on the back edges of a loop that runs to its end: short, regular steps stay in one
    /// object.
    pub(crate) fn iteration_bound(&self, scev: &ScalarEvolution<'_>) -> Option<u128> {
        let stride = self.footprint.filter(|_| self.is_sure)?.stride;
        let length = scev.as_constant(stride)?.to_i128()?.unsigned_abs();
        let half = 1u128 << (stride.ty().bits()? - 1);
        (1..=PAGE.unsigned_abs()).contains(&length).then(|| half.div_ceil(length))
    }

    /// Whether `later` may touch bytes of this access in a run of it that it would overtake, and one
    /// of the two writes. The loops take at most `most` back edges.
    ///
    /// In a fused loop, iteration `j` of `later` overtakes iteration `i` of this access if `i > j`;
    /// and if `i = j` too, when it is in a head and this one in a tail. An access outside the loops
    /// overtakes, or is overtaken by, all iterations.
    pub(crate) fn blocks(&self, scev: &ScalarEvolution<'_>, later: &Self, most: u128) -> bool {
        let over: smallvec::SmallVec<[Loop; 2]> = self.lp.into_iter().chain(later.lp).collect();
        let lead = i128::from(over.len() == 2 && (later.in_tail || !self.in_tail));
        let are_apart = |(a, b): (Footprint, Footprint)| {
            a.keeps_clear_of(scev, b, [lead, most.try_into().ok()?], later.inst)
        };
        (self.writes || later.writes)
            && scev.with_invariance(|invariance, func, forest| {
                invariance.aliases.may_depend(func, forest, self.inst, later.inst, &over)
            })
            && self.footprint.zip(later.footprint).and_then(are_apart) != Some(true)
    }
}

impl Footprint {
    fn new(scev: &ScalarEvolution<'_>, inst: Inst, lp: Option<Loop>) -> Option<Self> {
        let (func, forest) = (scev.func(), scev.loops());
        let effects = func.effects(inst);
        if !matches!(func.opcode(inst), Opcode::Load | Opcode::Store)
            || effects.reads | effects.writes != Regions::OPERANDS
            || effects.synchronizes()
        {
            return None;
        }
        let address = scev.value(func.operands(inst)[0]).ok()?;
        let ty = Some(address.ty().offset_type()).filter(|ty| ty.bits() <= Some(64))?;
        let mut start = scev.zext_or_trunc(address, ty).ok()?;
        let (mut size, zero) = (i128::from(func.access(inst).size?), scev.int(ty, 0).ok()?);
        let Some(lp) = lp else { return Some(Self { start, stride: zero, size }) };

        let block = func.block_of(inst);
        let split = |expr, lp| match scev.as_recurrence(expr, lp)?[..] {
            [start] => Some((start, zero)),
            [start, stride] => Some((start, stride)),
            _ => None,
        };
        for inner in forest.ancestors(forest.loop_of(block)?).take_while(|&inner| inner != lp) {
            let (first, stride) = split(start, inner)?;
            let travel = match scev.as_constant(stride)?.to_i128()? {
                0 => 0,
                stride => stride.checked_mul(last_iteration(scev, inner, block)?)?,
            };
            start = scev.add_constant(first, travel.min(0)).ok()?;
            size = size.checked_add(travel.checked_abs()?)?;
        }
        split(start, lp).map(|(start, stride)| Self { start, stride, size })
    }

    /// Whether iteration `i` of this and `j` of `other` share no byte, for `j + lead <= i <= most`.
    ///
    /// The distance between the two is `stride·(i − j) + (stride − other.stride)·j + offset`. That is
    /// linear in `i` and `j`, so its extremes are in the corners of their triangle (Banerjee's test).
    /// `None` says that the numbers are out of reach.
    fn keeps_clear_of(
        self,
        scev: &ScalarEvolution<'_>,
        other: Self,
        [lead, most]: [i128; 2],
        point: Inst,
    ) -> Option<bool> {
        if most < lead {
            return Some(true);
        }
        let span = |expr: Expr| -> Option<Span> {
            let is_constant = scev.as_constant(expr).is_some();
            let range = if is_constant { scev.range(expr) } else { scev.range_at(expr, point) };
            range.ok().map(|range| range.signed.into_inner().into())
        };
        let offset = span(scev.sub(self.start, other.start).ok()?)?;
        let (stride, drift) =
            (span(self.stride)?, span(scev.sub(self.stride, other.stride).ok()?)?);
        let (mut least, mut greatest) = (i128::MAX, i128::MIN);
        for (ahead, j) in [(lead, 0), (most, 0), (lead, most - lead)] {
            let end = |side: usize| {
                let moved =
                    stride[side].checked_mul(ahead)?.checked_add(drift[side].checked_mul(j)?)?;
                moved.checked_add(offset[side])
            };
            (least, greatest) = (least.min(end(0)?), greatest.max(end(1)?));
        }
        // Addresses wrap, so the accesses meet again after a lap.
        let lap = 1i128 << self.start.ty().bits()?;
        if greatest > lap - self.size || least < other.size - lap {
            return Some(false);
        }
        let interleave = || {
            let period = gcd(only(stride)?.abs(), only(drift)?.abs());
            let phase = only(offset)?.checked_rem_euclid(period)?;
            Some(phase >= other.size && period - phase >= self.size)
        };
        Some(least >= other.size || greatest <= -self.size || interleave() == Some(true))
    }
}

/// A bound on the number of the iteration of `lp` in which `block` runs.
fn last_iteration(scev: &ScalarEvolution<'_>, lp: Loop, block: Block) -> Option<i128> {
    let (func, forest) = (scev.func(), scev.loops());
    let most = i128::try_from(scev.count(lp).constant_max?).ok()?;
    let past_test = || {
        let is_before = |&test: &Block| forest.dominators().strictly_dominates(test, block);
        let limit = scev.exit_limit(lp, forest.exiting_blocks(lp).next().filter(is_before)?)?;
        scev.as_constant(limit.assumption).filter(|truth| !truth.is_zero())?;
        let range = scev.range_at(limit.count, func.terminator(block)).ok()?;
        i128::try_from(range.unsigned.end().saturating_sub(1)).ok()
    };
    Some(past_test().map_or(most, |last| last.min(most)))
}

fn only([least, greatest]: Span) -> Option<i128> {
    (least == greatest).then_some(least)
}

fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
