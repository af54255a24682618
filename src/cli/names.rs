//! The names that functions have in Rust and C++ source.

use std::fmt::{self, Write};

use chrec::{Function, Inst};
use cpp_demangle::{DemangleOptions, Symbol};

use crate::args::bare;
use crate::style::printable;

/// A C++ symbol can refer to its own parts, so a short one may stand for a name of any length.
const LONGEST_NAME: usize = 64 << 10;

/// A function as reports name it: `geo::area(int)`, or `@area` if its symbol is not mangled.
pub(crate) fn title(symbol: &str) -> String {
    match demangled(symbol) {
        Some(name) => printable(&name).to_string(),
        None => format!("@{}", printable(without_glsl_types(symbol))),
    }
}

/// The function that an instruction calls, as messages name it.
pub(crate) fn callee(func: &Function, inst: Inst) -> Option<String> {
    let symbol = bare(func.callee(inst)?);
    let name = match path(symbol) {
        Some(path) if matches!(language(symbol), Language::Rust) && path.contains('<') => {
            without_modules(&path)
        }
        Some(path) => path,
        None => without_glsl_types(symbol).to_owned(),
    };
    Some(printable(&name).to_string())
}

/// `clear`, for `clear(i1;`. glslang appends the types of the parameters, and never closes the bracket.
pub(crate) fn without_glsl_types(symbol: &str) -> &str {
    symbol
        .split_once('(')
        .filter(|(_, types)| !types.contains(')'))
        .map_or(symbol, |(name, _)| name)
}

/// `<Iter<T> as Iterator>::next`, for a Rust path that spells out where each of those is declared.
fn without_modules(path: &str) -> String {
    let mut short = String::new();
    for piece in path.split_inclusive("::") {
        let body = piece.strip_suffix("::");
        let is_of_module = |c: char| c.is_lowercase() || c.is_ascii_digit() || c == '_';
        let before = body.map(|body| body.trim_end_matches(is_of_module));
        let is_module = |before: &&str| !before.ends_with(|c: char| c.is_alphabetic() || c == '>');
        short += before.filter(is_module).unwrap_or(piece);
    }
    short
}

pub(crate) enum Language {
    Rust,
    Cpp,
    /// The symbol is not mangled.
    Other,
}

pub(crate) fn language(symbol: &str) -> Language {
    // Rust's older symbols look like those of C++, but end in a hash.
    let has_hash = |name: rustc_demangle::Demangle<'_>| name.to_string() != format!("{name:#}");
    match path(symbol) {
        None => Language::Other,
        Some(_) if symbol.starts_with("_R") => Language::Rust,
        Some(_) if rustc_demangle::try_demangle(symbol).is_ok_and(has_hash) => Language::Rust,
        Some(_) => Language::Cpp,
    }
}

/// The name in the source: with its parameters in C++, and without its hash in Rust.
pub(crate) fn demangled(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new().no_return_type())
}

/// The same without parameters, which overloads share.
pub(crate) fn path(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new().no_return_type().no_params())
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    // Without a prefix, the crates would take C's `f` for `float`, and `RC4_init` for `init`.
    if !(symbol.starts_with("_Z") || symbol.starts_with("_R")) {
        return None;
    }
    let mut name = Bounded(String::new());
    // Rust's older symbols are valid in C++ too, so Rust is asked first.
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(name, "{rust:#}").ok()?,
        Err(_) => {
            // The crate stops at the `requires` clause of C++20, which starts with a `Q`.
            let (parsed, [] | [b'Q', ..]) = Symbol::with_tail(symbol).ok()? else { return None };
            parsed.structured_demangle(&mut name, &options).ok()?
        }
    }
    Some(name.0)
}

/// Refuses text past [`LONGEST_NAME`].
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}
