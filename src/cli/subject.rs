//! What `trips` and `deps` have in common: a function, and something to say of each of its loops.

use std::cell::OnceCell;
use std::fmt::{self, Display, Formatter};

use chrec::ir::Location;
use chrec::{Block, Loop, ScalarEvolution};
use serde_json::{Value, json};

use crate::glossary::Glossary;
use crate::hosts::Source;
use crate::jobs::{Jobs, Report};
use crate::json::{joined, lines};
use crate::names::{demangled, title};
use crate::outline::{Node, block_name, cycles, first_line};
use crate::parts::{Part, parts};
use crate::style::{DOUBT, TITLE, paint};
use crate::summary::Finding;
use crate::unoptimized::is_unoptimized;

pub(crate) const UNKNOWN: &str = "unknown";
pub(crate) const IRREDUCIBLE: &str =
    "the cycle is irreducible: it can be entered at more than one block";

/// A function that has been analysed.
pub(crate) struct Subject<'a> {
    pub(crate) jobs: &'a Jobs<'a>,
    pub(crate) scev: &'a ScalarEvolution<'a>,
    pub(crate) source: &'a dyn Source,
    pub(crate) glossary: Glossary<'a>,
    /// How many stack slots it had before the analysis.
    slots: usize,
    is_unoptimized: OnceCell<bool>,
}

/// What a command says of one loop.
pub(crate) trait Account {
    fn lp(&self) -> Loop;

    fn finding(&self, subject: &Subject<'_>) -> Finding;

    /// The rows under the loop's heading.
    fn write(&self, f: &mut Formatter<'_>, node: &Node, subject: &Subject<'_>) -> fmt::Result;

    /// The fields of its record, after those that say which loop it is.
    fn fields(&self, subject: &Subject<'_>) -> Value;

    /// The same fields for a cycle that is no loop.
    fn fields_of_cycle() -> Value;
}

impl<'a> Subject<'a> {
    pub(crate) fn new(
        jobs: &'a Jobs<'a>,
        scev: &'a ScalarEvolution<'a>,
        source: &'a dyn Source,
        slots: usize,
    ) -> Self {
        Self {
            jobs,
            scev,
            source,
            glossary: Glossary::new(scev, source, &jobs.types),
            slots,
            is_unoptimized: OnceCell::new(),
        }
    }

    pub(crate) fn is_unoptimized(&self) -> bool {
        *self.is_unoptimized.get_or_init(|| is_unoptimized(self.scev.func(), self.slots))
    }

    /// `loops` has each loop before those nested in it.
    pub(crate) fn report(&self, loops: &[impl Account], as_json: bool) -> Report {
        let of_cycle = |_| Finding { answer: UNKNOWN, reason: Some(IRREDUCIBLE.to_owned()) };
        let cycles = cycles(self.scev.loops()).map(of_cycle);
        let findings: Vec<_> = loops.iter().map(|it| it.finding(self)).chain(cycles).collect();
        let parts = parts(self.scev, self.source);
        let stdout = match as_json {
            true => self.records(loops, &parts),
            false if findings.is_empty() && !self.jobs.are_named => String::new(),
            false => fmt::from_fn(|f| self.write_tree(f, loops, &parts)).to_string(),
        };
        Report { stdout, findings, ..Report::default() }
    }

    fn write_tree(
        &self,
        f: &mut Formatter<'_>,
        loops: &[impl Account],
        parts: &[Option<Part>],
    ) -> fmt::Result {
        let (func, forest) = (self.scev.func(), self.scev.loops());
        writeln!(f, "{}", paint(TITLE, title(func.name())))?;
        for account in loops {
            let (lp, node) = (account.lp(), Node { depth: forest.depth(account.lp()) });
            node.write_heading(f, "loop", func, self.source, forest.header(lp))?;
            if let Some(part) = parts[lp.as_u32() as usize] {
                node.write_row(f, "part", part.description())?;
            }
            account.write(f, &node, self)?;
        }
        for &entry in forest.irreducible_entries() {
            let node = Node { depth: 1 };
            node.write_heading(f, "cycle", func, self.source, entry)?;
            node.write_row(f, UNKNOWN, paint(DOUBT, IRREDUCIBLE))?;
        }
        if loops.is_empty() && forest.irreducible_entries().is_empty() {
            writeln!(f, "  no loops")?;
        }
        Ok(())
    }

    fn records<A: Account>(&self, loops: &[A], parts: &[Option<Part>]) -> String {
        let (func, forest) = (self.scev.func(), self.scev.loops());
        let demangled = demangled(func.name());
        let place = |header: Block, depth: u32, part: Option<Part>| {
            let calls = self.source.loop_inlined_at(func, header);
            json!({
                "file": self.jobs.input.name,
                "function": func.name(),
                "demangled": demangled,
                "header": block_name(func, header),
                "depth": depth,
                "location": text(self.source.loop_location(func, header)),
                "inlined_at": calls.iter().map(Location::to_string).collect::<Value>(),
                "line": first_line(func, header),
                "vectorized": func.loop_hints(header).is_vectorized,
                "part": part.map(Part::name),
            })
        };
        let of_loop = |account: &A| {
            let (lp, fields) = (account.lp(), account.fields(self));
            joined([
                place(forest.header(lp), forest.depth(lp), parts[lp.as_u32() as usize]),
                fields,
            ])
        };
        let of_cycle = |(entry, depth)| joined([place(entry, depth, None), A::fields_of_cycle()]);
        lines(loops.iter().map(of_loop).chain(cycles(forest).map(of_cycle)))
    }
}

/// A string or null.
pub(crate) fn text(shown: Option<impl Display>) -> Value {
    shown.map(|shown| shown.to_string()).into()
}
