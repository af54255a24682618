//! The headings and rows of a tree of loops.

use std::fmt::{self, Display, Formatter};

use chrec::{Block, Function, LoopForest};

use crate::hosts::Source;
use crate::style::{TITLE, paint, printable};

/// Deeper loops are indented no further, which keeps the output linear in the input.
const DEEPEST: u32 = 16;

/// The place of one loop in the tree.
pub(crate) struct Node<'a> {
    pub(crate) func: &'a Function,
    pub(crate) source: &'a dyn Source,
    pub(crate) depth: u32,
}

/// The line of the input file on which a block's code starts.
pub(crate) fn first_line(func: &Function, block: Block) -> Option<u32> {
    func.insts(block).find_map(|inst| func.line(inst))
}

/// The entry and the depth of each cycle that is no loop.
pub(crate) fn cycles(forest: &LoopForest) -> impl Iterator<Item = (Block, u32)> {
    (forest.irreducible_entries().iter().copied())
        .filter(|&entry| forest.headed_by(entry).is_none())
        .map(|entry| (entry, 1 + forest.loop_of(entry).map_or(0, |lp| forest.depth(lp))))
}

impl Node<'_> {
    fn indent(&self) -> usize {
        2 * self.depth.min(DEEPEST) as usize
    }

    pub(crate) fn write_heading(
        &self,
        f: &mut Formatter<'_>,
        kind: &str,
        header: Block,
    ) -> fmt::Result {
        let (func, indent) = (self.func, self.indent());
        write!(f, "{:indent$}{kind} {}", "", paint(TITLE, func.show_block(header)))?;
        if self.depth > DEEPEST {
            write!(f, ", {} deep,", self.depth)?;
        }
        match (self.source.loop_location(func, header), first_line(func, header)) {
            (Some(location), _) => match self.own_call(header, &location) {
                Some(call) => writeln!(
                    f,
                    " at {}, inlined from {}",
                    printable(&call),
                    printable(file_name(&location))
                )?,
                None => writeln!(f, " at {}", printable(&location))?,
            },
            (None, Some(line)) => writeln!(f, " on line {line}")?,
            (None, None) => writeln!(f)?,
        }
        if func.loop_hints(header).is_vectorized {
            self.write_row(f, "vectorised", "a vector body, or the remainder of one")?;
        }
        Ok(())
    }

    /// The user's innermost call that has brought the loop in, if the loop is a library's.
    fn own_call(&self, header: Block, location: &str) -> Option<String> {
        if !is_in_library(location) {
            return None;
        }
        self.source.loop_inlined_at(self.func, header).into_iter().find(|call| !is_in_library(call))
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

/// Debug information does not say whose a file is, so this goes by where libraries are kept.
fn is_in_library(location: &str) -> bool {
    const FOLDERS: [&str; 4] =
        ["/rustlib/src/", "/.cargo/registry/", "/usr/include/", "/include/c++/"];
    const ROOTS: [&str; 4] = ["/rustc/", "library/core/", "library/alloc/", "library/std/"];
    let path = location.replace('\\', "/");
    ROOTS.iter().any(|root| path.starts_with(root))
        || FOLDERS.iter().any(|folder| path.contains(folder))
}

fn file_name(location: &str) -> &str {
    location.rsplit_once(['/', '\\']).map_or(location, |(_, name)| name)
}
