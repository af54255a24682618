//! Prints verdicts as a tree, for people.

use std::fmt::{self, Display, Formatter};

use chrec::Inst;
use chrec::dependence::Verdict;
use chrec::loops::show_inst;

use super::{IRREDUCIBLE, Judged, Subject, describe};
use crate::names::title;
use crate::outline::{Node, cycles};
use crate::style::{ANSWER, DOUBT, TITLE, paint, printable};

impl Subject<'_> {
    pub(super) fn tree(&self) -> impl Display {
        fmt::from_fn(move |f| {
            let (func, forest) = (self.scev.func(), self.scev.loops());
            writeln!(f, "{}", paint(TITLE, title(func.name())))?;
            let node = |depth| Node { func, source: self.source, depth };
            for judged in self.loops {
                self.write_loop(f, &node(forest.depth(judged.lp)), judged)?;
            }
            for (entry, _) in cycles(forest) {
                node(1).write_heading(f, "cycle", entry)?;
                node(1).write_row(f, "unknown", paint(DOUBT, IRREDUCIBLE))?;
            }
            if self.loops.is_empty() && forest.irreducible_entries().is_empty() {
                writeln!(f, "  no loops")?;
            }
            Ok(())
        })
    }

    fn write_loop(&self, f: &mut Formatter<'_>, node: &Node<'_>, judged: &Judged) -> fmt::Result {
        let func = self.scev.func();
        node.write_heading(f, "loop", self.scev.loops().header(judged.lp))?;
        let (style, verdict) = match judged.verdict {
            Verdict::Independent => (ANSWER, "independent".to_owned()),
            Verdict::Conflict(it) if it.min_distance > 1 => {
                (DOUBT, format!("may conflict, {} or more iterations apart", it.min_distance))
            }
            Verdict::Conflict(_) => (DOUBT, "may conflict".to_owned()),
            _ => (DOUBT, "unknown".to_owned()),
        };
        let reason = self.reason(judged.verdict).map(|it| format!(": {it}")).unwrap_or_default();
        node.write_row(f, "memory", format_args!("{}{reason}", paint(style, verdict)))?;
        if let Verdict::Conflict(conflict) = judged.verdict {
            node.write_row(f, "from", self.access_in_words(conflict.source))?;
            node.write_row(f, "to", self.access_in_words(conflict.sink))?;
            match &judged.dependence {
                Some(dependence) => node.write_row(f, "dependence", dependence)?,
                None => node.write_row(f, "dependence", conflict.kind)?,
            }
        }
        if let Some(condition) = judged.condition {
            node.write_row(f, "but not if", self.scev.show(condition))?;
        }
        for &slot in &judged.private_slots {
            node.write_row(f, "private", func.show(slot))?;
        }
        for &(phi, role) in &judged.phis {
            let ((role, operation), phi) = (describe(role), func.show(phi));
            match operation {
                Some(operation) if role == "other" => {
                    let doubt = "whose result depends on the order";
                    node.write_row(
                        f,
                        role,
                        format_args!("{phi}, a reduction by {operation}, {doubt}"),
                    )?
                }
                Some(operation) => {
                    node.write_row(f, role, format_args!("{phi}, by {operation}"))?
                }
                None => node.write_row(f, role, phi)?,
            }
        }
        Ok(())
    }

    fn access_in_words(&self, inst: Inst) -> String {
        let func = self.scev.func();
        match self.source.location(func, inst) {
            Some(location) => format!("{}, {}", printable(&location), show_inst(func, inst)),
            None => show_inst(func, inst).to_string(),
        }
    }
}
