//! The names of a function's values and blocks, which may be used before they are defined.

use std::ops::Range;

use chrec_ir::{Block, Origin, Value};
use rustc_hash::FxHashMap;

use super::Reader;
use crate::error::{Error, Result, quote};
use crate::lexer::{Lexer, Token, decimal};
use crate::module::constants::WRONG_TYPE;
use crate::names::{self, Key};
use crate::source::Label;
use crate::span::Span;
use crate::types::Ty;

impl<'m> Label<'m> {
    #[inline]
    pub(crate) fn of(spelled: &'m [u8]) -> Self {
        if !spelled.first().is_some_and(u8::is_ascii_digit) {
            return Self::Spelled(spelled);
        }
        let number = decimal(spelled).filter(|&number| number <= u32::MAX.into());
        number.map_or(Self::Spelled(spelled), Self::Number)
    }
}

/// Passes the token if it is a `%name`, and returns that and its span.
#[inline(always)]
pub(super) fn eat_local<'m>(lexer: &mut Lexer<'m>) -> Option<(Label<'m>, Range<usize>)> {
    let start = lexer.previous_end + 1;
    if let Some((number, end)) = lexer.usual_number(b" %") {
        lexer.previous_end = end;
        return Some((Label::Number(number.into()), start..end));
    }
    if lexer.first_byte() != b'%' {
        return None;
    }
    let span = any_local(lexer)?;
    lexer.previous_end = span.end;
    Some((Label::of(&lexer.text[span.start + 1..span.end]), span))
}

#[inline(never)]
fn any_local(lexer: &Lexer<'_>) -> Option<Range<usize>> {
    lexer.usual_name(b'%').or_else(|| (lexer.token() == Token::Local).then(|| lexer.span()))
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(u8)]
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

    #[inline(always)]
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
                    self.named.reserve(self.capacity / 2);
                }
                self.named.entry(names::key(name)).or_default()
            }
        }
    }

    /// What a name stands for so far.
    #[inline(always)]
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
    /// The value with this name, which must have type `ty`.
    #[inline(always)]
    pub(super) fn local_value(
        &mut self,
        label: Label<'m>,
        span: Range<usize>,
        ty: Ty,
    ) -> Result<Value> {
        match self.locals.get(label) {
            Local::Value(value, actual) if actual == ty => Ok(value),
            other => self.undefined_value(label, span, other, ty),
        }
    }

    #[inline(never)]
    fn undefined_value(
        &mut self,
        label: Label<'m>,
        span: Range<usize>,
        known: Local,
        ty: Ty,
    ) -> Result<Value> {
        if !matches!(known, Local::Unused) {
            return Err(self.misused(span, known, ty));
        }
        let placeholder = self.func.placeholder(self.parser.types.modelled(ty));
        self.locals.await_as(label, span.into(), Local::Value(placeholder, ty));
        Ok(placeholder)
    }

    /// The type of the value under the cursor, if it has been seen before.
    pub(super) fn known_type(&mut self) -> Option<Ty> {
        match self.locals.get(Label::of(self.parser.lexer.name())) {
            Local::Value(_, ty) => Some(ty),
            _ => None,
        }
    }

    /// Reads the name of a block, and returns that block and where its name starts.
    #[inline(always)]
    pub(super) fn local_block(&mut self) -> Result<(Block, usize)> {
        let Some((label, span)) = eat_local(&mut self.parser.lexer) else {
            return Err(self.parser.lexer.expected("a label, such as `%exit`"));
        };
        let start = span.start;
        let block = match self.locals.get(label) {
            Local::Block(block) => block,
            Local::Unused => {
                let block = self.func.add_block();
                self.locals.await_as(label, span.into(), Local::Block(block));
                block
            }
            other => return Err(self.misused(span, other, Ty::LABEL)),
        };
        Ok((block, start))
    }

    /// Binds a name, or the next number, to a value. A new value also takes the name as its own.
    #[inline(always)]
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
        match label {
            _ if !is_new => {}
            Label::Number(number) => self.func.set_value_number(value, number),
            Label::Spelled(name) => self.func.set_value_name(value, &names::display(name)),
        }
        Ok(())
    }

    /// Starts a block, and reads its label if it has one.
    pub(super) fn define_block(&mut self, is_entry: bool) -> Result<()> {
        let lexer = &mut self.parser.lexer;
        let (span, has_label) = (lexer.span(), lexer.token() == Token::Label);
        let name = span.start..span.end - usize::from(has_label);
        let label = self.locals.number(has_label.then(|| Label::of(&lexer.text[name.clone()])));
        let block = match self.locals.get(label) {
            _ if is_entry => self.block,
            Local::Block(block) => block,
            _ => self.func.add_block(),
        };
        if has_label {
            lexer.advance();
            lexer.skip_usual_comment(span.len());
        }
        self.bind(label, name, Local::Block(block))?;
        self.func.move_block_after(block, self.block);
        self.func.set_block_origin(block, Some(Origin::from_u32(block.as_u32())));
        match label {
            Label::Number(number) => self.func.set_block_number(block, number),
            Label::Spelled(name) => self.func.set_block_name(block, &names::display(name)),
        }
        while self.tables.labels.len() <= block.as_u32() as usize {
            self.tables.labels.push(label);
        }
        self.tables.labels[block.as_u32() as usize] = label;
        self.block = block;
        Ok(())
    }

    #[inline(always)]
    fn bind(&mut self, label: Label<'m>, span: Range<usize>, definition: Local) -> Result<()> {
        match std::mem::replace(self.locals.slot(label), definition) {
            Local::Unused => Ok(()),
            Local::Awaited(position) => self.arrive(position, definition),
            _ => Err(self.redefined(span)),
        }
    }

    /// Gives a name that was awaited its definition.
    fn arrive(&mut self, position: u32, definition: Local) -> Result<()> {
        let awaited = &mut self.locals.awaited[position as usize];
        awaited.definition = definition;
        let (first_use, wanted) = (awaited.first_use.range(), type_of(awaited.stand_in));
        if wanted == type_of(definition) {
            Ok(())
        } else {
            Err(self.misused(first_use, definition, wanted))
        }
    }

    /// An empty span stands for the token after it, with which a value without a name starts.
    #[cold]
    fn redefined(&self, span: Range<usize>) -> Error {
        let text = self.parser.lexer.text;
        let span = if span.is_empty() { Lexer::new(text, span.start).span() } else { span };
        let cause = format!("{} is defined twice", quote(&text[span.clone()]));
        Error::new(span, cause, "rename one of the two")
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
                    let name = Lexer::new(self.parser.lexer.text, awaited.first_use.start as usize);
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
