//! Gives symbols their addresses, and functions their constants.

use rustc_hash::FxHashMap;

use super::datum::low_bits;
use super::memory::{ObjectId, Region};
use super::{Builtin, Cause, Data, Datum, Definition, Environment, Memory, Pointer, Relocation};
use crate::{Function, SymbolData, Type, Value, ValueDef};

/// What runs when an address is called.
#[derive(Clone, Debug)]
pub(super) enum Callee<'f> {
    Function(&'f Function),
    Builtin(Builtin),
    /// The environment may know the symbol of this name.
    External(String),
}

#[derive(Debug, Default)]
pub(super) struct Linker<'f> {
    symbols: FxHashMap<String, Datum>,
    callees: FxHashMap<ObjectId, Callee<'f>>,
    /// A fresh frame for each function that has run, by the function's address.
    frames: FxHashMap<usize, Vec<Option<Datum>>>,
    /// Relocations wait here, since globals may point to each other in chains and cycles.
    pending: Vec<(Pointer, Relocation)>,
}

impl<'f> Linker<'f> {
    /// A frame in which the function's constants and symbols are set.
    pub(super) fn constants(
        &mut self,
        func: &'f Function,
        environment: &mut impl Environment<'f>,
        memory: &mut Memory,
    ) -> Result<&[Option<Datum>], Cause> {
        let key = std::ptr::from_ref(func).addr();
        if !self.frames.contains_key(&key) {
            let values = (0..func.value_capacity() as u32).map(|number| func.id(number));
            let frame = values.map(|value| self.constant(func, value, environment, memory));
            let frame = frame.collect::<Result<_, _>>()?;
            while let Some((global, Relocation { offset, ty, symbol, addend })) = self.pending.pop()
            {
                let address = self.symbol(&symbol, ty, addend, environment, memory)?;
                memory.initialize(ty, global.offset(offset as i64), &address)?;
            }
            self.frames.insert(key, frame);
        }
        Ok(&self.frames[&key])
    }

    pub(super) fn callee(&self, pointer: Pointer) -> Option<&Callee<'f>> {
        self.callees.get(&pointer.object?)
    }

    fn constant(
        &mut self,
        func: &Function,
        value: Value,
        environment: &mut impl Environment<'f>,
        memory: &mut Memory,
    ) -> Result<Option<Datum>, Cause> {
        let ty = func.ty(value);
        if matches!(ty, Type::Ptr { bits: 65.., .. }) {
            return Err(Cause::Unsupported("pointers of more than 64 bits".into()));
        }
        Ok(match func.def(value) {
            ValueDef::Param(_) | ValueDef::Result(..) => None,
            ValueDef::Const(_) if ty.is_ptr() => Some(Pointer::NULL.into()),
            ValueDef::Const(int) => Some(int.clone().into()),
            ValueDef::Undef => Some(Datum::Undef),
            ValueDef::Poison => Some(Datum::Poison),
            // A symbol that nobody knows stops only a run that uses it.
            ValueDef::Symbol(symbol, offset) => {
                match self.symbol(func.symbol(symbol), ty, offset, environment, memory) {
                    Err(Cause::Unsupported(_)) => None,
                    datum => Some(datum?),
                }
            }
        })
    }

    fn symbol(
        &mut self,
        symbol: &SymbolData,
        ty: Type,
        offset: i64,
        environment: &mut impl Environment<'f>,
        memory: &mut Memory,
    ) -> Result<Datum, Cause> {
        let unknown = || Cause::Unsupported(format!("the symbol {}", symbol.name));
        if !self.symbols.contains_key(&symbol.name) {
            let builtin = symbol.routine.map(|routine| Definition::Builtin(routine.into()));
            let definition = builtin.or_else(|| environment.resolve(symbol));
            if definition.is_none() && symbol.object.is_none() && !ty.is_ptr() {
                return Err(unknown());
            }
            let datum = self.define(symbol, ty, definition, memory)?;
            self.symbols.insert(symbol.name.clone(), datum);
        }
        match (&self.symbols[&symbol.name], ty) {
            (Datum::Ptr(start), Type::Ptr { bits, .. }) => {
                let address = start.offset(offset).address & low_bits(bits.into());
                Ok(Pointer { address, ..*start }.into())
            }
            (Datum::Ptr(start), Type::Int(_)) => Ok(start.offset(offset).to_datum(ty)),
            (datum, _) if datum.fits(ty) => Ok(datum.clone()),
            _ => Err(unknown()),
        }
    }

    fn define(
        &mut self,
        symbol: &SymbolData,
        ty: Type,
        definition: Option<Definition<'f>>,
        memory: &mut Memory,
    ) -> Result<Datum, Cause> {
        let object = symbol.object.clone().unwrap_or_default();
        let (callee, size) = match (definition, &object.contents) {
            (Some(Definition::Value(datum)), _) => return Ok(datum),
            (Some(Definition::Data(data)), _) => return self.define_data(ty, data, memory),
            (Some(Definition::Function(func)), _) => (Callee::Function(func), 0),
            (Some(Definition::Builtin(builtin)), _) => (Callee::Builtin(builtin), 0),
            (None, Some(bytes)) => {
                let (size, align, bytes) = (object.size, object.align, bytes.to_vec());
                let data = Data { size, align, constant: true, bytes, relocations: Vec::new() };
                return self.define_data(ty, data, memory);
            }
            (None, None) => (Callee::External(symbol.name.clone()), object.size),
        };
        let pointer = memory.place(Region::Globals, ty, size, object.align)?;
        self.callees.extend(pointer.object.map(|object| (object, callee)));
        Ok(pointer.into())
    }

    fn define_data(&mut self, ty: Type, data: Data, memory: &mut Memory) -> Result<Datum, Cause> {
        let pointer = memory.add_global(ty, &data)?;
        self.pending.extend(data.relocations.into_iter().map(|relocation| (pointer, relocation)));
        Ok(pointer.into())
    }
}
