//! Tells how the values of a loop evolve and how often it runs, and rewrites loops with that
//! knowledge. It reads LLVM IR, Cranelift IR and SPIR-V, or [your own IR](ir), and links no LLVM.
//!
//! New to scalar evolution? The [`tutorial`] goes from `i++` to a tested pass of your own.
//!
//! # Count a loop
//!
//! ```
//! # let text = &std::fs::read_to_string("examples/loops.ll")?;
//! let mut func = chrec::llvm::parse_function(text)?;
//! let scev = chrec::analyze(&mut func);
//! let outer = scev.loops().loops().next().unwrap();
//! let count = scev.count(outer).exact?;
//! assert_eq!(scev.show(count).to_string(), "(0 smax %n)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Write a pass
//!
//! This one computes each loop's count before the loop, and runs after chrec's own `licm`.
//!
//! ```
//! use chrec::{Expander, Function, Pass, Pipeline, Remarks};
//!
//! fn compute_counts(func: &mut Function, _: &mut Remarks) -> bool {
//!     let mut expander = Expander::new(func);
//!     let mut changed = false;
//!     for lp in expander.loops().loops() {
//!         let Ok(count) = expander.scev().count(lp).exact else { continue };
//!         let Ok(point) = expander.before_loop(lp) else { continue };
//!         changed |= expander.expand_code_for(count, count.ty(), point).is_ok();
//!     }
//!     expander.finish();
//!     changed
//! }
//!
//! # let mut func = chrec::llvm::parse_function(&std::fs::read_to_string("examples/loops.ll")?)?;
//! let pipeline = "licm".parse::<Pipeline>()?.then(Pass::new("counts", compute_counts));
//! assert!(pipeline.run(&mut func, &mut Remarks::default()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! | Feature | Adds | Default |
//! |---|---|---|
//! | `llvm` | The module `llvm`, which reads and writes LLVM's textual IR | yes |
//! | `cranelift` | The module `cranelift`, for `cranelift-codegen`'s functions | yes |
//! | `clif` | Its `File`, which reads and writes `.clif` text; implies `cranelift` | yes |
//! | `egg` | Cheaper expansions of some polynomials, by equality saturation | yes |
//! | `spirv` | The module `spirv`, for binary modules | yes |
//! | `cli` | The `chrec` command; implies `llvm` | yes |
//! | `testing` | The module `testing`: random loop programs, and a check that a pass keeps their behaviour | no |
//!
//! A library should turn the defaults off, and name the hosts that it uses.
//!
//! # Stability
//!
//! What is documented here keeps working in later releases. Answers may get more precise, so do not
//! rely on a loop staying unknown, or on the form in which an expression is printed.
//!
//! The exception is Cranelift, whose types are in the API. chrec follows one version of it, the newest
//! that builds with chrec's Rust: now `cranelift-codegen` 0.135.

mod budget;
mod check_counts;
mod passes;
mod pipeline;
mod prepare;

#[cfg(feature = "cranelift")]
pub mod cranelift;
#[cfg(feature = "spirv")]
pub mod spirv;
// Its examples read LLVM's text.
#[cfg(any(feature = "llvm", not(doctest)))]
pub mod tutorial;

#[doc(inline)]
pub use chrec_dependence as dependence;
#[cfg(feature = "llvm")]
#[doc(inline)]
pub use chrec_llvm as llvm;
#[cfg(feature = "testing")]
#[doc(inline)]
pub use chrec_testing as testing;
#[doc(inline)]
pub use {chrec_expander as expander, chrec_ir as ir, chrec_loops as loops, chrec_scev as scev};

pub use budget::Budget;
pub use dependence::Dependences;
pub use expander::{ExpandError, Expander};
pub use ir::{Block, Function, Inst, Target, Type, Value};
pub use loops::{Form, Loop, LoopForest, Remark, Remarks, establish};
pub use passes::{Pass, UnknownPass};
pub use pipeline::Pipeline;
pub use prepare::{analyze, prepare};
pub use scev::{Count, Expr, ScalarEvolution};

/// Runs the examples of the manual.
#[cfg(all(doctest, feature = "clif", feature = "llvm", feature = "spirv"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/concepts.md")]
    struct Concepts;
    #[doc = include_str!("../docs/cranelift.md")]
    struct Cranelift;
    #[doc = include_str!("../docs/dependences.md")]
    struct Dependences;
    #[doc = include_str!("../docs/expander.md")]
    struct Expander;
    #[doc = include_str!("../docs/own-ir.md")]
    struct OwnIr;
    #[doc = include_str!("../docs/spirv.md")]
    struct Spirv;
    #[doc = include_str!("../docs/toolkit.md")]
    struct Toolkit;
    #[doc = include_str!("../docs/wasm.md")]
    struct Wasm;
}
