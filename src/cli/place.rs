//! The fields with which each record of `--json` starts: which loop it is about.

use chrec::{Block, Function};
use serde_json::{Value, json};

use crate::hosts::Source;
use crate::names::demangled;
use crate::outline::first_line;

/// What the records of one function share.
pub(crate) struct Places<'a> {
    file: &'a str,
    func: &'a Function,
    source: &'a dyn Source,
    demangled: Option<String>,
}

impl<'a> Places<'a> {
    pub(crate) fn new(file: &'a str, func: &'a Function, source: &'a dyn Source) -> Self {
        Self { file, func, source, demangled: demangled(func.name()) }
    }

    pub(crate) fn of(&self, header: Block, depth: u32) -> Value {
        let func = self.func;
        json!({
            "file": self.file,
            "function": func.name(),
            "demangled": self.demangled,
            "header": block_name(func, header),
            "depth": depth,
            "location": self.source.loop_location(func, header),
            "inlined_at": self.source.loop_inlined_at(func, header),
            "line": first_line(func, header),
            "vectorized": func.loop_hints(header).is_vectorized,
        })
    }
}

/// The name without sigil or quotes.
pub(crate) fn block_name(func: &Function, block: Block) -> String {
    func.block_name(block).map_or_else(|| block.to_string(), |name| name.to_string())
}
