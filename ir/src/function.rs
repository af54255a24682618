//! The tables of a function. Each submodule reads and edits one of them.

mod append;
mod blocks;
mod constants;
mod debug;
mod descriptions;
mod edges;
mod insts;
mod layout;
mod names;
mod operands;
mod revision;
mod salvage;
mod spellings;
mod values;

use std::sync::Arc;

pub use append::NewInst;
pub use names::Name;
use rustc_hash::FxHashMap;

use crate::{Access, Addressing, AliasRules, Block, Dialect, Inst, Owner, Symbol, SymbolData};
use crate::{Id, LoopHints, Table, Value};

/// One function in SSA form.
///
/// Two things hold after every edit: each value knows its uses, and each phi has one operand for
/// each edge into its block. Ids stay valid, and are not reused, when their entity is removed.
///
/// # Panics
///
/// Like indexing, methods panic when given an id of another function, or an entity of the wrong
/// kind. [`has_value`](Self::has_value), [`has_inst`](Self::has_inst) and
/// [`has_block`](Self::has_block) tell beforehand.
///
/// A clone has the ids of its original, so that you can analyse one and edit the other. What is
/// added to either afterwards is numbered alike, and its id must not be given to the other.
#[derive(Clone, Debug)]
pub struct Function {
    name: String,
    dialect: Dialect,
    alias_rules: Option<Arc<dyn AliasRules>>,
    params: Vec<Value>,
    blocks: Table<Block, blocks::BlockData>,
    last_block: Block,
    insts: Table<Inst, insts::InstData>,
    values: Table<Value, values::ValueData>,
    operands: operands::Pool,
    constants: constants::Constants,
    symbols: Table<Symbol, SymbolData>,
    promises: Vec<crate::Promises>,
    accesses: Vec<Access>,
    addressings: Vec<Addressing>,
    names: String,
    descriptions: descriptions::Descriptions,
    spellings: spellings::Spellings,
    debug: Option<Box<debug::DebugInfo>>,
    captions: Option<Box<crate::Captions>>,
    /// The hints of the loops that have any, by header.
    hints: FxHashMap<Block, LoopHints>,
    revision: revision::Revision,
    may_have_assume: bool,
}

impl Function {
    /// A function with an empty entry block and no parameters, in the default [`Dialect`].
    pub fn new(name: impl Into<String>) -> Self {
        let owner = Owner::fresh();
        let mut blocks = Table::new(owner, Vec::new());
        let entry = blocks.push(blocks::BlockData::default());
        Self {
            name: name.into(),
            dialect: Dialect::default(),
            alias_rules: None,
            params: Vec::new(),
            blocks,
            last_block: entry,
            insts: Table::new(owner, Vec::new()),
            values: Table::new(owner, Vec::new()),
            operands: operands::Pool::default(),
            constants: constants::Constants::default(),
            symbols: Table::new(owner, Vec::new()),
            promises: Vec::new(),
            accesses: Vec::new(),
            addressings: Vec::new(),
            names: String::new(),
            spellings: spellings::Spellings::default(),
            descriptions: descriptions::Descriptions::default(),
            debug: None,
            captions: None,
            hints: FxHashMap::default(),
            revision: revision::Revision::first(owner),
            may_have_assume: false,
        }
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.values.reserve(insts);
        self.operands.reserve(2 * insts);
        self.blocks.reserve(insts / 4);
        self.accesses.reserve(insts / 3);
        self.addressings.reserve(insts / 4);
        self.constants.reserve(insts / 6);
        self.symbols.reserve(insts / 16);
        self.names.reserve(2 * insts);
    }

    /// The function's name, without a sigil.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the host allows and assumes.
    #[inline]
    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// For the host to say what it allows and assumes.
    pub fn dialect_mut(&mut self) -> &mut Dialect {
        &mut self.dialect
    }

    /// The meaning of the function's [`AliasTag`](crate::AliasTag)s.
    pub fn alias_rules(&self) -> Option<&dyn AliasRules> {
        self.alias_rules.as_deref()
    }

    /// Gives the function's [`AliasTag`](crate::AliasTag)s their meaning.
    pub fn set_alias_rules(&mut self, rules: Arc<dyn AliasRules>) {
        self.alias_rules = Some(rules);
    }

    /// The function's value, instruction or block with this number, whether or not it has one.
    #[doc(hidden)]
    #[inline]
    pub fn id<K: Id>(&self, number: u32) -> K {
        self.owner().id(number)
    }

    #[doc(hidden)]
    #[inline]
    pub fn owner(&self) -> Owner {
        self.blocks.owner()
    }
}
