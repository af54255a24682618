//! Prints counts as JSON.

use std::collections::BTreeSet;

use chrec::ir::Names;
use chrec::{Count, Expr, ScalarEvolution};
use serde_json::{Value, json};

use super::Surveyed;
use super::evaluation::Evaluation;
use crate::json::joined;
use crate::outline::block_name;
use crate::subject::{IRREDUCIBLE, Subject, text};

pub(super) fn of_loop(subject: &Subject<'_>, surveyed: &Surveyed) -> Value {
    let (scev, func, lp) = (subject.scev, subject.scev.func(), surveyed.lp);
    let in_ir = |count: &Count| {
        let condition = |expr| scev.show(expr).to_string();
        fields(count, func, |expr| unsigned(scev, expr), condition)
    };
    let exit = |(block, count): &(_, Count)| {
        joined([json!({ "block": block_name(func, *block) }), in_ir(count)])
    };
    let mut record = in_ir(&surveyed.count);
    record["trip_multiple"] = surveyed.trip_multiple.into();
    record["exits"] = surveyed.exits.iter().map(exit).collect();
    if let Some(evaluation) = &surveyed.evaluation {
        record["at"] = at(scev, evaluation);
    }
    record["irreducible"] = surveyed.is_irreducible.into();

    let names = subject.glossary.at_loop(lp);
    let formula = |expr| names.formula(expr, lp);
    record["in_source"] = fields(&surveyed.count, &names, formula, formula);
    if let Some(Evaluation::Count { missing, .. }) = &surveyed.evaluation {
        record["in_source"]["missing"] = missing.iter().map(|(_, name)| &name[..]).collect();
    }
    record["remedy"] = surveyed.remedy(subject).into();
    record
}

pub(super) fn of_cycle() -> Value {
    json!({
        "backedge_count": null,
        "symbolic_max": null,
        "constant_max": null,
        "reason": IRREDUCIBLE,
        "predicated": null,
        "trip_multiple": 1,
        "exits": [],
        "irreducible": true,
        "in_source": null,
        "remedy": null,
    })
}

fn fields(
    count: &Count,
    names: &dyn Names,
    number: impl Fn(Expr) -> String,
    condition: impl Fn(Expr) -> String,
) -> Value {
    let predicated = count.predicated.map(|predicated| {
        json!({
            "backedge_count": number(predicated.count),
            "assumption": condition(predicated.assumption),
        })
    });
    // An exact count is its own bound.
    let max = count.symbolic_max.map(&number);
    json!({
        "backedge_count": max.as_ref().filter(|_| count.exact.is_ok()),
        "symbolic_max": max,
        "constant_max": text(count.constant_max),
        "reason": text(count.exact.err().map(|reason| reason.show_with(names))),
        "predicated": predicated,
    })
}

fn at(scev: &ScalarEvolution<'_>, evaluation: &Evaluation) -> Value {
    let (exact, max, missing) = match evaluation {
        Evaluation::NotEntered => (None, None, &[][..]),
        Evaluation::Count { count, is_exact, missing, .. } => {
            (is_exact.then_some(*count), Some(*count), &missing[..])
        }
    };
    let missing: BTreeSet<_> =
        missing.iter().map(|&(leaf, _)| scev.show(leaf).to_string()).collect();
    json!({
        "skipped": matches!(evaluation, Evaluation::NotEntered),
        "backedge_count": exact.map(|it| unsigned(scev, it)),
        "symbolic_max": max.map(|it| unsigned(scev, it)),
        "missing": missing,
    })
}

/// A count is unsigned, unlike the constants inside an expression.
fn unsigned(scev: &ScalarEvolution<'_>, count: Expr) -> String {
    match scev.as_constant(count).and_then(|int| int.to_u128()) {
        Some(constant) => constant.to_string(),
        None => scev.show(count).to_string(),
    }
}
