//! What a report ends with: how many loops got each kind of answer, and the commonest reasons.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

const REASONS_SHOWN: usize = 5;

/// What one loop adds to the summary.
pub(crate) struct Finding {
    pub(crate) answer: &'static str,
    /// Why the answer is no better. It has no names, so that loops can share it.
    pub(crate) reason: Option<String>,
}

#[derive(Default)]
pub(crate) struct Summary {
    /// How many files were done to their end.
    pub(crate) files: usize,
    answers: Vec<(&'static str, usize)>,
    reasons: BTreeMap<String, usize>,
}

impl Summary {
    /// Findings may have these answers, which are printed in this order.
    pub(crate) fn new(answers: &[&'static str]) -> Self {
        Self { answers: answers.iter().map(|&answer| (answer, 0)).collect(), ..Self::default() }
    }

    pub(crate) fn add(&mut self, Finding { answer, reason }: Finding) {
        let known = self.answers.iter_mut().find(|(known, _)| *known == answer);
        known.expect("the command has listed its answers").1 += 1;
        if let Some(reason) = reason {
            *self.reasons.entry(reason).or_default() += 1;
        }
    }

    pub(crate) fn loops(&self) -> usize {
        self.answers.iter().map(|(_, loops)| loops).sum()
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.loops() {
            0 => return writeln!(f, "no loops"),
            1 => write!(f, "1 loop")?,
            loops => write!(f, "{loops} loops")?,
        }
        if self.files > 1 {
            write!(f, " in {} files", self.files)?;
        }
        let answers = self.answers.iter().map(|(answer, loops)| format!("{loops} {answer}"));
        writeln!(f, ": {}", answers.collect::<Vec<_>>().join(", "))?;

        let mut reasons: Vec<_> = self.reasons.iter().collect();
        reasons.sort_by_key(|&(_, &loops)| Reverse(loops));
        let width = reasons.first().map_or(0, |(_, loops)| loops.to_string().len());
        (reasons.iter().take(REASONS_SHOWN))
            .try_for_each(|(reason, loops)| writeln!(f, "  {loops:width$}  {reason}"))
    }
}
