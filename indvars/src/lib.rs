//! Induction-variable simplification: deletes loops that have a closed form, folds what the range of
//! a counter decides, and widens counters so that no extension is left in the loop.
//!
//! The pass works in batches, each under one analysis. Every rewrite of a batch gives a value, or an
//! exit, what it has *at that moment of a defined run of the batch's input*, or something less
//! poisonous. By induction over the run they all hold together, even if one removes the test that
//! proved another.

mod batch;
mod checks;
mod deletion;
mod exit_test;
mod exit_values;
mod exits;
mod floats;
mod fold;
mod limits;
mod report;
mod variables;
mod widen;

use chrec_expander::Expander;
use chrec_ir::{Function, Inst};
use chrec_loops::{Form, Loop, Remarks};
use chrec_loops::{loops_worth_work, promote_slots, remove_dead, remove_unreachable_blocks};

use crate::batch::Batch;
use crate::deletion::{Fate, Finiteness};
pub use crate::floats::count_in_integers;
use crate::report::{Action, Report};
use crate::variables::{Moving, may_have_twins};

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
    promote_slots(func);
    let mut expander = Expander::new(func);
    let changed = run_with(&mut expander, remarks);
    expander.tidy();
    changed
}

/// [`run`], for a caller that has an expander, and will [tidy](Expander::tidy) it.
pub fn run_with(expander: &mut Expander, remarks: &mut Remarks) -> bool {
    if expander.loops().is_empty() {
        return false;
    }
    if expander.loops().dominators().reverse_postorder().len() < expander.func().blocks().count() {
        expander.edit(|func, _| remove_unreachable_blocks(func));
    }
    let mut report = Report::new(expander.loops(), remarks);
    let mut moving = prepare(expander, &mut report);
    for _ in 0..limits::ROUNDS {
        if !simplify(expander, &moving, &mut report) {
            break;
        }
        moving = prepare(expander, &mut report);
    }
    widen::run(expander, &moving, &mut report);
    share_counters(expander, &mut report);
    report.finish(expander.func())
}

/// Establishes the loop form, and removes the variables that feed nothing but themselves.
fn prepare(expander: &mut Expander, report: &mut Report) -> Moving {
    expander.edit(|func, forest| {
        let loops = loops_worth_work(func, forest);
        forest.establish_for(func, Form::PREHEADER | Form::SINGLE_LATCH, &loops);
        for lp in count_in_integers(func, forest, loops.iter().copied(), false) {
            report.count(forest.header(lp), Action::FloatCounter);
        }
        let phis: Vec<(Loop, Inst)> = (loops.iter())
            .flat_map(|&lp| func.phis(forest.header(lp)).map(move |phi| (lp, phi)))
            .filter_map(|(lp, phi)| Some((lp, func.def_inst(phi)?)))
            .collect();
        if remove_dead(func, phis.iter().map(|&(_, phi)| phi)) {
            for &(lp, _) in phis.iter().filter(|&&(_, phi)| !func.has_inst(phi)) {
                report.count(forest.header(lp), Action::DeadVariable);
            }
        }
        Moving::new(func, forest)
    })
}

/// One batch of all that draws on counts and ranges. Returns whether a loop or an edge has gone.
fn simplify(expander: &mut Expander, moving: &Moving, report: &mut Report) -> bool {
    let mut finiteness = Finiteness::new(expander.loops());
    let mut pending: Vec<Loop> = expander.loops().children(None).collect();
    Batch::run(expander, report, |batch| {
        fold::plan_behind_loops(batch, moving);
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
fn share_counters(expander: &mut Expander, report: &mut Report) {
    let (func, forest) = (expander.func(), expander.loops());
    let has_several = |&lp: &Loop| {
        func.phis(forest.header(lp)).filter(|&phi| func.ty(phi).bits().is_some()).nth(1).is_some()
    };
    let mut loops = loops_worth_work(func, forest);
    loops.retain(has_several);
    Batch::run(expander, report, |batch| {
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
