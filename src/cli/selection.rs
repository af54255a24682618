//! Finds the functions that the user names, or suggests others.

use std::fmt::Display;

use crate::args::bare;
use crate::failure::{Failure, nearest};
use crate::hosts::Entry;
use crate::names::{demangled, path, without_glsl_types};

/// The function with this symbol, or else all with this name in the source.
pub(crate) fn named<'a>(entries: &[Entry<'a>], wanted: &str) -> Vec<Entry<'a>> {
    let with_symbol = |symbol| entries.iter().find(|entry| entry.name == symbol);
    if let Some(&entry) = with_symbol(wanted).or_else(|| with_symbol(bare(wanted))) {
        return vec![entry];
    }
    let is_meant = |entry: &&Entry<'_>| {
        [demangled, path].iter().any(|form| form(entry.name).is_some_and(|name| name == wanted))
            || without_glsl_types(entry.name) == bare(wanted)
    };
    entries.iter().filter(is_meant).copied().collect()
}

/// Looks for the names of `--function` in one file after another.
pub(crate) struct Search<'a> {
    wanted: &'a [String],
    /// Those that no file has had so far.
    missing: Vec<&'a str>,
    /// What the files had instead.
    symbols: Vec<String>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(wanted: &'a [String]) -> Self {
        Self { wanted, missing: wanted.iter().map(String::as_str).collect(), symbols: Vec::new() }
    }

    /// The functions of a file that are wanted: all, if none is named.
    pub(crate) fn select<'e>(&mut self, mut entries: Vec<Entry<'e>>) -> Vec<Entry<'e>> {
        if self.wanted.is_empty() {
            return entries;
        }
        let mut positions = Vec::new();
        for wanted in self.wanted {
            let found = named(&entries, wanted);
            self.missing.retain(|name| name != wanted || found.is_empty());
            positions.extend(found.iter().map(|entry| entry.position));
        }
        if !self.missing.is_empty() {
            self.symbols.extend(entries.iter().map(|entry| entry.name.to_owned()));
        }
        entries.retain(|entry| positions.contains(&entry.position));
        entries
    }

    /// Fails if a name was in none of the files, which `place` stands for.
    pub(crate) fn finish(self, place: impl Display) -> Result<(), Failure> {
        match self.missing.first() {
            Some(name) => Err(undefined(place, name, self.symbols.iter().map(String::as_str))),
            None => Ok(()),
        }
    }
}

/// None of these symbols has the name.
pub(crate) fn undefined<'a>(
    place: impl Display,
    wanted: &str,
    symbols: impl Iterator<Item = &'a str>,
) -> Failure {
    const SUGGESTED: usize = 3;
    const LISTED: usize = 12;
    let symbols: Vec<&str> = symbols.collect();
    let readable =
        |&symbol: &&str| path(symbol).unwrap_or_else(|| without_glsl_types(symbol).to_owned());
    let paths: Vec<String> = symbols.iter().map(readable).collect();
    let mut near = nearest(bare(wanted), paths.iter().map(String::as_str));
    if near.is_empty() {
        near = nearest(bare(wanted), symbols.iter().copied());
    }
    let listed = paths[..paths.len().min(LISTED)].join(", ");
    let remedy = match paths.len() {
        0 => "it has no function with a body".to_owned(),
        _ if !near.is_empty() => {
            format!("did you mean `{}`?", near[..near.len().min(SUGGESTED)].join("` or `"))
        }
        1..=LISTED => format!("it defines {listed}"),
        all => format!("it defines {listed} and {} more", all - LISTED),
    };
    Failure::bad_usage(format_args!("{place} defines no function named `{wanted}`"))
        .with_remedy(remedy)
}
