//! The names of a function's values and blocks, which may be used before they are defined.

use std::ops::Range;

use chrec_ir::{Block, Origin, Value};
use rustc_hash::FxHashMap;

use super::Reader;
use crate::error::{Error, Result, quote};
use crate::lexer::{Token, decimal};
use crate::module::constants::WRONG_TYPE;
use crate::names::{self, Key};
use crate::source::Label;
use crate::span::Span;
use crate::types::Ty;

impl<'m> Label<'m> {
    #[inline]
    pub(crate) fn of(spelled: &'m [u8]) -> Self {
        let number = decimal(spelled).filter(|&number| number <= u32::MAX.into());
        number.map_or(Self::Spelled(spelled), Self::Number)
    }
}

#[derive(Clone, Copy, Debug, Default)]
enum Local {
    #[default]
    Unused,
    Value(Value, Ty),
    Block(Block),
    /// A position in [`Locals::awaited`].
    Awaited(u32),
}

/// A name that was used before its definition.
struct Awaited {
    first_use: Span,
    /// A placeholder, or the block itself.
    stand_in: Local,
    definition: Local,
}

pub(super) struct Locals<'m> {
    /// The numbers that are small enough for a table.
    numbered: Vec<Local>,
    dense_numbers: u64,
    sparse: FxHashMap<u64, Local>,
    named: FxHashMap<Key<'m>, Local>,
    capacity: usize,
    awaited: Vec<Awaited>,
    next_number: u64,
}

impl<'m> Locals<'m> {
    pub(super) fn new(capacity: usize) -> Self {
        let (numbered, sparse, named) = Default::default();
        let awaited = Vec::with_capacity(capacity / 4);
        let dense_numbers = 4 * capacity as u64 + 64;
        Self { numbered, dense_numbers, sparse, named, capacity, awaited, next_number: 0 }
    }

    pub(super) fn next_number(&self) -> u64 {
        self.next_number
    }

    #[inline]
    fn slot(&mut self, label: Label<'m>) -> &mut Local {
        match label {
            Label::Number(number) if number < self.numbered.len() as u64 => {
                &mut self.numbered[number as usize]
            }
            _ => self.uncommon_slot(label),
        }
    }

    #[inline(never)]
    fn uncommon_slot(&mut self, label: Label<'m>) -> &mut Local {
        match label {
            Label::Number(number) if number < self.dense_numbers => {
                let length = self.capacity.max(2 * number as usize + 1);
                self.numbered.resize(length.min(self.dense_numbers as usize), Local::Unused);
                &mut self.numbered[number as usize]
            }
            Label::Number(number) => self.sparse.entry(number).or_default(),
            Label::Spelled(name) => {
                if self.named.is_empty() {
                    self.named.reserve(self.capacity);
                }
                self.named.entry(names::key(name)).or_default()
            }
        }
    }

    /// What a name stands for so far.
    #[inline]
    fn get(&mut self, label: Label<'m>) -> Local {
        match *self.slot(label) {
            Local::Awaited(position) => self.awaited[position as usize].stand_in,
            local => local,
        }
    }

    fn await_as(&mut self, label: Label<'m>, first_use: Span, stand_in: Local) {
        *self.slot(label) = Local::Awaited(self.awaited.len() as u32);
        self.awaited.push(Awaited { first_use, stand_in, definition: Local::Unused });
    }

    /// Gives what has no name the next number.
    #[inline]
    fn number(&mut self, label: Option<Label<'m>>) -> Label<'m> {
        let label = label.unwrap_or(Label::Number(self.next_number));
        if let Label::Number(number) = label {
            self.next_number = number + 1;
        }
        label
    }
}

impl<'m> Reader<'m> {
    /// Reads the name of a value that must have type `ty`.
    #[inline]
    pub(super) fn local_value(&mut self, ty: Ty) -> Result<Value> {
        let (label, span) = (Label::of(self.parser.lexer.name()), self.parser.lexer.span());
        let value = match self.locals.get(label) {
            Local::Value(value, actual) if actual == ty => value,
            Local::Unused => {
                let placeholder = self.func.placeholder(self.parser.types.modelled(ty));
                self.locals.await_as(label, span.into(), Local::Value(placeholder, ty));
                placeholder
            }
            other => return Err(self.misused(span, other, ty)),
        };
        self.parser.lexer.advance();
        Ok(value)
    }

    /// The type of the value under the cursor, if it has been seen before.
    pub(super) fn known_type(&mut self) -> Option<Ty> {
        match self.locals.get(Label::of(self.parser.lexer.name())) {
            Local::Value(_, ty) => Some(ty),
            _ => None,
        }
    }

    /// Reads the name of a block.
    pub(super) fn local_block(&mut self) -> Result<Block> {
        if self.parser.lexer.token != Token::Local {
            return Err(self.parser.lexer.expected("a label, such as `%exit`"));
        }
        let (label, span) = (Label::of(self.parser.lexer.name()), self.parser.lexer.span());
        let block = match self.locals.get(label) {
            Local::Block(block) => block,
            Local::Unused => {
                let block = self.func.add_block();
                self.locals.await_as(label, span.into(), Local::Block(block));
                block
            }
            other => return Err(self.misused(span, other, Ty::LABEL)),
        };
        self.parser.lexer.advance();
        Ok(block)
    }

    /// Binds a name, or the next number, to a value. A new value also takes the name as its own.
    #[inline]
    pub(super) fn define_value(
        &mut self,
        label: Option<Label<'m>>,
        span: Range<usize>,
        value: Value,
        ty: Ty,
        is_new: bool,
    ) -> Result<()> {
        let label = self.locals.number(label);
        self.bind(label, span, Local::Value(value, ty))?;
        if is_new {
            with_text(label, |name| self.func.set_value_name(value, name));
        }
        Ok(())
    }

    /// Starts a block, and reads its label if it has one.
    pub(super) fn define_block(&mut self, is_entry: bool) -> Result<()> {
        let lexer = &mut self.parser.lexer;
        let (span, has_label) = (lexer.span(), lexer.token == Token::Label);
        let label = self.locals.number(has_label.then(|| Label::of(lexer.name())));
        let block = match self.locals.get(label) {
            _ if is_entry => self.block,
            Local::Block(block) => block,
            _ => self.func.add_block(),
        };
        let name = span.start..span.end - usize::from(has_label);
        if has_label {
            lexer.advance();
        }
        self.bind(label, name, Local::Block(block))?;
        self.func.move_block_after(block, self.block);
        self.func.set_block_origin(block, Some(Origin::from_u32(block.as_u32())));
        with_text(label, |name| self.func.set_block_name(block, name));
        self.tables.labels.resize(self.func.block_capacity(), Label::Number(0));
        self.tables.labels[block.as_u32() as usize] = label;
        self.block = block;
        Ok(())
    }

    #[inline]
    fn bind(&mut self, label: Label<'m>, span: Range<usize>, definition: Local) -> Result<()> {
        let position = match std::mem::replace(self.locals.slot(label), definition) {
            Local::Unused => return Ok(()),
            Local::Awaited(position) => position,
            _ => {
                let cause =
                    format!("{} is defined twice", quote(&self.parser.lexer.text[span.clone()]));
                return Err(Error::new(span, cause, "rename one of the two"));
            }
        };
        let awaited = &mut self.locals.awaited[position as usize];
        awaited.definition = definition;
        let (first_use, wanted) = (awaited.first_use.range(), type_of(awaited.stand_in));
        if wanted == type_of(definition) {
            Ok(())
        } else {
            Err(self.misused(first_use, definition, wanted))
        }
    }

    #[cold]
    fn misused(&self, span: Range<usize>, actual: Local, wanted: Ty) -> Error {
        let (name, types) = (quote(&self.parser.lexer.text[span.clone()]), &self.parser.types);
        let (actual, wanted) = (types.show(type_of(actual)), types.show(wanted));
        Error::new(span, format!("{name} has type {actual}, but is used as {wanted}"), WRONG_TYPE)
    }

    /// Replaces each placeholder by the value that it stood for.
    pub(super) fn resolve_names(&mut self) -> Result<()> {
        self.tables.spelled_names = self.locals.named.len();
        for awaited in &self.locals.awaited {
            match (awaited.stand_in, awaited.definition) {
                (Local::Value(placeholder, _), Local::Value(mut value, _)) => {
                    // A cast that changes nothing is its operand, which may be a placeholder too.
                    while let Some(next) = self.func.replacement(value) {
                        value = next;
                    }
                    if value == placeholder {
                        value = self.func.poison(self.func.ty(value));
                    }
                    self.func.replace_all_uses(placeholder, value);
                }
                (stand_in, Local::Unused) => {
                    let name = crate::lexer::Lexer::new(
                        self.parser.lexer.text,
                        awaited.first_use.start as usize,
                    );
                    return Err(name.undefined(if type_of(stand_in) == Ty::LABEL {
                        "label"
                    } else {
                        "value"
                    }));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn type_of(local: Local) -> Ty {
    if let Local::Value(_, ty) = local { ty } else { Ty::LABEL }
}

#[inline]
fn with_text(label: Label<'_>, take: impl FnOnce(&str)) {
    match label {
        Label::Number(number) => take(itoa::Buffer::new().format(number)),
        Label::Spelled(name) => take(&names::display(name)),
    }
}
