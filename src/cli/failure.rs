//! Why a command failed: the cause, the place and the remedy.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use crate::style::{FAULT, TITLE, paint, printable};

#[derive(Debug)]
pub(crate) struct Failure {
    status: u8,
    is_of_output: bool,
    cause: String,
    place: Option<String>,
    snippet: Option<Box<Snippet>>,
    remedy: Option<String>,
}

/// A line of the input, and the characters of it that are at fault.
#[derive(Debug)]
pub(crate) struct Snippet {
    pub(crate) line: u32,
    pub(crate) text: String,
    pub(crate) start: usize,
    pub(crate) length: usize,
}

impl Failure {
    fn new(status: u8, cause: impl Display) -> Self {
        Self {
            status,
            is_of_output: false,
            cause: cause.to_string(),
            place: None,
            snippet: None,
            remedy: None,
        }
    }

    pub(crate) fn bad_input(cause: impl Display) -> Self {
        Self::new(1, cause)
    }

    pub(crate) fn bad_usage(cause: impl Display) -> Self {
        Self::new(2, cause)
    }

    /// A reader that has closed its pipe has all that it wants, so that ends the run quietly.
    pub(crate) fn cannot_print(error: &io::Error) -> Self {
        let failure = match error.kind() {
            ErrorKind::BrokenPipe => Self::new(0, ""),
            _ => Self::bad_input(format_args!("cannot write the output: {error}"))
                .with_remedy("send standard output to a place that has room and can be written"),
        };
        Self { is_of_output: true, ..failure }
    }

    /// The file that `-o` names cannot be written.
    pub(crate) fn cannot_write(name: impl Display, error: &io::Error) -> Self {
        let failure = Self::bad_input(format_args!("cannot write {name}: {error}"));
        match error.kind() {
            ErrorKind::BrokenPipe => Self::cannot_print(error),
            ErrorKind::NotFound => failure.with_remedy("create its directory first"),
            ErrorKind::IsADirectory => failure.with_remedy("give -o the name of a file"),
            _ => failure.with_remedy("name another place with -o"),
        }
    }

    pub(crate) fn at(self, place: impl Display, snippet: Option<Snippet>) -> Self {
        Self { place: Some(place.to_string()), snippet: snippet.map(Box::new), ..self }
    }

    pub(crate) fn with_remedy(self, remedy: impl Display) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }

    /// Whether standard output or the command line is at fault, so that no other file would help.
    pub(crate) fn is_final(&self) -> bool {
        self.is_of_output || self.status == 2
    }

    pub(crate) fn status(&self) -> ExitCode {
        ExitCode::from(self.status)
    }

    /// Tells the user.
    pub(crate) fn report(&self) {
        if self.status != 0 {
            anstream::stderr().write_all(self.render().as_bytes()).ok();
        }
    }

    fn render(&self) -> String {
        let cause = paint(TITLE, printable(&self.cause));
        let mut lines = vec![format!("{} {cause}", paint(FAULT, "error:"))];
        lines.extend(self.place.iter().map(|place| format!(" --> {}", printable(place))));
        if let Some(Snippet { line, text, start, length }) = self.snippet.as_deref() {
            let (gutter, marks) = (line.to_string().len(), "^".repeat(*length));
            lines.push(format!(" {line} | {text}"));
            lines.push(format!(" {:gutter$} | {:start$}{}", "", "", paint(FAULT, marks)));
        }
        let help = paint(TITLE, "help:");
        lines.extend(self.remedy.iter().map(|remedy| format!("{help} {}", printable(remedy))));
        lines.join("\n") + "\n"
    }
}

/// The known names that `wanted` may be a slip for, or a part of, the likeliest first.
pub(crate) fn nearest<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let slips = |name: &str| {
        (name.len().abs_diff(wanted.len()) <= 2)
            .then(|| strsim::osa_distance(&wanted.to_lowercase(), &name.to_lowercase()))
            .filter(|&slips| slips <= wanted.len().div_ceil(4).min(3))
    };
    let distance = |name: &str| {
        (slips(name).or_else(|| slips(name.rsplit_once("::")?.1)))
            .or_else(|| (wanted.len() > 2 && name.contains(wanted)).then_some(name.len()))
    };
    let near: BTreeSet<_> = known.filter_map(|name| Some((distance(name)?, name))).collect();
    near.into_iter().map(|(_, name)| name).collect()
}
