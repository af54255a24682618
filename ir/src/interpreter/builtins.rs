//! The library functions that the interpreter knows.

use super::memory::Region;
use super::scalars::Byte;
use super::{Cause, Choices, Datum, Fault, Memory, Pointer};
use crate::{Routine, Type};

/// A library function that the interpreter knows. Arguments are as in C, and further ones are
/// ignored, so that LLVM's intrinsics fit too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtin {
    /// `memset(destination, byte, size)`.
    MemSet,
    /// `memcpy(destination, source, size)`.
    MemCopy,
    /// `memmove(destination, source, size)`.
    MemMove,
    /// `malloc(size)`.
    Malloc,
    /// `calloc(count, size)`.
    Calloc,
    /// `free(pointer)`.
    Free,
    /// `abort()`, which traps.
    Abort,
    /// `exit(status)`.
    Exit,
    /// A prefetch, which does nothing.
    Prefetch,
}

impl From<Routine> for Builtin {
    fn from(routine: Routine) -> Self {
        match routine {
            Routine::MemSet => Self::MemSet,
            Routine::MemCopy => Self::MemCopy,
            Routine::MemMove => Self::MemMove,
            Routine::Prefetch => Self::Prefetch,
        }
    }
}

struct Arguments<'a> {
    data: &'a [Datum],
    choices: &'a mut Choices,
}

impl Arguments<'_> {
    fn get(&mut self, position: usize) -> Result<&Datum, Cause> {
        self.choices.definite(self.data.get(position).ok_or(Fault::InvalidCall)?)
    }

    fn number(&mut self, position: usize) -> Result<u64, Cause> {
        let int = self.get(position)?.as_int().and_then(|int| int.to_u128()?.try_into().ok());
        int.ok_or(Fault::InvalidCall.into())
    }

    fn pointer(&mut self, position: usize, memory: &Memory) -> Result<Pointer, Cause> {
        memory.address_of(self.get(position)?).ok_or(Fault::InvalidCall.into())
    }
}

impl Memory {
    /// The pointer that a well-defined datum stands for as an address.
    #[inline]
    pub(super) fn address_of(&self, datum: &Datum) -> Option<Pointer> {
        match datum {
            Datum::Int(int) => Some(self.pointer_to(int.to_u128()?.try_into().ok()?)),
            _ => datum.as_pointer(),
        }
    }
}

impl Builtin {
    /// The function that C, or LLVM as an intrinsic, knows by this name, which has no sigil.
    pub fn named(name: &str) -> Option<Self> {
        let intrinsic = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        Some(match intrinsic.unwrap_or(name) {
            "memset" => Self::MemSet,
            "memcpy" => Self::MemCopy,
            "memmove" => Self::MemMove,
            "malloc" => Self::Malloc,
            "calloc" => Self::Calloc,
            "free" => Self::Free,
            "abort" => Self::Abort,
            "trap" | "ubsantrap" if intrinsic.is_some() => Self::Abort,
            "exit" => Self::Exit,
            _ => return None,
        })
    }

    /// Runs the function. Its result, if the call takes one, has type `result`.
    pub(super) fn call(
        self,
        data: &[Datum],
        result: Option<Type>,
        memory: &mut Memory,
        choices: &mut Choices,
    ) -> Result<Vec<Datum>, Cause> {
        let mut arguments = Arguments { data, choices };
        let ty = result.unwrap_or(Type::PTR);
        let pointer = match self {
            Self::MemSet | Self::MemCopy | Self::MemMove => {
                self.transfer(&mut arguments, memory)?;
                return Ok(result.map(|_| data[0].clone()).into_iter().collect());
            }
            Self::Malloc => memory.allocate(ty, arguments.number(0)?, 1)?,
            Self::Calloc => {
                let size = arguments.number(0)?.saturating_mul(arguments.number(1)?);
                memory.add_object(Region::Heap, ty, size, 1, Byte::Int(0))?
            }
            Self::Free => {
                let pointer = arguments.pointer(0, memory)?;
                if pointer.address != 0 {
                    memory.free(pointer)?;
                }
                return Ok(Vec::new());
            }
            Self::Prefetch => return Ok(Vec::new()),
            Self::Abort => return Err(Cause::Trap(Fault::Explicit)),
            Self::Exit => return Err(Cause::Exit(arguments.number(0)? as i32)),
        };
        Ok(result.map(|ty| pointer.to_datum(ty)).into_iter().collect())
    }

    fn transfer(self, arguments: &mut Arguments<'_>, memory: &mut Memory) -> Result<(), Cause> {
        let size = arguments.number(2)?;
        if size == 0 {
            return Ok(());
        }
        let to = arguments.pointer(0, memory)?;
        if self == Self::MemSet {
            let byte = memory.encode(&arguments.data[1], 1)[0];
            memory.bytes_mut(to, size)?.fill(byte);
            return Ok(());
        }
        let from = arguments.pointer(1, memory)?;
        let bytes = memory.bytes(from, size)?.to_vec();
        if self == Self::MemCopy && (1..size).contains(&from.address.abs_diff(to.address)) {
            return Err(Fault::Overlap.into());
        }
        memory.bytes_mut(to, size)?.copy_from_slice(&bytes);
        Ok(())
    }
}
