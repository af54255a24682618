//! Lists of passes.

use std::fmt;
use std::str::FromStr;

use chrec_expander::Expander;
use chrec_ir::{Block, Function, Heat, Target, verify};
use chrec_loops::{LoopForest, Remarks, promote_slots};

use crate::{Budget, Pass, UnknownPass};

/// A list of passes. Threads can share one. The default is empty.
///
/// ```
/// use chrec::{Pass, Pipeline, Remarks};
///
/// let mut func = chrec::llvm::parse_function(
///     "define void @fill(ptr %p, i32 %x, i1 %go) {
///      entry:
///        br label %loop
///      loop:
///        %square = mul i32 %x, %x
///        store volatile i32 %square, ptr %p
///        br i1 %go, label %loop, label %exit
///      exit:
///        ret void
///      }",
/// )?;
/// let print = Pass::new("print", |func, _| {
///     println!("{func}");
///     false
/// });
/// let pipeline = "rotate,licm".parse::<Pipeline>()?.then(print);
/// assert!(pipeline.run(&mut func, &mut Remarks::default()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "PassManager", alias = "FunctionPassManager")]
pub struct Pipeline {
    passes: Vec<Pass>,
    pub(crate) target: Target,
    budget: Budget,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self { passes: Vec::new(), target: Target::generic(), budget: Budget::UNLIMITED }
    }
}

impl Pipeline {
    /// The best list for LLVM IR. A later release may change what the best lists hold.
    pub fn for_llvm() -> Self {
        Self::standard("licm,fuse,indvars,lsr")
    }

    /// The best list for Cranelift IR, within a [JIT's budget](Budget::JIT).
    pub fn for_cranelift() -> Self {
        let list = Self::standard("rotate,licm,version,indvars,lsr");
        Pass::named("fit").into_iter().fold(list, Self::then).with_budget(Budget::JIT)
    }

    /// The best list for SPIR-V.
    pub fn for_spirv() -> Self {
        Self::standard("licm,indvars,lsr")
    }

    fn standard(names: &str) -> Self {
        names.parse().expect("the table has these passes")
    }

    /// The list with one more pass at its end.
    #[must_use]
    pub fn then(mut self, pass: Pass) -> Self {
        self.passes.push(pass);
        self
    }

    /// The list, planning for this machine in place of the [generic](Target::generic) one.
    #[must_use]
    pub fn with_target(mut self, target: Target) -> Self {
        self.target = target;
        self
    }

    /// The list, spending no more than this on a function. A list that is parsed or collected has
    /// [no limit](Budget::UNLIMITED).
    #[must_use]
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.budget = budget;
        self
    }

    /// What it may spend on a function.
    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// Whether all its passes only make loops faster.
    pub(crate) fn is_optional(&self) -> bool {
        self.passes.iter().all(Pass::is_optional)
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Promotes stack slots, runs the passes, and returns whether any made a real change.
    ///
    /// If none did, the function may still differ in form, and is not worth writing back.
    ///
    /// chrec's optimising passes skip a function that has [opted out](crate::ir::Dialect::opted_out),
    /// with a remark. `check-counts` and your own passes do not.
    ///
    /// # Panics
    ///
    /// In debug builds, if a pass leaves a function that does not [verify].
    pub fn run(&self, func: &mut Function, remarks: &mut Remarks) -> bool {
        let opted_out = func.dialect().opted_out;
        let is_skipped = |pass: &Pass| opted_out && pass.is_optional();
        if !(opted_out && self.is_optional()) {
            promote_slots(func);
        }
        let forest = LoopForest::new(func);
        let refused = self.budget.refuse(func, &forest, remarks);
        if !opted_out && self.is_optional() && refused.len() == forest.len() {
            return false;
        }
        let refused: Vec<Block> = refused.into_iter().map(|lp| forest.header(lp)).collect();
        refused.iter().for_each(|&header| func.set_heat(header, Heat::LeftAlone));
        let (mut expander, mut changed) = (Expander::with_loops(func, forest), false);
        for pass in &self.passes {
            if is_skipped(pass) {
                let message = || "skipped the function, which is marked `optnone`".into();
                remarks.note(pass.name(), expander.func(), expander.func().entry(), message);
                continue;
            }
            changed |= pass.run(&mut expander, self, remarks);
            if cfg!(debug_assertions)
                && let Err(error) = verify(expander.func())
            {
                panic!("{} broke @{}: {error}", pass.name(), expander.func().name());
            }
        }
        expander.tidy();
        drop(expander);
        refused.iter().for_each(|&header| func.set_heat(header, Heat::Unknown));
        changed
    }
}

/// Reads names with commas between them. The empty string is the empty list.
impl FromStr for Pipeline {
    type Err = UnknownPass;

    fn from_str(names: &str) -> Result<Self, UnknownPass> {
        names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Pass::named).collect()
    }
}

impl FromIterator<Pass> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self { passes: passes.into_iter().collect(), ..Self::default() }
    }
}

/// Prints the names with commas between them.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.passes.iter().map(Pass::name).collect::<Vec<_>>().join(","))
    }
}
