//! Values: parameters, results and symbols, and what defines each.

use cranelift_entity::packed_option::PackedOption;

use super::Function;
use super::constants::Constant;
use super::names::Span;
use super::operands::NO_SLOT;
use crate::{Block, Inst, Int, Opcode, Promises, Symbol, SymbolData, Type, Value, ValueDef};

#[derive(Clone, Debug)]
pub(super) struct ValueData {
    pub(super) first_use: u32,
    pub(super) replacement: PackedOption<Value>,
    pub(super) name: Span,
    ty: Type,
    pub(super) source: Source,
    /// A position in `promises`, or past its end.
    promises: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Param(u32),
    Result(Inst, u16),
    /// A position in `Constants::list`.
    Constant(u32),
    Placeholder,
}

const NO_PROMISES: u32 = u32::MAX;

impl Function {
    /// One more than the largest value id: the size of a table with a row for each value.
    #[inline]
    pub fn value_capacity(&self) -> usize {
        self.values.rows().len()
    }

    /// The parameters, constants and results that the function has, in the order of their ids.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        (0..self.value_capacity() as u32)
            .map(|number| self.id(number))
            .filter(|&value| self.has_value(value))
    }

    /// The value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// How the value is defined.
    #[inline]
    pub fn def(&self, value: Value) -> ValueDef<'_> {
        match self.values[value].source {
            Source::Param(position) => ValueDef::Param(position as usize),
            Source::Result(inst, position) => ValueDef::Result(inst, position.into()),
            Source::Placeholder => ValueDef::Poison,
            Source::Constant(position) => match &self.constants.list[position as usize] {
                Constant::Int(int) => ValueDef::Const(int),
                &Constant::Symbol(symbol, offset) => ValueDef::Symbol(symbol, offset),
                Constant::Undef => ValueDef::Undef,
                Constant::Poison => ValueDef::Poison,
            },
        }
    }

    /// The instruction whose result the value is.
    #[inline]
    pub fn def_inst(&self, value: Value) -> Option<Inst> {
        match self.values[value].source {
            Source::Result(inst, _) => Some(inst),
            _ => None,
        }
    }

    /// The block that defines the value; `None` for parameters and constants.
    #[inline]
    pub fn def_block(&self, value: Value) -> Option<Block> {
        self.def_inst(value).map(|inst| self.block_of(inst))
    }

    /// The opcode and operands of the instruction whose result the value is, to match on.
    #[inline]
    pub fn operation(&self, value: Value) -> Option<(Opcode, &[Value])> {
        self.def_inst(value).map(|inst| (self.opcode(inst), self.operands(inst)))
    }

    /// The integer, or null pointer, that the value is.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<&Int> {
        match self.def(value) {
            ValueDef::Const(int) => Some(int),
            _ => None,
        }
    }

    /// Whether the value is part of the function still.
    #[inline]
    pub fn has_value(&self, value: Value) -> bool {
        self.values.get(value).is_some()
            && self.def_inst(value).is_none_or(|inst| self.has_inst(inst))
    }

    /// The value that took all the uses of this one, if any did. It may have been removed or
    /// replaced in turn.
    pub fn replacement(&self, value: Value) -> Option<Value> {
        self.values[value].replacement.expand()
    }

    /// The parameters.
    #[inline]
    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// Appends a parameter.
    pub fn add_param(&mut self, ty: Type) -> Value {
        let value = self.add_value(ty, Source::Param(self.params.len() as u32));
        self.params.push(value);
        value
    }

    /// A fresh value that stands for one which is not defined yet. It is poison until its uses are
    /// [replaced](Self::replace_all_uses).
    pub fn placeholder(&mut self, ty: Type) -> Value {
        self.add_value(ty, Source::Placeholder)
    }

    /// Declares a symbol. Each object must be declared once only.
    pub fn add_symbol(&mut self, data: SymbolData) -> Symbol {
        self.symbols.push(data)
    }

    /// What a symbol stands for.
    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> &SymbolData {
        &self.symbols[symbol]
    }

    /// What the host promises about the value.
    #[inline]
    pub fn promises(&self, value: Value) -> Option<&Promises> {
        self.promises.get(self.values[value].promises as usize)
    }

    /// Replaces what the host promises about a parameter or a result.
    pub fn set_promises(&mut self, value: Value, promises: Promises) {
        self.values[value].promises = self.promises.len() as u32;
        self.promises.push(promises);
    }

    pub(super) fn clear_promises(&mut self, value: Value) {
        self.values[value].promises = NO_PROMISES;
    }

    pub(super) fn copy_annotations(&mut self, from: Value, to: Value) {
        self.values[to].promises = self.values[from].promises;
        self.values[to].name = self.values[from].name;
    }

    #[inline(always)]
    pub(super) fn add_results(&mut self, inst: Inst, types: &[Type]) {
        for (position, &ty) in types.iter().enumerate() {
            self.add_value(ty, Source::Result(inst, position as u16));
        }
    }

    #[inline]
    pub(super) fn add_value(&mut self, ty: Type, source: Source) -> Value {
        self.values.push(ValueData {
            first_use: NO_SLOT,
            replacement: None.into(),
            name: Span::default(),
            ty,
            source,
            promises: NO_PROMISES,
        })
    }
}
