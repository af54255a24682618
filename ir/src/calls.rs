//! Calls: what an existing one is, and how a pass makes a new one.

use crate::flags::flag_set;
use crate::{Behavior, Builder, Effects, Function, Inst, Opcode, Regions, SymbolData};
use crate::{Type, Value, ValueDef};

/// A function whose meaning the engine knows, whatever its host calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routine {
    /// Takes a destination, a byte and a length.
    MemSet,
    /// Takes a destination, a source and a length. The two are equal or do not overlap.
    MemCopy,
    /// Takes a destination, a source and a length.
    MemMove,
    /// Takes an address, which may be any, and an `i32` that is 1 before a write and 0 before a read.
    Prefetch,
}

impl Routine {
    /// The name that C gives it, or `prefetch`.
    pub fn name(self) -> &'static str {
        match self {
            Self::MemSet => "memset",
            Self::MemCopy => "memcpy",
            Self::MemMove => "memmove",
            Self::Prefetch => "prefetch",
        }
    }

    /// What a call of it does, if its addresses are pointers and it is not volatile.
    pub fn effects(self) -> Effects {
        let mut effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);
        (effects.uncaptured_operands, effects.unwritten_operands) = (0b110, 0b100);
        (effects.reads, effects.writes) = match self {
            Self::MemSet => (Regions::NONE, Regions::OPERANDS),
            Self::MemCopy | Self::MemMove => (Regions::OPERANDS, Regions::OPERANDS),
            // The cache counts as hidden memory, or the call would be dead.
            Self::Prefetch => (Regions::HIDDEN, Regions::HIDDEN),
        };
        effects
    }
}

flag_set! {
    /// Kinds of calls that a pass may add to a function.
    Calls: u8 {
        /// [`memset`](Builder::memset), [`memcpy`](Builder::memcpy) and
        /// [`memmove`](Builder::memmove).
        MEMORY = 1;
        /// [`prefetch`](Builder::prefetch).
        PREFETCH = 1 << 1;
        /// A [`call`](Builder::call) of a function by its name.
        NAMED = 1 << 2;
        /// Every kind.
        ALL = 0b111;
    }
}

/// What an [`Opcode::Call`] does. Lengths are unsigned and in bytes. A volatile one
/// [is ordered](Effects::is_ordered).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Call<'f> {
    /// `memset`.
    Fill {
        /// The first byte that is written.
        destination: Value,
        /// The `i8` that each gets.
        byte: Value,
        /// How many there are.
        length: Value,
    },
    /// `memcpy` or `memmove`.
    Copy {
        /// The first byte that is written.
        destination: Value,
        /// The first byte that is read.
        source: Value,
        /// How many there are of each.
        length: Value,
        /// Whether it is `memmove`. Otherwise the two are equal or do not overlap.
        may_overlap: bool,
    },
    /// A hint to the cache, which accesses nothing.
    Prefetch {
        /// What will be accessed soon.
        address: Value,
    },
    /// A call of any other function that has a name.
    Named {
        /// The name as the host spells it, without a sigil.
        name: &'f str,
        /// The operands after the callee.
        arguments: &'f [Value],
    },
    /// A call through a pointer, or of inline assembly.
    Indirect {
        /// What is called.
        callee: Value,
        /// The operands after it.
        arguments: &'f [Value],
    },
}

/// Why a call was not made. The function is then unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The [`Dialect`](crate::Dialect) has no such [`calls`](crate::Dialect::calls).
    #[error("the host cannot express {0} in this function")]
    Inexpressible(&'static str),
    /// An argument has the wrong type.
    #[error("argument {position} of the call must be {wanted}")]
    WrongType {
        /// Its position, counted from 0.
        position: usize,
        /// What it must be.
        wanted: &'static str,
    },
    /// An argument is of another function, or has been removed.
    #[error("an argument of the call is not a value of the function")]
    Foreign,
    /// The name is empty, or has more than letters, digits and `_.$:`.
    #[error("a callee's name may have only letters, digits and `_.$:`")]
    Name,
    /// The effects say that the call is convergent, pinned or first in its block.
    #[error("a new call cannot be convergent or tied to its block")]
    Tied,
}

impl Function {
    /// What the instruction does, if it is an [`Opcode::Call`].
    pub fn as_call(&self, inst: Inst) -> Option<Call<'_>> {
        let (Opcode::Call, &[callee, ref arguments @ ..]) =
            (self.opcode(inst), self.operands(inst))
        else {
            return None;
        };
        let ValueDef::Symbol(symbol, 0) = self.def(callee) else {
            return Some(Call::Indirect { callee, arguments });
        };
        let symbol = self.symbol(symbol);
        Some(match (symbol.routine, arguments) {
            (Some(Routine::MemSet), &[destination, byte, length, ..]) => {
                Call::Fill { destination, byte, length }
            }
            (
                Some(it @ (Routine::MemCopy | Routine::MemMove)),
                &[destination, source, length, ..],
            ) => Call::Copy { destination, source, length, may_overlap: it == Routine::MemMove },
            (Some(Routine::Prefetch), &[address, ..]) => Call::Prefetch { address },
            _ => match symbol.name.strip_prefix(['@', '%']) {
                Some(name) => Call::Named { name, arguments },
                None => Call::Indirect { callee, arguments },
            },
        })
    }
}

impl Builder<'_> {
    /// Sets `length` bytes at `destination` to the `i8` `byte`. The length is an integer as wide as
    /// the address.
    ///
    /// # Errors
    ///
    /// If the host has no such call, or an argument is foreign or of another type.
    ///
    /// ```
    /// # mod chrec { pub use chrec_ir as ir; }
    /// use chrec::ir::{Call, CallError, Calls, Function, Type};
    ///
    /// let mut func = Function::new("clear");
    /// let (p, n) = (func.add_param(Type::PTR), func.add_param(Type::I64));
    /// let (entry, zero) = (func.entry(), func.int(Type::I8, 0));
    /// let call = func.at_end(entry).memset(p, zero, n)?;
    /// assert_eq!(func.as_call(call), Some(Call::Fill { destination: p, byte: zero, length: n }));
    ///
    /// func.dialect_mut().calls = Calls::NONE;
    /// assert_eq!(func.at_end(entry).memset(p, zero, n), Err(CallError::Inexpressible("memset")));
    /// # Ok::<(), CallError>(())
    /// ```
    pub fn memset(
        &mut self,
        destination: Value,
        byte: Value,
        length: Value,
    ) -> Result<Inst, CallError> {
        self.transfer(Routine::MemSet, [destination, byte, length])
    }

    /// Copies `length` bytes between places that are equal or do not overlap.
    ///
    /// # Errors
    ///
    /// As for [`memset`](Self::memset).
    pub fn memcpy(
        &mut self,
        destination: Value,
        source: Value,
        length: Value,
    ) -> Result<Inst, CallError> {
        self.transfer(Routine::MemCopy, [destination, source, length])
    }

    /// Copies `length` bytes, as if through a buffer.
    ///
    /// # Errors
    ///
    /// As for [`memset`](Self::memset).
    pub fn memmove(
        &mut self,
        destination: Value,
        source: Value,
        length: Value,
    ) -> Result<Inst, CallError> {
        self.transfer(Routine::MemMove, [destination, source, length])
    }

    /// Tells the cache that `address`, which need not be valid, will be read or written soon.
    ///
    /// # Errors
    ///
    /// As for [`memset`](Self::memset).
    pub fn prefetch(&mut self, address: Value, for_write: bool) -> Result<Inst, CallError> {
        let routine = Routine::Prefetch;
        self.admit(Calls::PREFETCH, routine.name(), &[address])?;
        if self.func().ty(address).bits().is_none() {
            return Err(CallError::WrongType { position: 0, wanted: "an address" });
        }
        let for_write = self.func().int(Type::I32, for_write.into());
        Ok(self.routine(routine, &[address, for_write]))
    }

    /// Calls the function with this name, given without a sigil. The host declares it if need be.
    ///
    /// Passes trust `effects`, in whose masks the first argument has bit 1. [`Effects::UNKNOWN`] is
    /// always safe. The callee must not unwind.
    ///
    /// # Errors
    ///
    /// If the host has no such calls, an argument is foreign, or no call can have that name or
    /// those effects.
    pub fn call(
        &mut self,
        name: &str,
        arguments: &[Value],
        result: Option<Type>,
        effects: Effects,
    ) -> Result<Inst, CallError> {
        self.admit(Calls::NAMED, "a call by name", arguments)?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$:".contains(&byte);
        if name.is_empty() || !name.bytes().all(is_plain) {
            return Err(CallError::Name);
        }
        let tied = Behavior::CONVERGENT | Behavior::PINNED | Behavior::LEADS_BLOCK;
        if effects.behavior.intersects(tied) {
            return Err(CallError::Tied);
        }
        self.func().dialect_mut().will_return &= effects.always_continues();
        let callee = SymbolData { name: format!("@{name}"), ..SymbolData::default() };
        Ok(self.call_of(callee, arguments, result, effects))
    }

    fn transfer(&mut self, routine: Routine, arguments: [Value; 3]) -> Result<Inst, CallError> {
        self.admit(Calls::MEMORY, routine.name(), &arguments)?;
        let [destination, second, length] = arguments.map(|value| self.func().ty(value));
        let second_is = match routine {
            Routine::MemSet => (second == Type::I8, "an i8"),
            _ if destination.is_ptr() => (second.is_ptr(), "a pointer"),
            _ => (second == destination, "an address like the first"),
        };
        let length_is = (length == destination.offset_type(), "an integer as wide as the address");
        let rules = [(destination.bits().is_some(), "an address"), second_is, length_is];
        if let Some(position) = rules.iter().position(|&(holds, _)| !holds) {
            return Err(CallError::WrongType { position, wanted: rules[position].1 });
        }
        Ok(self.routine(routine, &arguments))
    }

    fn admit(
        &mut self,
        kind: Calls,
        what: &'static str,
        arguments: &[Value],
    ) -> Result<(), CallError> {
        let func = self.func();
        if !func.dialect().calls.contains(kind) {
            return Err(CallError::Inexpressible(what));
        }
        if !arguments.iter().all(|&value| func.has_value(value)) {
            return Err(CallError::Foreign);
        }
        Ok(())
    }

    /// Its symbol has no sigil, and so is not taken for one of the host's.
    fn routine(&mut self, routine: Routine, arguments: &[Value]) -> Inst {
        let (name, effects, routine) = (routine.name().into(), routine.effects(), Some(routine));
        self.call_of(
            SymbolData { name, routine, ..SymbolData::default() },
            arguments,
            None,
            effects,
        )
    }

    fn call_of(
        &mut self,
        callee: SymbolData,
        arguments: &[Value],
        result: Option<Type>,
        mut effects: Effects,
    ) -> Inst {
        // Where addresses are integers, an operand does not say which object it points into.
        if !arguments.iter().any(|&value| self.func().ty(value).is_ptr()) {
            for regions in [&mut effects.reads, &mut effects.writes] {
                *regions |= Regions::OTHER.when(regions.contains(Regions::OPERANDS));
            }
            effects.uncaptured_operands = 0;
        }
        let symbol = self.func().add_symbol(callee);
        let callee = self.func().symbol_value(Type::PTR, symbol, 0);
        let inst = self.inst(Opcode::Call, &[&[callee], arguments].concat(), result.as_slice());
        self.func().set_effects(inst, effects);
        inst
    }
}
