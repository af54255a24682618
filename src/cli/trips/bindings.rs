//! Finds the values that the names of `--at` mean.
//!
//! A name of the IR means one value. One of the source may mean many, of which only those matter that a
//! count depends on, or else a guard. If that leaves several, the user must choose.

use std::collections::{BTreeSet, HashMap, HashSet};

use chrec::ir::{Int, Type, ValueDef};
use chrec::scev::Signedness;
use chrec::{Count, Expr, Loop, ScalarEvolution, Value};

use super::Surveyed;
use super::evaluation::{condition, leaves};
use crate::args::{Binding, bare, integer};
use crate::failure::Failure;
use crate::names::title;
use crate::subject::Subject;

/// How many of the values that a name may mean are listed.
const CANDIDATES: usize = 8;

/// How many dominators of a loop are searched for guards.
const GUARDS: usize = 32;

/// The values of one function that were given numbers.
#[derive(Default)]
pub(super) struct Valuation {
    /// Each number, and the name that it was given by.
    pub(super) given: HashMap<Value, (Int, String)>,
    /// Why a number does not suit a value that has its name.
    pub(super) misfits: BTreeSet<String>,
    /// The names that the function has.
    pub(super) found: BTreeSet<String>,
}

/// An integer or a pointer that a loop depends on, and its names in the source.
struct Need {
    value: Value,
    lp: Loop,
    name: String,
    label: String,
}

impl Valuation {
    pub(super) fn new(
        subject: &Subject<'_>,
        loops: &[Surveyed],
        bindings: &[Binding],
    ) -> Result<Self, Failure> {
        let (scev, func) = (subject.scev, subject.scev.func());
        // Labels are numbered as they are asked for, which must be alike with and without `--at`.
        let mut of_counts = needs(subject, loops, |it| parts(&it.count).collect());
        let mut valuation = Self::default();
        if bindings.is_empty() {
            return Ok(valuation);
        }
        let seen_through = |expr, block| scev.at_scope(expr, block).unwrap_or(expr);
        of_counts.extend(needs(subject, loops, |it| {
            parts(&it.count).map(|part| seen_through(part, scev.loops().header(it.lp))).collect()
        }));
        let of_guards = needs(subject, loops, |it| guards(scev, it.lp).collect());

        for binding in bindings {
            let in_ir = value_printed_as(scev, &binding.name);
            let mut meant = [&of_counts, &of_guards].map(|needs| candidates(needs, binding));
            let meant = std::mem::take(&mut meant[usize::from(meant[0].is_empty())]);
            let values = match in_ir {
                Some(value) if meant.is_empty() || meant.iter().any(|it| it.value == value) => {
                    vec![value]
                }
                _ => choose(subject, &meant, binding, bindings)?,
            };
            if in_ir.is_some() || !meant.is_empty() {
                valuation.found.insert(binding.name.clone());
            }
            // A guard may have read the same place once more.
            let is_read_again = |need: &&Need| {
                let names = subject.glossary.at_loop(need.lp);
                values.first().is_some_and(|&value| names.are_one_read(value, need.value))
            };
            let again = candidates(&of_guards, binding).into_iter().filter(is_read_again);
            // A name of the IR has no sign.
            let typed = meant.first().filter(|_| in_ir.is_none());
            let sign = typed.and_then(|it| subject.glossary.at_loop(it.lp).signedness(it.value));
            for value in again.map(|need| need.value).chain(values.iter().copied()) {
                valuation.bind(value, func.ty(value), sign, binding);
            }
        }
        Ok(valuation)
    }

    fn bind(&mut self, value: Value, ty: Type, sign: Option<Signedness>, binding: &Binding) {
        let Binding { name, number, .. } = binding;
        let int = integer(number, ty.bits().expect("it is an integer or a pointer"));
        let int =
            int.and_then(|int| match (sign, number.starts_with('-'), int.to_i128() < Some(0)) {
                (Some(Signedness::Signed), false, true) => {
                    Err(format!("{number} is too large for its type"))
                }
                (Some(Signedness::Unsigned), true, true) => Err("its type is unsigned".into()),
                _ => Ok(int),
            });
        match int {
            Ok(int) => drop(self.given.insert(value, (int, name.clone()))),
            Err(cause) => drop(self.misfits.insert(format!("{name}: {cause}"))),
        }
    }

    /// The plain name that a leaf was given by, and its label, if the name has another value at the loop.
    pub(super) fn earlier_value(
        &self,
        subject: &Subject<'_>,
        lp: Loop,
        leaf: Expr,
    ) -> Option<(String, String)> {
        let value = subject.glossary.value_of(leaf)?;
        let (_, given) = self.given.get(&value)?;
        let term = subject.glossary.at_loop(lp).term(value)?;
        (!term.is_current && is_spelled(&term.text, given))
            .then(|| (given.clone(), subject.glossary.label(&term, value)))
    }

    /// The name of a leaf that has no number yet. It has its line if the plain name has gone to another.
    pub(super) fn name_to_give(&self, subject: &Subject<'_>, lp: Loop, leaf: Expr) -> String {
        let (glossary, names) = (&subject.glossary, subject.glossary.at_loop(lp));
        let is_taken = |name: &str| self.given.values().any(|(_, given)| is_spelled(name, given));
        match glossary.value_of(leaf).and_then(|value| Some((value, names.term(value)?))) {
            Some((value, term)) if is_taken(&term.text) => glossary.label(&term, value),
            _ => subject.scev.show_with(leaf, &names).to_string(),
        }
    }
}

/// The conditions of the branches shortly before a loop.
fn guards(scev: &ScalarEvolution<'_>, lp: Loop) -> impl Iterator<Item = Expr> {
    let (func, forest) = (scev.func(), scev.loops());
    forest.dominators().ancestors(forest.header(lp)).take(GUARDS).filter_map(move |block| {
        let edges = forest.headed_by(block).map_or(func.preds(block), |lp| forest.entry_edges(lp));
        let &[edge] = edges else { return None };
        condition(scev, edge.from)
    })
}

fn parts(count: &Count) -> impl Iterator<Item = Expr> {
    let predicated = count.predicated.into_iter().flat_map(|it| [it.count, it.assumption]);
    count.symbolic_max.into_iter().chain(predicated)
}

fn needs(
    subject: &Subject,
    loops: &[Surveyed],
    exprs: impl Fn(&Surveyed) -> Vec<Expr>,
) -> Vec<Need> {
    let (glossary, mut needs) = (&subject.glossary, Vec::new());
    for surveyed @ &Surveyed { lp, .. } in loops {
        for leaf in leaves(subject.scev, exprs(surveyed)) {
            if let Some(value) = glossary.value_of(leaf)
                && let Some(term) = glossary.at_loop(lp).term(value)
            {
                needs.push(Need {
                    value,
                    lp,
                    label: glossary.label(&term, value),
                    name: term.text,
                });
            }
        }
    }
    needs
}

/// A shell would take `->` for a redirection, so `.` does as well.
fn is_spelled(name: &str, given: &str) -> bool {
    name == given || name.replace("->", ".") == given
}

/// The needs that have the name or the label, one for each value.
fn candidates<'n>(needs: &'n [Need], binding: &Binding) -> Vec<&'n Need> {
    let is_meant = |need: &&Need| {
        !binding.has_sigil
            && [&need.name, &need.label].iter().any(|it| is_spelled(it, &binding.name))
    };
    let mut seen = HashSet::new();
    needs.iter().filter(is_meant).filter(|need| seen.insert(need.value)).collect()
}

/// The candidates that no other binding names by their label, if they are all the same number.
fn choose(
    subject: &Subject<'_>,
    meant: &[&Need],
    binding: &Binding,
    bindings: &[Binding],
) -> Result<Vec<Value>, Failure> {
    let is_taken = |need: &Need| {
        bindings
            .iter()
            .any(|other| other.name != binding.name && is_spelled(&need.label, &other.name))
    };
    let open: Vec<&Need> = meant.iter().copied().filter(|need| !is_taken(need)).collect();
    let are_same =
        |[a, b]: &[&Need; 2]| subject.glossary.at_loop(a.lp).are_one_read(a.value, b.value);
    if open.array_windows().all(are_same) {
        return Ok(open.iter().map(|need| need.value).collect());
    }
    let labels: Vec<&str> = open.iter().take(CANDIDATES).map(|need| &need.label[..]).collect();
    let more = if open.len() > CANDIDATES { "` and more" } else { "`" };
    let (name, function) = (&binding.name, title(subject.scev.func().name()));
    let cause = format!("--at {name}: the name has {} values in {function}", open.len());
    Err(Failure::bad_usage(cause)
        .with_remedy(format_args!("give the line too: `{}{more}", labels.join("`, `"))))
}

/// The integer or pointer that the IR's name means. Values may share a name, but not as they are printed.
fn value_printed_as(scev: &ScalarEvolution<'_>, name: &str) -> Option<Value> {
    let func = scev.func();
    func.values().filter(|&it| func.has_value(it)).find(|&value| {
        let is_named = match func.def(value) {
            ValueDef::Symbol(_, offset) => offset == 0,
            _ => func.value_name(value).is_some(),
        };
        is_named && bare(&func.show(value).to_string()) == name && scev.leaf(value).is_ok()
    })
}
