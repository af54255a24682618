//! The table of passes, and the best list of them for each host.

use crate::check_counts;
use crate::pipeline::Pass;

/// Each row is a name, a summary for `--help`, and a call given the function, target and remarks.
#[rustfmt::skip]
pub(crate) static PASSES: &[Pass] = &[
    Pass::row("fuse", "Merge adjacent loops that run equally often", |f, _, r| chrec_fusion::run(f, r)),
    Pass::row("indvars", "Simplify and widen induction variables, and delete dead loops", |f, _, r| chrec_indvars::run(f, r)),
    Pass::row("licm", "Take invariant work out of loops", |f, _, r| chrec_licm::run(f, r)),
    Pass::row("lsr", "Choose the cheapest induction variables for the target", chrec_lsr::run),
    Pass::row("rotate", "Turn top-tested loops into guarded, bottom-tested ones", |f, _, r| chrec_loops::rotate(f, r)),
    Pass::row("version", "Add a fast copy of a loop, without range checks or index wrapping", |f, _, r| chrec_versioning::run(f, r)),
    Pass::row("check-counts", "Check each loop's count and bounds at run time", |f, _, r| check_counts::run(f, r)),
];

pub(crate) const FOR_LLVM: &str = "licm,fuse,indvars,lsr";
pub(crate) const FOR_CRANELIFT: &str = "rotate,licm,version,indvars,lsr";
pub(crate) const FOR_SPIRV: &str = "licm,indvars,lsr";
