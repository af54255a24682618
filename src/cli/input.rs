//! The bytes of the input, and places in them.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use crate::failure::{Failure, Snippet};

/// No host reads more. An endless stream is refused when it gets this far.
const MAX_BYTES: u64 = 1 << 31;
/// How many characters a snippet shows on either side of a fault's start.
const CONTEXT: usize = 60;

pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let is_stdin = path.as_os_str() == "-";
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = if is_stdin { read_all(io::stdin().lock(), 0) } else { read_file(path) };
        let bytes = bytes.map_err(|error| {
            let remedy = match error.kind() {
                ErrorKind::NotFound => "check the path, or give - for standard input",
                ErrorKind::IsADirectory => "name one file in it",
                ErrorKind::FileTooLarge => "split the module, as `llvm-split` does",
                _ => "check that you may read it",
            };
            Failure::bad_input(format_args!("cannot read {name}: {error}")).with_remedy(remedy)
        })?;
        Ok(Self { name, bytes })
    }

    /// The line that has these bytes, shortened and made safe for a terminal.
    pub(crate) fn snippet(&self, line: u32, span: Range<usize>) -> Option<Snippet> {
        let (before, after) = self.bytes.split_at(span.start);
        let is_newline = |byte: &u8| b"\r\n".contains(byte);
        let before = &before[before.len().saturating_sub(4 * CONTEXT)..];
        let before = characters(before.rsplit(is_newline).next()?);
        let before = &before[before.len().saturating_sub(CONTEXT)..];
        let after = after[..after.len().min(4 * CONTEXT)].split(is_newline).next()?;
        let length = characters(&after[..span.len().min(after.len())]).len().clamp(1, CONTEXT);
        let text: String = before.iter().chain(characters(after).iter().take(CONTEXT)).collect();
        (!text.trim().is_empty()).then_some(Snippet { line, text, start: before.len(), length })
    }
}

fn characters(bytes: &[u8]) -> Vec<char> {
    let shown = |c: char| match c {
        '\t' => ' ',
        _ if chrec::ir::is_unprintable(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').chars().map(shown).collect()
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

fn read_all(source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::new(ErrorKind::FileTooLarge, "it is over the limit of 2 GiB");
    if expected > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected as usize + 1)?;
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}
