//! `chrec trips`.

mod bindings;
mod evaluation;
mod records;
mod tree;

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};
use std::sync::Mutex;

use chrec::{Block, Count, Expr, Loop, ScalarEvolution};

use self::bindings::Valuation;
use self::evaluation::{Evaluation, leaves};
use crate::args::{Common, TripsArgs};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::files;
use crate::jobs::Report;
use crate::names::title;
use crate::outline::Node;
use crate::output::tell;
use crate::style::printable;
use crate::subject::{Account, Subject, UNKNOWN};
use crate::summary::{Finding, Summary};
use crate::unoptimized::count_slots;

const COUNTED: &str = "counted";
const BOUNDED: &str = "bounded";

/// Beside a formula, a constant bound this large is only the range of a type, divided by a step.
const VAST: u128 = 1 << 24;

/// All that is said of one loop.
struct Surveyed {
    lp: Loop,
    count: Count,
    trip_multiple: u64,
    /// The count of each block that has an exit.
    exits: Vec<(Block, Count)>,
    /// Its header is also an entry of an irreducible cycle.
    is_irreducible: bool,
    evaluation: Option<Evaluation>,
}

pub(crate) fn execute(args: &TripsArgs, common: &Common, clock: &mut Clock) -> Result<(), Failure> {
    let bound_names = Mutex::new(BTreeSet::new());
    let summary = Summary::new(&[COUNTED, BOUNDED, UNKNOWN]);
    files::report(&args.report, common, clock, summary, |jobs, func, source, clock| {
        let slots = count_slots(func);
        let scev = chrec::analyze(func);
        let mut loops = survey(&scev);
        clock.lap(Stage::Engine);

        let report = {
            let subject = Subject::new(jobs, &scev, source, slots);
            let valuation = match Valuation::new(&subject, &loops, &args.at) {
                Ok(valuation) => valuation,
                Err(failure) => return Report { failure: Some(failure), ..Report::default() },
            };
            if !args.at.is_empty() {
                valuation.evaluate(&subject, &mut loops);
            }
            let warn = |misfit: &String| {
                format!("warning: {}: --at {}\n", title(scev.func().name()), printable(misfit))
            };
            let stderr = valuation.misfits.iter().map(warn).collect();
            bound_names.lock().expect("no job panicked").extend(valuation.found);
            Report { stderr, ..subject.report(&loops, args.report.json) }
        };
        clock.lap(Stage::Write);

        drop(scev);
        clock.lap(Stage::Engine);
        report
    })?;

    let bound_names = bound_names.into_inner().expect("no job panicked");
    for binding in args.at.iter().filter(|binding| !bound_names.contains(&binding.name)) {
        let name = printable(&binding.name);
        tell(&format!("warning: --at {name}: no function has a count that depends on that name\n"));
    }
    Ok(())
}

fn survey(scev: &ScalarEvolution<'_>) -> Vec<Surveyed> {
    let forest = scev.loops();
    let entries: BTreeSet<&Block> = forest.irreducible_entries().iter().collect();
    let of_loop = |lp| {
        let count = scev.count(lp);
        let exits = match forest.exit_edges(lp) {
            [only] => vec![(only.from, count)],
            _ => (forest.exiting_blocks(lp))
                .filter_map(|block| Some((block, scev.exit_count(lp, block)?)))
                .collect(),
        };
        let trip_multiple = scev.trip_multiple(lp).unwrap_or(1);
        let is_irreducible = entries.contains(&forest.header(lp));
        Surveyed { lp, count, trip_multiple, exits, is_irreducible, evaluation: None }
    };
    forest.loops().map(of_loop).collect()
}

impl Account for Surveyed {
    fn lp(&self) -> Loop {
        self.lp
    }

    fn finding(&self, subject: &Subject<'_>) -> Finding {
        let answer = match (self.count.exact, telling_bounds(subject.scev, &self.count)) {
            (Ok(_), _) => COUNTED,
            (Err(_), (None, None)) => UNKNOWN,
            (Err(_), _) => BOUNDED,
        };
        Finding { answer, reason: self.count.exact.err().map(|reason| reason.to_string()) }
    }

    fn write(&self, f: &mut Formatter<'_>, node: &Node, subject: &Subject<'_>) -> fmt::Result {
        tree::write(f, node, subject, self)
    }

    fn fields(&self, subject: &Subject<'_>) -> serde_json::Value {
        records::of_loop(subject, self)
    }

    fn fields_of_cycle() -> serde_json::Value {
        records::of_cycle()
    }
}

impl Surveyed {
    fn remedy(&self, subject: &Subject<'_>) -> Option<String> {
        subject.remedy_for_count(self.lp, self.count.exact.err()?)
    }
}

/// The symbolic and the constant bound, if they say more than the exact count and the types do.
fn telling_bounds(scev: &ScalarEvolution<'_>, count: &Count) -> (Option<Expr>, Option<u128>) {
    let is_symbolic = |&expr: &Expr| scev.as_constant(expr).is_none();
    if count.exact.is_ok_and(|count| !is_symbolic(&count)) {
        return (None, None);
    }
    let formula = count.symbolic_max.filter(is_symbolic);
    let is_telling = |&max: &u128| {
        (max < VAST || formula.is_none()) && !is_of_a_type(scev, max, count.symbolic_max)
    };
    (formula.filter(|_| count.exact.is_err()), count.constant_max.filter(is_telling))
}

/// Whether a bound on a count says no more than the type of the count, or of one of its leaves, does.
fn is_of_a_type(scev: &ScalarEvolution<'_>, max: u128, count: Option<Expr>) -> bool {
    let parts = count.into_iter().chain(leaves(scev, count));
    // Compilers widen counters, so the type in the source may be narrower than any of those.
    let mut widths = parts.filter_map(|it| it.ty().bits()).filter(|&bits| bits > 2).chain([32, 64]);
    widths.any(|bits| is_largest(max, bits))
}

/// Whether the back edges, or the trips, are the largest signed or unsigned number of this width.
fn is_largest(back_edges: u128, bits: u32) -> bool {
    let unsigned = u128::MAX >> (128 - bits);
    [unsigned, unsigned >> 1].iter().any(|max| matches!(max.checked_sub(back_edges), Some(0 | 1)))
}
