//! `chrec deps`.

mod records;
mod tree;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use chrec::dependence::{Callees, Cause, Dependence, Role, Verdict};
use chrec::{Block, Dependences, Expr, Loop, ScalarEvolution, Value};

use crate::args::DepsArgs;
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::hosts::Source;
use crate::jobs::{Jobs, Report, Sweep};
use crate::output::print;
use crate::style::Painter;
use crate::trips::IRREDUCIBLE;

/// What there is to print of one function.
struct Subject<'a> {
    scev: &'a ScalarEvolution<'a>,
    source: &'a dyn Source,
    loops: &'a [Judged],
}

/// All that is said of one loop.
struct Judged {
    lp: Loop,
    verdict: Verdict,
    /// How the conflict's accesses relate, if their addresses are understood.
    dependence: Option<Dependence>,
    condition: Option<Expr>,
    phis: Vec<(Value, Role)>,
    private_slots: Vec<Value>,
}

pub(crate) fn execute(args: &DepsArgs, jobs: &Jobs, clock: &mut Clock) -> Result<(), Failure> {
    let (painter, any_cycle) = (Painter::for_stream(&io::stdout()), AtomicBool::new(false));
    let callees = Callees::default();
    jobs.for_each(Sweep::default(), clock, |func, source, clock| {
        let calls = callees.narrow(func, |name| {
            clock.lap(Stage::Engine);
            let callee = jobs.host.callee(name);
            clock.lap(Stage::Read);
            callee
        });
        let scev = chrec::analyze(func);
        let dependences = Dependences::new(&scev).with_calls(calls);
        let loops = scev.loops().loops().map(|lp| judge(&scev, &dependences, lp, !args.json));
        let loops: Vec<Judged> = loops.collect::<Result<_, _>>().expect("the loops are its own");
        clock.lap(Stage::Engine);

        let subject = Subject { scev: &scev, source, loops: &loops };
        let has_cycle = !(loops.is_empty() && scev.loops().irreducible_entries().is_empty());
        any_cycle.fetch_or(has_cycle, Ordering::Relaxed);
        let stdout = match args.json {
            true => subject.records(),
            false if has_cycle || jobs.are_named => subject.tree(painter).to_string(),
            false => String::new(),
        };
        clock.lap(Stage::Write);

        drop(scev);
        clock.lap(Stage::Engine);
        Report { stdout, ..Report::default() }
    })?;
    if any_cycle.into_inner() || args.json || jobs.are_named { Ok(()) } else { print("no loops\n") }
}

fn judge(
    scev: &ScalarEvolution<'_>,
    dependences: &Dependences<'_, '_>,
    lp: Loop,
    wants_vector: bool,
) -> Result<Judged, chrec::scev::Error> {
    let (verdict, mut dependence, mut condition) = (dependences.verdict(lp)?, None, None);
    if let Verdict::Conflict(conflict) = verdict {
        if wants_vector && conflict.cause == Cause::Overlap {
            let mut all = dependences.between(conflict.source, conflict.sink)?.into_iter();
            dependence = all.find(|it| (it.carrier, it.kind) == (Some(lp), conflict.kind));
        }
        if matches!(conflict.cause, Cause::Overlap | Cause::MayAlias | Cause::MayWrap)
            && scev.exact_count(lp).is_ok()
        {
            condition = dependences.condition(lp)?;
        }
    }
    let private_slots = match verdict.is_independent() || condition.is_some() {
        true => dependences.private_slots(lp)?,
        false => Vec::new(),
    };
    Ok(Judged { lp, verdict, dependence, condition, phis: dependences.phis(lp)?, private_slots })
}

impl Subject<'_> {
    /// The entries of the cycles that are no loops.
    fn cycles(&self) -> impl Iterator<Item = Block> {
        let forest = self.scev.loops();
        forest.irreducible_entries().iter().copied().filter(|&it| forest.headed_by(it).is_none())
    }

    /// Why the loop is not independent.
    fn reason(&self, verdict: Verdict) -> Option<String> {
        match verdict {
            Verdict::Conflict(conflict) => Some(conflict.cause.show(self.scev.func()).to_string()),
            Verdict::Unknown(limit) => Some(limit.to_string()),
            _ => None,
        }
    }
}

/// The role's name, and the operation of a reduction.
fn describe(role: Role) -> (&'static str, Option<&'static str>) {
    match role {
        Role::Induction => ("induction", None),
        Role::Reduction(operation) => ("reduction", Some(operation.mnemonic())),
        _ => ("other", None),
    }
}
