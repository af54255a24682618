//! The headings and rows of a tree of loops.

use std::fmt::{self, Display, Formatter};

use chrec::{Block, Function, LoopForest};

use crate::hosts::Source;
use crate::sites;
use crate::style::{TITLE, paint};

/// Deeper loops are indented no further, which keeps the output linear in the input.
const DEEPEST: u32 = 16;

/// The place of one loop in the tree.
pub(crate) struct Node {
    pub(crate) depth: u32,
}

/// The line of the input file on which a block's code starts.
pub(crate) fn first_line(func: &Function, block: Block) -> Option<u32> {
    func.insts(block).find_map(|inst| func.line(inst))
}

/// The name without sigil or quotes.
pub(crate) fn block_name(func: &Function, block: Block) -> String {
    func.block_name(block).map_or_else(|| block.to_string(), |name| name.to_string())
}

/// The entry and the depth of each cycle that is no loop.
pub(crate) fn cycles(forest: &LoopForest) -> impl Iterator<Item = (Block, u32)> {
    (forest.irreducible_entries().iter().copied())
        .filter(|&entry| forest.headed_by(entry).is_none())
        .map(|entry| (entry, 1 + forest.loop_of(entry).map_or(0, |lp| forest.depth(lp))))
}

impl Node {
    fn indent(&self) -> usize {
        2 * self.depth.min(DEEPEST) as usize
    }

    pub(crate) fn write_heading(
        &self,
        f: &mut Formatter<'_>,
        kind: &str,
        func: &Function,
        source: &dyn Source,
        header: Block,
    ) -> fmt::Result {
        let indent = self.indent();
        write!(f, "{:indent$}{kind} {}", "", paint(TITLE, func.show_block(header)))?;
        if self.depth > DEEPEST {
            write!(f, ", {} deep,", self.depth)?;
        }
        match (sites::of_loop(source, func, header), first_line(func, header)) {
            (Some(site), _) => writeln!(f, " at {site}"),
            (None, Some(line)) => writeln!(f, " on line {line}"),
            (None, None) => writeln!(f),
        }
    }

    pub(crate) fn write_row(
        &self,
        f: &mut Formatter<'_>,
        label: &str,
        text: impl Display,
    ) -> fmt::Result {
        writeln!(f, "{:indent$}  {label:12}{text}", "", indent = self.indent())
    }
}
