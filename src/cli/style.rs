//! Colour, and text that is safe for a terminal.

use std::fmt::{self, Display, Write};
use std::io::IsTerminal;

use clap::builder::styling::{AnsiColor, Style};

pub(crate) const TITLE: Style = Style::new().bold();
pub(crate) const ANSWER: Style = AnsiColor::Green.on_default();
pub(crate) const DOUBT: Style = AnsiColor::Yellow.on_default();
pub(crate) const FAULT: Style = AnsiColor::Red.on_default().bold();

/// Applies styles if a stream is to have colour.
#[derive(Clone, Copy)]
pub(crate) struct Painter {
    has_colour: bool,
}

impl Painter {
    pub(crate) fn for_stream(stream: &impl IsTerminal) -> Self {
        let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self { has_colour: is_capable_terminal(stream) && !is_refused }
    }

    pub(crate) fn paint(self, style: Style, text: impl Display) -> impl Display {
        let style = if self.has_colour { style } else { Style::new() };
        fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
    }
}

/// Whether the stream goes to a terminal that understands escape sequences.
pub(crate) fn is_capable_terminal(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Text from the input, with escapes for what could break a line or steer a terminal.
pub(crate) fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c.is_control() {
            true => c.escape_debug().fmt(f),
            false => f.write_char(c),
        })
    })
}
