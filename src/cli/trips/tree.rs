//! Prints loops as a tree, for people.

use std::fmt::{self, Display, Formatter};

use chrec::{Block, Count};

use super::{IRREDUCIBLE, Subject};
use crate::names::title;
use crate::outline::Node;
use crate::style::{ANSWER, DOUBT, TITLE, paint};
use crate::survey::Surveyed;
use crate::valuation::Evaluation;

impl Subject<'_> {
    pub(super) fn tree(&self) -> impl Display {
        fmt::from_fn(move |f| {
            let forest = self.scev.loops();
            writeln!(f, "{}", paint(TITLE, title(self.scev.func().name())))?;
            let (func, source) = (self.scev.func(), self.source);
            let node = |depth| Node { func, source, depth };
            for surveyed in self.loops {
                let node = node(forest.depth(surveyed.lp));
                Counted { subject: self, node }.write_loop(f, surveyed)?;
            }
            for &entry in forest.irreducible_entries() {
                node(1).write_heading(f, "cycle", entry)?;
                node(1).write_row(f, "unknown", paint(DOUBT, IRREDUCIBLE))?;
            }
            if self.loops.is_empty() && forest.irreducible_entries().is_empty() {
                writeln!(f, "  no loops")?;
            }
            Ok(())
        })
    }
}

struct Counted<'a> {
    subject: &'a Subject<'a>,
    node: Node<'a>,
}

impl Counted<'_> {
    fn write_loop(&self, f: &mut Formatter<'_>, surveyed: &Surveyed) -> fmt::Result {
        let (subject, scev, count) = (self.subject, self.subject.scev, &surveyed.count);
        self.node.write_heading(f, "loop", scev.loops().header(surveyed.lp))?;
        self.node.write_row(f, "back edges", self.exact(count))?;
        if let Some(bounds) = self.bounds(count) {
            self.node.write_row(f, "at most", bounds)?;
        }
        if let Some(predicated) = count.predicated {
            let (count, assumption) =
                (subject.show_count(predicated.count), scev.show(predicated.assumption));
            self.node.write_row(f, "predicated", format_args!("{count} if {assumption}"))?;
        }
        let is_constant = count.exact.is_ok_and(|count| scev.as_constant(count).is_some());
        if surveyed.trip_multiple > 1 && !is_constant {
            self.node.write_row(
                f,
                "trips",
                format_args!("a multiple of {}", surveyed.trip_multiple),
            )?;
        }
        if surveyed.exits.len() > 1 {
            surveyed.exits.iter().try_for_each(|(block, exit)| self.write_exit(f, *block, exit))?;
        }
        match &surveyed.evaluation {
            Some(evaluation) => self.node.write_row(f, "evaluated", self.evaluation(evaluation)),
            None => Ok(()),
        }
    }

    fn write_exit(&self, f: &mut Formatter<'_>, block: Block, count: &Count) -> fmt::Result {
        let (block, exact) = (self.subject.scev.func().show_block(block), self.exact(count));
        match self.bounds(count).filter(|_| count.exact.is_err()) {
            Some(max) => {
                self.node.write_row(f, "exit", format_args!("{block}: {exact}; at most {max}"))
            }
            None => self.node.write_row(f, "exit", format_args!("{block}: {exact}")),
        }
    }

    fn exact(&self, count: &Count) -> impl Display {
        let (exact, func) = (count.exact, self.subject.scev.func());
        fmt::from_fn(move |f| match exact {
            Ok(count) => paint(ANSWER, self.subject.show_count(count)).fmt(f),
            Err(why) => {
                write!(f, "{}: {}", paint(DOUBT, "unknown"), why.show(func))
            }
        })
    }

    fn bounds(&self, count: &Count) -> Option<String> {
        let (symbolic, constant) = self.subject.telling_bounds(count);
        match (symbolic.map(|max| self.subject.scev.show(max)), constant) {
            (Some(symbolic), Some(constant)) => Some(format!("{symbolic}, and {constant}")),
            (Some(symbolic), None) => Some(symbolic.to_string()),
            (None, constant) => constant.map(|constant| constant.to_string()),
        }
    }

    fn evaluation(&self, evaluation: &Evaluation) -> impl Display {
        fmt::from_fn(move |f| {
            let Evaluation::Count { count, is_exact, missing } = evaluation else {
                return f.write_str("not entered");
            };
            let count = paint(ANSWER, self.subject.show_count(*count));
            write!(f, "{}{count}", if *is_exact { "" } else { "at most " })?;
            if missing.is_empty() { Ok(()) } else { write!(f, "; needs {}", missing.join(", ")) }
        })
    }
}
