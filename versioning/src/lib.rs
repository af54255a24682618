//! Loop versioning: one test before a loop selects a copy with no range checks and no index
//! wrapping. The original stays as the fallback, so every trap happens as it did.
//!
//! ```text
//! for (i = 0; i < n; i++) {                if (n <= len) for (i = 0; i < n; i++) a[i] = 0;
//!     if (i >= len) trap();                else the original
//!     a[i] = 0;
//! }
//! ```
//!
//! `sites` and `families` find what could go, `proof` the conditions under which it can, `profit` whether
//! that pays, `choice` the loop before which they are best tested, and `rewrite` makes the copy.

mod choice;
mod families;
mod limits;
mod profit;
mod proof;
mod rewrite;
mod sites;

use chrec_expander::Expander;
use chrec_ir::Function;
use chrec_loops::{Form, Loop, Remarks, promote_slots};

use crate::rewrite::Version;
use crate::sites::Sites;

const PASS: &str = "version";

/// Gives each loop nest that gains from it a fast copy, and a run-time test that selects the copy.
///
/// In the copy, the range checks that the test covers are gone, and the extensions of indices are
/// affine in wide counters. Returns whether any loop was changed.
///
/// ```
/// let mut func = chrec_llvm::parse_function(
///     "define void @clear(ptr %a, i64 %len, i64 %n) {
///      entry:
///        br label %loop
///      loop:
///        %i = phi i64 [ 0, %entry ], [ %next, %store ]
///        %inside = icmp ult i64 %i, %len
///        br i1 %inside, label %store, label %fail
///      store:
///        %cell = getelementptr i8, ptr %a, i64 %i
///        store i8 0, ptr %cell
///        %next = add i64 %i, 1
///        %more = icmp ult i64 %next, %n
///        br i1 %more, label %loop, label %exit
///      fail:
///        call void @llvm.trap()
///        unreachable
///      exit:
///        ret void
///      }",
/// )?;
/// assert!(chrec_versioning::run(&mut func, &mut chrec_loops::Remarks::default()));
///
/// let loops = chrec_loops::LoopForest::new(&func);
/// let mut exits: Vec<usize> = loops.loops().map(|lp| loops.exit_edges(lp).len()).collect();
/// exits.sort();
/// assert_eq!(exits, [1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "LoopVersioning", alias = "IRCE", alias = "InductiveRangeCheckElimination")]
pub fn run(func: &mut Function, remarks: &mut Remarks) -> bool {
    promote_slots(func);
    let mut expander = Expander::new(func);
    let changed = run_with(&mut expander, usize::MAX, remarks);
    expander.tidy();
    changed
}

/// [`run`], for a caller that has an expander, and will [tidy](Expander::tidy) it. The copies add at
/// most `growth` instructions, besides those of [hot](chrec_ir::Heat::Hot) loops.
pub fn run_with(expander: &mut Expander, growth: usize, remarks: &mut Remarks) -> bool {
    let (func, forest) = (expander.func(), expander.loops());
    if func.dialect().structured {
        for lp in forest.loops() {
            let message = || "not versioned: structured control flow cannot be copied".into();
            remarks.note(PASS, func, forest.header(lp), message);
        }
        return false;
    }
    if !remarks.is_enabled() && sites::find(func, forest).iter().all(Sites::is_empty) {
        return false;
    }
    let loops: Vec<Loop> = forest.loops().collect();
    expander.establish(Form::SIMPLE, &loops).expect("the loops are its own");

    let plans = choice::choose(expander, growth, remarks);
    let versions: Vec<Version> =
        plans.into_iter().filter_map(|plan| Version::emit(expander, plan, remarks)).collect();
    !versions.is_empty()
        && expander.edit(|func, forest| rewrite::apply(func, forest, &versions, remarks))
}
