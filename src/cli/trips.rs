//! `chrec trips`.

mod records;
mod tree;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io;
use std::sync::Mutex;

use chrec::{Expr, ScalarEvolution};

use crate::args::TripsArgs;
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::hosts::Source;
use crate::jobs::{Jobs, Report, Sweep};
use crate::output::{print, tell};
use crate::style::{Painter, printable};
use crate::survey::{Surveyed, survey};
use crate::valuation::Valuation;

pub(crate) const IRREDUCIBLE: &str =
    "the cycle is irreducible: it can be entered at more than one block";

/// What there is to print of one function.
struct Subject<'a> {
    scev: &'a ScalarEvolution<'a>,
    source: &'a dyn Source,
    loops: &'a [Surveyed],
}

/// What the functions had, taken together.
#[derive(Default)]
struct Seen {
    any_cycle: bool,
    bound_names: BTreeSet<String>,
}

pub(crate) fn execute(args: &TripsArgs, jobs: &Jobs, clock: &mut Clock) -> Result<(), Failure> {
    let (painter, seen) = (Painter::for_stream(&io::stdout()), Mutex::new(Seen::default()));
    jobs.for_each(Sweep::default(), clock, |func, source, clock| {
        let scev = chrec::analyze(func);
        let valuation = (!args.at.is_empty()).then(|| Valuation::new(scev.func(), &args.at));
        let loops = survey(&scev, valuation.as_ref());
        clock.lap(Stage::Engine);

        let subject = Subject { scev: &scev, source, loops: &loops };
        let has_cycle = !(loops.is_empty() && scev.loops().irreducible_entries().is_empty());
        let stdout = match args.json {
            true => subject.records(),
            false if has_cycle || jobs.are_named => subject.tree(painter).to_string(),
            false => String::new(),
        };
        let (Valuation { misfits, found, .. }, name) =
            (valuation.unwrap_or_default(), printable(scev.func().name()));
        let warn = |misfit: &String| format!("warning: @{name}: --at {}\n", printable(misfit));
        let stderr = misfits.iter().map(warn).collect();
        let mut seen = seen.lock().expect("no job panicked");
        seen.any_cycle |= has_cycle;
        seen.bound_names.extend(found);
        drop((seen, name));
        clock.lap(Stage::Write);

        drop(scev);
        clock.lap(Stage::Engine);
        Report { stdout, stderr }
    })?;

    let seen = seen.into_inner().expect("no job panicked");
    for binding in args.at.iter().filter(|binding| !seen.bound_names.contains(&binding.name)) {
        let name = printable(&binding.name);
        tell(&format!(
            "warning: --at {name}: no function with a loop has an integer of that name\n"
        ));
    }
    if seen.any_cycle || args.json || jobs.are_named { Ok(()) } else { print("no loops\n") }
}

impl Subject<'_> {
    /// A count is unsigned, unlike the constants inside an expression.
    fn show_count(&self, count: Expr) -> impl Display {
        fmt::from_fn(move |f| match self.scev.as_constant(count).and_then(|int| int.to_u128()) {
            Some(constant) => constant.fmt(f),
            None => self.scev.show(count).fmt(f),
        })
    }
}
