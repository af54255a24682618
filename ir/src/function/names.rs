//! The names of values and blocks, for messages and for hosts that write text.

use std::fmt::{self, Write};

use super::Function;
use crate::{Block, Captions, Value, ValueDef};

/// A piece of the function's string of names; empty for what has none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    start: u32,
    len: u32,
}

/// The `len` of a span that stands for the number `start`. Most names in LLVM's text are numbers
/// that nobody looks at, so those below [`NUMERAL_COUNT`] take their text from [`NUMERALS`].
const NUMERAL: u32 = u32::MAX;
const NUMERAL_COUNT: usize = 10_000;

/// `0000`, `0001` and so on.
static NUMERALS: [[u8; 4]; NUMERAL_COUNT] = {
    let (mut table, mut number) = ([[0; 4]; NUMERAL_COUNT], 0);
    while number < NUMERAL_COUNT {
        let digits = [number / 1000, number / 100 % 10, number / 10 % 10, number % 10];
        let [a, b, c, d] = digits;
        table[number] = [b'0' + a as u8, b'0' + b as u8, b'0' + c as u8, b'0' + d as u8];
        number += 1;
    }
    table
};

/// Prints a value or a block as LLVM would in an operand: `%i`, `%"a b"`, `@table`, `-1`.
#[derive(Clone, Copy)]
pub struct Name<'f> {
    func: &'f Function,
    subject: Subject,
}

#[derive(Clone, Copy)]
enum Subject {
    Value(Value),
    Block(Block),
}

impl Function {
    /// The value's name, without sigil or quotes. Names need not be unique, but those that
    /// [`show`](Self::show) prints are.
    pub fn value_name(&self, value: Value) -> Option<&str> {
        self.text(self.values[value].name)
    }

    /// The first value with this name, found by a search of all.
    pub fn value_named(&self, name: &str) -> Option<Value> {
        self.values().find(|&value| self.value_name(value) == Some(name))
    }

    /// Names a parameter or a result.
    #[inline]
    pub fn set_value_name(&mut self, value: Value, name: &str) {
        self.values[value].name = self.add_text(name);
        self.spellings.rename_value(value);
    }

    /// [`set_value_name`](Self::set_value_name), with the digits of a number.
    #[doc(hidden)]
    #[inline]
    pub fn set_value_number(&mut self, value: Value, number: u64) {
        self.values[value].name = self.add_number(number);
        self.spellings.rename_value(value);
    }

    /// [`value_name`](Self::value_name), which may leave out a name that is a number.
    #[doc(hidden)]
    #[inline]
    pub fn value_word(&self, value: Value) -> Option<&str> {
        self.word(self.values[value].name)
    }

    /// The block's name, without sigil or quotes. Names need not be unique.
    pub fn block_name(&self, block: Block) -> Option<&str> {
        self.text(self.blocks[block].name)
    }

    /// Names a block.
    pub fn set_block_name(&mut self, block: Block, name: &str) {
        self.blocks[block].name = self.add_text(name);
        self.spellings.rename_block(block);
    }

    /// [`set_block_name`](Self::set_block_name), with the digits of a number.
    #[doc(hidden)]
    #[inline]
    pub fn set_block_number(&mut self, block: Block, number: u64) {
        self.blocks[block].name = self.add_number(number);
        self.spellings.rename_block(block);
    }

    /// [`block_name`](Self::block_name), which may leave out a name that is a number.
    #[doc(hidden)]
    #[inline]
    pub fn block_word(&self, block: Block) -> Option<&str> {
        self.word(self.blocks[block].name)
    }

    /// The value as messages show it. Of several with one name the oldest has it as it is, and
    /// the others are `%n#2`, `%n#3` and so on.
    pub fn show(&self, value: Value) -> Name<'_> {
        Name { func: self, subject: Subject::Value(value) }
    }

    /// Makes messages use other names, such as those of the source, until they are set to `None`.
    ///
    /// That reaches the remarks of passes, which take no [`Names`](crate::Names). Unlike the names of
    /// the IR, captions need not be unique, and no host writes them.
    pub fn set_captions(&mut self, captions: Option<Captions>) {
        self.captions = captions.map(Box::new);
    }

    pub(crate) fn captions(&self) -> Option<&Captions> {
        self.captions.as_deref()
    }

    pub(crate) fn caption(&self, value: Value) -> Option<&str> {
        let captions = self.captions()?;
        let of_variable = || {
            let mut all =
                self.debug_holders(value).filter_map(|it| captions.variables.get(&it.origin));
            all.find(|(_, bits)| self.ty(value).bits() == Some(*bits)).map(|(name, _)| name)
        };
        captions.values.get(&value).or_else(of_variable).map(String::as_str)
    }

    /// The block as messages show it.
    pub fn show_block(&self, block: Block) -> Name<'_> {
        Name { func: self, subject: Subject::Block(block) }
    }

    fn text(&self, span: Span) -> Option<&str> {
        if span.len != NUMERAL {
            return self.word(span);
        }
        let zeros = 3 - span.start.max(1).ilog10();
        str::from_utf8(&NUMERALS[span.start as usize][zeros as usize..]).ok()
    }

    #[inline]
    pub(super) fn word(&self, Span { start, len }: Span) -> Option<&str> {
        (len > 0 && len != NUMERAL).then(|| &self.names[start as usize..][..len as usize])
    }

    #[inline]
    fn add_number(&mut self, number: u64) -> Span {
        match number < NUMERAL_COUNT as u64 {
            true => Span { start: number as u32, len: NUMERAL },
            false => self.add_large_number(number),
        }
    }

    pub(super) fn add_display(&mut self, text: impl fmt::Display) -> Span {
        let start = self.names.len();
        write!(self.names, "{text}").expect("a string takes any text");
        Span { start: start as u32, len: (self.names.len() - start) as u32 }
    }

    fn add_large_number(&mut self, number: u64) -> Span {
        self.add_text(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn add_text(&mut self, text: &str) -> Span {
        let start = self.names.len() as u32;
        self.names.push_str(text);
        Span { start, len: text.len() as u32 }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let func = self.func;
        let value = match self.subject {
            Subject::Block(block) => {
                return write_local(f, func.block_name(block), block, func.block_ordinal(block));
            }
            Subject::Value(value) => value,
        };
        match func.def(value) {
            ValueDef::Const(_) if func.ty(value).is_ptr() => f.write_str("null"),
            ValueDef::Const(int) => int.fmt(f),
            _ if let Some(caption) = func.caption(value) => f.write_str(caption),
            ValueDef::Symbol(symbol, 0) => f.write_str(&func.symbol(symbol).name),
            ValueDef::Symbol(symbol, offset) => {
                write!(f, "({offset} + {})", func.symbol(symbol).name)
            }
            ValueDef::Undef => f.write_str("undef"),
            ValueDef::Poison => f.write_str("poison"),
            ValueDef::Param(_) | ValueDef::Result(..) => {
                write_local(f, func.value_name(value), value, func.value_ordinal(value))
            }
        }
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn write_local(
    f: &mut fmt::Formatter<'_>,
    name: Option<&str>,
    id: impl fmt::Display,
    ordinal: u32,
) -> fmt::Result {
    let Some(name) = name else { return write!(f, "%{id}") };
    write_name(f, name)?;
    if ordinal > 1 { write!(f, "#{ordinal}") } else { Ok(()) }
}

/// Quotes a name that is more than a word, and escapes what could break a line or steer a terminal.
fn write_name(f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(&byte)) {
        return write!(f, "%{name}");
    }
    f.write_str("%\"")?;
    for c in name.chars() {
        if crate::is_unprintable(c) || c == '"' || c == '\\' {
            c.encode_utf8(&mut [0; 4]).bytes().try_for_each(|byte| write!(f, "\\{byte:02X}"))?;
        } else {
            f.write_char(c)?;
        }
    }
    f.write_char('"')
}
