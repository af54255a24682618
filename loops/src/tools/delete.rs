//! Deletes a loop whose work the caller has done otherwise.
//!
//! ```text
//! memset(p, 0, n); for (i = 0; i < n; i++) {}        memset(p, 0, n);
//! ```
//!
//! A loop that ends, has no effect, yields no value and always goes on to the same place does
//! nothing, so its entries may lead straight there.

use chrec_ir::{Behavior, BlockFlags, Edge, Function};

use super::{carried, set_carried};
use crate::{Declined, Loop, LoopForest, funnel, remove_dead, remove_unreachable_blocks};

/// Removes a loop, with those in it. First remove its stores and calls, and replace the values that
/// are used after it.
///
/// **The loop must be known to end**, as it is if it has a count; this cannot check that. Every
/// [`Loop`] goes stale.
///
/// # Errors
///
/// If the loop has an effect, a value that is used after it, or exits that differ.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_llvm as llvm; }
/// use chrec::loops::{Declined, LoopForest, delete_loop};
///
/// let mut func = chrec::llvm::parse_function(
///     "define i8 @last() {
///      entry:
///        br label %loop
///      loop:
///        %i = phi i8 [ 0, %entry ], [ %next, %loop ]
///        %next = add i8 %i, 1
///        %more = icmp ult i8 %next, 10
///        br i1 %more, label %loop, label %exit
///      exit:
///        ret i8 %i
///      }",
/// )?;
/// let lp = LoopForest::new(&func).loops().next().unwrap();
/// let i = func.value_named("i").unwrap();
/// assert_eq!(delete_loop(&mut func, lp), Err(Declined::UsedAfter(i)));
///
/// let (nine, exit) = (func.int(func.ty(i), 9), func.blocks().last().unwrap());
/// func.set_operand(func.terminator(exit), 0, nine);
/// delete_loop(&mut func, lp)?;
/// assert!(LoopForest::new(&func).is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "deleteDeadLoop")]
pub fn delete_loop(func: &mut Function, lp: Loop) -> Result<(), Declined> {
    let forest = LoopForest::new(func);
    if !forest.has_loop(lp) {
        return Err(Declined::Foreign);
    }
    check_idle(func, &forest, lp)?;
    let exit = sole_exit(func, &forest, lp)?;

    let preheader = forest.preheader(lp);
    let entry = preheader.unwrap_or_else(|| funnel(func, forest.entry_edges(lp), "skip"));
    // A value of the loop among these feeds an unused phi, and turns into poison as it goes.
    let (entry, values) = (Edge::new(entry, 0), carried(func, exit));
    let operands = forest.insts(func, lp).flat_map(|inst| func.operands(inst));
    let suspects: Vec<_> = operands.filter_map(|&value| func.def_inst(value)).collect();
    func.redirect(entry, func.target(exit));
    set_carried(func, entry, &values);
    remove_unreachable_blocks(func);
    remove_dead(func, suspects);
    Ok(())
}

fn check_idle(func: &Function, forest: &LoopForest, lp: Loop) -> Result<(), Declined> {
    let header = forest.header(lp);
    if func.block_flags(header).contains(BlockFlags::FIXED_ENTRY) {
        return Err(Declined::FixedEntry(header));
    }
    // Closing a loop may have left phis that nothing uses any more.
    let is_needed = |user| {
        let block = func.block_of(user);
        !forest.contains(lp, block)
            && forest.dominators().is_reachable(block)
            && (!func.is_phi(user) || func.is_used(func.result(user)))
    };
    for inst in forest.insts(func, lp) {
        if func.effects(inst).is_observable() {
            return Err(Declined::Effect(inst));
        }
        if let Some(value) = func.results(inst).find(|&value| func.users(value).any(is_needed)) {
            return Err(Declined::UsedAfter(value));
        }
    }
    // In structured code, only the threads that left in one iteration may go on together.
    if func.dialect().structured {
        let mut below = forest.dominators().subtree(header).iter().flat_map(|&it| func.insts(it));
        let is_convergent = |&inst: &_| func.effects(inst).behavior.contains(Behavior::CONVERGENT);
        if let Some(inst) = below.find(is_convergent) {
            return Err(Declined::Unique(inst));
        }
    }
    Ok(())
}

/// An exit that stands for all that a defined run can take.
fn sole_exit(func: &Function, forest: &LoopForest, lp: Loop) -> Result<Edge, Declined> {
    let all = forest.exit_edges(lp);
    let mut exits = all.iter().copied().filter(|&edge| !func.is_dead_end(func.target(edge)));
    let first = exits.next().ok_or(Declined::Exits)?;
    let target = func.target(first);
    if !func.can_redirect(first) {
        return Err(Declined::FixedEntry(target));
    }
    let agrees = |edge| {
        let mut needed = func.phis(target).filter(|&phi| func.is_used(phi));
        func.target(edge) == target
            && needed.all(|phi| func.incoming(phi, edge) == func.incoming(phi, first))
    };
    if exits.all(agrees) { Ok(first) } else { Err(Declined::Exits) }
}
