//! How the values of a loop evolve, how often it runs, and passes that rewrite it.

mod check_counts;
mod passes;
mod pipeline;
mod prepare;

#[cfg(feature = "cranelift")]
pub use chrec_cranelift as cranelift;
pub use chrec_expander as expander;
pub use chrec_ir as ir;
#[cfg(feature = "llvm")]
pub use chrec_llvm as llvm;
pub use chrec_loops as loops;
pub use chrec_scev as scev;
#[cfg(feature = "spirv")]
pub use chrec_spirv as spirv;
#[cfg(feature = "testing")]
pub use chrec_testing as testing;

pub use chrec_expander::{ExpandError, Expander};
pub use chrec_ir::{Block, Function, Inst, Target, Type, Value};
pub use chrec_loops::{Form, Loop, LoopForest, Remark, Remarks, establish};
pub use chrec_scev::{Count, Expr, ScalarEvolution};
pub use pipeline::{Pass, Pipeline, UnknownPass};
pub use prepare::{analyze, prepare};
