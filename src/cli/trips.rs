//! `chrec trips`.

mod records;
mod tree;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Mutex;

use chrec::{Count, Expr, ScalarEvolution};

use crate::args::{Common, TripsArgs};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::files;
use crate::hosts::Source;
use crate::jobs::Report;
use crate::names::title;
use crate::outline::cycles;
use crate::output::tell;
use crate::style::printable;
use crate::summary::{Finding, Summary};
use crate::survey::{Surveyed, survey};
use crate::valuation::Valuation;

pub(crate) const IRREDUCIBLE: &str =
    "the cycle is irreducible: it can be entered at more than one block";

const COUNTED: &str = "counted";
const BOUNDED: &str = "bounded";
const UNKNOWN: &str = "unknown";

/// What there is to print of one function.
struct Subject<'a> {
    scev: &'a ScalarEvolution<'a>,
    source: &'a dyn Source,
    loops: &'a [Surveyed],
}

pub(crate) fn execute(args: &TripsArgs, common: &Common, clock: &mut Clock) -> Result<(), Failure> {
    let bound_names = Mutex::new(BTreeSet::new());
    let summary = Summary::new(&[COUNTED, BOUNDED, UNKNOWN]);
    files::report(&args.report, common, clock, summary, |jobs, func, source, clock| {
        let scev = chrec::analyze(func);
        let valuation = (!args.at.is_empty()).then(|| Valuation::new(scev.func(), &args.at));
        let loops = survey(&scev, valuation.as_ref());
        clock.lap(Stage::Engine);

        let subject = Subject { scev: &scev, source, loops: &loops };
        let findings = subject.findings();
        let stdout = match args.report.json {
            true => subject.records(&jobs.input.name),
            false if !findings.is_empty() || jobs.are_named => subject.tree().to_string(),
            false => String::new(),
        };
        let Valuation { misfits, found, .. } = valuation.unwrap_or_default();
        let warn = |misfit: &String| {
            format!("warning: {}: --at {}\n", title(scev.func().name()), printable(misfit))
        };
        let stderr = misfits.iter().map(warn).collect();
        bound_names.lock().expect("no job panicked").extend(found);
        clock.lap(Stage::Write);

        drop(scev);
        clock.lap(Stage::Engine);
        Report { stdout, stderr, findings }
    })?;

    let bound_names = bound_names.into_inner().expect("no job panicked");
    for binding in args.at.iter().filter(|binding| !bound_names.contains(&binding.name)) {
        let name = printable(&binding.name);
        tell(&format!(
            "warning: --at {name}: no function with a loop has an integer of that name\n"
        ));
    }
    Ok(())
}

impl Subject<'_> {
    fn findings(&self) -> Vec<Finding> {
        let of_loop = |Surveyed { count, .. }: &Surveyed| {
            let answer = match (count.exact, self.telling_bounds(count)) {
                (Ok(_), _) => COUNTED,
                (Err(_), (None, None)) => UNKNOWN,
                (Err(_), _) => BOUNDED,
            };
            Finding { answer, reason: count.exact.err().map(|reason| reason.to_string()) }
        };
        let of_cycle = |_| Finding { answer: UNKNOWN, reason: Some(IRREDUCIBLE.to_owned()) };
        self.loops.iter().map(of_loop).chain(cycles(self.scev.loops()).map(of_cycle)).collect()
    }

    /// The symbolic and the constant bound, if they say more than the exact count and the types do.
    fn telling_bounds(&self, count: &Count) -> (Option<Expr>, Option<u128>) {
        let is_symbolic = |&expr: &Expr| self.scev.as_constant(expr).is_none();
        if count.exact.is_ok_and(|count| !is_symbolic(&count)) {
            return (None, None);
        }
        let symbolic = count.symbolic_max.filter(|max| count.exact.is_err() && is_symbolic(max));
        // Compilers widen counters, so the type in the source may be narrower than the count's.
        let widths = [32, 64].into_iter().chain(count.symbolic_max.and_then(|max| max.ty().bits()));
        let is_telling = |&max: &u128| !widths.clone().any(|bits| is_largest(max, bits));
        (symbolic, count.constant_max.filter(is_telling))
    }
    /// A count is unsigned, unlike the constants inside an expression.
    fn show_count(&self, count: Expr) -> impl Display {
        fmt::from_fn(move |f| match self.scev.as_constant(count).and_then(|int| int.to_u128()) {
            Some(constant) => constant.fmt(f),
            None => self.scev.show(count).fmt(f),
        })
    }
}

/// Whether the back edges, or the trips, are the largest signed or unsigned number of this width.
fn is_largest(back_edges: u128, bits: u32) -> bool {
    let unsigned = u128::MAX >> (128 - bits);
    [unsigned, unsigned >> 1].iter().any(|max| matches!(max.checked_sub(back_edges), Some(0 | 1)))
}
