//! Loop-invariant code motion: takes out of a loop the work that need not be repeated.

mod cells;
mod counters;
mod hoist;
mod merge;
mod regroup;
mod report;
mod selects;
mod sink;

use chrec_ir::Function;
use chrec_loops::{Form, InvarianceCache, Loop, LoopForest, Remarks, Watermark, promote_slots};

pub use crate::counters::count_in_registers;
use crate::report::Report;

/// Out of how many loops one instruction or cell is taken. Each is a question of its own, so without
/// a limit a deep nest would take quadratic time, to save work that hardly ever runs.
const LEVEL_LIMIT: usize = 16;

/// Sinks what is used only after a loop, hoists what is invariant, regroups sums and addresses to
/// expose an invariant part, and keeps invariant memory cells in registers.
///
/// Returns whether it did any of that.
///
/// ```
/// # use chrec_ir::{Access, Function, Type};
/// # let mut func = Function::new("fill");
/// # let (x, go) = (func.add_param(Type::I32), func.add_param(Type::BOOL));
/// # let (entry, body, exit) = (func.entry(), func.add_block(), func.add_block());
/// func.at_end(entry).jump(body);
/// let square = func.at_end(body).mul(x, x);
/// func.at_end(body).opaque(&[square], &[], chrec_ir::Effects::UNKNOWN);
/// func.at_end(body).branch(go, body, exit);
/// func.at_end(exit).ret(&[]);
///
/// assert!(chrec_licm::run(&mut func, &mut chrec_loops::Remarks::default()));
/// assert_eq!(func.def_block(square), Some(entry));
/// ```
#[doc(alias = "LICM")]
pub fn run(func: &mut Function, remarks: &mut Remarks) -> bool {
    let mut forest = LoopForest::new(func);
    if forest.is_empty() {
        return false;
    }
    promote_slots(func);
    let watermark = Watermark::new(func);
    forest.establish(func, Form::PREHEADER | Form::DEDICATED_EXITS);

    let mut report = Report::new(&forest, remarks);
    let mut invariance = InvarianceCache::default();
    sink::run(func, &forest, &mut invariance, &mut report);
    hoist::run(func, &forest, &mut invariance, &mut report);
    // Hoisting has moved loads and traps, which the answers so far took to stand still.
    cells::run(func, &forest, &mut InvarianceCache::default(), &mut report);
    regroup::run(func, &forest, &mut report);

    let changed = report.finish(func);
    watermark.tidy(func);
    changed
}

/// The loop and the closest around it, up to the first whose hints keep invariant code in it.
fn open_loops<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
) -> impl Iterator<Item = Loop> + 'a {
    let is_open = |&lp: &Loop| !func.loop_hints(forest.header(lp)).keep_invariants;
    forest.ancestors(lp).take(LEVEL_LIMIT).take_while(is_open)
}
