//! Colour, and text that is safe for a terminal.

use std::fmt::{self, Display};

pub(crate) use chrec::ir::printable;
use clap::builder::styling::{AnsiColor, Style};

pub(crate) const TITLE: Style = Style::new().bold();
pub(crate) const ANSWER: Style = AnsiColor::Green.on_default();
pub(crate) const DOUBT: Style = AnsiColor::Yellow.on_default();
pub(crate) const FAULT: Style = AnsiColor::Red.on_default().bold();

/// Styles text. `anstream` takes the style off again where a stream is to have no colour.
pub(crate) fn paint(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}
