//! Reads and writes `.clif` files.

use std::fmt;
use std::ops::Range;
use std::panic::catch_unwind;

use chrec_ir::Function;
use cranelift_codegen::ir::entities::AnyEntity;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::verifier::VerifierResult;
use cranelift_codegen::{ir as clif, isa, verify_function};
use cranelift_reader::{ParseOptions, SourceMap, parse_test};

use crate::import::{Purpose, import_native};
use crate::source::origin_of;
use crate::{Error, ErrorKind, Exported, Source, export, export_trusted};

/// Cranelift's reader makes every entity up to the highest number that it meets. The highest
/// numbers of all functions may add up to this, plus the length of the file.
const SPARE_NUMBERS: usize = 1 << 22;

/// The functions of a `.clif` file. It prints as its text, in which only the functions that were
/// [exported](Self::export) to are written anew. Their test commands, and their comments that have
/// a line of their own, move to their top.
///
/// ```
/// use chrec::cranelift::File;
///
/// let text = "function %f(i8) -> i8 {\nblock0(v0: i8): ; as it was\n    return v0\n}\n";
/// let mut file = File::parse(text)?;
/// let (func, source) = file.import(0)?;
/// assert_eq!((func.name(), file.to_string().as_str()), ("f", text));
///
/// file.export(0, &func, &source)?;
/// assert!(!file.to_string().contains("as it was"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct File<'t> {
    text: &'t str,
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    function: clif::Function,
    /// From `function` to the closing brace.
    span: Range<usize>,
    /// Where things stand in the text, until the function is changed.
    places: Option<SourceMap>,
}

impl<'t> File<'t> {
    /// Reads a file, and runs Cranelift's verifier on each function.
    ///
    /// # Errors
    ///
    /// The first fault, with its line.
    pub fn parse(text: &'t str) -> Result<Self, Error> {
        let spans = find_functions(text)?;
        let first = spans.first().map_or(0, |span| span.start);
        let parsed = catch_unwind(|| parse_test(text, ParseOptions::default()))
            .map_err(|_| error_at(text, first, "Cranelift's reader gave up on this file"))?
            .map_err(|e| Error::malformed(e.location.line_number, e.message))?;
        if parsed.functions.len() != spans.len() {
            return Err(error_at(text, first, "cannot tell where the functions start and end"));
        }
        let entries = parsed.functions.into_iter().zip(spans).map(|((function, details), span)| {
            let verdict = catch_unwind(|| verify(&function))
                .map_err(|_| error_at(text, span.start, "Cranelift's verifier gave up here"))?;
            if let Some(fault) = verdict.err().and_then(|faults| faults.0.into_iter().next()) {
                let place = details.map.location(fault.location).unwrap_or(details.location);
                return Err(Error::malformed(place.line_number, fault.message));
            }
            Ok(Entry { function, span, places: Some(details.map) })
        });
        Ok(Self { text, entries: entries.collect::<Result<_, _>>()? })
    }

    /// The functions, in order.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = &clif::Function> {
        self.entries.iter().map(|entry| &entry.function)
    }

    /// [Imports](crate::import()) the function at this position for this machine, with the names and
    /// lines of the text.
    ///
    /// # Errors
    ///
    /// If there is none, or it has no body.
    pub fn import(&self, position: usize) -> Result<(Function, Source), Error> {
        self.import_for(position, Purpose::Rewriting)
    }

    /// [`import`](Self::import), for a caller that only asks questions.
    #[doc(hidden)]
    pub fn import_for_analysis(&self, position: usize) -> Result<(Function, Source), Error> {
        self.import_for(position, Purpose::Analysis)
    }

    fn import_for(&self, position: usize, purpose: Purpose) -> Result<(Function, Source), Error> {
        let Entry { function, places, .. } = self.entries.get(position).ok_or_else(no_function)?;
        let (mut func, source) = import_native(function, purpose)?;
        source.add_names(&mut func);
        for number in 0..func.inst_capacity() as u32 {
            let inst = func.id(number);
            let entity = origin_of(&func, inst).map(AnyEntity::Inst);
            if let Some(place) = entity.and_then(|entity| places.as_ref()?.location(entity)) {
                func.set_line(inst, place.line_number as u32);
            }
        }
        Ok((func, source))
    }

    /// [Exports](export()) to the function at this position.
    ///
    /// # Errors
    ///
    /// If there is none, and as for [`export()`]. The file is then unchanged.
    pub fn export(
        &mut self,
        position: usize,
        func: &Function,
        source: &Source,
    ) -> Result<Exported, Error> {
        self.change(position, |target| export(func, source, target))
    }

    /// [`export`](Self::export), for a function that only chrec's own passes have changed.
    #[doc(hidden)]
    pub fn export_trusted(
        &mut self,
        position: usize,
        func: &Function,
        source: &Source,
    ) -> Result<Exported, Error> {
        self.change(position, |target| export_trusted(func, source, target))
    }

    fn change(
        &mut self,
        position: usize,
        write: impl FnOnce(&mut clif::Function) -> Result<Exported, Error>,
    ) -> Result<Exported, Error> {
        let entry = self.entries.get_mut(position).ok_or_else(no_function)?;
        write(&mut entry.function).inspect(|_| entry.places = None)
    }
}

fn no_function() -> Error {
    Error::new(ErrorKind::NoBody, "the file has no function at that position")
}

impl fmt::Display for File<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut copied = 0;
        for entry in self.entries.iter().filter(|entry| entry.places.is_none()) {
            f.write_str(&self.text[copied..entry.span.start])?;
            let printed = entry.function.to_string();
            let (head, body) = printed.trim_end().split_once('\n').unwrap_or((&printed, ""));
            writeln!(f, "{head}")?;
            for comment in lasting_comments(&self.text[entry.span.clone()]) {
                writeln!(f, "    {comment}")?;
            }
            f.write_str(body)?;
            copied = entry.span.end;
        }
        f.write_str(&self.text[copied..])
    }
}

/// The comments that are not about the instruction beside them: those on lines of their own, and
/// commands such as `; run:`, which Cranelift's test runner takes from anywhere in a function.
fn lasting_comments(function: &str) -> impl Iterator<Item = &str> {
    tokens(function).filter(|(_, token)| token.starts_with(';')).filter_map(|(start, comment)| {
        let before = function[..start].rsplit('\n').next().unwrap_or_default();
        let word =
            comment.trim_start_matches([';', ' ', '\t']).split(':').next().unwrap_or_default();
        let is_command = matches!(word.trim_end(), "run" | "print")
            || (comment.contains(':') && word.bytes().all(|byte| byte.is_ascii_lowercase()));
        (before.trim().is_empty() || is_command).then(|| comment.trim_end())
    })
}

/// Cranelift's verifier accepts special registers only for a target, so it gets this machine.
fn verify(function: &clif::Function) -> VerifierResult<()> {
    use clif::Opcode::{GetFramePointer, GetPinnedReg, GetReturnAddress, SetPinnedReg};
    let mut flags = settings::builder();
    for setting in ["enable_pinned_reg", "preserve_frame_pointers"] {
        flags.enable(setting).expect("Cranelift has this setting");
    }
    let flags = settings::Flags::new(flags);
    let mut insts = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    if insts.any(|inst| {
        matches!(
            function.dfg.insts[inst].opcode(),
            GetPinnedReg | SetPinnedReg | GetFramePointer | GetReturnAddress
        )
    }) && let Ok(machine) = isa::lookup_by_name(std::env::consts::ARCH)
        && let Ok(machine) = machine.finish(flags.clone())
    {
        return verify_function(function, &*machine);
    }
    verify_function(function, &flags)
}

fn error_at(text: &str, offset: usize, message: &str) -> Error {
    Error::malformed(1 + text[..offset].matches('\n').count(), message)
}

/// The words, braces and comments of the text, with their offsets, outside strings.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '%';
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (end, &text[end..]);
            let first = rest.chars().next()?;
            end += match first {
                ';' => rest.find('\n').unwrap_or(rest.len()),
                '"' => rest[1..].find('"').map_or(rest.len(), |length| length + 2),
                _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            if is_word(first) || matches!(first, '{' | '}' | ';') {
                return Some((start, &text[start..end]));
            }
        }
    })
}

/// The span of each function. Refuses entity numbers that would exhaust memory.
fn find_functions(text: &str) -> Result<Vec<Range<usize>>, Error> {
    let (mut spans, mut start, mut depth) = (Vec::new(), 0, 0usize);
    let (mut spare, mut highest) = (SPARE_NUMBERS + text.len(), 0);
    for (offset, token) in tokens(text) {
        match token {
            "function" if depth == 0 => start = offset,
            "{" => depth += 1,
            "}" if depth == 1 => {
                spans.push(start..offset + 1);
                (depth, spare, highest) = (0, spare - highest, 0);
            }
            "}" => depth = depth.saturating_sub(1),
            _ => highest = highest.max(entity_number(token).unwrap_or(0)),
        }
        if highest > spare {
            return Err(error_at(text, offset, &format!("the number of {token} is too high")));
        }
    }
    Ok(spans)
}

fn entity_number(word: &str) -> Option<usize> {
    let (kind, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    let kinds = ["v", "block", "ss", "dss", "dt", "gv", "sig", "fn", "region"];
    digits.parse().ok().filter(|_| kinds.contains(&kind))
}
