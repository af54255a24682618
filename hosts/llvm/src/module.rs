//! A module's text, with an index of what it defines.

mod body;
mod check;
mod foreign;
mod output;
mod search;
mod skim;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use chrec_ir::Function;
use rustc_hash::FxHashMap;

pub(crate) use search::{BlockAddress, find_in_code};

use crate::attributes::Attributes;
use crate::error::Result;
use crate::globals::{Global, GlobalId};
use crate::metadata::Node;
use crate::names::Key;
use crate::types::Types;
use crate::{Source, alias, limits, read};

/// A module of LLVM text. It borrows the text, and parses each part when it is needed.
///
/// Threads can share it, to import and write functions in parallel.
pub struct Module<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) types: Types<'a>,
    pub(crate) groups: Vec<(u64, Attributes)>,
    pub(crate) globals: Vec<Global>,
    pub(crate) global_ids: FxHashMap<Key<'a>, GlobalId>,
    /// The numbered metadata nodes, sorted.
    pub(crate) nodes: Vec<(u32, Node)>,
    pub(crate) alias_cache: alias::Cache,
    definitions: Vec<Definition<'a>>,
    triple: Option<Cow<'a, str>>,
    semantic_interposition: OnceLock<bool>,
    typed_pointers: OnceLock<bool>,
    version: OnceLock<u64>,
    block_addresses: OnceLock<Vec<BlockAddress>>,
}

/// A function that a [`Module`] defines.
#[derive(Clone, Debug)]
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
    /// Indexes a module. One of up to 256 KiB is also [checked](Self::check) in full; a fault in a
    /// larger one is reported when the part that has it is needed.
    ///
    /// # Errors
    ///
    /// If the text is empty, is no LLVM IR, is cut off, or is malformed.
    ///
    /// ```
    /// let error = chrec_llvm::Module::parse(b"define i8 @f() {\n  ret i8 %x\n}").unwrap_err();
    /// assert_eq!(error.to_string(), "2:10: undefined value `%x`");
    /// ```
    #[doc(alias = "parseAssembly")]
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        let module = skim::skim(text).map_err(|error| error.locate(text))?;
        if text.len() <= limits::CHECKED_BYTES {
            module.check()?;
        }
        Ok(module)
    }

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

    /// Reads one of this module's definitions. The function passes [`chrec_ir::verify`]; the
    /// [`Source`] ties it to its text.
    ///
    /// # Errors
    ///
    /// If the function, or something that it refers to, is malformed.
    ///
    /// ```
    /// let module = chrec_llvm::Module::parse(b"define void @f() { ret void }")?;
    /// let (func, _source) = module.import(&module.definitions()[0])?;
    /// assert_eq!(func.blocks().count(), 1);
    /// # Ok::<(), chrec_llvm::Error>(())
    /// ```
    pub fn import<'m>(&'m self, definition: &'m Definition<'a>) -> Result<(Function, Source<'m>)> {
        read::function(self, definition).map_err(|error| error.locate(self.text))
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("definitions", &self.definitions).finish_non_exhaustive()
    }
}
