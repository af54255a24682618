//! Translates a function into chrec's IR, and remembers where each part came from.

mod control;
mod debug;
mod descriptors;
mod effects;
mod floats;
mod integers;
mod memory;
mod operands;
mod reader;

use std::ops::Range;

use chrec_ir::{Block, Function, Inst, Location, Origin, Owner, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use reader::Reader;

use crate::binary::Instruction;
use crate::debug::{Note, Settings};
use crate::{Definition, Error, Id, Module};

/// Ties an imported [`Function`] to its [`Module`]. It leads from the module's ids to chrec's and
/// back, and has what a [`Writer`](crate::Writer) needs to put the function back.
///
/// It serves that function and its clones. Asked about another, or about a block, an instruction or
/// a value that the function does not have, it answers `None`.
#[derive(Clone, Debug)]
pub struct Source<'m> {
    pub(crate) module: &'m Module,
    pub(crate) definition: &'m Definition,
    pub(crate) owner: Owner,
    /// By the origin of an instruction. That of a block is its label, and that of a symbol its id.
    pub(crate) records: PrimaryMap<Origin, Record>,
    pub(crate) constructs: Vec<Construct>,
    pub(crate) idioms: Vec<Idiom>,
    /// By the origin of a debug record.
    pub(crate) notes: PrimaryMap<Origin, Note>,
    /// For each pointer, the notes which say that a source variable lives there.
    pub(crate) homes: FxHashMap<Id, SmallVec<[Origin; 1]>>,
    /// Blocks with this id or a larger one were made by passes.
    pub(crate) first_new_block: usize,
    operand_words: Vec<u16>,
    values: FxHashMap<Id, Value>,
    ids: SecondaryMap<Value, Id>,
    blocks: FxHashMap<Id, Block>,
}

/// The instruction that one of ours came from.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) offset: usize,
    /// The block that it stood in.
    pub(crate) home: Block,
    pub(crate) settings: Settings,
    /// The engine relies on its result being exact.
    pub(crate) is_modelled: bool,
    /// The last line instruction before it. glslang does not repeat one in each block.
    last_line: u32,
    /// Its part of `Source::operand_words`.
    operands: Range<usize>,
}

/// A structured loop or selection. Blocks that cannot be reached are not imported, and are `None`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Construct {
    /// Where its `OpLoopMerge` or `OpSelectionMerge` stands.
    pub(crate) offset: usize,
    pub(crate) header: Block,
    pub(crate) kind: ConstructKind,
    pub(crate) merge: Option<Block>,
    /// The terminators of the header and of the merge block.
    pub(crate) ends: (Inst, Option<Inst>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConstructKind {
    If,
    Switch,
    Loop { continue_target: Option<Block>, latch: Option<Block> },
}

/// Instructions that together mean one of SPIR-V's, and turn back into it unless they are changed.
#[derive(Clone, Debug)]
pub(crate) struct Idiom {
    pub(crate) inputs: SmallVec<[Value; 2]>,
    /// Each with its operands. The last one gives the result, and has the origin.
    pub(crate) parts: Vec<(Inst, SmallVec<[Value; 3]>)>,
}

impl Module {
    /// Translates one of the module's [`definitions`](Self::definitions).
    ///
    /// Variables in function storage become stack slots. Blocks that cannot be reached are left
    /// out, and a loop header that is also the merge block or the continue target of another
    /// construct is given a preheader.
    ///
    /// # Errors
    ///
    /// If the body is malformed, or holds an instruction that is newer than the grammar; or if the
    /// definition is another module's.
    ///
    /// ```
    /// # let bytes = include_bytes!("../tests/it/sum.spv");
    /// let module = chrec::spirv::Module::parse(bytes)?;
    /// let (func, source) = module.import(&module.definitions()[0])?;
    /// let label = source.host_block(&func, func.entry()).unwrap();
    /// assert_eq!(source.block(&func, label), Some(func.entry()));
    /// # Ok::<(), chrec::spirv::Error>(())
    /// ```
    pub fn import<'m>(
        &'m self,
        definition: &'m Definition,
    ) -> Result<(Function, Source<'m>), Error> {
        let (mut func, mut source) = Reader::read(self, definition)?;
        source.free_loop_headers(&mut func);
        Ok((func, source))
    }
}

impl<'m> Source<'m> {
    /// The value that stands for an id which the function defines or uses. If a pass has removed
    /// it, this is its replacement, if it has one.
    pub fn value(&self, func: &Function, id: Id) -> Option<Value> {
        current(func, *self.values.get(&id).filter(|_| self.serves(func))?)
    }

    /// The block with this label, unless it cannot be reached or was removed.
    pub fn block(&self, func: &Function, label: Id) -> Option<Block> {
        self.blocks.get(&label).copied().filter(|&block| func.has_block(block))
    }

    /// The id that a value came from; `None` if a pass made it. Ids that differ only in signedness
    /// or by a copy share a value, and the first of them is given.
    pub fn host_value(&self, func: &Function, value: Value) -> Option<Id> {
        self.value_id(value).filter(|_| self.serves(func) && func.has_value(value))
    }

    /// The label that a block came from; `None` if the module does not have the block.
    pub fn host_block(&self, func: &Function, block: Block) -> Option<Id> {
        if !self.serves(func) || !func.has_block(block) {
            return None;
        }
        func.block_origin(block).map(Origin::as_u32)
    }

    /// Where the instruction that this one came from stands in the module, in words.
    pub fn offset(&self, func: &Function, inst: Inst) -> Option<usize> {
        self.checked_record(func, inst).map(|record| record.offset)
    }

    /// Where an instruction came from in the shader's source, by `OpLine` or `DebugLine`.
    pub fn location(&self, func: &Function, inst: Inst) -> Option<Location> {
        self.module.location(self.checked_record(func, inst)?.last_line)
    }

    /// Where the loop with this header stands in the shader's source.
    ///
    /// ```
    /// # let bytes = include_bytes!("../tests/it/sum.spv");
    /// let module = chrec::spirv::Module::parse(bytes)?;
    /// let (func, source) = module.import(&module.definitions()[0])?;
    /// let forest = chrec::LoopForest::new(&func);
    /// let header = forest.header(forest.loops().next().unwrap());
    /// assert_eq!(source.loop_location(&func, header).unwrap().to_string(), "sum.comp:9");
    /// # Ok::<(), chrec::spirv::Error>(())
    /// ```
    pub fn loop_location(&self, func: &Function, header: Block) -> Option<Location> {
        if !func.has_block(header) {
            return None;
        }
        func.insts_rev(header).find_map(|inst| self.location(func, inst))
    }

    pub(crate) fn serves(&self, func: &Function) -> bool {
        func.owner() == self.owner
    }

    pub(crate) fn value_id(&self, value: Value) -> Option<Id> {
        Some(self.ids[value]).filter(|&id| id != 0)
    }

    fn checked_record(&self, func: &Function, inst: Inst) -> Option<&Record> {
        if !self.serves(func) || !func.has_inst(inst) {
            return None;
        }
        self.record(func, inst)
    }

    pub(crate) fn record(&self, func: &Function, inst: Inst) -> Option<&Record> {
        self.records.get(func.origin(inst)?)
    }

    pub(crate) fn original(&self, record: &Record) -> Instruction<'m> {
        self.module.at(record.offset)
    }

    pub(crate) fn is_variable(&self, func: &Function, inst: Inst) -> bool {
        self.record(func, inst).is_some_and(|record| self.original(record).is(Op::Variable))
    }

    /// For each operand of our instruction, the id that the original had there.
    pub(crate) fn operand_ids(&self, record: &Record) -> impl Iterator<Item = Id> {
        let original = self.original(record);
        self.operand_words(record).map(move |position| original.word(position))
    }

    /// For each operand of our instruction, the word of the original that holds it.
    pub(crate) fn operand_words(&self, record: &Record) -> impl Iterator<Item = usize> {
        self.operand_words[record.operands.clone()].iter().map(|&position| position.into())
    }
}

/// The value itself, or the one that has taken its place.
fn current(func: &Function, value: Value) -> Option<Value> {
    /// Keeps the work for each question constant.
    const MAX_REPLACEMENTS: usize = 64;
    let successors = std::iter::successors(Some(value), |&value| func.replacement(value));
    successors.take(MAX_REPLACEMENTS).find(|&value| func.has_value(value))
}
