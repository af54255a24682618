//! Loop-invariant code motion: takes out of a loop the work that need not be repeated.
//!
//! ```text
//! for (i = 0; i < n; i++) {            k = x * y;   p = a + k;   t = *total;
//!     last = i * 3;                    for (i = 0; i < n; i++) t += p[i];
//!     *total += a[i + x * y];          *total = t;   last = (n - 1) * 3;
//! }
//! ```
//!
//! | Step | In | Does |
//! |---|---|---|
//! | Sink | `sink.rs` | Computes `last` once, after the loop |
//! | Hoist | `hoist.rs`, `selects.rs`, `guards.rs` | Computes `x * y` once, before it |
//! | Keep in a register | `cells.rs` | Loads and stores `*total` once |
//! | Regroup | `regroup.rs` | Turns `a + (i + k)` into `(a + k) + i` |
//!
//! None of them decides what is invariant or safe: each asks the invariance service.

mod cells;
mod counters;
mod guards;
mod hoist;
mod limits;
mod merge;
mod regroup;
mod report;
mod selects;
mod sink;

use chrec_ir::{Function, Target};
use chrec_loops::{Form, InvarianceCache, Loop, LoopForest, Remarks, Watermark};
use chrec_loops::{is_worth_work, loops_worth_work, promote_slots};

pub use crate::counters::count_in_registers;
use crate::limits::{GUARD_ROUNDS, LEVELS};
pub use crate::report::Moved;
use crate::report::Report;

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
    promote_slots(func);
    let watermark = Watermark::new(func);
    let moved = run_with(func, &mut LoopForest::new(func), &Target::generic(), remarks);
    watermark.tidy(func);
    moved != Moved::Nothing
}

/// [`run`], for a caller that has the function's loops, and will remove the blocks that were added in
/// vain. The loops are kept up to date.
pub fn run_with(
    func: &mut Function,
    forest: &mut LoopForest,
    target: &Target,
    remarks: &mut Remarks,
) -> Moved {
    let loops = loops_worth_work(func, forest);
    if loops.is_empty() {
        return Moved::Nothing;
    }
    forest.establish_for(func, Form::PREHEADER | Form::DEDICATED_EXITS, &loops);

    let mut report = Report::new(forest, remarks);
    let mut invariance = InvarianceCache::default();
    sink::run(func, forest, &mut invariance, &mut report);
    let mut left = hoist::run(func, forest, target, invariance, &mut report);
    for _ in 0..GUARD_ROUNDS {
        if !guards::run(func, forest, &left.unsafe_in(), &mut report) {
            break;
        }
        *forest = LoopForest::new(func);
        report.follow(forest);
        left = hoist::run(func, forest, target, InvarianceCache::default(), &mut report);
    }
    left.explain(func, &mut report);
    // Hoisting has moved loads and traps, which the answers so far took to stand still.
    cells::run(func, forest, &mut InvarianceCache::default(), &mut report);
    regroup::run(func, forest, target, &mut report);

    report.finish(func)
}

/// The loop and the closest around it, up to the first that is not worth the work.
fn worthy_loops<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
) -> impl Iterator<Item = Loop> + 'a {
    forest.ancestors(lp).take(LEVELS).take_while(|&lp| is_worth_work(func, forest, lp))
}

/// Those, up to the first whose hints keep invariant code in it.
fn open_loops<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
) -> impl Iterator<Item = Loop> + 'a {
    let is_open = |&lp: &Loop| !func.loop_hints(forest.header(lp)).keep_invariants;
    worthy_loops(func, forest, lp).take_while(is_open)
}
