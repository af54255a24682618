//! Where in the user's own source a loop or an instruction stands.

use std::fmt::{self, Display, Formatter};

use chrec::ir::Location;
use chrec::{Block, Function, Inst};

use crate::hosts::Source;

pub(crate) struct Site {
    /// Where it stands, or else the user's innermost call that has brought it in from a library.
    pub(crate) own: Location,
    /// Where it stands in that library.
    inlined_from: Option<Location>,
}

pub(crate) fn of_loop(source: &dyn Source, func: &Function, header: Block) -> Option<Site> {
    Some(Site::new(source.loop_location(func, header)?, || source.loop_inlined_at(func, header)))
}

pub(crate) fn of_inst(source: &dyn Source, func: &Function, inst: Inst) -> Option<Site> {
    Some(Site::new(source.location(func, inst)?, || source.inlined_at(func, inst)))
}

/// The place in the function itself that an instruction has come from. The first of a block stands for
/// the loop that starts there.
pub(crate) fn outermost(source: &dyn Source, func: &Function, inst: Inst) -> Option<Location> {
    let block = func.block_of(inst);
    match func.first_inst(block) == Some(inst) {
        true => {
            source.loop_inlined_at(func, block).pop().or_else(|| source.loop_location(func, block))
        }
        false => source.inlined_at(func, inst).pop().or_else(|| source.location(func, inst)),
    }
}

/// The file that a function is written in, by its first instruction that has a place.
pub(crate) fn file_of(source: &dyn Source, func: &Function) -> Option<String> {
    let mut insts = func.blocks().flat_map(|block| func.insts(block));
    insts.find_map(|inst| Some(outermost(source, func, inst)?.file))
}

/// The place without its folders, for the middle of a sentence.
pub(crate) fn briefly(Location { file, line, column, .. }: &Location) -> Location {
    let name = file.rsplit_once(['/', '\\']).map_or(&file[..], |(_, name)| name);
    Location::new(name.to_owned(), *line, *column)
}

impl Site {
    fn new(location: Location, calls: impl FnOnce() -> Vec<Location>) -> Self {
        let calls = if is_in_library(&location) { calls() } else { Vec::new() };
        match calls.into_iter().find(|call| !is_in_library(call)) {
            Some(own) => Self { own, inlined_from: Some(location) },
            None => Self { own: location, inlined_from: None },
        }
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.own.fmt(f)?;
        self.inlined_from.iter().try_for_each(|it| write!(f, ", inlined from {}", briefly(it)))
    }
}

/// Debug information does not say whose a file is, so this goes by where libraries are kept.
pub(crate) fn is_in_library(location: &Location) -> bool {
    const FOLDERS: [&str; 4] =
        ["/rustlib/src/", "/.cargo/registry/", "/usr/include/", "/include/c++/"];
    const ROOTS: [&str; 5] =
        ["/rustc/", "/rust/deps/", "library/core/", "library/alloc/", "library/std/"];
    let is_library = |path: &str| {
        ROOTS.iter().any(|root| path.starts_with(root))
            || FOLDERS.iter().any(|folder| path.contains(folder))
    };
    // rustc names the files of another crate from that crate's directory.
    let file = location.file.replace('\\', "/");
    is_library(&file)
        || (!file.starts_with('/') && is_library(&location.directory.replace('\\', "/")))
}
