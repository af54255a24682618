//! The tables of a function. Each submodule reads and edits one of them.

mod blocks;
mod edges;
mod insts;
mod layout;
mod names;
mod operands;
mod values;

use std::sync::Arc;

use cranelift_entity::PrimaryMap;

pub use names::Name;

use crate::{Access, Addressing, AliasRules, Block, Dialect, Inst, Symbol, SymbolData, Value};

/// One function in SSA form.
///
/// Two things hold after every edit: each value knows its uses, and each phi has one operand for
/// each edge into its block. Ids stay valid, and are not reused, when their entity is removed.
///
/// # Panics
///
/// Methods may panic when given an id of another function, or an entity of the wrong kind.
#[derive(Clone, Debug)]
pub struct Function {
    name: String,
    dialect: Dialect,
    alias_rules: Option<Arc<dyn AliasRules>>,
    params: Vec<Value>,
    blocks: PrimaryMap<Block, blocks::BlockData>,
    last_block: Block,
    insts: PrimaryMap<Inst, insts::InstData>,
    values: PrimaryMap<Value, values::ValueData>,
    operands: operands::Pool,
    constants: values::Constants,
    symbols: PrimaryMap<Symbol, SymbolData>,
    promises: Vec<crate::Promises>,
    accesses: Vec<Access>,
    addressings: Vec<Addressing>,
    names: String,
    cfg_revision: u64,
    may_have_assume: bool,
}

impl Function {
    /// A function with an empty entry block and no parameters, in the default [`Dialect`].
    pub fn new(name: impl Into<String>) -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(blocks::BlockData::default());
        Self {
            name: name.into(),
            dialect: Dialect::default(),
            alias_rules: None,
            params: Vec::new(),
            blocks,
            last_block: entry,
            insts: PrimaryMap::new(),
            values: PrimaryMap::new(),
            operands: operands::Pool::default(),
            constants: values::Constants::default(),
            symbols: PrimaryMap::new(),
            promises: Vec::new(),
            accesses: Vec::new(),
            addressings: Vec::new(),
            names: String::new(),
            cfg_revision: 0,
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
        self.names.reserve(4 * insts);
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

    /// A number that grows whenever a block or an edge is added, removed or redirected. An
    /// analysis of the control flow is good for as long as it stays the same.
    #[inline]
    pub fn cfg_revision(&self) -> u64 {
        self.cfg_revision
    }
}
