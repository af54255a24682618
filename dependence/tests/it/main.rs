//! Every claim is held against runs of the interpreter.

mod callees;
mod language;
mod limits;
mod loops;
mod oracle;
mod pairs;
mod random;
