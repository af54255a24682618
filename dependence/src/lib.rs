//! Whether the iterations of a loop conflict in memory, and how two accesses depend on each other.
//!
//! ```
//! # mod chrec { pub extern crate chrec_dependence as dependence; pub use {chrec_llvm as llvm, chrec_scev::ScalarEvolution}; }
//! use chrec::dependence::{Dependences, Verdict};
//!
//! # let func = chrec::llvm::parse_function(include_str!("../tests/rows.ll"))?;
//! // for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[(i + 2) * m + j] = a[i * m + j];
//! let scev = chrec::ScalarEvolution::new(&func);
//! let dependences = Dependences::new(&scev);
//! let [outer, inner] = scev.loops().loops().collect::<Vec<_>>()[..] else { panic!("two loops") };
//!
//! assert_eq!(dependences.verdict(inner)?, Verdict::Independent);
//! let Verdict::Conflict(conflict) = dependences.verdict(outer)? else { panic!("rows are reread") };
//! assert_eq!(conflict.min_distance, 2);
//! assert_eq!(dependences.between(conflict.source, conflict.sink)?[0].to_string(), "flow (2, 0)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every answer holds for all runs that are free of undefined behaviour. A dependence that is reported
//! may never happen; one that is not reported cannot.

// The solver.
mod elimination;
mod interval;
mod limits;
mod polynomial;
mod rows;
mod system;

// From the function to a system.
mod accesses;
mod callees;
mod families;
mod meeting;
mod model;

// The questions.
mod answers;
mod conditions;
mod phis;
mod vectors;
mod verdicts;

use std::cell::OnceCell;

use chrec_ir::{Inst, Value};
use chrec_loops::Loop;
use chrec_scev::{Error, Expr, ScalarEvolution};

pub use answers::{Cause, Conflict, Dependence, Kind, Level, Verdict};
pub use callees::{CallExtents, Callees};
pub use limits::Limit;
pub use phis::{FloatOperation, Role};

/// The dependences of one function. It computes on demand, and no answer depends on what was asked
/// before.
///
/// # Errors
///
/// A loop or an instruction of another function gives [`Error::Foreign`].
#[derive(Debug)]
#[doc(alias = "DependenceAnalysis", alias = "DependenceInfo", alias = "LoopAccessAnalysis")]
pub struct Dependences<'s, 'f> {
    scev: &'s ScalarEvolution<'f>,
    calls: CallExtents,
    /// For each loop, how many stand one in another in its nest.
    heights: OnceCell<Vec<u32>>,
}

impl<'s, 'f> Dependences<'s, 'f> {
    /// Computes nothing yet. Calls are known by their [effects](chrec_ir::Effects), and `memset`,
    /// `memcpy` and `memmove` by their lengths.
    pub fn new(scev: &'s ScalarEvolution<'f>) -> Self {
        Self { scev, calls: CallExtents::default(), heights: OnceCell::new() }
    }

    /// Knows calls by the bytes that their callees touch, too.
    #[must_use]
    pub fn with_calls(self, calls: CallExtents) -> Self {
        Self { calls, ..self }
    }

    /// Whether the loop's iterations are independent in memory, or else what is in the way.
    pub fn verdict(&self, lp: Loop) -> Result<Verdict, Error> {
        self.check(&[], [lp]).map(|()| self.judge(lp))
    }

    /// The vector with which the loop carries its conflict. `None` in a function with a cycle that is no
    /// loop.
    pub fn vector(&self, lp: Loop, conflict: Conflict) -> Result<Option<Dependence>, Error> {
        self.check(&[conflict.source, conflict.sink], [lp]).map(|()| self.vector_of(conflict, lp))
    }

    /// An `i1` under which the loop is [independent](Verdict::Independent), if there is one that may
    /// hold. There is where only aliasing, an offset, a stride or wrapping is in doubt, and the addresses
    /// move by equal steps in counted loops.
    ///
    /// It can be expanded just before the loop, and is never poison there.
    #[doc(alias = "getRuntimePointerChecking")]
    pub fn condition(&self, lp: Loop) -> Result<Option<Expr>, Error> {
        self.check(&[], [lp]).map(|()| self.test(lp))
    }

    /// What each phi of the loop's header carries from one iteration to the next.
    pub fn phis(&self, lp: Loop) -> Result<Vec<(Value, Role)>, Error> {
        self.check(&[], [lp])?;
        let phis = self.scev.func().phis(self.scev.loops().header(lp));
        Ok(phis.map(|phi| (phi, phis::role(self.scev, phi, lp))).collect())
    }

    /// The stack slots whose life starts anew in the loop. Iterations that run side by side each need
    /// their own. Later code may read a slot, so the last iteration that renews it must use the original.
    pub fn private_slots(&self, lp: Loop) -> Result<Vec<Value>, Error> {
        self.check(&[], [lp])?;
        let insts = self.scev.loops().insts(self.scev.func(), lp);
        let mut slots: Vec<_> =
            insts.filter_map(|it| verdicts::renewed_slot(self.scev, it)).collect();
        slots.sort_unstable();
        slots.dedup();
        Ok(slots)
    }

    /// Each way in which a run of `sink` may touch a byte that an earlier run of `source` has touched,
    /// with one of them writing. If there is none, the sink does not depend on the source; ask the other
    /// way round too. A load does not depend on a store that its type shows it never to read.
    #[doc(alias = "depends")]
    pub fn between(&self, source: Inst, sink: Inst) -> Result<Vec<Dependence>, Error> {
        self.check(&[source, sink], []).map(|()| self.vectors(source, sink))
    }

    /// The question of loop fusion: whether `sink`, in iteration `j` of its loop, may depend on `source`
    /// in an iteration `i >= j + lead` of its own, which has ended before. Neither loop holds the other.
    ///
    /// An instruction that comes without a loop runs once, and is compared with all iterations. Between
    /// the two runs, control goes round no cycle that holds either, other than those two loops and theirs.
    pub fn across(
        &self,
        (source, first): (Inst, Option<Loop>),
        (sink, second): (Inst, Option<Loop>),
        lead: u64,
    ) -> Result<bool, Error> {
        self.check(&[source, sink], first.into_iter().chain(second))?;
        Ok(self.crosses([source, sink], [first, second], lead))
    }

    fn check(&self, insts: &[Inst], loops: impl IntoIterator<Item = Loop>) -> Result<(), Error> {
        let is_own = insts.iter().all(|&inst| self.scev.func().has_inst(inst))
            && loops.into_iter().all(|lp| self.scev.loops().has_loop(lp));
        if is_own { Ok(()) } else { Err(Error::Foreign) }
    }

    fn is_too_high(&self, lp: Loop) -> bool {
        let (forest, index) = (self.scev.loops(), |lp: Loop| lp.as_u32() as usize);
        let heights = self.heights.get_or_init(|| {
            let mut heights = vec![1; forest.len()];
            for (lp, parent) in forest.loops().rev().filter_map(|lp| Some((lp, forest.parent(lp)?)))
            {
                heights[index(parent)] = heights[index(parent)].max(heights[index(lp)] + 1);
            }
            heights
        });
        heights[index(lp)] > limits::NEST_HEIGHT
    }
}
