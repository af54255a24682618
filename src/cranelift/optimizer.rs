//! The passes as a JIT runs them: a look, an import, a pipeline and an export.

use chrec_cranelift::{Error, export, export_trusted, import};
use chrec_ir::Heat;
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::TargetIsa;

use super::target;
use crate::budget::{NOT_WORTH_IT, Sizes};
use crate::{Budget, Pipeline, Remarks};

/// [`optimize`](super::optimize), with what an embedder knows and can afford. Threads can share one.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// # let text = std::fs::read_to_string("examples/sum.clif")?;
/// # let file = chrec::cranelift::File::parse(&text)?;
/// # let mut func = file.functions().next().unwrap().clone();
/// use chrec::cranelift::Optimizer;
/// use chrec::{Budget, Remarks};
///
/// let mut budget = Budget::JIT;
/// budget.work = 0;
/// let optimizer = Optimizer::new(&*isa).with_budget(budget);
/// assert!(!optimizer.run(&mut func));
///
/// // A profile has shown that this block runs often.
/// let hot = [func.layout.blocks().nth(1).unwrap()];
/// let mut remarks = Remarks::enabled();
/// assert!(optimizer.run_with(&mut func, &hot, &mut remarks)?);
/// assert!(remarks.as_slice()[0].to_string().contains("%block1"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Optimizer<'a> {
    isa: &'a dyn TargetIsa,
    pipeline: Pipeline,
    guard_size: u64,
    null_guard_size: u64,
}

impl<'a> Optimizer<'a> {
    /// The [best passes](Pipeline::for_cranelift) for `isa`, within the budget [for a JIT](Budget::JIT).
    pub fn new(isa: &'a dyn TargetIsa) -> Self {
        Self::of(isa, Pipeline::for_cranelift().with_target(target(isa)))
    }

    pub(super) fn of(isa: &'a dyn TargetIsa, pipeline: Pipeline) -> Self {
        Self { isa, pipeline, guard_size: 0, null_guard_size: 0 }
    }

    /// Runs this pipeline instead, with its own target and budget.
    #[must_use]
    pub fn with_pipeline(self, pipeline: Pipeline) -> Self {
        Self { pipeline, ..self }
    }

    /// Spends this on each function.
    #[must_use]
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { pipeline: self.pipeline.with_budget(budget), ..self }
    }

    /// Promises a [guard region](chrec_ir::Dialect::guard_size) of so many bytes after the 4 GiB of each
    /// heap whose accesses have no bounds check. A false promise opens the sandbox to speculation.
    #[must_use]
    pub fn with_guard_size(self, guard_size: u64) -> Self {
        Self { guard_size, ..self }
    }

    /// Promises that so many bytes [from address zero on](chrec_ir::Dialect::null_guard_size) are never mapped.
    #[must_use]
    pub fn with_null_guard_size(self, null_guard_size: u64) -> Self {
        Self { null_guard_size, ..self }
    }

    /// Optimises a function, and returns whether it has changed. If the result cannot be written, the
    /// function is untouched.
    pub fn run(&self, func: &mut clif::Function) -> bool {
        self.run_with(func, &[], &mut Remarks::default()).unwrap_or(false)
    }

    /// Like [`run`](Self::run), with remarks that name Cranelift's blocks and values. The loops that have
    /// one of the `hot` blocks as their header are worked on whatever the budget, and are taken to be long.
    ///
    /// # Errors
    ///
    /// If the function has no body, or the result cannot be [exported](export()). It is then untouched.
    pub fn run_with(
        &self,
        func: &mut clif::Function,
        hot: &[clif::Block],
        remarks: &mut Remarks,
    ) -> Result<bool, Error> {
        let is_ours = self.pipeline.is_optional();
        let has_body = func.layout.entry_block().is_some();
        let is_admitted =
            || measure(func).is_some_and(|sizes| self.pipeline.budget().admits(sizes));
        let is_refused = is_ours && has_body && hot.is_empty() && !is_admitted();
        if is_refused && !remarks.is_enabled() {
            return Ok(false);
        }
        let (mut imported, source) = import(func, self.isa)?;
        let dialect = imported.dialect_mut();
        (dialect.guard_size, dialect.null_guard_size) = (self.guard_size, self.null_guard_size);
        for &block in hot {
            if let Some(header) = source.block(&imported, block) {
                imported.set_heat(header, Heat::Hot);
            }
        }
        if remarks.is_enabled() {
            source.add_names(&mut imported);
        }
        if is_refused {
            remarks.note("budget", &imported, imported.entry(), || NOT_WORTH_IT.into());
            return Ok(false);
        }
        let changed = self.pipeline.run(&mut imported, remarks);
        if changed {
            (if is_ours { export_trusted } else { export })(&imported, &source, func)?;
        }
        Ok(changed)
    }
}

impl std::fmt::Debug for Optimizer<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Optimizer").field("pipeline", &self.pipeline).finish_non_exhaustive()
    }
}

/// About how large the function and its loops are; `None` if it has no cycle.
///
/// Every cycle has an edge that does not lead forward in the layout. The blocks that such an edge
/// spans stand for the loop, which spares most functions their dominators.
fn measure(func: &clif::Function) -> Option<Sizes> {
    let (mut positions, mut spans) = (vec![None; func.dfg.num_blocks()], Vec::new());
    for (last, block) in func.layout.blocks().enumerate() {
        positions[block.as_u32() as usize] = Some(last);
        let targets = func.block_successors(block).filter_map(|to| positions[to.as_u32() as usize]);
        spans.extend(targets.map(|first| (first, last)));
    }
    if spans.is_empty() {
        return None;
    }
    // The instructions and the calls before each block.
    let mut before = vec![(0, 0)];
    // One with a single argument may be a poll, which the budget allows.
    let is_call =
        |inst| func.dfg.insts[inst].opcode().is_call() && func.dfg.inst_args(inst).len() > 1;
    for block in func.layout.blocks() {
        // A block that ends the function, as by calling a trap handler, is in no loop.
        let goes_on = func.block_successors(block).next().is_some();
        let count = |(size, calls), inst| (size + 1, calls + usize::from(goes_on && is_call(inst)));
        before.push(func.layout.block_insts(block).fold(before[before.len() - 1], count));
    }
    spans.sort_unstable();
    let covered = |spans: &[(usize, usize)]| {
        let add = |(total, done): (usize, usize), &(first, last): &(usize, usize)| {
            let (start, end) = (before[first].0.max(done), before[last + 1].0.max(done));
            (total + end - start, end)
        };
        spans.iter().fold((0, 0), add).0
    };
    let loops = covered(&spans);
    spans.retain(|&(first, last)| before[first].1 == before[last + 1].1);
    Some(Sizes { function: before[before.len() - 1].0, loops, open: covered(&spans) })
}
