//! Prints verdicts as JSON, an object a line.

use std::fmt::Write;

use chrec::dependence::Verdict;
use chrec::{Block, Inst};
use serde_json::{Value, json};

use super::{IRREDUCIBLE, Judged, Subject, describe};
use crate::outline::first_line;

impl Subject<'_> {
    pub(super) fn records(&self) -> String {
        let forest = self.scev.loops();
        let cycles = self.cycles().map(|entry| {
            let depth = 1 + forest.loop_of(entry).map_or(0, |lp| forest.depth(lp));
            self.record(entry, depth, Some(IRREDUCIBLE.to_owned()))
        });
        let mut out = String::new();
        for record in self.loops.iter().map(|judged| self.of_loop(judged)).chain(cycles) {
            for c in record.to_string().chars() {
                // JSON allows these as they are, but a terminal may obey them, or a reader end a line.
                match c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
                    true => {
                        write!(out, "\\u{:04x}", u32::from(c)).expect("a string takes any text")
                    }
                    false => out.push(c),
                }
            }
            out.push('\n');
        }
        out
    }

    /// Every field, with no more said than why the loop is not independent.
    fn record(&self, header: Block, depth: u32, reason: Option<String>) -> Value {
        let func = self.scev.func();
        json!({
            "function": func.name(),
            "header": func.block_name(header).map_or_else(|| header.to_string(), |it| it.to_string()),
            "depth": depth,
            "location": self.source.loop_location(func, header),
            "line": first_line(func, header),
            "independent": reason.is_none(),
            "min_distance": null,
            "reason": reason,
            "conflict": null,
            "independent_if": null,
            "phis": [],
            "private_slots": [],
        })
    }

    fn of_loop(&self, judged: &Judged) -> Value {
        let (func, forest) = (self.scev.func(), self.scev.loops());
        let (header, depth) = (forest.header(judged.lp), forest.depth(judged.lp));
        let mut record = self.record(header, depth, self.reason(judged.verdict));
        if let Verdict::Conflict(conflict) = judged.verdict {
            record["min_distance"] = conflict.min_distance.to_string().into();
            record["conflict"] = json!({
                "kind": conflict.kind.to_string(),
                "source": self.access(conflict.source),
                "sink": self.access(conflict.sink),
            });
        }
        let name = |value| func.show(value).to_string();
        let phi = |&(phi, role)| {
            let (role, operation) = describe(role);
            json!({ "name": name(phi), "role": role, "operation": operation })
        };
        record["independent_if"] = judged.condition.map(|it| self.scev.show(it).to_string()).into();
        record["phis"] = judged.phis.iter().map(phi).collect();
        record["private_slots"] = judged.private_slots.iter().copied().map(name).collect();
        record
    }

    fn access(&self, inst: Inst) -> Value {
        let func = self.scev.func();
        json!({ "location": self.source.location(func, inst), "line": func.line(inst) })
    }
}
