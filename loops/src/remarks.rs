//! What a pass did to each loop, or why it did not.

use std::fmt;

use chrec_ir::{Block, Function};

/// One thing that a pass did to a loop, or its reason for leaving the loop alone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The pass's name on the command line.
    pub pass: &'static str,
    /// The name of the function.
    pub function: String,
    /// The loop's header at the time. A pass may have removed it since.
    pub header: Block,
    /// The header as messages show it, such as `%for.body`.
    pub header_name: String,
    /// What happened, as a clause in lower case.
    pub message: String,
}

/// One line: `@sum: %for.body: licm: hoisted 2 instructions`.
impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pass, function, header_name, message, .. } = self;
        write!(f, "@{}: {header_name}: {pass}: {message}", function.escape_debug())
    }
}

/// A number and a noun for a [`Remark`]: "1 load", "2 loads".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Collects [`Remark`]s. The default collects none, and costs nothing.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_llvm as llvm; }
/// # let func = chrec::llvm::parse_function(include_str!("../tests/nest.ll"))?;
/// # let header = func.succs(func.entry())[0];
/// let mut remarks = chrec::loops::Remarks::enabled();
/// remarks.note("unroll", &func, header, || "the body is too large".into());
/// assert_eq!(remarks.as_slice()[0].to_string(), "@nest: %outer: unroll: the body is too large");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    collected: Option<Vec<Remark>>,
}

impl Remarks {
    /// A collector that keeps remarks.
    pub fn enabled() -> Self {
        Self { collected: Some(Vec::new()) }
    }

    /// Whether remarks are kept.
    pub fn is_enabled(&self) -> bool {
        self.collected.is_some()
    }

    /// Notes something about the loop with this header. `message` runs only if remarks are kept.
    pub fn note(
        &mut self,
        pass: &'static str,
        func: &Function,
        header: Block,
        message: impl FnOnce() -> String,
    ) {
        if let Some(collected) = &mut self.collected {
            collected.push(Remark {
                pass,
                function: func.name().to_owned(),
                header,
                header_name: func.show_block(header).to_string(),
                message: message(),
            });
        }
    }

    /// The remarks so far, in order.
    pub fn as_slice(&self) -> &[Remark] {
        self.collected.as_deref().unwrap_or_default()
    }
}
