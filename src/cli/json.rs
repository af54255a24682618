//! Writes JSON objects.

use std::fmt::{self, Display, Write};

/// An object that is being appended to a string.
pub(crate) struct Object<'o> {
    out: &'o mut String,
    is_empty: bool,
}

impl<'o> Object<'o> {
    /// Appends an object with the fields that `fill` adds.
    pub(crate) fn write(out: &'o mut String, fill: impl FnOnce(&mut Self)) {
        out.push('{');
        let mut object = Self { out, is_empty: true };
        fill(&mut object);
        object.out.push('}');
    }

    fn key(&mut self, key: &str) -> &mut String {
        let separator = if std::mem::take(&mut self.is_empty) { "\"" } else { ", \"" };
        self.out.extend([separator, key, "\": "]);
        self.out
    }

    /// A number or a truth value, or null.
    pub(crate) fn literal(&mut self, key: &str, value: Option<impl Display>) {
        let out = self.key(key);
        match value {
            Some(value) => write!(out, "{value}").expect("a string takes any text"),
            None => out.push_str("null"),
        }
    }

    /// A string, or null.
    pub(crate) fn string(&mut self, key: &str, value: Option<impl Display>) {
        self.literal(key, value.map(quoted));
    }

    /// An array of strings.
    pub(crate) fn strings(&mut self, key: &str, items: &[String]) {
        let items: Vec<String> = items.iter().map(|item| quoted(item).to_string()).collect();
        self.literal(key, Some(format_args!("[{}]", items.join(", "))));
    }

    /// An object, or null.
    pub(crate) fn object<T>(
        &mut self,
        key: &str,
        value: Option<T>,
        fill: impl FnOnce(&mut Object<'_>, T),
    ) {
        match value {
            Some(value) => Object::write(self.key(key), |object| fill(object, value)),
            None => self.key(key).push_str("null"),
        }
    }

    /// An array of objects.
    pub(crate) fn objects<T>(
        &mut self,
        key: &str,
        items: &[T],
        fill: impl Fn(&mut Object<'_>, &T),
    ) {
        let out = self.key(key);
        out.push('[');
        for (position, item) in items.iter().enumerate() {
            out.push_str(if position > 0 { ", " } else { "" });
            Object::write(out, |object| fill(object, item));
        }
        out.push(']');
    }
}

fn quoted(text: impl Display) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        write!(Escaper(&mut *f), "{text}")?;
        f.write_char('"')
    })
}

struct Escaper<W>(W);

impl<W: Write> Write for Escaper<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(self.0, "\\{c}"),
            // Some readers end a line at these two.
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => {
                write!(self.0, "\\u{:04x}", u32::from(c))
            }
            _ => self.0.write_char(c),
        })
    }
}
