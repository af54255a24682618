//! Prints verdicts for people.

use std::fmt::{self, Formatter};

use chrec::dependence::Verdict;
use chrec::ir::Names;
use chrec::loops::show_inst_with;

use super::{Judged, describe};
use crate::outline::Node;
use crate::style::{ANSWER, DOUBT, paint};
use crate::subject::Subject;

pub(super) fn write(
    f: &mut Formatter<'_>,
    node: &Node,
    subject: &Subject<'_>,
    judged: &Judged,
) -> fmt::Result {
    let names = subject.glossary.at_loop(judged.lp);
    let (style, verdict) = match judged.verdict {
        Verdict::Independent => (ANSWER, "independent".to_owned()),
        Verdict::Conflict(it) if it.min_distance > 1 => {
            (DOUBT, format!("may conflict, {} or more iterations apart", it.min_distance))
        }
        Verdict::Conflict(_) => (DOUBT, "may conflict".to_owned()),
        _ => (DOUBT, "unknown".to_owned()),
    };
    let reason = judged.reason(&names).map(|it| format!(": {it}")).unwrap_or_default();
    node.write_row(f, "memory", format_args!("{}{reason}", paint(style, verdict)))?;
    if let Verdict::Conflict(conflict) = judged.verdict {
        node.write_row(f, "from", show_inst_with(&names, conflict.source))?;
        node.write_row(f, "to", show_inst_with(&names, conflict.sink))?;
        match &judged.dependence {
            Some(dependence) => node.write_row(f, "dependence", dependence)?,
            None => node.write_row(f, "dependence", conflict.kind)?,
        }
    }
    if let Some(condition) = judged.condition {
        node.write_row(f, "but not if", names.formula(condition, judged.lp))?;
    }
    if let Some(remedy) = judged.remedy(subject) {
        node.write_row(f, "help", remedy)?;
    }
    for name in judged.private_names(subject) {
        node.write_row(f, "private", name)?;
    }
    for &(phi, role) in &judged.phis {
        let ((role, operation), phi) = (describe(role), names.value(phi));
        let text = match operation {
            Some(operation) if role == "other" => {
                format!("{phi}, a reduction by {operation}, whose result depends on the order")
            }
            Some(operation) => format!("{phi}, by {operation}"),
            None => phi,
        };
        node.write_row(f, role, text)?;
    }
    Ok(())
}
