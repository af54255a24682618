//! Copies a loop under a condition.
//!
//! ```text
//! for (...) body;        if (condition) { for (...) body; } else { for (...) body; }
//! ```
//!
//! Both sides do the same, so this is right for any well-defined condition. The caller then changes
//! the copy in ways that are right only if the condition holds.

use chrec_ir::{Block, Edge, Function, Type, Value};

use super::{DedicatedExits, carried, check_entry_value, close, dedicate_exits, set_carried};
use crate::{Declined, Form, Loop, LoopCopy, LoopForest};

/// Copies a loop with those in it. The copy runs if the `i1` is true, and the original otherwise.
///
/// The condition must be available before the loop. A branch on poison is undefined, so
/// [freeze](chrec_ir::Builder::freeze) one that may be. Both loops have a preheader and are in
/// [`Form::LCSSA`], and the copy has the hints of the original. Every [`Loop`] goes stale; find the
/// two again by their headers.
///
/// # Errors
///
/// If the condition does not fit, or as for [`LoopForest::check_copy`].
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use {chrec_ir as ir, chrec_llvm as llvm}; }
/// use chrec::ir::Predicate;
/// use chrec::loops::{LoopForest, copy_loop_if};
///
/// # let mut func = chrec::llvm::parse_function(include_str!("../../tests/nest.ll"))?;
/// let forest = LoopForest::new(&func);
/// let outer = forest.loops().next().unwrap();
/// let (entry, n) = (func.entry(), func.params()[0]);
/// let limit = func.int(func.ty(n), 100);
/// let is_short = func.at_end(entry).compare(Predicate::Ult, n, limit);
/// let is_short = func.at_end(entry).freeze(is_short);
///
/// let copy = copy_loop_if(&mut func, outer, is_short)?;
/// let header = copy.block(forest.header(outer));
/// assert!(LoopForest::new(&func).headed_by(header).is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "cloneLoopWithPreheader", alias = "LoopVersioning")]
pub fn copy_loop_if(func: &mut Function, lp: Loop, condition: Value) -> Result<LoopCopy, Declined> {
    Ok(copy_loops_if(func, &[(lp, condition)])?.remove(0))
}

/// Like [`copy_loop_if`] for each of these loops, in time linear in the function. The condition of
/// one may be a value of another.
///
/// # Errors
///
/// If any is declined, or one holds another. None is copied then.
pub fn copy_loops_if(
    func: &mut Function,
    choices: &[(Loop, Value)],
) -> Result<Vec<LoopCopy>, Declined> {
    let mut forest = LoopForest::new(func);
    for &(lp, condition) in choices {
        forest.check_copy(func, lp)?;
        check_entry_value(func, &forest, lp, condition)?;
        if func.ty(condition) != Type::BOOL {
            return Err(Declined::WrongType(condition));
        }
    }
    let mut loops: Vec<Loop> = choices.iter().map(|&(lp, _)| lp).collect();
    loops.sort_unstable();
    if loops.array_windows().any(|&[first, next]| forest.encloses(first, next)) {
        return Err(Declined::Nested);
    }

    let exits: Vec<_> = choices.iter().map(|it| DedicatedExits::of(func, &forest, it.0)).collect();
    forest.establish_for(func, Form::PREHEADER, &loops);
    // Each condition is used before any loop is closed, so that closing mends that use too.
    let mut forks = Vec::new();
    for &(lp, condition) in choices {
        let fork = forest.preheader(lp).expect("a header that can be copied takes a preheader");
        let stand_in = func.at_end(fork).freeze(condition);
        forks.push((fork, func.def_inst(stand_in).expect("a freeze is an instruction")));
    }
    close(func, &mut forest, &loops, Form::PREHEADER);

    let (mut copies, mut headers) = (Vec::new(), Vec::new());
    for ((&(lp, _), (fork, stand_in)), exits) in choices.iter().zip(forks).zip(exits) {
        let copy = LoopCopy::of_loop(func, &forest, lp);
        let condition = func.operands(stand_in)[0];
        func.remove_inst(stand_in);
        enter_if(func, fork, condition, copy.block(forest.header(lp)));
        headers.extend(exits.with_copies(std::slice::from_ref(&copy)));
        copies.push(copy);
    }
    dedicate_exits(func, &headers);
    Ok(copies)
}

/// Turns a preheader into a branch between two new ones.
fn enter_if(func: &mut Function, fork: Block, condition: Value, copied_header: Block) {
    let start = carried(func, Edge::new(fork, 0));
    let (to_original, to_copy) =
        (func.split_edge(Edge::new(fork, 0)), func.add_block_before(copied_header));
    func.at_end(to_copy).jump(copied_header);
    set_carried(func, Edge::new(to_copy, 0), &start);
    func.remove_inst(func.terminator(fork));
    func.at_end(fork).branch(condition, to_copy, to_original);
}
