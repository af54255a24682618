//! Cranelift's `.clif` files.

use std::io::{self, Write};
use std::sync::RwLock;

use chrec::cranelift::{self, File};
use chrec::{Function, Pipeline, Target};

use super::{Host, Import, Source};
use crate::failure::Failure;
use crate::input::Input;

struct Cranelift<'a> {
    input: &'a Input,
    /// The input as Cranelift's reader needs it: UTF-8, without a byte-order mark.
    text: &'a str,
    file: RwLock<File<'a>>,
    names: Vec<String>,
}

pub(super) fn open(
    input: &Input,
    work: impl FnOnce(&dyn Host) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let text = String::from_utf8_lossy(&input.bytes);
    let text = text.trim_start_matches('\u{feff}');
    // Cranelift's reader panics on some bad input, which `File::parse` reports as an error.
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let file = File::parse(text);
    std::panic::set_hook(hook);
    let file = file.map_err(|error| failure(input, &error))?;
    let names = file.functions().map(|function| function.name.to_string()).collect();
    work(&Cranelift { input, text, file: RwLock::new(file), names })
}

impl<'a> Cranelift<'a> {
    fn imported(
        &self,
        position: usize,
        import: impl FnOnce(&File<'a>, usize) -> Result<(Function, cranelift::Source), cranelift::Error>,
    ) -> Import<'_> {
        match import(&self.file.read().expect("no job panicked"), position) {
            Ok((func, source)) => Ok((func, Box::new((self, position, source)))),
            Err(error) => Err(error.to_string()),
        }
    }
}

/// Cranelift tells no column, so all of the line is marked.
fn failure(input: &Input, error: &cranelift::Error) -> Failure {
    let line = error.line().unwrap_or(1);
    let mut lines = input.bytes.split_inclusive(|&byte| byte == b'\n');
    let start: usize = lines.by_ref().take(line as usize - 1).map(<[u8]>::len).sum();
    let text = lines.next().unwrap_or_default();
    let span = start + text.len() - text.trim_ascii_start().len()..start + text.len();
    Failure::bad_input(error.message())
        .at(format_args!("{}:{line}", input.name), input.snippet(line, span))
        .with_remedy("mend the line; the syntax is that of Cranelift 0.135")
}

impl Host for Cranelift<'_> {
    fn definitions(&self) -> Vec<(&str, bool)> {
        self.names.iter().map(|name| (name.strip_prefix('%').unwrap_or(name), true)).collect()
    }

    fn import(&self, position: usize) -> Result<Import<'_>, Failure> {
        Ok(self.imported(position, File::import))
    }

    fn import_for_analysis(&self, position: usize) -> Result<Import<'_>, Failure> {
        Ok(self.imported(position, File::import_for_analysis))
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let text = self.file.read().expect("no job panicked").to_string();
        out.write_all(if text == self.text { &self.input.bytes } else { text.as_bytes() })
    }

    fn default_passes(&self) -> Pipeline {
        Pipeline::for_cranelift()
    }

    /// The first `target` line's, or else this machine, as for a JIT.
    fn target(&self, chosen: Option<Target>) -> Target {
        let lines = self.text.lines().map(str::split_whitespace);
        let mut starts = lines.filter_map(|mut words| words.next().zip(words.next()));
        let named =
            || starts.find(|line| line.0 == "target").map(|line| Target::from_triple(line.1));
        cranelift::tune(chosen.or_else(named).unwrap_or_else(Target::native))
    }
}

impl Source for (&Cranelift<'_>, usize, cranelift::Source) {
    fn replace(&self, func: &Function) -> Result<(), String> {
        let (host, position, source) = self;
        let mut file = host.file.write().expect("no job panicked");
        file.export_trusted(*position, func, source).map(drop).map_err(|error| error.to_string())
    }
}
