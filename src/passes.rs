//! The passes, by name.

use std::fmt;
use std::sync::Arc;

use chrec_expander::Expander;
use chrec_ir::Function;
use chrec_licm::Moved;
use chrec_loops::{Remarks, is_sandboxed};

use crate::{Pipeline, check_counts};

/// Each row is a name, a summary for `--help`, and a call given the expander, pipeline and remarks.
#[rustfmt::skip]
static PASSES: &[Pass] = &[
    #[cfg(feature = "cranelift")]
    Pass::row("fit", "Keep Cranelift from putting work back into loops", |e, p, r| e.edit(|f, l| chrec_cranelift::fit(f, l, &p.target, r))),
    Pass::row("fuse", "Merge adjacent loops that run equally often", |e, _, r| e.edit(|f, l| chrec_fusion::run_with(f, l, r))),
    Pass::row("indvars", "Simplify and widen induction variables, and delete dead loops", indvars),
    Pass::row("licm", "Take invariant work out of loops", licm),
    Pass::row("lsr", "Choose the cheapest induction variables for the target", |e, p, r| chrec_lsr::run_with(e, &p.target, r)),
    Pass::row("rotate", "Turn top-tested loops into guarded, bottom-tested ones", |e, _, r| e.edit(|f, l| chrec_loops::rotate_with(f, l, r))),
    Pass::row("version", "Add a fast copy of a loop, without range checks or index wrapping", |e, p, r| chrec_versioning::run_with(e, p.budget().growth, r)),
    Pass::row("check-counts", "Check each loop's count and bounds at run time", |e, _, r| check_counts::run(e, r)),
];

/// A sandbox's indices may not be widened, so there the pass seldom repays a budget.
fn indvars(expander: &mut Expander, pipeline: &Pipeline, remarks: &mut Remarks) -> bool {
    let is_idle = pipeline.budget().is_limited() && is_sandboxed(expander.func());
    !is_idle && chrec_indvars::run_with(expander, remarks)
}

/// On a budget, what the back end does anyway is not worth writing the function back.
fn licm(expander: &mut Expander, pipeline: &Pipeline, remarks: &mut Remarks) -> bool {
    let target = &pipeline.target;
    let is_frugal = pipeline.budget().is_limited() && target.rematerializes;
    let moved = expander.edit(|func, loops| chrec_licm::run_with(func, loops, target, remarks));
    moved > if is_frugal { Moved::Arithmetic } else { Moved::Nothing }
}

/// A rewrite of one function at a time: one of chrec's, by [name](Self::named), or
/// [your own](Self::new).
///
/// chrec's are `fuse`, `indvars`, `licm`, `lsr`, `rotate`, `version` and `check-counts`, and with
/// Cranelift also `fit`; [`all`](Self::all) has a summary of each.
///
/// ```
/// use chrec::{Pass, Pipeline};
///
/// let passes = [Pass::named("licm")?, Pass::new("mine", |_func, _remarks| false)];
/// assert_eq!(Pipeline::from_iter(passes).to_string(), "licm,mine");
/// # Ok::<(), chrec::UnknownPass>(())
/// ```
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    body: Body,
}

type Builtin = fn(&mut Expander, &Pipeline, &mut Remarks) -> bool;
type Custom = dyn Fn(&mut Function, &mut Remarks) -> bool + Send + Sync;

type Planning = dyn Fn(&mut Expander, &mut Remarks) -> bool + Send + Sync;

#[derive(Clone)]
enum Body {
    Builtin(Builtin),
    Planning(Arc<Planning>),
    Custom(Arc<Custom>),
}

/// No pass has this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no pass is named `{}`; the passes are {}", name.escape_debug(), all_names())]
#[non_exhaustive]
pub struct UnknownPass {
    /// The name that was asked for.
    pub name: String,
}

fn all_names() -> String {
    PASSES.iter().map(Pass::name).collect::<Vec<_>>().join(", ")
}

impl Pass {
    const fn row(name: &'static str, summary: &'static str, run: Builtin) -> Self {
        Self { name, summary, body: Body::Builtin(run) }
    }

    /// A pass of your own. `run` returns whether it made a change that is worth keeping.
    pub fn new(
        name: &'static str,
        run: impl Fn(&mut Function, &mut Remarks) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { name, summary: "", body: Body::Custom(Arc::new(run)) }
    }

    /// A pass of your own that works as chrec's do: through the pipeline's [`Expander`].
    ///
    /// It gets the loops and the analysis of a pass before it that changed nothing. The pipeline
    /// applies what it has queued, and removes what it has expanded in vain.
    pub fn with_expander(
        name: &'static str,
        run: impl Fn(&mut Expander, &mut Remarks) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { name, summary: "", body: Body::Planning(Arc::new(run)) }
    }

    /// All of chrec's passes.
    pub fn all() -> &'static [Self] {
        PASSES
    }

    /// The pass that has this name on the command line.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn named(name: &str) -> Result<Self, UnknownPass> {
        let known = PASSES.iter().find(|pass| pass.name == name);
        known.cloned().ok_or_else(|| UnknownPass { name: name.to_owned() })
    }

    /// Whether it only makes code faster. Checks, and users' passes, may be needed for more.
    pub(crate) fn is_optional(&self) -> bool {
        matches!(self.body, Body::Builtin(_)) && self.name != check_counts::NAME
    }

    /// Runs the pass, and leaves in the expander what the next one can use.
    pub(crate) fn run(
        &self,
        expander: &mut Expander,
        pipeline: &Pipeline,
        remarks: &mut Remarks,
    ) -> bool {
        let changed = match &self.body {
            Body::Builtin(run) => run(expander, pipeline, remarks),
            Body::Planning(run) => run(expander, remarks),
            Body::Custom(run) => return expander.hand_over(|func| run(func, remarks)),
        };
        if changed {
            expander.tidy();
        } else {
            expander.apply();
        }
        changed
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a line; empty for a pass of your own.
    pub fn summary(&self) -> &'static str {
        self.summary
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pass").field(&self.name).finish()
    }
}
