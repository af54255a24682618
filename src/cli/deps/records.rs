//! Prints verdicts as JSON.

use chrec::Inst;
use chrec::dependence::{Dependence, Level, Verdict};
use chrec::ir::Names;
use serde_json::{Value, json};

use super::{Judged, describe};
use crate::subject::{Subject, text};

/// Every field, with no more said than why the loop is not independent.
pub(super) fn blank(reason: Option<String>) -> Value {
    json!({
        "independent": reason.is_none(),
        "min_distance": null,
        "reason": reason,
        "conflict": null,
        "independent_if": null,
        "phis": [],
        "private_slots": [],
        "in_source": null,
        "remedy": null,
    })
}

pub(super) fn of_loop(subject: &Subject<'_>, judged: &Judged) -> Value {
    let (func, names) = (subject.scev.func(), subject.glossary.at_loop(judged.lp));
    let mut record = blank(judged.reason(func));
    if let Verdict::Conflict(conflict) = judged.verdict {
        record["min_distance"] = conflict.min_distance.to_string().into();
        record["conflict"] = json!({
            "kind": conflict.kind.to_string(),
            "source": access(subject, conflict.source),
            "sink": access(subject, conflict.sink),
            "vector": judged.dependence.as_ref().map(vector),
        });
    }
    let phi = |&(phi, role)| {
        let (role, operation) = describe(role);
        json!({ "name": func.value(phi), "role": role, "operation": operation })
    };
    record["independent_if"] = text(judged.condition.map(|it| subject.scev.show(it)));
    record["phis"] = judged.phis.iter().map(phi).collect();
    record["private_slots"] = judged.private_slots.iter().map(|&slot| func.value(slot)).collect();
    record["in_source"] = json!({
        "reason": judged.reason(&names),
        "independent_if": judged.condition.map(|it| names.formula(it, judged.lp)),
        "phis": judged.phis.iter().map(|&(phi, _)| names.value(phi)).collect::<Value>(),
        "private_slots": judged.private_names(subject),
    });
    record["remedy"] = judged.remedy(subject).into();
    if judged.is_brief {
        // An empty list would say that the loop has none.
        for field in ["phis", "private_slots"] {
            (record[field], record["in_source"][field]) = (Value::Null, Value::Null);
        }
    }
    record
}

fn access(subject: &Subject<'_>, inst: Inst) -> Value {
    let func = subject.scev.func();
    json!({ "location": text(subject.source.location(func, inst)), "line": func.line(inst) })
}

fn vector(dependence: &Dependence) -> Value {
    let level = |level: &Level| {
        let distance = level.distance.map(|it| it.to_string());
        json!({ "direction": level.direction(), "distance": distance })
    };
    dependence.levels.iter().map(level).collect()
}
