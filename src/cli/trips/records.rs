//! Prints loops as JSON, an object a line.

use chrec::{Block, Count};

use super::{IRREDUCIBLE, Subject};
use crate::json::Object;
use crate::outline::first_line;
use crate::survey::Surveyed;
use crate::valuation::Evaluation;

const NULL: Option<u8> = None;

impl Subject<'_> {
    pub(super) fn records(&self) -> String {
        let (mut out, forest) = (String::new(), self.scev.loops());
        let mut irreducible = forest.irreducible_entries().to_vec();
        irreducible.sort_unstable();
        for surveyed in self.loops {
            let header = forest.header(surveyed.lp);
            Object::write(&mut out, |record| {
                self.place(record, header, forest.depth(surveyed.lp));
                self.natural_loop(record, surveyed);
                record.literal("irreducible", Some(irreducible.binary_search(&header).is_ok()));
            });
            out.push('\n');
        }
        for &entry in forest.irreducible_entries() {
            if forest.headed_by(entry).is_none() {
                Object::write(&mut out, |record| self.irreducible_cycle(record, entry));
                out.push('\n');
            }
        }
        out
    }

    fn place(&self, record: &mut Object<'_>, header: Block, depth: u32) {
        let func = self.scev.func();
        record.string("function", Some(func.name()));
        self.block(record, "header", header);
        record.literal("depth", Some(depth));
        record.string("location", self.source.loop_location(func, header));
        record.literal("line", first_line(func, header));
    }

    fn block(&self, record: &mut Object<'_>, key: &str, block: Block) {
        match self.scev.func().block_name(block) {
            Some(name) => record.string(key, Some(name)),
            None => record.string(key, Some(block)),
        }
    }

    fn natural_loop(&self, record: &mut Object<'_>, surveyed: &Surveyed) {
        self.count(record, &surveyed.count);
        record.literal("trip_multiple", Some(surveyed.trip_multiple));
        record.objects("exits", &surveyed.exits, |exit, (block, count)| {
            self.block(exit, "block", *block);
            self.count(exit, count);
        });
        if surveyed.evaluation.is_some() {
            record.object("at", surveyed.evaluation.as_ref(), |at, known| self.at(at, known));
        }
    }

    fn count(&self, record: &mut Object<'_>, count: &Count) {
        record.string("backedge_count", count.exact.ok().map(|count| self.show_count(count)));
        record.string("symbolic_max", count.symbolic_max.map(|max| self.show_count(max)));
        record.string("constant_max", count.constant_max);
        record.string("reason", count.exact.err().map(|reason| reason.show(self.scev.func())));
        record.object("predicated", count.predicated, |record, predicated| {
            record.string("backedge_count", Some(self.show_count(predicated.count)));
            record.string("assumption", Some(self.scev.show(predicated.assumption)));
        });
    }

    fn at(&self, record: &mut Object<'_>, evaluation: &Evaluation) {
        let (exact, max, missing) = match evaluation {
            Evaluation::NotEntered => (None, None, &[][..]),
            Evaluation::Count { count, is_exact, missing } => {
                (is_exact.then_some(*count), Some(*count), &missing[..])
            }
        };
        record.literal("skipped", Some(matches!(evaluation, Evaluation::NotEntered)));
        record.string("backedge_count", exact.map(|count| self.show_count(count)));
        record.string("symbolic_max", max.map(|max| self.show_count(max)));
        record.strings("missing", missing);
    }

    fn irreducible_cycle(&self, record: &mut Object<'_>, entry: Block) {
        let forest = self.scev.loops();
        self.place(record, entry, 1 + forest.loop_of(entry).map_or(0, |lp| forest.depth(lp)));
        for key in ["backedge_count", "symbolic_max", "constant_max"] {
            record.literal(key, NULL);
        }
        record.string("reason", Some(IRREDUCIBLE));
        record.literal("predicated", NULL);
        record.literal("trip_multiple", Some(1));
        record.literal("exits", Some("[]"));
        record.literal("irreducible", Some(true));
    }
}
