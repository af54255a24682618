//! What a host tells the interpreter about the world outside a function.

use super::{Builtin, Cause, Datum, Memory};
use crate::{Function, Inst, SymbolData, Type};

/// Gives symbols, external functions and opaque instructions their meaning. `()` knows none.
pub trait Environment<'f> {
    /// What a symbol stands for. Symbols are told apart by name, and each is asked for once.
    ///
    /// A symbol without a definition has an address and any [`contents`](crate::Object::contents)
    /// that its function knows. Calls of it go to [`execute`](Self::execute).
    fn resolve(&mut self, _symbol: &SymbolData) -> Option<Definition<'f>> {
        None
    }

    /// Runs an opaque instruction or terminator, or a call of a symbol without a definition.
    ///
    /// # Errors
    ///
    /// If the instruction ends the run.
    fn execute(&mut self, _request: Request<'_>) -> Result<Reply, Cause> {
        Ok(Reply::Unknown)
    }

    /// Hears of a load or store that [is ordered](crate::Effects::is_ordered), just before the
    /// interpreter runs it. This is where a device or another thread can act.
    ///
    /// # Errors
    ///
    /// If that ends the run.
    fn before_ordered_access(&mut self, _request: Request<'_>) -> Result<(), Cause> {
        Ok(())
    }
}

impl Environment<'_> for () {}

/// What a symbol stands for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Definition<'f> {
    /// The address of a function to interpret.
    Function(&'f Function),
    /// The address of a function that the interpreter has built in.
    Builtin(Builtin),
    /// The address of a global variable.
    Data(Data),
    /// No address, but this value.
    Value(Datum),
}

/// A global variable as the program starts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Data {
    /// Its size in bytes.
    pub size: u64,
    /// Its address is a multiple of this, and of 16.
    pub align: u64,
    /// Writing to it is undefined behaviour.
    pub constant: bool,
    /// Its first bytes. The others are zero.
    pub bytes: Vec<u8>,
    /// The addresses that it holds, in place of those bytes.
    pub relocations: Vec<Relocation>,
}

/// The address of a symbol, held in a global variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relocation {
    /// Where in the variable the address stands.
    pub offset: u64,
    /// The type of the address.
    pub ty: Type,
    /// The symbol.
    pub symbol: SymbolData,
    /// Bytes to add to the symbol's address.
    pub addend: i64,
}

impl Relocation {
    /// The address of `symbol` plus `addend`, of type `ty`, at `offset` in the variable.
    pub fn new(offset: u64, ty: Type, symbol: SymbolData, addend: i64) -> Self {
        Self { offset, ty, symbol, addend }
    }
}

/// An instruction that the interpreter leaves to its [`Environment`], or tells it of.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The function that is running.
    pub func: &'a Function,
    /// The instruction.
    pub inst: Inst,
    /// For a call: the name of the symbol that is called, with its sigil.
    pub callee: Option<&'a str>,
    /// The operands; for a call, those after the callee.
    pub arguments: &'a [Datum],
    /// The memory.
    pub memory: &'a mut Memory,
}

/// What an instruction did, says the [`Environment`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// It gave these results. A terminator goes to successor 0.
    Results(Vec<Datum>),
    /// It is a terminator, and goes to this successor without results.
    Branch(usize),
    /// It calls its first operand with the others, as `invoke` does, and goes on as with
    /// [`Results`](Self::Results).
    Call,
    /// The environment does not know it. A terminator that may trap and has no successor then
    /// traps; anything else is [unsupported](Cause::Unsupported).
    Unknown,
}
