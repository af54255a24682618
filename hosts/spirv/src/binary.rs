//! The words of a module, and the instructions that they spell.
//!
//! rspirv supplies the grammar. Its loader is not used, because it rejects debug instructions
//! outside blocks and does not keep the words that it read.

use std::sync::LazyLock;

use rspirv::grammar::{self, OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use crate::Error;

/// A SPIR-V `<id>`.
pub type Id = u32;

pub(crate) const HEADER_WORDS: usize = 5;
pub(crate) const VERSION_WORD: usize = 1;
pub(crate) const BOUND_WORD: usize = 3;
/// The specification's universal limit on the bound of ids.
pub(crate) const MAX_BOUND: u32 = 0x3f_ffff;
pub(crate) const MAX_INSTRUCTION_WORDS: usize = 0xffff;

/// The grammar by opcode. rspirv's own look-up is a linear search.
static GRAMMAR: LazyLock<Vec<Option<&grammar::Instruction>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for entry in grammar::INSTRUCTION_TABLE.iter() {
        let opcode = entry.opcode as usize;
        table.resize(table.len().max(opcode + 1), None);
        table[opcode] = Some(entry);
    }
    table
});

/// Whether the bytes start as a SPIR-V module does, in either byte order.
fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// The order of the bytes in a word.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub(crate) fn decode(bytes: &[u8]) -> Result<(Self, Vec<u32>), Error> {
        if !is_spirv(bytes) {
            return Err(Error::malformed(0, "this is not SPIR-V: the magic number is missing"));
        }
        let (words, rest) = bytes.as_chunks::<4>();
        if !rest.is_empty() {
            return Err(Error::malformed(words.len(), "the module ends in the middle of a word"));
        }
        if words.len() < HEADER_WORDS {
            return Err(Error::malformed(words.len(), "the module ends inside its header"));
        }
        if u32::try_from(words.len()).is_err() {
            return Err(Error::unsupported(0, "the module has 2^32 words or more"));
        }
        Ok(if words[0] == MAGIC_NUMBER.to_le_bytes() {
            (Self::Little, words.iter().copied().map(u32::from_le_bytes).collect())
        } else {
            (Self::Big, words.iter().copied().map(u32::from_be_bytes).collect())
        })
    }

    pub(crate) fn encode(self, words: &[u32]) -> Vec<u8> {
        match self {
            Self::Little => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
            Self::Big => words.iter().flat_map(|word| word.to_be_bytes()).collect(),
        }
    }
}

/// One instruction, in place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'m> {
    pub(crate) offset: usize,
    pub(crate) words: &'m [u32],
}

impl<'m> Instruction<'m> {
    /// The instruction at an offset where one was [read](Self::read) before.
    pub(crate) fn at(module: &'m [u32], offset: usize) -> Self {
        Self { offset, words: &module[offset..][..(module[offset] >> 16) as usize] }
    }

    /// The instruction at an offset, if it is whole and has the operands that it must have.
    pub(crate) fn read(module: &'m [u32], offset: usize) -> Result<Self, Error> {
        let (count, left) = ((module[offset] >> 16) as usize, module.len() - offset);
        if count == 0 {
            return Err(Error::malformed(offset, "an instruction has a word count of zero"));
        }
        let inst = Self { offset, words: &module[offset..][..count.min(left)] };
        if count > left {
            return Err(inst.error(format!("has {count} words, but the module ends after {left}")));
        }
        let operands = inst.grammar().map_or(&[][..], |grammar| grammar.operands);
        let required = operands.iter().filter(|o| o.quantifier == OperandQuantifier::One).count();
        if count <= required {
            return Err(inst.error(format!("has {} of its {required} operands", count - 1)));
        }
        Ok(inst)
    }

    pub(crate) fn grammar(self) -> Option<&'static grammar::Instruction<'static>> {
        GRAMMAR.get((self.words[0] & 0xffff) as usize).copied().flatten()
    }

    /// The opcode, unless it is newer than the grammar.
    pub(crate) fn op(self) -> Option<Op> {
        self.grammar().map(|grammar| grammar.opcode)
    }

    pub(crate) fn is(self, op: Op) -> bool {
        self.words[0] & 0xffff == op as u32
    }

    /// The word at a position, or 0, which is no id and an empty mask, past the end.
    pub(crate) fn word(self, position: usize) -> u32 {
        self.words.get(position).copied().unwrap_or(0)
    }

    /// The words from a position on.
    pub(crate) fn rest(self, position: usize) -> &'m [u32] {
        self.words.get(position..).unwrap_or_default()
    }

    pub(crate) fn end(self) -> usize {
        self.offset + self.words.len()
    }

    pub(crate) fn result_type(self) -> Option<Id> {
        let first = self.grammar()?.operands.first()?;
        (first.kind == OperandKind::IdResultType).then(|| self.word(1))
    }

    pub(crate) fn result(self) -> Option<Id> {
        let mut leading = self.grammar()?.operands.iter().take(2);
        let index = leading.position(|operand| operand.kind == OperandKind::IdResult)?;
        Some(self.word(index + 1))
    }

    /// The string that starts at a position.
    pub(crate) fn string(self, position: usize) -> String {
        let bytes = self.rest(position).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }

    /// A number of one or two words, the low one first.
    pub(crate) fn literal(self, position: usize, bits: u32) -> u64 {
        let high = if bits > 32 { self.word(position + 1) } else { 0 };
        u64::from(high) << 32 | u64::from(self.word(position))
    }

    /// An error whose subject is this instruction.
    #[cold]
    pub(crate) fn error(self, predicate: impl AsRef<str>) -> Error {
        let subject = match self.grammar() {
            Some(grammar) => format!("Op{}", grammar.opname),
            None => format!("opcode {}", self.words[0] & 0xffff),
        };
        Error::malformed(self.offset, format!("{subject} {}", predicate.as_ref()))
    }
}

/// Appends an instruction of at most [`MAX_INSTRUCTION_WORDS`].
pub(crate) fn push(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend_from_slice(operands);
}

/// The words of a string operand.
pub(crate) fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
