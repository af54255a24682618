//! Prints loops as JSON, an object a line.

use chrec::{Count, Expr};
use serde_json::{Value, json};

use super::{IRREDUCIBLE, Subject};
use crate::json::{joined, lines};
use crate::outline::cycles;
use crate::place::{Places, block_name};
use crate::survey::Surveyed;
use crate::valuation::Evaluation;

impl Subject<'_> {
    pub(super) fn records(&self, file: &str) -> String {
        let (places, forest) =
            (Places::new(file, self.scev.func(), self.source), self.scev.loops());
        let mut irreducible = forest.irreducible_entries().to_vec();
        irreducible.sort_unstable();
        let loops = self.loops.iter().map(|surveyed| {
            let header = forest.header(surveyed.lp);
            let place = places.of(header, forest.depth(surveyed.lp));
            let mut record = self.natural_loop(place, surveyed);
            record["irreducible"] = irreducible.binary_search(&header).is_ok().into();
            record
        });
        let cycles = cycles(forest).map(|(entry, depth)| {
            let no_counts = json!({
                "backedge_count": null,
                "symbolic_max": null,
                "constant_max": null,
                "reason": IRREDUCIBLE,
                "predicated": null,
                "trip_multiple": 1,
                "exits": [],
                "irreducible": true,
            });
            joined([places.of(entry, depth), no_counts])
        });
        lines(loops.chain(cycles))
    }

    fn natural_loop(&self, place: Value, surveyed: &Surveyed) -> Value {
        let exit = |(block, count): &(_, Count)| {
            joined([json!({ "block": block_name(self.scev.func(), *block) }), self.count(count)])
        };
        let mut record = joined([place, self.count(&surveyed.count)]);
        record["trip_multiple"] = surveyed.trip_multiple.into();
        record["exits"] = surveyed.exits.iter().map(exit).collect();
        if let Some(evaluation) = &surveyed.evaluation {
            record["at"] = self.at(evaluation);
        }
        record
    }

    fn count(&self, count: &Count) -> Value {
        let predicated = count.predicated.map(|predicated| {
            json!({
                "backedge_count": self.text(Some(predicated.count)),
                "assumption": self.scev.show(predicated.assumption).to_string(),
            })
        });
        json!({
            "backedge_count": self.text(count.exact.ok()),
            "symbolic_max": self.text(count.symbolic_max),
            "constant_max": count.constant_max.map(|max| max.to_string()),
            "reason": count.exact.err().map(|reason| reason.show(self.scev.func()).to_string()),
            "predicated": predicated,
        })
    }

    fn at(&self, evaluation: &Evaluation) -> Value {
        let (exact, max, missing) = match evaluation {
            Evaluation::NotEntered => (None, None, &[][..]),
            Evaluation::Count { count, is_exact, missing } => {
                (is_exact.then_some(*count), Some(*count), &missing[..])
            }
        };
        json!({
            "skipped": matches!(evaluation, Evaluation::NotEntered),
            "backedge_count": self.text(exact),
            "symbolic_max": self.text(max),
            "missing": missing,
        })
    }

    fn text(&self, count: Option<Expr>) -> Option<String> {
        count.map(|count| self.show_count(count).to_string())
    }
}
