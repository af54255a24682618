//! `chrec opt`.

use std::collections::HashMap;

use chrec::{Function, LoopForest, Pipeline, Remark, Remarks};

use crate::args::OptArgs;
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::glossary::{Types, captions};
use crate::hosts::Source;
use crate::jobs::{Jobs, Report, Sweep};
use crate::names::title;
use crate::output::write_to;
use crate::sites;
use crate::style::printable;

pub(crate) fn execute(args: &OptArgs, jobs: &Jobs<'_>, clock: &mut Clock) -> Result<(), Failure> {
    let host = jobs.host;
    let pipeline = args.passes.clone().unwrap_or_else(|| host.default_passes());
    let pipeline = pipeline.with_target(host.target(args.target.clone()));
    if !pipeline.passes().is_empty() {
        let sweep = Sweep { rewrites: true, ..Sweep::default() };
        jobs.for_each(sweep, clock, |func, source, clock| {
            let (changed, mut stderr) = match args.remarks {
                true => run_with_remarks(&pipeline, func, source, &jobs.types),
                false => (pipeline.run(func, &mut Remarks::default()), String::new()),
            };
            clock.lap(Stage::Engine);
            if changed && let Err(reason) = source.replace(func) {
                let (name, reason) = (title(func.name()), printable(&reason));
                stderr += &format!(
                    "warning: {name}: left as it was, as the result cannot be written: {reason}\n"
                );
            }
            clock.lap(Stage::Write);
            Report { stderr, ..Report::default() }
        })?;
    }
    write_to(args.output.as_deref(), |out| host.write(out))?;
    clock.lap(Stage::Write);
    Ok(())
}

/// Whether the passes changed the function, and their remarks in the words of the source.
fn run_with_remarks(
    pipeline: &Pipeline,
    func: &mut Function,
    source: &dyn Source,
    types: &Types,
) -> (bool, String) {
    // A pass may remove the loop that it speaks of.
    let forest = LoopForest::new(func);
    let headers = forest.loops().map(|lp| forest.header(lp));
    let before: HashMap<_, _> = headers.map(|it| (it, sites::of_loop(source, func, it))).collect();

    source.track_names(func);
    func.set_captions(Some(captions(func, source, types)));
    let mut remarks = Remarks::enabled();
    let changed = pipeline.run(func, &mut remarks);
    func.set_captions(None);

    let name = title(func.name());
    let line = |Remark { pass, header, header_name, message, .. }: &Remark| {
        let site = match before.get(header) {
            Some(site) => site.as_ref().map(|site| format!("{}: ", site.own)),
            None => sites::of_loop(source, func, *header).map(|site| format!("{}: ", site.own)),
        };
        let (site, message) = (site.unwrap_or_default(), printable(message));
        format!("{site}{name}: {header_name}: {pass}: {message}\n")
    };
    (changed, remarks.as_slice().iter().map(line).collect())
}
