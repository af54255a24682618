//! Arguments to run a function on.

use std::fmt;

use chrec_ir::interpreter::{Cause, Datum, Memory, Pointer};
use chrec_ir::{Function, Int, Type, Value};

use crate::dice::{hash, random_bytes};

/// How many bytes of its object lie before a pointer argument.
pub(crate) const BYTES_BEFORE: u64 = 64;
/// How many lie at and after it.
pub(crate) const BYTES_AFTER: u64 = 192;

/// The arguments of one run, and the contents of the memory that they point to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    arguments: Vec<Argument>,
    seed: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Argument {
    Value(Datum),
    /// A pointer into an object of its own, with at least this many bytes and this alignment.
    Fresh {
        size: u64,
        align: u64,
    },
    /// A pointer this many bytes past that of an earlier parameter.
    Near {
        parameter: usize,
        distance: i64,
    },
    /// A pointer into a global variable if one is large enough, and otherwise a fresh one.
    Global,
}

impl Input {
    /// The input with these arguments, none of which points to memory.
    pub fn new(arguments: impl IntoIterator<Item = Datum>) -> Self {
        Self { arguments: arguments.into_iter().map(Argument::Value).collect(), seed: 0 }
    }

    /// Makes the objects that the arguments point to, and gives the arguments.
    pub(crate) fn place(&self, func: &Function, memory: &mut Memory) -> Result<Vec<Datum>, Cause> {
        let mut data: Vec<Datum> = Vec::with_capacity(self.arguments.len());
        for (argument, &param) in self.arguments.iter().zip(func.params()) {
            let (ty, seed) = (func.ty(param), hash(self.seed, data.len() as u64));
            let global = memory.variables().find(|&(_, size)| size >= BYTES_BEFORE + BYTES_AFTER);
            data.push(match (argument, global) {
                (Argument::Value(datum), _) => datum.clone(),
                (&Argument::Near { parameter, distance }, _) => {
                    data[parameter].as_pointer().unwrap_or(Pointer::NULL).offset(distance).into()
                }
                (Argument::Global, Some((start, _))) => start.offset(BYTES_BEFORE as i64).into(),
                (Argument::Global, None) => fresh(memory, ty, BYTES_AFTER, 1, seed)?,
                (&Argument::Fresh { size, align }, _) => fresh(memory, ty, size, align, seed)?,
            });
        }
        Ok(data)
    }
}

fn fresh(memory: &mut Memory, ty: Type, size: u64, align: u64, seed: u64) -> Result<Datum, Cause> {
    let before = BYTES_BEFORE.max(align);
    let start = memory.allocate(ty, before.saturating_add(size), align)?;
    memory.store_bytes(start, &random_bytes(seed, before + size))?;
    Ok(start.offset(before as i64).into())
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |argument: &Argument| match argument {
            Argument::Value(datum) => format!("{datum:?}"),
            Argument::Fresh { .. } => "an array".into(),
            Argument::Near { parameter, distance } => format!("argument {parameter} {distance:+}"),
            Argument::Global => "a global array, if there is one".into(),
        };
        write!(f, "({})", self.arguments.iter().map(describe).collect::<Vec<_>>().join(", "))
    }
}

/// An iterator over inputs for a function.
///
/// If the integer parameters that the function uses have at most `limit` combinations of values,
/// it gives them all. Otherwise it gives `limit` samples, rich in small and boundary values.
/// Pointers point into arrays of random bytes, which overlap now and then unless `no_alias` forbids
/// it.
///
/// ```
/// # mod chrec { pub use {chrec_ir as ir, chrec_testing as testing}; }
/// use chrec::ir::{Function, Type};
/// use chrec::testing::Inputs;
///
/// let mut func = Function::new("identity");
/// let (x, entry) = (func.add_param(Type::Int(4)), func.entry());
/// func.at_end(entry).ret(&[x]);
/// assert_eq!(Inputs::new(&func, 100).count(), 16);
/// ```
#[derive(Clone, Debug)]
pub struct Inputs<'f> {
    func: &'f Function,
    numbers: std::ops::Range<u64>,
    exhaustive: bool,
}

impl<'f> Inputs<'f> {
    /// Well-defined inputs for the function.
    pub fn new(func: &'f Function, limit: usize) -> Self {
        let used = func.params().iter().filter(|&&param| func.is_used(param));
        let mut bits = 0u32;
        let mut others = false;
        for &param in used {
            match func.ty(param) {
                Type::Int(width) => bits = bits.saturating_add(width),
                _ => others = true,
            }
        }
        let all = 1u64.checked_shl(bits).filter(|&all| all <= limit as u64);
        // Memory varies too, so a few values are not enough for a function that has some.
        let count =
            all.map_or(limit as u64, |all| all.max(u64::from(others) * 32.min(limit as u64)));
        Self { func, numbers: 0..count, exhaustive: all.is_some() }
    }

    /// Whether every combination of integer arguments is given.
    pub fn is_exhaustive(&self) -> bool {
        self.exhaustive
    }

    /// Inputs in which one integer argument is poison or undef, where the function allows that.
    pub fn undefined(func: &'f Function) -> impl Iterator<Item = Input> + 'f {
        let may_be_undefined = move |param: Value| {
            func.dialect().has_poison
                && func.ty(param).is_int()
                && func.is_used(param)
                && !func.promises(param).is_some_and(|promises| promises.well_defined)
        };
        let positions =
            (0..func.params().len()).filter(move |&n| may_be_undefined(func.params()[n]));
        positions.flat_map(move |position| {
            let samples = Self { func, numbers: 0..16, exhaustive: false };
            samples.zip([Datum::Poison, Datum::Undef].into_iter().cycle()).map(
                move |(mut input, bad)| {
                    input.arguments[position] = Argument::Value(bad);
                    input
                },
            )
        })
    }

    fn pointer(&self, position: usize, seed: u64) -> Argument {
        let params = self.func.params();
        let promises = |param| self.func.promises(param).cloned().unwrap_or_default();
        let own = promises(params[position]);
        let shared = |&param: &Value| {
            self.func.ty(param) == self.func.ty(params[position]) && !promises(param).no_alias
        };
        let is_plain = !own.no_alias && own.align <= 1 && own.dereferenceable <= BYTES_AFTER / 2;
        match (seed % 8, params[..position].iter().position(shared)) {
            (0..4, Some(parameter)) if is_plain => Argument::Near {
                parameter,
                distance: [0, 0, 1, -1, 2, 4, -4, 8][seed as usize / 8 % 8],
            },
            (7, _) if is_plain => Argument::Global,
            _ => Argument::Fresh { size: BYTES_AFTER.max(own.dereferenceable), align: own.align },
        }
    }
}

fn sample(bits: u32, seed: u64) -> Int {
    let (kind, random) = (seed % 8, hash(seed, 0));
    let near = |center: i128| center.wrapping_add(i128::from(random % 5) - 2);
    let value = match kind {
        0..4 => (random % 14).into(),
        4 => near(0),
        5 => near(1 << (bits - 1).min(127)),
        _ => i128::from(random) << 64 | i128::from(hash(seed, 1)),
    };
    Int::signed(bits, value)
}

impl Iterator for Inputs<'_> {
    type Item = Input;

    fn next(&mut self) -> Option<Input> {
        let number = self.numbers.next()?;
        let mut digits = u128::from(number);
        let argument = |(position, &param): (usize, &Value)| {
            let seed = hash(number, position as u64);
            Argument::Value(match self.func.ty(param) {
                Type::Int(bits) if self.exhaustive && self.func.is_used(param) => {
                    let value = Int::new(bits, digits);
                    digits >>= bits;
                    value.into()
                }
                Type::Int(bits) => sample(bits, seed).into(),
                Type::Ptr { .. } => return self.pointer(position, seed),
                _ => Datum::Opaque(seed.into()),
            })
        };
        let arguments = self.func.params().iter().enumerate().map(argument).collect();
        Some(Input { arguments, seed: number })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.numbers.size_hint()
    }
}
