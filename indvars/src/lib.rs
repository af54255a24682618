//! Induction-variable simplification: deletes loops that have a closed form, folds what the range of
//! a counter decides, and widens counters so that no extension is left in the loop.
//!
//! The pass works in batches, each under one analysis. Every rewrite of a batch gives a value, or an
//! exit, what it has *at that moment of a defined run of the batch's input*, or something less
//! poisonous. By induction over the run they all hold together, even if one removes the test that
//! proved another.

mod batch;
mod debug;
mod deletion;
mod exit_test;
mod exit_values;
mod exits;
mod fold;
mod report;
mod variables;
mod widen;

use chrec_ir::{Function, Inst};
use chrec_loops::{Form, Loop, LoopForest, Remarks, Watermark};
use chrec_loops::{promote_slots, remove_dead, remove_unreachable_blocks};

use crate::batch::Batch;
use crate::deletion::{Fate, Finiteness};
use crate::report::{Action, Report};
use crate::variables::{Moving, may_have_twins};

/// How often the function is analysed anew because a loop has gone, which may free the next.
const MAX_ROUNDS: usize = 4;

/// Simplifies the induction variables of every loop, and deletes the loops that this leaves dead.
///
/// Returns whether it changed more than the form of the loops.
///
/// ```
/// let mut func = chrec_llvm::parse_function(
///     "define i32 @sum(i32 noundef %n) {
///      entry:
///        br label %loop
///      loop:
///        %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
///        %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
///        %sum.next = add i32 %sum, %i
///        %i.next = add i32 %i, 1
///        %more = icmp ult i32 %i, %n
///        br i1 %more, label %loop, label %exit
///      exit:
///        ret i32 %sum.next
///      }",
/// )?;
/// assert!(chrec_indvars::run(&mut func, &mut chrec_loops::Remarks::default()));
/// assert!(chrec_loops::LoopForest::new(&func).is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "IndVarSimplify", alias = "LoopDeletion")]
pub fn run(func: &mut Function, remarks: &mut Remarks) -> bool {
    let mut forest = LoopForest::new(func);
    if forest.is_empty() {
        return false;
    }
    if forest.dominators().reverse_postorder().len() < func.blocks().count() {
        remove_unreachable_blocks(func);
        forest = LoopForest::new(func);
    }
    promote_slots(func);
    let watermark = Watermark::new(func);
    let mut report = Report::new(&forest, remarks);

    prepare(func, &mut forest, &mut report);
    let mut moving = Moving::new(func, &forest);
    for _ in 0..MAX_ROUNDS {
        forest = simplify(func, forest, &moving, &mut report);
        if forest.is_current(func) {
            break;
        }
        forest = LoopForest::new(func);
        prepare(func, &mut forest, &mut report);
        moving = Moving::new(func, &forest);
    }
    forest = widen::run(func, forest, &moving, &mut report);
    share_counters(func, forest, &mut report);

    watermark.tidy(func);
    report.finish(func)
}

/// Establishes the loop form, and removes the variables that feed nothing but themselves.
fn prepare(func: &mut Function, forest: &mut LoopForest, report: &mut Report) {
    forest.establish(func, Form::PREHEADER | Form::SINGLE_LATCH);
    let phis: Vec<(Loop, Inst)> = (forest.loops())
        .flat_map(|lp| func.phis(forest.header(lp)).map(move |phi| (lp, phi)))
        .filter_map(|(lp, phi)| Some((lp, func.def_inst(phi)?)))
        .collect();
    if remove_dead(func, phis.iter().map(|&(_, phi)| phi)) {
        for &(lp, _) in phis.iter().filter(|&&(_, phi)| !func.has_inst(phi)) {
            report.count(forest.header(lp), Action::DeadVariable);
        }
    }
}

/// One batch of all that draws on counts and ranges. The forest is stale afterwards if a loop or an
/// edge has gone.
fn simplify(
    func: &mut Function,
    forest: LoopForest,
    moving: &Moving,
    report: &mut Report,
) -> LoopForest {
    let mut finiteness = Finiteness::new(&forest);
    let mut pending: Vec<Loop> = forest.children(None).collect();
    Batch::run(func, forest, report, |batch| {
        // Later loops come first: their closed forms may be new uses of the values of earlier ones.
        while let Some(lp) = pending.pop() {
            if let Some(entry) = batch.entry_point(lp) {
                match deletion::plan(batch, &mut finiteness, lp, entry) {
                    Fate::Deleted => continue,
                    Fate::RunsOnce => {}
                    Fate::Stays => {
                        exit_values::plan(batch, moving, lp, entry);
                        fold::plan(batch, moving, lp);
                        exits::plan(batch, moving, lp, entry);
                    }
                }
            }
            pending.extend(batch.loops().children(Some(lp)));
        }
    })
}

/// The last batch: lets one counter do the work of several.
fn share_counters(func: &mut Function, forest: LoopForest, report: &mut Report) {
    let has_several = |&lp: &Loop| {
        func.phis(forest.header(lp)).filter(|&phi| func.ty(phi).bits().is_some()).nth(1).is_some()
    };
    let loops: Vec<Loop> =
        forest.loops().filter(|&lp| !func.is_cold(forest.header(lp))).filter(has_several).collect();
    if loops.is_empty() {
        return;
    }
    Batch::run(func, forest, report, |batch| {
        for lp in loops {
            let may_merge = may_have_twins(batch.func(), batch.loops(), lp);
            match if may_merge { batch.expander.replace_congruent_ivs(lp).unwrap_or(0) } else { 0 }
            {
                0 => exit_test::plan(batch, lp),
                twins => (0..twins).for_each(|_| batch.count(lp, Action::Twin)),
            }
        }
    });
}
