//! Keeps text from the input from acting on whoever reads it.

use std::fmt::{self, Display, Write};

/// Whether a character may steer a terminal, end a line, or turn the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text, with an escape for each character that [is unprintable](is_unprintable).
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// assert_eq!(chrec::ir::printable("é\n\u{202e}").to_string(), r"é\n\u{202e}");
/// ```
pub fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match is_unprintable(c) {
            true => c.escape_debug().fmt(f),
            false => f.write_char(c),
        })
    })
}
