//! Prints counts for people.

use std::fmt::{self, Formatter};

use chrec::scev::Reason;
use chrec::{Count, Expr, Loop};

use super::evaluation::Evaluation;
use super::{Surveyed, is_of_a_type, telling_bounds};
use crate::outline::Node;
use crate::sites;
use crate::style::{ANSWER, DOUBT, paint, printable};
use crate::subject::Subject;

pub(super) fn write(
    f: &mut Formatter<'_>,
    node: &Node,
    subject: &Subject<'_>,
    surveyed: &Surveyed,
) -> fmt::Result {
    let (scev, count, words) = (subject.scev, &surveyed.count, Words { subject, lp: surveyed.lp });
    node.write_row(f, "back edges", words.exact(count))?;
    if let Some(remedy) = surveyed.remedy(subject) {
        node.write_row(f, "help", remedy)?;
    }
    if let Some(bounds) = words.bounds(count) {
        node.write_row(f, "at most", bounds)?;
    }
    if let Some(predicated) = count.predicated {
        let [count, assumption] =
            [predicated.count, predicated.assumption].map(|it| words.formula(it));
        node.write_row(f, "predicated", format_args!("{count} if {assumption}"))?;
    }
    let is_constant = count.exact.is_ok_and(|count| scev.as_constant(count).is_some());
    if surveyed.trip_multiple > 1 && !is_constant {
        node.write_row(f, "trips", format_args!("a multiple of {}", surveyed.trip_multiple))?;
    }
    for &(block, exit) in surveyed.exits.iter().filter(|_| surveyed.exits.len() > 1) {
        let site = sites::of_inst(subject.source, scev.func(), scev.func().terminator(block));
        let place = site.map_or_else(
            || scev.func().show_block(block).to_string(),
            |it| sites::briefly(&it.own).to_string(),
        );
        let answer = match exit.exact {
            Err(Reason::NeverExits) => "never taken".to_owned(),
            Err(reason) if count.exact == Err(reason) => {
                format!("{}, as above", paint(DOUBT, "unknown"))
            }
            _ => words.exact(&exit),
        };
        let bounds = words.bounds(&exit).filter(|_| exit.exact.is_err());
        let bounds = bounds.map(|max| format!("; at most {max}")).unwrap_or_default();
        node.write_row(f, "exit", format_args!("{place}: {answer}{bounds}"))?;
    }
    match surveyed.evaluation.as_ref().and_then(|it| words.evaluation(it)) {
        Some(evaluation) => node.write_row(f, "evaluated", evaluation),
        None => Ok(()),
    }
}

struct Words<'s, 'a> {
    subject: &'s Subject<'a>,
    lp: Loop,
}

impl Words<'_, '_> {
    fn formula(&self, expr: Expr) -> String {
        self.subject.glossary.at_loop(self.lp).formula(expr, self.lp)
    }

    fn exact(&self, count: &Count) -> String {
        let names = self.subject.glossary.at_loop(self.lp);
        match count.exact {
            Ok(count) => paint(ANSWER, self.formula(count)).to_string(),
            Err(why) => format!("{}: {}", paint(DOUBT, "unknown"), why.show_with(&names)),
        }
    }

    fn bounds(&self, count: &Count) -> Option<String> {
        let (symbolic, constant) = telling_bounds(self.subject.scev, count);
        match (symbolic.map(|max| self.formula(max)), constant) {
            (Some(symbolic), Some(constant)) => Some(format!("{symbolic}, and {constant}")),
            (Some(symbolic), None) => Some(symbolic),
            (None, constant) => constant.map(|constant| constant.to_string()),
        }
    }

    /// `None` if all that it has is a bound that a type gives.
    fn evaluation(&self, evaluation: &Evaluation) -> Option<String> {
        let &Evaluation::Count { count, is_exact, ref missing, ref earlier } = evaluation else {
            return Some("not entered".to_owned());
        };
        let scev = self.subject.scev;
        let constant = scev.as_constant(count).and_then(|it| it.to_u128());
        if !is_exact
            && missing.is_empty()
            && constant.is_some_and(|max| is_of_a_type(scev, max, Some(count)))
        {
            return None;
        }
        let bound = if is_exact { "" } else { "at most " };
        let mut text = format!("{bound}{}", paint(ANSWER, self.formula(count)));
        for (name, label) in earlier {
            text += &format!("; takes {} for {label}", printable(name));
        }
        if !missing.is_empty() {
            let names: Vec<&str> = missing.iter().map(|(_, name)| &name[..]).collect();
            text += &format!("; needs {}", names.join(", "));
        }
        Some(text)
    }
}
