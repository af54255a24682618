//! The analysis, judged by running the programs that it speaks of.

mod answers;
mod claims;
mod oracle;
mod properties;
mod solvers;
