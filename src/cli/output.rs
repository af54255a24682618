//! Writes to the standard streams, and replaces files atomically.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;

use crate::failure::Failure;

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub(crate) fn tell(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Writes to standard output, in colour if that wants it.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    // Adapted in memory, as standard output would make a system call for each styled line.
    let mut adapted = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    let written = (adapted.write_all(text.as_bytes()))
        .and_then(|()| io::stdout().write_all(&adapted.into_inner()));
    written.map_err(|error| Failure::cannot_print(&error))
}

/// Writes to a file, or to standard output for `None` and `-`.
pub(crate) fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    match path.filter(|path| path.as_os_str() != "-") {
        Some(path) => replace(path, write).map_err(|e| Failure::cannot_write(path.display(), &e)),
        None => buffered(io::stdout().lock(), write).map_err(|error| Failure::cannot_print(&error)),
    }
}

fn buffered(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    write(&mut out)?;
    out.flush()
}

/// Writes a new file beside the old, and renames it. Devices and pipes are written as they are.
fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let is_stream = path.starts_with("/dev/fd") || path == Path::new("/dev/stdout");
    if is_stream || old.as_ref().is_some_and(|old| !old.is_file()) {
        return buffered(OpenOptions::new().append(true).open(path)?, write);
    }
    if old.is_some() {
        // Renaming asks only the directory, and would replace a file that the user may not write.
        OpenOptions::new().write(true).open(path)?;
    }
    let path = follow_links(path);
    let directory = path.parent().unwrap_or(Path::new(""));
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).open(name);
    let new = tempfile::Builder::new().prefix(".chrec").make_in(directory, create)?;
    if let Some(old) = old {
        #[cfg(unix)]
        keep_owner(new.as_file(), &old);
        new.as_file().set_permissions(old.permissions())?;
    }
    buffered(new.as_file(), write)?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Only a privileged user may give a file away, but others may still keep its group.
#[cfg(unix)]
fn keep_owner(new: &fs::File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new, None, Some(old.gid())))
        .ok();
}

/// Where a chain of symbolic links ends, whether or not a file is there yet.
fn follow_links(path: &Path) -> PathBuf {
    const LONGEST_CHAIN: usize = 64;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(LONGEST_CHAIN).last().unwrap_or_default()
}
