//! chrec for compilers and JITs that use [Cranelift](cranelift_codegen).
//!
//! | To | Use |
//! |---|---|
//! | optimise a function in place | [`optimize`], [`optimize_with`], [`Optimizer`] |
//! | ask for counts and evolutions | [`Analysis`] |
//! | turn those into instructions | [`Editor`] |
//! | work on chrec's own IR | [`import()`], [`export()`] |
//! | read and write `.clif` text | [`File`] |
//!
//! Every function given here must pass Cranelift's verifier.

mod analysis;
mod editor;
mod optimizer;

pub use analysis::Analysis;
pub use chrec_cranelift::*;
pub use editor::Editor;
pub use optimizer::Optimizer;

use chrec_ir::{Costs, Target};
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::settings::OptLevel;

use crate::{Pipeline, Remarks};

/// Runs the [best passes for Cranelift](Pipeline::for_cranelift) on a function, tuned for `isa`.
/// Call it just before compiling. Returns whether the function has changed.
///
/// The function returns, stores and traps as it did. If it has no loop that is worth the
/// work within a [JIT's budget](crate::Budget::JIT), or the result cannot be written, it is untouched.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// let text = "function %sum(i32) -> i32 {
///     block0(v0: i32):
///         v1 = iconst.i32 0
///         v2 = iconst.i32 1
///         jump block1(v1, v1)
///     block1(v3: i32, v4: i32):
///         v5 = iadd v4, v3
///         v6 = iadd v3, v2
///         v7 = icmp ult v6, v0
///         brif v7, block1(v6, v5), block2
///     block2:
///         return v5
/// }";
/// let mut func = chrec::cranelift::File::parse(text)?.functions().next().unwrap().clone();
/// assert!(chrec::cranelift::optimize(&mut func, &*isa));
/// assert_eq!(chrec::cranelift::Analysis::new(&func, &*isa)?.headers().count(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn optimize(func: &mut clif::Function, isa: &dyn TargetIsa) -> bool {
    Optimizer::new(isa).run(func)
}

/// The machine that `isa` compiles for, to [tune a pipeline](Pipeline::with_target) for it.
pub fn target(isa: &dyn TargetIsa) -> Target {
    let mut target = tune(Target::from_triple(isa.name()));
    target.rematerializes = isa.flags().opt_level() != OptLevel::None;
    target
}

/// A machine, as Cranelift's back ends use it.
#[doc(hidden)]
pub fn tune(mut target: Target) -> Target {
    // Cranelift tests a sum against zero with an instruction of its own.
    target.add_sets_flags = false;
    target.rematerializes = true;
    target.three_part_add = target.address_arithmetic;
    // A value that it spills in a loop is also stored again, in a block on the back edge.
    target.costs.spill = 5 * Costs::INSTRUCTION / 2;
    // It keeps a frame pointer.
    target.registers -= 1;
    target.preserved_registers -= 1;
    target
}

/// Like [`optimize`], with your choice of passes, your own among them. They plan for the pipeline's
/// target, which [`target`] gives. Remarks name blocks and values as Cranelift does.
///
/// # Errors
///
/// If the function has no body, or the result cannot be [exported](export()). It is then untouched.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// # let text = std::fs::read_to_string("examples/sum.clif")?;
/// # let file = chrec::cranelift::File::parse(&text)?;
/// # let mut func = file.functions().next().unwrap().clone();
/// use chrec::cranelift::{optimize_with, target};
/// use chrec::{Pipeline, Remarks};
///
/// let pipeline = "rotate,licm".parse::<Pipeline>()?.with_target(target(&*isa));
/// assert!(optimize_with(&mut func, &*isa, &pipeline, &mut Remarks::default())?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn optimize_with(
    func: &mut clif::Function,
    isa: &dyn TargetIsa,
    pipeline: &Pipeline,
    remarks: &mut Remarks,
) -> Result<bool, Error> {
    Optimizer::of(isa, pipeline.clone()).run_with(func, &[], remarks)
}
