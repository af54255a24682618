//! The analysis, judged by running the programs that it speaks of.

mod answers;
mod boundaries;
mod claims;
mod closed_forms;
mod contexts;
mod family;
mod formulas;
mod layers;
mod limits;
mod oracle;
mod paths;
mod properties;
mod solvers;
mod strided;
mod variables;
