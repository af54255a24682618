//! `chrec opt`.

use chrec::{Function, Remark, Remarks};

use crate::args::OptArgs;
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::jobs::{Jobs, Report, Sweep};
use crate::names::title;
use crate::output::write_to;
use crate::style::printable;

pub(crate) fn execute(args: &OptArgs, jobs: &Jobs<'_>, clock: &mut Clock) -> Result<(), Failure> {
    let host = jobs.host;
    let pipeline = args.passes.clone().unwrap_or_else(|| host.default_passes());
    let pipeline = pipeline.with_target(host.target(args.target.clone()));
    if !pipeline.passes().is_empty() {
        let sweep = Sweep { rewrites: true, ..Sweep::default() };
        jobs.for_each(sweep, clock, |func, source, clock| {
            let mut remarks = if args.remarks { Remarks::enabled() } else { Remarks::default() };
            let changed = pipeline.run(func, &mut remarks);
            clock.lap(Stage::Engine);
            let refusal = changed.then(|| source.replace(func).err()).flatten();
            let stderr = show(func, &remarks, refusal);
            clock.lap(Stage::Write);
            Report { stderr, ..Report::default() }
        })?;
    }
    write_to(args.output.as_deref(), |out| host.write(out))?;
    clock.lap(Stage::Write);
    Ok(())
}

fn show(func: &Function, remarks: &Remarks, refusal: Option<String>) -> String {
    if remarks.as_slice().is_empty() && refusal.is_none() {
        return String::new();
    }
    let name = title(func.name());
    let line = |Remark { pass, header_name: header, message, .. }: &Remark| {
        format!("{name}: {header}: {pass}: {}\n", printable(message))
    };
    let refusal = refusal.map(|reason| {
        format!(
            "warning: {name}: left as it was, as the result cannot be written: {}\n",
            printable(&reason)
        )
    });
    remarks.as_slice().iter().map(line).chain(refusal).collect()
}
