//! Proves that the members of a web do not wrap, and chooses how each of their uses is served.

use std::ops::RangeInclusive;

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Opcode, OverflowOp, Use, Value};
use chrec_loops::uses_undef_once;
use chrec_scev::{Effort, ScalarEvolution, Signedness};

use super::Goal;
use super::web::{Recipe, Web, is_invariant};
use crate::variables::{Counter, Moving};

/// What becomes of a use of a member, outside the web.
#[derive(Clone, Copy)]
pub(super) enum Consumer {
    /// An extension, which the twin replaces.
    Extension,
    /// An index, which is extended implicitly.
    Index,
    /// A comparison of twins, for which an invariant operand is extended in this way.
    Comparison(Signedness),
    Narrow,
}

/// Takes the members that may wrap out of the web.
pub(super) fn check(scev: &ScalarEvolution, moving: &Moving, web: &mut Web) {
    let (func, forest, goal) = (scev.func(), scev.loops(), web.goal);
    let may_wrap =
        web.members().filter(|&(_, inst, recipe)| !commutes(scev, moving, goal, inst, recipe));
    let may_wrap: Vec<Value> = may_wrap.map(|(value, ..)| value).collect();
    if may_wrap.is_empty() {
        return;
    }
    for counter in may_wrap.iter().filter_map(|&value| Counter::around(func, forest, value)) {
        if stays_in_range(scev, goal, counter) == Some(true) {
            web.make_counter(counter);
        }
    }
    web.exclude(func, forest, may_wrap);
}

/// Whether the extension of the result is what the recipe makes, unless the result is poison.
fn commutes(
    scev: &ScalarEvolution,
    moving: &Moving,
    goal: Goal,
    inst: Inst,
    recipe: Recipe,
) -> bool {
    let func = scev.func();
    if func.flags(inst).intersects(goal.flag() | Flags::DISJOINT) {
        return true;
    }
    let (operands, bits) = (func.operands(inst), func.ty(func.result(inst)).bits().unwrap_or(1));
    let point = Effort::Quick.at(inst);
    let fits = |limits| scev.is_between(operands[0], goal.sign, limits, point) == Ok(true);
    let is_proved = match recipe {
        Recipe::Phi | Recipe::Select | Recipe::Counter(_) => return true,
        Recipe::Binary(BinaryOp::AShr | BinaryOp::LShr) => return true,
        _ if !is_worth_a_proof(scev, moving, func.result(inst)) => false,
        Recipe::Source => fits(range(goal, bits)),
        Recipe::Decrement(step) => fits(-step..=i128::MAX),
        Recipe::Binary(BinaryOp::Shl) => (func.as_const(operands[1]).and_then(|n| n.to_u128()))
            .is_some_and(|amount| fits(range(goal, bits - amount as u32))),
        Recipe::Binary(op) => (OverflowOp::ALL.iter())
            .filter(|check| check.wrapping() == op && check.is_signed() == goal.is_signed())
            .any(|&check| scev.never_wraps(check, operands[0], operands[1], point) == Ok(true)),
    };
    is_proved && uses_undef_once(func, scev.loops(), operands)
}

/// An earlier round may have made the value, as a truncation of a twin.
fn is_worth_a_proof(scev: &ScalarEvolution, moving: &Moving, value: Value) -> bool {
    moving.contains(value)
        || matches!(scev.func().operation(value), Some((Opcode::Cast(CastOp::Trunc), &[wide]))
            if Counter::around(scev.func(), scev.loops(), wide).is_some())
}

/// The integers of this width.
fn range(goal: Goal, bits: u32) -> RangeInclusive<i128> {
    if goal.is_signed() { -1 << (bits - 1)..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits) - 1 }
}

/// Whether the extension of the phi moves by the counter's step.
fn stays_in_range(scev: &ScalarEvolution, goal: Goal, counter: Counter) -> Option<bool> {
    let (func, forest) = (scev.func(), scev.loops());
    let lp = forest.loop_of(func.def_block(counter.phi)?)?;
    let (_, step) =
        scev.as_affine(scev.extended_in(counter.phi, goal.sign, goal.ty, lp).ok()?, lp)?;
    let has_same_step = scev.as_constant(step)?.to_i128()? == counter.step;
    Some(has_same_step && uses_undef_once(func, forest, &[counter.phi]))
}

/// The uses of the members that the web itself does not replace, in a fixed order.
pub(super) fn consumers(
    scev: &ScalarEvolution,
    moving: &Moving,
    web: &Web,
) -> Vec<(Value, Use, Consumer)> {
    let func = scev.func();
    let mut consumers = Vec::new();
    for (value, inst, recipe) in web.members() {
        let mut known = None;
        let mut is_non_negative = || {
            *known.get_or_insert_with(|| {
                let point =
                    func.first_insertion_point(func.block_of(inst)).filter(|_| func.is_phi(inst));
                is_worth_a_proof(scev, moving, value)
                    && scev.is_between(
                        value,
                        Signedness::Signed,
                        0..=i128::MAX,
                        Effort::Quick.at(point.unwrap_or(inst)),
                    ) == Ok(true)
                    && uses_undef_once(func, scev.loops(), &[value])
            })
        };
        let is_inside = |user| func.results(user).next().is_some_and(|result| web.contains(result));
        for operand in func.uses(value).filter(|operand| !is_inside(operand.inst)) {
            match consumer(scev, web, operand, &mut is_non_negative) {
                Consumer::Narrow if matches!(recipe, Recipe::Source) => {}
                consumer => consumers.push((value, operand, consumer)),
            }
        }
    }
    consumers.sort_unstable_by_key(|&(value, operand, _)| (value, operand));
    consumers
}

fn consumer(
    scev: &ScalarEvolution,
    web: &Web,
    Use { inst, index }: Use,
    is_non_negative: &mut impl FnMut() -> bool,
) -> Consumer {
    let (func, forest, goal) = (scev.func(), scev.loops(), web.goal);
    let mut reads_as = |signed: bool| signed == goal.is_signed() || is_non_negative();
    let result_type = || func.ty(func.result(inst)).offset_type();
    match func.opcode(inst) {
        Opcode::Cast(op @ (CastOp::SExt | CastOp::ZExt))
            if result_type() <= goal.ty
                && (func.flags(inst).contains(Flags::NON_NEGATIVE)
                    || reads_as(op == CastOp::SExt)) =>
        {
            Consumer::Extension
        }
        Opcode::PtrAdd if result_type() == goal.ty && reads_as(true) => Consumer::Index,
        Opcode::Compare(predicate) => {
            let other = func.operands(inst)[1 - index];
            // A sign extension keeps both orders, a zero extension only the unsigned one.
            let keeps_order = goal.is_signed() || !predicate.is_signed();
            let can_hoist = is_invariant(func, forest, other, inst)
                && forest
                    .loop_of(func.block_of(inst))
                    .and_then(|lp| forest.preheader(lp))
                    .is_some();
            match web.contains(other) {
                true if keeps_order => Consumer::Comparison(goal.sign),
                false if can_hoist && keeps_order => Consumer::Comparison(goal.sign),
                false if can_hoist && reads_as(true) => Consumer::Comparison(Signedness::Signed),
                _ => Consumer::Narrow,
            }
        }
        _ => Consumer::Narrow,
    }
}
