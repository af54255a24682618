//! Gives each value and block a name that is valid and unique.
//!
//! What came from the text keeps its name. Numbers are handed out afresh, since LLVM wants them in
//! the order of the text.

use std::borrow::Cow;

use chrec_ir::{Block, Function, Inst, Opcode, Origin, Value};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::limits;
use crate::names::{self, Key};
use crate::source::{Form, Tables};
use crate::span::Span;
use crate::text::{Short, Text};

/// A name as it is written, without its sigil.
pub(super) type Name<'n> = Short<'n, NAME_CHUNK>;

/// Nearly all names are shorter.
const NAME_CHUNK: usize = 16;

#[derive(Default)]
pub(super) struct Names<'w> {
    /// All names as they are written, without sigil.
    spelled: Vec<u8>,
    values: Vec<Span>,
    blocks: Vec<Span>,
    /// The name that each instruction's line defines.
    lines: Vec<Span>,
    used: FxHashSet<Key<'w>>,
    next_number: Counter,
    next_suffix: u64,
}

impl<'w> Names<'w> {
    pub(super) fn assign(tables: &Tables<'w>, func: &'w Function) -> Self {
        let mut names = Self {
            spelled: Vec::with_capacity(8 * func.value_capacity()),
            used: FxHashSet::with_capacity_and_hasher(tables.spelled_names, FxBuildHasher),
            values: vec![Span::default(); func.value_capacity()],
            blocks: vec![Span::default(); func.block_capacity()],
            lines: vec![Span::default(); func.inst_capacity()],
            next_number: Counter::new(tables.first_number),
            ..Self::default()
        };
        for (&param, &(_, spelled)) in func.params().iter().zip(&tables.params) {
            let spelled = spelled.or(func.value_name(param).map(str::as_bytes)).unwrap_or_default();
            names.used.insert(names::key(spelled));
            names.values[param.as_u32() as usize] = names.add(|out| out.put(spelled));
        }
        if tables.spelled_names > 0 {
            names.keep_originals(func);
        }
        for block in func.blocks() {
            let index = block.as_u32() as usize;
            names.blocks[index] = names.complete(names.blocks[index], func.block_word(block));
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                names.name_results(tables, func, inst);
            }
        }
        names.spelled.extend([0; NAME_CHUNK]);
        names
    }

    /// Lets originals claim their names before their copies do.
    fn keep_originals(&mut self, func: &'w Function) {
        for block in func.blocks() {
            if func.block_origin(block) == Some(Origin::from_u32(block.as_u32())) {
                self.blocks[block.as_u32() as usize] = self.claim(func.block_word(block));
            }
            for inst in func.insts(block) {
                for value in func.results(inst) {
                    if let Some(name) = func.value_word(value)
                        && func.origin(inst) == Some(Origin::from_u32(inst.as_u32()))
                    {
                        self.values[value.as_u32() as usize] = self.claim(Some(name));
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn name_results(&mut self, tables: &Tables<'_>, func: &'w Function, inst: Inst) {
        let is_overflow = matches!(func.opcode(inst), Opcode::Overflow(_));
        let form = tables.record(func, inst).map_or(Form::Plain, |record| record.form);
        for value in func.results(inst) {
            let index = value.as_u32() as usize;
            self.values[index] = match form {
                _ if is_overflow && !func.is_used(value) => Span::default(),
                Form::Pair if whole_pair(func, inst).is_some() => Span::default(),
                // Its line comes later, so a number might be out of order.
                Form::Outputs => {
                    let name = self.unique("outputs");
                    self.lines[func.terminator(func.block_of(inst)).as_u32() as usize] = name;
                    name
                }
                _ => self.complete(self.values[index], func.value_word(value)),
            };
            self.lines[inst.as_u32() as usize] = self.values[index];
        }
        if is_overflow {
            self.lines[inst.as_u32() as usize] = self.unique("checked");
        }
    }

    fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.spelled.len();
        write(&mut self.spelled);
        (start..self.spelled.len()).into()
    }

    /// The name itself, if it is valid and free, and otherwise nothing.
    fn claim(&mut self, name: Option<&'w str>) -> Span {
        match name.filter(|name| is_usable(name)).map(str::as_bytes) {
            Some(name) if self.used.insert(name.into()) => {
                self.add(|out| names::write_name(out, name))
            }
            _ => Span::default(),
        }
    }

    /// `known` if there is one, or else the name, the name with a suffix, or the next number.
    #[inline(always)]
    fn complete(&mut self, known: Span, name: Option<&'w str>) -> Span {
        if !known.is_empty() {
            return known;
        }
        if let Some(name) = name.filter(|name| is_usable(name)) {
            let claimed = self.claim(Some(name));
            return if claimed.is_empty() { self.unique(name) } else { claimed };
        }
        let start = self.spelled.len();
        self.next_number.put_and_advance(&mut self.spelled);
        (start..self.spelled.len()).into()
    }

    fn unique(&mut self, stem: &str) -> Span {
        loop {
            self.next_suffix += 1;
            let mut name = Vec::with_capacity(stem.len() + 8);
            name.put((stem, ".", self.next_suffix));
            if !self.used.contains(&name[..]) {
                let span = self.add(|out| names::write_name(out, &name));
                self.used.insert(Cow::Owned(name));
                return span;
            }
        }
    }

    /// A name, with its sigil, for something that only the writer needs.
    pub(super) fn temporary(&mut self, stem: &str) -> Vec<u8> {
        let span = self.unique(stem);
        [b"%", &self.spelled[span.range()]].concat()
    }

    /// `None` if the value is not written.
    #[inline(always)]
    pub(super) fn value(&self, value: Value) -> Option<Name<'_>> {
        self.name(self.values[value.as_u32() as usize])
    }

    #[inline(always)]
    pub(super) fn block(&self, block: Block) -> Name<'_> {
        Short(&self.spelled, self.blocks[block.as_u32() as usize])
    }

    /// The name that the instruction's line defines, if any.
    #[inline(always)]
    pub(super) fn line(&self, inst: Inst) -> Option<Name<'_>> {
        self.name(self.lines[inst.as_u32() as usize])
    }

    #[inline(always)]
    fn name(&self, span: Span) -> Option<Name<'_>> {
        (!span.is_empty()).then_some(Short(&self.spelled, span))
    }

    /// Empty if the value is not written.
    pub(super) fn value_text(&self, value: Value) -> &[u8] {
        &self.spelled[self.values[value.as_u32() as usize].range()]
    }

    pub(super) fn block_text(&self, block: Block) -> &[u8] {
        &self.spelled[self.blocks[block.as_u32() as usize].range()]
    }

    /// The name that the instruction's line defines; empty if there is none.
    #[inline]
    pub(super) fn defined_by(&self, inst: Inst) -> &[u8] {
        &self.spelled[self.lines[inst.as_u32() as usize].range()]
    }
}

/// A number in decimal digits, since counting on in them is quicker than printing each afresh.
#[derive(Default)]
struct Counter {
    digits: [u8; NAME_CHUNK],
    length: u32,
}

impl Counter {
    /// Numbers in the text have 32 bits, so the digits have room for all that can follow.
    fn new(number: u64) -> Self {
        let mut buffer = itoa::Buffer::new();
        let (text, mut digits) = (buffer.format(number), [b'0'; NAME_CHUNK]);
        digits[..text.len()].copy_from_slice(text.as_bytes());
        Self { digits, length: text.len() as u32 }
    }

    #[inline(always)]
    fn put_and_advance(&mut self, out: &mut Vec<u8>) {
        out.put(Short::<NAME_CHUNK>(&self.digits, Span { start: 0, end: self.length }));
        for digit in self.digits[..self.length as usize].iter_mut().rev() {
            if *digit < b'9' {
                return *digit += 1;
            }
            *digit = b'0';
        }
        self.digits[0] = b'1';
        self.length += 1;
    }
}

fn is_usable(name: &str) -> bool {
    !names::is_number(name.as_bytes()) && name.len() <= limits::NAME_BYTES && !name.contains('\0')
}

/// The overflow instruction whose two results a [`Form::Pair`] still joins.
pub(super) fn whole_pair(func: &Function, pair: Inst) -> Option<Inst> {
    let operands = func.operands(pair);
    let source = func.def_inst(*operands.first()?)?;
    let is_whole = matches!(func.opcode(source), Opcode::Overflow(_))
        && func.results(source).eq(operands.iter().copied());
    is_whole.then_some(source)
}
