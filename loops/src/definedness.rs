//! What may be poison or undef, and so what a rewrite must freeze.
//!
//! ```text
//! for (i = 0, j = x; i != n; i++, j++) { a[i] = 0; if (rare) use(j); }
//! ```
//!
//! `i` equals `j - x`, but cannot simply be computed so. If `x` is poison, the poison would spread to
//! the address; if it is undef, its two uses may differ, and would not cancel. Freezing `x` before
//! the loop cures both. `a` and `n` need no freeze against poison: the first iteration is sure to
//! store through the one and to branch on the other, so the program was undefined already.
//!
//! | To | Ask |
//! |---|---|
//! | Use a value anywhere | [`is_well_defined`], or its halves [`is_never_poison`] and [`is_never_undef`] |
//! | Build a loop's new code from invariants | [`must_freeze`] |
//! | Add a flag, or choose a cheaper operation, by a proof | [`uses_undef_once`] |
//! | Let an existing value stand for an expression | [`is_as_definite`] |

use chrec_ir::{BinaryOp, CastOp, Function, Inst, Opcode, Value, ValueDef};
use smallvec::{SmallVec, smallvec};

use crate::limits::{FIRST_INSTRUCTIONS, UNDEF_VALUES};
use crate::poison::{critical_operand, propagating_operands};
use crate::{Loop, LoopForest, PoisonCheck};

/// Those of the values, all from before the loop, that may be poison or undef when it is entered.
/// Freeze them before new code depends on them where the old did not. It takes bounded time for each.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_llvm as llvm; }
/// use chrec::loops::{LoopForest, must_freeze};
///
/// let func = chrec::llvm::parse_function(
///     "define void @f(ptr %p, i8 %x) {
///      entry:
///        br label %loop
///      loop:
///        store i8 %x, ptr %p
///        br label %loop
///      }",
/// )?;
/// let (forest, &[p, x]) = (LoopForest::new(&func), func.params()) else { unreachable!() };
/// assert_eq!(must_freeze(&func, &forest, forest.loops().next().unwrap(), [p, x]), [x]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn must_freeze(
    func: &Function,
    forest: &LoopForest,
    lp: Loop,
    values: impl IntoIterator<Item = Value>,
) -> Vec<Value> {
    let mut doubtful: Vec<Value> =
        values.into_iter().filter(|&value| !is_well_defined(func, value)).collect();
    let above = forest.dominators().idom(forest.header(lp));
    let Some(entry) = above.filter(|_| !doubtful.is_empty()).map(|block| func.terminator(block))
    else {
        return doubtful;
    };
    let shown = shown_by_first_iteration(func, forest, lp);
    let mut check = PoisonCheck::default();
    check.grant(shown.iter().map(|&(value, _)| value));
    doubtful.retain(|&value| {
        let is_clean = || is_never_undef(func, value) && check.allows(func, forest, value, entry);
        !shown.contains(&(value, true)) && !is_clean()
    });
    doubtful
}

/// The values from before the loop whose poison would make its first iteration undefined, and
/// whether undef in them would too.
fn shown_by_first_iteration(
    func: &Function,
    forest: &LoopForest,
    lp: Loop,
) -> SmallVec<[(Value, bool); 8]> {
    let mut shown = SmallVec::new();
    let mut pending = SmallVec::<[(Value, bool); 8]>::new();
    for_each_sure_instruction(func, forest, lp, |inst| {
        // A comparison or a quotient may have one outcome for all that an undef value can be.
        let is_access = matches!(func.opcode(inst), Opcode::Load | Opcode::Store);
        pending.extend(critical_operand(func, inst).map(|operand| (operand, is_access)));
        for _ in 0..UNDEF_VALUES {
            let Some(entry @ (value, shows_undef)) = pending.pop() else { break };
            let is_outside = !forest.defines(func, lp, value);
            if is_outside && (func.as_const(value).is_some() || shown.contains(&entry)) {
                continue;
            }
            shown.extend(is_outside.then_some(entry));
            let Some(inst) = func.def_inst(value) else { continue };
            if func.is_phi(inst) && func.block_of(inst) == forest.header(lp) {
                pending.extend(forest.start_value(func, value).map(|start| (start, shows_undef)));
                continue;
            }
            for (position, &operand) in propagating_operands(func, inst).iter().enumerate() {
                pending.push((operand, shows_undef && is_injective(func, inst, position)));
            }
        }
        pending.clear();
    });
    shown
}

/// Visits instructions that run whenever the loop is entered: those on every path to the latch,
/// until something may stop, leave or go round.
fn for_each_sure_instruction(
    func: &Function,
    forest: &LoopForest,
    lp: Loop,
    mut visit: impl FnMut(Inst),
) {
    let mut fuel = if forest.has_irreducible_cycle(lp) { 0 } else { FIRST_INSTRUCTIONS };
    for &block in forest.own_blocks(lp) {
        let is_sure = forest.dominates_latches(lp, block);
        for inst in func.insts(block) {
            let Some(left) = fuel.checked_sub(1) else { return };
            fuel = left;
            if is_sure {
                visit(inst);
            }
            if !func.effects(inst).always_continues() {
                return;
            }
        }
        let goes_on = |&to| forest.loop_of(to) == Some(lp) && to != forest.header(lp);
        if !func.succs(block).iter().all(goes_on) {
            return;
        }
    }
}

/// Whether different values of one operand give different results.
fn is_injective(func: &Function, inst: Inst, position: usize) -> bool {
    match func.opcode(inst) {
        Opcode::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
        | Opcode::Cast(CastOp::ZExt | CastOp::SExt) => true,
        Opcode::PtrAdd if position == 0 => true,
        // An even scale shifts the upper bits of an index out, unless they are an extension.
        Opcode::PtrAdd => {
            let lost = func.addressing(inst).scales()[position - 1].trailing_zeros();
            let bits = |value| func.ty(value).bits();
            let needed = bits(func.operands(inst)[position]).map(|bits| bits + lost);
            lost < 64 && needed.is_some() && needed <= bits(func.result(inst))
        }
        _ => false,
    }
}

/// Whether nothing that may be undef goes into these values twice. It takes bounded time.
///
/// An analysis takes all uses of a value to agree. That is a choice, and a rewrite may make it:
/// `x - x` may become 0. But a flag or a cheaper operation leaves the uses free to differ, so its
/// proof must not have rested on their agreeing.
pub fn uses_undef_once(func: &Function, forest: &LoopForest, values: &[Value]) -> bool {
    has_single_sources(func, forest, values, |value| !is_computed(func, value))
}

/// Whether all that may be undef in the value comes from a single use of each of `leaves`, so that
/// it may stand for an expression of those: `x + x` equals `2 * x`, but may be odd. It takes bounded time.
pub fn is_as_definite(
    func: &Function,
    forest: &LoopForest,
    value: Value,
    leaves: &[Value],
) -> bool {
    has_single_sources(func, forest, &[value], |value| leaves.contains(&value))
}

/// Whether the value is a function of its operands alone.
fn is_computed(func: &Function, value: Value) -> bool {
    use Opcode::{Call, Load, Opaque, OpaqueTerminator};
    !matches!(func.operation(value), None | Some((Load | Call | Opaque | OpaqueTerminator, _)))
}

/// Whether undef comes into the values only from what `is_source` accepts, and from each of those once.
fn has_single_sources(
    func: &Function,
    forest: &LoopForest,
    values: &[Value],
    is_source: impl Fn(Value) -> bool,
) -> bool {
    // Each part, and the phi on whose back edge it is, and so is used again in every iteration.
    type Parts = SmallVec<[(Value, Option<Value>); 8]>;
    let mut pending: Parts = values.iter().map(|&value| (value, None)).collect();
    let mut seen = Parts::new();
    while let Some(entry @ (part, cycle)) = pending.pop() {
        if is_never_undef(func, part) {
            continue;
        }
        if seen.contains(&entry) || seen.len() >= UNDEF_VALUES {
            return false;
        }
        seen.push(entry);
        if cycle == Some(part) || (cycle.is_none() && is_source(part)) {
            continue;
        }
        let operands = func.operation(part).map_or(&[][..], |(_, operands)| operands);
        if !is_computed(func, part) || operands.len() > UNDEF_VALUES {
            return false;
        }
        match (forest.loop_of_phi(func, part), cycle) {
            (None, _) => pending.extend(operands.iter().map(|&operand| (operand, cycle))),
            (Some(_), Some(_)) => return false,
            (Some(lp), None) => {
                // Only one of the edges is taken at a time.
                let first = pending.len();
                for (edge, incoming) in func.incomings(part) {
                    let entry = (incoming, forest.contains(lp, edge.from).then_some(part));
                    if !pending[first..].contains(&entry) {
                        pending.push(entry);
                    }
                }
            }
        }
    }
    true
}

/// Whether the value is sure to be neither poison nor undef. It takes bounded time.
#[doc(alias = "isGuaranteedNotToBeUndefOrPoison")]
pub fn is_well_defined(func: &Function, value: Value) -> bool {
    is_free_of(func, value, true, true)
}

/// Whether the value is sure not to be poison. It takes bounded time.
#[doc(alias = "isGuaranteedNotToBePoison")]
pub fn is_never_poison(func: &Function, value: Value) -> bool {
    is_free_of(func, value, true, false)
}

/// Whether all uses of the value are sure to agree, though it may be poison. It takes bounded time.
#[doc(alias = "isGuaranteedNotToBeUndef")]
pub fn is_never_undef(func: &Function, value: Value) -> bool {
    is_free_of(func, value, false, true)
}

/// Looks for a source among all that the value is computed from. A cycle of phis has none of its own.
fn is_free_of(func: &Function, value: Value, poison: bool, undef: bool) -> bool {
    let inputs_are_defined = !func.dialect().has_poison;
    let (mut seen, mut done): (SmallVec<[Value; UNDEF_VALUES]>, _) = (smallvec![value], 0);
    while let Some(&value) = seen.get(done) {
        done += 1;
        let promises = func.promises(value);
        let is_free = match func.def(value) {
            _ if promises.is_some_and(|promises| promises.well_defined) => true,
            _ if poison
                && promises.is_some_and(|p| p.range.is_some() || p.non_null || p.align > 1) =>
            {
                false
            }
            ValueDef::Const(_) => true,
            ValueDef::Symbol(symbol, _) => !func.symbol(symbol).may_be_undefined,
            ValueDef::Undef => !undef,
            ValueDef::Poison => !poison,
            ValueDef::Result(inst, _) => match func.opcode(inst) {
                Opcode::Freeze | Opcode::StackSlot => true,
                Opcode::Load | Opcode::Call | Opcode::Opaque | Opcode::OpaqueTerminator => {
                    inputs_are_defined
                }
                _ => {
                    !(poison && may_make_poison(func, inst)) && add_operands(func, inst, &mut seen)
                }
            },
            _ => inputs_are_defined,
        };
        if !is_free {
            return false;
        }
    }
    true
}

fn add_operands(func: &Function, inst: Inst, seen: &mut SmallVec<[Value; UNDEF_VALUES]>) -> bool {
    let operands = func.operands(inst);
    operands.len() <= UNDEF_VALUES
        && operands.iter().all(|&operand| {
            let is_new = func.as_const(operand).is_none() && !seen.contains(&operand);
            let fits = !is_new || seen.len() < UNDEF_VALUES;
            seen.extend((is_new && fits).then_some(operand));
            fits
        })
}

pub(crate) fn may_make_poison(func: &Function, inst: Inst) -> bool {
    let is_in_range = |count: Value| {
        crate::alias::unsigned_bound(func, count)
            .zip(func.ty(count).bits())
            .is_some_and(|(most, bits)| most < bits.into())
    };
    !func.flags(inst).is_empty()
        || matches!(func.opcode(inst), Opcode::Binary(op) if op.shifts() && !is_in_range(func.operands(inst)[1]))
}
