//! Prints verdicts as JSON, an object a line.

use chrec::Inst;
use chrec::dependence::{Dependence, Level, Verdict};
use serde_json::{Value, json};

use super::{IRREDUCIBLE, Judged, Subject, describe};
use crate::json::{joined, lines};
use crate::outline::cycles;
use crate::place::Places;

impl Subject<'_> {
    pub(super) fn records(&self, file: &str) -> String {
        let places = Places::new(file, self.scev.func(), self.source);
        let cycles = cycles(self.scev.loops()).map(|(entry, depth)| {
            Self::record(places.of(entry, depth), Some(IRREDUCIBLE.to_owned()))
        });
        lines(self.loops.iter().map(|judged| self.of_loop(&places, judged)).chain(cycles))
    }

    /// Every field, with no more said than why the loop is not independent.
    fn record(place: Value, reason: Option<String>) -> Value {
        let verdict = json!({
            "independent": reason.is_none(),
            "min_distance": null,
            "reason": reason,
            "conflict": null,
            "independent_if": null,
            "phis": [],
            "private_slots": [],
        });
        joined([place, verdict])
    }

    fn of_loop(&self, places: &Places<'_>, judged: &Judged) -> Value {
        let (func, forest) = (self.scev.func(), self.scev.loops());
        let (header, depth) = (forest.header(judged.lp), forest.depth(judged.lp));
        let mut record = Self::record(places.of(header, depth), self.reason(judged.verdict));
        if let Verdict::Conflict(conflict) = judged.verdict {
            record["min_distance"] = conflict.min_distance.to_string().into();
            record["conflict"] = json!({
                "kind": conflict.kind.to_string(),
                "source": self.access(conflict.source),
                "sink": self.access(conflict.sink),
                "vector": judged.dependence.as_ref().map(vector),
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
        if judged.is_brief {
            // An empty list would say that the loop has none.
            (record["phis"], record["private_slots"]) = (Value::Null, Value::Null);
        }
        record
    }

    fn access(&self, inst: Inst) -> Value {
        let func = self.scev.func();
        json!({ "location": self.source.location(func, inst), "line": func.line(inst) })
    }
}

fn vector(dependence: &Dependence) -> Value {
    let level = |level: &Level| {
        let distance = level.distance.map(|it| it.to_string());
        json!({ "direction": level.direction(), "distance": distance })
    };
    dependence.levels.iter().map(level).collect()
}
