//! Writes JSON, an object a line.

use chrec::ir::is_unprintable;
use serde_json::Value;

/// The records, a line each.
pub(crate) fn lines(records: impl IntoIterator<Item = Value>) -> String {
    let mut out = String::new();
    for record in records {
        // JSON allows these as they are, but a terminal may obey them, or a reader end a line.
        for c in record.to_string().chars() {
            match is_unprintable(c) {
                true => out.push_str(&format!("\\u{:04x}", u32::from(c))),
                false => out.push(c),
            }
        }
        out.push('\n');
    }
    out
}

/// One object with the fields of several, in order.
pub(crate) fn joined<const N: usize>(objects: [Value; N]) -> Value {
    let fields = |object| match object {
        Value::Object(fields) => fields,
        _ => unreachable!("only objects are joined"),
    };
    Value::Object(objects.into_iter().flat_map(fields).collect())
}
