//! Scalar evolution in terms of Cranelift's blocks and values.

use std::fmt;
use std::marker::PhantomData;

use chrec_cranelift::{Error, Source, import_for_analysis};
use chrec_expander::Expander;
use chrec_ir::Function;
use chrec_loops::{Loop, LoopForest};
use chrec_scev::{Count, Expr, ScalarEvolution};
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::TargetIsa;
use self_cell::MutBorrow;

self_cell::self_cell! {
    pub(super) struct Engine {
        owner: MutBorrow<Function>,
        #[covariant]
        dependent: Expander,
    }
}

/// The loops of a Cranelift function, and how its values evolve in them.
///
/// A loop is named by its header. Expressions print in Cranelift's names. Cranelift's ids are bare
/// numbers, so one of another function is taken for the one here that has its number.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// let text = "function %f(i32) {
///     block0(v0: i32):
///         v1 = iconst.i32 1
///         jump block1(v0)
///     block1(v2: i32):
///         v3 = isub v2, v1
///         brif v2, block1(v3), block2
///     block2:
///         return
/// }";
/// let func = chrec::cranelift::File::parse(text)?.functions().next().unwrap().clone();
/// let analysis = chrec::cranelift::Analysis::new(&func, &*isa)?;
/// let header = analysis.headers().next().unwrap();
/// let count = analysis.count(header).unwrap().exact.unwrap();
/// assert_eq!(analysis.scev().show(count).to_string(), "%v0");
///
/// let counter = analysis.value(func.dfg.block_params(header)[0]).unwrap();
/// assert_eq!(analysis.scev().show(counter).to_string(), "{%v0,+,-1}<%block1>");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// It borrows the function, so it cannot go stale:
///
/// ```compile_fail,E0502
/// # use cranelift_codegen::{ir::Function, isa::TargetIsa};
/// fn stale(func: &mut Function, isa: &dyn TargetIsa) -> usize {
///     let analysis = chrec::cranelift::Analysis::new(func, isa).unwrap();
///     chrec::cranelift::optimize(func, isa);
///     analysis.headers().count()
/// }
/// ```
pub struct Analysis<'f> {
    pub(super) engine: Engine,
    pub(super) source: Source,
    func: PhantomData<&'f clif::Function>,
}

impl<'f> Analysis<'f> {
    /// Analyses a function that will be compiled for `isa`, seeing through its stack slots.
    ///
    /// # Errors
    ///
    /// If the function has no body.
    pub fn new(func: &'f clif::Function, isa: &dyn TargetIsa) -> Result<Self, Error> {
        Self::prepared_by(func, isa, crate::prepare::prepared_loops)
    }

    pub(super) fn prepared_by(
        func: &clif::Function,
        isa: &dyn TargetIsa,
        prepare: impl FnOnce(&mut Function) -> LoopForest,
    ) -> Result<Self, Error> {
        let (mut imported, source) = import_for_analysis(func, isa)?;
        source.add_names(&mut imported);
        let loops = prepare(&mut imported);
        let engine = Engine::new(MutBorrow::new(imported), |imported| {
            Expander::with_loops(imported.borrow_mut(), loops)
        });
        Ok(Self { engine, source, func: PhantomData })
    }

    /// The headers of the natural loops, each before those that it contains.
    pub fn headers(&self) -> impl Iterator<Item = clif::Block> + '_ {
        let (func, loops) = (self.scev().func(), self.scev().loops());
        loops.loops().filter_map(|lp| self.source.host_block(func, loops.header(lp)))
    }

    /// The loop with this header, as [`scev`](Self::scev) knows it.
    pub fn loop_at(&self, header: clif::Block) -> Option<Loop> {
        self.scev().loops().headed_by(self.source.block(self.scev().func(), header)?)
    }

    /// How many back edges the loop takes; `None` if the block heads no loop. A conditional trap is
    /// one of the loop's exits.
    pub fn count(&self, header: clif::Block) -> Option<Count> {
        Some(self.scev().count(self.loop_at(header)?))
    }

    /// How many back edges the loop takes before it leaves by this branch or conditional trap,
    /// supposing that it leaves by no other first; `None` if that is no exit of the loop.
    pub fn exit_count(&self, header: clif::Block, exit: clif::Inst) -> Option<Count> {
        let (func, lp) = (self.scev().func(), self.loop_at(header)?);
        let is_exit =
            |&block: &_| self.source.host_inst(func, func.terminator(block)) == Some(exit);
        self.scev().exit_count(lp, self.scev().loops().exiting_blocks(lp).find(is_exit)?)
    }

    /// How a value evolves; `None` unless it is a reachable integer. A comparison is an `i1`.
    pub fn value(&self, value: clif::Value) -> Option<Expr> {
        self.scev().value(self.source.value(self.scev().func(), value)?).ok()
    }

    /// The analysis itself, which builds, inspects, compares and prints expressions.
    pub fn scev(&self) -> &ScalarEvolution<'_> {
        self.engine.borrow_dependent().scev()
    }

    /// Translates between Cranelift's ids and those that [`scev`](Self::scev) takes and gives.
    pub fn source(&self) -> &Source {
        &self.source
    }
}

impl fmt::Debug for Analysis<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Analysis").field(self.scev()).finish()
    }
}
