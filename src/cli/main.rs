//! The `chrec` command.

mod args;
mod clock;
mod deps;
mod evolutions;
mod failure;
mod hosts;
mod input;
mod jobs;
mod json;
mod opt;
mod outline;
mod output;
mod progress;
mod run;
mod style;
mod survey;
mod trips;
mod valuation;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::args::{Args, Command, Common};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::input::Input;
use crate::jobs::Jobs;

fn main() -> ExitCode {
    let args = Args::parse();
    let mut clock = Clock::start();
    match execute(&args.command, &args.common, &mut clock) {
        Ok(()) if args.common.time => output::tell(&format!("{clock}\n")),
        Ok(()) => {}
        Err(failure) => return failure.report(),
    }
    ExitCode::SUCCESS
}

fn execute(command: &Command, common: &Common, clock: &mut Clock) -> Result<(), Failure> {
    match command {
        Command::Trips(args) => trips::execute(args, &open(&args.file, common, clock)?, clock),
        Command::Scev(args) => evolutions::execute(&open(&args.file, common, clock)?, clock),
        Command::Deps(args) => deps::execute(args, &open(&args.file, common, clock)?, clock),
        Command::Opt(args) => opt::execute(args, &open(&args.file, common, clock)?, clock),
        Command::Run(_) if !common.functions.is_empty() => {
            Err(Failure::bad_usage("`run` takes no --function")
                .with_remedy("name the function after the file"))
        }
        Command::Run(args) => run::execute(args, &open(&args.file, common, clock)?, clock),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "chrec", &mut script);
            output::write_to(None, |out| out.write_all(&script))
        }
    }
}

/// The input and its module last until the process ends: freeing them would only cost time.
fn open(file: &Path, common: &Common, clock: &mut Clock) -> Result<Jobs, Failure> {
    let input = Box::leak(Box::new(Input::read(file)?));
    let jobs = Jobs::new(input, hosts::open(input)?, common)?;
    clock.lap(Stage::Read);
    Ok(jobs)
}
