//! Constants, which are interned, so that equal ones are the same value.

use rustc_hash::FxHashMap;

use super::Function;
use super::values::Source;
use crate::{Int, Symbol, Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Constant {
    Int(Int),
    Symbol(Symbol, i64),
    Undef,
    Poison,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Constants {
    pub(super) list: Vec<Constant>,
    /// Nearly all have a [`short_key`], which is much quicker to hash and compare.
    short: FxHashMap<(u64, u64), Value>,
    long: FxHashMap<(Type, Constant), Value>,
}

impl Constants {
    pub(super) fn reserve(&mut self, constants: usize) {
        self.list.reserve(constants);
        self.short.reserve(constants);
    }

    #[inline(always)]
    fn find(&self, ty: Type, constant: &Constant) -> Option<Value> {
        match short_key(ty, constant) {
            Some(key) => self.short.get(&key).copied(),
            None => self.find_long(ty, constant.clone()),
        }
    }

    fn find_long(&self, ty: Type, constant: Constant) -> Option<Value> {
        self.long.get(&(ty, constant)).copied()
    }
}

/// The type and the kind of a constant in one word and its value in another, if that fits.
#[inline(always)]
fn short_key(ty: Type, constant: &Constant) -> Option<(u64, u64)> {
    let ty = match ty {
        Type::Int(bits) => u64::from(bits),
        Type::Ptr { bits, space } => 1 << 48 | u64::from(bits) << 32 | u64::from(space),
        Type::Opaque(id) => 2 << 48 | u64::from(id),
    };
    let (kind, value) = match constant {
        Constant::Int(int) => (0, u64::try_from(int.to_u128()?).ok()?),
        Constant::Symbol(symbol, 0) => (1, symbol.as_u32().into()),
        Constant::Symbol(..) => return None,
        Constant::Undef => (2, 0),
        Constant::Poison => (3, 0),
    };
    Some((kind << 56 | ty, value))
}

impl Function {
    /// The integer constant `int`.
    pub fn constant(&mut self, int: Int) -> Value {
        self.intern(Type::Int(int.bits()), Constant::Int(int))
    }

    /// The integer constant `int`, if the function has it already.
    #[doc(hidden)]
    pub fn find_constant(&self, int: &Int) -> Option<Value> {
        self.constants.find(Type::Int(int.bits()), &Constant::Int(int.clone()))
    }

    /// The constant of integer type `ty` with this value, modulo the type's size.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        let Type::Int(bits) = ty else { panic!("{ty} is no integer type") };
        self.intern(ty, Constant::Int(Int::signed(bits, value)))
    }

    /// The pointer of type `ty` whose address is zero.
    pub fn null(&mut self, ty: Type) -> Value {
        let Type::Ptr { bits, .. } = ty else { panic!("{ty} is no pointer type") };
        self.intern(ty, Constant::Int(Int::new(bits.into(), 0)))
    }

    /// The undef value of a type.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(ty, Constant::Undef)
    }

    /// The poison value of a type.
    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern(ty, Constant::Poison)
    }

    /// The value of a symbol, plus `offset` bytes if it is a pointer.
    pub fn symbol_value(&mut self, ty: Type, symbol: Symbol, offset: i64) -> Value {
        self.intern(ty, Constant::Symbol(symbol, offset))
    }

    #[inline(always)]
    fn intern(&mut self, ty: Type, constant: Constant) -> Value {
        match self.constants.find(ty, &constant) {
            Some(value) => value,
            None => self.add_constant(ty, constant),
        }
    }

    fn add_constant(&mut self, ty: Type, constant: Constant) -> Value {
        let value = self.add_value(ty, Source::Constant(self.constants.list.len() as u32));
        match short_key(ty, &constant) {
            Some(key) => self.constants.short.insert(key, value),
            None => self.constants.long.insert((ty, constant.clone()), value),
        };
        self.constants.list.push(constant);
        value
    }
}
