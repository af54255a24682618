//! Where values come from, and what a host promises about them.

use crate::{Inst, Int, Symbol};

/// How a value is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueDef<'f> {
    /// The function's parameter at this position.
    Param(usize),
    /// An instruction's result at this position.
    Result(Inst, usize),
    /// An integer, or the null pointer.
    Const(&'f Int),
    /// A symbol, plus this many bytes if it is a pointer.
    Symbol(Symbol, i64),
    /// Any value, and perhaps another at each use.
    Undef,
    /// Poison.
    Poison,
}

/// What a host promises about a parameter or a result, as LLVM's attributes and metadata do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Promises {
    /// The value is poison unless it lies in `start..end`. The range may wrap, and is not empty.
    pub range: Option<(Int, Int)>,
    /// The pointer is poison if it is null.
    pub non_null: bool,
    /// The pointer is poison unless it is a multiple of this; 0 promises nothing.
    pub align: u64,
    /// The behaviour is undefined if the value is poison or undef.
    pub well_defined: bool,
    /// This many bytes at the pointer can be read without trapping, when it is defined.
    pub dereferenceable: u64,
    /// For a parameter: memory that is accessed through it, and is written during the call, is
    /// accessed through nothing else. For a result: it points to a fresh object.
    pub no_alias: bool,
    /// The function writes nothing through this parameter.
    pub read_only: bool,
}
