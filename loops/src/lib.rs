//! The loops of a function: their structure, their canonical forms, and what does not change in
//! them.

mod forest;
mod remarks;

pub use forest::{Loop, LoopForest};
pub use remarks::{Remark, Remarks};
