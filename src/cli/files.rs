//! Takes a command through its files. Only one is in memory at a time.

use std::path::Path;

use chrec::Function;

use crate::args::{Common, ReportArgs};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::hosts::{self, Source};
use crate::input::Input;
use crate::jobs::{Jobs, Report, Sweep};
use crate::output::{print, tell};
use crate::selection::Search;
use crate::style::{TITLE, paint, printable};
use crate::summary::Summary;

/// Works on the only file, which must have every function that is named.
pub(crate) fn with_one(
    path: &Path,
    common: &Common,
    clock: &mut Clock,
    work: impl FnOnce(&Jobs<'_>, &mut Clock) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut search = Search::new(&common.functions);
    let input = Input::read(path)?;
    hosts::open(&input, |host| {
        let jobs = Jobs::new(&input, host, search.select(host.entries()), common);
        search.finish(&input.name)?;
        clock.lap(Stage::Read);
        work(&jobs, clock)
    })
}

/// Prints what `work` says of each function of each file, and then the summary.
pub(crate) fn report(
    args: &ReportArgs,
    common: &Common,
    clock: &mut Clock,
    mut summary: Summary,
    work: impl Fn(&Jobs<'_>, &mut Function, &dyn Source, &mut Clock) -> Report + Sync,
) -> Result<(), Failure> {
    let are_several = args.files.len() > 1;
    let mut report_on = |jobs: &Jobs<'_>, clock: &mut Clock| {
        let name = paint(TITLE, printable(&jobs.input.name));
        let mut heading = (are_several && !args.json).then(|| format!("{name}:\n"));
        let before_printing = |report: &mut Report| {
            report.findings.drain(..).for_each(|finding| summary.add(finding));
            if let Some(heading) = heading.take_if(|_| !report.stdout.is_empty()) {
                report.stdout.insert_str(0, &heading);
            }
        };
        jobs.for_each_then(
            Sweep::default(),
            clock,
            |func, source, clock| work(jobs, func, source, clock),
            before_printing,
        )?;
        summary.files += 1;
        Ok(())
    };

    if let [only] = &args.files[..] {
        with_one(only, common, clock, report_on)?;
        let is_of_whole_file = common.functions.is_empty();
        return if is_of_whole_file && !args.json { print_summary(&summary) } else { Ok(()) };
    }

    let mut search = Search::new(&common.functions);
    for path in &args.files {
        let done = Input::read(path).and_then(|input| {
            hosts::open(&input, |host| {
                let jobs = Jobs::new(&input, host, search.select(host.entries()), common);
                clock.lap(Stage::Read);
                report_on(&jobs, clock)
            })
        });
        match done {
            Err(failure) if failure.is_final() => return Err(failure),
            Err(failure) => failure.report(),
            Ok(()) => {}
        }
    }
    match args.json {
        _ if summary.files == 0 => {}
        true => tell(&summary.to_string()),
        false => print_summary(&summary)?,
    }
    // A function that is missing may well be in a bad file.
    match (args.files.len(), args.files.len() - summary.files) {
        (_, 0) => search.finish("the input"),
        (all, bad) => {
            Err(Failure::bad_input(format_args!("{bad} of {all} files could not be read")))
        }
    }
}

fn print_summary(summary: &Summary) -> Result<(), Failure> {
    let gap = if summary.loops() > 0 { "\n" } else { "" };
    print(&format!("{gap}{summary}"))
}
