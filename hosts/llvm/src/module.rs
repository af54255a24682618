//! A module's text, with an index of what it defines.

pub(crate) mod alias;
mod body;
mod callees;
pub(crate) mod constants;
mod foreign;
pub(crate) mod globals;
pub(crate) mod metadata;
pub(crate) mod parser;
mod search;
pub(crate) mod skim;
mod stops;
mod version;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use chrec_ir::Owner;
use rustc_hash::FxHashMap;

pub(crate) use search::{BlockAddress, find_in_code};

use self::globals::Global;
use self::metadata::Node;
use crate::attributes::Attributes;
use crate::names::Key;
use crate::types::Types;

/// A position in the module's list of globals.
pub(crate) type GlobalId = u32;

/// A module of LLVM text. It borrows the text, and parses each part when it is needed.
///
/// Threads can share it, to import and write functions in parallel.
pub struct Module<'a> {
    pub(crate) text: &'a [u8],
    /// Tells its rewrites from those of other modules.
    pub(crate) owner: Owner,
    pub(crate) types: Types<'a>,
    pub(crate) groups: Vec<(u64, Attributes)>,
    /// Where each group's number stands, in the order of the text.
    group_starts: Vec<usize>,
    pub(crate) globals: Vec<Global>,
    pub(crate) global_ids: FxHashMap<Key<'a>, GlobalId>,
    /// The numbered metadata nodes, sorted.
    pub(crate) nodes: Vec<(u32, Node)>,
    pub(crate) alias_cache: alias::Cache,
    definitions: Vec<Definition<'a>>,
    triple: Option<Cow<'a, str>>,
    semantic_interposition: OnceLock<bool>,
    typed_pointers: OnceLock<bool>,
    unoptimized: OnceLock<bool>,
    version: OnceLock<u64>,
    block_addresses: OnceLock<Vec<BlockAddress>>,
}

/// A function that a [`Module`] defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition<'a> {
    name: Cow<'a, str>,
    may_have_cycle: bool,
    line: u32,
    pub(crate) global: GlobalId,
    /// From `define` to the closing brace.
    span: Range<usize>,
    /// Where the opening brace stands, and on which line.
    pub(crate) body: usize,
    pub(crate) body_line: u32,
}

impl Definition<'_> {
    /// The function's name, without sigil or quotes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// False if the function is sure to have no cycle, so that loop passes need not import it.
    pub fn may_have_cycle(&self) -> bool {
        self.may_have_cycle
    }

    /// The line on which the definition starts, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The bytes of the module's text from `define` to the closing brace.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

impl<'a> Module<'a> {
    /// The functions that the module defines, in the order of the text.
    pub fn definitions(&self) -> &[Definition<'a>] {
        &self.definitions
    }

    /// The definition of the function with this name, given without sigil or quotes.
    pub fn definition(&self, name: &str) -> Option<&Definition<'a>> {
        self.definitions.iter().find(|definition| definition.name == name)
    }

    /// The target triple, if the module names one.
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("definitions", &self.definitions).finish_non_exhaustive()
    }
}
