//! What a pass did to each loop, or why it did not.

use chrec_ir::{Block, Function};

/// One thing that a pass did to a loop, or its reason for leaving the loop alone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The pass's name on the command line.
    pub pass: &'static str,
    /// The loop's header as messages show it, such as `%for.body`.
    pub header: String,
    /// What happened, as a clause in lower case.
    pub message: String,
}

/// Collects [`Remark`]s. The default collects none, and costs nothing.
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
                header: func.show_block(header).to_string(),
                message: message(),
            });
        }
    }

    /// The remarks so far, in order.
    pub fn as_slice(&self) -> &[Remark] {
        self.collected.as_deref().unwrap_or_default()
    }
}
