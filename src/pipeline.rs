//! Passes by name, and lists of them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use chrec_ir::{Function, Target, verify};
use chrec_loops::{Remarks, promote_slots};

use crate::passes::{FOR_CRANELIFT, FOR_LLVM, FOR_SPIRV, PASSES};

/// A rewrite of one function at a time: one of chrec's, by [name](Self::named), or
/// [your own](Self::new).
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    body: Body,
}

type Builtin = fn(&mut Function, &Target, &mut Remarks) -> bool;
type Custom = dyn Fn(&mut Function, &mut Remarks) -> bool + Send + Sync;

#[derive(Clone)]
enum Body {
    Builtin(Builtin),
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
    pub(crate) const fn row(name: &'static str, summary: &'static str, run: Builtin) -> Self {
        Self { name, summary, body: Body::Builtin(run) }
    }

    /// A pass of your own. `run` returns whether it made a change that is worth keeping.
    pub fn new(
        name: &'static str,
        run: impl Fn(&mut Function, &mut Remarks) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { name, summary: "", body: Body::Custom(Arc::new(run)) }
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
#[derive(Clone, Debug, Default)]
#[doc(alias = "PassManager", alias = "FunctionPassManager")]
pub struct Pipeline {
    passes: Vec<Pass>,
    target: Target,
}

impl Pipeline {
    /// The best list for LLVM IR.
    pub fn for_llvm() -> Self {
        Self::standard(FOR_LLVM)
    }

    /// The best list for Cranelift IR.
    pub fn for_cranelift() -> Self {
        Self::standard(FOR_CRANELIFT)
    }

    /// The best list for SPIR-V.
    pub fn for_spirv() -> Self {
        Self::standard(FOR_SPIRV)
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

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Promotes stack slots, runs the passes, and returns whether any made a real change.
    ///
    /// If none did, the function may still differ in form, and is not worth writing back.
    ///
    /// # Panics
    ///
    /// In debug builds, if a pass leaves a function that does not [verify].
    pub fn run(&self, func: &mut Function, remarks: &mut Remarks) -> bool {
        if self.passes.is_empty() {
            return false;
        }
        promote_slots(func);
        let mut changed = false;
        for pass in &self.passes {
            changed |= match &pass.body {
                Body::Builtin(run) => run(func, &self.target, remarks),
                Body::Custom(run) => run(func, remarks),
            };
            if cfg!(debug_assertions)
                && let Err(error) = verify(func)
            {
                panic!("{} broke @{}: {error}", pass.name, func.name());
            }
        }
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
